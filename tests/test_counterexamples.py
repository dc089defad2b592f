from fractions import Fraction as F

import pytest

from symbayes.families.continuous import GAMMA, UNIFORM
from symbayes.families.discrete import BINOMIAL
from symbayes.families.multivariate import CHANCES
from symbayes.numeric.calculus import Calculus
from symbayes.numeric.counterexamples import compare
from symbayes.numeric.points import witness
from symbayes.terms import functions as f
from symbayes.terms.claim import Claim
from symbayes.terms.evaluate import evaluate, holds
from symbayes.terms.tree import (
    ANYWHERE,
    INF,
    PI,
    Bind,
    Density,
    Derivative,
    Div,
    Num,
    Sym,
    Text,
    equal,
    term,
)

a, b, c, x, z, i, k, n, d, m, w = map(Sym, "abcxzikndmw")
y, p, v = Sym("y", (n,)), Sym("p", (d,)), Sym("v", (d,))
A, B = Sym("A", (d, d)), Sym("B", (d, d))
g, T, one, zero = f.function("g"), f.transpose, term(1), term(0)
COUNT = (f.integer(n), f.integer(k), k >= 0, k <= n)
UNIT = (x > 0, x < 1)
MEAN = equal(m, f.total(i, 1, n, y.at(i)) / n)
EULER = f.integral(x, 0, INF, x ** (a - 1) * f.exp(-x))


def over(body):
    return f.total(i, 1, n, body)


def written(digits):
    return Num(F(digits), digits)


def anywhere(body):
    return Bind("integral", x, ANYWHERE, body)


def verdict(left, relation, right, *hypotheses):
    variables = ("x",) if relation == "∝" else ()
    return compare(Claim(term(left), relation, term(right), variables), hypotheses)


POSSIBLE = [
    (),
    (a > 0, b > 0, *COUNT, *UNIT),
    (a > 1000, b > a, c > b, c < 1001),
    (equal(a + b, 1), a > 0, b > 0, equal(c, f.sqrt(a)), c > F(1, 2)),
    (MEAN, m > 100, n >= 30, f.every(i, 1, n, f.both(f.integer(y.at(i)), y.at(i) >= 0))),
    (*CHANCES, d >= 3, f.posdef(A), f.posdef(A + B)),
    (f.every(i, 1, n, f.both(f.integer(y.at(i)), y.at(i) >= 0)), equal(over(y.at(i)), 17), n > 2),
    (f.every(i, 1, n, y.at(i) <= x), x < -5, n >= 1),
    (f.either(equal(w, Text("perro")), equal(w, Text("parra"))), equal(f.function("length")(z), 5)),
    (f.either(equal(a, F(22, 7)), equal(a, 1234)),),
    (x > PI, x < F(315, 100), g(x) < 0),
    (f.function("converges")(EULER), a < 1),
]


@pytest.mark.parametrize("conditions", POSSIBLE)
def test_witness(conditions):
    found = witness(conditions)
    assert found is not None
    for condition in conditions:
        assert holds(condition, found, Calculus(20))


@pytest.mark.parametrize(
    "conditions",
    [
        (one < 0,),
        (a > b, b > a),
        (*UNIT, f.integer(x)),
        (equal(a, 1), equal(a, 2)),
        (equal(a, f.log(x)), x < 0),
        (equal(a + b, 1), equal(a + b, 2)),
        (f.function("converges")(f.total(k, 1, INF, k**a)), a > 0),
    ],
)
def test_no_witness(conditions):
    assert witness(conditions) is None
    assert verdict(x + a, "=", a + x, *conditions).verdict == "unchecked"


TRUE = [
    (f.gamma(a + 1), "=", a * f.gamma(a)),
    (f.sqrt(x**2), "=", x, x >= 0),
    (f.sin(PI * k), "=", 0, f.integer(k)),
    (a * x + a * (1 - x), "=", a, equal(x + (1 - x), 1)),
    (x**2 - z**2, "=", x - z, equal(x + z, 1), x > 0, z > 0),
    (A * v, "=", T(T(v) * A), equal(A, T(A))),
    (k**2, "=", k, f.integer(k), k >= 0, k <= 1),
    (over((y.at(i) - a) ** 2), "=", n * (m - a) ** 2 + over((y.at(i) - m) ** 2), MEAN),
    (f.total(i, 1, n, i), "=", n * (n + 1) / 2),
    (f.total(i, 0, n, Density(BINOMIAL(n, x), i)), "=", 1, *UNIT),
    (f.total(i, 1, d, p.at(i) * a), "=", a, *CHANCES),
    (T(A * B) ** -1, "=", T(A) ** -1 * T(B) ** -1),
    (T(v) * A * v, ">=", 0, f.posdef(A)),
    (f.exp(x), ">=", 1 + x),
    (EULER, "=", f.gamma(a), a > 0),
    (EULER, "=", f.gamma(a), f.function("converges")(EULER)),
    (f.integral(x, 0, 1, x ** (a - 1) * (1 - x) ** (b - 1)), "=", f.beta(a, b), a > 0, b > 0),
    (f.total(k, 0, INF, a**k / f.factorial(k)), "=", f.exp(a)),
    (f.integral(x, 0, INF, Derivative(x**2 * f.exp(-a * x), x, x)), "=", 0, a > 0),
    (Derivative(a * f.log(x), x, x), "=", a / x),
    (Density(GAMMA(a, b), x), "∝", x ** (a - 1) * f.exp(-b * x), a > 0, b > 0, x > 0),
    (Density(BINOMIAL(n, x), k), "∝", x**k * (1 - x) ** (n - k), *COUNT, *UNIT),
    (anywhere(a * g(x, z)), "=", a * anywhere(g(x, z))),
    (anywhere(x * Density(GAMMA(a, b), x)), "=", a / b, a > 0, b > 0),
    (Div(term(7), term(11)), "=", written("0.64")),
    (written("0.636"), "≈", written("0.64")),
    (term(F(19, 217)), "≈", written("8.8") / 100),
    (term(1234), "≈", 1200),
    (x / 3, "=", written("0.333") * x),
]
FALSE = [
    (f.sqrt(x**2), "=", x, x > -1, x < 1),
    (f.sqrt(x**2) * f.log(a) * f.log(b) * f.log(c), "=", x * f.log(a) * f.log(b) * f.log(c)),
    (f.absolute(x - 10**7), "=", 10**7 - x),
    (f.sin(PI * k), "=", 0),
    (f.exp(x) + term(10) ** -40, "=", f.exp(x)),
    (EULER + term(10) ** -40, "=", f.gamma(a), a > 0),
    (zero**x, "=", 0, x >= 0),
    (f.indicator(k < n), "=", 1, *COUNT),
    (f.product(i, 1, n, 0 * y.at(i)), "=", 0),
    (f.product(i, 1, n, Density(UNIFORM(zero, x), y.at(i))), "∝", x**-n, x > 0),
    (over(y.at(i) ** 2), "=", n * m**2, MEAN),
    (T(v) * A * B * v, "=", T(v) * B * A * v),
    (A * B, "=", B * A, f.posdef(A), f.posdef(B)),
    (x**a * f.exp(-x), "∝", x**a, x > 0),
    (-f.exp(x), "∝", f.exp(x)),
    (x**2, ">", 0),
    (f.absolute(g(x)), "=", g(x)),
    (g(x, z), "=", g(z, x)),
    (anywhere(g(x, z) ** 2), "=", anywhere(g(x, z)) ** 2),
    (f.integral(x, 0, INF, x**2 * f.exp(-a * x)), "=", 4 / a**4, a > 0),
    (f.integral(x, -INF, INF, x / (1 + x**2)), "=", 0),
    (Div(term(9), term(15)), "≈", written("0.66")),
    (x * F(52, 100), "=", written("0.5") * x),
]
UNCHECKED = [
    (EULER, "=", f.gamma(a)),
    (f.log(-(x**2) - 1), "=", f.log(-(x**2) - 1)),
    (x * z, "=", 0, equal(x**2 + z**2, 1)),
    (anywhere(x), "=", x**2 / 2),
    (anywhere(g(x + 1)), "=", anywhere(g(x))),
    (f.log(1 + x), "≈", x),
    (x, "=", 1000 * x * (written("0.25") - F(1, 4))),
    (Div(term(2), term(3)), "≈", written("0.66")),
    (term(9) ** term(9) ** term(9) ** 9, "=", 1),
    (f.total(i, 1, 10**12, x / i), "=", x),
]


@pytest.mark.parametrize("case", TRUE)
def test_true_claims(case):
    found = verdict(*case)
    assert found.verdict == "numeric", found


@pytest.mark.parametrize("case", FALSE)
def test_false_claims(case):
    found = verdict(*case)
    assert found.verdict == "refuted", found
    assert str(verdict(*case).counterexample) == str(found.counterexample)


@pytest.mark.parametrize("case", UNCHECKED)
def test_undecided_claims(case):
    found = verdict(*case)
    assert found.verdict == "unchecked" and found.reason, found


def test_a_counterexample_is_simple_admissible_and_right():
    left, right = (k + a) / (a + b + n), k / (a + b + n) + b / (a + b + n)
    hypotheses = (a > 0, b > 0, *COUNT)
    found = verdict(left, "=", right, *hypotheses).counterexample
    assert all(holds(condition, found.point) for condition in hypotheses)
    assert (found.left, found.right) == (evaluate(left, found.point), evaluate(right, found.point))
    assert found.left != found.right and set(found.point.values()) <= {0, 1, 2, 3, F(1, 2)}


def test_it_says_when_a_side_can_be_undefined():
    assert verdict(f.log(a * b), "=", f.log(a) + f.log(b)).partial
    assert not verdict(f.log(a * b), "=", f.log(a) + f.log(b), a > 0, b > 0).partial
