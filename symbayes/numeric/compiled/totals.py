"""Integrals and endless sums inside a density: normalisers, and the chance of being censored."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.polynomial import chebyshev

from symbayes.errors import ModelError
from symbayes.families.built import MIXTURE
from symbayes.numeric.arrays import EPSILON, Array, ranges
from symbayes.numeric.arrays.integrals import Line, over_integers, over_line
from symbayes.numeric.arrays.panels import Budget, Mass, integrate
from symbayes.numeric.arrays.roots import GRID, zeros_along
from symbayes.numeric.compiled.closures import Closure, Env
from symbayes.numeric.compiled.logs import complement
from symbayes.numeric.compiled.reductions import LONGEST
from symbayes.numeric.compiled.switches import switches, unmarked
from symbayes.terms import tree as t
from symbayes.terms.family import finite
from symbayes.terms.functions import choose
from symbayes.terms.shapes import shape

if TYPE_CHECKING:
    from symbayes.numeric.compiled.compiler import Compiler

AT_ONCE = 512  # integrals
DEGREE = 40


def endless(compiler: Compiler, total: t.Bind) -> bool:
    """Whether a sum or integral is done here, rather than term by term."""
    if total.kind == "integral" or not isinstance(total.domain, t.Range):
        return total.kind == "integral"
    if isinstance(total.body, t.Density) and total.body.point == total.var:
        return True
    length = total.domain.high - total.domain.low
    short = compiler.fixed(length) and compiler.constant(length).max() < LONGEST
    return length.has("inf") and not short


def signed_total(compiler: Compiler, total: t.Bind) -> Closure:
    integral = _quadrature(compiler, total)

    def value(env: Env) -> Array:
        log, share = integral(env, np.asarray(True))
        return np.exp(log) * share

    return value


def log_total(compiler: Compiler, total: t.Bind) -> Closure:
    """By a distribution function, where there is one and it keeps enough digits."""
    match total.body:
        case t.Density(law, x) if law.family is MIXTURE and x == total.var:
            # Each part alone, as the jumps and peaks of one would go unseen among the others.
            def alone(node: t.Term) -> t.Term:
                return replace(total, body=node) if isinstance(node, t.Density) else node.map(alone)

            return compiler.log(alone(law.family.density(law.args, x)))
    integral = _quadrature(compiler, total)
    tails = [compiler.log(part) for part in _tails(total)]

    def log(env: Env) -> Array:
        mass, lost = np.asarray(0.0), np.asarray(True)
        if tails:
            below, up_to, beyond, above = (tail(env) for tail in tails)
            larger = np.where(below < above, up_to, beyond)
            gap = np.minimum(below, above) - larger
            mass = np.where(larger > -np.inf, larger + np.log(-np.expm1(gap)), -np.inf)
            # Far enough out, the lost digits are below the rounding of the logarithm itself.
            lost = (gap > -0.01) & (larger > -1e13)
            if not lost.any():
                return mass
        size, share = integral(env, lost)
        return np.where(lost, size + np.log(np.abs(share)), mass)

    return log


def _tails(total: t.Bind) -> list[t.Term]:
    """The masses below the range, up to its top, from its bottom on, and above it."""
    match total:
        case t.Bind(kind, x, t.Range(low, high), t.Density(law, point)) if point == x:
            whole = law.family.domain(law.args)
            if x.name in law.free or law.family.cdf(law.args, x) is None:
                return []
            assert isinstance(whole, t.Range)

            def cdf(at: t.Term) -> t.Term:
                if not finite(at):
                    return t.ONE if at == t.INF else t.ZERO
                formula = law.family.cdf(law.args, at)
                assert formula is not None
                before = at < whole.low if kind == "sum" else at <= whole.low
                return choose(before, 0, choose(at >= whole.high, 1, formula))

            below, up_to = cdf(low - 1 if kind == "sum" else low), cdf(high)
            return [below, up_to, complement(below), complement(up_to)]
    return []


def _quadrature(compiler: Compiler, total: t.Bind) -> Callable[[Env, Array], tuple[Array, Array]]:
    """The log of the size and the signed share, where they are wanted; infinite if it diverges."""
    if not isinstance(total.domain, t.Range):
        raise ModelError(f"an integral over {total.domain} cannot be computed numerically")
    x, indices = total.var.name, dict(compiler.bound)
    symbols = {
        node.name: node
        for node in total.body.walk()
        if isinstance(node, t.Sym) and node.name in total.body.free - {x}
        if node.name in indices or not compiler.fixed(node)
    }
    values = {n: v for n, v in compiler.values.items() if n != x and n not in symbols}
    inner = replace(compiler, values=values, bound=())
    log = inner.log(total.body)
    sign = None if isinstance(total.body, t.Density) else inner(total.body)
    inputs = [(compiler(end), 0) for end in total.domain.children()]
    inputs += [(compiler(symbol), len(symbol.shape)) for symbol in symbols.values()]
    narrow = bool(_tails(total))  # then it is only asked for where the density hardly changes
    found = dict.fromkeys(unmarked(switch) for loops, switch in switches(total.body) if not loops)
    jumps = [inner(s) for s in found if x in s.free and not shape(s) and not s.has("inf")]
    compiler.extents.append(10 if narrow else 1000)

    def some(low: Array, high: Array, *given: Array) -> Mass:
        budget = Budget(50_000 + 2000 * len(low))

        def placed(owner: Array, point: Array, anchor: Array, offset: Array) -> Env:
            env: Env = {name: value[owner] for name, value in zip(symbols, given, strict=True)}
            env[x], env[x, "anchor"], env[x, "offset"] = np.broadcast_arrays(point, anchor, offset)
            return env

        def switch(owner: Array, u: Array) -> Array:
            env = placed(owner, *ranges.place(u, low[owner], high[owner])[:3])
            return np.array([np.broadcast_to(jump(env), u.shape) for jump in jumps])

        def at(owner: Array, point: Array, anchor: Array, offset: Array, slope: Array) -> Mass:
            env = placed(owner, point, anchor, offset)
            compiler.budget.left -= 5 * len(owner)
            budget.left -= len(owner)
            logs = log(env) + slope + np.zeros(len(owner))
            logs = np.where(logs < np.inf, logs, -np.inf)
            signs = np.where(sign(env) < 0, -1.0, 1.0) if sign else 1.0
            return Mass(logs, signs, EPSILON * np.minimum(np.abs(logs), 1e20), 0.0)

        def f(owner: Array, u: Array, _: Array) -> Mass:
            if total.kind == "sum":
                return at(owner, low[owner] + u, low[owner], u, 0.0)
            return at(owner, *ranges.place(u, low[owner], high[owner]))

        floor = np.full(len(low), -np.inf)
        if total.kind == "sum":
            return over_integers(f, high - low + 1, floor, 1e-14, budget)
        if narrow and np.isfinite(high - low).all():
            edges = np.column_stack([low, high])
            return integrate(
                lambda owner, x, _: at(owner, x, 0.0, x, 0.0), edges, floor, 1e-14, False, budget
            )
        line = Line(ranges.reach(low, high))
        if jumps:
            breaks = zeros_along(switch, np.zeros(len(low)), 1.0, line.reach, GRID, len(jumps) > 1)
            line = line._replace(breaks=breaks)
        return over_line(f, line, floor, 1e-14, budget)

    def exactly(rows: list[Array]) -> Array:
        starts = range(0, len(rows[0]), AT_ONCE)
        found = [some(*(row[start : start + AT_ONCE] for row in rows)) for start in starts]
        mass = Mass(*map(np.concatenate, zip(*found, strict=True)))
        size = np.where(mass.error < 1e-7 + 1e-14 * np.abs(mass.log), mass.log, np.nan)
        return np.where(mass.endless, [[np.inf], [1.0]], np.array([size, mass.share]))

    def integral(env: Env, wanted: Array) -> tuple[Array, Array]:
        arrays = [(np.asarray(part(env)), rank) for part, rank in inputs]
        batch = np.broadcast_shapes(wanted.shape, *(a.shape[: a.ndim - r] for a, r in arrays))
        wanted = np.broadcast_to(wanted, batch)
        rows = [np.broadcast_to(a, batch + a.shape[a.ndim - r :])[wanted] for a, r in arrays]
        varying = [k for k, row in enumerate(rows) if (row != row[:1]).any()]
        found = exactly(rows) if len(varying) != 1 else _interpolated(exactly, rows, *varying)
        size, share = np.zeros(batch), np.zeros(batch)
        size[wanted], share[wanted] = found
        return size, share

    return integral


def _interpolated(exactly: Callable[[list[Array]], Array], rows: list[Array], k: int) -> Array:
    """The same, where only input k varies: by one polynomial if it is exact, and no value twice."""
    given, found = rows[k], np.zeros((2, len(rows[k])))
    rest = np.ones(len(given), bool)
    if given.ndim == 1 and len(np.unique(given)) > 500:
        forth, back = (np.log, np.exp) if (given > 0).all() else (np.positive, np.positive)
        z = forth(given)
        low, high = np.quantile(z, [0.01, 0.99])
        nodes = chebyshev.chebpts1(DEGREE + 1)
        few = [row[: len(nodes)] for row in rows]
        few[k] = back((low + high) / 2 + (high - low) / 2 * nodes)
        size, share = exactly(few)
        if high > low and np.isfinite(size).all() and np.allclose(share, 1, 0, 1e-14):
            fitted = chebyshev.chebfit(nodes, size, DEGREE)
            if np.abs(fitted[-6:]).max() < 1e-14:
                rest = ~((z >= low) & (z <= high))
                found[0], found[1] = (
                    chebyshev.chebval((2 * z - low - high) / (high - low), fitted),
                    1,
                )
    if rest.any():
        _, first, same = np.unique(given[rest], return_index=True, return_inverse=True, axis=0)
        found[:, rest] = exactly([row[rest][first] for row in rows])[:, same.ravel()]
    return found
