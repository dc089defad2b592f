import math
import random
from fractions import Fraction as F

import mpmath
import numpy as np
import pytest
from flint import ctx
from scipy import special

from symbayes.families.continuous import BETA, NORMAL
from symbayes.families.discrete import BINOMIAL
from symbayes.terms import functions as f
from symbayes.terms.evaluate import Imprecise, Summary, TooLarge, Undefined, evaluate, fold, holds
from symbayes.terms.samples import shortest_decimals
from symbayes.terms.tree import INF, PI, Array, Bind, Density, Range, Sym, Text, equal, term

a, b, x, i, j, n = map(Sym, "abxijn")
y, w = Sym("y", (n,)), Sym("w", (n,))
A, B, v = Sym("A", (n, n)), Sym("B", (n, n)), Sym("v", (n,))
two = term(2)


def over(body):
    return f.total(i, 1, n, body)


@pytest.mark.parametrize(
    ("formula", "want"),
    [
        (term(0) ** 0, 1),
        (term(F(8, 27)) ** F(-2, 3), F(9, 4)),
        (term(-1) ** (10**30 + 1), -1),
        (f.gamma(6) + f.exp(0) + f.log(1), 121),
        (f.beta(F(5, 2), 2), F(4, 35)),
        (f.binomial(5, 7) + f.binomial(5, -1) + f.binomial(-2, 3), -4),
        (f.binomial(F(1, 2), 2), F(-1, 8)),
        (f.betainc(9, 6, F(1, 2)), F(sum(math.comb(14, k) for k in range(9, 15)), 2**14)),
        (f.indicator(two < 1) * f.log(-1), 0),
        (f.choose(two > 1, 3, 1 / term(0)), 3),
        (f.total(i, 3, 2, 1 / term(0)) + f.product(i, 1, 0, i), 1),
        (f.total(i, 1, 3, f.total(i, 1, i, i)), 10),
        (f.total(i, 1, 10**12, two), 2 * 10**12),
        (f.minimum(INF, 3, PI) + f.floor(PI), 6),
        (f.function("mismatches")(Text("farra"), Text("perro")), 3),
        (Bind("max", i, Array((two, term(-5))), i**2), 25),
        (Density(BINOMIAL(term(3), term(0)), term(0)), 1),
        (Density(BETA(two, two), two), 0),
    ],
)
def test_exact(formula, want):
    got = evaluate(formula, {})
    assert isinstance(got, F) and got == want


@pytest.mark.parametrize(
    ("name", "args", "oracle"),
    [
        ("gamma", [-2.5], mpmath.gamma),
        ("digamma", [0.3], mpmath.digamma),
        ("trigamma", [0.3], lambda x: mpmath.psi(1, x)),
        ("trigamma", [-7.3], lambda x: mpmath.psi(1, x)),
        ("gammainc", [1000, 900], lambda a, x: mpmath.gammainc(a, 0, x, regularized=True)),
        ("gammainc", [0.5, 100], lambda _, x: mpmath.erf(mpmath.sqrt(x))),
        ("beta", [0.3, 4.5], mpmath.beta),
        ("binomial", [7.5, 2.25], mpmath.binomial),
        ("besseli", [1, 2.5], mpmath.besseli),
        ("Phi", [-30], mpmath.ncdf),
        ("atan2", [-1, -2], mpmath.atan2),
        ("logistic", [-3], lambda x: 1 / (1 + mpmath.exp(-x))),
        ("gammainc", [2.5, 7], lambda a, x: mpmath.gammainc(a, 0, x, regularized=True)),
        ("betainc", [70.5, 30, 0.8], lambda a, b, x: mpmath.betainc(a, b, 0, x, regularized=True)),
        ("betainc", [0.5, 3.5, 0.1], lambda a, b, x: mpmath.betainc(a, b, 0, x, regularized=True)),
        ("multigamma", [3, 2], lambda a, _: mpmath.sqrt(mpmath.pi) * 2 * mpmath.gamma(a - 0.5)),
    ],
)
def test_functions(name, args, oracle):
    got = evaluate(f.function(name)(*(F(str(arg)) for arg in args)), {}, 50)
    with mpmath.workdps(70):
        assert abs(got / oracle(*(mpmath.mpf(str(arg)) for arg in args)) - 1) < 1e-49


@pytest.mark.parametrize(
    "formula",
    [
        f.sqrt(-1),
        term(-8) ** F(1, 3),
        f.log(0),
        term(0) * (1 / term(0)),
        term(0) ** -1,
        f.gamma(-2),
        INF - INF,
        Array((two,)).at(0),
        Density(BINOMIAL(two, two), two),
        x,
    ],
)
def test_undefined(formula):
    with pytest.raises(Undefined):
        evaluate(formula, {})


@pytest.mark.parametrize(
    "formula",
    [term(9) ** term(9) ** term(9) ** 9, f.total(i, 1, 10**12, 1 / i), f.floor(two ** (10**15))],
)
def test_too_large(formula):
    with pytest.raises(TooLarge):
        evaluate(formula, {})


def test_comparisons_do_not_lie():
    tiny = term(10) ** -200
    assert holds(f.sqrt(2) + tiny > f.sqrt(2), {})
    assert not holds(equal(f.exp(tiny), 1), {})
    with pytest.raises(Imprecise):
        holds(f.sqrt(2) * f.sqrt(2) > 2, {})


def test_cancellation_and_private_precision():
    before = mpmath.mp.prec, ctx.prec
    assert float(evaluate(f.exp(term(10) ** -100) - 1, {})) == 1e-100
    assert evaluate(f.log(6) - f.log(2) - f.log(3), {}) == 0
    assert (mpmath.mp.prec, ctx.prec) == before


def test_matrices():
    values = {"A": np.array([[2, 1], [1, 3]]), "B": np.array([[0, 1.5], [2, 0]])}
    values["v"] = np.array([1, -1])
    assert evaluate(A * B, values).tolist() == [[2, 3], [6, F(3, 2)]]
    assert evaluate(f.transpose(v) * A**-1 * v, values) == F(7, 5)
    assert evaluate(v * f.transpose(v) + f.identity(2), values).tolist() == [[2, -1], [-1, 2]]
    assert evaluate(f.det(A) + f.trace(A), values) == 10
    assert holds(f.posdef(A), values) and not holds(f.posdef(A + B), values)
    assert evaluate((A * v).at(1), {"A": np.array([[2]]), "v": np.array([3])}) == 6


def test_shortest_decimals_agree_with_repr():
    rng = np.random.default_rng(1)
    wide = rng.normal(size=20000) * 10.0 ** rng.integers(-9, 20, 20000)
    short = [round(each, k) for k in range(17) for each in rng.normal(size=300).tolist()]
    edges = np.array([0.0, *(2.0**k for k in range(-30, 60)), *(10.0**k for k in range(-9, 20))])
    floats = np.concatenate([wide, short, edges, np.nextafter(edges, 0), np.nextafter(edges, 1e99)])
    digits, places = shortest_decimals(floats)
    for each, m, k in zip(floats.tolist(), digits.tolist(), places.tolist(), strict=True):
        assert F(repr(each)) == m / F(10) ** k


@pytest.mark.parametrize("places", [0, 2, 17])
def test_long_samples_agree_with_plain_loops(places):
    rng = random.Random(places)
    ys, ws = ([round(rng.uniform(1, 9), places or None) for _ in range(200)] for _ in "yw")
    values = {"y": np.array(ys), "w": np.array(ws), "n": 200}
    ys, ws = ([F(repr(each)) for each in column] for column in (ys, ws))
    mean = sum(ys) / 200
    centred = y.at(i) - f.total(j, 1, n, y.at(j)) / n
    assert evaluate(over(centred**2), values) == sum((each - mean) ** 2 for each in ys)
    assert evaluate(over(y.at(i) / w.at(i)), values) == sum(map(F.__truediv__, ys, ws))
    assert evaluate(over(i * y.at(i)), values) == sum(k * each for k, each in enumerate(ys, 1))
    assert evaluate(f.product(i, 2, n, 1 - y.at(i) / 3), values) == math.prod(
        1 - each / 3 for each in ys[1:]
    )
    assert float(evaluate(over(f.log(y.at(i) / 2)), values)) == pytest.approx(
        sum(math.log(each / 2) for each in ys), 1e-13
    )
    assert evaluate(Bind("max", i, Range(term(1), n), y.at(i)), values) == max(ys)
    assert holds(f.every(i, 1, n, y.at(i) >= min(ys)), values)
    assert not holds(f.every(i, 1, n, term(max(ys)) > y.at(i)), values)
    assert holds(f.every(i, 1, n, f.integer(y.at(i))), values) == (places == 0)
    for wrong in (over(f.log(2 - y.at(i))), f.total(i, 0, n, y.at(i))):
        with pytest.raises(Undefined):
            evaluate(wrong, values)


def test_summaries():
    values = {"y": Summary(3, F(6), F(14)), "n": 3, "a": 5}  # as of 1, 2, 3
    assert evaluate(over((y.at(i) - a) ** 2 / 2), values) == F(16 + 9 + 4, 2)
    assert holds(f.every(i, 1, n, f.both(y.at(i) >= 0, f.integer(y.at(i)))), values)
    assert not holds(f.every(i, 1, n, y.at(i) <= 1), values)
    assert not holds(f.every(i, 1, n, y.at(i) >= F(19, 10)), values)
    assert evaluate(fold(over((y.at(i) - x) ** 2), values), {"x": 1}) == 5
    for formula in (
        over(y.at(i) ** 3),
        over(i * y.at(i)),
        over(f.log(y.at(i))),
        f.total(i, 1, 2, y.at(i)),
        f.indicator(f.every(i, 1, n, y.at(i) <= a)),
    ):
        with pytest.raises(Undefined, match="not sufficient"):
            evaluate(formula, values)


def test_fold():
    values = {"y": np.array([1, 2.5]), "n": 2, "a": F(1, 2)}
    assert fold((a + over(y.at(i))) * x, values) == 4 * x
    assert fold(over(f.log(y.at(i))), values) == f.log(F(5, 2))
    assert fold(f.choose(a > 1, 1 / (n - 2), x), values) == x
    assert fold(f.integral(a, 0, a, a), values) == f.integral(a, 0, F(1, 2), a)
    assert fold(Density(NORMAL(a, n), x), values) == Density(NORMAL(term(F(1, 2)), two), x)
    assert evaluate(fold(f.total(i, 1, b, i * x), {"x": i}), {"i": 5, "b": 2}) == 15
    with pytest.raises(Undefined):
        fold(x / (n - 2) + f.log(a - 1), values)


def test_long_samples_of_vectors_agree_with_plain_loops():
    rng, d = np.random.default_rng(2), Sym("d")
    rows, m, S = Sym("x", (n, d)), Sym("m", (d,)), Sym("S", (d, d))
    values = {"x": rng.normal(size=(70, 3)), "y": rng.normal(size=70), "n": 70, "d": 3}
    values |= {"m": rng.integers(9, size=3), "S": rng.integers(9, size=(3, 3))}
    gap, T = rows.at(i) - m, f.transpose
    for body in (
        gap * T(gap) / 2 - S,
        T(gap) * S * gap,
        (y.at(i) - T(rows.at(i)) * m) ** 2,
        y.at(i) * T(S * rows.at(i)),
        f.indicator(y.at(i) > 0) * rows.at(i),
        rows.at(i, 2) ** 3,
    ):
        want = sum(evaluate(body, values | {"i": k}) for k in range(1, 71))
        assert np.array_equal(evaluate(over(body), values), want)
    whole = evaluate(T(rows) * rows, values)
    assert np.array_equal(whole, evaluate(over(rows.at(i) * T(rows.at(i))), values))


@pytest.mark.parametrize(("a", "b", "x"), [(30001, 70001, 0.297), (10**6, 3, 0.999995)])
def test_the_incomplete_beta_function_of_large_counts(a, b, x):
    found = evaluate(f.betainc(a, b, F(str(x))), {}, 30)
    assert float(found) == pytest.approx(special.betainc(a, b, x), rel=1e-9)
