"""A SymPy expression as a term."""

from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import Any

import sympy
from sympy.matrices.expressions.matexpr import MatrixElement

from symbayes.errors import ModelError
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import substitute
from symbayes.terms.symbolic.outward import BINDERS, CONSTANTS, SAME
from symbayes.terms.tree import Term

NAMES = {function: name for name, function in SAME.items()}
KINDS = {binder: kind for kind, binder in BINDERS.items()}
OTHERS: dict[Any, Callable[..., Term]] = {
    sympy.erf: lambda x: 2 * f.Phi(f.sqrt(2) * x) - 1,
    sympy.erfc: lambda x: 2 * f.Phi(-(f.sqrt(2) * x)),
    sympy.tan: lambda x: f.sin(x) / f.cos(x),
    sympy.sinh: lambda x: (f.exp(x) - f.exp(-x)) / 2,
    sympy.cosh: lambda x: (f.exp(x) + f.exp(-x)) / 2,
    sympy.tanh: lambda x: 2 * f.function("logistic")(2 * x) - 1,
    sympy.ceiling: lambda x: -f.floor(-x),
    sympy.Mod: lambda x, m: x - m * f.floor(x / m),
    sympy.loggamma: lambda x: f.log(f.gamma(x)),
    sympy.lowergamma: lambda a, x: f.gamma(a) * f.gammainc(a, x),
    sympy.uppergamma: lambda a, x: f.gamma(a) * (1 - f.gammainc(a, x)),
    sympy.betainc_regularized: lambda a, b, low, x: (
        f.betainc(a, b, x) - (t.ZERO if low == t.ZERO else f.betainc(a, b, low))
    ),
    sympy.RisingFactorial: lambda x, k: f.factorial(k) * f.binomial(x + k - 1, k),
    sympy.KroneckerDelta: lambda i, j: f.indicator(t.equal(i, j)),
    sympy.UnevaluatedExpr: t.Bracket,
    sympy.Inverse: lambda matrix, *_: matrix**-1,
    sympy.MatPow: t.Pow,
}


def from_sympy(expr: Any) -> Term:
    """The same tree, as far as SymPy has kept it. Assumptions on symbols are not carried over."""
    if isinstance(expr, int | Fraction):
        return t.term(expr)
    for constant, same in CONSTANTS.items():
        if expr is same:
            return constant
    kind = type(expr)
    args: Any = getattr(expr, "args", ())
    if isinstance(expr, sympy.Rational | sympy.Float):
        return t.term(Fraction(expr.p, expr.q) if expr.is_Rational else Fraction(str(expr)))
    if expr is sympy.S.NegativeInfinity:
        return -t.INF
    if expr is sympy.true or expr is sympy.false:
        return t.Call("and" if expr else "or", ())
    if isinstance(expr, sympy.Symbol):
        name = f"{expr.name}_{expr.dummy_index}" if expr.is_Dummy else expr.name
        return t.Text(name[1:-1]) if name.startswith('"') else t.Sym(name)
    if isinstance(expr, sympy.MatrixSymbol):
        rows, columns = map(from_sympy, expr.shape)
        return t.Sym(expr.name, (rows,) if columns == t.ONE else (rows, columns))
    if isinstance(expr, sympy.MatrixBase):
        table = [t.Array(tuple(map(from_sympy, row))) for row in expr.tolist()]
        return t.Array(tuple(row.items[0] if expr.cols == 1 else row for row in table))
    if isinstance(expr, sympy.Indexed):
        sizes = tuple(map(from_sympy, expr.base.shape or ()))
        return t.Sym(expr.base.name, sizes).at(*map(from_sympy, expr.indices))
    if isinstance(expr, sympy.Idx):
        return from_sympy(expr.label)
    if isinstance(expr, MatrixElement):
        matrix, places = from_sympy(args[0]), [from_sympy(place + 1) for place in args[1:]]
        return matrix.at(*places[: len(shape(matrix))])
    if isinstance(expr, sympy.Add):
        return t.Add(tuple(map(from_sympy, args)))
    if isinstance(expr, sympy.Mul | sympy.Pow):
        return _from_product(expr)
    if isinstance(expr, sympy.core.relational.Relational):
        return t.Rel(expr.rel_op, *map(from_sympy, args))
    if isinstance(expr, sympy.Piecewise):
        return _from_cases(args)
    if kind in KINDS:
        return reduce(_from_limits(KINDS[kind]), expr.limits, from_sympy(expr.function))
    if isinstance(expr, sympy.Derivative) and all(n.is_Integer for _, n in expr.variable_count):
        variables: list[Any] = list(map(from_sympy, expr.variables))
        return reduce(lambda body, x: t.Derivative(body, x, x), variables, from_sympy(expr.expr))
    if isinstance(expr, sympy.Subs):
        pairs = zip(expr.variables, expr.point, strict=True)
        return substitute(from_sympy(expr.expr), {x.name: from_sympy(at) for x, at in pairs})
    if kind is sympy.polygamma and args[0] in (0, 1):
        return (f.trigamma if args[0] else f.digamma)(from_sympy(args[1]))
    if kind in OTHERS:
        return OTHERS[kind](*map(from_sympy, args))
    if kind in NAMES or isinstance(expr, sympy.core.function.AppliedUndef):
        return t.Call(NAMES.get(kind, kind.__name__), tuple(map(from_sympy, args)))
    raise ModelError(f"SymPy's {kind.__name__} has no meaning here")


def _from_product(expr: Any) -> Term:
    """With a fraction bar where SymPy has negative powers."""
    above, below, negative = [], [], False
    for part in expr.args if isinstance(expr, sympy.Mul) else (expr,):
        if part.is_Rational:
            negative ^= bool(part < 0)
            above.append(t.term(abs(part.p)))
            below.append(t.term(part.q))
        elif isinstance(part, sympy.Pow):
            under = part.exp.is_Rational and part.exp < 0
            base, exponent = from_sympy(part.base), from_sympy(-part.exp if under else part.exp)
            (below if under else above).append(
                f.sqrt(base) if exponent == t.HALF else base**exponent
            )
        else:
            above.append(from_sympy(part))
    quotient = t.mul(*above) / t.mul(*below)
    return -quotient if negative else quotient


def _from_cases(cases: Any) -> Term:
    (value, test), *rest = cases
    if test is sympy.true:
        return from_sympy(value)
    # Where no case applies there is no value.
    then, otherwise = from_sympy(value), _from_cases(rest) if rest else t.Div(t.ZERO, t.ZERO)
    if (then, otherwise) == (t.ONE, t.ZERO):
        return f.indicator(from_sympy(test))
    return f.choose(from_sympy(test), then, otherwise)


def _from_limits(kind: str) -> Callable[[Term, Any], Term]:
    def bind(body: Term, limits: Any) -> Term:
        var, *ends = map(from_sympy, limits)
        if not isinstance(var, t.Sym) or len(ends) == 1:
            raise ModelError(f"a {kind} needs a symbol and both of its ends")
        return t.Bind(kind, var, t.Range(*ends) if ends else t.ANYWHERE, body)

    return bind
