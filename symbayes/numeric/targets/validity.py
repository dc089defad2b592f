"""Refusing a model whose formulas leave their domain for some values of the unknowns."""

from collections.abc import Collection, Iterable, Iterator
from functools import reduce

import numpy as np

from symbayes.errors import ModelError
from symbayes.numeric.arrays import Array
from symbayes.numeric.compiled.closures import Closure, Env, rank
from symbayes.numeric.targets.factors import conditions
from symbayes.numeric.targets.space import Space
from symbayes.terms import tree as t
from symbayes.terms.family import Variable
from symbayes.terms.functions import (
    absolute,
    either,
    identity,
    integer,
    is_indicator,
    negation,
    posdef,
)
from symbayes.terms.loops import Loops, closed
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Call, Rel, Term


def defined(term: Term) -> Iterator[Term]:
    """What roots, logarithms and powers need, where no condition guards them."""
    match term:
        case Call("if", (condition, _, _)):
            yield from defined(condition)
            return
        case t.Bind():
            return
        case t.Mul(factors) if any(map(is_indicator, factors)):
            return
        case Call("log" | "sqrt", (inner,)):
            yield inner >= 0
        case t.Pow(base, exponent) if not rank(base):
            yield either(integer(exponent), negation(base < 0))
    for child in term.children():
        yield from defined(child)


def _needs(variable: Variable) -> Iterator[Term]:
    law = variable.law
    yield from law.family.conditions(law.args)
    yield from defined(law)
    for formula in law.args:
        if isinstance(formula, t.Bind) and formula.kind == "function":
            kernel = substitute(formula.body, {formula.var.name: variable.entry})
            yield from (kernel >= 0, *defined(kernel))


def _leniently(condition: Term) -> Term:
    """The condition, but for what rounding, underflow or overflow could do to it."""
    match condition:
        case Rel("==", left, right):
            return negation(absolute(left - right) > t.Div(t.ONE, t.term(10**9)))
        case Rel(">" | ">=", left, right) | Rel("<" | "<=", right, left):
            return negation(left < right)
        case Call("posdef", (matrix,)):
            margin = Call("trace", (matrix,)) / 10**9
            padded = matrix + margin * identity(shape(matrix)[0])
            return either(posdef(padded), negation(absolute(margin) < t.INF), t.equal(margin, 0))
    return condition


class Needs:
    """Conditions on the unknowns, each with what to say if it fails."""

    def __init__(self, space: Space, names: Collection[str]) -> None:
        """Only conditions on the named unknowns are kept."""
        self.space, self.names = space, names
        self.tests: list[tuple[Closure, ModelError]] = []

    def of_laws(self, variables: Iterable[Variable]) -> "Needs":
        for variable in variables:
            what = f"a parameter of {variable.law} can be out of range"
            for need in _needs(variable):
                self._add(need, variable.loops, what, variable.line)
        return self

    def of_term(self, term: Term) -> "Needs":
        for need in defined(term):
            self._add(need, (), f"{term} can be undefined", None)
        return self

    def _add(self, need: Term, loops: Loops, what: str, line: int | None) -> None:
        space, target = self.space, self.space.target
        for factor in conditions(need, loops):
            assert factor.condition
            whole = substitute(
                closed("all", factor.loops, _leniently(factor.condition)), target.solved
            )
            varying = whole.free - target.values.keys()
            if (
                varying
                and all(name in self.names for name in varying)
                and not space.summarised(whole)
            ):
                error = target.declaration.error(f"{what}: it needs {factor.condition}", line)
                self.tests.append((space.compiler(whole), error))

    def met(self, env: Env) -> Array:
        return reduce(np.logical_and, (test(env) for test, _ in self.tests), np.asarray(True))

    def check(self, env: Env, used: Array = True) -> None:
        for test, error in self.tests:
            if (used & ~test(env)).any():
                raise error


def meaningful(space: Space, held: Array) -> Array:
    """Whether each row of held values keeps in range the laws that depend on them alone."""
    needs = Needs(space, space.target.held).of_laws(space.target.variables)
    return np.broadcast_to(needs.met(space.place(held, False, 0)[0]), len(held))
