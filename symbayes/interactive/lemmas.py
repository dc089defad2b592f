"""Using a finished proof in another."""

from __future__ import annotations

from collections.abc import Mapping

from symbayes.errors import ModelError
from symbayes.interactive.advice import is_known
from symbayes.interactive.formulas import call
from symbayes.proofs import reasons
from symbayes.proofs.chain import Chain, Line
from symbayes.proofs.display import Line as Ends
from symbayes.proofs.display import chains, ends, hypotheses, lines
from symbayes.proofs.proof import Judgement, Proof, Reason
from symbayes.proofs.style import size
from symbayes.terms import tree as t
from symbayes.terms.claim import Verdict
from symbayes.terms.substitution import replaced, substitute
from symbayes.terms.tree import Law, Prob, Term


def _results(lemma: Proof) -> list[Ends]:
    """Its equalities and laws, the last first."""
    found = (ends(chain) for chain in reversed(chains(lines(lemma))))
    return [line for line in found if line.left and line.relation in ("=", "~")]


def cite(chain: Chain, lemma: Proof, values: Mapping[str, Term]) -> None:
    """Adds the line in which the left side of one of the lemma's results is its right side."""
    if not isinstance(lemma, Proof):
        raise ModelError("a lemma is a finished proof: end its chain with qed()")
    if lemma.joint not in (None, chain.board.joint) or lemma.joint and values:
        raise ModelError("a lemma about a model serves only that model, and takes no values")

    def meant(term: Term) -> Term:
        return substitute(lemma.unfolded(term), values)

    for result in _results(lemma):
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
        # The checker cannot redo it in one step, so the step is as good as the lemma.
        for needed in map(meant, hypotheses(lemma)):
            if not is_known(chain, needed):
                raise ModelError(f"the lemma needs {needed}; assume it first")
        if replaced(chain.current, old, right, under_binders=False) != line.term:
            raise ModelError("the lemma's symbols are bound in the last line")
        judgement = Judgement(chain.claim(line), lemma.verdict, axioms=lemma.axioms)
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
        first, *others = reversed(_results(lemma))
        body = [*model, f"proof = model.{call('calc', lemma.unfolded(first.left or t.ZERO))}"]
        for result in (first, *others):
            start = f".{call('also', lemma.unfolded(result.left or t.ZERO))}" * (
                result is not first
            )
            step = call("follows" if result.relation == "~" else "eq", lemma.unfolded(result.right))
            body.append(f"proof{start}.{step}")
        body.append("proof = proof.qed()")
    return "\n".join([*body, f"lemma_{number} = proof\n"])
