"""The steps of the proofs that ship in derivations/, and false mutants of them."""

import random
from dataclasses import replace
from itertools import islice
from pathlib import Path

import symbayes as sb
from symbayes.proofs.hypotheses import of_model
from symbayes.proofs.replay import replay
from symbayes.terms import tree as t
from symbayes.terms.shapes import shape
from tests.false_steps import Step, fails, free_symbols, mutants
from tests.oracle import noise

DERIVATIONS = Path(__file__).parent.parent / "derivations"
MODELS = [path for path in DERIVATIONS.rglob("*.bayes") if "~" in path.read_text("utf-8")]
FILES = sorted([*MODELS, *DERIVATIONS.glob("proofs/*.py")])


def proofs(path):
    """Those of a script; or of a model's first posterior and, if it has a name, its mean."""
    if path.suffix == ".py":
        return replay(path)
    model = sb.load(path)
    name = model.declaration.unknowns[0].name
    posterior = model.posterior(name)
    found = [posterior.proof]
    if posterior.law is not None:
        found.append(model.ask(f"E[{name}]").proof)
    return found


def steps(proof):
    for lemma in proof.lemmas:
        yield from steps(lemma)
    names = [t.equal(t.Sym(name, shape(term)), term) for name, term in proof.names.items()]
    for step in (step for step in proof.steps if step.judgement.verdict == "proved"):
        needs = (c for c in step.judgement.conditions if not _is_opaque(c))
        yield Step(step.claim, [*names, *proof.hypotheses, *needs], proof.joint)


def _is_opaque(term):
    return any(
        isinstance(n, t.Prob | t.Moment) or getattr(n, "name", "") == "converges"
        for n in term.walk()
    )


def false_mutants(path, seed, each):
    """Up to `each` for every proof, in which the right side of a step has another value."""
    rng = random.Random(f"{seed} {path.name}")
    for proof in proofs(path):
        options = [
            (step, new)
            for step in steps(proof)
            if noise(step.claim.right) < 1e-9  # the oracle is too slow at a model's integrals
            for new in mutants(step.claim.right, free_symbols(step.claim.right))
        ]
        differing = (
            pair
            for pair in rng.sample(options, min(len(options), 10 * each))
            if _differs(*pair, rng)
        )
        for step, new in islice(differing, each):
            yield step._replace(claim=replace(step.claim, right=new))


def _differs(step, new, rng):
    """The step holds, so its mutant is false where the two right sides do not agree."""
    old, stated = step.claim.right, step.hypotheses
    if step.claim.relation not in "=~∝":
        return fails(replace(step.claim, right=new), stated, rng, 4)
    if step.joint:
        stated = of_model(step.joint, stated, old.free | new.free)
    return fails(replace(step.claim, left=old, right=new), stated, rng, 4)
