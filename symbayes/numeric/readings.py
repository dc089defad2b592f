"""What a claim means where it is written loosely: rounded decimals, and limits left unstated."""

from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

from flint import arb

from symbayes.numeric.calculus import Calculus
from symbayes.numeric.trials import COARSE
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim, Verdict
from symbayes.terms.functions import ARITY
from symbayes.terms.numbers import TooLarge, Undefined
from symbayes.terms.scope import Budget, Scope, internal
from symbayes.terms.substitution import rewrite
from symbayes.terms.tree import Bind, Term

SOME_REALS = t.Array(tuple(t.term(Fraction(*pair)) for pair in ((2, 7), (3, 5), (8, 9))))
SOME_INDICES = t.Array(tuple(map(t.term, (1, 2, 3))))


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
                scope = Scope(point | balls, self.budget, Calculus(COARSE))
                ball = arb(scope.number(rounded))
                overlaps.append((ball - scope.number(exact)).contains(0))
                # A formula can magnify its rounding until anything agrees with it.
                telling |= 8 * ball.rad() < abs(ball.mid())
        return all(overlaps) and telling and 4 * len(overlaps) > len(self.points)


@dataclass
class Limits:
    """Gives limits to the binders that have none.

    Under a density of its variable, a binder runs over the support. Otherwise it is tried over
    a few points, as what holds for any limits holds for those. That such a trial fails is
    `decisive` only if the variable goes straight into arbitrary functions.
    """

    decisive: bool = True

    def __call__(self, term: Term) -> Term:
        return rewrite(term, self._stated)

    def _stated(self, node: Term) -> Term:
        if not isinstance(node, Bind) or node.domain != t.ANYWHERE or node.var.shape:
            return node
        var, kind = node.var, node.kind
        for factor in t.factors(node.body):
            if isinstance(factor, t.Density) and factor.point == var:
                family, args = factor.law.family, factor.law.args
                fitting = "sum" if family.discrete(args) else "integral"
                if kind == fitting and var.name not in factor.law.free:
                    return Bind(kind, var, family.domain(args), node.body)
        uses = [part for part in node.body.walk() if var.name in part.free]
        calls = [part for part in uses if isinstance(part, t.Call) and part.name not in ARITY]
        direct = all(arg == var or var.name not in arg.free for call in calls for arg in call.args)
        tested = any(isinstance(part, t.Rel | t.Derivative | t.Density) for part in uses)
        indexing = any(isinstance(part, t.Index) for part in uses)
        self.decisive &= bool(calls) and direct and not (tested or indexing)
        points = SOME_INDICES if indexing else SOME_REALS
        return Bind("sum" if kind == "integral" else kind, var, points, node.body)
