"""Derivations read as a teacher would write them."""

import pytest

import symbayes as sb

SCREENING = "ill ~ Bernoulli(0.01); test ~ Bernoulli(0.95 if ill == 1 else 0.1); observe test = 1"
TWO_COINS = """p ~ Beta(a, b); x ~ Binomial(m, p); observe x
q ~ Beta(a, b); y ~ Binomial(n, q); observe y"""
MIXED = "p ~ Mixture([w, 1 - w], [Beta(a, b), Beta(b, a)]); y ~ Binomial(n, p); observe y"


def lines(result):
    assert result.proof.verdict == "proved"
    return [str(step.claim.right) for step in result.proof.every_step()]


def test_a_screening_test_shows_its_arithmetic():
    written = lines(sb.model(SCREENING).ask("P(ill == 1)"))
    assert written[1:3] == ["0.1*0.99 + 0.95*0.01", "0.1085"]
    assert written[-2:] == ["0.95*0.01/0.1085", "19/217"]


def test_data_that_say_nothing_are_left_out():
    assert lines(sb.model(TWO_COINS).posterior("p"))[0] == "p(x | p)*p(p)/p(x)"


def test_the_cases_follow_the_observed_value():
    model = sb.model(SCREENING)
    lines(model.posterior("ill"))
    assert "0.05*0.01/0.8915" in lines(model.given(test=0).posterior("ill"))


@pytest.mark.parametrize(
    ("text", "query", "line"),
    [
        ("p ~ Beta(2, 2); y ~ Binomial(10, p); observe y", "E[p]", "(y + 2)/14"),
        ("p ~ Beta(2, 2); y ~ Binomial(10, p); observe y", "mode(p)", "(y + 1)/12"),
        ("t ~ Pareto(shape=a, minimum=m); y ~ Uniform(0, t); observe y", "E[t]", "(a + 1)*max"),
        ("v ~ InverseGamma(a, scale=b)", "E[sqrt(v)]", "sqrt(b)*Gamma(a - 1/2)/Gamma(a)"),
        ("d ~ Bernoulli(p); t ~ Bernoulli(s*d + f*(1 - d)); observe t = 1", "P(d == 1)", "s*p/("),
        (TWO_COINS, "E[p - q]", "(x + a)/(m + a + b) - (y + a)/(n + a + b)"),
        (MIXED, "E[p]", "c_1/(c_1 + c_2) * (y + a)/(n + a + b) + c_2/(c_1 + c_2) * (y + b)/"),
        ("m ~ Normal(1, var=13)", "P(m > 0)", "Phi(1/sqrt(13))"),
    ],
)
def test_the_last_line(text, query, line):
    assert lines(sb.model(text).ask(query))[-1].startswith(line)


@pytest.mark.parametrize(
    ("text", "name", "meaning"),
    [
        (
            "p ~ Dirichlet([1, 2, 3]); y ~ Multinomial(10, p); observe y",
            "alpha_1",
            "[y[1] + 1, y[2] + 2, y[3] + 3]",
        ),
        (
            "p ~ Mixture([0.3, 0.7], [Beta(2, 8), Beta(8, 2)]); y ~ Binomial(10, p); observe y",
            "c_1",
            "0.3 * B(y + 2, 18 - y)/B(2, 8)",
        ),
    ],
)
def test_what_a_name_stands_for(text, name, meaning):
    posterior = sb.model(text).posterior("p")
    assert str(posterior.proof.names[name]) == meaning
    assert not any("][" in line for line in lines(posterior))
