"""What to tell someone who is writing a proof: the next move, and what is wrong with a line."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from symbayes.proofs.chain import Chain, Line
from symbayes.proofs.display import hypotheses
from symbayes.proofs.judge import CANNOT
from symbayes.proofs.proof import Judgement, Proof
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim, Verdict
from symbayes.terms.tree import Law, Prob, Sym, Term

MOST_SYMBOLS = 8


@dataclass(frozen=True)
class Hint:
    """`command` is what to type; `line` is what that would give."""

    command: str
    line: Line | None

    def __repr__(self) -> str:
        if self.line is None:
            return f"nothing is left to do: {self.command}" if self.command else "no step was found"
        return f"try {self.command}: {self.line.reason}\n  {self.line.relation} {self.line.term}"


@dataclass(frozen=True)
class Why:
    """A proof of one step, told in full."""

    proof: Proof

    def __repr__(self) -> str:
        (step,) = self.proof.steps
        verdict, claim = step.judgement.verdict, step.claim
        how = "by the normal form" if verdict == Verdict.PROVED else step.judgement.reason
        listed = {"hypotheses": hypotheses(self.proof), "axioms": self.proof.axioms}
        lines = (
            f"{word}: {', '.join(map(str, items)) or 'none'}" for word, items in listed.items()
        )
        head = f"{claim.left} {claim.relation} {claim.right}"
        return "\n".join([head, f"rule: {step.reason}", f"{verdict}: {how}", *lines])


def promising(chain: Chain) -> tuple[str, ...]:
    """The moves that are worth trying from the last line, the likeliest first."""
    nodes, integral = chain.current.walk(), chain.current.has("integral")
    if isinstance(chain.current, Law):
        return ()
    if integral or not chain.variables:
        return "expectation", "densities", *("collect", "integrate") * integral, "simplify"
    # Once the variable stands in one place, there is nothing left to collect.
    once = sum(isinstance(node, Sym) and node.name in chain.variables for node in nodes) == 1
    first = ("bayes",) if isinstance(chain.current, Prob) else ()
    tidy = () if once else ("collect", "complete_square")
    return *first, "drop_constants", "densities", *tidy, "recognise"


def is_known(chain: Chain, condition: Term) -> bool:
    with suppress(*CANNOT):
        return bool(chain.board.judge.checker.scope.trial().decide(condition))
    return False


def objections(chain: Chain, judgement: Judgement) -> Iterator[str]:
    claim, refuted = judgement.claim, judgement.verdict == Verdict.REFUTED

    def follows(other: Claim, *more: Term) -> bool:
        return chain.board.assuming(*more).judge(other, search=False).verdict == Verdict.PROVED

    yield f"this line {'does not follow' if refuted else 'could not be checked'}:"
    yield f"  {claim.left} {claim.relation} {claim.right}"
    yield f"  {judgement.counterexample or judgement.reason}"
    if refuted and claim.relation == "∝":
        yield f"  so the ratio of the sides changes with {', '.join(claim.variables)}"
    loose = replace(claim, relation="∝", variables=tuple(chain.variables))
    known = t.Array((claim.left, *chain.board.judge.hypotheses)).free
    if new := sorted(claim.right.free - known - set(getattr(chain.board.joint, "constants", ()))):
        advice = "write exp(...)" if new == ["e"] else "name it with let, or write * in a product"
        yield f"  {new[0]} is new here: {advice}"
    elif claim.relation == "=" and chain.variables and follows(loose):
        yield "  it holds up to a constant factor: use prop"
    elif guess := next((g for g in _guesses(chain, claim) if follows(claim, g)), None):
        yield f"  it holds if {guess}: use assume({str(guess)!r})"
    elif not refuted:
        yield "  to take it on trust, use admit"


def _guesses(chain: Chain, claim: Claim) -> list[Term]:
    """Hypotheses that people forget."""
    sides = t.Array((claim.left, claim.right))
    symbols = [Sym(name) for name in sorted(sides.free) if Sym(name) in sides.walk()]
    guesses: list[Term] = [c for x in symbols[:MOST_SYMBOLS] for c in (x >= 0, x > 0, f.integer(x))]
    guesses += [f.both(*(x > 0 for x in symbols))] if len(symbols) > 1 else []
    return [guess for guess in guesses if not is_known(chain, guess)]
