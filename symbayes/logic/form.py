"""The normal form: a rational number times powers of atoms and of irreducible sums.

This is formal algebra. Whoever builds a `Form` has made sure that it is defined, and that a
base under a power that may not be whole is not negative.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction
from math import gcd, lcm, prod
from typing import NamedTuple
from weakref import WeakValueDictionary

from flint import fmpq

from symbayes.terms import tree as t
from symbayes.terms.functions import absolute, exp, is_indicator
from symbayes.terms.memory import recent, remembered, union
from symbayes.terms.text import text
from symbayes.terms.tree import Term

MAX_MONOMIALS = 20_000
MAX_POWER = 64  # a sum to a higher power is not multiplied out
MAX_BITS = 1_000_000


UNIT = fmpq(1)


class Unknown(Exception):
    """The checker cannot tell."""


class Polynomial(frozenset["Form"]):
    """An irreducible sum, with whole coprime coefficients and the first of them positive."""

    @remembered
    def linear(self) -> bool:
        return all(map(_is_linear, self))

    @remembered
    def cased(self) -> bool:
        """Whether it is a sum of cases, which are neither multiplied out nor factored."""
        return len(set(map(_kind, self))) > 1

    @remembered
    def free(self) -> frozenset[str]:
        return union(*[term.free for term in self])

    @remembered
    def ordered(self) -> list[Form]:
        return sorted(self, key=lambda term: term.order)

    @remembered
    def order(self) -> str:
        return "~" + "+".join(term.order for term in self.ordered)


class Magnitude(NamedTuple):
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
    """Equal forms are one object."""

    coefficient: fmpq
    powers: Mapping[Base, Form]
    monomial: frozenset[tuple[Base, Form]]
    rational: fmpq | None
    whole: int | None

    def __new__(cls, coefficient: fmpq, powers: Mapping[Base, Form]) -> Form:
        return _interned(int(coefficient.p), int(coefficient.q), frozenset(powers.items()))

    @remembered
    def free(self) -> frozenset[str]:
        return union(*map(free, self.powers), *[e.free for e in self.powers.values()])

    @remembered
    def order(self) -> str:
        """A key that sorts forms the same way in every run."""
        parts = sorted(f"{order(base)}^{power.order}" for base, power in self.powers.items())
        top, bottom = int(self.coefficient.p), int(self.coefficient.q)
        return f"({' '.join(parts)} {abs(top):x}/{bottom:x}{'-' * (top < 0)})"

    @remembered
    def unit(self) -> Form:
        """Without its coefficient."""
        return _interned(1, 1, self.monomial)

    def scaled(self, coefficient: fmpq) -> Form:
        """With this coefficient in place of its own."""
        return _interned(int(coefficient.p), int(coefficient.q), self.monomial)

    def __bool__(self) -> bool:
        return self is not ZERO

    def __repr__(self) -> str:
        return str(written(self))

    @recent
    def __neg__(self) -> Form:
        return self.scaled(-self.coefficient)

    @recent
    def __add__(self, other: Form) -> Form:
        if not (self.powers or other.powers):
            return number(self.coefficient + other.coefficient)
        return add((self, other))

    @recent
    def __sub__(self, other: Form) -> Form:
        return self + -other

    @recent
    def __mul__(self, other: Form) -> Form:
        coefficient = self.coefficient * other.coefficient
        if not (self.powers and other.powers):
            return (self if self.powers else other).scaled(coefficient)
        return product(coefficient, (*self.powers.items(), *other.powers.items()))

    @recent
    def __truediv__(self, other: Form) -> Form:
        return self * other**-1

    @recent
    def __pow__(self, power: int) -> Form:
        scale = number(power)
        pairs = ((base, exponent * scale) for base, exponent in self.powers.items())
        return product(_raised(self.coefficient, power), pairs)

    @recent
    def apart(self, name: str) -> tuple[Form, Form]:
        """The factor that is free of a symbol, and the rest; an exponent is not split."""
        with_it = {b: e for b, e in self.powers.items() if name in free(b) or name in e.free}
        without = {b: e for b, e in self.powers.items() if b not in with_it}
        return Form(self.coefficient, without), Form(UNIT, with_it)

    @remembered
    def atom(self) -> Term | None:
        """The atom that this form is, if it is one."""
        if self.coefficient == 1 and len(self.powers) == 1:
            ((base, exponent),) = self.powers.items()
            if exponent.whole == 1 and isinstance(base, Term):
                return base
        return None


_forms: WeakValueDictionary[object, Form] = WeakValueDictionary()


@recent
def _interned(top: int, bottom: int, monomial: frozenset[tuple[Base, Form]]) -> Form:
    if monomial and not top:
        return ZERO
    form = _forms.get(key := (top, bottom, monomial))
    if form is None:
        form, powers = object.__new__(Form), dict(monomial)
        if len(powers) > 1:
            powers = {base: powers[base] for base in sorted(powers, key=order)}
        form.coefficient, form.powers, form.monomial = fmpq(top, bottom), powers, monomial
        form.rational = None if powers else form.coefficient
        form.whole = None if powers or bottom != 1 else top
        _forms[key] = form
    return form


def number(value: Fraction | fmpq | int) -> Form:
    return _interned(int(value.numerator), int(value.denominator), frozenset())


@recent
def power_of(base: Base, exponent: Form | None = None) -> Form:
    return product(UNIT, [(base, ONE if exponent is None else exponent)])


def free(base: Base) -> frozenset[str]:
    if isinstance(base, Magnitude):
        return free(base.base)
    return frozenset() if isinstance(base, int) else base.free


@recent
def order(base: Base) -> str:
    if isinstance(base, Polynomial):
        return base.order
    if isinstance(base, Magnitude):
        return f"{order(base.base)}|{base.negative}"
    return hex(base) if isinstance(base, int) else text(base)


ZERO, ONE = number(0), number(1)


def is_call(base: object, name: str) -> bool:
    return isinstance(base, t.Call) and base.name == name


def has_bound(value: Term | Form) -> bool:
    """Whether it has the variable of a binder that the checker has entered."""
    return any(name[0] == "#" for name in value.free)


def _raised(value: fmpq, power: int) -> fmpq:
    if not value and power < 0:
        raise Unknown("a division by zero")
    if abs(power) * (max(abs(value.p), value.q).bit_length() - 1) > MAX_BITS:
        raise Unknown("a number is too large")
    return value**power


def product(coefficient: fmpq, pairs: Iterable[tuple[Base, Form]]) -> Form:
    if not coefficient:
        return ZERO
    powers: dict[Base, Form] = {}
    repeated: dict[Base, list[Form]] = {}
    for base, exponent in pairs:
        if base in powers:
            repeated.setdefault(base, [powers[base]]).append(exponent)
        powers[base] = exponent
    for base, exponents in repeated.items():
        powers[base] = add(exponents)
    for base in list(powers):
        if isinstance(base, int):
            whole = int(constant_term(powers[base]).floor())
            if whole:
                coefficient *= _raised(fmpq(base), whole)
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
        elif is_indicator(base) and powers[base]:
            if (powers[base].rational or 0) <= 0:
                raise Unknown("a power of an indicator")
            powers[base] = ONE
    return Form(coefficient, {base: exponent for base, exponent in powers.items() if exponent})


def multiply(forms: Iterable[Form]) -> Form:
    kept = [form for form in forms if form is not ONE]
    return kept[0] if len(kept) == 1 else _multiply(*kept)


@recent
def _multiply(*forms: Form) -> Form:
    coefficient = prod([form.coefficient for form in forms], start=UNIT)
    return product(coefficient, [pair for form in forms for pair in form.powers.items()])


def _collected(forms: Iterable[Form]) -> list[Form]:
    like: dict[frozenset[tuple[Base, Form]], Form] = {}
    for form in forms:
        twin = like.get(form.monomial)
        like[form.monomial] = form.scaled(twin.coefficient + form.coefficient) if twin else form
    return [form for form in like.values() if form]


@recent
def expanded(form: Form, name: str | None = None) -> list[Form]:
    """Terms that add up to `form`: its sums (those with the symbol `name`) multiplied out."""
    sums = _sums(form)
    return _multiplied_out(form, {b: n for b, n in sums.items() if name is None or name in b.free})


@recent
def _sums(form: Form) -> dict[Polynomial, int]:
    return {
        base: exponent.whole or 0
        for base, exponent in form.powers.items()
        if isinstance(base, Polynomial) and 0 < (exponent.whole or 0) <= MAX_POWER
    }


def _multiplied_out(form: Form, sums: dict[Polynomial, int]) -> list[Form]:
    if not sums:
        return [form] if form else []
    if len(form.powers) == 1 and sum(sums.values()) == 1:
        return [m.scaled(form.coefficient * m.coefficient) for m in next(iter(sums)).ordered]
    terms = [Form(form.coefficient, {b: e for b, e in form.powers.items() if b not in sums})]
    made = 0
    for base, times in sums.items():
        for _ in range(times):
            if (made := made + len(terms) * len(base)) > MAX_MONOMIALS:
                raise Unknown("an expansion is too large")
            terms = _collected(term * other for term in terms for other in base)
    return sorted(terms, key=lambda term: term.order)


@recent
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


@recent
def multiples(exponent: Form) -> dict[Form, fmpq]:
    """An exponent as rational multiples of units; the unit of its constant term is 1."""
    if not exponent.powers:
        return {ONE: exponent.coefficient}
    terms = [exponent] if _is_fraction(exponent) else expanded(exponent)
    return {term.unit: term.coefficient for term in terms}


def _is_fraction(form: Form) -> bool:
    return any(isinstance(b, Polynomial) and (e.whole or 0) < 0 for b, e in form.powers.items())


def constant_term(form: Form) -> fmpq:
    return multiples(form).get(ONE, fmpq(0))


def add(forms: Iterable[Form]) -> Form:
    """The sum, factored. Terms of different kinds stay apart as cases: a common denominator
    would be huge, and under different guards it might not be defined."""
    return _add(tuple(forms))


@recent
def _add(forms: tuple[Form, ...]) -> Form:
    terms = _collected(forms)
    if len(terms) <= 1 or len(set(map(_kind, terms))) == 1 and not any(map(_has_cases, terms)):
        return _factored(terms)
    groups: dict[object, list[Form]] = {}
    for term in terms:
        for part in cases(term):
            groups.setdefault(_kind(part), []).append(part)
    found = [total for parts in groups.values() if (total := _factored(_collected(parts)))]
    if len(found) <= 1:
        return found[0] if found else ZERO
    shared = frozenset.intersection(*(case.monomial for case in found))
    guards = [[base for base in case.powers if is_indicator(base)] for case in found]
    if all(guards):
        tested = frozenset().union(*(free(guard) for each in guards for guard in each))
        shared = frozenset(
            (b, e) for b, e in shared if is_indicator(b) or not (free(b) | e.free) & tested
        )
    rests = [Form(case.coefficient, dict(case.monomial - shared)) for case in found]
    return Form(UNIT, dict(shared)) * irreducible(rests)


@recent
def _kind(form: Form) -> frozenset[object]:
    """Its guards, Gamma functions, symbolic powers of sums, and powers that are fractions."""
    found: list[object] = []
    for base, exponent in form.powers.items():
        if (
            isinstance(base, t.Call)
            and base.name in ("indicator", "gamma")
            or _is_fraction(exponent)
        ):
            found.append((base, exponent))
        elif exponent.powers and isinstance(base, Polynomial | Magnitude):
            found += ((base, *part) for part in multiples(exponent).items() if part[0] != ONE)
    return frozenset(found)


@recent
def _has_cases(form: Form) -> dict[Polynomial, int]:
    return {base: times for base, times in _sums(form).items() if base.cased}


def cases(form: Form) -> list[Form]:
    return _multiplied_out(form, _has_cases(form))


@recent
def is_zero(form: Form) -> bool:
    """Also where that takes common denominators across cases."""
    if not form:
        return True
    terms = cases(form)
    guards = [{base for base in term.powers if is_indicator(base)} for term in terms]
    shared = set.intersection(*guards) if terms else set()
    # Outside its term's guards, a denominator may be 0.
    for term in (term for term, own in zip(terms, guards, strict=True) if own == shared):
        for base, exponent in term.powers.items():
            if isinstance(base, Polynomial) and base.cased and (exponent.whole or 0) < 0:
                return is_zero(add(other * power_of(base) for other in terms))
    return not terms


def _factored(terms: list[Form]) -> Form:
    from symbayes.logic.ring import Ring  # which is built on this module

    outside = ONE
    for _ in range(20):
        if len(terms) <= 1:
            return outside * terms[0] if terms else ZERO
        if all(map(_is_linear, terms)):
            return outside * irreducible(_collected(m for term in terms for m in expanded(term)))
        ring = Ring(terms)
        outside *= ring.common
        if ring.independent:
            return outside * ring.factored()
        terms = _collected(ring.monomials(ring.total))
    raise Unknown("a sum does not settle")


@recent
def _is_linear(form: Form) -> bool:
    """Such sums are most of all sums, and need no factoring."""
    if len(form.powers) != 1:
        return not form.powers
    ((base, exponent),) = form.powers.items()
    linear = (
        isinstance(base, Term) or isinstance(base, Polynomial) and base.linear and not base.cased
    )
    return linear and exponent.whole == 1


def irreducible(terms: list[Form]) -> Form:
    if len(terms := _collected(terms)) <= 1:
        return terms[0] if terms else ZERO
    first = min(terms, key=lambda term: term.order).coefficient
    values = [term.coefficient for term in terms]
    scale = fmpq(lcm(*(int(c.q) for c in values)), gcd(*(int(c.p) for c in values)))
    scale = scale if first > 0 else -scale
    if scale != 1:
        terms = [term.scaled(term.coefficient * scale) for term in terms]
    base = Polynomial(terms)
    return Form(1 / scale, {base: ONE})


@recent
def written(form: Form) -> Term:
    """The canonical term of a form. Its indicators come first, and guard the rest."""
    guards: list[Term] = []
    above, below = [t.term(abs(int(form.coefficient.p)))], [t.term(int(form.coefficient.q))]
    for base, exponent in form.powers.items():
        under = (exponent.rational or 0) < 0
        side = guards if is_indicator(base) else below if under else above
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
