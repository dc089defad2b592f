"""A product: what stands above and below the bar, and which powers share an exponent."""

from __future__ import annotations

from itertools import combinations
from math import factorial, prod
from typing import TYPE_CHECKING

from symbayes.logic.form import (
    ONE,
    ZERO,
    Base,
    Form,
    Magnitude,
    Polynomial,
    add,
    constant_term,
    expanded,
    is_call,
    number,
    power_of,
)
from symbayes.logic.signs import NEGATIVE, POSITIVE, is_integer
from symbayes.logic.special import MAX_FACTORIAL
from symbayes.proofs.style.order import size
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.functions import is_indicator
from symbayes.terms.tree import Bind, Call, Term

if TYPE_CHECKING:
    from symbayes.proofs.style.style import Style

HALF = ONE / number(2)
Power = tuple[Term, Form]  # a written base, and its exponent


def written(style: Style, form: Form) -> Term:
    """Constants share a bar; exponentials, and powers of the unknowns, follow it."""
    coefficient, powers = _powers(style, form)
    order = style.order
    powers.sort(key=lambda power: order.in_product(power[0]))
    guards = [base for base, _ in powers if is_indicator(base)]
    exponentials = [base for base, _ in powers if is_call(base, "exp")]
    powers = [power for power in powers if power[0] not in (*guards, *exponentials)]
    moving = [power for power in powers if power[0].free & style.unknowns]
    above, below = _sides(style, [power for power in powers if power not in moving], coefficient)
    below += (_raised(style, base, -e) for base, e in moving if (e.whole or 0) < 0)
    after = [*(_raised(style, base, e) for base, e in moving if (e.whole or 0) >= 0), *exponentials]
    if not exponentials and all(exponent.whole is not None for _, exponent in moving):
        above, after = above + after, []
    whole = t.mul(t.mul(*above) / t.mul(*below), *after, *guards)
    return -whole if coefficient.coefficient < 0 else whole


def sinks(exponent: Form) -> bool:
    return all(term.coefficient < 0 for term in expanded(exponent))


def _raised(style: Style, base: Term, exponent: Form) -> Term:
    return f.sqrt(base) if exponent == HALF else base ** style.exponent(exponent)


def _powers(style: Style, form: Form) -> tuple[Form, list[Power]]:
    form, powers = _gammas(style, form)
    coefficient = number(form.coefficient)
    for base, exponent in form.powers.items():
        if base == t.E:
            powers += _exponential(style, exponent)
        elif isinstance(base, int) and exponent == HALF and coefficient.coefficient.q % base == 0:
            coefficient *= number(base)  # 1/sqrt(2), not sqrt(2)/2
            powers.append((t.term(base), -HALF))
        else:
            term, sign = _base(style, base, exponent)
            coefficient *= sign
            powers.append((term, exponent))
    # A minus sign goes into a difference: s^2 (1 - r), and not -s^2 (r - 1).
    for place, (term, exponent) in enumerate(powers if coefficient.coefficient < 0 else ()):
        if exponent.whole in (1, -1) and (turned := _turned(term)):
            powers[place] = turned, exponent
            return -coefficient, powers
    return coefficient, powers


def _turned(term: Term) -> Term | None:
    """The negative of a difference, or of an integral that starts with a minus sign."""
    match term:
        case t.Add((first, t.Neg(second))):
            return second - first
        case Bind("sum" | "integral", var, domain, t.Neg(body)):
            return Bind(term.kind, var, domain, body)
    return None


def _sides(style: Style, powers: list[Power], coefficient: Form) -> tuple[list[Term], list[Term]]:
    """The factors above and below the bar. Bases share an exponent that is not whole."""
    groups: dict[tuple[Form, Term | None], tuple[list[Term], list[Term]]] = {}
    for base, exponent in powers:
        height = -exponent if sinks(exponent) else exponent
        alone = height.whole is not None or isinstance(base, Bind)
        ups, downs = groups.setdefault((height, base if alone else None), ([], []))
        (ups if height == exponent else downs).append(base)
    value = coefficient.coefficient
    above, below = [t.term(abs(int(value.p)))], [t.term(int(value.q))]
    for (height, _), (ups, downs) in groups.items():
        base = _merged(ups) / _merged(downs) if ups else _merged(downs)
        (above if ups else below).append(_raised(style, base, height))
    return above, below


def _merged(bases: list[Term]) -> Term:
    whole = prod(int(base.value) for base in bases if isinstance(base, t.Num))
    return t.mul(whole, *(base for base in bases if not isinstance(base, t.Num)))


def _base(style: Style, base: Base, exponent: Form) -> tuple[Term, Form]:
    """A base, and the sign that the product takes for writing it so."""
    if isinstance(base, Magnitude):
        inner = power_of(base.base)
        return style.exponent(-inner) if base.negative else f.absolute(style.best(inner)), ONE
    if not isinstance(base, Polynomial):
        return style.atom(t.term(base)), ONE
    signs = style.scope.signs(power_of(base))
    first = min(expanded(power_of(base)), key=lambda term: style.order.of(term.free))
    turned = signs & NEGATIVE and (not signs & POSITIVE or first.coefficient < 0)
    sign = -ONE if turned and exponent.whole is not None else ONE
    whole = sign * power_of(base)
    ways = (style.sum(expanded(whole)), *style.named(whole), *style.gathered(expanded(whole)))
    return min(ways, key=size), sign ** (exponent.whole or 0)


def _exponential(style: Style, exponent: Form) -> list[Power]:
    """exp(c sum(log u)) is product(u)^c."""
    products: dict[Term, list[Form]] = {}
    rest = []
    for term in expanded(exponent):
        sums = [b for b, e in term.powers.items() if isinstance(b, Bind) and e == ONE]
        parts = t.factors(sums[0].body) if len(sums) == 1 and sums[0].kind == "sum" else ()
        logs = [part for part in parts if isinstance(part, Call) and part.name == "log"]
        if len(logs) == 1 and not sums[0].free & style.unknowns:
            body = logs[0].args[0] ** t.mul(*(part for part in parts if part != logs[0]))
            whole = Bind("product", sums[0].var, sums[0].domain, body)
            products.setdefault(whole, []).append(term / power_of(sums[0]))
        else:
            rest.append(term)
    powers = [(style.atom(whole), add(exponents)) for whole, exponents in products.items()]
    return [*powers, (f.exp(style.best(add(rest))), ONE)] if rest else powers


def _gammas(style: Style, form: Form) -> tuple[Form, list[Power]]:
    """Takes the Gamma functions out, as factorials, binomial coefficients and Beta functions."""
    arguments: dict[int, list[Form]] = {1: [], -1: []}
    for base, exponent in form.powers.items():
        if (
            isinstance(base, Call)
            and base.name == "gamma"
            and (times := exponent.whole or 0)
            and abs(times) <= 2
        ):
            form /= power_of(base, exponent)
            arguments[times // abs(times)] += [style.scope.form(base.args[0])] * abs(times)
    for side, found in arguments.items():
        for place, x in enumerate(found):
            while _has(form, x, side):
                form, x = form / x**side, x + ONE  # x Gamma(x) is Gamma(x + 1)
            while _has(form, x - ONE, -side) and style.scope.signs(x - ONE) == POSITIVE:
                form, x = form * (x - ONE) ** side, x - ONE
            found[place] = x
    powers = []
    for a, b in combinations(arguments[-1], 2):
        # The factorial of a number has gone into the coefficient.
        if 0 < (n := ((a + b).whole or 0) - 2) <= MAX_FACTORIAL and not arguments[1]:
            arguments[1].append(number(n + 1))
            form /= number(factorial(n))
    for side in (-1, 1):
        while pair := _paired(style, arguments[side], arguments[-side]):
            powers.append((pair, number(side if is_call(pair, "beta") else -side)))
    for side, found in arguments.items():
        for x in found:
            counts = is_integer(style.scope, x) and constant_term(x) >= 1
            call = f.factorial(style.exponent(x - ONE)) if counts else f.gamma(style.exponent(x))
            powers.append((call, number(side)))
    return form, powers


def _has(form: Form, factor: Form, side: int) -> bool:
    """Whether a sum stands above the bar; or, on the side -1, below it."""
    return bool(factor.powers) and all(
        isinstance(base, Polynomial) and (form.powers.get(base, ZERO).whole or 0) * side > 0
        for base in factor.powers
    )


def _paired(style: Style, parts: list[Form], wholes: list[Form]) -> Term | None:
    """Two arguments on one side of the bar and their sum on the other, which it removes."""
    for pair in combinations(parts, 2):
        terms = {x: style.exponent(x) for x in pair}
        places = {x: (size(y), y.has(t.Neg), style.order.in_product(y)) for x, y in terms.items()}
        a, b = sorted(pair, key=places.__getitem__)
        counts = all(is_integer(style.scope, x) for x in pair) and a + b - ONE in wholes
        if counts or a + b in wholes:
            parts.remove(a)
            parts.remove(b)
            wholes.remove(a + b - number(counts))
            if counts:
                return f.binomial(style.exponent(a + b - number(2)), style.exponent(a - ONE))
            return f.beta(terms[a], terms[b])
    return None
