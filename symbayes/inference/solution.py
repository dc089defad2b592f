"""A query's answer at a model's values, and the three ways to have one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache
from typing import Any

import mpmath

from symbayes.errors import ModelError
from symbayes.inference.case import Case
from symbayes.inference.derived import Derived
from symbayes.inference.reduction import reduced
from symbayes.logic.finite import tables
from symbayes.logic.probability import Impossible
from symbayes.logic.theorem import at_values, by_summation
from symbayes.numeric.precise import decimal
from symbayes.proofs import reasons
from symbayes.proofs.proof import Judgement, Reason, Step
from symbayes.proofs.style import size
from symbayes.proofs.values import plainest, with_values
from symbayes.terms import tree as t
from symbayes.terms.claim import Verdict, weakest
from symbayes.terms.evaluate import TooLarge, fold
from symbayes.terms.numbers import context, rational
from symbayes.terms.substitution import randoms
from symbayes.terms.tree import Law, Sym, Term

FLOAT_DIGITS = 16  # quadrature works in floats
SPARE_DIGITS = (20, 40, 120, 400, 1000)  # against cancelling in sums of rounded weights
LONG = 150  # a longer result is not written out with its values

Formula = Callable[[], Derived | None]


@dataclass
class Solution:
    """All but the verdict is found when it is asked for."""

    verdict: Verdict
    decimal: Callable[[int], Any]
    derived: Formula = lambda: None  # the result in symbols
    value: Callable[[], Term | None] = lambda: None  # the closed form with the values put in
    last: Callable[[], Step | None] = lambda: None  # the step that puts them in
    values: Mapping[str, Any] = field(default_factory=dict)

    def over(self, other: Solution) -> Solution:
        def value() -> Term | None:
            top, bottom = self.value(), other.value()
            return with_values(top / bottom, {}) if top and bottom else None

        def digits(count: int) -> Any:
            sides = {"a": self.decimal(count + 1), "b": other.decimal(count + 1)}
            return decimal(Sym("a") / Sym("b"), sides, count)

        return Solution(weakest((self.verdict, other.verdict)), digits, value=value)


def read_off(value: Any, verdict: Verdict) -> Solution:
    """A number or a word from a table."""
    if isinstance(value, str):
        return Solution(verdict, lambda _: value, value=lambda: t.Text(value))
    if isinstance(value, int | Fraction):
        exact = t.term(value)
        return Solution(verdict, lambda count: decimal(exact, {}, count), value=lambda: exact)
    return Solution(Verdict.NUMERIC, lambda n: decimal(t.term(rational(value)), {}, min(n, 25)))


def by_formula(case: Case, found: Derived) -> Solution:
    """The values must meet the result's conditions."""
    values, term = case.values(found), found.term

    def digits(count: int) -> Any:
        if isinstance(term, Law):
            raise ModelError(f"the answer is a distribution, {term}, and not a number")
        if lacking := case.lacking(found.spelt_out):
            raise case.model.error(f"a number needs values for {', '.join(lacking)}")
        return decimal(term, values, count)

    @cache
    def value() -> Term | None:
        with suppress(TooLarge):
            return with_values(found.spelt_out, case.model.values) if found.closed else None
        return None

    def last() -> Step | None:
        if isinstance(term, Law | t.Array) or found.spelt_out.free.isdisjoint(case.model.values):
            return None
        with suppress(TooLarge):
            claim = at_values(term, found.conditions, values).claim
            if claim.right != term and size(claim.right) < LONG:
                claim = replace(claim, right=plainest(claim.right))
                restarts = found.proof.result != term
                return Step(Judgement(claim, Verdict.PROVED), Reason(reasons.VALUES), restarts)
        return None

    return Solution(found.proof.verdict, digits, lambda: found, value, last, case.model.values)


def by_tables(case: Case, query: Term, formula: Formula) -> Solution:
    """Of a finite model. `formula` is only for show, or for the closed form of an irrational."""
    try:
        claim = by_summation(case.summation(), query).claim
    except Impossible as error:
        raise case.undefined(query, error) from None
    except tables.Inexact:

        def digits(count: int) -> Any:
            found = 0
            for spare in SPARE_DIGITS:
                # As a fraction, exp(-10^8) would be too long.
                before, found = found, case.summation(count + spare).value(query)
                wide = context(count + spare)
                gap = wide.convert(found) - wide.convert(before)
                steady = abs(gap) * 10 ** (count + 3) < abs(wide.convert(found))
                if steady or isinstance(query, t.Prob) or getattr(query, "kind", "") == "P":
                    return +context(count).convert(found)
            return decimal(t.ZERO, {}, count)  # as in any evaluation, what still cancels is 0

        def closed_form() -> Term | None:
            found = formula()
            return by_formula(case, found).value() if found else None

        digits(5)  # impossible data are refused at once
        return Solution(Verdict.PROVED, digits, formula, closed_form)
    step = Step(Judgement(claim, Verdict.PROVED), Reason(reasons.ELIMINATION), restarts=True)
    value = claim.right

    def last() -> Step | None:
        found = formula()
        return None if found and not found.term.free and fold(found.term, {}) == value else step

    return Solution(Verdict.PROVED, lambda d: decimal(value, {}, d), formula, lambda: value, last)


def by_quadrature(case: Case, query: Term, formula: Formula = lambda: None) -> Solution:
    """`formula`, with its integrals and series, serves where quadrature does not reach."""
    from symbayes.numeric.quadrature import Quadrature, answer

    model, query = reduced(case, query)
    attempt = cache(lambda digits: answer(model, query, digits))

    def precisely(count: int) -> Any:
        if (found := formula()) is None:
            raise TooLarge(f"quadrature gives at most {FLOAT_DIGITS} digits, not {count}")
        return decimal(found.term, case.values(found), count)

    asked = randoms(t.Array((query, *model.data * isinstance(query, t.Call))))
    unknowns = [v for v in model.joint.ancestors(asked) if v.name not in model.observed]
    continuous = [variable for variable in unknowns if not variable.discrete]
    if not continuous and formula():  # a series
        precisely(10)
        return Solution(Verdict.NUMERIC, precisely, formula)
    first = 13 if len(continuous) <= 2 else 6  # three dimensions are slow at full precision
    attempt(first)

    def rounded(found: Any, count: int) -> Any:
        """Never more digits than were reached."""
        if not isinstance(found, Quadrature):
            return tuple(rounded(end, count) for end in found)
        with mpmath.workdps(20):
            return mpmath.mpf(mpmath.nstr(found.value, max(1, min(count, found.digits))))

    def digits(count: int) -> Any:
        if count > FLOAT_DIGITS:
            return precisely(count)
        return rounded(attempt(first if count <= first else 13), count)

    # Of a hierarchy, the formula is slow to find and too long to read.
    nested = model is not case.model and any(v.plates for v in case.model.unknowns)
    return Solution(Verdict.NUMERIC, digits, (lambda: None) if nested else formula)
