"""Adaptive importance sampling.

The proposal starts as the prior. Each round draws from it, tempers the weights until enough
draws count, and fits a mixture to them. The draws that are kept come from a proposal that no
longer changes, so they are independent, and their weights give the evidence and every error.
"""

from typing import Any, NamedTuple

import numpy as np

from symbayes.numeric.arrays import ranges
from symbayes.numeric.arrays.special import Array
from symbayes.numeric.sampling.forward import Prior
from symbayes.numeric.sampling.mixture import Mixture, effective, fit
from symbayes.numeric.sampling.pooling import Pooling
from symbayes.numeric.targets.space import Space, in_chunks
from symbayes.numeric.targets.validity import Needs

ROUNDS = 120
MOST_UNKNOWNS = 100
NUMBERS = 6_000_000  # the most coordinates that are kept, over all draws
WORK = 2e9  # the most that a run may cost, in the units of `Space.cost`


class Cloud(NamedTuple):
    """Draws with weights that sum to 1. `drawn` includes those of no weight, which are dropped."""

    u: Array
    weights: Array
    drawn: int
    log_mass: float  # without the space's constant


class Sampler:
    def __init__(self, space: Space, rng: Any) -> None:
        if space.size > MOST_UNKNOWNS:
            cause = f"the model has {space.size} unknowns; simulation takes up to {MOST_UNKNOWNS}"
            raise space.target.declaration.error(cause)
        self.space, self.rng = space, rng
        self.prior, self.pooling = Prior(space), Pooling(space)
        self.mixture: Mixture | None = None
        self.share = 1.0  # of the draws that come from the prior
        self.most = int(min(NUMBERS / max(space.size, 6), WORK / space.cost))

    def weighted(self, count: int) -> tuple[Array, Array]:
        """Draws and their log-weights."""

        def chunk(window: slice) -> tuple[Array, Array]:
            size = len(range(count)[window])
            forward = self.rng.binomial(size, self.share)
            parts = [self.prior.draw(self.rng, forward)] if forward else []
            if self.mixture:
                parts.append(self.pooling.restored(self.mixture.draw(self.rng, size - forward)))
            u = self.rng.permutation(np.concatenate(parts))
            u = u[np.isfinite(u).all(axis=1)]
            points = self.space(u, smooth=True)
            proposed = np.log(self.share) + self.prior.log(u, points)
            if self.mixture:
                z, slope = self.pooling.standardised(u, points.env)
                fitted = np.log1p(-self.share) + self.mixture.log(z) + slope
                proposed = np.logaddexp(proposed, fitted)
            log = points.log - proposed
            return u[np.isfinite(log)], log[np.isfinite(log)]

        u, log = in_chunks(chunk, count)
        return u, log

    def cloud(self, count: int) -> Cloud:
        return gathered(*self.weighted(count), count)

    def refit(self, u: Array, weights: Array) -> None:
        self.pooling.fit(u, weights)
        z = self.pooling.standardised(u, self.space.place(u, smooth=True)[0])[0]
        usable = (np.abs(z) < 1e120).all(axis=1)
        self.mixture = fit(self.rng, z[usable], weights[usable])

    def adapt(self) -> Cloud:
        """Fit the proposal; the last round's draws, which may be none."""
        size = self.space.size
        count, settled = 800 + 300 * size + 3 * size**2, 0
        for stage in range(ROUNDS):
            u, log = self.weighted(drawn := count)
            while len(log) < 50 + 10 * size and drawn < self.most:
                u, log = self.weighted(drawn := min(8 * drawn, self.most))
            if len(log) < 5 + 2 * size or not size:
                break
            power = _tempering(log, min(len(log), count) / 4)
            weights = np.exp(power * (log - log.max()))
            self.refit(u, weights)
            serves = stage == 0 and power == 1 and effective(weights) > drawn / 2
            self.share = 0.8 if serves else 0.1
            settled += (power > 0.4) + 2 * (power == 1 and len(log) > drawn / 4)
            if settled >= 3:
                break
        return gathered(u, log, drawn)

    def endless(self, cloud: Cloud) -> str | None:
        """An unknown along which, from typical points, the density never falls."""
        u = cloud.u[np.argsort(cloud.weights)[len(cloud.u) // 2 :][:4]]
        env = self.space.place(u, smooth=True)[0]
        z = self.pooling.standardised(u, env)[0]
        for block, columns in zip(self.space.blocks, self.space.columns, strict=True):
            if block.name not in self.prior.spreads or block.size > 1:
                continue
            far = block.reach(env) == ranges.FAR
            depths = np.array([200.0, 160.0, 120.0]) / (1 if far else 2)
            ray = np.tile(z, (2, 3, 1, 1))
            steps = np.exp(depths) if far else depths
            ray[..., columns.start] = np.outer([-1, 1], steps)[..., None]
            moved = self.pooling.restored(ray.reshape(-1, z.shape[1]))
            points = self.space(moved, smooth=True)
            log = points.log - self.pooling.standardised(moved, points.env)[1]
            log = log.reshape(2, 3, -1) + (depths[:, None] if far else 0)
            level = np.isfinite(log).all(axis=1) & (np.diff(log, axis=1) < 1e-6).all(axis=1)
            if level.all(axis=1).any():
                return block.name
        return None


def check_laws(space: Space, likely: Array = None) -> Needs:
    """Refuse laws that go out of range under the prior, or at some likely smooth coordinates."""
    needs = Needs(space, space.target.unknowns).of_laws(space.target.variables)
    if needs.tests and not space.target.held:
        u = Prior(space).draw(np.random.default_rng(0), int(np.clip(1e6 / space.cost, 8, 500)))
        u = u if likely is None else np.vstack([u, likely])
        env = space.place(u[np.isfinite(u).all(axis=1)], smooth=True)[0]
        needs.check(env, space.allowed(env))
    return needs


def gathered(u: Array, log: Array, count: int) -> Cloud:
    top = log.max(initial=-np.inf)
    weights = np.exp(log - top)
    kept, total = weights > 1e-30, weights.sum()
    return Cloud(u[kept], weights[kept] / total, count, top + np.log(total / count))


def _tempering(log: Array, wanted: float) -> float:
    """The highest power of the weights, up to 1, that leaves so many effective draws."""
    log = log - log.max()
    if effective(np.exp(log)) >= wanted:
        return 1.0
    low, high = -700.0, 0.0
    for _ in range(14):
        middle = (low + high) / 2
        enough = effective(np.exp(np.maximum(np.exp(middle) * log, -100))) >= wanted
        low, high = (middle, high) if enough else (low, middle)
    return float(np.exp(low))
