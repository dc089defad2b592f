"""The chance of each value of a discrete quantity, and what is read off that."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import accumulate, chain, count, pairwise
from typing import Any

import mpmath

from symbayes.errors import ModelError
from symbayes.inference.case import Case
from symbayes.inference.chances import Chances
from symbayes.inference.solving import solve
from symbayes.logic.finite.summation import is_finite
from symbayes.logic.finite.tables import Inexact
from symbayes.logic.form import Unknown
from symbayes.logic.probability import is_discrete
from symbayes.terms import tree as t
from symbayes.terms.claim import Verdict, weakest
from symbayes.terms.evaluate import evaluate, fold
from symbayes.terms.family import Variable, finite
from symbayes.terms.functions import integer
from symbayes.terms.numbers import rational
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Random, Term

TAIL = 1e-9  # where the table of an endless support is cut
MOST_ROWS, MOST_ENDLESS_ROWS, MOST_INTEGRALS = 100_000, 5000, 200
SOME = 40  # rows, after which an endless table may be given up
TIE = Fraction(1, 10**12)  # rounded chances that are so close may be equal


class LongTable(ModelError):
    """It has more rows than are made."""


@dataclass(frozen=True)
class Table:
    """In the order of the values. What it leaves out is above them, unless it is `open_below`."""

    quantity: Term
    chances: dict[Any, Any]
    verdict: Verdict = Verdict.PROVED
    open_below: bool = False

    @property
    def _weights(self) -> dict[Any, Fraction]:
        return {value: rational(chance) for value, chance in self.chances.items()}

    def _near(self, one: Fraction, other: Fraction) -> bool:
        """Whether rounding hides which is larger."""
        exact = isinstance(next(iter(self.chances.values())), Fraction)
        return not exact and abs(one - other) <= TIE * abs(other)

    def _verdict(self, tied: bool) -> Verdict:
        return Verdict.NUMERIC if tied else self.verdict

    def mode(self) -> tuple[Any, Verdict]:
        weights = self._weights
        highest = max(weights.values())
        best = [
            x for x, chance in weights.items() if chance == highest or self._near(chance, highest)
        ]
        if len(best) > 1:
            listed = ", ".join(map(str, best[:6]))
            raise ModelError(f"{self.quantity} has no single mode: {listed} are equally likely")
        return best[0], self.verdict

    def quantile(self, level: Fraction) -> tuple[Any, Verdict]:
        """The least value at which the distribution function reaches the level."""
        weights = self._ordered()
        lost = 1 - sum(weights.values()) if self.open_below else 0
        totals = pairwise(accumulate(weights.values(), initial=Fraction(0)))
        for value, (before, after) in zip(weights, totals, strict=True):
            if (tied := self._near(after, level)) or after >= level:
                if before + lost < level:
                    return value, self._verdict(tied)
                break
        raise ModelError(
            f"the quantile at {float(level):g} lies beyond the table of {self.quantity}"
        )

    def hdi(self, mass: Fraction) -> tuple[Any, Any, Verdict]:
        """The ends of the fewest values that have this mass."""
        weights = self._ordered()
        likeliest = sorted(weights, key=weights.__getitem__, reverse=True)
        totals = list(accumulate(map(weights.__getitem__, likeliest)))
        short = sum(total < mass and not self._near(total, mass) for total in totals)
        if short == len(likeliest):
            raise ModelError(f"a mass of {float(mass)} lies beyond the table of {self.quantity}")
        fewest = set(likeliest[: short + 1])
        chosen = [value for value in weights if value in fewest]
        places = list(weights)
        if places.index(chosen[-1]) - places.index(chosen[0]) >= len(chosen):
            raise ModelError(f"the likeliest values of {self.quantity} form no interval: {chosen}")
        last, *others = (weights[value] for value in likeliest[short : short + 2])
        tied = self._near(totals[short], mass) or any(self._near(x, last) for x in others)
        return chosen[0], chosen[-1], self._verdict(tied)

    def _ordered(self) -> dict[Any, Fraction]:
        if any(isinstance(value, str) for value in self.chances):
            raise ModelError(f"the values of {self.quantity} are words, which have no order")
        return self._weights


def table(case: Case, quantity: Term) -> Table:
    if quantity not in case.tables:
        found = _table(case, quantity)
        chances = {_plain(value): chance for value, chance in found.chances.items()}
        if not any(isinstance(value, str) for value in chances):
            chances = {value: chances[value] for value in sorted(chances, key=rational)}
        if not all(isinstance(chance, Fraction) for chance in chances.values()):
            # All fractions or all decimals, as the two do not compare.
            chances = {value: mpmath.mpmathify(chance) for value, chance in chances.items()}
        case.tables[quantity] = replace(found, chances=chances)
    return case.tables[quantity]


def _table(case: Case, quantity: Term) -> Table:
    model = case.model
    if not is_discrete(model.joint, quantity) or shape(quantity):
        raise model.error(f"{quantity} is not a discrete number or word, so it has no table")
    case.needs_values(case.mean(quantity))
    case.check()
    variable = model.joint.variable(quantity)
    domain = fold(variable.domain, model.values) if variable else t.LINE
    listed = _members(domain)
    if is_finite(model.joint, case.mean(quantity)):
        try:
            chances = case.summation().table(quantity, model.data)
        except Inexact:
            chances = case.summation(30).table(quantity, model.data)
        rows = listed if chances.keys() <= set(listed) else chances
        return Table(quantity, {value: chances.get(value, Fraction(0)) for value in rows})
    if listed:
        found = dict(zip(listed, map(Chances(case, quantity), listed), strict=True))
        verdict = weakest(verdict for _, verdict in found.values())
        return Table(quantity, {value: chance for value, (chance, _) in found.items()}, verdict)
    formula = model.joint.formula(quantity)
    sources = [model.joint.variables[name] for name in formula.free & {*model.joint.variables}]
    if not variable and len(sources) == 1 and not sources[0].symbol.shape:
        return _of_function(case, quantity, formula, sources[0])
    low = next(domain.children())
    least = int(evaluate(low, {})) if finite(low) and not low.free else _least(case, formula)
    return _endless(case, quantity, least)


def _endless(case: Case, quantity: Term, least: int | None) -> Table:
    """Up from the least value; or outward from the mean, where that is far or there is none."""
    start, chance = least or 0, Chances(case, quantity)
    if chance(start)[0] < 1e-100:
        with suppress(ModelError):
            mean = int(solve(case, case.mean(quantity)).decimal(15))
            start = mean if abs(mean - start) > MOST_INTEGRALS else start
    continuous = not all(variable.discrete for variable in case.model.unknowns)
    outward = chain([start], (start + sign * step for step in count(1) for sign in (-1, 1)))
    chances, total, verdicts = {}, 0.0, [Verdict.PROVED]
    for value in (value for value in outward if least is None or value >= least):
        chances[value], verdict = chance(value)
        verdicts += [verdict] * (verdict != Verdict.PROVED)
        if (total := total + float(chances[value])) > 1 - TAIL:
            return Table(quantity, chances, weakest(verdicts), least not in chances)
        most = MOST_INTEGRALS if verdicts[1:] and continuous else MOST_ENDLESS_ROWS
        slow = len(chances) == SOME and (continuous or not verdicts[1:])
        if len(chances) >= most or slow and _is_spread(case, quantity, start, most):
            break
    raise LongTable(f"the table of {quantity} has more than {most} rows", file=case.model.file)


def _is_spread(case: Case, quantity: Term, centre: int, rows: int) -> bool:
    """Whether the mass above so many rows is seen to be too great, which spares making them."""
    with suppress(ModelError, Unknown):
        beyond = t.Moment("P", (quantity > centre + rows,), case.model.data)
        return solve(case, beyond).decimal(3) > 2 * TAIL
    return False


def _of_function(case: Case, quantity: Term, formula: Term, source: Variable) -> Table:
    chances: dict[Any, Any] = {}
    own = table(case, Random(source.name))
    for value, chance in own.chances.items():
        if chance:
            at = {source.name: value if isinstance(value, str) else Fraction(value)}
            image = evaluate(formula, {**case.model.values, **at})
            chances[image] = chances.get(image, 0) + chance
    return Table(quantity, chances, own.verdict, open_below=True)


def _least(case: Case, formula: Term) -> int | None:
    scope = case.special.derivation.board.scope.trial()
    formula = substitute(formula, case.numbers)
    if not scope.decide(integer(formula)):
        raise case.model.error(f"{formula} has endless values, not all whole, so it has no table")
    return 0 if scope.decide(formula >= 0) else None


def _members(domain: Term) -> list[Any]:
    if domain.free or domain.has("inf"):
        return []
    ends = [evaluate(end, {}) for end in domain.children()]
    if isinstance(domain, t.Range):
        return list(range(int(ends[0]), int(ends[1]) + 1)) if ends[1] - ends[0] < MOST_ROWS else []
    return ends


def _plain(value: Any) -> Any:
    return int(value) if isinstance(value, Fraction) and value.denominator == 1 else value
