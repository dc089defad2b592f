"""Integrals over a whole coordinate, tails included, and sums over a range of integers."""

from typing import NamedTuple

import numpy as np

from symbayes.numeric.arrays import Array
from symbayes.numeric.arrays.panels import Budget, Integrand, Mass, integrate, merged
from symbayes.numeric.arrays.ranges import DEPTH

CORE = 2.5  # the first panels: this far around the centre, in asinh of its scale, and two tails


def over_integers(
    f: Integrand, counts: Array, floor: Array, tolerance: float, budget: Budget
) -> Mass:
    """The sums of f over 0, 1, ..., count - 1. A count may be infinite."""
    starts = np.r_[0, 24, 48, 2.0 ** np.arange(8, 53, 11)]
    edges = np.minimum(starts, np.maximum(counts, 0)[:, None])
    return integrate(f, edges, floor, tolerance, True, budget)


class Line(NamedTuple):
    """A coordinate from -reach to reach, and for each integral where its mass is expected.

    `breaks` has a row of jumps and kinks for each, or NaN. `tops` has two such rows for each: the
    places of peaks that are known, and their widths.
    """

    reach: float
    centre: Array = 0.0
    scale: float = 1.0
    breaks: Array = None
    tops: Array = None


def stretched(f: Integrand, centre: Array, scale: Array, reach: float) -> Integrand:
    """f in the asinh of the distance from each integral's centre; 0 beyond the reach."""

    def g(owner: Array, at: Array, floor: Array) -> Mass:
        u, slope = centre[owner] + scale[owner] * np.sinh(at), np.log(scale[owner] * np.cosh(at))
        found = f(owner, np.clip(u, -reach, reach), floor - slope)
        return found._replace(log=np.where(np.abs(u) < 1.001 * reach, found.log + slope, -np.inf))

    return g


def over_line(f: Integrand, line: Line, floor: Array, tolerance: float, budget: Budget) -> Mass:
    """The integrals of f over the line, by panels."""
    count, reach, scale = len(floor), line.reach, line.scale
    centre = np.broadcast_to(np.clip(line.centre, -reach / 2, reach / 2), (count,))
    g = stretched(f, centre, np.full(count, scale), reach)
    ends = np.arcsinh((np.array([-reach, reach]) - centre[:, None]) / scale)
    inner, every = np.broadcast_to([-CORE, CORE], (count, 2)), np.arange(count)
    feet = () if line.tops is None else (line.tops[0] + side * line.tops[1] for side in (-8, 8))
    for places in (places for places in (line.breaks, *feet) if places is not None):
        at = np.arcsinh((places - centre[:, None]) / scale)
        inner = np.hstack([inner, np.where(np.isnan(at), inner[:, :1], at)])
    edges = np.sort(np.hstack([ends, np.clip(inner, ends[:, :1], ends[:, 1:])]), axis=1)
    body = integrate(g, edges, floor, tolerance, False, budget)
    tails, endless = _tails(f, every, reach, np.maximum(floor, body.log))
    total = merged(np.r_[every, np.repeat(every, 2)], count, Mass(*np.hstack([body, tails])))
    return total._replace(endless=np.maximum(total.endless, endless))


def at_poles(f: Integrand, poles: Array, scale: float) -> Array:
    """For each row of places, whether f grows as fast as 1/distance beside one, however low."""
    owner, column = np.nonzero(~np.isnan(poles))
    if not len(owner):
        return np.zeros(len(poles))
    at = poles[owner, column, None, None]
    distances = np.maximum(1e-9 * scale, 1e-11 * np.abs(at)) * np.outer([-1, 1], [1, 10, 100])
    logs = f(np.repeat(owner, 6), (at + distances).ravel(), np.full(6 * len(owner), -np.inf)).log
    rises = -np.diff(logs.reshape(-1, 2, 3)) / np.log(10)
    # A power rises by the same in each decade, as the flank of a narrow peak does not.
    endless = ((rises > 0.999).all(axis=2) & (np.ptp(rises, axis=2) < 0.01)).any(axis=1)
    return np.bincount(owner, endless, len(poles)).clip(max=1)


def _tails(
    f: Integrand, owners: Array, reach: float, level: Array, part: float = 1.0
) -> tuple[Mass, Array]:
    """What lies beyond the reach, where f is a power of the distance; and whether it is endless."""
    count, step = len(owners), 40 * part
    depths = part * (DEPTH if reach == DEPTH else np.log(reach)) - step * np.arange(3)
    u, slope = (depths, 0.0) if reach == DEPTH else (np.exp(depths), depths)
    owner = np.repeat(owners, 6)
    # A level stretch counts however low it is, so these are looked at more closely.
    found = f(owner, np.tile(np.r_[-u, u], count), level[owner] - 100 - np.max(slope))
    logs, share, error, _ = (np.broadcast_to(v, owner.shape).reshape(count, 2, 3) for v in found)
    logs = logs + slope
    outer, inner = (logs[..., 1] - logs[..., 0]) / step, (logs[..., 2] - logs[..., 1]) / step
    there = np.isfinite(logs).all(axis=-1)
    falling = there & (outer > 1e-9)
    endless = there & ~falling & (inner <= 1e-9) & (error.max(axis=-1) < 1e-3)
    rate = np.where(falling, outer, 1.0)
    doubt = np.where(falling, 4 * np.abs(inner - outer) / rate * (1 + 1 / (step * rate)), 1e3)
    log = np.where(there, logs[..., 0] - np.log(rate), -np.inf)
    tails = Mass(log, share[..., 0], np.where(there, doubt + error[..., 0], 0), np.zeros(log.shape))
    if part == 1 and (rows := ~there.all(axis=1)).any():
        # A formula may have overflowed. What lies beyond half the depth is then in doubt.
        nearer, level_there = _tails(f, owners[rows], reach, level, 0.5)
        tails = Mass(*map(np.array, tails))
        for field, value in zip(tails, (nearer.log.reshape(-1, 2), 0, 1, 0), strict=True):
            field[rows] = np.where(there[rows], field[rows], value)
        endless[rows] |= level_there[:, None]
    return Mass(*(field.ravel() for field in tails)), endless.any(axis=1)
