"""The density that a plot draws: that of its derived formula, where it has one."""

from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from symbayes.api.distribution import Distribution
from symbayes.errors import ModelError
from symbayes.proofs.display import conclusion, hypotheses
from symbayes.terms.evaluate import evaluate, fold, holds
from symbayes.terms.substitution import realised
from symbayes.terms.tree import Moment, Prob, Random, equal

DIGITS = 8


def density(distribution: Distribution, points: Any) -> Any:
    """Quadrature over other unknowns costs a hundred times as much at each point."""
    points = np.asarray(points, float)
    found = np.full(points.shape, np.nan)
    if not distribution.with_values and len(distribution.model.declaration.unknowns) > 1:
        with suppress(ModelError):
            found = _by_formula(distribution, points)
    if (missing := np.isnan(found)).any():
        found[missing] = distribution.density(points[missing])
    return found


def _by_formula(distribution: Distribution, points: Any) -> Any:
    """NaN where its hypotheses fail."""
    proof, quantity = distribution.proof, distribution.quantity
    last, values = conclusion(proof), distribution.model.declaration.values
    formula = proof.unfolded(last.right)
    closed = last.relation in "=∝" and not formula.has("integral", Prob, Moment)
    own = isinstance(last.left, Prob) and last.left.slots == (equal(quantity, realised(quantity)),)
    if not (closed and own and isinstance(quantity, Random)):
        return np.full(points.shape, np.nan)
    name, formula = quantity.name, fold(formula, values)
    bounds = [
        fold(condition, values)
        for condition in map(proof.unfolded, hypotheses(proof))
        if condition.free - values.keys() == {name} and not condition.has(Prob, Moment)
    ]

    def height(point: float) -> Any:
        at = {name: Fraction(point)}
        return evaluate(formula, at, DIGITS) if all(holds(c, at) for c in bounds) else np.nan

    heights = list(map(height, points))
    if last.relation == "=":
        return np.array(heights, float)
    # A kernel may be beyond the range of a float; its ratios are not.
    positive = [(h, x) for h, x in zip(heights, points, strict=True) if h > 0]
    if not positive:
        return np.full(points.shape, np.nan)
    top, peak = max(positive)
    return np.array([float(h / top) for h in heights]) * distribution.density(peak)
