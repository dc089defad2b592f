"""Mistakes that people make, and questions at the edge of what is derived."""

from fractions import Fraction
from math import exp

import pytest

import symbayes as sb

COIN = """c ~ Choice({"fair": 1, "biased": 1})
y ~ Binomial(3, 0.5 if c == "fair" else 0.9); observe y = 3"""
GLOBE = "theta ~ Beta(1, 1); y ~ Binomial(10, theta); observe y = 3"
GROUPS = """theta[j] ~ Beta(1, 1) for j in 1..2
y[j] ~ Binomial(10, theta[j]) for j in 1..2; observe y = [3, 7]"""
THINNED = "N ~ Poisson(10); y ~ Binomial(N, 0.3); observe y = 4"
WALK = "x0 ~ Normal(0, sd=1)\n" + "".join(f"x{k + 1} ~ Normal(x{k}, sd=1)\n" for k in range(30))
NAMES = "a0 = 1\n" + "".join(f"a{k + 1} = a{k} + 1\n" for k in range(300))


@pytest.mark.parametrize(
    ("text", "query", "message"),
    [
        (COIN.replace('== "fair"', '== "fiar"'), "evidence", "did you mean fair"),
        (COIN, 'P(c == "Fair")', "did you mean fair"),
        (COIN, "E[c]", "is a word"),
        (GLOBE.replace("10, theta", "10, theat"), "E[theta]", "nothing depends on theta"),
        (GLOBE.replace("observe", "\nobsreve"), "E[theta]", "did you mean observe"),
        (GLOBE, "median(theta)", r"quantile\(theta, 0.5\)"),
        (GLOBE, "mean(theta)", r"E\[theta\]"),
        ("x ~ N(0, 1)", "E[x]", "did you mean Normal"),
        ("x[i] ~ Poisson(1) for i in 1:3", "E[x[1]]", r"1\.\.n"),
        (GROUPS, "conditional(theta[5])", "does not exist"),
        (THINNED, "mode(N)", "10, 11 are equally likely"),
        (NAMES + "p ~ Poisson(a300)", "E[p]", "nested more than"),
        (WALK + "observe x30 = 1", "posterior", "10 that depend on one another"),
    ],
    ids=lambda text: text[:20],
)
def test_it_is_refused_with_the_cause(text, query, message):
    with pytest.raises(sb.ModelError, match=message):
        model = sb.model(text)
        model.posterior("x0").proof if query == "posterior" else model.ask(query)


def test_a_null_value_is_no_slip():
    model = sb.model(GLOBE.replace("10, theta", "10, theta_0")).given(theta_0=0.5)
    assert model.ask("evidence").rational == Fraction(120, 1024)


def test_the_conditional_of_one_entry():
    assert repr(sb.model(GROUPS).ask("conditional(theta[2])")).endswith("Beta(8, 4)  [proved]")


def test_a_kernel_is_printed_as_a_proportion():
    model = sb.model("p ~ Beta(1, 1); k ~ Binomial(10, p); z ~ Binomial(k, 1/2); observe z = 3")
    assert repr(model.ask("conditional(k)")).startswith("conditional(k) ∝")


def test_the_reference_prior_for_a_normal_sample():
    prior = "mu ~ Density(1, -inf, inf); v ~ Density(1/v, 0, inf)"
    model = sb.model(f"{prior}; y[i] ~ Normal(mu, var=v) for i in 1..n; observe y = [1, 2, 3, 6]")
    # Half of n - 1, and half of the squares about the mean.
    assert repr(model.posterior("v")) == "InverseGamma(3/2, scale=7)"
    assert repr(model.posterior("mu")).startswith("StudentT(3, 3,")


def test_an_answer_cites_only_the_posteriors_that_it_needs():
    one = "p{0} ~ Beta(1, 1); y{0} ~ Binomial(9, p{0}); observe y{0}\n"
    (lemma,) = sb.model(one.format(1) + one.format(2)).ask("E[p2]").proof.lemmas
    assert str(lemma.result) == "Beta(y2 + 1, 10 - y2)"


@pytest.mark.parametrize(
    ("start", "line", "message"),
    [
        ("E[thta]", "1", "did you mean theta"),
        ("exp(y)", "e^y", r"write exp\("),
        ("E[theta]", "\frac{1}{3}", "backslash"),
    ],
)
def test_a_slip_in_a_chain(start, line, message):
    with pytest.raises(sb.ModelError, match=message):
        sb.model(GLOBE).calc(start).eq(line)


def test_latex_and_text_mean_the_same_sample():
    model = sb.model("theta ~ Gamma(a, rate=b); y[i] ~ Poisson(theta) for i in 1..n; observe y")
    assert model.calc(r"\mathbb{E}[\theta \mid y]").start == model.calc("E[theta]").start


def test_a_choice_between_models_is_derived_case_by_case():
    likelihood = "y[i] ~ Poisson(r if m == 1 else 2) for i in 1..n; observe y = [1, 0]"
    found = sb.model(f"m ~ Bernoulli(0.5); r ~ Exponential(rate=1); {likelihood}").posterior("m")
    assert found.proof.verdict == "proved"
    assert float(found.table()[1]) == pytest.approx((1 / 9) / (1 / 9 + 2 * exp(-4)))
