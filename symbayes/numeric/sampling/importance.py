"""Adaptive importance sampling.

The proposal starts as the prior. Each round draws from it, turns the likelihood up as far as
leaves enough draws that count, and fits a mixture to them. The draws that are kept come from a
proposal that no longer changes: they are independent, and their weights give every error.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from symbayes.numeric.arrays import Array, ranges
from symbayes.numeric.arrays.weights import effective, quantiles, resampled
from symbayes.numeric.sampling.climbing import Summit, summits
from symbayes.numeric.sampling.forward import Prior
from symbayes.numeric.sampling.mixture import Mixture, fit
from symbayes.numeric.sampling.pooling import Pooling
from symbayes.numeric.sampling.scouting import widened
from symbayes.numeric.targets.space import Space, in_chunks

ROUNDS, PATIENCE = 150, 20  # in all, and with the whole likelihood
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

    def weighted(self, count: int) -> list[Array]:
        """Draws, and the log-densities there of the target and the prior, less the proposal's."""

        def chunk(window: slice) -> tuple[Array, ...]:
            size = len(range(count)[window])
            forward = self.rng.binomial(size, self.share)
            parts = [self.prior.draw(self.rng, forward)] if forward else []
            if self.mixture:
                parts.append(self.pooling.restored(self.mixture.draw(self.rng, size - forward)))
            u = self.rng.permutation(np.concatenate(parts))
            u = u[np.isfinite(u).all(axis=1)]
            points = self.space(u, smooth=True)
            prior = self.prior.log(u, points)
            proposed = np.log(self.share) + prior
            if self.mixture:
                z, slope = self.pooling.standardised(u, points.env)
                fitted = np.log1p(-self.share) + self.mixture.log(z) + slope
                proposed = np.logaddexp(proposed, fitted)
            kept = np.isfinite(points.log - proposed)
            return u[kept], (points.log - proposed)[kept], (prior - proposed)[kept]

        return in_chunks(chunk, count)

    def cloud(self, count: int) -> Cloud:
        u, log, _ = self.weighted(count)
        return gathered(u, log, count)

    def refit(self, u: Array, weights: Array, final: bool = True) -> None:
        self.pooling.fit(u, weights)
        z, size = self._standardised(u), self.space.size
        usable = (np.abs(z) < 1e100).all(axis=1) & (weights > 0)
        # Heavy tails tie all directions to one radius, and on the way would narrow them together.
        freedom = 4 + size / 2 if final else 4 + size**2 / 2
        if usable.sum() > 2 * size + 3:
            self.mixture = fit(self.rng, z[usable], weights[usable], freedom)

    def improve(self, cloud: Cloud) -> None:
        """Adapt again from a large sample, whose heaviest draws may show a missed peak."""
        # A priority sample: it keeps the heavy draws, and stands for the light ones.
        priorities = cloud.weights / self.rng.random(len(cloud.u))
        kept = np.argsort(-priorities)[:20_000]
        if len(kept) > 100 * self.space.size:
            log = np.log(np.maximum(cloud.weights[kept], priorities[kept[-1]]))
            power = _highest(partial(_leaves, log, 100 + 20 * self.space.size + self.space.size**2))
            self.refit(cloud.u[kept], _weights(power * log))
            if power < 1:
                self.adapt(heat=1.0)
            self.scout(cloud)

    def _in_standard(self, z: Array) -> Array:
        """The log-density of the standardised coordinates."""
        u = self.pooling.restored(z)
        points = self.space(u, smooth=True)
        return points.log - self.pooling.standardised(u, points.env)[1]

    def summits(self, cloud: Cloud, standard: bool = False) -> list[Summit]:
        """The separate peaks that these draws or the prior's lead to, in either coordinates."""
        # A stream of its own, so that a search which finds nothing changes no draw.
        wide = self.prior.draw(np.random.default_rng(0), 400)
        wide = wide[np.isfinite(wide).all(axis=1)]
        wider = 4 * wide - 3 * np.median(wide, axis=0)
        groups = [cloud.u[resampled(np.sqrt(cloud.weights), 200)], wide, wider]
        log = self._in_standard if standard else lambda u: self.space(u, smooth=True).log
        groups = list(map(self._standardised, groups)) if standard else groups
        scales = np.subtract(*np.quantile(groups[0], [0.7, 0.3], axis=0)) + 1e-12
        return summits(log, groups, scales, self.space.real)

    def scout(self, cloud: Cloud) -> None:
        if self.mixture:
            found = self.summits(cloud, standard=True)
            self.mixture = widened(self.mixture, self._in_standard, self.space.real, found)

    def _standardised(self, u: Array) -> Array:
        env = self.space.place(u, smooth=True)[0] if self.pooling.priors else {}
        return self.pooling.standardised(u, env)[0]

    def adapt(self, heat: float = 0.0) -> Cloud:
        """Fit the proposal; the last round's draws, which may be none."""
        size = self.space.size
        count = usual = 900 + 200 * size + size**2
        settled = 0
        patience = PATIENCE
        for stage in range(ROUNDS):
            u, log, prior = self.weighted(drawn := count)
            while len(log) < 50 + 10 * size and drawn < self.most:
                if not self.mixture:
                    self.prior.abandon_narrowed()
                u, log, prior = self.weighted(drawn := min(8 * drawn, self.most))
            if len(log) < 5 + 2 * size or not size:
                break
            wanted = min(len(log), count) / 4
            heat = _hotter(log, prior, heat, wanted)
            tempered = _tempered(log, prior, heat)
            power = _highest(partial(_leaves, tempered, 0.9 * wanted))
            weights = _weights(power * tempered)
            settled += (heat == 1) * ((power > 0.5) + 3 * (power == 1 and len(log) > drawn / 4))
            self.refit(u, weights, final=settled >= 4 or patience == 1)
            serves = self.share == 1 and settled and effective(weights) > drawn / 2
            self.share = 0.8 if serves else 0.1 if self.mixture else 1.0
            patience -= heat == 1
            if (
                settled >= 4
                or not patience
                or stage % 8 == 5
                and self.endless(gathered(u, log, drawn))
            ):
                break
            if power < 1:
                count = min(
                    int(1.5 * count), 5 * usual
                )  # the target has more shape than these show
            if stage > 1 and self._leap(u, _weights(_highest(partial(_leaves, log, wanted)) * log)):
                heat = 1.0
        return gathered(u, log, drawn)

    def _leap(self, u: Array, weights: Array) -> bool:
        """Follow the pull of the weights, if the density goes on rising far beyond the draws."""
        z, weights = self._standardised(u[:1000]), weights[:1000]
        low, before, high = np.quantile(z, [0.1, 0.5, 0.9], axis=0)
        after = np.array([quantiles(x, weights, 0.5) for x in z.T])
        steps = np.outer(1.5 ** np.arange(80) - 1, after - before)
        log = self._in_standard(after + steps)
        best = log.argmax()
        far = log[best] > log[0] + 50 and (np.abs(steps[best]) > 20 * (high - low)).any()
        if far and self.mixture:
            self.mixture = self.mixture._replace(means=self.mixture.means + steps[best])
        return bool(far)

    def endless(self, cloud: Cloud) -> str | None:
        """An unknown along which, from typical points, the density never falls."""
        if not self.prior.spreads:
            return None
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
            log = self._in_standard(ray.reshape(-1, z.shape[1]))
            log = log.reshape(2, 3, -1) + (depths[:, None] if far else 0)
            level = np.isfinite(log).all(axis=1) & (np.diff(log, axis=1) < 1e-6).all(axis=1)
            if level.all(axis=1).any():
                return block.name
        return None


def gathered(u: Array, log: Array, count: int) -> Cloud:
    top = log.max(initial=-np.inf)
    weights = np.exp(log - top)
    kept, total = weights > 1e-30, weights.sum()
    return Cloud(u[kept], weights[kept] / total, count, top + np.log(total / count))


def _weights(log: Array) -> Array:
    return np.exp(np.maximum(log - log.max(), -100))


def _tempered(log: Array, prior: Array, heat: float) -> Array:
    """The log-weights for the prior times the likelihood to the power `heat`."""
    return log if heat == 1 else np.fmax((1 - heat) * prior + heat * log, -1e300)


def _leaves(log: Array, wanted: float, power: float) -> bool:
    return effective(_weights(power * log)) >= wanted


def _hotter(log: Array, prior: Array, heat: float, wanted: float) -> float:
    """The next power of the likelihood."""
    before = _tempered(log, prior, heat)
    steadied = _highest(partial(_leaves, before, 1.6 * wanted)) * before
    gain = np.where(prior > -np.inf, log - prior, 0)

    def bears(share: float) -> bool:
        return _leaves(steadied + share * (1 - heat) * gain, wanted, 1.0)

    share = 1.0 if _leaves(log, wanted, 1.0) else _highest(bears)
    return 1.0 if share == 1 else heat + share * (1 - heat)


def _highest(allowed: Callable[[float], bool]) -> float:
    """The highest number up to 1 that is allowed, to a few per cent however small it is."""
    if allowed(1.0):
        return 1.0
    low, high = -700.0, 0.0
    for _ in range(14):
        middle = (low + high) / 2
        low, high = (middle, high) if allowed(np.exp(middle)) else (low, middle)
    return float(np.exp(low))
