"""The one expression tree. It keeps order, brackets and fraction bars, and never simplifies."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from inspect import Parameter, Signature
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar, dataclass_transform
from weakref import WeakValueDictionary

from symbayes.terms.memory import recent, remembered, union

if TYPE_CHECKING:
    from symbayes.terms.family import Family

_nodes: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()


@recent  # it keeps nodes that would die and be made again
def _interned(kind: type[Term], /, *fields: Any, **named: Any) -> Any:
    """Equal trees are one object, so that comparing and hashing them costs nothing."""
    if named or len(fields) != len(kind.__match_args__):
        given = kind.__signature__.bind(*fields, **named)
        given.apply_defaults()
        return kind(*given.args)
    children: list[Term] = []
    for field in fields:
        if type(field) is tuple:
            children += field
        elif isinstance(field, Term):
            children.append(field)
    node, named = object.__new__(kind), dict(zip(kind.__match_args__, fields, strict=True))
    vars(node).update(named, fields=fields, _children=children)
    return _nodes.setdefault((kind, *fields), node)


@dataclass_transform(eq_default=False, frozen_default=True)
class Term:
    """A node. Python's operators build larger ones; `==` compares trees, and `Rel` states it."""

    if TYPE_CHECKING:
        fields: ClassVar[tuple[Any, ...]]
        _children: ClassVar[list[Term]]
        __match_args__: ClassVar[tuple[str, ...]]
        __signature__: ClassVar[Signature]
    else:
        # Not a metaclass, which would slow every `isinstance` and `match`.
        __new__ = _interned

    def __init_subclass__(cls) -> None:
        dataclass(cls, init=False, eq=False, frozen=True)
        defaults = {name: getattr(cls, name, Parameter.empty) for name in cls.__match_args__}
        kind = Parameter.POSITIONAL_OR_KEYWORD
        cls.__signature__ = Signature([Parameter(n, kind, default=d) for n, d in defaults.items()])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.fields

    def __str__(self) -> str:
        from symbayes.terms.text import text

        return text(self)

    def children(self) -> Iterator[Term]:
        return iter(self._children)

    def map(self, change: Callable[[Term], Term]) -> Term:
        """This node with `change` applied to each child."""
        children = list(map(change, self._children))
        if children == self._children:
            return self
        new, fields = iter(children), list(self.fields)
        for place, field in enumerate(fields):
            if type(field) is tuple:
                fields[place] = tuple(islice(new, len(field)))
            elif isinstance(field, Term):
                fields[place] = next(new)
        return type(self)(*fields)

    def walk(self) -> Iterator[Term]:
        """Every node, parents first."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += node._children[::-1]

    def deeper_than(self, depth: int) -> bool:
        """Level by level, as a tree that is too deep cannot be recursed into."""
        level = {self}
        for _ in range(depth):
            level = {child for node in level for child in node._children}
        return bool(level)

    @remembered
    def free(self) -> frozenset[str]:
        """The names of the symbols that no binder holds."""
        return union(*[child.free for child in self._children])

    def has(self, *kinds: type[Term] | str) -> bool:
        """Whether it has a node of such a type, or a function, binder or constant so named."""
        return not self._kinds.isdisjoint(kinds)

    @remembered
    def is_polynomial(self) -> bool:
        """Whether it only adds, multiplies and compares, and so is defined everywhere."""
        return self._kinds <= {Sym, Num, Add, Neg, Mul, Bracket, Rel}

    @remembered
    def _kinds(self) -> frozenset[object]:
        own = (type(self), self.fields[0]) if type(self) in (Call, Bind, Const) else (type(self),)
        return union(frozenset(own), *[child._kinds for child in self._children])

    def __add__(self, other: Termlike) -> Term:
        return add(self, other)

    def __radd__(self, other: Termlike) -> Term:
        return add(other, self)

    def __sub__(self, other: Termlike) -> Term:
        return add(self, -term(other))

    def __rsub__(self, other: Termlike) -> Term:
        return add(other, -self)

    def __neg__(self) -> Term:
        return self.term if type(self) is Neg else self if self is ZERO else Neg(self)

    def __mul__(self, other: Termlike) -> Term:
        return mul(self, other)

    def __rmul__(self, other: Termlike) -> Term:
        return mul(other, self)

    def __truediv__(self, other: Termlike) -> Term:
        return self if term(other) == ONE else Div(self, term(other))

    def __rtruediv__(self, other: Termlike) -> Term:
        return term(other) / self

    def __pow__(self, other: Termlike) -> Term:
        return self if term(other) == ONE else Pow(self, term(other))

    def __rpow__(self, other: Termlike) -> Term:
        return term(other) ** self

    def __lt__(self, other: Termlike) -> Rel:
        return Rel("<", self, term(other))

    def __le__(self, other: Termlike) -> Rel:
        return Rel("<=", self, term(other))

    def __gt__(self, other: Termlike) -> Rel:
        return Rel(">", self, term(other))

    def __ge__(self, other: Termlike) -> Rel:
        return Rel(">=", self, term(other))

    def at(self, *indices: Termlike) -> Term:
        """An entry, or a row; `y.at(i).at(j)` is `y.at(i, j)`."""
        if isinstance(self, Index):
            return self.base.at(*self.indices, *indices)
        return Index(self, tuple(map(term, indices))) if indices else self


Termlike = Term | int | Fraction


class Num(Term):
    """An exact number. `digits` is how a decimal was written: "0.50" says more than 1/2."""

    value: Fraction
    digits: str | None = None


class Text(Term):
    value: str


class Const(Term):
    """PI, E and INF, and the domains that are not a `Range` or an `Array`."""

    name: str


class Sym(Term):
    """A value: a scalar, or an array of the given shape. A vector is a column."""

    name: str
    shape: tuple[Term, ...] = ()

    @remembered
    def free(self) -> frozenset[str]:
        return frozenset([self.name]).union(*[size.free for size in self.shape])


class Random(Term):
    """A random variable itself, under `Prob` or `Moment`. Its value is the `Sym` of that name."""

    name: str
    shape: tuple[Term, ...] = ()


class Add(Term):
    terms: tuple[Term, ...]


class Neg(Term):
    term: Term


class Mul(Term):
    """A product, in order: a matrix product where factors have shapes.

    An indicator among the factors is a guard: where it is 0 the product is 0, and the other
    factors need not be defined.
    """

    factors: tuple[Term, ...]


class Div(Term):
    top: Term
    bottom: Term


class Pow(Term):
    """A real power, with 0^0 = 1. A negative base needs a whole exponent."""

    base: Term
    exponent: Term


class Bracket(Term):
    """Brackets that the writer wants, whether or not precedence needs them."""

    term: Term


class Call(Term):
    """A function of `functions.ARITY`. Any other name stands for an arbitrary real function."""

    name: str
    args: tuple[Term, ...]


class Index(Term):
    """An entry of an array, counted from 1."""

    base: Term
    indices: tuple[Term, ...]


class Array(Term):
    items: tuple[Term, ...]


class Range(Term):
    """Under an integral, the reals between two ends; elsewhere, the integers between them."""

    low: Term
    high: Term


class Bind(Term):
    """A sum, product, integral, max, min, all or function of `body` as `var` runs over `domain`.

    An empty sum is 0 and an empty product 1; an integral with its ends reversed changes sign.
    """

    kind: str
    var: Sym
    domain: Term
    body: Term

    @remembered
    def free(self) -> frozenset[str]:
        return (self.body.free | self.var.free) - {self.var.name} | self.domain.free


class Derivative(Term):
    """The derivative of `body` in `var`, taken where `var` is `point`."""

    body: Term
    var: Sym
    point: Term

    @remembered
    def free(self) -> frozenset[str]:
        return self.body.free - {self.var.name} | self.point.free


class Rel(Term):
    """A condition: `==`, `!=`, `<`, `<=`, `>` or `>=`."""

    op: str
    left: Term
    right: Term


class Law(Term):
    """A distribution, such as Beta(a, b)."""

    family: Family
    args: tuple[Term, ...]


class Density(Term):
    """The density or mass of a law at a point; 0 outside its support."""

    law: Law
    point: Term


class Prob(Term):
    """p(slots | given), a density or mass. A slot is `Rel("==", Random, value)`.

    `given` may also hold events, such as a censored observation.
    """

    slots: tuple[Term, ...]
    given: tuple[Term, ...] = ()


class Moment(Term):
    """E[x | given], Var[x | given], Cov[x, y | given] or P(event | given), by `kind`."""

    kind: str
    args: tuple[Term, ...]
    given: tuple[Term, ...] = ()


ZERO, ONE, HALF = Num(Fraction(0)), Num(Fraction(1)), Num(Fraction(1, 2))
PI, E, INF = Const("PI"), Const("E"), Const("inf")
LINE = Range(Neg(INF), INF)
# Domains of vectors and matrices, of strings, and of a binder whose writer gave no limits.
VECTORS, SIMPLEX, COUNTS, POSDEF = map(Const, ("vectors", "simplex", "counts", "posdef"))
STRINGS, ANYWHERE = Const("strings"), Const("anywhere")


def term(value: Termlike) -> Term:
    return value if isinstance(value, Term) else _number(value)


@recent
def _number(value: int | Fraction) -> Term:
    return Neg(Num(Fraction(-value))) if value < 0 else Num(Fraction(value))


@recent
def add(*parts: Termlike) -> Term:
    """A flat sum without zeros."""
    terms = [t for p in map(term, parts) for t in summands(p) if t is not ZERO]
    return Add(tuple(terms)) if len(terms) > 1 else terms[0] if terms else ZERO


@recent
def mul(*parts: Termlike) -> Term:
    """A flat product without ones."""
    kept = [f for p in map(term, parts) for f in factors(p) if f is not ONE]
    return Mul(tuple(kept)) if len(kept) > 1 else kept[0] if kept else ONE


def summands(total: Term) -> tuple[Term, ...]:
    return total.terms if isinstance(total, Add) else (total,)


def factors(product: Term) -> tuple[Term, ...]:
    return product.factors if isinstance(product, Mul) else (product,)


def equal(left: Termlike, right: Termlike) -> Rel:
    return Rel("==", term(left), term(right))


def slot(variable: Sym, value: Term | None = None) -> Rel:
    """The variable paired with a value; by default, with the symbol of its own name."""
    return Rel("==", Random(variable.name, variable.shape), variable if value is None else value)
