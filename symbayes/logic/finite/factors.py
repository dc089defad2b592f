"""A discrete model's factors, taken apart into pieces that each depend on as little as can be."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

from symbayes.logic.guards import conjuncts
from symbayes.terms import binders
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.folding import TRUE, folded
from symbayes.terms.functions import is_indicator
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Term
from symbayes.terms.valuation import Valuation

# The integers that each unknown may be. One with other values is not here.
Box = dict[str, range]
Linear = dict[str, Fraction]  # coefficients by name, and the constant under ""


@dataclass(frozen=True)
class Factor:
    """The product of `pieces` where the `guards` hold, else 0; an error unless `conditions` do."""

    source: Term
    conditions: tuple[Term, ...]
    guards: tuple[Term, ...]
    pieces: tuple[Term, ...]

    def replaced(self, values: Mapping[str, Term]) -> "Factor":
        parts = self.conditions, self.guards, self.pieces
        return Factor(self.source, *(tuple(substitute(p, values) for p in each) for each in parts))


def taken_apart(term: Term, scope: Valuation, times: int = 1) -> Iterator[Factor]:
    """With the values put in. Rows of data that are alike make one factor."""
    match term:
        case t.Mul(parts) if not any(map(is_indicator, parts)) and not any(map(shape, parts)):
            for part in parts:
                yield from taken_apart(part, scope, times)
            return
        case t.Bind("product", var, t.Range() as ends, body) if _known(ends, scope):
            places = binders.span(ends, scope)
            assert places is not None
            for place, count in binders.cases(term, scope, places):
                yield from taken_apart(body, scope.bind(var.name, place), times * count)
            return
        case t.Density(t.Law(family, args), point):
            conditions, guards = family.conditions(args), family.support(args, point)
            formula = family.density(args, point)
        case _:
            conditions, guards, formula = (), (), term
    parts = t.factors(folded(formula, scope, False))
    tests = [folded(test, scope, False) for test in guards]
    tests += [test for part in parts if is_indicator(part) for test in part.children()]
    pieces = (piece**times for part in parts if not is_indicator(part) for piece in _pieces(part))
    yield Factor(
        term,
        tuple(c for test in conditions for c in conjuncts(folded(test, scope, False))),
        tuple(c for test in tests for c in conjuncts(test)),
        tuple(pieces),
    )


def _known(ends: t.Range, scope: Valuation) -> bool:
    return all(isinstance(folded(end, scope), t.Num) for end in (ends.low**2, ends.high**2))


def _pieces(term: Term) -> list[Term]:
    match term:
        case t.Mul(parts) if not any(is_indicator(part) or shape(part) for part in parts):
            return [piece for part in parts for piece in _pieces(part)]
        case t.Div(top, bottom):
            return [*_pieces(top), *(t.Div(t.ONE, piece) for piece in _pieces(bottom))]
    return [term]


def linear(term: Term, box: Box) -> Linear | None:
    """Its coefficients, if it is linear in unknown integers."""
    match term:
        case t.Num(value):
            return {"": value}
        case t.Sym(name) if name in box:
            return {name: Fraction(1), "": Fraction(0)}
        case t.Bracket(inner):
            return linear(inner, box)
        case t.Neg(inner):
            return linear(t.Mul((t.Num(Fraction(-1)), inner)), box)
        case t.Div(top, t.Num(value)) if value:
            return linear(t.Mul((t.Num(1 / value), top)), box)
        case t.Add(parts) | t.Mul(parts):
            result: Linear = {"": Fraction(isinstance(term, t.Mul))}
            for part in parts:
                if (line := linear(part, box)) is None:
                    return None
                if isinstance(term, t.Add):
                    result |= {name: result.get(name, 0) + c for name, c in line.items()}
                elif min(len(result), len(line)) > 1:
                    return None
                else:
                    constant, line = sorted((result, line), key=len)
                    result = {name: c * constant[""] for name, c in line.items()}
            return result
    return None


def whole(term: Term, box: Box) -> bool:
    line = linear(term, box)
    return line is not None and all(c.denominator == 1 for c in line.values())


def reach(line: Mapping[str, Fraction | int], box: Box) -> tuple[Fraction, Fraction]:
    ends = [sorted((c * box[x].start, c * (box[x].stop - 1))) for x, c in line.items() if x]
    constant = Fraction(line.get("", 0))
    return constant + sum(low for low, _ in ends), constant + sum(high for _, high in ends)


def _not_negative(test: Term, box: Box) -> list[Linear] | None:
    """The test as "these are all at least 0"."""
    if not isinstance(test, t.Rel) or test.op == "!=":
        return None
    if (gap := linear(t.Add((test.left, t.Neg(test.right))), box)) is None:
        return None
    unit = math.lcm(*(c.denominator for c in gap.values()))
    signs = {">": (1,), "<": (-1,), "=": (1, -1)}[test.op[0]]
    lines = [{name: sign * unit * c for name, c in gap.items()} for sign in signs]
    return [line | {"": line[""] - ("=" not in test.op)} for line in lines]


def _certain(test: Term, box: Box) -> bool:
    if isinstance(test, t.Call) and test.name == "integer":
        return whole(test.args[0], box)
    lines = _not_negative(test, box)
    return test == TRUE or lines is not None and all(reach(line, box)[0] >= 0 for line in lines)


def narrowed(factors: list[Factor], box: Box) -> tuple[list[Factor], Box]:
    """The box cut down by the guards, and the factors without the tests that it makes certain."""
    box, factors = dict(box), list(factors)
    for _ in range(3):
        before = dict(box)
        for k, factor in enumerate(factors):
            conditions = tuple(test for test in factor.conditions if not _certain(test, box))
            # The support of a law whose arguments may be out of range must not hide that.
            for test in () if conditions else factor.guards:
                for line in _not_negative(test, box) or ():
                    _cut(line, box)
            guards = tuple(test for test in factor.guards if not _certain(test, box))
            factors[k] = replace(factor, conditions=conditions, guards=guards)
        if box == before:
            break
    return factors, box


def _cut(line: Linear, box: Box) -> None:
    """To where line >= 0. A range keeps one value at least: the guard itself then gives 0."""
    slack = max(reach(line, box)[1], Fraction(0))
    for name, c in line.items():
        if name and c:
            count = math.floor(slack / abs(c)) + 1
            box[name] = box[name][-count:] if c > 0 else box[name][:count]


def solved(factors: list[Factor], box: Box, kept: set[str], wide: bool) -> tuple[list[Factor], Box]:
    """Without each unknown that an equation gives. A linear one of over two must be `wide`."""
    box = dict(box)
    for k in range(len(factors)):
        for place in range(0 if factors[k].conditions else len(factors[k].guards)):
            test = factors[k].guards[place]
            if found := _solution(test, box, kept, wide):
                name, value = found
                places = box.pop(name)
                within = f.integer(value), value >= places.start, value < places.stop
                factors = [factor.replaced({name: value}) for factor in factors]
                guards = factors[k].guards
                factors[k] = replace(
                    factors[k], guards=(*guards[:place], TRUE, *guards[place + 1 :], *within)
                )
    return factors, box


def _solution(test: Term, box: Box, kept: set[str], wide: bool) -> tuple[str, Term] | None:
    if not isinstance(test, t.Rel) or test.op != "==":
        return None
    if (line := linear(t.Add((test.left, t.Neg(test.right))), box)) is None:
        for side, value in ((test.left, test.right), (test.right, test.left)):
            if isinstance(side, t.Sym) and side.name in box.keys() - kept - value.free and wide:
                return side.name, value
        return None
    free = [name for name, c in line.items() if name and c and name not in kept]
    free = [name for name in free if all((c / line[name]).denominator == 1 for c in line.values())]
    if not free or len(line) > 3 and not wide:
        return None
    name = max(free, key=lambda name: (box[name].stop - box[name].start, name))
    others = (-c / line[name] * (t.Sym(x) if x else t.ONE) for x, c in line.items() if x != name)
    return name, t.add(*others)


def separated(factor: Factor, box: Box) -> Factor:
    """A law's binomial coefficients of several unknowns, as three factorials."""
    pieces: list[Term] = []
    for piece in factor.pieces:
        match piece, factor.source:
            case t.Call("binomial", (n, k)), t.Density() if (
                len(piece.free) > 1 and whole(n, box) and whole(k, box)
            ):
                below = (t.Mul((f.indicator(m >= 0), 1 / f.factorial(m))) for m in (k, n - k))
                pieces += [f.factorial(n), *below]
            case _:
                pieces.append(piece)
    return replace(factor, pieces=tuple(pieces))
