"""Integrals in one variable, by a double exponential rule centred on the peak of each piece."""

import math
from itertools import pairwise

from flint import arb, fmpq

from symbayes.numeric.calculus.landmarks import landmarks
from symbayes.numeric.calculus.stretch import (
    Diverges,
    Function,
    Stretch,
    along,
    stretches,
    summit,
    tiny,
)
from symbayes.terms.numbers import Imprecise, Number, TooLarge
from symbayes.terms.tree import Call, Range, Sym, Term
from symbayes.terms.valuation import Valuation, related

FARTHEST = 1e7  # in the logarithm of the distance from an end


def integral(body: Term, var: Sym, ends: Range, valuation: Valuation, bits: int) -> Number:
    low, high = valuation(ends.low), valuation(ends.high)
    if related("==", low, high):
        return fmpq(0)
    if related(">", low, high):
        return -integral(body, var, Range(ends.high, ends.low), valuation, bits)
    f = along(body, var, valuation)
    cuts = stretches(landmarks(body, var, low, high, valuation, bits))
    pieces: list[_Piece] = []
    spare = 0 if waves(body, var) else 12
    while cuts:
        piece = _Piece(f, cuts.pop(), waves(body, var))
        if spare and (valley := piece.valley(bits)) is not None:
            cuts += stretches([piece.stretch.low, valley, piece.stretch.high])
            spare -= 1
        else:
            pieces.append(piece)
    tolerance = tiny(bits) * max(piece.mass.mid() for piece in pieces)
    return sum((piece.integral(tolerance, bits) for piece in pieces), arb(0))


def waves(body: Term, var: Sym) -> bool:
    """Whether it may swing for ever, so that a few far values say nothing of its limit."""
    calls = (node for node in body.walk() if isinstance(node, Call) and var.name in node.free)
    return any(call.name in ("sin", "cos", "floor") for call in calls)


def never_falls(sizes: list[arb]) -> bool:
    return all(abs(b) >= abs(a) * (1 - tiny(50)) and abs(a) > 0 for a, b in pairwise(sizes))


class _Piece:
    """A stretch on which the integrand is smooth. g(u) du is f(x) dx."""

    def __init__(self, f: Function, stretch: Stretch, swings: bool) -> None:
        self.f, self.stretch = f, stretch
        self.grid = stretch.scan(self.g)
        places = list(self.grid)
        for last in (places[2::-1], places[-3:]):
            if abs(last[-1]) >= 45 and never_falls([self.grid[u] for u in last]):
                if swings:
                    raise TooLarge("the integrand does not die away")
                raise Diverges("the integral diverges")
        self.centre, width, height = summit(self.g, self.grid)
        self.width = min(width or 1.5, 1.5)
        self.mass = height * self.width

    def g(self, u: float | arb) -> arb:
        value, _, slope = self.stretch.at(self.f, u)
        return slope * value

    def valley(self, bits: int) -> Number | None:
        """A place between the peak and a second narrow one, if the grid shows one that counts."""
        places = list(self.grid)
        for near in zip(places, places[1:], places[2:], strict=False):
            before, here, after = (abs(self.grid[u]) for u in near)
            if here > before and here > after and not near[0] < self.centre < near[2]:
                top, width, height = summit(self.g, {u: self.grid[u] for u in near})
                if width < 1 and height * width > tiny(bits) * self.mass:
                    between = near[0] if top > self.centre else near[2]
                    return self.stretch.at(arb, between)[1].mid().fmpq()
        return None

    def _reach(self, side: int, tolerance: arb) -> tuple[float, float, arb]:
        """How far on one side there is known to be mass, where it is known to have ended, and
        what may lie beyond that.
        """

        def beyond(u: float) -> arb:
            return self.grid[u].abs_upper() * (1 + abs(u - self.centre))

        places = sorted((u for u in self.grid if side * (u - self.centre) >= 0), reverse=side < 0)
        while beyond(places[-1]) > tolerance / 16 and abs(places[-1]) < FARTHEST:
            try:
                self.grid[2 * places[-1]] = self.g(2 * places[-1])
            except Imprecise:
                break
            places.append(2 * places[-1])
        full = max((k for k, u in enumerate(places) if beyond(u) > tolerance / 16), default=-1)
        end = places[min(full + 1, len(places) - 1)]
        if abs(end) >= FARTHEST:
            raise TooLarge("the integral converges too slowly, if at all")
        known = places[full] if full >= 0 else self.centre
        return self._time(known), self._time(end), beyond(end)

    def _time(self, u: float) -> float:
        return math.asinh(abs(u - self.centre) / self.width)

    def integral(self, tolerance: arb, bits: int) -> arb:
        """The trapezoidal rule in t, where u = centre + width sinh t, with ever shorter steps."""
        if self.mass == 0:  # nothing is known but bounds
            return arb(0, sum(y.abs_upper() * (1 + abs(u)) for u, y in self.grid.items()))
        reaches = {side: self._reach(side, tolerance) for side in (-1, 1)}
        left_out = sum(reach[2] for reach in reaches.values())
        if left_out > self.mass.max(tolerance):
            raise TooLarge("the integrand is not seen to die away")
        if self.mass < tolerance / 1024 and not any(reach[0] for reach in reaches.values()):
            return arb(0, (left_out + 64 * self.mass).abs_upper())
        total, estimate = self._node(0), arb(0)
        for level in range(1, bits.bit_length() + 5):
            step, before = 0.5**level, estimate
            for side, (known, end, _) in reaches.items():
                for k in range(1, int(end / step) + 1, 1 if level == 1 else 2):
                    total += (part := self._node(side * k * step))
                    if k * step > known and abs(part) < tolerance / 64:
                        break
            estimate = total * step
            change = abs(estimate.mid() - before.mid())
            if level > 2 and change < 4 * tolerance + 2 * estimate.rad() + left_out:
                return estimate + arb(0, (change + left_out + tolerance / 8).abs_upper())
        raise TooLarge("the integral does not settle: it may have a pole, or swing too fast")

    def _node(self, time: float) -> arb:
        sinh, cosh = arb(time).sinh_cosh()
        return self.g((self.centre + self.width * sinh).mid()) * cosh * self.width
