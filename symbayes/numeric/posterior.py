"""Expectations, probabilities and densities under some conditions, by quadrature."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.language.model import Declaration
from symbayes.numeric.arrays.panels import Mass
from symbayes.numeric.arrays.special import EPSILON, Array
from symbayes.numeric.nested import Integral
from symbayes.numeric.questions import MP, Log, kernel_mass
from symbayes.numeric.sampling.run import improper
from symbayes.numeric.targets.solving import quadratic
from symbayes.numeric.targets.target import Target
from symbayes.terms import tree as t
from symbayes.terms.functions import both, choose
from symbayes.terms.substitution import randoms, rewrite
from symbayes.terms.tree import Random, Sym, Term

ENDLESS = 1e-9  # the share of an integral whose tails may fail to fall, by rounding
UNSURE = 0.02  # a relative error that leaves no digit
AT = Sym("the point")


class Posterior:
    def __init__(self, declaration: Declaration, given: tuple[Term, ...], digits: int = 13) -> None:
        self.declaration, self.given = declaration, given
        self.tolerance = 10.0 ** -min(digits + 1, 14)
        self._integrals: dict[frozenset[str], tuple[Integral, Mass]] = {}
        self._along: dict[Term, Along] = {}

    def over(self, names: Iterable[str]) -> tuple[Integral, Mass]:
        """The integral that keeps these variables as unknowns, and its total."""
        target = Target(self.declaration, self.given, sorted(names))
        if (key := frozenset(target.unknowns)) not in self._integrals:
            integral = Integral(target)
            total = integral(self.tolerance)
            if total.endless[0] > ENDLESS or integral.space.constant == np.inf:
                raise self.declaration.error(improper(target))
            if not total.log[0] + integral.space.constant > -np.inf:
                raise self.declaration.error("the data are impossible under the model")
            if total.error[0] > UNSURE:
                raise self.declaration.error(
                    f"the quadrature does not converge: perhaps {improper(target)}"
                )
            self._integrals[key] = integral, total
        return self._integrals[key]

    @cached_property
    def mass(self) -> Log:
        integral, total = self.over(())
        return Log(*(part[0] for part in logs(integral, total)))

    def mean(self, term: Term, query: Term) -> tuple[float, float]:
        term = self._averaged(term)
        integral, total = self.over(randoms(term))
        statistic = integral.target.written(term)
        integral.target.require(statistic)
        found = integral(self.tolerance, statistic)
        if found.endless[0] > ENDLESS:
            raise ModelError(f"{query} does not exist: the tails are too heavy")
        if found.error[0] > UNSURE:
            raise ModelError(f"the quadrature of {query} does not converge: it may not exist")
        size = np.exp(found.log[0] - total.log[0])
        rounding = EPSILON * (2 + abs(total.log[0]))
        return size * found.share[0], size * (found.error[0] + total.error[0] + rounding)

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

    def chance(self, event: Term) -> Log:
        below = self.mass.over(_inverse(kernel_mass(self.declaration, (event,), self.given)))
        integral = Integral(Target(self.declaration, self.given, event=event))
        value, error = logs(integral, integral(self.tolerance))
        return Log(value[0], error[0]).over(below)

    def joint(self, slots: tuple[Term, ...]) -> Log:
        """The density or mass of further observations."""
        below = self.mass.over(_inverse(kernel_mass(self.declaration, slots, self.given)))
        return Posterior._total(self.declaration, (*self.given, *slots), self.tolerance).over(below)

    @staticmethod
    def _total(declaration: Declaration, given: tuple[Term, ...], tolerance: float) -> Log:
        integral = Integral(Target(declaration, given))
        value, error = logs(integral, integral(tolerance))
        return Log(value[0], error[0])

    def densities(self, x: Term, points: Array) -> tuple[Array, Array]:
        """The log-density of x at each point, and its error."""
        below = self.mass.over(_inverse(kernel_mass(self.declaration, (x,), self.given)))
        if x not in self._along:
            self._along[x] = Along(
                self.declaration, (*self.given, t.equal(x, AT)), AT.name, self.tolerance
            )
        value, error = self._along[x](points)
        return np.fmax(value, -np.inf) - below.value, error + below.error

    def evidence(self) -> tuple[Any, Any]:
        mass = kernel_mass(self.declaration, self.given, ())
        if not self.over(())[0].space.complete:
            raise ModelError("the summaries are not sufficient for the evidence; give the data")
        return self.mass.over(mass).exp() if self.given else (MP.one, MP.zero)


def _inverse(log: Log) -> Log:
    return Log(-log.value, log.error)


def logs(integral: Integral, total: Mass) -> tuple[Array, Array]:
    """The logarithm of each integral with its constant, and the error of that."""
    value = np.where(total.endless > ENDLESS, np.inf, total.log + integral.space.constant)
    error = total.error + integral.space.constant_noise + EPSILON * np.abs(total.log)
    return np.where(np.isnan(value), -np.inf, value), np.where(np.isfinite(value), error, 0.0)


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
        valid = np.flatnonzero(self.integral.meaningful(points[:, None]))
        for part in np.split(valid, len(valid) if self.costly else 1) if len(valid) else []:
            integral, held = self.integral, points[part, None]
            if self.costly:
                fixed = replace(
                    self.declaration, values={**self.declaration.values, self.name: held.item()}
                )
                integral, held = Integral(Target(fixed, self.given, held=(self.name,))), None
            values[part], errors[part] = logs(integral, integral(self.tolerance, held=held))
        return values, errors
