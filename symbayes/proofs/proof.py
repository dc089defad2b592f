"""A proof: a chain of terms, each link with its reason and the checker's judgement."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from symbayes.errors import ModelError
from symbayes.terms.claim import Claim, Verdict, weakest
from symbayes.terms.family import Joint
from symbayes.terms.substitution import spelt_out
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


@dataclass(frozen=True, repr=False)
class Proof:
    """Steps under hypotheses. `names` abbreviate long terms, and `lemmas` are cited."""

    steps: tuple[Step, ...]
    hypotheses: tuple[Term, ...] = ()
    names: Mapping[str, Term] = field(default_factory=dict)
    lemmas: tuple[Proof, ...] = ()
    joint: Joint | None = None
    script: str = ""  # Python that makes it again, if it was written line by line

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

    def unfolded(self, term: Term) -> Term:
        return spelt_out(term, self.names)

    def latex(self) -> str:
        from symbayes.proofs.display import proof_latex

        return proof_latex(self)

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """As a script, which `symbayes check` and pytest replay."""
        if not self.script:
            raise ModelError("only a proof made with calc has a script; try calc(...).finish()")
        try:
            with open(path, "w" if overwrite else "x", encoding="utf-8") as file:
                file.write(self.script)
        except FileExistsError:
            raise ModelError("the file exists; pass overwrite=True", file=str(path)) from None

    def __repr__(self) -> str:
        from symbayes.proofs.display import proof_text

        return proof_text(self)

    _repr_latex_ = latex


class Rejected(ModelError):
    """A line that does not follow. `proof` ends with it."""

    def __init__(self, cause: str, proof: Proof) -> None:
        super().__init__(cause)
        self.proof = proof
