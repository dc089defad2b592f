"""Separate peaks of a log-density, by climbing from points that a valley parts from the best.

Annealing loses a light peak on the way, as where the two labellings of a mixture differ only by
their priors, and no search along one coordinate finds it again.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from symbayes.numeric.arrays import Array

Log = Callable[[Array], Array]
MOST = 8  # coordinates that can be climbed along
STARTS, STEPS = 12, 30  # from each group of points, and from each start
PROBE = 0.1  # the step of the differences, in deviations
STRIDES = np.array([0, 0.003, 0.02, 0.1, 0.3, 1, 3, 10])  # in steps of Newton's method


class Summit(NamedTuple):
    place: Array
    root: Array  # the Cholesky factor of the covariance
    log_mass: float  # by Laplace's method, up to a constant


def summits(log: Log, groups: list[Array], scales: Array, real: Array) -> list[Summit]:
    """The peaks, heaviest first, if there are several. Only the `real` coordinates move."""
    if not 1 < real.sum() <= MOST:
        return []
    moves, heights = np.eye(len(scales))[:, real], [log(points) for points in groups]
    best = np.vstack(groups)[np.concatenate(heights).argmax()]
    starts = [best[None]]
    for points, own in zip(groups, heights, strict=True):
        way = (best - points) @ moves @ moves.T
        path = points[:, None] + way[:, None] * np.array([0.1, 0.3, 0.5, 0.8])[:, None]
        parted = np.flatnonzero(_at(log, path).min(axis=1) < own - 1)
        starts.append(points[parted[np.argsort(-own[parted])[:STARTS]]])
    found: list[Summit] = []
    if len(x := np.vstack(starts)) > 1:
        for place, basis, height in _climbed(log, x, scales[:, None] * moves):
            fixed = 1e-3 * np.delete(np.eye(len(scales)), real, axis=1)
            upper: Array = np.linalg.qr(np.hstack([basis, fixed]).T, "r")
            root = upper.T * np.sign(np.diagonal(upper))
            if all(np.linalg.norm(np.linalg.solve(root, s.place - place)) > 3 for s in found):
                found.append(Summit(place, root, height + np.log(np.diagonal(root)).sum()))
    found.sort(key=lambda summit: -summit.log_mass)
    found = [summit for summit in found if summit.log_mass > found[0].log_mass - 40]
    return found if found[1:] else []


def _at(log: Log, points: Array) -> Array:
    return log(points.reshape(-1, points.shape[-1])).reshape(points.shape[:-1])


def _climbed(log: Log, x: Array, basis: Array) -> list[tuple[Array, Array, float]]:
    """By Newton's method, in a basis that follows the curvature: those starts that reach a top."""
    size = basis.shape[1]
    tops: list[tuple[Array, Array, float]] = []
    basis, unit = np.tile(basis, (len(x), 1, 1)), np.eye(size)
    i, j = np.transpose([*combinations_with_replacement(range(size), 2)])
    stencil = PROBE * np.vstack([unit, unit[i] + unit[j]])
    for _ in range(STEPS):
        offsets = stencil @ basis.swapaxes(1, 2)
        height = log(x)
        up, down = (_at(log, x[:, None] + side * offsets) - height[:, None] for side in (1, -1))
        slope, bends = (up - down)[:, :size] / (2 * PROBE), (up + down) / PROBE**2
        bend = np.zeros((len(x), size, size))
        bend[:, i, j] = bend[:, j, i] = (bends[:, i] + bends[:, j] - bends[:, size:]) / 2
        sound: Array = np.isfinite(bend).all(axis=(1, 2))
        values, vectors = np.linalg.eigh(np.where(sound[:, None, None], bend, 1e4 * unit))
        turn = vectors / np.sqrt(np.abs(values).clip(min=0.01))[:, None]
        basis, slope = basis @ turn, np.where(sound[:, None], (slope[:, None] @ turn)[:, 0], 0)
        done = sound & (np.abs(values - 1) < 0.5).all(axis=1) & (np.abs(slope) < 0.05).all(axis=1)
        tops += zip(x[done], basis[done], height[done], strict=True)
        if done.all():
            break
        x, basis, slope = x[~done], basis[~done], slope[~done]
        tried = x[:, None] + STRIDES[:, None] * (basis @ slope[..., None]).swapaxes(1, 2)
        x = tried[np.arange(len(x)), _at(log, tried).argmax(axis=1)]
    return tops
