"""Where quadrature looks first, going by a rough sample. No value is taken from it."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from symbayes.numeric.arrays import Array
from symbayes.numeric.arrays.weights import quantiles
from symbayes.numeric.sampling.climbing import Summit
from symbayes.numeric.sampling.importance import Cloud, Sampler
from symbayes.numeric.targets.space import Space
from symbayes.terms import tree as t

Around = Callable[[], t.Law] | None


class Hint(NamedTuple):
    """Where a coordinate lies given those before it, which count only within `ends`."""

    ends: Array
    slopes: Array
    centre: float
    scale: float

    def given(self, before: Array) -> Array:
        return self.centre + np.clip(before, *self.ends) @ self.slopes


class Guide:
    """`around` gives a law that covers the held values which will be asked for."""

    def __init__(self, space: Space, around: Around) -> None:
        self.space, self.target, self.around = space, space.target, around

    @cached_property
    def _sampler(self) -> Sampler:
        space = Space(self.target.released(self.around())) if self.around else self.space
        return Sampler(space, np.random.default_rng(0))

    @cached_property
    def _drawn(self) -> Cloud:
        return self._sampler.adapt()

    @property
    def has_ridge(self) -> bool:
        """Whether the density stays level down the neck of a funnel, too narrow for any rule."""
        return bool(self.usable and self._sampler.endless(self._drawn))

    @cached_property
    def cloud(self) -> Cloud:
        return self._drawn._replace(u=self._counted(self._drawn.u))

    @cached_property
    def summits(self) -> list[Summit]:
        found = self._sampler.summits(self._drawn) if self.usable else []
        return [one._replace(place=self._counted(one.place[None])[0]) for one in found]

    def _counted(self, drawn: Array) -> Array:
        """The sampler's coordinates, with counts and held values as they are taken here."""
        space = self._sampler.space
        u, env = drawn.copy(), space.place(drawn, smooth=True)[0]
        for block, columns in zip(space.blocks, space.columns, strict=True):
            if block.name in self.target.held:
                u[:, columns] = env[block.name][:, None]
            elif block.whole:
                u[:, columns] = block.locate(env[block.name], env).reshape(len(u), block.size)
        return u

    @property
    def usable(self) -> bool:
        own = self.space.real[len(self.target.held) :]
        known = (self.around or not self.target.held) and self.space.constant > -np.inf
        return bool(len(own) > 1 and any(own) and known and len(self.cloud.u) > 50)

    @cached_property
    def hints(self) -> list[Hint]:
        size = self.space.size
        if not self.usable:
            return [Hint(np.zeros((2, k)), np.zeros(k), 0.0, 1.0) for k in range(size)]
        u, weights = self.cloud.u, self.cloud.weights
        ends = np.array([quantiles(x, weights, [0.002, 0.998]) for x in u.T]).T
        u = np.clip(u, *ends)
        mean = weights @ u
        gaps = (u - mean) * np.sqrt(weights)[:, None] * self.space.real
        sizes = np.linalg.norm(gaps, axis=0) + 1e-300
        hints = []
        for k in range(size):
            slopes = np.linalg.lstsq(gaps[:, :k] / sizes[:k], gaps[:, k], rcond=None)[0] / sizes[:k]
            low, high = quantiles(u[:, k] - u[:, :k] @ slopes, weights, [0.16, 0.84])
            wider = ends[:, :k] + np.outer([-1, 1], np.diff(ends[:, :k], axis=0))
            hints.append(Hint(wider, slopes, (low + high) / 2, high - low or 1.0))
        return hints

    def tops(self, before: Array, tolerance: float) -> Array:
        """Where each line crosses the separate peaks, and their widths there."""
        k, summits = before.shape[1], self.summits
        tops = np.full((2, len(before), len(summits)), np.nan)
        for j, (place, root, log_mass) in enumerate(summits):
            z = np.linalg.solve(root[:k, :k], (before - place[:k]).T)
            share = log_mass - summits[0].log_mass - np.square(z).sum(axis=0) / 2
            tops[0, :, j] = np.where(
                share > np.log(tolerance) - 5, place[k] + root[k, :k] @ z, np.nan
            )
            tops[1, :, j] = root[k, k]
        return tops if summits else None
