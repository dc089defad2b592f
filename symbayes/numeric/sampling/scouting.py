"""Looking along each coordinate for peaks that a fitted mixture has missed.

Annealing can pass one by, as when a heavy-tailed prior and the data disagree, and the draws would
then show nothing amiss.
"""

from collections.abc import Callable

import numpy as np

from symbayes.numeric.arrays import Array
from symbayes.numeric.sampling.climbing import Summit
from symbayes.numeric.sampling.mixture import Mixture

STEPS = np.sinh(np.linspace(-14, 14, 113))  # in units of the mixture's width
MOST = 6  # peaks that are followed up
SHARE = 0.05  # of the draws, for each that is added


def widened(
    mixture: Mixture, log: Callable[[Array], Array], real: Array, summits: list[Summit]
) -> Mixture:
    """The mixture, with a component at each summit, and each peak of `log` that it covers badly."""
    if not real.any():
        return mixture
    main = np.argmax(mixture.shares)
    centre, root = mixture.means[main], mixture.roots[main]
    scales = np.linalg.norm(root, axis=1)
    directions = np.diag(scales)[real]
    rays = centre + STEPS[:, None, None] * directions
    heights = log(rays.reshape(-1, len(centre))).reshape(len(STEPS), -1)
    level, middle = heights[len(STEPS) // 2, 0], heights[1:-1]
    far = np.abs(STEPS[1:-1, None]) > 4
    steps, which = np.nonzero((middle > heights[:-2]) & (middle > heights[2:]) & far)
    for k in np.argsort(-middle[steps, which])[:MOST]:
        low, high = STEPS[steps[k]], STEPS[steps[k] + 2]
        for _ in range(20):
            grid = np.linspace(low, high, 9)
            values = log(centre + grid[:, None] * directions[which[k]])
            top = int(np.clip(values.argmax(), 1, 7))
            low, high = grid[top - 1], grid[top + 1]
            if np.ptp(values[top - 1 : top + 2]) < 1:
                break
        peak, width = centre + grid[top] * directions[which[k]], high - low
        covered = np.diff(mixture.log(np.array([centre, peak])))[0]
        if values[top] + np.log(width) > level - 20 and values[top] - level > covered + 1.5:
            stretched = root * np.where(directions[which[k]] > 0, width, 1)[:, None]
            mixture = _with(mixture, SHARE, peak, stretched)
    for place, root, log_mass in summits[:MOST]:
        if (weight := np.exp(log_mass - summits[0].log_mass)) > 1e-9:
            mixture = _with(mixture, SHARE + weight / 4, place, root)
    return mixture


def _with(mixture: Mixture, share: float, mean: Array, root: Array) -> Mixture:
    mixture = mixture._replace(shares=(1 - share) * mixture.shares)
    return Mixture(
        *map(np.concatenate, zip(mixture, ([share], [mean], [root], [4.0]), strict=True))
    )
