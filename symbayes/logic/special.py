"""The special functions: where each is defined, and the few identities that are used."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from math import factorial
from typing import TYPE_CHECKING

from flint import fmpq

from symbayes.logic.form import (
    ONE,
    ZERO,
    Form,
    Unknown,
    constant_term,
    multiply,
    number,
    order,
    power_of,
    written,
)
from symbayes.logic.signs import NONNEGATIVE, POSITIVE, flipped, is_integer, within
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import TooLarge, evaluate
from symbayes.terms.tree import Call, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope

MAX_SHIFT = 40  # of the argument of a Gamma function that has symbols
MAX_FACTORIAL = 5000
HALF = number(fmpq(1, 2))
NEEDS: dict[str, Callable[..., Term]] = {
    "digamma": lambda x: x > 0,
    "trigamma": lambda x: x > 0,
    "multigamma": lambda a, d: f.both(f.integer(d), d >= 1, a > (d - 1) / 2),
    "besseli": lambda order, x: f.both(f.integer(order), order >= 0),
    "betainc": lambda a, b, x: f.both(a > 0, b > 0, x >= 0, x <= 1),
    "gammainc": lambda a, x: f.both(a > 0, x >= 0),
    "mismatches": lambda one, other: t.equal(*(Call("length", (w,)) for w in (one, other))),
}


def gamma(scope: Scope, argument: Term) -> Form:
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
    if x.rational is not None:
        # A huge argument goes to one that was met before and is near, so that their ratio cancels.
        gaps = ((x - other).whole for other in scope.theory.huge)
        shift = next((gap for gap in gaps if gap is not None and abs(gap) <= MAX_SHIFT), 0)
        scope.theory.huge[x - number(shift)] = None
    elif 0 < shift <= MAX_FACTORIAL:
        shift = bisect_left(
            range(1, shift + 1), True, key=lambda step: scope.signs(x - number(step)) != POSITIVE
        )
    shift = shift if abs(shift) <= MAX_SHIFT else 0
    least = x - number(shift)
    steps = [least + number(step) for step in range(shift)]
    steps += [(x + number(step)) ** -1 for step in range(-shift)]
    return multiply([scope.atom(f.gamma(written(least))), *steps])


def call(scope: Scope, name: str, args: tuple[Term, ...]) -> Form:
    if name in NEEDS:
        scope.require(NEEDS[name](*args))
    values = [scope.form(arg) for arg in args]
    call = Call(name, tuple(map(written, values)))
    if not call.free and name in f.ARITY and not call.has(t.Random):
        with suppress(TooLarge):
            if isinstance(value := evaluate(call, {}, 5), Fraction):
                return number(value)
    counts = [value.whole if 0 < (value.whole or 0) <= MAX_SHIFT else None for value in values]
    match name, call.args, counts:
        case "floor", _, _ if is_integer(scope, values[0]):
            return values[0]
        case (("Phi" | "atan"), (x,), _) if values[0].coefficient < 0:
            return number(name == "Phi") - scope.form(Call(name, (-x,)))
        case "atan", _, [1]:
            return scope.form(t.PI / 4)
        case (("digamma" | "trigamma"), (x,), _) if 1 <= constant_term(values[0]) <= MAX_SHIFT:
            if scope.signs(values[0] - ONE) == POSITIVE:
                step = 1 / (x - 1) if name == "digamma" else -(1 / (x - 1) ** 2)
                return scope.form(Call(name, (x - 1,)) + step)
        case "multigamma", (a, d), _ if fmpq(1, 2) <= constant_term(values[0]) <= MAX_SHIFT:
            if scope.sign(a - d / 2) == POSITIVE:  # its factors, half a step apart, move along
                return scope.form(f.multigamma(a - t.HALF, d) * f.gamma(a) / f.gamma(a - d / 2))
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


def extreme(scope: Scope, name: str, args: tuple[Term, ...]) -> Form:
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


def angle(scope: Scope, parts: list[Form]) -> tuple[Form, Form]:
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
