from decimal import Decimal
from fractions import Fraction as F

import numpy as np
import pytest
import sympy

from symbayes.errors import ModelError
from symbayes.language.data import value
from symbayes.language.files import column
from symbayes.language.parse import declare
from symbayes.terms.evaluate import evaluate
from symbayes.terms.tree import Sym


def meant(given):
    return np.asarray(evaluate(Sym("y"), {"y": given}), object).tolist()


class Series:
    shape = (2,)

    def __array__(self, dtype=None, copy=None):
        return np.array([0.1, 2])


@pytest.mark.parametrize(
    ("given", "want"),
    [
        (0.1, F(1, 10)),
        (np.float32(0.1), F(1, 10)),
        (np.array(3), 3),
        (True, 1),
        (Decimal("1.50"), F(3, 2)),
        (sympy.Rational(2, 3), F(2, 3)),
        (sympy.sqrt(4 + sympy.Symbol("x")).subs("x", 5), 3),
        ("word", "word"),
        ([], []),
        ([[1, 0.1], (F(1, 3), True)], [[1, F(1, 10)], [F(1, 3), 1]]),
        ([2**60 + 1, 0.5], [2**60 + 1, F(1, 2)]),
        ([10**30], [10**30]),
        (np.array([0.1], np.float32), [F(1, 10)]),
        (Series(), [F(1, 10), 2]),
        (sympy.Matrix([[1, sympy.S.Half]]), [[1, F(1, 2)]]),
    ],
)
def test_values(given, want):
    assert meant(value(given)) == want


def test_an_irrational_value_stays_exact():
    assert float(evaluate(Sym("y") ** 2, {"y": value(sympy.sqrt(2))})) == 2


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([1, None], r"\[2\] is missing"),
        ([[1, 2], [3, float("nan")]], r"\[2, 2\] is missing"),
        (np.ma.array([1, 2], mask=[0, 1]), r"\[2\] is missing"),
        (float("inf"), "infinite"),
        ([[1, 2], [3]], r"\[2\] does not fit"),
        ([1, [3]], r"\[2\] does not fit"),
        (1j, "complex"),
        ({1: 2}, "dict"),
        (sympy.oo, "not a real number"),
    ],
)
def test_refused_values(given, cause):
    with pytest.raises(ModelError, match=cause):
        value(given)


def read(tmp_path, text, *names):
    file = tmp_path / "data.csv"
    file.write_bytes(text.encode() if isinstance(text, str) else text)
    return meant(column(file, *names))


@pytest.mark.parametrize(
    "text",
    [
        "y\n1.5\n-2\n",
        "1.5\r\n-2",
        "\ufeffy,x\n1.5,0\n\n-2,1\n,\n",
        "x\tY\n0\t1.5\n1\t-2\n",
        "x;y\n0;1,5\n1;-2\n",
        "y\n1,5\n-2\n",
        "Trial of 2020\n\ndose\n1.5\n-2\n",
        "Trial, second year\nsite,y,x\na,1.5,\nb,-2,\n",
        "site,dose\na,1.5\nb,\u22122\n",
        '"","dose"\n"1",1.5\n"2",-2\n',
        "# saved by NumPy\n1.500000000000000000e+00\n-2.000000000000000000e+00\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text, "y") == [F(3, 2), -2]


def test_columns_matrices_words_and_long_decimals(tmp_path):
    assert read(tmp_path, "y,dose\n1,2\n", "y", "dose") == [2]
    assert read(tmp_path, "a,b\n1,2\n3,4.5\n", "X") == [[1, 2], [3, F(9, 2)]]
    assert read(tmp_path, "y\nfarra\nbirra\n", "y") == ["farra", "birra"]
    assert read(tmp_path, "0.10000000000000000001\n", "y") == [F(10**19 + 1, 10**20)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,2\n3,\n", ":3: a value is missing"),
        ("y\n1\n#N/A\n2\n", ":3: a value is missing"),
        ("y\n1\n\n2\n", ":3: .* missing value"),
        ("NA\n1\n2\n", ":1: .* neither a number"),
        ("dose\nabout 1\n2\n", ":2: .* neither a number"),
        ("y\n1\n12%\n", "not a plain number"),
        ('y\n"1,200"\n3\n', "decimal or thousands"),
        ("x;y\n1;1.200\n", "decimal or thousands"),
        ("1,5\n2,5\n", "two columns or a decimal comma"),
        ("x,y\n1,2\n1,5,2\n", ":3: this row has 3 values"),
        ("x,y\na,2\nTotal,2\n", ":3: .* total"),
        ("y,y\n1,2\n", "two columns"),
        ("site,a,b\nx,1,2\n", "say which column"),
        ("y\n", "no data"),
        ("y\n1\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_refused_files(tmp_path, text, cause):
    with pytest.raises(ModelError, match=cause):
        read(tmp_path, text, "y")


def test_a_cell_of_several_lines_does_not_shift_the_line_of_an_error(tmp_path):
    with pytest.raises(ModelError, match=":5: a value is missing"):
        read(tmp_path, 'note,y\n"two\nlines",1\n# checked\nb,NA\n', "y")


@pytest.mark.parametrize(
    ("written", "want"),
    [
        ("[1, -2.5,\n 1e-3]  # a comment", [1, F(-5, 2), F(1, 1000)]),
        ("[0.10000000000000000001, 1e-400]", [F(10**19 + 1, 10**20), F(1, 10**400)]),
        ("[9007199254740993]", [2**53 + 1]),
        ("[1, 2] * 3", [3, 6]),
        ("[1/3, 2 - 1]", [F(1, 3), 1]),
    ],
)
def test_a_list_in_a_model_means_what_is_written(written, want):
    model = declare(
        f"y[i] ~ Normal(t[i], sd=1) for i in 1..n; t = {written}\nobserve y = {written}"
    )
    assert meant(model.values["t"]) == meant(model.values["y"]) == want


def test_a_matrix_in_a_model():
    text = "y[i, j] ~ Normal(0, sd=1) for i in 1..n for j in 1..m\nobserve y = {}\n"
    assert meant(declare(text.format("[[1, 2],\n [3, 0.1]]")).values["y"]) == [
        [1, 2],
        [3, F(1, 10)],
    ]
    with pytest.raises(ModelError, match="line 2: .* differ in length"):
        declare(text.format("[[1, 2], [3]]"))
    with pytest.raises(ModelError, match="line 4: syntax error"):
        declare(text.format("[[1, 2],\n [3, 4]]") + "x ~")
