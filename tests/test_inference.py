"""Answers of the engine against integrals and sums that scipy and plain Python make."""

from fractions import Fraction
from itertools import product
from math import comb, exp, inf, log, prod

import mpmath
import numpy as np
import pytest
import sympy
from scipy import integrate, stats

import symbayes as sb

Y, K = np.array([1.3, 0.4, 2.9, 0.7]), np.array([3, 0, 5, 2])
X = np.array([[1, 0.5], [1, -1], [1, 2], [1, 1]])
GLOBE = sb.model("pi ~ Beta(a, b); y ~ Binomial(N, pi); water ~ Bernoulli(pi); observe y")
GAMMA = "t ~ Gamma(a, rate=b)", stats.gamma(3, scale=1 / 2)
INVERSE = "t ~ InverseGamma(a, scale=b)", stats.invgamma(3, scale=2)
BETA = "t ~ Beta(a, b)", stats.beta(3, 2)
NORMAL = "t ~ Normal(a, sd=b)", stats.norm(3, 2)

# The prior, the law of y[i], the data, their density by scipy, and the posterior's family.
CONJUGATE = [
    (BETA, "Bernoulli(t)", [1, 0, 1], lambda y, t: stats.bernoulli.pmf(y, t), "Beta"),
    (BETA, "Binomial(6, 1 - t)", K, lambda y, t: stats.binom.pmf(y, 6, 1 - t), "Beta"),
    (BETA, "Geometric(t)", K + 1, lambda y, t: stats.geom.pmf(y, t), "Beta"),
    (BETA, "NegativeBinomial(2.5, t)", K, lambda y, t: stats.nbinom.pmf(y, 2.5, t), "Beta"),
    (GAMMA, "Poisson(4*t)", K, lambda y, t: stats.poisson.pmf(y, 4 * t), "Gamma"),
    (GAMMA, "Exponential(scale=1/t)", Y, lambda y, t: stats.expon.pdf(y, 0, 1 / t), "Gamma"),
    (GAMMA, "Gamma(1.5, rate=t)", Y, lambda y, t: stats.gamma.pdf(y, 1.5, 0, 1 / t), "Gamma"),
    (GAMMA, "InverseGamma(2, scale=t)", Y, lambda y, t: stats.invgamma.pdf(y, 2, 0, t), "Gamma"),
    (GAMMA, "Normal(1, precision=t)", Y, lambda y, t: stats.norm.pdf(y, 1, t**-0.5), "Gamma"),
    (GAMMA, "Beta(t, 1)", Y / 3, lambda y, t: stats.beta.pdf(y, t, 1), "Gamma"),
    (
        GAMMA,
        "Pareto(shape=t, minimum=0.4)",
        Y,
        lambda y, t: stats.pareto.pdf(y, t, 0, 0.4),
        "Gamma",
    ),
    (
        GAMMA,
        "Density(y[i]*exp(-t*y[i]^2/2), 0, inf)",
        Y,
        lambda y, t: stats.rayleigh.pdf(y, 0, t**-0.5),
        "Gamma",
    ),
    (INVERSE, "Laplace(1, t)", Y, lambda y, t: stats.laplace.pdf(y, 1, t), "InverseGamma"),
    (INVERSE, "LogNormal(0, var=t)", Y, lambda y, t: stats.lognorm.pdf(y, t**0.5), "InverseGamma"),
    (
        INVERSE,
        "Weibull(shape=2, scale=sqrt(t))",
        Y,
        lambda y, t: stats.weibull_min.pdf(y, 2, 0, t**0.5),
        "InverseGamma",
    ),
    (
        NORMAL,
        "Normal(2*t - 1, var=3)",
        Y,
        lambda y, t: stats.norm.pdf(y, 2 * t - 1, 3**0.5),
        "Normal",
    ),
    (NORMAL, "LogNormal(t, sd=1)", Y, lambda y, t: stats.lognorm.pdf(y, 1, 0, exp(t)), "Normal"),
    (
        ("t ~ Pareto(shape=a, minimum=b)", stats.pareto(3, 0, 2)),
        "Uniform(0, t)",
        Y,
        lambda y, t: stats.uniform.pdf(y, 0, t),
        "Pareto",
    ),
]


def integral(function, low, high):
    edges = [low, *(x for x in (0.5, 2.9, 8) if low < x < high), high]
    pieces = zip(edges, edges[1:], strict=False)
    return sum(integrate.quad(function, a, b, epsabs=0, epsrel=1e-11)[0] for a, b in pieces)


@pytest.mark.parametrize(
    ("prior", "law", "data", "density", "family"), CONJUGATE, ids=[case[1] for case in CONJUGATE]
)
def test_conjugate_models_are_derived_in_symbols(prior, law, data, density, family):
    symbolic = sb.model(f"{prior[0]}; y[i] ~ {law} for i in 1..n; observe y")
    model = symbolic.given(a=3, b=2, y=data)
    low, high = np.clip(prior[1].support(), -30, inf if family != "Normal" else 30)
    z, first, second = (
        integral(lambda t, k=k: t**k * prior[1].pdf(t) * density(data, t).prod(), low, high)
        for k in range(3)
    )
    wanted = {"evidence": z, "E[t]": first / z, "Var[t]": second / z - (first / z) ** 2}
    assert symbolic.posterior("t").law.family.name == family
    for query, value in wanted.items():
        assert symbolic.ask(query).verdict == "proved"
        assert not symbolic.ask(query).exact.has(sympy.Integral)
        assert float(model.ask(query)) == pytest.approx(value, rel=1e-8)


def test_the_globe_reads_as_in_a_textbook():
    assert repr(GLOBE.posterior("pi")) == "Beta(y + a, N - y + b)"
    assert str(GLOBE.ask("P(water == 1)").term) == "(y + a)/(N + a + b)"
    shrinkage = GLOBE.ask("shrinkage(pi)")
    assert str(shrinkage.term) == "N/(a + b + N) * y/N + (a + b)/(a + b + N) * a/(a + b)"
    relations = [(step.claim.relation, str(step.claim.right)) for step in shrinkage.proof.steps]
    assert relations[-3:] == [(">", "0"), (">", "0"), ("=", "1")]
    assert shrinkage.verdict == "proved"


def test_batches_in_either_order_are_the_pooled_batch():
    answer = GLOBE.ask("sequential(pi)")
    laws = [str(step.claim.right) for step in answer.proof.steps if step.claim.relation == "~"]
    assert "Beta(y_2 + (y_1 + a), N_2 - y_2 + (N_1 - y_1 + b))" in laws
    assert "Beta(y_1 + (y_2 + a), N_1 - y_1 + (N_2 - y_2 + b))" in laws
    assert laws[-1] == "Beta((y_1 + y_2) + a, (N_1 + N_2) - (y_1 + y_2) + b)"
    assert answer.verdict == "proved"


def test_queries_on_the_globe():
    model, truth = GLOBE.given(a=2, b=2, N=11, y=7), stats.beta(9, 6)
    assert model.ask("mode(pi)").rational == Fraction(8, 13)
    assert model.ask("prior(E[pi])").rational == Fraction(1, 2)
    assert model.ask("E[pi | water == 1]").rational == Fraction(10, 16)
    assert float(model.ask("P(pi < 0.3 or pi > 0.8)")) == pytest.approx(
        truth.cdf(0.3) + truth.sf(0.8)
    )
    assert float(model.ask("E[log(pi)]")) == pytest.approx(truth.expect(log))
    assert list(map(float, model.ask("interval(pi, 0.9)").decimal())) == pytest.approx(
        truth.interval(0.9)
    )
    low, high = map(float, model.ask("hdi(pi, 0.9)").decimal())
    assert (truth.cdf(high) - truth.cdf(low), truth.pdf(low)) == pytest.approx(
        (0.9, truth.pdf(high))
    )
    assert model.posterior("pi").density([0.2, 0.6]) == pytest.approx(truth.pdf([0.2, 0.6]))


def test_decimals_are_right_to_the_last_digit():
    model = sb.model("m ~ Normal(0, sd=1); y ~ Normal(m, sd=1); observe y = 1")
    with mpmath.workdps(80):
        wanted = mpmath.ncdf(mpmath.sqrt(2) / 2)
        assert abs(model.ask("P(m > 0)").decimal(60) - wanted) < mpmath.mpf(10) ** -60


def test_fisher_information_and_jeffreys_prior():
    N, pi, r, n = sympy.symbols("N pi r n")
    assert sympy.simplify(GLOBE.ask("information(pi)").exact - N / (pi * (1 - pi))) == 0
    assert "Beta(1/2, 1/2)" in str(GLOBE.ask("jeffreys(pi)").proof.result)
    counts = sb.model("r ~ Gamma(a, rate=b); y[i] ~ Poisson(r) for i in 1..n; observe y")
    assert counts.ask("information(r)").exact == n / r
    assert counts.ask("jeffreys(r)").exact == 1 / sympy.sqrt(r)
    assert str(counts.ask("sufficient(r)").term) == "[sum(y[i] for i in 1..n)]"


@pytest.mark.parametrize(
    ("text", "law"),
    [
        ("t ~ Gamma(3, rate=2); y ~ Poisson(t); new ~ Poisson(t)", stats.nbinom(5, 3 / 4)),
        ("t ~ Beta(3, 2); y ~ Binomial(4, t); new ~ Binomial(6, t)", stats.betabinom(6, 5, 4)),
        (
            "t ~ Gamma(3, rate=2); y ~ Exponential(rate=t); new ~ Exponential(rate=t)",
            stats.lomax(4, 0, 4),
        ),
        (
            "t ~ InverseGamma(3, scale=2); y ~ Normal(0, var=t); new ~ Normal(0, var=t)",
            stats.t(7, 0, (4 / 3.5) ** 0.5),
        ),
        (
            "t ~ Normal(0, sd=1); y ~ Normal(t, sd=1); new ~ Normal(t, sd=1)",
            stats.norm(1, 1.5**0.5),
        ),
    ],
)
def test_predictives_are_named_and_convert_to_scipy(text, law):
    found = sb.model(f"{text}; observe y = 2").posterior("new")
    frozen = found.scipy()
    assert found.proof.verdict == "proved"
    assert frozen.dist.name == law.dist.name
    assert frozen.cdf([1, 3]) == pytest.approx(law.cdf([1, 3]))


def test_normal_inverse_gamma_is_printed_with_names():
    model = sb.model("""
        v ~ InverseGamma(a, scale=b); mu ~ Normal(m, var=v/k)
        y[i] ~ Normal(mu, var=v) for i in 1..n; observe y
    """)
    marginal = model.posterior("mu")
    assert str(marginal.law) == "StudentT(2*a_n, m_n, sqrt(b_n/(a_n*k_n)))"
    assert {"ybar", "s2", "k_n", "b_n"} <= marginal.proof.names.keys()
    assert "complete the square" in repr(marginal.proof)
    for data in (Y, Y[:1]):  # one observation has no sample variance
        n, mean = len(data), data.mean()
        b_n = 2 + ((data - mean) ** 2).sum() / 2 + 2 * n * (mean - 0.5) ** 2 / (2 * (2 + n))
        seen = model.given(a=3, b=2, m=0.5, k=2, y=data)
        truth = stats.t(6 + n, (1 + data.sum()) / (2 + n), (b_n / (3 + n / 2) / (2 + n)) ** 0.5)
        assert float(seen.ask("E[v]")) == pytest.approx(b_n / (2 + n / 2))
        assert float(seen.ask("quantile(mu, 0.9)")) == pytest.approx(truth.ppf(0.9))


def test_regression_in_matrix_notation():
    model = sb.model("""
        v ~ InverseGamma(a, scale=b); beta ~ MultivariateNormal(m, cov=v*V)
        y[i] ~ Normal(X[i] @ beta, var=v) for i in 1..n; observe y
    """)
    assert str(model.posterior("v").proof.names["V_n"]) in (
        "(transpose(X) @ X + V^(-1))^(-1)",
        "(V^(-1) + transpose(X) @ X)^(-1)",
    )
    m, V = np.array([0, 1]), np.array([[2, 0.5], [0.5, 1]])
    seen = model.given(a=3, b=2, m=m, V=V, X=X, y=Y)
    mean = np.linalg.solve(X.T @ X + np.linalg.inv(V), X.T @ Y + np.linalg.solve(V, m))
    prior = stats.multivariate_t(X @ m, 2 / 3 * (np.eye(4) + X @ V @ X.T), 6)
    assert seen.ask("E[beta]").rational.astype(float) == pytest.approx(mean)
    assert float(seen.ask("evidence")) == pytest.approx(prior.pdf(Y))
    assert seen.ask("evidence").verdict == "proved"


def test_normal_inverse_wishart():
    data, V = X[:3] * [0.3, 1] + Y[:3, None], np.array([[2, 0.5], [0.5, 1]])
    model = sb.model("""
        S ~ InverseWishart(nu, scale=V); mu ~ MultivariateNormal(m, cov=S/k)
        y[i] ~ MultivariateNormal(mu, cov=S) for i in 1..n; observe y
    """).given(nu=6, V=V, m=[0, 0], k=2, y=data)
    mean = data.mean(0)
    scale = V + (data - mean).T @ (data - mean) + 2 * 3 / 5 * np.outer(mean, mean)
    assert float(model.ask("E[S[1, 2]]")) == pytest.approx(scale[0, 1] / (9 - 3))
    assert model.ask("E[S[1, 2]]").verdict == "proved"


@pytest.mark.parametrize(
    "text",
    [
        "p ~ Dirichlet(a); y[i] ~ Categorical(p) for i in 1..n; observe y = [1,3,3]; a = [1,2,3]",
        "p ~ Dirichlet([1, 2, 3]); y ~ Multinomial(3, p); observe y = [1, 0, 2]",
    ],
)
def test_dirichlet(text):
    model, truth = sb.model(text), stats.dirichlet([2, 2, 5])
    assert model.ask("E[p[3]]").rational == Fraction(5, 9)
    assert float(model.ask("Var[p[1]]")) == pytest.approx(truth.var()[0])
    assert model.posterior("p").scipy().alpha.tolist() == [2, 2, 5]


SCHOOLS = """
    mu ~ Normal(0, var=25); v ~ InverseGamma(a, scale=b)
    theta[j] ~ Normal(mu, var=v) for j in 1..J
    y[j] ~ Normal(theta[j], var=s[j]) for j in 1..J; observe y
"""
PUMPS = """
    beta ~ Gamma(c, rate=d); rate[i] ~ Gamma(alpha, rate=beta) for i in 1..n
    y[i] ~ Poisson(rate[i]*t[i]) for i in 1..n; observe y
"""
CHANGE = """
    k ~ DiscreteUniform(1, n); early ~ Gamma(a, rate=b); late ~ Gamma(a, rate=b)
    y[i] ~ Poisson(early if i <= k else late) for i in 1..n; observe y
"""
SEMI = """
    mu ~ Normal(m, var=w); v ~ InverseGamma(a, scale=b)
    y[i] ~ Normal(mu, var=v) for i in 1..n; observe y
"""


@pytest.mark.parametrize(
    ("text", "name", "law"),
    [
        (SCHOOLS, "theta", "Normal((y[j]/s[j] + mu/v)/(1/s[j] + 1/v), var=1/(1/s[j] + 1/v))"),
        (SCHOOLS, "v", "InverseGamma(a + J/2, scale=b + sum((theta[j] - mu)^2 for j in 1..J)/2)"),
        (PUMPS, "rate", "Gamma(alpha + y[i], rate=beta + t[i])"),
        (PUMPS, "beta", "Gamma(c + n*alpha, rate=d + sum(rate))"),
        (CHANGE, "late", "Gamma(a + sum(y[i] for i in k + 1..n), rate=b + n - k)"),
        (SEMI, "mu", "Normal((m/w + sum(y)/v)/(1/w + n/v), var=1/(1/w + n/v))"),
    ],
    ids=lambda value: value[:12],
)
def test_full_conditionals(text, name, law):
    model = sb.model(text)
    answer = model.ask(f"conditional({name})")
    wanted = model.calc(law).start
    ranges = [h for h in answer.proof.hypotheses if h.free & {"i", "j"}]
    assert answer.verdict == "proved"
    assert answer.value.family is wanted.family
    for found, argument in zip(answer.value.args, wanted.args, strict=True):
        assert model.calc(found, assume=ranges).eq(argument).qed().verdict == "proved"


def test_gluten_against_a_double_loop():
    model = sb.model("""
        N_a ~ DiscreteUniform(0, N); n_ia ~ Binomial(N_a, 0.9); n_if ~ Binomial(N - N_a, 0.4)
        n_i = n_ia + n_if; observe n_i = 5; N = 12
    """)

    def chance(n, k, p):
        return comb(n, k) * p**k * (1 - p) ** (n - k) if k <= n else 0

    high, low = Fraction(9, 10), Fraction(2, 5)
    weights = [
        sum(chance(a, k, high) * chance(12 - a, 5 - k, low) for k in range(6)) for a in range(13)
    ]
    assert list(model.posterior("N_a").table().values()) == [w / sum(weights) for w in weights]
    assert model.posterior("N_a").proof.verdict == "proved"


def test_dice_against_enumeration():
    model = sb.model("d[i] ~ DiscreteUniform(1, 6) for i in 1..3; s = sum(d); observe s = 11")
    throws = [d for d in product(range(1, 7), repeat=3) if sum(d) == 11]
    assert model.ask("evidence").rational == Fraction(len(throws), 216)
    assert model.ask("E[d[1]*d[2]]").rational == Fraction(
        sum(d[0] * d[1] for d in throws), len(throws)
    )
    assert model.ask("P(max(d) == 6)").rational == Fraction(
        sum(6 in d for d in throws), len(throws)
    )


def test_a_continuous_density_is_never_summed():
    model = sb.model("p ~ Beta(2, 2); y ~ Binomial(3, p); observe y = 1")
    assert float(model.ask("density(p, 0.5)")) == pytest.approx(stats.beta.pdf(0.5, 3, 4))


def test_endless_supports():
    thinned = sb.model("X ~ Poisson(rate); y ~ Binomial(X, p); observe y")
    rate, p, y = sympy.symbols("rate p y")
    assert sympy.expand(thinned.ask("E[X]").exact - y - rate * (1 - p)) == 0
    table = thinned.given(rate=4, p=0.5, y=1).posterior("X").table()
    assert float(table[3]) == pytest.approx(stats.poisson.pmf(2, 2))
    model = sb.model("N ~ Poisson(4); y ~ DiscreteUniform(0, N); observe y = 2")
    weights = {n: stats.poisson.pmf(n, 4) / (n + 1) for n in range(2, 80)}
    mean = sum(n * w for n, w in weights.items()) / sum(weights.values())
    assert float(model.ask("E[N]")) == pytest.approx(mean, rel=1e-12)


def test_discrete_and_continuous_unknowns_together():
    model = sb.model(
        "m ~ Bernoulli(1/2); t ~ Beta(1, 1); y ~ Binomial(9, t if m else 1/2); observe y = 7"
    )
    fair, free = Fraction(comb(9, 7), 512), Fraction(1, 10)
    assert model.ask("P(m == 1)").rational == free / (free + fair)
    assert model.posterior("m").table() == {0: fair / (free + fair), 1: free / (free + fair)}
    one = sb.model("t ~ Beta(1, 1); y ~ Binomial(9, t); observe y = 7")
    other = sb.model("y ~ Binomial(9, 1/2); observe y = 7")
    assert one.bayes_factor(other).rational == free / fair
    with pytest.raises(sb.ModelError, match="same data"):
        one.bayes_factor(other.given(y=6))


def test_summaries_censoring_and_an_empty_sample():
    counts = "r ~ Gamma(3, rate=2); y[i] ~ Poisson(r) for i in 1..n; observe y"
    summarised = sb.model(f"{counts} with n=10, mean=2")
    assert summarised.ask("E[r]").rational == Fraction(23, 12)
    with pytest.raises(sb.ModelError, match="sufficient"):
        summarised.ask("evidence").decimal()
    assert sb.model(counts).given(y=[]).ask("E[r]").rational == Fraction(3, 2)
    censored = sb.model("""
        r ~ Gamma(3, rate=2); u[j] ~ Exponential(rate=r) for j in 1..m
        observe u[j] > c[j] for j in 1..m; c = [1, 4]
    """)
    assert censored.ask("E[r]").rational == Fraction(3, 7)


def test_mixture_truncated_and_improper_priors():
    likelihood = "y ~ Binomial(10, t); observe y = 3"
    priors = {
        "Mixture([0.3, 0.7], [Beta(10, 20), Beta(20, 10)])": lambda t: (
            0.3 * stats.beta.pdf(t, 10, 20) + 0.7 * stats.beta.pdf(t, 20, 10)
        ),
        "Truncated(Beta(2, 2), 0.5, 1)": lambda t: (t > 0.5) * t * (1 - t),
        "Density(1/(t*(1 - t)), 0, 1)": lambda t: 1 / (t * (1 - t)),
    }
    for prior, density in priors.items():
        z, first = (
            integral(lambda t, k=k, d=density: d(t) * t ** (3 + k) * (1 - t) ** 7, 0, 1)
            for k in (0, 1)
        )
        answer = sb.model(f"t ~ {prior}; {likelihood}").ask("E[t]")
        assert (float(answer), answer.verdict) == (pytest.approx(first / z), "proved")


def test_a_change_of_variable_brings_its_jacobian():
    model = sb.model(
        "v ~ InverseGamma(3, scale=2); s = sqrt(v); y ~ Normal(0, var=v); observe y = 2"
    )
    wanted = stats.invgamma.pdf(1.5**2, 3.5, scale=4) * 2 * 1.5
    assert float(model.ask("density(s, 1.5)")) == pytest.approx(wanted)


def test_what_is_not_conjugate_is_named_and_answered_by_quadrature():
    model = sb.model("k ~ Gamma(2, rate=1); y[i] ~ Gamma(k, rate=1) for i in 1..n; observe y")
    assert "not conjugate, because of density(Gamma(k, rate=1), y[i])" in repr(
        model.posterior("k").proof
    )
    z, first = (
        integral(lambda k, m=m: k ** (1 + m) * exp(-k) * prod(stats.gamma.pdf(Y, k)), 0, 60)
        for m in (0, 1)
    )
    answer = model.given(y=Y).ask("E[k]")
    assert (answer.verdict, answer.exact) == ("numeric", None)
    assert float(answer) == pytest.approx(first / z, rel=1e-10)
    assert answer.proof.verdict == "numeric"


def test_a_conjugate_kernel_without_a_name_is_given():
    prior = "k ~ Density(p^(k - 1)/Gamma(k)^q, 0, inf)"
    found = sb.model(f"{prior}; y[i] ~ Gamma(k, rate=r) for i in 1..n; observe y").posterior("k")
    assert found.law is None
    assert "of no named family" in repr(found.proof)


@pytest.mark.parametrize(
    ("text", "query", "words"),
    [
        ("u ~ DiscreteUniform(0, 12); y ~ Binomial(3, u/10); observe y = 1", "E[u]", "u/10"),
        ("u ~ DiscreteUniform(0, M); y ~ Bernoulli(u/10); observe y = 1; M = 12", "E[u]", "u/10"),
        ("m ~ Normal(0, sd=1); y ~ Poisson(m); observe y = 1", "E[m]", "out of range"),
        ("u ~ DiscreteUniform(0, 3); y ~ Binomial(u, 0.5); observe y = 5", "E[u]", "impossible"),
        ("t ~ Uniform(0, 1); y ~ Uniform(0, t); observe y = 2", "E[t]", "impossible"),
        ("p ~ Density(1/(p*(1 - p)), 0, 1); y ~ Binomial(5, p); observe y = 0", "E[p]", "improper"),
        ("m ~ Density(1, -inf, inf); y ~ Normal(m, sd=1); observe y = 1", "evidence", "improper"),
        ("v ~ InverseGamma(a, scale=1); a = 1", "E[v]", "does not exist.*a > 1"),
        ("x ~ StudentT(1, 0, 1)", "E[x]", "exist"),
        ("p ~ Beta(1/2, 1/2)", "mode(p)", "no single mode"),
        ("d ~ DiscreteUniform(1, 6)", "mode(d)", "no single mode"),
        ("p ~ Beta(a, 1)", "E[p]", "needs values for a"),
        ("t ~ Pareto(shape=2, minimum=1); y ~ Uniform(0, t); observe y", "information(t)", "range"),
    ],
)
def test_questions_without_an_answer_are_refused(text, query, words):
    with pytest.raises(sb.ModelError, match=words):
        sb.model(text).ask(query).decimal()


def test_a_mean_lists_where_it_exists():
    proof = sb.model("v ~ InverseGamma(a, scale=b)").ask("Var[v]").proof
    assert "a > 2" in repr(proof)


def test_rbur_in_closed_form_and_its_identity():
    model = sb.model("s ~ Exponential(rate=0.1); k ~ Poisson(s + b); observe k")
    wanted = stats.poisson.pmf(5, 5) / stats.poisson.pmf(5, 3)
    assert model.ask("rbur(s, 2, 0)").verdict == "proved"
    assert float(model.given(b=3, k=5).ask("rbur(s, 2, 0)")) == pytest.approx(wanted)
    outside = stats.poisson.pmf(5, 2) / stats.poisson.pmf(5, 3)
    assert float(model.given(b=3, k=5).ask("rbur(s, -1, 0)")) == pytest.approx(outside)
    assert model.rbur_identity("s").verdict == "proved"


def test_the_identity_claims_independence_only_where_it_holds():
    likelihood = "y ~ Normal(m, var=v); observe y"
    apart = sb.model(f"v ~ InverseGamma(3, scale=2); m ~ Normal(0, var=1); {likelihood}")
    linked = sb.model(f"v ~ InverseGamma(3, scale=2); m ~ Normal(0, var=v); {likelihood}")
    assert "independent priors" in repr(apart.rbur_identity("m"))
    assert "independent priors" not in repr(linked.rbur_identity("m"))
    assert apart.rbur_identity("m").verdict == "proved"


@pytest.mark.parametrize(
    ("text", "name", "lines"),
    [
        (
            "p ~ Dirichlet(a); y ~ Multinomial(n, p); observe y",
            "p",
            ["∝ product(p[k]^(y[k] + a[k] - 1) for k in 1..K)"],
        ),
        (
            "r ~ Gamma(a, rate=b); u[j] ~ Exponential(rate=r) for j in 1..m; observe u > c",
            "r",
            ["for x in c..inf)", "product(exp(-r*c) for j in 1..m)", "Gamma(a, rate=b + m*c)"],
        ),
        (
            "v ~ InverseGamma(a, scale=b); mu ~ Normal(m, var=v/k); observe y"
            "; y[i] ~ Normal(mu, var=v) for i in 1..n",
            "mu",
            ["integral(p(mu | v, y)*p(v | y) for v in 0..inf)", "(b_n + k_n*(mu - m_n)^2/2)"],
        ),
    ],
)
def test_a_derivation_has_the_lines_of_a_textbook(text, name, lines):
    proof = sb.model(text).posterior(name).proof
    assert proof.verdict == "proved"
    assert [line for line in lines if line not in str(proof)] == []


def test_shrinkage_with_an_offset():
    answer = sb.model("t ~ Normal(m, var=v); y ~ Normal(t + c, var=w); observe y").ask(
        "shrinkage(t)"
    )
    assert (str(answer.term), answer.verdict) == ("v/(w + v) * (y - c) + w/(w + v) * m", "proved")


def test_a_jeffreys_kernel_is_positive():
    text = "r ~ Gamma(a, rate=b); y ~ Truncated(Exponential(rate=r), 0, 1); observe y"
    kernel = sb.model(text).ask("jeffreys(r)").exact
    heights = [float(kernel.subs(dict.fromkeys(kernel.free_symbols, r))) for r in (1, 3)]
    # The information of a rate is the variance of the observation.
    spreads = [stats.truncexpon(r, scale=1 / r).std() for r in (1, 3)]
    assert heights[0] > 0 and heights[0] / heights[1] == pytest.approx(spreads[0] / spreads[1])
