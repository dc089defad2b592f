"""Posterior and mean, derived and checked, beside SymPy's `integrate` and `simplify`.

Each run has a process of its own, in which one unrelated derivation does the imports, so
that no cache of either tool has seen the model. Times are CPU seconds, the least of three.
"""

import gc
import multiprocessing
import time
from statistics import geometric_mean, median

import sympy
from sympy import beta, binomial, exp, factorial, gamma, oo, pi, sqrt

import symbayes as sb

PATIENCE = 30
a, b, c, m, v, w, x, y = sympy.symbols("a b c m v w x y", positive=True)
n, k = sympy.symbols("n k", nonnegative=True, integer=True)
mu = sympy.Symbol("mu", real=True)


def normal(value, mean, variance):
    return exp(-((value - mean) ** 2) / (2 * variance)) / sqrt(2 * pi * variance)


# The same densities for SymPy; a prior comes with the range of its unknown.
PRIORS = {
    "Beta(a, b)": (x ** (a - 1) * (1 - x) ** (b - 1) / beta(a, b), (x, 0, 1)),
    "Gamma(a, rate=b)": (b**a / gamma(a) * x ** (a - 1) * exp(-b * x), (x, 0, oo)),
    "InverseGamma(a, scale=b)": (b**a / gamma(a) * x ** (-a - 1) * exp(-b / x), (x, 0, oo)),
    "Normal(m, var=v)": (normal(mu, m, v), (mu, -oo, oo)),
    "Pareto(shape=a, minimum=m)": (a * m**a / x ** (a + 1), (x, sympy.Max(m, y), oo)),
}
LIKELIHOODS = {
    "Beta(a, b)": {
        "Binomial(n, x)": binomial(n, k) * x**k * (1 - x) ** (n - k),
        "Geometric(x)": x * (1 - x) ** k,
    },
    "Gamma(a, rate=b)": {
        "Poisson(x)": x**k * exp(-x) / factorial(k),
        "Poisson(c*x)": (c * x) ** k * exp(-c * x) / factorial(k),
        "Exponential(rate=x)": x * exp(-x * y),
        "Gamma(c, rate=x)": x**c / gamma(c) * y ** (c - 1) * exp(-x * y),
        "Normal(m, precision=x)": normal(y, m, 1 / x),
        "Pareto(shape=x, minimum=1)": x / (1 + y) ** (x + 1),
    },
    "InverseGamma(a, scale=b)": {
        "Normal(m, var=x)": normal(y, m, x),
        "Exponential(scale=x)": exp(-y / x) / x,
    },
    "Normal(m, var=v)": {"Normal(x, var=w)": normal(y, mu, w)},
    "Pareto(shape=a, minimum=m)": {"Uniform(0, x)": 1 / x},
}


def ours(prior, likelihood):
    model = sb.model(f"x ~ {prior}; y ~ {likelihood}; observe y")
    return model.posterior("x").proof.verdict == model.ask("E[x]").proof.verdict == "proved"


def densities(prior, likelihood):
    density, limits = PRIORS[prior]
    return density * LIKELIHOODS[prior][likelihood], limits


def with_sympy(joint, limits):
    evidence = sympy.simplify(sympy.integrate(joint, limits))
    posterior = sympy.simplify(joint / evidence)
    mean = sympy.simplify(sympy.integrate(limits[0] * posterior, limits))
    return not mean.replace(sympy.Piecewise, lambda first, *_: first[0]).has(sympy.Integral)


def timed(job, *case):
    args = case if job is ours else densities(*case)
    ours("Exponential(rate=r)", "Laplace(0, scale=1/x)")
    with_sympy(x * exp(-(x**2)), (x, 0, oo))
    sympy.core.cache.clear_cache()
    gc.collect()
    start = time.process_time()
    return time.process_time() - start if job(*args) else None


def apart(job, *args):
    """Its time, or None if it fails or takes too long."""
    # A forked process would pay for copying each page of memory that it writes to.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(timed, (job, *args)).get(PATIENCE)
        except multiprocessing.TimeoutError:
            return None


def least(job, *args):
    first = apart(job, *args)
    return first and min(first, apart(job, *args), apart(job, *args))


def main():
    print(f"{'prior, likelihood':<48}{'symbayes':>10}{'SymPy':>12}{'ratio':>8}")
    ratios = []
    for prior, likelihood in ((p, each) for p in PRIORS for each in LIKELIHOODS[p]):
        name = f"{prior}, {likelihood}"
        seconds = least(ours, prior, likelihood)
        if theirs := least(with_sympy, prior, likelihood):
            ratios.append(theirs / seconds)
        peer = f"{theirs:>10.2f} s{theirs / seconds:>8.1f}" if theirs else f"{'no result':>12}"
        print(f"{name:<48}{1000 * seconds:>7.0f} ms{peer}", flush=True)
    print(f"geometric mean over {len(ratios)} models: {geometric_mean(ratios):.1f}")
    print(f"median: {median(ratios):.1f}")


if __name__ == "__main__":
    main()
