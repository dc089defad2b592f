"""One document while its template is being filled."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from symbayes.api.drawing import Panel
from symbayes.handouts.draws import Draws
from symbayes.handouts.markup import Markup, Raw
from symbayes.handouts.numbers import exactly
from symbayes.handouts.options import Options
from symbayes.handouts.sandbox import text
from symbayes.handouts.subjects import Answer, Distribution, Model, Refuted
from symbayes.proofs.display import Line
from symbayes.proofs.proof import Proof
from symbayes.terms.claim import Verdict
from symbayes.terms.latex import Printer
from symbayes.terms.notation import Notation
from symbayes.terms.text import text as term_text
from symbayes.terms.tree import Rel, Term

if TYPE_CHECKING:
    from symbayes.numeric.simulate import Simulation

DRAWS = 20_000  # a fixed number keeps a build quick
ROOM, FRAGMENT_ROOM = 39.5, 31.5  # ems: of our layouts, and of LaTeX's own classes


@dataclass(frozen=True)
class Shown:
    """A result that the page relies on. `source` is None for a chain written by hand."""

    subject: Term
    proof: Proof
    model: Model | None = None
    source: Answer | Distribution | None = None


@dataclass
class Page:
    name: str
    folder: Path  # of its template, where its own pictures and inputs are
    markup: Markup
    options: Options
    translate: Callable[[str], str]
    draws: Draws
    variant: int = 1
    solutions: bool = True
    body: str = ""
    preamble: str = ""
    heading: dict[str, str] = field(default_factory=lambda: {"title": "", "author": "", "date": ""})
    figures: list[tuple[str, list[Panel], int]] = field(default_factory=list)
    shown: list[Shown] = field(default_factory=list)
    # By the core of a model: the ends of the chains shown, and the names defined.
    derived: dict[Any, set[Line]] = field(default_factory=dict)
    defined: dict[Any, list[Rel]] = field(default_factory=dict)
    key: dict[str, Term] = field(default_factory=dict)  # the labelled answers
    # Each piece of checked maths, and what stands for it while the typed maths is checked.
    generated: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        comma = self.options.language == "es"
        self.notation = Notation(decimal_comma=comma, translate=self.translate)
        self._simulations: dict[Any, Simulation] = {}
        self.room = FRAGMENT_ROOM if self.options.fragment else ROOM

    @property
    def is_whole(self) -> bool:
        """Whether the template is a document with a preamble of its own."""
        return r"\documentclass" in self.body

    def text(self, value: Any) -> Raw:
        """A number or a string as the page writes it."""
        if isinstance(value, float | Fraction):
            value = term_text(exactly(value))
            value = value.replace(".", ",") if self.notation.decimal_comma else value
        return text(value, self.markup)

    def printer(self, terms: Iterable[Term], model: Model | None, small: bool = False) -> Printer:
        """A model's names look the same in all of its formulas."""
        symbols = model.declaration.symbols.values() if model else ()
        return Printer(self.notation.among((*terms, *symbols)), small)

    def inline(self, tex: str) -> Raw:
        self.generated[f"${tex}$"] = " "
        return Raw(f"${tex}$")

    def rely(self, source: Answer | Distribution) -> None:
        self.record(Shown(source.subject, source.proof, source.model, source))

    def record(self, shown: Shown) -> None:
        for step in shown.proof.every_step():
            if step.judgement.verdict == Verdict.REFUTED:
                why = step.judgement.counterexample or step.judgement.reason
                raise Refuted(f"this step is false: {term_text(step.claim)}; {why}")
        self.shown.append(shown)

    def simulation(self, model: Model) -> Simulation:
        from symbayes.numeric.simulate import Simulation

        if model.key not in self._simulations:
            self._simulations[model.key] = Simulation(model.declaration, self.options.seed, DRAWS)
        return self._simulations[model.key]
