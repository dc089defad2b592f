"""Families on the integers."""

from symbayes.families.declaration import Declared, Kernel, moments, x
from symbayes.terms.family import Fact
from symbayes.terms.functions import (
    beta,
    betainc,
    binomial,
    choose,
    exp,
    factorial,
    floor,
    gamma,
    gammainc,
    integer,
    maximum,
    minimum,
    negation,
)
from symbayes.terms.tree import HALF, INF, ONE, ZERO, Range, Sym, Term

n, p, r, a, b, rate, low, high = map(Sym, ["n", "p", "r", "a", "b", "rate", "low", "high"])
population, marked, draws = map(Sym, ["population", "marked", "draws"])


def _success(kernel: Kernel) -> Term:
    odds = exp(kernel.coefficient(x))
    return odds / (1 + odds)


def _binomial(kernel: Kernel) -> tuple[Term, Term]:
    (_,), (trials,) = kernel.gammas(1, -1), kernel.gammas(-1, -1)
    return trials - 1, _success(kernel)


def _poisson(kernel: Kernel) -> tuple[Term]:
    (_,) = kernel.gammas(1, -1)
    return (exp(kernel.coefficient(x)),)


def _negative_binomial(kernel: Kernel) -> tuple[Term, Term]:
    _, (r,) = kernel.gammas(1, -1), kernel.gammas(1, 1)
    return r, 1 - exp(kernel.coefficient(x))


def _beta_binomial(kernel: Kernel) -> tuple[Term, Term, Term]:
    _, _, (a,), (b,) = (kernel.gammas(s, power) for power in (-1, 1) for s in (1, -1))
    return kernel.high, a, b - kernel.high


BERNOULLI = Declared(
    "Bernoulli",
    (p,),
    where=(p >= 0, p <= 1),
    over=Range(ZERO, ONE),
    counting=True,
    formula=p**x * (1 - p) ** (1 - x),
    scipy=lambda stats, p: stats.bernoulli(p),
    sampler=lambda rng, p, size: rng.binomial(1, p, size),
    peak=(Fact(ONE, (p > HALF,)), Fact(ZERO, (p < HALF,))),
    summed=lambda count, p: BINOMIAL(count, p),
    recognise=lambda k: (_success(k),),
)

BINOMIAL: Declared = Declared(
    "Binomial",
    (n, p),
    where=(integer(n), n >= 0, p >= 0, p <= 1),
    over=Range(ZERO, n),
    counting=True,
    formula=binomial(n, x) * p**x * (1 - p) ** (n - x),
    scipy=lambda stats, n, p: stats.binom(int(n), p),
    sampler=lambda rng, n, p, size: rng.binomial(n.astype(int), p, size),
    means=moments(n * p, n * p * (1 - p)),
    distribution=choose(x < n, betainc(n - x, x + 1, 1 - p), 1),
    peak=(Fact(floor((n + 1) * p), (negation(integer((n + 1) * p)),)),),
    summed=lambda count, n, p: BINOMIAL(count * n, p),
    recognise=_binomial,
)

POISSON: Declared = Declared(
    "Poisson",
    (rate,),
    where=(rate >= 0,),
    over=Range(ZERO, INF),
    counting=True,
    formula=rate**x * exp(-rate) / factorial(x),
    scipy=lambda stats, rate: stats.poisson(rate),
    sampler=lambda rng, rate, size: rng.poisson(rate, size),
    means=moments(rate, rate),
    distribution=1 - gammainc(x + 1, rate),
    peak=(Fact(floor(rate), (negation(integer(rate)),)),),
    summed=lambda count, rate: POISSON(count * rate),
    recognise=_poisson,
)

GEOMETRIC = Declared(
    "Geometric",
    (p,),
    where=(p > 0, p <= 1),
    over=Range(ONE, INF),
    counting=True,
    formula=p * (1 - p) ** (x - 1),
    scipy=lambda stats, p: stats.geom(p),
    sampler=lambda rng, p, size: rng.geometric(p, size),
    means=moments(1 / p, (1 - p) / p**2),
    distribution=1 - (1 - p) ** x,
    peak=(Fact(ONE),),
    recognise=lambda k: (1 - exp(k.coefficient(x)),),
)

_crest = (r - 1) * (1 - p) / p
NEGATIVE_BINOMIAL: Declared = Declared(
    "NegativeBinomial",
    (r, p),
    where=(r > 0, p > 0, p <= 1),
    over=Range(ZERO, INF),
    counting=True,
    formula=gamma(x + r) / (gamma(r) * factorial(x)) * p**r * (1 - p) ** x,
    scipy=lambda stats, r, p: stats.nbinom(r, p),
    sampler=lambda rng, r, p, size: rng.negative_binomial(r, p, size),
    means=moments(r * (1 - p) / p, r * (1 - p) / p**2),
    distribution=betainc(r, x + 1, p),
    peak=(Fact(floor(_crest), (r > 1, negation(integer(_crest)))), Fact(ZERO, (r <= 1,))),
    summed=lambda count, r, p: NEGATIVE_BINOMIAL(count * r, p),
    recognise=_negative_binomial,
)

_share = marked / population
HYPERGEOMETRIC = Declared(
    "Hypergeometric",
    (population, marked, draws),
    where=(
        *map(integer, (population, marked, draws)),
        *(marked >= 0, marked <= population, draws >= 0, draws <= population, population >= 2),
    ),
    over=Range(maximum(0, draws + marked - population), minimum(marked, draws)),
    counting=True,
    formula=binomial(marked, x)
    * binomial(population - marked, draws - x)
    / binomial(population, draws),
    scipy=lambda stats, *counts: stats.hypergeom(*map(int, counts)),
    sampler=lambda rng, population, marked, draws, size: rng.hypergeometric(
        marked.astype(int), (population - marked).astype(int), draws.astype(int), size
    ),
    means=moments(
        draws * _share, draws * _share * (1 - _share) * (population - draws) / (population - 1)
    ),
)

BETA_BINOMIAL = Declared(
    "BetaBinomial",
    (n, a, b),
    where=(integer(n), n >= 0, a > 0, b > 0),
    over=Range(ZERO, n),
    counting=True,
    formula=binomial(n, x) * (beta(x + a, n - x + b) / beta(a, b)),
    scipy=lambda stats, n, a, b: stats.betabinom(int(n), a, b),
    sampler=lambda rng, n, a, b, size: rng.binomial(n.astype(int), rng.beta(a, b, size)),
    means=moments(n * a / (a + b), n * a * b * (a + b + n) / ((a + b) ** 2 * (a + b + 1))),
    recognise=_beta_binomial,
)

DISCRETE_UNIFORM = Declared(
    "DiscreteUniform",
    (low, high),
    where=(integer(low), integer(high), high >= low),
    over=Range(low, high),
    counting=True,
    formula=1 / (high - low + 1),
    scipy=lambda stats, low, high: stats.randint(int(low), int(high) + 1),
    sampler=lambda rng, low, high, size: rng.integers(
        low.astype(int), high.astype(int), size, endpoint=True
    ),
    means=moments((low + high) / 2, ((high - low + 1) ** 2 - 1) / 12)
    | {x**3: ((high * (high + 1)) ** 2 - (low * (low - 1)) ** 2) / (4 * (high - low + 1))},
    distribution=(x - low + 1) / (high - low + 1),
    recognise=lambda k: (k.low, k.high),
)
