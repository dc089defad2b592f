"""What a law means, and the joint law of a model. The families themselves are in `families/`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from symbayes.terms.functions import both, either, every, indicator, integer, posdef, total
from symbayes.terms.loops import Loops, closed
from symbayes.terms.memory import recent
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import fresh, randoms, realised, rewrite, substitute
from symbayes.terms.tree import (
    COUNTS,
    INF,
    ONE,
    POSDEF,
    SIMPLEX,
    Array,
    Bind,
    Density,
    Law,
    Random,
    Range,
    Rel,
    Sym,
    Term,
    equal,
    mul,
)

Args = tuple[Term, ...]
_INFINITIES = (INF, -INF)


@dataclass(frozen=True)
class Fact:
    """A value that holds under conditions, such as the mean a/(a - 1) where a > 1."""

    value: Term
    where: tuple[Term, ...] = ()


class Family(ABC):
    """A family of laws. Each method takes a law's arguments.

    The axioms of the checker are here: that `density` has total mass 1 on the support when
    `conditions` hold, and what `expectations`, `cdf`, `entry`, `weighted`, `given` and `mode` say.
    """

    name: str
    # The keyword of each argument, where it must be written; None where its place tells.
    keywords: tuple[str | None, ...]
    normalised: bool = True

    def __repr__(self) -> str:
        return f"{self.name}{[key for key in self.keywords if key] or ''}"

    def __call__(self, *args: Term) -> Law:
        return Law(self, args)

    @abstractmethod
    def discrete(self, args: Args) -> bool: ...

    @abstractmethod
    def conditions(self, args: Args) -> tuple[Term, ...]:
        """What the arguments must satisfy."""

    @abstractmethod
    def domain(self, args: Args) -> Term:
        """What to sum or integrate over: a `Range`, an `Array` of values, or a named domain."""

    @abstractmethod
    def density(self, args: Args, x: Term) -> Term:
        """The formula, which is meant only where `support` holds."""

    @abstractmethod
    def draw(self, rng: Any, args: Args, value: Any, size: tuple[int, ...]) -> Any:
        """`size` draws as a NumPy array; `value(term)` gives an array that broadcasts to it.

        Raises NotImplementedError where there is no direct sampler.
        """

    def binder(self, args: Args) -> str:
        """The kind of `Bind` that totals over its values."""
        return "sum" if self.discrete(args) else "integral"

    def support(self, args: Args, x: Term) -> tuple[Term, ...]:
        return inside(x, self.domain(args), self.discrete(args))

    def shape(self, args: Args) -> tuple[Term, ...]:
        return ()

    def expectations(self, args: Args, x: Term) -> Mapping[Term, Fact]:
        """The means of statistics of x that no normalising integral gives."""
        return {}

    def cdf(self, args: Args, x: Term) -> Term | None:
        """P(X <= x), for x in the domain or at one of its ends."""
        return None

    def expectations_below(self, args: Args, x: Term, end: Term) -> Mapping[Term, Term]:
        """For some of the `expectations`, the part that comes from x <= end."""
        return {}

    def total(self, args: Args, count: Term) -> Law | None:
        """The law of the sum of so many independent values, at least one."""
        return None

    def extreme(self, args: Args, kind: str, count: Term, x: Term) -> Term | None:
        """The density of the "max" or "min" of so many, if they are continuous."""
        if self.discrete(args) or (below := self.cdf(args, x)) is None:
            return None
        others = below if kind == "max" else 1 - below
        return mul(Density(Law(self, args), x), count, others ** (count - 1))

    def entry(self, args: Args, indices: Args) -> Law | None:
        """The law of one entry of a vector or matrix."""
        return None

    def weighted(self, args: Args, weights: Term) -> Fact | None:
        """The law of a vector's entries added up with these weights."""
        return None

    def given(self, args: Args, weights: Term, value: Term) -> Args | None:
        """The arguments once such a sum has a value. They serve only for `weighted`."""
        return None

    def mode(self, args: Args) -> tuple[Fact, ...]:
        """The single highest point of the density or its limit, case by case."""
        return ()


def finite(end: Term) -> bool:
    return end not in _INFINITIES


@recent
def inside(x: Term, domain: Term, discrete: bool, closed: bool = False) -> tuple[Term, ...]:
    """The conditions for x to lie in a domain. A real range is open unless `closed`."""
    if isinstance(domain, Array):
        return (either(*(equal(x, item) for item in domain.items)),)
    if isinstance(domain, Range):
        above, below = (">=", "<=") if discrete or closed else (">", "<")
        ends = ((above, domain.low), (below, domain.high))
        bounds = tuple(Rel(op, x, end) for op, end in ends if finite(end))
        return (integer(x), *bounds) if discrete else bounds
    if domain == POSDEF:
        return (posdef(x),)
    if domain not in (SIMPLEX, COUNTS):
        return ()
    k, (size,) = Sym(fresh("k", x.free)), shape(x)
    if domain == COUNTS:
        return every(k, 1, size, integer(x.at(k))), every(k, 1, size, x.at(k) >= 0)
    return every(k, 1, size, x.at(k) > 0), equal(total(k, 1, size, x.at(k)), 1)


@recent
def written(density: Density) -> Term:
    """A density as its formula times the indicator of its support."""
    family, args = density.law.family, density.law.args
    support = family.support(args, density.point)
    formula = family.density(args, density.point)
    return mul(formula, indicator(both(*support))) if support else formula


@dataclass(frozen=True)
class Variable:
    """`symbol ~ law`, or `symbol[i] ~ law for i in 1..n`: a plate is an index and its size."""

    symbol: Sym
    law: Law
    plates: tuple[tuple[Sym, Term], ...] = ()
    line: int | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def binder(self) -> str:
        return self.law.family.binder(self.law.args)

    @property
    def proper(self) -> bool:
        """Whether its law is more than a bare kernel, whose total mass is not known."""
        return self.law.family.normalised or self.discrete

    @property
    def discrete(self) -> bool:
        return self.law.family.discrete(self.law.args)

    @property
    def domain(self) -> Term:
        return self.law.family.domain(self.law.args)

    @property
    def entry(self) -> Term:
        """y[i] for a sample; else the symbol itself."""
        return self.symbol.at(*(index for index, _ in self.plates))

    @property
    def sizes_are_counts(self) -> tuple[Term, ...]:
        return tuple(c for _, size in self.plates for c in (integer(size), size >= 0))

    @property
    def loops(self) -> Loops:
        return tuple((index, Range(ONE, size)) for index, size in self.plates)

    def with_values(self, values: Mapping[str, Term]) -> Variable:
        """With symbols replaced in its law, and itself renamed if `values` names it."""
        inner, plates = substitute(self.factor, values), []
        while isinstance(inner, Bind) and isinstance(inner.domain, Range):
            plates.append((inner.var, inner.domain.high))
            inner = inner.body
        symbol = values.get(self.name, self.symbol)
        assert isinstance(symbol, Sym) and isinstance(inner, Density)
        return Variable(symbol, inner.law, tuple(plates), self.line)

    @cached_property
    def factor(self) -> Term:
        """Its share of the joint density."""
        return closed("product", self.loops, Density(self.law, self.entry))


@dataclass(frozen=True)
class Joint:
    """A model as one hypothesis: the joint density is the product of the variables' factors.

    Parents come before their children. `derived` gives functions of the variables by name;
    neither they nor the laws mention a derived name.
    """

    variables: Mapping[str, Variable]
    derived: Mapping[str, Term] = field(default_factory=dict)

    @cached_property
    def constants(self) -> frozenset[str]:
        parts = (*(v.factor for v in self.variables.values()), *self.derived.values())
        return frozenset().union(*(part.free for part in parts)) - self.variables.keys()

    def variable(self, quantity: Term) -> Variable | None:
        """The one that a quantity is, if it is no function of them."""
        return self.variables.get(quantity.name) if isinstance(quantity, Random) else None

    def formula(self, quantity: Term) -> Term:
        """Its value, in the values of the variables."""
        return substitute(realised(quantity), self.derived)

    def underived(self, term: Term) -> Term:
        """With the formula of each derived quantity, in the random variables themselves."""
        drawn = {name: Random(name, v.symbol.shape) for name, v in self.variables.items()}
        meanings = {name: substitute(formula, drawn) for name, formula in self.derived.items()}
        return rewrite(term, lambda x: meanings.get(x.name, x) if isinstance(x, Random) else x)

    def ancestors(self, names: Iterable[str]) -> list[Variable]:
        """The named variables and all that they depend on, parents first."""
        wanted = set(names)
        for name in wanted & self.derived.keys():
            wanted |= self.derived[name].free
        for variable in reversed(list(self.variables.values())):
            if variable.name in wanted:
                wanted |= variable.factor.free
        return [variable for variable in self.variables.values() if variable.name in wanted]

    def independent(self, events: Iterable[Term]) -> list[tuple[Term, ...]]:
        """The events in groups that share no unknown."""
        groups: list[tuple[set[str], tuple[Term, ...]]] = []
        for event in events:
            names = {v.name for v in self.ancestors(randoms(event))}
            joined = [group for group in groups if group[0] & names]
            groups = [group for group in groups if group not in joined]
            groups.append(
                (names.union(*(g[0] for g in joined)), (*(e for g in joined for e in g[1]), event))
            )
        return [members for _, members in groups]
