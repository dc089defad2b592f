"""Exercises of a first course, against the answers that textbooks give."""

from fractions import Fraction

import pytest
import sympy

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
