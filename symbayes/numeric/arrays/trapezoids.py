"""Smooth integrals over a line, many at once, by the trapezoidal rule about the peak of each.

The rule converges geometrically where the integrand is analytic and dies away, and so needs far
fewer points than panels do. As each integral finds its own centre and scale, one inside another
follows a funnel or a curved ridge. Where it does not converge, the error says so.
"""

import numpy as np

from symbayes.numeric.arrays import Array
from symbayes.numeric.arrays.integrals import Line, stretched
from symbayes.numeric.arrays.panels import Budget, Integrand, Mass, hidden_peaks, merged

STEP = 0.56  # the first, in asinh of the distance from the centre, at a scale of two deviations
FIRST = STEP * np.arange(-4, 5)
MOVES, HALVINGS = 16, 6


def by_trapezoids(f: Integrand, line: Line, floor: Array, tolerance: float, budget: Budget) -> Mass:
    """The integrals of f, each to `tolerance` times itself or e^floor."""
    count, slight = len(floor), np.log(tolerance) - 4
    centre, scale = np.full(count, line.centre, float), np.full(count, line.scale)
    g, every = stretched(f, centre, scale, line.reach), np.arange(count)

    def table(rows: Array, at: Array, level: Array) -> Array:
        """The fields of a `Mass`, by row and node."""
        owner = np.repeat(rows, at.shape[-1])
        found = g(owner, np.broadcast_to(at, (len(rows), at.shape[-1])).ravel(), level[owner])
        return np.reshape(found, (4, len(rows), -1))

    nodes, rows = np.zeros((4, count, len(FIRST))), every
    for left in reversed(range(MOVES)):
        nodes[:, rows] = table(rows, FIRST, floor)
        moves, shift, factor = _better(nodes[0, rows], floor[rows] + slight)
        if not (left and moves.any() and budget.left > 0):
            break
        rows = rows[moves]
        centre[rows] = np.clip(centre[rows] + scale[rows] * shift[moves], -line.reach, line.reach)
        scale[rows] *= factor[moves]

    while True:
        level, reached = np.maximum(floor, nodes[0].max(axis=1)), nodes.shape[2] // 2
        counts = nodes[0] > (level + slight)[:, None]
        if not counts[:, [0, -1]].any():
            break
        more = reached // 3
        nodes = np.pad(nodes, [(0, 0), (0, 0), (more, more)])
        nodes[0, :, :more] = nodes[0, :, -more:] = -np.inf
        at = STEP * (np.arange(nodes.shape[2]) - reached - more)
        for end, new in ((0, slice(more)), (-1, slice(-more, None))):
            if len(rows := np.flatnonzero(counts[:, end])):
                nodes[:, rows, new] = table(rows, at[new], level)

    # Only the stretch that counts is refined, and what lies at its ends is in doubt.
    first, last = counts.argmax(axis=1) - 1, nodes.shape[2] - counts[:, ::-1].argmax(axis=1)
    rows = np.flatnonzero(counts.any(axis=1))
    total = np.array(merged(np.repeat(every, nodes.shape[2]), count, Mass(*nodes.reshape(4, -1))))
    doubt = np.ones(count)
    doubt[rows] = 0
    for end in (first, last):
        doubt[rows] += np.exp(nodes[0, rows, end[rows]] - total[0, rows])
    total[0] += np.log(STEP)
    change = np.where(counts.any(axis=1), np.inf, 0)
    for halving in range(HALVINGS):
        if not len(rows) or budget.left <= 0:
            break
        step, sizes = STEP / 2**halving, (last - first)[rows] * 2**halving
        owner = np.repeat(np.arange(len(rows)), sizes)
        places = np.arange(len(owner)) - (np.cumsum(sizes) - sizes)[owner] + 0.5
        at = STEP * (first[rows] - reached)[owner] + step * places
        old, new = total[:, rows], g(rows[owner], at, level[rows][owner])
        between = merged(owner, len(rows), new._replace(log=new.log + np.log(step)))
        both = Mass(*np.hstack([old, between]))
        finer = merged(np.tile(np.arange(len(rows)), 2), len(rows), both)
        total[:, rows] = finer = finer._replace(log=finer.log - np.log(2))
        before, change[rows] = change[rows], np.abs(finer.share - old[1] * np.exp(old[0] - finer.log))
        wanted = tolerance * np.exp(np.maximum(floor[rows] - finer.log, 0)) + 2 * finer.error
        # At a jump or a kink the changes fall slowly, and more points would be wasted.
        rows = rows[(change[rows] > wanted) & ((halving < 3) | (change[rows] < before / 10))]
    total[2] += np.minimum(change, 1) + doubt
    return Mass(*total)


def _better(logs: Array, matters: Array) -> tuple[Array, Array, Array]:
    """Which rows of the first nodes miss their peak; and the centre and scale to try instead."""
    x, rows, top = np.sinh(FIRST), np.arange(len(logs)), logs.argmax(axis=1)
    weights = np.exp(logs - logs[rows, top, None])
    weights /= weights.sum(axis=1, keepdims=True)
    mean, shift = weights @ FIRST, weights @ x
    spread = np.sqrt(np.abs(weights @ FIRST**2 - mean**2))
    near = np.clip(top, 1, len(x) - 2)[:, None] + np.arange(-1, 2)
    gaps = np.diff(x[near])
    factor = 2 * np.sqrt(np.abs(weights @ x**2 - shift**2)).clip(min=gaps.min(axis=1) / 6)
    # A peak that one node holds is placed by the parabola through its neighbours.
    slopes = np.diff((logs - np.log(np.cosh(FIRST)))[rows[:, None], near]) / gaps
    bend = 2 * (slopes[:, 0] - slopes[:, 1]) / gaps.sum(axis=1)
    sharp, inner = spread < 0.5 * STEP, near[:, 1] == top
    fits = sharp & (bend > 0) & (bend < np.inf)
    vertex = x[near[:, 1]] + slopes[:, 0] / bend - gaps[:, 0] / 2
    fits &= inner | ((vertex - x[near[:, 1]]) * x[top] > 0)
    shift = np.where(fits, vertex.clip(-1e6, 1e6), shift)
    factor = np.where(fits, (2 / np.sqrt(bend)).clip(1 / 100, 10), factor)
    factor = np.where(sharp & ~inner & ~fits, 10, factor)
    missed = sharp | (spread > 1.8 * STEP) | (np.abs(mean) > 1.3 * STEP)
    highest = np.maximum(logs.max(axis=1), hidden_peaks(logs).max(axis=1))
    return missed & ((highest > matters) | ~inner), shift, factor


def peaks(logs: Array, depth: float) -> Array:
    """How many maxima each row has that are, or could rise to, within `depth` of its highest."""
    middle = logs[:, 1:-1]
    tops = (middle > logs[:, :-2]) & (middle >= logs[:, 2:])
    heights = np.maximum(middle, hidden_peaks(logs))
    return (tops & (heights > logs.max(axis=1, keepdims=True) - depth)).sum(axis=1)
