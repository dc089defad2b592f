"""What each function does to arrays. Leading axes are a batch; a vector or matrix comes last."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from symbayes.numeric.arrays import EPSILON, Array, special

ROUNDING = 8 * EPSILON  # computed numbers that are this close count as equal
RELATIONS: dict[str, Callable[..., Array]] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}


def snapped(x: Array, to: Array) -> Array:
    """x, or `to` where only rounding parts them: 0.1 + 0.2 is to be 0.3."""
    return np.where(np.abs(x - to) < ROUNDING * np.minimum(np.abs(x), np.abs(to)), to, x)


def _times(factor: Array, other: Array) -> Array:
    return factor * other if np.all(factor) else np.where(factor == 0, 0.0, factor * other)


def _log_one_plus(z: Array) -> Array:
    return np.log1p(z) if np.all(z >= -1) else np.log1p(np.where(z < -1, -2 - z, z))


def _log_logistic(z: Array) -> Array:
    return np.minimum(z, 0) - np.log1p(np.exp(-np.abs(z)))


def logistic(z: Array) -> Array:
    return 1 / (1 + np.exp(-z))


def log_sum(logs: Array, signs: Array = 1.0) -> Array:
    """log |sum of signs exp(logs)| along the first axis."""
    top = np.max(logs, axis=0, initial=-np.inf)
    top = np.where(np.isfinite(top), top, 0)
    return top + np.log(np.abs((signs * np.exp(logs - top)).sum(axis=0)))


def signed_log_sum(*args: Array) -> Array:
    """The same of some logs, and then as many numbers that give the signs."""
    logs, factors = np.split(np.stack(np.broadcast_arrays(*args)), 2)
    return log_sum(logs, np.where(np.signbit(factors) & ~np.isnan(factors), -1.0, 1.0))


def _mismatches(one: Array, other: Array) -> Array:
    width = np.promote_types(one.dtype, other.dtype)
    a, b = (np.ascontiguousarray(s[..., None], width).view(np.uint32) for s in (one, other))
    return (a != b).sum(axis=-1).astype(float)


def _tame(matrix: Array, usable: Array) -> Array:
    """The matrices, with the identity for those that would stop a whole batch."""
    return np.where(usable[..., None, None], matrix, np.eye(matrix.shape[-1]))


def _det(matrix: Array) -> Array:
    """A batch of 2 by 2 matrices is far faster by the formula, here and in the inverse."""
    if matrix.shape[-1] != 2:
        return np.linalg.det(matrix)
    return matrix[..., 0, 0] * matrix[..., 1, 1] - matrix[..., 0, 1] * matrix[..., 1, 0]


def _balanced(matrix: Array) -> tuple[Array, Array]:
    """With a unit diagonal, since scales far apart mislead pivoting; and what was taken out."""
    roots = np.sqrt(np.abs(np.diagonal(matrix, axis1=-2, axis2=-1)))
    roots = np.where(roots > 0, roots, 1)
    scales = roots[..., None] * roots[..., None, :]
    return matrix / scales, scales


def _log_det(matrix: Array) -> Array:
    if matrix.shape[-1] == 2:
        return np.log(np.abs(_det(matrix)))
    balanced, scales = _balanced(matrix)
    return np.linalg.slogdet(balanced)[1] + np.log(np.diagonal(scales, axis1=-2, axis2=-1)).sum(-1)


def matrix_power(matrix: Array, exponent: Array) -> Array:
    if matrix.shape[-1] == 2 and exponent == -1:
        adjugate = matrix[..., ::-1, ::-1].swapaxes(-1, -2) * [[1, -1], [-1, 1]]
        return adjugate / widened(_det(matrix), 2)
    if exponent >= 0:
        return np.linalg.matrix_power(matrix, int(exponent.item()))
    balanced, scales = _balanced(matrix)
    usable = np.isfinite(np.linalg.slogdet(balanced)[1])
    inverse = np.linalg.inv(_tame(balanced, usable)) / scales
    return np.where(
        widened(usable, 2), np.linalg.matrix_power(inverse, -int(exponent.item())), np.nan
    )


def _posdef(matrix: Array) -> Array:
    finite = np.isfinite(matrix).all(axis=(-1, -2))
    matrix = _tame(matrix, finite)
    symmetric = np.isclose(matrix, matrix.swapaxes(-1, -2), atol=0).all(axis=(-1, -2))
    return finite & symmetric & (np.linalg.eigvalsh(matrix)[..., 0] > 0)


def matrix_product(left: Array, right: Array) -> Array:
    """As a sum of outer products, which for small matrices is far faster than a batched @."""
    if left.shape[-1] > 8:
        return left @ right
    outer = (left[..., :, k, None] * right[..., None, k, :] for k in range(left.shape[-1]))
    return reduce(np.add, outer)


def entry(base: Array, rank: int, indices: list[Array]) -> Array:
    """Entries counted from 1; NaN outside the array, where a condition has to guard them."""
    batch = base.shape[: base.ndim - rank]
    if 0 in base.shape[len(batch) :]:
        base = np.full(batch + tuple(n or 1 for n in base.shape[len(batch) :]), np.nan)
    places, inside = [], True
    for index, size in zip(indices, base.shape[len(batch) :], strict=False):
        fits = (index >= 1) & (index <= size)
        places.append(np.where(fits, np.rint(index), 1).astype(np.intp) - 1)
        inside = inside & fits
    found = base[(*np.indices(batch, sparse=True), *places)]
    if np.all(inside) or found.dtype.kind == "U":
        return found
    return np.where(widened(inside, rank - len(indices)), found, np.nan)


def widened(scalars: Array, rank: int) -> Array:
    """Scalars, ready to be combined with arrays of this rank."""
    return np.asarray(scalars)[(..., *[None] * rank)] if rank else scalars


def _folded(operation: Callable[..., Array], empty: Any = None) -> Callable[..., Array]:
    return lambda *args: reduce(operation, args) if args else np.asarray(empty)


def _exp_of(log: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *args: np.exp(log(*args))


TAILS: dict[str, Callable[..., Array]] = {
    "betainc": lambda a, b, x: special.log_betainc(a, b, x, 1 - x),
    "1 - betainc": lambda a, b, x: special.log_betainc(b, a, 1 - x, x),
    "gammainc": lambda a, x: special.log_gamma_tails(a, x)[0],
    "1 - gammainc": lambda a, x: special.log_gamma_tails(a, x)[1],
}
FUNCTIONS: dict[str, Callable[..., Array]] = {
    "exp": np.exp,
    "expm1": np.expm1,
    "log": np.log,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "logistic": logistic,
    "sin": np.sin,
    "cos": np.cos,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "floor": lambda x: np.floor(snapped(x, np.rint(x))),
    "gamma": special.gamma,
    "factorial": lambda n: special.gamma(n + 1),
    "digamma": special.digamma,
    "trigamma": special.trigamma,
    "beta": lambda a, b: np.exp(special.lgamma(a) + special.lgamma(b) - special.lgamma(a + b)),
    "binomial": special.binomial,
    "multigamma": lambda a, d: np.exp(special.multilgamma(a, d)),
    "besseli": lambda k, x: np.exp(special.log_besseli(k, x)) * np.where(x < 0, -1.0, 1.0) ** k,
    "Phi": special.phi,
    **{name: _exp_of(log) for name, log in TAILS.items()},
    **{f"log {name}": log for name, log in TAILS.items()},
    "log Phi": special.log_phi,
    "max": _folded(np.maximum),
    "min": _folded(np.minimum),
    "det": _det,
    "trace": lambda matrix: np.trace(matrix, axis1=-2, axis2=-1),
    "identity": lambda size: np.eye(int(size.item())),
    "length": lambda word: np.asarray(np.char.str_len(word), float),
    "mismatches": _mismatches,
    "indicator": lambda condition: np.asarray(condition, float),
    "and": _folded(np.logical_and, True),
    "or": _folded(np.logical_or, False),
    "not": np.logical_not,
    "integer": lambda x: snapped(x, np.rint(x)) == np.rint(x),
    "posdef": _posdef,
    "times": _times,
    "logabs": lambda x: np.log(np.abs(x)),
    "lgamma": special.lgamma,
    "log multigamma": special.multilgamma,
    "log besseli": special.log_besseli,
    "log det": _log_det,
    "log logistic": _log_logistic,
    "log 1+": _log_one_plus,
    "log 1-": lambda z, rest: np.where(z < 0.5, np.log1p(-z), np.log(np.abs(rest))),
    # Underflow is slow. A sum that such a term could matter to is computed again, in logs.
    "exp or tiny": lambda z: np.exp(np.maximum(z, -100.0)),
}

# For each binder: how a block is reduced, how blocks are joined, and the value of an empty one.
REDUCTIONS: dict[str, tuple[Callable[..., Array], Callable[..., Array], Any]] = {
    "sum": (np.add.reduce, np.add, 0.0),
    "product": (np.multiply.reduce, np.multiply, 1.0),
    "max": (np.maximum.reduce, np.maximum, -np.inf),
    "min": (np.minimum.reduce, np.minimum, np.inf),
    "all": (np.logical_and.reduce, np.logical_and, True),
    "log sum": (lambda logs: log_sum(np.fmax(logs, -np.inf)), np.logaddexp, -np.inf),
}
