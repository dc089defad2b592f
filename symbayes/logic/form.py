"""The normal form: a rational number times powers of atoms and of irreducible sums.

This is formal algebra. Whoever builds a `Form` has made sure that it is defined, and that a
base under a power that may not be whole is not negative.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import comb, floor, gcd, lcm, prod

import flint

from symbayes.terms import tree as t
from symbayes.terms.functions import absolute, exp
from symbayes.terms.tree import Term

MAX_MONOMIALS = 20_000
MAX_POWER = 64  # a sum to a higher power is not multiplied out
MAX_BITS = 1_000_000


class Unknown(Exception):
    """The checker cannot tell."""


@dataclass(frozen=True)
class Polynomial:
    """An irreducible sum, with whole coprime coefficients and the first of them positive."""

    terms: frozenset[Form]

    @cached_property
    def linear(self) -> bool:
        return all(map(_is_linear, self.terms))

    @cached_property
    def free(self) -> frozenset[str]:
        return frozenset().union(*(term.free for term in self.terms))

    @cached_property
    def ordered(self) -> list[Form]:
        return sorted(self.terms, key=lambda term: term.order)

    @cached_property
    def order(self) -> str:
        return "~" + "+".join(term.order for term in self.ordered)


@dataclass(frozen=True)
class Magnitude:
    """|base|. Where the base is known to be `negative`, this is -base."""

    base: Base
    negative: bool

    @property
    def period(self) -> int:
        """The least power of it that is a power of the base, up to sign."""
        return 1 if self.negative else 2


# An atom is a term in canonical writing; an integer is a prime, or -1.
Base = Term | int | Polynomial | Magnitude


class Form:
    __slots__ = ("coefficient", "powers", "rational", "whole", "_monomial", "_free", "_order")

    def __init__(self, coefficient: Fraction, powers: Mapping[Base, Form]) -> None:
        self.coefficient, self.powers = coefficient, powers
        self.rational = None if powers else coefficient
        self.whole = None if powers or coefficient.denominator != 1 else coefficient.numerator
        self._monomial: frozenset[tuple[Base, Form]] | None = None
        self._free: frozenset[str] | None = None
        self._order: str | None = None

    @property
    def monomial(self) -> frozenset[tuple[Base, Form]]:
        if self._monomial is None:
            self._monomial = frozenset(self.powers.items())
        return self._monomial

    @property
    def free(self) -> frozenset[str]:
        if self._free is None:
            self._free = frozenset().union(*(free(b) | e.free for b, e in self.powers.items()))
        return self._free

    @property
    def order(self) -> str:
        """A key that sorts forms the same way in every run."""
        if self._order is None:
            parts = sorted(f"{order(base)}^{power.order}" for base, power in self.powers.items())
            self._order = f"({' '.join(parts)} {hex(abs(self.coefficient.numerator))}"
            self._order += f"/{hex(self.coefficient.denominator)}{'-' * (self.coefficient < 0)})"
        return self._order

    def __hash__(self) -> int:
        return hash((self.coefficient.numerator, self.monomial))

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Form)
            and self.coefficient == other.coefficient
            and self.powers == other.powers
        )

    def __bool__(self) -> bool:
        return bool(self.coefficient)

    def __repr__(self) -> str:
        return str(written(self))

    def __neg__(self) -> Form:
        return Form(-self.coefficient, self.powers)

    def __add__(self, other: Form) -> Form:
        if not (self.powers or other.powers):
            return Form(self.coefficient + other.coefficient, {})
        return add((self, other))

    def __sub__(self, other: Form) -> Form:
        return self + -other

    def __mul__(self, other: Form) -> Form:
        coefficient = self.coefficient * other.coefficient
        if coefficient and not (self.powers and other.powers):
            return Form(coefficient, self.powers or other.powers)
        return product(coefficient, (*self.powers.items(), *other.powers.items()))

    def __truediv__(self, other: Form) -> Form:
        return self * other**-1

    def __pow__(self, power: int) -> Form:
        scale = number(power)
        pairs = ((base, exponent * scale) for base, exponent in self.powers.items())
        return product(_raised(self.coefficient, power), pairs)

    def apart(self, name: str) -> tuple[Form, Form]:
        """The factor that is free of a symbol, and the rest; an exponent is not split."""
        with_it = {b: e for b, e in self.powers.items() if name in free(b) or name in e.free}
        without = {b: e for b, e in self.powers.items() if b not in with_it}
        return Form(self.coefficient, without), Form(Fraction(1), with_it)

    @property
    def atom(self) -> Term | None:
        """The atom that this form is, if it is one."""
        if self.coefficient == 1 and len(self.powers) == 1:
            ((base, exponent),) = self.powers.items()
            if exponent.whole == 1 and isinstance(base, Term):
                return base
        return None


def number(value: Fraction | int) -> Form:
    return Form(value if isinstance(value, Fraction) else Fraction(value), {})


ZERO, ONE = number(0), number(1)


def power_of(base: Base, exponent: Form = ONE) -> Form:
    return product(Fraction(1), [(base, exponent)])


def free(base: Base) -> frozenset[str]:
    if isinstance(base, Magnitude):
        return free(base.base)
    return frozenset() if isinstance(base, int) else base.free


def order(base: Base) -> str:
    if isinstance(base, Polynomial):
        return base.order
    if isinstance(base, Magnitude):
        return f"{order(base.base)}|{base.negative}"
    if isinstance(base, int):
        return hex(base)
    if "_order" not in base.__dict__:
        base.__dict__["_order"] = str(base)
    return base.__dict__["_order"]


def is_call(base: object, name: str) -> bool:
    return isinstance(base, t.Call) and base.name == name


def _raised(value: Fraction, power: int) -> Fraction:
    if abs(power) * (max(abs(value.numerator), value.denominator).bit_length() - 1) > MAX_BITS:
        raise Unknown("a number is too large")
    return value**power


def product(coefficient: Fraction, pairs: Iterable[tuple[Base, Form]]) -> Form:
    if not coefficient:
        return ZERO
    powers: dict[Base, Form] = {}
    for base, exponent in pairs:
        powers[base] = powers[base] + exponent if base in powers else exponent
    for base in list(powers):
        if isinstance(base, int):
            whole = floor(_parts(powers[base]).get(ONE, 0))
            if whole:
                coefficient *= _raised(Fraction(base), whole)
                powers[base] -= number(whole)
        elif isinstance(base, Magnitude):
            # Whole powers go to the base itself, and otherwise come from it.
            own, plain = powers[base].whole, powers.get(base.base, ZERO)
            moved = -(plain.whole or 0) if own is None else own
            if moved := moved - moved % base.period:
                coefficient *= (-1) ** (moved % 2)
                powers[base], powers[base.base] = (
                    powers[base] - number(moved),
                    plain + number(moved),
                )
        elif is_call(base, "indicator") and powers[base]:
            if (powers[base].rational or 0) <= 0:
                raise Unknown("a power of an indicator")
            powers[base] = ONE
    return Form(coefficient, {base: exponent for base, exponent in powers.items() if exponent})


def multiply(forms: Iterable[Form]) -> Form:
    forms = list(forms)
    coefficient = prod((form.coefficient for form in forms), start=Fraction(1))
    return product(coefficient, (pair for form in forms for pair in form.powers.items()))


def _collected(forms: Iterable[Form]) -> list[Form]:
    like: dict[frozenset[tuple[Base, Form]], Form] = {}
    for form in forms:
        if (twin := like.get(form.monomial)) is not None:
            form = Form(twin.coefficient + form.coefficient, form.powers)
        like[form.monomial] = form
    return [form for form in like.values() if form]


def expanded(form: Form, name: str | None = None) -> list[Form]:
    """Terms that add up to `form`: its sums (those with the symbol `name`) multiplied out."""
    sums = {
        base: exponent.whole or 0
        for base, exponent in form.powers.items()
        if isinstance(base, Polynomial) and 0 < (exponent.whole or 0) <= MAX_POWER
        if name is None or name in free(base)
    }
    if not sums:
        return [form] if form else []
    if len(form.powers) == 1 and sum(sums.values()) == 1:
        return [Form(form.coefficient * m.coefficient, m.powers) for m in next(iter(sums)).ordered]
    terms = [Form(form.coefficient, {b: e for b, e in form.powers.items() if b not in sums})]
    for base, times in sums.items():
        for _ in range(times):
            if len(terms) * len(base.terms) > MAX_MONOMIALS:
                raise Unknown("an expansion is too large")
            terms = _collected(term * other for term in terms for other in base.terms)
    return sorted(terms, key=lambda term: term.order)


def coefficients(form: Form, atom: Term) -> dict[int, Form] | None:
    """By degree, if `form` is a polynomial in the atom."""
    by_degree: dict[int, list[Form]] = {}
    for term in expanded(form):
        degree = term.powers.get(atom, ZERO).whole
        rest = Form(term.coefficient, {b: e for b, e in term.powers.items() if b != atom})
        if degree is None or degree < 0 or atom.free <= rest.free and atom in written(rest).walk():
            return None
        by_degree.setdefault(degree, []).append(rest)
    return {degree: add(terms) for degree, terms in by_degree.items()}


def _parts(exponent: Form) -> dict[Form, Fraction]:
    """An exponent as rational multiples of units; the unit of its constant term is 1."""
    if not exponent.powers:
        return {ONE: exponent.coefficient}
    fraction = any(
        isinstance(b, Polynomial) and (e.whole or 0) < 0 for b, e in exponent.powers.items()
    )
    terms = [exponent] if fraction else expanded(exponent)
    return {Form(Fraction(1), term.powers): term.coefficient for term in terms}


def constant_term(form: Form) -> Fraction:
    return _parts(form).get(ONE, Fraction(0))


Generator = tuple[Base, Form | None]  # base^unit; None for the whole powers of a sum


def _generators(form: Form) -> tuple[Fraction, dict[Generator, Fraction]]:
    coefficient, found = form.coefficient, dict[Generator, Fraction]()
    for base, exponent in form.powers.items():
        parts = _parts(exponent)
        if isinstance(base, Polynomial | Magnitude):
            period, plain = (base.period, base.base) if isinstance(base, Magnitude) else (1, base)
            whole = floor(parts.get(ONE, 0) / period) * period
            parts[ONE] = parts.get(ONE, Fraction(0)) - whole
            coefficient *= (-1) ** (whole % 2 * isinstance(base, Magnitude))
            key = (plain, None if isinstance(plain, Polynomial) else ONE)
            found[key] = found.get(key, Fraction(0)) + whole
        for unit, times in parts.items():
            found[base, unit] = found.get((base, unit), Fraction(0)) + times
    return coefficient, {generator: times for generator, times in found.items() if times}


def add(forms: Iterable[Form]) -> Form:
    """The sum, factored."""
    terms, outside = _collected(forms), ONE
    for _ in range(20):
        if len(terms) <= 1:
            return outside * terms[0] if terms else ZERO
        if all(map(_is_linear, terms)):
            return outside * _irreducible(_collected(m for term in terms for m in expanded(term)))
        ring = _Ring(terms)
        outside *= ring.common
        if ring.independent:
            return outside * ring.factored()
        terms = _collected(ring.monomials(ring.total))
    raise Unknown("a sum does not settle")


def _is_linear(form: Form) -> bool:
    """Such sums are most of all sums, and need no factoring."""
    if len(form.powers) != 1:
        return not form.powers
    ((base, exponent),) = form.powers.items()
    linear = isinstance(base, Term) or isinstance(base, Polynomial) and base.linear
    return linear and exponent.whole == 1


class _Ring:
    """A sum as its common factor times a polynomial over the rationals, in fresh variables."""

    def __init__(self, terms: list[Form]) -> None:
        rows = [_generators(term) for term in terms]
        keys = {generator for _, row in rows for generator in row}
        least = {key: min(row.get(key, Fraction(0)) for _, row in rows) for key in keys}
        self.common = self._form(Fraction(1), least.items())
        rows = [(c, {k: n for k in keys if (n := row.get(k, 0) - least[k])}) for c, row in rows]
        sums = {
            key: [_generators(term) for term in key[0].terms]
            for _, row in rows
            for key, times in row.items()
            if isinstance(key[0], Polynomial) and key[1] is None and times <= MAX_POWER
        }
        # A sum that is too high a power in one term stays whole in all.
        sums = {k: v for k, v in sums.items() if all(row.get(k, 0) <= MAX_POWER for _, row in rows)}
        inner = [row for parts in sums.values() for _, row in parts]
        self.steps: dict[Generator, int] = {}  # a variable is a generator to the power 1/step
        for row in (*({k: n for k, n in row.items() if k not in sums} for _, row in rows), *inner):
            for key, times in row.items():
                self.steps[key] = lcm(self.steps.get(key, 1), times.denominator)
        plain = all(unit == ONE and step == 1 for (_, unit), step in self.steps.items())
        special = any(isinstance(b, Magnitude) or is_call(b, "indicator") for b, _ in self.steps)
        # Otherwise products of the variables may meet again, as in sqrt(2) sqrt(2) = 2.
        self.independent = not sums or plain and not special
        self.context = flint.fmpq_mpoly_ctx.get(("x", max(len(self.steps), 1)))
        polynomials = {key: self._sum(parts) for key, parts in sums.items()}
        self.total = self._sum([])
        for coefficient, row in rows:
            times_out = {key: int(row.pop(key)) for key in sums if key in row}
            if (
                prod(comb(len(sums[k]) + n - 1, n) for k, n in times_out.items())
                > 50 * MAX_MONOMIALS
            ):
                raise Unknown("an expansion is too large")
            powers = (polynomials[key] ** times for key, times in times_out.items())
            self.total += prod(powers, start=self._sum([(coefficient, row)]))
        if len(self.total) > MAX_MONOMIALS:
            raise Unknown("an expansion is too large")

    def _sum(self, rows: list[tuple[Fraction, dict[Generator, Fraction]]]) -> flint.fmpq_mpoly:
        total = self.context.from_dict({})
        for coefficient, row in rows:
            degrees = tuple(int(row.get(key, 0) * step) for key, step in self.steps.items()) or (0,)
            if min(degrees) < 0:
                raise Unknown("a sum has no common denominator")
            value = flint.fmpq(coefficient.numerator, coefficient.denominator)
            total += self.context.from_dict({degrees: value})
        return total

    @staticmethod
    def _form(coefficient: Fraction, row: Iterable[tuple[Generator, Fraction]]) -> Form:
        pairs = ((base, number(times) * (unit or ONE)) for (base, unit), times in row if times)
        return product(coefficient, pairs)

    def monomials(self, polynomial: flint.fmpq_mpoly) -> list[Form]:
        steps = self.steps.items()
        return [
            self._form(
                Fraction(int(value.p), int(value.q)),
                ((k, Fraction(int(n), s)) for (k, s), n in zip(steps, degrees, strict=False) if n),
            )
            for degrees, value in polynomial.terms()
        ]

    def factored(self) -> Form:
        if self.total.is_zero():
            return ZERO
        if self.total.total_degree() > 4 * MAX_POWER:
            return _irreducible(self.monomials(self.total))
        content, factors = self.total.factor()
        parts = (_irreducible(self.monomials(factor)) ** int(times) for factor, times in factors)
        return multiply((number(Fraction(int(content.p), int(content.q))), *parts))


def _irreducible(terms: list[Form]) -> Form:
    if len(terms := _collected(terms)) <= 1:
        return terms[0] if terms else ZERO
    first = min(terms, key=lambda term: term.order).coefficient
    values = [term.coefficient for term in terms]
    scale = Fraction(lcm(*(c.denominator for c in values)), gcd(*(c.numerator for c in values)))
    scale = scale if first > 0 else -scale
    if scale != 1:
        terms = [Form(term.coefficient * scale, term.powers) for term in terms]
    base = Polynomial(frozenset(terms))
    return Form(1 / scale, {base: ONE})


def written(form: Form) -> Term:
    """The canonical term of a form. Its indicators come first, and guard the rest."""
    guards: list[Term] = []
    above, below = [t.term(abs(form.coefficient.numerator))], [t.term(form.coefficient.denominator)]
    for base in sorted(form.powers, key=order):
        exponent = form.powers[base]
        under = (exponent.rational or 0) < 0
        side = guards if is_call(base, "indicator") else below if under else above
        power = written(-exponent if under else exponent)
        side.append(exp(power) if base == t.E else written_base(base) ** power)
    size = t.mul(*guards, t.mul(*above) / t.mul(*below))
    return -size if form.coefficient < 0 else size


def written_base(base: Base) -> Term:
    if isinstance(base, Polynomial):
        return t.Add(tuple(map(written, base.ordered)))
    if isinstance(base, Magnitude):
        return -written_base(base.base) if base.negative else absolute(written_base(base.base))
    return t.term(base)
