"""What users give as values and data, as exact numbers, words and arrays of them."""

import math
import numbers
import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.terms.tree import Term


def value(given: Any) -> Any:
    """A Fraction, a string, a term (from SymPy, where it is not rational) or an array.

    An array holds integers, floats (each meaning its shortest decimal) or strings where it can,
    and else objects: the single values above. It is a copy, and cannot be written to.
    """
    if not _is_list(given):
        return _single(given, ())
    if np.ma.is_masked(given):
        raise _refusal("is missing", np.argwhere(np.ma.getmaskarray(given))[0])
    array = _array(given)
    array.flags.writeable = False
    return array


def numerals(cells: list[str]) -> Any:
    """Written numbers: as floats only where each one's shortest decimal is what was written."""
    floats = np.array(cells, float)
    lengths = np.fromiter(map(len, cells), int, len(cells))
    # A float keeps 15 digits, unless it is so small as to lose some.
    doubtful = np.flatnonzero((lengths > 15) | (np.abs(floats) < 1e-300) & (lengths > 5)).tolist()
    pairs = zip(map(cells.__getitem__, doubtful), map(repr, floats[doubtful].tolist()), strict=True)
    if not np.isfinite(floats).all() or any(a != b and Decimal(a) != Decimal(b) for a, b in pairs):
        return np.array([Fraction(cell) for cell in cells], object)
    whole = (floats == np.floor(floats)).all() and np.abs(floats).max() < 2**53
    return floats.astype(np.int64) if whole else floats


def listed(text: str) -> Any:
    """A list of plain numbers, or a list of such lists."""
    rows = [row.split(",") for row in re.findall(r"\[([^][]*)\]", "".join(text.split()))]
    if len(set(map(len, rows))) > 1:
        raise ModelError("the rows of an array differ in length")
    flat = numerals([cell for row in rows for cell in row])
    return flat.reshape(len(rows), -1) if text.count("[") > 1 else flat


def _is_list(given: Any) -> bool:
    if isinstance(given, list | tuple | range):
        return True
    return hasattr(given, "__array__") and len(getattr(given, "shape", ())) > 0


def _refusal(fault: str, place: Any) -> ModelError:
    position = ", ".join(str(index + 1) for index in place)
    return ModelError(f"entry [{position}] {fault}" if position else f"the value {fault}")


def _array(given: Any) -> Any:
    array = np.array(given, object if isinstance(given, list | tuple | range) else None)
    if array.dtype == object:
        kinds = set(map(type, array.flat))
        if kinds <= {int, bool, float}:
            array = _narrowed(array, float if float in kinds else np.int64)
        elif kinds == {str}:
            array = array.astype(str)
    if array.dtype.kind == "f" and array.dtype != float:
        array = array.astype(str).astype(float)  # 0.1 in single precision still means 0.1
    if array.dtype.kind == "f" and not (finite := np.isfinite(array)).all():
        place = tuple(np.argwhere(~finite)[0])
        _single(array[place], place)
    if array.dtype.kind in "biufU":
        return array.astype(np.int64) if array.dtype.kind == "b" else array
    exact = np.empty(array.shape, object)
    for place, entry in np.ndenumerate(array):
        if _is_list(entry):
            raise _refusal("does not fit the others: rows must be of one length", _odd(array))
        exact[place] = _single(entry, place)
    if all(isinstance(x, Fraction) and x.denominator == 1 for x in exact.flat):
        return _narrowed(exact, np.int64)
    return exact


def _odd(array: Any) -> tuple[int, ...]:
    """The first entry whose shape is not that of the very first."""
    shapes = {
        place: np.array(entry, object).shape if _is_list(entry) else ()
        for place, entry in np.ndenumerate(array)
    }
    first = next(iter(shapes))
    return next((place for place in shapes if shapes[place] != shapes[first]), first)


def _narrowed(array: Any, kind: Any) -> Any:
    """In the machine's numbers, unless they would lose digits."""
    try:
        narrow = array.astype(kind)
    except OverflowError:
        return array
    rounded = kind is float and any(type(x) is int for x in array[np.abs(narrow) >= 2**53])
    return array if rounded else narrow


def _single(given: Any, place: tuple[int, ...]) -> Any:
    if isinstance(given, np.ndarray):
        given = given[()]
    if isinstance(given, str | Term):
        return str(given) if isinstance(given, str) else given
    if isinstance(given, np.bool_ | numbers.Integral) and not isinstance(given, np.timedelta64):
        return Fraction(int(given))
    if isinstance(given, numbers.Rational) and not isinstance(given, np.timedelta64):
        return Fraction(int(given.numerator), int(given.denominator))
    if type(given).__module__.startswith("sympy") and not getattr(given, "is_Float", False):
        return _from_sympy(given, place)
    if isinstance(given, float | np.floating | Decimal) or hasattr(given, "_mpf_"):
        written = Decimal(str(given))
        if not written.is_finite():
            raise _refusal("is missing (NaN)" if math.isnan(given) else "is infinite", place)
        if abs(written.adjusted()) > 10_000:
            raise _refusal("has an exponent beyond the limit of 10000", place)
        return Fraction(written)
    if given is None:
        raise _refusal("is missing (None)", place)
    raise _refusal(f"is a {type(given).__name__}, not a number, a string or a list", place)


def _from_sympy(given: Any, place: tuple[int, ...]) -> Term:
    import sympy

    from symbayes.terms.symbolic import from_sympy

    if given.has(sympy.nan, sympy.zoo, sympy.I) or given in (sympy.oo, -sympy.oo):
        raise _refusal(f"is {given}, not a real number", place)
    return from_sympy(given)
