"""A proof: a chain of terms, each link with its reason and the checker's judgement."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from symbayes.terms.claim import Claim, Verdict, weakest
from symbayes.terms.family import Joint
from symbayes.terms.tree import Term


@dataclass(frozen=True)
class Judgement:
    """`conditions` are what the claim needs beyond the hypotheses given, to be defined."""

    claim: Claim
    verdict: Verdict
    conditions: tuple[Term, ...] = ()
    axioms: tuple[str, ...] = ()
    reason: str = ""  # why it is not proved
    counterexample: Any = None  # a numeric.counterexamples.Counterexample


@dataclass(frozen=True)
class Reason:
    """Why a step is taken: a message of `reasons`, and the terms for its {placeholders}."""

    message: str
    terms: Mapping[str, Term] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.message.format_map(self.terms)


@dataclass(frozen=True)
class Step:
    """One line. It continues the line above, unless it `restarts` with its own left side."""

    judgement: Judgement
    reason: Reason
    restarts: bool = False
    routine: bool = False  # a brief derivation may leave it out

    @property
    def claim(self) -> Claim:
        return self.judgement.claim


@dataclass(frozen=True)
class Proof:
    """Steps under hypotheses. `names` abbreviate long terms, and `lemmas` are cited."""

    steps: tuple[Step, ...]
    hypotheses: tuple[Term, ...] = ()
    names: Mapping[str, Term] = field(default_factory=dict)
    lemmas: tuple[Proof, ...] = ()
    joint: Joint | None = None

    def every_step(self) -> Iterator[Step]:
        for lemma in self.lemmas:
            yield from lemma.every_step()
        yield from self.steps

    @property
    def verdict(self) -> Verdict:
        return weakest(step.judgement.verdict for step in self.every_step())

    @property
    def axioms(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(a for step in self.every_step() for a in step.judgement.axioms))

    @property
    def result(self) -> Term:
        return self.steps[-1].claim.right
