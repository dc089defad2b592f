"""One trial of a claim: both sides at one point, or for a proportion at two."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from flint import arb, ctx

from symbayes.numeric.calculus import Calculus, Diverges
from symbayes.numeric.calculus.stretch import tiny
from symbayes.numeric.points.drawing import Point
from symbayes.terms import numbers
from symbayes.terms.claim import Claim
from symbayes.terms.matrices import pairs
from symbayes.terms.numbers import Imprecise, TooLarge, Undefined
from symbayes.terms.valuation import Budget, Valuation, related

FINE, COARSE = 176, 36  # bits: integrals are done finely at one point only


class Outcome(Enum):
    AGREES = auto()
    VANISHES = auto()  # both sides are exactly 0
    FAILS = auto()
    DIVERGES = auto()  # on one side only
    UNDEFINED = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Trial:
    """`sides` holds the two values at each of `points`; one that diverges is None."""

    outcome: Outcome
    points: tuple[Point, ...]
    sides: tuple[tuple[Any, Any], ...] = ()
    cause: str = ""


def trial(claim: Claim, points: tuple[Point, ...], bits: int, budget: Budget) -> Trial:
    """The sides agree if they cannot be told apart, and are known to about so many bits."""
    calculus = Calculus(bits)
    with ctx.workprec(calculus.precision):
        try:
            sides = tuple(_sides(claim, Valuation(point, budget, calculus)) for point in points)
            if any(value is None for pair in sides for value in pair):
                return Trial(Outcome.DIVERGES, points, sides, "one side diverges")
            cause = _fault(claim.relation, sides, bits * 7 // 8)
        except Undefined as error:
            return Trial(Outcome.UNDEFINED, points, cause=error.cause)
        except TooLarge as error:
            return Trial(Outcome.UNKNOWN, points, cause=error.cause)
    if cause:
        return Trial(Outcome.FAILS, points, sides, cause)
    vanishes = any(all(numbers.is_zero(x) for both in pairs(*pair) for x in both) for pair in sides)
    return Trial(Outcome.VANISHES if vanishes else Outcome.AGREES, points, sides)


def _sides(claim: Claim, valuation: Valuation) -> tuple[Any, Any]:
    values = []
    for side in (claim.left, claim.right):
        try:
            values.append(valuation(side))
        except Diverges:
            values.append(None)
    if all(value is None or isinstance(value, float) for value in values):
        raise Undefined("neither side is finite")
    return values[0], values[1]


def _fault(relation: str, sides: tuple[tuple[Any, Any], ...], bits: int) -> str:
    if relation == "∝":
        return _disproportion(sides, bits)
    op, doubt = "==" if relation in ("=", "≈") else relation, None
    for left, right in pairs(*sides[0]):
        try:
            if not _related(op, left, right, bits):
                return "the two sides differ" if op == "==" else "the inequality fails"
        except Imprecise as error:
            doubt = error
    if doubt:
        raise doubt
    return ""


def _related(op: str, left: Any, right: Any, bits: int) -> bool:
    try:
        return related(op, left, right)
    except Imprecise:
        size = max(arb(left).abs_lower(), arb(right).abs_lower())
        if "=" in op and abs(left - right) <= tiny(bits) * (size if size > 0 else 1):
            return True
        raise


def _disproportion(sides: tuple[tuple[Any, Any], ...], bits: int) -> str:
    for left, right in sides:
        signs = [numbers.sign(numbers.real(value)) for value in (left, right)]
        if signs[0] != signs[1]:
            return "one side is 0 and the other is not" if 0 in signs else "the signs differ"
    (a, b), (c, d) = sides[0], sides[-1]
    return "" if _related("==", a * d, c * b, bits) else "the ratio of the sides is not constant"
