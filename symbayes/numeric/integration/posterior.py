"""Expectations, probabilities and densities under some conditions, by quadrature."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from symbayes.errors import ModelError
from symbayes.families.built import KERNEL
from symbayes.language.model import Declaration
from symbayes.numeric.arrays import EPSILON, Array
from symbayes.numeric.arrays.panels import Mass
from symbayes.numeric.integration.nested import ENDLESS, UNSURE, Integral
from symbayes.numeric.measured import Log
from symbayes.numeric.questions import exactly
from symbayes.numeric.targets.solving import curvature
from symbayes.numeric.targets.target import Target
from symbayes.numeric.targets.validity import meaningful
from symbayes.terms import tree as t
from symbayes.terms.functions import both, choose
from symbayes.terms.substitution import randoms, rewrite, substitute
from symbayes.terms.tree import Random, Sym, Term

AT = Sym("the point")


def tolerance(digits: int) -> float:
    return 10.0 ** -min(digits + 1, 14)


def kernel_mass(declaration: Declaration, events: Iterable[Term], given: Iterable[Term]) -> Log:
    """The mass of the bare prior kernels that the events bring in, and the conditions do not."""
    joint, total = declaration.joint, np.zeros(2)
    inside, outside = (
        joint.ancestors(n for e in part for n in randoms(e)) for part in (events, given)
    )
    for variable in (v for v in inside if v.law.family is KERNEL and v not in outside):
        integral = Integral(Target(declaration, (), [variable.name]))
        total += np.ravel(integral.logs(1e-14))
        if not (np.isfinite(total[0]) and total[1] < UNSURE):
            cause = f"the prior of {variable.name} is improper: this is defined only up to a factor"
            raise declaration.error(cause, variable.line)
    return Log(*total)


class Posterior:
    def __init__(self, declaration: Declaration, given: tuple[Term, ...], digits: int) -> None:
        self.declaration, self.given = declaration, given
        self.tolerance = tolerance(digits)
        self._integrals: dict[frozenset[str], tuple[Integral, Mass]] = {}
        self._means: dict[Term, tuple[float, float]] = {}
        self._along: dict[Term, Along] = {}

    def over(self, names: Iterable[str]) -> tuple[Integral, Mass]:
        """The integral that keeps these variables as unknowns, and its total."""
        target = Target(self.declaration, self.given, sorted(names))
        if (key := frozenset(target.unknowns)) not in self._integrals:
            integral = Integral(target)
            total = integral(self.tolerance)
            if total.endless[0] > ENDLESS or integral.space.constant == np.inf:
                raise self.declaration.error(target.improper)
            if not total.log[0] + integral.space.constant > -np.inf:
                raise self.declaration.error(target.impossible)
            if total.error[0] > UNSURE:
                raise self.declaration.error(
                    f"the quadrature does not converge: perhaps {target.improper}"
                )
            self._integrals[key] = integral, total
        return self._integrals[key]

    @cached_property
    def mass(self) -> Log:
        integral, total = self.over(())
        return Log(*np.ravel(integral.in_logs(total)))

    def mean(self, term: Term, query: Term) -> tuple[float, float]:
        if term not in self._means:
            self._means[term] = self._mean(self._averaged(term), query)
        return self._means[term]

    def _mean(self, term: Term, query: Term) -> tuple[float, float]:
        integral, total = self.over(randoms(term))
        statistic = integral.target.written(term)
        integral.target.require(statistic)

        def about(centre: float) -> tuple[float, float]:
            found = integral(self.tolerance, statistic - exactly(centre))
            if found.endless[0] > ENDLESS:
                raise ModelError(f"{query} does not exist: the tails are too heavy")
            if not found.error[0] < UNSURE:
                raise ModelError(f"the quadrature of {query} does not converge: it may not exist")
            size = np.exp(found.log[0] - total.log[0])
            error = size * (found.error[0] + total.error[0] + EPSILON * (2 + abs(total.log[0])))
            return centre + size * found.share[0], error + EPSILON * abs(centre)

        value, error = about(0.0)
        # Noise in the density matters in proportion to the distance from the centre.
        if total.error[0] > 30 * self.tolerance and integral.dimension < 3:
            return min((value, error), about(value), key=lambda pair: pair[1])
        return value, error

    def _averaged(self, term: Term) -> Term:
        """A quadratic in variables that nothing depends on, as its mean given their parents."""
        joint = self.declaration.joint
        present = {v.name for v in joint.ancestors(n for c in self.given for n in randoms(c))}

        def hidden(plain: Term) -> Term:
            names = {v.name for v in self.declaration.unknowns}
            return rewrite(
                plain,
                lambda n: Random(n.name, n.shape) if isinstance(n, Sym) and n.name in names else n,
            )

        plain = Target(self.declaration, self.given, randoms(term)).written(term)
        for variable in reversed(joint.ancestors(randoms(term))):
            x, law = variable.symbol, variable.law
            others = joint.ancestors(plain.free & joint.variables.keys() - {x.name})
            if x.name in present or x.shape or variable in others or x.name not in plain.free:
                continue
            means, bend = law.family.expectations(law.args, x), curvature(plain, x)
            needed = (x,) if bend == t.ZERO else (x, x**2)
            if bend is None or not all(statistic in means for statistic in needed):
                continue
            # The value at the mean, and a multiple of the variance: so nothing large cancels.
            averaged = substitute(plain, {x.name: means[x].value})
            if x**2 in needed:
                averaged += bend * _less(means[x**2].value, means[x].value ** 2)
            where = [test for statistic in needed for test in means[statistic].where]
            plain = averaged + choose(both(*where), 0, t.INF) if where else averaged
            term = hidden(plain)
        return term

    def _whole(self, *events: Term) -> Log:
        """The total mass, with that of any bare prior kernel that only the events bring in."""
        more = kernel_mass(self.declaration, events, self.given)
        return Log(self.mass.value + more.value, self.mass.error + more.error)

    def _total(self, target: Target) -> Log:
        return Log(*np.ravel(Integral(target).logs(self.tolerance)))

    def chance(self, event: Term) -> Log:
        whole = self._whole(event)
        return self._total(Target(self.declaration, self.given, event=event)).over(whole)

    def joint(self, slots: tuple[Term, ...]) -> Log:
        """The density or mass of further observations."""
        whole = self._whole(*slots)
        return self._total(Target(self.declaration, (*self.given, *slots))).over(whole)

    def along(self, x: Term) -> "Along":
        if x not in self._along:
            given = (*self.given, t.equal(x, AT))
            self._along[x] = Along(self.declaration, given, AT.name, self.tolerance)
        return self._along[x]

    def densities(self, x: Term, points: Array) -> tuple[Array, Array]:
        """The log-density of x at each point, and its error."""
        whole = self._whole(x)
        value, error = self.along(x)(points)
        return np.fmax(value, -np.inf) - whole.value, error + whole.error

    def evidence(self) -> Log:
        mass = kernel_mass(self.declaration, self.given, ())
        if not self.over(())[0].space.complete:
            raise ModelError("the summaries are not sufficient for the evidence; give the data")
        return self.mass.over(mass)


# The questions about one model share their normalising integrals.
conditioned = lru_cache(maxsize=8)(Posterior)


def _less(total: Term, part: Term) -> Term:
    parts = t.summands(total)
    return t.add(*(p for p in parts if p != part)) if parts.count(part) == 1 else total - part


class Along:
    """The total mass as a function of one name, which is held at each of some points."""

    def __init__(
        self, declaration: Declaration, given: tuple[Term, ...], name: str, tolerance: float
    ) -> None:
        self.declaration, self.given, self.name, self.tolerance = (
            declaration,
            given,
            name,
            tolerance,
        )
        self.integral = Integral(Target(declaration, given, held=(name,)))
        # With more coordinates, each point needs its own rough sample to say where to look.
        self.costly = len(self.integral.owners) > 1 and self.integral.dimension > 0

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """Its log and the error of that; NaN where the point puts a law out of range."""
        values, errors = np.full(len(points), np.nan), np.zeros(len(points))
        valid = np.flatnonzero(meaningful(self.integral.space, points[:, None]))
        for part in np.split(valid, len(valid) if self.costly else 1) if len(valid) else []:
            integral, held = self.integral, points[part, None]
            if self.costly:
                fixed = replace(
                    self.declaration, values={**self.declaration.values, self.name: held.item()}
                )
                integral, held = Integral(Target(fixed, self.given, held=(self.name,))), None
            values[part], errors[part] = integral.logs(self.tolerance, held)
        return values, errors
