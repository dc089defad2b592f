"""Integrals and endless sums inside a density: normalisers, and the chance of being censored."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from symbayes.errors import ModelError
from symbayes.numeric.arrays import ranges
from symbayes.numeric.arrays.integrals import Line, over_integers, over_line
from symbayes.numeric.arrays.panels import Budget, Mass
from symbayes.numeric.arrays.special import EPSILON, Array
from symbayes.numeric.compiled.logs import complement
from symbayes.numeric.compiled.reductions import LONGEST
from symbayes.terms import tree as t
from symbayes.terms.functions import choose

if TYPE_CHECKING:
    from symbayes.numeric.compiled.compiler import Closure, Compiler, Env

AT_ONCE = 128  # integrals


def endless(compiler: Compiler, total: t.Bind) -> bool:
    """Whether a sum or integral is done here, rather than term by term."""
    if total.kind == "integral" or not isinstance(total.domain, t.Range):
        return total.kind == "integral"
    if isinstance(total.body, t.Density) and total.body.point == total.var:
        return True
    length = total.domain.high - total.domain.low
    short = compiler.fixed(length) and compiler.constant(length).max() < LONGEST
    return t.INF in length.walk() and not short


def signed_total(compiler: Compiler, total: t.Bind) -> Closure:
    integral = _quadrature(compiler, total)

    def value(env: Env) -> Array:
        log, share = integral(env, np.asarray(True))
        return np.exp(log) * share

    return value


def log_total(compiler: Compiler, total: t.Bind) -> Closure:
    """By a distribution function, where there is one and it keeps enough digits."""
    integral, parts = _quadrature(compiler, total), _tails(total)
    tails = [compiler(part) for part in parts]

    def log(env: Env) -> Array:
        mass, lost = np.asarray(0.0), np.asarray(True)
        if tails:
            below, up_to, beyond, above = (tail(env) for tail in tails)
            larger = np.where(below < above, up_to, beyond)
            mass = larger - np.minimum(below, above)
            lost = ~((mass > 0.01 * larger) & (mass > 1e-290))
            if not lost.any():
                return np.log(mass)
        size, share = integral(env, lost)
        return np.where(lost, size + np.log(np.abs(share)), np.log(mass))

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
                formula = law.family.cdf(law.args, at)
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
    if not _tails(total):
        compiler.extents.append(1000)

    def some(low: Array, high: Array, *given: Array) -> Mass:
        def f(owner: Array, u: Array, _: Array) -> Mass:
            env: Env = {name: value[owner] for name, value in zip(symbols, given, strict=True)}
            env[x], slope = low[owner] + u, np.zeros(len(u))
            if total.kind == "integral":
                placed = ranges.place(u, low[owner], high[owner])
                env[x], env[x, "anchor"], env[x, "offset"], slope = np.broadcast_arrays(*placed)
            logs = np.nan_to_num(log(env) + slope, nan=-np.inf, posinf=-np.inf, neginf=-np.inf)
            signs = np.where(sign(env) < 0, -1.0, 1.0) if sign else 1.0
            return Mass(logs, signs, EPSILON * np.minimum(np.abs(logs), 1e20), 0.0)

        floor = np.full(len(low), -np.inf)
        if total.kind == "sum":
            return over_integers(f, high - low + 1, floor, 1e-14, Budget())
        return over_line(f, Line(ranges.reach(low, high)), floor, 1e-14, Budget())

    def integral(env: Env, wanted: Array) -> tuple[Array, Array]:
        arrays = [(np.asarray(part(env)), rank) for part, rank in inputs]
        batch = np.broadcast_shapes(wanted.shape, *(a.shape[: a.ndim - r] for a, r in arrays))
        wanted = np.broadcast_to(wanted, batch)
        rows = [np.broadcast_to(a, batch + a.shape[a.ndim - r :])[wanted] for a, r in arrays]
        found = [
            some(*(row[start : start + AT_ONCE] for row in rows))
            for start in range(0, len(rows[0]), AT_ONCE)
        ]
        mass = Mass(*map(np.concatenate, zip(*found, strict=True)))
        size, share = np.zeros(batch), np.zeros(batch)
        size[wanted] = np.where(mass.endless, np.inf, np.where(mass.error < 1e-9, mass.log, np.nan))
        share[wanted] = np.where(mass.endless, 1, mass.share)
        return size, share

    return integral
