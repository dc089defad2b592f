"""Real numbers: exact fractions where they can be had, else balls that contain the true value.

A ball carries its own error bound, so that a comparison is either right or `Imprecise`.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from numbers import Rational
from typing import Any, NamedTuple

from flint import acb, arb, ctx, fmpq, fmpz

from symbayes.errors import ModelError

Number = Any  # fmpq or arb
EXACT_BITS = 1 << 18  # a longer fraction gives way to a ball
SERIES = 200_000


class Undefined(ModelError):
    """The term has no real value here."""


class TooLarge(ModelError):
    """The value, if there is one, is beyond the limits of work and size."""


class Imprecise(TooLarge):
    """The working precision cannot tell."""

    def __init__(self, cause: str = "the value cannot be found to enough digits", *where: Any):
        super().__init__(cause, *where)


def real(value: Any) -> Number:
    if type(value) in (fmpq, arb):
        return value
    raise Undefined(
        "infinity is not a number" if isinstance(value, float) else "a number is needed here"
    )


def exact(x: Any) -> bool:
    return type(x) is fmpq


def whole(x: Any) -> bool:
    return type(x) is fmpq and x.q == 1


def is_zero(x: Any) -> bool:
    """For certain. Of a ball, `x != 0` is not the opposite."""
    return type(x) in (fmpq, arb) and x == 0


def bounded(x: Number) -> Number:
    if exact(x):
        return x if x.height_bits() <= EXACT_BITS else arb(x)
    if not x.is_finite():
        raise Imprecise("a number is too large, or too near a pole, to be computed")
    return x


def sign(x: Number) -> int:
    if x > 0:
        return 1
    if x < 0:
        return -1
    if x == 0:
        return 0
    raise Imprecise("two numbers are too close to tell apart")


def is_integer(x: Number) -> bool:
    if exact(x):
        return x.q == 1
    if x.contains_integer() and not x.is_exact():
        raise Imprecise("a number is too close to a whole one to tell")
    return x.is_integer()


def floor(x: Number) -> Number:
    if exact(x):
        return fmpq(x.floor())
    if not abs(x) < arb(2) ** EXACT_BITS or (below := x.floor().unique_fmpz()) is None:
        raise Imprecise("a number is too large, or too close to a whole one, to be rounded")
    return fmpq(below)


def times(x: Number, y: Number) -> Number:
    return fmpq(0) if x == 0 or y == 0 else bounded(x * y)


def divide(x: Number, y: Number) -> Number:
    if sign(y) == 0:
        raise Undefined("division by zero")
    return x if x == 0 else bounded(x / y)


def power(base: Number, exponent: Number) -> Number:
    if exponent == 0 or base == 1:
        return fmpq(1)
    if base == 0:
        return base if sign(exponent) > 0 else divide(fmpq(1), base)
    if whole(exponent):
        if base == -1:
            return base ** int(exponent.p % 2)
        if exact(base) and base.height_bits() * abs(exponent) <= EXACT_BITS:
            return base ** int(exponent)
    elif sign(base) < 0 and not is_integer(exponent):
        raise Undefined("a root of a negative number")
    elif exact(base) and exact(exponent) and exponent.q <= base.height_bits():
        degree = int(exponent.q)
        root = fmpq(base.p.root(degree), base.q.root(degree))
        if root**degree == base:
            return power(root, fmpq(exponent.p))
    return bounded(arb(base) ** arb(exponent))


def _positive(name: str, *numbers: Number) -> None:
    if any(sign(x) <= 0 for x in numbers):
        raise Undefined(f"{name} of a number that is not positive")


def _ball(function: Callable[[arb], arb], at: int, gives: Number) -> Callable[[Number], Number]:
    """A function that is rational at one rational point only."""
    return lambda x: fmpq(gives) if x == at else function(arb(x))


exp = _ball(arb.exp, 0, 1)


def log(x: Number) -> Number:
    _positive("the logarithm", x)
    return fmpq(0) if x == 1 else arb(x).log()


def _pole(x: Number) -> bool:
    return not x > 0 and is_integer(x)


def _regular(x: Number) -> arb:
    if _pole(x):
        raise Undefined("a pole of the Gamma function")
    return arb(x)


def _short(start: Number, count: Number) -> bool:
    """Whether start (start + 1) ..., with `count` factors, is a fraction that we keep."""
    if not (exact(start) and whole(count) and count >= 0):
        return False
    return count * (abs(start) + count).height_bits() <= 2 * EXACT_BITS


def _rising(start: Number, count: int) -> Number:
    if count <= 1:
        return start**count
    half = count // 2
    return _rising(start, half) * _rising(start + half, count - half)


def gamma(x: Number) -> Number:
    return fmpq(fmpz.fac_ui(int(x) - 1)) if _short(fmpq(1), x - 1) else _regular(x).gamma()


def _over_gamma(x: Number) -> Number:
    return fmpq(0) if _pole(x) else arb(x).rgamma()


def beta(a: Number, b: Number) -> Number:
    balls = _regular(a), _regular(b)
    for count, start in ((a, b), (b, a)):
        if _short(start, count):
            return divide(gamma(count), _rising(start, int(count)))
    return times(balls[0].gamma() * balls[1].gamma(), _over_gamma(a + b))


def binomial(n: Number, k: Number) -> Number:
    if whole(n) and n < 0 and k >= 0 and is_integer(k):
        return power(fmpq(-1), k) * binomial(k - n - 1, -n - 1)
    if whole(k) and whole(n) and n >= 0:
        k = min(k, n - k)
    if whole(k) and k < 0:
        return fmpq(0)
    if whole(k) and whole(n) and 0 <= n < 1 << 62 and (n <= EXACT_BITS or _short(n, k)):
        return fmpq(fmpz.bin_uiui(int(n), int(k)))
    if _short(n, k):
        return _rising(n - k + 1, int(k)) / fmpz.fac_ui(int(k))
    if whole(k) and k < 1 << 16:
        return arb(n).bin(int(k))
    return times(gamma(n + 1), times(_over_gamma(k + 1), _over_gamma(n - k + 1)))


def multigamma(a: Number, d: Number) -> Number:
    if not (whole(d) and 1 <= d <= 1000):
        raise Undefined("a dimension must be a whole number from 1 to 1000")
    result = power(arb.pi(), d * (d - 1) / 4)
    for j in range(int(d)):
        result = times(result, gamma(a - fmpq(j, 2)))
    return result


def betainc(a: Number, b: Number, x: Number) -> Number:
    _positive("the incomplete Beta function", a, b)
    if sign(x) < 0 or sign(1 - x) < 0:
        raise Undefined("the incomplete Beta function outside [0, 1]")
    if x == 0 or x == 1:
        return x
    if exact(x) and whole(a) and whole(b) and (a + b) * x.height_bits() <= EXACT_BITS // 8:
        # The chance of at least a successes in a + b - 1 trials.
        n, k, p, q = int(a + b - 1), int(a), x.p, x.q - x.p
        total = part = fmpz.bin_uiui(n, k) * p**k * q ** (n - k)
        for j in range(k, n):
            part = part * (n - j) * p // ((j + 1) * q)
            total += part
        return fmpq(total, x.q**n)
    if a == 1 or b == 1:
        return power(x, a) if b == 1 else 1 - power(1 - x, b)
    return 1 - _lower_tail(b, a, 1 - x) if x * (a + b + 2) > a + 1 else _lower_tail(a, b, x)


def _lower_tail(a: Number, b: Number, x: Number) -> Number:
    front = arb(x) ** arb(a) * arb(1 - x) ** arb(b) / (a * beta(arb(a), arb(b)))
    # The series itself is far quicker for large counts, where its terms fall like a normal curve.
    terms = ctx.prec + 3 * math.sqrt(ctx.prec * min(float(arb(a)), SERIES * 100))
    # As complex numbers, here and in `besseli`: with real ones FLINT may integrate for minutes.
    total = acb(x).hypgeom([a + b, 1], [a + 1], n=int(terms)).real
    if total.rel_accuracy_bits() < ctx.prec - 48:
        total = acb(x).hypgeom_2f1(acb(a + b), 1, acb(a + 1)).real
    return front * total


def gammainc(a: Number, x: Number) -> Number:
    _positive("the incomplete Gamma function", a)
    if sign(x) < 0:
        raise Undefined("the incomplete Gamma function of a negative number")
    if x == 0:
        return x
    front = arb(x) ** arb(a) * exp(-x) / arb(a + 1).gamma()
    if x > a + 1 and (rest := front * a / (x - a)) < arb(2) ** -ctx.prec:
        return arb(1, rest.upper())
    # The series itself: FLINT's own methods can take minutes at large arguments.
    total, part, x, a = arb(0), arb(1), arb(x), arb(a)
    for k in range(1, SERIES):
        total, part = total + part, part * x / (a + k)
        # From here on each term is below x/(a + k) times the last.
        if k % 16 == 0 and x < a + k and part * 2**ctx.prec < total:
            return front * (total + arb(0, (part / (1 - x / (a + k))).upper()))
    raise TooLarge(f"the incomplete Gamma function needs more than {SERIES} terms")


def trigamma(x: Number) -> Number:
    if _regular(x) > -1:
        return acb(arb(x)).polygamma(1).real
    return (arb.pi() / arb(x).sin_pi()) ** 2 - acb(arb(1 - x)).polygamma(1).real


def besseli(order: Number, x: Number) -> Number:
    if not is_integer(order) and (sign(x) < 0 or x == 0 and sign(order) < 0):
        raise Undefined("a Bessel function that is not real")
    return fmpq(int(order == 0)) if x == 0 else acb(x).bessel_i(acb(order)).real


def greatest(x: Number, y: Number) -> Number:
    return x if x >= y else y if y >= x else arb(x).max(arb(y))


def least(x: Number, y: Number) -> Number:
    return x if x <= y else y if y <= x else arb(x).min(arb(y))


FUNCTIONS: dict[str, Callable[..., Number]] = {
    "exp": exp,
    "log": log,
    "sqrt": lambda x: power(x, fmpq(1, 2)),
    "abs": abs,
    "logistic": lambda x: 1 / (1 + exp(-x)),
    "sin": _ball(arb.sin, 0, 0),
    "cos": _ball(arb.cos, 0, 1),
    "atan": _ball(arb.atan, 0, 0),
    "atan2": lambda y, x: fmpq(0) if y == 0 and x >= 0 else arb.atan2(arb(y), arb(x)),
    "floor": floor,
    "gamma": gamma,
    "factorial": lambda x: gamma(x + 1),
    "digamma": lambda x: _regular(x).digamma(),
    "trigamma": trigamma,
    "beta": beta,
    "binomial": binomial,
    "multigamma": multigamma,
    "besseli": besseli,
    "Phi": _ball(lambda x: (-x / arb(2).sqrt()).erfc() / 2, 0, fmpq(1, 2)),
    "betainc": betainc,
    "gammainc": gammainc,
}


COSTS = {"betainc": 200, "gammainc": 100, "besseli": 20, "trigamma": 20}  # in steps of work


@Rational.register
class _Lowest(NamedTuple):
    """A `Fraction` takes a `Rational` as it is, and spares the gcd of two long numbers."""

    numerator: int
    denominator: int


def fraction(x: Number) -> Fraction:
    return Fraction(_Lowest(int(x.p), int(x.q)))  # type: ignore[call-overload]


def rational(value: Any) -> Fraction:
    """A fraction, or the one that an mpf is."""
    if not hasattr(value, "_mpf_"):
        return Fraction(value)
    from mpmath.libmp import to_rational

    return Fraction(*map(int, to_rational(value._mpf_)))


@cache
def context(digits: int) -> Any:
    """An mpmath context of our own, so that nobody's precision is touched."""
    from mpmath import MPContext

    private = MPContext()
    private.dps = digits
    return private


def rounded(x: Number, digits: int) -> Any:
    """As an mpf that shows `digits` digits."""
    if exact(x):
        return context(digits).fdiv(int(x.p), int(x.q))
    return context(digits).mpf(tuple(map(int, x.mid().man_exp())))
