"""Terms as SymPy expressions, and back.

Symbols carry no assumptions, a sample is an `IndexedBase`, and a vector or matrix that enters
matrix algebra is a `MatrixSymbol`. An entry of a sample counts from 1, as in the model; SymPy's
own matrices count from 0.
"""

from collections.abc import Callable
from fractions import Fraction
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


class Maximum(_Over):
    join = sympy.Max

    def _latex(self, printer: Any) -> str:
        return _latex_over(printer, r"\max", self)


class Minimum(_Over):
    join = sympy.Min

    def _latex(self, printer: Any) -> str:
        return _latex_over(printer, r"\min", self)


def _latex_over(printer: Any, name: str, over: _Over) -> str:
    ends = (r"{1} \le {0} \le {2}".format(*map(printer._print, each)) for each in over.limits)
    return rf"{name}_{{{', '.join(ends)}}} \left({printer._print(over.function)}\right)"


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
    **{
        name: getattr(sympy, name)
        for name in [
            "exp",
            "log",
            "sin",
            "cos",
            "atan",
            "atan2",
            "floor",
            "gamma",
            "factorial",
            "binomial",
            "besseli",
            "beta",
        ]
    },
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
