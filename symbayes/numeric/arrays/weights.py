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


def resampled(weights: Array, count: int, offset: float = 0.5) -> Array:
    """The places of so many draws of equal weight, taken at even steps through the weights."""
    steps = (np.arange(count) + offset) / count * weights.sum()
    return np.minimum(np.searchsorted(np.cumsum(weights), steps), len(weights) - 1)
