"""Theorems, and the only way to make one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import InitVar, dataclass
from functools import partial
from typing import Any

from symbayes.logic import identities, proportion
from symbayes.logic.finite.summation import Summation
from symbayes.logic.form import (
    Form,
    Magnitude,
    Polynomial,
    Unknown,
    has_bound,
    is_call,
    order,
    power_of,
    written,
)
from symbayes.logic.guards import conjuncts, opposite
from symbayes.logic.matrix import matrices
from symbayes.logic.probability import is_probabilistic
from symbayes.logic.scope import Scope, Search, Theory
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim
from symbayes.terms.evaluate import fold, holds
from symbayes.terms.family import Joint
from symbayes.terms.shapes import arrays, shape
from symbayes.terms.tree import Call, Rel, Term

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
        return _explicit(self.scope, term)

    def prove(self, claim: Claim) -> Theorem:
        """Raises `Unknown` if it cannot, and `Undefined` if a side has no value."""
        scope = self.scope
        scope.theory.work, scope.theory.doubts = 0, []
        written_out = t.Array((claim.left, claim.right, *self.hypotheses))
        if has_bound(written_out):
            raise Unknown("names that start with # are the checker's own")
        if claim.left.has("delta") or claim.right.has("delta"):
            raise Unknown("the function delta is the checker's own")
        sizes = {size for array in arrays(claim.left) | arrays(claim.right) for size in array.shape}
        for size in sorted((size for size in sizes if size.free <= written_out.free), key=order):
            if not scope.decide(f.integer(size)):
                scope.assume(f.integer(size))  # an array has no other kind of size
        supposed = len(scope.conditions)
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
        if scope.theory.doubts:
            for side in (claim.left, claim.right)[: 1 if claim.relation == "~" else 2]:
                self._converge(side)
        while len(needed := self.conditions) != self._witnessed:
            stated = tuple(map(self.explicit, (*self.hypotheses, *needed)))
            if not self._possible(stated):
                raise Unknown("no values were found at which all the hypotheses hold")
            self._witnessed = len(needed)
        return Theorem(claim, self.hypotheses, self.conditions, tuple(scope.theory.axioms), _SEAL)

    def _converge(self, term: Term) -> None:
        """Supposes that the integrals and series that were left open have values."""
        if isinstance(term, t.Add | t.Mul | t.Div | t.Neg | t.Bracket) and not any(
            isinstance(part, Call) and part.name == "indicator" for part in term.children()
        ):
            for child in term.children():
                self._converge(child)
            return
        self.scope.theory.doubts = []
        matrices.by_entries(self.scope, term)
        if self.scope.theory.doubts:
            self.scope.suppose(Call("converges", (term,)))


def _explicit(scope: Scope, term: Term) -> Term:
    if isinstance(term, t.Prob | t.Moment) or is_call(term, "mode"):
        before = len(scope.theory.doubts)
        value = matrices.by_entries(scope, term)
        for doubt in scope.theory.doubts[before:]:
            # An integral that has cancelled is stated apart, as nothing else would test it.
            if not has_bound(doubt) and doubt not in value.walk():
                scope.suppose(Call("converges", (doubt,)))
        return value
    if isinstance(term, t.Bind) and is_probabilistic(term.body):
        inner, body = scope.entered(term)
        domain = _explicit(scope, term.domain)
        return t.Bind(term.kind, scope.fresh(term.var), domain, _explicit(inner, body))
    match term:
        case t.Derivative(body, var, at) if is_probabilistic(body):
            (x, body), point = scope.renamed(var, body), _explicit(scope, at)
            return t.Derivative(_explicit(scope.near(x, point), body), x, point)
    return term.map(partial(_explicit, scope))


def at_values(term: Term, conditions: Iterable[Term], values: Mapping[str, Any]) -> Theorem:
    """A term is what it evaluates to, at values that meet the conditions it was derived under."""
    stated = tuple(c for c in conditions if c.free <= values.keys())
    if not all(holds(condition, values) for condition in stated):
        raise Unknown("the values do not meet the conditions")
    return Theorem(Claim(term, "=", fold(term, values)), stated, (), (), _SEAL)


def by_summation(summation: Summation, query: Term) -> Theorem:
    assert summation.digits is None  # or it would round
    return Theorem(
        Claim(query, "=", fold(summation.numbers(query), summation.values)), (), (), (), _SEAL
    )


def _holds(scope: Scope, claim: Claim, splits: int) -> bool:
    left, right = claim.left, claim.right
    match claim.relation:
        case "~":
            return proportion.distributed(scope, left, right)
        case "=" | "≈" if shape(left) or shape(right):
            return matrices.same(scope, left, right)
        case "=" | "≈":
            gap = scope.form(left - right)
            follows = identities.vanishes(scope, gap)
        case "∝":
            sides, names = (
                (scope.form(left), scope.form(right)),
                proportion.moving(scope, claim.variables),
            )
            gap, follows = sides[0] * sides[1], proportion.proportional(scope, *sides, names)
            # The constant may differ from case to case, so no case may depend on a variable.
            splits *= all(fork.free.isdisjoint(names) for fork in _forks(gap))
        case "<" | "<=" | ">" | ">=":
            gap = scope.form(left - right)
            follows = scope.decide(Rel(claim.relation, left, right)) is True
        case _:
            raise Unknown(f"there is no rule for {claim.relation}")
    if follows or not splits:
        return follows
    for fork in sorted(_forks(gap), key=order):
        if scope.unaided(partial(scope.form, f.indicator(fork)), None) is not None:
            cases = (fork, opposite(fork))
            return all(_holds(scope.given(case), claim, splits - 1) for case in cases)
    return False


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
