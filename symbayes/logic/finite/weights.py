"""Tables of weights, and summing one unknown out of their product.

An axis of a table is a combination of unknowns, such as n - k, and most often a single one.
Summing k out of g(k) h(n - k) is then a product of two polynomials.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from flint import fmpq, fmpz, fmpz_poly

from symbayes.logic.finite.factors import Box, reach
from symbayes.terms import numbers
from symbayes.terms.numbers import Number, TooLarge

Axis = tuple[tuple[str, int], ...]  # sorted, without a common factor, the first one positive
Axes = tuple[Axis, ...]
PRODUCTS = 20_000_000
BITS = 1 << 31  # of one table


@dataclass(frozen=True)
class Table:
    """`scale` times an array of integers, or of balls."""

    axes: Axes
    data: Any
    scale: Number

    @property
    def exact(self) -> bool:
        return type(self.data.flat[0]) is fmpz


def axis_of(line: Mapping[str, Any]) -> tuple[Any, Axis]:
    """The part of a linear function that varies, as a multiple of an axis."""
    pairs = sorted((name, c) for name, c in line.items() if name and c)
    if not pairs:
        return 0, ()
    unit = math.lcm(*(c.denominator for _, c in pairs))
    common = math.gcd(*(int(c * unit) for _, c in pairs)) * (1 if pairs[0][1] > 0 else -1)
    axis = tuple((name, int(c * unit) // common) for name, c in pairs)
    return pairs[0][1] / axis[0][1] if unit > 1 else common, axis


def plain(names: Iterable[str]) -> Axes:
    return tuple(((name, 1),) for name in sorted(names))


def unknowns(axes: Iterable[Axis]) -> set[str]:
    return {name for axis in axes for name, _ in axis}


def span(axis: Axis, box: Box) -> range:
    low, high = reach(dict(axis), box)
    return range(int(low), int(high) + 1)


def cells(axes: Iterable[Axis], box: Box) -> int:
    return math.prod(places.stop - places.start for places in (span(a, box) for a in axes))


def _rest(axis: Axis, name: str) -> tuple[int, Axis]:
    return axis_of({x: c for x, c in axis if x != name})


def _step(bucket: list[Axes], name: str, box: Box) -> tuple[Axes, bool]:
    """The axes that are left when `name` is summed out, and whether that is a convolution."""
    axes = {axis for each in bucket for axis in each}
    rests = tuple(sorted({_rest(axis, name)[1] for axis in axes} - {()}))
    singles = plain(unknowns(rests))
    left = rests if cells(rests, box) <= cells(singles, box) else singles
    joint = [axis for axis in axes if axis != ((name, 1),)]
    simple = len(joint) == 1 and left == rests and all(len(each) == 1 for each in bucket)
    return left, simple and abs(dict(joint[0])[name] * _rest(joint[0], name)[0]) == 1


def plan(shapes: Iterable[Axes], box: Box, kept: set[str]) -> tuple[list[str], int]:
    """An order, always the cheapest step next, and the number of products that it takes."""
    near: dict[str, set[Axes]] = defaultdict(set)
    for axes in shapes:
        for name in unknowns(axes):
            near[name].add(axes)

    def cost(name: str) -> int:
        left, convolves = _step(list(near[name]), name, box)
        own, others = cells(plain([name]), box), cells(left, box)
        return 20 * (own + others) if convolves and min(own, others) > 40 else own * others

    costs = {name: cost(name) for name in box if name not in kept}
    order, total = [], cells(plain(kept), box)
    while costs:
        order.append(name := min(costs, key=costs.__getitem__))
        total += costs.pop(name)
        left, _ = _step(list(near[name]), name, box)
        for other in unknowns(left):
            near[other] = near[other] - near[name] | {left}
        # A cost that is out of date only makes the order worse; a hub's is long to find.
        costs |= {x: cost(x) for x in unknowns(left) - kept if len(near[x]) < 50}
    return order, total


def summed(tables: list[Table], box: Box, order: list[str], kept: Axes) -> Table:
    """The product of the tables, summed over the unknowns in `order`."""
    rank = {name: k for k, name in enumerate(order)}
    buckets: list[list[Table]] = [[] for _ in range(len(order) + 1)]

    def file(table: Table) -> None:
        ranks = (rank.get(name, len(order)) for name in unknowns(table.axes))
        buckets[min(ranks, default=len(order))].append(table)

    for table in tables:
        file(table)
    for name, bucket in zip(order, buckets, strict=False):
        ones = np.full(len(box[name]), fmpz(1), object)
        file(_summed_out(_merged([Table(plain([name]), ones, fmpq(1)), *bucket]), name, box))
    return _product(_merged(buckets[-1]), kept, box, "")


def _merged(tables: list[Table]) -> list[Table]:
    alike: dict[Axes, Table] = {}
    for table in tables:
        if (other := alike.get(table.axes)) is not None:
            table = _reduced(table.axes, table.data * other.data, [table, other])
        alike[table.axes] = table
    return list(alike.values())


def _reduced(axes: Axes, data: Any, sources: list[Table]) -> Table:
    data, scale = (
        np.asarray(data, object),
        reduce(numbers.times, (s.scale for s in sources), fmpq(1)),
    )
    if type(data.flat[0]) is fmpz and (common := reduce(fmpz.gcd, data.flat)) > 1:
        data, scale = np.asarray(data // common, object), numbers.times(scale, fmpq(common))
    return Table(axes, data, scale)


def _check_size(tables: list[Table], count: int) -> None:
    bits = sum(max(x.bit_length() for x in table.data.flat) for table in tables if table.exact)
    if count * bits > BITS:
        raise too_large(count * bits // 8, "bytes for one table", BITS // 8)


def _summed_out(bucket: list[Table], name: str, box: Box) -> Table:
    left, convolves = _step([table.axes for table in bucket], name, box)
    if not convolves:
        return _product(bucket, left, box, name)
    _check_size(bucket, cells(left, box) + len(box[name]))
    own, joint = bucket
    (axis,), (forward, _) = joint.axes, _rest(joint.axes[0], name)
    # The entry for the j-th value of the rest is the sum over k of g[k] h[j + n - 1 - k].
    g, h = own.data[:: -dict(axis)[name]], joint.data
    if own.exact and joint.exact:
        product = fmpz_poly(g.tolist()) * fmpz_poly(h.tolist())
        data = np.array([product[k] for k in range(len(g) - 1, len(h))], object)
    else:
        check_products(len(g) * len(h))
        data = np.convolve(g, h, "valid")
    return _reduced(left, data[::forward], bucket)


def check_products(count: int) -> None:
    if count > PRODUCTS:
        raise too_large(count, "products", PRODUCTS)


def too_large(count: int, what: str, limit: int) -> TooLarge:
    size = f"{count:,}" if count < 10**15 else f"about 10^{int(math.log10(count))}"
    return TooLarge(f"the model is too large: it takes {size} {what}, and the limit is {limit:,}")


def _product(tables: list[Table], left: Axes, box: Box, name: str) -> Table:
    """Over the axes `left`, and summed over `name` if there is one."""
    check_products(cells(left, box) * (len(box[name]) if name else 1))
    _check_size(tables, cells(left, box))
    grids = dict(zip(left, np.ix_(*(np.arange(len(span(a, box))) for a in left)), strict=True))

    def places(axis: Axis) -> Any:
        """Along `axis`, for each cell of the result, when `name` has its first value."""
        times, rest = _rest(axis, name)
        parts = [(rest, times)] if rest in grids else [(((x, 1),), times * c) for x, c in rest]
        start = sum(c * span(part, box).start for part, c in parts) - span(axis, box).start
        start += dict(axis).get(name, 0) * box[name].start if name else 0
        return start + sum(c * grids[part] for part, c in parts)

    tables = sorted(tables, key=lambda table: table.data.size)
    starts = [[(places(a), dict(a).get(name, 0)) for a in table.axes] for table in tables]
    total = np.full([len(span(axis, box)) for axis in left], fmpz(0), object)
    for k in range(len(box[name]) if name else 1):
        entries = (
            table.data[tuple(start + c * k for start, c in each)]
            for table, each in zip(tables, starts, strict=True)
        )
        total = total + math.prod(entries, start=fmpz(1))
    return _reduced(left, total, tables)
