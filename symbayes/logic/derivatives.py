"""Derivatives, by the rules for products, powers and the smooth functions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from symbayes.logic import powers
from symbayes.logic.form import (
    ONE,
    ZERO,
    Base,
    Form,
    Magnitude,
    Polynomial,
    Unknown,
    add,
    free,
    power_of,
    written,
)
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.substitution import substitute

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope

SLOPES = {
    "log": lambda x: 1 / x,
    "sin": f.cos,
    "cos": lambda x: -f.sin(x),
    "atan": lambda x: 1 / (1 + x**2),
    "gamma": lambda x: f.gamma(x) * f.digamma(x),
    "digamma": f.trigamma,
    "Phi": lambda x: f.exp(-(x**2 / 2)) / f.sqrt(2 * t.PI),
}


def form(scope: Scope, derivative: t.Derivative) -> Form:
    if derivative.var.shape:
        raise Unknown("a derivative in a vector")
    scope.form(derivative.point)
    x, body = scope.renamed(derivative.var, derivative.body)
    near = scope.near(x, derivative.point)
    slope = _of_form(near, near.form(body), x)
    return scope.form(substitute(written(slope), {x.name: derivative.point}))


def _of_form(scope: Scope, value: Form, x: t.Sym) -> Form:
    terms = []
    for base, exponent in value.powers.items():
        plain = written(power_of(base))
        if x.name in free(base):
            if exponent.whole is None or isinstance(base, Magnitude):
                scope.require(t.Rel("!=", plain, t.ZERO))
            terms.append(exponent * _of_base(scope, base, x) * value * power_of(base, -ONE))
        if x.name in exponent.free:
            scope.require(plain > 0)
            rate = _of_form(scope, exponent, x) * powers.logarithm(scope, power_of(base))
            terms.append(rate * value)
    return add(terms)


def _of_base(scope: Scope, base: Base, x: t.Sym) -> Form:
    match base:
        case Polynomial(terms):
            return add(_of_form(scope, term, x) for term in terms)
        case Magnitude(inner):
            return _of_base(scope, inner, x) * power_of(base) / power_of(inner)
        case t.Sym():
            return ONE if base == x else ZERO
        case t.Call(name, (inner,)) if name in SLOPES:
            return scope.form(SLOPES[name](inner)) * _of_form(scope, scope.form(inner), x)
        case t.Bind("sum", var, ends, body) if x.name not in ends.free and not ends.has("inf"):
            if isinstance(ends, t.Range):
                return scope.form(t.Bind("sum", var, ends, t.Derivative(body, x, x)))
    raise Unknown(f"the derivative of {power_of(base)} is not known")
