"""Why a link of plain algebra may fail without being a mistake."""

import re
from collections.abc import Iterator

from symbayes.notes.context import cues
from symbayes.notes.context.links import Link
from symbayes.notes.judging.attempts import Attempt
from symbayes.notes.judging.doubts import (
    Doubt,
    Level,
    innocent,
    listed,
    special_case,
    unless_mended,
)
from symbayes.notes.reading.letters import chances, is_number, letters, nodes
from symbayes.notes.reading.names import root
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim
from symbayes.terms.shapes import shape
from symbayes.terms.tree import Sym, Term

EQUATION = "it may be an equation or a condition, and not an identity"
SPECIAL_FUNCTIONS = ("gamma", "beta", "binomial", "factorial")
# Names that are usually short for something, which the text may say in words.
_DERIVED = re.compile(r"hat|_star|'|_n$|^[sS]2?$|^tbar")
_WEIGHTS = ("p", "w", "pi", "theta")  # as arrays, they may sum to 1


def as_algebra(link: Link, attempt: Attempt) -> Iterator[Doubt]:
    claim = attempt.claim
    left, right = claim.left, claim.right
    if is_number(left) and is_number(right):
        if link.first and all(isinstance(place.term, t.Num) for place in (link.left, link.right)):
            yield innocent("two plain numbers")
        return
    yield from _as_equation(link, attempt)
    lost, gained = letters(left) - letters(right), letters(right) - letters(left)
    if gained:
        yield _new_letters(link, claim, gained, lost)
    elif lost:
        yield from special_case(link, lost, left, right)
        if claim.relation != "∝":
            reason = f"{listed(lost)} may be gone for a reason that is not stated"
            yield innocent(reason) if "()" in listed(lost) else unless_mended(reason)
    if related := _related(claim):
        yield Doubt(Level.SLIP, f"it may rest on what {listed(related)} stands for")
    if any(map(shape, nodes((t.Mul, t.Call), left, right))):
        yield unless_mended("it may rest on what its matrices stand for")
    if left.has("det") or right.has("det"):
        yield innocent("the sizes of its matrices are not stated")
    if any(s.shape and s.name in claim.variables for s in nodes(Sym, link.head.term or t.ONE)):
        yield innocent("it is proportional in one entry of an array")


def _related(claim: Claim) -> set[str]:
    """The letters that often satisfy a relation which no formula states."""
    sides = claim.left, claim.right
    names = letters(*sides)
    found = {name for name in names if _DERIVED.search(name) and name not in claim.variables}
    sums = (binder for binder in nodes(t.Bind, *sides) if binder.kind == "sum")
    found |= {s.name for s in nodes(Sym, *sums) if s.shape and root(s.name) in _WEIGHTS}
    if names & {"sigma", "sigma2"} and Sym("tau") ** 2 not in nodes(t.Pow, *sides):
        found |= names & {"tau"}  # a precision
    return found


def _as_equation(link: Link, attempt: Attempt) -> Iterator[Doubt]:
    """A later link of a chain is an identity. A first one may be an equation."""
    statement, claim = link.statement, attempt.claim
    chain, solving = statement.chain, cues.SOLVING.search(statement.sentence)
    if solving and any(statement.term(number) == t.ZERO for number in range(len(chain.sides))):
        yield innocent(EQUATION)
    if not link.first or claim.relation == "∝" or chances(link.left.term or t.ONE):
        return
    worked = claim.left.has(t.Bind, t.Derivative, t.Density, *SPECIAL_FUNCTIONS)
    ours, theirs = map(_limits, attempt.draft.sides)
    single = len(chain.relations) == 1
    if solving or isinstance(link.left.term, Sym | t.Index) or single and ours and theirs - ours:
        yield innocent(EQUATION)
    elif link.solving or chain.aside:
        yield unless_mended(EQUATION) if worked else innocent(EQUATION)
    elif cues.SUPPOSING.search(statement.sentence) and not ours:
        yield unless_mended(EQUATION)
    elif (
        single and not worked and not (names := letters(claim.left, claim.right)) <= attempt.settled
    ):
        announced = cues.IDENTITY.search(statement.sentence) or not re.search(
            "[a-z]", statement.sentence
        )
        if statement.passage.kind != "display" or len(names) < 2 or not announced:
            yield unless_mended(EQUATION)


def _limits(side: Term) -> set[Term]:
    return {binder.domain for binder in nodes(t.Bind, side) if binder.kind == "integral"}


def _new_letters(link: Link, claim: Claim, gained: frozenset[str], lost: frozenset[str]) -> Doubt:
    """A new letter is an abbreviation, unless it looks like a slip for one that is there."""
    name, *others = gained
    reason = f"nothing says what {listed(gained)} {'are' if others else 'is'} here"
    alone = link.first and len(link.statement.chain.relations) == 1 and not claim.left.has(t.Bind)
    unheard = link.notes.uses[name] <= 1 and "_" not in name
    slip = not others and not alone and (not lost or len(lost) == 1 and unheard)
    return Doubt(Level.LETTER if slip else Level.NONE, reason)
