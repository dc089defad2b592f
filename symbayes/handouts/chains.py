"""Chains that an author writes, judged link by link."""

import re
from collections.abc import Iterable, Sequence
from string import Formatter

from symbayes.errors import ModelError
from symbayes.language.model import Declaration
from symbayes.language.queries import expression
from symbayes.logic.guards import conjuncts
from symbayes.notes.claims import stated_by, values_of
from symbayes.notes.reading.letters import is_number
from symbayes.proofs.judge import judge
from symbayes.proofs.proof import Proof, Reason, Step
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim, Verdict
from symbayes.terms.text import text
from symbayes.terms.tree import Term

LINK = re.compile(r"\s*(==?|∝|propto|≈|approx|~|<=|>=|<|>)(.*)", re.S)
SPELLINGS = {"==": "=", "propto": "∝", "approx": "≈"}

Link = str | Sequence[str]


def written(
    start: str, links: Sequence[Link], model: Declaration | None, assume: str, about: str
) -> Proof:
    """A link is "= formula", or that and its reason, which may hold {formulas}."""
    if not links:
        raise ModelError('a chain needs a step after its start, as in chain("x + x", "= 2*x")')
    unknowns = [variable.name for variable in model.unknowns] if model else []
    variables = tuple(about.replace(",", " ").split() or unknowns)
    left, claims = expression(start, model), []
    for link in links:
        step, words = (link, "") if isinstance(link, str) else link
        if not (found := LINK.fullmatch(step)):
            raise ModelError(f"a step begins with =, ∝, ≈, ~, < or >; not so: {step}")
        relation, right = SPELLINGS.get(found[1], found[1]), expression(found[2], model)
        if relation == "∝" and not variables:
            raise ModelError('∝ needs its variable: about="theta"')
        names = filter(None, (name for _, name, _, _ in Formatter().parse(words)))
        reason = Reason(words, {name: expression(name, model) for name in names})
        claims.append((Claim(left, relation, right, variables * (relation == "∝")), reason))
        left = right
    return _judged(claims, conjuncts(expression(assume, model)) if assume else (), model)


def claimed(condition: Term, model: Declaration) -> Proof:
    """A model's `claim a == b == c`."""
    links = [link for link in conjuncts(condition) if isinstance(link, t.Rel) and link.op != "!="]
    if len(links) < len(conjuncts(condition)):
        raise ModelError(f"only equalities and inequalities can be shown; not {condition}")
    claims = (Claim(link.left, SPELLINGS.get(link.op, link.op), link.right) for link in links)
    return _judged(((claim, Reason("")) for claim in claims), (), model)


def has_values(proof: Proof) -> bool:
    """Whether a step arrives at a number, and so may use the values of its model."""
    return any(is_number(step.claim.right) for step in proof.steps)


def _judged(
    claims: Iterable[tuple[Claim, Reason]], assumed: tuple[Term, ...], model: Declaration | None
) -> Proof:
    joint = model.joint if model and model.joint.variables else None
    hypotheses = (*assumed, *(stated.condition for stated in (model.assumptions if model else ())))
    steps: list[Step] = []
    for claim, reason in claims:
        known = (*assumed, *(stated_by(model, claim) if model else ()))
        judgement = judge(claim, known, joint)
        # A formula must hold in symbols: with a = b, it could mistake one for the other.
        if model and is_number(claim.right) and not judgement.verdict.confirmed:
            judgement = judge(claim, (*known, *values_of(model)), joint)
        if judgement.verdict == Verdict.UNCHECKED:
            raise ModelError(f"this step cannot be checked: {text(claim)}; {judgement.reason}")
        steps.append(Step(judgement, reason, bool(steps) and steps[-1].claim.right != claim.left))
    return Proof(tuple(steps), hypotheses, joint=joint)
