"""Smooth integrals over a line, many at once, by the trapezoidal rule about the peak of each.

The rule converges geometrically where the integrand is analytic and dies away, and so needs far
fewer points than panels do. As each integral finds its own centre and scale, one inside another
follows a funnel or a curved ridge. Panels take over any integral for which it will not do.
"""

from typing import NamedTuple

import numpy as np

from symbayes.numeric.arrays import EPSILON, Array
from symbayes.numeric.arrays.integrals import Line, over_line, stretched
from symbayes.numeric.arrays.panels import Budget, Integrand, Mass, merged
from symbayes.numeric.arrays.peaks import ceilings, centred
from symbayes.numeric.arrays.ranges import DEPTH, halfway

STEP = 0.56  # the first, in asinh of the distance from the centre, at a scale of two deviations
FIRST = STEP * np.arange(-4, 5)  # the nodes that find the peak
OUTPOSTS = STEP * np.array([7.5, 9.3, 11.5, 14])  # which watch for other peaks
SIGHT = (
    16  # their range in a logarithm: further down a funnel, inner integrals are lost in rounding
)
ABYSS = 1e6  # a depth at which a rise is more likely a failed inner integral than a peak
HALVINGS = 6


def over_smooth_line(
    f: Integrand, line: Line, floor: Array, tolerance: float, budget: Budget
) -> Mass:
    """The integrals of f, each to `tolerance` times itself or e^floor."""
    found = Trapezoids(f, line, floor, tolerance, budget)
    if len(rows := np.flatnonzero(found.unfit)):
        tops = None if line.tops is None else line.tops[:, rows]
        line = line._replace(centre=line.centre[rows], breaks=None, tops=tops)
        found.total[:, rows] = over_line(
            lambda owner, *rest: f(rows[owner], *rest), line, floor[rows], tolerance, budget
        )
    return Mass(*found.total)


class Nodes(NamedTuple):
    owner: Array
    at: Array
    weight: Array
    coarser: Array  # the factor of the weight at twice the step


class Trapezoids:
    """For each integral, so many steps from a start, in asinh of the distance from its centre.

    `total` has the fields of a `Mass`, which mean nothing where the rule is `unfit`.
    """

    def __init__(
        self, f: Integrand, line: Line, floor: Array, tolerance: float, budget: Budget
    ) -> None:
        self.reach, self.floor, self.tolerance, self.budget = line.reach, floor, tolerance, budget
        self.every, self.slight = np.arange(len(floor)), np.log(tolerance) - 4
        self.centre, self.scale = np.array(line.centre, float), np.full(len(floor), line.scale)
        if line.tops is not None:  # each starts from the first that it crosses
            rows = np.flatnonzero((crosses := ~np.isnan(line.tops[0])).any(axis=1))
            place, width = line.tops[:, rows, crosses[rows].argmax(axis=1)]
            self.centre[rows], self.scale[rows] = place + width / 8, 2 * width
        self.f = stretched(f, self.centre, self.scale, line.reach)
        self._trim(self._widened(self._surveyed(self._centred())))
        if line.tops is not None:
            self._give_up_on(*line.tops)
        self._refine()

    @property
    def nodes(self) -> Nodes:
        owner, k, at = self._places(self.every, 0)
        weight = (self.step * self.scale)[owner] * np.cosh(at)
        x = self.centre[owner] + self.scale[owner] * np.sinh(at)
        return Nodes(owner, x, weight, 2 * (1 - k % 2))

    def _places(self, rows: Array, offset: float) -> tuple[Array, Array, Array]:
        """A point in each step of some rows: which of them has it, its number, and where it is."""
        sizes = self.steps[rows]
        owner = np.repeat(np.arange(len(rows)), sizes)
        k = np.arange(len(owner)) - (np.cumsum(sizes) - sizes)[owner]
        return owner, k, self.start[rows][owner] + self.step[rows][owner] * (k + offset)

    def _table(self, rows: Array, at: Array) -> Array:
        """The fields of a `Mass`, by row and node."""
        owner = np.repeat(rows, len(at))
        found = self.f(owner, np.tile(at, len(rows)), self.floor[owner])
        return np.reshape(found, (4, len(rows), len(at)))

    def _matters(self, logs: Array) -> Array:
        """The height from which a node counts, now that these are known."""
        self.floor = np.maximum(self.floor, logs.max(axis=1))
        return self.floor[:, None] + self.slight

    def _centred(self) -> Array:
        table = np.zeros((4, len(self.every), len(FIRST)))

        def look(rows: Array) -> Array:
            table[:, rows] = self._table(rows, FIRST)
            return table[0, rows] - np.log(np.outer(self.scale[rows], np.cosh(FIRST)))

        lost = centred(look, np.sinh(FIRST), self.centre, self.scale, self.floor + self.slight)
        self.unfit = np.isin(self.every, lost)
        return table

    def _surveyed(self, table: Array) -> Array:
        """With two more nodes on either side. A peak that no node holds makes the rule unfit."""
        self._matters(table[0])
        left, right = np.split(self._table(self.every, STEP * np.array([-6, -5, 5, 6])), 2, axis=2)
        table = np.concatenate([left, table, right], axis=2)
        at = np.r_[-OUTPOSTS[::-1], np.zeros(table.shape[2]), OUTPOSTS]
        logs, inner = np.full((len(self.every), len(at)), -np.inf), at == 0
        watched = np.outer(self.scale, np.sinh(np.abs(at))) < (
            SIGHT if self.reach == DEPTH else np.inf
        )
        logs[:, inner], (owner, k) = table[0], np.nonzero(watched & ~inner)
        if len(owner):
            logs[owner, k] = self.f(owner, at[k], self.floor[owner]).log
        matters, steps = self._matters(logs), np.diff(logs) * np.sign(at[1:] + at[:-1])
        rises = (steps > 0) & (np.maximum(logs[:, 1:], logs[:, :-1]) > matters)
        logs[logs < matters - ABYSS] = -np.inf
        hides = (ceilings(logs) > matters) & (logs[:, 1:-1] <= matters)
        self.unfit |= rises.any(axis=1) | hides.any(axis=1)
        self.unfit |= np.isinf(table[0, :, 4:-4]).any(axis=1) & (self.floor == -np.inf)
        return table

    def _widened(self, table: Array) -> Array:
        """With as many nodes as it takes for the outermost not to count."""
        while True:
            side = table.shape[2] // 2
            counts = self._matters(table[0]) < table[0, :, [0, -1]].T
            if not (counts := counts & ~self.unfit[:, None]).any():
                return table
            more = side // 3
            table = np.pad(table, [(0, 0), (0, 0), (more, more)])
            table[0, :, :more] = table[0, :, -more:] = -np.inf
            at = STEP * np.arange(-side - more, side + more + 1)
            for end, new in ((0, slice(more)), (1, slice(-more, None))):
                if len(rows := np.flatnonzero(counts[:, end])):
                    table[:, rows, new] = self._table(rows, at[new])

    def _trim(self, table: Array) -> None:
        """Only the stretch that counts is refined, and what lies at its ends is in doubt."""
        counts, (_, count, size) = table[0] > self._matters(table[0]), table.shape
        far = self.centre[:, None] + np.outer(
            self.scale, np.sinh(STEP * (np.arange(size) - size // 2))
        )
        # A tail that counts so far out may not fall at all, and only seem to where floats end.
        self.unfit |= (counts & (np.abs(far) > halfway(self.reach))).any(axis=1)
        first, last = counts.argmax(axis=1) - 1, size - counts[:, ::-1].argmax(axis=1)
        self.start, self.step = STEP * (first - size // 2), np.full(count, STEP)
        self.steps = (last - first) * (counts.any(axis=1) & ~self.unfit)
        self.total = np.array(
            merged(np.repeat(self.every, size), count, Mass(*table.reshape(4, -1)))
        )
        ends = np.take_along_axis(table[0], np.column_stack([first, last]) % size, 1)
        self.doubt = np.where(self.steps, np.exp(ends - self.total[0, :, None]).sum(axis=1), 1)
        self.total[0] += np.log(STEP)
        # The nodes are rounded.
        self.total[2] += 4 * np.minimum(EPSILON * np.abs(self.centre) / self.scale, 1)

    def _give_up_on(self, places: Array, widths: Array) -> None:
        """The lines with a known peak that lies outside the stretch, or could between two nodes."""
        at = np.arcsinh((places.T - self.centre) / self.scale)
        outside = (at < self.start) | (at > self.start + STEP * self.steps)
        self.unfit |= (outside | (STEP * self.scale * np.cosh(at) > 8 * widths.T)).any(axis=0)
        self.steps[self.unfit] = 0

    def _refine(self) -> None:
        """Halve the steps until that changes nothing. The last change is the error."""
        rows, change = np.flatnonzero(self.steps), np.where(self.steps, 1.0, 0.0)
        for halving in range(HALVINGS):
            if not len(rows) or self.budget.left <= 0:
                break
            owner, _, at = self._places(rows, 0.5)
            old, new = self.total[:, rows], self.f(rows[owner], at, self.floor[rows][owner])
            new = new._replace(log=new.log + np.log(STEP / 2**halving))
            finer = merged(np.r_[: len(rows), owner], len(rows), Mass(*np.hstack([old, new])))
            self.total[:, rows] = finer = finer._replace(log=finer.log - np.log(2))
            self.step[rows] /= 2
            self.steps[rows] *= 2
            before = change[rows]
            change[rows] = np.abs(finer.share - old[1] * np.exp(old[0] - finer.log))
            wanted = self.tolerance * np.exp(np.maximum(self.floor[rows] - finer.log, 0))
            self.unfit[rows] = short = ~(change[rows] <= wanted + 2 * finer.error)
            # At a jump or a kink the changes fall slowly, and more points would be wasted.
            rows = rows[short & ((halving < 2) | (change[rows] < before / 10))]
        self.total[2] += np.minimum(change, 1) + self.doubt
