"""Probabilities are ratios of marginals, so that Bayes' rule is algebra.

With a model, a marginal is the product of its factors with the other variables summed or
integrated out. Without one it is an atom, and what is proved holds for every joint law.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from flint import fmpq

from symbayes.logic import elimination, facts
from symbayes.logic.form import (
    ONE,
    Form,
    Unknown,
    add,
    expanded,
    has_bound,
    order,
    power_of,
    written,
)
from symbayes.logic.guards import conjuncts, guards, opposite, pinned, unguarded
from symbayes.logic.signs import POSITIVE
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.family import Joint
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import randoms, realised, substitute
from symbayes.terms.tree import Call, Moment, Prob, Random, Rel, Sym, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope

Conditions = tuple[Term, ...]


class Impossible(Undefined):
    """What is given has probability 0."""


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
        case Rel(">" | ">=", t.Bind("max"), _) | Rel("<" | "<=", t.Bind("min"), _):
            return 1 - f.indicator(opposite(event))  # which is said of every entry
    return f.indicator(event)


def _conditional(scope: Scope, slots: Conditions, given: Conditions, weight: Term) -> Form:
    joint, theory, doubts = scope.theory.joint, scope.theory, len(scope.theory.doubts)
    if joint is None:
        below = _abstract(scope, given)
    else:
        # A prior that is a bare kernel is normalised here, even if nothing given depends on it.
        asked = joint.ancestors(randoms(t.Array(slots)) | drawn(weight, given))
        kernels = [v.name for v in asked if not v.proper]
        below = marginal(scope, joint, given, t.ONE, kernels)
        involved = joint.ancestors(randoms(t.Array((*slots, *given, weight))))
        proper = all(v.proper for v in involved)
    if not below:
        raise Impossible("what is given has probability 0")
    supports, below = guards(below), unguarded(below, guards(below))
    supposed = set(scope.conditions)
    scope.require(f.both(*supports))
    if scope.signs(below) != POSITIVE:
        # With no model, a conditional under a binder is arbitrary where this is 0.
        if joint or not has_bound(below):
            scope.require(written(below) > 0)
        facts.learn(scope, below, POSITIVE)
    if joint and proper:
        theory.aliases |= dict.fromkeys(scope.conditions.keys() - supposed, Prob(given) > 0)
    if joint is None:
        return _abstract(scope, (*slots, *given)) / below
    above = marginal(scope, joint, (*slots, *given), weight, [])
    bounded = all(not randoms(node) for node in _outside_indicators(weight))
    if proper and bounded:  # such marginals are finite for almost all values
        del theory.doubts[doubts:]
    return above / below


def _outside_indicators(term: Term) -> list[Term]:
    if isinstance(term, t.Add | t.Mul | t.Neg):
        return [leaf for child in term.children() for leaf in _outside_indicators(child)]
    return [] if isinstance(term, Call) and term.name == "indicator" else [term]


def is_discrete(joint: Joint, quantity: Term) -> bool:
    """Whether it has only discrete variables, but for those that it rounds or tests."""
    match quantity:
        case Random(name) if name in joint.derived:
            formula = joint.derived[name]
            varying = {used: Random(used) for used in formula.free & joint.variables.keys()}
            return is_discrete(joint, substitute(formula, varying))
        case Random(name):
            return name not in joint.variables or joint.variables[name].discrete
        case Call("floor" | "indicator"):
            return True
    return all(is_discrete(joint, child) for child in quantity.children() if child.has(Random))


def marginal(scope: Scope, joint: Joint, stated: Conditions, weight: Term, also: list[str]) -> Form:
    """The joint density at the slots' values, times the weight, over all other variables."""
    key = (frozenset(stated), weight, *also)
    scope = scope.outside(t.Array((*stated, weight)).free | joint.constants)
    home = next((outer for outer in scope.shared if key in outer.marginals), scope)
    return scope.theory.recalled(
        home.marginals, key, lambda: _marginal(home, joint, stated, weight, also)
    )


def _marginal(
    scope: Scope, joint: Joint, stated: Conditions, weight: Term, also: list[str]
) -> Form:
    if any(map(is_probabilistic, stated)):
        raise Unknown("a condition on a probability")
    mentioned = randoms(t.Array(stated)) | drawn(weight, stated)
    if unknown := mentioned - joint.variables.keys() - joint.derived.keys():
        raise Unknown(f"the model has no variable {min(unknown)}")
    values, others = pinned(joint, stated)
    factors = [_factor(joint, condition) for condition in others]
    variables = joint.ancestors([*mentioned, *also])
    hidden = [variable for variable in variables if variable.name not in values]
    for place, variable in enumerate(hidden, 1):
        # Far from the names of the binders that are entered on the way.
        values[variable.name] = Sym(f"#{len(scope.bound) + 100 * place}", variable.symbol.shape)
    derived = {n: substitute(joint.derived[n], values) for n in mentioned & joint.derived.keys()}
    meanings = {f"#drawn {name}": value for name, value in (values | derived).items()}

    def placed(term: Term) -> Term:
        return substitute(marked(term, stated, "#drawn "), meanings)

    unknowns = [variable.with_values(values) for variable in hidden]
    densities = [substitute(variable.factor, values) for variable in variables]
    found = elimination.integrate(
        scope, unknowns, [*map(placed, factors), *densities], placed(weight)
    )
    if written(found).has("delta"):
        raise Unknown("a continuous quantity is given twice")
    return found


def _factor(joint: Joint, condition: Term) -> Term:
    """An event's indicator; or, of a continuous quantity at a value, its density there."""
    match condition:
        case Rel("==", left, right) if not is_discrete(joint, condition):
            return Call("delta", (left - right, t.ZERO) if randoms(right) else (left, right))
    return _weight(condition)


def _is_open(condition: Term, given: Conditions) -> bool:
    """Whether it pairs a variable with its own symbol, which nothing given has fixed."""
    match condition:
        case Rel("==", Random() | t.Index(Random()) as variable, value):
            return value == realised(variable) and condition not in given
    return False


def marked(term: Term, given: Conditions, prefix: str) -> Term:
    """A quantity under an expectation, with a prefixed symbol for each variable that is drawn.

    An inner probability is a number, but for its open slots: E[E[x | y]] averages over y.
    """
    if isinstance(term, Random):
        return Sym(prefix + term.name, term.shape)
    if not isinstance(term, Prob | Moment):
        return term.map(lambda child: marked(child, given, prefix))
    slots = (*term.given, *(term.slots if isinstance(term, Prob) else ()))
    nodes = (node for slot in slots if _is_open(slot, given) for node in slot.walk())
    own = {n.name: Sym(prefix + n.name, n.shape) for n in nodes if isinstance(n, Random)}
    return substitute(term, own)


def drawn(term: Term, given: Conditions) -> frozenset[str]:
    """The variables on which a quantity under an expectation depends."""
    names = marked(term, given, "#drawn ").free - term.free
    return frozenset(name.removeprefix("#drawn ") for name in names)


def is_probabilistic(term: Term) -> bool:
    return term.has(Prob, Moment)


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
    known = tuple(sorted({_canonical(scope, condition) for condition in given}, key=order))
    fixed = (*given, *known)
    if any(drawn(condition, fixed) for condition in trial.conditions):
        raise Unknown("the quantity is not defined for every value of its variables")
    scope.require(f.both(*trial.conditions))
    found = []
    for term in terms:
        random = {b: e for b, e in term.powers.items() if drawn(written(power_of(b, e)), fixed)}
        constant = Form(term.coefficient, {b: e for b, e in term.powers.items() if b not in random})
        quantity = written(Form(fmpq(1), random))
        found.append(constant * _mean(scope, quantity, known) if random else constant)
    return add(found)


def _mean(scope: Scope, quantity: Term, given: Conditions) -> Form:
    match quantity:
        case Moment("E", (x,), finer) if set(given) < set(finer) and not is_probabilistic(x):
            opened = [condition for condition in finer if condition not in given]
            names = drawn(quantity, given)
            if all(_is_open(c, given) for c in opened) and names.isdisjoint(
                t.Array((x, *given)).free
            ):
                return scope.form(Moment("E", (x,), given))  # the tower rule
    return scope.atom(Moment("E", (quantity,), given))
