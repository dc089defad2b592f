"""Probabilities are ratios of marginals, so that Bayes' rule is algebra.

With a model, a marginal is the product of its factors with the other variables summed or
integrated out. Without one it is an atom, and what is proved holds for every joint law.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from flint import fmpq

from symbayes.logic import conditions, elimination
from symbayes.logic.form import ONE, Form, Unknown, add, expanded, order, power_of, written
from symbayes.logic.guards import conjuncts, guards, opposite, unguarded
from symbayes.logic.signs import POSITIVE
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.family import Joint
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import randoms, rewrite, substitute
from symbayes.terms.tree import Call, Moment, Prob, Random, Rel, Sym, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope

Conditions = tuple[Term, ...]


def form(scope: Scope, term: Prob | Moment) -> Form:
    given = tuple(part for condition in term.given for part in conjuncts(condition))
    match term:
        case Moment("Var", (x,)):
            return scope.form(Moment("Cov", (x, x), given))
        case Moment("Cov", (x, y)):
            first, second, joint = (Moment("E", (z,), given) for z in (x, y, t.Mul((x, y))))
            return scope.form(joint - first * second)
        case Moment("P", (event,)) if scope.theory.joint:
            return _conditional(scope, (), given, _weight(event))
        case Moment("E", (x,)) if scope.theory.joint:
            return _conditional(scope, (), given, x)
        case Moment("E", (x,)):
            return _linear(scope, x, given)
    slots = term.slots if isinstance(term, Prob) else term.args
    return _conditional(scope, tuple(p for slot in slots for p in conjuncts(slot)), given, t.ONE)


def _weight(event: Term) -> Term:
    """An event's indicator, with unions by inclusion and exclusion."""
    match event:
        case Call("or", (first, *others)) if others:
            rest = f.either(*others) if len(others) > 1 else others[0]
            return t.Add((_weight(first), _weight(rest), -(_weight(first) * _weight(rest))))
        case Call("and", parts):
            return t.mul(*map(_weight, parts))
        case Call("not", (inner,)):
            return 1 - _weight(inner)
    return f.indicator(event)


def _conditional(scope: Scope, slots: Conditions, given: Conditions, weight: Term) -> Form:
    joint, theory, doubts = scope.theory.joint, scope.theory, scope.theory.doubts
    if joint is None:
        below = _abstract(scope, given)
    else:
        # A prior that is a bare kernel is normalised here, even if nothing given depends on it.
        asked = joint.ancestors(randoms(t.Array((*slots, weight))))
        kernels = [v.name for v in asked if not v.law.family.normalised and not v.discrete]
        below = marginal(scope, joint, given, t.ONE, kernels)
        involved = joint.ancestors(randoms(t.Array((*slots, *given, weight))))
        proper = all(v.law.family.normalised or v.discrete for v in involved)
    supports, below = guards(below), unguarded(below, guards(below))
    supposed = set(scope.conditions)
    scope.require(f.both(*supports))
    if scope.signs(below) != POSITIVE:
        # With no model, a conditional under a binder is arbitrary where this is 0.
        if joint or not any(name[0] == "#" for name in below.free):
            scope.require(written(below) > 0)
        conditions.learn(scope, below, POSITIVE)
    if joint and proper:
        theory.aliases |= dict.fromkeys(scope.conditions.keys() - supposed, Prob(given) > 0)
    if joint is None:
        return _abstract(scope, (*slots, *given)) / below
    above = marginal(scope, joint, (*slots, *given), weight, [])
    bounded = all(not randoms(node) for node in _outside_indicators(weight))
    if proper and bounded:  # such marginals are finite for almost all values
        theory.doubts = doubts
    return above / below


def _outside_indicators(term: Term) -> list[Term]:
    if isinstance(term, t.Add | t.Mul | t.Neg):
        return [leaf for child in term.children() for leaf in _outside_indicators(child)]
    return [] if isinstance(term, Call) and term.name == "indicator" else [term]


def is_discrete(joint: Joint, quantity: Term) -> bool:
    names = set(randoms(quantity))
    for name in names & joint.derived.keys():
        names |= joint.derived[name].free
    return all(joint.variables[name].discrete for name in names & joint.variables.keys())


def marginal(scope: Scope, joint: Joint, stated: Conditions, weight: Term, also: list[str]) -> Form:
    """The joint density at the slots' values, times the weight, over all other variables."""
    key, theory = (frozenset(stated), weight, *also), scope.theory
    scope = next((outer for outer in scope.shared if key in outer.marginals), scope)
    if key not in scope.marginals:
        before = theory.doubts
        scope.marginals[key] = _marginal(scope, joint, stated, weight, also), theory.doubts > before
    found, doubtful = scope.marginals[key]
    theory.doubts += doubtful
    return found


def _marginal(
    scope: Scope, joint: Joint, stated: Conditions, weight: Term, also: list[str]
) -> Form:
    mentioned = randoms(t.Array((*stated, weight)))
    if unknown := mentioned - joint.variables.keys() - joint.derived.keys():
        raise Unknown(f"the model has no variable {min(unknown)}")
    values: dict[str, Term] = {}
    factors: list[Term] = []
    for condition in dict.fromkeys(stated):
        match condition:
            case Rel("==", Random(name), value) if (
                name in joint.variables.keys() - values.keys() and not randoms(value)
            ):
                values[name] = value
            case Rel("==", left, right) if not is_discrete(joint, condition):
                factors.append(
                    Call("delta", (left - right, t.ZERO) if randoms(right) else (left, right))
                )
            case _:
                factors.append(_weight(condition))
    variables = joint.ancestors([*mentioned, *also])
    hidden = [variable for variable in variables if variable.name not in values]
    for place, variable in enumerate(hidden):
        values[variable.name] = Sym(
            f"#{len(scope.chain) + 100 * (place + 1)}", variable.symbol.shape
        )

    def placed(term: Term) -> Term:
        """Of a term over random variables; its symbols are values, and are left alone."""
        marked = rewrite(term, lambda n: Sym(f"#{n.name}", n.shape) if isinstance(n, Random) else n)
        meanings = {
            name: substitute(joint.derived[name], values)
            for name in mentioned & joint.derived.keys()
        }
        return substitute(
            marked, {f"#{name}": value for name, value in (values | meanings).items()}
        )

    if any(isinstance(node, Prob | Moment) for term in (*factors, weight) for node in term.walk()):
        return marginal(scope, joint, stated, _inner_moments(scope, weight, factors), also)
    unknowns = [variable.with_values(values) for variable in hidden]
    densities = [substitute(variable.factor, values) for variable in variables]
    found = elimination.integrate(
        scope, unknowns, [*map(placed, factors), *densities], placed(weight)
    )
    if any(isinstance(node, Call) and node.name == "delta" for node in written(found).walk()):
        raise Unknown("a continuous quantity is given twice")
    return found


def _inner_moments(scope: Scope, weight: Term, factors: list[Term]) -> Term:
    """In E[(x - E[x])^2] the inner mean is a number, as its conditions are values."""

    def number(node: Term) -> Term:
        return scope.simplified(node) if isinstance(node, Prob | Moment) else node.map(number)

    if any(number(factor) != factor for factor in factors):
        raise Unknown("a condition on a probability")
    return number(weight)


def _abstract(scope: Scope, stated: Conditions) -> Form:
    for place, condition in enumerate(stated):
        rest = stated[:place] + stated[place + 1 :]
        match condition:
            case Call("not", (inner,)):
                return _abstract(scope, rest) - _abstract(scope, (*rest, *conjuncts(inner)))
            case Rel("!=" | ">" | ">="):
                return _abstract(scope, rest) - _abstract(scope, (*rest, opposite(condition)))
            case Call("or", (first, *others)):
                cases = [(first,), (f.either(*others),), (first, f.either(*others))]
                parts = [
                    (*rest, *conjuncts(Call("and", case))) for case in cases[: 3 if others else 1]
                ]
                return add(
                    _abstract(scope, c) * (-ONE if n == 2 else ONE) for n, c in enumerate(parts)
                )
    slots = {_canonical(scope, condition) for condition in stated}
    return scope.atom(Prob(tuple(sorted(slots, key=order)))) if slots else ONE


def _canonical(scope: Scope, condition: Term) -> Term:
    if not isinstance(condition, Rel) or not randoms(condition):
        raise Unknown(f"{condition} is not an event")
    return condition.map(lambda side: side if shape(side) else scope.simplified(side))


def marginalised(scope: Scope, var: Sym, integrand: Form) -> Form | None:
    """p(x = v, rest) over all v is p(rest)."""
    if isinstance(joint := integrand.atom, Prob) and scope.theory.joint is None:
        with_it = [slot for slot in joint.slots if var.name in slot.free]
        match with_it:
            case [Rel("==", Random() | t.Index(Random()) as variable, value)] if value == var:
                if var.name not in variable.free:
                    return _abstract(scope, tuple(s for s in joint.slots if s not in with_it))
    return None


def _linear(scope: Scope, x: Term, given: Conditions) -> Form:
    """An expectation is linear, and constants come out of it."""
    trial = scope.trial()
    terms = expanded(trial.form(x))
    if any(_is_random(condition) for condition in trial.conditions):
        raise Unknown("the quantity is not defined for every value of its variables")
    scope.require(f.both(*trial.conditions))
    found = []
    known = tuple(sorted({_canonical(scope, condition) for condition in given}, key=order))
    for term in terms:
        random = {b: e for b, e in term.powers.items() if _is_random(written(power_of(b, e)))}
        constant = Form(term.coefficient, {b: e for b, e in term.powers.items() if b not in random})
        mean = Moment("E", (written(Form(fmpq(1), random)),), known)
        found.append(constant * scope.atom(mean) if random else constant)
    return add(found)


def _is_random(term: Term) -> bool:
    if isinstance(term, Prob | Moment):
        return False
    return isinstance(term, Random) or any(map(_is_random, term.children()))
