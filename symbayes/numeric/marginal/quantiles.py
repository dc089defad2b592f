"""The quantiles of one quantity, from its distribution function."""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from symbayes.errors import ModelError
from symbayes.numeric.arrays import EPSILON
from symbayes.numeric.arrays.roots import Measured, crossing, unsure
from symbayes.numeric.marginal.law import Marginal


def quantile(law: Marginal, level: float | Fraction) -> Measured:
    """The least value whose distribution function reaches the level."""
    upper = level > 0.5  # the smaller tail has more digits
    wanted, level = np.log(float(1 - level if upper else level)), float(level)

    def excess(x: float) -> Measured:
        tail = law.tail(x, upper)
        gap = tail.value - wanted
        return -gap if upper else gap, tail.error + EPSILON

    def reached(x: float) -> bool:
        least, most = _tabled(law, x)
        if not least <= level <= most:
            return least > level
        value, error = excess(x)
        return value >= -4 * error  # a tie that rounding hides is taken to be exact

    atoms = law.masses if law.continuous else _candidates(law, level)
    for atom in atoms[bisect_left(atoms, True, key=reached) :][:1]:
        if not reached(atom - 1e-12 * (abs(atom) or 1)):
            return atom, 0.0
    if not law.continuous:
        raise ModelError(f"the {level:.12g} quantile of {law.term} is too far out to be found")
    margin = min(0.4 * level, 0.4 * (1 - level), 0.04)
    low, high = law.guess(level - margin, level + margin)
    step = (high - low) or law.width
    at_low, at_high = excess(low)[0], excess(high)[0]
    while at_low >= 0 or at_high < 0:
        if not abs(step := step * 3) < 1e150:
            raise ModelError(f"the {level:g} quantile of {law.term} is beyond the range of a float")
        if at_low >= 0:
            (high, at_high), low = (low, at_low), low - step
            at_low = excess(low)[0]
        else:
            (low, at_low), high = (high, at_high), high + step
            at_high = excess(high)[0]
    zero = crossing(excess, low, high, at_low, at_high)
    low, high = unsure(excess, zero, abs(zero[0]) or law.width)
    level_there = high - low > 1e3 * excess(high)[1] * law.width
    if level_there and law.is_gap(middle := (low + high) / 2, high - low):
        return law.edge(low, middle)
    return zero[0], max(zero[0] - low, high - zero[0])


def _candidates(law: Marginal, level: float) -> Sequence[float]:
    """Whole numbers that are too many to list can still be bisected."""
    values = law.values(level)
    if (values % 1).any() or not 10**5 < (spread := np.ptp(values)) < 10**12:
        return values
    return range(int(values[0] - 10 * spread), int(values[-1] + 10 * spread))


def _tabled(law: Marginal, x: float) -> tuple[float, float]:
    """Bounds on the distribution function, from the table if that is cheap."""
    if law.continuous or not law.posterior.over(())[0].guide.usable or len(law.values()) > 300:
        return 0.0, 1.0
    atoms, logs, errors = law.table
    least = np.exp(logs - errors) * (1 - 1e-9)
    return least[atoms <= x].sum(), 1 - least[atoms > x].sum()
