"""Terms as vectorised NumPy closures.

A closure takes the unknowns by name, each with one leading axis of points. Every binder adds an
axis to the left of that, and runs over it in blocks; a vector's or matrix's own axes come last.
What does not depend on the unknowns is computed once, when it is compiled.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.numeric.arrays import Array
from symbayes.numeric.arrays import operations as op
from symbayes.numeric.arrays.panels import Budget
from symbayes.numeric.compiled.closures import Closure, Env, rank
from symbayes.numeric.compiled.logs import complement, logarithm
from symbayes.numeric.compiled.reductions import reduction
from symbayes.numeric.compiled.totals import endless, log_total, signed_total
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Summary, evaluate
from symbayes.terms.functions import ARITY, is_indicator
from symbayes.terms.shapes import shape, sides
from symbayes.terms.tree import ONE, Bind, Call, Term
from symbayes.terms.valuation import insufficient

CONSTANTS = {"PI": np.pi, "E": np.e, "inf": np.inf}


def beyond_floats(what: object) -> str:
    return f"{what} is beyond the range of the floats in which quadrature and simulation work"


def floats(value: Any, values: Mapping[str, Any]) -> Array:
    array = np.asarray(evaluate(value, values) if isinstance(value, Term) else value)
    words = array.dtype.kind == "U" or array.size and isinstance(array.flat[0], str)
    try:
        return array.astype(str if words else float, copy=False)
    except OverflowError:
        raise ModelError(beyond_floats("a number")) from None


@dataclass(frozen=True)
class Compiler:
    """`bound` has each enclosing binder's index, with its values if they are known already."""

    values: Mapping[str, Any]
    bound: tuple[tuple[str, Array], ...] = ()
    extents: list[int] = field(default_factory=list)  # of the binders that run at every point
    budget: Budget = field(default_factory=Budget)  # is charged for the integrals inside a term

    def __call__(self, term: Term) -> Closure:
        if not self.fixed(term):
            return self._build(term)
        table = self.constant(term)
        # Of a table over the binders' indices, each block takes its window.
        axes = [
            (name, table.ndim - 2 - depth - rank(term))
            for depth, (name, _) in enumerate(self.bound)
            if name in term.free and self._depth(name) == depth
        ]
        if not (
            axes := [(name, axis) for name, axis in axes if axis >= 0 and table.shape[axis] > 1]
        ):
            return lambda env: table

        def window(env: Env) -> Array:
            parts = [slice(None)] * table.ndim
            for name, axis in axes:
                parts[axis] = env.get((name, "window"), slice(None))
            return table[tuple(parts)]

        return window

    def log(self, term: Term) -> Closure:
        """log |term|."""
        return self(t.add(*logarithm(term)))

    def fixed(self, term: Term) -> bool:
        indices = dict(self.bound)
        return all(indices[n] is not None if n in indices else n in self.values for n in term.free)

    def constant(self, term: Term) -> Array:
        names = term.free - dict(self.bound).keys()
        summarised = [name for name in names if isinstance(self.values.get(name), Summary)]
        if summarised and isinstance(term, Bind | t.Sym):
            if any(isinstance(node, Call) and node.name not in ARITY for node in term.walk()):
                raise insufficient(summarised[0])
            return floats(term, self.values)
        with np.errstate(all="ignore"):
            return np.asarray(replace(self, extents=[])._build(term)({}))

    def _depth(self, name: str) -> int | None:
        return max((k for k, (index, _) in enumerate(self.bound) if index == name), default=None)

    def _build(self, term: Term) -> Closure:
        match term:
            case t.Num(value) | t.Text(value):
                return lambda env: floats(value, {})
            case t.Const(name):
                return lambda env: np.asarray(CONSTANTS[name])
            case t.Sym(name):
                return self._symbol(name)
            case t.Bracket(inner):
                return self(inner)
            case t.Neg(inner):
                return self._apply(np.negative, inner)
            case t.Add():
                return self._sum(term)
            case t.Mul(factors):
                return self._product(factors)
            case t.Div(top, bottom):
                return self._apply(lambda a, b: a / op.widened(b, rank(top)), top, bottom)
            case t.Pow(t.Mul((factor, matrix)), exponent) if rank(matrix) == 2 and not rank(factor):
                return self(t.Mul((factor**exponent, matrix**exponent)))
            case t.Pow(base, exponent):
                if exponent == t.term(2) and not rank(base):
                    return self._apply(np.square, base)
                if exponent == t.term(3) and not rank(base):  # np.power is slow below 0
                    return self._apply(lambda x: x * x * x, base)
                return self._apply(op.matrix_power if rank(base) else np.power, base, exponent)
            case t.Index(base, indices):
                return self._apply(lambda a, *at: op.entry(a, rank(base), [*at]), base, *indices)
            case t.Array(items):
                axis = -rank(term)
                return self._apply(lambda *v: np.stack(np.broadcast_arrays(*v), axis), *items)
            case t.Rel():
                return self._relation(term)
            case t.Density():
                return self(Call("exp", (t.add(*logarithm(term)),)))
            case Bind("sum" | "integral") if endless(self, term):
                return signed_total(self, term)
            case Bind(kind, index, domain, body):
                return reduction(self, kind, index, domain, body)
            case Call(name, args):
                return self._call(name, args)
        raise ModelError(f"{term} cannot be computed numerically")

    def _apply(self, function: Callable[..., Array], *args: Term) -> Closure:
        parts = [self(arg) for arg in args]
        if len(parts) == 1:
            (only,) = parts
            return lambda env: function(only(env))
        return lambda env: function(*[part(env) for part in parts])

    def _symbol(self, name: str) -> Closure:
        depth = self._depth(name)
        if depth is not None and self.bound[depth][1] is not None:
            return lambda env: op.widened(self.bound[depth][1], depth + 1)
        if depth is None and name in self.values:
            return lambda env: floats(self.values[name], self.values)
        return lambda env: env[name]

    def _grouped(
        self, parts: tuple[Term, ...], join: type, operation: Callable[..., Array]
    ) -> Closure:
        """The parts joined, with the constants first and the largest arrays last."""
        groups: dict[tuple[bool, bool], list[Term]] = {}
        for part in parts:
            indexed = any(name in part.free for name, _ in self.bound)
            groups.setdefault((indexed, not self.fixed(part)), []).append(part)
        if len(groups) > 1:
            ordered = (groups[key] for key in sorted(groups))
            parts = tuple(join(tuple(group)) if len(group) > 1 else group[0] for group in ordered)
        return self._apply(lambda *values: reduce(operation, values), *parts)

    def _sum(self, term: t.Add) -> Closure:
        if rank(term):
            width, ranks = rank(term), [rank(part) for part in term.terms]
            return self._apply(
                lambda *vs: sum(op.widened(v, width - r) for v, r in zip(vs, ranks, strict=True)),
                *term.terms,
            )
        match term.terms:
            case (first, t.Neg(chance)) if first == ONE and complement(chance) != term:
                return self(complement(chance))
            case (end, t.Neg(x)) if self._may_be_near(x, end):
                return self._gap(x, end, -1.0)
            case (x, t.Neg(end)) if self._may_be_near(x, end):
                return self._gap(x, end, 1.0)
            case (one, t.Neg(other)):
                return self._apply(np.subtract, one, other)
            case (x, end) if self._may_be_near(x, end):
                return self._gap(x, -end, 1.0)
            case (end, x) if self._may_be_near(x, end):
                return self._gap(x, -end, 1.0)
        return self._grouped(term.terms, t.Add, np.add)

    def _may_be_near(self, x: Term, end: Term) -> bool:
        base = x.base if isinstance(x, t.Index) else x
        plain = self.fixed(end) and not any(name in end.free for name, _ in self.bound)
        return plain and isinstance(base, t.Sym) and not self.fixed(base)

    def _gap(self, x: Term, end: Term, sign: float) -> Closure:
        """sign (x - end), from x's anchor and offset where the environment has them."""
        base = x.base if isinstance(x, t.Index) else x
        assert isinstance(base, t.Sym)
        name, value, edge = base.name, self(x), self.constant(end)

        def gap(env: Env) -> Array:
            if (name, "anchor") not in env:
                return sign * (value(env) - edge)
            anchor, offset = (value(env | {name: env[name, key]}) for key in ("anchor", "offset"))
            return sign * (anchor - edge + offset)

        return gap

    def _product(self, factors: tuple[Term, ...]) -> Closure:
        guards = [test for f in factors if is_indicator(f) for test in f.children()]
        rest = tuple(f for f in factors if not is_indicator(f))
        whole = t.Mul(factors)
        if guards:
            return self._apply(
                lambda test, value: np.where(op.widened(test, rank(whole)), value, 0.0),
                Call("and", tuple(guards)),
                t.mul(*rest),
            )
        arrays = [factor for factor in factors if rank(factor)]
        if not arrays:
            return self._grouped(factors, t.Mul, np.multiply)
        # A row times a column is a scalar, so a product may go on after it with any shape.
        ranks = [rank(array) for array in arrays]

        def product(scalar: Array, *values: Array) -> Array:
            matrices = [op.widened(v, 2 - r) for v, r in zip(values, ranks, strict=True)]
            result = reduce(
                lambda a, b: a * b if a.shape[-2:] == (1, 1) else op.matrix_product(a, b), matrices
            )
            return (result * op.widened(scalar, 2))[(..., *[0] * (2 - rank(whole)))]

        return self._apply(product, t.mul(*(f for f in factors if not rank(f))), *arrays)

    def _relation(self, term: t.Rel) -> Closure:
        test, width = op.RELATIONS[term.op], max(rank(term.left), rank(term.right))
        given = all(isinstance(s, t.Sym | t.Index | t.Num | t.Text) for s in term.children())

        def compare(left: Array, right: Array) -> Array:
            if (left.dtype.kind == "U") != (right.dtype.kind == "U"):
                raise ModelError(f"{term} compares a word with a number")
            if not given and left.dtype.kind != "U":
                left = op.snapped(left, right)
            every = np.any if term.op == "!=" else np.all
            found = test(left, right)
            return every(found, axis=tuple(range(-width, 0))) if width else found

        return self._apply(compare, term.left, term.right)

    def _call(self, name: str, args: tuple[Term, ...]) -> Closure:
        match name, args:
            case "if", (_, then, _):
                width = rank(then)
                return self._apply(lambda c, a, b: np.where(op.widened(c, width), a, b), *args)
            case "transpose", (inner,):
                before, after = rank(inner), rank(Call(name, args))
                if not before or sides(shape(inner)) == (ONE, ONE):
                    return self._apply(lambda a: a[(..., *[0] * (before - after))], inner)
                turned = (..., *[0] * (2 - after))
                return self._apply(
                    lambda a: op.widened(a, 2 - before).swapaxes(-1, -2)[turned], inner
                )
            case "log", (t.Add((first, _)) as inner,) if first == ONE:
                return self._apply(
                    lambda x, log: np.where(x < 0, np.nan, log), inner, t.add(*logarithm(inner))
                )
            case "logabs", (x,) if self._may_be_near(x, ONE):
                value, gap = self(x), self._gap(x, ONE, -1.0)
                return lambda env: op.FUNCTIONS["log 1-"](gap(env), value(env))
            case "log total", (Bind() as total,):
                if endless(self, total):
                    return log_total(self, total)
                if total.has(t.Density):
                    logs = t.add(*logarithm(total.body))
                    return reduction(self, "log sum", total.var, total.domain, logs)
                return self(Call("logabs", args))
            case "log sum", _:
                signs = [
                    t.mul(*(f for f in t.factors(a) if not isinstance(f, t.Density))) for a in args
                ]
                return self._apply(op.signed_log_sum, *(t.add(*logarithm(a)) for a in args), *signs)
        if name not in op.FUNCTIONS:
            raise ModelError(f"the function {name} has no numerical value")
        return self._apply(op.FUNCTIONS[name], *args)
