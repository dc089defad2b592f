"""Posteriors of awkward shape, and quantities that are hard to solve for, against references."""

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

from symbayes.errors import ModelError
from symbayes.language.parse import declare
from symbayes.language.queries import query
from symbayes.numeric.quadrature import answer
from symbayes.numeric.simulate import simulate

normal = stats.norm
Z = "x ~ Normal(0, sd=1)"
PAIR = "b ~ MultivariateNormal([0, 1], cov=[[4, 1], [1, 4]])"
FUNNEL = "t ~ Exponential(rate=1); m ~ Normal(2, sd=t); y ~ Normal(m, sd=1); observe y = 5"
# The likelihood is the same at (a, b) and (-a, -b), and the prior prefers one of them.
MIRRORED = """
a ~ Normal(1.5, sd=2); b ~ Normal(1.5, sd=2)
u ~ Normal(a*b, sd=0.003); v ~ Normal(a - b, sd=0.003); observe u = 9; observe v = 0
"""
SERIES = np.array([4, 5, 3, 6, 1, 2, 0, 1, 3, 0])
CHANGE = f"k ~ DiscreteUniform(1, 9); observe y = {SERIES.tolist()}\n"


def ask(text, asked, method=answer):
    model = declare(text)
    return method(model, query(asked, model))


def agrees(text, asked, exact, digits=9):
    found = np.array(ask(text, asked), float).reshape(-1, 2)
    for (value, error), want in zip(found, np.atleast_1d(exact), strict=True):
        assert abs(value - want) <= error + 1e-11 * abs(want) <= 10.0**-digits * abs(want)


def total(f):
    return integrate.quad(f, 0, np.inf, epsabs=0, epsrel=1e-12)[0]


def cubic_density(z, linear):
    """Of x^3 + linear*x for a standard normal x."""
    roots = [root.real for root in np.roots([1, 0, linear, -z]) if not root.imag]
    return sum(normal.pdf(x) / abs(3 * x * x + linear) for x in roots)


@pytest.mark.parametrize(
    "text, asked, exact",
    [
        # Entries of a vector, or of a sample.
        (PAIR, "E[b[2] | b[1] == 2]", 1.5),
        (PAIR, "quantile(b[1] - b[2], 0.9)", normal.ppf(0.9, -1, 6**0.5)),
        ("p ~ Dirichlet([2, 3, 4])", "E[p[2] | p[1] == 0.3]", 0.3),
        ("p ~ Dirichlet([0.3, 0.4, 0.2])", "density(p[3], 0.4)", stats.beta.pdf(0.4, 0.2, 0.7)),
        ("p ~ Dirichlet([2, 3, 4, 5])", "quantile(p[4] + p[2], 0.4)", stats.beta.ppf(0.4, 8, 6)),
        ("p ~ Dirichlet([1, 1, 1])", "density(p[1] - p[2], 0.25)", 0.75),
        (
            "b[i] ~ Normal(i, sd=1) for i in 1..3",
            "density(b[1] - b[3], 0)",
            normal.pdf(2, 0, 2**0.5),
        ),
        # Roots that are found numerically.
        (Z, "hdi(x + x^3, 0.9)", [x + x**3 for x in normal.interval(0.9)]),
        (Z, "density(x + x^3, 1)", cubic_density(1, 1)),
        # Predictions.
        ("m ~ Normal(3, sd=1); s ~ Gamma(2, rate=1); y ~ StudentT(2, m, s)", "E[y]", 3),
        (f"{Z}; y ~ Normal(0, sd=1)", "quantile(x/y, 0.7)", stats.cauchy.ppf(0.7)),
    ],
)
def test_a_quantity_is_solved_for(text, asked, exact):
    agrees(text, asked, exact)


def test_roots_that_were_missed_are_noticed():
    asked = "density((x - 1000)^3 - 3*(x - 1000), 1)"
    agrees("x ~ Normal(1000, sd=1)", asked, cubic_density(1, -3), digits=6)


@pytest.mark.parametrize(
    "text, asked, cause",
    [
        ("s ~ Pareto(shape=0.5, minimum=1); y ~ StudentT(2, 0, s)", "E[y]", "not exist"),
        ("s ~ Gamma(2, rate=1); y ~ StudentT(1, 0, s)", "E[y]", "not exist"),
        (
            "t ~ Density(1/t, 0, inf); m ~ Normal(0, sd=t); y ~ Normal(m, sd=1); observe y = 10",
            "E[m]",
            "improper",
        ),
    ],
)
def test_a_tail_that_does_not_fall_is_refused(text, asked, cause):
    with pytest.raises(ModelError, match=cause):
        ask(text, asked)


def test_the_neck_of_a_funnel_is_not_lost():
    def density(t):
        return np.exp(-t) * normal.pdf(3, 0, np.hypot(1, t))

    agrees(FUNNEL, "E[m]", 2 + total(lambda t: density(t) * 3 / (1 + t**-2)) / total(density))


def test_both_methods_find_a_light_peak_off_the_axes():
    near = np.linspace(2.98, 3.02, 201)
    a, b = (np.array([axis, -axis]) for axis in np.meshgrid(near, near))
    weights = normal.pdf([a, b], 1.5, 2).prod(0) * normal.pdf([a * b - 9, a - b], 0, 0.003).prod(0)
    agrees(MIRRORED, "E[a]", exact := np.average(a, weights=weights))
    agrees(MIRRORED, "P(a < 0)", weights[1].sum() / weights.sum())
    estimate = ask(MIRRORED, "E[a]", simulate)
    assert abs(estimate.value - exact) < 5 * estimate.error < 0.05


def test_a_change_point_in_a_rate():
    k, before = np.arange(1, 10), np.cumsum(SERIES)[:-1]
    shapes, rates = 2 + np.array([before, SERIES.sum() - before]), 1 + np.array([k, 10 - k])
    weights = special.softmax((special.gammaln(shapes) - shapes * np.log(rates)).sum(0))
    text = "a ~ Gamma(2, rate=1); b ~ Gamma(2, rate=1)\n"
    text += "y[i] ~ Poisson(a if i <= k else b) for i in 1..n"
    agrees(CHANGE + text, "Var[k]", weights @ k**2 - (weights @ k) ** 2)
    agrees(CHANGE + text, "E[b]", weights @ (shapes / rates)[1])
    assert ask(CHANGE + text, "mode(k)").value == k[weights.argmax()]


def test_a_change_point_in_a_mean():
    def evidence(y):
        return stats.multivariate_normal(np.zeros(len(y)), 9 + 4 * np.eye(len(y))).pdf(y)

    text = "a ~ Normal(0, sd=3); b ~ Normal(0, sd=3)\n"
    text += "y[i] ~ Normal((a if i <= k else b), sd=2) for i in 1..n"
    exact = np.mean([evidence(SERIES[:k]) * evidence(SERIES[k:]) for k in range(1, 10)])
    agrees(CHANGE + text, "evidence", exact)


def test_predictions_that_share_one_rule():
    text = (
        "m ~ Normal(0, sd=1); v ~ InverseGamma(5, scale=4); y ~ Normal(m, var=v); observe y = 1\n"
    )

    def below(x):
        def density(v):
            chance = normal.cdf(x, 1 / (1 + v), (v + v / (1 + v)) ** 0.5)
            return v**-6 * np.exp(-4 / v - 0.5 / (1 + v)) / (1 + v) ** 0.5 * chance

        return total(density)

    whole = below(np.inf)
    exact = optimize.brentq(lambda x: below(x) / whole - 0.9, 1, 4, xtol=1e-13)
    agrees(text + "new ~ Normal(m, var=v)", "quantile(new, 0.9)", exact, digits=8)


def test_a_discrete_mode_beyond_the_draws():
    text = "N ~ DiscreteUniform(1, 20000); y ~ Bernoulli(N/20000); observe y = 1"
    assert ask(text, "mode(N)").value == 20000
