"""Theorems, and the only way to make one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import InitVar, dataclass
from typing import Any

from symbayes.logic import conditions, elimination, matrices, probability
from symbayes.logic.finite import Summation
from symbayes.logic.form import (
    Form,
    Magnitude,
    Polynomial,
    Unknown,
    cases,
    is_call,
    is_zero,
    order,
    power_of,
    written,
)
from symbayes.logic.guards import conjuncts, guards, opposite, unguarded
from symbayes.logic.scope import Scope, Search, Theory
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim
from symbayes.terms.evaluate import fold, holds
from symbayes.terms.family import Joint, inside
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import randoms
from symbayes.terms.tree import Call, Rel, Sym, Term

CASES = 5  # the deepest split into cases
_SEAL = object()


@dataclass(frozen=True)
class Theorem:
    """Under the hypotheses and conditions, which can hold together, the claim is true and both
    of its sides are defined. `conditions` are what it took to make them defined."""

    claim: Claim
    hypotheses: tuple[Term, ...]
    conditions: tuple[Term, ...]
    axioms: tuple[str, ...]
    seal: InitVar[object]

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise TypeError("only the checker makes a theorem")


class Checker:
    """Proves claims under one set of hypotheses. What it had to suppose, it keeps supposing.

    `possible` must find values at which some conditions hold.
    """

    def __init__(
        self,
        hypotheses: Iterable[Term],
        joint: Joint | None,
        search: Search,
        possible: Callable[[tuple[Term, ...]], bool],
    ) -> None:
        self.hypotheses = tuple(dict.fromkeys(c for h in hypotheses for c in conjuncts(h)))
        self.scope = Scope.of(Theory(joint, search), self.hypotheses)
        self._possible, self._witnessed = possible, -1

    @property
    def conditions(self) -> tuple[Term, ...]:
        return tuple(c for scope in reversed(self.scope.chain) for c in scope.conditions)

    def assuming(self, hypotheses: Iterable[Term]) -> Checker:
        """A checker that starts from this one's work, and keeps what it supposes to itself."""
        added = tuple(c for h in hypotheses for c in conjuncts(h) if c not in self.hypotheses)
        other = copy(self)
        other.hypotheses, other.scope = self.hypotheses + added, self.scope.trial().assuming(added)
        other._witnessed = -1 if added else self._witnessed
        return other

    def explicit(self, term: Term) -> Term:
        """A term with its probabilities worked out, as far as they can be."""
        if isinstance(term, t.Prob | t.Moment) or is_call(term, "mode"):
            if shape(term):
                return matrices.by_entries(self.scope, term)
            return self.scope.simplified(term)
        return term.map(self.explicit)

    def prove(self, claim: Claim) -> Theorem:
        """Raises `Unknown` if it cannot, and `Undefined` if a side has no value."""
        scope = self.scope
        scope.theory.work = 0
        if any(
            name[0] == "#"
            for term in (claim.left, claim.right, *self.hypotheses)
            for name in term.free
        ):
            raise Unknown("names that start with # are the checker's own")
        supposed, doubts = len(scope.conditions), scope.theory.doubts
        try:
            follows = _holds(scope, claim, CASES)
        except Unknown:
            if len(scope.conditions) == supposed:
                raise
            follows = False
        if not follows and len(scope.conditions) > supposed:
            scope.forget()
            follows = _holds(scope, claim, CASES)
        if not follows:
            raise Unknown("the two sides have different normal forms")
        if scope.theory.doubts > doubts:
            for side in (claim.left, claim.right)[: 1 if claim.relation == "~" else 2]:
                self._converge(side)
        if len(self.conditions) != self._witnessed:
            stated = tuple(map(self.explicit, (*self.hypotheses, *self.conditions)))
            if not self._possible(stated):
                raise Unknown("no values were found at which all the hypotheses hold")
            self._witnessed = len(self.conditions)
        return Theorem(claim, self.hypotheses, self.conditions, tuple(scope.theory.axioms), _SEAL)

    def _converge(self, term: Term) -> None:
        """Supposes that the integrals and series that were left open have values."""
        if isinstance(term, t.Add | t.Mul | t.Div | t.Neg | t.Bracket) and not any(
            isinstance(part, Call) and part.name == "indicator" for part in term.children()
        ):
            for child in term.children():
                self._converge(child)
            return
        doubts = self.scope.theory.doubts
        if not shape(term):
            self.scope.form(term)
        if shape(term) or self.scope.theory.doubts > doubts:
            self.scope.suppose(Call("converges", (term,)))


def at_values(term: Term, conditions: Iterable[Term], values: Mapping[str, Any]) -> Theorem:
    """A term is what it evaluates to, at values that meet the conditions it was derived under."""
    stated = tuple(c for c in conditions if c.free <= values.keys())
    if not all(holds(condition, values) for condition in stated):
        raise Unknown("the values do not meet the conditions")
    return Theorem(Claim(term, "=", fold(term, values)), stated, (), (), _SEAL)


def by_summation(summation: Summation, query: Term) -> Theorem:
    return Theorem(
        Claim(query, "=", fold(summation.numbers(query), summation.values)), (), (), (), _SEAL
    )


def _holds(scope: Scope, claim: Claim, splits: int) -> bool:
    left, right = claim.left, claim.right
    match claim.relation:
        case "~":
            return _distributed(scope, left, right)
        case "=" | "≈" if shape(left) or shape(right):
            return matrices.same(scope, left, right)
        case "=" | "≈":
            gap = scope.form(left - right)
            follows = is_zero(gap)
        case "∝":
            gap = scope.form(left) * scope.form(right)
            follows = _proportional(
                scope, scope.form(left), scope.form(right), set(claim.variables)
            )
            splits = splits * all(c.free.isdisjoint(claim.variables) for c in _forks(gap))
        case "<" | "<=" | ">" | ">=":
            gap = scope.form(left - right)
            follows = scope.decide(Rel(claim.relation, left, right)) is True
        case _:
            raise Unknown(f"there is no rule for {claim.relation}")
    fork = min(_forks(gap), key=order, default=None) if splits and not follows else None
    if fork is None:
        return follows
    return all(_holds(scope.given(case), claim, splits - 1) for case in (fork, opposite(fork)))


def _forks(form: Form) -> Iterator[Term]:
    """Conditions on which a form depends."""
    for base, exponent in form.powers.items():
        yield from _forks(exponent)
        match base:
            case Polynomial(terms):
                yield from (fork for term in terms for fork in _forks(term))
            case Magnitude(inner, False):
                yield written(power_of(inner)) >= 0
            case Call("indicator", (condition,)):
                yield condition
            case Call("max" | "min", (first, second, *_)):
                yield first >= second


def _proportional(scope: Scope, left: Form, right: Form, names: set[str]) -> bool:
    """The supports must agree, and the ratio be free of the variables and positive."""
    if not (left and right and names):
        return False
    supports = [[c for c in guards(side) if c.free & names] for side in (left, right)]
    for these, those in (supports, supports[::-1]):
        if set(these) != set(those) and not scope.given(*these).decide(f.both(*those)):
            return False
    if supports[0]:
        scope = scope.given(*supports[0])
        left, right = (scope.form(written(side)) for side in (left, right))
    one, other = (unguarded(side, guards(side)) for side in (left, right))
    ratio = _constant_ratio(one, other, names)
    if ratio is None:
        return False
    scope.require(f.both(*guards(left), *guards(right), written(ratio) > 0))
    return True


def _constant_ratio(one: Form, other: Form, names: set[str]) -> Form | None:
    if (ratio := one / other).free.isdisjoint(names):
        return ratio
    # Between two sums, a case of the one over a case of the other may be the constant.
    (above, one), (below, other) = (_apart(side, names) for side in (one, other))
    first = cases(one)[0]
    for case in cases(other):
        if guards(case) == guards(first):
            ratio = unguarded(first, guards(first)) / unguarded(case, guards(case))
            if ratio.free.isdisjoint(names) and is_zero(one - ratio * other):
                return ratio * above / below
    return None


def _apart(form: Form, names: set[str]) -> tuple[Form, Form]:
    constant = form
    for name in names:
        constant = constant.apart(name)[0]
    return constant, form / constant


def _distributed(scope: Scope, left: Term, law: Term) -> bool:
    """Two densities that are proportional are equal, as each has total mass 1."""
    joint = scope.theory.joint
    match left, law, joint:
        case t.Prob((Rel("==", quantity, _),), given), t.Law(family, args), Joint() if joint:
            pass
        case _:
            raise Unknown("'~' needs a model, a random variable and a law")
    discrete = probability.is_discrete(joint, quantity)
    if not family.normalised or family.discrete(args) != discrete:
        return False
    if shape(quantity) != family.shape(args) or not randoms(quantity) or randoms(law):
        return False
    scope.require(f.both(*family.conditions(args)))
    x = scope.fresh(Sym("x", shape(quantity)))
    domain: Term = t.VECTORS
    base = quantity.base if isinstance(quantity, t.Index) else quantity
    variable = joint.variables.get(base.name) if isinstance(base, t.Random) else None
    if variable and shape(variable.entry) == shape(quantity):
        domain = elimination.hull(
            variable, {*joint.variables, *(i.name for i, _ in variable.plates)}
        )
    own = scope.inside(x, family.domain(args), discrete)
    if not own.decide(f.both(*inside(x, domain, discrete))):
        domain = t.VECTORS
    if discrete and (points := conditions.values_of(scope, family.domain(args), 3)):
        masses = (
            (t.Prob((t.equal(quantity, p),), given), t.Density(family(*args), p)) for p in points
        )
        scope.theory.axioms[f"{family.name}: total mass"] = None
        return all(is_zero(scope.form(one - other)) for one, other in masses)
    inner = scope.inside(x, domain, discrete)
    parts = tuple(part for condition in given for part in conjuncts(condition))
    density = inner.form(t.Density(family(*args), x))  # first, as its writing shows signs
    kernel = probability.marginal(inner, joint, (t.equal(quantity, x), *parts), t.ONE, [])
    if not discrete:
        kernel, density = (_opened(inner, side, x.name) for side in (kernel, density))
    follows = _proportional(inner, kernel, density, {x.name})
    if follows:
        scope.theory.axioms[f"{family.name}: total mass"] = None
    return follows


def _opened(scope: Scope, density: Form, name: str) -> Form:
    """The ends of a continuous support do not matter."""
    closed = [c for c in guards(density) if isinstance(c, Rel) and c.op == ">=" and name in c.free]
    strict = f.both(*(c.left > c.right for c in closed if _sloped(scope, c.left - c.right, name)))
    kept = [c for c in closed if _sloped(scope, c.left - c.right, name)]
    return unguarded(density, kept) * conditions.truth(scope, strict)


def _sloped(scope: Scope, term: Term, name: str) -> bool:
    line = conditions.coefficients(scope.form(term), Sym(name))
    return line is not None and max(line) == 1 and not scope.signs(line[1]) & 2
