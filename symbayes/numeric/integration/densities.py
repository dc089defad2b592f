"""The posterior density of one quantity at many points, each an integral with that point held."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from symbayes.language.model import Declaration
from symbayes.numeric.arrays import Array
from symbayes.numeric.arrays.sketches import Logs
from symbayes.numeric.compiled.closures import Closure
from symbayes.numeric.integration.guide import Around
from symbayes.numeric.integration.nested import Integral, Rule
from symbayes.numeric.integration.posterior import Posterior
from symbayes.numeric.targets.solving import pieces
from symbayes.numeric.targets.target import Target, Unsolved, is_continuous
from symbayes.numeric.targets.validity import meaningful
from symbayes.terms import tree as t
from symbayes.terms.tree import Term

AT = t.Sym("the point")


class Along:
    """The total mass as a function of one name, which is held at each of some points."""

    def __init__(
        self,
        declaration: Declaration,
        given: tuple[Term, ...],
        name: str,
        tolerance: float,
        around: Around = None,
        roots: bool = False,
    ) -> None:
        self.declaration, self.given = declaration, given
        self.name, self.tolerance = name, tolerance
        self.integral = Integral(Target(declaration, given, held=(name,), roots=roots), around)
        # With several coordinates, each point needs a rough sample of its own, unless they share.
        self.costly = len(self.integral.owners) > 1 and self.integral.dimension > 0 and not around

    def __call__(self, points: Array, floor: Array = -np.inf) -> tuple[Array, Array]:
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
            least = np.broadcast_to(floor, points.shape)[part]
            values[part], errors[part] = integral.logs(self.tolerance, held, least)
        return values, errors


class Densities:
    """Logarithms and their errors. It raises `Unsolved` if x cannot be solved for an unknown."""

    def __init__(self, posterior: Posterior, x: Term, around: Around, roots: bool = False) -> None:
        self.posterior, declaration = posterior, posterior.declaration

        def parts(x: Term, given: tuple[Term, ...]) -> list[Along]:
            """One integral, or one for each piece. A level piece has a mass, and adds nothing."""
            try:
                held = (*given, t.equal(x, AT))
                return [Along(declaration, held, AT.name, posterior.tolerance, around, roots)]
            except Unsolved:
                if not (cases := pieces(posterior.spelt(x))):
                    raise
            moving = (case for case in cases if is_continuous(declaration, case[1]))
            return [one for test, piece in moving for one in parts(piece, (*given, test))]

        self.parts = parts(x, posterior.given)
        self.whole = posterior.whole(x)

    def __call__(self, points: Array, floor: Array = -np.inf) -> tuple[Array, Array]:
        nothing = np.full(len(points), -np.inf), np.zeros(len(points))
        found = [part(points, floor + self.whole.value) for part in self.parts]
        logs, errors = np.array(found or [nothing]).swapaxes(0, 1)
        value = np.logaddexp.reduce(logs := np.fmax(logs, -np.inf))
        error = np.nansum(errors * np.exp(logs - value), axis=0)
        return value - self.whole.value, error + self.whole.error

    def averaged(self) -> Iterator[Logs]:
        """The same for a prediction, as the mean of its law under one rule for all points.

        That is quick, but blind to the far tails, where the unknowns have unusual values. A
        finer rule follows, for a law that changes faster than the posterior.
        """
        integral, total = self.posterior.over(())
        known, target = integral.target, self.parts[0].integral.target
        if (
            self.parts[1:]
            or target.unknowns != known.unknowns
            or {*known.factors} - {*target.factors}
        ):
            return
        added = (factor.whole for factor in target.factors if factor not in known.factors)
        log = integral.space.compiler.log(t.Mul(tuple(added)))
        for tolerance in dict.fromkeys(max(self.posterior.tolerance * k, 1e-14) for k in (1, 1e-5)):
            if rule := integral.rule(tolerance, total):
                yield partial(_averaged, log, rule, 2 * total.error[0])


def _averaged(
    log: Closure, rule: Rule, error: float, points: Array, _: Array
) -> tuple[Array, Array]:
    means, errors = np.zeros((2, len(points)))
    for k, point in enumerate(points):
        heights = np.nan_to_num(np.exp(log(rule.env | {AT.name: point[None]}))) + 0 * rule.weights
        means[k] = rule.weights @ heights
        errors[k] = np.abs(rule.coarser @ heights - means[k]).sum()
    return np.log(means), error + np.nan_to_num(errors / means)
