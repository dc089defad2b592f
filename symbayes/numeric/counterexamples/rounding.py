"""Whether the rounding of written decimals explains why the sides of a claim differ."""

from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

from flint import arb

from symbayes.numeric.calculus import Calculus
from symbayes.numeric.counterexamples.trials import COARSE
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim, Verdict
from symbayes.terms.numbers import TooLarge, Undefined
from symbayes.terms.substitution import rewrite
from symbayes.terms.tree import Term
from symbayes.terms.valuation import Budget, Valuation, internal


def is_literal(term: Term) -> bool:
    """Whether it is one written number, perhaps with a sign, a per cent or a power of ten."""
    ten = t.term(10)
    match term:
        case t.Neg(inner) | t.Bracket(inner):
            return is_literal(inner)
        case t.Div(top, t.Num(100)):
            return isinstance(top, t.Num) and top.digits is not None
        case t.Mul((first, t.Pow(base, _))) if base == ten:
            return is_literal(first)
    return isinstance(term, t.Num)


def blurred(term: Term, balls: dict[str, Any], units: Fraction, integers: bool = False) -> Term:
    """With each rounded number as a symbol, whose ball of so many last `units` goes in `balls`.

    Within a formula a number of one digit, like 0.5, is meant exactly. `integers` says that a
    whole number on its own may be rounded too, at its last digit that is not 0.
    """
    alone = is_literal(term)
    first = next((node for node in term.walk() if isinstance(node, t.Num)), None)

    def blur(node: Term) -> Term:
        if not isinstance(node, t.Num) or alone and node != first:
            return node
        if node.digits is not None:
            written = Decimal(node.digits.replace(",", "."))
        elif alone and integers and node.value.denominator == 1:
            written = Decimal(int(node.value)).normalize()
        else:
            return node
        _, digits, exponent = written.as_tuple()
        if len(digits) < 2 and not alone:
            return node
        scale = node.value / Fraction(written) if written else Fraction(1)
        radius = units * abs(scale) * Fraction(10) ** int(exponent)
        name = f"rounded {len(balls)}"
        balls[name] = arb(internal(node.value), internal(radius))
        return t.Sym(name)

    return rewrite(term, blur)


def _has_decimals(term: Term) -> bool:
    return any(isinstance(node, t.Num) and node.digits for node in term.walk())


@dataclass(frozen=True)
class Rounding:
    """A claim of `=` or `≈` that is not exactly true, and some points to look at it in."""

    claim: Claim
    points: list[dict[str, Any]]
    budget: Budget

    def excuse(self, symbolic: bool) -> tuple[Verdict, str] | None:
        """The verdict and its reason, if the difference is no ground to refute it."""
        left, right = self.claim.left, self.claim.right
        if is_literal(left) and (not is_literal(right) or self._covers(right, left)):
            left, right = right, left
        if self._covers(left, right) or not _has_decimals(right) and self._covers(right, left):
            return Verdict.NUMERIC, "the sides agree to the digits shown"
        if self._covers(left, right, generously=True):
            return Verdict.UNCHECKED, "the sides differ by what rounding on the way may explain"
        stated = is_literal(right) or _has_decimals(right)
        if self.claim.relation == "≈" and (symbolic or not stated):
            return Verdict.UNCHECKED, "it is an approximation of no stated accuracy"
        return None

    def _covers(self, exact: Term, rounded: Term, generously: bool = False) -> bool:
        """Whether one side is the other rounded; `generously`, cut off, from rounded inputs."""
        balls: dict[str, Any] = {}
        half, alone = Fraction(1, 2), is_literal(rounded)
        rounded = blurred(rounded, balls, half * (1 + generously), self.claim.relation == "≈")
        exact = blurred(exact, balls, half) if generously and not is_literal(exact) else exact
        overlaps, telling = [], generously or alone
        for point in self.points if balls else ():
            with suppress(Undefined, TooLarge):
                valuation = Valuation(point | balls, self.budget, Calculus(COARSE))
                ball = arb(valuation.number(rounded))
                overlaps.append((ball - valuation.number(exact)).contains(0))
                # A formula can magnify its rounding until anything agrees with it.
                telling |= 8 * ball.rad() < abs(ball.mid())
        return all(overlaps) and telling and 4 * len(overlaps) > len(self.points)
