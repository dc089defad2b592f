"""An interval stretched over the whole line, so that its ends can be approached at any scale."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from flint import arb, ctx, fmpq

from symbayes.terms import numbers
from symbayes.terms.numbers import Imprecise, Number, Undefined
from symbayes.terms.tree import Sym, Term
from symbayes.terms.valuation import Valuation

Function = Callable[[Number], Number]
# Distances from the middle. The middle itself is avoided: formulas often have a hole there.
GRID = (0.3, 0.9, 1.6, 2.4, 3.4, 4.8, 7.0, 10.0, 15.0, 25.0, 45.0, 90.0, 200.0, 500.0, 1200.0)
EXTRA_BITS = 8192


class Diverges(Undefined):
    """An integral or a sum has no finite value."""


def tiny(bits: int) -> arb:
    return arb((1, -bits))


def along(body: Term, var: Sym, valuation: Valuation) -> Function:
    return lambda x: valuation.bind(var.name, x).number(body)


def endless(end: Any) -> bool:
    return isinstance(end, float)


@dataclass(frozen=True)
class Stretch:
    """x as an increasing function of u: the logistic between two ends, exp from one."""

    low: Any
    high: Any

    def at(self, f: Function, u: Any) -> tuple[Number, arb, arb]:
        """f(x), x and dx/du, with the bits that it takes to tell x from its end."""
        with ctx.workprec(ctx.prec + min(int(1.5 * abs(float(u))), EXTRA_BITS)):
            if endless(self.high):
                slope = arb(u).exp().mid()
                x = self.low + slope
            elif endless(self.low):
                slope = arb(-u).exp().mid()
                x = self.high - slope
            else:
                odds, width = arb(-abs(u)).exp(), self.high - self.low
                near = width * (odds / (1 + odds)).mid()
                x, slope = self.low + near if u < 0 else self.high - near, near / (1 + odds)
            return f(x), x, slope

    def scan(self, g: Callable[[float], Any]) -> dict[float, Any]:
        """g on the grid, in order, as far toward each end as it can be computed."""
        found = {}
        for side in (-1, 1):
            for distance in GRID:
                try:
                    found[side * distance] = g(side * distance)
                except Imprecise:
                    if distance < 10:
                        raise
                    break
        return dict(sorted(found.items()))

    def crossings(self, f: Function, bits: int) -> Iterator[arb]:
        """Balls around the changes of sign that the grid shows."""
        values = self.scan(lambda u: self.at(f, u)[0])
        clear = [u for u, y in values.items() if y > 0 or y < 0]
        for u, v in pairwise(clear):
            if (values[u] > 0) != (values[v] > 0):
                yield self.crossing(f, arb(u), arb(v), bits)

    def sole_crossing(self, f: Function, bits: int) -> arb | None:
        """That of a monotone function, which is followed outward only until its sign changes."""
        first = numbers.sign(self.at(f, 0.1)[0])
        inner = {-1: 0.1, 1: 0.1}
        for distance in GRID:
            for side in inner:
                with suppress(Imprecise):
                    if numbers.sign(self.at(f, side * distance)[0]) != first:
                        return self.crossing(f, arb(inner[side]), arb(side * distance), bits)
                    inner[side] = side * distance
        return None

    def crossing(self, f: Function, u: arb, v: arb, bits: int) -> arb:
        """By false position, with the Illinois rule, and halving when that is slow."""
        (fu, x, _), (fv, y, _) = self.at(f, u), self.at(f, v)
        rising, halve, widths = fv > 0, False, [abs(v - u)] * 3
        for _ in range(8 * bits + 200):
            if abs(x - y) < tiny(bits) * abs(x) or abs(u - v) < tiny(2 * bits + 40):
                break
            share = arb(0.5) if halve else arb(fv).mid() / (arb(fv).mid() - arb(fu).mid())
            w = (v + (u - v) * share).mid()
            try:
                fw, z, slope = self.at(f, w)
                side = numbers.sign(fw)
            except Imprecise:
                side, (_, z, slope) = 0, self.at(lambda x: x, w)
            if side == 0:  # on the root, as far as f can tell: look just to each side
                step = (tiny(bits + 2) * (abs(z) / slope).min(1) + tiny(2 * bits + 40)).mid()
                (fu, x, _), (fv, y, _) = self.at(f, w - step), self.at(f, w + step)
                if numbers.sign(fu) * numbers.sign(fv) >= 0:
                    raise Imprecise("the function is too flat for its root to be found")
                break
            if (side > 0) == rising:
                fu = fu / 2
            else:
                u, fu, x, rising = v, fv, y, not rising
            v, fv, y = w, fw, z
            widths.append(abs(v - u))
            halve = not widths[-1] < widths[-4] / 2
        return x.union(y)


def stretches(points: list[Any]) -> list[Stretch]:
    """From each point to the next. The whole line is cut at 0."""
    if len(points) == 2 and all(map(endless, points)):
        points = [points[0], fmpq(0), points[1]]
    return [Stretch(low, high) for low, high in pairwise(points)]


def summit(g: Callable[[float], arb], grid: dict[float, arb]) -> tuple[float, float, arb]:
    """The place, width and height of the highest peak of |g|, from the best point of the grid."""
    height = {u: y.abs_lower() for u, y in grid.items()}
    places = list(grid)
    k = max(range(len(places)), key=lambda k: height[places[k]])
    left, top, right = places[max(k - 1, 0)], places[k], places[min(k + 1, len(places) - 1)]
    while min(height[left], height[right]) * 8 < height[top] and right - left > 1e-14 * abs(top):
        far = left if top - left > right - top else right
        probe = top + 0.38 * (far - top)
        height[probe] = g(probe).abs_lower()
        if height[probe] > height[top]:
            left, top, right = (left, probe, top) if far == left else (top, probe, right)
        else:
            left, right = (probe, right) if far == left else (left, probe)
    return top, right - left, height[top]
