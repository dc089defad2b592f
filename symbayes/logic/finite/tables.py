"""Exact sums over the unknowns of a discrete model, by variable elimination."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, fmpq, fmpz

from symbayes.errors import ModelError
from symbayes.logic.finite import weights
from symbayes.logic.finite.factors import (
    Box,
    Factor,
    linear,
    narrowed,
    separated,
    solved,
    taken_apart,
)
from symbayes.logic.finite.weights import Axes, Axis, Table, axis_of, cells, plain, plan, span
from symbayes.terms import functions as f
from symbayes.terms import numbers
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Values, evaluate, external, refined
from symbayes.terms.numbers import TooLarge, Undefined, is_zero
from symbayes.terms.tree import Term
from symbayes.terms.valuation import Missing, Valuation, internal

ENTRIES = 1_000_000  # the most that are computed from formulas
STEPS_AN_ENTRY = 200
ALONG = t.Sym("the axis")


class Inexact(TooLarge):
    """The weights are irrational, or too long to write, and no digits were asked for."""


def eliminate(
    factors: Iterable[Term],
    domains: Mapping[Term, Sequence[Any]],
    values: Values,
    keep: Sequence[Term] = (),
    digits: int | None = None,
) -> dict[tuple[Any, ...], Any]:
    """The product of `factors`, summed over the unknowns but for those in `keep`.

    The result has the weight of each tuple of kept values, where it is not 0: a Fraction, or
    an mpf if it is irrational and `digits` are given. A factor may be a product over a plate.
    """
    if not all(domains.values()):
        return {}
    factors, (names, entered) = list(factors), _named(domains, values)
    listed = {names[x]: list(map(internal, d)) for x, d in domains.items() if not _is_run(d)}
    box = {names[x]: range(int(d[0]), int(d[-1]) + 1) for x, d in domains.items() if _is_run(d)}
    kept = [names[unknown] for unknown in keep]

    def attempt(scope: Valuation, last: bool) -> dict[tuple[Any, ...], Any]:
        parts = narrowed([part for term in factors for part in taken_apart(term, scope)], box)
        ways = [solved(*parts, set(kept), wide) for wide in (False, True)]
        sums = (
            _Sum(
                *narrowed(*way), listed, set(kept), Valuation({}, scope.budget), digits is not None
            )
            for way in ways[: 1 + (ways[0][1] != ways[1][1])]
        )
        best = min(sums, key=lambda each: each.products + 100 * each.entries)
        table, found = best.total(), {}
        for place in np.ndindex(table.data.shape):
            if (weight := table.scale * table.data[place]) == 0:
                continue
            if digits is None and not numbers.exact(weight):
                raise Inexact("the weights are not fractions that can be written")
            at = dict(zip(sorted(set(kept)), place, strict=True))
            key = tuple(external(best.value(name, at[name]), 30) for name in kept)
            found[key] = external(weight, digits or 1, arb(10) ** -1000 if last else 0)
        return found

    return refined(attempt, entered, digits or 15, None)


def _is_run(domain: Sequence[Any]) -> bool:
    """Whether it is some integers in a row."""
    if isinstance(domain, range):
        return domain.step == 1
    whole = all(isinstance(x, int | Fraction) and x.denominator == 1 for x in domain)
    return whole and all(b == a + 1 for a, b in itertools.pairwise(domain))


def _named(domains: Iterable[Term], values: Values) -> tuple[dict[Term, str], dict[str, Any]]:
    """A name for each unknown, and the values with each unknown sample as an array of symbols."""
    names, entered = {}, dict(values)
    sizes: dict[str, Any] = {}
    for unknown in domains:
        base, *indices = unknown.children() if isinstance(unknown, t.Index) else (unknown,)
        assert isinstance(base, t.Sym)
        place = [int(evaluate(index, values)) for index in indices]
        names[unknown] = f"{base.name}{place or ''}"
        entered.pop(base.name, None)
        if place:
            sizes[base.name] = np.maximum(sizes.get(base.name, 0), place)
    for name, size in sizes.items():
        entered[name] = np.empty(size, object)
        for index in np.ndindex(*size):
            entered[name][index] = t.Sym(f"{name}{[k + 1 for k in index]}")
    return names, entered


@dataclass(frozen=True)
class _Part:
    """The conditions, guards or pieces of one factor that lie along the same axes."""

    role: str
    axes: Axes
    term: Term


class _Sum:
    def __init__(
        self,
        factors: list[Factor],
        integers: Box,
        listed: dict[str, list[Any]],
        kept: set[str],
        scope: Valuation,
        rounding: bool,
    ) -> None:
        self.factors, self.integers, self.listed = factors, integers, listed
        self.kept, self.scope, self.rounding = kept, scope, rounding
        self.box = integers | {name: range(len(items)) for name, items in listed.items()}
        self.parts = [self._parts(separated(factor, integers)) for factor in factors]
        every = [part for parts in self.parts for part in parts]
        self.entries = sum(cells(part.axes, self.box) for part in every)
        shapes = dict.fromkeys(part.axes for part in every if part.role != "conditions")
        self.order, self.products = plan(shapes, self.box, kept)

    def value(self, name: str, place: int) -> Any:
        return self.listed[name][place] if name in self.listed else fmpq(self.box[name][place])

    def _parts(self, factor: Factor) -> list[_Part]:
        groups = defaultdict(list)
        for role in ("conditions", "guards", "pieces"):
            for term in getattr(factor, role):
                if lacking := term.free - self.box.keys():
                    raise Missing(f"{min(lacking)} has no value")
                axes, term = self._along(term)
                groups[role, axes].append(term if role != "pieces" else t.Bracket(term))
        return [
            _Part(
                role, axes, t.Mul(tuple(terms)) if role == "pieces" else f.indicator(f.both(*terms))
            )
            for (role, axes), terms in groups.items()
        ]

    def _along(self, term: Term) -> tuple[Axes, Term]:
        """On one axis, as a term in `ALONG`, if its unknowns come in one combination only."""
        found: set[Axis | None] = set()

        def rewritten(node: Term) -> Term:
            if isinstance(node, t.Rel) and node.free:
                gap = t.Add((node.left, t.Neg(node.right)))
                node = t.Rel(node.op, gap, t.ZERO) if linear(gap, self.integers) else node
            if node.free and (line := linear(node, self.integers)):
                times, axis = axis_of(line)
                found.update([axis] if axis else [])
                return t.add(t.Num(Fraction(times)) * ALONG if axis else 0, line[""])
            if node.free and isinstance(node, t.Sym | t.Bind | t.Derivative):
                found.add(None)
            return node.map(rewritten) if node.free else node

        along = rewritten(term) if len(term.free) > 1 else term
        axis, singles = found.pop() if len(found) == 1 else None, plain(term.free)
        if axis and cells([axis], self.box) <= cells(singles, self.box):
            return (axis,), along
        return singles, term

    def _values(self, axes: Axes, term: Term) -> Any:
        """An array of the term's values, with None where it has none."""
        data = np.empty([len(span(axis, self.box)) for axis in axes], object)

        def fill(scope: Valuation, place: tuple[int, ...]) -> None:
            if len(place) == len(axes):
                try:
                    data[place] = scope.number(term)
                except Undefined:
                    data[place] = None
                return
            axis = axes[len(place)]
            name = ALONG.name if ALONG.name in term.free else axis[0][0]
            for k, value in enumerate(self.listed.get(name) or map(fmpq, span(axis, self.box))):
                fill(scope.bind(name, value), (*place, k))

        fill(self.scope, ())
        return data

    def total(self) -> Table:
        _check_entries(self.entries)
        weights.check_products(self.products)
        self.scope.budget.left += STEPS_AN_ENTRY * self.entries
        known = dict.fromkeys(part for parts in self.parts for part in parts)
        data = {part: self._values(part.axes, part.term) for part in known}
        self._check(data)
        parts = (part for parts in self.parts for part in parts if part.role != "conditions")
        tables = [self._table(part.axes, data[part]) for part in parts]
        return weights.summed(tables, self.box, self.order, plain(self.kept))

    def _table(self, axes: Axes, data: Any) -> Table:
        entries = [fmpq(0) if x is None else x for x in data.flat]
        below, exact = fmpz(1), all(map(numbers.exact, entries))
        for x in entries if exact else ():
            below = below.lcm(x.q)
            if below.bit_length() * len(entries) > weights.BITS // 4:
                exact = False
                break
        if not exact and not self.rounding:
            raise Inexact("the weights are not fractions that can be written")
        entries = [x.p * (below // x.q) if exact else arb(x) for x in entries]
        return Table(
            axes, np.array(entries, object).reshape(data.shape), fmpq(1, below if exact else 1)
        )

    def _check(self, data: dict[_Part, Any]) -> None:
        """Refuses a point at which some factor has no value, and none that has one is 0."""

        def faults(part: _Part) -> list[bool]:
            return [x is None or part.role == "conditions" and x == 0 for x in data[part].flat]

        suspects = [[part for part in parts if any(faults(part))] for parts in self.parts]
        if not any(suspects):
            return
        allowed = []
        for factor, parts, faulty in zip(self.factors, self.parts, suspects, strict=True):
            if faulty:
                allowed.append(self._whole(factor))
            else:
                allowed += [
                    self._mask(p.axes, (not is_zero(x) for x in data[p].flat)) for p in parts
                ]
        for factor, faulty in zip(self.factors, suspects, strict=True):
            for part in faulty:
                tables = [self._mask(part.axes, faults(part)), *allowed]
                shown = sorted(weights.unknowns(part.axes))[:2]
                order, _ = plan(dict.fromkeys(table.axes for table in tables), self.box, set(shown))
                found = weights.summed(tables, self.box, order, plain(shown))
                for place in np.argwhere(found.data != 0)[:1].tolist():
                    at = [f"{x} is {self.value(x, k)}" for x, k in zip(shown, place, strict=True)]
                    where = f" where {' and '.join(at)}" if at else ""
                    raise ModelError(_complaint(factor.source, part.role) + where)

    def _mask(self, axes: Axes, truths: Iterable[bool]) -> Table:
        data = np.array([fmpz(int(truth)) for truth in truths], object)
        return Table(axes, data.reshape([len(span(axis, self.box)) for axis in axes]), fmpq(1))

    def _whole(self, factor: Factor) -> Table:
        """Where a factor is not 0, which includes where it has no value."""
        pieces = f.indicator(t.Call("and", factor.guards)), *map(t.Bracket, factor.pieces)
        term = f.choose(t.Call("and", factor.conditions), t.Mul(pieces), 1)
        axes, along = self._along(term)
        _check_entries(cells(axes, self.box))
        self.scope.budget.left += STEPS_AN_ENTRY * cells(axes, self.box)
        return self._mask(axes, (not is_zero(x) for x in self._values(axes, along).flat))


def _check_entries(count: int) -> None:
    if count > ENTRIES:
        raise weights.too_large(count, "entries in its tables", ENTRIES)


def _complaint(source: Term, role: str) -> str:
    if isinstance(source, t.Density) and role == "conditions":
        return f"a parameter of {source.law} is out of range"
    return f"{source} has no value"
