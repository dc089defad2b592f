"""Quadrature and simulation against values known independently, each within its own error."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from symbayes.errors import ModelError
from symbayes.language.parse import declare
from symbayes.language.queries import query
from symbayes.numeric.marginal.law import Marginal
from symbayes.numeric.quadrature import Quadrature, answer
from symbayes.numeric.simulate import Simulation, sample, simulate
from symbayes.terms.tree import Random


def mean_under(density, *edges):
    def total(f):
        pairs = zip(edges, edges[1:], strict=False)
        return sum(integrate.quad(f, a, b, epsabs=0, epsrel=1e-12)[0] for a, b in pairs)

    return total(lambda x: x * density(x)) / total(density)


GLOBE = "p ~ Beta(2, 2); y ~ Binomial(11, p); new ~ Binomial(5, p); observe y = 7"
FLAT = (
    "mu ~ Density(1, -inf, inf); v ~ Density(1/v, 0, inf); y[i] ~ Normal(mu, var=v) for i in 1..n\n"
)
SQUARE = "x ~ Uniform(-1, 1); y ~ Uniform(-1, 1); s = x + y"
LAPLACE = [-1.2, 0.3, 0.9, 1.1, 2.5]
CASES = {
    "conjugate": (
        GLOBE,
        {
            "E[p]": 0.6,
            "Var[p]": 0.015,
            "P(new == 2)": stats.betabinom.pmf(2, 5, 9, 6),
            "Cov[p, new]": 5 * 0.015,
            "E[p | new == 5]": 14 / 20,
            "evidence": stats.betabinom.pmf(7, 11, 2, 2),
            "density(p, 0.3)": stats.beta.pdf(0.3, 9, 6),
            "density(log(p/(1 - p)), 0)": stats.beta.pdf(0.5, 9, 6) / 4,
            "quantile(p, 0.1)": stats.beta.ppf(0.1, 9, 6),
            "quantile(new, 0.5)": 3,
            "prior(Var[p])": 0.05,
            "E[p] / sqrt(Var[p])": 0.6 / 0.015**0.5,
        },
    ),
    "singular ends": (
        "p ~ Beta(0.05, 0.05); y ~ Binomial(2, p); observe y = 2",
        {"E[p]": 2.05 / 2.1, "evidence": special.beta(2.05, 0.05) / special.beta(0.05, 0.05)},
    ),
    "a pole in a formula": ("x ~ Density(1/sqrt(1 - x^2), -1, 1)", {"E[x^2]": 0.5}),
    "sharp": ("p ~ Beta(1, 1); y ~ Binomial(1000, p); observe y = 700", {"E[p]": 701 / 1002}),
    "far from the prior": (
        "m ~ Normal(0, sd=1); y ~ Normal(m, sd=0.001); observe y = 10000",
        {"E[m]": 1e4 / (1 + 1e-6)},
    ),
    "two peaks": (
        "m ~ Normal(0, sd=100); y ~ Normal(m^2, sd=1); observe y = 100",
        {"P(m > 0)": 0.5},
    ),
    "a hidden peak": (
        "m ~ Mixture([0.3, 0.7], [Normal(-30, sd=1), Normal(4.5, sd=0.01)])",
        {"P(m > 0)": 0.7},
    ),
    "heavy tails": ("x ~ StudentT(1, 0, 1)", {"density(x^2, 2)": stats.f.pdf(2, 1, 1)}),
    "kinks": (
        f"m ~ Normal(0, sd=2); y[i] ~ Laplace(m, 1) for i in 1..n; observe y = {LAPLACE}",
        {
            "E[m]": mean_under(
                lambda m: np.exp(-m * m / 8 - sum(abs(y - m) for y in LAPLACE)), -30, *LAPLACE, 30
            )
        },
    ),
    "many data that are alike": (
        "r ~ Gamma(2, rate=1); y[i] ~ Bernoulli(1 - exp(-r*t[i])) for i in 1..n\n"
        f"t = {[1, 2, 2, 1] * 10}; observe y = {[0, 1, 0, 0] * 10}",
        {"E[r]": mean_under(lambda r: r * np.exp(-41 * r) * np.expm1(-2 * r) ** 10, 0, 0.3, 9)},
    ),
    "support from the data": (
        "t ~ Pareto(shape=3, minimum=2); y[i] ~ Uniform(0, t) for i in 1..n; observe y = [1, 2.9]",
        {"E[t]": 5 * 2.9 / 4},
    ),
    "improper priors": (
        FLAT + "observe y = [1, 2, 4, 5, 3, 3, 2, 4]",
        {"E[mu]": 3, "E[1/v]": 7 / 12},
    ),
    "events": (
        SQUARE,
        {"P(x^2 + y^2 < 1)": np.pi / 4, "density(s, 0.5)": 0.375, "E[x | s > 1.9]": 1 - 0.1 / 3},
    ),
    "a rare condition": ("x ~ Normal(0, sd=1)", {"E[x | x > 8]": stats.truncnorm.mean(8, 99)}),
    "censored": (
        "r ~ Gamma(2, rate=3); u ~ Exponential(rate=r); t ~ Exponential(rate=r)\n"
        "observe t = 1; observe u > 4",
        {"E[r]": 3 / 8, "evidence": 2 * 9 / 8**3, "P(u > 6)": 0.8**3},
    ),
    "a truncated likelihood": (
        "r ~ Gamma(2, rate=1); y ~ Truncated(Poisson(r), 1, inf); observe y = 2",
        {"E[r]": mean_under(lambda r: r**3 * np.exp(-2 * r) / -np.expm1(-r), 0, 5, 80)},
    ),
    "a formula as likelihood": (
        "r ~ Gamma(2, rate=1); y ~ Density(y^2 * exp(-r*y^2/2), 0, inf); observe y = 2",
        {"E[r]": 3.5 / 3},
    ),
    "an endless count": (
        "X ~ Poisson(1000); y ~ Binomial(X, 0.5); observe y = 510",
        {"E[X]": 1010},
    ),
    "an observed sum": (
        "p ~ Beta(1, 1); a ~ Binomial(4, p); b ~ Binomial(6, p); s = a + b; observe s = 7",
        {"E[p]": 8 / 12, "E[a]": 2.8},
    ),
    "an observed square": (
        "v ~ InverseGamma(6, scale=2); x[i] ~ Normal(0, var=v) for i in 1..n\n"
        "z[i] = x[i]^2 for i in 1..n; observe z = [1, 4]",
        {"E[v]": 4.5 / 6, "P(x[1] > 0)": 0.5},
    ),
    "an observed mean": (
        "m ~ Normal(0, sd=1); x[i] ~ Normal(m, sd=1) for i in 1..2; z = mean(x); observe z = 1",
        {"E[m]": 2 / 3},
    ),
    "a spike and a slab": (
        "z ~ Bernoulli(0.5); b ~ Normal(0, sd=1); t = z * b; y ~ Normal(t, sd=1); observe y = 0",
        {"P(t == 0)": 1 / (1 + 0.5**0.5), "E[b^2 | t == 0]": 1},
    ),
    "decimals that are not floats": ("p ~ Choice({0.1: 1, 0.2: 3})", {"P(p + 0.1 == 0.3)": 0.75}),
    "words": (
        'w ~ Choice({"perro": 3, "parra": 1}); t ~ Mistyped(w, 0.1); observe t = "parro"',
        {'P(w == "perro")': 0.75},
    ),
    "a simplex": (
        "p ~ Dirichlet([0.5, 2, 3]); y ~ Multinomial(4, p); observe y = [0, 1, 3]",
        {"P(p[2] > p[3])": stats.beta.sf(0.5, 3, 6)},
    ),
    "summaries": (
        "m ~ Normal(0, sd=1); y[i] ~ Normal(m, sd=2) for i in 1..n; observe y with n=20, mean=3",
        {"E[m]": 2.5},
    ),
    "independent parts": (
        ";".join(f"{p} ~ Beta(1, 1); y{p} ~ Binomial(5, {p}); observe y{p} = 1" for p in "abcd"),
        {"E[a]": 2 / 7, "evidence": 6.0**-4},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_quadrature_reaches_its_digits_and_claims_no_more(name):
    text, expected = CASES[name]
    model = declare(text)
    for asked, exact in expected.items():
        value, error = answer(model, query(asked, model))
        assert abs(value - exact) <= error + 3e-14 * abs(exact) <= 1e-10 * abs(exact), asked


@pytest.mark.parametrize("name", CASES)
def test_simulation_lies_within_five_errors(name):
    text, expected = CASES[name]
    model = declare(text)
    simulation = Simulation(model, seed=2)
    for asked, exact in expected.items():
        estimate = simulation.estimate(query(asked, model))
        assert abs(estimate.value - exact) <= 5 * estimate.error <= 0.3 * abs(exact), asked


@pytest.mark.parametrize(
    "text, asked, exact",
    [
        (GLOBE, "mode(p)", [8 / 13]),
        (GLOBE, "mode(new)", [3]),
        (GLOBE, "interval(p, 0.9)", stats.beta.interval(0.9, 9, 6)),
        (GLOBE, "P(p < 0.001)", [stats.beta.cdf(0.001, 9, 6)]),
        ("x ~ Normal(3, sd=2)", "hdi(x, 0.9)", stats.norm.interval(0.9, 3, 2)),
        ("x ~ Exponential(rate=2)", "hdi(x, 0.95)", [0, -np.log(0.05) / 2]),
        ("x ~ Beta(2, 0.5)", "mode(x)", [1]),
        ("x ~ Laplace(0.7, 1)", "mode(x)", [0.7]),
        (SQUARE, "P((x - 0.3)^2 < 0.000001)", [0.001]),
        ("p ~ Dirichlet([2, 3])", "density(p[1], 0.3)", [stats.beta.pdf(0.3, 2, 3)]),
        ("x ~ Density(1/sqrt(x - x^2), 0, 1)", "E[x]", [0.5]),
    ],
)
def test_shapes_of_a_marginal(text, asked, exact):
    model = declare(text)
    found = answer(model, query(asked, model))
    for (value, error), want in zip([found] if len(exact) == 1 else found, exact, strict=True):
        assert abs(value - want) <= error + 3e-14 * abs(want) < 1e-4


@pytest.mark.parametrize(
    "text, asked, cause",
    [
        ("p ~ Density(1/(p*(1 - p)), 0, 1); y ~ Binomial(5, p); observe y = 0", "E[p]", "improper"),
        ("s ~ Density(1/s, 0, 1); k ~ Poisson(1 + 50*s); observe k = 40", "E[s]", "improper"),
        ("n ~ Density(1, 0, inf); y ~ StudentT(n, 0, 1); observe y = 1", "P(n > 9)", "improper"),
        ("m ~ Density(1, -inf, inf); y ~ Normal(m, sd=1); observe y = 1", "evidence", "improper"),
        (
            "m ~ Density(1, -inf, inf); y ~ Normal(m, sd=1); observe y = 1",
            "prior(P(m > 0))",
            "improper",
        ),
        ("x ~ StudentT(1, 0, 1)", "E[x]", "exist"),
        ("v ~ InverseGamma(1, scale=1); y ~ Normal(0, var=v); observe y = 1", "Var[v]", "exist"),
        ("x ~ Normal(0, sd=1)", "E[exp(x^2)]", "exist"),
        ("x ~ Normal(0, sd=1)", "E[log(x)]", "undefined"),
        ("s ~ Normal(1, sd=1); k ~ Poisson(s); observe k = 2", "E[s]", "out of range"),
        ("s ~ Normal(1, sd=1); y ~ Normal(log(s), sd=1); observe y = 2", "E[s]", "out of range"),
        ("u ~ DiscreteUniform(0, 2); y ~ Binomial(u, 0.5); observe y = 3", "E[u]", "impossible"),
        ("p ~ Beta(1, 10^10^10); y ~ Bernoulli(p); observe y = 1", "E[p]", "range of the floats"),
        ("p ~ Beta(a, 1); a = 10^400", "E[p]", "range of the floats"),
        ("p ~ Beta(a, 1)", "E[p]", "values for a"),
        ('w ~ Choice({"a": 1, "b": 1})', "E[w]", "word"),
        (
            "m ~ Normal(0, sd=1); y[i] ~ Laplace(m, 1) for i in 1..n; observe y with n=9, sum=3",
            "E[m]",
            "sufficient",
        ),
    ],
)
@pytest.mark.parametrize("method", [answer, simulate])
def test_what_has_no_answer_is_refused(method, text, asked, cause):
    with pytest.raises(ModelError, match=cause):
        model = declare(text)
        method(model, query(asked, model))


@pytest.mark.parametrize(
    "text, asked, cause",
    [
        ("x ~ Beta(0.5, 0.5)", "mode(x)", "no single mode"),
        ("x ~ Uniform(0, 1)", "mode(x)", "no single mode"),
        (
            "x ~ Mixture([0.4, 0.6], [Normal(0, sd=1), Normal(9, sd=1)])",
            "hdi(x, 0.9)",
            "one interval",
        ),
        ("x[i] ~ Normal(0, sd=1) for i in 1..4", "E[x[1] * x[2]]", "up to 3 continuous"),
    ],
)
def test_quadrature_refuses(text, asked, cause):
    model = declare(text)
    with pytest.raises(ModelError, match=cause):
        answer(model, query(asked, model))


@pytest.mark.parametrize("centre", [0, 10**6])
def test_a_kink_far_from_the_origin_keeps_both_its_sides(centre):
    model = declare(
        f"m ~ Laplace({centre}, 1); y ~ Normal(m, sd=1); observe y = {centre}\n"
        "new ~ Normal(m, sd=1)"
    )
    half = stats.truncnorm(1, np.inf, loc=-1)  # each side is exp(-m - m^2/2)
    for asked, exact in {"Var[m]": half.moment(2), "Var[new]": half.moment(2) + 1}.items():
        value, error = answer(model, query(asked, model))
        assert abs(value - exact) <= error + 1e-13 < 1e-6


@pytest.mark.parametrize("asked", ["E[m]", "quantile(m, 0.5)", "mode(m)", "Cov[v, new]"])
def test_what_symmetry_makes_zero_is_zero(asked):
    model = declare(
        "m ~ StudentT(3, 0, 1); y ~ Normal(m, sd=1); observe y = 0\n"
        "v ~ InverseGamma(8, scale=1); new ~ Normal(0.9, var=v)"
    )
    value, error = answer(model, query(asked, model))
    assert value == 0 and error < 1e-10


@pytest.mark.parametrize(
    "asked, exact",
    [
        ("E[p]", stats.dirichlet.mean([1, 3, 6])),
        ("prior(2*E[p])", 2 * stats.dirichlet.mean([1, 2, 3])),
        ("Var[p]", stats.dirichlet.cov([1, 3, 6])),
        ("Cov[p, 2*p]", 2 * stats.dirichlet.cov([1, 3, 6])),
        ("interval(p[1], 0.8)", stats.beta.interval(0.8, 1, 9)),
    ],
)
def test_an_answer_may_be_an_array(asked, exact):
    model = declare("p ~ Dirichlet([1, 2, 3]); y ~ Multinomial(4, p); observe y = [0, 1, 3]")
    found = np.array(answer(model, query(asked, model), 9), float)
    np.testing.assert_allclose(found[..., 0], exact, rtol=1e-8)
    estimate = simulate(model, query(asked, model))
    assert (abs(estimate.value - exact) < 5 * estimate.error).all()
    assert str(estimate).count("±") == np.size(exact)


def test_a_quantile_beside_an_atom_that_no_draw_meets():
    model = declare("k ~ Bernoulli(0.00001); b ~ Normal(0, sd=1); t = (1 - k)*b + k*1.25")
    value, error = answer(model, query("quantile(t, 0.9)", model))
    assert abs(value - stats.norm.isf(0.1 / 0.99999)) <= error + 1e-14 < 1e-10


def test_the_interval_of_highest_density_of_a_difference():
    model = declare("x ~ Normal(1, sd=3); y ~ Normal(0, sd=4)")
    ends = answer(model, query("hdi(x - y, 0.9)", model))
    for (value, error), exact in zip(ends, stats.norm.interval(0.9, 1, 5), strict=True):
        assert abs(value - exact) <= error + 1e-14 < 1e-9


def test_three_unknowns_reach_many_digits():
    t, y = np.arange(9.0), np.array([0.3, 1.4, 1.9, 3.6, 3.8, 5.5, 5.9, 6.6, 8.4])
    model = declare(
        "a ~ Density(1, -inf, inf); b ~ Density(1, -inf, inf); v ~ Density(1/v, 0, inf)\n"
        f"y[i] ~ Normal(a + b*t[i], var=v) for i in 1..n\n"
        f"t = {t.tolist()}; observe y = {y.tolist()}"
    )
    fit = stats.linregress(t, y)  # under these priors, the posterior is the classical t
    value, error = answer(model, query("P(b > 1)", model), 9)
    assert abs(value - stats.t.sf(1, 7, fit.slope, fit.stderr)) <= error < 1e-8


def test_peaks_that_a_rough_sample_passes_by_are_integrated():
    y = np.array([35, 9, 10, 20, 14, 7, 12, 9, 24, 11, 5, 3, -5, 10, 13, 9, 3, 17, 23, 9])
    model = declare(
        "a ~ Density(1, -inf, inf); s ~ Gamma(2, rate=1)\n"
        f"y[i] ~ Normal(a^3 - 20*a, sd=s) for i in 1..n; observe y = {y.tolist()}"
    )
    a, s = np.linspace(-6, 6, 2401)[:, None], np.linspace(3, 30, 200)
    weights = s**-19 * np.exp(-s - ((y - a**3 + 20 * a) ** 2).sum(axis=1)[:, None] / (2 * s**2))
    exact = (a * weights).sum() / weights.sum()
    assert float(answer(model, query("E[a]", model)).value) == pytest.approx(exact, rel=1e-7)


def test_an_interval_ends_exactly_at_a_truncation():
    model = declare("x ~ Truncated(Normal(0, sd=1), -1, 3)")
    assert answer(model, query("hdi(x, 0.9)", model))[0].value == -1


def test_digits_reached():
    assert [Quadrature.of(1.234, e).digits for e in (4e-4, 6e-4, 2)] == [4, 3, 0]


def test_a_marginal_for_a_figure():
    marginal, exact = Marginal(declare(GLOBE), Random("p")), stats.beta(9, 6)
    low, high = marginal.span()
    assert 0 <= low < exact.ppf(0.005) and exact.ppf(0.995) < high <= 1
    x = np.linspace(-0.5, 1.5, 41)
    np.testing.assert_allclose(marginal.density(x), exact.pdf(x), rtol=1e-12, atol=1e-60)


@pytest.mark.parametrize("seed", range(4))
def test_a_prior_and_data_in_conflict_have_two_peaks(seed):
    model = declare("m ~ StudentT(3, 0, 1); y ~ StudentT(3, m, 0.3); observe y = 50")
    edges = -np.inf, -5, 5, 45, 50, 55, np.inf
    exact = mean_under(lambda m: ((3 + m**2) * (3 + (m - 50) ** 2 / 0.09)) ** -2, *edges)
    estimate = simulate(model, query("E[m]", model), seed)
    assert abs(estimate.value - exact) < 5 * estimate.error < 2


def test_eight_schools():
    y, s = np.array([28, 8, -3, 7, -1, 1, 18, 12]), np.array([15, 10, 16, 11, 9, 11, 10, 18])
    text = f"""
        mu ~ Density(1, -inf, inf); tau ~ Density(1, 0, inf); s = {s.tolist()}
        theta[j] ~ Normal(mu, sd=tau) for j in 1..J
        y[j] ~ Normal(theta[j], sd=s[j]) for j in 1..J; observe y = {y.tolist()}"""

    def marginal(tau):
        w = 1 / (s**2 + tau**2)
        return np.sqrt(w.prod() / w.sum()) * np.exp(-w @ (y - w @ y / w.sum()) ** 2 / 2)

    model = declare(text)
    estimate = simulate(model, query("E[tau]", model))
    assert abs(estimate.value - mean_under(marginal, 0, 30, np.inf)) < 5 * estimate.error < 1.5
    # A prior with mass at every small scale, where theta and mu round to one number.
    half_cauchy = declare(text.replace("Density(1, 0, inf)", "HalfCauchy(5)"))
    estimate = simulate(half_cauchy, query("E[tau]", half_cauchy), seed=1)
    exact = mean_under(lambda tau: marginal(tau) / (25 + tau**2), 0, 30, np.inf)
    assert abs(estimate.value - exact) < 5 * estimate.error < 1
    with pytest.raises(ModelError, match="improper"):
        sample(declare(text.replace("tau ~ Density(1,", "tau ~ Density(1/tau,")), draws=5000)


def test_a_costly_marginal_is_interpolated():
    model = declare("k ~ Bernoulli(0.5); b ~ Normal(k, sd=1); c ~ Normal(b, sd=1)")
    x = np.linspace(-4, 4, 200)
    exact = (stats.norm.pdf(x, 0, 2**0.5) + stats.norm.pdf(x, 1, 2**0.5)) / 2
    np.testing.assert_allclose(Marginal(model, Random("c")).density(x), exact, rtol=1e-5)


def test_a_covariance_matrix():
    y = np.random.default_rng(0).normal(size=(12, 3)).round(2)
    model = declare(
        f"S ~ InverseWishart(5, scale={np.eye(3).tolist()}); observe y = {y.tolist()}\n"
        "y[i] ~ MultivariateNormal([0, 0, 0], cov=S) for i in 1..n"
    )
    estimate = simulate(model, query("E[S[1, 2]]", model))
    assert abs(estimate.value - (y.T @ y)[0, 1] / 13) < 5 * estimate.error < 0.05


def test_latent_classes_are_summed_out_and_drawn_again():
    y = np.array([-2.1, -1.5, 0.2, 2.4, 1.9, 2.2] * 5)
    model = declare(
        "w ~ Beta(1, 1); z[i] ~ Bernoulli(w) for i in 1..n\n"
        f"y[i] ~ Normal(4*z[i] - 2, sd=1) for i in 1..n; observe y = {y.tolist()}"
    )
    w = np.linspace(0, 1, 2001)[:, None]
    one, other = w * stats.norm.pdf(y, 2), (1 - w) * stats.norm.pdf(y, -2)
    exact = np.average((one / (one + other))[:, 2], weights=(one + other).prod(axis=1))
    estimate = simulate(model, query("P(z[3] == 1)", model))
    assert abs(estimate.value - exact) < 5 * estimate.error < 0.03


def test_a_seed_repeats_whatever_was_asked_before():
    model = declare(GLOBE)
    first, second = (query(text, model) for text in ("E[new]", "density(p, 0.5)"))
    simulation = Simulation(model, seed=7)
    simulation.estimate(second)
    assert simulation.estimate(first) == simulate(model, first, seed=7)
    assert simulate(model, first, seed=8) != simulate(model, first, seed=7)


def test_draws_come_by_chain_and_draw():
    draws = sample(
        declare("p ~ Dirichlet([1, 2, 3]); k ~ Categorical(p); z = 2*p[1]; observe k = 3")
    )
    chains, count, size = draws["p"].shape
    assert (chains, size, draws["z"].shape) == (4, 3, (4, count)) and count > 1000
    assert abs(draws["p"][..., 2].mean() - 4 / 7) < 5 * draws["p"][..., 2].std() / count**0.5


def test_too_few_draws_are_refused():
    model = declare(GLOBE)
    with pytest.raises(ModelError, match="cannot be trusted"):
        simulate(model, query("E[p]", model), draws=30)


def test_an_event_that_no_draw_meets_still_has_an_error():
    model = declare("x ~ Normal(0, sd=1)")
    estimate = simulate(model, query("P(x > 7)", model), draws=1000)
    # A chance of five errors would have left 1000 draws empty once in 10^8 times.
    assert estimate.value == 0 and (1 - 5 * estimate.error) ** 1000 < 1e-8


def test_error_bars_cover_and_catch_a_wrong_formula():
    """With true coverage of 95%, fewer than 46 of 60 happens once in a million times."""
    model = declare("s ~ Exponential(rate=0.1); k ~ Poisson(s + 3); observe k = 5")
    shifted = stats.gamma(6, scale=1 / 1.1)
    exact = {
        "E[s]": shifted.expect(lb=3, conditional=True) - 3,
        "P(s > 4)": shifted.sf(7) / shifted.sf(3),
        "rbur(s, 2, 0)": (5 / 3) ** 5 * np.exp(-2),
    }
    wrong = dict(
        zip(exact, (shifted.mean() - 3, shifted.sf(7), (5 / 3) ** 6 * np.exp(-2)), strict=True)
    )
    runs = [Simulation(model, seed, draws=4000) for seed in range(60)]
    for text in exact:
        found = np.array(
            [(e.value, e.error) for e in (r.estimate(query(text, model)) for r in runs)]
        )
        scores = (found[:, 0] - exact[text]) / found[:, 1]
        assert (abs(scores) < 1.96).sum() >= 46 and scores.std() > 0.4, text
        assert abs(np.sum((found[:, 0] - wrong[text]) / found[:, 1])) > 6 * 60**0.5, text
