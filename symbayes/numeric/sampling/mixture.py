"""A mixture of Student laws, fitted to weighted points."""

from typing import Any, NamedTuple

import numpy as np

from symbayes.numeric.arrays import Array
from symbayes.numeric.arrays.operations import log_sum
from symbayes.numeric.arrays.special import lgamma
from symbayes.numeric.arrays.weights import effective, quantiles

MOST = 16  # components
BROAD = 0.05  # the share of one more, with Cauchy tails, that covers what the others miss


class Mixture(NamedTuple):
    shares: Array
    means: Array
    roots: Array  # Cholesky factors of the scale matrices
    freedoms: Array

    def draw(self, rng: Any, count: int) -> Array:
        parts = []
        for k, size in enumerate(rng.multinomial(count, self.shares)):
            stretch = np.sqrt(self.freedoms[k] / rng.chisquare(self.freedoms[k], (size, 1)))
            normal = rng.standard_normal((size, self.means.shape[1])) @ self.roots[k].T
            parts.append(self.means[k] + normal * stretch)
        return np.concatenate(parts)

    def parts(self, z: Array) -> tuple[Array, Array]:
        """Each component's log-density times its share, and its squared distances."""
        d, freedoms = z.shape[1], self.freedoms[:, None]
        scales = np.diagonal(self.roots, axis1=1, axis2=2)[..., None]
        whitened = np.linalg.inv(self.roots / scales) @ ((z.T - self.means[..., None]) / scales)
        distances = np.square(whitened).sum(axis=1)
        front = lgamma((freedoms + d) / 2) - lgamma(freedoms / 2) - d / 2 * np.log(freedoms * np.pi)
        front = front + np.log(self.shares)[:, None] - np.log(scales).sum(axis=1)
        return front - (freedoms + d) / 2 * np.log(1 + distances / freedoms), distances

    def log(self, z: Array) -> Array:
        return log_sum(self.parts(z)[0])


def fit(rng: Any, z: Array, weights: Array, freedom: float) -> Mixture:
    """Expectation-maximisation, from the cells of a few points that lie well apart."""
    kept = weights > 1e-6 * weights.max()
    z, weights, d = z[kept], weights[kept] / weights[kept].sum(), z.shape[1]
    low, centre, high = np.array([quantiles(x, weights, [0.16, 0.5, 0.84]) for x in z.T]).T
    scaled = np.arcsinh((z - centre) / (high - low + 1e-300))
    near = 1 / (1 + np.square(np.sinh(scaled)).mean(axis=1))  # so that outliers set no scale
    whole = _maximised(z, weights[None], near[None], freedom)

    count = int(np.clip(effective(weights) / (50 + 4 * d + d**3 / 8), 1, MOST))
    distances = np.full((count, len(z)), 1e3)
    for k in range(count):
        chances = weights * (distances.min(axis=0) + 1e-12)
        distances[k] = np.square(
            scaled - scaled[rng.choice(len(z), p=chances / chances.sum())]
        ).sum(axis=1)
    owned, pulls = distances == distances.min(axis=0), near[None]
    for _ in range(5 if d < 12 else 2):
        mixture = _maximised(z, owned * weights, pulls, freedom)
        logs, distances = mixture.parts(z)
        owned = np.exp(logs - logs.max(axis=0))
        owned = np.nan_to_num(owned / owned.sum(axis=0))
        pulls = (mixture.freedoms[0] + d) / np.fmin(mixture.freedoms[0] + distances, 1e280)
    # A small peak keeps enough draws to show its true weight.
    shares = 0.8 * mixture.shares + 0.2 / len(mixture.shares)
    broad = whole._replace(shares=[BROAD], roots=2 * whole.roots, freedoms=[1.0])
    mixture = mixture._replace(shares=(1 - BROAD) * shares)
    return Mixture(*map(np.concatenate, zip(mixture, broad, strict=True)))


def _maximised(z: Array, weights: Array, pulls: Array, freedom: float) -> Mixture:
    d, sizes = z.shape[1], np.nan_to_num(effective(weights / weights.max(axis=1, keepdims=True)))
    enough = (sizes > 2 * d + 3) | (sizes == sizes.max())
    weights, sizes, pulled = weights[enough], sizes[enough], (weights * pulls)[enough]
    pulled = pulled / pulled.sum(axis=1, keepdims=True)
    means = pulled @ z
    gaps = z.T - means[..., None]
    scatter = (gaps * pulled[:, None]) @ gaps.swapaxes(1, 2) * (1 + (d + 2) / sizes)[:, None, None]
    least = 1e-13 * np.diagonal(scatter, axis1=1, axis2=2) + (1e-15 * means) ** 2 + 1e-250
    roots = np.linalg.cholesky(scatter + least[..., None] * np.eye(d))
    return Mixture(weights.sum(axis=1) / weights.sum(), means, roots, np.full(len(means), freedom))
