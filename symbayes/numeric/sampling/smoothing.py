"""The density of weighted draws at a point, by local likelihood.

In a window that stops at the ends of the draws, the log-density is a polynomial, fitted by maximum
likelihood. Unlike a kernel estimate it has no bias at a boundary, and an exponential tail is exact.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from symbayes.numeric.arrays import Array
from symbayes.numeric.arrays.weights import effective, quantiles

# A window shrinks until the last TESTED of these coefficients are insignificant. They stay in the
# fit, so that what bias is left is well below the standard error.
DEGREE, TESTED = 5, 2
IN_WINDOW, BESIDE = 200, 10  # the effective draws needed in the window, and next to the point
NODES, WEIGHTS = legendre.leggauss(48)
BASIS = legendre.legvander(NODES, DEGREE)


class Local(NamedTuple):
    log: float
    influences: Array  # of each draw on it; they sum to 1


def local(x: Array, weights: Array, at: float, bulk: tuple[float, float]) -> Local | None:
    """None where the draws are too few. The weights are not normalised here."""
    first, last = min(bulk[0], at), max(bulk[1], at)
    for reach in max(at - first, last - at) * 0.7 ** np.arange(60):
        low, high = max(first, at - reach), min(last, at + reach)
        inside = np.flatnonzero((x >= low) & (x <= high))
        beside = weights[inside[np.abs(x[inside] - at) < (high - low) / 8]]
        if not (
            len(beside) and effective(weights[inside]) >= IN_WINDOW and effective(beside) >= BESIDE
        ):
            return None
        features = legendre.legvander((2 * x[inside] - low - high) / (high - low), DEGREE)
        total = weights[inside].sum()
        shares = features * (weights[inside] / total)[:, None]
        if (fitted := _fit(shares.sum(axis=0))) is None:
            continue
        coefficients, inverse = fitted
        influences = shares @ inverse
        last_ones, spread = coefficients[-TESTED:], influences[:, -TESTED:]
        if last_ones @ np.linalg.lstsq(spread.T @ spread, last_ones, rcond=None)[0] < 2 * TESTED:
            here = legendre.legvander((2 * at - low - high) / (high - low), DEGREE)[0]
            each = np.zeros(len(x))
            each[inside] = influences @ here
            return Local(here @ coefficients + np.log(2 * total / (high - low)), each)
    return None


def bulk(x: Array, weights: Array) -> tuple[float, float]:
    low, high = quantiles(x, weights, [1e-4, 1 - 1e-4])
    return low, high


def _fit(moments: Array) -> tuple[Array, Array] | None:
    """The log-density on [-1, 1] that has these moments, and the inverse of its information."""

    def likelihood(coefficients: Array) -> float:
        return coefficients @ moments - WEIGHTS @ np.exp(BASIS @ coefficients)

    coefficients = np.r_[-np.log(2), np.zeros(DEGREE)]
    for _ in range(60):
        masses = WEIGHTS * np.exp(BASIS @ coefficients)
        inverse = np.linalg.pinv(BASIS.T * masses @ BASIS, hermitian=True)
        slope = moments - masses @ BASIS
        step = inverse @ slope
        if slope @ step < 1e-14:
            return (coefficients, inverse) if masses.max() < 0.25 else None
        while not likelihood(coefficients + step) >= likelihood(coefficients):
            step = step / 2
        coefficients = coefficients + step
    return None


def counted(x: Array, weights: Array, at: float) -> Local | None:
    """The same for a discrete variable."""
    own = np.where(x == at, weights, 0)
    return Local(np.log(own.sum()), own / own.sum()) if effective(own) >= BESIDE else None
