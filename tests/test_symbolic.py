from fractions import Fraction as F

import numpy as np
import pytest
import sympy

from symbayes.errors import ModelError
from symbayes.families.continuous import GAMMA
from symbayes.terms import functions as f
from symbayes.terms.evaluate import evaluate
from symbayes.terms.symbolic import from_sympy, to_sympy
from symbayes.terms.tree import PI, Bind, Density, Derivative, Div, Mul, Range, Sym, term

a, b, i, j, n, d = map(Sym, "abijnd")
y = Sym("y", (n,))
DATA = [F(13, 10), F(2, 5), F(29, 10)]
VALUES = {"a": F(7, 3), "b": F(2, 7), "n": 3}


def by_sympy(formula):
    """As a user would: the numbers, then `doit`, then the entries."""
    formula = formula.xreplace({sympy.Symbol(k): sympy.Rational(v) for k, v in VALUES.items()})
    entry = lambda item: sympy.Rational(DATA[int(item.indices[0]) - 1])  # noqa: E731
    return sympy.N(formula.doit().replace(lambda e: isinstance(e, sympy.Indexed), entry), 30)


@pytest.mark.parametrize(
    "formula",
    [
        (a + f.total(i, 1, n, y.at(i))) / (b + n) - PI,
        f.product(i, 1, n, y.at(i) ** (a - 1) / f.factorial(i)),
        f.total(i, 1, n, (y.at(i) - f.total(i, 1, n, y.at(i)) / n) ** 2),
        f.total(n, 1, n, n * y.at(n)),
        f.maximum(a, Bind("max", i, Range(term(1), n), y.at(i))),
        Bind("min", i, Range(term(1), n), y.at(i) * i) ** -a,
        f.beta(a, b) * f.binomial(a, n) * f.besseli(0, a) / f.sqrt(b),
        f.betainc(a, n, b) + f.gammainc(a, b) + f.Phi(b) + f.function("logistic")(a),
        f.digamma(a) + f.trigamma(b) + f.multigamma(a, n) + f.function("atan2")(a, -b),
        f.choose(f.both(a > b, f.integer(n)), a, b) + f.indicator(a < b),
        f.indicator(f.every(i, 1, n, i <= a + 1)) + f.indicator(f.every(i, 1, n, i <= a)),
        Density(GAMMA(a, b), n),
    ],
)
def test_both_ways_keep_the_value(formula):
    values = VALUES | {"y": np.array(DATA)}
    want = pytest.approx(float(evaluate(formula, values)), 1e-13)
    assert float(by_sympy(to_sympy(formula))) == want
    assert float(evaluate(from_sympy(to_sympy(formula)), values)) == want


def test_symbols_are_plain():
    assert to_sympy(Sym("N") / Sym("lambda")) == sympy.Symbol("N") / sympy.Symbol("lambda")
    assert to_sympy(Derivative(a**3, a, b)).doit() == 3 * sympy.Symbol("b") ** 2


def test_matrices():
    A, v, rows = Sym("A", (d, d)), Sym("v", (d,)), Sym("x", (n, d))
    scatter = f.total(i, 1, n, rows.at(i) * f.transpose(rows.at(i)))
    formula = f.transpose(v) * (A + scatter) ** -1 * v + f.det(A) * (A * v).at(2)
    values = {"A": np.array([[2, 1], [0, 3]]), "v": np.array([1, -1]), "d": 2, "n": 3}
    values["x"] = np.array([[1, 2], [0, 5], [3, 1]])
    got = to_sympy(formula).subs({"d": 2, "n": 3})
    got = got.replace(lambda e: isinstance(e, sympy.FunctionMatrix), lambda e: e.as_explicit())
    got = got.xreplace(
        {s: sympy.ImmutableMatrix(values[s.name]) for s in got.atoms(sympy.MatrixSymbol)}
    )
    got = got.replace(lambda e: isinstance(e, sympy.Sum), lambda e: e.doit())
    entries = {e: values["x"][e.indices[0] - 1, e.indices[1] - 1] for e in got.atoms(sympy.Indexed)}
    assert got.subs(entries).doit() == evaluate(formula, values)
    assert from_sympy(to_sympy(A**-1 * v)) == A**-1 * v


def test_unevaluated_structure_is_kept():
    x = sympy.Symbol("a")
    assert from_sympy(sympy.Mul(x, x, sympy.Pow(x, -1), evaluate=False)) == Div(Mul((a, a)), a)
    assert from_sympy(sympy.Float("0.1")) == term(F(1, 10))
    with pytest.raises(ModelError, match="zeta"):
        from_sympy(sympy.zeta(x))
