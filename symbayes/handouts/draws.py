"""The random numbers of an exercise sheet."""

from collections.abc import Sequence
from fractions import Fraction
from random import Random
from typing import Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.handouts.numbers import fraction
from symbayes.language.queries import expression
from symbayes.terms.evaluate import evaluate
from symbayes.terms.tree import Law

MAX_SAMPLE = 10**6


class Rejected(ModelError):
    """These numbers make a poor exercise, or an impossible one."""


class Draws:
    """`made` lists what was drawn; two sheets are the same if their lists are."""

    def __init__(self, seed: str) -> None:
        self._random = Random(seed)
        self.made: list[str] = []

    def _index(self, count: int) -> int:
        # random() is the one method whose stream Python promises to keep.
        return int(Fraction(self._random.random()) * count)

    def _noted(self, value: Any) -> Any:
        self.made.append(repr(value))
        return value

    def draw(self, low: Any, high: Any, step: Any = 1) -> int | Fraction:
        low, high, step = map(fraction, (low, high, step))
        if step <= 0:
            raise ModelError("the step of a draw must be positive")
        if high < low:  # an end may come from an earlier draw
            raise Rejected(f"there is no number from {low} to {high}")
        value = low + step * self._index((high - low) // step + 1)
        return self._noted(int(value) if value.denominator == 1 else value)

    def pick(self, options: Sequence[Any]) -> Any:
        if not options:
            raise ModelError("there is nothing to pick from")
        return self._noted(options[self._index(len(options))])

    def sample(self, law: str, size: int, decimals: int = 2, seed: int | None = None) -> list[Any]:
        """Data from a law. With a `seed` they are the same on every sheet."""
        found = expression(law)
        if not isinstance(found, Law) or found.free or found.family.shape(found.args):
            raise ModelError(f"a sample needs a law of one number, such as Poisson(3); not {law}")
        if not 0 <= size <= MAX_SAMPLE:
            raise ModelError(f"a sample has from 0 to {MAX_SAMPLE} values")
        for condition in found.family.conditions(found.args):
            if not evaluate(condition, {}):
                raise ModelError(f"{found} needs {condition}")
        rng = np.random.default_rng(self._index(2**53) if seed is None else seed)
        try:
            drawn = found.family.draw(
                rng, found.args, lambda term: np.array(evaluate(term, {}), float), (size,)
            )
        except NotImplementedError:
            raise ModelError(f"{found.family.name} cannot be sampled directly") from None
        whole = found.family.discrete(found.args) and all(drawn % 1 == 0)
        values = (drawn.astype(int) if whole else drawn.round(decimals)).tolist()
        return self._noted(values) if seed is None else values

    def require(self, condition: Any) -> None:
        if not condition:
            raise Rejected("what is required here does not hold")
