"""A change of variable: delta(g(x), z) under an integral gives the density of g(x) at z."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from symbayes.logic.form import ONE, Form, Unknown, power_of, written
from symbayes.logic.guards import guards
from symbayes.logic.signs import NEGATIVE, NULL, POSITIVE
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.family import finite, inside
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Bind, Call, Range, Sym, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope


def at_a_point(scope: Scope, inner: Scope, bind: Bind, integrand: Form) -> Form | None:
    """The rest of the integrand at g's inverse, over |g'|."""
    x = bind.var
    for base in integrand.powers if bind.kind == "integral" and not x.shape else ():
        if isinstance(base, Call) and base.name == "delta" and integrand.powers[base] == ONE:
            function, value = base.args
            for inverse in scope.theory.search.inverses(function, x, Sym("#z")):
                found = None
                with suppress(Unknown, Undefined):  # of a guess, not of the integral
                    found = _inverted(scope, inner, bind, function, inverse, value)
                if found:
                    point, there = found
                    if _is_seam(scope, bind, integrand, point):
                        raise Unknown("a density has no one value where its pieces meet")
                    slope = f.absolute(inner.simplified(t.Derivative(function, x, x)))
                    density = written(integrand / power_of(base)) / slope
                    return scope.form(f.choose(there, substitute(density, {x.name: point}), 0))
            return _by_branches(scope, replace(bind, body=written(integrand)), function)
    return None


def _is_seam(scope: Scope, bind: Bind, integrand: Form, point: Term) -> bool:
    """Whether the point is known to be where the integrand starts or stops."""
    edges = [t.equal(bind.var, end) for end in bind.domain.children() if finite(end)]
    edges += (t.equal(*c.children()) for c in guards(integrand) if isinstance(c, t.Rel))
    there = substitute(f.either(*edges), {bind.var.name: point})
    return bool(scope.unaided(lambda: scope.decide(there), None))


def _inverted(
    scope: Scope, inner: Scope, bind: Bind, function: Term, inverse: Term, value: Term
) -> tuple[Term, Term] | None:
    """The one point of the range at which a smooth function has a value, and when there is one."""
    x, trial = bind.var, scope.trial()
    if x.name in value.free | inverse.free:
        return None
    trial.form(inverse)  # for what it needs, which every value of the function must meet
    undoes = f.both(*trial.conditions, t.equal(inverse, x))
    if not inner.decide(substitute(undoes, {"#z": function})):
        return None
    point, needs = (
        substitute(each, {"#z": value}) for each in (inverse, f.both(*trial.conditions))
    )
    signed = {POSITIVE: [value > 0], NEGATIVE: [value < 0]}.get(inner.sign(function), [])
    there = f.both(*signed, needs, *inside(point, bind.domain, False))
    back = substitute(function, {x.name: point})
    misses = scope.form(f.choose(there, back - value, 0))
    return None if misses or inner.sign(t.Derivative(function, x, x)) & NULL else (point, there)


def _by_branches(scope: Scope, bind: Bind, function: Term) -> Form | None:
    """On each side of the point where the function turns, as x^2 does at 0."""
    turn, ends = scope.theory.search.turn(function, bind.var), bind.domain
    if turn is None or bind.var.name in turn.free or not isinstance(ends, Range):
        return None
    if not scope.decide(f.both(*inside(turn, ends, False))):
        return None
    halves = (Range(ends.low, turn), Range(turn, ends.high))
    return scope.form(t.add(*(replace(bind, domain=half) for half in halves)))
