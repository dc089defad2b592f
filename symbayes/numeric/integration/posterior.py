"""Expectations, probabilities and densities under some conditions, by quadrature."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from symbayes.errors import ModelError
from symbayes.language.model import Declaration
from symbayes.numeric.arrays.panels import Mass
from symbayes.numeric.arrays.special import EPSILON, Array
from symbayes.numeric.integration.nested import ENDLESS, UNSURE, Integral
from symbayes.numeric.measured import Log
from symbayes.numeric.questions import exactly, kernel_mass
from symbayes.numeric.targets.solving import quadratic
from symbayes.numeric.targets.target import Target
from symbayes.numeric.targets.validity import meaningful
from symbayes.terms import tree as t
from symbayes.terms.functions import both, choose
from symbayes.terms.substitution import randoms, rewrite
from symbayes.terms.tree import Random, Sym, Term

AT = Sym("the point")


def tolerance(digits: int) -> float:
    return 10.0 ** -min(digits + 1, 14)


class Posterior:
    def __init__(self, declaration: Declaration, given: tuple[Term, ...], digits: int = 13) -> None:
        self.declaration, self.given = declaration, given
        self.tolerance = tolerance(digits)
        self._integrals: dict[frozenset[str], tuple[Integral, Mass]] = {}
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
                raise self.declaration.error("the data are impossible under the model")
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
        term = self._averaged(term)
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
            means, parts = law.family.expectations(law.args, x), quadratic(plain, x)
            if parts is None or any(
                c != t.ZERO and s not in means for c, s in zip(parts, (x**2, x), strict=False)
            ):
                continue
            facts = [(c, means[s]) for c, s in zip(parts, (x**2, x), strict=False) if c != t.ZERO]
            plain = t.add(*(c * choose(both(*f.where), f.value, t.INF) for c, f in facts), parts[2])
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
