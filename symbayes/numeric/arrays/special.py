"""Special functions of arrays. Each tail of a distribution function keeps its own digits."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from symbayes.numeric.arrays import EPSILON, Array

TERMS = 5000  # of a series or continued fraction; what needs more comes out as NaN
# The Bernoulli numbers B_2, B_4, ..., which give full precision from 10 on.
BERNOULLI = np.array([1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510])
EVEN = 2.0 * np.arange(1, len(BERNOULLI) + 1)


def _each(function: Callable[[float], float], x: Array) -> Array:
    """Once for each run of equal values, such as an outer coordinate makes on a grid."""
    flat = np.asarray(x, float).ravel()
    new = np.ones(len(flat), bool)
    new[1:] = flat[1:] != flat[:-1]
    values = np.fromiter(map(function, flat[new].tolist()), float)
    return values[np.cumsum(new) - 1].reshape(np.shape(x))


def lgamma(x: Array) -> Array:
    """log |Gamma(x)|."""
    infinite = (x <= 0) & (x == np.floor(x)) | (x > 1e305)
    return np.where(infinite, np.inf, _each(math.lgamma, np.where(infinite, 1, x)))


def gamma(x: Array) -> Array:
    infinite = (x <= 0) & (x == np.floor(x)) | (x > 171.6) | (np.abs(x) < 1e-308)
    return np.where(infinite, np.inf, _each(math.gamma, np.where(infinite, 1, x)))


def multilgamma(a: Array, d: Array) -> Array:
    size = int(np.max(d))
    return sum(lgamma(a - j / 2) for j in range(size)) + size * (size - 1) / 4 * math.log(math.pi)


def binomial(n: Array, k: Array) -> Array:
    value = np.exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1))
    return np.where((n % 1 == 0) & (k % 1 == 0), np.round(value), value)


def _in_inverse_square(coefficients: Array, x: Array) -> Array:
    return np.polyval(coefficients[::-1], x**-2.0)


def digamma(x: Array) -> Array:
    y = np.where(x > 0, x, 1 - x)
    z = y + 10
    value = np.log(z) - 0.5 / z - _in_inverse_square(BERNOULLI / EVEN, z) / z**2
    value = value - sum(1 / (y + k) for k in range(10))
    return np.where(x > 0, value, value - np.pi / np.tan(np.pi * x))


def trigamma(x: Array) -> Array:
    y = np.where(x > 0, x, 1 - x)
    z = y + 10
    value = 1 / z + 0.5 / z**2 + _in_inverse_square(BERNOULLI, z) / z**3
    value = value + sum((y + k) ** -2.0 for k in range(10))
    return np.where(x > 0, value, (np.pi / np.sin(np.pi * x)) ** 2 - value)


def phi(x: Array) -> Array:
    return _each(math.erfc, -x / math.sqrt(2)) / 2


def _log_front(a: Array, z: Array) -> Array:
    """log(z^a e^-z / Gamma(a)), with the large parts cancelled by Stirling's series."""
    gap = (z - a) / a
    excess = np.where(np.abs(gap) < 0.5, np.log1p(gap), np.log(z / a)) - gap
    correction = _in_inverse_square(BERNOULLI / (EVEN * (EVEN - 1)), a) / a
    large = a * excess + np.log(a / (2 * np.pi)) / 2 - correction
    return np.where(a < 10, a * np.log(z) - z - lgamma(a), large)


def _fraction(parts: Callable[..., tuple[Array, Array]], first: Array, *args: Array) -> Array:
    """1/(first + a_1/(b_1 + a_2/(b_2 + ...))) by Lentz's method; `parts(k)` is (a_k, b_k)."""
    result, going = np.full(len(first), np.nan), np.arange(len(first))
    value, c, d = first, first, np.zeros(len(first))
    for k in range(1, TERMS):
        if not len(going):
            break
        top, bottom = parts(k, *args)
        c, d = bottom + top / c + 1e-300, 1 / (bottom + top * d + 1e-300)
        value = value * (c * d)
        if k % 4 == 0 and not (more := np.abs(c * d - 1) > 2 * EPSILON).all():
            result[going[~more]] = 1 / value[~more]
            going, value, c, d, *rest = (v[more] for v in (going, value, c, d, *args))
            args = tuple(rest)
    return result


def log_phi(x: Array) -> Array:
    odd = np.cumprod(-np.arange(1.0, 20, 2))
    far = np.log1p(_in_inverse_square(odd, x) / x**2) - x**2 / 2 - np.log(-x * math.sqrt(2 * np.pi))
    tail = phi(-np.abs(x))
    return np.where(x < -30, far, np.where(x < 0, np.log(tail), np.log1p(-tail)))


def _log_fraction(wanted: Array, parts: Any, first: Array, *args: Array) -> Array:
    """The log of a continued fraction where it is wanted, and 0 elsewhere."""
    result = np.zeros(wanted.shape)
    result[wanted] = np.log(_fraction(parts, first[wanted], *(v[wanted] for v in args)))
    return result


def log_gamma_tails(a: Array, x: Array) -> tuple[Array, Array]:
    """The logs of the regularised incomplete Gamma function and of its complement."""

    def rising(k: int, a: Array, x: Array) -> tuple[Array, Array]:
        return (-(a + k // 2) if k % 2 else k // 2) * x, a + k

    def falling(k: int, a: Array, x: Array) -> tuple[Array, Array]:
        return k * (a - k), x - a + 2 * k + 1

    a, x = np.broadcast_arrays(a, x)
    front, left = np.where(x < np.inf, _log_front(a, x), -np.inf), x < a + 1
    there = np.isfinite(front)
    small = front + _log_fraction(there & left, rising, a, a, x)
    small = small + _log_fraction(there & ~left, falling, x - a + 1, a, x)
    large = np.log1p(-np.exp(small))
    return np.where(left, small, large), np.where(left, large, small)


def log_betainc(a: Array, b: Array, x: Array, rest: Array) -> Array:
    """Of the regularised incomplete Beta function; `rest` is 1 - x, with its own digits."""

    def parts(k: int, a: Array, b: Array, x: Array) -> tuple[Array, Array]:
        m = k // 2
        top = -(a + m) * (a + b + m) if k % 2 else m * (b - m)
        return top * x / ((a + k - 1) * (a + k)), 1.0

    n = a + b
    front = _log_front(a, n * x) + _log_front(b, n * rest) - _log_front(n, n)
    left = x < (a + 1) / (n + 2)
    a, b, x = np.where(left, a, b), np.where(left, b, a), np.where(left, x, rest)
    front, a, b, x = np.broadcast_arrays(front - np.log(a), a, b, x)
    small = front + _log_fraction(np.isfinite(front), parts, np.ones(x.shape), a, b, x)
    return np.where(left, small, np.log1p(-np.exp(small)))


def _series(ratios: Iterator[Array]) -> Array:
    term = total = 1.0
    for ratio in ratios:
        term = term * ratio
        total = total + term
        if not (np.abs(term) > EPSILON * total / 4).any():
            break
    return total


def log_besseli(order: Array, x: Array) -> Array:
    """log |I(order, x)|: the power series, or far out the asymptotic one."""
    x = np.abs(x)
    far = x > 25 + order**2
    near, away = np.where(far | (x > 700), 0, x), np.where(far, x, np.inf)
    rising = _series(near**2 / (4 * k * (k + order)) for k in range(1, TERMS))
    falling = _series(((2 * k - 1) ** 2 - 4 * order**2) / (8 * k * away) for k in range(1, 50))
    small = np.where(order == 0, 0, order * np.log(near / 2)) - lgamma(order + 1) + np.log(rising)
    large = x - np.log(2 * np.pi * x) / 2 + np.log(falling)
    return np.where(far, large, np.where(x > 700, np.nan, small))
