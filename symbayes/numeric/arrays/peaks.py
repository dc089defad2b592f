"""The place and width of a peak, for many functions at once, from a few rounds of their logs."""

from collections.abc import Callable

import numpy as np

from symbayes.numeric.arrays import Array
from symbayes.numeric.arrays.panels import hidden_peaks

MOVES = 16
DROP = 2.0  # from the top to the feet of a peak, which for a normal lie a scale apart from it
WIDER = 30  # the growth of the scale while a peak has a foot on one side only


def centred(
    look: Callable[[Array], Array], nodes: Array, centre: Array, scale: Array, matters: Array
) -> Array:
    """Move each centre and scale until the nodes resolve a peak; the rows for which they never do.

    `look` gives the logs of some rows at centre + scale * nodes. A peak that cannot rise to
    `matters` is left where it is.
    """
    rows = np.arange(len(centre))
    # The highest point so far, between the nearest that are much lower: so no move can lose it.
    x = y = np.zeros((len(rows), 0))
    guessed = np.zeros(len(rows), bool)
    widest = scale.copy()
    for left in reversed(range(MOVES)):
        logs = look(rows)
        x, y = _top(
            np.hstack([x, centre[rows, None] + np.outer(scale[rows], nodes)]), np.hstack([y, logs])
        )
        high = logs >= y[:, 1:2] - DROP
        count = high.sum(axis=1)
        moves = (count < 3) | (count > 5) | high[:, 0] | high[:, -1]
        closed = np.isfinite(x).all(axis=1)
        held = logs[:, 1:-1].max(axis=1) == y[:, 1]
        hidden = np.where(held, ceilings(logs).max(axis=1), hidden_peaks(y)[:, 0])
        highest = np.maximum(y[:, 1] + DROP, hidden)
        moves &= ~closed | (highest + np.log(scale[rows]) > matters[rows])
        lost = np.ptp(logs, axis=1) <= 1e-12 * np.abs(y[:, 1])  # in rounding
        moves &= np.isfinite(y[:, 1]) & ~(lost & (np.abs(y[:, 1]) > 1e12))
        rows, x, y, logs, closed, guessed = (v[moves] for v in (rows, x, y, logs, closed, guessed))
        if not (left and len(rows)):
            break
        # A parabola places a normal peak at once. Beside a wall it misleads, and so sits out.
        own = centre[rows, None] + np.outer(scale[rows], nodes[[0, len(nodes) // 2, -1]])
        ends = logs[:, [0, len(nodes) // 2, -1]]
        vertex, width = _parabola(
            np.where(closed[:, None], x, own), np.where(closed[:, None], y, ends)
        )
        failed = guessed & ~(np.abs(x[:, 1] - centre[rows]) < nodes[-2] * scale[rows])
        guessed = ~failed & (vertex > x[:, 0]) & (vertex < x[:, 2]) & (width < np.inf)
        safe = np.where(closed, np.diff(x).max(axis=1) / 2.4, WIDER * widest[rows])
        scale[rows] = np.where(guessed, np.maximum(width, 1e-10 * scale[rows]), safe)
        widest[rows] = np.maximum(widest[rows], scale[rows])
        # A little beside the top, where a statistic may vanish.
        centre[rows] = np.where(guessed, vertex, x[:, 1]) + scale[rows] / 16
    return rows


def _top(x: Array, y: Array) -> tuple[Array, Array]:
    """The highest point of each row, between its feet. The first two lie at infinity."""
    x, y = (
        np.hstack([np.tile([-np.inf, np.inf], (len(x), 1)), x]),
        np.pad(y, [(0, 0), (2, 0)], constant_values=-np.inf),
    )
    rows, top = np.arange(len(x))[:, None], y.argmax(axis=1)[:, None]
    low, place = y < y[rows, top] - DROP, x[rows, top]
    left = np.where(low & (x < place), x, -np.inf).argmax(axis=1)
    right = 1 + np.where(low & (x > place), x, np.inf)[:, 1:].argmin(axis=1)
    chosen = np.column_stack([left, top, right])
    return x[rows, chosen], y[rows, chosen]


def _parabola(x: Array, y: Array) -> tuple[Array, Array]:
    """Through three points: its vertex, and how far from there it has fallen by `DROP`."""
    gaps = np.diff(x)
    slopes = np.diff(y) / gaps
    bend = 2 * (slopes[:, 0] - slopes[:, 1]) / gaps.sum(axis=1)
    return x[:, 1] + slopes[:, 0] / bend - gaps[:, 0] / 2, np.sqrt(2 * DROP / bend)


def ceilings(logs: Array) -> Array:
    """`hidden_peaks`, but a wall on one side does not raise a peak whose other flank is gentle."""
    steps = np.pad(np.diff(logs), [(0, 0), (1, 1)], constant_values=np.nan)
    left, right = steps[:, 1:-2], -steps[:, 2:-1]
    flank = np.where(left < right, steps[:, :-3], -steps[:, 3:])
    rise = np.where(flank >= 0, 2 * np.maximum(flank, np.minimum(left, right)), np.inf)
    return np.fmin(hidden_peaks(logs), logs[:, 1:-1] + rise)


def peaks(logs: Array, depth: float) -> Array:
    """How many maxima each row has that are, or could rise to, within `depth` of its highest."""
    middle = logs[:, 1:-1]
    tops = (middle > logs[:, :-2]) & (middle >= logs[:, 2:])
    heights = np.maximum(middle, hidden_peaks(logs))
    return (tops & (heights > logs.max(axis=1, keepdims=True) - depth)).sum(axis=1)
