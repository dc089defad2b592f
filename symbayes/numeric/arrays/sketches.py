"""A costly density as polynomials, so that its tails, peaks and levels cost no more integrals."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, chebyshev

from symbayes.numeric.arrays import EPSILON, Array, ranges
from symbayes.numeric.arrays.roots import Measured

# (where, the log of a density below which less accuracy will do) -> log-densities and their errors
Logs = Callable[[Array, Array], tuple[Array, Array]]
FIRST = (-2.2, -1.1, 0.0, 1.1, 2.2)  # the first pieces, in asinh of the distance from the centre
SHORTEST, MOST = 0.1, 40  # of a piece, and of the pieces that are tried
GAPS = 4  # the most that are worth an integral each
SMALL = 0.003  # the least tail that needs every digit


class Piece(NamedTuple):
    """`height` is the density of the coordinate. In a gap there is none, but only a mass."""

    low: float
    high: float
    mass: float
    error: float  # of the mass
    height: Any = None


class Sketch:
    """Pieces that cover the support. There are none unless their masses add up to 1.

    `ends` are those of the support, and `body` holds about two thirds of the mass. Where no
    polynomial fits, as at a pole, `between` gives the mass.
    """

    def __init__(
        self,
        f: Logs,
        between: Callable[[float, float], Measured] | None,
        ends: tuple[float, float],
        body: Array,
        tolerance: float,
    ) -> None:
        self.ends, self.tolerance = ends, tolerance
        u = ranges.locate(body, *ends)
        self.centre, self.scale = u.mean(), np.ptp(u)
        self.pieces = sorted(self._fitted(f)) if 0 < self.scale < np.inf else []
        edges = [-np.inf, *(end for piece in self.pieces for end in piece[:2]), np.inf]
        gaps = [pair for pair in zip(edges[::2], edges[1::2], strict=True) if pair[0] < pair[1]]
        if between and self.pieces and len(gaps) <= GAPS:
            for gap in gaps:
                x = np.where(np.isinf(gap), gap, self._placed(np.array(gap))[0])
                self.pieces.append(Piece(*gap, *between(*x)))
            gaps = []
        mass, self.error = self._mass(-np.inf, np.inf)
        if gaps or not abs(mass - 1) < self.error + tolerance < 1e-4:
            self.pieces, self.error = [], np.inf

    def __bool__(self) -> bool:
        return bool(self.pieces)

    def logs(self, x: Array) -> tuple[Array, Array]:
        """The log-density and its error; NaN where no piece gives it well."""
        at, (heights, errors) = self._located(x), np.full((2, len(x)), np.nan)
        for low, high, _, error, height in self.pieces:
            if height is not None and (own := (at >= low) & (at <= high)).any():
                heights[own] = height(at[own])
                errors[own] = error / (high - low) / heights[own]
        return np.where(self._serves(errors), np.log(heights) - self._placed(at)[1], np.nan), errors

    def tail(self, x: float, upper: bool) -> Measured | None:
        """The log of the mass on one side of x, and its error, if the pieces give it well."""
        at = self._located(np.clip(x, *self.ends))
        mass, error = self._mass(at, np.inf) if upper else self._mass(-np.inf, at)
        return (np.log(mass), error / mass) if mass and self._serves(error / mass) else None

    def _serves(self, error: Array) -> Array:
        """Whether an integral of its own would not be much better."""
        return (error > 0) & (error < min((self.error + self.tolerance) / SMALL, 1e-3))

    def _placed(self, at: Array) -> tuple[Array, Array]:
        """The points, and the log of the Jacobian."""
        placed = ranges.place(self.centre + self.scale * np.sinh(at), *self.ends)
        return placed.x, placed.log_jacobian + np.log(self.scale * np.cosh(at))

    def _located(self, x: Array) -> Array:
        return np.arcsinh((ranges.locate(x, *self.ends) - self.centre) / self.scale)

    def _mass(self, start: float, end: float) -> Measured:
        mass = error = 0.0
        for piece in self.pieces:
            low, high = max(start, piece.low), min(end, piece.high)
            if (low, high) == piece[:2]:
                mass, error = mass + piece.mass, error + piece.error
            elif low < high and piece.height is not None:
                mass, error = mass + piece.height.integ(lbnd=low)(high), error + piece.error
            elif low < high:
                error += piece.mass + piece.error
        return mass, error

    def _fitted(self, f: Logs) -> list[Piece]:
        """From the centre outward until the tails are slight, halving what does not fit."""
        nodes = (chebyshev.chebpts1(4 - 2 * round(np.log10(self.tolerance))) + 1) / 2
        pieces, waiting, tried = [], list(zip(FIRST, FIRST[1:], strict=False)), 0
        reached, slight = {0: FIRST[0], -1: FIRST[-1]}, self.tolerance * SMALL * 10
        while waiting and (tried := tried + len(waiting)) <= MOST:
            at = np.array([low + (high - low) * nodes for low, high in waiting])
            x, slopes = self._placed(at)
            found = f(x.ravel(), np.log(SMALL) - slopes.ravel())
            logs, errors = (values.reshape(at.shape) for values in found)
            spans, waiting = waiting, []
            for k, (low, high) in enumerate(spans):
                heights = np.exp(logs[k] + slopes[k])
                for side, end in ((0, low), (-1, high)):
                    if end == reached.get(side) and heights[side] < slight:
                        beyond = sorted((reached.pop(side), end * np.inf))
                        pieces.append(Piece(beyond[0], beyond[1], 0.0, heights[side]))
                    elif end == reached.get(side):
                        # No further than it takes at the present fall: far out, integrals are hard.
                        z, near = np.sinh(np.abs(at[k])), -5 if side else 4
                        fall = np.log(heights[near] / heights[side]) / (z[side] - z[near])
                        needed = np.arcsinh(z[side] + (2 + np.log(heights[side] / slight)) / fall)
                        further = min(1.7 * abs(end), needed) if fall > 0 else 1.7 * abs(end)
                        reached[side] = further = np.sign(end) * further
                        waiting.append((min(end, further), max(end, further)))
                if not np.isfinite(heights).all():
                    continue
                height: Any = Chebyshev.fit(at[k], heights, len(nodes) - 1, domain=[low, high])
                # The points themselves are rounded.
                shifts = EPSILON * np.abs(height.deriv()(at[k]) * x[k]) / np.exp(slopes[k])
                noise = np.mean(heights * (errors[k] + 8 * EPSILON) + np.fmin(shifts, heights))
                if (misfit := 2 * np.abs(height.coef[-2:]).max()) < slight + noise:
                    mass = height.integ(lbnd=low)(high)
                    pieces.append(Piece(low, high, mass, (misfit + noise) * (high - low), height))
                elif high - low > 2 * SHORTEST:
                    waiting += [(low, (low + high) / 2), ((low + high) / 2, high)]
        return pieces
