"""The relative belief updating ratio R(x, x0) = Z_x / Z_x0, by quadrature.

Z_x is the evidence with the parameter held at x and the other unknowns integrated out.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import numpy as np

from symbayes.errors import ModelError, suggestion
from symbayes.language.model import Declaration
from symbayes.numeric.arrays import EPSILON, Array
from symbayes.numeric.arrays.roots import Measured, crossing
from symbayes.numeric.arrays.weights import quantiles
from symbayes.numeric.integration.densities import Along
from symbayes.numeric.integration.nested import UNSURE
from symbayes.numeric.integration.posterior import relevant, tolerance
from symbayes.numeric.marginal.law import Marginal
from symbayes.numeric.measured import Quadrature
from symbayes.numeric.questions import scalars
from symbayes.numeric.sampling.runs import rough_draws
from symbayes.numeric.targets.space import Space
from symbayes.numeric.targets.target import Target, is_continuous
from symbayes.numeric.targets.validity import meaningful
from symbayes.terms.substitution import randoms
from symbayes.terms.tree import Random, Term

LEVELS = (-1, -3, -5, -7)
AT_ONCE = 64  # points
# The log of Z at some points, up to a constant, and its error.
Source = Callable[[Array], tuple[Array, Array]]


def dependence(declaration: Declaration, name: str) -> str | None:
    """Why the priors of a parameter and of the nuisance parameters may not be independent."""
    joint = declaration.joint
    if name not in joint.variables:
        return f"{name} is a function of other unknowns, and has no prior of its own"
    if parents := sorted(joint.variables[name].law.free & joint.variables.keys()):
        return f"the prior of {name} depends on {', '.join(parents)}"
    seen = {n for condition in declaration.data for n in randoms(condition)}
    # What enters an observed quantity or a censoring is part of the data, not a parameter.
    data = seen.union(*(joint.derived[n].free for n in seen & joint.derived.keys()))
    for variable in joint.ancestors(seen):
        if variable.name not in data and variable.name != name and name in variable.law.free:
            return f"the prior of {variable.name} depends on {name}"
    return None


def _by_formula(declaration: Declaration, name: str, formula: Term) -> Source:
    space = Space(Target(declaration, declaration.data, held=(name,)))
    log = space.compiler.log(formula)

    def source(points: Array) -> tuple[Array, Array]:
        logs = np.where(meaningful(space, points[:, None]), log({name: points}), np.nan)
        return logs, 8 * EPSILON * (1 + np.nan_to_num(np.abs(logs), posinf=0))

    return source


def _by_marginals(declaration: Declaration, x: Term, digits: int) -> Source:
    """The posterior over the prior, for a quantity whose prior is not one factor of the model."""
    after, before = (Marginal(declaration, x, prior, digits) for prior in (False, True))

    def source(points: Array) -> tuple[Array, Array]:
        (above, errors), (below, doubts) = after.log_density(points), before.log_density(points)
        return np.where(np.isfinite(below), above - below, np.nan), errors + doubts

    return source


class Curve:
    """ln R against one reference. A `formula` for R, in the parameter's name, replaces quadrature.

    `watch` is told how many more points have been computed.
    """

    def __init__(
        self,
        declaration: Declaration,
        x: Term | str,
        reference: float,
        digits: int = 13,
        formula: Term | None = None,
        watch: Callable[[int], None] = lambda count: None,
    ) -> None:
        joint = declaration.joint
        if isinstance(x, str):
            if x not in {*joint.variables, *joint.derived}:
                raise ModelError(
                    f"{x} is not a random variable of the model{suggestion(x, joint.variables)}"
                )
            x = Random(x, declaration.symbols[x].shape)
        scalars(x)
        if not declaration.data:
            raise ModelError("nothing is observed, so there is no evidence to compare")
        if observed := randoms(x) & set(declaration.observed):
            raise ModelError(f"{min(observed)} is observed, so it is not a parameter")
        self.declaration, self.x, self.reference = declaration, x, float(reference)
        self._watch = watch
        self._known: dict[float, Measured] = {}
        variable = joint.variables.get(x.name) if isinstance(x, Random) else None
        self._source: Source
        if variable and formula is not None:
            self._source, self._costly = _by_formula(declaration, variable.name, formula), False
        elif variable and variable.law.free.isdisjoint(joint.variables):
            # Its prior is left out, so R is defined outside that prior's support too.
            along = Along(
                declaration,
                relevant(declaration, declaration.data, x),
                variable.name,
                tolerance(digits),
            )
            self._source, self._costly = along, along.costly
        else:
            self._source, self._costly = _by_marginals(declaration, x, digits), True

    def _evidence(self, points: Array) -> tuple[Array, Array]:
        """log Z at each point, up to a constant, and its error; NaN where it has no meaning."""
        new = [point for point in dict.fromkeys(points.tolist()) if point not in self._known]
        size = 1 if self._costly else AT_ONCE
        for part in (new[start : start + size] for start in range(0, len(new), size)):
            self._known |= zip(part, zip(*self._source(np.array(part)), strict=True), strict=True)
            self._watch(len(part))
        logs, errors = np.array([self._known[point] for point in points.tolist()]).reshape(-1, 2).T
        return logs, errors

    def _ratios(self, points: Array) -> tuple[Array, Array]:
        logs, errors = self._evidence(np.r_[self.reference, points])
        where = f"{self.x} = {self.reference:g}"
        if np.isnan(logs[0]):
            raise ModelError(f"R is not defined: the model has no meaning at {where}")
        if np.isinf(logs[0]):
            cause = (
                "the data are impossible"
                if logs[0] < 0
                else "the posterior of the others is improper"
            )
            raise ModelError(f"R is not defined: {cause} at {where}")
        return logs[1:] - logs[0], np.where(points == self.reference, 0, errors[1:] + errors[0])

    @np.errstate(all="ignore")
    def log(self, points: Array) -> tuple[Array, Array]:
        """ln R at each point, and its error."""
        at = np.asarray(points, float)
        logs, errors = self._ratios(at)
        for point in at[np.isnan(logs)]:
            raise ModelError(f"R is not defined: the model has no meaning at {self.x} = {point:g}")
        for point in at[(errors > UNSURE) & (errors > 1e-6 * np.abs(logs)) | (logs == np.inf)]:
            raise ModelError(f"the quadrature of R does not converge at {self.x} = {point:g}")
        return logs, errors

    @cached_property
    def _survey(self) -> tuple[Array, Array]:
        """Points at every scale around the reference and the peak, and ln R where it is defined."""
        if not is_continuous(self.declaration, self.x):
            raise ModelError(
                f"{self.x} is discrete, so ln R crosses no level: ask for R at each value"
            )
        centre, scale = self.reference, abs(self.reference) or 1.0
        steps = np.r_[0, np.outer([-1, 1], 4.0 ** np.arange(-8, 7)).ravel()]
        x = np.r_[
            centre + scale * steps, centre + np.outer([-1, 1], 10.0 ** np.arange(5, 30, 6)).ravel()
        ]
        if self._costly:
            with suppress(ModelError):
                values, weights = rough_draws(self.declaration, self.x)
                x = quantiles(values, weights, np.linspace(0.02, 0.98, 9))
                x = np.r_[centre, x, x[4] + np.ptp(x) * np.outer([-1, 1], [1, 3, 30, 1e4]).ravel()]
        for _ in range(12):
            x = np.unique(x)
            logs = np.nan_to_num(self._ratios(x)[0], nan=-np.inf, neginf=-np.inf)
            padded = np.r_[-np.inf, logs, -np.inf]
            tops = np.flatnonzero((logs >= padded[:-2]) & (logs >= padded[2:]) & (logs > -np.inf))
            # Each peak is closed in on until its neighbours are nearly as high.
            sides = [(k, j) for k in tops for j in (k - 1, k + 1) if 0 <= j < len(x)]
            steep = [
                (k, j)
                for k, j in sides
                if logs[k] - logs[j] > 0.5 and (logs[j] > -np.inf or x[k] != centre)
            ]
            if not steep:
                break
            x = np.concatenate([x, *(np.linspace(x[k], x[j], 5) for k, j in steep)])
        return x, self._ratios(x)[0]

    @np.errstate(all="ignore")
    def bounds(self, level: float) -> tuple[Quadrature | None, Quadrature | None]:
        """The least x at which ln R rises through the level, and the largest at which it falls."""
        self._survey  # noqa: B018
        x = np.array(sorted(self._known))
        return self._crossing(x[::-1], level), self._crossing(x, level)

    def _crossing(self, x: Array, level: float) -> Quadrature | None:
        """The last fall through the level along the points."""
        logs = self._ratios(x)[0]
        falls = np.flatnonzero((logs[:-1] >= level) & ~(logs[1:] >= level))
        for k in falls[::-1]:
            inner, outer, at_inner, at_outer = x[k], x[k + 1], logs[k], logs[k + 1]
            # Where the model loses its meaning, R may still fall on the way there.
            for _ in range(12):
                if not np.isnan(at_outer):
                    break
                between = np.linspace(inner, outer, 18)
                values = self._ratios(between)[0]
                j = np.flatnonzero(~(values >= level))[0]
                (inner, outer), (at_inner, at_outer) = between[j - 1 : j + 1], values[j - 1 : j + 1]
            if np.isnan(at_outer):
                continue

            def above(point: float) -> Measured:
                (value,), (error,) = self._ratios(np.array([point]))
                return value - level, error

            return Quadrature.of(*crossing(above, inner, outer, at_inner - level, at_outer - level))
        return None

    @np.errstate(all="ignore")
    def span(self, level: float = LEVELS[-1]) -> tuple[float, float]:
        """A range to plot over: from the reference to where ln R is a little below the level."""
        lower, upper = self.bounds(level - 1)
        x, logs = self._survey
        changing = x[np.abs(np.diff(logs, append=logs[-1])) > 0.05]
        inside = np.r_[self.reference, x[logs >= level - 1]]
        if len(changing) > 1:
            inside = np.clip(inside, changing[0], changing[-1])
        low = inside.min() if lower is None else float(lower.value)
        high = inside.max() if upper is None else float(upper.value)
        return min(low, self.reference), max(high, self.reference)
