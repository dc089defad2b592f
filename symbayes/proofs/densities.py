"""Reading and writing the kernel of a density in one variable."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from symbayes.families.built import TRUNCATED
from symbayes.logic.form import ONE, ZERO, Form, Unknown, add, expanded, is_call, power_of, written
from symbayes.logic.guards import guards, unguarded
from symbayes.logic.scope import Scope
from symbayes.proofs import kernel
from symbayes.proofs.inverses import inverse
from symbayes.proofs.neatness import neat
from symbayes.proofs.style import Style, readable
from symbayes.proofs.writing import part, reciprocal
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.family import Family, finite, inside
from symbayes.terms.tree import Bind, Law, Sym, Term


def is_gaussian(law: Law) -> bool:
    """Whether its kernel is found by completing a square."""
    return law.family.name in ("Normal", "MultivariateNormal")


def normaliser(law: Law, x: Sym) -> tuple[Term, Term]:
    """A law's kernel as it is written, and that kernel's total mass."""
    formula = neat(law.family.density(law.args, x))
    return part(formula, [x.name]), reciprocal(part(formula, [x.name], moving=False))


def collected(style: Style, x: Sym, form: Form) -> Term:
    """A kernel with each power of x, and each statistic under the exponential, written once."""
    style = replace(style, unknowns=frozenset([x.name]))
    tests = [test for test in guards(form) if x.name in test.free]
    form = unguarded(form, guards(form)).apart(x.name)[1]
    for number in [base for base in form.powers if isinstance(base, int) and base > 0]:
        fixed = (term for term in expanded(form.powers[number]) if x.name not in term.free)
        form /= power_of(number, add(fixed))
    parts: dict[Form, list[Form]] = {}
    for term in expanded(form.powers.get(t.E, ZERO), x.name):
        coefficient, statistic = term.apart(x.name)
        parts.setdefault(statistic, []).append(coefficient)
    logarithm = []
    for statistic, coefficients in parts.items():
        whole = add(coefficients)
        logs = whole.unit.atom
        if statistic.atom == x and isinstance(logs, Bind) and is_call(logs.body, "log"):
            continue  # it reads better as a power of a product over the sample
        form /= power_of(t.E, whole * statistic)
        if statistic != ONE:
            logarithm.append(style.multiple(style.abbreviated(whole), statistic))
    rest = f.exp(readable(t.add(*logarithm))) if logarithm else t.ONE
    return t.mul(style.form(form), rest, *(f.indicator(style.condition(test)) for test in tests))


def square(scope: Scope, x: Sym, form: Form) -> tuple[Term, Term]:
    """(A, b) of a kernel exp(-A x^2/2 + b x); a LookupError for any other."""
    if len(x.shape) > 1:
        raise LookupError
    reading = kernel.Kernel.of(scope, x, t.LINE, form).fresh()
    if x.shape:
        found = reading.quadratic()
    else:
        found = -(2 * reading.coefficient(Sym("x") ** 2)), reading.coefficient(Sym("x"))
    if reading.unread or reading.bases or not x.shape and not scope.form(found[0]):
        raise LookupError
    return found


def find_law(
    scope: Scope, x: Sym, domain: Term, discrete: bool, form: Form, first: Family | None = None
) -> tuple[Law, Term] | None:
    """The law whose kernel this is, cut to the domain if need be, and the shift of its variable."""
    if tests := guards(form):
        for test in (test for test in tests if x.name in test.free):
            if (narrower := _narrowed(scope, x, domain, test)) is None:
                return None
            domain = narrower
        scope = scope.given(*tests, *inside(x, domain, discrete))
        form = scope.form(written(form))
    for law, shift in kernel.laws(scope, x, domain, discrete, form, first):
        family, trial = law.family, scope.trial()
        with suppress(Unknown, Undefined):
            trial.require(f.both(*family.conditions(law.args)))
            if x.name not in (form / trial.form(family.density(law.args, x - shift))).free:
                ends = zip(family.domain(law.args).children(), domain.children(), strict=True)
                if all(
                    a == b or finite(a) and finite(b) and not trial.form(a + shift - b)
                    for a, b in ends
                ):
                    return law, shift
                own = family.domain(law.args)
                # A part of its range may need less than the whole law does.
                if shift == t.ZERO and not trial.conditions and trial.decide(_within(domain, own)):
                    return TRUNCATED(law, *domain.children()), shift
    return None


def _within(part: Term, whole: Term) -> Term:
    (low, high), (least, most) = part.children(), whole.children()
    return f.both(*(a <= b for a, b in ((least, low), (high, most)) if a != b))


def _narrowed(scope: Scope, x: Sym, domain: Term, test: Term) -> Term | None:
    """A range, with one end moved to where an inequality in x starts to hold, if that is known."""
    if not (isinstance(test, t.Rel) and isinstance(domain, t.Range)):
        return domain
    if test.op == "==":
        return None
    end = inverse(test.left - test.right, x, t.ZERO)
    if end is None or x.name in end.free or not _has_value(scope, end):
        return None
    if x.name in test.left.free:
        return t.Range(scope.simplified(f.maximum(domain.low, end)), domain.high)
    return t.Range(domain.low, scope.simplified(f.minimum(domain.high, end)))


def _has_value(scope: Scope, term: Term) -> bool:
    """But for single points: 1/y has, and sqrt(log(y)) has not."""
    with suppress(Unknown, Undefined):
        (trial := scope.trial()).form(term)
        needs = (c for c in trial.conditions if getattr(c, "op", "") != "!=")
        return all(isinstance(c, t.Rel) and scope.decide(replace(c, op=">=")) for c in needs)
    return False
