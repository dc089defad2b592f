"""Integrals, endless sums and derivatives, as balls whose radius estimates their error."""

from dataclasses import dataclass

from flint import arb

from symbayes.numeric.calculus.integrals import integral
from symbayes.numeric.calculus.series import series
from symbayes.numeric.calculus.stretch import Diverges, along, tiny
from symbayes.terms import tree as t
from symbayes.terms.memory import recent
from symbayes.terms.numbers import Number, TooLarge, Undefined
from symbayes.terms.shapes import shape
from symbayes.terms.valuation import Valuation

__all__ = ["Calculus", "Diverges", "needs_calculus"]

MOST_NESTED = 2  # more would only use up the budget


@dataclass(frozen=True)
class Calculus:
    """What `evaluate` delegates to. It aims at a relative error of 2^-bits."""

    bits: int

    @property
    def precision(self) -> int:
        """To work at: differences and extrapolation use up more bits than they deliver."""
        return 3 * self.bits + 64

    def __call__(self, term: t.Term, valuation: Valuation) -> Number:
        match term:
            case t.Derivative(body, var, at) if not (var.shape or shape(body)):
                return self._slope(term, valuation, valuation.number(at))
            case t.Bind("integral" | "sum" as kind, var, t.Range() as ends, body) if not shape(
                body
            ):
                if _depth(term) > MOST_NESTED:
                    raise TooLarge(
                        f"at most {MOST_NESTED} integrals are computed within each other"
                    )
                return (integral if kind == "integral" else series)(
                    body, var, ends, valuation, self.bits
                )
        raise TooLarge(
            "only scalar integrals, sums and derivatives over stated limits are computed"
        )

    def _slope(self, term: t.Derivative, valuation: Valuation, x: Number) -> Number:
        f = along(term.body, term.var, valuation)
        step = tiny(self.bits // 2 + 16) * (1 if arb(x).contains(0) else arb(x).abs_lower().min(1))
        here, rises = f(x), []
        for h in (step, step / 4):
            rises.append(((f(x + h) - here) / h, (here - f(x - h)) / h))
        (right, left), (nearer_right, nearer_left) = rises
        # Where there is a derivative, the slopes on the two sides draw together.
        if abs(nearer_right - nearer_left) > abs(right - left) / 2:
            raise Undefined("there is no derivative here")
        slope = arb(nearer_right + nearer_left) / 2
        return slope + arb(0, abs(slope - (right + left) / 2).abs_upper())


@recent
def _depth(term: t.Term) -> int:
    """How many integrals lie one within the other, each depending on the last one's variable."""
    if not (isinstance(term, t.Bind) and term.kind == "integral"):
        return 0
    return 1 + max((_depth(n) for n in term.body.walk() if term.var.name in n.free), default=0)


def needs_calculus(term: t.Term) -> bool:
    """Whether it may; a density is taken to, if it hides a normalising sum or integral."""
    for node in term.walk():
        match node:
            case t.Derivative() | t.Bind("integral") | t.Bind(_, _, t.Const()):
                return True
            case t.Bind(_, _, t.Range(low, high)) if t.INF in (-low, high):
                return True
            case t.Density(law, point) if needs_calculus(law.family.density(law.args, point)):
                return True
    return False
