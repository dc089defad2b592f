"""Adaptive quadrature in logarithms, of many integrals at once.

Each integral is a set of panels. A panel is split while its error matters to its integral, or
while a peak could hide between its nodes. Sums over the integers are split until they are exact.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from symbayes.numeric.arrays import EPSILON, Array

NODES = 24  # Gauss-Legendre, and one beside each edge that only watches for what they miss
ROUNDS = 70
PANELS = 3000  # of one integral


class Mass(NamedTuple):
    """The integral of f is `share` e^log, give or take `error` e^log; that of |f| is e^log.

    `endless` is the part of it that comes from integrals whose tails do not fall.
    """

    log: Array
    share: Array
    error: Array
    endless: Array


# (which integral, where, the log of a size below which the value is not needed) -> values
Integrand = Callable[[Array, Array, Array], Mass]


@dataclass
class Budget:
    """Work that is left. When it runs out, nothing is refined, and the errors say so."""

    left: float = np.inf


class Panels(NamedTuple):
    owner: Array
    low: Array
    high: Array
    log: Array
    share: Array
    error: Array  # all of it
    endless: Array
    rough: Array  # the part of the error that splitting would remove
    unresolved: Array  # the size of the last Legendre coefficients
    peak: Array  # the log of the mass that a hidden peak could have
    cut: Array  # where to split


@cache
def _rule() -> tuple[Array, Array, Array]:
    """Nodes; weights; and what gives the last 8 coefficients and the misfit at each edge."""
    x, w = legendre.leggauss(NODES - 2)
    coefficients = legendre.legvander(x, NODES - 3) * w[:, None] * (np.arange(NODES - 2) + 0.5)
    edges = np.array([-1 + 1e-6, 1 - 1e-6])
    tests = np.zeros((NODES, 10))
    tests[1:-1] = np.hstack(
        [coefficients[:, -8:], coefficients @ legendre.legvander(edges, NODES - 3).T]
    )
    tests[0, 8] = tests[-1, 9] = -1
    return (np.r_[edges[0], x, edges[1]] + 1) / 2, np.r_[0, w, 0] / 2, tests


def merged(owner: Array, count: int, parts: Mass) -> Mass:
    """The parts added up, for each owner."""
    top = np.full(count, -np.inf)
    np.maximum.at(top, owner, parts.log)
    weights = np.exp(parts.log - np.where(np.isfinite(top), top, 0)[owner])
    size = np.bincount(owner, weights, count)
    means = (np.bincount(owner, weights * f, count) / np.maximum(size, 1) for f in parts[1:])
    return Mass(top + np.log(size), *means)


def _measure(
    f: Integrand, owner: Array, low: Array, high: Array, floor: Array, whole: bool
) -> Panels:
    nodes, weights, tests = _rule()
    width = (high - low)[:, None]
    at, weights = low[:, None] + width * nodes, np.broadcast_to(weights, (len(low), NODES))
    exact, used = np.zeros(len(low), bool), np.ones(at.shape, bool)
    if whole:
        exact = high - low <= NODES
        at = np.where(exact[:, None], low[:, None] + np.arange(NODES), np.floor(at))
        weights, used = np.where(exact[:, None], 1 / width, weights), at < high[:, None]
    floors = floor[:, None] - (0 if whole else np.log(np.maximum(width, 1)))
    asked = (np.broadcast_to(v, at.shape)[used] for v in (owner[:, None], at, floors))
    logs, shares, errors, endless = found = np.zeros((4, *at.shape))
    logs[:] = -np.inf
    for whole_array, part in zip(found, f(*asked), strict=True):
        whole_array[used] = part

    top = logs.max(axis=1)
    heights = np.exp(logs - np.where(np.isfinite(top), top, 0)[:, None])
    values, masses = heights * shares, heights * weights
    tested = np.abs(values @ tests)
    earlier, last, misfit = (tested[:, k : k + 4].max(axis=1) for k in (0, 4, 8))
    inherited = (masses * errors).sum(axis=1)
    # The rule is exact to twice the degree that it can see, so the decay is carried halfway on.
    rough = 3 * last * np.minimum(3 * last / (earlier + 1e-300), 1) ** 3
    rough = np.where(last > 8 * inherited + 4e-15, rough, 0)
    missed = np.where(misfit > 100 * (last + inherited) + 1e-12, misfit * nodes[1], 0)
    size = masses.sum(axis=1)
    if whole:
        size = np.where(exact, size, size + heights.max(axis=1) / width[:, 0])
        rough, last = np.where(exact, 0, size), size
    else:
        rough, size = rough + missed, size + missed
        # An edge is known only to the last bit.
        inherited += (
            EPSILON * (heights[:, 0] * np.abs(low) + heights[:, -1] * np.abs(high)) / width[:, 0]
        )
    scale = np.where(size > 0, size, 1)
    peak = np.maximum(hidden_peaks(logs).max(axis=1), _at_edges(logs, nodes[0] / nodes[1]))
    return Panels(
        owner,
        low,
        high,
        top + np.log(size * width[:, 0]),
        (values * weights).sum(axis=1) / scale,
        (rough + inherited) / scale,
        (masses * endless).sum(axis=1) / scale,
        rough / scale,
        last / scale,
        np.where(exact, -np.inf, peak + np.log(width[:, 0])),
        _cut(at, logs, top, low, high, whole),
    )


def hidden_peaks(logs: Array) -> Array:
    """How high a maximum could rise between nodes, going by how steeply its sides fall."""
    middle = logs[:, 1:-1]
    left, right = middle - logs[:, :-2], middle - logs[:, 2:]
    drop = np.maximum(np.where(left < np.inf, left, 0), np.where(right < np.inf, right, 0))
    return np.where((left >= 0) & (right >= 0) & (drop > 3), middle + 2 * drop, -np.inf)


def _at_edges(logs: Array, beyond: float) -> Array:
    """The same outside the outermost nodes, as where a panel ends at the top of a narrow peak."""
    outer = logs[:, [0, -1]]
    rise = 2 * beyond * (outer - logs[:, [1, -2]])
    return np.where((rise > 1) & (rise < np.inf), outer + rise, -np.inf).max(axis=1)


def _cut(at: Array, logs: Array, top: Array, low: Array, high: Array, whole: bool) -> Array:
    """The middle, or nearer an edge if all that counts is there."""
    counts, rows = logs >= top[:, None] - 40, np.arange(len(at))
    after = np.minimum(NODES - counts[:, ::-1].argmax(axis=1), NODES - 1)
    before = np.maximum(counts.argmax(axis=1) - 1, 0)
    middle = (low + high) / 2
    cut = np.where(after < NODES // 2, at[rows, after], np.maximum(middle, at[rows, before]))
    return np.clip(np.floor(cut), low + 1, high - 1) if whole else cut


def integrate(
    f: Integrand, edges: Array, floor: Array, tolerance: float, whole: bool, budget: Budget
) -> Mass:
    """One integral for each row of sorted edges, to `tolerance` times itself or e^floor.

    With `whole`, the sum over the integers from the first edge to just before the last.
    """
    count = len(edges)
    owner, column = np.nonzero(edges[:, 1:] > edges[:, :-1])
    if not len(owner):
        return Mass(np.full(count, -np.inf), *np.zeros((3, count)))
    panels = _measure(f, owner, edges[owner, column], edges[owner, column + 1], floor[owner], whole)
    for _ in range(ROUNDS):
        total = merged(panels.owner, count, Mass(*panels[3:7]))
        level = np.maximum(total.log, floor)
        matters = (level + np.log(tolerance))[panels.owner]
        wanted = (panels.log + np.log(2 * panels.rough) > matters) | (panels.peak > matters)
        wanted &= panels.high - panels.low > 1e-14 * np.abs(panels.high)
        wanted &= np.bincount(panels.owner, minlength=count)[panels.owner] < PANELS
        if budget.left <= 0 or not wanted.any():
            break
        old = Panels(*(field[wanted] for field in panels))
        owner = np.tile(old.owner, 2)
        new = _measure(
            f, owner, np.r_[old.low, old.cut], np.r_[old.cut, old.high], level[owner], whole
        )
        # What is small, and as large in both halves, is rounding: splitting cannot remove it.
        halves = new.unresolved.reshape(2, -1)
        noise = np.tile((halves.min(axis=0) > old.unresolved / 4) & (halves.max(axis=0) < 1e-6), 2)
        new = new._replace(
            rough=np.where(noise, 0, new.rough),
            error=np.where(noise, np.maximum(new.error, new.unresolved), new.error),
        )
        panels = Panels(
            *(np.concatenate([a[~wanted], b]) for a, b in zip(panels, new, strict=True))
        )
    return merged(panels.owner, count, Mass(*panels[3:7]))
