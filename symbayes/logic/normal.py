"""A scalar term to its normal form. Each rule first requires that its node is defined."""

from __future__ import annotations

from bisect import bisect_left
from contextlib import suppress
from fractions import Fraction
from math import factorial
from typing import TYPE_CHECKING

import flint
from flint import fmpq

from symbayes.logic import binders, conditions, derivatives, matrices, probability
from symbayes.logic.form import (
    ONE,
    ZERO,
    Base,
    Form,
    Magnitude,
    Unknown,
    add,
    constant_term,
    expanded,
    is_call,
    multiply,
    number,
    order,
    power_of,
    written,
)
from symbayes.logic.guards import guards, opposite, unguarded
from symbayes.logic.signs import NEGATIVE, NONNEGATIVE, POSITIVE, flipped, is_integer, within
from symbayes.terms import family
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import TooLarge, evaluate
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Call, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope

MAX_SHIFT = 40  # of the argument of a Gamma function that has symbols
MAX_FACTORIAL = 5000
HALF = number(fmpq(1, 2))


def form(scope: Scope, term: Term) -> Form:
    scope.spend()
    if shape(term):
        raise Unknown(f"{term} is not a scalar")
    match term:
        case t.Num(value):
            return number(value)
        case t.Sym() | t.Random() | t.Text() | t.Const("PI" | "E"):
            return scope.atom(term)
        case t.Bracket(inner):
            return scope.form(inner)
        case t.Neg(inner):
            return -scope.form(inner)
        case t.Add(parts):
            return add(map(scope.form, parts))
        case t.Mul(parts):
            return _product(scope, parts)
        case t.Div(top, bottom):
            above, below = scope.form(top), scope.form(bottom)
            scope.require(t.Rel("!=", bottom, t.ZERO))
            return above / unguarded(below, _required(scope, below))
        case t.Pow(base, exponent):
            return _power(scope, base, exponent)
        case t.Index(base, indices):
            return _entry(scope, base, indices)
        case t.Density(law, _):
            if shape(term.point) != law.family.shape(law.args):
                raise Unknown(f"{term.point} does not have the shape of {law}")
            scope.require(f.both(*law.family.conditions(law.args)))
            return scope.form(family.written(term))
        case t.Bind():
            return binders.form(scope, term)
        case t.Derivative():
            return derivatives.form(scope, term)
        case t.Prob() | t.Moment():
            return probability.form(scope, term)
        case Call(name, args):
            if f.ARITY.get(name) not in (None, len(args)):
                raise Unknown(f"{name} has the wrong number of arguments")
            return _call(scope, name, args)
    raise Unknown(f"{term} has no value")


def _required(scope: Scope, nonzero: Form) -> list[Term]:
    scope.require(f.both(*guards(nonzero)))
    return guards(nonzero)


def _product(scope: Scope, parts: tuple[Term, ...]) -> Form:
    """Each factor is read where the indicators met before it hold."""
    shaped = [part for part in parts if shape(part)]
    found: list[Form] = []
    for part in sorted(parts, key=lambda part: not is_call(part, "indicator")):
        if not shape(part):
            found.append(scope.form(part))
            if not found[-1] and (is_call(part, "indicator") or isinstance(part, t.Density)):
                return ZERO
            scope = scope.given(*guards(found[-1]))
    return multiply([*found, matrices.scalar(scope, t.Mul(tuple(shaped)))] if shaped else found)


def _power(scope: Scope, base: Term, exponent: Term) -> Form:
    value, power = scope.form(base), scope.form(exponent)
    if base == t.E:
        return exponential(scope, power)
    if (power.whole or 0) > 0:
        return value ** (power.whole or 0)
    if scope.sign(base) == POSITIVE and not guards(value):
        return value**power.whole if power.whole is not None else raised(scope, value, power)
    falling = scope.sign(exponent) & NEGATIVE
    if not value:
        scope.require(exponent >= 0)
        return conditions.truth(scope, t.equal(exponent, 0))
    whole = is_integer(scope, power)
    if not whole:
        scope.require(base > 0 if falling else base >= 0)
    elif falling:
        scope.require(t.Rel("!=", base, t.ZERO))
    if falling:
        value = unguarded(value, _required(scope, value))
    if power.whole is not None:
        return value**power.whole
    return raised(scope, value, power, whole and not within(scope.sign(base), NONNEGATIVE))


def magnitude(scope: Scope, base: Base) -> Base:
    signs = scope.signs_of_base(base)
    if within(signs, NONNEGATIVE):
        return base
    return Magnitude(base, within(signs, flipped(NONNEGATIVE)))


def _primes(value: fmpq) -> list[tuple[Base, Form]]:
    pairs = ((abs(value.p), 1), (value.q, -1))
    found = ((flint.fmpz(n).factor(trial_limit=1000), side) for n, side in pairs)
    return [(int(p), number(side * int(times))) for primes, side in found for p, times in primes]


def raised(scope: Scope, value: Form, power: Form, whole: bool = False) -> Form:
    """|value|^power; or value^power, if the power is `whole`."""
    found = [power_of(-1, power)] if whole and value.coefficient < 0 else []
    for base, exponent in (*_primes(value.coefficient), *value.powers.items()):
        exponent *= power
        size = magnitude(scope, base)
        if is_call(base, "indicator") and scope.signs(exponent) == POSITIVE:
            exponent = ONE
        if whole and isinstance(size, Magnitude):
            found += [power_of(-1, exponent)] if size.negative else []
            size = size if size.negative else base
        if base == t.E:
            found.append(exponential(scope, exponent))
        elif _has_log(exponent) and scope.signs_of_base(size) == POSITIVE and base != -1:
            found.append(exponential(scope, exponent * logarithm(scope, power_of(size))))
        elif base != -1:
            found.append(power_of(size, exponent))
    return multiply(found)


def _has_log(form: Form) -> bool:
    return bool(form.powers) and any(_logs(term) for term in expanded(form))


def _logs(monomial: Form) -> list[Call]:
    return [b for b in monomial.powers if isinstance(b, Call) and b.name == "log"]


def exponential(scope: Scope, exponent: Form) -> Form:
    """exp(c log x) is the power x^c; whatever else there is stays under e."""
    rest, powers = [], []
    for term in expanded(exponent):
        match _logs(term):
            case [log] if term.powers[log] == ONE:
                powers.append(raised(scope, scope.form(log.args[0]), term / power_of(log)))
            case _:
                rest.append(term)
    return multiply([power_of(t.E, add(rest) if powers else exponent), *powers])


def logarithm(scope: Scope, value: Form) -> Form:
    """Of a positive form."""
    terms = []
    for base, exponent in (*_primes(value.coefficient), *value.powers.items()):
        if base == t.E:
            terms.append(exponent)
        elif base != -1:
            scope.require(t.Rel("!=", written(power_of(base)), t.ZERO))
            if not is_call(base, "indicator"):
                terms.append(
                    exponent * scope.atom(f.log(written(power_of(magnitude(scope, base)))))
                )
    return add(terms)


def _gamma(scope: Scope, argument: Term) -> Form:
    """Moved by Gamma(x + 1) = x Gamma(x) to the least argument that is known to be positive."""
    scope.require(argument > 0)
    x = scope.form(argument)
    shift = int(constant_term(x).floor())
    if x.rational is not None and shift <= MAX_FACTORIAL:
        if x.whole is not None:
            return number(factorial(x.whole - 1))
        least = x - number(shift)
        start = power_of(t.PI, HALF) if least == HALF else power_of(f.gamma(written(least)))
        return multiply([start, *(least + number(step) for step in range(shift))])
    if 0 < shift <= MAX_FACTORIAL:
        shift = bisect_left(
            range(1, shift + 1), True, key=lambda step: scope.signs(x - number(step)) != POSITIVE
        )
    shift = shift if abs(shift) <= MAX_SHIFT else 0
    least = x - number(shift)
    steps = [least + number(step) for step in range(shift)]
    steps += [(x + number(step)) ** -1 for step in range(-shift)]
    return multiply([scope.atom(f.gamma(written(least))), *steps])


def _entry(scope: Scope, base: Term, indices: tuple[Term, ...]) -> Form:
    for index, size in zip(indices, shape(base), strict=False):
        scope.require(f.both(f.integer(index), index >= 1, index <= size))
    indices = tuple(map(scope.simplified, indices))
    if len(indices) != len(shape(base)):
        raise Unknown(f"{base} does not have {len(indices)} indices")
    match base:
        case t.Bracket(inner):
            return scope.form(inner.at(*indices))
        case t.Array(items):
            chosen = (f.indicator(t.equal(indices[0], k + 1)) for k in range(len(items)))
            pairs = zip(chosen, items, strict=True)
            return add(scope.form(t.Mul((c, item.at(*indices[1:])))) for c, item in pairs)
        case t.Bind("function", var, _, body):
            scope.renamed(var, body)  # it refuses to bind a constant of the model
            return scope.form(substitute(body, {var.name: indices[0]}).at(*indices[1:]))
        case t.Moment("E", (inner,), given):
            return scope.form(t.Moment("E", (inner.at(*indices),), given))
        case t.Moment("Var", (inner,), given):
            return scope.form(t.Moment("Cov", tuple(map(inner.at, indices)), given))
        case t.Sym() if (meaning := scope.meaning(base)) is not None:
            return scope.form(meaning.at(*indices))
        case t.Sym() | t.Random():
            if len(indices) == 2 and matrices.is_symmetric(scope, base):
                indices = tuple(sorted(indices, key=order))
            return scope.atom(t.Index(base, indices))
    return matrices.entry(scope, base, indices)


def _call(scope: Scope, name: str, args: tuple[Term, ...]) -> Form:
    match name, args:
        case "indicator", (condition,):
            return conditions.truth(scope, condition)
        case "if", (condition, then, otherwise):
            cases = ((condition, then), (opposite(condition), otherwise))
            return add(_case(scope, *case) for case in cases)
        case "exp", (x,):
            return exponential(scope, scope.form(x))
        case "log", (x,):
            scope.require(x > 0)
            return logarithm(scope, scope.form(x))
        case "sqrt", (x,):
            return scope.form(t.Pow(x, t.HALF))
        case "abs", (x,):
            scope.sign(x)  # what the writing shows is learnt
            return scope.form(x) and raised(scope, scope.form(x), ONE)
        case "logistic", (x,):
            return scope.form(1 / (1 + f.exp(-x)))
        case "gamma", (x,):
            return _gamma(scope, x)
        case "factorial", (x,):
            return _gamma(scope, x + 1)
        case "beta", (a, b):
            return _gamma(scope, a) * _gamma(scope, b) / _gamma(scope, a + b)
        case "binomial", (n, k):
            return _gamma(scope, n + 1) / (_gamma(scope, k + 1) * _gamma(scope, n - k + 1))
        case (("max" | "min"), _):
            return _extreme(scope, name, args)
        case (("sin" | "cos"), (x,)):
            return _angle(scope, expanded(scope.form(x)))[name == "sin"]
        case (("det" | "trace"), (matrix,)):
            return (matrices.determinant if name == "det" else matrices.trace)(scope, matrix)
        case "delta", (function, value):  # kept as written, which is how it is best inverted
            return scope.atom(Call(name, (function, written(scope.form(value)))))
        case "transpose", (x,):
            return scope.form(x)
        case "mode", (t.Law() as law,):
            return scope.form(mode(scope, law))
        case (("and" | "or" | "not" | "integer" | "posdef" | "converges"), _):
            raise Unknown("a condition is used as a number")
    return _special(scope, name, args)


def mode(scope: Scope, law: t.Law) -> Term:
    scope.require(f.both(*law.family.conditions(law.args)))
    for case in law.family.mode(law.args):
        if scope.decide(f.both(*case.where)):
            scope.theory.axioms[f"{law.family.name}: mode"] = None
            return case.value
    raise Unknown(f"it is not known where {law} is highest")


def _case(scope: Scope, condition: Term, value: Term) -> Form:
    truth = conditions.truth(scope, condition)
    return truth and truth * (scope if truth == ONE else scope.given(condition)).form(value)


def _special(scope: Scope, name: str, args: tuple[Term, ...]) -> Form:
    needs = {
        "digamma": lambda x: x > 0,
        "trigamma": lambda x: x > 0,
        "multigamma": lambda a, d: f.both(f.integer(d), d >= 1, a > (d - 1) / 2),
        "besseli": lambda order, x: f.both(f.integer(order), order >= 0),
        "betainc": lambda a, b, x: f.both(a > 0, b > 0, x >= 0, x <= 1),
        "gammainc": lambda a, x: f.both(a > 0, x >= 0),
        "mismatches": lambda one, other: t.equal(*(Call("length", (w,)) for w in (one, other))),
    }
    if name in needs:
        scope.require(needs[name](*args))  # type: ignore[operator]
    values = [scope.form(arg) for arg in args]
    call = Call(name, tuple(map(written, values)))
    if not call.free and name in f.ARITY and not any(isinstance(n, t.Random) for n in call.walk()):
        with suppress(TooLarge):
            if isinstance(value := evaluate(call, {}, 5), Fraction):
                return number(value)
    counts = [value.whole if 0 < (value.whole or 0) <= MAX_SHIFT else None for value in values]
    match name, call.args, counts:
        case "floor", _, _ if is_integer(scope, values[0]):
            return values[0]
        case (("Phi" | "atan"), (x,), _) if values[0].coefficient < 0:
            return number(name == "Phi") - scope.form(Call(name, (-x,)))
        case (("digamma" | "trigamma"), (x,), _) if 1 <= constant_term(values[0]) <= MAX_SHIFT:
            if scope.signs(values[0] - ONE) == POSITIVE:
                step = 1 / (x - 1) if name == "digamma" else -(1 / (x - 1) ** 2)
                return scope.form(Call(name, (x - 1,)) + step)
        case (("gammainc" | "betainc"), _, _) if not values[-1]:
            return ZERO
        case "betainc", _, [_, _, 1]:
            return ONE
        case "gammainc", (_, x), [int(a), _]:
            return scope.form(1 - f.exp(-x) * t.add(*(x**k / factorial(k) for k in range(a))))
        case "betainc", (_, b, x), [int(a), _, _]:
            rising = (f.gamma(b + k) / (f.gamma(b) * factorial(k)) * x**k for k in range(a))
            return scope.form(1 - (1 - x) ** b * t.add(*rising))
        case "betainc", (a, b, x), [_, int(), _]:
            return scope.form(1 - f.betainc(b, a, 1 - x))
    return scope.atom(call)


def _extreme(scope: Scope, name: str, args: tuple[Term, ...]) -> Form:
    loses = NONNEGATIVE if name == "max" else flipped(NONNEGATIVE)
    kept: list[Form] = []
    waiting = [arg for arg in args if arg != (-t.INF if name == "max" else t.INF)]
    for arg in waiting:
        value = scope.form(arg)
        if isinstance(value.atom, Call) and value.atom.name == name:
            waiting += value.atom.args
        elif not any(within(scope.signs(other - value), loses) for other in kept):
            kept = [other for other in kept if not within(scope.signs(value - other), loses)]
            kept.append(value)
    if not kept:
        raise Unknown(f"the {name} of nothing")
    terms = tuple(sorted(map(written, kept), key=order))
    return kept[0] if len(kept) == 1 else scope.atom(Call(name, terms))


def _angle(scope: Scope, parts: list[Form]) -> tuple[Form, Form]:
    """The cosine and sine of a sum."""
    cosine, sine = ONE, ZERO
    for part in parts:
        size = part * number(1 if part.coefficient > 0 else -1)
        quarters = (size / (power_of(t.PI) * HALF)).whole
        if quarters is not None:
            c, s = (number(n) for n in ((1, 0), (0, 1), (-1, 0), (0, -1))[quarters % 4])
        elif isinstance(size.atom, Call) and size.atom.name == "atan2":
            y, x = size.atom.args
            c, s = (scope.form(side / f.sqrt(x**2 + y**2)) for side in (x, y))
        else:
            c, s = (scope.atom(Call(name, (written(size),))) for name in ("cos", "sin"))
        s = s if part.coefficient > 0 else -s
        cosine, sine = cosine * c - sine * s, sine * c + cosine * s
    return cosine, sine
