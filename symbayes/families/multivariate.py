"""Families of vectors and matrices, and the categorical law that a vector gives."""

from collections.abc import Callable
from functools import partial
from typing import Any

from symbayes.families.continuous import BETA, GAMMA_SCALE, INVERSE_GAMMA, NORMAL, STUDENT_T
from symbayes.families.declaration import Declared, Kernel, d, x
from symbayes.families.discrete import BINOMIAL
from symbayes.terms.family import Fact
from symbayes.terms.functions import (
    det,
    every,
    exp,
    factorial,
    gamma,
    indicator,
    integer,
    multigamma,
    posdef,
    product,
    sqrt,
    total,
    trace,
    transpose,
)
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import fresh
from symbayes.terms.tree import (
    COUNTS,
    HALF,
    ONE,
    PI,
    POSDEF,
    SIMPLEX,
    VECTORS,
    Bind,
    Bracket,
    Law,
    Mul,
    Range,
    Sym,
    Term,
    equal,
)

k, n, df = map(Sym, ["k", "n", "df"])
vector, p, alpha, mean = (Sym(name, (d,)) for name in ["x", "p", "alpha", "mean"])
matrix, cov, precision, scale = (Sym(name, (d, d)) for name in ["x", "cov", "precision", "scale"])
CHANCES = (every(k, 1, d, p.at(k) >= 0), equal(total(k, 1, d, p.at(k)), 1))


def _diagonal(entries: Term) -> Term:
    j, every_place = Sym("j"), Range(ONE, d)
    entry = Mul((indicator(equal(j, k)), entries.at(j)))
    return Bind("function", j, every_place, Bind("function", k, every_place, entry))


def _share(alpha: Term, j: Term) -> Law:
    i = Sym(fresh("k", alpha.free))
    return BETA(alpha.at(j), total(i, 1, shape(alpha)[0], alpha.at(i)) - alpha.at(j))


def _dot(*parts: Term) -> Term:
    return Bracket(Mul((transpose(parts[0]), *parts[1:])))


def _pooled(law: Callable[[Term, Term], Law], sizes: Term, chosen: Term) -> Fact:
    """Some categories taken as one: a law from their size, and that of all."""
    i, count = Sym(fresh("k", sizes.free | chosen.free)), shape(sizes)[0]
    whole = every(i, 1, count, integer(chosen.at(i)))
    zero_or_one = whole, equal(_dot(chosen, chosen), total(i, 1, count, chosen.at(i)))
    return Fact(law(_dot(chosen, sizes), total(i, 1, count, sizes.at(i))), zero_or_one)


def _regressed(mean: Term, cov: Term, weights: Term, value: Term) -> tuple[Term, Term]:
    slope = Bracket(Mul((cov, weights))) / _dot(weights, cov, weights)
    return mean + (value - _dot(weights, mean)) * slope, cov - Mul((slope, transpose(weights), cov))


def _draw_dirichlet(rng: Any, alpha: Any, size: tuple[int, ...]) -> Any:
    gammas = rng.gamma(alpha, 1, size + alpha.shape[-1:])
    return gammas / gammas.sum(-1, keepdims=True)


def _draw_normal(rng: Any, mean: Any, cov: Any, size: tuple[int, ...]) -> Any:
    from numpy.linalg import cholesky

    return mean + (cholesky(cov) @ rng.standard_normal((*size, mean.shape[-1], 1)))[..., 0]


def _draw_wishart(rng: Any, df: Any, scale: Any, size: tuple[int, ...]) -> Any:
    """Bartlett's decomposition."""
    import numpy as np

    d = scale.shape[-1]
    diagonal = np.sqrt(rng.chisquare(df[..., None] - np.arange(d), (*size, d)))
    lower = np.tril(rng.standard_normal((*size, d, d)), -1) + diagonal[..., None] * np.eye(d)
    root = np.linalg.cholesky(scale) @ lower
    return root @ root.swapaxes(-1, -2)


def _draw_inverse_wishart(rng: Any, df: Any, scale: Any, size: tuple[int, ...]) -> Any:
    from numpy.linalg import inv

    return inv(_draw_wishart(rng, df, inv(scale), size))


def _gaussian(kernel: Kernel) -> tuple[Term, Term]:
    precision, shift = kernel.quadratic()
    return precision**-1 * shift, precision**-1


def _student(kernel: Kernel) -> tuple[Term, Term, Term]:
    (constant, shift, curvature), exponent = kernel.polynomial(2)
    df, centre = -2 * exponent - d, -(curvature**-1 * shift) / 2
    return df, centre, (constant - transpose(centre) * curvature * centre) / df * curvature**-1


CATEGORICAL = Declared(
    "Categorical",
    (p,),
    where=CHANCES,
    over=Range(ONE, d),
    counting=True,
    formula=p.at(x),
    sampler=lambda rng, p, size: rng.multinomial(1, p, size).argmax(-1) + 1,
)

MULTINOMIAL = Declared(
    "Multinomial",
    (n, p),
    where=(integer(n), n >= 0, *CHANCES),
    over=COUNTS,
    also=(equal(total(k, 1, d, vector.at(k)), n),),
    counting=True,
    sizes=(d,),
    formula=factorial(n)
    / product(k, 1, d, factorial(vector.at(k)))
    * product(k, 1, d, p.at(k) ** vector.at(k)),
    scipy=lambda stats, n, p: stats.multinomial(int(n), p),
    sampler=lambda rng, n, p, size: rng.multinomial(n.astype(int), p, size),
    means={
        vector: n * p,
        vector * transpose(vector): n * (n - 1) * p * transpose(p) + n * _diagonal(p),
    },
    one_entry=lambda n, p, j: BINOMIAL(n, p.at(j)),
    weighted_sum=lambda n, p, c: _pooled(lambda share, _: BINOMIAL(n, share), p, c),
)

_concentration = total(k, 1, d, alpha.at(k))
DIRICHLET = Declared(
    "Dirichlet",
    (alpha,),
    where=(every(k, 1, d, alpha.at(k) > 0), d >= 2),
    over=SIMPLEX,
    sizes=(d,),
    formula=gamma(_concentration)
    / product(k, 1, d, gamma(alpha.at(k)))
    * product(k, 1, d, vector.at(k) ** (alpha.at(k) - 1)),
    scipy=lambda stats, alpha: stats.dirichlet(alpha),
    sampler=_draw_dirichlet,
    means={
        vector: alpha / _concentration,
        vector * transpose(vector): (alpha * transpose(alpha) + _diagonal(alpha))
        / (_concentration * (_concentration + 1)),
    },
    one_entry=_share,
    weighted_sum=partial(_pooled, lambda part, whole: BETA(part, whole - part)),
    peak=(
        Fact(
            Bind("function", k, Range(ONE, d), (alpha.at(k) - 1) / (_concentration - d)),
            (every(k, 1, d, alpha.at(k) > 1),),
        ),
    ),
    recognise=lambda kernel: (kernel.powers(),),
)

MULTIVARIATE_NORMAL = Declared(
    "MultivariateNormal",
    (mean, cov),
    named=("cov",),
    where=(posdef(cov),),
    over=VECTORS,
    sizes=(d,),
    formula=(2 * PI) ** -(d / 2)
    * det(cov) ** -HALF
    * exp(-(HALF * transpose(vector - mean) * cov**-1 * (vector - mean))),
    scipy=lambda stats, mean, cov: stats.multivariate_normal(mean, cov),
    sampler=_draw_normal,
    means={vector: mean, vector * transpose(vector): cov + mean * transpose(mean)},
    peak=(Fact(mean),),
    one_entry=lambda mean, cov, j: NORMAL(mean.at(j), cov.at(j, j)),
    weighted_sum=lambda mean, cov, c: Fact(NORMAL(_dot(c, mean), _dot(c, cov, c))),
    given_sum=_regressed,
    recognise=_gaussian,
)
MULTIVARIATE_NORMAL_PRECISION = MULTIVARIATE_NORMAL.with_parameter(
    precision,
    precision**-1,
    cov**-1,
    formula=(2 * PI) ** -(d / 2)
    * det(precision) ** HALF
    * exp(-(HALF * transpose(vector - mean) * precision * (vector - mean))),
)

MULTIVARIATE_STUDENT_T = Declared(
    "MultivariateStudentT",
    (df, mean, scale),
    named=("scale",),
    where=(df > 0, posdef(scale)),
    over=VECTORS,
    sizes=(d,),
    formula=gamma((df + d) / 2)
    / (gamma(df / 2) * (df * PI) ** (d / 2) * det(scale) ** HALF)
    * (1 + transpose(vector - mean) * scale**-1 * (vector - mean) / df) ** -((df + d) / 2),
    scipy=lambda stats, df, mean, scale: stats.multivariate_t(mean, scale, df),
    sampler=lambda rng, df, mean, scale, size: (
        mean
        + _draw_normal(rng, 0 * mean, scale, size)
        * (df / rng.chisquare(df, size))[..., None] ** 0.5
    ),
    means={
        vector: Fact(mean, (df > 1,)),
        vector * transpose(vector): Fact(df / (df - 2) * scale + mean * transpose(mean), (df > 2,)),
    },
    peak=(Fact(mean),),
    one_entry=lambda df, mean, scale, j: STUDENT_T(df, mean.at(j), sqrt(scale.at(j, j))),
    weighted_sum=lambda df, mean, scale, c: Fact(
        STUDENT_T(df, _dot(c, mean), sqrt(_dot(c, scale, c)))
    ),
    recognise=_student,
)

WISHART = Declared(
    "Wishart",
    (df, scale),
    named=("scale",),
    where=(df > d - 1, posdef(scale)),
    over=POSDEF,
    sizes=(d, d),
    formula=det(matrix) ** ((df - d - 1) / 2)
    * exp(-(HALF * trace(scale**-1 * matrix)))
    / (2 ** (df * d / 2) * det(scale) ** (df / 2) * multigamma(df / 2, d)),
    scipy=lambda stats, df, scale: stats.wishart(df, scale),
    sampler=_draw_wishart,
    means={matrix: df * scale, matrix**-1: Fact(scale**-1 / (df - d - 1), (df > d + 1,))},
    peak=(Fact((df - d - 1) * scale, (df > d + 1,)),),
    one_entry=lambda df, scale, i, j: GAMMA_SCALE(df / 2, 2 * scale.at(i, i)) if i == j else None,
    recognise=lambda k: (2 * k.power(det(matrix)) + d + 1, k.traced(1) ** -1),
)

INVERSE_WISHART = Declared(
    "InverseWishart",
    (df, scale),
    named=("scale",),
    where=(df > d - 1, posdef(scale)),
    over=POSDEF,
    sizes=(d, d),
    formula=det(scale) ** (df / 2)
    * det(matrix) ** -((df + d + 1) / 2)
    * exp(-(HALF * trace(scale * matrix**-1)))
    / (2 ** (df * d / 2) * multigamma(df / 2, d)),
    scipy=lambda stats, df, scale: stats.invwishart(df, scale),
    sampler=_draw_inverse_wishart,
    means={matrix: Fact(scale / (df - d - 1), (df > d + 1,)), matrix**-1: df * scale**-1},
    peak=(Fact(scale / (df + d + 1)),),
    one_entry=lambda df, scale, i, j: (
        INVERSE_GAMMA((df - shape(scale)[0] + 1) / 2, scale.at(i, i) / 2) if i == j else None
    ),
    recognise=lambda k: (-2 * k.power(det(matrix)) - d - 1, k.traced(-1)),
)
