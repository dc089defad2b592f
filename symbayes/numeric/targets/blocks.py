"""Each kind of domain as the image of free coordinates.

A block's arrays have an axis of points, then those of its sample, then those of one member.
"""

from abc import ABC, abstractmethod
from math import prod
from typing import Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.numeric.arrays import Array, operations, ranges
from symbayes.numeric.arrays.roots import GRID, zeros_along
from symbayes.numeric.compiled.closures import Closure, Env, distinct, rows
from symbayes.numeric.compiled.compiler import Compiler
from symbayes.numeric.targets.solving import derivative
from symbayes.numeric.targets.target import Unknown
from symbayes.terms import tree as t
from symbayes.terms.family import Variable
from symbayes.terms.loops import closed


def tabulated(compiler: Compiler, variable: Variable, term: t.Term) -> Closure:
    """A term for each member of a variable's sample."""
    return compiler(closed("function", variable.loops, term))


def sizes(compiler: Compiler, terms: tuple[t.Term, ...]) -> tuple[int, ...]:
    return tuple(int(compiler.constant(size).item()) for size in terms)


def each_point(values: Array) -> Array:
    return values.sum(axis=tuple(range(1, values.ndim)))


class Block(ABC):
    whole = False  # its coordinates are counts from 0

    def __init__(self, unknown: Unknown, compiler: Compiler) -> None:
        self.variable, self.domain = unknown.variable, unknown.domain
        self.name = self.variable.name
        self.sample = sizes(compiler, tuple(size for _, size in self.variable.plates))
        self.member = sizes(compiler, self.variable.law.family.shape(self.variable.law.args))
        self.shape = self.sample + self.free(*self.member)
        self.size = prod(self.shape)
        if isinstance(self.domain, t.Range):
            self.ends = [tabulated(compiler, self.variable, end) for end in self.domain.children()]

    def free(self, *member: int) -> tuple[int, ...]:
        """The shape of one member's coordinates."""
        return member

    def reach(self, env: Env) -> float:
        return ranges.DEPTH

    def rounding(self, env: Env) -> Array:
        """The error in the log of the Jacobian, in units of the last bit."""
        return 0.0

    @abstractmethod
    def place(self, u: Array, env: Env) -> Array:
        """Put the values into the environment; the log of the Jacobian."""

    @abstractmethod
    def locate(self, x: Array, env: Env) -> Array:
        """The coordinates of values; NaN where there are none."""


class Interval(Block):
    def __init__(self, unknown: Unknown, compiler: Compiler) -> None:
        super().__init__(unknown, compiler)
        self.moves = not compiler.fixed(self.domain)

    def reach(self, env: Env) -> float:
        return ranges.reach(*(end(env) for end in self.ends))

    def rounding(self, env: Env) -> Array:
        low, high = (end(env) for end in self.ends)
        # Where an end moves, the range may shrink to nothing, and its mass with it.
        spans = np.nan_to_num((np.abs(low) + np.abs(high)) / np.abs(high - low))
        if self.moves and (self.name, "anchor") in env:  # and the distance from it is rounded
            spans = np.fmax(spans, np.abs(env[self.name, "anchor"] / env[self.name, "offset"]))
        return each_point(np.broadcast_to(np.minimum(spans, 1e9), env[self.name].shape))

    def place(self, u: Array, env: Env) -> Array:
        x, anchor, offset, slope = ranges.place(u, *(end(env) for end in self.ends))
        env[self.name] = x
        if np.any(anchor):
            env[self.name, "anchor"], env[self.name, "offset"] = np.broadcast_arrays(anchor, offset)
        return each_point(slope)

    def locate(self, x: Array, env: Env) -> Array:
        return ranges.locate(x, *(end(env) for end in self.ends))


class Vectors(Block):
    def reach(self, env: Env) -> float:
        return ranges.FAR

    def place(self, u: Array, env: Env) -> Array:
        env[self.name] = u
        return np.zeros(len(u))

    def locate(self, x: Array, env: Env) -> Array:
        return x


class Simplex(Block):
    """A stick is broken again and again; a coordinate is the log-odds of one break."""

    def free(self, *member: int) -> tuple[int, ...]:
        return (member[0] - 1,)

    def place(self, u: Array, env: Env) -> Array:
        taken, left = -np.logaddexp(0, -u), np.cumsum(-np.logaddexp(0, u), axis=-1)
        zero = np.zeros(u.shape[:-1] + (1,))
        logs = np.concatenate([taken, zero], -1) + np.concatenate([zero, left], -1)
        env[self.name] = np.exp(logs)
        return each_point(logs)

    def locate(self, x: Array, env: Env) -> Array:
        return np.log(x[..., :-1]) - np.log(np.cumsum(x[..., :0:-1], axis=-1)[..., ::-1])


class PositiveDefinite(Block):
    """L L', by the log of each squared diagonal entry of L and asinh of the rest over it."""

    def free(self, *member: int) -> tuple[int, ...]:
        return (member[0] * (member[0] + 1) // 2,)

    def place(self, u: Array, env: Env) -> Array:
        d = self.member[0]
        rows, columns = np.tril_indices(d, -1)
        logs, slants = u[..., :d], u[..., d:]
        root = np.zeros(u.shape[:-1] + (d, d)) + np.eye(d)
        root[..., rows, columns] = np.sinh(slants)
        root *= np.exp(logs / 2)[..., None]
        env[self.name] = operations.matrix_product(root, root.swapaxes(-1, -2))
        # The log-determinant of the correlations: much lower, and rounding makes them singular.
        flat = (logs - np.log(np.diagonal(env[self.name], axis1=-2, axis2=-1))).sum(axis=-1)
        slopes = (logs * (d + 1) / 2).sum(axis=-1) + np.log(np.cosh(slants)).sum(axis=-1)
        return each_point(np.where(flat > -30, slopes, -np.inf))

    def locate(self, x: Array, env: Env) -> Array:
        d = self.member[0]
        root = np.zeros(x.shape)
        for k in range(d):
            column = x[..., k:, k] - (root[..., k:, :k] * root[..., k, None, :k]).sum(axis=-1)
            root[..., k:, k] = column / np.sqrt(column[..., :1])
        rows, columns = np.tril_indices(d, -1)
        diagonal = np.diagonal(root, axis1=-2, axis2=-1)
        slants = np.arcsinh(root[..., rows, columns] / diagonal[..., rows])
        return np.concatenate([2 * np.log(diagonal), slants], axis=-1)


class Whole(Block):
    whole = True

    @abstractmethod
    def counts(self, env: Env) -> Array:
        """How many values each coordinate has."""


class Integers(Whole):
    def counts(self, env: Env) -> Array:
        return self.ends[1](env) - self.ends[0](env) + 1

    def place(self, u: Array, env: Env) -> Array:
        env[self.name] = self.ends[0](env) + u
        return np.zeros(len(u))

    def locate(self, x: Array, env: Env) -> Array:
        return x - self.ends[0](env)


class Listed(Whole):
    def __init__(self, unknown: Unknown, compiler: Compiler) -> None:
        super().__init__(unknown, compiler)
        self.items = tabulated(compiler, self.variable, self.domain)

    def counts(self, env: Env) -> Array:
        return np.asarray(float(self.items(env).shape[-1]))

    def place(self, u: Array, env: Env) -> Array:
        env[self.name] = operations.entry(self.items(env), 1, [u + 1])
        return np.zeros(len(u))

    def locate(self, x: Array, env: Env) -> Array:
        return (x[..., None] == self.items(env)).argmax(axis=-1).astype(float)


class Counts(Whole):
    """Counts with a fixed total: the last is what the others leave."""

    def __init__(self, unknown: Unknown, compiler: Compiler) -> None:
        super().__init__(unknown, compiler)
        law = self.variable.law
        support = law.family.support(law.args, self.variable.entry)
        (total,) = (c.right for c in support if isinstance(c, t.Rel) and c.op == "==")
        self.total = tabulated(compiler, self.variable, total)

    def free(self, *member: int) -> tuple[int, ...]:
        return (member[0] - 1,)

    def counts(self, env: Env) -> Array:
        return self.total(env)[..., None] + 1

    def place(self, u: Array, env: Env) -> Array:
        last = self.total(env)[..., None] - u.sum(axis=-1, keepdims=True)
        env[self.name] = np.concatenate([u, last], axis=-1)
        return each_point(np.where(last >= 0, 0.0, -np.inf))

    def locate(self, x: Array, env: Env) -> Array:
        return x[..., :-1]


class Roots(Whole):
    """The roots of a function of the variable, in order, each with the Jacobian there."""

    def __init__(self, unknown: Unknown, compiler: Compiler) -> None:
        super().__init__(unknown, compiler)
        assert isinstance(self.domain, t.Bind)
        gap, x = self.domain.body, self.domain.var
        slope: Any = derivative(gap, x)
        self.gap, self.log_slope = compiler(gap), compiler.log(slope)
        self.ends = [compiler(end) for end in self.domain.domain.children()]
        self.inputs = sorted(name for name in self.domain.free if not compiler.fixed(t.Sym(name)))
        self.found: dict[bytes, Array] = {}  # as inner integrals ask for the same ones again

    def _roots(self, env: Env) -> Array:
        """A row for each point, filled up with NaN."""
        some, which = distinct(env, self.inputs)
        given = np.column_stack([some[name] for name in self.inputs])
        keys = [row.tobytes() for row in given]
        if new := {key: k for k, key in enumerate(keys) if key not in self.found}:
            found = self._search(rows(some, np.array([*new.values()])), len(new))
            self.found |= zip(new, found, strict=True)
        roots = [self.found[key] for key in keys]
        table = np.full((len(roots), 1 + max(map(len, roots))), np.nan)
        for row, own in zip(table, roots, strict=True):
            row[: len(own)] = own
        return table[which]

    def _search(self, env: Env, count: int) -> list[Array]:
        low, high = (np.broadcast_to(end(env), count) for end in self.ends)

        def gap(owner: Array, u: Array) -> Array:
            x = ranges.place(u, low[owner], high[owner]).x
            return self.gap(rows(env, owner) | {self.name: x})[None]

        u = zeros_along(gap, np.zeros(count), 1.0, ranges.reach(low, high), GRID, False)
        roots = np.sort(ranges.place(u, low[:, None], high[:, None]).x)
        return [row[~np.isnan(row)] for row in roots]

    def counts(self, env: Env) -> Array:
        return (~np.isnan(self._roots(env))).sum(axis=1).astype(float)

    def place(self, u: Array, env: Env) -> Array:
        env[self.name] = operations.entry(self._roots(env), 1, [u + 1])
        return -self.log_slope(env) + np.zeros(len(u))

    def locate(self, x: Array, env: Env) -> Array:
        return (self._roots(env) < x[:, None]).sum(axis=1).astype(float)


KINDS: dict[t.Term, type[Block]] = {
    t.VECTORS: Vectors,
    t.SIMPLEX: Simplex,
    t.POSDEF: PositiveDefinite,
    t.COUNTS: Counts,
}


def block(unknown: Unknown, compiler: Compiler) -> Block:
    variable = unknown.variable
    if isinstance(unknown.domain, t.Range):
        return (Integers if variable.discrete else Interval)(unknown, compiler)
    if isinstance(unknown.domain, t.Bind):
        return Roots(unknown, compiler)
    if isinstance(unknown.domain, t.Array):
        return Listed(unknown, compiler)
    if unknown.domain not in KINDS:
        cause = f"{variable.name} ranges over all {unknown.domain}: observe it, or ask about one"
        raise ModelError(cause, variable.line)
    return KINDS[unknown.domain](unknown, compiler)
