"""The verdict on a claim: the checker first, and then a search for counterexamples."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from symbayes.errors import ModelError
from symbayes.logic import elimination
from symbayes.logic.form import Unknown, power_of, written
from symbayes.logic.guards import conjuncts
from symbayes.logic.probability import is_discrete, is_probabilistic
from symbayes.logic.theorem import Checker
from symbayes.numeric.counterexamples import Comparison, compare
from symbayes.numeric.points import witness
from symbayes.proofs import search as guesses
from symbayes.proofs.abstract import concrete
from symbayes.proofs.hypotheses import meanings, of_model, relevant, scope_of
from symbayes.proofs.proof import Judgement
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim, Verdict
from symbayes.terms.family import Joint, finite
from symbayes.terms.shapes import matrices_in, shape
from symbayes.terms.substitution import captured, randoms, rewrite
from symbayes.terms.tree import Term

CANNOT = (Unknown, ModelError, RecursionError)
MOST_TIES = 4
TOTALS = ("sum", "integral")


def judge(
    claim: Claim, hypotheses: Iterable[Term] = (), joint: Joint | None = None, search: bool = True
) -> Judgement:
    """With a model, its constraints and its variables' supports are among the hypotheses.

    Without `search`, a claim that the checker does not prove is left unchecked.
    """
    sides = t.Array((claim.left, claim.right))
    names = sides.free | (joint.constants if joint else randoms(sides))
    stated = relevant((part for each in hypotheses for part in conjuncts(each)), names)
    try:
        return Judge(of_model(joint, stated, names) if joint else stated, joint)(claim, search)
    except CANNOT as error:
        return Judgement(claim, Verdict.UNCHECKED, reason=_why(error))


class Judge:
    """Judges claims one after another under the same hypotheses, and shares the work."""

    def __init__(self, hypotheses: Iterable[Term], joint: Joint | None = None) -> None:
        self.hypotheses, self.joint = tuple(hypotheses), joint
        self.conditions: tuple[Term, ...] = ()  # what the claims proved so far have needed
        self._checker: Checker | None = None
        self._names = meanings(self.hypotheses)

    @property
    def checker(self) -> Checker:
        if self._checker is None:
            self._checker = self._new((*self.hypotheses, *self.conditions))
        return self._checker

    def assuming(self, hypotheses: Iterable[Term]) -> "Judge":
        """A judge for further claims, whose conditions do not come back to this one."""
        added = tuple(hypotheses)
        other = Judge(dict.fromkeys((*self.hypotheses, *added)), self.joint)
        other.conditions = self.conditions
        with suppress(*CANNOT):
            other._checker = self.checker.assuming(added)
        return other

    def _new(self, hypotheses: tuple[Term, ...]) -> Checker:
        return Checker(hypotheses, self.joint, guesses, self._possible)

    def _possible(self, conditions: tuple[Term, ...]) -> bool:
        if self.joint is None and any(map(is_probabilistic, conditions)):
            conditions = concrete(conditions).terms
        return witness(conditions) is not None

    def __call__(self, claim: Claim, search: bool = True) -> Judgement:
        read = claim
        if name := _two_shapes(claim.left, claim.right, *self.hypotheses):
            return Judgement(claim, Verdict.UNCHECKED, reason=f"{name} is used with two shapes")
        if any(captured(side, self._names) != side for side in (claim.left, claim.right)):
            unclear = "a name is defined in a letter that a sum, an integral or a derivative binds"
            return Judgement(claim, Verdict.UNCHECKED, reason=f"{unclear}; write it out there")
        try:
            read = replace(claim, left=self._limited(claim.left), right=self._limited(claim.right))
            theorem = self.checker.prove(read)
        except CANNOT as error:
            if self._checker and not set(self._checker.conditions) <= set(self.conditions):
                self._checker = None  # what it supposed on the way is not wanted
            if not search:
                return Judgement(claim, Verdict.UNCHECKED, reason=_why(error))
            return self._by_number(claim, read, _why(error))
        self.conditions = tuple(dict.fromkeys((*self.conditions, *theorem.conditions)))
        aliases = self.checker.scope.theory.aliases
        stated = tuple(dict.fromkeys(aliases.get(each, each) for each in self.conditions))
        return Judgement(claim, Verdict.PROVED, stated, theorem.axioms)

    def _limited(self, term: Term) -> Term:
        """A sum or integral without limits over a model's variable runs over its domain."""
        joint = self.joint
        if joint is None or not term.has("anywhere"):
            return term

        def limited(node: Term) -> Term:
            if isinstance(node, t.Bind) and node.kind in TOTALS and node.domain == t.ANYWHERE:
                slots = (
                    n.left for n in node.walk() if isinstance(n, t.Rel) and n.right == node.var
                )
                name = next((s.name for s in slots if isinstance(s, t.Random)), node.var.name)
                if (variable := joint.variables.get(name)) and not variable.plates:
                    domain = elimination.hull(variable, set(joint.variables))
                    return t.Bind(variable.binder, node.var, domain, node.body)
            return node

        return rewrite(term, limited)

    def _by_number(self, claim: Claim, read: Claim, why: str) -> Judgement:
        hypotheses = (*self.hypotheses, *self.conditions)
        typical = True
        try:
            if read.relation == "~":
                read, interior = self._as_equation(read)
                hypotheses += interior
            terms = (read.left, read.right, *hypotheses)
            if self.joint is not None:
                checker = self._new(hypotheses)
                terms = (*map(checker.explicit, terms), *self._off_seams(checker, read))
                terms += tuple(map(checker.explicit, checker.conditions))
            elif any(map(is_probabilistic, terms)):
                terms, typical = concrete(terms)
            found = compare(read := replace(read, left=terms[0], right=terms[1]), terms[2:])
            if found.verdict == Verdict.NUMERIC:
                found = _at_a_tie(read, terms[2:]) or found
        except CANNOT as error:
            return Judgement(claim, Verdict.UNCHECKED, reason=_why(error))
        if found.verdict != Verdict.NUMERIC:
            reason = found.reason or why
            return Judgement(
                claim, found.verdict, self.conditions, (), reason, found.counterexample
            )
        if not typical:
            return Judgement(claim, Verdict.UNCHECKED, reason="it was only tried on simple laws")
        why += "; they agree where both are defined" if found.partial else ""
        return Judgement(claim, Verdict.NUMERIC, self.conditions, (), why)

    def _off_seams(self, checker: Checker, claim: Claim) -> Iterator[Term]:
        """The density of a function of the unknowns has no one value where its pieces meet."""
        assert self.joint
        sides = t.Array((claim.left, claim.right))
        for node in (n for n in sides.walk() if isinstance(n, t.Prob) and n.free <= sides.free):
            for x, at in (slot.children() for slot in node.slots if isinstance(slot, t.Rel)):
                if not (self.joint.variable(x) or is_discrete(self.joint, x)):
                    for test in checker.explicit(node).walk():
                        if isinstance(test, t.Rel) and test.op[0] in "<>" and at.free & test.free:
                            yield from [replace(test, op="!=")] * (test.free <= node.free)

    def _as_equation(self, claim: Claim) -> tuple[Claim, tuple[Term, ...]]:
        """`~` says that two densities of one kind agree, but at the ends of a real range."""
        match claim, self.joint:
            case Claim(t.Prob((t.Rel("==", x, point),)), _, t.Law() as law), Joint() as joint:
                varies = isinstance(point, t.Sym | t.Index) and not randoms(point)
                if varies and is_discrete(joint, x) == law.family.discrete(law.args):
                    domain = law.family.domain(law.args)
                    ends = () if is_discrete(joint, x) else filter(finite, domain.children())
                    interior = tuple(t.Rel("!=", point, end) for end in ends)
                    return Claim(claim.left, "=", t.Density(law, point)), interior
        raise Unknown("'~' needs a model, a random variable and a law of its kind")


def _two_shapes(*terms: Term) -> str:
    """The name of a matrix that is something else in another place."""
    for matrix in matrices_in(*terms):
        nodes = (node for term in terms if matrix.name in term.free for node in term.walk())
        if any(isinstance(x, t.Sym) and x.name == matrix.name and x != matrix for x in nodes):
            return matrix.name
    return ""


def _at_a_tie(claim: Claim, hypotheses: tuple[Term, ...]) -> Comparison | None:
    """A claim may fail only where two quantities are equal, which chance would not find."""
    with suppress(*CANNOT):
        for tie in islice(_ties(claim, hypotheses), MOST_TIES):
            if (found := compare(claim, (*hypotheses, tie))).verdict == Verdict.REFUTED:
                return found
    return None


def _ties(claim: Claim, hypotheses: tuple[Term, ...]) -> Iterator[Term]:
    """The equations that it tests, its kinks, and for an inequality the places of its extremes."""
    sides = t.Array((claim.left, claim.right))
    for node in dict.fromkeys(node for node in sides.walk() if node.free <= sides.free):
        match node:
            case t.Rel("==" | "!=", left, right):
                yield t.equal(left, right)
            case t.Call("abs", (inner,)):
                yield t.equal(inner, 0)
            case t.Pow(t.Add() as inner, _) if claim.relation[0] in "<>" and not shape(inner):
                yield t.equal(inner, 0)
    if claim.relation in ("<", ">"):
        gap = scope_of(hypotheses).form(claim.left - claim.right)
        yield from (t.equal(written(power_of(base)), 0) for base in gap.powers)


def _why(error: Exception) -> str:
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
