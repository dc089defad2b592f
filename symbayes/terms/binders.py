"""Sums, products, extremes and conditions over a range: by a loop, or a whole column at a time."""

import math
from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np
from flint import arb, fmpq

from symbayes.terms import matrices, numbers, samples
from symbayes.terms import tree as t
from symbayes.terms.matrices import is_array
from symbayes.terms.numbers import Number, Undefined
from symbayes.terms.samples import Summary
from symbayes.terms.shapes import shape
from symbayes.terms.tree import Bind, Term
from symbayes.terms.valuation import (
    Missing,
    Valuation,
    decided,
    extreme,
    insufficient,
    internal,
    related,
    stacked,
)

LONG = 64  # a shorter range is not worth looking into
Column = tuple[Any, int]  # Python's integers in an array, over one denominator


def bound(term: Bind, scope: Valuation) -> Any:
    if term.kind == "integral" or isinstance(term.domain, t.Const):
        return scope.advanced(term)
    if not isinstance(term.domain, t.Range):
        if not is_array(items := scope(term.domain)):
            raise Undefined("a range or a list is needed here")
        return _loop(term, scope, ((item, 1) for item in items))
    if (places := span(term.domain, scope)) is None:
        return scope.advanced(term)
    count = places.stop - places.start
    data = _data(term.body, term.var, scope, places) if term.kind == "sum" and count > 0 else None
    if data is not None and data.dtype.kind != "f":  # as a change point needs, for every place
        return fmpq(sum(data.tolist()))
    if count > 0 and term.kind != "function":
        if term.var.name not in term.body.free:
            return _loop(term, scope, [(fmpq(places.start), count)])
        if count > LONG or summarised(term, scope):
            return _long(term, scope, places)
    scope.budget.spend(max(count, 0))
    return _loop(term, scope, ((fmpq(i), 1) for i in places))


def span(domain: t.Range, scope: Valuation) -> range | None:
    """The integers from one end to the other; None if there is no end to them."""
    low, high = scope(domain.low), scope(domain.high)
    if isinstance(low, float) or isinstance(high, float):
        return None if related("<", low, high) else range(0)
    low, high = numbers.real(low), numbers.real(high)
    return range(-int(numbers.floor(-low)), int(numbers.floor(high)) + 1)


def summarised(term: Bind, scope: Valuation) -> list[str]:
    """The samples that it runs through and that are known only by summaries."""
    names = [name for name in sorted(term.free) if isinstance(scope.given(name), Summary)]
    entries = (node for node in term.body.walk() if isinstance(node, t.Index)) if names else ()
    return [y for entry in entries if term.var.name in entry.free for y in names if y in entry.free]


def _loop(term: Bind, scope: Valuation, cases: Iterable[tuple[Any, int]]) -> Any:
    """Each case is a value of the index, and the number of times that its term comes."""
    inner = ((scope.bind(term.var.name, value), count) for value, count in cases)
    if term.kind == "all":
        return decided(inner, lambda case: case[0].truth(term.body), False)
    values = ((within(term.body), count) for within, count in inner)
    if term.kind == "sum":
        parts = (x if count == 1 else matrices.times(fmpq(count), x) for x, count in values)
        return reduce(matrices.plus, parts, fmpq(0))
    if term.kind == "product":
        parts = (x if n == 1 else numbers.power(numbers.real(x), fmpq(n)) for x, n in values)
        return reduce(matrices.times, parts, fmpq(1))
    listed = [x for x, _ in values]
    return stacked(listed) if term.kind == "function" else extreme(term.kind, listed)


def _long(term: Bind, scope: Valuation, places: range) -> Any:
    kind, var, body = term.kind, term.var, term.body
    if kind == "sum" and (table := _by_entry(term, scope)) is not None:
        if shape(body):
            sums = matrices.entrywise(lambda part: scope(Bind(kind, var, term.domain, part)), table)
            return matrices.fitted(sums, len(shape(body)))
        if table.item() != body:
            return scope(Bind(kind, var, term.domain, table.item()))
    if kind == "sum" and (parts := samples.spread(term)):
        return scope(parts)
    if names := summarised(term, scope):
        return _from_summary(term, scope, places, names[0])
    match kind, body:
        case "all", t.Call("and", tests):
            return decided((Bind(kind, var, term.domain, c) for c in tests), scope.truth, False)
        case "all", t.Rel("<" | "<=" | ">" | ">=" as op, left, right):
            for entry, limit, top in ((left, right, "<" in op), (right, left, ">" in op)):
                data = _data(entry, var, scope, places)
                if data is not None and var.name not in limit.free:
                    worst = data.argmax() if top else data.argmin()
                    return _loop(term, scope, [(fmpq(places[worst]), 1)])
            if column := _column(left - right, var, scope, places):
                worst = np.argmax(column[0]) if "<" in op else np.argmin(column[0])
                return _loop(term, scope, [(fmpq(places[worst]), 1)])
        case "all", t.Call("integer", (entry,)):
            if (data := _data(entry, var, scope, places)) is not None:
                return bool((data == np.floor(data)).all())
        case "max" | "min", _ if (data := _data(body, var, scope, places)) is not None:
            return internal(data.max() if kind == "max" else data.min())
        case "sum", t.Call("log", (inner,)):
            if (column := _column(inner, var, scope, places)) and column[0].min() > 0:
                return numbers.log(_multiplied(column))
        case "sum" | "product", _:
            if column := _column(body, var, scope, places):
                return fmpq(column[0].sum(), column[1]) if kind == "sum" else _multiplied(column)
    return _loop(term, scope, cases(term, scope, places))


def _by_entry(term: Bind, scope: Valuation) -> Any:
    try:
        return samples.by_entry(term.body, term.var.name, scope)
    except Missing:  # a dimension
        return None


def cases(term: Bind, scope: Valuation, places: range) -> Iterable[tuple[Number, int]]:
    """Values of the index, one for all the rows of the data that are alike, and their counts."""
    found = samples.entries(term.body, term.var) or ()
    columns = [_data(t.Sym(y).at(term.var), term.var, scope, places) for y in sorted(found)]
    if not columns or any(column is None for column in columns):
        scope.budget.spend(places.stop - places.start)
        return ((fmpq(i), 1) for i in places)
    return ((fmpq(places[i]), n) for i, n in zip(*samples.distinct(columns), strict=True))


def _data(entry: Term, var: t.Sym, scope: Valuation, places: range) -> Any:
    """The integers or floats that `entry` runs through, if it is y[i] or, say, y[i, 2]."""
    if not isinstance(entry, t.Index) or entry.indices[0] != var:
        return None
    data = scope.given(samples.sample_of(entry.base.at(var), var))
    if not (is_array(data) and data.ndim == len(entry.indices) and data.dtype.kind in "iuf"):
        return None
    for index in entry.indices[1:]:
        if not (isinstance(index, t.Num) and index.value in range(1, data.shape[1] + 1)):
            return None
        data = data[:, int(index.value) - 1]
    if places.start < 1 or places.stop > len(data) + 1:
        return None
    scope.budget.spend(len(places) >> 4)
    return data[places.start - 1 : places.stop - 1]


def _name(entry: Term) -> str:
    return next(node.name for node in entry.walk() if isinstance(node, t.Sym))


def _column(term: Term, var: t.Sym, scope: Valuation, places: range) -> Column | None:
    """All the values of a polynomial in the data, if its coefficients are rational."""
    total, below = None, 1
    for entries, coefficient in samples.polynomial(term, var.name).items():
        data = [_data(entry, var, scope, places) for entry in entries]
        if any(d is None for d in data) or not numbers.exact(c := scope(coefficient)):
            return None
        tops, bottom = [] if c.p == 1 and data else [int(c.p)], int(c.q)
        for entry, floats in zip(entries, data, strict=True):
            known = scope.owner(_name(entry)).known
            if (key := (entry, places)) not in known:
                known[key] = samples.scaled(floats)
            tops, bottom = [*tops, known[key][0]], bottom * known[key][1]
        top = math.prod(tops[1:], start=tops[0])
        total, below = top if total is None else total * bottom + top * below, below * bottom
    return total, below


def _multiplied(column: Column) -> Number:
    tops, below = column[0].tolist(), column[1]
    blocks = (fmpq(math.prod(tops[i : i + 16])) for i in range(0, len(tops), 16))
    short = len(tops) * max(int(below).bit_length(), 8) <= numbers.EXACT_BITS
    top = reduce(numbers.times, blocks, fmpq(1) if short else arb(1))
    return numbers.divide(top, numbers.power(fmpq(below), fmpq(len(tops))))


def _from_summary(term: Bind, scope: Valuation, places: range, name: str) -> Number:
    summary = scope.given(name)
    entries, *_ = samples.polynomial(term.body, term.var.name)
    known = {1: summary.sum, 2: summary.squares}.get(len(entries))
    own = all(samples.sample_of(entry, term.var) == name for entry in entries)
    if term.kind != "sum" or known is None or not own or places != range(1, int(summary.n) + 1):
        raise insufficient(name)
    return internal(known)
