"""Families whose arguments are lists, words, formulas or other laws."""

from typing import Any

from symbayes.terms.family import Args, Family, finite, inside
from symbayes.terms.functions import both, either, function, indicator, integer, maximum, minimum
from symbayes.terms.substitution import fresh, substitute
from symbayes.terms.tree import (
    INF,
    STRINGS,
    Array,
    Bind,
    Density,
    Law,
    Range,
    Sym,
    Term,
    add,
    equal,
    mul,
)

length, mismatches = function("length"), function("mismatches")


def _items(array: Term) -> Any:
    assert isinstance(array, Array)
    return array.items


def _pick(rng: Any, weights: list[Any], size: tuple[int, ...]) -> Any:
    """The place of one weight for each draw, in proportion to the weights."""
    import numpy as np

    stacked = np.stack(np.broadcast_arrays(*weights), -1)
    return rng.multinomial(1, stacked / stacked.sum(-1, keepdims=True), size).argmax(-1)


def _end(choose: Any, unbounded: Term, *ends: Term) -> Term:
    """The largest or smallest of some ends, where `unbounded` never wins and its negative does."""
    kept = list(dict.fromkeys(end for end in ends if end != unbounded))
    if not all(map(finite, kept)):
        return -unbounded
    return choose(*kept) if len(kept) > 1 else kept[0] if kept else unbounded


class Choice(Family):
    """Arguments: an array of distinct values, and an array of their weights."""

    name, keywords = "Choice", (None, None)

    def discrete(self, args: Args) -> bool:
        return True

    def conditions(self, args: Args) -> tuple[Term, ...]:
        return *(weight >= 0 for weight in _items(args[1])), add(*_items(args[1])) > 0

    def domain(self, args: Args) -> Term:
        return args[0]

    def density(self, args: Args, x: Term) -> Term:
        pairs = zip(*map(_items, args), strict=True)
        chosen = add(*(weight * indicator(equal(x, value)) for value, weight in pairs))
        return chosen / add(*_items(args[1]))

    def draw(self, rng: Any, args: Args, value: Any, size: tuple[int, ...]) -> Any:
        return value(args[0])[_pick(rng, [value(weight) for weight in _items(args[1])], size)]


class Mistyped(Family):
    """Arguments: a word, the chance of an error in each letter, and perhaps an alphabet's size."""

    name = "Mistyped"

    def __init__(self, alphabet: bool) -> None:
        self.normalised = alphabet
        self.keywords = (None, None, "alphabet") if alphabet else (None, None)

    def discrete(self, args: Args) -> bool:
        return True

    def conditions(self, args: Args) -> tuple[Term, ...]:
        _, p, *alphabet = args
        return p >= 0, p <= 1, *(c for size in alphabet for c in (integer(size), size >= 2))

    def domain(self, args: Args) -> Term:
        return STRINGS

    def support(self, args: Args, x: Term) -> tuple[Term, ...]:
        return (equal(length(x), length(args[0])),)

    def density(self, args: Args, x: Term) -> Term:
        word, p, *alphabet = args
        errors, wrong = mismatches(word, x), p / mul(*(size - 1 for size in alphabet))
        return wrong**errors * (1 - p) ** (length(word) - errors)

    def draw(self, rng: Any, args: Args, value: Any, size: tuple[int, ...]) -> Any:
        raise NotImplementedError


class Mixture(Family):
    """Arguments: an array of weights that sum to 1, and an array of laws of one kind."""

    name, keywords = "Mixture", (None, None)

    def discrete(self, args: Args) -> bool:
        first = _items(args[1])[0]
        return first.family.discrete(first.args)

    def conditions(self, args: Args) -> tuple[Term, ...]:
        weights, laws = map(_items, args)
        inner = (condition for law in laws for condition in law.family.conditions(law.args))
        # Beside a law on the integers, listed values must be whole, or a sum would miss them.
        domains = (law.family.domain(law.args) for law in laws)
        listed = [x for domain in domains if isinstance(domain, Array) for x in domain.items]
        whole = map(integer, listed if isinstance(self.domain(args), Range) else ())
        return *(weight >= 0 for weight in weights), equal(add(*weights), 1), *inner, *whole

    def domain(self, args: Args) -> Term:
        domains = list(dict.fromkeys(law.family.domain(law.args) for law in _items(args[1])))
        if len(domains) == 1:
            return domains[0]
        if all(isinstance(domain, Array) for domain in domains):
            from symbayes.terms.evaluate import evaluate

            listed = (x for domain in domains for x in _items(domain))
            return Array(tuple({evaluate(x, {}): x for x in listed}.values()))
        ends = [(d.low, d.high) if isinstance(d, Range) else _items(d) for d in domains]
        points = [point for pair in ends for point in pair]
        lows = [point for point in points if point != INF]
        return Range(_end(minimum, INF, *lows), _end(maximum, -INF, *points))

    def support(self, args: Args, x: Term) -> tuple[Term, ...]:
        supports = list(dict.fromkeys(law.family.support(law.args, x) for law in _items(args[1])))
        if len(supports) == 1 or not all(supports):
            return min(supports, key=len)
        return (either(*(both(*support) for support in supports)),)

    def shape(self, args: Args) -> tuple[Term, ...]:
        first = _items(args[1])[0]
        return first.family.shape(first.args)

    def density(self, args: Args, x: Term) -> Term:
        pairs = zip(*map(_items, args), strict=True)
        return add(*(weight * Density(law, x) for weight, law in pairs))

    def draw(self, rng: Any, args: Args, value: Any, size: tuple[int, ...]) -> Any:
        import numpy as np

        weights, laws = map(_items, args)
        draws = np.stack([law.family.draw(rng, law.args, value, size) for law in laws])
        return draws[(_pick(rng, [value(weight) for weight in weights], size), *np.indices(size))]


class Truncated(Family):
    """Arguments: a law on a range, and the ends that it is cut to, inclusive."""

    name, keywords = "Truncated", (None, None, None)

    @staticmethod
    def _law(args: Args) -> Law:
        assert isinstance(args[0], Law)
        return args[0]

    def discrete(self, args: Args) -> bool:
        return self._law(args).family.discrete(self._law(args).args)

    def conditions(self, args: Args) -> tuple[Term, ...]:
        law, ends = self._law(args), [end for end in args[1:] if finite(end)]
        whole = tuple(map(integer, ends)) if self.discrete(args) else ()
        domain = self.domain(args)
        assert isinstance(domain, Range)
        room = domain.high >= domain.low if self.discrete(args) else domain.high > domain.low
        bounded = finite(domain.low) and finite(domain.high)
        return *law.family.conditions(law.args), *whole, *([room] if bounded else [])

    def domain(self, args: Args) -> Term:
        whole = self._law(args).family.domain(self._law(args).args)
        assert isinstance(whole, Range)
        low, high = _end(maximum, -INF, whole.low, args[1]), _end(minimum, INF, whole.high, args[2])
        return Range(low, high)

    def support(self, args: Args, x: Term) -> tuple[Term, ...]:
        law = self._law(args)
        return *law.family.support(law.args, x), *inside(x, Range(*args[1:]), False, closed=True)

    def density(self, args: Args, x: Term) -> Term:
        law, t = self._law(args), Sym(fresh("t", Array(args).free))
        mass = Bind(self.binder(args), t, self.domain(args), Density(law, t))
        return law.family.density(law.args, x) / mass

    def draw(self, rng: Any, args: Args, value: Any, size: tuple[int, ...]) -> Any:
        raise NotImplementedError


class Formula(Family):
    """`Density(expression, low, high)`. Its one argument is a `Bind` of kind "function"."""

    name, keywords = "Density", (None,)

    def __init__(self, normalised: bool) -> None:
        self.normalised = normalised

    @staticmethod
    def _function(args: Args) -> Bind:
        assert isinstance(args[0], Bind)
        return args[0]

    def discrete(self, args: Args) -> bool:
        return False

    def conditions(self, args: Args) -> tuple[Term, ...]:
        domain = self.domain(args)
        assert isinstance(domain, Range)
        return (domain.high > domain.low,) if finite(domain.low) and finite(domain.high) else ()

    def domain(self, args: Args) -> Term:
        return self._function(args).domain

    def density(self, args: Args, x: Term) -> Term:
        f = self._function(args)
        kernel = substitute(f.body, {f.var.name: x})
        return kernel / Bind("integral", f.var, f.domain, f.body) if self.normalised else kernel

    def draw(self, rng: Any, args: Args, value: Any, size: tuple[int, ...]) -> Any:
        raise NotImplementedError


class Exact(Formula):
    """A formula that is known to have mass 1. No model's text makes one."""

    def density(self, args: Args, x: Term) -> Term:
        return KERNEL.density(args, x)


EXACT = Exact(normalised=True)
CHOICE, MIXTURE, TRUNCATED = Choice(), Mixture(), Truncated()
MISTYPED, MISTYPED_IN_ALPHABET = Mistyped(alphabet=False), Mistyped(alphabet=True)
# A prior written as a formula stays a bare kernel: it may be improper, and its constant cancels.
FORMULA, KERNEL = Formula(normalised=True), Formula(normalised=False)
