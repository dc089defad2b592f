"""A term as a SymPy expression."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import sympy
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.matrices.expressions.matexpr import MatrixElement

from symbayes.errors import ModelError
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.family import written
from symbayes.terms.shapes import shape, sides
from symbayes.terms.substitution import fresh, substitute
from symbayes.terms.tree import Term


class _Over(ExprWithLimits):
    """A function of all the values of an expression; `doit` expands it once the ends are known."""

    join: Callable[..., Any]

    def doit(self, **hints: Any) -> Any:
        result = self.function
        for index, low, high in self.limits:
            low, high = low.doit(**hints), high.doit(**hints)
            if not (low.is_Integer and high.is_Integer):
                return self
            result = type(self).join(*(result.subs(index, k) for k in range(low, high + 1)))
        return result.doit(**hints)

    def _latex(self, printer: Any) -> str:
        ends = (r"{1} \le {0} \le {2}".format(*map(printer._print, each)) for each in self.limits)
        name, body = type(self).join.__name__.lower(), printer._print(self.function)
        return rf"\{name}_{{{', '.join(ends)}}} \left({body}\right)"


class Maximum(_Over):
    join = sympy.Max


class Minimum(_Over):
    join = sympy.Min


def _indicator(condition: Any) -> Any:
    return sympy.Piecewise((1, condition), (0, True))


def _multigamma(a: Any, d: Any) -> Any:
    j = sympy.Symbol(fresh("j", {str(symbol) for symbol in d.free_symbols | a.free_symbols}))
    gammas = sympy.Product(sympy.gamma(a + (1 - j) / 2), (j, 1, d))
    return sympy.pi ** (d * (d - 1) / 4) * (gammas.doit() if d.is_Integer else gammas)


def _beta(a: Any, b: Any) -> Any:
    """At numbers, as Gamma functions, which SymPy computes and cancels."""
    if a.is_Rational and b.is_Rational and (2 * a).is_Integer and (2 * b).is_Integer:
        return sympy.gamma(a) * sympy.gamma(b) / sympy.gamma(a + b)
    return sympy.beta(a, b)


SAME = {
    **{name: getattr(sympy, name) for name in ("exp", "log", "sin", "cos", "atan", "atan2")},
    **{name: getattr(sympy, name) for name in ("floor", "factorial", "binomial")},
    **{name: getattr(sympy, name) for name in ("gamma", "beta", "besseli")},
    **{"abs": sympy.Abs, "max": sympy.Max, "min": sympy.Min},
    **{"and": sympy.And, "or": sympy.Or, "not": sympy.Not},
    **{"det": sympy.Determinant, "trace": sympy.Trace, "identity": sympy.Identity},
    "transpose": sympy.Transpose,
}
CALLS: dict[str, Callable[..., Any]] = SAME | {
    "sqrt": sympy.sqrt,
    "beta": _beta,
    "logistic": lambda x: 1 / (1 + sympy.exp(-x)),
    "digamma": lambda x: sympy.polygamma(0, x),
    "trigamma": lambda x: sympy.polygamma(1, x),
    "multigamma": _multigamma,
    "Phi": lambda x: sympy.erfc(-x / sympy.sqrt(2)) / 2,
    "betainc": lambda a, b, x: sympy.betainc_regularized(a, b, 0, x),
    "gammainc": lambda a, x: sympy.lowergamma(a, x) / sympy.gamma(a),
    "indicator": _indicator,
    "if": lambda test, then, otherwise: sympy.Piecewise((then, test), (otherwise, True)),
    "integer": lambda x: sympy.Eq(sympy.Mod(x, 1), 0),
    "posdef": lambda x: sympy.Q.positive_definite(x),
}
BINDERS = {
    "sum": sympy.Sum,
    "product": sympy.Product,
    "integral": sympy.Integral,
    "max": Maximum,
    "min": Minimum,
}
CONSTANTS = {t.PI: sympy.pi, t.E: sympy.E, t.INF: sympy.oo}


def to_sympy(term: Term) -> Any:
    match term:
        case t.Num(value):
            return sympy.Rational(value.numerator, value.denominator)
        case t.Text(word):
            return sympy.Symbol(f'"{word}"')
        case t.Const() if term in CONSTANTS:
            return CONSTANTS[term]
        case t.Sym(name, sizes):
            if not sizes:
                return sympy.Symbol(name)
            return sympy.MatrixSymbol(name, *map(to_sympy, sides(sizes)))
        case t.Add(terms):
            parts = list(map(to_sympy, terms))
            return _sum(parts) if any(part.is_Matrix for part in parts) else sympy.Add(*parts)
        case t.Neg(inner):
            return -to_sympy(inner)
        case t.Mul(factors):
            return _product(list(map(to_sympy, factors)), bool(shape(term)))
        case t.Div(top, bottom):
            return to_sympy(top) / to_sympy(bottom)
        case t.Pow(base, exponent):
            return to_sympy(base) ** to_sympy(exponent)
        case t.Bracket(inner):
            return to_sympy(inner)
        case t.Call("indicator", (t.Bind("all", var, domain, test),)):
            return to_sympy(t.Bind("product", var, domain, f.indicator(test)))
        case t.Call(name, args):
            return _call(name, list(map(to_sympy, args)))
        case t.Index(base, indices):
            return _entry(base, list(map(to_sympy, indices)), shape(term))
        case t.Array(items):
            rows = list(map(to_sympy, items))
            if any(size.free for item in items for size in shape(item)):
                return sympy.Tuple(*rows)  # whole samples
            return sympy.ImmutableMatrix([list(row) if row.is_Matrix else row for row in rows])
        case t.Rel(op, left, right):
            if isinstance(left, t.Text) and isinstance(right, t.Text):
                return sympy.S((left == right) == (op == "=="))
            return sympy.Rel(to_sympy(left), to_sympy(right), op)
        case t.Density():
            return to_sympy(written(term))
        case t.Bind():
            return _binder(term)
        case t.Derivative(body, var, at):
            slope = sympy.Derivative(to_sympy(body), to_sympy(var))
            return slope if at == var else sympy.Subs(slope, to_sympy(var), to_sympy(at))
    raise ModelError(f"SymPy has no expression for {term}")


def _sum(parts: list[Any]) -> Any:
    """A number goes with every entry."""
    size = next(part.shape for part in parts if part.is_Matrix)
    spread = (part if part.is_Matrix else part * sympy.OneMatrix(*size) for part in parts)
    return reduce(lambda a, b: a + b, spread)


def _product(parts: list[Any], shaped: bool) -> Any:
    numbers, word = [part for part in parts if not part.is_Matrix], None
    for matrix in (part for part in parts if part.is_Matrix):
        word = matrix if word is None else word * matrix
        if word.shape == (1, 1) and not (
            shaped and all(p.shape == (1, 1) for p in _matrices(parts))
        ):
            explicit = isinstance(word, sympy.MatrixBase)
            numbers, word = [*numbers, word[0, 0] if explicit else sympy.Trace(word)], None
    return sympy.Mul(*numbers) if word is None else sympy.Mul(*numbers) * word


def _matrices(parts: list[Any]) -> list[Any]:
    return [part for part in parts if part.is_Matrix]


def _call(name: str, args: list[Any]) -> Any:
    if name in ("det", "trace", "transpose"):
        (matrix,) = args
        if not matrix.is_Matrix:
            return matrix
        if name == "transpose":
            return matrix.T
        if isinstance(matrix, sympy.MatrixBase):
            return getattr(matrix, name)()
    return CALLS.get(name, sympy.Function(name))(*args)


def _entry(base: Term, indices: list[Any], sizes: tuple[Term, ...]) -> Any:
    if isinstance(base, t.Sym) and not sizes:
        return sympy.IndexedBase(base.name)[indices]
    if isinstance(base, t.Sym):  # a row of a sample, as a vector or a matrix
        places = [sympy.Dummy(name) for name in "jk"]
        entry = sympy.IndexedBase(base.name)[(*indices, *(p + 1 for p in places[: len(sizes)]))]
        return sympy.FunctionMatrix(
            *map(to_sympy, sides(sizes)), sympy.Lambda(tuple(places), entry)
        )
    matrix, row = to_sympy(base), indices[0] - 1
    if sizes:
        return matrix[row, :].T
    column = indices[1] - 1 if len(indices) > 1 else 0
    if isinstance(matrix, sympy.MatrixBase):
        return matrix[row, column]
    return MatrixElement(matrix, row, column)


def _binder(term: t.Bind) -> Any:
    kind, var, domain, body = term.kind, term.var, term.domain, term.body
    if isinstance(domain, t.Array) and kind != "integral":
        items = tuple(substitute(body, {var.name: item}) for item in domain.items)
        joined = {"sum": t.add(*items), "product": t.mul(*items), "all": t.Call("and", items)}
        return to_sympy(joined.get(kind, t.Call(kind, items)))
    if kind == "all":
        return sympy.Eq(to_sympy(f.indicator(term)), 1)
    if kind == "integral" and domain == t.ANYWHERE:
        return sympy.Integral(to_sympy(body), to_sympy(var))
    if not isinstance(domain, t.Range) or var.shape:
        raise ModelError(f"SymPy has no expression for {term}")
    if var.name in domain.free:  # SymPy would take the end for the index
        new = t.Sym(fresh(var.name, term.free | body.free))
        var, body = new, substitute(body, {var.name: new})
    index, low, high = map(to_sympy, (var, domain.low, domain.high))
    if kind == "function":
        row, column = sympy.Dummy("j"), sympy.Dummy("k")
        entry = sympy.Lambda((row, column), to_sympy(body).xreplace({index: row + low}))
        return sympy.FunctionMatrix(high - low + 1, 1, entry)
    inner = to_sympy(body)
    if inner.is_Matrix:  # SymPy's own sum of matrices is not a matrix
        row, column = sympy.Dummy("j"), sympy.Dummy("k")
        entry = BINDERS[kind](inner[row, column], (index, low, high))
        return sympy.FunctionMatrix(*inner.shape, sympy.Lambda((row, column), entry))
    return BINDERS[kind](inner, (index, low, high))
