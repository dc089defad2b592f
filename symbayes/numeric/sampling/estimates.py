"""Estimates from independent weighted draws, with errors that hold far into the tails."""

import numpy as np

from symbayes.errors import ModelError
from symbayes.numeric.arrays import EPSILON, Array
from symbayes.numeric.arrays.weights import quantiles

FEW_VALUES = 30


def standard_error(influences: Array) -> float:
    """Of the sum of the influences, widened for their skew.

    A count k gets sqrt(k) + 3, which keeps a Poisson mean within five errors of it all but twice
    in 10^8 times, however small it is. With many draws the widening vanishes.
    """
    if not (largest := np.abs(influences).max(initial=0)):
        return 0.0
    scaled = influences / largest
    squares = scaled * scaled
    return float(largest * (np.sqrt(squares.sum()) + 3 * abs(squares @ scaled) / squares.sum()))


def mean(values: Array, weights: Array, what: str) -> tuple[float, float]:
    if not (finite := np.isfinite(values)).all():
        if weights[~finite].sum() > 1e-9:
            raise ModelError(f"{what} is infinite or undefined at some draws")
        values, weights = values[finite], weights[finite]
    value = float(weights @ values)
    influences = weights * (values - value)
    error = standard_error(influences) + 4 * EPSILON * abs(value)
    if len(np.unique(values[:2000])) <= FEW_VALUES:
        # A value that no draw took may still have the weight of a few draws.
        return value, max(error, 4 * float(weights @ weights) * (np.ptp(values) or 1.0))
    index = _tail_index(weights * np.abs(values - quantiles(values[:2000], weights[:2000], 0.5)))
    if index > 0.7:
        cause = "its tails are so heavy that no error can be given, and it may not exist"
        raise ModelError(f"the simulation of {what} cannot be trusted: {cause}")
    # From 1/2 on the variance is infinite, and much of the mean lies beyond the largest draw.
    return value, error * (1 + 8 * max(index - 0.45, 0))


def _tail_index(sizes: Array) -> float:
    """Hill's estimate of 1/a for a tail like x^-a; 0 if many draws share the error."""
    count = int(np.sqrt(len(sizes)))
    top = np.sort(np.partition(sizes, -count - 1)[-count - 1 :])
    if not top[0] or np.square(sizes / top[-1]).sum() > 60:
        return 0.0
    return float(np.mean(np.log(top[1:] / top[0])))


def covariance(x: Array, y: Array, weights: Array, what: str) -> tuple[float, float]:
    (x_mean, x_error), (y_mean, y_error) = mean(x, weights, what), mean(y, weights, what)
    value, error = mean((x - x_mean) * (y - y_mean), weights, what)
    return value, error + 5 * x_error * y_error


def quantile(values: Array, weights: Array, level: float) -> tuple[float, float]:
    """The error is a fifth of the way to the quantiles five errors of probability away."""
    value = quantiles(values, weights, level)
    below = values <= value
    reach = 5 * standard_error(weights * (below - weights @ below))
    if not reach < level < 1 - reach or min(below.sum(), (values >= value).sum()) < 25:
        raise ModelError(f"there are too few draws beyond the {level:g} quantile to estimate it")
    low, high = quantiles(values, weights, [level - reach, level + reach])
    return float(value), float(max(high - value, value - low) / 5)
