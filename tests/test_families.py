"""Every declared family against scipy, and every axiom that it states."""

import math
from fractions import Fraction as F
from functools import cache, partial
from itertools import product

import numpy as np
import pytest
from scipy import integrate, stats

from symbayes.families import DECLARED, built
from symbayes.families.continuous import BETA, NORMAL_SD
from symbayes.families.discrete import BINOMIAL, POISSON
from symbayes.numeric.precise import decimal
from symbayes.terms import functions as f
from symbayes.terms.evaluate import evaluate, holds
from symbayes.terms.tree import INF, Array, Bind, Density, Range, Sym, Text, term

S = [[2, 0.5], [0.5, 1]]
S3 = [[2, 0.5, -0.3], [0.5, 1, 0.2], [-0.3, 0.2, 1.5]]
SPREADS = [(-1.3, 0.4), (2.5, 3.1)]
SHAPES = [(0.6, 2.3), (1, 0.7), (4.7, 0.4)]
inv = np.linalg.inv
# For each family and its keywords: scipy's law, and parameters from each regime.
ORACLES = {
    "Bernoulli": (stats.bernoulli, [(0.3,), (0.8,), (0,), (1,)]),
    "Binomial": (stats.binom, [(7, 0.3), (4, 1), (4, 0), (0, 0.5)]),
    "Poisson": (stats.poisson, [(0.4,), (6.3,), (0,)]),
    "Geometric": (stats.geom, [(0.3,), (1,)]),
    "NegativeBinomial": (stats.nbinom, [(3.5, 0.3), (0.6, 0.7), (1, 0.4), (2, 1)]),
    "Hypergeometric": (stats.hypergeom, [(12, 5, 4), (10, 8, 7), (2, 1, 2)]),
    "BetaBinomial": (stats.betabinom, [(6, 2.5, 0.7), (0, 1, 1)]),
    "DiscreteUniform": (lambda a, b: stats.randint(a, b + 1), [(-2, 5), (3, 3)]),
    "Beta": (stats.beta, [(2.5, 3.2), (0.6, 2), (1.5, 0.7), (1, 4), (0.6, 0.7)]),
    "Uniform": (lambda a, b: stats.uniform(a, b - a), [(-1.5, 2), (3, 3.1)]),
    "LogUniform": (stats.loguniform, [(0.01, 2), (3, 7)]),
    "Gamma rate": (lambda a, b: stats.gamma(a, scale=1 / b), SHAPES),
    "Gamma scale": (lambda a, b: stats.gamma(a, scale=b), SHAPES),
    "Exponential rate": (lambda b: stats.expon(scale=1 / b), [(0.3,), (4,)]),
    "Exponential scale": (lambda b: stats.expon(scale=b), [(0.3,), (4,)]),
    "InverseGamma scale": (lambda a, b: stats.invgamma(a, scale=b), SHAPES),
    "ChiSquared": (stats.chi2, [(1.2,), (2,), (7,)]),
    "ScaledInverseChiSquared var": (lambda n, v: stats.invgamma(n / 2, scale=n * v / 2), SHAPES),
    "Normal var": (lambda m, v: stats.norm(m, v**0.5), SPREADS),
    "Normal sd": (stats.norm, SPREADS),
    "Normal precision": (lambda m, p: stats.norm(m, p**-0.5), SPREADS),
    "LogNormal var": (lambda m, v: stats.lognorm(v**0.5, scale=math.exp(m)), SPREADS),
    "LogNormal sd": (lambda m, s: stats.lognorm(s, scale=math.exp(m)), SPREADS),
    "LogNormal precision": (lambda m, p: stats.lognorm(p**-0.5, scale=math.exp(m)), SPREADS),
    "StudentT": (stats.t, [(0.8, 1, 2), (1.5, -2, 0.3), (5.5, 0.4, 1.7)]),
    "Cauchy": (stats.cauchy, SPREADS),
    "Laplace": (stats.laplace, SPREADS),
    "HalfCauchy": (lambda s: stats.halfcauchy(scale=s), [(0.5,), (3,)]),
    "Pareto shape minimum": (lambda a, m: stats.pareto(a, scale=m), SHAPES),
    "Weibull shape scale": (lambda a, s: stats.weibull_min(a, scale=s), SHAPES),
    "VonMises": (lambda m, k: Wrapped(m, k), [(0.7, 2.5), (-2.9, 0.4), (4, 1)]),
    "Lomax shape scale": (lambda a, s: stats.lomax(a, scale=s), SHAPES),
    "BetaPrime scale": (
        lambda a, b, s: stats.betaprime(a, b, scale=s),
        [(0.6, 2, 3), (3, 1.5, 0.4)],
    ),
    "GeneralisedGamma rate power": (
        lambda a, b, c: stats.gengamma(a, c, scale=b ** (-1 / c)),
        [(2.5, 1.5, 2), (0.7, 0.4, -1.5), (0.5, 2, 0.8)],
    ),
    "Categorical": (
        lambda p: stats.rv_discrete(values=(range(1, len(p) + 1), p)),
        [([0.2, 0.5, 0.3],), ([0, 1],)],
    ),
    "Multinomial": (stats.multinomial, [(5, [0.2, 0.5, 0.3]), (3, [0, 1])]),
    "Dirichlet": (stats.dirichlet, [([0.8, 2, 3.5],), ([2, 1.5],)]),
    "MultivariateNormal cov": (stats.multivariate_normal, [([1, -2], S), ([0, 1, 2], S3)]),
    "MultivariateNormal precision": (
        lambda m, p: stats.multivariate_normal(m, inv(p)),
        [([1, -2], S), ([0, 1, 2], S3)],
    ),
    "MultivariateStudentT scale": (
        lambda df, m, s: stats.multivariate_t(m, s, df),
        [(9.5, [1, -2], S), (12, [0, 1, 2], S3)],
    ),
    "Wishart scale": (stats.wishart, [(11.5, S), (14, S3)]),
    "InverseWishart scale": (stats.invwishart, [(11.5, S), (14, S3)]),
}
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy")
DRAWS = 4000
ERRORS = 5.5  # standard errors: of a thousand right comparisons, one fails once in 25,000 runs


class Wrapped:
    """The von Mises law on [-pi, pi], wherever its direction is."""

    def __init__(self, direction, concentration):
        self.law = stats.vonmises(concentration, direction)
        self.start = self.law.cdf(-math.pi)

    def pdf(self, x):
        return self.law.pdf(x) * (abs(x) <= math.pi)

    def cdf(self, x):
        return self.law.cdf(x) - self.start

    def ppf(self, q):
        return -math.pi + 2 * math.pi * np.asarray(q)


def key(family):
    return " ".join([family.name, *filter(None, family.keywords)])


def exact(value):
    if np.ndim(value):
        return Array(tuple(map(exact, value)))
    return term(F(repr(float(value))))


class Case:
    def __init__(self, family, parameters):
        self.family, self.args = family, tuple(map(exact, parameters))
        self.oracle = ORACLES[key(family)][0](*parameters)
        self.x = Sym("x", family.shape(self.args))
        self.discrete = family.discrete(self.args)
        self.density = Density(family(*self.args), self.x)
        self.name = f"{key(family)}{parameters}"

    def at(self, formula, point):
        return np.array(evaluate(formula, {"x": point}, 17), float)

    def expected(self, point):
        return self.oracle.pmf(point) if self.discrete else self.oracle.pdf(point)

    def mean(self, statistic):
        kind, domain = "sum" if self.discrete else "integral", self.family.domain(self.args)
        return float(decimal(Bind(kind, self.x, domain, statistic * self.density), {}, 10))

    @cache  # noqa: B019
    def draws(self):
        def value(argument):
            return np.array(evaluate(argument, {}), float)

        return self.family.draw(np.random.default_rng(1), self.args, value, (DRAWS,))

    def applies(self, fact):
        return all(holds(condition, {}) for condition in fact.where)


CASES = [Case(each, p) for each in DECLARED for p in ORACLES.get(key(each), (None, ()))[1]]
scalars = pytest.mark.parametrize("case", [c for c in CASES if not c.x.shape], ids=lambda c: c.name)
arrays = pytest.mark.parametrize("case", [c for c in CASES if c.x.shape], ids=lambda c: c.name)


def test_every_family_and_every_fact_is_covered():
    assert set(ORACLES) == set(map(key, DECLARED))
    for family in DECLARED:
        cases = [case for case in CASES if case.family is family]
        assert all(holds(c, {}) for case in cases for c in family.conditions(case.args))
        facts = [(*family.mode(c.args), *family.expectations(c.args, c.x).values()) for c in cases]
        for same in zip(*facts, strict=True):
            assert any(map(Case.applies, cases, same)), (family, same[0])


def points(case):
    if case.discrete:
        return list(range(-3, 13))
    return [float(x) for x in case.oracle.ppf([0.01, 0.3, 0.62, 0.97])]


@scalars
def test_density_support_and_distribution_function(case):
    cdf, support = case.family.cdf(case.args, case.x), case.family.support(case.args, case.x)
    outside = [0.5] if case.discrete else [-7.7, -0.01, 1.01, 9.9]
    for point in [*points(case), *outside]:
        assert case.at(case.density, point) == pytest.approx(case.expected(point), 1e-10, 1e-300)
        if cdf and holds(f.both(*support), {"x": point}):
            assert case.at(cdf, point) == pytest.approx(case.oracle.cdf(point), 1e-9)


@scalars
def test_total_mass_and_means(case):
    assert case.mean(term(1)) == pytest.approx(1, 1e-9)
    for statistic, fact in case.family.expectations(case.args, case.x).items():
        if case.applies(fact):
            stated = float(evaluate(fact.value, {}))
            assert stated == pytest.approx(case.mean(statistic), 1e-9, 1e-12), statistic
            if statistic == case.x:
                assert stated == pytest.approx(case.oracle.mean(), 1e-9)


@scalars
def test_means_below_a_point(case):
    for point in points(case):
        below = case.family.expectations_below(case.args, case.x, exact(point))
        for statistic, part in below.items():
            right = case.oracle.expect(partial(case.at, statistic), ub=point)
            assert float(evaluate(part, {})) == pytest.approx(right, 1e-6, 1e-9), statistic


@scalars
def test_the_sum_and_the_extremes_of_three(case):
    x, three = case.x, term(3)
    total = case.family.total(case.args, three)
    stated = {"sum": total and Density(total, x)}
    stated |= {kind: case.family.extreme(case.args, kind, three, x) for kind in ("max", "min")}
    for kind, density in ((kind, density) for kind, density in stated.items() if density):
        seen = getattr(case.oracle.rvs((20_000, 3), random_state=1), kind)(axis=1)
        low, high = np.quantile(seen, [0.3, 0.7], method="lower")
        share = np.mean((low <= seen) & (seen <= high))
        if case.discrete:
            mass = sum(case.at(density, k) for k in range(low, high + 1))
        else:
            mass = integrate.fixed_quad(np.vectorize(partial(case.at, density)), low, high, n=20)[0]
        assert abs(mass - share) < 5 * math.sqrt(1 / 4 / len(seen)), kind


@scalars
def test_mode(case):
    for fact in filter(case.applies, case.family.mode(case.args)):
        mode = float(evaluate(fact.value, {}))
        if case.discrete:
            assert all(case.expected(k) < case.expected(mode) for k in range(-3, 60) if k != mode)
        else:  # at an end of the support, the limit
            top = max(case.expected(mode + step) for step in (-1e-9, 1e-9))
            near = [mode - 1e-3, mode + 1e-3, *case.oracle.ppf(np.linspace(0.01, 0.99, 50))]
            assert all(case.expected(x) < top * (1 + 1e-12) for x in near)


@scalars
def test_sampler(case):
    draws = case.draws()
    assert draws.shape == (DRAWS,)
    # The Dvoretzky-Kiefer-Wolfowitz bound, for a chance of 1e-8.
    gaps = [abs((draws <= x).mean() - case.oracle.cdf(x)) for x in np.sort(draws)[::40]]
    assert max(gaps) < math.sqrt(math.log(2e8) / (2 * DRAWS))
    assert all(case.expected(x) > 0 for x in draws[:20])


def reference(case):
    return case.oracle.rvs(size=DRAWS, random_state=2)


@arrays
def test_density_of_arrays(case):
    for draw in reference(case)[:4]:
        point = np.array([F(repr(x)) for x in draw.round(6).ravel().tolist()]).reshape(draw.shape)
        if case.family.name == "Dirichlet":
            point[-1] = 1 - sum(point[:-1])
        assert case.at(case.density, point) == pytest.approx(
            case.expected(point.astype(float)), 1e-9
        )
        if not case.family.name.startswith("Multivariate"):
            assert case.at(case.density, -point) == 0


def agree(sample, want, spread=1):
    error = spread * sample.std(0) / math.sqrt(len(sample))
    return (abs(sample.mean(0) - want) <= ERRORS * error + 1e-12).all()


@arrays
def test_sampler_and_means_of_arrays(case):
    ours, theirs = case.draws(), reference(case)
    assert ours.shape == theirs.shape
    assert agree(ours - theirs, 0) and agree(
        (ours > np.median(theirs, 0)) * 1.0 - (theirs > np.median(theirs, 0)), 0
    )
    assert agree(ours[:, :1] * ours - theirs[:, :1] * theirs, 0)
    x = case.x
    oracles = {
        x: lambda: theirs,
        x**-1: lambda: inv(theirs),
        x * f.transpose(x): lambda: theirs[:, :, None] * theirs[:, None],
    }
    for statistic, fact in case.family.expectations(case.args, x).items():
        assert agree(oracles[statistic](), np.array(evaluate(fact.value, {}), float)), statistic
    for fact in case.family.mode(case.args):
        if not holds(f.both(*fact.where), {}):
            continue
        mode = np.array(evaluate(fact.value, {}), float)
        assert all(
            case.expected(mode + (d - mode) / 500) < case.expected(mode) for d in theirs[:40]
        )


@arrays
def test_the_law_of_an_entry_and_of_a_weighted_sum(case):
    family, draws, margins = case.family, reference(case), []
    for place in np.ndindex(draws.shape[1:]):
        if law := family.entry(case.args, tuple(term(k + 1) for k in place)):
            margins.append((law, draws[:, *place]))
    for weights in ([1, 0, 1], [0, 1, 0], [2, -1, 0.5]):
        weights = weights[: draws.shape[1]]
        fact = family.weighted(case.args, exact(weights))
        if fact and case.applies(fact):
            margins.append((fact.value, draws @ weights))
    assert len(margins) > (0 if draws.ndim > 2 else draws.shape[1])
    for law, sample in margins:
        args = (float(evaluate(arg, {})) for arg in law.args)
        oracle = ORACLES[key(law.family)][0](*args)
        for cut in np.quantile(sample, [0.2, 0.5, 0.8]):
            assert agree((sample <= cut) * 1.0, oracle.cdf(cut)), law


def test_a_normal_vector_given_a_weighted_sum():
    (family,) = (each for each in DECLARED if key(each) == "MultivariateNormal cov")
    mean, cov, weights = np.array([1, -2, 0.5]), np.array(S3), np.array([2, -1, 0.5])
    args = family.given((exact(mean), exact(cov)), exact(weights), term(3))
    # In the coordinates (c'x, x2, x3), the last two have a block of the precision as theirs.
    change = np.array([weights, [0, 1, 0], [0, 0, 1]])
    centre, precision = change @ mean, inv(change @ cov @ change.T)
    spread = inv(precision[1:, 1:])
    wanted = centre[1:] - spread @ precision[1:, 0] * (3 - centre[0])
    law = family.weighted(args, exact([0, 1, 0])).value
    assert [float(evaluate(x, {})) for x in law.args] == pytest.approx([wanted[0], spread[0, 0]])


def test_the_multinomial_has_total_mass_one():
    (case, *_) = (case for case in CASES if case.family.name == "Multinomial")
    counts = (np.array(each) for each in product(range(6), repeat=3))
    assert sum(evaluate(case.density, {"x": each}) for each in counts) == 1


x = Sym("x")
BUILT = [
    (built.CHOICE(exact([1, 4]), exact([2, 6])), 4, 0.75),
    (
        built.MIXTURE(
            exact([0.3, 0.7]), Array((BETA(*exact([2, 3]).items), NORMAL_SD(term(1), term(2))))
        ),
        0.4,
        0.3 * stats.beta(2, 3).pdf(0.4) + 0.7 * stats.norm(1, 2).pdf(0.4),
    ),
    (
        built.MIXTURE(exact([0.5, 0.5]), Array((POISSON(term(2)), BINOMIAL(term(3), exact(0.2))))),
        3,
        (stats.poisson(2).pmf(3) + 0.008) / 2,
    ),
    (
        built.TRUNCATED(NORMAL_SD(term(1), term(2)), term(0), INF),
        0.4,
        stats.truncnorm(-0.5, np.inf, 1, 2).pdf(0.4),
    ),
    (built.TRUNCATED(POISSON(term(2)), term(1), INF), 3, stats.poisson(2).pmf(3) / -math.expm1(-2)),
    (
        built.FORMULA(Bind("function", x, Range(term(0), INF), x**2 * f.exp(-(x**2) / 2))),
        1.3,
        stats.maxwell.pdf(1.3),
    ),
]


@pytest.mark.parametrize(("law", "point", "want"), BUILT)
def test_built_families(law, point, want):
    assert float(decimal(Density(law, x), {"x": point}, 12)) == pytest.approx(want, 1e-10)
    kind = "sum" if law.family.discrete(law.args) else "integral"
    mass = Bind(kind, x, law.family.domain(law.args), Density(law, x))
    assert float(decimal(mass, {}, 10)) == pytest.approx(1, 1e-9)


def test_mistyped_is_a_distribution_over_an_alphabet():
    law = built.MISTYPED_IN_ALPHABET(Text("aba"), exact(0.1), term(3))
    words = ["".join(letters) for size in (2, 3) for letters in product("abc", repeat=size)]
    assert sum(evaluate(Density(law, Text(word)), {}) for word in words) == 1
