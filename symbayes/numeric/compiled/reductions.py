"""Sums, products and the like over a finite range, computed in blocks that fit the cache."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from symbayes.errors import ModelError
from symbayes.numeric.arrays import Array
from symbayes.numeric.arrays import operations as op
from symbayes.numeric.compiled.closures import LOAD, Closure, Env, distinct, rank, rows
from symbayes.numeric.compiled.logs import logarithm
from symbayes.terms import samples
from symbayes.terms import tree as t
from symbayes.terms.matrices import is_array
from symbayes.terms.tree import Call, Term

if TYPE_CHECKING:
    from symbayes.numeric.compiled.compiler import Compiler

BLOCK = 2**15  # entries in a temporary array: enough to hide Python, few enough for the cache
LONGEST = 10**7  # the most terms of a sum whose range is written out
FEW = 3  # terms of a sum that cost less than looking for repeated points
GROUP, SAFE = 16, 1e18  # so many numbers within this factor of 1 can be multiplied


def reduction(compiler: Compiler, kind: str, index: t.Sym, domain: Term, body: Term) -> Closure:
    """`body` reduced over a range or a list; or with "function", its table."""
    if not isinstance(domain, t.Range | t.Array):
        raise ModelError(f"a {kind} over {domain} cannot be computed numerically")
    depth, width = len(compiler.bound), rank(body)
    known = compiler.fixed(domain) and not any(name in domain.free for name, _ in compiler.bound)
    ends = [compiler(end) for end in domain.children()] if isinstance(domain, t.Range) else []

    def span(env: Env) -> Array:
        first, last = np.min(ends[0](env)), np.max(ends[1](env))
        if not last - first < LONGEST:
            raise ModelError(
                f"{index} runs over more than {LONGEST:,} values, too many to compute with"
            )
        return np.arange(first, last + 1)

    points = span if ends else compiler(domain)
    table: Array = points({}) if known else None
    repeats: Array = None
    if kind == "sum" and known and ends and not (depth or width):
        table, repeats = _needed(compiler, index, table, body)
    compiler.extents.append(len(table) if known else 10)
    within = replace(compiler, bound=(*compiler.bound, (index.name, table)))
    inner = within(body)
    block, join, empty = op.REDUCTIONS.get(kind, (None, None, 0.0))

    def values(env: Env) -> Array:
        found, here = np.asarray(inner(env)), env[index.name]
        if repeats is not None:
            found = found * repeats[env[index.name, "window"], None]
        if ends and not known:
            inside = (here >= ends[0](env)) & (here <= ends[1](env))
            found = np.where(op.widened(inside, width), found, empty)
        return np.broadcast_to(found, np.broadcast_shapes(found.shape, here.shape + (1,) * width))

    quick = None
    match body:
        case Call("log sum", terms) if kind == "sum" and known and not depth and repeats is None:
            varies = index.name in body.free and not within.fixed(body)
            quick = _log_of_products(within, terms, values) if varies else None

    def run(env: Env) -> Array:
        at, load = table if known else points(env), env.get(LOAD, 1)
        step = max(BLOCK // load if block else len(at), 1)
        env = env | {LOAD: load * max(min(step, len(at)), 1)}
        result = np.asarray(empty)
        for start in range(0, len(at) if block else 1, step):
            env[index.name, "window"] = window = slice(start, start + step)
            env[index.name] = op.widened(at[window], depth + 1)
            if not (block and join):
                return np.moveaxis(values(env), 0, -1 - width)
            result = join(result, quick(env) if quick else block(values(env)))
        return result

    names = [name for name in t.Bind(kind, index, domain, body).free if name not in compiler.values]
    if depth or not (block and names and known and len(table) > FEW):
        return run

    def once_for_each_run(env: Env) -> Array:
        some, which = distinct(env, names)
        if 2 * some[LOAD] > len(which):
            return run(env)
        compiler.budget.left += (len(which) - some[LOAD]) * len(table)
        return run(some)[which]

    return once_for_each_run


def _needed(compiler: Compiler, index: t.Sym, table: Array, body: Term) -> tuple[Array, Array]:
    """The indices of a sum's terms that are not 0 or alike; and their counts, if many are alike."""
    within = replace(compiler, bound=((index.name, table),))
    if within.fixed(body):
        return table, None
    match body:
        case Call("times", (factor, _)) if within.fixed(factor):
            table = table[np.broadcast_to(within.constant(factor), (len(table), 1))[:, 0] != 0]
    names = samples.entries(body, index) or ()
    if len(table) > 1 and names and all(is_array(compiler.values.get(name)) for name in names):
        within = replace(compiler, bound=((index.name, table),))
        entries = (t.Sym(name, (t.ONE,) * compiler.values[name].ndim) for name in sorted(names))
        data = (within.constant(entry.at(index)).reshape(len(table), -1) for entry in entries)
        places, counts = samples.distinct([column for each in data for column in each.T])
        if 2 * len(places) <= len(table):
            return table[places], np.array(counts, float)
    return table, None


def _log_of_products(compiler: Compiler, terms: tuple[Term, ...], logs: Closure) -> Closure:
    """The log-likelihood of a mixture, with one logarithm for many data where that is safe."""

    def product(term: Term) -> list[Closure]:
        laws = [factor for factor in t.factors(term) if isinstance(factor, t.Density)]
        weight = t.mul(*(factor for factor in t.factors(term) if factor not in laws))
        return [compiler(weight), *map(component, laws)]

    def component(law: Term) -> Closure:
        """Once for each value of its own parameters, which many points share."""
        density = compiler(Call("exp or tiny", (t.add(*logarithm(law)),)))
        own = law.free & unknowns

        def shared(env: Env) -> Array:
            if (law, "distinct") not in env:  # it serves every block of the data
                env[law, "distinct"] = distinct(env, own, scattered=True)
            some, which = env[law, "distinct"]
            if 2 * some[LOAD] > len(which):
                return density(env)
            return density(env | some).take(which, axis=-1)

        return shared if own and own < unknowns else density

    unknowns = t.Add(terms).free - {compiler.bound[0][0], *compiler.values}
    products = list(map(product, terms))

    def total(env: Env) -> Array:
        found = reduce(np.add, (reduce(np.multiply, (f(env) for f in part)) for part in products))
        whole = len(found) - len(found) % GROUP
        result = np.log(found[whole:].prod(axis=0))
        result += np.log(
            found[:whole].reshape(GROUP, whole // GROUP, len(result)).prod(axis=0)
        ).sum(axis=0)
        safe = (found.min(axis=0) > 1 / SAFE) & (found.max(axis=0) < SAFE)
        if not safe.all():
            result[~safe] = logs(env | rows(env, ~safe, unknowns)).sum(axis=0)
        return result

    return total
