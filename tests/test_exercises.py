"""Exercises of a first course, against the answers that textbooks give."""

from fractions import Fraction
from math import inf

import numpy as np
import pytest
import sympy
from scipy import integrate, linalg, stats

import symbayes as sb

POISSONS = "x ~ Poisson(a); y ~ Poisson(b)"
COUNTS = "x[i] ~ Poisson(l) for i in 1..n"
NORMAL = "y[i] ~ Normal(mu, var=s2) for i in 1..n; observe y"
REFERENCE = f"mu ~ Density(1, -inf, inf); s2 ~ Density(1/s2, 0, inf); {NORMAL}"
CONJUGATE = f"s2 ~ InverseGamma(nu0/2, scale=c); mu ~ Normal(m, var=s2/k); {NORMAL}"


@pytest.mark.parametrize(
    ("text", "query", "right"),
    [
        ("x[i] ~ Bernoulli(p) for i in 1..n", "Var[sum(x)]", "n*p*(1 - p)"),
        (COUNTS, "Var[mean(x)]", "l/n"),
        (COUNTS, "E[var(x)]", "l"),
        ("u[i] ~ Uniform(0, b) for i in 1..n", "E[max(u)]", "n*b/(n + 1)"),
        (COUNTS, "Cov[x[1], mean(x)]", "l/n"),
        (f"l ~ Gamma(a, rate=b); {COUNTS}", "Var[mean(x)]", "a/b**2 + a/(n*b)"),
    ],
)
def test_a_moment(text, query, right):
    answer = sb.model(text).ask(query)
    plain = answer.exact.subs({x: sympy.Symbol(x.name) for x in answer.exact.free_symbols})
    assert answer.verdict == "proved" and sympy.simplify(plain - sympy.sympify(right)) == 0


@pytest.mark.parametrize(
    ("text", "quantity", "law"),
    [
        (POISSONS, "x + y", "Poisson(a + b)"),
        (f"{POISSONS}; t = x + y; observe t", "x", "Binomial(t, a/(a + b))"),
        ("x ~ Gamma(a, rate=l); y ~ Gamma(b, rate=l)", "x + y", "Gamma(a + b, rate=l)"),
        (
            "x ~ Exponential(rate=a); y ~ Exponential(rate=b)",
            "min(x, y)",
            "Exponential(rate=a + b)",
        ),
        (
            "t ~ Beta(1, 1); y ~ Multinomial(n, [t^2, 2*t*(1 - t), (1 - t)^2]); observe y",
            "t",
            "Beta(2*y[1] + y[2] + 1, 2*y[3] + y[2] + 1)",
        ),
        (COUNTS, "sum(x)", "Poisson(n*l)"),
        ("x[i] ~ Bernoulli(p) for i in 1..n", "sum(x)", "Binomial(n, p)"),
        ("x[i] ~ Exponential(rate=l) for i in 1..n", "mean(x)", "Gamma(n, rate=n*l)"),
        ("x[i] ~ Exponential(rate=l) for i in 1..n", "min(x)", "Exponential(rate=n*l)"),
        ("u[i] ~ Uniform(0, 1) for i in 1..n", "max(u)", "Beta(n, 1)"),
        (f"l ~ Gamma(a, rate=b); {COUNTS}; s = sum(x); observe s", "l", "Gamma(a + s, rate=b + n)"),
        (
            "t ~ Pareto(shape=a, minimum=b); y[i] ~ Uniform(0, t) for i in 1..n; "
            "m = max(y); observe m",
            "t",
            "Pareto(shape=a + n, minimum=max(b, m))",
        ),
        (REFERENCE, "mu", "StudentT(n - 1, ybar, sqrt(s2_y/n))"),
        (CONJUGATE, "s2", "InverseGamma(nu_n/2, scale=c_n)"),
    ],
)
def test_a_law(text, quantity, law):
    found = sb.model(text).posterior(quantity)
    assert (str(found.law), found.proof.verdict) == (law, "proved")


def test_a_full_conditional_has_no_factor_left_to_cancel():
    assert "m_n = (m*k + n*ybar)/(k + n)" in repr(sb.model(CONJUGATE).ask("conditional(mu)"))


def test_a_markov_chain_reads_the_rows_of_one_matrix():
    text = "x1 ~ Categorical([1/2, 1/2]); x2 ~ Categorical(T[x1]); x3 ~ Categorical(T[x2])"
    chain = sb.model(text + "; T = [[0.9, 0.1], [0.3, 0.7]]; observe x3 = 2")
    first, second = 9 * 1 + 1 * 7, 3 * 1 + 7 * 7  # of T^2, in hundredths
    assert chain.ask("P(x1 == 1)").rational == Fraction(first, first + second)


def test_a_query_may_bring_in_a_constant():
    model = sb.model("x ~ Exponential(rate=2)")
    loss = model.ask("E[(x - d)^2]").exact
    assert loss.subs(dict.fromkeys(loss.free_symbols, 3)) == Fraction(1, 4) + Fraction(5, 2) ** 2
    tail = model.ask("P(x > c)").exact
    assert tail.subs(dict.fromkeys(tail.free_symbols, 3)) == sympy.exp(-6)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        *((query, "has no y") for query in ("Var[x + y]", "Cov[x, y]", "E[y]")),
        ("E[x | y == 1]", "y is not a random"),
        ("P(x > 1 and y > 1)", "has no y"),
        ("P(x > X)", "has no X"),
        ("P(x > limit)", "has no limit"),
        ("Corr[x, 2*x]", r"Cov\[x, 2\*x\]/sqrt"),
        ("Corr(x)", "no function Corr"),
        ("SD[x]", r"sqrt\(Var"),
    ],
)
def test_a_query_may_not_bring_in_a_variable(query, words):
    with pytest.raises(sb.ModelError, match=words):
        sb.model("x ~ Exponential(rate=2)").ask(query)


def test_two_samples_are_compared_by_their_marginal_laws():
    one = "mK ~ Density(1, -inf, inf); vK ~ Density(1/vK, 0, inf); "
    one += "yK[i] ~ Normal(mK, var=vK) for i in 1..nK; observe yK with "
    model = sb.model(
        one.replace("K", "1")
        + "n=12, mean=120, var=457\n"
        + one.replace("K", "2")
        + "n=7, mean=101, var=425"
    )
    first, second = stats.t(11, 120, (457 / 12) ** 0.5), stats.t(6, 101, (425 / 7) ** 0.5)
    assert float(model.ask("P(m1 > m2)")) == pytest.approx(first.expect(second.cdf))
    assert float(model.ask("P(v1 > v2)")) == pytest.approx(stats.f.cdf(457 / 425, 11, 6))
    with pytest.raises(sb.ModelError, match="simulate"):  # these two are not independent
        model.ask("P(m1 > sqrt(v1))")


def test_entries_are_independent_only_if_no_datum_joins_them():
    text = "p[j] ~ Beta(2, 3) for j in 1..4; y[j] ~ Binomial(9, p[j]) for j in 1..4"
    text += "; observe y = [0, 2, 4, 5]"
    right = stats.beta(6, 8).expect(stats.beta(4, 10).cdf)
    assert float(sb.model(text).ask("P(p[3] > p[2])")) == pytest.approx(right)
    with pytest.raises(sb.ModelError, match="simulate"):
        sb.model(text + "; z ~ Bernoulli(p[2]*p[3]); observe z = 0").ask("mode(p[3] - p[2])")


def test_the_mean_of_a_normal_with_unknown_covariance_is_proved():
    text = "S ~ InverseWishart(nu, scale=S0); mu ~ MultivariateNormal(m0, cov=S/k0); observe y"
    model = sb.model(text + "; y[i] ~ MultivariateNormal(mu, cov=S) for i in 1..n")
    y = [[1, 2], [2, 1], [3, 4], [0, 1]]
    answer = model.given(y=y, m0=[0, 0], S0=[[1, 0], [0, 1]], k0=1, nu=4).ask("E[mu]")
    assert (answer.verdict, list(answer.rational)) == ("proved", [Fraction(6, 5), Fraction(8, 5)])
    assert "transpose(mu)" not in str(answer.proof).split("assuming")[-1]


def test_a_long_table_without_a_closed_form():
    cars = sb.model("N ~ Geometric(1/100); y ~ DiscreteUniform(1, N); observe y = 203")
    weights = {n: 0.99**n / n for n in range(203, 6000)}
    chances = cars.posterior("N").table()
    for n in (203, 500, 1500):
        assert float(chances[n]) == pytest.approx(weights[n] / sum(weights.values()), rel=1e-8)
    assert cars.ask("mode(N)").rational == 203


LINE = "a ~ Density(1, -inf, inf); b ~ Density(1, -inf, inf); observe y"
X = [[1, 1], [1, 2], [1, 3], [1, 4], [1, 5]]
Y = [1.2, 1.9, 3.2, 3.8, 5.1]


def test_a_straight_line_is_written_in_sums_of_squares():
    model = sb.model(LINE + "; y[i] ~ Normal(a + b*x[i], sd=sigma) for i in 1..n")
    assert str(model.posterior("b").law) == "Normal(S_xy/S_xx, var=sigma^2/S_xx)"
    seen = model.given(x=[1, 2, 3, 4, 5], y=Y, sigma=1)
    assert float(seen.ask("E[b]")) == pytest.approx(stats.linregress([1, 2, 3, 4, 5], Y).slope)


def test_ridge_regression_keeps_its_identity_matrix():
    text = "w ~ MultivariateNormal([0, 0], precision=alpha*identity(2)); observe y"
    text += "; y ~ MultivariateNormal(X @ w, precision=beta*identity(5))"
    proof = str(sb.model(text).posterior("w").proof)
    assert "alpha_1 == beta*transpose(X) @ X + alpha*identity(2)" in proof
    assert "[0, 0]" not in proof and "function" not in proof


def test_a_g_prior_shrinks_least_squares():
    text = "s2 ~ InverseGamma(1, scale=1); y ~ MultivariateNormal(X @ b, cov=s2*identity(n))"
    text += "; b ~ MultivariateNormal(b0, cov=g*s2*(transpose(X) @ X)^-1); observe y"
    answer = sb.model(text).given(X=X, y=Y, g=5, b0=[0, 0]).ask("E[b]")
    assert answer.verdict == "proved"
    assert answer.rational.astype(float) == pytest.approx(5 / 6 * linalg.lstsq(X, Y)[0])


@pytest.mark.parametrize(("query", "moment"), [("E", "m"), ("Var", "v")])
@pytest.mark.parametrize(("low", "high"), [(2.5, inf), (-inf, 0), (-1, 4)])
def test_the_moments_of_a_truncated_normal(query, moment, low, high):
    event = " and ".join([f"x > {low}"] * (low > -inf) + [f"x < {high}"] * (high < inf))
    answer = sb.model("x ~ Normal(m, sd=s); m = 1; s = 2").ask(f"{query}[x | {event}]")
    right = stats.truncnorm((low - 1) / 2, (high - 1) / 2, 1, 2).stats(moment)
    assert answer.verdict == "proved" and float(answer) == pytest.approx(right)


def test_a_class_has_its_responsibility():
    text = "w ~ Beta(1, 1); z[i] ~ Bernoulli(w) for i in 1..n; observe y"
    answer = sb.model(text + "; y[i] ~ Normal(3*z[i], sd=1) for i in 1..n").ask("conditional(z[i])")
    assert str(answer.term) == "Bernoulli(w*exp(3*y[i] - 9/2)/(w*exp(3*y[i] - 9/2) + 1 - w))"
    assert answer.verdict == "proved"


def test_thinning_shows_its_sum():
    proof = sb.model("N ~ Poisson(l); x ~ Binomial(N, p)").posterior("x").proof
    assert "for N in 0..inf" in str(proof) and str(proof.result) == "Poisson(p*l)"


def test_the_eight_schools_by_quadrature():
    y, s = np.array([28, 8, -3, 7, -1, 1, 18, 12]), np.array([15, 10, 16, 11, 9, 11, 10, 18])
    text = "mu ~ Density(1, -inf, inf); tau ~ Density(1, 0, inf); observe y"
    text += "; theta[j] ~ Normal(mu, sd=tau) for j in 1..J"
    model = sb.model(text + "; y[j] ~ Normal(theta[j], sd=s[j]) for j in 1..J").given(y=y, s=s)

    def weighted(tau):
        w = 1 / (s**2 + tau**2)
        mu = w @ y / w.sum()
        height = np.sqrt(w.prod() / w.sum()) * np.exp(-(w @ (y - mu) ** 2) / 2)
        return 1e9 * height * np.array([1, mu, w[0] * (tau**2 * y[0] + s[0] ** 2 * mu)])

    mass, *totals = integrate.quad_vec(weighted, 0, inf)[0]
    for query, total in zip(("E[mu]", "E[theta[1]]"), totals, strict=True):
        assert float(model.ask(query)) == pytest.approx(total / mass)


def test_a_collapsed_hierarchy_agrees_with_simulation():
    text = "b ~ Exponential(rate=1); lam[i] ~ Gamma(2, rate=b) for i in 1..n; t = [94, 16, 63, 5]"
    pumps = sb.model(text + "; y[i] ~ Poisson(lam[i]*t[i]) for i in 1..n; observe y = [5, 1, 5, 3]")
    for query in ("E[lam]", "P(lam[1] > lam[2])", "E[lam[4] | b > 5]", "evidence"):
        estimate, found = (
            pumps.simulate(query, seed=1),
            np.array(pumps.ask(query).decimal(6), float),
        )
        assert np.all(abs(found - estimate.value) < 5 * estimate.error), query


def test_the_largest_of_many_by_quadrature():
    model = sb.model("x[i] ~ Normal(0, sd=1) for i in 1..10; top = max(x)")
    mean = stats.norm.expect(lambda x: 10 * x * stats.norm.cdf(x) ** 9)
    assert float(model.ask("E[top]")) == pytest.approx(mean)
    assert float(model.ask("quantile(min(x), 0.3)")) == pytest.approx(stats.norm.isf(0.7**0.1))
    with pytest.raises(sb.ModelError, match="simulate"):  # the two extremes are not independent
        model.ask("E[max(x)*min(x)]")
