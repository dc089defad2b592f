"""Models, answers and distributions as a notebook shows them."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

from symbayes.language.model import Declaration
from symbayes.proofs.display import alignment, conclusion
from symbayes.terms.latex import RELATIONS, latex

if TYPE_CHECKING:
    from symbayes.api import Answer, Distribution


def model_latex(model: Declaration) -> str:
    rows = []
    for variable in model.joint.variables.values():
        ranges = "".join(rf",\quad {latex(i)} = 1, \dots, {latex(n)}" for i, n in variable.plates)
        seen = r"\quad\text{(observed)}" * (variable.name in model.observed)
        rows.append(rf"{latex(variable.entry)} &\sim {latex(variable.law)}{ranges}{seen}")
    rows += (f"{latex(model.symbols[n])} &= {latex(term)}" for n, term in model.definitions.items())
    return alignment(rows)


def answer_latex(answer: Answer, digits: int = 6) -> str:
    sides = (f" {RELATIONS[relation]} {latex(term)}" for relation, term in answer.statement(digits))
    return rf"\[ {latex(answer.asked)}{''.join(sides)} \qquad \text{{({answer.verdict})}} \]"


def distribution_bundle(distribution: Distribution) -> dict[str, str]:
    """A law as a formula, and a discrete distribution without one as a table."""
    if law := distribution.with_values:
        return {"text/latex": rf"\[ {latex(distribution.quantity)} \sim {latex(law)} \]"}
    if distribution.discrete and not distribution.model.declaration.missing:
        rows = (
            f"<tr><td>{escape(str(value))}</td><td>{float(chance):.6g}</td></tr>"
            for value, chance in distribution.table().items()
        )
        head = f"<tr><th>{escape(distribution.name)}</th><th>probability</th></tr>"
        return {"text/html": f"<table>{head}{''.join(rows)}</table>"}
    last = conclusion(distribution.proof)
    left = latex(last.left or distribution.quantity)
    return {"text/latex": rf"\[ {left} {RELATIONS[last.relation]} {latex(last.right)} \]"}
