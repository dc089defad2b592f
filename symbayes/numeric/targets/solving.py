"""Solving a term for one of its unknowns: to bound it, or to fix it by an observation."""

from collections.abc import Iterator

from symbayes.terms import tree as t
from symbayes.terms.functions import absolute, choose, exp, log, negation
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import replaced
from symbayes.terms.tree import ONE, ZERO, Term

# Stands for 1 and -1 in a solution that has two branches.
SIGN = t.Sym("±")


def holds_entry(term: Term, entry: Term) -> bool:
    """Whether a term mentions the variable that `entry` is, or is an entry of."""
    base = entry.base if isinstance(entry, t.Index) else entry
    assert isinstance(base, t.Sym)
    return base.name in term.free


def _scaled(part: Term, *others: Term) -> Term:
    return ZERO if part == ZERO else t.mul(part, *others)


def linear(term: Term, x: Term) -> tuple[Term, Term] | None:
    """(a, b) with term = a x + b."""
    if term == x:
        return ONE, ZERO
    if not holds_entry(term, x):
        return ZERO, term
    match term:
        case t.Bracket(inner):
            return linear(inner, x)
        case t.Neg(inner) if found := linear(inner, x):
            return -found[0], -found[1]
        case t.Add(terms):
            pairs = [pair for part in terms if (pair := linear(part, x))]
            if len(pairs) == len(terms):
                return t.add(*(a for a, _ in pairs)), t.add(*(b for _, b in pairs))
        case t.Mul(factors) if not any(map(shape, factors)):
            moving, others = _apart(factors, x)
            if len(moving) == 1 and (found := linear(moving[0], x)):
                return _scaled(found[0], *others), _scaled(found[1], *others)
        case t.Div(top, bottom) if not holds_entry(bottom, x) and (found := linear(top, x)):
            return found[0] / bottom, ZERO if found[1] == ZERO else found[1] / bottom
    return None


def _apart(parts: tuple[Term, ...], x: Term) -> tuple[list[Term], list[Term]]:
    return [p for p in parts if holds_entry(p, x)], [p for p in parts if not holds_entry(p, x)]


def inverse(term: Term, x: Term, value: Term) -> tuple[Term, Term, list[Term]] | None:
    """The x at which `term` is `value`, dx/dvalue up to its sign, and what `value` must meet."""
    if found := linear(term, x):
        return (value - found[1]) / found[0], 1 / found[0], [t.Rel("!=", found[0], ZERO)]
    for inner, target, slope, *needs in _peeled(term, x, value):
        if solved := inverse(inner, x, target):
            return solved[0], t.mul(slope, solved[1]), [*needs, *solved[2]]
    return None


def _peeled(term: Term, x: Term, y: Term) -> Iterator[tuple[Term, ...]]:
    """The outermost operation undone: what it acts on, its value, the slope, and conditions."""
    one_branch = SIGN.name not in y.free
    match term:
        case t.Bracket(inner):
            yield inner, y, ONE
        case t.Neg(inner):
            yield inner, -y, ONE
        case t.Add(terms) if len((parts := _apart(terms, x))[0]) == 1:
            yield parts[0][0], y - t.add(*parts[1]), ONE
        case t.Add((t.Call("log", (top,)), t.Neg(t.Call("log", (bottom,))))):
            yield top / bottom, exp(y), exp(y)
        case t.Mul(factors) if len((parts := _apart(factors, x))[0]) == 1:
            if not any(map(shape, factors)):
                yield parts[0][0], y / t.mul(*parts[1]), 1 / t.mul(*parts[1])
        case t.Div(top, bottom):
            if (above := linear(top, x)) and (below := linear(bottom, x)):
                (a, b), (c, d) = above, below
                gap = a - y * c
                yield x, (y * d - b) / gap, (a * d - b * c) / gap**2, t.Rel("!=", gap, ZERO)
            elif not holds_entry(bottom, x):
                yield top, y * bottom, bottom
            elif not holds_entry(top, x):
                yield bottom, top / y, top / y**2, t.Rel("!=", y, ZERO)
        case t.Call("exp", (inner,)):
            yield inner, log(y), 1 / y, y > 0
        case t.Call("log", (inner,)):
            yield inner, exp(y), exp(y)
        case t.Call("sqrt", (inner,)):
            yield inner, y**2, 2 * y, y >= 0
        case t.Call("logistic", (inner,)):
            yield inner, log(y / (1 - y)), 1 / (y * (1 - y)), y > 0, y < 1
        case t.Call("abs", (inner,)) if one_branch:
            yield inner, SIGN * y, ONE, y >= 0
        case t.Pow(base, power) if not holds_entry(base, x):
            yield power, log(y) / log(base), 1 / (y * log(base)), y > 0
        case t.Pow(base, power) if not holds_entry(power, x) and one_branch:
            root = SIGN * absolute(y) ** (1 / power)
            odd = t.Call("integer", ((power + 1) / 2,))
            even = t.Call("integer", (power / 2,))
            fits = choose(odd, SIGN * y, choose(even, y, t.Call("min", (SIGN, y))))
            yield base, root, absolute(y) ** (1 / power - 1) / power, fits >= 0


def derivative(term: Term, x: Term) -> Term | None:
    """Of a smooth formula of numbers, with no periodic part."""
    if not holds_entry(term, x):
        return ZERO
    parts = tuple(term.children())
    slopes = [d for part in parts if not shape(part) and (d := derivative(part, x)) is not None]
    if len(slopes) < len(parts):
        return None
    outer: list[Term]
    match term:
        case t.Sym():
            return ONE
        case t.Add() | t.Bracket():
            outer = [ONE] * len(parts)
        case t.Neg():
            outer = [-ONE]
        case t.Mul():
            outer = [t.mul(*parts[:k], *parts[k + 1 :]) for k in range(len(parts))]
        case t.Div(_, bottom):
            outer = [1 / bottom, -term / bottom]
        case t.Pow(base, power):
            outer = [power * base ** (power - 1), term * log(base)]
        case t.Call("exp" | "log" | "sqrt" | "logistic" | "atan" as name, (z,)):
            known = {"exp": term, "log": 1 / z, "sqrt": 1 / (2 * term), "atan": 1 / (1 + z**2)}
            outer = [known.get(name, term * (1 - term))]
        case _:
            return None
    return t.add(*map(_scaled, slopes, outer))


def pieces(term: Term) -> list[tuple[Term, Term]]:
    """The cases of its first piecewise part: each condition, and what the term is under it."""
    waiting = [term]
    while waiting:
        match node := waiting.pop():
            case t.Bind() | t.Derivative():
                continue
            case t.Call("if", (test, then, otherwise)):
                cases = [(test, then), (negation(test), otherwise)]
            case t.Call("indicator", (test,)):
                cases = [(test, ONE), (negation(test), ZERO)]
            case t.Call("abs", (inner,)) if not shape(inner):
                cases = [(inner >= 0, inner), (inner < 0, -inner)]
            case t.Call("max" | "min" as name, (first, *others)) if others and not shape(node):
                rest = t.Call(name, tuple(others)) if others[1:] else others[0]
                test = first >= rest if name == "max" else first <= rest
                cases = [(test, first), (negation(test), rest)]
            case _:
                waiting.extend(node.children())
                continue
        return [(test, replaced(term, node, value, False)) for test, value in cases]
    return []


def curvature(term: Term, x: Term) -> Term | None:
    """The a of term = a x^2 + b x + c, for sums of lines and of products of two."""
    match term:
        case _ if linear(term, x):
            return ZERO
        case t.Add(terms):
            found = [a for part in terms if (a := curvature(part, x))]
            return t.add(*found) if len(found) == len(terms) else None
        case t.Pow(base, t.Num(power)) if power == 2:
            return curvature(t.Mul((base, base)), x)
        case t.Mul((one, other)) if (left := linear(one, x)) and (right := linear(other, x)):
            return left[0] * right[0]
    return None
