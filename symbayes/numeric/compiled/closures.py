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


def distinct(env: Env, names: Collection[str], scattered: bool = False) -> tuple[Env, Array]:
    """One point for each value that these names have, and which of them every point is like.

    Unless they are `scattered`, only neighbours are compared, which suits outer coordinates.
    """
    own = rows(env, slice(None), names)
    count = own.pop(LOAD)
    varying = {key: value for key, value in own.items() if len(value) > 1}
    columns = [column for value in varying.values() for column in value.reshape(count, -1).T]
    order = np.lexsort(columns) if scattered and columns else np.arange(count)
    starts = np.arange(count) == 0
    for column in (column[order] for column in columns):
        starts[1:] |= column[1:] != column[:-1]
    which = np.empty(count, np.intp)
    which[order] = np.cumsum(starts) - 1
    return own | rows(varying, order[starts]), which
