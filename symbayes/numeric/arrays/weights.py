"""Summaries of weighted draws."""

from typing import Any

import numpy as np

from symbayes.numeric.arrays import Array


def quantiles(x: Array, weights: Array, levels: Any) -> Array:
    order = np.argsort(x)
    places = np.searchsorted(np.cumsum(weights[order]), np.asarray(levels) * weights.sum())
    return x[order[np.minimum(places, len(x) - 1)]]


def effective(weights: Array) -> Array:
    return weights.sum(axis=-1) ** 2 / np.square(weights).sum(axis=-1)
