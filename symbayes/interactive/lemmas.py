"""Using a finished proof in another."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from symbayes.errors import ModelError
from symbayes.interactive.advice import is_known
from symbayes.interactive.formulas import call
from symbayes.proofs import reasons
from symbayes.proofs.chain import Chain, Line
from symbayes.proofs.display import Line as Ends
from symbayes.proofs.display import chains, ends, hypotheses, lines
from symbayes.proofs.proof import Judgement, Proof, Reason, Step
from symbayes.proofs.style import size
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim, Verdict, weakest
from symbayes.terms.substitution import replaced, substitute
from symbayes.terms.tree import Law, Prob, Term


def _results(lemma: Proof) -> list[tuple[Ends, list[Step]]]:
    """Its equalities and laws, the last first, each with its steps."""
    steps = lemma.every_step()
    found = [(ends(chain), list(islice(steps, len(chain)))) for chain in chains(lines(lemma))]
    return [(line, own) for line, own in reversed(found) if line.relation in ("=", "~")]


def cite(chain: Chain, lemma: Proof, values: Mapping[str, Term]) -> None:
    """Adds the line in which the left side of one of the lemma's results is its right side."""
    if not isinstance(lemma, Proof):
        raise ModelError("a lemma is a finished proof: end its chain with qed()")
    if lemma.joint not in (None, chain.board.joint) or lemma.joint and values:
        raise ModelError("a lemma about a model serves only that model, and takes no values")

    def meant(term: Term) -> Term:
        return substitute(lemma.unfolded(term), values)

    for result, steps in _results(lemma):  # noqa: B007
        left, right = meant(result.left or t.ZERO), meant(result.right)
        if isinstance(right, Law) and isinstance(left, Prob):
            right = t.Density(right, [*left.slots[0].children()][1])
        if old := next((node for node in chain.current.walk() if _alike(chain, node, left)), None):
            break
    else:
        raise ModelError("the last line has nothing that the lemma speaks of")
    line = Line("=", replaced(chain.current, old, right), Reason(reasons.LEMMA))
    judgement = chain.board.judge(chain.claim(line), search=False)
    if judgement.verdict != Verdict.PROVED:
        # The checker cannot redo it in one step, so it goes through the lemma's own.
        for needed in map(meant, hypotheses(lemma)):
            if not is_known(chain, needed):
                raise ModelError(f"the lemma needs {needed}; assume it first")
        if replaced(chain.current, old, right, under_binders=False) != line.term:
            raise ModelError("the lemma's symbols are bound in the last line")
        claims = [Claim(chain.current, "=", chain.current)]  # that it is defined
        for step in steps if lemma.verdict.confirmed else ():
            claim = step.claim
            claims.append(replace(claim, left=meant(claim.left), right=meant(claim.right)))
        again = [chain.board.judge(claim) for claim in claims]
        if wrong := next((each for each in again if not each.verdict.confirmed), None):
            claim = wrong.claim
            cause = f"{claim.left} {claim.relation} {claim.right} is {wrong.verdict}"
            raise ModelError(f"the lemma does not carry over: {cause}")
        verdict = weakest((lemma.verdict, *(each.verdict for each in again)))
        judgement = Judgement(chain.claim(line), verdict, again[-1].conditions, lemma.axioms)
    chain.keep(line, judgement)
    chain.lemmas.append(lemma)


def _alike(chain: Chain, one: Term, other: Term) -> bool:
    """The same but for the order of terms and factors."""
    if one == other or type(one) is not type(other) or one.free != other.free:
        return one == other
    return size(one) == size(other) and is_known(chain, t.equal(one, other))


def lemma_script(lemma: Proof, number: int, model: list[str]) -> str:
    """Lines that make a lemma again. Each result of the engine's is one step for the checker."""
    body = lemma.script.splitlines()[2:]
    if not body:
        first, *others = (line for line, _ in reversed(_results(lemma)))
        body = [*model, f"proof = model.{call('calc', lemma.unfolded(first.left or t.ZERO))}"]
        for result in (first, *others):
            start = f".{call('also', lemma.unfolded(result.left or t.ZERO))}" * (
                result is not first
            )
            step = call("follows" if result.relation == "~" else "eq", lemma.unfolded(result.right))
            body.append(f"proof{start}.{step}")
        body.append("proof = proof.qed()")
    return "\n".join([*body, f"lemma_{number} = proof\n"])
