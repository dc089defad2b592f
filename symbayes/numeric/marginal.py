"""The law of one quantity, by quadrature: its density, quantiles, mode and intervals."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property, lru_cache

import numpy as np

from symbayes.errors import ModelError
from symbayes.families.built import CHOICE
from symbayes.families.continuous import STUDENT_T
from symbayes.language.model import Declaration
from symbayes.language.queries import without_data
from symbayes.numeric.arrays import EPSILON, Array
from symbayes.numeric.arrays.operations import ROUNDING
from symbayes.numeric.arrays.roots import Measured, crossing, summit, unsure
from symbayes.numeric.arrays.sketches import Logs, Sketch
from symbayes.numeric.arrays.weights import quantiles, resampled
from symbayes.numeric.compiled.compiler import Compiler
from symbayes.numeric.compiled.switches import switches, unmarked
from symbayes.numeric.integration.densities import Densities
from symbayes.numeric.integration.posterior import conditioned
from symbayes.numeric.measured import Log
from symbayes.numeric.questions import bearing, exactly, scalars
from symbayes.numeric.sampling.runs import rough_draws
from symbayes.numeric.targets.solving import linear, pieces
from symbayes.numeric.targets.target import Unsolved, is_continuous
from symbayes.terms import tree as t
from symbayes.terms.functions import both
from symbayes.terms.substitution import randoms, replaced
from symbayes.terms.tree import ZERO, Law, Random, Range, Term, equal

MANY = 66  # points of a density that are cheaper from a sketch
SLIGHT = 1e-12  # a mass that rounding alone can give to one value
# From the mean heights of six windows side by side: the height in the middle, and the
# differences that vanish if the density is a cubic across them all.
STENCILS = np.array([[1, -8, 37, 37, -8, 1], [1, -4, 6, -4, 1, 0], [0, 1, -4, 6, -4, 1]]) / [
    [60],
    [2],
    [2],
]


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
        self._enough = 30 * self.posterior.tolerance + 1e-10  # an error that the quick way may have
        self._between = cache(self._chance_between)
        self.continuous = is_continuous(declaration, term)

    @cached_property
    def _draws(self) -> tuple[Array, Array]:
        """Rough values with weights, which say where to look."""
        self.posterior.mass  # noqa: B018 (it refuses an improper posterior)
        return rough_draws(self.posterior.declaration, self.term)

    def _guess(self, *levels: float) -> Array:
        return quantiles(*self._draws, levels)

    @cached_property
    def width(self) -> float:
        """The scale of the quantity: that of its body, unless one value holds all of that."""
        return float(np.ptp(self._guess(0.1, 0.9)) or np.ptp(self._draws[0]) or 1.0)

    def has_mass(self, x: float) -> bool:
        """Whether a quantity that is continuous in part takes this very value with some chance."""
        return self.posterior.chance(equal(self.term, exactly(x))).value > np.log(SLIGHT)

    @cached_property
    def _masses(self) -> list[float]:
        """All such values: among those that draws repeat, and those of its level pieces."""
        compiler = Compiler(self.posterior.declaration.values)

        def levels(term: Term) -> Iterator[float]:
            if not randoms(term):
                yield compiler.constant(term).item()
            for _, piece in pieces(term):
                yield from levels(piece)

        values, counts = np.unique(self._draws[0], return_counts=True)
        often = [values[k] for k in np.argsort(-counts)[:8] if counts[k] > 1]
        candidates = {*often, *levels(self.posterior.spelt(self.term))}
        return sorted(x for x in candidates if np.isfinite(x) and self.has_mass(x))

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

        A long list is taken from a sketch, to five digits.
        """
        points, f = np.asarray(points, float), self.log_density
        if self.continuous and points.size > MANY and self.posterior.over(())[0].guide.usable:
            f = marginal(self.posterior.declaration, self.term, digits=6)._logs
        return np.exp(f(points.ravel())[0]).reshape(points.shape)

    def log_density(self, points: Array) -> tuple[Array, Array]:
        """By an integral at each point, if the quantity can be solved for an unknown."""
        return self._solved(points) if self._solved else self._logs(points)

    def _around(self) -> Law:
        if self.continuous:
            return STUDENT_T(exactly(4), exactly(self._guess(0.5)[0]), exactly(self.width))
        values, weights = self._draws
        often = np.unique(values[resampled(weights, 30)])
        return CHOICE(t.Array(tuple(map(exactly, often))), t.Array((t.ONE,) * len(often)))

    def _densities(self, roots: bool) -> Densities | None:
        with suppress(Unsolved):
            return Densities(self.posterior, self.term, self._around, roots)
        return None

    @cached_property
    def _solved(self) -> Densities | None:
        return self._densities(roots=False)

    @cached_property
    def _rooted(self) -> Densities | None:
        return self._densities(roots=True)

    def _ends(self, f: Logs) -> tuple[float, float]:
        """Those of the support, where they are its law's own, or 0 or 1 as is usual."""
        declaration, known = self.posterior.declaration, [0.0, 1.0, -1.0]
        compiler = Compiler(declaration.values)
        for unknown in self.posterior.over(())[0].target.unknowns.values():
            if Random(unknown.variable.name) == self.term and isinstance(unknown.domain, Range):
                ends = unknown.domain.children()
                known += [compiler.constant(end).item() for end in ends if compiler.fixed(end)]
        x, values = np.array(known)[np.isfinite(known)], self._draws[0]
        sides = (x >= values.max()).astype(float) - (x <= values.min())
        near = (sides != 0) & (np.abs(x - self._guess(0.5)) < 30 * self.width)
        x, sides = x[near], sides[near]
        empty = ~(f(x + sides * 1e-9 * self.width, 0 * x)[0] > -np.inf)
        return x[empty & (sides < 0)].max(initial=-np.inf), x[empty & (sides > 0)].min(
            initial=np.inf
        )

    @cached_property
    def _sketch(self) -> Sketch | None:
        """Its mass is checked, and so it may rest on roots that were found numerically."""
        if not self.continuous or self._masses:
            return None
        if not (f := self._solved or self._rooted):
            return None
        tolerance, body = self.posterior.tolerance, self._guess(0.16, 0.84)
        for quick in f.averaged():
            if (
                sketch := Sketch(quick, None, self._ends(quick), body, tolerance)
            ).error < self._enough:
                return sketch
        ends = self._ends(f)
        return Sketch(
            f, lambda *ends: tuple(map(float, self._between(*ends).exp())), ends, body, tolerance
        )

    def _logs(self, points: Array, rough: bool = False) -> tuple[Array, Array]:
        """The log-density, from the sketch where that serves; beyond, if `rough`, by roots."""
        found, f = np.full((2, len(points)), np.nan), self._solved
        if self._sketch:
            found[:] = self._sketch.logs(points)
            f = f or (self._rooted if rough else None)
        if len(rest := points[lacking := np.isnan(found[0])]):
            found[:, lacking] = f(rest) if f else np.transpose([*map(self._from_windows, rest)])
        return found[0], found[1]

    def at(self, point: float) -> Log:
        """The log-density. Where pieces meet, as |x| has two at 0, that of the higher side."""
        if not self._solved:
            return self._height(point)
        steps = 1e-12 * max(abs(point), self.width) * np.array([0, -1, 1])
        found, *sides = map(Log, *self._solved(point + steps))
        if all(abs(side.value - found.value) > 1e-6 + side.error for side in sides):
            return Log(max(sides).value, max(sides).error + 1e-10)
        return found

    def _from_windows(self, point: float) -> Log:
        """From the chances of lying near the point, ever nearer until they vary smoothly."""
        best = Log(0.0, np.inf)
        for reach in self.width / 512 / 32.0 ** np.arange(6):
            ends = point + reach * np.arange(-3, 4)
            if (rounding := 16 * EPSILON * abs(point) / reach) > min(best.error, 0.01):
                break
            logs, errors = np.array(list(map(self._between, ends, ends[1:]))).T
            if logs[2:4].max() == -np.inf:
                return Log(-np.inf, 0.0)
            heights = np.exp(logs - logs.max())
            height, *bends = STENCILS @ heights
            rough, noise = np.abs(bends).max() / abs(height), 2 * heights @ errors / abs(height)
            if rough + noise + rounding < best.error:
                best = Log(logs.max() + np.log(abs(height) / reach), rough + noise + rounding)
            if rough < 1e-7 + 4 * noise:
                break
        # At a jump or a pole they never do.
        return best if best.error < 1e-3 else Log(best.value, np.inf)

    def _chance_between(self, low: float, high: float) -> Log:
        tests = [self.term > exactly(low)] if low > -np.inf else []
        tests += [self.term <= exactly(high)] if high < np.inf else []
        return self.posterior.chance(both(*tests))

    def _tail(self, x: float, upper: bool) -> Log:
        if self._sketch and (found := self._sketch.tail(x, upper)):
            return Log(*found)
        return self._between(x, np.inf) if upper else self._between(-np.inf, x)

    def _height(self, x: float) -> Log:
        return Log(*np.ravel(self._logs(np.array([x]))))

    def quantile(self, level: float | Fraction) -> Measured:
        """The least value whose distribution function reaches the level."""
        upper = level > 0.5  # the smaller tail has more digits
        wanted, level = np.log(float(1 - level if upper else level)), float(level)

        def excess(x: float) -> Measured:
            tail = self._tail(x, upper)
            gap = tail.value - wanted
            return -gap if upper else gap, tail.error + EPSILON

        def reached(x: float) -> bool:
            least, most = self._tabled(x)
            if not least <= level <= most:
                return least > level
            value, error = excess(x)
            return value >= -4 * error  # a tie that rounding hides is taken to be exact

        atoms = self._masses if self.continuous else self._values(level)
        for atom in atoms[bisect_left(atoms, True, key=reached) :][:1]:
            if not reached(atom - 1e-12 * (abs(atom) or 1)):
                return atom, 0.0
        if not self.continuous:
            raise ModelError(f"the {level:.12g} quantile of {self.term} is too far out to be found")
        margin = min(0.4 * level, 0.4 * (1 - level), 0.04)
        low, high = self._guess(level - margin, level + margin)
        step = (high - low) or self.width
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
        zero = crossing(excess, low, high, at_low, at_high)
        low, high = unsure(excess, zero, abs(zero[0]) or self.width)
        level_there = high - low > 1e3 * excess(high)[1] * self.width
        if level_there and self._is_gap(middle := (low + high) / 2, high - low):
            return self._edge(low, middle)
        return zero[0], max(zero[0] - low, high - zero[0])

    def _is_gap(self, x: float, width: float) -> bool:
        return self._between(x - width / 64, x + width / 64).value == -np.inf

    def _has_gap(self, low: float, high: float) -> bool:
        """Whether the support breaks where the draws between two points lie furthest apart."""
        x = np.unique(np.clip(self._draws[0], low, high))
        steps = np.diff(x)
        # Among neighbours of a like density, chance alone leaves no such room.
        usual = np.convolve(steps, np.ones(41), "same") if len(steps) > 41 else np.inf
        wide = np.flatnonzero(steps > usual / 2)
        return any(self._is_gap(x[k] + steps[k] / 2, steps[k]) for k in wide)

    def _values(self, level: float = 0.5) -> Array:
        """The values of a discrete quantity that matter: those drawn, and whole numbers near."""
        seen = np.unique(self._draws[0])
        low, high = self._guess(1e-4, 1 - 1e-4)
        if (seen % 1).any() or high - low > 10**5:
            return seen
        beyond = 1 if 1e-3 < level < 1 - 1e-3 else 10 * (high - low + 1)
        return np.union1d(seen, np.arange(low - beyond, high + beyond + 1))

    @cached_property
    def _table(self) -> tuple[Array, Array, Array]:
        """Those values, with the logs of their chances and the errors."""
        atoms = self._values()
        logs, errors = self._chances(atoms)
        # The draws may stop short of where the chances stop rising.
        for _ in range(0 if (atoms % 1).any() else 8):
            if 0 < (top := logs.argmax()) < len(atoms) - 1:
                break
            atoms = np.union1d(atoms, atoms[top] + np.arange(-len(atoms), len(atoms) + 1))
            logs, errors = self._chances(atoms)
        return atoms, logs, errors

    def _chances(self, atoms: Array) -> tuple[Array, Array]:
        for quick in self._solved.averaged() if self._solved else ():
            logs, errors = quick(atoms, 0 * atoms)
            if np.exp(logs) @ errors < self._enough:
                return logs, errors
        return self.log_density(atoms)

    def _tabled(self, x: float) -> tuple[float, float]:
        """Bounds on the distribution function, from the table if that is cheap."""
        if (
            self.continuous
            or not self.posterior.over(())[0].guide.usable
            or len(self._values()) > 300
        ):
            return 0.0, 1.0
        atoms, logs, errors = self._table
        least = np.exp(logs - errors) * (1 - 1e-9)
        return least[atoms <= x].sum(), 1 - least[atoms > x].sum()

    def _landmarks(self) -> Iterator[float]:
        """The values at the peaks and ends that the parts of a law declare, for one unknown."""
        declaration, term = self.posterior.declaration, self.posterior.spelt(self.term)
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
        values, weights = self._draws
        x, places = np.unique(values, return_inverse=True)
        sums = np.cumsum(np.bincount(places, weights * ~np.isin(values, self._masses)))
        few = min(6, len(x) - 1)
        first = np.arange(len(x) - few)
        heights = (sums[first + few] - sums[first]) / (x[first + few] - x[first])
        return float(x[np.nan_to_num(heights).argmax() + few // 2])

    @cached_property
    def _profile(self) -> tuple[Array, Array, Array]:
        """Points that follow the mass and reach past it, with their log-densities and errors."""
        inner = self._guess(1e-6, 1e-3, *np.linspace(0.01, 0.99, 25), 1 - 1e-3, 1 - 1e-6)
        ends = np.min(self._draws[0]), np.max(self._draws[0])
        beyond = np.ptp(inner[1:-1])
        x = np.unique(np.r_[inner, ends, ends[0] - beyond, ends[1] + beyond])
        logs, errors = self._logs(np.r_[x, crowd := self._crowd()], rough=True)
        marks = {mark for mark in self._landmarks() if np.isfinite(mark)}
        beside = np.clip(np.searchsorted(x, crowd) + np.array([-1, 0]), 0, len(x) - 1)
        if logs[-1] > logs[beside].max() + 0.1:
            marks.add(crowd)
        if not marks:
            return x, logs[:-1], errors[:-1]
        for mark in marks:
            # A narrow peak lies between those. Points close in on it for as long as it rises.
            near = mark + np.outer([-1, 1], self.width * 0.1 ** np.arange(1, 11))
            logs = self._logs(near.ravel())[0].reshape(near.shape)
            steep = ~(np.abs(logs - logs[:, -1:]) < 0.01) & (logs > -np.inf)
            x = np.union1d(x, np.r_[near[steep], near[logs[:, -1].argmax(), -1]])
        return x, *self._logs(x, rough=True)

    def _edge(self, inside: float, outside: float) -> Measured:
        """The end of the support between two points, as the simplest number that it can be."""
        for end in self._sketch.ends if self._sketch else ():
            if min(inside, outside) <= end <= max(inside, outside):
                return end, EPSILON * abs(end)
        if self._solved:
            for _ in range(16):
                x = np.linspace(inside, outside, 18)
                there = self._solved(x[:-1])[0] > -np.inf
                last = np.flatnonzero(there).max(initial=0)
                inside, outside = x[last], x[last + 1]
        else:
            far = outside
            for _ in range(44):
                middle = (inside + outside) / 2
                there = self._between(*sorted((middle, far))).value > -np.inf
                inside, outside = (middle, outside) if there else (inside, middle)
        slack = 2 * ROUNDING * abs(inside)  # within which a comparison takes its sides as equal
        low, high = min(inside, outside) - slack, max(inside, outside) + slack
        edge = next((r for k in range(-20, 20) if low <= (r := round(inside, k)) <= high), inside)
        return edge, abs(outside - inside) + EPSILON * abs(edge)

    def mode(self) -> Measured:
        several = ModelError(f"{self.term} has no single mode")
        if not self.continuous:
            atoms, logs, errors = self._table
            if (atoms % 1).any() and np.exp(logs).sum() + np.exp(logs.max()) < 1:
                raise ModelError(f"{self.term} has too many values for its mode to be found")
            if (logs + errors >= (logs - errors).max()).sum() > 1:
                raise several
            return atoms[logs.argmax()], 0.0
        if len(self._masses) > 1:
            raise several
        # No density is as high as a mass.
        return (self._masses[0], 0.0) if self._masses else self._highest(several)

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
        if place[1] > self.width / 100:  # a plateau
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
            edge, doubt = self._edge(x[top], x[side])
            ends[-1] = edge
            other = x[top + (top - side)] if 0 <= top + (top - side) < len(x) else x[top]
            inward = self.width * np.sign(other - edge) * np.array([1e-10, 1e-7, 1e-4])
            (near, middle, far), errors = self._logs(edge + inward)
            if near >= middle - errors.sum() and middle > far:
                return (np.inf if near - middle > 1e-3 else near), 1e-9, (edge, doubt)
        place = summit(self._logs, *ends)
        return *self._height(place[0]), place

    def hdi(self, mass: float) -> tuple[Measured, Measured]:
        """The interval of this mass within which the density is higher than anywhere outside."""
        if not self.continuous:
            raise ModelError(f"{self.term} is discrete: ask for interval({self.term}, {mass:g})")
        broken = ModelError(f"the highest-density region of {self.term} is not one interval")
        own = {
            x: self.posterior.chance(equal(self.term, exactly(x))).exp()[0] for x in self._masses
        }
        if sum(own.values()) >= mass:
            return (self.mode(),) * 2
        peak, _ = self._highest(ModelError(f"{self.term} has no single mode"))
        x, logs, _ = self._profile
        values, weights = self._draws
        heights = np.interp(values, x, np.fmax(logs, -1e300))
        guess = quantiles(np.where(np.isin(values, list(own)), np.inf, heights), weights, 1 - mass)
        guess = min(guess, logs.max())
        higher = np.flatnonzero(logs > guess + 0.5)
        if len(higher) and logs[higher[0] : higher[-1] + 1].min() < guess - 0.5:
            raise broken
        ends: list[Measured] = []
        edges, height = cache(self._edge), cache(self._height)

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
            tails = self._tail(ends[0][0], False).exp(), self._tail(ends[1][0], True).exp()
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


# The questions about one quantity share its sketch.
marginal = lru_cache(maxsize=8)(Marginal)
