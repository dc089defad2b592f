"""An attempt that fails: where, whether it does so on the narrowest domain, and why."""

from __future__ import annotations

from dataclasses import dataclass, replace

from symbayes.notes.context.links import Link
from symbayes.notes.judging.attempts import Attempt
from symbayes.notes.judging.conventions import all_positive
from symbayes.notes.judging.doubts import Doubt, Level
from symbayes.notes.judging.mends import mend
from symbayes.notes.reading.letters import chances, is_head, letters
from symbayes.numeric.counterexamples import Counterexample
from symbayes.numeric.points import witness
from symbayes.numeric.precise import decimal
from symbayes.terms.claim import Claim
from symbayes.terms.evaluate import holds
from symbayes.terms.tree import Bind, Term


@dataclass(frozen=True)
class Failure:
    attempt: Attempt
    example: Counterexample
    doubt: Doubt

    def covers(self, other: Attempt, doubt: Doubt) -> bool:
        """What fails with some names written out fails with fewer."""
        ours, theirs = self.attempt.draft, other.draft
        alike = (ours.notes, ours.choices) == (theirs.notes, theirs.choices)
        fewer = {*theirs.used} < {*ours.used} and bool(ours.laws) == bool(theirs.laws)
        return alike and fewer and doubt.level <= self.doubt.level

    def narrowed(self, search: bool) -> Failure | str:
        """The failure where every letter is positive; or, if the link holds there, that domain."""
        attempt, claim = self.attempt, self.attempt.claim
        extra = all_positive((claim.left, claim.right), attempt.hypotheses, attempt.settled)
        if _meets(self.example, extra):
            return self
        again = replace(attempt, hypotheses=(*attempt.hypotheses, *extra)).judged(search)
        if again.verdict.confirmed:
            return ", ".join(map(str, extra))
        return replace(self, example=again.counterexample or self.example)

    def cause(self, link: Link) -> str:
        attempt, claim, level = self.attempt, self.attempt.claim, self.doubt.level
        if not letters(claim.left, claim.right):
            return ""

        def mended(changed: Claim) -> bool:
            return replace(attempt, claim=changed).judged(level < Level.FIRM).verdict.confirmed

        density = link.head.term and is_head(link.head.term) and link.variables
        names = (
            link.variables[0] if density and {*link.variables[0]} <= letters(claim.right) else ()
        )
        return mend(claim, attempt.hypotheses, self.example, mended, names, level)


def _meets(example: Counterexample, conditions: list[Term]) -> bool:
    point = {name: value for name, value in example.point.items() if not name.endswith("()")}
    here = all(one.free <= point.keys() and holds(one, point) for one in conditions)
    return here and (not example.other or _meets(example.other, conditions))


def undefined(attempt: Attempt) -> Counterexample | None:
    """A point at which the left side has a value, if the right side has one nowhere."""
    left, right = attempt.claim.left, attempt.claim.right
    if attempt.claim.relation != "=" or chances(left, right) or right.has(Bind):
        return None
    point, names = witness(attempt.hypotheses) or {}, letters(left, right)
    itself = replace(attempt, claim=Claim(right, "=", right))
    if not names <= point.keys() or itself.judged().verdict.confirmed:
        return None
    point = {name: point[name] for name in sorted(names)}
    return Counterexample(point, decimal(left, point, 8), None)
