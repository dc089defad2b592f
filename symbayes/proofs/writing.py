"""Writing a model's densities out, and taking written products apart."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial

from symbayes.logic.form import Unknown
from symbayes.logic.guards import conjuncts, pinned
from symbayes.logic.scope import Scope
from symbayes.proofs.inverses import inverse
from symbayes.proofs.neatness import neat
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.family import Joint, Variable, finite
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import fresh, randoms, realised, rewrite, substitute
from symbayes.terms.tree import Bind, Call, Prob, Random, Rel, Sym, Term


def part(term: Term, names: Collection[str], moving: bool = True) -> Term:
    """The factors of a written product that have some of the names; or else the others."""

    def of(inner: Term) -> Term:
        return part(inner, names, moving)

    if term.free.isdisjoint(names):
        return t.ONE if moving else term
    match term:
        case t.Mul(factors) if not any(map(shape, factors)):
            return t.mul(*map(of, factors))
        case t.Div(top, bottom):
            return of(top) / of(bottom)
        case t.Bracket(inner):
            return of(inner) if of(inner) != inner else term
        case Bind("product", var, domain, body) if domain.free.isdisjoint(names):
            return t.ONE if of(body) == t.ONE else Bind("product", var, domain, of(body))
        case t.Pow(base, exponent) if exponent.free.isdisjoint(names) and not shape(base):
            return t.ONE if of(base) == t.ONE else t.Pow(of(base), exponent)
        case Call("sqrt", (inner,)):
            kept = inner if of(inner) == inner else one_fraction(of(inner))
            return t.ONE if kept == t.ONE else f.sqrt(kept)
    return term if moving else t.ONE


def total(var: Sym, domain: Term, body: Term) -> Term:
    """A sum with its sign and its constant factors in front."""
    if isinstance(body, t.Neg):
        return -total(var, domain, body.term)
    scalars = [x for x in t.factors(body) if not shape(x)]
    inside = t.mul(part(t.mul(*scalars), [var.name]), *(x for x in t.factors(body) if shape(x)))
    return part(t.mul(*scalars), [var.name], moving=False) * Bind("sum", var, domain, inside)


def factors_with(product: Term, name: str) -> Term:
    """As `part`, but a factor is not taken apart."""
    return t.mul(*(factor for factor in t.factors(product) if name in factor.free))


def one_fraction(term: Term) -> Term:
    """A product of fractions over one bar."""
    pairs = [tuple(x.children()) if isinstance(x, t.Div) else (x, t.ONE) for x in t.factors(term)]
    return t.mul(*(top for top, _ in pairs)) / t.mul(*(bottom for _, bottom in pairs))


def reciprocal(term: Term) -> Term:
    whole = one_fraction(term)
    return whole.bottom / whole.top if isinstance(whole, t.Div) else 1 / whole


def formulas(scope: Scope, term: Term) -> Term:
    """Each named density as its formula, with an indicator for what is not known of its support."""
    match term:
        case t.Density(t.Law(family, args), point) if not isinstance(family.domain(args), t.Array):
            tests = (c for whole in family.support(args, point) for c in conjuncts(whole))
            left_open = [test for test in tests if not _holds(scope, test)]
            formula = formulas(scope, neat(family.density(args, point)))
            return formula * f.indicator(f.both(*left_open)) if left_open else formula
        case Bind(kind, var, domain, body):
            inner, domain = scope.fresh(var), domain.map(partial(_settled, scope))
            inside = scope.inside(inner, domain, kind != "integral")
            written = formulas(inside, substitute(body, {var.name: inner}))
            return Bind(kind, var, domain, substitute(written, {inner.name: var}))
        case t.Mul(factors):
            return t.mul(*(formulas(scope, factor) for factor in factors))
    return term if isinstance(term, t.Law) else term.map(lambda child: formulas(scope, child))


def _settled(scope: Scope, end: Term) -> Term:
    """The greater or the less of two ends, if it is known which that is."""
    match end:
        case Call("max" | "min" as name, (one, other)):
            for low, high in ((one, other), (other, one)):
                if _holds(scope, low <= high):
                    return high if name == "max" else low
    return end


def _holds(scope: Scope, test: Term) -> bool:
    with suppress(Unknown, Undefined):
        return bool(scope.trial().decide(test))
    return False


def involved(joint: Joint, names: Collection[str], given: Collection[str]) -> list[Variable]:
    """The named variables and their ancestors, as far back as the given ones; children first."""
    wanted = {
        n for name in names for n in (joint.derived[name].free if name in joint.derived else [name])
    }
    found = []
    for variable in reversed(list(joint.variables.values())):
        if variable.name in wanted and variable.name not in given:
            wanted |= variable.factor.free
            found.append(variable)
    return found


def forward(
    joint: Joint, slots: tuple[Term, ...], given: tuple[Term, ...], weight: Term = t.ONE
) -> Term | None:
    """p(slots | given) as a product of the model's densities, summed over what is hidden.

    None if something given comes after them, for then it takes Bayes' rule.
    """
    known, conditions = pinned(joint, given)
    values, events = pinned(joint, slots)
    variables = involved(joint, randoms(t.Array((*slots, weight))), known)
    earlier = {variable.name for variable in joint.ancestors(randoms(t.Array(given)))}
    if conditions or any(variable.name in earlier for variable in variables):
        return None
    values |= known
    taken = t.Array((*slots, *given, weight)).free
    hidden = [variable for variable in variables if variable.name not in values]
    values |= {v.name: Sym(fresh(v.name, taken), v.symbol.shape) for v in hidden}

    def placed(term: Term) -> Term:
        def value(node: Term) -> Term:
            if isinstance(node, Random):
                return substitute(joint.derived.get(node.name, realised(node)), values)
            return node

        return rewrite(term, value)

    factors = [
        placed(weight),
        *(_factor(variable, values) for variable in _in_reading_order(variables)),
    ]
    domains = {v.name: substitute(v.domain, values) for v in hidden}
    for event in map(placed, events):
        last = next((v for v in hidden if values[v.name].free & event.free), None)
        x = values[last.name] if last else None
        match event:
            case Bind("all") if last and (censored := _censored(last, values, event, factors)):
                factors[factors.index(_factor(last, values))] = censored
                hidden.remove(last)
            case Rel("==", function, value) if (
                last
                and isinstance(x, Sym)
                and isinstance(function, t.Add)
                and last.discrete
                and x in function.terms
            ):
                if (solved := inverse(function, x, value)) is None:
                    return None
                factors = [substitute(factor, {x.name: solved}) for factor in factors]
                hidden.remove(last)
            case Rel("==") if last and not last.discrete:
                return None
            case Rel(">" | "<" | ">=" | "<=", left) if last and left == x and not last.discrete:
                domains[last.name] = _cut(domains[last.name], event)
            case _:
                factors.insert(0, f.indicator(event))
    for variable in hidden:
        x = values[variable.name]
        assert isinstance(x, Sym)
        inside = [factor for factor in factors if x.name in factor.free]
        domain = t.VECTORS if variable.plates else domains[variable.name]
        summed = Bind(variable.binder, x, domain, t.mul(*inside))
        factors = [*(factor for factor in factors if factor not in inside), summed]
    return t.mul(*factors)


def _cut(domain: Term, bound: Rel) -> Term:
    low, high = domain.children()
    if bound.op[0] == ">":
        return t.Range(f.maximum(low, bound.right) if finite(low) else bound.right, high)
    return t.Range(low, f.minimum(high, bound.right) if finite(high) else bound.right)


def _censored(
    variable: Variable, values: dict[str, Term], event: Term, factors: list[Term]
) -> Term | None:
    """A sample that is only known to pass a bound has the chance of that for each entry."""
    own, name = _factor(variable, values), str(values[variable.name])
    match own, event:
        case Bind(_, i, plate, t.Density(law, entry)), Bind(_, j, same, Rel() as bound):
            bound = replace(bound, right=substitute(bound.right, {j.name: i}))
            alone = sum(name in factor.free for factor in factors) == 1 and plate == same
            if alone and substitute(bound.left, {j.name: i}) == entry and bound.op[0] in "<>":
                x = Sym(fresh("x", law.free | bound.free))
                domain = _cut(law.family.domain(law.args), bound)
                chance = Bind("integral", x, domain, t.Density(law, x))
                return None if variable.discrete else replace(own, body=chance)
    return None


def _in_reading_order(variables: list[Variable]) -> list[Variable]:
    """Children before their parents, and otherwise as declared."""
    order: list[Variable] = []
    for variable in reversed(variables):
        parents = [k for k, other in enumerate(order) if other.name in variable.factor.free]
        order.insert(min(parents, default=len(order)), variable)
    return order


def _factor(variable: Variable, values: dict[str, Term]) -> Term:
    """A table of weights is best left as p(x)."""
    if (
        isinstance(variable.domain, t.Array)
        and not variable.plates
        and variable.law.free.isdisjoint(values)
    ):
        return Prob((t.slot(variable.symbol, values[variable.name]),))
    return substitute(variable.factor, values)
