"""One trusted set of weighted draws from a model, under some conditions."""

import zlib
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.numeric.arrays import Array
from symbayes.numeric.arrays.operations import entry
from symbayes.numeric.arrays.ranges import DEPTH, FAR
from symbayes.numeric.arrays.weights import effective, quantiles
from symbayes.numeric.compiled.closures import Env, rank, rows
from symbayes.numeric.compiled.logs import logarithm
from symbayes.numeric.questions import not_words, scalars
from symbayes.numeric.sampling.forward import check_laws, draw
from symbayes.numeric.sampling.importance import Cloud, Sampler
from symbayes.numeric.targets.blocks import each_point, sizes, tabulated
from symbayes.numeric.targets.space import Space, in_chunks
from symbayes.numeric.targets.target import Target, Unknown
from symbayes.numeric.targets.validity import Needs
from symbayes.terms.family import inside
from symbayes.terms.functions import both
from symbayes.terms.loops import closed
from symbayes.terms.substitution import randoms, substitute
from symbayes.terms.tree import Bind, Density, Law, Term, add

DRAWS = 20_000
WIDEST = 45  # in the logarithm of an unknown
FEWEST = 100  # effective draws that can be trusted


class Lacking(Exception):
    """A variable that a run can give only if it is among the target's unknowns."""


class Impossible(ModelError):
    """Not one draw had any weight."""


class Run:
    """Without a number of draws, it takes more until a tenth of the usual number are effective."""

    def __init__(
        self, target: Target, seed: tuple[int, ...], draws: int | None, rough: bool
    ) -> None:
        self.target, self.seed, self.space = target, seed, Space(target)
        self.sampler = sampler = Sampler(self.space, np.random.default_rng(seed))
        if not self.space.constant > -np.inf:
            raise Impossible(target.impossible)
        pilot = sampler.adapt()
        check_laws(self.space, pilot.u[np.argsort(pilot.weights)[-64:]])
        if not len(pilot.u):
            raise Impossible("no draw fits the data: they are impossible, or too rare to simulate")
        sampler.scout(pilot)
        if rough:
            self.cloud = sampler.cloud(2000)
            return
        if name := sampler.endless(pilot):
            raise target.declaration.error(f"{target.improper} over {name}")
        self.cloud = sampler.cloud(draws or min(DRAWS, max(sampler.most // 4, 2000)))
        while not draws and self._thin():
            if self.cloud.drawn <= 4 * DRAWS:
                sampler.improve(self.cloud)
            elif self.effective < FEWEST / 4:
                break
            self.cloud = sampler.cloud(min(4 * self.cloud.drawn, sampler.most))
        self._trust(self.cloud)

    @property
    def weights(self) -> Array:
        return self.cloud.weights

    @property
    def effective(self) -> float:
        return float(effective(self.weights)) if len(self.weights) else 0.0

    def _thin(self) -> bool:
        """Whether more draws are needed, and can be had."""
        usual = min(DRAWS, self.cloud.drawn)
        few = self.effective < usual / 10 or self.weights.max() > 50 / usual
        return few and self.cloud.drawn < self.sampler.most

    def _trust(self, cloud: Cloud) -> None:
        doubt = "the simulation cannot be trusted"
        bare = [b for b in self.space.blocks if not b.variable.law.family.normalised]
        if bare:
            doubt += " (is the posterior improper?)"
        if self.effective < FEWEST or cloud.weights.max() > 0.03:
            cause = f"{doubt}: its {cloud.drawn} draws are worth only {self.effective:.0f}"
            raise self.target.declaration.error(cause)
        heavy = np.argsort(cloud.weights)[-500:]
        if np.average(self.space(cloud.u[heavy], True).noise, weights=cloud.weights[heavy]) > 1e-3:
            raise self.target.declaration.error(f"{doubt}: its density is lost in rounding")
        for block, columns in zip(self.space.blocks, self.space.columns, strict=True):
            if block in bare:
                u = cloud.u[:, columns.start]
                logs = u if block.reach(self.env) == DEPTH else np.arcsinh(u)
                # Nothing bounds a bare kernel, and such a spread is how a level ridge shows.
                if np.ptp(quantiles(logs, cloud.weights, [0.01, 0.99])) > WIDEST:
                    raise self.target.declaration.error(f"{doubt}: {block.name} has no scale")
            edge = 0.8 * DEPTH if block.reach(self.env) == DEPTH else FAR**0.8
            if cloud.weights @ (np.abs(cloud.u[:, columns]) > edge).any(axis=1) > 1e-4:
                cause = f"{doubt}: {block.name} has mass beyond the range of floating point"
                raise self.target.declaration.error(cause)

    def enlarged(self, count: int) -> "Run":
        """A run with the same proposal and so many draws, or as many as it may have."""
        other = copy(self)
        other.__dict__.pop("env", None)
        self.sampler.rng = np.random.default_rng((*self.seed, 0, count))
        other.cloud = self.sampler.cloud(min(count, self.sampler.most))
        other._trust(other.cloud)
        return other

    @cached_property
    def env(self) -> Env:
        return self.space.place(self.cloud.u, smooth=True)[0]

    def provide(self, names: Iterable[str]) -> None:
        """Draw the variables on which nothing that is given depends."""
        joint = self.target.declaration.joint
        present = {variable.name for variable in self.target.variables}
        for variable in joint.ancestors(names):
            if variable.name in present or variable.name in self.env:
                continue
            self.target.require(variable.factor)
            law = substitute(variable.law, self.target.solved)
            assert isinstance(law, Law)
            self._expect(law.free & present)
            self._check(Needs(self.space, self.env).of_laws([variable]))
            rng = self._stream(variable.name)
            try:
                values = draw(
                    rng,
                    self.space.compiler,
                    replace(variable, law=law),
                    self.env,
                    len(self.weights),
                )
            except NotImplementedError:
                raise Lacking(variable.name) from None
            self.env[variable.name] = values

    def _stream(self, name: str) -> Any:
        """Its own for each variable, so that an answer does not depend on those before it."""
        return np.random.default_rng((*self.seed, zlib.crc32(name.encode())))

    def _restore(self, name: str) -> None:
        """Draw a variable that was integrated out, given everything else."""
        unknown, (loops, total) = self.target.integrated[name]
        assert isinstance(total, Bind)
        self._expect(closed("function", loops, total).free)
        if isinstance(total.body, Density):
            self.env[name] = self._by_rejection(unknown)
            return
        loops = (*loops, (total.var, total.domain))
        logs, values = (
            self.space.compiler(closed("function", loops, body))
            for body in (add(*logarithm(total.body)), total.var)
        )
        rng = self._stream(name)

        def chunk(window: slice) -> tuple[Array]:
            env = rows(self.env, window)
            table = np.fmax(logs(env), -np.inf)
            count = len(self.weights[window])
            best = (table + rng.gumbel(size=(count, *table.shape[1:]))).argmax(axis=-1)
            return (entry(values(env), 1, [best + 1]),)

        self.env[name] = in_chunks(chunk, len(self.weights), 256)[0]

    def _by_rejection(self, unknown: Unknown) -> Array:
        """A censored variable, by drawing again whatever falls outside its range."""
        variable, compiler, rng = (
            unknown.variable,
            self.space.compiler,
            self._stream(unknown.variable.name),
        )
        fits = tabulated(
            compiler, variable, both(*inside(variable.entry, unknown.domain, False, True))
        )
        found = np.full((len(self.weights), *sizes(compiler, variable.symbol.shape)), np.nan)
        left, work = np.arange(len(found)), 0
        while self.weights[left].sum() > 1e-10:
            env = rows(self.env, left)
            if (work := work + len(left) + 200) > 50 * len(found) + 10**5:
                raise Lacking(variable.name)
            try:
                new = draw(rng, compiler, variable, env, len(left))
            except NotImplementedError:
                raise Lacking(variable.name) from None
            found[left] = np.where(
                np.isnan(found[left]) & fits(env | {variable.name: new}), new, found[left]
            )
            left = left[each_point(np.isnan(found[left])) > 0]
        return found

    def _check(self, needs: Needs) -> None:
        if needs.tests:
            needs.check(
                rows(self.env, np.flatnonzero(self.weights > 0.01 / self.cloud.drawn)[:2000])
            )

    def _expect(self, names: Iterable[str]) -> None:
        for name in sorted(names):
            if name in self.env or name in self.target.values:
                continue
            if name not in self.target.integrated:
                raise Lacking(name)
            self._restore(name)

    def values(self, term: Term) -> Array:
        """A term about the random variables, at each draw."""
        self.provide(randoms(term))
        written, count = self.target.written(term), len(self.weights)
        self.target.require(written)
        self._expect(written.free)
        self._check(Needs(self.space, self.env).of_term(written))
        closure = self.space.compiler(written)

        def chunk(window: slice) -> tuple[Array]:
            found = np.asarray(closure(rows(self.env, window, written.free)))
            member = found.shape[found.ndim - rank(written) :]
            return (np.broadcast_to(found, (len(range(count)[window]), *member)),)

        return in_chunks(chunk, count)[0]

    def numbers(self, term: Term) -> Array:
        """The same, of what must be a single number."""
        scalars(term)
        return not_words(term, self.values(term)).astype(float)
