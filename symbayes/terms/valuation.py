"""The value of each kind of node, at the working precision."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import lru_cache, reduce
from typing import Any

import numpy as np
from flint import arb, fmpq, fmpz

from symbayes.terms import matrices, numbers
from symbayes.terms import tree as t
from symbayes.terms.family import written
from symbayes.terms.functions import is_indicator
from symbayes.terms.matrices import entrywise, is_array
from symbayes.terms.numbers import Imprecise, Number, TooLarge, Undefined, real
from symbayes.terms.samples import Summary, scaled
from symbayes.terms.shapes import shape
from symbayes.terms.tree import Term

# Gives the value of an integral, an infinite sum or a derivative.
Calculus = Callable[[Term, "Valuation"], Any]
SIGNS = {"==": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}


class Budget:
    """Work, counted in nodes evaluated."""

    def __init__(self, steps: int) -> None:
        self.left = steps

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise TooLarge("the calculation is too long")


class Missing(Undefined):
    """A symbol or function has been given no value, or a node has none without a model."""


class Insufficient(Undefined):
    """A sample is known by summaries, and more than they tell is needed."""


def insufficient(name: str) -> Insufficient:
    return Insufficient(f"the summaries of {name} are not sufficient: its values are needed")


def internal(value: Any) -> Any:
    """A value from outside, as the arithmetic wants it. A float means its shortest decimal."""
    if type(value) in (fmpq, arb):
        return value
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and math.isfinite(value):
        value = Fraction(repr(value))
    if isinstance(value, int | Fraction):
        return fmpq(value.numerator, value.denominator)
    if is_array(value) and value.dtype.kind in "if" and value.size > 64:
        tops, below = scaled(value.ravel())
        return entrywise(fmpq, tops, fmpz(below)).reshape(value.shape)
    if isinstance(value, np.ndarray | list | tuple):
        return entrywise(internal, np.asarray(value, object))
    return arb(value) if hasattr(value, "_mpf_") else value


class Valuation:
    """The values of symbols: those given, or one that a binder holds and those of its parent.

    A term's value is kept in the outermost valuation that fixes it, so that whatever does not vary
    with an index is computed once. The arbitrary function f is the callable `values["f()"]`.
    """

    __slots__ = ("values", "budget", "calculus", "parent", "known")

    def __init__(
        self,
        values: Mapping[str, Any],
        budget: Budget,
        calculus: Calculus | None = None,
        parent: Valuation | None = None,
    ) -> None:
        self.values, self.budget, self.calculus, self.parent = values, budget, calculus, parent
        self.known: dict[Any, Any] = {}

    def bind(self, name: str, value: Any) -> Valuation:
        return Valuation({name: value}, self.budget, self.calculus, self)

    def __call__(self, term: Term) -> Any:
        free = term.free
        while self.parent and free.isdisjoint(self.values):
            self = self.parent
        value = self.known.get(term)
        if value is None:
            value = self.known[term] = NODES.get(type(term), _no_value)(self, *term.fields)
            self.budget.spend(_cost(value))
        return value

    def owner(self, name: str) -> Valuation:
        while self.parent and name not in self.values:
            self = self.parent
        return self

    def given(self, name: str) -> Any:
        """The value as it was given: data stay in their array."""
        return self.owner(name).values.get(name)

    def number(self, term: Term) -> Number:
        return real(self(term))

    def truth(self, term: Term) -> bool:
        if not isinstance(value := self(term), bool):
            raise Undefined("a condition is needed here")
        return value

    def advanced(self, term: Term) -> Any:
        if self.calculus is None:
            raise TooLarge("an integral, a derivative or an endless sum is not done exactly")
        return self.calculus(term, self)


def _cost(value: Any) -> int:
    if type(value) is fmpq:
        return 1 + (value.height_bits() >> 8)
    if is_array(value):
        return 1 + (value.size * (min(value.shape) if value.ndim == 2 else 1) >> 3)
    return 1


def _no_value(valuation: Valuation, *fields: Any) -> Any:
    raise Missing("a law, a random variable or a probability has no value without its model")


def _constant(valuation: Valuation, name: str) -> Any:
    if name not in ("PI", "E", "inf"):
        raise Missing(f"the domain {name} is not a value")
    return math.inf if name == "inf" else arb.pi() if name == "PI" else arb.const_e()


def _symbol(valuation: Valuation, name: str, sizes: Any) -> Any:
    value = valuation.given(name)
    if value is None:
        raise Missing(f"{name} has no value")
    if isinstance(value, Summary):
        raise insufficient(name)
    return _entered(valuation.owner(name), value)


def _entered(valuation: Valuation, value: Any) -> Any:
    if is_array(value) and value.dtype != object:
        return internal(value)
    if is_array(value := internal(value)):
        return entrywise(lambda entry: _entered(valuation, entry), value)
    return valuation(value) if isinstance(value, Term) else value


def _index(valuation: Valuation, base: Term, indices: tuple[Term, ...]) -> Any:
    name = base.name if isinstance(base, t.Sym) else ""
    value = data if is_array(data := valuation.given(name)) else valuation(base)
    for index in map(valuation.number, indices):
        if not (is_array(value) and numbers.is_integer(index) and 1 <= index <= len(value)):
            raise Undefined("an index is out of range")
        value = value[int(numbers.floor(index)) - 1]
    return _entered(valuation.owner(name), value)


def stacked(items: list[Any]) -> Any:
    if len({item.shape if is_array(item) else () for item in items}) > 1:
        raise Undefined("the rows of an array differ in length")
    return np.array(items, object)


def _negative(valuation: Valuation, inner: Term) -> Any:
    if is_array(value := valuation(inner)):
        return entrywise(lambda x: -real(x), value)
    return -value if isinstance(value, float) else -real(value)


def _product(valuation: Valuation, factors: tuple[Term, ...]) -> Any:
    guards = [factor for factor in factors if is_indicator(factor)]
    if guards and not decided(guards, lambda factor: valuation(factor) == 1, False):
        return fmpq(0)
    values = list(map(valuation, factors))
    result = reduce(matrices.times, values or [fmpq(1)])
    if any(map(is_array, values)):
        return matrices.fitted(result, len(shape(t.Mul(factors))))
    return result


def _quotient(valuation: Valuation, top: Term, bottom: Term) -> Any:
    above, below = valuation(top), valuation.number(bottom)
    if is_array(above):
        return entrywise(lambda x: numbers.divide(real(x), below), above)
    return numbers.divide(real(above), below)


def _power(valuation: Valuation, base: Term, exponent: Term) -> Any:
    if base == t.E:
        return numbers.bounded(numbers.exp(valuation.number(exponent)))
    if is_array(value := valuation(base)):
        return matrices.power(value, valuation.number(exponent))
    return numbers.power(real(value), valuation.number(exponent))


def decided(cases: Iterable[Any], truth: Callable[[Any], bool], by: bool) -> bool:
    """`by` if some case has that truth value, even where another has none; else its opposite."""
    doubt: Exception | None = None
    for case in cases:
        try:
            if truth(case) == by:
                return by
        except (Undefined, Imprecise) as error:
            doubt = error if doubt is None or type(doubt) is Undefined else doubt
    if doubt:
        raise doubt
    return not by


def related(op: str, left: Any, right: Any) -> bool:
    if op == "!=":
        return not related("==", left, right)
    if is_array(left) or is_array(right):
        if is_array(left) and is_array(right) and left.shape != right.shape and op == "==":
            return False
        return decided(matrices.pairs(left, right), lambda pair: related(op, *pair), False)
    if op == "==" and (isinstance(left, str | bool) or isinstance(right, str | bool)):
        return type(left) is type(right) and left == right
    if isinstance(left, float) or isinstance(right, float):
        ranks = [
            fmpq(1 if x > 0 else -1) if isinstance(x, float) else 0 * real(x) for x in (left, right)
        ]
        return related(op, *ranks)
    gap = fmpq(0) if real(left) is real(right) else left - right
    if 0 in SIGNS[op] and len(SIGNS[op]) == 2 and (gap >= 0 if op == ">=" else gap <= 0):
        return True
    return numbers.sign(gap) in SIGNS[op]


def extreme(kind: str, values: Iterable[Any]) -> Any:
    """The max or min. Infinity may be among the values."""
    winner, values = math.inf if kind == "max" else -math.inf, list(values)
    finite = [real(value) for value in values if not isinstance(value, float)]
    if not values:
        raise Undefined(f"the {kind} of nothing")
    if any(isinstance(value, float) and value == winner for value in values):
        return winner
    return reduce(numbers.greatest if kind == "max" else numbers.least, finite or [-winner])


def _words(valuation: Valuation, *args: Term) -> list[str]:
    words = list(map(valuation, args))
    if not all(isinstance(word, str) and len(word) == len(words[0]) for word in words):
        raise Undefined("words of one length are needed here")
    return words


def _identity(valuation: Valuation, size: Term) -> Any:
    if not numbers.whole(value := valuation(size)) or value < 0:
        raise Undefined("a dimension must be a whole number")
    valuation.budget.spend(int(value) ** 2)
    return matrices.identity(int(value))


def _converges(valuation: Valuation, term: Term) -> bool:
    try:
        valuation(term)
    except (Missing, Insufficient):
        raise
    except Undefined:
        return False
    return True


def _transpose(valuation: Valuation, inner: Term) -> Any:
    rank = len(shape(t.Call("transpose", (inner,))))
    return matrices.fitted(matrices.table(valuation(inner)).T, rank)


FORMS: dict[str, Callable[..., Any]] = {
    "if": lambda valuation, test, then, otherwise: valuation(
        then if valuation.truth(test) else otherwise
    ),
    "indicator": lambda valuation, test: fmpq(int(valuation.truth(test))),
    "and": lambda valuation, *tests: decided(tests, valuation.truth, False),
    "or": lambda valuation, *tests: decided(tests, valuation.truth, True),
    "not": lambda valuation, test: not valuation.truth(test),
    "integer": lambda valuation, x: (
        not isinstance(valuation(x), str) and numbers.is_integer(valuation.number(x))
    ),
    "converges": _converges,
    "posdef": lambda valuation, x: matrices.posdef(valuation(x)),
    "max": lambda valuation, *args: extreme(
        "max", (v for a in args for v in np.ravel(_box(valuation(a))))
    ),
    "min": lambda valuation, *args: extreme(
        "min", (v for a in args for v in np.ravel(_box(valuation(a))))
    ),
    "det": lambda valuation, x: matrices.det(valuation(x)),
    "trace": lambda valuation, x: matrices.trace(valuation(x)),
    "transpose": _transpose,
    "identity": _identity,
    "length": lambda valuation, word: fmpq(len(_words(valuation, word)[0])),
    "mismatches": lambda valuation, *words: fmpq(sum(map(str.__ne__, *_words(valuation, *words)))),
}


def _box(value: Any) -> Any:
    return np.asarray(value, object)


def _call(valuation: Valuation, name: str, args: tuple[Term, ...]) -> Any:
    if name in FORMS:
        return FORMS[name](valuation, *args)
    if name in numbers.FUNCTIONS:
        valuation.budget.spend(numbers.COSTS.get(name, 1))
        return numbers.bounded(numbers.FUNCTIONS[name](*map(valuation.number, args)))
    if (function := valuation.given(f"{name}()")) is None:
        raise Missing(f"the function {name} is not known")
    return function(*map(valuation, args))


@lru_cache(maxsize=1024)
def _unfolded(density: t.Density) -> tuple[tuple[Term, ...], Term]:
    return density.law.family.conditions(density.law.args), written(density)


def _density(valuation: Valuation, law: t.Law, point: Term) -> Any:
    conditions, formula = _unfolded(t.Density(law, point))
    for condition in conditions:
        try:
            if not valuation.truth(condition):
                raise Undefined(f"{law.family.name} needs {condition}")
        except Imprecise:  # irrational weights cannot be seen to add up to exactly 1
            continue
    return valuation(formula)


def _binder(valuation: Valuation, *fields: Any) -> Any:
    from symbayes.terms.binders import bound

    return bound(t.Bind(*fields), valuation)


NODES: dict[type, Callable[..., Any]] = {
    t.Num: lambda valuation, value, digits: fmpq(value.numerator, value.denominator),
    t.Text: lambda valuation, value: value,
    t.Const: _constant,
    t.Sym: _symbol,
    t.Index: _index,
    t.Array: lambda valuation, items: stacked(list(map(valuation, items))),
    t.Add: lambda valuation, terms: reduce(matrices.plus, map(valuation, terms or [t.ZERO])),
    t.Neg: _negative,
    t.Mul: _product,
    t.Div: _quotient,
    t.Pow: _power,
    t.Bracket: Valuation.__call__,
    t.Call: _call,
    t.Rel: lambda valuation, op, left, right: related(op, valuation(left), valuation(right)),
    t.Density: _density,
    t.Bind: _binder,
    t.Derivative: lambda valuation, *fields: valuation.advanced(t.Derivative(*fields)),
}
