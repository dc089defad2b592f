"""A failed trial as a reader is shown it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from flint import arb, ctx

from symbayes.numeric.calculus import Calculus
from symbayes.numeric.counterexamples.trials import COARSE, FINE, Trial
from symbayes.terms import numbers
from symbayes.terms.evaluate import allowance
from symbayes.terms.matrices import entrywise, is_array
from symbayes.terms.numbers import TooLarge, Undefined
from symbayes.terms.tree import Sym
from symbayes.terms.valuation import Valuation


@dataclass(frozen=True)
class Counterexample:
    """Values are Fractions, mpfs, strings or lists; a side that diverges is None.

    A ratio that is not constant shows it between this point and the `other`.
    """

    point: Mapping[str, Any]
    left: Any
    right: Any
    other: "Counterexample | None" = None

    def __str__(self) -> str:
        where = ", ".join(f"{name} = {_shown(value)}" for name, value in self.point.items())
        said = f"the left side {_is(self.left)} and the right side {_is(self.right)}"
        said = f"at {where}, {said}" if where else said
        return f"{said}; {self.other}" if self.other else said


def _is(value: Any) -> str:
    return "diverges" if value is None else f"is {_shown(value)}"


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    return f'"{value}"' if isinstance(value, str) else str(value)


def reported(found: Trial, names: list[str]) -> Counterexample:
    """With the values of these names. Of two points, one is enough if its signs differ."""
    pairs = list(zip(found.points, found.sides, strict=True))
    example = None
    for point, (left, right) in reversed([p for p in pairs if _at_odds(*p[1])][:1] or pairs):
        valuation, digits = Valuation(point, allowance({}), Calculus(COARSE)), _digits(left, right)
        values = {n: point[n] if n.endswith("()") else _plain(valuation(Sym(n)), 10) for n in names}
        example = Counterexample(values, _plain(left, digits), _plain(right, digits), example)
    assert example
    return example


def _at_odds(left: Any, right: Any) -> bool:
    with suppress(Undefined, TooLarge):
        return numbers.sign(numbers.real(left)) != numbers.sign(numbers.real(right))
    return True


def _digits(left: Any, right: Any) -> int:
    """Enough to show that they differ."""
    with suppress(Undefined), ctx.workprec(4 * FINE):
        gap, digits = abs(numbers.real(left) - numbers.real(right)), 6
        while digits < 160 and gap > 0 and gap * 10 ** (digits - 2) < abs(left):
            digits += 2
        return digits
    return 6


def _plain(value: Any, digits: int) -> Any:
    def entry(x: Any) -> Any:
        if numbers.exact(x) and x.height_bits() < 40:
            return numbers.fraction(x)
        if isinstance(x, arb):
            return numbers.rounded(arb(0) if x.contains(0) else x, digits)
        return numbers.rounded(x, digits) if numbers.exact(x) else x

    plain = entrywise(entry, value)
    return plain.tolist() if is_array(plain) else plain
