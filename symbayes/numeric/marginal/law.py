"""The law of one quantity, by quadrature: its density, masses and tails."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, lru_cache

import numpy as np

from symbayes.families.built import CHOICE
from symbayes.families.continuous import STUDENT_T
from symbayes.language.model import Declaration
from symbayes.language.queries import without_data
from symbayes.numeric.arrays import EPSILON, Array
from symbayes.numeric.arrays.operations import ROUNDING
from symbayes.numeric.arrays.roots import Measured
from symbayes.numeric.arrays.sketches import Logs, Sketch
from symbayes.numeric.arrays.weights import quantiles, resampled
from symbayes.numeric.compiled.compiler import Compiler
from symbayes.numeric.integration.densities import Densities
from symbayes.numeric.integration.posterior import conditioned, relevant
from symbayes.numeric.measured import Log
from symbayes.numeric.questions import exactly, scalars
from symbayes.numeric.sampling.runs import rough_draws
from symbayes.numeric.targets.solving import pieces
from symbayes.numeric.targets.target import Unsolved, is_continuous
from symbayes.terms import tree as t
from symbayes.terms.functions import both
from symbayes.terms.substitution import randoms
from symbayes.terms.tree import Law, Random, Range, Term, equal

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
            declaration, relevant(declaration, declaration.data, term), digits
        )
        self._enough = 30 * self.posterior.tolerance + 1e-10  # an error that the quick way may have
        self.between = cache(self._chance_between)
        self.continuous = is_continuous(declaration, term)

    @cached_property
    def draws(self) -> tuple[Array, Array]:
        """Rough values with weights, which say where to look."""
        self.posterior.mass  # noqa: B018 (it refuses an improper posterior)
        return rough_draws(self.posterior.declaration, self.term)

    def guess(self, *levels: float) -> Array:
        return quantiles(*self.draws, levels)

    @cached_property
    def width(self) -> float:
        """The scale of the quantity: that of its body, unless one value holds all of that."""
        return float(np.ptp(self.guess(0.1, 0.9)) or np.ptp(self.draws[0]) or 1.0)

    def has_mass(self, x: float) -> bool:
        """Whether a quantity that is continuous in part takes this very value with some chance."""
        return self.posterior.chance(equal(self.term, exactly(x))).value > np.log(SLIGHT)

    @cached_property
    def masses(self) -> list[float]:
        """All such values: among those that draws repeat, and those of its level pieces."""
        compiler = Compiler(self.posterior.declaration.values)

        def levels(term: Term) -> Iterator[float]:
            if not randoms(term):
                yield compiler.constant(term).item()
            for _, piece in pieces(term):
                yield from levels(piece)

        values, counts = np.unique(self.draws[0], return_counts=True)
        often = [values[k] for k in np.argsort(-counts)[:8] if counts[k] > 1]
        candidates = {*often, *levels(self.posterior.spelt(self.term))}
        return sorted(x for x in candidates if np.isfinite(x) and self.has_mass(x))

    @np.errstate(all="ignore")
    def span(self) -> tuple[float, float]:
        """A range to plot over: all but the far tails, and no more than the body can bear."""
        low, lower, upper, high = self.guess(0.001, 0.1, 0.9, 0.999)
        low, high = max(low, lower - 2 * (upper - lower)), min(high, upper + 2 * (upper - lower))
        least, most = np.min(self.draws[0]), np.max(self.draws[0])
        margin = (high - low) / 20
        return float(max(low - margin, least)), float(min(high + margin, most))

    @np.errstate(all="ignore")
    def density(self, points: Array) -> Array:
        """The density, or the mass of a discrete quantity, at each point.

        A long list is taken from a sketch, to five digits.
        """
        points, f = np.asarray(points, float), self.log_density
        if self.continuous and points.size > MANY and self.posterior.over(())[0].guide.usable:
            f = marginal(self.posterior.declaration, self.term, digits=6).logs
        return np.exp(f(points.ravel())[0]).reshape(points.shape)

    def log_density(self, points: Array) -> tuple[Array, Array]:
        """By an integral at each point, if the quantity can be solved for an unknown."""
        return self.solved(points) if self.solved else self.logs(points)

    def _around(self) -> Law:
        if self.continuous:
            return STUDENT_T(exactly(4), exactly(self.guess(0.5)[0]), exactly(self.width))
        values, weights = self.draws
        often = np.unique(values[resampled(weights, 30)])
        return CHOICE(t.Array(tuple(map(exactly, often))), t.Array((t.ONE,) * len(often)))

    def _densities(self, roots: bool) -> Densities | None:
        with suppress(Unsolved):
            return Densities(self.posterior, self.term, self._around, roots)
        return None

    @cached_property
    def solved(self) -> Densities | None:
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
        x, values = np.array(known)[np.isfinite(known)], self.draws[0]
        sides = (x >= values.max()).astype(float) - (x <= values.min())
        near = (sides != 0) & (np.abs(x - self.guess(0.5)) < 30 * self.width)
        x, sides = x[near], sides[near]
        empty = ~(f(x + sides * 1e-9 * self.width, 0 * x)[0] > -np.inf)
        return x[empty & (sides < 0)].max(initial=-np.inf), x[empty & (sides > 0)].min(
            initial=np.inf
        )

    @cached_property
    def sketch(self) -> Sketch | None:
        """Its mass is checked, and so it may rest on roots that were found numerically."""
        if not self.continuous or self.masses:
            return None
        if not (f := self.solved or self._rooted):
            return None
        tolerance, body = self.posterior.tolerance, self.guess(0.16, 0.84)
        for quick in f.averaged():
            if (
                sketch := Sketch(quick, None, self._ends(quick), body, tolerance)
            ).error < self._enough:
                return sketch
        ends = self._ends(f)
        return Sketch(
            f, lambda *ends: tuple(map(float, self.between(*ends).exp())), ends, body, tolerance
        )

    def logs(self, points: Array, rough: bool = False) -> tuple[Array, Array]:
        """The log-density, from the sketch where that serves; beyond, if `rough`, by roots."""
        found, f = np.full((2, len(points)), np.nan), self.solved
        if self.sketch:
            found[:] = self.sketch.logs(points)
            f = f or (self._rooted if rough else None)
        if len(rest := points[lacking := np.isnan(found[0])]):
            found[:, lacking] = f(rest) if f else np.transpose([*map(self._from_windows, rest)])
        return found[0], found[1]

    def at(self, point: float) -> Log:
        """The log-density. Where pieces meet, as |x| has two at 0, that of the higher side."""
        if not self.solved:
            return self.height(point)
        steps = 1e-12 * max(abs(point), self.width) * np.array([0, -1, 1])
        found, *sides = map(Log, *self.solved(point + steps))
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
            logs, errors = np.array(list(map(self.between, ends, ends[1:]))).T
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

    def tail(self, x: float, upper: bool) -> Log:
        if self.sketch and (found := self.sketch.tail(x, upper)):
            return Log(*found)
        return self.between(x, np.inf) if upper else self.between(-np.inf, x)

    def height(self, x: float) -> Log:
        return Log(*np.ravel(self.logs(np.array([x]))))

    def is_gap(self, x: float, width: float) -> bool:
        return self.between(x - width / 64, x + width / 64).value == -np.inf

    def values(self, level: float = 0.5) -> Array:
        """The values of a discrete quantity that matter: those drawn, and whole numbers near."""
        seen = np.unique(self.draws[0])
        low, high = self.guess(1e-4, 1 - 1e-4)
        if (seen % 1).any() or high - low > 10**5:
            return seen
        beyond = 1 if 1e-3 < level < 1 - 1e-3 else 10 * (high - low + 1)
        return np.union1d(seen, np.arange(low - beyond, high + beyond + 1))

    @cached_property
    def table(self) -> tuple[Array, Array, Array]:
        """Those values, with the logs of their chances and the errors."""
        atoms = self.values()
        logs, errors = self.chances(atoms)
        # The draws may stop short of where the chances stop rising.
        for _ in range(0 if (atoms % 1).any() else 8):
            if 0 < (top := logs.argmax()) < len(atoms) - 1:
                break
            atoms = np.union1d(atoms, atoms[top] + np.arange(-len(atoms), len(atoms) + 1))
            logs, errors = self.chances(atoms)
        return atoms, logs, errors

    @np.errstate(all="ignore")
    def chances(self, atoms: Array, within: float = np.inf) -> tuple[Array, Array]:
        """The logs of their chances, and the errors: small in all, and each `within` a bound."""
        for quick in self.solved.averaged() if self.solved else ():
            logs, errors = quick(atoms, 0 * atoms)
            if np.exp(logs) @ errors < self._enough and errors.max() <= within:
                return logs, errors
        return self.log_density(atoms)

    def edge(self, inside: float, outside: float) -> Measured:
        """The end of the support between two points, as the simplest number that it can be."""
        for end in self.sketch.ends if self.sketch else ():
            if min(inside, outside) <= end <= max(inside, outside):
                return end, EPSILON * abs(end)
        if self.solved:
            for _ in range(16):
                x = np.linspace(inside, outside, 18)
                there = self.solved(x[:-1])[0] > -np.inf
                last = np.flatnonzero(there).max(initial=0)
                inside, outside = x[last], x[last + 1]
        else:
            far = outside
            for _ in range(44):
                middle = (inside + outside) / 2
                there = self.between(*sorted((middle, far))).value > -np.inf
                inside, outside = (middle, outside) if there else (inside, middle)
        slack = 2 * ROUNDING * abs(inside)  # within which a comparison takes its sides as equal
        low, high = min(inside, outside) - slack, max(inside, outside) + slack
        edge = next((r for k in range(-20, 20) if low <= (r := round(inside, k)) <= high), inside)
        return edge, abs(outside - inside) + EPSILON * abs(edge)


# The questions about one quantity share its sketch.
marginal = lru_cache(maxsize=8)(Marginal)
