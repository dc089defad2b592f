"""The sign prover: linear arithmetic over monomials, and a few steps beyond it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING

from flint import fmpq

from symbayes.logic.form import (
    ONE,
    ZERO,
    Base,
    Form,
    Magnitude,
    Polynomial,
    add,
    coefficients,
    expanded,
    number,
    order,
    power_of,
    written,
)
from symbayes.terms import tree as t
from symbayes.terms.evaluate import TooLarge, Undefined, holds
from symbayes.terms.family import finite
from symbayes.terms.functions import function, is_indicator, log
from symbayes.terms.memory import recent
from symbayes.terms.shapes import shape
from symbayes.terms.tree import Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope

# What is known of a sign is the set of those that are still possible.
NEGATIVE, NULL, POSITIVE = 1, 2, 4
ANY, NONZERO, NONNEGATIVE = 7, NEGATIVE | POSITIVE, NULL | POSITIVE
RELATIONS = {"<": 1, "==": 2, "<=": 3, ">": 4, "!=": 5, ">=": 6}
MANY = 12  # terms of a sum, as data in separate statements give, that are worth a quicker way
MAX_INEQUALITIES = 120
EXTREMES = ("max", "min")

Linear = dict[Form, fmpq]  # by monomial; the monomial 1 holds the constant
Inequality = tuple[Linear, bool]  # is at least 0, and whether strictly


def within(signs: int, allowed: int) -> bool:
    return not signs & ~allowed


def flipped(signs: int) -> int:
    return signs & NULL | (signs & NEGATIVE) << 2 | (signs & POSITIVE) >> 2


def times(one: int, other: int) -> int:
    result = NULL if (one | other) & NULL else 0
    return result | (other if one & POSITIVE else 0) | (flipped(other) if one & NEGATIVE else 0)


def plus(one: int, other: int) -> int:
    opposed = one & flipped(other) & NONZERO
    return ANY if opposed else (one | other) & NONZERO | one & other & NULL


def of_number(value: fmpq) -> int:
    return POSITIVE if value > 0 else NEGATIVE if value < 0 else NULL


def of_power(scope: Scope, base: int, exponent: Form) -> int:
    if base == POSITIVE:
        return POSITIVE
    rising = scope.signs(exponent)
    if base & NULL and rising & NEGATIVE:
        return ANY
    signs = base | (POSITIVE if rising & NULL else 0)
    if exponent.whole is None:
        if base & NEGATIVE and is_integer(scope, exponent / number(2)):
            return signs & NULL | POSITIVE
        return signs | NONZERO if base & NEGATIVE else signs
    return signs if exponent.whole % 2 else signs & NULL | (POSITIVE if base & NONZERO else 0)


def of_form(scope: Scope, form: Form) -> int:
    signs = of_number(form.coefficient)
    for base, exponent in form.powers.items():
        factor = of_power(scope, scope.signs_of_base(base), exponent)
        if factor == ANY:  # it may be a pole, which a zero elsewhere does not outweigh
            return ANY
        signs = times(signs, factor)
    return signs


def of_term(scope: Scope, term: Term) -> int:
    """What the writing shows, as in b + sum((y[i] - m)^2), where the normal form hides it."""
    match term:
        case t.Sym() if (meaning := scope.meaning(term)) is not None:
            return scope.sign(meaning)
        case t.Bracket(inner):
            return scope.sign(inner)
        case t.Neg(inner):
            return flipped(scope.sign(inner))
        case t.Add(parts):
            signs = NULL
            for part in parts:
                if (signs := plus(signs, scope.sign(part))) == ANY:
                    break
            return signs
        case t.Mul() | t.Div():
            parts = tuple(term.children())
            if any(is_indicator(part) or isinstance(part, t.Density) for part in parts):
                return ANY  # the other factors are only meant under these
            signs = scope.quadratic_sign([part for part in parts if shape(part)])
            for part in parts:
                signs = signs if shape(part) else times(signs, scope.sign(part))
            return signs
        case t.Pow(_, t.Num(exponent)) if exponent % 2 == 0:
            return NONNEGATIVE
        case t.Pow(inner, exponent):
            return of_power(scope, scope.sign(inner), scope.form(exponent))
        case t.Bind("sum" | "integral" | "product" | "max" | "min"):
            return scope.signs_of_binder(term)
    return ANY


def of_binder(scope: Scope, term: t.Bind) -> int:
    inner, body = scope.entered(term)
    signs, width = inner.sign(body), scope.width(term)
    if term.kind == "product":
        return signs | POSITIVE if within(signs, NONNEGATIVE) else signs | NONZERO
    if term.kind in ("max", "min"):
        return signs
    if term.kind == "integral":
        return ANY if within(NONZERO, signs) else times(signs, width)
    return ANY if within(NONZERO, signs) else signs | (0 if width == POSITIVE else NULL)


def of_base(scope: Scope, base: Base) -> int:
    if isinstance(base, int):
        return of_number(fmpq(base))
    if isinstance(base, Magnitude):
        return scope.signs_of_base(base.base) & NULL | POSITIVE
    form = power_of(base)
    if not form.free and not isinstance(base, t.Const):
        try:
            for op in ("<", ">"):
                if holds(t.Rel(op, written(form), t.ZERO), {}):
                    return RELATIONS[op]
        except (Undefined, TooLarge):
            pass
    signs = _by_elimination(scope, form)
    if isinstance(base, Polynomial) and signs.bit_count() > 1 and not base.cased:
        signs &= _beyond(scope, form)
    return signs


@recent
def linear(form: Form) -> Linear:
    return {term.unit: term.coefficient for term in expanded(form)}


def inequalities(form: Form, signs: int) -> Iterator[Inequality]:
    for side, allowed in ((form, signs), (-form, flipped(signs))):
        if within(allowed, NONNEGATIVE):
            yield linear(side), allowed == POSITIVE


def _by_elimination(scope: Scope, goal: Form) -> int:
    """Fourier-Motzkin, on the facts that share monomials with the goal."""
    target = linear(goal)
    if len(target) > 1:
        each = (times(of_number(c), scope.signs(monomial)) for monomial, c in target.items())
        if (found := reduce(plus, each)).bit_count() == 1:
            return found
    boxed = _in_a_box(scope, target) if len(target) > MANY else ANY
    if boxed.bit_count() == 1 or 3 * len(target) > MAX_INEQUALITIES:
        return boxed
    rows: list[Inequality] = []
    seen, waiting = {ONE}, list(target)
    for monomial in waiting:
        if monomial not in seen and len(rows) < MAX_INEQUALITIES:
            seen.add(monomial)
            new = [*scope.about(monomial), *scope.inequalities(monomial)]
            rows += (row for row in new if row not in rows)
            waiting += (other for row, _ in new for other in row)
        if monomial is goal and (found := _read_off(rows, goal)).bit_count() == 1:
            return found
    if not rows:
        return ANY
    # ZERO stands for the goal's value.
    rows += [(target | {ZERO: fmpq(-1)}, False)]
    rows += [({m: -c for m, c in target.items()} | {ZERO: fmpq(1)}, False)]
    scope.spend()
    while unknowns := Counter(m for row, _ in rows for m in row if m.powers):
        chosen = min(unknowns, key=unknowns.__getitem__)
        above, below = ([r for r in rows if r[0].get(chosen, 0) * s > 0] for s in (1, -1))
        rows = [row for row in rows if chosen not in row[0]]
        for (one, strict), (other, also) in ((a, b) for a in above for b in below):
            weight = -one[chosen] / other[chosen]
            total = {m: one.get(m, 0) + weight * other.get(m, 0) for m in (*one, *other)}
            rows.append(({m: c for m, c in total.items() if c}, strict or also))
        rows = sorted(rows, key=lambda row: len(row[0]))[:MAX_INEQUALITIES]
    return _read_off(rows, ZERO)


def _in_a_box(scope: Scope, target: Linear) -> int:
    """The signs of a sum, by the range of each of its monomials alone."""
    least = {1: (fmpq(0), False), -1: (fmpq(0), False)}  # of it and its negative; if not reached
    for monomial, weight in target.items():
        rows = [*scope.about(monomial), *scope.inequalities(monomial)] if monomial.powers else []
        rows = [(row, strict) for row, strict in rows if row.keys() <= {monomial, ONE}]
        for side, (total, strict) in list(least.items()):
            scale = side * weight
            facing = ((row, own) for row, own in rows if row.get(monomial, 0) * scale > 0)
            ends = [(-scale * row.get(ONE, 0) / row[monomial], own) for row, own in facing]
            if ends or not monomial.powers:
                end, own = max(ends, default=(scale, False))
                least[side] = total + end, strict or own
            else:
                del least[side]
    bounds = [({ZERO: fmpq(side), ONE: -end}, strict) for side, (end, strict) in least.items()]
    return _read_off(bounds, ZERO)


def _read_off(rows: list[Inequality], unknown: Form) -> int:
    """Its signs, by the rows that have no other unknown."""
    signs = ANY
    for row, strict in rows:
        slope, offset = row.get(unknown, 0), row.get(ONE, 0)
        if slope and offset <= 0 and row.keys() <= {unknown, ONE}:
            found = POSITIVE if strict or offset else NONNEGATIVE
            signs &= found if slope > 0 else flipped(found)
    return signs


def about(scope: Scope, monomial: Form) -> Iterator[Inequality]:
    """What holds of a monomial by its nature."""
    atom = monomial.atom
    if atom is None:
        yield from inequalities(monomial, scope.signs(monomial))
        if list(monomial.powers) == [t.E]:
            yield from inequalities(monomial - ONE, scope.signs(monomial.powers[t.E]))
        return
    scope.meet(atom)
    for form, signs in _nature(scope, atom, monomial):
        yield from inequalities(form, signs)
    match atom:
        case t.Call("log", (argument,)):
            x = scope.form(argument)
            for bound, signs in _bounds(scope, x):
                if scope.signs(bound) == POSITIVE and bound.unit.atom and bound != ONE:
                    yield from inequalities(scope.form(atom - log(written(bound))), signs)
        case t.Bind("sum", _, t.Range() as ends) if not ends.has("inf"):
            # What holds of every term can be summed.
            inner, body = scope.entered(atom)
            x, var = inner.form(body), scope.fresh(atom.var)
            for bound, signs in _bounds(inner, x.unit) if x.coefficient == 1 else ():
                if bound:
                    gap = monomial - scope.form(t.Bind("sum", var, ends, written(bound)))
                    yield from inequalities(gap, signs | NULL * (scope.width(atom) != POSITIVE))


def _bounds(scope: Scope, x: Form) -> list[tuple[Form, int]]:
    """Each known bound of a monomial, with the signs of the monomial minus it."""
    found = []
    for row, strict in (*scope.about(x), *scope.inequalities(x)):
        if x in row:
            bound = add(number(-c / row[x]) * m for m, c in row.items() if m != x)
            found.append((bound, of_number(row[x]) | NULL * (not strict)))
    return found


def _nature(scope: Scope, atom: Term, x: Form) -> list[tuple[Form, int]]:
    def between(low: Form, high: Form, signs: int = NONNEGATIVE) -> list[tuple[Form, int]]:
        return [(x - low, signs), (high - x, signs)]

    match atom:
        case t.Const("PI" | "E" as name):
            low = number(Fraction("3.14159" if name == "PI" else "2.71828"))
            return between(low, low + number(fmpq(1, 10**5)), POSITIVE)
        case t.Call("gamma" | "trigamma" | "multigamma") | t.Call("besseli", (t.Num(0), _)):
            return [(x, POSITIVE)]
        case t.Call("Phi"):
            return between(ZERO, ONE, POSITIVE)
        case t.Call("gammainc", (_, at)):
            return [(x, scope.sign(at) & NONNEGATIVE), (ONE - x, POSITIVE)]
        case t.Call("betainc", (_, _, at)):
            return [(x, scope.sign(at) & NONNEGATIVE), (ONE - x, scope.sign(1 - at) & NONNEGATIVE)]
        case t.Call("indicator"):
            return between(ZERO, ONE)
        case t.Call("sin" | "cos"):
            return between(-ONE, ONE)
        case t.Call("log", (inner,)):
            return [(x, scope.sign(inner - 1))]
        case t.Call("atan", (inner,)):
            quarter = power_of(t.PI) * number(fmpq(1, 2))
            return [(x, scope.sign(inner)), *between(-quarter, quarter, POSITIVE)]
        case t.Call("floor", (inner,)):
            return [(scope.form(inner) - x, NONNEGATIVE), (x + ONE - scope.form(inner), POSITIVE)]
        case t.Call("max" | "min" as name, parts):
            side = NONNEGATIVE if name == "max" else flipped(NONNEGATIVE)
            one_of_them = reduce(or_, map(scope.sign, parts))
            return [(x, one_of_them), *((x - scope.form(part), side) for part in parts)]
        case t.Call("mismatches", (word, _)):
            return between(ZERO, scope.form(function("length")(word)))
        case t.Call("length") | t.Prob():
            return [(x, NONNEGATIVE)]
        case t.Bind():
            return [(x, scope.signs_of_binder(atom))]
    return [(x, scope.matrix_sign(atom))]


def _beyond(scope: Scope, form: Form) -> int:
    """Of a polynomial that linear arithmetic does not settle."""
    terms = expanded(form)
    atoms = sorted({b for term in terms for b in term.powers if isinstance(b, Term)}, key=order)
    words = [node for atom in atoms if isinstance(atom, t.Bracket) for node in atom.walk()]
    inverted = t.Array(tuple(node for node in words if isinstance(node, t.Pow))).free
    vectors = {
        n for n in words if isinstance(n, t.Sym) and len(n.shape) == 1 and n.name not in inverted
    }
    if vectors and scope.may_search():
        x = min(vectors, key=lambda vector: (vector.name[0] != "#", order(vector)))
        with scope.searching():
            if (signs := scope.sign_by_square(form, x)).bit_count() == 1:
                return signs
    if all(term.unit.atom or not term.powers for term in terms):
        atoms = [a for a in atoms if isinstance(a, t.Call | t.Bind) and a.fields[0] in EXTREMES]
    samples = [a for a in atoms if isinstance(a, t.Bind) and a.kind == "sum"]
    signs = ANY
    for atom in (*samples[:1], *(atom for atom in atoms if atom not in samples[:1])):
        if scope.may_search():
            with scope.searching():
                for found in _through(scope, form, atom, atom in samples[:1]):
                    if (signs := signs & found).bit_count() <= 1:
                        return signs
    return signs


def _through(scope: Scope, form: Form, atom: Term, open_sums: bool) -> Iterator[int]:
    """Signs of a polynomial that follow from its extremes in one atom."""
    parts = coefficients(form, atom)
    if parts is None or max(parts) > 2:
        return
    constant, slope = parts.get(0, ZERO), parts.get(1, ZERO)
    if 2 in parts:
        if (bend := scope.signs(parts[2])) in (POSITIVE, NEGATIVE):
            yield plus(scope.signs(constant - slope**2 / (number(4) * parts[2])), bend | NULL)
        return
    match atom:
        case t.Call("max" | "min", options):
            yield reduce(or_, (scope.signs(constant + slope * scope.form(o)) for o in options))
        case t.Bind("max" | "min"):
            inner, body = scope.entered(atom)
            yield inner.signs(constant + slope * inner.form(body))
        case t.Bind("sum", _, t.Range(start, end)) if (
            open_sums and finite(start) and finite(end) and scope.width(atom) == POSITIVE
        ):
            yield _term_by_term(scope, form, atom, scope.form(end - start + 1))
    bounds = [
        (b, gap) for b, gap in _bounds(scope, power_of(atom)) if atom not in written(b).walk()
    ]
    rising = scope.signs(slope) if bounds else ANY
    if not within(NONZERO, rising):
        for bound, gap in bounds:
            yield plus(scope.signs(constant + slope * bound), times(gap, rising))
        return
    for (low, above), (high, below) in ((a, b) for a in bounds for b in bounds):
        first = (
            scope.signs(constant + slope * low) if above & POSITIVE and below & NEGATIVE else ANY
        )
        if not within(NONZERO, first):
            second = scope.signs(constant + slope * high)
            mixed = plus(first, second)
            yield mixed | first | second if (above | below) & NULL else mixed


def _term_by_term(scope: Scope, form: Form, sample: t.Bind, count: Form) -> int:
    """c + a sum(f) + b sum(g) has a sign that c/n + a f + b g has at every index."""
    inner, _ = scope.entered(sample)
    shares = []
    for term in expanded(form):
        sums = [
            base
            for base, exponent in term.powers.items()
            if isinstance(base, t.Bind) and (base.kind, base.domain) == ("sum", sample.domain)
            if exponent == ONE
        ]
        if len(sums) == 1:
            shares.append(term / power_of(sums[0]) * inner.form(scope.entered(sums[0])[1]))
        else:
            shares.append(term / count)
    signs = inner.signs(add(shares))
    return ANY if within(NONZERO, signs) else signs


def is_integer(scope: Scope, form: Form) -> bool:
    def whole(term: Form) -> bool:
        return term.coefficient.denominator == 1 and all(
            (exponent.whole or 0) > 0 and isinstance(base, Term) and _is_whole(scope, base)
            for base, exponent in term.powers.items()
        )

    if all(map(whole, expanded(form))):
        return True
    stated = (known for known in scope.integers() if known.atom is None and known.free & form.free)
    return any(all(map(whole, expanded(form - known))) for known in stated)


def _is_whole(scope: Scope, atom: Term) -> bool:
    scope.meet(atom)
    stated = power_of(atom) in scope.integers()
    return stated or scope.unaided(lambda: _whole_by_nature(scope, atom), False)


def _whole_by_nature(scope: Scope, atom: Term) -> bool:
    match atom:
        case t.Call("indicator" | "floor" | "length" | "mismatches"):
            return True
        case t.Call("max" | "min" | "gamma", parts):
            return all(is_integer(scope, scope.form(part)) for part in parts)
        case t.Bind("sum" | "product" | "max" | "min") if not atom.domain.has("inf"):
            inner, body = scope.entered(atom)
            return is_integer(inner, inner.form(body))
    return False


def continuous(term: Term, name: str) -> bool:
    """Whether a term, where it is defined, has no jumps in a symbol."""
    smooth = ("log", "exp", "sqrt", "abs", "logistic", "gamma", "sin", "cos", "atan", "Phi")
    match term:
        case _ if name not in term.free:
            return True
        case t.Bind("sum" | "product", _, ends, body):
            return name not in ends.free and not ends.has("inf") and continuous(body, name)
        case t.Pow(base, exponent) if name in exponent.free:  # 0^x jumps at 0
            return (
                isinstance(base, t.Const | t.Num) and base != t.ZERO and continuous(exponent, name)
            )
    plain = isinstance(term, t.Sym | t.Add | t.Neg | t.Mul | t.Div | t.Pow | t.Bracket | t.Rel)
    known = plain or isinstance(term, t.Call) and term.name in smooth
    return known and all(continuous(child, name) for child in term.children())
