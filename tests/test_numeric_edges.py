"""Quadrature at kinks, atoms, gaps, poles and heavy tails: right digits, or a refusal."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import symbayes as sb
from symbayes.errors import ModelError
from symbayes.language.parse import declare
from symbayes.language.queries import query
from symbayes.numeric.quadrature import answer
from symbayes.numeric.simulate import simulate

Z = "x ~ Normal(0, sd=1)"
TWO = f"{Z}; y ~ Normal(0, sd=1)"
UNIT = "x ~ Uniform(0, 1)"
SLAB = "k ~ Bernoulli(0.3); x ~ Exponential(rate=1)"
SCALE = "s ~ HalfCauchy(1)"
SPIKE = "x ~ Mixture([0.999, 0.001], [Normal(0, sd=1), Normal(50, sd=0.0001)])"
normal = stats.norm


def apart(distance):
    return f"x ~ Mixture([1/4, 3/4], [Normal(0, sd=1), Normal({distance}, sd=1)])"


def ask(text, asked, method=answer):
    model = declare(text)
    return method(model, query(asked, model))


@pytest.mark.parametrize(
    "text, asked, exact",
    [
        # Pieces, and windows.
        (f"{UNIT}; y ~ Uniform(0, 1)", "density(max(x, y), 0.999)", 1.998),
        (Z, "density(max(x, 0), -0.001)", 0),
        (Z, "density(max(x, 0), 0.001)", normal.pdf(0.001)),
        (Z, "density(max(x, -x), 0)", 2 * normal.pdf(0)),
        (Z, "density((x if x < 0 else 2*x), 0.0001)", normal.pdf(0.00005) / 2),
        (Z, "density(x*x, 0.001)", stats.chi2.pdf(0.001, 1)),
        (UNIT, "density(x*(1 - x), 0.249)", 2 / 0.004**0.5),
        (UNIT, "density(x*(1 - x), 0.251)", 0),
        (TWO, "density(x/y, 0)", 1 / np.pi),
        ('w ~ Choice({"a": 1, "b": 3})', 'density(w, "b")', 0.75),
        ("p ~ Beta(1, 1); y[i] ~ Bernoulli(p) for i in 1..2", "density(y, [0, 1])", 1 / 6),
        # Values with a mass of their own.
        (f"{Z}; z = max(x, 0)", "hdi(z, 0.9)", [0, normal.ppf(0.9)]),
        (Z, "hdi(max(x, 0), 0.3)", [0, 0]),
        (SLAB, "hdi(k*x, 0.9)", [0, np.log(3)]),
        (Z, "mode(min(x, 4.5))", 4.5),
        # Valleys and gaps.
        ("x ~ Mixture([3/4, 1/4], [Beta(2, 2), Uniform(2, 3)])", "quantile(x, 0.75)", 1),
        (Z, "quantile((x if x < 0 else x + 1), 0.5)", 0),
        ("k ~ Binomial(5, 1/2)", "quantile(k, 0.5)", 2),
        (Z, "quantile(x, 0.999999999999)", normal.isf(1e-12)),
        # Narrow events and peaks.
        (Z, "P(x*(2 - x) > 0.9999)", normal.cdf(1.01) - normal.cdf(0.99)),
        (Z, "P(sin(10*x) > 0.99)", np.arccos(0.99) / np.pi),
        (Z, "E[floor(3*x)]", -0.5),
        (TWO, "P(x/y > 3)", stats.cauchy.sf(3)),
        (SPIKE, "E[x]", 0.05),
        (SPIKE, "mode(2*x)", 100),
        (
            "m ~ Normal(0, sd=1); x ~ Mixture([0.9, 0.1], [Normal(m, sd=1), Uniform(20, 20.01)])",
            "P(x > 3)",
            0.9 * normal.sf(3 / 2**0.5) + 0.1,
        ),
        (
            "a ~ Uniform(0, 1); x ~ Density(1 + 30*indicator(x > a and x < a + 0.002), 0, 2)\n"
            "observe x = 1.5",
            "evidence",
            1 / 2.06,
        ),
        # Means that do exist.
        (f"{SCALE}; y ~ Normal(2, var=s)", "E[y]", 2),
        (f"{SCALE}; y ~ Normal(0, sd=s)", "E[y/s]", 0),
        ("p ~ Beta(1, 1); k ~ Geometric(p)", "E[k*p]", 1),
        (Z, "E[sin(x)/x]", (np.pi / 2) ** 0.5 * special.erf(0.5**0.5)),
    ],
)
def test_every_digit_is_right(text, asked, exact):
    found = np.array(ask(text, asked), float).reshape(-1, 2)
    for (value, error), want in zip(found, np.atleast_1d(exact), strict=True):
        assert abs(value - want) <= error + 1e-12 * abs(want) <= 1e-6 * (abs(want) or 1)


def test_a_quantile_in_a_valley_has_fewer_digits():
    value, error = ask(apart(13), "quantile(x, 0.25)")
    low, high = float(value - error), float(value + error)
    assert normal.sf(low) > 3 * normal.cdf(low - 13) and normal.sf(high) < 3 * normal.cdf(high - 13)
    assert error < 1e-3


def test_a_normaliser_with_a_kink_that_moves():
    def density(a):
        return np.exp(-abs(0.2 - a)) / (2 - np.exp(-1 - a) - np.exp(a - 2))

    text = "a ~ Uniform(0, 1); x ~ Density(exp(-abs(x - a)), -1, 2); observe x = 0.2"
    exact = integrate.quad(density, 0, 1, points=[0.2])[0]
    assert float(ask(text, "evidence").value) == pytest.approx(exact, rel=1e-12)


@pytest.mark.parametrize(
    "text, asked, cause",
    [
        (Z, "density(max(x, 0), 0)", "mass of its own"),
        (Z, "p(max(x, 0) == 0)", "mass of its own"),
        ("x ~ Density(exp(-(x/1000 - 1.2345)^4), -inf, inf)", "mode(x)", "too few digits"),
        (SLAB, "density(k*x, 0)", "mass of its own"),
        (Z, "density(x*x, 0)", "does not converge"),
        (Z, "mode(min(max(x, -1), 1))", "no single mode"),
        (Z, "hdi(min(x, 2), 0.5)", "not one interval"),
        (Z, "hdi((x if x < 0 else x + 1), 0.9)", "not one interval"),
        ("x ~ Density(min(1, 1.02 - abs(x - 5)), 4, 6)", "mode(x)", "no single mode"),
        (apart(16), "quantile(x, 0.25)", "too few digits"),
        ("x ~ Normal(10, sd=1)", "E[1/x]", "not exist"),
        (TWO, "E[1/(x + y + 20)]", "not exist"),
        ("k ~ Poisson(3)", "E[1/(k - 30)]", "not exist|undefined"),
    ],
)
def test_what_has_no_digits_is_refused(text, asked, cause):
    with pytest.raises(ModelError, match=cause):
        ask(text, asked)


@pytest.mark.parametrize(
    "text, asked",
    [
        ("s ~ InverseGamma(1/2, scale=1); y ~ Normal(0, var=s)", "E[y]"),
        (f"{SCALE}; y ~ Normal(0, sd=s)", "E[y]"),
        (f"{SCALE}; m ~ Normal(0, sd=s); y ~ Normal(m, sd=1)", "E[y]"),
        (f"{SCALE}; {Z}", "E[x*s]"),
        (SCALE, "E[(1 + s^4)^(1/4)]"),
        (SCALE, "E[(1 + s^8)^(1/8)]"),
        (TWO, "E[x/y]"),
        ("p ~ Beta(1, 1); k ~ Geometric(p)", "E[k - 1/p]"),
    ],
)
@pytest.mark.parametrize("method", [answer, simulate])
def test_a_mean_needs_that_of_the_size(method, text, asked):
    with pytest.raises(ModelError, match="not exist"):
        ask(text, asked, method)


@pytest.mark.parametrize(
    "left, right, assume",
    [
        ("product((0 if i > 20 else 2) for i in 1..n)", "2^n", "integer(n), n >= 1"),
        ("sum(min(i, 100) for i in 1..n)", "n*(n + 1)/2", "integer(n), n >= 1"),
        ("sum(floor(i/50) for i in 1..n)", "0", "integer(n), n >= 1"),
        ("sum(sum(1 for j in i..20) for i in 1..m)", "21*m - m*(m + 1)/2", "integer(m), m >= 1"),
        ("integral(indicator(x*c == 0) for x in 0..1)", "0", "c > -1"),
    ],
)
def test_the_search_goes_past_the_numbers_written_under_a_binder(left, right, assume):
    with pytest.raises(AssertionError, match="refuted"):
        sb.verify(left, right, assume=assume)
