"""Quadrature over a whole space, one coordinate inside another."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from symbayes.errors import ModelError
from symbayes.numeric.arrays import EPSILON, Array
from symbayes.numeric.arrays.integrals import Line, at_poles, over_integers, over_line
from symbayes.numeric.arrays.panels import Integrand, Mass
from symbayes.numeric.arrays.peaks import peaks
from symbayes.numeric.arrays.ranges import halfway
from symbayes.numeric.arrays.roots import GRID, zeros_along
from symbayes.numeric.arrays.trapezoids import Trapezoids, over_smooth_line
from symbayes.numeric.arrays.weights import resampled
from symbayes.numeric.compiled.closures import Closure, Env
from symbayes.numeric.compiled.switches import denominators, switches, unmarked
from symbayes.numeric.integration.guide import Around, Guide
from symbayes.numeric.questions import not_words
from symbayes.numeric.sampling.forward import check_laws
from symbayes.numeric.targets.blocks import Whole
from symbayes.numeric.targets.space import Space, in_chunks
from symbayes.numeric.targets.target import Target
from symbayes.numeric.targets.validity import Needs
from symbayes.terms import tree as t
from symbayes.terms.loops import Loops, closed
from symbayes.terms.numbers import TooLarge
from symbayes.terms.tree import Term

CONTINUOUS = 3  # the most continuous coordinates
LATTICE = 24  # the most discrete ones
WORK = 6e8  # of one integral, in the units of `Space.cost`
POINTS = (1e6, 1e6, 4e6, 3e7)  # by dimension: more than a sound integrand needs
LANDMARKS = 300  # the most peaks of a sample's mixtures that are marked, in one dimension
ENDLESS = 1e-9  # the share of an integral whose tails may fail to fall, by rounding
UNSURE = 0.02  # a relative error that leaves no digit
AT_ONCE = 1024  # inner integrals
RAY = np.sinh(np.linspace(-12, 12, 241))  # where other peaks are looked for
WAVES = (4001, 201)  # points at which jumps that recur are looked for, in one dimension and more


class Exhausted(ModelError):
    """The work of one integral has run far past its allowance."""


class Rule(NamedTuple):
    """Points with weights that sum to 1; and the same with each coordinate's step doubled."""

    env: Env
    weights: Array
    coarser: Array


class Integral:
    """The mass of a target, and of statistics under it."""

    def __init__(self, target: Target, around: Around = None) -> None:
        target.scales_first()
        self.target = target
        self.space = space = Space(target)
        self.guide = Guide(space, around)
        self.first = len(target.held)
        self.owners = [k for k, block in enumerate(space.blocks) for _ in range(block.size)]
        self.dimension = int(space.real[self.first :].sum())
        if self.dimension > CONTINUOUS or len(self.owners) - self.dimension > LATTICE:
            limit = f"{CONTINUOUS} continuous and {LATTICE} discrete"
            has = f"{self.dimension} and {len(self.owners) - self.dimension}"
            cause = f"quadrature takes up to {limit} unknowns, and this needs {has}; simulate it"
            raise TooLarge(cause, file=target.declaration.file)
        lattice = len(self.owners) - self.dimension
        self.points = min(POINTS[self.dimension] * 100.0**lattice, POINTS[-1])
        self.needs = check_laws(space)
        self._affordable = 0.0  # the finest tolerance, once it is known

    def __call__(
        self, tolerance: float, statistic: Term = t.ONE, held: Array = None, floor: Array = -np.inf
    ) -> Mass:
        """One integral for each row of held values, without the space's constant.

        Each is found to `tolerance` times itself or e^floor.
        """
        held = np.zeros((1, 0)) if held is None else held
        if self.space.constant == -np.inf:
            return Mass(np.full(len(held), -np.inf), *np.zeros((3, len(held))))
        # The errors that inner integrals reach lie well below what is asked of them.
        tolerance = max(tolerance, 1e-12 if self.dimension > 2 else 0, self._affordable)
        fine = _Pass(self, statistic, tolerance)
        if self._affordable or self.dimension < 2 or self.space.cost * 1e3**self.dimension < WORK:
            return fine.run(held, floor)
        if len(fine.smooth) == self.dimension and not (fine.switches or self.guide.summits):
            fine.allowance /= 2
            with suppress(Exhausted):
                if (found := fine.run(held, floor)) and fine.budget.left > 0:
                    return found
        # A rough pass first tells how fine a one can be afforded.
        rough = _Pass(self, statistic, max(tolerance, 1e-4))
        found, spent = rough.run(held, floor), 1 - rough.budget.left / rough.allowance
        self._affordable = 1e-14 if spent < 0.1 else 1e-8 if spent < 0.3 else 1e-4
        if max(tolerance, self._affordable) >= rough.tolerance or found.endless.max() > ENDLESS:
            return found
        finer = self(tolerance, statistic, held, floor)
        return finer if (finer.error <= found.error).all() else found

    def rule(self, tolerance: float, total: Mass) -> Rule | None:
        """Trapezoids that give the total, to be used again for many smooth, bounded statistics."""
        return _Pass(self, t.ONE, tolerance).rule(total)

    def in_logs(self, total: Mass) -> tuple[Array, Array]:
        """The logarithm of each mass with the space's constant, and the error of that."""
        value = np.where(total.endless > ENDLESS, np.inf, total.log + self.space.constant)
        error = total.error + self.space.constant_noise + EPSILON * (4 + np.abs(total.log))
        return np.fmax(value, -np.inf), np.where(np.isfinite(value), error, 0.0)

    def logs(
        self, tolerance: float, held: Array = None, floor: Array = -np.inf
    ) -> tuple[Array, Array]:
        return self.in_logs(self(tolerance, held=held, floor=floor - self.space.constant))


class _Pass:
    def __init__(self, integral: Integral, statistic: Term, tolerance: float) -> None:
        self.integral, self.space, self.tolerance = integral, integral.space, tolerance
        self.term, self.statistic = statistic, integral.space.compiler(statistic)
        self.size = integral.space.compiler.log(statistic)
        middle = self.space.place(np.zeros((1, self.space.size)), smooth=False)[0]
        not_words(statistic, self.statistic(middle))
        self.budget = self.space.compiler.budget
        self.allowance = min(WORK, self.space.cost * integral.points)
        self.best = (-np.inf, np.zeros((0, self.space.size)))
        self.wavy: set[int] = set()  # the blocks with a periodic switch
        self.switches = self._find_switches()
        self.poles = self._find_poles()
        self.smooth = self._find_smooth() if integral.guide.usable else set()

    def _find_switches(self) -> dict[int, list[Closure]]:
        """For each block, what changes sign at a jump or kink that no later block moves."""
        space, target = self.space, self.space.target
        terms = [self.term, *(factor.whole for factor in target.factors)]
        for block in space.blocks:
            law, x = block.variable.law, block.variable.entry
            terms += [
                block.domain,
                closed("product", block.variable.loops, law.family.density(law.args, x)),
            ]
        found: dict[int, list[Closure]] = {}
        for loops, switch in dict.fromkeys(switches(t.Array(tuple(terms)))):
            loops = tuple(loop for loop in loops if loop[0].name in switch.free)
            most = LANDMARKS / 30 ** (self.integral.dimension - 1)
            # Over a range that moves with the unknowns there is no table to follow.
            members = self._members(loops) if loops else 1
            if members == np.inf or (unmarked(switch) != switch and members > most):
                continue
            table = closed("function", loops, unmarked(switch))
            if (last := self._moved_by(table)) is not None:
                found.setdefault(last, []).append(space.compiler(table))
                self.wavy.update([last] * table.has("sin", "cos"))
        return found

    def _find_poles(self) -> dict[int, list[Closure]]:
        """The same for the statistic's denominators."""
        found: dict[int, list[Closure]] = {}
        for part in dict.fromkeys(denominators(self.term)):
            if (last := self._moved_by(part)) is not None:
                found.setdefault(last, []).append(self.space.compiler(part))
        return found

    def _moved_by(self, term: Term) -> int | None:
        """The last block on which a term depends, if that is continuous."""
        blocks, target = self.space.blocks, self.space.target
        last = max((k for k, b in enumerate(blocks) if b.name in term.free), default=None)
        known = term.free <= {*target.values, *target.unknowns, *target.held}
        return None if last is None or not known or blocks[last].whole or term.has("inf") else last

    def _members(self, loops: Loops) -> float:
        count, compiler = closed("sum", loops, t.ONE), self.space.compiler
        return compiler.constant(count).item() if compiler.fixed(count) else np.inf

    def run(self, held: Array, floor: Array) -> Mass:
        floor = least = floor + np.zeros(len(held))
        self.budget.left = self.allowance = self.allowance * max(len(held), 1)
        if self.integral.guide.usable and not self.integral.first:
            cloud = self.integral.guide.cloud
            values = np.abs(self.statistic(self.space.place(cloud.u, smooth=False)[0]))
            typical = np.nan_to_num(
                np.log(np.sum(cloud.weights * values)), nan=-30, neginf=-30, posinf=0
            )
            floor = np.maximum(least, cloud.log_mass + typical)
        found = self._level(held, floor)
        if (low := np.maximum(found.log, least) < floor - 3).any():
            found = self._level(held, np.where(low, np.maximum(found.log, floor - 1e3), floor))
        return self._checked(found)

    def rule(self, total: Mass) -> Rule | None:
        if self.switches or len(self.smooth) < max(self.space.size, 1):
            return None
        u, weights, factors = np.zeros((1, 0)), np.ones(1), np.zeros((1, 0))
        self.budget.left = self.allowance
        for _ in range(self.space.size):
            floor = total.log - np.log(weights * len(u))
            found = Trapezoids(self._inner(u), self._line(u), floor, self.tolerance, self.budget)
            owner, x, weight, factor = found.nodes
            if not len(owner):
                return None
            u, factors = np.column_stack([u[owner], x]), np.column_stack([factors[owner], factor])
            weights = weights[owner] * weight
        weights *= np.exp(self._at(u).log - total.log)
        if not abs(weights.sum() - 1) < total.error[0] + 10 * self.tolerance:
            return None
        kept = weights > self.tolerance / len(u)
        env = self.space.place(u[kept], False)[0]
        return Rule(env, weights[kept], (weights * factors.T)[:, kept])

    def _find_smooth(self) -> set[int]:
        """The coordinates along which, from some typical points, one peak is all that counts,
        and the integrand still falls at the far ends, however low it is.
        """
        integral, space, smooth = self.integral, self.space, set()
        typical = integral.guide.cloud.u[resampled(integral.guide.cloud.weights, 4)]
        self.budget.left = self.allowance
        for k, number in enumerate(integral.owners, integral.first):
            if space.blocks[number].whole:
                continue
            reach, _, scale, *_ = self._line(typical[:, :k])
            u = np.repeat(typical[:, None], len(RAY) + 4, axis=1)
            u[..., 4:, k] = np.clip(u[..., 4:, k] + scale * RAY, -reach, reach)
            u[..., :4, k] = -reach, reach, -halfway(reach), halfway(reach)
            logs = self._at(u.reshape(-1, space.size)).log.reshape(len(u), -1)
            ray = space(u[:, 4:].reshape(-1, space.size), smooth=False).log.reshape(len(u), -1)
            level = logs[:, :2] > logs[:, 2:4] - 30 - np.log(reach / halfway(reach))
            # A statistic may vanish at a point, but must not raise a second hill.
            high = logs[:, 4:] > logs[:, 4:].max(axis=1, keepdims=True) + np.log(self.tolerance)
            hills = np.diff(high[:, 1:] | high[:, :-1], prepend=False, append=False).sum(axis=1) / 2
            if not (level.any() or (peaks(ray, 50) > 1).any() or (hills > 1).any()):
                smooth.add(k)
        return smooth

    def _checked(self, found: Mass) -> Mass:
        if len(self.best[1]):
            self.integral.needs.check(self.space.place(self.best[1], smooth=False)[0])
        return found

    def _at(self, u: Array) -> Mass:
        return Mass(*in_chunks(lambda window: self._values(u[window]), len(u)))

    def _values(self, u: Array) -> Mass:
        self.budget.left -= len(u) * self.space.cost
        if self.budget.left < -2 * self.allowance:
            cause = "the quadrature does not converge within its limit of work; simulate it instead"
            raise Exhausted(cause)
        points = self.space(u, smooth=False)
        log = points.log
        if len(u) and log[top := log.argmax()] > self.best[0]:
            self.best = log[top], u[top : top + 1]
        share, noise = np.ones(len(u)), points.noise + EPSILON
        if self.term != t.ONE:
            value, size = (
                np.broadcast_to(f(points.env), log.shape) for f in (self.statistic, self.size)
            )
            unknown = ~(size < np.inf) | np.isnan(value)
            # A pole at a value of a count matters however unlikely that is.
            depth = np.where((size == np.inf) & (self.integral.dimension == 0), 600, 30)
            if (counts := unknown & (log > self.best[0] - depth)).any():
                Needs(self.space, points.env).of_term(self.term).check(points.env, counts)
                raise ModelError("that mean does not exist, or is too large for a float")
            log, share = np.where(unknown, -np.inf, log + size), np.where(value < 0, -1.0, 1.0)
            # Beyond this the statistic may overflow, and what is dropped there is unknown.
            noise = noise + 10 * (size > 650)
        return Mass(log, share, noise, np.zeros(len(u)))

    def _level(self, before: Array, floor: Array) -> Mass:
        """The integral over the remaining coordinates, for each row of those before."""
        if before.shape[1] == self.space.size:
            return self._at(before)
        return Mass(*in_chunks(lambda w: self._along(before[w], floor[w]), len(before), AT_ONCE))

    def _padded(self, before: Array) -> Array:
        return np.hstack([before, np.zeros((len(before), self.space.size - before.shape[1]))])

    def _inner(self, before: Array) -> Integrand:
        return lambda owner, u, floor: self._level(np.column_stack([before[owner], u]), floor - 2)

    def _line(self, before: Array) -> Line:
        """The next coordinate, for each row of those before."""
        column, integral = before.shape[1], self.integral
        number, hint = integral.owners[column - integral.first], integral.guide.hints[column]
        env = self.space.place(self._padded(before), False, number)[0]
        reach, tops = (
            self.space.blocks[number].reach(env),
            integral.guide.tops(before, self.tolerance),
        )
        return Line(reach, hint.given(before), hint.scale, tops=tops)

    def _along(self, before: Array, floor: Array) -> Mass:
        column, space, inner = before.shape[1], self.space, self._inner(before)
        number = self.integral.owners[column - self.integral.first]
        if isinstance(block := space.blocks[number], Whole):
            env = space.place(self._padded(before), False, number)[0]
            counts = np.broadcast_to(block.counts(env), (len(before), *block.shape))
            own = counts.reshape(len(before), -1)[:, column - space.columns[number].start]
            return over_integers(inner, np.nan_to_num(own), floor, self.tolerance, self.budget)
        line = self._line(before)
        breaks, poles = (self._zeros(among, before, line) for among in (self.switches, self.poles))
        plain = column in self.smooth and not any(z is not None and z.size for z in (breaks, poles))
        rule = over_smooth_line if plain else over_line
        found = rule(inner, line._replace(breaks=breaks), floor, self.tolerance, self.budget)
        if poles is None:
            return found
        return found._replace(endless=np.maximum(found.endless, at_poles(inner, poles, line.scale)))

    def _zeros(self, among: dict[int, list[Closure]], before: Array, line: Line) -> Array:
        number = self.integral.owners[before.shape[1] - self.integral.first]
        if not (parts := among.get(number)):
            return None

        def switch(owner: Array, u: Array) -> Array:
            env = self.space.place(
                self._padded(np.column_stack([before[owner], u])), False, number + 1
            )[0]
            self.budget.left -= 5 * len(u)
            return np.vstack([part(env).reshape(len(u), -1).T for part in parts])

        count = WAVES[self.integral.dimension > 1] if number in self.wavy else GRID
        return zeros_along(switch, line.centre, line.scale, line.reach, count, len(parts) > 1)
