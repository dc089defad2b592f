"""Where the density of one quantity is high: its mode, and its highest-density interval."""

from collections.abc import Iterator
from functools import cache, cached_property, lru_cache

import numpy as np

from symbayes.errors import ModelError
from symbayes.numeric.arrays import EPSILON, Array
from symbayes.numeric.arrays.roots import Measured, crossing, summit
from symbayes.numeric.arrays.weights import quantiles
from symbayes.numeric.compiled.compiler import Compiler
from symbayes.numeric.compiled.switches import switches, unmarked
from symbayes.numeric.marginal.law import Marginal
from symbayes.numeric.questions import exactly
from symbayes.numeric.targets.solving import linear
from symbayes.terms.substitution import randoms, replaced
from symbayes.terms.tree import ZERO, Random, equal


class Heights:
    def __init__(self, law: Marginal) -> None:
        self.law = law

    def mode(self) -> Measured:
        several = ModelError(f"{self.law.term} has no single mode")
        if not self.law.continuous:
            atoms, logs, errors = self.law.table
            if (atoms % 1).any() and np.exp(logs).sum() + np.exp(logs.max()) < 1:
                raise ModelError(f"{self.law.term} has too many values for its mode to be found")
            if (logs + errors >= (logs - errors).max()).sum() > 1:
                raise several
            return atoms[logs.argmax()], 0.0
        if len(self.law.masses) > 1:
            raise several
        # No density is as high as a mass.
        return (self.law.masses[0], 0.0) if self.law.masses else self._highest(several)

    def hdi(self, mass: float) -> tuple[Measured, Measured]:
        """The interval of this mass within which the density is higher than anywhere outside."""
        if not self.law.continuous:
            raise ModelError(
                f"{self.law.term} is discrete: ask for interval({self.law.term}, {mass:g})"
            )
        broken = ModelError(f"the highest-density region of {self.law.term} is not one interval")
        own = {
            x: self.law.posterior.chance(equal(self.law.term, exactly(x))).exp()[0]
            for x in self.law.masses
        }
        if sum(own.values()) >= mass:
            return (self.mode(),) * 2
        peak, _ = self._highest(ModelError(f"{self.law.term} has no single mode"))
        x, logs, _ = self._profile
        values, weights = self.law.draws
        heights = np.interp(values, x, np.fmax(logs, -1e300))
        guess = quantiles(np.where(np.isin(values, list(own)), np.inf, heights), weights, 1 - mass)
        guess = min(guess, logs.max())
        higher = np.flatnonzero(logs > guess + 0.5)
        if len(higher) and logs[higher[0] : higher[-1] + 1].min() < guess - 0.5:
            raise broken
        ends: list[Measured] = []
        edges, height = cache(self.law.edge), cache(self.law.height)

        def end(level: float, side: int) -> Measured:
            def above(point: float) -> Measured:
                value, error = height(point)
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
                edge, doubt = edges(inner, outer)
                near = edge + (inner - edge) * 1e-13
                if edge == peak or (at_outer := above(near)[0]) >= 0:
                    return edge, doubt
                outer = near
            return crossing(above, inner, outer, at_inner, at_outer)

        def surplus(level: float) -> Measured:
            ends[:] = end(level, -1), end(level, 1)
            tails = self.law.tail(ends[0][0], False).exp(), self.law.tail(ends[1][0], True).exp()
            outside, error = np.array(tails, float).sum(axis=0)
            outside -= float(own.get(ends[0][0], 0))
            return 1 - outside - mass, error + np.exp(level) * (ends[0][1] + ends[1][1]) + EPSILON

        finite = logs[np.isfinite(logs)]
        low, high = np.clip(guess, finite.min(), finite.max()) + np.array([-0.2, 0.2])
        while (at_low := surplus(low)[0]) <= 0:
            low -= high - low
        while (at_high := surplus(high)[0]) >= 0:
            high += high - low
        level, doubt = crossing(surplus, low, high, at_low, at_high)
        found = [end(level, side) for side in (-1, 1)]
        outside = logs[(x < found[0][0]) | (x > found[1][0])]
        inside = logs[(x > found[0][0]) & (x < found[1][0])]
        if (outside > level + 1e-9).any() or (inside < level - 1e-6).any():
            raise broken
        if not all(found[0][0] <= atom <= found[1][0] for atom in own):
            raise broken
        if abs(surplus(level)[0]) > 1e-4 or self._has_gap(found[0][0], found[1][0]):
            raise broken
        shifted = [end(level - max(doubt, 1e-6), side)[0] for side in (-1, 1)]
        lower, upper = (
            (value, error + abs(moved - value) * doubt / max(doubt, 1e-6))
            for (value, error), moved in zip(found, shifted, strict=True)
        )
        return lower, upper

    @cached_property
    def _profile(self) -> tuple[Array, Array, Array]:
        """Points that follow the mass and reach past it, with their log-densities and errors."""
        inner = self.law.guess(1e-6, 1e-3, *np.linspace(0.01, 0.99, 25), 1 - 1e-3, 1 - 1e-6)
        ends = np.min(self.law.draws[0]), np.max(self.law.draws[0])
        beyond = np.ptp(inner[1:-1])
        x = np.unique(np.r_[inner, ends, ends[0] - beyond, ends[1] + beyond])
        logs, errors = self.law.logs(np.r_[x, crowd := self._crowd()], rough=True)
        marks = {mark for mark in self._landmarks() if np.isfinite(mark)}
        beside = np.clip(np.searchsorted(x, crowd) + np.array([-1, 0]), 0, len(x) - 1)
        if logs[-1] > logs[beside].max() + 0.1:
            marks.add(crowd)
        if not marks:
            return x, logs[:-1], errors[:-1]
        for mark in marks:
            # A narrow peak lies between those. Points close in on it for as long as it rises.
            near = mark + np.outer([-1, 1], self.law.width * 0.1 ** np.arange(1, 11))
            logs = self.law.logs(near.ravel())[0].reshape(near.shape)
            steep = ~(np.abs(logs - logs[:, -1:]) < 0.01) & (logs > -np.inf)
            x = np.union1d(x, np.r_[near[steep], near[logs[:, -1].argmax(), -1]])
        return x, *self.law.logs(x, rough=True)

    def _landmarks(self) -> Iterator[float]:
        """The values at the peaks and ends that the parts of a law declare, for one unknown."""
        declaration, term = self.law.posterior.declaration, self.law.posterior.spelt(self.law.term)
        if len(randoms(term)) != 1:
            return
        variable = declaration.joint.variables[min(randoms(term))]
        compiler, law, x = Compiler(declaration.values), variable.law, variable.symbol
        for _, switch in switches(law.family.density(law.args, x)):
            if not x.shape and (line := linear(unmarked(switch), x)) and line[0] != ZERO:
                value = replaced(term, Random(x.name), -line[1] / line[0])
                if compiler.fixed(value):
                    yield compiler.constant(value).item()

    def _crowd(self) -> float:
        """Where a few draws hold the most weight for the room that they take."""
        values, weights = self.law.draws
        x, places = np.unique(values, return_inverse=True)
        sums = np.cumsum(np.bincount(places, weights * ~np.isin(values, self.law.masses)))
        few = min(6, len(x) - 1)
        first = np.arange(len(x) - few)
        heights = (sums[first + few] - sums[first]) / (x[first + few] - x[first])
        return float(x[np.nan_to_num(heights).argmax() + few // 2])

    def _highest(self, several: ModelError) -> Measured:
        """Where the density is highest."""
        x, logs, errors = self._profile
        padded = np.r_[-np.inf, logs, -np.inf]
        tops = np.flatnonzero((logs >= padded[:-2]) & (logs >= padded[2:]) & (logs > -np.inf))
        if not len(tops) or (logs + errors >= (logs - errors).max()).sum() > 3:
            raise several
        peaks = sorted((self._peak(int(top)) for top in tops), reverse=True)
        (height, doubt, place), *others = peaks
        for other, other_doubt, (there, reach) in others:
            if other + other_doubt >= height - doubt and abs(there - place[0]) > reach + place[1]:
                raise several
        if place[1] > self.law.width / 100:  # a plateau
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
            edge, doubt = self.law.edge(x[top], x[side])
            ends[-1] = edge
            other = x[top + (top - side)] if 0 <= top + (top - side) < len(x) else x[top]
            inward = self.law.width * np.sign(other - edge) * np.array([1e-10, 1e-7, 1e-4])
            (near, middle, far), errors = self.law.logs(edge + inward)
            if near >= middle - errors.sum() and middle > far:
                return (np.inf if near - middle > 1e-3 else near), 1e-9, (edge, doubt)
        place = summit(self.law.logs, *ends)
        return *self.law.height(place[0]), place

    def _has_gap(self, low: float, high: float) -> bool:
        """Whether the support breaks where the draws between two points lie furthest apart."""
        x = np.unique(np.clip(self.law.draws[0], low, high))
        steps = np.diff(x)
        # Among neighbours of a like density, chance alone leaves no such room.
        usual = np.convolve(steps, np.ones(41), "same") if len(steps) > 41 else np.inf
        wide = np.flatnonzero(steps > usual / 2)
        return any(self.law.is_gap(x[k] + steps[k] / 2, steps[k]) for k in wide)


# The mode and the intervals of one quantity share its profile.
heights = lru_cache(maxsize=8)(Heights)
