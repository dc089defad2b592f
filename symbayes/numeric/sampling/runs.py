"""The runs of one model: each is made when a question first needs it, and then kept."""

import zlib
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from symbayes.errors import ModelError
from symbayes.language.model import Declaration
from symbayes.numeric.arrays import Array
from symbayes.numeric.sampling.run import DRAWS, Lacking, Run
from symbayes.numeric.targets.target import Target
from symbayes.terms.tree import Term

Result = TypeVar("Result")


class Runs:
    def __init__(
        self, declaration: Declaration, seed: int, draws: int | None, rough: bool = False
    ) -> None:
        self.declaration, self.seed, self.draws, self.rough = declaration, seed, draws, rough
        self.used: list[Run] = []
        self._made: dict[tuple[Any, ...], Run] = {}

    def use(self, read: Callable[[Run], Result], given: tuple[Term, ...] | None = None) -> Result:
        """`read` of a run under the conditions, with as few unknowns as will do."""
        given = self.declaration.data if given is None else given
        wanted: tuple[str, ...] = ()
        while True:
            if (key := (given, wanted)) not in self._made:
                # Runs are independent, and each is the same whatever was asked before.
                stream = zlib.crc32(repr((list(map(str, given)), wanted)).encode())
                target = Target(self.declaration, given, wanted)
                self._made[key] = Run(target, (self.seed, stream), self.draws, self.rough)
            self.used.append(self._made[key])
            try:
                return read(self.used[-1])
            except Lacking as lacking:
                self.used.pop()
                if set(lacking.args) <= set(wanted):
                    raise ModelError(f"{lacking} cannot be drawn under these conditions") from None
                wanted = (*wanted, *lacking.args)

    def enlarged(self, run: Run) -> Run:
        """In place of the run in use, one with many more draws."""
        if run.seed not in self._made:
            self._made[run.seed] = run.enlarged(8 * DRAWS)
        self.used[-1] = self._made[run.seed]
        return self.used[-1]


@np.errstate(all="ignore")
def rough_draws(declaration: Declaration, term: Term) -> tuple[Array, Array]:
    """A few weighted values that are not checked, for quadrature to start from."""
    return Runs(declaration, 0, None, rough=True).use(lambda run: (run.numbers(term), run.weights))
