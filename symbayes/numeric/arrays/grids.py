"""A smooth integral in several dimensions, by the trapezoidal rule on ever finer grids.

The rule converges geometrically where the integrand is analytic and dies away, and so needs far
fewer points than panels inside panels. It gives up wherever that is not seen to be so.
"""

from collections.abc import Callable

import numpy as np

from symbayes.numeric.arrays import Array
from symbayes.numeric.arrays.panels import Mass, hidden_peaks, merged

COARSE = np.linspace(-8, 8, 25)  # the first grid, along each axis
FIRST_STEP, SHORTER = 0.25, 0.7
DEAR, FAIR = 10**6, 1e-9  # a grid of so many points is the last, if it reaches this tolerance


def on_grids(f: Callable[[Array], Mass], size: int, tolerance: float, most: float) -> Mass | None:
    """The integral of f, which takes rows of `size` coordinates, from at most so many points."""
    logs = _values(f, [COARSE] * size).log.reshape((len(COARSE),) * size)
    box = [_stretch(_profile(logs, axis), tolerance) for axis in range(size)]
    step, before, last = FIRST_STEP, None, np.inf
    while all(box):
        axes = [step * np.arange(low // step, high // step + 2) for low, high in filter(None, box)]
        if (most := most - np.prod(list(map(len, axes)))) < 0:
            break
        values = _values(f, axes)
        total = merged(np.zeros(len(values.log), int), 1, values)
        logs = values.log.reshape(tuple(map(len, axes))) - total.log
        left_out = sum(np.exp(logs.take([0, -1], axis)).sum() for axis in range(size)) / step
        if not left_out < tolerance:
            break
        total = total._replace(log=total.log + size * np.log(step))
        if before:
            change = np.abs(total.share - before.share * np.exp(before.log - total.log))
            if change < max(tolerance, FAIR * (logs.size > DEAR)) + 2 * total.error:
                return total._replace(error=total.error + change + left_out)
            if change > last / 2:
                break
            last = change.item()
        step, before = step * SHORTER, total
    return None


def peaks(logs: Array, depth: float) -> Array:
    """How many maxima each row has that are, or could rise to, within `depth` of its highest."""
    middle = logs[:, 1:-1]
    tops = (middle > logs[:, :-2]) & (middle >= logs[:, 2:])
    heights = np.maximum(middle, hidden_peaks(logs))
    return (tops & (heights > logs.max(axis=1, keepdims=True) - depth)).sum(axis=1)


def _values(f: Callable[[Array], Mass], axes: list[Array]) -> Mass:
    return f(np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, len(axes)))


def _profile(logs: Array, axis: int) -> Array:
    return np.moveaxis(logs, axis, 0).reshape(len(COARSE), -1).max(axis=1)


def _stretch(logs: Array, tolerance: float) -> tuple[float, float] | None:
    """The part of an axis that counts, if it is clear of the ends and no peak hides outside it."""
    matters = logs.max() + np.log(tolerance) - 6
    counts = np.flatnonzero(logs > matters)
    if not len(counts) or counts[0] == 0 or counts[-1] == len(logs) - 1:
        return None
    hidden = 1 + np.flatnonzero(hidden_peaks(logs[None])[0] > matters)
    if np.isin(hidden, counts).all():
        return COARSE[counts[0] - 1], COARSE[counts[-1] + 1]
    return None
