"""Products and extremes over a range."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from symbayes.logic import binders, conditions, powers
from symbayes.logic.form import (
    ONE,
    UNIT,
    Form,
    Unknown,
    add,
    expanded,
    free,
    multiply,
    number,
    power_of,
    written,
)
from symbayes.logic.guards import guards, opposite, unguarded
from symbayes.logic.signs import NEGATIVE, NULL, POSITIVE
from symbayes.terms import family
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.family import inside
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import randoms, replaced
from symbayes.terms.tree import Bind, Call, Range, Rel, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope


def product(scope: Scope, bind: Bind) -> Form:
    """The exponents of each base add up over the range."""
    if not isinstance(bind.domain, Range):
        raise Unknown("a product without limits")
    inner, body = scope.entered(bind)
    x, factor = scope.fresh(bind.var), _factor(inner, body, scope.fresh(bind.var).name)
    over = Bind("product", x, bind.domain, body)
    count = binders.count_of(scope, bind.domain)
    if not factor:
        return conditions.truth(scope, t.equal(written(count), 0))

    def total(summand: Form) -> Form:
        return binders.summed(scope, inner, Bind("sum", x, bind.domain, body), summand)

    found = [_for_every(scope, inner, over, guard) for guard in guards(factor)]
    if guards(factor):
        # The rest is only meant where every index passes, and there the guards hold.
        passed = Bind("all", x, bind.domain, f.both(*guards(factor)))
        rest = Bind("product", x, bind.domain, written(unguarded(factor, guards(factor))))
        return multiply(found) and multiply([*found, scope.given(passed).form(rest)])
    found.append(powers.raised(scope, number(factor.coefficient), count, whole=True))
    for base, exponent in factor.powers.items():
        signs, plain = inner.signs_of_base(base), power_of(base)
        if x.name not in free(base) and base == t.E:
            found.append(powers.exponential(scope, total(exponent)))
        elif x.name not in free(base) and (
            not signs & NULL or not inner.signs(exponent) & NEGATIVE
        ):
            found.append(powers.raised(scope, plain, total(exponent), whole=bool(signs & NEGATIVE)))
        elif signs in (POSITIVE, NEGATIVE):
            logs = total(exponent * powers.logarithm(inner, plain))
            found.append(powers.exponential(scope, logs))
            if signs == NEGATIVE:
                found.append(power_of(-1, total(exponent)))
        else:
            # The base may be 0: its product stays an atom, and a constant power stays outside.
            moves = x.name in exponent.free or signs & NEGATIVE and not exponent.whole
            within, outside = (exponent, ONE) if moves else (ONE, exponent)
            whole = scope.atom(binders.atom(scope, over, written(power_of(base, within))))
            found.append(powers.raised(scope, whole, outside, whole=bool(signs & NEGATIVE)))
    return multiply(found)


def _factor(scope: Scope, body: Term, name: str) -> Form:
    """A choice that depends on the index is written a^1[c] b^1[not c], which multiplies well."""
    if isinstance(body, t.Density) and not shape(body.point) and any(map(shape, body.law.args)):
        scope.form(body)  # for what it needs
        body = family.written(body)  # whose formula may choose an entry
    bound = {node.var.name for node in body.walk() if isinstance(node, Bind | t.Derivative)}
    for node in body.walk():
        branches = _branches(scope, node, name)
        if branches and not any(test.free & bound or randoms(test) for test in branches):
            cases = []
            for condition, branch in branches.items():
                if truth := conditions.truth(scope, condition):
                    there = scope.given(condition)
                    cases.append((there, _factor(there, replaced(body, node, branch), name), truth))
            if not all(value and not guards(value) for _, value, _ in cases):
                break
            common = frozenset.intersection(*(value.monomial for _, value, _ in cases))
            shared = Form(UNIT, dict(common))
            own = (powers.raised(there, v / shared, truth, whole=True) for there, v, truth in cases)
            return multiply((shared, *own))
    return scope.form(body)


def _branches(scope: Scope, node: Term, name: str) -> dict[Term, Term]:
    """Conditions of which just one holds, each with the node's value under it."""
    match node:
        case Call("if", (test, then, otherwise)) if name in test.free:
            return {test: then, opposite(test): otherwise}
        case t.Index(t.Sym(_, (t.Num() as size,)) as base, (t.Index() as place,)):
            ends = Range(t.ONE, size)
            is_valid = partial(scope.decide, f.both(*inside(place, ends, True)))
            if name in place.free and scope.unaided(is_valid, None):
                return {
                    t.equal(place, k): base.at(k) for k in conditions.values_of(scope, ends) or ()
                }
    return {}


def _for_every(scope: Scope, inner: Scope, bind: Bind, condition: Term) -> Form:
    """The truth of a condition at every index: y_i <= c for all i is max y_i <= c."""
    name, every = bind.var.name, Bind("all", bind.var, bind.domain, condition)
    if scope.width(bind) == POSITIVE:
        if name not in condition.free:
            return conditions.truth(scope, condition)
        if isinstance(condition, Rel) and condition.op != "==":
            least = Bind("min", bind.var, bind.domain, condition.left - condition.right)
            return conditions.truth(scope, Rel(condition.op, least, t.ZERO))
    return conditions.stated(scope, binders.atom(scope, every, condition))


def extreme(scope: Scope, bind: Bind) -> Form:
    if not isinstance(bind.domain, Range):
        raise Unknown(f"a {bind.kind} without limits")
    scope.require(bind.domain.high >= bind.domain.low)
    inner, body = scope.entered(bind)
    x = scope.fresh(bind.var)
    terms = expanded(inner.form(body), x.name)
    offset, rest = (add(m for m in terms if (x.name in m.free) == side) for side in (False, True))
    if not rest:
        return offset
    scale, rest = rest.apart(x.name)
    if scope.signs(scale) not in (POSITIVE, NEGATIVE):
        scale, rest = ONE, scale * rest
    kind = bind.kind if scope.signs(scale) == POSITIVE else {"max": "min", "min": "max"}[bind.kind]
    return offset + scale * scope.atom(
        binders.atom(scope, Bind(kind, x, bind.domain, body), written(rest))
    )
