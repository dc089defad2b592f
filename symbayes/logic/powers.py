"""Powers, exponentials and logarithms. A power is split only over the sizes of its factors."""

from __future__ import annotations

from typing import TYPE_CHECKING

import flint
from flint import fmpq

from symbayes.logic import conditions
from symbayes.logic.form import (
    ONE,
    Base,
    Form,
    Magnitude,
    add,
    expanded,
    multiply,
    number,
    power_of,
    written,
)
from symbayes.logic.guards import guards, unguarded
from symbayes.logic.signs import NEGATIVE, NONNEGATIVE, POSITIVE, flipped, is_integer, within
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.functions import is_indicator
from symbayes.terms.tree import Call, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope


def form(scope: Scope, base: Term, exponent: Term) -> Form:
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
        value = nonzero(scope, value)
    if power.whole is not None:
        return value**power.whole
    return raised(scope, value, power, whole and not within(scope.sign(base), NONNEGATIVE))


def nonzero(scope: Scope, value: Form) -> Form:
    """A form that is not 0, without its guards: they must hold."""
    scope.require(f.both(*guards(value)))
    return unguarded(value, guards(value))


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
        if is_indicator(base) and scope.signs(exponent) == POSITIVE:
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
    return by_parity(scope, multiply(found))


def by_parity(scope: Scope, value: Form) -> Form:
    """Without the even terms in its exponent of -1."""
    if -1 not in value.powers:
        return value
    terms = expanded(value.powers[-1])
    even = add(term for term in terms if is_integer(scope, term / number(2)))
    return value * power_of(-1, -even)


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
            if not is_indicator(base):
                terms.append(
                    exponent * scope.atom(f.log(written(power_of(magnitude(scope, base)))))
                )
    return add(terms)
