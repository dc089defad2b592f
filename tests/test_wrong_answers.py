"""Questions near an edge, where a plausible answer is a wrong one."""

from fractions import Fraction
from math import exp, factorial, log, pi, sqrt

import pytest
import sympy
from scipy import integrate, stats

import symbayes as sb

GLOBE = "p ~ Beta(a, b); y ~ Binomial(N, p); observe y"
SUM = "x ~ Normal(0, sd=1); k ~ Bernoulli(1/2); z = x + k; observe z = 1"
AT_ONE = stats.norm.pdf(1) / (stats.norm.pdf(0) + stats.norm.pdf(1))
NOISY = "k ~ DiscreteUniform(1, {}); y ~ Normal(k, sd={}); observe y = {}"
CENSORED = "r ~ Gamma(a, rate=b); y ~ Exponential(rate=r); observe y > c"
POISSON = stats.poisson(2)


@pytest.mark.parametrize(
    ("text", "query", "right"),
    [
        ("k ~ Choice({3: 1, 1: 1, 2: 2})", "quantile(k, 0.2)", 1),
        ("k ~ Choice({3: 1, 1: 1, 2: 2})", "quantile(k, 0.9)", 3),
        ("k ~ Poisson(2)", "quantile(k - 3, 0.5)", POISSON.ppf(0.5) - 3),
        ("k ~ Poisson(2)", "quantile(-k, 0.1)", -POISSON.ppf(0.9)),
        ("k ~ Geometric(1/1000000)", "quantile(k, 1/2)", stats.geom.ppf(0.5, 1e-6)),
        ("k ~ Poisson(2.5)", "mode(k/4)", 1 / 2),
        ("j ~ Poisson(1); k ~ Poisson(3)", "quantile(j - k, 0.3)", stats.skellam.ppf(0.3, 1, 3)),
        ("p ~ Beta(1/2, 1/2); y ~ Binomial(n, p); observe y = 0", "mode(p)", 0),
        (SUM, "P(x >= 1)", AT_ONE),
        (SUM, "P(x == 0)", 1 - AT_ONE),
        (SUM, "P(x > 1)", 0),
        ("x ~ Uniform(0, 1); y ~ Uniform(0, 1); z = x + y; observe z = 1", "P(z >= 1)", 1),
        ("x ~ Normal(0, sd=1); z = 2*x; observe z = 2", "P(x != 1)", 0),
        ("x ~ Normal(0, sd=1); z = x^2; observe z = 4", "P(x > 0)", 1 / 2),
        ("x ~ Normal(1, sd=1); z = abs(x); observe z = 1", "P(x > 0)", 1 / (1 + exp(-2))),
        ("k ~ Poisson(2)", "E[1/k | k > 0]", POISSON.expect(lambda k: 1 / k, 1, conditional=True)),
        ("p ~ Beta(a, b); a = 1; b = 1", "E[log(1 - p)/p]", -(pi**2) / 6),
        ("x ~ Mixture([1/2, 1/2], [Beta(1, 1), Beta(1, 2)])", "density(x, 0)", 3 / 2),
        ("x ~ Exponential(rate=2)", "quantile(exp(x), 1/2)", exp(log(2) / 2)),
        ("x ~ Density(x - c, 0, 1); c = -1", "P(x < 1/2)", 5 / 12),
        ("x ~ Exponential(rate=2); y ~ Exponential(rate=3)", "E[max(x, y)]", 1 / 2 + 1 / 3 - 1 / 5),
        ("x ~ Uniform(0, 1); y ~ Uniform(0, 1)", "E[abs(x - y)]", 1 / 3),
        ("x ~ Uniform(0, 1); y ~ Uniform(0, 1)", "density(max(x, y), 0.999)", 1.998),
        ("x ~ Normal(0, sd=1)", "E[max(x, 0)]", stats.norm.pdf(0)),
        ("x ~ Laplace(0, 1); y ~ Bernoulli(1/2)", "P(x^2 + y > 0.5)", (1 + exp(-sqrt(0.5))) / 2),
        (NOISY.format(8, 3, 4.5), "quantile(k, 1/2)", 4),
        (NOISY.format(3, 1, 2), "P(k == 2)/P(k == 1)", exp(1 / 2)),
        (NOISY.format(3, 1, 2), "sqrt(Var[k])", sqrt(2 / (2 + exp(1 / 2)))),
        ("x ~ Uniform(0, 2)", "quantile(x^2, 1/2)", 1),
        ("x ~ Binomial(2, 1/2); y ~ Binomial(x, 1/2)", "Cov[x, y]", 1 / 4),
        ("x ~ Truncated(Normal(1, sd=1), 0, inf)", "density(x, 2)", stats.truncnorm(-1, 40).pdf(1)),
        ("k ~ Truncated(Poisson(2.5), 1, inf)", "mode(k)", 2),
        ("x ~ LogNormal(0, sd=1)", "density(x, 0)", 0),
        ("x ~ Normal(0, sd=1)", "density(abs(x), 0)", stats.halfnorm.pdf(0)),
        ("x ~ Uniform(0, 1); y ~ Uniform(0, 1)", "density(abs(x - y), 0)", 2),
        ("x ~ Exponential(rate=2); c = 3", "density(x + c, 3)", 2),
        ("x ~ Uniform(0, 1)", "density(2*x, 2)", 1 / 2),
        ("x ~ Uniform(0, 1); k ~ Bernoulli(1/2)", "p(x + k == 1)", 1 / 2),
        ("x ~ Normal(0, sd=1); mu = 2*x + 1", "integral(mu*p(x) for x in -inf..inf)", 1),
        ("t ~ Beta(2, 2); y ~ Bernoulli(t)", "integral(E[y | t]*p(t) for t in 0..1)", 1 / 2),
        ("x ~ Normal(1, sd=1); y = indicator(x > 0); observe y = 1", "evidence", stats.norm.cdf(1)),
        (
            "t ~ Beta(1, 1); y ~ Binomial(3, t); observe y = 0",
            "density(t, 0)/prior(density(t, 0))",
            4,
        ),
        ("c = 2*a; x ~ Normal(c, sd=1); a = 1", "quantile(x, c/4)", 2),
        (
            "t ~ Choice({0.2: 1, 0.8: 1}); y[i] ~ Bernoulli(t) for i in 1..n"
            "; observe y with n=5, sum=3",
            "E[t]",
            0.2 * 0.2 + 0.8 * 0.8,
        ),
        ("k ~ Poisson(100000000)", "P(k == 0)", 0),
        ("m ~ Normal(3, sd=1); y[i] ~ Normal(m, sd=1) for i in 1..n; observe y = []", "E[m]", 3),
        ("x ~ Uniform(0, 1); y ~ Uniform(0, 1)", "density(x/y, 0)", 1 / 2),
        ("x ~ StudentT(1, 0, 1)", "density(1/x, 0)", 1 / pi),
        ("t ~ InverseGamma(a, scale=1); y ~ Normal(t, sd=1); a = 1.5", "E[y]", 2),
        # Given y > c, the rate is Gamma(a, b + c), and y - c has the mean (b + c)/(a - 1).
        (f"{CENSORED}; s = y + 1; a = 3; b = 1; c = 3", "E[s]", 3 + 2 + 1),
        (f"{CENSORED}; a = 2; b = 1; c = -3", "mode(r)", 1),
        ("u ~ Uniform(0, 1); k ~ Poisson(2)", "density(u + k, 2)", POISSON.pmf(2)),
        ("x ~ Normal(0, sd=1)", "density(logistic(x), 2)", 0),
        ("k ~ DiscreteUniform(1, 6)", "quantile(exp(k), 0.5)", exp(3)),
        ("k ~ Poisson(900)", "quantile(k, 0.1)", stats.poisson.ppf(0.1, 900)),
        ("p ~ Beta(3, 2); k ~ Geometric(p)", "E[k]", stats.beta(3, 2).expect(lambda p: 1 / p)),
    ],
)
def test_the_answer(text, query, right):
    answer = sb.model(text).ask(query)
    assert float(answer) == pytest.approx(right)
    assert answer.proof.verdict.confirmed


@pytest.mark.parametrize(
    ("text", "query", "words"),
    [
        ("k ~ DiscreteUniform(1, n)", "quantile(k, 1/2)", "needs values for n"),
        ("k ~ Geometric(p)", "interval(k, 0.9)", "needs values for p"),
        ("k ~ Poisson(2)", "quantile(-k, 0.000000000001)", "beyond the table"),
        ("k ~ Poisson(2)", "hdi(k, 0.999999999999)", "beyond the table"),
        ("x ~ Density(x - c, 0, 1); c = 1/4", "P(x < 1/4)", "x - c >= 0"),
        ("x ~ Density((x - c)*(x - d), 0, 1); c = 0.4; d = 0.6", "E[x]", "negative"),
        ("k ~ Poisson(2)", "E[1/k]", "no value|not exist"),
        ("n ~ Poisson(2); k ~ DiscreteUniform(-n, n)", "quantile(k, 10^-12)", "beyond the table"),
        ('k ~ Choice({"a": 1, "c": 2})', "interval(k, 0.5)", "no order"),
        ("x ~ StudentT(v*w, 0, 1); k ~ Bernoulli(w); v = 1", "Var[x]", "does not exist"),
        (
            "k ~ Bernoulli(w); y ~ Bernoulli(s if k == 1 else f); observe y = 1; s = 0; f = 0",
            "P(k == 1)",
            "impossible",
        ),
        ("p ~ Beta(1/2, 1/2)", "density(p, 0)", "no finite limit"),
        (
            "s ~ Truncated(StudentT(d, 0, 1), 0, inf); y ~ Normal(0, sd=s); d = 1",
            "E[y]",
            "not exist",
        ),
        ("k ~ Geometric(p); y ~ Normal(0, sd=1); p = 0.1", "E[y*2^k/k]", "not exist"),
        ("t ~ Density(t^c/(1 + t^2), 0, inf); z ~ Normal(t, sd=1); c = 2", "P(z > t)", "improper"),
        ("t ~ Uniform(0, 1); y ~ Uniform(0, exp(t)); observe y = 5", "E[t]", "impossible"),
        ("x ~ Normal(0, sd=1); y = abs(x); observe y = 0", "evidence", "starts, stops or jumps"),
        ("u ~ Uniform(0, 1); k ~ Poisson(2); z = u + k; observe z = 2", "E[k]", "to one side"),
        ("b ~ MultivariateNormal([0, 0], cov=identity(2))", "E[exp(b[2]^2)*b[1]]", "not exist"),
        ("x ~ Beta(a, b); a = 1; b = 1", "derivative(E[x] for a at 1)", "cannot vary"),
        (
            "k ~ Bernoulli(0.3); y ~ Bernoulli(k/2)",
            "sum(Cov[k, y] for k in 0..1)",
            "another letter",
        ),
        (
            "t[j] ~ Normal(0, sd=1) for j in 1..J; y ~ Normal(sum(t), sd=1); observe y",
            "conditional(t[1])",
            "no law for t",
        ),
        ("x ~ Normal(0, sd=s); y = abs(x); observe y = 0", "evidence", "starts, stops or jumps"),
        (
            "t[j] ~ Normal(0, sd=1) for j in 1..J; y ~ MultivariateNormal(X@t, cov=S); observe y",
            "conditional(t[1])",
            "no law for t",
        ),
        ("k ~ Geometric(1/1000000)", "hdi(k, 1/2)", "more than 5000 rows"),
        ("u ~ Uniform(0, 1); k ~ Bernoulli(1/4)", "density(u + k, 1)", "from 3/4 to 1/4"),
        ("p ~ Mixture([1/2, 1/2], [Beta(2, 20), Beta(20, 3)])", "hdi(p, 0.9)", "of p "),
    ],
)
def test_the_refusal(text, query, words):
    with pytest.raises(sb.ModelError, match=words):
        sb.model(text).ask(query).decimal()


@pytest.mark.parametrize(
    ("law", "function", "density"),
    [
        ("Normal(0, sd=1)", "x^2", stats.chi2(1).pdf),
        ("Normal(3, sd=2)", "((x - 3)/2)^2", stats.chi2(1).pdf),
        ("Normal(1, sd=1)", "x^2", stats.ncx2(1, 1).pdf),
        ("Normal(0, sd=2)", "abs(x)", stats.halfnorm(0, 2).pdf),
        ("Uniform(-1, 2)", "x^2", lambda z: (2 if z < 1 else 1) / (6 * sqrt(z))),
        ("Exponential(rate=3)", "exp(x)", stats.pareto(3).pdf),
        ("Exponential(rate=4)", "sqrt(x)", stats.weibull_min(2, 0, 1 / 2).pdf),
        ("Uniform(0, 1)", "1/x", stats.pareto(1).pdf),
        ("Uniform(0, 1)", "-log(x)", stats.expon.pdf),
        ("Beta(2, 3)", "x/(1 - x)", stats.betaprime(2, 3).pdf),
    ],
)
def test_a_change_of_variable_is_proved_on_every_branch(law, function, density):
    model = sb.model(f"x ~ {law}; z = {function}")
    assert model.posterior("z").proof.verdict == "proved"
    for point in (0.3, 1.7):
        answer = model.ask(f"density(z, {point})")
        assert answer.verdict == "proved"
        assert float(answer) == pytest.approx(density(point))


def test_a_written_dirichlet_is_updated_by_categories():
    text = "p ~ Dirichlet([3, 0.5, 2]); y[i] ~ Categorical(p) for i in 1..n; observe y = [2, 1, 2]"
    posterior = sb.model(text).posterior("p")
    assert str(posterior) == "Dirichlet([4, 5/2, 2])"
    assert posterior.proof.verdict == "proved"


def test_an_unobserved_count_stays_out_of_a_formula():
    text = "p ~ Dirichlet(a); y ~ Multinomial(n, p); z ~ Multinomial(m, p); observe y"
    assert sb.model(text).ask("E[z[1]]").value.free == {"a", "y", "n", "m", "K"}


def test_huge_factorials_cancel():
    answer = sb.model("p ~ Beta(2, 3); y ~ Binomial(100000, p); observe y = 41234").ask("E[p]")
    assert answer.rational == Fraction(41234 + 2, 100000 + 5)


def test_information_passes_through_a_latent_variable():
    text = "r ~ Gamma(a, rate=b); n ~ Poisson(r); y ~ Binomial(n, 1/2); observe y"
    answer = sb.model(text).ask("information(r)")
    assert answer.verdict == "proved"
    thinned = stats.poisson(3 / 2).expect(lambda y: (y / 3 - 1 / 2) ** 2)  # the score's variance
    assert float(answer.exact.subs(dict.fromkeys(answer.exact.free_symbols, 3))) == pytest.approx(
        thinned
    )


def test_a_mean_needs_a_value_only_where_its_condition_holds():
    above = integrate.quad(lambda x: log(x) * stats.norm.pdf(x, 1), 0, 40)[0]
    answer = sb.model("x ~ Normal(1, sd=1)").ask("E[log(x) | x > 0]")
    assert float(answer) == pytest.approx(above / stats.norm.sf(0, 1))


COUNTS = "p ~ Dirichlet(a); y ~ Multinomial(n, p); z ~ Multinomial(4, p); observe y"
SEEN = {"a": [1, 2, 3, 4], "y": [2, 3, 4, 1], "n": 10}
FOUR = "p ~ Dirichlet([1, 2, 3, 4]); z ~ Multinomial(4, p)"
PAIR = {"m": [1, 2], "S": [[2, 1], [1, 3]]}


@pytest.mark.parametrize(
    ("text", "values", "query", "right"),
    [
        (COUNTS, SEEN, "P(z[2] == 1)", stats.betabinom.pmf(1, 4, 5, 15)),
        (FOUR, {}, "P(z[2] + z[3] == 1)", stats.betabinom.pmf(1, 4, 5, 5)),
        # The line of regression, and the variance about it.
        ("b ~ MultivariateNormal(m, cov=S)", PAIR, "E[b[2] | b[1] == 3]", 2 + (3 - 1) / 2),
        ("b ~ MultivariateNormal(m, cov=S)", PAIR, "Var[b[2] | b[1] == 3]", 3 - 1 / 2),
        (COUNTS, SEEN, "P(p[1] + p[2] < 0.3)", stats.beta.cdf(0.3, 8, 12)),
        ("b ~ MultivariateNormal(m, cov=S)", PAIR, "P(b[1] > b[2])", stats.norm.sf(0, -1, sqrt(3))),
        (
            "b ~ MultivariateStudentT(5, m, scale=S)",
            PAIR,
            "density(b[1] - 2*b[2], 1)",
            stats.t.pdf(1, 5, -3, sqrt(10)),
        ),
    ],
)
def test_a_weighted_sum_of_entries_has_its_own_law(text, values, query, right):
    answer = sb.model(text).given(**values).ask(query)
    assert answer.verdict == "proved"
    assert float(answer) == pytest.approx(right)


def test_shares_pool_only_with_equal_weights():
    # On the triangle of flat shares, p[1] > 2*p[2] takes a third of the area.
    assert float(sb.model("p ~ Dirichlet([1, 1, 1])").ask("P(p[1] > 2*p[2])")) == pytest.approx(
        1 / 3
    )


def test_a_sample_has_a_length():
    model = sb.model("p ~ Beta(1, 1); y[i] ~ Bernoulli(p) for i in 1..n; observe y = [1, 0, 1]")
    assert model.ask("E[p*length(y)]").rational == Fraction(9, 5)


@pytest.mark.parametrize("row", [0, 123, 499])
def test_one_bad_row_of_many_is_found(row):
    model = sb.model("p ~ Beta(1, 1); y[i] ~ Binomial(N[i], p) for i in 1..n; observe y")
    trials, seen = [5 + k % 7 for k in range(500)], [k % 6 for k in range(500)]
    mean = model.given(N=trials, y=seen).ask("E[p]").rational
    assert mean == Fraction(sum(seen) + 1, sum(trials) + 2)
    seen[row] = trials[row] + 1
    with pytest.raises(sb.ModelError):
        model.given(N=trials, y=seen).ask("E[p]")


def test_a_tiny_variance_keeps_its_digits():
    odds = exp(-(68**2 - 67**2) / 2)  # of 2 against 3; those of 1 are far smaller
    variance = sb.model(NOISY.format(3, 1, 70)).ask("Var[k]")
    assert float(variance) == pytest.approx(odds, rel=1e-9, abs=0)


def test_a_quantile_is_only_as_sure_as_its_table():
    model = sb.model("x ~ Normal(0, sd=2); k ~ Binomial(5, logistic(x))")
    assert model.ask("quantile(k, 0.3)").verdict == "numeric"
    assert sb.model(NOISY.format(8, 3, 4.5)).ask("quantile(k, 1/2)").verdict == "numeric"
    assert sb.model(NOISY.format(8, 3, 4.5)).ask("quantile(k, 0.3)").verdict == "proved"


def test_information_has_no_data_in_it():
    text = "s ~ InverseGamma(2, scale=1); m ~ Normal(0, var=s); observe y"
    model = sb.model(f"{text}; y[i] ~ Normal(m, var=s) for i in 1..n")
    assert str(model.ask("information(s)").value) == "n/(2*s^2)"


def test_a_bayes_factor_needs_the_same_data():
    late = sb.model("t ~ Gamma(1, rate=1); y ~ Exponential(rate=t); observe y > c")
    with pytest.raises(sb.ModelError, match="same data"):
        late.given(c=1).bayes_factor(late.given(c=3))
    time, count = (sb.model(f"y ~ {law}; observe y = 1") for law in ("Uniform(0, 2)", "Poisson(1)"))
    with pytest.raises(sb.ModelError, match="density with a probability"):
        time.bayes_factor(count)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"a": "b - 5", "b": "2"}, "a > 0"),
        ({"y": "N + 1"}, "out of range"),
        ({"a": "b", "b": "a"}, "depends on itself"),
    ],
)
def test_values_that_are_formulas_are_checked(values, words):
    symbols = {name: sympy.Symbol(name) for name in "abN"}
    given = {name: sympy.sympify(value, symbols) for name, value in values.items()}
    with pytest.raises(sb.ModelError, match=words):
        sb.model(GLOBE).given(**given).ask("E[p]")


def test_a_whole_sample_may_be_the_sufficient_statistic():
    model = sb.model("p ~ Dirichlet(a); y ~ Multinomial(n, p); observe y")
    assert list(map(str, model.ask("sufficient(p)").exact)) == ["y"]


def test_a_kernel_is_not_set_equal_to_its_density():
    model = sb.model("r ~ Gamma(2, rate=1); z ~ Poisson(r); observe z > 2")
    assert "conditional(r) ∝" in str(model.ask("conditional(r)"))


def test_data_that_bound_an_unknown_are_sufficient_too():
    model = sb.model(
        "x ~ Gamma(2, rate=1); r ~ Uniform(0, x); y ~ Poisson(r); observe x; observe y"
    )
    assert str(model.ask("sufficient(r)").value) == "[x, y]"


def test_a_variance_shrinks_towards_its_prior_mean():
    text = "v ~ InverseGamma(3, scale=4); y[i] ~ Normal(0, var=v) for i in 1..n; observe y = [1, 3]"
    answer = sb.model(text).ask("shrinkage(v)")
    assert (answer.verdict, answer.rational) == ("proved", Fraction(4 + 10 // 2, 3 + 2 // 2 - 1))


def test_a_tail_of_a_kernel_needs_less_than_its_law():
    def moment(power):
        return integrate.quad(lambda x: x ** (power - 2) * exp(-x), 3, 60)[0]

    text = "x ~ Gamma(2, rate=1); y[i] ~ Uniform(0, x) for i in 1..n; observe y = [1, 2, 3]"
    assert float(sb.model(text).ask("E[x]")) == pytest.approx(moment(1) / moment(0))


def test_a_condition_that_rarely_holds_is_not_ruled_out():
    text = "p ~ Beta(1, 1); y[i] ~ Bernoulli(p) for i in 1..n; observe y; n = 10"
    assert sb.model(text).ask("E[p^-9]").verdict == "proved"


def test_a_share_of_counts_shrinks():
    text = "p ~ Dirichlet(a); y ~ Multinomial(N, p); observe y = [5, 0, 3]; a = [1, 2, 2]; N = 8"
    answer = sb.model(text).ask("shrinkage(p[1])")
    assert (answer.verdict, answer.rational) == ("proved", Fraction(5 + 1, 8 + 5))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("k ~ DiscreteUniform(0, n); h = k/2", "h"),
        ("k ~ DiscreteUniform(0, n); h = 2*k", "h"),
        ("t ~ Uniform(0, 1); y ~ Uniform(0, exp(t^2)); observe y = 0.5", "t"),
    ],
)
def test_no_law_is_named_that_does_not_fit(text, name):
    posterior = sb.model(text).posterior(name)
    assert posterior.law is None and "~" not in str(posterior)
    assert posterior.proof.verdict == "proved"


def test_a_censored_datum_does_not_let_a_density_be_divided_by_a_probability():
    text = "y ~ Normal(0, sd=1); observe y > 1; observe z = 1; z ~ "
    with pytest.raises(sb.ModelError, match="density with a probability"):
        sb.model(text + "Normal(0, sd=1)").bayes_factor(sb.model(text + "Poisson(1)"))


def test_an_observed_total_updates_the_rate_of_its_parts():
    text = "t ~ Gamma(a, rate=b); u ~ Poisson(t); v ~ Poisson(t); s = u + v; observe s"
    assert str(sb.model(text).given(a=1, b=1, s=4).posterior("t")) == "Gamma(5, rate=3)"


def test_a_density_with_no_closed_form_is_its_limit_too():
    model = sb.model("t ~ Beta(1, 1); y ~ Bernoulli(logistic(t)); observe y")
    with pytest.raises(sb.ModelError, match="needs values for y"):
        model.ask("density(t, 0)")
    for query in ("density(t, 0)/prior(density(t, 0))", "2*density(2*t, 0)"):
        answer = model.given(y=1).ask(query)
        assert float(answer) == pytest.approx(0.5 / log((1 + exp(1)) / 2), rel=1e-7)
        assert answer.verdict == "numeric"
    assert float(model.given(y=1).ask("density(t, 2)")) == 0


def test_a_limit_lists_what_it_needs():
    assert "a >= 1" in str(sb.model("x ~ Gamma(a, rate=1)").ask("density(x, 0)").proof)


@pytest.mark.parametrize("query", ["E[z]", "E[logistic(z)]", "mode(z)", "hdi(z^3 + z, 0.9)"])
def test_impossible_data_are_refused_whatever_is_asked(query):
    text = "t ~ Uniform(0, 1); y ~ Uniform(0, exp(t)); z ~ Normal(3, sd=1); observe y = 5"
    with pytest.raises(sb.ModelError, match="impossible"):
        sb.model(text).ask(query)


def test_a_condition_at_a_seam_is_refused_as_an_observation_is():
    model = sb.model("h ~ Bernoulli(1/2); x ~ Uniform(-h, 1)")
    assert model.ask("P(h == 1 | abs(x) == 1/9)").rational == Fraction(1, 2)
    with pytest.raises(sb.ModelError, match="starts, stops or jumps"):
        model.ask("P(h == 1 | abs(x) == 0)")


def test_a_coefficient_of_zero_leaves_a_quantity_discrete():
    model = sb.model("x ~ Normal(0, sd=1); k ~ Bernoulli(0.3); z = b*x + k; b = 0; observe z = 1")
    assert float(model.ask("evidence")) == pytest.approx(0.3)
    assert float(model.ask("P(k == 1)")) == 1
    assert float(sb.model("x ~ Normal(0, sd=1)").ask("density(0*x, 0)")) == 1


def test_bounds_on_both_sides_tie_a_letter_to_the_variable():
    assert sb.verify("a*x", "x", "0 < a <= x", variables="x").verdict == "proved"
    with pytest.raises(AssertionError):
        sb.verify("a*x", "x", "0 < a <= x, x <= a", variables="x")


def test_the_terms_of_a_positive_definite_sum_need_not_be_symmetric():
    with pytest.raises(AssertionError, match="refuted"):
        sb.verify("A", "transpose(A)", "posdef(A + C)")


def test_the_table_and_variance_of_a_change_point_are_exact():
    y = [4, 5, 3, 4, 1, 0, 1, 0]
    text = "k ~ DiscreteUniform(1, n); a ~ Exponential(rate=1); b ~ Exponential(rate=1); observe y"
    model = sb.model(text + "; y[i] ~ Poisson(a if i <= k else b) for i in 1..n").given(y=y)

    def mass(part):
        return Fraction(factorial(sum(part)), (1 + len(part)) ** (1 + sum(part)))

    weights = {k: mass(y[:k]) * mass(y[k:]) for k in range(1, 9)}
    chances = {k: weight / sum(weights.values()) for k, weight in weights.items()}
    mean, square = (sum(k**power * p for k, p in chances.items()) for power in (1, 2))
    assert model.posterior("k").table() == chances
    assert model.ask("Var[k]").rational == square - mean**2


@pytest.mark.parametrize(
    ("law", "query"),
    [("Cauchy(m, s)", "E[x]"), ("HalfCauchy(s)", "E[x]"), ("StudentT(2, m, s)", "Var[x]")],
)
def test_a_heavy_tail_is_refused_in_symbols(law, query):
    with pytest.raises(sb.ModelError, match="does not exist"):
        sb.model(f"x ~ {law}").ask(query)


def test_half_lines_are_measured_from_their_ends():
    normal = sb.model("x ~ Normal(m, sd=s)").given(m=3, s=2)
    for query, right in (
        ("E[abs(x - m)]", stats.halfnorm(scale=2).mean()),
        ("E[x | x > m]", stats.halfnorm(3, 2).mean()),
        ("E[x | x < m]", 6 - stats.halfnorm(3, 2).mean()),
    ):
        answer = normal.ask(query)
        assert answer.verdict == "proved" and float(answer) == pytest.approx(right)


def test_a_ratio_of_normals_is_cauchy():
    ratio = sb.model("x ~ Normal(0, sd=3); y ~ Normal(0, sd=2)").posterior("x/y")
    assert (str(ratio), ratio.proof.verdict) == ("Cauchy(0, 3/2)", "proved")


def test_a_letter_of_the_query_is_not_taken_for_a_name_of_the_derivation():
    model = sb.model("th ~ Normal(m_0, sd=1); y ~ Normal(th, sd=s); observe y = 2; m_0 = 0; s = 1")
    chance = model.ask("P(th > m_1)").exact
    at_two = chance.subs(dict.fromkeys(chance.free_symbols, 2))
    assert float(at_two) == pytest.approx(stats.norm(1, sqrt(1 / 2)).sf(2))


@pytest.mark.parametrize("entry", ["p[2.0]", "p[1 + 1]", "p[n - 1]"])
def test_an_entry_is_one_quantity_however_it_is_written(entry):
    text = "p[i] ~ Beta(1, 1) for i in 1..n; y[i] ~ Binomial(10, p[i]) for i in 1..n"
    assert float(sb.model(text + "; observe y = [2, 5, 8]").ask(f"P(p[2] > sin({entry}))")) == 1


def test_the_middle_of_a_chain_of_vectors():
    text = "a ~ MultivariateNormal([0, 0], cov=I); b ~ MultivariateNormal(a, cov=I); observe y"
    model = sb.model((text + "; y ~ MultivariateNormal(b, cov=I)").replace("I", "identity(2)"))
    seen = model.given(y=[1, 2])
    assert str(seen.posterior("b")) == "MultivariateNormal([2/3, 4/3], cov=[[2/3, 0], [0, 2/3]])"
    assert float(seen.ask("E[sin(b[1])]")) == pytest.approx(float(sympy.sin(2 / 3)) * exp(-1 / 3))


def test_a_covariate_of_words_has_no_mean():
    text = 'a ~ Normal(0, sd=1); b ~ Normal(0, sd=1); x = ["u", "v", "u"]; observe y = [1, 2, 4]'
    model = sb.model(text + '; y[i] ~ Normal(a if x[i] == "u" else b, sd=1) for i in 1..n')
    assert (model.ask("E[b]").rational, model.posterior("b").proof.verdict) == (1, "proved")


@pytest.mark.parametrize(
    ("summed", "plain"), [("t[i]*e[i]/sum(e)", "t[i]*e[i]/10"), ("t[i]*max(e)", "t[i]*7")]
)
def test_a_sum_over_all_groups_is_not_taken_for_one_group(summed, plain):
    text = "b ~ Exponential(rate=1); t[i] ~ Gamma(2, rate=b) for i in 1..J; e = [1, 2, 7]; "
    text += "y[i] ~ Poisson({}) for i in 1..J; observe y = [1, 0, 5]; d = t[1] - t[2] + 0*e[1]"
    first, second = (sb.model(text.format(rate)) for rate in (summed, plain))
    estimate = second.simulate("E[d]", seed=1)
    assert abs(float(first.ask("E[d]")) - estimate.value) < 5 * estimate.error
    assert float(first.ask("evidence")) == pytest.approx(float(second.ask("evidence")))


def test_a_statistic_of_part_of_a_sample_is_not_that_of_the_whole():
    model = sb.model("x[i] ~ Exponential(rate=1) for i in 1..n; n = 2")
    first = model.ask("E[logistic(sum(max(x[i] for i in 1..n) for n in 1..1) - 1)]")
    assert float(first) == pytest.approx(stats.expon.expect(lambda x: 1 / (1 + exp(1 - x))))


def test_an_empty_sample_sums_to_zero():
    model = sb.model("x[i] ~ Gamma(2, rate=1) for i in 1..n; n = 0; u ~ Normal(0, sd=1)")
    assert float(model.ask("E[logistic(u + sum(x))]")) == pytest.approx(0.5)


@pytest.mark.parametrize("law", ["Poisson(3*z[i])", "Uniform(z[i], 2)"])
def test_a_class_that_a_datum_may_rule_out_keeps_its_kernel(law):
    model = sb.model(f"z[i] ~ Bernoulli(w) for i in 1..n; y[i] ~ {law} for i in 1..n; observe y")
    assert model.ask("conditional(z)").verdict == "proved"


@pytest.mark.parametrize(
    ("law", "formula", "seen"),
    [
        ("Exponential(rate=t)", "x[1] + x[2]", -0.2),
        ("Exponential(rate=t)", "sum(x)", -0.2),
        ("Exponential(rate=t)", "max(x)", -0.2),
        ("Poisson(t)", "sum(x)", 2.5),
        ("Poisson(t)", "x[1] + x[2]", 2.5),
    ],
)
def test_an_observed_formula_must_have_a_value_that_it_can_take(law, formula, seen):
    text = f"t ~ Gamma(2, rate=1); x[i] ~ {law} for i in 1..n; s = {formula}; observe s = {seen}"
    for ask in (lambda model: model.ask("E[t]"), lambda model: model.posterior("t")):
        with pytest.raises(sb.ModelError, match="impossible"):
            ask(sb.model(text).given(n=3))
