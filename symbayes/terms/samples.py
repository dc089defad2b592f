"""Long samples: their entries as exact numbers, and sums over them as sums of monomials."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from symbayes.terms import tree as t
from symbayes.terms.functions import is_indicator, total
from symbayes.terms.shapes import shape, sides
from symbayes.terms.tree import ONE, Bind, Term

DEGREE = 4
Polynomial = dict[tuple[Term, ...], Term]  # the factors of each monomial, and its coefficient


@dataclass(frozen=True)
class Summary:
    """A sample known only by its size, its sum and perhaps the sum of its squares."""

    n: int
    sum: Fraction
    squares: Fraction | None = None

    def equations(self, sample: t.Sym) -> list[Term]:
        i, sums = t.Sym("i"), ((1, self.sum), (2, self.squares))
        return [
            t.equal(total(i, 1, sample.shape[0], sample.at(i) ** power), amount)
            for power, amount in sums
            if amount is not None
        ]

    def __str__(self) -> str:
        if self.squares is None or self.n == 1:
            return f"n={self.n}, sum={self.sum}"
        variance = (self.squares - self.sum**2 / self.n) / (self.n - 1)
        return f"n={self.n}, sum={self.sum}, var={variance}"


def polynomial(term: Term, index: str) -> Polynomial:
    """`term` in powers of its parts that vary with the index and cannot be taken apart."""
    if index not in term.free:
        return {(): term}
    match term:
        case t.Bracket(inner):
            return polynomial(inner, index)
        case t.Neg(inner):
            return {key: t.Neg(c) for key, c in polynomial(inner, index).items()}
        case t.Add(terms) if not shape(term):
            return _collected(pair for part in terms for pair in polynomial(part, index).items())
        case t.Div(top, bottom) if index not in bottom.free:
            return {key: t.Div(c, bottom) for key, c in polynomial(top, index).items()}
        case t.Mul(factors) if not any(is_indicator(f) or shape(f) for f in factors):
            return _product(factors, index) or {(term,): ONE}
        case t.Pow(base, t.Num(power)) if power in range(1, DEGREE + 1) and not shape(base):
            return _product((base,) * int(power), index) or {(term,): ONE}
    return {(term,): ONE}


def _collected(pairs: Any) -> Polynomial:
    like = defaultdict(list)
    for key, coefficient in pairs:
        like[tuple(sorted(key, key=repr))].append(coefficient)
    return {key: t.Add(tuple(cs)) if len(cs) > 1 else cs[0] for key, cs in like.items()}


def _product(factors: tuple[Term, ...], index: str) -> Polynomial | None:
    result: Polynomial = {(): ONE}
    for factor in factors:
        other = polynomial(factor, index).items()
        result = _collected((j + k, _times(b, c)) for j, b in result.items() for k, c in other)
        if len(result) > 256 or max(map(len, result)) > DEGREE:
            return None
    return result


def _times(a: Term, b: Term) -> Term:
    # In brackets, so that an indicator does not come to guard what it did not.
    return b if a == ONE else a if b == ONE else t.Mul(tuple(map(_apart, (a, b))))


def _apart(term: Term) -> Term:
    return t.Bracket(term) if is_indicator(term) else term


def spread(total: Bind) -> Term | None:
    """A sum as multiples of sums of monomials, unless it is one. Its range must not be empty."""
    parts = polynomial(total.body, total.var.name)
    if list(parts.values()) == [ONE]:
        return None
    return t.add(
        *(
            _times(c, Bind("sum", total.var, total.domain, t.mul(*map(_whole, key))))
            for key, c in parts.items()
        )
    )


def _whole(factor: Term) -> Term:
    return t.Bracket(factor) if isinstance(factor, t.Mul) else factor


def by_entry(term: Term, index: str, size: Callable[[Term], Any]) -> Any:
    """A table of scalar terms for its entries, with sums and products of rows written out.

    None where something else varies with the index, or the table would be large.
    """
    rows, columns = (int(size(side)) for side in sides(shape(term)))
    parts = list(term.children())
    opened = isinstance(term, t.Add | t.Neg | t.Bracket | t.Div | t.Mul | t.Pow)
    opened |= isinstance(term, t.Call) and term.name == "transpose"
    if not 0 < rows * columns <= 100 or len(shape(term)) > 2:
        return None
    if index not in term.free or not opened or any(map(is_indicator, parts)):
        if index in term.free and shape(term) and not isinstance(term, t.Index):
            return None
        places = np.ndindex(rows, columns)
        cells = [term.at(*(k + 1 for k in p[: len(shape(term))])) for p in places]
        return np.array(cells, object).reshape(rows, columns)
    tables = [by_entry(part, index, size) for part in parts]
    if any(table is None for table in tables):
        return None
    if all(table.size == 1 for table in tables) and not isinstance(term, t.Call):
        entries = dict(zip(parts, (table.item() for table in tables), strict=True))
        return np.array([[term.map(entries.__getitem__)]], object)
    try:
        result = _combined(term, tables)
    except ValueError:  # the shapes do not fit
        return None
    return result if result is not None and result.shape == (rows, columns) else None


def _combined(term: Term, tables: list[Any]) -> Any:
    first = tables[0]
    match term:
        case t.Add() if len({table.shape for table in tables} - {(1, 1)}) == 1:
            return reduce(np.add, tables)
        case t.Mul():
            return reduce(lambda a, b: a * b if 1 in (a.size, b.size) else a @ b, tables)
        case t.Div() if tables[1].size == 1:
            return first / tables[1]
    return {t.Neg: -first, t.Bracket: first, t.Call: first.T}.get(type(term))


def sample_of(entry: Term, index: t.Sym) -> str:
    """The name y, if `entry` is y[i]; else the empty string."""
    match entry:
        case t.Index(t.Sym(name), indices) if indices == (index,) and name != index.name:
            return name
    return ""


def entries(term: Term, index: t.Sym) -> set[str] | None:
    """The samples y, if `term` varies with the index i through their entries y[i] alone."""
    if index.name not in term.free:
        return set()
    if name := sample_of(term, index):
        return {name}
    found: set[str] = set()
    for child in term.children():
        if (more := entries(child, index)) is None:
            return None
        found |= more
    rebinds = isinstance(term, Bind | t.Derivative) and term.var.name in found
    return found if found and not rebinds else None


def distinct(columns: list[Any]) -> tuple[list[int], list[int]]:
    """The place of each different row, and how often it comes."""
    key = columns[0]
    for column in columns[1:]:
        codes = [np.unique(c, return_inverse=True)[1] for c in (key, column)]
        key = codes[0] * len(column) + codes[1]
    _, places, counts = np.unique(key, return_index=True, return_counts=True)
    return places.tolist(), counts.tolist()


def scaled(column: Any) -> tuple[Any, int]:
    """Integers or floats as Python's integers over one denominator."""
    if column.dtype.kind != "f":
        return column.astype(object), 1
    digits, places = shortest_decimals(column.astype(float))
    most = max(int(places.max()), 0)
    powers = np.array([10**k for k in range(most - int(places.min()) + 1)], object)
    return digits.astype(object) * powers[most - places], 10**most


def shortest_decimals(x: Any) -> tuple[Any, Any]:
    """Integers m and k with repr(x) = m / 10^k, far faster than `repr` gives them.

    x 10^k, with 17 digits before the point, is found exactly as the sum of two floats. The
    nearest decimal of 15, else 16, else 17 digits that is within half a unit of x's last
    place is the shortest. Whatever is near a tie or out of range is left to `repr`.
    """
    size = np.abs(x)
    usual = (size >= 1e-5) & (size < 1e15)
    size = np.where(usual, size, 1.0)
    places = 16 - np.floor(np.log10(size)).astype(np.int64)
    scale = np.array([float(10**k) for k in range(23)])[places]
    (a, b), (c, d), high = _halves(size), _halves(scale), size * scale
    low = ((a * c - high) + a * d + b * c) + b * d  # Dekker's product
    nearest, reach = high.astype(np.int64), np.spacing(size) * scale / 2
    usual &= (high > 1.0001e16) & (high < 0.9999e17)
    digits = nearest
    for unit in (1, 10, 100):
        rest = nearest % unit
        steps = np.rint((rest + low) / unit)
        distance = np.abs(rest + low - steps * unit)
        digits = np.where(distance < reach, nearest - rest + unit * steps.astype(np.int64), digits)
        tie = (np.abs(distance - unit / 2) < 1e-6) & (distance < reach)
        # Below a power of two the floats lie closer together.
        edge = (np.abs(distance - reach) < 1e-6) | (np.frexp(size)[0] == 0.5) & (distance > 0)
        usual &= ~(tie | edge)
    digits *= np.sign(x).astype(np.int64)
    others, which = np.unique(x[~usual], return_inverse=True)
    parts = [Decimal(repr(other)).as_tuple() for other in others.tolist()]
    digits[~usual] = np.array([int(Decimal((*p[:2], 0))) for p in parts], np.int64)[which]
    places[~usual] = np.array([-int(p.exponent) for p in parts], np.int64)[which]
    return digits, places


def _halves(x: Any) -> tuple[Any, Any]:
    spread = x * (2**27 + 1)
    high = spread - (spread - x)
    return high, x - high
