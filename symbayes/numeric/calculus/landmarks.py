"""Where a formula jumps, bends, has a pole or hides a narrow peak: the places to cut a range."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, product
from typing import Any

from flint import arb, fmpq

from symbayes.numeric.calculus.stretch import Function, Stretch, endless, stretches, summit
from symbayes.terms import binders, numbers
from symbayes.terms import tree as t
from symbayes.terms.family import written
from symbayes.terms.numbers import Imprecise, Number, TooLarge, Undefined
from symbayes.terms.samples import Polynomial, polynomial
from symbayes.terms.shapes import shape
from symbayes.terms.tree import Sym, Term
from symbayes.terms.valuation import Valuation, related

LOOKED_INTO = 64  # the longest inner sum or product whose terms are examined one by one
MOST = 200
Inner = tuple[tuple[str, Any], ...]  # the values of the indices of inner binders


def landmarks(
    body: Term, var: Sym, low: Any, high: Any, valuation: Valuation, bits: int
) -> list[Any]:
    """`low`, the landmarks in order, and `high`."""
    points = [low, fmpq(0), high] if endless(low) and endless(high) else [low, high]
    features = list(dict.fromkeys(_features(body, var.name, valuation, ())))
    if len(parts := components(body, var)) > 1:
        features += [("peak", part, ()) for part in parts]
    # Seen from a new cut far away, a peak that was broad is narrow: so they are sought twice.
    features += [feature for feature in features if feature[0] == "peak"]
    for kind, term, inner in features:
        within = _within(valuation, inner)
        with suppress(Undefined, Imprecise):
            for point in list(_located(kind, term, var, within, stretches(points), bits)):
                _insert(points, point)
        if len(points) > MOST:
            raise TooLarge(f"the formula changes its form at more than {MOST} places")
    return points


def components(term: Term, var: Sym) -> list[Term]:
    """Terms that add up to it, one for each component of a mixture among its factors."""
    match term:
        case _ if var.name not in term.free:
            pass
        case t.Density():
            return components(written(term), var)
        case t.Bracket(inner):
            return components(inner, var)
        case t.Neg(inner):
            return [t.Neg(part) for part in components(inner, var)]
        case t.Div(top, bottom):
            return [t.Div(part, bottom) for part in components(top, var)]
        case t.Add(terms) if not _plain(polynomial(term, var.name), var):
            return [part for inner in terms for part in components(inner, var)]
        case t.Mul(factors) if not any(map(shape, factors)):
            choices = [components(factor, var) for factor in factors]
            if math.prod(map(len, choices)) <= 16:
                return [t.Mul(choice) for choice in product(*choices)]
    return [term]


def _plain(parts: Polynomial, var: Sym) -> bool:
    return all(factor == var for key in parts for factor in key)


def _within(valuation: Valuation, inner: Inner) -> Valuation:
    for name, value in inner:
        valuation = valuation.bind(name, value)
    return valuation


def _insert(points: list[Any], point: Number) -> None:
    with suppress(Imprecise):  # it is one of the others
        for k in range(1, len(points)):
            if related("<", points[k - 1], point) and related("<", point, points[k]):
                return points.insert(k, point)
    return None


def _features(
    term: Term, x: str, valuation: Valuation, inner: Inner
) -> Iterator[tuple[str, Term, Inner]]:
    """Terms whose sign is a "switch", whose zero is a "pole", that may be a "peak", or that
    turn "off"; the innermost first.
    """
    if x not in term.free:
        return
    match term:
        case t.Density():
            yield from _features(written(term), x, valuation, inner)
            return
        case t.Derivative(body, var, t.Sym(name)) if name == x == var.name:
            yield from _features(body, x, valuation, inner)
            return
        case t.Bind(_, var, domain, body):
            values = _index_values(term, x, _within(valuation, inner))
            for value in values or ():
                yield from _features(body, x, valuation, (*inner, (var.name, value)))
            if values is None and term.kind in ("product", "all"):
                yield "off", term, inner
            yield from _features(domain, x, valuation, inner)
            return
    for child in term.children():
        yield from _features(child, x, valuation, inner)
    for kind, part in own_features(term):
        if x in part.free and not shape(part):
            yield kind, part, inner


def _index_values(term: t.Bind, x: str, valuation: Valuation) -> list[Any] | None:
    if term.kind == "integral" or x in term.domain.free or term.var.name == x:
        return None
    if isinstance(term.domain, t.Array):
        return list(valuation(term.domain))
    places = binders.span(term.domain, valuation) if isinstance(term.domain, t.Range) else None
    if places is None or places.stop - places.start > LOOKED_INTO:
        return None
    return list(map(fmpq, places))


def own_features(term: Term) -> Iterator[tuple[str, Term]]:
    """Those of one node, whatever lies below it."""
    match term:
        case t.Rel(_, left, right):
            yield "switch", t.Add((left, -right))
        case t.Call("abs", (inner,)):
            yield "switch", inner
        case t.Call("max" | "min", args):
            yield from (("switch", t.Add((a, -b))) for a, b in combinations(args, 2))
        case t.Div(_, inner) | t.Call("log" | "sqrt", (inner,)):
            yield from (("pole", factor) for factor in _bases(inner))
        case t.Pow(base, exponent):
            if not (isinstance(exponent, t.Num) and exponent.value.denominator == 1):
                yield from (("pole", factor) for factor in _bases(base))
        case t.Add(terms):
            yield from (("peak", part) for part in terms)


def _bases(term: Term) -> Iterator[Term]:
    match term:
        case t.Mul(factors):
            for factor in factors:
                yield from _bases(factor)
        case t.Bracket(inner) | t.Neg(inner) | t.Pow(inner, _) | t.Div(inner, _):
            yield from _bases(inner)
        case _:
            yield term


def _located(
    kind: str, term: Term, var: Sym, valuation: Valuation, pieces: list[Stretch], bits: int
) -> Iterator[Number]:
    def f(x: Number) -> Number:
        value = valuation.bind(var.name, x)(term)
        return fmpq(-1 if value == 0 else 1) if kind == "off" else numbers.real(value)

    parts = polynomial(term, var.name)
    plain = _plain(parts, var)
    if plain and kind == "peak":
        return
    if plain and max(map(len, parts)) <= 2:
        yield from _roots(*(valuation.number(parts.get((var,) * k, t.ZERO)) for k in range(3)))
    elif kind != "pole":
        for piece in pieces:
            with suppress(Undefined, Imprecise):
                yield from _peak(f, piece) if kind == "peak" else piece.crossings(f, 2 * bits + 16)


def _roots(c: Number, b: Number, a: Number) -> list[Number]:
    """Of a x^2 + b x + c; where it has none, the place where it comes nearest to having one."""
    if a == 0:
        return [numbers.divide(-c, b)]
    vertex, square = -b / (2 * a), (b * b - 4 * a * c) / (4 * a * a)
    half = numbers.power(square, fmpq(1, 2)) if square > 0 else 0
    return [vertex - half, vertex + half]


def _peak(f: Function, piece: Stretch) -> Iterator[Number]:
    """The top of one term of a sum, if it is narrow enough to hide among the others."""

    def g(u: float) -> arb:
        return arb(piece.at(f, u)[0])

    grid = piece.scan(g)
    top, width, height = summit(g, grid)
    inside = all(abs(grid[u]) < height / 2 for u in (min(grid), max(grid)))
    if inside and width < 0.5:
        yield piece.at(lambda x: x, top)[1].mid().fmpq()
