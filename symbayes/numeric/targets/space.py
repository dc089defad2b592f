"""A target as a log-density of free coordinates."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from symbayes.numeric.arrays import EPSILON, Array, ranges
from symbayes.numeric.compiled.closures import LOAD, Closure, Env
from symbayes.numeric.compiled.compiler import Compiler
from symbayes.numeric.compiled.logs import logarithm, pushed
from symbayes.numeric.targets.blocks import Block, Whole, block, each_point
from symbayes.numeric.targets.factors import Factor, density
from symbayes.numeric.targets.solving import linear
from symbayes.numeric.targets.target import Target
from symbayes.terms.evaluate import Summary
from symbayes.terms.family import Variable
from symbayes.terms.functions import absolute, minimum
from symbayes.terms.loops import closed
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Add, Bind, Call, Range, Term, add
from symbayes.terms.valuation import Insufficient

POINTS = 4096  # evaluated at once
LOST = 1e-3  # rounding at which a log-density no longer means anything


class Points(NamedTuple):
    """`log` leaves out the space's constant; `noise` is the rounding error in it."""

    env: Env
    log: Array
    noise: Array
    priors: list[Array]  # the log-density of each block's coordinates, given those before


class Space:
    """A row of coordinates has the held values, and then each block's.

    With `smooth`, a count k is any real coordinate whose image lies in [k, k + 1).
    """

    def __init__(self, target: Target) -> None:
        self.target = target
        self.compiler = compiler = Compiler(target.values)
        self.blocks = [block(unknown, compiler) for unknown in target.unknowns.values()]
        starts = list(accumulate((b.size for b in self.blocks), initial=len(target.held)))
        self.columns = [slice(*pair) for pair in zip(starts, starts[1:], strict=False)]
        self.size = starts[-1]
        wholes = (b.whole for b in self.blocks for _ in range(b.size))
        self.real = np.array([True] * len(target.held) + [not whole for whole in wholes], bool)

        self.complete = True  # false if summaries leave the constant unknown
        self.constant, self.constant_noise = 0.0, 0.0
        self._priors = [self._compiled(density(b.variable)[:1]) for b in self.blocks]
        self._likelihood = self._compiled([f for f in target.factors if not f.condition])[0]
        conditions = [closed("all", f.loops, f.condition) for f in target.factors if f.condition]
        # That summaries allow the sample's support was checked when they were given.
        conditions = [c for c in conditions if not (compiler.fixed(c) and self.summarised(c))]
        self._cancelled = [
            compiler(loss)
            for b in self.blocks
            if not b.sample
            for loss in _cancellations(b.variable)
        ]
        self.allowed = compiler(Call("and", tuple(conditions)))
        spans = (b.domain for b in self.blocks if isinstance(b.domain, Range) and not b.whole)
        needs = (*conditions, *(span.low < span.high for span in spans))
        if not all(
            compiler.constant(need).all()
            for need in needs
            if compiler.fixed(need) and not self.summarised(need)
        ):
            self.constant = -np.inf
        self.cost = 10 + sum(compiler.extents)  # of one point, roughly

    def summarised(self, term: Term) -> bool:
        return any(isinstance(self.target.values.get(name), Summary) for name in term.free)

    def _compiled(self, factors: list[Factor]) -> tuple[list[Closure], float]:
        """The summands of the logarithm that vary, and the sum of the others."""
        unknowns = {*self.target.unknowns, *self.target.held}
        parts = [p for f in factors for log in logarithm(f.whole) for p in pushed(log, unknowns)]
        constants = []
        for part in filter(self.compiler.fixed, parts):
            with suppress(Insufficient):
                constants.append(self.compiler.constant(part).item())
        varying = [self.compiler(part) for part in parts if not self.compiler.fixed(part)]
        self.complete &= len(constants) + len(varying) == len(parts)
        self.constant += sum(constants)
        self.constant_noise += EPSILON * sum(map(abs, constants))
        return varying, sum(constants)

    def unfold(
        self,
        held: Array,
        choose: Callable[[Block, slice, Env], Array],
        smooth: bool,
        blocks: int | None = None,
    ) -> tuple[Env, list[Array]]:
        """The values and Jacobians, with each block's coordinates chosen given those before."""
        env: Env = {LOAD: max(len(held), 1), **dict(zip(self.target.held, held.T, strict=False))}
        slopes = []
        for b, columns in zip(self.blocks[:blocks], self.columns, strict=False):
            u = choose(b, columns, env).reshape(len(held), *b.shape)
            slope: Array = 0.0
            if smooth:
                slope = np.where(np.abs(u) <= b.reach(env), 0.0, -np.inf)
                if isinstance(b, Whole):
                    spread = ranges.place(u, 0.0, b.counts(env))
                    u, slope = np.floor(spread.x), slope + spread.log_jacobian
                slope = each_point(slope)
            slopes.append(slope + b.place(u, env))
        return env, slopes

    def place(self, u: Array, smooth: bool, blocks: int | None = None) -> tuple[Env, list[Array]]:
        return self.unfold(u, lambda _, columns, env: u[:, columns], smooth, blocks)

    def __call__(self, u: Array, smooth: bool) -> Points:
        env, slopes = self.place(u, smooth)
        size = sum((b.rounding(env) for b in self.blocks), np.zeros(len(u)))

        def total(parts: list[Closure], start: Array) -> Array:
            for part in parts:
                value = part(env)
                start = start + value
                np.add(size, np.abs(value), out=size)
            return start

        own = [total(parts, s) for (parts, _), s in zip(self._priors, slopes, strict=True)]
        log = total(self._likelihood, sum(own, np.zeros(len(u))))
        noise = EPSILON * sum((loss(env) for loss in self._cancelled), size)
        # Where huge parts cancel, what is left is rounding, and must not pass for a peak.
        # What is cut off there is unknown, so the error grows steeply just before.
        log = np.where(noise < LOST, log, log - noise / LOST)
        log = np.where(self.allowed(env) & (log < np.inf), log, -np.inf)
        priors = [prior + constant for prior, (_, constant) in zip(own, self._priors, strict=True)]
        return Points(env, log, np.fmin(noise + 10 * (noise / LOST) ** 4, 10.0), priors)


def _cancellations(variable: Variable) -> Iterator[Term]:
    """How much a typed formula magnifies rounding, where a difference may vanish at a pole."""
    for formula in (arg for arg in variable.law.args if isinstance(arg, Bind)):
        x = variable.symbol
        for node in add(*logarithm(substitute(formula.body, {formula.var.name: x}))).walk():
            match node:
                case Call("logabs" | "log 1-", (*_, Add(terms) as whole)) if not linear(whole, x):
                    yield minimum(add(*map(absolute, terms)) / absolute(whole), 10**17)


def in_chunks(
    function: Callable[[slice], tuple[Array, ...]], count: int, size: int = POINTS
) -> list[Array]:
    """The arrays that a function gives for windows of the points, joined."""
    found = [function(slice(start, start + size)) for start in range(0, max(count, 1), size)]
    return [np.concatenate(parts) for parts in zip(*found, strict=True)]
