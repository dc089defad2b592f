"""Expectations, probabilities and densities under some conditions, by quadrature."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from symbayes.errors import ModelError
from symbayes.families.built import KERNEL
from symbayes.language.model import Declaration
from symbayes.numeric.arrays import EPSILON
from symbayes.numeric.arrays.panels import Mass
from symbayes.numeric.integration.nested import ENDLESS, UNSURE, Integral
from symbayes.numeric.measured import Log
from symbayes.numeric.questions import bearing, exactly
from symbayes.numeric.targets.solving import curvature, linear
from symbayes.numeric.targets.space import Space
from symbayes.numeric.targets.target import Target
from symbayes.terms import tree as t
from symbayes.terms.functions import both, choose, sqrt
from symbayes.terms.substitution import randoms, rewrite, substitute
from symbayes.terms.tree import Random, Sym, Term

ROUGH = 1e-4  # the tolerance of an integral that need only be finite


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


class Mean(NamedTuple):
    value: float
    error: float
    size: float  # of what was averaged


class Posterior:
    def __init__(self, declaration: Declaration, given: tuple[Term, ...], digits: int) -> None:
        self.declaration, self.given = declaration, given
        self.tolerance = tolerance(digits)
        self._integrals: dict[frozenset[str], tuple[Integral, Mass]] = {}
        self._means: dict[Term, Mean] = {}

    def over(self, names: Iterable[str]) -> tuple[Integral, Mass]:
        """The integral that keeps these variables as unknowns, and its total."""
        target = Target(self.declaration, self.given, sorted(names))
        if (key := frozenset(target.unknowns)) not in self._integrals:
            integral = Integral(target)
            if integral.guide.has_ridge:
                raise self.declaration.error(target.improper)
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

    def mean(self, term: Term, query: Term) -> Mean:
        if term not in self._means:
            averaged, bound = self._averaged(term)
            sound = bound is None or self._has_mean(bound)
            # A bound may be too loose. The term itself decides, where that costs little.
            if sound is False and self._dimension(term) > 2:
                raise ModelError(f"{query} may not exist: the tails are too heavy")
            self._means[term] = self._mean(averaged if sound else term, query)
        return self._means[term]

    def _dimension(self, term: Term) -> int:
        return Space(Target(self.declaration, self.given, sorted(randoms(term)))).real.sum()

    def _has_mean(self, bound: Term) -> bool | None:
        """None if the bound says nothing, as where a variance is infinite."""
        with suppress(ModelError):
            integral = self.over(randoms(bound))[0]
            found = integral(ROUGH, integral.target.written(bound))
            if found.endless[0] > ENDLESS or found.error[0] < UNSURE:
                return bool(found.endless[0] <= ENDLESS)
        return None

    def _mean(self, term: Term, query: Term) -> Mean:
        integral, total = self.over(randoms(term))
        statistic = integral.target.written(term)
        integral.target.require(statistic)

        def about(centre: float) -> Mean:
            found = integral(self.tolerance, statistic - exactly(centre))
            if found.endless[0] > ENDLESS:
                cause = "the tails are too heavy, or a denominator comes too near 0"
                raise ModelError(f"{query} does not exist: {cause}")
            if not found.error[0] < UNSURE:
                raise ModelError(f"the quadrature of {query} does not converge: it may not exist")
            size = np.exp(found.log[0] - total.log[0])
            error = size * (found.error[0] + total.error[0] + EPSILON * (2 + abs(total.log[0])))
            return Mean(centre + size * found.share[0], error + EPSILON * abs(centre), size)

        mean = about(0.0)
        # Noise in the density matters in proportion to the distance from the centre.
        if total.error[0] > 30 * self.tolerance and integral.dimension < 3:
            return min(mean, about(mean.value), key=lambda one: one.error)
        return mean

    def _random(self, plain: Term) -> Term:
        """With the symbols of the unknowns as random variables again."""
        names = {v.name for v in self.declaration.unknowns}
        return rewrite(
            plain,
            lambda n: Random(n.name, n.shape) if isinstance(n, Sym) and n.name in names else n,
        )

    def _averaged(self, term: Term) -> tuple[Term, Term | None]:
        """A quadratic in variables that nothing depends on, as its mean given their parents.

        Where signs may cancel in that, also a bound on its size, which must have a mean too.
        """
        joint = self.declaration.joint
        present = {v.name for v in joint.ancestors(n for c in self.given for n in randoms(c))}
        sizes: dict[Term, tuple[Term, Term]] = {}
        plain = Target(self.declaration, self.given, randoms(term)).written(term)
        whole, cancels = plain, False
        for variable in reversed(joint.ancestors(randoms(term))):
            x, law = variable.symbol, variable.law
            others = joint.ancestors(plain.free & joint.variables.keys() - {x.name})
            if x.name in present or x.shape or variable in others or x.name not in plain.free:
                continue
            means, bend = law.family.expectations(law.args, x), curvature(plain, x)
            needed = (x,) if bend == t.ZERO else (x, x**2)
            if bend is None or not all(statistic in means for statistic in needed):
                continue
            variance: Term = t.INF
            if x**2 in means:
                variance = _less(means[x**2].value, means[x].value ** 2)
            sizes[x] = means[x].value, self._spread(means.get(x**2, means[x]).where, variance)
            positive = isinstance(variable.domain, t.Range) and variable.domain.low in (
                t.ZERO,
                t.ONE,
            )
            steady = x**2 in means and not randoms(self._random(sizes[x][1]))
            multiple = (line := linear(plain, x)) and line[1] == t.ZERO
            cancels |= not (multiple and positive or plain == x and steady)
            # The value at the mean, and a multiple of the variance: so nothing large cancels.
            averaged = substitute(plain, {x.name: means[x].value})
            if x**2 in needed:
                averaged += bend * variance
            plain = _where([test for one in needed for test in means[one].where], averaged)
            term = self._random(plain)
        square = isinstance(whole, t.Pow) and whole.exponent == t.term(2)
        return term, self._random(_bound(whole, sizes)) if cancels and not square else None

    def _spread(self, needs: Sequence[Term], variance: Term) -> Term:
        """The variance; or the squared scale, where constants alone say whether that is finite."""
        match variance:
            case t.Div(top, bottom) if not randoms(self._random(t.Array((bottom, *needs)))):
                return top
        return _where(needs, variance)

    def whole(self, *events: Term) -> Log:
        """The total mass, with that of any bare prior kernel that only the events bring in."""
        more = kernel_mass(self.declaration, events, self.given)
        return Log(self.mass.value + more.value, self.mass.error + more.error)

    def _total(self, target: Target) -> Log:
        return Log(*np.ravel(Integral(target).logs(self.tolerance)))

    def chance(self, event: Term) -> Log:
        whole = self.whole(event)
        return self._total(Target(self.declaration, self.given, event=event)).over(whole)

    def joint(self, slots: tuple[Term, ...]) -> Log:
        """The density or mass of further observations."""
        whole = self.whole(*slots)
        return self._total(Target(self.declaration, (*self.given, *slots))).over(whole)

    def spelt(self, x: Term) -> Term:
        """With the meanings of derived names put in."""
        return self._random(Target(self.declaration, (), randoms(x)).written(x))

    def evidence(self) -> Log:
        mass = kernel_mass(self.declaration, self.given, ())
        if not self.over(())[0].space.complete:
            raise ModelError("the summaries are not sufficient for the evidence; give the data")
        return self.mass.over(mass)


# The questions about one model share their normalising integrals.
conditioned = lru_cache(maxsize=8)(Posterior)


def relevant(declaration: Declaration, given: tuple[Term, ...], subject: Term) -> tuple[Term, ...]:
    """The conditions that bear on a subject. The others must still be possible."""
    kept = bearing(declaration, given, subject)
    for group in declaration.joint.independent(c for c in given if c not in kept):
        _refuse_the_impossible(declaration, group)
    return kept


@lru_cache(maxsize=64)
def _refuse_the_impossible(declaration: Declaration, given: tuple[Term, ...]) -> None:
    possible = True
    with suppress(ModelError):  # what quadrature cannot take is not known to be impossible
        target = Target(declaration, given)
        possible = Integral(target).logs(UNSURE)[0][0] > -np.inf
    if not possible:
        raise declaration.error(target.impossible)


def _where(tests: Sequence[Term], value: Term) -> Term:
    return value + choose(both(*tests), 0, t.INF) if tests else value


def _bound(term: Term, sizes: dict[Term, tuple[Term, Term]]) -> Term:
    """A bound on the mean size of a polynomial in variables of these means and variances.

    It is smooth, as kinks are costly, and so a little loose.
    """
    if term in sizes:
        mean, variance = sizes[term]
        return _bound(mean, sizes) + sqrt(_bound(variance, sizes))
    if not any(part in sizes for part in term.walk()):
        return sqrt(1 + term**2)
    match term:
        case t.Bracket(inner) | t.Neg(inner):
            return _bound(inner, sizes)
        case t.Add() | t.Mul():
            return term.map(lambda part: _bound(part, sizes))
        case t.Div(top, bottom):
            return _bound(top, sizes) * sqrt(1 + 1 / bottom**2)
        case t.Pow(base, t.Num(power)) if power == 2:
            return _bound(base, sizes) ** 2
    return sqrt(1 + term**2)


def _less(total: Term, part: Term) -> Term:
    parts = t.summands(total)
    return t.add(*(p for p in parts if p != part)) if parts.count(part) == 1 else total - part
