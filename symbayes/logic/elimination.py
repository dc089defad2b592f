"""Summing and integrating a model's variables out of a product, one at a time.

Densities are not negative, so any order is right (Tonelli). A weight that changes sign is
integrated last, or is first shown to have a finite square (Fubini).
"""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING

from symbayes.logic import axioms, conditions, plates
from symbayes.logic.form import (
    ONE,
    Form,
    Unknown,
    add,
    expanded,
    free,
    is_call,
    multiply,
    number,
    power_of,
    written,
)
from symbayes.logic.guards import guards
from symbayes.logic.matrix import margins
from symbayes.logic.signs import NONZERO, of_power, within
from symbayes.terms import tree as t
from symbayes.terms.family import Variable, inside
from symbayes.terms.functions import both, indicator, is_indicator
from symbayes.terms.loops import closed
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import replaced, substitute
from symbayes.terms.tree import INF, Bind, Range, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope


def hull(variable: Variable, unknown: set[str]) -> Term:
    """A domain that holds the variable's own whatever values the `unknown` names take."""
    domain = variable.domain
    if domain.free.isdisjoint(unknown):
        return domain
    if not isinstance(domain, Range):
        raise Unknown(f"the values of {variable.name} depend on other variables")
    low, high = domain.children()
    return Range(-INF if low.free & unknown else low, INF if high.free & unknown else high)


def enter(scope: Scope, variables: list[Variable], unknown: set[str]) -> Scope:
    """The scope in which each variable is in its domain, as far as that is free of `unknown`."""
    for variable in variables:
        domain = hull(variable, unknown)
        if variable.plates:
            supports = inside(variable.entry, domain, variable.discrete)
            everywhere = (closed("all", variable.loops, support) for support in supports)
            scope = scope.inside(variable.symbol, t.VECTORS, False, *everywhere)
        else:
            scope = scope.inside(variable.symbol, domain, variable.discrete)
    return scope


def integrate(scope: Scope, hidden: list[Variable], factors: list[Term], weight: Term) -> Form:
    names = {variable.name for variable in hidden}
    if weight.free.isdisjoint(names):
        return scope.form(weight) * _eliminate(scope, hidden, factors, names, set())
    inner = enter(scope, hidden, set())
    if scope.unaided(lambda: inner.form(weight), None) is None:
        # It need only be defined where the events hold, as 1/n is given n > 0.
        weight = t.mul(*(factor for factor in factors if is_indicator(factor)), weight)
    parts = expanded(inner.form(weight))
    return add(_weighted(scope, inner, hidden, factors, part) for part in parts)


def _weighted(
    scope: Scope, inner: Scope, hidden: list[Variable], factors: list[Term], weight: Form
) -> Form:
    """The weight is a monomial, read in the scope `inner` of all the hidden variables."""
    if (linear := _term_by_term(scope, hidden, factors, weight)) is not None:
        return linear
    if (either := _same_or_apart(scope, hidden, factors, weight)) is not None:
        return either
    names = {variable.name for variable in hidden}
    signed = [
        power_of(base, exponent)
        for base, exponent in weight.powers.items()
        if (free(base) | exponent.free) & names
        if within(NONZERO, of_power(inner, inner.signs_of_base(base), exponent))
    ]
    weighted = [*factors, *_flat(weight)]

    def in_any_order(outer: Scope) -> Form:
        if signed and len(hidden) > 1:
            # |u v| is at most u^2 + v^2. These integrals are taken for the conditions they need.
            for bound in (*(signed if len(signed) <= 2 else [multiply(signed)]), ONE):
                size = written(weight / multiply(signed) * bound**2)
                _eliminate(outer, hidden, [*factors, size], names, set())
        return _eliminate(outer, hidden, weighted, names, set())

    # An event's own variable is also best kept for last, when its law is known.
    last = [v for v in hidden if any(v.name in part.free for part in signed or guards(weight))]
    found = None
    if len(last) == 1 and len(hidden) > 1:
        name = last[0].name
        if shape(last[0].entry) and sum(name in factor.free for factor in factors) == 1:
            # A predicted vector is best taken first: its marginal law has nested inverses.
            found = scope.unaided(lambda: axioms.attempt(scope, in_any_order), None)
        if found is None:
            found = axioms.attempt(scope, lambda s: _eliminate(s, hidden, weighted, names, {name}))
    return in_any_order(scope) if found is None else found


def _term_by_term(
    scope: Scope, hidden: list[Variable], factors: list[Term], weight: Form
) -> Form | None:
    """The integral of a finite sum over a sample is the sum of the integrals."""
    names = {variable.name for variable in hidden}
    for base, exponent in weight.powers.items():
        if isinstance(base, Bind) and base.kind == "sum" and (exponent.whole or 0) > 0:
            sample = any(variable.plates and variable.name in base.free for variable in hidden)
            if sample and not base.domain.free & names and not base.domain.has("inf"):
                inner, body = scope.entered(base)
                each = integrate(inner, hidden, factors, written(weight / power_of(base)) * body)
                return scope.form(Bind("sum", scope.fresh(base.var), base.domain, written(each)))
    return None


def _same_or_apart(
    scope: Scope, hidden: list[Variable], factors: list[Term], weight: Form
) -> Form | None:
    """Two entries of a sample, as in the square of its sum, are one entry or are two."""
    samples = [v.symbol for v in hidden if len(v.plates) == len(v.symbol.shape) == 1]
    entries = [b for b in weight.powers if isinstance(b, t.Index) and b.base in samples]
    for one, other in combinations(entries, 2):
        same, apart = (t.Rel(op, *one.indices, *other.indices) for op in ("==", "!="))
        fixed = same.free.isdisjoint(variable.name for variable in hidden)
        if one.base == other.base and fixed and scope.decide(apart) is None:
            whole = written(weight)
            return add(
                conditions.truth(scope, test) * integrate(there, hidden, factors, part)
                for test, there, part in (
                    (same, scope, replaced(whole, other, one)),
                    (apart, scope.given(apart), whole),
                )
            )
    return None


def _flat(monomial: Form) -> list[Term]:
    """Its factors one by one, unless some guard the others."""
    parts = (written(power_of(base, exponent)) for base, exponent in monomial.powers.items())
    rest = [written(monomial.unit)] if guards(monomial) else sorted(parts, key=str)
    return [written(number(monomial.coefficient)), *rest]


def _eliminate(
    scope: Scope, hidden: list[Variable], factors: list[Term], names: set[str], last: set[str]
) -> Form:
    if not hidden:
        return scope.form(t.Mul(tuple(factors)))
    for place, factor in enumerate(factors):
        moves = factor.free & {v.name for v in hidden}
        if moves and (parts := _components(factor) or _sides(factor, hidden)):
            others = factors[:place], factors[place + 1 :]
            return add(
                _eliminate(scope, hidden, [*others[0], *part, *others[1]], names, last)
                for part in parts
            )
    ready = [variable for variable in hidden if variable.name not in last] or hidden
    # Children first; but a variable of finitely many values waits, as it may be taken case by case.
    waiting = [v for v in ready if v.discrete and not v.symbol.shape and not v.domain.has("inf")]
    ready = sorted(ready, key=lambda v: (v in waiting, -hidden.index(v)))
    for variable in ready if len(hidden) > 1 else ():
        if variable.discrete and not variable.plates and any(not v.discrete for v in hidden):
            # Its few values are taken one by one: in each case the integrals may be known.
            domain = hull(variable, names)
            if (values := conditions.values_of(scope, domain)) is not None:
                return add(
                    _case(scope, hidden, factors, names, last, variable, value) for value in values
                )
        if (step := _step(scope, hidden, factors, names, variable, closed=True)) is not None:
            return _eliminate(scope, *step, names, last)
    for variable in ready:
        try:
            step = _step(scope, hidden, factors, names, variable, closed=False)
        except Unknown:
            scope.spend()
            continue
        assert step is not None
        return _eliminate(scope, *step, names, last)
    raise Unknown("no variable can be integrated out")


def _components(factor: Term) -> list[list[Term]]:
    """The density of a mixture, as one product for each component."""
    if isinstance(factor, t.Density):
        law = factor.law
        parts = t.summands(law.family.density(law.args, factor.point))
        if len(parts) > 1 and all(isinstance(t.factors(part)[-1], t.Density) for part in parts):
            return [list(t.factors(part)) for part in parts]
    return []


def _sides(factor: Term, hidden: list[Variable]) -> list[list[Term]]:
    """A factor with a kink in a continuous variable, as a product for each side of the kink."""
    if not factor.has("abs", "max", "min", "delta") or factor.has(Bind, t.Derivative, t.Density):
        return []
    names = {v.name for v in hidden if not (v.discrete or v.symbol.shape)}
    signed = [v.symbol for v in hidden if v.name in names and v.domain == t.LINE]
    for node in factor.walk():
        match node:
            case t.Call("abs", (x,)) if x.free & names:
                sides = {x >= 0: x, x < 0: -x}
            case t.Call("max" | "min" as name, (x, y, *more)) if node.free & names:
                y = t.Call(name, (y, *more)) if more else y
                sides = {x >= y: x, x < y: y} if name == "max" else {x >= y: y, x < y: x}
            case t.Div(_, x) if is_call(factor, "delta") and x in signed:
                # A quotient can be solved on each side; x is 0 with no probability.
                return [[indicator(test) * factor] for test in (x > 0, x < 0)]
            case _:
                continue
        return [[indicator(test), replaced(factor, node, side)] for test, side in sides.items()]
    return []


def _case(
    scope: Scope,
    hidden: list[Variable],
    factors: list[Term],
    names: set[str],
    last: set[str],
    variable: Variable,
    value: Term,
) -> Form:
    values = {variable.name: value}
    others = [other.with_values(values) for other in hidden if other != variable]
    return _eliminate(scope, others, [substitute(x, values) for x in factors], names, last)


def _step(
    scope: Scope,
    hidden: list[Variable],
    factors: list[Term],
    names: set[str],
    variable: Variable,
    closed: bool,
) -> tuple[list[Variable], list[Term]] | None:
    """One variable less. If it must be `closed`, None where an open integral would be left."""
    others = [other for other in hidden if other != variable]
    with_it = [factor for factor in factors if variable.name in factor.free]
    gone = names - {other.name for other in others}
    # Its ends may mention the variables that remain.
    domain, kind = hull(variable, gone), variable.binder
    whole: Term = Bind(kind, variable.symbol, domain, t.Mul(tuple(with_it)))
    if variable.plates:
        whole = plates.integrated(scope, variable, kind, domain, with_it)
    needed = set(whole.free)
    for other in reversed(others):
        needed |= other.domain.free if other.name in needed else set()

    def find(outer: Scope) -> Form:
        there = enter(outer, [other for other in others if other.name in needed], gone)
        return there.form(_by_margin(there, variable, with_it) or whole)

    found = axioms.attempt(scope, find) if closed else find(scope)
    if found is None:
        return None
    result = whole if variable.plates and any(other.plates for other in others) else written(found)
    return others, [*(factor for factor in factors if factor not in with_it), result]


def _by_margin(scope: Scope, variable: Variable, factors: list[Term]) -> Term | None:
    """The total over a vector, taken before an event in one entry is worked into its density."""
    x, law, rest = variable.symbol, variable.law, list(factors)
    if not x.shape or variable.plates or not variable.proper or variable.factor not in rest:
        return None
    rest.remove(variable.factor)
    if not any(factor.has("indicator", "delta") for factor in rest):
        return None
    margin = margins.mean(enter(scope, [variable], set()), law, x, t.Mul(tuple(rest)))
    if margin:
        scope.require(both(*law.family.conditions(law.args)))
        scope.theory.axioms[f"{law.family.name}: margins"] = None
    return margin
