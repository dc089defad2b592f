"""Coordinates in which a hierarchical model has no funnel.

A coordinate whose prior depends on other unknowns is standardised as if it had a normal prior
and one normal observation. The prior's centre and width come from its law; the observation's
value and precision are fitted. No precision gives the non-centred form, and much the centred one.
"""

from typing import NamedTuple

import numpy as np

from symbayes.numeric.arrays import Array, ranges
from symbayes.numeric.arrays.weights import resampled
from symbayes.numeric.compiled.closures import Closure, Env
from symbayes.numeric.compiled.logs import logarithm
from symbayes.numeric.targets.blocks import Block, each_point, tabulated
from symbayes.numeric.targets.space import Space
from symbayes.terms import tree as t
from symbayes.terms.functions import exp, function, log
from symbayes.terms.tree import INF, ONE, ZERO, Term

# The precisions that are tried, in units of the coordinate's posterior precision.
PRECISIONS = (1e-3, 0.05, 0.15, 0.3, 0.5, 0.75, 1.0, 1.5, 3.0, 1e4)
FITTED = 3000  # draws, which are plenty for two numbers a coordinate


class Observation(NamedTuple):
    value: Array
    precision: Array


def _centre(block: Block) -> tuple[Term, Term] | None:
    """The middle of the prior as a coordinate, and the coordinate's density there."""
    family, args = block.variable.law.family, block.variable.law.args
    x = block.variable.entry
    means = {statistic: fact.value for statistic, fact in family.expectations(args, x).items()}
    if block.domain in (t.LINE, t.VECTORS) and (modes := family.mode(args)):
        return modes[0].value, family.density(args, modes[0].value)
    if block.domain == t.Range(ZERO, INF) and log(x) in means:
        point = exp(means[log(x)])
        return means[log(x)], family.density(args, point) * point
    if block.domain == t.Range(ZERO, ONE) and {log(x), log(1 - x)} <= means.keys():
        odds = means[log(x)] - means[log(1 - x)]
        point = function("logistic")(odds)
        return odds, family.density(args, point) * point * (1 - point)
    return None


class Pooling:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.priors: dict[str, tuple[Closure, Closure]] = {}
        self.observations: dict[str, Observation] = {}
        for block in space.blocks:
            variable = block.variable
            if not variable.law.free.isdisjoint(space.target.unknowns) and (
                found := _centre(block)
            ):
                height = t.add(*logarithm(found[1]))
                self.priors[block.name] = (
                    tabulated(space.compiler, variable, found[0]),
                    tabulated(space.compiler, variable, height),
                )

    def _prior(self, block: Block, env: Env, count: int) -> tuple[Array, Array]:
        """The centre and the variance, for each point and coordinate."""
        centre, height = (part(env) for part in self.priors[block.name])
        if block.member:
            height = height[..., None] / block.member[0]
        variance = np.exp(np.clip(np.nan_to_num(-2 * height), -650, 650)) / (2 * np.pi)
        centre = np.clip(np.nan_to_num(centre), -ranges.FAR, ranges.FAR)
        centres, variances = (
            np.broadcast_to(part, (count, *block.shape)).reshape(count, block.size)
            for part in (centre, variance)
        )
        return centres, variances

    def _standard(self, block: Block, env: Env, count: int) -> tuple[Array, Array]:
        centre, variance = self._prior(block, env, count)
        value, precision = self.observations[block.name]
        kept = 1 / (1 + precision * variance)
        return kept * centre + (1 - kept) * value, np.sqrt(variance * kept)

    def fit(self, u: Array, weights: Array) -> None:
        kept, repeats = np.unique(resampled(weights, FITTED), return_counts=True)
        u, weights = u[kept], repeats / FITTED
        env, _ = self.space.place(u, smooth=True) if self.priors else ({}, [])
        for block, columns in zip(self.space.blocks, self.space.columns, strict=True):
            if block.name not in self.priors:
                continue
            own, (centre, variance) = u[:, columns], self._prior(block, env, len(u))
            unit = 1 / (weights @ (own - weights @ own) ** 2 + 1e-200)
            tried = []
            for precision in np.multiply.outer(PRECISIONS, unit):
                share = 1 / (1 + precision * variance)
                width = np.sqrt(variance * share)
                # The standardised coordinate is left - value * lever.
                left, lever = (own - share * centre) / width, precision * width
                left, lever = left - weights @ left, lever - weights @ lever
                ridge = 1e-3 * precision
                value = (weights @ (left * lever) + ridge * (weights @ own)) / (
                    weights @ lever**2 + ridge
                )
                misfit = np.log(weights @ (left - value * lever) ** 2) / 2 + weights @ np.log(width)
                tried.append((np.nan_to_num(misfit, nan=np.inf), np.nan_to_num(value), precision))
            misfits, values, precisions = map(np.array, zip(*tried, strict=True))
            best = misfits.argmin(axis=0), np.arange(block.size)
            self.observations[block.name] = Observation(values[best], precisions[best])

    def standardised(self, u: Array, env: Env) -> tuple[Array, Array]:
        """The new coordinates, and the log of the Jacobian."""
        z, slope = u.copy(), np.zeros(len(u))
        for block, columns in zip(self.space.blocks, self.space.columns, strict=True):
            if block.name in self.observations:
                centre, width = self._standard(block, env, len(u))
                z[:, columns] = (u[:, columns] - centre) / width
                slope -= each_point(np.log(width))
        return z, slope

    def restored(self, z: Array) -> Array:
        u = z.copy()

        def choose(block: Block, columns: slice, env: Env) -> Array:
            if block.name in self.observations:
                centre, width = self._standard(block, env, len(z))
                u[:, columns] = centre + width * z[:, columns]
            return u[:, columns]

        if self.observations:
            self.space.unfold(u, choose, smooth=True)
        return u
