"""Drawing variables from their own laws, parents first."""

from typing import Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.numeric.arrays import Array, ranges
from symbayes.numeric.compiled.closures import Env, rank, rows
from symbayes.numeric.compiled.compiler import Compiler
from symbayes.numeric.targets.blocks import Block, Roots, Whole, each_point, sizes, tabulated
from symbayes.numeric.targets.space import Points, Space
from symbayes.numeric.targets.validity import Needs
from symbayes.terms.family import Variable
from symbayes.terms.tree import Term

BLURRED = 1e-9  # nearer than this to an end, a value no longer tells its coordinate


def draw(rng: Any, compiler: Compiler, variable: Variable, env: Env, count: int) -> Array:
    """One value for each point; NaN where NumPy will not take the parameters.

    Raises NotImplementedError if the family has no sampler.
    """
    law = variable.law
    size = (count, *sizes(compiler, tuple(size for _, size in variable.plates)))

    def value(term: Term) -> Array:
        if compiler.fixed(term) and all(
            index.name not in term.free for index, _ in variable.plates
        ):
            return compiler.constant(term)
        table = tabulated(compiler, variable, term)(env)
        return np.broadcast_to(table, size + table.shape[table.ndim - rank(term) :])

    try:
        found = np.asarray(law.family.draw(rng, law.args, value, size))
    except ModelError:
        raise
    except ValueError:
        if count == 1 or law.free.isdisjoint(env):
            return np.full(size + sizes(compiler, law.family.shape(law.args)), np.nan)
        halves = np.array_split(np.arange(count), 2)
        return np.concatenate([draw(rng, compiler, variable, rows(env, h), len(h)) for h in halves])
    return found if found.dtype.kind == "U" else found.astype(float)


class Prior:
    """The prior, as a law of smooth coordinates. Draws that miss the target's ranges are NaN.

    A block that has no sampler is spread over many orders of magnitude instead.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        # Of asinh(u), for those blocks.
        self.spreads = {b.name: 0.5 for b in space.blocks if isinstance(b, Roots)}

    def abandon_narrowed(self) -> None:
        """Spread the blocks whose range the conditions narrow: their priors seldom reach it."""
        self.spreads |= {b.name: 1.5 for b in self.space.blocks if b.domain != b.variable.domain}

    def draw(self, rng: Any, count: int) -> Array:
        u = np.zeros((count, self.space.size))
        lost = np.zeros(count, bool)

        def choose(block: Block, columns: slice, env: Env) -> Array:
            try:
                if block.name in self.spreads:
                    raise NotImplementedError
                values = draw(rng, self.space.compiler, block.variable, env, count)
                found = block.locate(values, env)
                if isinstance(block, Whole):
                    found = ranges.locate(found + rng.random(found.shape), 0.0, block.counts(env))
            except NotImplementedError:
                self.spreads[block.name] = 4.0 if block.reach(env) == ranges.FAR else 1.5
                found = np.sinh(rng.normal(0, self.spreads[block.name], (count, block.size)))
            found = found.reshape(count, block.size)
            missed = ~(np.abs(found) <= block.reach(env)).all(axis=1)
            lost[missed] = True
            u[:, columns] = np.where(missed[:, None], 0, found)
            return u[:, columns]

        env, _ = self.space.unfold(u, choose, smooth=True)
        u[lost | self._blurred(env)] = np.nan
        return u

    def _blurred(self, env: Env) -> Array:
        blurred = np.asarray(False)
        for name in (b.name for b in self.space.blocks if b.name not in self.spreads):
            if (name, "anchor") in env:
                near = np.abs(env[name, "offset"]) < BLURRED * np.abs(env[name, "anchor"])
                blurred = blurred | (each_point(near) > 0)
        return blurred

    def log(self, u: Array, points: Points) -> Array:
        total = np.zeros(len(u))
        for block, columns, prior in zip(
            self.space.blocks, self.space.columns, points.priors, strict=True
        ):
            if spread := self.spreads.get(block.name):
                z = np.arcsinh(u[:, columns])
                prior = each_point(
                    -((z / spread) ** 2) / 2 - np.log(np.cosh(z) * spread * np.sqrt(2 * np.pi))
                )
            total = total + prior
        return np.where(self._blurred(points.env) | np.isnan(total), -np.inf, total)


def check_laws(space: Space, likely: Array = None) -> Needs:
    """Refuse laws that go out of range under the prior, or at some likely smooth coordinates."""
    needs = Needs(space, space.target.unknowns).of_laws(space.target.variables)
    if needs.tests and not space.target.held:
        u = Prior(space).draw(np.random.default_rng(0), int(np.clip(1e6 / space.cost, 8, 500)))
        u = u if likely is None else np.vstack([u, likely])
        env = space.place(u[np.isfinite(u).all(axis=1)], smooth=True)[0]
        needs.check(env, space.allowed(env))
    return needs
