"""A scalar term to its normal form. Each rule first requires that its node is defined."""

from __future__ import annotations

from typing import TYPE_CHECKING

from symbayes.logic import binders, conditions, derivatives, powers, probability, special
from symbayes.logic.form import (
    ONE,
    ZERO,
    Form,
    Unknown,
    add,
    expanded,
    multiply,
    number,
    order,
    written,
)
from symbayes.logic.guards import guards, opposite
from symbayes.logic.matrix import definite, matrices
from symbayes.terms import family
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.functions import is_indicator
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Call, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope


def form(scope: Scope, term: Term) -> Form:
    scope.spend()
    if shape(term):
        raise Unknown(f"{term} is not a scalar")
    match term:
        case t.Num(value):
            return number(value)
        case t.Sym() | t.Random() | t.Text() | t.Const("PI" | "E"):
            return scope.atom(term)
        case t.Bracket(inner):
            return scope.form(inner)
        case t.Neg(inner):
            return -scope.form(inner)
        case t.Add(parts):
            return add(map(scope.form, parts))
        case t.Mul(parts):
            return _product(scope, parts)
        case t.Div(top, bottom):
            above, below = scope.form(top), scope.form(bottom)
            scope.require(t.Rel("!=", bottom, t.ZERO))
            return powers.by_parity(scope, above / powers.nonzero(scope, below))
        case t.Pow(base, exponent):
            return powers.form(scope, base, exponent)
        case t.Index(base, indices):
            return _entry(scope, base, indices)
        case t.Density(law, _):
            if shape(term.point) != law.family.shape(law.args):
                raise Unknown(f"{term.point} does not have the shape of {law}")
            scope.require(f.both(*law.family.conditions(law.args)))
            return scope.form(family.written(term))
        case t.Bind():
            return binders.form(scope, term)
        case t.Derivative():
            return derivatives.form(scope, term)
        case t.Prob() | t.Moment():
            return probability.form(scope, term)
        case Call(name, args):
            if f.ARITY.get(name) not in (None, len(args)):
                raise Unknown(f"{name} has the wrong number of arguments")
            return _call(scope, name, args)
    raise Unknown(f"{term} has no value")


def _product(scope: Scope, parts: tuple[Term, ...]) -> Form:
    """Each factor is read where the indicators met before it hold."""
    shaped = [part for part in parts if shape(part)]
    found: list[Form] = []
    for part in sorted(parts, key=lambda part: not is_indicator(part)):
        if not shape(part):
            found.append(scope.form(part))
            if not found[-1] and (is_indicator(part) or isinstance(part, t.Density)):
                return ZERO
            scope = scope.given(*guards(found[-1]))
    found += [matrices.scalar(scope, t.Mul(tuple(shaped)))] if shaped else []
    return powers.by_parity(scope, multiply(found))


def _entry(scope: Scope, base: Term, indices: tuple[Term, ...]) -> Form:
    for index, size in zip(indices, shape(base), strict=False):
        scope.require(f.both(f.integer(index), index >= 1, index <= size))
    indices = tuple(map(scope.simplified, indices))
    if len(indices) != len(shape(base)):
        raise Unknown(f"{base} does not have {len(indices)} indices")
    match base:
        case t.Bracket(inner):
            return scope.form(inner.at(*indices))
        case t.Array(items):
            chosen = (f.indicator(t.equal(indices[0], k + 1)) for k in range(len(items)))
            pairs = zip(chosen, items, strict=True)
            return add(scope.form(t.Mul((c, item.at(*indices[1:])))) for c, item in pairs)
        case t.Bind("function", var, _, body):
            scope.renamed(var, body)  # it refuses to bind a constant of the model
            return scope.form(substitute(body, {var.name: indices[0]}).at(*indices[1:]))
        case t.Moment("E", (inner,), given):
            return scope.form(t.Moment("E", (inner.at(*indices),), given))
        case t.Moment("Var", (inner,), given):
            return scope.form(t.Moment("Cov", tuple(map(inner.at, indices)), given))
        case t.Sym() if (meaning := scope.meaning(base)) is not None:
            return scope.form(meaning.at(*indices))
        case t.Sym() | t.Random():
            if len(indices) == 2 and definite.is_symmetric(scope, base):
                indices = tuple(sorted(indices, key=order))
            return scope.atom(t.Index(base, indices))
    return matrices.entry(scope, base, indices)


def _call(scope: Scope, name: str, args: tuple[Term, ...]) -> Form:
    match name, args:
        case "indicator", (condition,):
            return conditions.truth(scope, condition)
        case "if", (condition, then, otherwise):
            cases = ((condition, then), (opposite(condition), otherwise))
            return add(_case(scope, *case) for case in cases)
        case "exp", (x,):
            return powers.exponential(scope, scope.form(x))
        case "log", (x,):
            scope.require(x > 0)
            return powers.logarithm(scope, scope.form(x))
        case "sqrt", (x,):
            return scope.form(t.Pow(x, t.HALF))
        case "abs", (x,):
            scope.sign(x)  # what the writing shows is learnt
            return scope.form(x) and powers.raised(scope, scope.form(x), ONE)
        case "logistic", (x,):
            return scope.form(1 / (1 + f.exp(-x)))
        case "gamma", (x,):
            return special.gamma(scope, x)
        case "factorial", (x,):
            return special.gamma(scope, x + 1)
        case "beta", (a, b):
            return special.gamma(scope, a) * special.gamma(scope, b) / special.gamma(scope, a + b)
        case "binomial", (n, k):
            return special.gamma(scope, n + 1) / (
                special.gamma(scope, k + 1) * special.gamma(scope, n - k + 1)
            )
        case (("max" | "min"), _):
            return special.extreme(scope, name, args)
        case (("sin" | "cos"), (x,)):
            return special.angle(scope, expanded(scope.form(x)))[name == "sin"]
        case (("det" | "trace"), (matrix,)):
            return (matrices.determinant if name == "det" else matrices.trace)(scope, matrix)
        case "delta", (function, value):  # kept as written, which is how it is best inverted
            return scope.atom(Call(name, (function, written(scope.form(value)))))
        case "transpose", (x,):
            return scope.form(x)
        case "mode", (t.Law() as law,):
            return scope.form(mode(scope, law))
        case (("and" | "or" | "not" | "integer" | "posdef" | "converges"), _):
            raise Unknown("a condition is used as a number")
    return special.call(scope, name, args)


def mode(scope: Scope, law: t.Law) -> Term:
    scope.require(f.both(*law.family.conditions(law.args)))
    for case in law.family.mode(law.args):
        if scope.decide(f.both(*case.where)):
            scope.theory.axioms[f"{law.family.name}: mode"] = None
            return case.value
    raise Unknown(f"it is not known where {law} is highest")


def _case(scope: Scope, condition: Term, value: Term) -> Form:
    truth = conditions.truth(scope, condition)
    return truth and truth * (scope if truth == ONE else scope.given(condition)).form(value)
