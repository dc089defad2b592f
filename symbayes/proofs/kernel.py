"""Reading a kernel: the exponents of its factors, from which a family proposes its parameters."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from symbayes import families
from symbayes.families import declaration
from symbayes.families.declaration import Declared
from symbayes.logic.form import (
    ONE,
    ZERO,
    Base,
    Form,
    Magnitude,
    Polynomial,
    Unknown,
    add,
    coefficients,
    expanded,
    free,
    is_call,
    number,
    power_of,
    written,
)
from symbayes.logic.matrix import contraction, matrices
from symbayes.logic.matrix.words import Matrix, scaled, summed, transposed, written_matrix
from symbayes.logic.scope import Scope
from symbayes.logic.signs import NEGATIVE
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.family import Family, finite
from symbayes.terms.functions import is_indicator
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import replaced, substitute
from symbayes.terms.tree import Law, Range, Sym, Term


@dataclass
class Kernel:
    """`unread` is what no question has touched: a family that leaves some does not fit."""

    scope: Scope
    x: Sym
    domain: Term
    bases: dict[Base, Form]  # factors in x, with exponents free of x
    logarithm: list[Form]  # the terms of the logarithm of the rest
    unread: set[object] = field(default_factory=set)

    @classmethod
    def of(cls, scope: Scope, x: Sym, domain: Term, form: Form) -> Kernel:
        bases, logarithm = {}, list[Form]()
        for base, exponent in form.powers.items():
            terms = expanded(exponent, x.name)
            moving = [term for term in terms if x.name in term.free]
            if x.name in free(base) and (fixed := add(m for m in terms if m not in moving)):
                bases[base] = fixed
            if moving:
                # A base that may be 0 is put in a logarithm only to be taken out again.
                log = ONE if base == t.E else power_of(f.log(written(power_of(base))))
                logarithm += (term * log for term in moving)
        return cls(scope, x, domain, bases, logarithm)

    def fresh(self) -> Kernel:
        """Whole powers and sums may stay unread: the moments of the law may account for them."""
        needed = {b for b, e in self.bases.items() if (e.whole or 0) <= 0 or is_call(b, "gamma")}
        needed -= {b for b in needed if is_indicator(b)}
        unread: set[object] = {*needed, *(term.apart(self.x.name)[1] for term in self.logarithm)}
        return Kernel(self.scope, self.x, self.domain, self.bases, self.logarithm, unread)

    @property
    def low(self) -> Term:
        return self._end(0)

    @property
    def high(self) -> Term:
        return self._end(1)

    def _end(self, side: int) -> Term:
        ends = list(self.domain.children())
        if not isinstance(self.domain, Range) or not finite(ends[side]):
            raise LookupError
        return ends[side]

    def _form(self, term: Term) -> Form:
        sizes = {"d": self.x.shape[0]} if self.x.shape else {}
        return self.scope.form(substitute(term, {declaration.x.name: self.x} | sizes))

    def power(self, base: Term) -> Term:
        (wanted,) = self._form(base).powers
        found = [b for b in self.bases if wanted in (b, getattr(b, "base", None))]
        self.unread -= set(found)
        return written(add(self.bases[b] for b in found))

    def coefficient(self, statistic: Term) -> Term:
        wanted = self._form(statistic)
        found = [c for c, rest in (m.apart(self.x.name) for m in self.logarithm) if rest == wanted]
        self.unread.discard(wanted)
        if isinstance(wanted.atom, t.Call) and wanted.atom.name == "log":
            return written(add(found)) + self.power(next(statistic.children()))
        return written(add(found))

    def exponential(self) -> tuple[Term, Term]:
        rests = {term.apart(self.x.name)[1] for term in self.logarithm}
        if len(rests) != 1 or list((rest := rests.pop()).powers) != [self.x]:
            raise LookupError
        power = written(rest.powers[self.x])
        return self.coefficient(declaration.x**power), power

    def polynomial(self, degree: int) -> tuple[list[Term], Term]:
        for base, exponent in self.bases.items():
            plain = base.base if isinstance(base, Magnitude) else base
            if isinstance(plain, Polynomial) and (exponent.whole or 0) <= 0:
                whole = power_of(base)
                whole = -whole if self.scope.signs(whole) == NEGATIVE else whole
                self.unread.discard(base)
                if self.x.shape:
                    constant, shift, curvature = self._quadratic(expanded(whole, self.x.name))
                    return [written(constant), shift, curvature], written(exponent)
                if (parts := coefficients(whole, self.x)) and max(parts) == degree:
                    return [written(parts.get(k, ZERO)) for k in range(degree + 1)], written(
                        exponent
                    )
        raise LookupError

    def gammas(self, slope: int, exponent: int) -> list[Term]:
        """The normal form has pulled linear factors out of Gamma functions; here they go back."""
        x = number(slope) * power_of(self.x)
        powers = {}
        for base, power in self.bases.items():
            if isinstance(base, t.Call) and base.name == "gamma":
                argument = self.scope.form(base.args[0])
                if self.x.name not in (argument - x).free:
                    powers[argument] = power.whole
                    self.unread -= {base} if power.whole == exponent else set()
        found = [argument for argument, power in powers.items() if power == exponent]
        if exponent < 0:
            return [written(argument - x) for argument in found]
        if not powers:  # it may have cancelled against a factorial below the bar
            found = [x + ONE + (ZERO if slope > 0 else self._form(self.high))]
        lines = [power_of(base) for base, power in self.bases.items() if (power.whole or 0) > 0]
        for place in range(len(found)):
            while found[place] in lines or -found[place] in lines:
                found[place] += ONE
        return [written(argument - x) for argument in found]

    def _quadratic(self, terms: list[Form]) -> tuple[Form, Term, Term]:
        """(c, b, A) of c + b'x + x'Ax."""
        found, size = contraction.quadratic(self.scope, terms, self.x), self.x.shape[0]
        if found is None or not found[2]:
            raise LookupError
        self.unread -= {term.apart(self.x.name)[1] for term in terms}
        constant, shift, curvature = found
        nothing = t.Bind("function", Sym("k"), Range(t.ONE, size), t.ZERO)
        linear = written_matrix(shift, size) if shift else nothing
        return constant, linear, written_matrix(curvature, size)

    def quadratic(self) -> tuple[Term, Term]:
        _, shift, curvature = self._quadratic(self.logarithm)
        return -(2 * curvature), shift

    def traced(self, exponent: int) -> Term:
        found: list[Matrix] = []
        for term in self.logarithm:
            scale, rest = term.apart(self.x.name)
            match contraction.strands(self.scope, rest, self.x):
                case [(word, _)]:
                    places = [k for k, letter in enumerate(word) if self.x.name in letter.term.free]
                    letter = word[places[0]]
                    if (
                        len(places) == 1
                        and letter.term == self.x
                        and letter.inverted == (exponent < 0)
                    ):
                        around = matrices.reduced(
                            self.scope, word[places[0] + 1 :] + word[: places[0]]
                        )
                        found += [scaled(side, -scale) for side in (around, transposed(around))]
                        self.unread.discard(rest)
        if not summed(*found):
            raise LookupError
        return written_matrix(summed(*found), self.x.shape[0])

    def powers(self) -> Term:
        # The law of one entry, or of some taken together, may account for a power of a sum.
        self.unread -= {base for base in self.bases if isinstance(base, Polynomial)}
        if not (size := self.x.shape[0]).free and not self.logarithm:
            # The entries add up to 1, by which one of them is written.
            places = range(1, (self.scope.form(size).whole or 0) + 1)
            return t.Array(tuple(self.power(self.x.at(k)) + 1 for k in places))
        k, exponents = Sym("#power"), list[Term]([t.ONE])
        for base, power in self.bases.items():
            if isinstance(base, t.Index) and base.base == self.x and base in self.unread:
                self.unread.discard(base)
                exponents.append(written(power) * f.indicator(t.equal(k, base.indices[0])))
        for term in self.logarithm:
            scale, rest = term.apart(self.x.name)
            exponents.append(written(scale) * self._counts(written(rest), k))
            self.unread.discard(rest)
        return t.Bind("function", k, Range(t.ONE, self.x.shape[0]), t.add(*exponents))

    def _counts(self, term: Term, k: Sym) -> Term:
        """The multiple of log(x[k]) in a sum of such logarithms."""
        if isinstance(term, t.Bind) and term.kind == "sum":
            return t.Bind("sum", term.var, term.domain, self._counts(term.body, k))
        logs = [n for n in term.walk() if is_call(n, "log") and self.x.name in n.free]
        match logs:
            case [t.Call(_, (t.Index(base, (index,)),)) as log] if base == self.x:
                return replaced(term, log, t.ONE) * f.indicator(t.equal(index, k))
        raise LookupError


def _covers(family: Declared, domain: Term, discrete: bool, x: Sym) -> int | None:
    """How many ends of the family's domain are not these; None if it cannot hold this one."""
    if family.counting != discrete or len(family.sizes) != len(x.shape) or not family.recognise:
        return None
    if not (isinstance(domain, Range) and isinstance(family.over, Range)):
        return 0 if domain == family.over else None
    ends = list(zip(family.over.children(), domain.children(), strict=True))
    if any(finite(own) and not finite(end) for own, end in ends):
        return None
    return sum(not (own == end or own.free and finite(end)) for own, end in ends)


def laws(
    scope: Scope, x: Sym, domain: Term, discrete: bool, form: Form, first: Family | None = None
) -> Iterator[tuple[Law, Term]]:
    """Laws whose density at x - shift may be the kernel times a polynomial, the likeliest first."""
    shifts: list[Term] = [t.ZERO]
    if isinstance(domain, Range) and finite(domain.low) and domain.low != t.ZERO and not x.shape:
        shifts.append(domain.low)
    candidates = sorted(families.DECLARED, key=lambda family: family is not first)
    kernels: dict[Term, Kernel | None] = {}
    for fit, shift in ((fit, shift) for fit in (0, 1, 2) for shift in shifts):
        if shift not in kernels:
            kernels[shift] = _shifted(scope, x, domain, discrete, form, shift)
        if (kernel := kernels[shift]) is None:
            continue
        for family in candidates:
            if not family.recognise or family.sampled and family is not first:
                continue
            if _covers(family, kernel.domain, discrete, x) != fit:
                continue
            reading = kernel.fresh()
            if fit and not reading.unread:
                continue  # a polynomial needs no distribution function
            try:
                args = [t.term(arg) for arg in family.recognise(reading)]
                law = None if reading.unread else family(*(_plain(reading, arg) for arg in args))
            except (LookupError, ValueError, Unknown, Undefined):
                scope.spend()
                continue
            if law:
                yield law, shift


def _shifted(
    scope: Scope, x: Sym, domain: Term, discrete: bool, form: Form, shift: Term
) -> Kernel | None:
    trial = scope.trial()
    if shift == t.ZERO:
        return Kernel.of(trial, x, domain, form)
    try:
        ends = domain.map(lambda end: trial.simplified(end - shift) if finite(end) else end)
        y = trial.fresh(x)
        inner = trial.inside(y, ends, discrete)
        return Kernel.of(inner, y, ends, inner.form(substitute(written(form), {x.name: y + shift})))
    except (Unknown, Undefined):
        return None


def _plain(kernel: Kernel, parameter: Term) -> Term:
    """A proposed parameter in its normal form; `exp(y log p)` is read as p^y without a question."""
    if kernel.x.shape:
        parameter = substitute(
            parameter, {"d": kernel.x.shape[0]} if "d" not in kernel.x.free else {}
        )
    trial = kernel.scope.trial()
    if shape(parameter):
        value = matrices.matrix(trial, parameter)
        return written_matrix(value, shape(parameter)[0]) if value else parameter
    plain = trial.simplified(_unlogged(parameter))
    return (
        parameter if is_call(parameter, "sqrt") and len(str(parameter)) < len(str(plain)) else plain
    )


def _unlogged(term: Term) -> Term:
    match term:
        case t.Call("exp", (exponent,)):
            return _power(exponent)
    return term.map(_unlogged)


def _power(logarithm: Term) -> Term:
    match logarithm:
        case t.Add(parts):
            return t.mul(*map(_power, parts))
        case t.Neg(inner):
            return 1 / _power(inner)
        case t.Call("log", (inner,)):
            return inner
    return f.exp(logarithm)
