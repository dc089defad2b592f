"""Random numbers, words and functions of a chosen character, within bounds."""

from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np
from flint import arb, fmpq

from symbayes.terms import numbers
from symbayes.terms.numbers import Number, Undefined

# Awkward fractions, as small whole numbers hide errors: 2 + 2 = 2 * 2 = 2^2.
USUAL = ("positive", "unit", "whole", "any")
EXTREME = ("negative", "low", "high", "zero", "small", "large", "hint", "whole")
PRIMES = (7, 11, 13, 17, 19, 23)
SIMPLE = tuple(map(fmpq, (1, 2, 3, "1/2", 0, -1, "1/3", 4, -2, "3/2", "-1/2", 5)))


@dataclass
class Room:
    """What is known of one number before it is drawn. An end is a value and whether it is in."""

    low: tuple[Number, bool] | None = None
    high: tuple[Number, bool] | None = None
    whole: bool = False
    pinned: Any = None
    options: list[Any] = field(default_factory=list)  # values that a hypothesis singles out
    hints: list[Number] = field(default_factory=list)  # where the claim changes its form

    def bound(self, op: str, end: Number) -> None:
        closed = "=" in op
        if not numbers.exact(end):
            end, closed = rational(end, 1 if ">" in op else -1), False
        if ">" in op and (self.low is None or (end, not closed) > (self.low[0], not self.low[1])):
            self.low = end, closed
        if "<" in op and (self.high is None or (end, closed) < self.high):
            self.high = end, closed

    def holds(self, x: Number) -> bool:
        above = self.low is None or x > self.low[0] or (x, True) == self.low
        return above and (self.high is None or x < self.high[0] or (x, True) == self.high)

    def draw(self, rng: Random, mood: str, largest: int) -> Any:
        """A value, in the room if there is any. `largest` limits the sizes of whole numbers."""
        if self.pinned is not None:
            return self.pinned
        if self.options and rng.random() < 0.7:
            return rng.choice(self.options)
        if mood == "signed":
            return self._signed(rng, largest)
        if mood == "any":
            mood = rng.choice(("positive", "positive", "unit", "negative", "negative", *EXTREME))
        if self.whole:
            self._round_ends()
        x = self._wish(rng, mood, largest)
        x = numbers.floor(x) if self.whole else x
        return x if self.holds(x) else self._moved(rng, x, mood)

    def _signed(self, rng: Random, largest: int) -> Any:
        """On either side of 0, and as often inside the unit interval as outside it."""
        x = self.draw(rng, rng.choice(("unit", "positive")), largest)
        return -x if rng.random() < 0.5 and self.holds(-x) else x

    def _round_ends(self) -> None:
        if self.low:
            end, closed = self.low
            self.low = fmpq(end.ceil() if closed else end.floor() + 1), True
        if self.high:
            end, closed = self.high
            self.high = fmpq(end.floor() if closed else end.ceil() - 1), True

    def _wish(self, rng: Random, mood: str, largest: int) -> Number:
        below = rng.choice(PRIMES)
        part = fmpq(rng.randrange(1, below), below)
        near = part / 10 ** rng.randint(1, len(str(largest)) - 1 or 1)
        if mood in ("low", "high") and (end := getattr(self, mood)):
            return end[0] if end[1] else end[0] + (near if mood == "low" else -near)
        if mood == "hint" and self.hints:
            step = 1 if self.whole else rng.choice((near, near, part))
            return rng.choice(self.hints) + rng.choice((-1, 0, 1)) * step
        match mood:
            case "simple":
                return SIMPLE[int(len(SIMPLE) * rng.random() ** 3)]
            case "zero":
                return fmpq(0)
            case "small":
                return near if not self.whole else fmpq(1)
            case "large" | "high" | "low":
                size = min(largest, 10 ** rng.randint(1, 4)) * (1 + part) / 2
                return -size if mood == "low" else size
            case "whole":
                return fmpq(rng.randint(1, min(largest, 9)))
            case "unit" if not self.whole:
                return part
        size = part + rng.randint(self.whole, min(largest, 7 if self.whole else 4))
        return -size if mood == "negative" else size

    def _moved(self, rng: Random, x: Number, mood: str) -> Number:
        """Into the room, as far from its end as x is from 0."""
        distance = abs(x) if x != 0 else fmpq(int(not self.whole))
        if self.low and self.high:
            width = self.high[0] - self.low[0]
            if self.whole:
                return self.low[0] + rng.randint(0, max(int(width), 0))
            below = rng.choice((2, 2, 3, 4) if mood == "simple" else PRIMES)
            return self.low[0] + width * fmpq(rng.randrange(1, below), below)
        if self.low:
            return self.low[0] + distance - (self.whole and distance > 0)
        return self.high[0] - distance + (self.whole and distance > 0) if self.high else x


def rational(x: Number, side: int = 0) -> Number:
    """A short fraction near a ball, on the given side of it."""
    return x if numbers.exact(x) else (numbers.floor(x.mid() * 10**6) + 2 * side) / 10**6


def word(rng: Random, length: int, known: list[str]) -> str:
    letters = list(rng.choice(known) if known and rng.random() < 0.8 else "a" * length)
    if not known or rng.random() < 0.5:
        letters = [rng.choice((letter, rng.choice("abc"))) for letter in letters]
    return "".join(letters)


def square(rng: Random, mood: str, size: int, definite: bool) -> Any:
    """A symmetric matrix; a positive definite one is L L' with a positive diagonal."""
    lower = np.full((size, size), fmpq(0), object)
    for i, j in zip(*np.tril_indices(size), strict=True):
        room = Room(low=(fmpq(0), False) if i == j and definite else None)
        lower[i, j] = room.draw(
            rng, mood if mood == "simple" else rng.choice(("positive", "negative")), 3
        )
    if mood in ("small", "any") and rng.random() < 0.7:
        lower[:, 1:] /= 50  # nearly singular, where products of such matrices go astray
    return lower @ lower.T if definite else lower + lower.T


@dataclass(frozen=True)
class Arbitrary:
    """A smooth function with no symmetry. One that `fades` can be integrated over the line."""

    seed: int
    positive: bool
    fades: bool

    def __call__(self, *args: Any) -> Number:
        rng = Random(self.seed)
        line, bowl = fmpq(rng.randint(-3, 3)), fmpq(0)
        for x in (x for arg in args for x in np.asarray(arg, object).flat):
            if isinstance(x, float):
                raise Undefined("infinity is not a number")
            x = int.from_bytes(str(x).encode()) % 101 if isinstance(x, str | bool) else x
            line += x * fmpq(rng.randint(1, 9), 4)
            bowl += (x - fmpq(rng.randint(-9, 9), 5)) ** 2 * fmpq(rng.randint(1, 5), 7)
        value = line**2 + bowl + rng.randint(1, 5)
        value = value if self.positive else value * (line - fmpq(1, 29))
        return numbers.bounded(value * arb(-bowl).exp() if self.fades else value)

    def __str__(self) -> str:
        return f"some {'positive ' * self.positive}function"
