"""Zeros and maxima: of one costly function with its error, and of many cheap ones at once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, chebyshev

from symbayes.numeric.arrays import EPSILON, Array

Measured = tuple[float, float]  # a value and its error


def crossing(
    f: Callable[[float], Measured], a: float, b: float, at_a: float, at_b: float
) -> Measured:
    """The zero between two points where f has opposite signs: secants, or halving if they stall."""
    (x0, f0), (x1, f1), slope, error = (a, at_a), (b, at_b), 0.0, 0.0
    for step in range(200):
        x = x1 - f1 * (x1 - x0) / (f1 - f0) if f1 != f0 else np.nan
        if not min(a, b) < x < max(a, b) or step > 8 and step % 2:
            apart = a * b > 0 and max(a / b, b / a) > 100
            x = np.sign(a) * np.sqrt(abs(a)) * np.sqrt(abs(b)) if apart else (a + b) / 2
        if x in (a, b):
            break
        value, error = f(x)
        if np.isfinite(value - f1) and (abs(value - f1) > 100 * error or not slope):
            slope = abs((value - f1) / (x - x1))
        if abs(value) <= max(error, 4 * EPSILON * slope * abs(x)) and slope:
            return x, (abs(value) + error) / slope + 2 * EPSILON * abs(x)
        (x0, f0), (x1, f1) = (x1, f1), (x, value)
        a, b = (x, b) if (value > 0) == (at_a > 0) else (a, x)
    return x1, abs(b - a) + 2 * EPSILON * abs(x1)


def summit(f: Callable[[Array], tuple[Array, Array]], low: float, high: float) -> Measured:
    """Where f is highest: the zero of an interpolant's slope, or at a kink, by closing in."""
    nodes = chebyshev.chebpts2(17)
    for _ in range(40):
        x = np.clip((low + high) / 2 + (high - low) / 2 * nodes, low, high)
        values, errors = f(x)
        top, noise = int(np.argmax(values)), np.max(errors, where=np.isfinite(values), initial=0)
        if np.isfinite(values).all():
            fitted: Any = Chebyshev.fit(x, values - values[top], 16, domain=[low, high])
            roughness = np.abs(fitted.coef[-3:]).max()
            zeros = [z.real for z in fitted.deriv().roots() if not z.imag and low < z.real < high]
            if zeros and roughness < 2 * noise + 1e-15:
                best = max(zeros, key=fitted)
                bend = -fitted.deriv(2)(best)
                best += fitted.deriv()(best) / bend
                if bend > 0 and fitted(best) > -2 * noise:
                    return best, 40 * (noise + roughness) / (high - low) / bend + EPSILON * abs(
                        best
                    )
        level = x[values >= values[top] - 2 * noise]
        if np.ptp(level) > (high - low) / 2 or high - low < 16 * EPSILON * abs(high):
            break
        low, high = x[max(top - 2, 0)], x[min(top + 2, len(x) - 1)]
    return x[top], 2 * (high - low)


def sign_changes(h: Callable[[Array, Array], Array], grid: Array) -> Array:
    """Where each function h(owner, u)[k] changes sign between the points of the owner's row."""
    count, size = grid.shape
    signs = h(np.repeat(np.arange(count), size), grid.ravel()).reshape(-1, count, size)
    above = signs > 0
    known = ~np.isnan(signs)
    which, owner, place = np.nonzero(
        (above[..., 1:] != above[..., :-1]) & known[..., 1:] & known[..., :-1]
    )
    low, high, side = grid[owner, place], grid[owner, place + 1], above[which, owner, place]
    for _ in range(64 if len(owner) else 0):
        middle = np.where(
            high - low > 1, np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2), (low + high) / 2
        )
        middle = np.where((middle > low) & (middle < high), middle, (low + high) / 2)
        same = (h(owner, middle)[which, np.arange(len(owner))] > 0) == side
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    order = np.argsort(owner, kind="stable")
    owner = owner[order]
    column = np.arange(len(owner)) - np.searchsorted(owner, owner)
    roots = np.full((count, column.max(initial=-1) + 1), np.nan)
    roots[owner, column] = high[order]
    return roots
