"""Families on an interval of the real line."""

import math

from symbayes.families.declaration import Declared, Kernel, moments, x
from symbayes.terms.family import Fact
from symbayes.terms.functions import (
    Phi,
    absolute,
    atan,
    besseli,
    beta,
    betainc,
    choose,
    cos,
    digamma,
    exp,
    function,
    gamma,
    gammainc,
    log,
    sin,
    sqrt,
    trigamma,
)
from symbayes.terms.tree import HALF, INF, LINE, ONE, PI, ZERO, Range, Sym, Term, term

a, b, low, high, shape, rate, scale = map(Sym, ["a", "b", "low", "high", "shape", "rate", "scale"])
mean, var, sd, precision, df, loc = map(Sym, ["mean", "var", "sd", "precision", "df", "loc"])
minimum, direction, concentration = map(Sym, ["minimum", "direction", "concentration"])
power = Sym("power")
POSITIVE = Range(ZERO, INF)


def _log_moments(mean: Term, variance: Term, of: Term = x) -> dict[Term, Term | Fact]:
    return {log(of): mean, log(of) ** 2: variance + mean**2}


BETA = Declared(
    "Beta",
    (a, b),
    where=(a > 0, b > 0),
    over=Range(ZERO, ONE),
    formula=x ** (a - 1) * (1 - x) ** (b - 1) / beta(a, b),
    scipy=lambda stats, a, b: stats.beta(a, b),
    sampler=lambda rng, a, b, size: rng.beta(a, b, size),
    means={x: a / (a + b)}
    | _log_moments(digamma(a) - digamma(a + b), trigamma(a) - trigamma(a + b))
    | _log_moments(digamma(b) - digamma(a + b), trigamma(b) - trigamma(a + b), 1 - x)
    | {
        log(x) * log(1 - x): (digamma(a) - digamma(a + b)) * (digamma(b) - digamma(a + b))
        - trigamma(a + b)
    },
    distribution=betainc(a, b, x),
    peak=(
        Fact((a - 1) / (a + b - 2), (a >= 1, b >= 1, a + b > 2)),
        Fact(ZERO, (a < 1, b >= 1)),
        Fact(ONE, (a >= 1, b < 1)),
    ),
    recognise=lambda k: (k.power(x) + 1, k.power(1 - x) + 1),
)

UNIFORM = Declared(
    "Uniform",
    (low, high),
    where=(high > low,),
    over=Range(low, high),
    closed=True,
    formula=1 / (high - low),
    scipy=lambda stats, low, high: stats.uniform(low, high - low),
    sampler=lambda rng, low, high, size: rng.uniform(low, high, size),
    distribution=(x - low) / (high - low),
    recognise=lambda k: (k.low, k.high),
)

LOG_UNIFORM = Declared(
    "LogUniform",
    (low, high),
    where=(low > 0, high > low),
    over=Range(low, high),
    closed=True,
    formula=1 / (x * log(high / low)),
    scipy=lambda stats, low, high: stats.loguniform(low, high),
    sampler=lambda rng, low, high, size: low * (high / low) ** rng.random(size),
    distribution=log(x / low) / log(high / low),
    peak=(Fact(low),),
    recognise=lambda k: (k.low, k.high),
)

GAMMA: Declared = Declared(
    "Gamma",
    (shape, rate),
    named=("rate",),
    where=(shape > 0, rate > 0),
    over=POSITIVE,
    formula=rate**shape / gamma(shape) * x ** (shape - 1) * exp(-(rate * x)),
    scipy=lambda stats, shape, rate: stats.gamma(shape, scale=1 / rate),
    sampler=lambda rng, shape, rate, size: rng.gamma(shape, 1 / rate, size),
    means={x: shape / rate} | _log_moments(digamma(shape) - log(rate), trigamma(shape)),
    distribution=gammainc(shape, rate * x),
    peak=(Fact((shape - 1) / rate, (shape >= 1,)), Fact(ZERO, (shape < 1,))),
    summed=lambda count, shape, rate: GAMMA(count * shape, rate),
    recognise=lambda k: (k.power(x) + 1, -k.coefficient(x)),
)
GAMMA_SCALE = GAMMA.with_parameter(
    scale,
    1 / scale,
    1 / rate,
    formula=x ** (shape - 1) * exp(-(x / scale)) / (gamma(shape) * scale**shape),
)

EXPONENTIAL = Declared(
    "Exponential",
    (rate,),
    named=("rate",),
    where=(rate > 0,),
    over=POSITIVE,
    closed=True,
    formula=rate * exp(-(rate * x)),
    scipy=lambda stats, rate: stats.expon(scale=1 / rate),
    sampler=lambda rng, rate, size: rng.exponential(1 / rate, size),
    means={x: 1 / rate},
    distribution=1 - exp(-(rate * x)),
    peak=(Fact(ZERO),),
    summed=lambda count, rate: GAMMA(count, rate),
    recognise=lambda k: (-k.coefficient(x),),
)
EXPONENTIAL_SCALE = EXPONENTIAL.with_parameter(
    scale, 1 / scale, 1 / rate, formula=1 / scale * exp(-(x / scale))
)

INVERSE_GAMMA = Declared(
    "InverseGamma",
    (shape, scale),
    named=("scale",),
    where=(shape > 0, scale > 0),
    over=POSITIVE,
    formula=scale**shape / gamma(shape) * x ** (-shape - 1) * exp(-(scale / x)),
    scipy=lambda stats, shape, scale: stats.invgamma(shape, scale=scale),
    sampler=lambda rng, shape, scale, size: scale / rng.gamma(shape, 1, size),
    means=_log_moments(log(scale) - digamma(shape), trigamma(shape)),
    distribution=1 - gammainc(shape, scale / x),
    peak=(Fact(scale / (shape + 1)),),
    recognise=lambda k: (-k.power(x) - 1, -k.coefficient(1 / x)),
)

CHI_SQUARED: Declared = Declared(
    "ChiSquared",
    (df,),
    where=(df > 0,),
    over=POSITIVE,
    formula=x ** (df / 2 - 1) * exp(-(x / 2)) / (2 ** (df / 2) * gamma(df / 2)),
    scipy=lambda stats, df: stats.chi2(df),
    sampler=lambda rng, df, size: rng.chisquare(df, size),
    distribution=gammainc(df / 2, x / 2),
    peak=(Fact(df - 2, (df >= 2,)), Fact(ZERO, (df < 2,))),
    summed=lambda count, df: CHI_SQUARED(count * df),
    recognise=lambda k: (2 * k.power(x) + 2,),
)

SCALED_INVERSE_CHI_SQUARED = Declared(
    "ScaledInverseChiSquared",
    (df, var),
    named=("var",),
    where=(df > 0, var > 0),
    over=POSITIVE,
    formula=(df * var / 2) ** (df / 2)
    / gamma(df / 2)
    * x ** (-(df / 2) - 1)
    * exp(-(df * var / (2 * x))),
    scipy=lambda stats, df, var: stats.invgamma(df / 2, scale=df * var / 2),
    sampler=lambda rng, df, var, size: df * var / rng.chisquare(df, size),
    distribution=1 - gammainc(df / 2, df * var / (2 * x)),
    peak=(Fact(df * var / (df + 2)),),
    recognise=lambda k: (-2 * k.power(x) - 2, k.coefficient(1 / x) / (k.power(x) + 1)),
)


def _gaussian(kernel: Kernel, of: Term = x, shift: int = 0) -> tuple[Term, Term]:
    variance = -1 / (2 * kernel.coefficient(of**2))
    return (kernel.coefficient(of) + shift) * variance, variance


_below = Phi((x - mean) / sqrt(var))
_height = sqrt(var / (2 * PI)) * exp(-((x - mean) ** 2 / (2 * var)))
NORMAL = Declared(
    "Normal",
    (mean, var),
    named=("var",),
    where=(var > 0,),
    over=LINE,
    formula=1 / sqrt(2 * PI * var) * exp(-((x - mean) ** 2 / (2 * var))),
    scipy=lambda stats, mean, var: stats.norm(mean, var**0.5),
    sampler=lambda rng, mean, var, size: rng.normal(mean, var**0.5, size),
    means=moments(mean, var)
    | {x**3: mean**3 + 3 * mean * var, x**4: mean**4 + 6 * mean**2 * var + 3 * var**2},
    distribution=_below,
    means_below={
        x: mean * _below - _height,
        x**2: (mean**2 + var) * _below - (x + mean) * _height,
    },
    peak=(Fact(mean),),
    recognise=_gaussian,
)
NORMAL_SD = NORMAL.with_parameter(sd, sd**2, sqrt(var))
NORMAL_PRECISION = NORMAL.with_parameter(
    precision,
    1 / precision,
    1 / var,
    formula=sqrt(precision / (2 * PI)) * exp(-(precision * (x - mean) ** 2 / 2)),
)

LOG_NORMAL = Declared(
    "LogNormal",
    (mean, var),
    named=("var",),
    where=(var > 0,),
    over=POSITIVE,
    formula=1 / (x * sqrt(2 * PI * var)) * exp(-((log(x) - mean) ** 2 / (2 * var))),
    scipy=lambda stats, mean, var: stats.lognorm(var**0.5, scale=math.exp(mean)),
    sampler=lambda rng, mean, var, size: rng.lognormal(mean, var**0.5, size),
    means={x: exp(mean + var / 2)} | _log_moments(mean, var),
    distribution=Phi((log(x) - mean) / sqrt(var)),
    peak=(Fact(exp(mean - var)),),
    recognise=lambda k: _gaussian(k, log(x), 1),
)
LOG_NORMAL_SD = LOG_NORMAL.with_parameter(sd, sd**2, sqrt(var))
LOG_NORMAL_PRECISION = LOG_NORMAL.with_parameter(precision, 1 / precision, 1 / var)


def _student(kernel: Kernel) -> tuple[Term, Term, Term]:
    (c, b, a), exponent = kernel.polynomial(2)
    df, centre = -2 * exponent - 1, -b / (2 * a)
    return df, centre, sqrt((c / a - centre**2) / df)


def _cauchy(kernel: Kernel) -> tuple[Term, Term]:
    (c, b, a), exponent = kernel.polynomial(2)
    if exponent != term(-1):
        raise LookupError
    return -b / (2 * a), sqrt(c / a - (b / (2 * a)) ** 2)


CAUCHY = Declared(
    "Cauchy",
    (loc, scale),
    where=(scale > 0,),
    over=LINE,
    formula=scale / (PI * (scale**2 + (x - loc) ** 2)),
    scipy=lambda stats, loc, scale: stats.cauchy(loc, scale),
    sampler=lambda rng, loc, scale, size: loc + scale * rng.standard_cauchy(size),
    distribution=HALF + atan((x - loc) / scale) / PI,
    peak=(Fact(loc),),
    recognise=_cauchy,
)

_tail = betainc(df / 2, HALF, df / (df + ((x - loc) / scale) ** 2)) / 2
STUDENT_T = Declared(
    "StudentT",
    (df, loc, scale),
    where=(df > 0, scale > 0),
    over=LINE,
    formula=gamma((df + 1) / 2)
    / (gamma(df / 2) * sqrt(df * PI) * scale)
    * (1 + (x - loc) ** 2 / (df * scale**2)) ** -((df + 1) / 2),
    scipy=lambda stats, df, loc, scale: stats.t(df, loc, scale),
    sampler=lambda rng, df, loc, scale, size: loc + scale * rng.standard_t(df, size),
    means={x: Fact(loc, (df > 1,)), x**2: Fact(loc**2 + scale**2 * df / (df - 2), (df > 2,))},
    distribution=choose(x < loc, _tail, 1 - _tail),
    peak=(Fact(loc),),
    recognise=_student,
)

LAPLACE = Declared(
    "Laplace",
    (loc, scale),
    where=(scale > 0,),
    over=LINE,
    formula=1 / (2 * scale) * exp(-(absolute(x - loc) / scale)),
    scipy=lambda stats, loc, scale: stats.laplace(loc, scale),
    sampler=lambda rng, loc, scale, size: rng.laplace(loc, scale, size),
    means=moments(loc, 2 * scale**2) | {absolute(x - loc): scale},
    distribution=choose(x < loc, exp((x - loc) / scale) / 2, 1 - exp((loc - x) / scale) / 2),
    peak=(Fact(loc),),
)


def _half_cauchy(kernel: Kernel) -> tuple[Term]:
    (c, _, a), _ = kernel.polynomial(2)
    return (sqrt(c / a),)


HALF_CAUCHY = Declared(
    "HalfCauchy",
    (scale,),
    where=(scale > 0,),
    over=POSITIVE,
    closed=True,
    formula=2 * scale / (PI * (scale**2 + x**2)),
    scipy=lambda stats, scale: stats.halfcauchy(scale=scale),
    sampler=lambda rng, scale, size: scale * abs(rng.standard_cauchy(size)),
    distribution=2 / PI * atan(x / scale),
    peak=(Fact(ZERO),),
    recognise=_half_cauchy,
)

PARETO = Declared(
    "Pareto",
    (shape, minimum),
    named=("shape", "minimum"),
    where=(shape > 0, minimum > 0),
    over=Range(minimum, INF),
    closed=True,
    formula=shape * minimum**shape / x ** (shape + 1),
    scipy=lambda stats, shape, minimum: stats.pareto(shape, scale=minimum),
    sampler=lambda rng, shape, minimum, size: minimum * (1 + rng.pareto(shape, size)),
    means=_log_moments(log(minimum) + 1 / shape, 1 / shape**2),
    distribution=1 - (minimum / x) ** shape,
    peak=(Fact(minimum),),
    recognise=lambda k: (-k.power(x) - 1, k.low),
)


def _weibull(kernel: Kernel) -> tuple[Term, Term]:
    coefficient, power = kernel.exponential()
    return power, (-coefficient) ** (-1 / power)


WEIBULL = Declared(
    "Weibull",
    (shape, scale),
    named=("shape", "scale"),
    where=(shape > 0, scale > 0),
    over=POSITIVE,
    formula=shape / scale * (x / scale) ** (shape - 1) * exp(-((x / scale) ** shape)),
    scipy=lambda stats, shape, scale: stats.weibull_min(shape, scale=scale),
    sampler=lambda rng, shape, scale, size: scale * rng.weibull(shape, size),
    means={x: scale * gamma(1 + 1 / shape)},
    distribution=1 - exp(-((x / scale) ** shape)),
    peak=(
        Fact(scale * ((shape - 1) / shape) ** (1 / shape), (shape >= 1,)),
        Fact(ZERO, (shape < 1,)),
    ),
    recognise=_weibull,
)


def _von_mises(kernel: Kernel) -> tuple[Term, Term]:
    along, across = kernel.coefficient(cos(x)), kernel.coefficient(sin(x))
    return function("atan2")(across, along), sqrt(along**2 + across**2)


_resultant = besseli(1, concentration) / besseli(0, concentration)
VON_MISES = Declared(
    "VonMises",
    (direction, concentration),
    where=(concentration >= 0,),
    over=Range(-PI, PI),
    closed=True,
    formula=exp(concentration * cos(x - direction)) / (2 * PI * besseli(0, concentration)),
    scipy=lambda stats, direction, concentration: stats.vonmises(concentration, direction),
    sampler=lambda rng, direction, concentration, size: rng.vonmises(
        direction, concentration, size
    ),
    means={cos(x): _resultant * cos(direction), sin(x): _resultant * sin(direction)},
    peak=(Fact(direction, (concentration > 0, direction > -PI, direction < PI)),),
    recognise=_von_mises,
)


def _beta_prime(kernel: Kernel) -> tuple[Term, Term, Term]:
    (constant, slope), exponent = kernel.polynomial(1)
    return kernel.power(x) + 1, -exponent - kernel.power(x) - 1, constant / slope


LOMAX = Declared(
    "Lomax",
    (shape, scale),
    named=("shape", "scale"),
    where=(shape > 0, scale > 0),
    over=POSITIVE,
    closed=True,
    formula=shape * scale**shape / (scale + x) ** (shape + 1),
    scipy=lambda stats, shape, scale: stats.lomax(shape, scale=scale),
    sampler=lambda rng, shape, scale, size: scale * rng.pareto(shape, size),
    distribution=1 - (scale / (scale + x)) ** shape,
    peak=(Fact(ZERO),),
    recognise=lambda k: _beta_prime(k)[1:],
)

BETA_PRIME = Declared(
    "BetaPrime",
    (a, b, scale),
    named=("scale",),
    where=(a > 0, b > 0, scale > 0),
    over=POSITIVE,
    formula=scale**b * x ** (a - 1) / (beta(a, b) * (scale + x) ** (a + b)),
    scipy=lambda stats, a, b, scale: stats.betaprime(a, b, scale=scale),
    sampler=lambda rng, a, b, scale, size: scale * rng.gamma(a, 1, size) / rng.gamma(b, 1, size),
    distribution=betainc(a, b, x / (scale + x)),
    peak=(Fact(scale * (a - 1) / (b + 1), (a >= 1,)), Fact(ZERO, (a < 1,))),
    recognise=_beta_prime,
)


def _generalised_gamma(kernel: Kernel) -> tuple[Term, Term, Term]:
    coefficient, power = kernel.exponential()
    return (kernel.power(x) + 1) / power, -coefficient, power


# x^power has the law Gamma(shape, rate).
GENERALISED_GAMMA = Declared(
    "GeneralisedGamma",
    (shape, rate, power),
    named=("rate", "power"),
    where=(shape > 0, rate > 0, absolute(power) > 0),
    over=POSITIVE,
    formula=absolute(power)
    * rate**shape
    / gamma(shape)
    * x ** (shape * power - 1)
    * exp(-(rate * x**power)),
    scipy=lambda stats, shape, rate, power: stats.gengamma(
        shape, power, scale=rate ** (-1 / power)
    ),
    sampler=lambda rng, shape, rate, power, size: rng.gamma(shape, 1 / rate, size) ** (1 / power),
    distribution=choose(
        power > 0, gammainc(shape, rate * x**power), 1 - gammainc(shape, rate * x**power)
    ),
    peak=(Fact(((shape - 1 / power) / rate) ** (1 / power), (shape > 1 / power,)),),
    recognise=_generalised_gamma,
)
