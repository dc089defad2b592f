"""What the check says of one link."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from mpmath import mpf, mpmathify, nstr

from symbayes.numeric.counterexamples import Counterexample
from symbayes.terms.claim import Verdict


@dataclass(frozen=True)
class Finding:
    """`counterexample` has the texts of a "point", and of the "left" and "right" values there.

    For `∝` it has an "other" as well, at which the ratio of the sides is different.
    """

    file: str
    line: int
    left: str
    relation: str
    right: str
    verdict: Verdict
    reason: str = ""
    counterexample: Mapping[str, Any] | None = None
    chain: int = 0  # the line on which its chain starts
    claims: bool = True  # false for a definition, and for what a comment skips

    def fails(self, strict: bool) -> bool:
        unchecked = strict and self.claims and self.verdict == Verdict.UNCHECKED
        return self.verdict == Verdict.REFUTED or unchecked


def shown(example: Counterexample) -> dict[str, Any]:
    """A counterexample as texts."""
    point = {name: _text(value) for name, value in example.point.items()}
    if point.pop("#joint()", None):
        point["p"] = "some joint distribution"
    other = {"other": shown(example.other)} if example.other else {}
    left, right = (_text(x if point else _decimal(x)) for x in (example.left, example.right))
    return {"point": point, "left": left, "right": right, **other}


def _decimal(value: Any) -> Any:
    """Arithmetic is shown as it is usually typed: 2.906, and not 1453/500."""
    ends = isinstance(value, Fraction) and value.denominator > 8 and 10**6 % value.denominator == 0
    return mpmathify(value) if ends else value


def _text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    if (
        isinstance(value, mpf)
        or isinstance(value, Fraction)
        and max(abs(value.numerator), value.denominator) > 9999
    ):
        return nstr(mpmathify(value), 8)
    return "undefined" if value is None else str(value)
