"""Arithmetic on vectors and matrices: NumPy arrays whose entries are exact numbers or balls."""

from typing import Any

import numpy as np
from flint import arb_mat, fmpq, fmpq_mat

from symbayes.terms import numbers
from symbayes.terms.numbers import Imprecise, Number, Undefined, real


def is_array(value: Any) -> bool:
    return type(value) is np.ndarray


def entrywise(function: Any, *values: Any) -> Any:
    """A number goes with every entry; arrays must have one shape."""
    shapes = {value.shape for value in values if is_array(value)}
    if len(shapes) > 1:
        raise Undefined("the shapes of two arrays do not fit")
    return np.frompyfunc(function, len(values), 1)(*values) if shapes else function(*values)


def pairs(x: Any, y: Any) -> list[tuple[Any, Any]]:
    paired = entrywise(lambda *pair: pair, x, y)
    return list(paired.flat) if is_array(paired) else [paired]


def _sum(x: Any, y: Any) -> Number:
    return numbers.bounded(real(x) + real(y))


def plus(x: Any, y: Any) -> Any:
    return entrywise(_sum, x, y) if is_array(x) or is_array(y) else _sum(x, y)


def table(value: Any) -> Any:
    """As rows and columns: a vector is one column."""
    if np.ndim(value) > 2:
        raise Undefined("a matrix is needed here")
    array = value if is_array(value) else np.full((1, 1), value, object)
    return array[:, None] if array.ndim == 1 else array


def fitted(value: Any, rank: int) -> Any:
    """Without the axes of length 1 that a term of that rank does not have."""
    array = table(value)
    if array.size == 1:
        return array.reshape((1,) * rank) if rank else array.item()
    return array[:, 0] if array.shape[1] == 1 and rank < 2 else array


def times(x: Any, y: Any) -> Any:
    """The matrix product, in which a single entry acts as a number."""
    if not (is_array(x) or is_array(y)):
        return numbers.times(real(x), real(y))
    x, y = (v.item() if is_array(v) and v.size == 1 else v for v in (x, y))
    if not (is_array(x) and is_array(y)):
        return entrywise(times, x, y)
    x, y = entrywise(real, table(x)), entrywise(real, table(y))
    if x.shape[1] != y.shape[0]:
        raise Undefined("the shapes of two matrices do not fit their product")
    return plus(x @ y, fmpq(0))


def _square(value: Any) -> Any:
    array = entrywise(real, table(value))
    if array.shape[0] != array.shape[1]:
        raise Undefined("a square matrix is needed here")
    return array


def _flint(array: Any) -> Any:
    return (fmpq_mat if all(map(numbers.exact, array.flat)) else arb_mat)(array.tolist())


def det(value: Any) -> Number:
    return numbers.bounded(_flint(_square(value)).det())


def trace(value: Any) -> Number:
    return numbers.bounded(sum(_square(value).diagonal(), fmpq(0)))


def identity(size: int) -> Any:
    return entrywise(fmpq, np.eye(size, dtype=int).astype(object))


def power(value: Any, exponent: Number) -> Any:
    if value.ndim == 2 and not numbers.whole(exponent):
        raise Undefined("a matrix has only whole powers")
    if value.size == 1:
        return entrywise(numbers.power, entrywise(real, value), exponent)
    array = _square(value)
    if abs(exponent) > 64:
        raise numbers.TooLarge("a power of a matrix is above the limit of 64")
    if exponent < 0:
        if numbers.sign(det(array)) == 0:
            raise Undefined("the matrix has no inverse")
        try:
            array = np.array(_flint(array).inv().tolist(), object)
        except ZeroDivisionError:
            raise Imprecise("the matrix is too near to having no inverse") from None
    result = identity(len(array))
    for _ in range(abs(int(exponent))):
        result = times(result, array)
    return result


def posdef(value: Any) -> bool:
    """Symmetric, with positive leading minors."""
    array = table(value)
    if array.shape[0] != array.shape[1]:
        return False
    if any(numbers.sign(det(array[:k, :k])) <= 0 for k in range(1, len(array) + 1)):
        return False
    return not any(numbers.sign(array[i, j] - array[j, i]) for i, j in _above(len(array)))


def _above(size: int) -> list[tuple[int, int]]:
    return [(i, j) for j in range(size) for i in range(j)]
