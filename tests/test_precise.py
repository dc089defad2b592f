import random
from fractions import Fraction as F

import mpmath
import numpy as np
import pytest

from symbayes.families.built import TRUNCATED
from symbayes.families.continuous import (
    BETA,
    GAMMA,
    INVERSE_GAMMA,
    LAPLACE,
    LOG_NORMAL_SD,
    NORMAL_SD,
    STUDENT_T,
    UNIFORM,
    WEIBULL,
)
from symbayes.families.discrete import POISSON
from symbayes.numeric.precise import Diverges, decimal, root
from symbayes.terms import functions as f
from symbayes.terms.evaluate import TooLarge, Undefined
from symbayes.terms.tree import INF, PI, Density, Derivative, Sym, term

x, z, k, i = map(Sym, "xzki")
y = Sym("y", (term(100),))
mp = mpmath.MPContext()
mp.dps = 130


def law(family, *args, at=x):
    return Density(family(*(term(F(str(arg))) for arg in args)), at)


def unit(body):
    return f.integral(x, 0, 1, body)


def half(body):
    return f.integral(x, 0, INF, body)


def line(body):
    return f.integral(x, -INF, INF, body)


def endless(body, start=1):
    return f.total(k, start, INF, body)


CASES = {
    "sharp beta": (unit(x**700 * (1 - x) ** 300), mp.beta(701, 301)),
    "singular end": (unit(x ** F(-95, 100) * (1 - x)), mp.beta("0.05", 2)),
    "both ends": (unit(x ** F(-999, 1000) * (1 - x) ** F(-9, 10)), mp.beta("0.001", "0.1")),
    "sympy's slip": (unit(x ** F(3, 2) * f.sqrt(1 - x)), mp.pi / 16),
    "far peak": (line(x * law(NORMAL_SD, -1e6, 0.001)), -(10**6)),
    "large shape": (half(x**100000 * f.exp(-x)), mp.factorial(100000)),
    "heavy tail": (half((1 + x) ** F(-101, 100)), 100),
    "cauchy": (line(law(STUDENT_T, 1, 500, 0.01)), 1),
    "hidden spike": (line(law(NORMAL_SD, 0, 1) + law(NORMAL_SD, 2.7, 1e-5) / 1000), "1.001"),
    "beside a far spike": (line(law(NORMAL_SD, -0.017, 0.021) + law(NORMAL_SD, 160, 0.0005)), 2),
    "two posteriors": (
        line((law(NORMAL_SD, -3, 0.01) + law(NORMAL_SD, 17, 0.01)) * law(NORMAL_SD, 7, 0.01)),
        2 * mp.npdf(10, 0, mp.sqrt(2) / 100),
    ),
    "twin peaks": (
        half(f.exp(-(10**4) * (f.log(x) ** 2 - 9) ** 2) / x),
        3 * mp.pi / 2 * mp.exp(-405000) * (mp.besseli(-0.25, 405000) + mp.besseli(0.25, 405000)),
    ),
    "far bump": (endless(law(POISSON, 1.2, at=k) + law(POISSON, 2200, at=k), 0), 2),
    "telescope": (endless(1 / k - 1 / (k + 1)), 1),
    "beta spike": (unit(1 + law(BETA, 3e6, 7e6)), 2),
    "narrow support": (line(law(UNIFORM, 1000, 1000.001)), 1),
    "kink": (line(f.exp(-f.absolute(x - PI))), 2),
    "curved condition": (half(f.indicator(f.log(x) < 2) * x), mp.e**4 / 2),
    "inner pole": (f.integral(x, -1, 4, 1 / f.sqrt(f.absolute(x))), 6),
    "irrational ends": (f.integral(x, -PI, PI, 1 / f.sqrt(PI**2 - x**2)), mp.pi),
    "reversed": (f.integral(x, 1, 0, f.log(x)), 1),
    "waves": (half(f.cos(3 * x) * f.exp(-x)), "0.1"),
    "cancelling": (unit(f.exp(x)) - f.exp(1) + 1 + term(10) ** -25, "1e-25"),
    "odd": (line(x * f.exp(-(x**2))), 0),
    "long product": (half(f.product(i, 1, 100, f.indicator(y.at(i) <= x)) / x**2), "0.01"),
    "truncated": (
        Density(TRUNCATED(BETA(term(2), term(2)), term(F(1, 2)), term(1)), term(F(3, 4))),
        "2.25",
    ),
    "nested": (unit(f.integral(z, 0, x, x * z)), "0.125"),
    "poisson": (endless(k * law(POISSON, 700, at=k), 0), 700),
    "two bumps": (endless(law(POISSON, 1, at=k) + law(POISSON, 900, at=k), 0), 2),
    "late start": (endless(f.indicator(k >= 500) / term(2) ** k), mp.mpf(2) ** -499),
    "thinned": (endless(f.binomial(k, 40) / term(2) ** k, 0), 2),
    "zeta": (endless(k ** F(-3, 2)), mp.zeta(1.5)),
    "alternating": (endless(term(-1) ** k / k), -mp.log(2)),
    "slow ratio": (endless(k * term(F(9999, 10000)) ** k), 9999 * 10000),
    "both ways": (f.total(k, -INF, INF, 1 / (1 + k**2)), mp.pi / mp.tanh(mp.pi)),
    "slope": (Derivative(f.log(f.gamma(x)), x, term(F(1, 3))), mp.digamma(mp.mpf(1) / 3)),
    "curvature": (Derivative(Derivative(f.sin(x), x, x), x, term(1)), -mp.sin(1)),
    "slope of an integral": (Derivative(unit(x**z), z, term(1)), "-0.25"),
    "flat": (Derivative(f.cos(x), x, term(0)), 0),
}


@pytest.mark.parametrize("name", CASES)
def test_right_to_the_digits(name):
    formula, want = CASES[name]
    got = decimal(formula, {"y": np.arange(1, 101)}, 18)
    assert abs(mp.mpf(got) - mp.mpf(want)) <= abs(mp.mpf(want)) * 1e-18


def test_a_hundred_digits():
    formula, want = CASES["singular end"]
    assert abs(mp.mpf(decimal(formula, {}, 100)) / want - 1) < 1e-100
    assert abs(mp.mpf(decimal(term(F(1, 3)), {}, 100)) * 3 - 1) < 1e-100


@pytest.mark.parametrize(
    "formula",
    [
        unit(1 / (x * (1 - x))),
        unit(f.exp(-x) + term(10) ** -50 / x),
        f.integral(x, -1, 1, 1 / x),
        line(x / (1 + x**2)),
        half(f.exp(x)),
        half(term(1)),
        endless(1 / k),
        endless(term(-1) ** k),
        endless(term(2) ** k),
    ],
)
def test_divergence(formula):
    with pytest.raises(Diverges):
        decimal(formula, {}, 15)


@pytest.mark.parametrize(
    "formula",
    [
        f.integral(x, 2, INF, 1 / (x * f.log(x))),
        unit(1 / (f.exp(x) - 2)),
        half(f.sin(x)),
        endless(1 / (k * f.log(k)), 2),
        Derivative(f.absolute(x), x, term(0)),
        f.integral(x, -1, 1, f.sqrt(x)),
    ],
)
def test_what_has_no_value_gets_none(formula):
    with pytest.raises((Undefined, TooLarge)):
        decimal(formula, {}, 15)


@pytest.mark.parametrize(
    ("function", "low", "high", "want"),
    [
        (f.Phi(x) - F(1, 40), -INF, INF, -mp.sqrt(2) * mp.erfinv("0.95")),
        (f.Phi(x) - F(1, 2), -INF, INF, 0),
        (f.Phi((x - 10**6) * 1000) - F(1, 2), -INF, INF, 10**6),
        (f.betainc(3, 3, x) - F(1, 2), 0, 1, "0.5"),
        (F(1, 10) - x ** F(1, 50), 0, 1, "1e-50"),
        (x - 1, 0, 1, 1),
        (f.integral(z, 0, x, f.exp(-z)) - F(1, 2), 0, INF, mp.log(2)),
    ],
)
def test_roots(function, low, high, want):
    got = root(function, x, low, high, {}, 20)
    assert abs(mp.mpf(got) - mp.mpf(want)) <= abs(mp.mpf(want)) * 1e-20


def test_no_root():
    with pytest.raises(Undefined):
        root(f.exp(x), x, -INF, INF, {}, 15)


def random_law(rng):
    def size(low=-2, high=4):
        return term(F(f"{10 ** rng.uniform(low, high):.2g}"))

    centre = rng.choice([-1, 1]) * size()
    return rng.choice(
        [
            NORMAL_SD(centre, size(-4, 2)),
            STUDENT_T(size(-0.5, 2), centre, size(-3, 2)),
            LAPLACE(centre, size(-3, 2)),
            BETA(size(-1.5), size(-1.5)),
            GAMMA(size(-1.5), size()),
            INVERSE_GAMMA(size(-1.5), size()),
            LOG_NORMAL_SD(size(-1, 1), size(-3, 0.5)),
            WEIBULL(size(-1, 1.5), size()),
        ]
    )


@pytest.mark.parametrize("seed", range(6))
def test_any_mixture_has_its_mass(seed):
    rng = random.Random(seed)
    mixture = Density(random_law(rng), x) + Density(random_law(rng), x) / 1000
    assert abs(mp.mpf(decimal(line(mixture), {}, 12)) - mp.mpf("1.001")) < 1e-11
