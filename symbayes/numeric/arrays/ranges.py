"""A range of the real line as the image of the whole line, so that its ends are far away."""

from typing import NamedTuple

import numpy as np

from symbayes.numeric.arrays import Array

# How near an end, or how far out, a point may lie: e^-300 and e^300 can still be squared.
DEPTH = 300.0
FAR = 1e100  # the same for a range with no end


class Placed(NamedTuple):
    """x = anchor + offset. The anchor is the nearer end, so the offset has digits that x lacks."""

    x: Array
    anchor: Array
    offset: Array
    log_jacobian: Array


def _ends(low: Array, high: Array) -> tuple[bool, bool]:
    return bool(np.any(np.isfinite(low))), bool(np.any(np.isfinite(high)))


def reach(low: Array, high: Array) -> float:
    """The largest coordinate in use."""
    return DEPTH if any(_ends(low, high)) else FAR


def halfway(reach: float) -> float:
    """The coordinate at half the orders of magnitude of the reach."""
    return reach / 2 if reach == DEPTH else reach**0.5


def place(u: Array, low: Array, high: Array) -> Placed:
    below, above = _ends(low, high)
    if below and above:
        size = np.abs(u)
        small, width = np.exp(-size), np.maximum(high - low, 0)
        anchor, offset = np.where(u < 0, low, high), np.copysign(width * small / (1 + small), -u)
        offset = np.where(u == 0, -width / 2, offset)
        log_jacobian = np.log(width) - size - 2 * np.log1p(small)
    elif below or above:
        anchor, offset = (low, np.exp(u)) if below else (high, -np.exp(-u))
        log_jacobian = u if below else -u
    else:
        return Placed(u, 0.0, u, np.zeros(u.shape))
    x = np.clip(anchor + offset, np.nextafter(low, np.inf), np.nextafter(high, -np.inf))
    return Placed(x, anchor, offset, log_jacobian)


def locate(x: Array, low: Array, high: Array) -> Array:
    """The coordinate of x; NaN outside the range."""
    below, above = _ends(low, high)
    if not (below or above):
        return x
    return (np.log(x - low) if below else 0) - (np.log(high - x) if above else 0)
