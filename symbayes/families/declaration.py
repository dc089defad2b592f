"""A family as one declaration: formulas over placeholder symbols, and a sampler."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Protocol

from symbayes.terms.family import Args, Fact, Family, inside
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Law, Sym, Term, Termlike

x = Sym("x")
# The dimension of a vector or matrix, which the arguments fix.
d = Sym("d")


class Kernel(Protocol):
    """An unnormalised density in x. A part that it lacks raises LookupError, or is 0."""

    @property
    def low(self) -> Term: ...

    @property
    def high(self) -> Term: ...

    def power(self, base: Term) -> Term:
        """The exponent of a factor such as x or 1 - x."""

    def coefficient(self, statistic: Term) -> Term:
        """The multiple of x, x^2, 1/x, cos(x)... in the logarithm."""

    def exponential(self) -> tuple[Term, Term]:
        """(c, r) of its one factor exp(c x^r)."""

    def polynomial(self, degree: int) -> tuple[list[Term], Term]:
        """The coefficients, from the constant up, and the exponent of its one such factor."""

    def gammas(self, slope: int, exponent: int) -> list[Term]:
        """Each c of a factor Gamma(c + slope x)^exponent."""

    def quadratic(self) -> tuple[Term, Term]:
        """(A, b) of exp(-x'Ax/2 + b'x), for a vector x."""

    def traced(self, exponent: int) -> Term:
        """A of exp(-trace(A x^exponent)/2), for a matrix x."""

    def powers(self) -> Term:
        """The vector of the exponents of the entries of x."""


@dataclass(frozen=True, eq=False, repr=False)
class Declared(Family):
    """`recognise` only proposes parameters for a kernel; the checker verifies them."""

    name: str
    parameters: tuple[Sym, ...]
    where: tuple[Term, ...]
    over: Term
    formula: Term
    sampler: Callable[..., Any] | None = None
    scipy: Callable[..., Any] | None = None  # the frozen law, from `scipy.stats` and the arguments
    counting: bool = False
    closed: bool = False  # the ends of a real range belong to the support
    also: tuple[Term, ...] = ()  # further conditions of the support
    named: tuple[str, ...] = ()  # parameters on which textbooks disagree
    sizes: tuple[Term, ...] = ()  # the shape of x
    means: Mapping[Term, Term | Fact] = field(default_factory=dict)
    distribution: Term | None = None
    means_below: Mapping[Term, Term] = field(default_factory=dict)  # integrals up to x
    peak: tuple[Fact, ...] = ()
    summed: Callable[..., Law] | None = None  # from a count, then the arguments
    one_entry: Callable[..., Law | None] | None = None  # from the arguments, then the indices
    weighted_sum: Callable[..., Fact] | None = None  # from the arguments, then the weights
    given_sum: Callable[..., Args] | None = None  # likewise, then its value
    recognise: Callable[[Kernel], tuple[Termlike, ...]] | None = None
    sampled: tuple[Term, ...] = ()  # the canonical arguments, if they are not the parameters

    def __post_init__(self) -> None:
        keywords = tuple(p.name if p.name in self.named else None for p in self.parameters)
        object.__setattr__(self, "keywords", keywords)

    @lru_cache(maxsize=2000)  # noqa: B019  (families last as long as the program)
    def _filled(self, term: Term, args: Args, point: Term = x) -> Term:
        values = {"x": point}
        for parameter, argument in zip(self.parameters, args, strict=True):
            values[parameter.name] = argument
            if parameter.shape and shape(argument):
                values["d"] = shape(argument)[0]
        return substitute(term, values)

    def _fact(self, fact: Term | Fact, args: Args) -> Fact:
        fact = fact if isinstance(fact, Fact) else Fact(fact)
        where = tuple(self._filled(condition, args) for condition in fact.where)
        return Fact(self._filled(fact.value, args), where)

    def discrete(self, args: Args) -> bool:
        return self.counting

    def conditions(self, args: Args) -> tuple[Term, ...]:
        return tuple(self._filled(condition, args) for condition in self.where)

    def domain(self, args: Args) -> Term:
        return self._filled(self.over, args)

    def support(self, args: Args, x: Term) -> tuple[Term, ...]:
        further = (self._filled(condition, args, x) for condition in self.also)
        return *inside(x, self.domain(args), self.counting, self.closed), *further

    def shape(self, args: Args) -> tuple[Term, ...]:
        return tuple(self._filled(size, args) for size in self.sizes)

    def density(self, args: Args, x: Term) -> Term:
        return self._filled(self.formula, args, x)

    def expectations(self, args: Args, x: Term) -> Mapping[Term, Fact]:
        return {self._filled(s, args, x): self._fact(mean, args) for s, mean in self.means.items()}

    def cdf(self, args: Args, x: Term) -> Term | None:
        return self.distribution and self._filled(self.distribution, args, x)

    def expectations_below(self, args: Args, x: Term, end: Term) -> Mapping[Term, Term]:
        parts = self.means_below.items()
        return {self._filled(s, args, x): self._filled(part, args, end) for s, part in parts}

    def canonical(self, args: Args) -> Args:
        """The arguments in the family's first parametrisation."""
        return tuple(self._filled(p, args) for p in self.sampled or self.parameters)

    def total(self, args: Args, count: Term) -> Law | None:
        return self.summed and self.summed(count, *self.canonical(args))

    def entry(self, args: Args, indices: Args) -> Law | None:
        return self.one_entry and self.one_entry(*self.canonical(args), *indices)

    def weighted(self, args: Args, weights: Term) -> Fact | None:
        return self.weighted_sum and self.weighted_sum(*self.canonical(args), weights)

    def given(self, args: Args, weights: Term, value: Term) -> Args | None:
        return self.given_sum(*args, weights, value) if self.given_sum else None

    def mode(self, args: Args) -> tuple[Fact, ...]:
        return tuple(self._fact(fact, args) for fact in self.peak)

    def draw(self, rng: Any, args: Args, value: Any, size: tuple[int, ...]) -> Any:
        if self.sampler is None:
            raise NotImplementedError
        return self.sampler(rng, *map(value, self.canonical(args)), size)

    def with_parameter(self, new: Sym, old: Term, back: Term, **changes: Any) -> Declared:
        """The same laws with the last parameter written as `old`; `back` is `new` in its terms."""
        last = self.parameters[-1]

        def changed(term: Any) -> Any:
            if isinstance(term, Fact):
                return Fact(changed(term.value), tuple(map(changed, term.where)))
            return term and substitute(term, {last.name: old})

        def recognise(kernel: Kernel) -> tuple[Termlike, ...]:
            assert self.recognise
            *rest, found = self.recognise(kernel)
            assert isinstance(found, Term)
            return *rest, substitute(back, {last.name: found})

        fields: dict[str, Any] = {
            "parameters": (*self.parameters[:-1], new),
            "named": (*self.named, new.name),
            "where": tuple(substitute(c, {last.name: new}) for c in self.where),
            "formula": changed(self.formula),
            "means": {statistic: changed(mean) for statistic, mean in self.means.items()},
            "distribution": changed(self.distribution),
            "means_below": {s: changed(part) for s, part in self.means_below.items()},
            "peak": tuple(map(changed, self.peak)),
            "recognise": recognise if self.recognise else None,
            "given_sum": None,  # a singular covariance has no precision
            "sampled": tuple(map(changed, self.parameters)),
        }
        return replace(self, **fields | changes)


def moments(mean: Term, variance: Term) -> dict[Term, Term | Fact]:
    return {x: mean, x**2: variance + mean**2}
