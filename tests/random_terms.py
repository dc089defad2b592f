"""Seeded random terms, and what the checker must get right about each of them."""

import random
from fractions import Fraction

from symbayes.logic.form import written
from symbayes.proofs.hypotheses import scope_of
from symbayes.proofs.judge import CANNOT, judge
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim
from tests import oracle
from tests.false_steps import Step, fails, free_symbols, mutants

x, y, a, p, k, j, n, d = map(t.Sym, "xyapkjnd")
Y, u, v = t.Sym("Y", (n,)), t.Sym("u", (d,)), t.Sym("v", (d,))
A, S = t.Sym("A", (d, d)), t.Sym("S", (d, d))
KNOWN = (
    a > 0,
    p >= 0,
    p <= 1,
    f.integer(k),
    k >= 0,
    f.integer(j),
    f.integer(n),
    n >= 1,
    f.posdef(S),
)
NUMBERS = [t.term(Fraction(text)) for text in ("0", "1", "1", "2", "3", "-1", "-2", "1/2", "3/2")]
FUNCTIONS = ["exp", "log", "sqrt", "abs", "abs", "gamma", "floor", "sin", "cos", "atan", "logistic"]


class Terms:
    def __init__(self, seed):
        self.rng = random.Random(seed)

    def pick(self, *makers):
        return self.rng.choice(makers)()

    def scalar(self, depth, leaves=(x, y, a, p, k, j)):
        choice = self.rng.choice
        if depth <= 0:
            return choice(NUMBERS if self.rng.random() < 0.25 else leaves)

        def part(*more):
            return self.scalar(depth - choice((1, 1, 2)), (*leaves, *more * 3))

        def test():
            return t.Rel(choice(("<", "<=", ">", ">=", "==", "!=")), part(), self.scalar(0, leaves))

        i = t.Sym(choice("ilx"))
        return self.pick(
            *[lambda: t.Add((part(), part())), lambda: t.Mul((part(), part()))] * 3,
            *[lambda: t.Add((part(), -part())), lambda: t.Div(part(), part())] * 2,
            *[lambda: t.Pow(part(), choice(NUMBERS)), lambda: t.Call(choice(FUNCTIONS), (part(),))]
            * 2,
            lambda: t.Pow(part(), self.scalar(choice((0, 1)), leaves)),
            lambda: t.Call(choice(("max", "min")), (part(), part())),
            lambda: t.Mul((f.indicator(test()), part())),
            lambda: f.indicator(t.Call(choice(("and", "or")), (test(), test()))),
            lambda: f.choose(test(), part(), part()),
            lambda: f.binder(choice(("sum", "product")))(
                i, choice((0, 1, j)), choice((k, j, 2)), part(i)
            ),
            lambda: f.binder(choice(("sum", "product", "max", "min")))(i, 1, n, part(i, Y.at(i))),
            lambda: f.integral(
                i, choice((0, 1, y)), choice((2, a, y)), self.scalar(1, (i, i, a, y))
            ),
            lambda: t.Derivative(part(x), x, self.scalar(0, leaves)),
            lambda: self.of_matrices(depth - 1),
        )

    def of_matrices(self, depth):
        return self.pick(
            lambda: f.det(self.matrix(depth)),
            lambda: f.trace(self.matrix(depth)),
            lambda: t.Mul((f.transpose(self.vector()), self.matrix(depth), self.vector())),
        )

    def vector(self):
        return self.rng.choice((u, v, u - v, A * u))

    def matrix(self, depth):
        if depth <= 0:
            return self.rng.choice((A, S, S, f.identity(d), u * f.transpose(self.vector())))

        def part():
            return self.matrix(depth - 1)

        return self.pick(
            lambda: t.Add((part(), part())),
            lambda: t.Mul((part(), part())),
            lambda: t.Mul((self.scalar(0), part())),
            lambda: f.transpose(part()),
            lambda: t.Pow(part(), -t.ONE),
        )

    def hypotheses(self):
        choice = self.rng.choice
        sides = ((self.scalar(choice((0, 1, 2))), self.scalar(0)) for _ in range(choice((0, 0, 1))))
        tests = (t.Rel(choice((">", ">=", "!=", "==")), *pair) for pair in sides)
        return (*KNOWN, *(test for test in tests if oracle.noise(test) < 1e-9))


def faults(seed):
    """What is wrong with the normal form of one random term; None if it could not be compared.

    Where the hypotheses and the listed conditions hold, the term must have the value of its
    normal form, and a sign that the checker allows.
    """
    terms = Terms(seed)
    term, hypotheses = terms.scalar(terms.rng.choice((2, 3, 3, 4))), terms.hypotheses()
    try:
        scope = scope_of(hypotheses)
        normal, signs = written(scope.form(term)), scope.sign(term)
    except CANNOT:
        return None
    stated = [
        h for h in (*hypotheses, *scope.conditions) if h.free & {*term.free, *hypotheses[-1].free}
    ]
    noise, found = oracle.noise(term), None
    for point in oracle.points((term, normal), stated, terms.rng, 2 if noise > 1e-9 else 10):
        try:
            want = oracle.number(term, point)
            got = oracle.number(normal, point)
        except oracle.NoValue:
            continue
        found = found or []
        sign = 1 << int(oracle.mp.sign(want) + 1)
        if not oracle.close(want, got, noise) or not signs & sign and not 0 < abs(want) < noise:
            found.append(
                f"{term} is not {normal} with signs {signs}, if {[*map(str, stated)]}, at {point}"
            )
    return found


def judged_pair(seed):
    """The verdict on a random term against a mutant of it, and the claim if that verdict is wrong.

    The listed conditions are granted, so this tests that a verdict is true as it is stated.
    """
    terms = Terms(seed)
    term, hypotheses = terms.scalar(terms.rng.choice((2, 3))), terms.hypotheses()
    other = terms.rng.choice([term, *mutants(term, free_symbols(term))])
    claim = Claim(term, terms.rng.choice(("=", "=", "<=", ">", "∝")), other, ("x",))
    judgement = judge(claim, hypotheses)
    stated = [*hypotheses, *judgement.conditions]
    wrong = judgement.verdict.confirmed and fails(claim, stated, terms.rng)
    return judgement.verdict, f"{judgement.verdict}: {Step(claim, stated, None)}" if wrong else None
