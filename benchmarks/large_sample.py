"""A million observations update a conjugate model: time, and the peak memory of the process."""

import math
import resource
import sys
import time

import numpy as np

import symbayes as sb

SIZE = 1_000_000
# A model, its data, and the posterior mean of x in floating point.
CASES = {
    "counts": (
        "x ~ Gamma(2, rate=1); y[i] ~ Poisson(x) for i in 1..n",
        lambda rng: rng.poisson(4, SIZE),
        lambda y: (2 + y.sum()) / (1 + SIZE),
    ),
    "two decimals": (
        "x ~ Normal(0, sd=1); y[i] ~ Normal(x, sd=1) for i in 1..n",
        lambda rng: rng.normal(3, 1, SIZE).round(2),
        lambda y: y.sum() / (1 + SIZE),
    ),
    "17 digits, squares": (
        "x ~ InverseGamma(3, scale=2); y[i] ~ Normal(1, var=x) for i in 1..n",
        lambda rng: rng.normal(1, 2, SIZE),
        lambda y: (2 + ((y - 1) ** 2).sum() / 2) / (2 + SIZE / 2),
    ),
    "17 digits, logs": (
        "x ~ Gamma(2, rate=1); y[i] ~ Pareto(shape=x, minimum=1) for i in 1..n",
        lambda rng: 1 + rng.pareto(3, SIZE),
        lambda y: (2 + SIZE) / (1 + np.log(y).sum()),
    ),
}


def main():
    print(f"{'data':<20}{'time':>8}{'peak so far':>14}")
    for name, (text, draw, expected) in CASES.items():
        data = draw(np.random.default_rng(1))
        start = time.perf_counter()
        mean = sb.model(f"{text}; observe y").given(y=data).ask("E[x]").decimal(15)
        seconds = time.perf_counter() - start
        assert math.isclose(mean, expected(data), rel_tol=1e-10)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
        print(f"{name:<20}{seconds:>6.2f} s{megabytes:>11.0f} MB")


if __name__ == "__main__":
    main()
