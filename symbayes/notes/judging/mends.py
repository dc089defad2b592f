"""The one small change that would make a wrong link right."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from random import Random
from typing import Any

from flint import fmpq
from mpmath import mpmathify

from symbayes.errors import ModelError
from symbayes.language import data
from symbayes.notes.judging.doubts import Level
from symbayes.notes.reading.letters import chances, is_unknown, letters, nodes, replaced
from symbayes.numeric.counterexamples import Counterexample
from symbayes.numeric.points import Points
from symbayes.numeric.precise import decimal
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Sym, Term

WORK = 24_000  # nodes evaluated in trying changes at one point; under an integral each counts as 8
MAX_JUDGED = 12  # changes put to the checker

Cause = tuple[str | Term, ...]  # words and terms; only the cause that is found is printed
Edit = Callable[[Term], Iterator[tuple[Term, Cause]]]


@dataclass(frozen=True)
class Mend:
    claim: Claim
    cause: Cause


def mend(
    claim: Claim,
    hypotheses: Sequence[Term],
    example: Counterexample,
    holds: Callable[[Claim], bool],
    variables: tuple[str, ...],
    level: Level,
) -> str:
    """The cause of a mistake, or nothing."""
    near = _Near(claim, hypotheses, example)
    # Where the verdict is settled, less is spent on the cause.
    mends = near.within_budget(_mends(claim, level), WORK // 3 if level == Level.FIRM else WORK)
    plausible = (one for one in mends if near.agrees(one.claim))
    cause = next((one.cause for one in islice(plausible, MAX_JUDGED) if holds(one.claim)), ())
    said = "".join(part if isinstance(part, str) else _short(part) for part in cause)
    unexplained = level >= Level.MENDED and (not said or "dropped" in said)
    proportion = replace(claim, relation="∝", variables=variables)
    if claim.relation == "=" and variables and unexplained and holds(proportion):
        return f"{said or 'a constant factor is lost or gained'}, or = should be ∝"
    return said


def _mends(claim: Claim, level: Level) -> Iterator[Mend]:
    symbols = list(dict.fromkeys(s for s in nodes(Sym, claim.left, claim.right) if not s.shape))
    symbols = [s for s in symbols if s.name in claim.left.free | claim.right.free]

    def letter(node: Term) -> Iterator[tuple[Term, Cause]]:
        if isinstance(node, Sym) and node in symbols:
            yield from ((other, (node, " should be ", other)) for other in symbols if other != node)

    def missing(node: Term) -> Iterator[tuple[Term, Cause]]:
        if (
            isinstance(node, Sym | t.Pow | t.Call | t.Div | t.Bind | t.Mul)
            and not shape(node)
            and not chances(node)
        ):
            for factor in (t.term(2), *symbols):
                yield factor * node, (node, " lacks a factor ", factor)
                yield node / factor, (node, " should be divided by ", factor)

    def changed(side: str, edit: Edit) -> Iterator[Mend]:
        for term, cause in _anywhere(getattr(claim, side), edit):
            yield Mend(replace(claim, **{side: term}), cause)  # type: ignore[arg-type]

    if level == Level.LETTER:
        for name in claim.right.free - claim.left.free:
            for other in symbols:
                right = substitute(claim.right, {name: other})
                yield Mend(replace(claim, right=right), (name, " should be ", other))
        return
    for edit in (_sign, _number, letter):
        yield from changed("right", edit)
    if level == Level.SLIP:
        return
    yield from changed("right", _extra)
    yield from changed("left", _dropped)
    for side, edit in (("right", _shifted), ("right", missing), ("left", _sign), ("left", _number)):
        yield from changed(side, edit)


def _anywhere(term: Term, edit: Edit, around: Term | None = None) -> Iterator[tuple[Term, Cause]]:
    for new, cause in edit(term):
        small = around and isinstance(term, Sym | t.Num)
        yield new, ("in ", around, ", ", *cause) if small and around else cause
    if isinstance(term, t.Prob | t.Moment | t.Index | Sym):
        return
    for place, child in enumerate(term.children()):
        if isinstance(term, t.Bind | t.Derivative) and child is term.var:
            continue
        setting = around if isinstance(term, t.Neg) else term
        for new, cause in _anywhere(child, edit, setting):
            count = iter(range(place, -10_000, -1))
            yield term.map(lambda old: old if next(count) else new), cause  # noqa: B023


def _short(term: Term) -> str:
    def mean(node: Term) -> Term | None:
        match node:
            case t.Div(t.Bind("sum", _, t.Range(_, size), t.Index(Sym(name), (_,))), n) if (
                n == size
            ):
                return Sym(f"{name}bar")
        return None

    text = str(replaced(term, mean))
    return text if len(text) <= 60 else text[:57] + "..."


def _sign(node: Term) -> Iterator[tuple[Term, Cause]]:
    if isinstance(node, t.Neg):
        yield node.term, ("the sign of ", node, " is wrong")
    elif isinstance(node, t.Add):
        for place, part in enumerate(node.terms):
            if not isinstance(part, t.Neg):
                terms = (*node.terms[:place], -part, *node.terms[place + 1 :])
                yield (
                    t.Add(terms),
                    (
                        *("in ", node, ", ") * isinstance(part, Sym | t.Num),
                        "the sign of ",
                        part,
                        " is wrong",
                    ),
                )
    elif (
        isinstance(node, t.Pow | t.Call)
        and not is_unknown(node)
        and getattr(node, "name", "exp") == "exp"
    ):
        power = node.exponent if isinstance(node, t.Pow) else node.args[0]
        flipped = t.Pow(node.base, -power) if isinstance(node, t.Pow) else t.Call("exp", (-power,))
        yield flipped, ("the exponent of ", node, " has the wrong sign")


def _number(node: Term) -> Iterator[tuple[Term, Cause]]:
    if isinstance(node, t.Num) and node.digits is None:
        for value in dict.fromkeys(
            (node.value - 1, node.value + 1, node.value * 2, node.value / 2)
        ):
            if value > 0 and value.denominator == 1:
                yield t.term(value), (node, " should be ", str(value))


def _removed(node: Term) -> Iterator[tuple[Term, Cause]]:
    if isinstance(node, t.Mul | t.Add):
        parts, join, kind = list(node.children()), t.mul, "factor"
        if isinstance(node, t.Add):
            join, kind = t.add, "term"
        for place, part in enumerate(parts):
            yield join(*parts[:place], *parts[place + 1 :]), (kind, " ", part)
    elif isinstance(node, t.Div):
        yield node.top, ("denominator ", node.bottom)
        yield 1 / node.bottom, ("factor ", node.top)
    elif isinstance(node, t.Pow):
        yield node.base, ("exponent of ", node)
    elif isinstance(node, t.Call) and node.name in ("log", "exp", "sqrt"):
        yield node.args[0], (node.name, " around ", node.args[0])


def _extra(node: Term) -> Iterator[tuple[Term, Cause]]:
    yield from ((new, ("the ", *what, " should not be there")) for new, what in _removed(node))
    if isinstance(node, t.Div):
        yield t.Div(node.bottom, node.top), (node, " is upside down")


def _dropped(node: Term) -> Iterator[tuple[Term, Cause]]:
    yield from (
        (new, ("the ", *what, " of the left side is dropped")) for new, what in _removed(node)
    )


def _shifted(node: Term) -> Iterator[tuple[Term, Cause]]:
    if isinstance(node, Sym | t.Add) and not shape(node):
        yield from ((new, (node, " should be ", new)) for new in (node - 1, node + 1, node**2))


def _density(claim: Claim) -> Term:
    match claim:
        case Claim(t.Prob((t.Rel(_, _, point),)), "~", t.Law() as law):
            return t.Density(law, point)
    return claim.right


class _Near:
    """A quick test of changed claims at the counterexample, before the checker is asked."""

    def __init__(self, claim: Claim, hypotheses: Sequence[Term], example: Counterexample) -> None:
        examples = [example, example.other] if example.other else [example]
        self.claim = claim
        self.known = {
            claim.left: [one.left for one in examples],
            _density(claim): [one.right for one in examples],
        }
        self.points = [
            {n: data.value(x) for n, x in one.point.items() if not n.endswith("()")}
            for one in examples
        ]
        if not chances(claim.left, claim.right) and None not in (example.left, example.right):
            # A counterexample is as simple as can be, and so hides many a difference.
            awkward = Points(hypotheses, (claim.left, claim.right)).draw(Random(0), "positive")
            if awkward and all(name in awkward for name in claim.variables):
                moved = {name: awkward[name] * fmpq(7, 8) for name in claim.variables}
                self.known, self.points = {}, [awkward, awkward | moved][: 1 + bool(moved)]
        self.values = cache(self._values)

    def within_budget(self, mends: Iterator[Mend], work: int) -> Iterator[Mend]:
        for one in mends:
            side = one.claim.right if one.claim.left is self.claim.left else one.claim.left
            work -= len(nodes(Term, side)) * (8 if side.has("integral", "inf") else 1)
            if work < 0:
                return
            yield one

    def _values(self, side: Term) -> list[Any] | None:
        """None where the side has no value on its own; empty where it is undefined."""
        if side in self.known and not shape(side):
            return [] if None in self.known[side] else [mpmathify(x) for x in self.known[side]]
        if chances(side) or shape(side) or not letters(side) <= self.points[0].keys():
            return None
        try:
            return [decimal(side, point, 8) for point in self.points]
        except ModelError:
            return []

    def agrees(self, claim: Claim) -> bool:
        left, right = self.values(claim.left), self.values(_density(claim))
        if left is None or right is None or claim.relation == "∝" and len(self.points) < 2:
            return True
        if not left or not right:
            return False
        one, other = (
            (left[0], right[0]) if len(left) == 1 else (left[0] * right[1], left[1] * right[0])
        )
        return bool(abs(one - other) <= 1e-4 * max(abs(one), abs(other)))
