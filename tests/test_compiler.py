"""Compiled closures and their special functions, against mpmath, scipy and exact evaluation."""

import mpmath
import numpy as np
import pytest
from scipy import stats

from symbayes import families
from symbayes.language.parse import declare
from symbayes.language.queries import expression
from symbayes.language.values import given
from symbayes.numeric.arrays.operations import FUNCTIONS
from symbayes.numeric.compiled.compiler import Compiler
from symbayes.numeric.targets.space import Space
from symbayes.numeric.targets.target import Target
from symbayes.terms import tree as t
from symbayes.terms.evaluate import evaluate


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"), mpmath.workdps(40):
        yield


def lower_gamma(a, x):
    return mpmath.log(mpmath.gammainc(a, 0, x, regularized=True))


def upper_gamma(a, x):
    return mpmath.log(mpmath.gammainc(a, x, mpmath.inf, regularized=True))


GAMMAS = [(a, a * r) for a in (0.01, 0.7, 3, 25.5, 900) for r in (1e-5, 0.3, 0.98, 1.2, 9, 300)]
BETAS = [(a, b, x) for a in (0.05, 2.5, 300) for b in (0.5, 7, 800) for x in (1e-9, 0.27, 0.9)]
SPECIAL = {
    "log gammainc": (lower_gamma, GAMMAS),
    "log 1 - gammainc": (upper_gamma, GAMMAS),
    "log betainc": (lambda a, b, x: mpmath.log(mpmath.betainc(a, b, 0, x, True)), BETAS),
    "log Phi": (lambda x: mpmath.log(mpmath.ncdf(x)), [(-300,), (-31,), (-29,), (-1,), (0,), (6,)]),
    "digamma": (mpmath.digamma, [(1e-3,), (0.4,), (7,), (1e5,), (-2.3,)]),
    "trigamma": (lambda x: mpmath.psi(1, x), [(1e-3,), (0.4,), (7,), (1e5,), (-2.3,)]),
    "log besseli": (
        lambda k, x: mpmath.log(mpmath.besseli(k, x)),
        [(k, x) for k in (0, 1, 4.5) for x in (0.01, 3, 24, 27, 60, 5000)],
    ),
}


@pytest.mark.parametrize("name", SPECIAL)
def test_special_functions_have_double_precision(name):
    oracle, points = SPECIAL[name]
    exact = [float(oracle(*map(mpmath.mpf, point))) for point in points]
    np.testing.assert_allclose(FUNCTIONS[name](*np.array(points, float).T), exact, 2e-14, 2e-14)


@pytest.mark.parametrize(
    "text",
    [
        "x^3 - 2/x + sqrt(x) * exp(-x)",
        "gamma(x) * binomial(7, 3) / beta(x, 2)",
        "1 - logistic(40 * x)",
        "(x if x > 1 else -x) + floor(10 * x) + max(x, 1, 0.5)",
        "sum(k^x for k in 1..5) + product(1 + x/k for k in 1..4)",
        "sum(sum(j * x for j in 1..k) for k in 1..4)",
        "sum(k for k in 1..floor(3 * x))",
        "log(1 + x * 0.00000000000000000001) + besseli(1, x)",
        "indicator(x > 1) * log(x - 1)",
    ],
)
def test_values_and_logarithms_agree_with_exact_evaluation(text):
    term, x = expression(text), np.array([0.3, 0.7, 2.5])
    exact = np.array([float(evaluate(term, {"x": value})) for value in x.tolist()])
    np.testing.assert_allclose(Compiler({})(term)({"x": x}), exact, rtol=1e-13)
    np.testing.assert_allclose(np.exp(Compiler({}).log(term)({"x": x})), abs(exact), rtol=1e-13)


def test_integrals_and_series_inside_a_term():
    x = np.geomspace(0.01, 50, 2000)  # enough points for the interpolated route too
    integral = Compiler({}).log(expression("integral(t^2 * exp(-x * t^2 / 2) for t in 0..inf)"))
    np.testing.assert_allclose(integral({"x": x}), np.log(np.pi / 2 / x**3) / 2, atol=1e-12)
    series = Compiler({})(expression("sum(x^k / factorial(k) for k in 0..inf)"))
    np.testing.assert_allclose(series({"x": x[::200]}), np.exp(x[::200]), rtol=1e-12)


@pytest.mark.parametrize("family", families.DECLARED, ids=repr)
def test_every_declared_family_compiles_to_its_formula(family):
    """The arguments are searched for, so that a new family is covered with no entry here."""
    rng, compiler = np.random.default_rng(0), Compiler({})
    shaped = {1: ["[0.2, 0.3, 0.5]"], 2: ["[[2, 0.5, 0], [0.5, 1, 0.2], [0, 0.2, 3]]"]}
    while True:
        choices = (shaped.get(len(p.shape), ["0.3", "2", "4", "9"]) for p in family.parameters)
        args = tuple(expression(str(rng.choice(options))) for options in choices)
        if all(evaluate(condition, {}) for condition in family.conditions(args)):
            break
    if family.sampler is None:
        return
    drawn = np.asarray(family.draw(rng, args, compiler.constant, (3,)), float)
    x = t.Sym("point", family.shape(args))
    found = compiler.log(t.Density(family(*args), x))({"point": drawn})
    formula = family.density(args, x)
    exact = [float(mpmath.log(evaluate(formula, {"point": one}))) for one in drawn.tolist()]
    np.testing.assert_allclose(found, exact, atol=1e-9)


def log_density(text, u, **values):
    model = given(declare(text), values)
    space = Space(Target(model, model.data))
    return space(np.asarray(u, float)[:, None], smooth=False).log + space.constant


def test_a_mixture_neither_underflows_nor_depends_on_the_blocks():
    x = np.r_[np.random.default_rng(1).normal(size=3000), 60]
    u = np.linspace(-250, 250, 41)
    text = "s ~ Uniform(0, 1); observe x\n"
    text += "x[i] ~ Mixture([s, 1 - s], [Normal(2, sd=0.1), Normal(0, sd=1)]) for i in 1..n"
    up, down = -np.logaddexp(0, -u), -np.logaddexp(0, u)
    parts = up[:, None] + stats.norm.logpdf(x, 2, 0.1), down[:, None] + stats.norm.logpdf(x)
    exact = np.logaddexp(*parts).sum(axis=1) + up + down
    np.testing.assert_allclose(log_density(text, u, x=x), exact, rtol=1e-13)


def test_a_truncated_law_far_in_its_tail():
    text = "m ~ Density(1, -inf, inf); y ~ Truncated(Normal(m, sd=1), 0, 2); observe y = 0.1"
    m = np.array([-300, -40, 0.5, 45, 200])
    exact = stats.truncnorm.logpdf(0.1, -m, 2 - m, loc=m)
    np.testing.assert_allclose(log_density(text, m), exact, rtol=1e-10)


def test_a_normal_sample_far_from_zero_keeps_its_digits():
    y = 1e8 + np.array([0.25, -0.5, 1.0])
    text = "m ~ Density(1, -inf, inf); y[i] ~ Normal(m, sd=1) for i in 1..n; observe y"
    exact = stats.norm.logpdf(y - 1e8).sum()
    assert log_density(text, [1e8], y=y)[0] == pytest.approx(exact, rel=1e-13)


def test_components_that_share_their_parameters_keep_each_point_apart():
    x = np.random.default_rng(2).normal(size=100)
    text = "a ~ Density(1, -inf, inf); b ~ Density(1, -inf, inf); observe x\n"
    text += "x[i] ~ Mixture([0.3, 0.7], [Normal(a, sd=1), Normal(b, sd=2)]) for i in 1..n"
    model = given(declare(text), {"x": x})
    space = Space(Target(model, model.data))
    u = np.random.default_rng(3).choice([-1.0, 0.2, 0.7, 2.0], size=(500, 2))
    found = space(u, smooth=False)
    a, b = (found.env[name][:, None] for name in "ab")
    exact = np.log(0.3 * stats.norm.pdf(x, a, 1) + 0.7 * stats.norm.pdf(x, b, 2)).sum(axis=1)
    np.testing.assert_allclose(found.log + space.constant, exact, rtol=1e-13)
