"""What a compiled term takes, and how many axes of its own it gives."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from symbayes.numeric.arrays import Array
from symbayes.terms import tree as t
from symbayes.terms.shapes import shape
from symbayes.terms.tree import Bind, Term

Env = dict[Any, Any]
Closure = Callable[[Env], Array]
LOAD = "entries at work"  # the key under which an environment counts them


def rank(term: Term) -> int:
    match term:
        case Bind("function", _, _, body):
            return 1 + rank(body)
        case t.Index(base, indices):
            return rank(base) - len(indices)
    return len(shape(term))


def rows(env: Env, which: Array, names: Collection[str] | None = None) -> Env:
    """Some of the points of an environment, for the named unknowns or for all."""
    chosen = {
        key: value[which]
        for key, value in env.items()
        if key != LOAD and (names is None or (key[0] if isinstance(key, tuple) else key) in names)
    }
    return chosen | {LOAD: max(map(len, chosen.values()), default=1) or 1}


def runs(env: Env, names: Collection[str]) -> tuple[Env, Array]:
    """A point from each run in which these names keep their values, as outer coordinates do;
    and the run of every point.
    """
    own = rows(env, slice(None), names)
    starts = np.arange(own.pop(LOAD)) == 0
    for value in (value for value in own.values() if len(value) > 1):
        starts[1:] |= (value[1:] != value[:-1]).any(axis=tuple(range(1, value.ndim)))
    first = np.flatnonzero(starts)
    once = {key: value[first] if len(value) > 1 else value for key, value in own.items()}
    return once | {LOAD: len(first)}, np.cumsum(starts) - 1
