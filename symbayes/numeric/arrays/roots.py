"""Zeros and maxima: of one costly function with its error, and of many cheap ones at once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, chebyshev

from symbayes.numeric.arrays import EPSILON, Array

Measured = tuple[float, float]  # a value and its error
GRID = 41  # points of a line at which jumps are looked for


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


def unsure(f: Callable[[float], Measured], zero: Measured, step: float) -> tuple[float, float]:
    """The stretch about a zero of a rising f in which its error hides its sign.

    A slope tells that only where it is steady: in a valley, f is level much further.
    """
    (x, error), ends = zero, []
    for side in (-1, 1):

        def clear(distance: float, side: int = side) -> bool:
            value, doubt = f(x + side * distance)
            return side * value > 2 * doubt

        near, far = 0.0, 4 * error or EPSILON * step
        while not clear(far) and far < 1e150:
            near, far = far, max(4 * far, np.sqrt(far * step) / 100)
        while near and far > 1.02 * near:
            middle = np.sqrt(near * far)
            near, far = (near, middle) if clear(middle) else (middle, far)
        ends.append(x + side * far)
    return ends[0], ends[1]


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


def _turns(h: Callable[[Array, Array], Array], grid: Array, values: Array) -> tuple[Array, ...]:
    """Where a function turns between points of the grid, having crossed 0 unseen.

    For each of the two zeros there: which function, its owner, and the ends of a bracket.
    """
    sizes = np.abs(values)
    middle, above = sizes[..., 1:-1], values > 0
    left, right = sizes[..., :-2] - middle, sizes[..., 2:] - middle
    alike = (above[..., :-2] == above[..., 1:-1]) & (above[..., 2:] == above[..., 1:-1])
    which, owner, place = np.nonzero(alike & (left > 0) & (right >= 0) & (middle < left + right))
    first, last = grid[owner, place], grid[owner, place + 2]
    sign, rows = np.where(above[which, owner, place], 1, -1)[:, None], np.arange(len(owner))
    turn, open_, low, high = np.full(len(owner), np.nan), rows, first, last
    for _ in range(14):
        if not len(open_):
            break
        u = np.linspace(low, high, 17, axis=1)
        rows = np.arange(len(open_))
        found = h(np.repeat(owner[open_], 17), u.ravel()).reshape(-1, *u.shape)
        found = np.nan_to_num(found[which[open_], rows] * sign[open_], nan=np.inf)
        best = found.argmin(axis=1)
        least, around = found[rows, best], np.clip(best[:, None] + [-1, 1], 0, 16)
        turn[open_[least < 0]] = u[rows, best][least < 0]
        # What stays further from 0 than it falls on the way will not reach it.
        going = (least >= 0) & (3 * least < found[rows[:, None], around].sum(axis=1))
        open_, (low, high) = open_[going], u[rows[:, None], around][going].T
    crossed = np.tile(~np.isnan(turn), 2)
    parts = np.tile(which, 2), np.tile(owner, 2), np.r_[first, turn], np.r_[turn, last]
    return tuple(part[crossed] for part in parts)


def sign_changes(h: Callable[[Array, Array], Array], grid: Array, scale: float) -> Array:
    """Where each function h(owner, u)[k] changes sign between the points of the owner's row."""
    count, size = grid.shape
    signs = h(np.repeat(np.arange(count), size), grid.ravel()).reshape(-1, count, size)
    above = signs > 0
    known = ~np.isnan(signs)
    which, owner, place = np.nonzero(
        (above[..., 1:] != above[..., :-1]) & known[..., 1:] & known[..., :-1]
    )
    seen = which, owner, grid[owner, place], grid[owner, place + 1]
    which, owner, low, high = map(np.concatenate, zip(seen, _turns(h, grid, signs), strict=True))
    side = h(owner, low)[which, np.arange(len(owner))] > 0 if len(owner) else low
    for _ in range(64):
        if (high - low <= np.maximum(np.spacing(np.abs(high)), 1e-20 * scale)).all():
            break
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


def zeros_along(
    h: Callable[[Array, Array], Array],
    centre: Array,
    scale: float,
    reach: float,
    count: int,
    several: bool,
) -> Array:
    """The same along whole lines, looked for most closely about their centres."""
    spread = np.sinh(np.r_[np.linspace(-4, 4, count), -8, 8, -16, 16, -300, 300])
    grid = np.sort(np.clip(centre[:, None] + scale * spread, -reach, reach), axis=1)
    zeros = sign_changes(h, grid, scale)
    if several and 0 < zeros.shape[1] < 20:
        # Two zeros between neighbouring points show once a third lies between them.
        at = np.where(np.isnan(zeros), reach, zeros)
        beside = 1e-14 * (scale + np.abs(at))  # as at a pole, its sides may differ
        more = np.clip(np.hstack([grid, at - beside, at + beside]), -reach, reach)
        zeros = sign_changes(h, np.sort(more, axis=1), scale)
    return zeros
