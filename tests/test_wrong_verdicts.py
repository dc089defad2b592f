"""Claims near an edge, where a plausible verdict is a wrong one."""

from contextlib import nullcontext
from fractions import Fraction
from math import comb

import pytest

import symbayes as sb

GLOBE = "p ~ Beta(a, b); y ~ Binomial(N, p); observe y"


@pytest.mark.parametrize(
    ("start", "assumed", "relation", "end"),
    [("abs(c)", "c > p", "eq", "c"), ("N", "y >= 5", "gt", "4")],
)
def test_a_proof_lists_a_hypothesis_about_a_variable(start, assumed, relation, end):
    proof = getattr(sb.model(GLOBE).calc(start, assume=assumed), relation)(end).qed()
    assert assumed in map(str, proof.hypotheses)


def test_a_lemma_is_checked_again_with_its_values():
    swap, cancel = sb.calc("a*b").eq("b*a").qed(), sb.calc("a - a").eq("0").qed()
    vectors = sb.model("x ~ MultivariateNormal(m, cov=A); y ~ MultivariateNormal(x, cov=S)")
    with pytest.raises(sb.ModelError, match="does not carry over"):
        vectors.calc("A@S").use(swap, a="A", b="S")
    with pytest.raises(sb.ModelError, match="does not carry over"):
        sb.calc("inf - inf").use(cancel, a="inf")
    mass = sb.calc("P(x == 1)").eq("p(x == 1)").qed()
    with pytest.raises(sb.ModelError, match="does not carry over"):
        sb.model("x ~ Normal(0, sd=1)").calc("P(x == 1)").use(mass)


def test_a_derivative_keeps_its_variable_under_a_product():
    start = "product(derivative((x if x > i else 2*x) for x at 0) for i in 1..n)"
    with pytest.raises(sb.ModelError, match="does not follow"):
        sb.calc(start, assume="integer(n) and n >= 1 and x > n").eq("1")


@pytest.mark.parametrize(
    "tie",
    [
        "x*y == 1",
        "sum(x^i for i in 1..n)*y == 1",
        "((x == 1 and y == 1) or (x == 2 and y == 3))",
        "not (x*y != 1 or y > 9)",
    ],
)
def test_a_factor_that_an_equation_ties_to_the_variable_is_no_constant(tie):
    with pytest.raises(sb.ModelError, match="does not follow|cannot|could not"):
        sb.calc("x*y", assume=f"{tie} and x > 0", variable="x").prop("x")


def test_no_value_is_proved_where_the_pieces_of_a_density_meet():
    with pytest.raises(AssertionError):
        sb.verify("p(abs(x) == 0)", "1/sqrt(2*PI)", model="x ~ Normal(0, sd=1)")


def test_verify_lists_what_it_takes_a_limit_to_be():
    total = "sum(i for i in 1..n)"
    assert "n >= 1" in map(str, sb.verify(total, "0", relation=">").conditions)
    with pytest.raises(AssertionError, match="n = 0"):
        sb.verify(total, "0", "integer(n), n >= 0", relation=">")


def test_a_later_hypothesis_cannot_spoil_a_proportion():
    chain = sb.calc("c*x", variable="x", assume="x > 0 and c > 0").prop("x")
    with pytest.raises(sb.ModelError, match="no longer"):
        chain.assume("c == x")


def test_a_condition_of_two_terms_is_not_one_of_their_difference():
    # Both sides exist at a = -1/2, with opposite signs.
    left = "abs(a)*integral(x^(a - 1)*(exp(-x) - exp(-2*x)) for x in 0..inf)"
    with pytest.raises(AssertionError):
        sb.verify(left, "Gamma(a + 1)*(1 - 2^(-a))")
    assert sb.verify(left, "Gamma(a + 1)*(1 - 2^(-a))", "a > 0").verdict == "proved"


@pytest.mark.parametrize(
    ("left", "right", "assumed", "true"),
    [
        ("transpose(A)", "A", (), False),
        ("transpose(A + C)", "A + C", "det(A) > 0", False),
        ("trace(S^(1/2))^2", "trace(S)", "posdef(S)", False),
        ("det(A)*det(C)", "det(A@C)", (), True),
        ("transpose(S)", "S", "posdef(S)", True),
    ],
)
def test_a_letter_has_one_shape_in_a_claim(left, right, assumed, true):
    with nullcontext() if true else pytest.raises(AssertionError):
        sb.verify(left, right, assumed)


def test_a_matrix_stays_one_from_line_to_line():
    with pytest.raises(sb.ModelError, match="does not follow"):
        sb.calc("transpose(A)").eq("A")


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("transpose(x)@S@x", "trace(S@x@transpose(x))"),
        ("transpose(y - X@b)@(y - X@b)", "transpose(y)@(y - 2*X@b) + transpose(X@b)@X@b"),
    ],
)
def test_small_letters_are_vectors(left, right):
    assert sb.verify(left, right).verdict == "proved"


def test_a_claim_about_a_finite_model_is_summed():
    text = "k ~ DiscreteUniform(0, N); y ~ Binomial(k, 1/2); observe y = 30; N = 200"
    weights = {k: Fraction(comb(k, 30), 2**k) for k in range(201)}
    mean = sum(k * weight for k, weight in weights.items()) / sum(weights.values())
    assert sb.verify("E[k]", mean, model=text).verdict == "proved"
    with pytest.raises(AssertionError, match="refuted"):
        sb.verify("E[k]", mean + Fraction(1, 10**40), model=text)


def test_a_power_of_a_negative_base_is_tried_where_it_is_whole():
    with pytest.raises(AssertionError, match="refuted"):
        sb.verify("(x^2)^a", "x^(2*a)", "x < 0")


def verdict(*claim, **options):
    try:
        return sb.verify(*claim, **options).verdict
    except AssertionError as failure:
        return str(failure).partition(":")[0]


LINEAR = "x ~ Normal(0, sd=1); mu = 2*x + 1; y ~ Normal(mu, sd=1); observe y"
RATE = "t ~ Gamma(2, rate=1); y[i] ~ Poisson(t) for i in 1..n"
COINS = "k ~ Bernoulli(0.3); y ~ Bernoulli(0.4)"


@pytest.mark.parametrize(
    ("left", "right", "options", "wanted"),
    [
        ("derivative(E[(x - a)^2] for a at c)", "2*(c - E[x])", {}, "proved"),
        ("derivative(E[(x - a)^2] for a at c)", "0", {}, "refuted"),
        ("sum(P(x == k) for k in 0..1)", "P(x == 0) + P(x == 1)", {}, "proved"),
        ("sum(P(x > k) for k in 1..3)", "3*P(x > k)", {}, "refuted"),
        ("sum(P(y == k) for k in 0..1)", "1", {"model": COINS}, "proved"),
        ("Var[a*x + b]", "a^2*Var[x] + 0*b", {}, "proved"),
        ("E[x]", "x", {}, "unchecked"),
        ("E[x]", "0", {"model": "x ~ StudentT(d, 0, 1); d = 1"}, "refuted"),
        (
            "sum(abs(y[i]) for i in 1..n)",
            "sum(y[i] for i in 1..n)",
            {"assume": "y[i] > 0"},
            "proved",
        ),
        ("p(tau)", "exp(-tau)", {"model": "v ~ InverseGamma(1, scale=1); tau = 1/v"}, "proved"),
        ("Var[a*x + b]", "a^2*Var[x]", {}, "proved"),
        ("Cov[a*x + b, c*y + d]", "a*c*Cov[x, y]", {}, "proved"),
        ("Cov[a, b + c]", "0", {}, "refuted"),
        ("Cov[x, b + c]", "0", {}, "refuted"),
        ("Var[a + b]", "Var[a]", {}, "refuted"),
        ("E[(x - mu)^2]", "Var[x]", {"assume": "mu == E[x]"}, "proved"),
        ("Cov[x, y]/Var[x]*(x - E[x])", "0", {}, "unchecked"),
        ("sum((k - E[k])^2*p(k) for k in 0..1)", "0.3*0.7", {"model": COINS}, "proved"),
        ("derivative(mu for x at x)", "2", {"model": LINEAR}, "proved"),
        ("derivative(y for x at x)", "0", {"assume": "y == x^2"}, "unchecked"),
        ("E[mu | x]", "mu", {"model": LINEAR}, "proved"),
        ("exp(-mu^2 - x^2)", "exp(-mu^2)", {"model": LINEAR, "variables": "mu"}, "unchecked"),
        ("d", "6", {"model": "u ~ Poisson(1); s = u + 1; d = 2*s; observe s = 3"}, "proved"),
        ("E[t]", "119/11", {"model": f"{RATE}; observe y with n=10, sum=117"}, "proved"),
        ("P(x > 1)", "1/2", {"model": "r = log(2); x ~ Exponential(rate=r)"}, "proved"),
        ("a", "b", {"assume": "m == a/(a + b), m == 1/2"}, "unchecked"),
        (
            "a",
            "1",
            {"assume": "c == 4", "model": "b = 2*a; c = 2*b; x ~ Normal(c, sd=1)"},
            "proved",
        ),
        ("integral(p(x) for x in -inf..inf)", "1", {}, "numeric"),
        ("derivative(P(x < t) for t at c)", "p(x == c)", {}, "unchecked"),
        ("p(y | x)", "exp(-(y - mu)^2/2)/sqrt(2*PI)", {"model": LINEAR}, "proved"),
        ("p(mu)", "exp(-(mu - 1)^2/8)/sqrt(8*PI)", {"model": LINEAR}, "proved"),
        ("exp(-mu^2)", "1", {"model": LINEAR, "variables": "x"}, "refuted"),
        (
            "p(abs(x) == t)",
            "1",
            {"model": "x ~ Uniform(-1, 1)", "assume": "0 <= t <= 1"},
            "numeric",
        ),
        ("sum(indicator(integer(sqrt(k)))/k for k in 1..inf)", "PI^2/6", {}, "unchecked"),
        ("det(A)", "0", {"relation": ">", "assume": "posdef(A@A)"}, "refuted"),
    ],
)
def test_the_verdict(left, right, options, wanted):
    assert verdict(left, right, **options) == wanted


@pytest.mark.parametrize(("bound", "wanted"), [(-10, "proved"), (-9, "unproved")])
def test_a_long_sum_is_bounded_by_the_ranges_of_its_terms(bound, wanted):
    names = [f"y{k}" for k in range(50)]
    total = " + ".join(names[10:]) + " - " + " - ".join(names[:10])
    ranges = [f"0 <= {name} <= 1" for name in names]
    assert (verdict(total, bound, ranges, relation=">=") == "proved") == (wanted == "proved")
    assert verdict(total, -10, ranges, relation=">") != "proved"


def test_a_derived_name_moves_with_its_variable():
    chain = sb.model(LINEAR).calc("exp(-(y - mu)^2/2)*exp(-x^2/2)", variable="x")
    with pytest.raises(sb.ModelError, match="does not follow"):
        chain.prop("exp(-x^2/2)")


def test_a_name_from_let_is_as_random_and_as_bound_as_its_formula():
    assert sb.model(GLOBE).calc("Var[p]").let(q="1 - p").eq("Var[q]").qed().verdict == "proved"
    slope = sb.calc("x").let(u="x^2").also("derivative(u for x at x)")
    with pytest.raises(sb.ModelError, match="does not follow"):
        slope.eq("0")
    assert slope.eq("2*x").qed().verdict == "proved"
