"""Sums of forms as polynomials, which FLINT multiplies out and factors."""

from __future__ import annotations

from collections.abc import Iterable
from math import comb, lcm, prod

import flint
from flint import fmpq

from symbayes.logic.form import (
    MAX_MONOMIALS,
    MAX_POWER,
    ONE,
    UNIT,
    ZERO,
    Base,
    Form,
    Magnitude,
    Polynomial,
    Unknown,
    irreducible,
    multiples,
    multiply,
    number,
    product,
)
from symbayes.terms.functions import is_indicator
from symbayes.terms.memory import recent

Generator = tuple[Base, Form | None]  # base^unit; None for the whole powers of a sum


@recent
def _generators(form: Form) -> tuple[fmpq, dict[Generator, fmpq]]:
    coefficient, found = form.coefficient, dict[Generator, fmpq]()
    for base, exponent in form.powers.items():
        parts = dict(multiples(exponent))
        if isinstance(base, Polynomial | Magnitude):
            period, plain = (base.period, base.base) if isinstance(base, Magnitude) else (1, base)
            whole = int((parts.get(ONE, fmpq(0)) / period).floor()) * period
            parts[ONE] = parts.get(ONE, fmpq(0)) - whole
            coefficient *= (-1) ** (whole % 2 * isinstance(base, Magnitude))
            key = (plain, None if isinstance(plain, Polynomial) else ONE)
            found[key] = found.get(key, fmpq(0)) + whole
        for unit, times in parts.items():
            found[base, unit] = found.get((base, unit), fmpq(0)) + times
    return coefficient, {generator: times for generator, times in found.items() if times}


class Ring:
    """A sum as its common factor times a polynomial over the rationals, in fresh variables."""

    def __init__(self, terms: list[Form]) -> None:
        rows = [_generators(term) for term in terms]
        keys = {generator for _, row in rows for generator in row}
        least = {key: min(row.get(key, fmpq(0)) for _, row in rows) for key in keys}
        self.common = self._form(UNIT, least.items())
        rows = [(c, {k: n for k in keys if (n := row.get(k, 0) - least[k])}) for c, row in rows]
        sums = {
            key: [_generators(term) for term in key[0]]
            for _, row in rows
            for key, times in row.items()
            if isinstance(key[0], Polynomial) and key[1] is None and not key[0].cased
        }
        # A sum that is too high a power in one term stays whole in all.
        sums = {k: v for k, v in sums.items() if all(row.get(k, 0) <= MAX_POWER for _, row in rows)}
        inner = [row for parts in sums.values() for _, row in parts]
        self.steps: dict[Generator, int] = {}  # a variable is a generator to the power 1/step
        for row in (*({k: n for k, n in row.items() if k not in sums} for _, row in rows), *inner):
            for key, times in row.items():
                self.steps[key] = lcm(self.steps.get(key, 1), int(times.q))
        plain = all(unit == ONE and step == 1 for (_, unit), step in self.steps.items())
        special = any(isinstance(b, Magnitude) or is_indicator(b) for b, _ in self.steps)
        # Otherwise products of the variables may meet again, as in sqrt(2) sqrt(2) = 2.
        self.independent = not sums or plain and not special
        self.places = {key: place for place, key in enumerate(self.steps)}
        self.context = flint.fmpq_mpoly_ctx.get(("x", max(len(self.steps), 1)))
        polynomials = {key: self._sum(parts) for key, parts in sums.items()}
        self.total = self._sum([])
        for coefficient, row in rows:
            times_out = {key: int(row.pop(key).p) for key in sums if key in row}
            if (
                prod(comb(len(sums[k]) + n - 1, n) for k, n in times_out.items())
                > 50 * MAX_MONOMIALS
            ):
                raise Unknown("an expansion is too large")
            powers = (polynomials[key] ** times for key, times in times_out.items())
            self.total += prod(powers, start=self._sum([(coefficient, row)]))
        if len(self.total) > MAX_MONOMIALS:
            raise Unknown("an expansion is too large")

    def _sum(self, rows: list[tuple[fmpq, dict[Generator, fmpq]]]) -> flint.fmpq_mpoly:
        terms: dict[tuple[int, ...], fmpq] = {}
        for coefficient, row in rows:
            degrees = [0] * self.context.nvars()
            for key, times in row.items():
                degrees[self.places[key]] = int((times * self.steps[key]).p)
            if min(degrees) < 0:
                raise Unknown("a sum has no common denominator")
            terms[tuple(degrees)] = terms.get(tuple(degrees), 0) + coefficient
        return self.context.from_dict(terms)

    @staticmethod
    def _form(coefficient: fmpq, row: Iterable[tuple[Generator, fmpq]]) -> Form:
        pairs = ((base, number(times) * (unit or ONE)) for (base, unit), times in row if times)
        return product(coefficient, pairs)

    def monomials(self, polynomial: flint.fmpq_mpoly) -> list[Form]:
        steps = self.steps.items()
        return [
            self._form(
                value,
                ((k, fmpq(n, s)) for (k, s), n in zip(steps, degrees, strict=False) if n),
            )
            for degrees, value in polynomial.terms()
        ]

    def factored(self) -> Form:
        if self.total.is_zero():
            return ZERO
        if not 1 < self.total.total_degree() <= 4 * MAX_POWER:
            return irreducible(self.monomials(self.total))
        content, factors = self.total.factor()
        parts = (irreducible(self.monomials(factor)) ** int(times) for factor, times in factors)
        return multiply((number(content), *parts))
