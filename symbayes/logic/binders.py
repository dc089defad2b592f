"""Sums, products and integrals: constants come out, indicators narrow, and the rest is an atom."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING

from symbayes.logic import axioms, change, conditions, products
from symbayes.logic.form import (
    ONE,
    ZERO,
    Form,
    Unknown,
    add,
    coefficients,
    expanded,
    power_of,
    written,
)
from symbayes.logic.guards import guards, unguarded
from symbayes.logic.matrix import contraction
from symbayes.logic.signs import NEGATIVE, NONNEGATIVE, NONZERO, NULL, POSITIVE, is_integer, within
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.family import finite, inside
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Bind, Call, Range, Rel, Sym, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope

EMPTY = {"sum": t.ZERO, "product": t.ONE}


def form(scope: Scope, bind: Bind) -> Form:
    kind, domain = bind.kind, bind.domain
    if kind not in ("sum", "product", "integral", "max", "min"):
        raise Unknown(f"{bind} is not a number")
    if isinstance(domain, Range):
        ends = [end for end in domain.children() if finite(end)]
        if kind != "integral":
            scope.require(f.both(*map(f.integer, ends)))
        if len(ends) < 2 and kind not in ("sum", "integral"):
            raise Unknown(f"an endless {kind}")
        domain = domain.map(lambda end: scope.simplified(end) if finite(end) else end)
        bind = Bind(kind, bind.var, domain, bind.body)
    if kind != "integral" and (values := conditions.values_of(scope, domain)) is not None:
        scope.renamed(bind.var, bind.body)
        cases = tuple(substitute(bind.body, {bind.var.name: value}) for value in values)
        if kind == "sum":
            return add(map(scope.form, cases))
        return scope.form(t.Mul(cases) if kind == "product" else Call(kind, cases))
    if isinstance(domain, t.Array):
        raise Unknown("an integral over a list")
    if kind in EMPTY and isinstance(domain, Range) and (width := scope.width(bind)) != POSITIVE:
        if width == NULL:
            return scope.form(EMPTY[kind])
        # What the body needs must not rule out an empty range, where it needs nothing.
        found = _over_range(trial := scope.trial(), bind)
        if trial.conditions and trial.width(bind) == POSITIVE:
            return scope.form(f.choose(domain.low <= domain.high, bind, EMPTY[kind]))
        scope.require(f.both(*trial.conditions))
        return found
    return _over_range(scope, bind)


def _over_range(scope: Scope, bind: Bind) -> Form:
    kind, domain = bind.kind, bind.domain
    if kind == "product":
        return products.product(scope, bind)
    if kind in ("max", "min"):
        return products.extreme(scope, bind)
    if kind == "integral" and isinstance(domain, Range) and scope.width(bind) == NEGATIVE:
        return -scope.form(Bind(kind, bind.var, Range(domain.high, domain.low), bind.body))
    inner, body = scope.entered(bind)
    return summed(scope, inner, Bind(kind, scope.fresh(bind.var), domain, body), inner.form(body))


def atom(scope: Scope, bind: Bind, body: Term) -> Term:
    """A binder in canonical writing: its variable is named for the binders nested in it."""
    names = (node.var.name for node in body.walk() if isinstance(node, Bind))
    heights = [int(name[2:]) for name in names if name[:2] == "#i" and name[2:].isdigit()]
    var = Sym(f"#i{max(heights, default=0) + 1}", bind.var.shape)
    return Bind(bind.kind, var, bind.domain, substitute(body, {bind.var.name: var}))


def taken_out(scope: Scope, bind: Bind, constant: Form) -> Form:
    """A factor that leaves a binder must be defined outside it, where the range may be empty."""
    if constant.free and isinstance(bind.domain, Range) and scope.width(bind) != POSITIVE:
        return scope.form(written(constant))
    return constant


def count_of(scope: Scope, ends: Range) -> Form:
    return scope.form(f.maximum(0, ends.high - ends.low + 1))


def summed(scope: Scope, inner: Scope, bind: Bind, summand: Form) -> Form:
    """`bind` has the variable of `inner`, and `summand` is the normal form of its body."""
    if not summand:
        return ZERO
    name, domain = bind.var.name, bind.domain
    constant, rest = summand.apart(name)
    outside, constant = guards(constant), taken_out(scope, bind, constant)
    if outside:
        return constant and constant * scope.given(*outside).form(
            Bind(bind.kind, bind.var, domain, written(rest))
        )
    if bind.kind == "integral" and not within(scope.width(bind), NONNEGATIVE):
        found = _of_polynomial(scope, bind, rest)
    else:
        found, tests = None, guards(rest)
        if written(rest).has("delta"):
            found = change.at_a_point(scope, inner, bind, rest)
            # All its mass may be at one point, so only a strict inequality moves an end.
            strict = tuple(guard for guard in tests if isinstance(guard, Rel) and guard.op == ">")
            tests = strict if bind.kind == "integral" else tests
        found = _narrowed(scope, inner, bind, rest, tests) if found is None else found
        found = _closed(scope, inner, bind, rest) if found is None else found
        if found is None and bind.kind == "integral":
            found = _from_zero(scope, bind, rest)
    if found is None:
        if written(rest).has("delta"):
            raise Unknown("the change of variable has no inverse that is known")
        found = scope.atom(left_open := atom(scope, bind, written(rest)))
        scope.theory.doubts += [left_open] if domain != t.ANYWHERE else []
    return constant * found


def _of_polynomial(scope: Scope, bind: Bind, integrand: Form) -> Form | None:
    """The one integral that is known where the order of its ends is not."""
    if (parts := coefficients(integrand, bind.var)) is None:
        return None
    low, high = bind.domain.children()
    rises = ((c, (high ** (n + 1) - low ** (n + 1)) / (n + 1)) for n, c in parts.items())
    return add(coefficient * scope.form(rise) for coefficient, rise in rises)


def _closed(scope: Scope, inner: Scope, bind: Bind, summand: Form) -> Form | None:
    """By an axiom, whole or term by term. A finite sum always has a form."""
    name, domain = bind.var.name, bind.domain
    ends = isinstance(domain, Range) and finite(domain.low) and finite(domain.high)
    is_finite = bind.kind == "sum" and ends
    sample = is_finite and any(
        isinstance(node, t.Index) and name in node.free for node in written(summand).walk()
    )
    if is_finite and summand == ONE and isinstance(domain, Range):
        return count_of(scope, domain)
    cased = written(summand).has("indicator")
    if (
        not (sample or is_finite and cased)
        and (found := axioms.integrated(scope, inner, bind, summand)) is not None
    ):
        return found
    terms = [_split(term, name) for term in scope.expanded(summand, name)]
    if len(terms) > 1 or terms[0][1] != summand:

        def by_terms(outer: Scope) -> Form:
            parts = [(c, replace(bind, body=written(rest))) for c, rest in terms]
            total = add(taken_out(outer, bind, c) * outer.form(part) for c, part in parts)
            if not is_finite and outer.conditions and _may_cancel(scope, inner, terms, parts):
                raise Unknown("the terms need a condition that their sum may not")
            return total

        # A sum of integrals may diverge where the integral of the sum does not.
        return by_terms(scope) if is_finite else axioms.attempt(scope, by_terms)
    if not is_finite:
        return None
    found = contraction.summed_scalar(scope, inner, bind, summand)
    found = _swapped(scope, bind, summand) if found is None else found
    return scope.atom(atom(scope, bind, written(summand))) if found is None else found


def _from_zero(scope: Scope, bind: Bind, integrand: Form) -> Form | None:
    """An integral moved to 0..inf or to 0..1, where the families' own are."""
    x, end, slope = bind.var, t.term(t.INF), t.term(1)
    match bind.domain:
        case Range(t.ZERO, t.ONE | t.INF):
            return None
        case Range(low, high) if finite(low) and finite(high) and scope.width(bind) == POSITIVE:
            point, end, slope = low + (high - low) * x, t.ONE, high - low
        case Range(low, t.INF) if finite(low):
            point = low + x
        case Range(low, high) if finite(high) and not finite(low):
            point = high - x
        case _:
            return None
    body = slope * substitute(written(integrand), {x.name: point})
    return axioms.attempt(scope, lambda s: s.form(Bind("integral", x, Range(t.ZERO, end), body)))


def _may_cancel(
    scope: Scope, inner: Scope, terms: list[tuple[Form, Form]], parts: list[tuple[Form, Bind]]
) -> bool:
    """Whether two terms diverge at the same place, with signs that may differ."""
    signs: dict[Term, list[int]] = {}
    for (constant, rest), (_, part) in zip(terms, parts, strict=True):
        (trial := scope.trial()).form(part)
        for condition in trial.conditions:
            signs.setdefault(condition, []).append(inner.signs(constant * rest))
    return any(len(each) > 1 and within(NONZERO, reduce(or_, each)) for each in signs.values())


def _split(monomial: Form, name: str) -> tuple[Form, Form]:
    """As `apart`, but c^(a + x) is c^a c^x where that is safe."""
    constant, rest = monomial.apart(name)
    if t.E in rest.powers:
        outside = add(term for term in expanded(rest.powers[t.E], name) if name not in term.free)
        constant, rest = constant * power_of(t.E, outside), rest * power_of(t.E, -outside)
    return constant, rest


def _narrowed(
    scope: Scope, inner: Scope, bind: Bind, summand: Form, tests: Iterable[Term]
) -> Form | None:
    """An indicator that is linear in the variable moves an end of the range."""
    x, ends, discrete = bind.var, bind.domain, bind.kind == "sum"
    for guard in tests:
        if not isinstance(guard, Rel) or not isinstance(ends, Range):
            continue
        line = coefficients(inner.form(guard.left - guard.right), x)
        if not line or max(line) != 1 or scope.signs(line[1]) not in (POSITIVE, NEGATIVE):
            continue
        root, rest = -line.get(0, ZERO) / line[1], written(unguarded(summand, [guard]))
        point, rising = written(root), scope.signs(line[1]) == POSITIVE
        if guard.op == "==":
            there = f.both(*inside(point, ends, True))
            value = f.choose(there, substitute(rest, {x.name: point}), 0)
            return scope.form(value) if discrete else ZERO
        if discrete and (guard.op == ">" or not is_integer(scope, root)):
            past = f.floor(point) + 1 if guard.op == ">" else -f.floor(-point)
            point = past if rising else -f.floor(-point) - 1 if guard.op == ">" else f.floor(point)
        low = f.maximum(ends.low, point) if rising else ends.low
        high = ends.high if rising else f.minimum(ends.high, point)
        narrow = Bind(bind.kind, x, Range(low, high), rest)
        return scope.form(narrow if discrete else f.choose(low < high, narrow, 0))
    return None


def _swapped(scope: Scope, bind: Bind, summand: Form) -> Form | None:
    """sum_k f(k) sum_i 1[y_i = k] g(i), in the other order, loses its sum over k."""
    for base, exponent in summand.powers.items():
        if isinstance(base, Bind) and base.kind == "sum" and exponent == ONE:
            tests = [
                g.args[0]
                for g in t.factors(base.body)
                if isinstance(g, Call) and g.name == "indicator"
            ]
            picks = any(
                isinstance(c, Rel) and c.op == "==" and bind.var in c.children() for c in tests
            )
            if picks and bind.var.name not in base.domain.free and not base.domain.has("inf"):
                var = Sym("#swapped")
                body = substitute(base.body, {base.var.name: var}) * written(
                    summand / power_of(base)
                )
                return scope.form(
                    Bind("sum", var, base.domain, Bind("sum", bind.var, bind.domain, body))
                )
    return None
