"""What can be asked of the checker, and what it can say."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from symbayes.terms.tree import Term


@dataclass(frozen=True)
class Claim:
    """left R right, where R is `=`, `∝`, `≈`, `~`, `<`, `<=`, `>` or `>=`.

    `∝`: the sides differ by a finite positive factor that is free of `variables`.
    `≈`: one side is the other, rounded to the digits that it shows.
    `~`: the left side is a `Prob` of one slot, and is the density of the `Law` on the right.
    """

    left: Term
    relation: str
    right: Term
    variables: tuple[str, ...] = ()


class Verdict(StrEnum):
    """From the strongest to the weakest."""

    PROVED = "proved"
    NUMERIC = "numeric"
    UNCHECKED = "unchecked"
    REFUTED = "refuted"

    @property
    def confirmed(self) -> bool:
        return self in (Verdict.PROVED, Verdict.NUMERIC)


def weakest(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=list(Verdict).index, default=Verdict.PROVED)
