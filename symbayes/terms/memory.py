"""Trees and forms never change, and a derivation asks the same of them again and again."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

recent = lru_cache(maxsize=1000)  # what is kept lengthens each pause of the collector


@recent
def union(*sets: frozenset[Value]) -> frozenset[Value]:
    """The same few sets come up at every node, so they are shared."""
    return frozenset().union(*sets)


class remembered(Generic[Value]):
    """`cached_property` without the lock that makes it slow before Python 3.12."""

    def __init__(self, find: Callable[[Any], Value]) -> None:
        self.find, self.name = find, find.__name__

    def __get__(self, owner: Any, kind: type | None = None) -> Value:
        value = owner.__dict__[self.name] = self.find(owner)
        return value
