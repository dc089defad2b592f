"""The model language: what it reads, and what it says of what it cannot."""

from fractions import Fraction

import numpy as np
import pytest
import sympy

import symbayes as sb
from symbayes.errors import ModelError
from symbayes.language.parse import declare
from symbayes.language.queries import expression
from symbayes.terms.evaluate import evaluate

GLOBE = "pi ~ Beta(a, b)\ny ~ Binomial(N, pi)\nobserve y\n"
COUNTS = "r ~ Gamma(a, rate=b); y[i] ~ Poisson(r*t[i]) for i in 1..n; observe y"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2^3^2", 512),
        ("2**3", 8),
        ("-2^2", -4),
        ("2^-1", Fraction(1, 2)),
        ("12/4/3", 1),
        ("12/4*3", 9),
        ("7 - 2 - 1", 4),
        ("0.1 + 0.2", Fraction(3, 10)),
        ("1e-3", Fraction(1, 1000)),
        ("3 if 1 < 2 <= 2 and not 1 == 2 else 4", 3),
        ("4! + (1 < 2)", 25),
        ("sum(k^2 for k in 1..4)", 30),
        ("[1, 2] @ [[1, 0], [0, 3]] @ [1, 2]", 13),
        ("mean([1, 2, 6]) + var([1, 2, 6])", 10),
        ("5 − 2 × 2", 1),
    ],
)
def test_expressions_mean_what_they_do_on_a_blackboard(text, value):
    assert evaluate(expression(text), {}) == value


def test_statements_may_come_in_any_order_and_over_several_lines():
    text = """
    observe y = 7   # the data
    y ~ Binomial(N,
                 pi); N = 11
    a = 2; b = a
    pi ~ Beta(a, b)
    """
    assert sb.model(text).ask("E[pi]").rational == Fraction(9, 15)


@pytest.mark.parametrize("name", ["pi", "lambda", "gamma", "beta", "N", "E", "S", "π", "I"])
def test_any_name_is_an_ordinary_name(name):
    model = sb.model(f"{name} ~ Beta(2, 3); y ~ Bernoulli({name}); observe y = 1")
    assert model.ask(f"E[{name}]").rational == Fraction(1, 2)


def test_sizes_come_from_use():
    model = declare(
        "b ~ MultivariateNormal(m, cov=v*V); y[i] ~ Normal(x[i] @ b, var=v) for i in 1..n"
    )
    shapes = {name: tuple(map(str, symbol.shape)) for name, symbol in model.symbols.items()}
    assert (shapes["x"], shapes["V"], shapes["v"]) == (("n", "d"), ("d", "d"), ())


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("p ~ Beta(1, 1)\ny ~ Binoimal(3, p)", 2, "did you mean Binomial"),
        ("m ~ Normal(0, 2)", 1, "precision="),
        ("r ~ Gamma(1, 2)", 1, "rate=.*scale="),
        ("p ~ Beta(1)", 1, r"Beta\(a, b\)"),
        ("p ~ Beta(-1, 2)", 1, "out of range.*-1"),
        ("p ~ Beta(a, 1)\na = 0", 1, "a is 0"),
        ("x ~ Normal(y, sd=1)\ny ~ Normal(x, sd=1)", 1, "depends on itself"),
        ("p ~ Beta(1, 1)\n\np ~ Beta(2, 2)", 3, "already declared on line 1"),
        ("p ~ Beta(1, 1\ny ~ Bernoulli(p)", 1, "never closed"),
        ("p ~ Beta(1, 1)\ny ~ Binomial(3, 2p)", 2, r"'\*'"),
        ("p ~ Beta(1, 1)\ny | p ~ Bernoulli(p)", 2, "arguments say"),
        ("p = Beta(1, 1)", 1, "declared with '~'"),
        ("p ~ Beta(1, 1)\ny ~ Binomial(3, p)\nobserve y = 5", 3, "impossible.*y is 5"),
        ("p ~ Beta(1, 1)\ny ~ Binomial(3, p)\nobserve y = 1.5", 3, "whole number"),
        ("p ~ Beta(1, 1)\nyes ~ Bernoulli(p)\nobserve yess = 1", 3, "did you mean yes"),
        ("p ~ Beta(1, 1)\np = 0.5", 2, "observe p"),
        ("p ~ Beta(1, 1)\ny[i] ~ Bernoulli(p)", 2, "needs one loop"),
        (
            "r ~ Gamma(1, rate=1)\ny[i] ~ Poisson(r) for i in 1..n\nobserve y = [1, -2]",
            3,
            r"y\[2\]",
        ),
        (
            "r ~ Gamma(1, rate=1)\ny[i] ~ Poisson(r) for i in 1..3\nobserve y = [1, 2]",
            3,
            "2 values",
        ),
        ("r ~ Gamma(1, rate=1)\ny ~ Poisson(r)\nobserve y = [1, 2]", 3, "a list"),
        ("m ~ Normal(0, sd=sqr(2))", 1, "did you mean sqrt"),
        ("m ~ Normal(0, sd=1)\nassume m > 0", 2, "Truncated"),
        ("p ~ Beta(a, 1)\nassume a > 3\na = 2", 2, "assumption"),
        ('w ~ Choice({"a": 1, "a": 2})', 1, "twice"),
        ('w ~ Choice({"a": 1})\nt ~ Mistyped(w, 0.1)', 2, "only a likelihood"),
        ("p ~ Mixture([0.5, 0.6], [Beta(1, 1), Beta(2, 2)])", 1, "out of range"),
        ("p ~ Beta(" + "(" * 500 + "1" + ")" * 500 + ", 1)", 1, "nested"),
        ("p ~ Beta(1e999999999, 1)", 1, "digits"),
        ("p ~ Beta(1, 1) $", 1, "unexpected"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_text_is_refused_with_its_line_and_cause(text, line, words):
    with pytest.raises(sb.ModelError, match=words) as refusal:
        sb.model(text)
    assert refusal.value.line == line


def test_names_that_double_at_each_line_are_refused():
    lines = [f"x{k + 1} = x{k} + x{k}" for k in range(60)]
    with pytest.raises(sb.ModelError, match="parts|nested"):
        sb.model("\n".join(["x0 ~ Normal(0, sd=1)", *lines]))


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"c": 1}, "has no c"),
        ({"r": 1}, "is random"),
        ({"y": [1, 2], "t": [1]}, "has 1 values, but y has 2"),
        ({"y": [1, 2], "n": 3}, "n is 3"),
        ({"a": "two"}, "number"),
        ({"y": [1, float("nan")]}, "y"),
    ],
)
def test_bad_values_are_refused(values, words):
    with pytest.raises(sb.ModelError, match=words):
        sb.model(COUNTS).given(**values)


@pytest.mark.parametrize("half", [0.5, Fraction(1, 2), sympy.Rational(1, 2), np.float64(0.5)])
def test_values_come_in_any_kind_of_number(half):
    model = sb.model(COUNTS).given(a=half, b=1, y=np.array([3, 0]), t=(0.1, 0.2))
    assert model.ask("E[r]").rational == Fraction(35, 13)


def test_new_data_may_have_a_new_size_and_the_old_model_stays():
    first = sb.model(COUNTS).given(a=1, b=1, y=[3, 0], t=[1, 1])
    second = first.given(y=[1], t=[1])
    assert (first.ask("E[r]").rational, second.ask("E[r]").rational) == (Fraction(4, 3), 1)


def test_a_value_may_be_a_symbolic_expression():
    c = sympy.Symbol("c")
    answer = sb.model(GLOBE).given(a=c, b=sympy.sqrt(2), N=3, y=1).ask("E[pi]")
    assert sympy.simplify(answer.exact - (c + 1) / (c + sympy.sqrt(2) + 3)) == 0


def test_an_observation_may_be_a_formula():
    model = sb.model("p ~ Beta(1, 1); y ~ Binomial(N, p); observe y = N")
    N = sympy.Symbol("N")
    assert sympy.simplify(model.ask("E[p]").exact - (N + 1) / (N + 2)) == 0
    assert model.given(N=3).ask("E[p]").rational == Fraction(4, 5)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("E[p]", "did you mean pi"),
        ("pi", r"ask for E\[pi\]"),
        ("quantil(pi, 0.5)", "did you mean quantile"),
        ("quantile(pi)", r"quantile\(x, q\)"),
        ("quantile(pi, 95)", "between 0 and 1"),
        ("P(pi = 0.5)", "=="),
        ("mode(a)", "not a random variable"),
        ("E[pi", "never closed"),
    ],
)
def test_bad_queries_are_refused(query, words):
    with pytest.raises(sb.ModelError, match=words):
        sb.model(GLOBE).given(a=1, b=1, N=2, y=1).ask(query)


@pytest.mark.parametrize(
    "text",
    [
        GLOBE,
        COUNTS,
        "k = a + 1; t ~ Density(t^k*exp(-t), 0, inf); u ~ Exponential(rate=t); observe u > c",
        "m ~ Normal(0, sd=1); z[i] = m*x[i] for i in 1..n; y[i] ~ Normal(z[i], sd=1) for i in 1..n",
    ],
)
def test_a_model_prints_as_text_that_means_the_same(text):
    model = sb.model(text)
    again = sb.model(str(model)).declaration
    assert (again.joint, again.data) == (model.declaration.joint, model.declaration.data)


def test_a_file_with_a_byte_order_mark_and_windows_line_ends(tmp_path):
    (tmp_path / "counts.csv").write_text("y\n3\n0\n")
    text = 'r ~ Gamma(1, rate=1)\r\ny[i] ~ Poisson(r) for i in 1..n\r\nobserve y from "counts.csv"'
    (tmp_path / "m.bayes").write_bytes(text.encode("utf-8-sig"))
    assert sb.load(tmp_path / "m.bayes").ask("E[r]").rational == Fraction(4, 3)


@pytest.mark.parametrize(
    ("summaries", "cause"),
    [("n=10, sum=12", r"y\[i\] <= 1"), ("n=10, sum=2, var=3", r"y\[i\] to be a whole number")],
)
def test_impossible_summaries_are_named(summaries, cause):
    text = f"p ~ Beta(1, 1); y[i] ~ Bernoulli(p) for i in 1..n; observe y with {summaries}"
    with pytest.raises(ModelError, match=f"needs {cause}, but no such sample has {summaries}$"):
        declare(text)


def test_a_list_may_be_given_for_queries_alone():
    model = sb.model("x ~ Normal(2, sd=1); t = [1, 2.5]")
    assert model.ask("E[t[2]*x]").rational == 5
