"""Claims that need no guessing: the `claim` lines of a model, and the steps of a saved proof."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from symbayes.errors import ModelError
from symbayes.language.model import Declaration
from symbayes.language.values import known
from symbayes.logic.finite.summation import Summation, is_finite
from symbayes.logic.form import Unknown
from symbayes.logic.guards import conjuncts
from symbayes.logic.theorem import by_summation
from symbayes.notes.findings import Finding, shown
from symbayes.notes.limits import OutOfTime, declared, time_limit
from symbayes.notes.reading.fitting import counts
from symbayes.numeric.precise import is_true
from symbayes.proofs.hypotheses import for_all
from symbayes.proofs.judge import judge
from symbayes.proofs.proof import Judgement
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim, Verdict
from symbayes.terms.family import Joint
from symbayes.terms.folding import literal
from symbayes.terms.functions import indicator
from symbayes.terms.samples import Summary
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import randoms, spelt_out
from symbayes.terms.tree import Term, equal
from symbayes.terms.valuation import internal

STEPS = 100_000  # to test a condition at a model's values


def finding(judgement: Judgement, file: str, line: int) -> Finding:
    claim, example = judgement.claim, judgement.counterexample
    reason = judgement.reason
    if judgement.verdict.confirmed and judgement.conditions:
        reason = "where " + ", ".join(map(str, judgement.conditions))
    sides = str(claim.left), claim.relation, str(claim.right)
    return Finding(file, line, *sides, judgement.verdict, reason, example and shown(example), line)


def values_of(model: Declaration) -> list[Term]:
    """The model's values, as hypotheses."""
    found: list[Term] = []
    for name, value in model.values.items():
        symbol = model.symbols[name]
        if isinstance(value, Summary):
            found += value.equations(symbol)
        elif written := value if isinstance(value, Term) else literal(internal(value)):
            found.append(equal(symbol, written))
    return found


def stated_by(model: Declaration, claim: Claim) -> list[Term]:
    """What a model assumes and defines, as hypotheses for a claim."""
    variables = (kind(name) for name in claim.variables for kind in (t.Random, t.Sym))
    names = model.names(t.Array((claim.left, claim.right, *variables)))
    defined = (equal(model.symbols[name], formula) for name, formula in names.items())
    return [*(stated.condition for stated in model.assumptions), *defined]


def against(claim: Claim, hypotheses: Sequence[Term], model: Declaration | None) -> Judgement:
    """A sum's limits count from 1 unless a hypothesis bounds them, and the conditions say so."""
    hypotheses = [for_all(each, claim.left.free | claim.right.free) for each in hypotheses]
    bounded = frozenset().union(*(h.free for h in hypotheses if h.has(t.Rel) and len(h.free) == 1))
    usual = [c for c in counts([claim.left, claim.right]) if c not in hypotheses]
    usual = [
        c for c in usual if not (isinstance(c, t.Rel) and c.right == t.ONE and c.free & bounded)
    ]
    found = _in_model(claim, [*hypotheses, *usual], model)
    return replace(found, conditions=(*usual, *found.conditions))


def _in_model(claim: Claim, hypotheses: list[Term], model: Declaration | None) -> Judgement:
    """In symbols if it holds in symbols, and else with the model's values."""
    if model is None:
        return judge(claim, hypotheses)
    hypotheses += stated_by(model, claim)
    joint = model.joint if model.joint.variables else None
    found = judge(claim, hypotheses, joint)
    values = values_of(model)
    if not values or found.verdict.confirmed and _is_met(found, claim, model):
        return found
    found = judge(summed(claim, joint, model), [*hypotheses, *values], joint)
    return replace(found, claim=claim, conditions=(*values, *found.conditions))


def _is_met(found: Judgement, claim: Claim, model: Declaration) -> bool:
    """Whether none of its conditions is seen to be false at the model's values."""
    names = model.names(t.Array((claim.left, claim.right)))
    needed = (spelt_out(condition, names) for condition in found.conditions)
    return all(
        is_true(c, model.values, STEPS) is not False
        for c in needed
        if known(c, model.values) and not randoms(c)
    )


def summed(claim: Claim, joint: Joint | None, model: Declaration) -> Claim:
    """With the probabilities of a finite model as the numbers that they are at its values."""

    def number(term: Term) -> Term:
        if joint and isinstance(term, t.Prob | t.Moment) and is_finite(joint, term):
            with suppress(Unknown, ModelError):
                if term.free <= model.values.keys() and not shape(term):
                    return by_summation(Summation(joint, model.values), term).claim.right
        opaque = isinstance(term, t.Prob | t.Moment | t.Bind | t.Derivative)
        return term if opaque else term.map(number)

    if claim.relation in ("~", "∝"):
        return claim
    return replace(claim, left=number(claim.left), right=number(claim.right))


def model_findings(text: str, file: str, root: Path, seconds: float) -> list[Finding]:
    model = declared(text, file, root, seconds)
    return [
        _claimed(condition, model, file, stated.line or 1, seconds)
        for stated in model.claims
        for condition in conjuncts(stated.condition)
    ]


def _claimed(condition: Term, model: Declaration, file: str, line: int, seconds: float) -> Finding:
    if isinstance(condition, t.Rel) and condition.op != "!=":
        claim = Claim(
            condition.left, "=" if condition.op == "==" else condition.op, condition.right
        )
    else:
        claim = Claim(indicator(condition), "=", t.ONE)
    try:
        with time_limit(seconds):
            return finding(against(claim, (), model), file, line)
    except OutOfTime as late:
        return finding(Judgement(claim, Verdict.UNCHECKED, reason=str(late)), file, line)


def script_findings(path: Path) -> list[Finding]:
    from symbayes.proofs.replay import replay

    steps = (step for proof in replay(path) for step in proof.steps)
    return [finding(step.judgement, str(path), 1) for step in steps]
