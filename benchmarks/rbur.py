"""A small signal on a background: sampling against emcee, the curve of R, and scaling.

Times are CPU seconds, and count compiling and all adaptation.
"""

import time
import tracemalloc

import emcee
import numpy as np

import symbayes as sb
from symbayes.language.queries import query
from symbayes.numeric.rbur import Curve
from symbayes.numeric.simulate import simulate
from symbayes.numeric.targets.space import Space
from symbayes.numeric.targets.target import Target

MODEL = """
s ~ Uniform(0, 1)
x[i] ~ Mixture([s, 1 - s], [Normal(2, sd=sigma), Normal(0, sd=1)]) for i in 1..n
observe x
"""
KNOWN, NUISANCE = "sigma = 0.1", "sigma ~ Truncated(HalfCauchy(1), 0, 1)"
WALKERS, BURN_IN, STEPS = 64, 200, 2000


def events(total, signal):
    rng = np.random.default_rng(total + signal)
    return np.r_[rng.normal(0, 1, total - signal), rng.normal(2, 0.1, signal)]


def declared(width, x):
    return sb.model(MODEL + width).given(x=x).declaration


def timed(job):
    start = time.process_time()
    result = job()
    return result, time.process_time() - start


def by_emcee(model):
    """Effective draws of s. It gets our log-density, in free coordinates, and a good start."""
    space = Space(Target(model, model.data))
    sampler = emcee.EnsembleSampler(
        WALKERS, space.size, lambda u: space(u, True).log, vectorize=True
    )
    sampler.random_state = np.random.RandomState(1).get_state()
    start = np.random.default_rng(1).normal([-5, -1][: space.size], 0.5, (WALKERS, space.size))
    with np.errstate(all="ignore"):
        sampler.run_mcmc(start, BURN_IN + STEPS)
    s = 1 / (1 + np.exp(-sampler.get_chain(discard=BURN_IN)[..., :1]))
    return WALKERS * STEPS / emcee.autocorr.integrated_time(s, quiet=True)[0]


def by_hand(x, grid, nodes):
    """ln R by Gauss-Legendre in log sigma, written for this model alone."""
    t, w = np.polynomial.legendre.leggauss(nodes)
    sigma = np.exp(12.5 * (t - 1))
    ratio = np.exp(x**2 / 2 - ((x - 2) / sigma[:, None]) ** 2 / 2) / sigma[:, None]
    prior = w * sigma / (1 + sigma**2)
    return np.array(
        [np.log(prior @ np.exp(np.log1p(s * (ratio - 1)).sum(1)) / prior.sum()) for s in grid]
    )


def main():
    print(f"{'effective draws a second':32}{'symbayes':>10}{'emcee':>10}{'ratio':>8}")
    for name, width, signal in (("one unknown", KNOWN, 10), ("two unknowns", NUISANCE, 1)):
        model = declared(width, events(1000, signal))
        ours, seconds = timed(lambda m=model: simulate(m, query("E[s]", m), seed=1).effective)
        theirs, their_seconds = timed(lambda m=model: by_emcee(m))
        ours, theirs = ours / seconds, theirs / their_seconds
        print(f"{name:32}{ours:10.0f}{theirs:10.0f}{ours / theirs:8.1f}")

    x, grid = events(1000, 1), np.linspace(0.001, 0.05, 50)
    model, exact = declared(NUISANCE, x), by_hand(x, grid, 1000)
    print(f"\n{'50 points of ln R':32}{'seconds':>10}{'error':>10}")
    for name, job in (
        ("symbayes, 8 digits", lambda: Curve(model, "s", 0, digits=8).log(grid)[0]),
        ("by hand, 300 nodes", lambda: by_hand(x, grid, 300)),
    ):
        logs, seconds = min((timed(job) for _ in range(3)), key=lambda found: found[1])
        print(f"{name:32}{seconds:10.3f}{np.abs(logs - exact).max():10.0e}")

    print(f"\n{'events':>8}{'curve, s':>12}{'2000 draws, s':>16}{'peak MB':>10}")
    for total in (1000, 10_000, 100_000):
        model = declared(NUISANCE, events(total, total // 1000))
        tracemalloc.start()
        _, curve = timed(
            lambda m=model, n=total: Curve(m, "s", 0, 8).log(grid[::5] * (1000 / n) ** 0.5)
        )
        _, draws = timed(lambda m=model: simulate(m, query("E[s]", m), seed=1, draws=2000))
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"{total:8}{curve:12.2f}{draws:16.2f}{peak:10.0f}")


if __name__ == "__main__":
    main()
