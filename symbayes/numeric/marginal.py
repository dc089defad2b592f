"""The law of one quantity, by quadrature: its density, quantiles, mode and intervals."""

from bisect import bisect_left
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, chebyshev

from symbayes.errors import ModelError
from symbayes.language.model import Declaration
from symbayes.language.queries import without_data
from symbayes.numeric.arrays import EPSILON, Array
from symbayes.numeric.arrays.operations import ROUNDING
from symbayes.numeric.arrays.roots import Measured, crossing, summit
from symbayes.numeric.arrays.weights import quantiles
from symbayes.numeric.integration.posterior import conditioned
from symbayes.numeric.measured import Log
from symbayes.numeric.questions import bearing, exactly, scalars
from symbayes.numeric.sampling.runs import rough_draws
from symbayes.numeric.targets.target import Unsolved, is_continuous
from symbayes.terms.functions import both
from symbayes.terms.tree import Term

NODES = 33


class _Patch(NamedTuple):
    """A short stretch on which a polynomial is the density, so that roots cost no integrals."""

    low: float
    high: float
    upper: bool  # which tail it gives
    density: Any
    density_error: float
    tail: Any
    tail_error: float


class Marginal:
    def __init__(
        self, declaration: Declaration, term: Term, prior: bool = False, digits: int = 13
    ) -> None:
        scalars(term)
        declaration = without_data(declaration) if prior else declaration
        self.term, self.digits = term, digits
        self.posterior = conditioned(
            declaration, bearing(declaration, declaration.data, term), digits
        )
        self._patches: list[_Patch] = []
        self._integrated = cache(self._integrate_tail)
        self.continuous = is_continuous(declaration, term)

    @cached_property
    def _draws(self) -> tuple[Array, Array]:
        """Rough values with weights, which say where to look."""
        self.posterior.mass  # noqa: B018 (it refuses an improper posterior)
        return rough_draws(self.posterior.declaration, self.term)

    def _guess(self, *levels: float) -> Array:
        return quantiles(*self._draws, levels)

    @np.errstate(all="ignore")
    def span(self) -> tuple[float, float]:
        """A range to plot over: all but the far tails, and no more than the body can bear."""
        low, lower, upper, high = self._guess(0.001, 0.1, 0.9, 0.999)
        low, high = max(low, lower - 2 * (upper - lower)), min(high, upper + 2 * (upper - lower))
        least, most = np.min(self._draws[0]), np.max(self._draws[0])
        margin = (high - low) / 20
        return float(max(low - margin, least)), float(min(high + margin, most))

    @np.errstate(all="ignore")
    def density(self, points: Array) -> Array:
        """The density, or the mass of a discrete quantity, at each point.

        Where each point costs a multiple integral, a long list is interpolated, to five digits.
        """
        points = np.asarray(points, float)
        if self.continuous and points.size > 2 * NODES and np.ptp(points) and self._costly:
            x = points.min() + np.ptp(points) * (chebyshev.chebpts2(NODES) + 1) / 2
            logs = Marginal(self.posterior.declaration, self.term, digits=6).log_density(x)[0]
            if np.isfinite(logs).all():
                fitted = Chebyshev.fit(x, logs, NODES - 1)
                if np.abs(fitted.coef[-4:]).max() < 3e-6:
                    return np.exp(fitted(points))
        return np.exp(self.log_density(points.ravel())[0]).reshape(points.shape)

    @property
    def _costly(self) -> bool:
        try:
            return self.posterior.along(self.term).costly
        except Unsolved:
            return True

    def log_density(self, points: Array) -> tuple[Array, Array]:
        try:
            return self.posterior.densities(self.term, points)
        except Unsolved:
            values, errors = np.array([self._from_windows(point) for point in points]).T
            return values, errors

    def _from_windows(self, point: float) -> Log:
        """From the chance of lying near the point, extrapolated to no distance."""
        reach = np.diff(self._guess(0.3, 0.7))[0] / 64
        chances = [self._between(point - k * reach, point + k * reach) for k in (1, 2, 3)]
        if chances[0].value == -np.inf:
            return chances[0]
        heights = [np.exp(c.value - chances[0].value) / k for k, c in enumerate(chances, 1)]
        fine, coarse = np.dot(heights, [1.5, -0.6, 0.1]), np.dot(heights, [4 / 3, -1 / 3, 0])
        error = abs(fine - coarse) + 3 * chances[0].error + 4 * EPSILON * abs(point) / reach
        return Log(chances[0].value + np.log(abs(fine) / (2 * reach)), error)

    def _between(self, low: float, high: float) -> Log:
        return self.posterior.chance(both(self.term > exactly(low), self.term <= exactly(high)))

    def _integrate_tail(self, x: float, upper: bool) -> Log:
        return self.posterior.chance(self.term > exactly(x) if upper else self.term <= exactly(x))

    def _tail(self, x: float, upper: bool) -> Log:
        for patch in self._patches:
            if patch.low <= x <= patch.high and patch.upper == upper:
                return Log(np.log(patch.tail(x)), patch.tail_error / patch.tail(x))
        return self._integrated(x, upper)

    def _height(self, x: float) -> Log:
        for patch in self._patches:
            if patch.low <= x <= patch.high:
                return Log(np.log(patch.density(x)), patch.density_error / patch.density(x))
        return Log(*np.ravel(self.log_density(np.array([x]))))

    def _patch(self, low: float, high: float, upper: bool) -> None:
        """Keeps one, if it accounts for the tails at both ends nearly as well as they are known."""
        x = (low + high) / 2 + (high - low) / 2 * chebyshev.chebpts1(min(self.digits, 13) + 4)
        try:
            logs, errors = self.posterior.densities(self.term, x)
        except Unsolved:
            return
        if not (np.isfinite(logs).all() and (np.diff(x) > 0).all()):
            return
        density: Any = Chebyshev.fit(x, np.exp(logs), len(x) - 1, domain=[low, high])
        doubt = 2 * np.abs(density.coef[-2:]).max() + np.mean(np.exp(logs) * errors)
        outer, inner = (high, low) if upper else (low, high)
        (least, error), (most, other) = (
            map(float, self._integrated(end, upper).exp()) for end in (outer, inner)
        )
        tail = least + density.integ(lbnd=outer) * (-1 if upper else 1)
        added = doubt * (high - low) + abs(tail(inner) - most)
        if least > 0 and added < 2 * (error + other) + self.posterior.tolerance * least:
            self._patches.append(_Patch(low, high, upper, density, doubt, tail, error + added))

    def quantile(self, level: float) -> Measured:
        """The least value whose distribution function reaches the level."""
        upper = level > 0.5  # the smaller tail has more digits

        def excess(x: float) -> Measured:
            tail = self._tail(x, upper)
            gap = tail.value - np.log(1 - level if upper else level)
            return -gap if upper else gap, tail.error + EPSILON

        def reached(x: float) -> bool:
            value, error = excess(x)
            return value >= -error

        # A quantity that is continuous in part may still have a value with a mass of its own.
        (guess,), values = self._guess(level), self._draws[0]
        if (atoms := [guess] * int((values == guess).sum() > 1)) or not self.continuous:
            atoms = atoms if self.continuous else self._atoms()
            for atom in atoms[bisect_left(atoms, True, key=reached) :][:1]:
                if not reached(atom - 1e-12 * (abs(atom) or 1)):
                    return atom, 0.0
        if not self.continuous:
            raise ModelError(f"the {level:g} quantile of {self.term} is too far out to be found")
        margin = min(0.4 * level, 0.4 * (1 - level), 0.04)
        low, high = self._guess(level - margin, level + margin)
        step = (high - low) or np.ptp(self._guess(0.1, 0.9)) or 1.0
        at_low, at_high = excess(low)[0], excess(high)[0]
        while at_low >= 0 or at_high < 0:
            if not abs(step := step * 3) < 1e150:
                raise ModelError(
                    f"the {level:g} quantile of {self.term} is beyond the range of a float"
                )
            if at_low >= 0:
                (high, at_high), low = (low, at_low), low - step
                at_low = excess(low)[0]
            else:
                (low, at_low), high = (high, at_high), high + step
                at_high = excess(high)[0]
        self._patch(low, high, upper)
        return crossing(excess, low, high, at_low, at_high)

    def _atoms(self) -> Array:
        """The values of a discrete quantity that matter: those drawn, and whole numbers between."""
        seen = np.unique(self._draws[0])
        low, high = self._guess(1e-4, 1 - 1e-4)
        whole = (seen % 1 == 0).all() and high - low < 10**5
        return np.union1d(seen, np.arange(low - 1, high + 2)) if whole else seen

    @cached_property
    def _profile(self) -> tuple[Array, Array, Array]:
        """Points that follow the mass and reach past it, with their log-densities and errors."""
        inner = self._guess(1e-6, 1e-3, *np.linspace(0.01, 0.99, 25), 1 - 1e-3, 1 - 1e-6)
        ends = np.min(self._draws[0]), np.max(self._draws[0])
        beyond = np.ptp(inner[1:-1])
        x = np.unique(np.r_[inner, ends, ends[0] - beyond, ends[1] + beyond])
        return x, *self.log_density(x)

    def _edge(self, inside: float, outside: float) -> float:
        """The end of the support between two points, as the simplest number that it can be."""
        for _ in range(16):
            x = np.linspace(inside, outside, 18)
            last = min(np.flatnonzero(self.log_density(x[:-1])[0] > -np.inf).max(initial=0), 16)
            inside, outside = x[last], x[last + 1]
        slack = 2 * ROUNDING * abs(inside)  # within which a comparison takes its sides as equal
        low, high = min(inside, outside) - slack, max(inside, outside) + slack
        return next((r for k in range(-20, 20) if low <= (r := round(inside, k)) <= high), inside)

    def mode(self) -> Measured:
        several = ModelError(f"{self.term} has no single mode")
        if not self.continuous:
            atoms = self._atoms()
            logs, errors = self.log_density(atoms)
            if (logs + errors >= (logs - errors).max()).sum() > 1:
                raise several
            return atoms[logs.argmax()], 0.0
        x, logs, errors = self._profile
        padded = np.r_[-np.inf, logs, -np.inf]
        tops = np.flatnonzero((logs >= padded[:-2]) & (logs >= padded[2:]) & (logs > -np.inf))
        if (logs + errors >= (logs - errors).max()).sum() > 3:
            raise several
        peaks = sorted((self._peak(int(top)) for top in tops), reverse=True)
        (height, doubt, place), *others = peaks
        for other, other_doubt, (there, reach) in others:
            if other + other_doubt >= height - doubt and abs(there - place[0]) > reach + place[1]:
                raise several
        return place

    def _peak(self, top: int) -> tuple[float, float, Measured]:
        """The height, its error and the place of the maximum near a point of the profile."""
        x, logs, _ = self._profile
        ends = []
        for side in (max(top - 1, 0), min(top + 1, len(x) - 1)):
            ends.append(x[side])
            if logs[side] > -np.inf:
                continue
            ends[-1] = edge = self._edge(x[top], x[side])
            other = x[top + (top - side)] if 0 <= top + (top - side) < len(x) else x[top]
            inward = (
                np.ptp(self._guess(0.1, 0.9))
                * np.sign(other - edge)
                * np.array([1e-10, 1e-7, 1e-4])
            )
            (near, middle, far), errors = self.log_density(edge + inward)
            if near >= middle - errors.sum() and middle > far:
                return (np.inf if near - middle > 1e-3 else near), 1e-9, (edge, EPSILON * abs(edge))
        place = summit(self.log_density, *ends)
        (height,), (doubt,) = self.log_density(np.array([place[0]]))
        return height, doubt, place

    def hdi(self, mass: float) -> tuple[Measured, Measured]:
        """The interval of this mass within which the density is higher than anywhere outside."""
        if not self.continuous:
            raise ModelError(f"{self.term} is discrete: ask for interval({self.term}, {mass:g})")
        peak, _ = self.mode()
        x, logs, _ = self._profile
        broken = ModelError(f"the highest-density region of {self.term} is not one interval")
        values, weights = self._draws
        guess = quantiles(np.interp(values, x, np.fmax(logs, -1e300)), weights, 1 - mass)
        higher = np.flatnonzero(logs > guess + 0.5)
        if len(higher) and logs[higher[0] : higher[-1] + 1].min() < guess - 0.5:
            raise broken
        ends: list[Measured] = []
        edges = cache(self._edge)

        def end(level: float, side: int) -> Measured:
            def above(point: float) -> Measured:
                value, error = self._height(point)
                return value - level, error

            outward = np.flatnonzero((x - peak) * side > 0)[::side]
            lower = outward[logs[outward] < level]
            outer = x[lower[0]] if len(lower) else x[::side][-1]
            while (at_outer := above(outer)[0]) >= 0:
                outer += outer - peak
            higher = [k for k in outward if (outer - x[k]) * side > 0 and logs[k] >= level]
            inner, at_inner = (
                (x[higher[-1]], logs[higher[-1]] - level) if higher else (peak, np.inf)
            )
            if at_outer == -np.inf:
                edge = edges(inner, outer)
                near = edge + (inner - edge) * 1e-13
                if edge == peak or (at_outer := above(near)[0]) >= 0:
                    return edge, EPSILON * abs(edge)
                outer = near
            return crossing(above, inner, outer, at_inner, at_outer)

        def surplus(level: float) -> Measured:
            ends[:] = end(level, -1), end(level, 1)
            tails = self._tail(ends[0][0], False).exp(), self._tail(ends[1][0], True).exp()
            outside, error = np.array(tails, float).sum(axis=0)
            return 1 - outside - mass, error + np.exp(level) * (ends[0][1] + ends[1][1]) + EPSILON

        for side in (-1, 1):
            flank = np.flatnonzero(((x - peak) * side > 0) & (logs > -np.inf))[::-side]
            if len(flank) and logs[flank[0]] < guess - 0.5:
                near = np.interp([guess - 0.5, guess + 0.5], logs[flank], x[flank])
                self._patch(near.min(), near.max(), side > 0)
        finite = logs[np.isfinite(logs)]
        low, high = np.clip(guess, finite.min(), finite.max()) + np.array([-0.2, 0.2])
        while (at_low := surplus(low)[0]) <= 0:
            low -= high - low
        while (at_high := surplus(high)[0]) >= 0:
            high += high - low
        level, doubt = crossing(surplus, low, high, at_low, at_high)
        found = [end(level, side) for side in (-1, 1)]
        outside = logs[(x < found[0][0]) | (x > found[1][0])]
        if (outside > level + 1e-9).any() or abs(surplus(level)[0]) > 1e-4:
            raise broken
        shifted = [end(level - max(doubt, 1e-6), side)[0] for side in (-1, 1)]
        lower, upper = (
            (value, error + abs(moved - value) * doubt / max(doubt, 1e-6))
            for (value, error), moved in zip(found, shifted, strict=True)
        )
        return lower, upper
