"""`symbayes derive`: a model's derivations and answers."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from symbayes.api import Answer, Distribution, Model
    from symbayes.proofs.proof import Proof


@click.command()
@click.argument("file", metavar="MODEL", type=click.Path(path_type=Path))
@click.option("--ask", "queries", multiple=True, metavar="QUERY", help="Such as 'E[pi]'.")
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="Such as a=2.")
@click.option("--digits", type=click.IntRange(1, 10_000), default=6, show_default=True)
@click.option("--format", "form", type=click.Choice(["text", "latex", "json"]), default="text")
def derive(
    file: Path, queries: tuple[str, ...], settings: tuple[str, ...], digits: int, form: str
) -> None:
    """Derive the posterior of each unknown in MODEL, or answer what is asked."""
    from symbayes.api import load
    from symbayes.terms.claim import Verdict

    model = with_settings(load(file), settings)
    results: list[Any] = [model.ask(query) for query in queries] or _posteriors(model)
    if form == "json":
        click.echo(
            json.dumps(
                {"results": [_record(result, digits) for result in results]},
                indent=2,
                ensure_ascii=False,
            )
        )
    else:
        shown: list[Proof] = []
        click.echo("\n\n".join(_page(result, digits, form, shown) for result in results))
    if any(result.proof.verdict == Verdict.REFUTED for result in results):
        raise SystemExit(1)


def with_settings(model: Model, settings: tuple[str, ...]) -> Model:
    from symbayes.api import Model
    from symbayes.language.values import given, setting

    values = dict(map(setting, settings))
    return Model(given(model.declaration, values, dict.fromkeys(values, 0))) if values else model


def _posteriors(model: Model) -> list[Answer | Distribution]:
    """A sample of unknowns is shown by its first entry; in a hierarchy, given the levels above."""
    unknowns = model.case.derivation.parameters or model.declaration.unknowns
    parts = frozenset().union(
        *(
            term.free
            for name, term in model.declaration.joint.derived.items()
            if name in model.declaration.observed
        )
    )
    shown = (v for v in unknowns if v.name not in parts or len(unknowns) == len(parts))
    hierarchy = bool(model.declaration.data) and not all(v.plates for v in unknowns)
    return [
        model.ask(f"conditional({v.name})")
        if v.plates and hierarchy
        else model.posterior(v.name + "[1]" * len(v.plates))
        for v in shown
    ]


def _title(result: Any) -> str:
    return result.query if hasattr(result, "query") else f"posterior of {result.name}"


def _page(result: Any, digits: int, form: str, shown: list[Proof]) -> str:
    """A lemma is printed once, however many results cite it."""
    from dataclasses import replace

    from symbayes.proofs.display import proof_latex, proof_text

    proof = result.proof
    lemmas = tuple(
        lemma for lemma in proof.lemmas if not any(lemma.steps == old.steps for old in shown)
    )
    shown += (*lemmas, proof)
    proof = replace(proof, lemmas=lemmas)
    if form == "latex":
        answer = result.latex(digits) if hasattr(result, "query") else ""
        return f"% {_title(result)}\n{proof_latex(proof)}\n{answer}".rstrip()
    if hasattr(result, "query"):
        last = result.line(digits)
    elif result.with_values:
        last = f"{result.name} ~ {result}"
    else:
        last = repr(result) if result.has_table else ""
    return f"{_title(result)}\n\n{proof_text(proof)}\n\n{last}".rstrip()


def _record(result: Any, digits: int) -> dict[str, Any]:
    from symbayes.proofs.display import definitions, hypotheses

    proof = result.proof
    if hasattr(result, "query"):
        decimal = dict(result.statement(digits)).get(
            "≈", result.value if result.rational is not None else None
        )
        found = {
            "query": result.query,
            "formula": result.term,
            "exact": result.value,
            "decimal": decimal,
        }
    else:
        found = {"posterior": result.name, "formula": result.law, "exact": result.with_values}
    steps = [
        {
            "left": str(step.claim.left),
            "relation": step.claim.relation,
            "right": str(step.claim.right),
            "reason": str(step.reason),
            "verdict": step.judgement.verdict,
        }
        for step in proof.every_step()
    ]
    return {key: value and str(value) for key, value in found.items()} | {
        "verdict": getattr(result, "verdict", proof.verdict),
        "names": list(map(str, definitions(proof))),
        "hypotheses": list(map(str, hypotheses(proof))),
        "axioms": proof.axioms,
        "steps": steps,
    }
