"""LaTeX to terms."""

from fractions import Fraction
from random import Random

import pytest

from symbayes.errors import ModelError
from symbayes.language.parse import declare
from symbayes.language.queries import expression
from symbayes.notes.checking import check_text
from symbayes.notes.formula import read_latex
from symbayes.notes.judging.verdicts import FAULT
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import evaluate
from symbayes.terms.latex import latex

NAMES = ["a", "b", "x", "theta", "mu_0", "lambda", "alpha_n", "sigma", "d", "c"]
VALUES = {name: Fraction(7 + 3 * place, 11 + place**2) for place, name in enumerate(NAMES)}
VALUES |= {"n": Fraction(3), "y": [Fraction(2), Fraction(5), Fraction(1)]}


def same(one, other):
    first, second = evaluate(one, VALUES), evaluate(other, VALUES)
    return abs(float(first) - float(second)) <= 1e-12 * abs(float(first))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"\frac12 x", "x/2"),
        (r"\frac ab^2", "(a/b)^2"),
        (r"{a \over b + 1}", "a/(b + 1)"),
        (r"x^2y_1 \sum_{i=1}^n y_i", "x^2 * 2 * 8"),
        (r"-x^2", "-(x^2)"),
        (r"a - b - x", "(a - b) - x"),
        (r"a / b / x", "a/(b*x)"),
        (r"a / b \cdot x", "a*x/b"),
        (r"a(1-a)", "a*(1 - a)"),
        (r"2\pi\sigma^2", "2*PI*sigma^2"),
        (r"e^{-\lambda x}", "exp(-lambda*x)"),
        (r"\exp\left\{-\frac{x}{2}\right\}b", "exp(-x/2)*b"),
        (r"a\log x + b \ln(1+x) \theta", "a*log(x) + b*log(1 + x)*theta"),
        (r"\log \Gamma(a) - \log 2\pi", "log(Gamma(a)) - log(2*PI)"),
        (r"\Gamma\left[a+b\right]^{-1}", "1/Gamma(a + b)"),
        (r"{n \choose 2} \binom n1 n!", "54"),
        (r"\sqrt[3]{x} \sqrt2", "x^(1/3)*sqrt(2)"),
        (r"2|a - b| \, \left|x\right|", "2*abs(a - b)*x"),
        (r"\mu^2_0 + \alpha_{n}", "mu_0^2 + alpha_n"),
        (r"\sum_{i=1}^n y_i + a", "8 + a"),
        (r"\sum y_i^2 - n \bar y^2", "30 - 64/3"),
        (r"\prod_{i=1}^n \lambda^{y_i} e^{-\lambda}", "lambda^8*exp(-3*lambda)"),
        (r"\prod_{i=1}^n (y_i + 1) \prod_{i=1}^n y_i", "360"),
        (r"y_1 + y_2 + \cdots + y_n", "8"),
        (r"12.5\% + 0{,}25 + 1\,000 + 2 \times 10^{-3}", "1000.377"),
        (r"\textcolor{red}{a + b} \cdot \underbrace{x + 1}_{\text{odds}}", "a + b*(x + 1)"),
        (r"\mathrm{Beta}(x; 2, 1)", "2*x"),
    ],
)
def test_notation(written, meant):
    assert same(read_latex(written), expression(meant))


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (r"\frac{a}{b} = c", "one expression"),
        (r"\mystery{x}", "mystery"),
        (r"(a + b", "not expected"),
        (r"\int x", "does not name its variable"),
        ("{" * 100 + "x" + "}" * 100, "nested"),
        ("x + " * 5000 + "x", "more than"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(written, cause):
    with pytest.raises(ModelError, match=cause):
        read_latex(written)


def test_a_model_gives_its_names():
    model = declare("pi ~ Beta(a1, b); y ~ Binomial(N, pi); observe y")
    assert read_latex(r"2\pi a_1", model).free == {"pi", "a1"}
    assert read_latex(r"E[\pi \mid y]", model) == expression("E[pi]", model)


def random_term(rng, depth, index=None):
    if not depth:
        entries = [t.Sym("y", (t.Sym("n"),)).at(index)] * 6 if index else []
        numbers = [t.term(rng.randint(1, 12)), t.Num(Fraction(1, 4), "0.25"), t.PI]
        return rng.choice([*map(t.Sym, NAMES), *numbers, *entries])

    def part(index=index):
        return random_term(rng, rng.randrange(depth), index)

    makers = [
        lambda: t.Add((part(), part(), t.Neg(part()))),
        lambda: t.Mul((part(), part())),
        lambda: t.Mul((part(), part(), part())),
        lambda: t.Div(part(), part()),
        lambda: t.Pow(part(), part()),
        lambda: t.Neg(part()),
        lambda: rng.choice([f.exp, f.log, f.sqrt, f.gamma, f.absolute, f.factorial])(part()),
        lambda: rng.choice([f.beta, f.binomial, f.maximum])(part(), part()),
    ]
    if index is None:
        i = t.Sym("i")
        makers.append(lambda: rng.choice([f.total, f.product])(i, 1, t.Sym("n"), part(i)))
    return rng.choice(makers)()


@pytest.mark.parametrize("seed", range(4))
def test_what_is_printed_reads_back_to_the_same_value(seed):
    rng, compared = Random(seed), 0
    while compared < 150:
        term = random_term(rng, 4)
        try:
            if not 1e-100 < abs(float(evaluate(term, VALUES))) < 1e100:
                continue
        except (ModelError, OverflowError):
            continue
        assert same(term, read_latex(latex(term))), latex(term)
        compared += 1


PIECES = r"""x y n p P E \theta \pi d e 1 2 0.5 12 _ ^ { } ( ) [ ] | , ; = + - / ! ' & \\ \mid \sim
\propto \approx \frac \sqrt \sum \prod \int \log \exp \Gamma \dots \bar \left \right \text{a}
\mathrm{Beta} \choose \infty \cdot \quad \% \in \cap \begin{cases} \end{cases} _i ^2 dx (a,b)"""


def test_nonsense_meets_no_fault():
    rng, pieces = Random(0), PIECES.split()
    for _ in range(300):
        left, right = (" ".join(rng.choices(pieces, k=rng.randint(1, 7))) for _ in range(2))
        findings = check_text(rf"\[ {left} = {right} \]")
        assert not any(FAULT in finding.reason for finding in findings), (left, right)
