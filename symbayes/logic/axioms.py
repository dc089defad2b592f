"""The known integrals and series: powers, the binomial theorem, and what the families declare."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from symbayes.logic import probability
from symbayes.logic.form import (
    ONE,
    ZERO,
    Form,
    Unknown,
    add,
    coefficients,
    multiply,
    power_of,
    written,
)
from symbayes.logic.guards import guards, unguarded
from symbayes.logic.matrix import contraction, margins
from symbayes.logic.signs import POSITIVE
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.family import Fact, finite
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import INF, Bind, Law, Range, Sym, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope


class Diverges(Undefined):
    """An integral that has no value."""


def attempt(scope: Scope, find: Callable[[Scope], Form]) -> Form | None:
    """What `find` gives in a trial scope, if no integral stays open; its conditions then bind."""
    trial, doubts = scope.trial(), len(scope.theory.doubts)
    try:
        found = find(trial)
    except (Unknown, Undefined):
        found = None
    scope.spend()
    if found is None or scope.theory.doubts[doubts:]:
        del scope.theory.doubts[doubts:]
        return None
    scope.require(f.both(*trial.conditions))
    return found


def integrated(scope: Scope, inner: Scope, bind: Bind, integrand: Form) -> Form | None:
    if bind.domain == t.ANYWHERE:
        return probability.marginalised(scope, bind.var, integrand)
    if bind.kind == "integral" and (found := _of_power(scope, bind, integrand)) is not None:
        return found
    if bind.kind == "sum" and (found := _of_binomial(scope, inner, bind, integrand)) is not None:
        return found
    search, discrete = scope.theory.search, bind.kind == "sum"
    densities = (part for part in t.factors(bind.body) if isinstance(part, t.Density))
    named = ((density.law, t.ZERO) for density in densities if density.point == bind.var)
    for law, shift in chain(search.laws(inner, bind.var, bind.domain, discrete, integrand), named):
        find = partial(_by_law, inner=inner, bind=bind, integrand=integrand, law=law, shift=shift)
        if (found := attempt(scope, find)) is not None:
            return found
    return None


def _of_power(scope: Scope, bind: Bind, integrand: Form) -> Form | None:
    """The integral of x^c."""
    x, ends = bind.var, bind.domain
    power = integrand.powers.get(x, ZERO)
    if not isinstance(ends, Range) or integrand != power_of(x, power) or x.name in power.free:
        return None
    rise, (low, high) = written(power + ONE), ends.children()
    whole = (power.whole or 0) > 0 or not power
    if whole and finite(low) and finite(high):
        return scope.form((high**rise - low**rise) / rise)
    if not whole and not (finite(low) and scope.decide(f.both(low >= 0, high > low))):
        return None
    from_zero = not whole and not scope.form(low)
    needs = [rise > 0] * from_zero + [rise < 0] * (high == INF)
    if whole or len(needs) == 2 or scope.decide(f.both(*needs)) is False:
        raise Diverges(f"the integral of a power over {low}..{high} diverges")
    if not from_zero and scope.sign(low) != POSITIVE:
        return None
    if power == -ONE:
        return scope.form(f.log(high / low))
    if not needs and scope.decide(t.Rel("!=", rise, t.ZERO)) is None:
        return None
    scope.require(f.both(*needs))
    upper, lower = t.ZERO if high == INF else high**rise, t.ZERO if from_zero else low**rise
    return scope.form((upper - lower) / rise)


def _of_binomial(scope: Scope, inner: Scope, bind: Bind, summand: Form) -> Form | None:
    """The binomial theorem, which unlike the binomial law lets either base be 0 or negative."""
    k, ends = bind.var, bind.domain
    if not (isinstance(ends, Range) and ends.low == t.ZERO and finite(n := ends.high)):
        return None
    slopes = {base: (coefficients(e, k) or {}).get(1) for base, e in summand.powers.items()}
    u, v = (
        written(multiply(power_of(base) for base, slope in slopes.items() if slope == side))
        for side in (ONE, -ONE)
    )
    if t.ONE in (u, v) or k.name in u.free | v.free or not scope.decide(n >= 0):
        return None
    term = u**k * v ** (n - k) / (f.factorial(k) * f.factorial(n - k))
    return scope.form((u + v) ** n / f.factorial(n)) if inner.form(term) == summand else None


def _by_law(scope: Scope, inner: Scope, bind: Bind, integrand: Form, law: Law, shift: Term) -> Form:
    """The integrand must be the law's density times a sum of statistics whose means it declares."""
    family, args, x = law.family, law.args, bind.var
    if x.name in law.free | shift.free or not family.normalised or family.shape(args) != x.shape:
        raise Unknown("the law does not fit")
    if family.discrete(args) != (bind.kind == "sum"):
        raise Unknown("the law is of the other kind")
    domain = bind.domain
    keeps_steps = bind.kind == "integral" or scope.decide(f.integer(shift))
    if shift != t.ZERO and not (isinstance(domain, Range) and keeps_steps):
        raise Unknown("the range cannot be shifted")
    scope.require(f.both(*family.conditions(args)))
    if isinstance(domain, Range):
        domain = domain.map(lambda end: end - shift if finite(end) else end)
    whole = _same(scope, domain, family.domain(args))
    # Over a whole real range the law's conditions are just those of convergence; elsewhere
    # they might ask for more, and so must be proved.
    if scope.conditions and (not whole or bind.kind == "sum"):
        raise Unknown("the law's conditions are not known to hold")
    y, kernel = x, integrand
    if scope.conditions or shift != t.ZERO:
        inner, y = scope.entered(Bind(bind.kind, x, domain, t.ONE))[0], scope.fresh(x)
        kernel = inner.form(substitute(written(integrand), {x.name: y + shift}))
    density = inner.form(t.Density(law, y))
    support = guards(density)
    if not density or not set(support) <= set(guards(kernel)) or support and not whole:
        raise Unknown("the supports differ")
    ratio = unguarded(kernel, support) / unguarded(density, support)
    if y.name not in ratio.free:
        found = ratio if whole else ratio * _part(scope, inner, law, y, ONE, domain)
        used = "total mass" if whole else "distribution function"
    else:
        terms = (term.apart(y.name) for term in scope.expanded(ratio, y.name))
        total = _mean if whole else partial(_part, part=domain)
        found = add(constant * total(scope, inner, law, y, rest) for constant, rest in terms)
        used = "moments"
    scope.theory.axioms[f"{family.name}: {used}"] = None
    return found


def _same(scope: Scope, one: Term, other: Term) -> bool:
    if not (isinstance(one, Range) and isinstance(other, Range)):
        return one == other
    pairs = zip(one.children(), other.children(), strict=True)
    return all(a == b or finite(a) and finite(b) and not scope.form(a - b) for a, b in pairs)


def _part(scope: Scope, inner: Scope, law: Law, x: Sym, statistic: Form, part: Term) -> Form:
    """What a part of the law's domain gives of a mean. It lies inside, as the supports showed."""
    whole, discrete = law.family.domain(law.args), law.family.discrete(law.args)
    if not (isinstance(part, Range) and isinstance(whole, Range)):
        raise Unknown("only ranges have parts")
    if part.low != -INF and part.high != INF and not scope.decide(part.low <= part.high):
        raise Unknown("the range may be empty")

    def up_to(end: Term) -> Term | None:
        if statistic == ONE:
            return law.family.cdf(law.args, end)
        return law.family.expectations_below(law.args, x, end).get(written(statistic))

    def below(end: Term, limit: Term, value: Form, step: int) -> Term:
        if _same(scope, Range(end, end), Range(limit, limit)):
            return written(value)
        inside = finite(end) and scope.decide(f.both(end - step >= whole.low, end <= whole.high))
        if not inside or (cdf := up_to(end - step)) is None:
            raise Unknown("the distribution function is not known there")
        return cdf

    if statistic != ONE and up_to(x) is None:
        raise Unknown("only the density itself is known over a part of its range")
    top = below(part.high, whole.high, _mean(scope, inner, law, x, statistic), 0)
    return scope.form(top - below(part.low, whole.low, ZERO, discrete))


def _mean(scope: Scope, inner: Scope, law: Law, x: Sym, statistic: Form) -> Form:
    if statistic == ONE:
        return ONE
    declared = law.family.expectations(law.args, x)

    def mean(key: Term) -> Term:
        fact: Fact | None = declared.get(key)
        if fact is None:
            raise Unknown(f"the mean of {key} under {law} is not declared")
        scope.require(f.both(*fact.where))
        return fact.value

    if not x.shape:
        for key in declared:
            constant, rest = inner.form(key).apart(x.name)
            if rest == statistic:
                return scope.form(mean(key)) / constant
        raise Unknown(f"the mean of {statistic} under {law} is not declared")
    if (found := contraction.expected(inner, statistic, x, mean)) is not None:
        return found
    if (margin := margins.mean(inner, law, x, written(statistic))) is None:
        raise Unknown(f"the mean of {statistic} under {law} is not declared")
    return scope.form(margin)
