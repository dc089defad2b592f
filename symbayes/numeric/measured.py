"""Numbers that carry their errors."""

from typing import Any, NamedTuple

import mpmath
import numpy as np

from symbayes.errors import ModelError
from symbayes.numeric.arrays import EPSILON

MP = mpmath.MPContext()  # of its own, with the precision of a float and no limit on the exponent
NEGLIGIBLE = 1e-3  # of a quantity's scale: an error at which it may be given as 0


class Log(NamedTuple):
    """The logarithm of a positive number, and the error of that logarithm."""

    value: float
    error: float

    def over(self, other: "Log") -> "Log":
        return Log(self.value - other.value, self.error + other.error)

    def exp(self) -> tuple[Any, Any]:
        """The number and its error, which may be beyond the range of a float."""
        if self.value == -np.inf:
            return MP.zero, MP.zero
        value = MP.exp(float(self.value))
        return value, value * float(self.error + EPSILON * (1 + abs(self.value)))


class Quadrature(NamedTuple):
    """A value and a bound on its absolute error, as mpf."""

    value: Any
    error: Any

    @staticmethod
    def of(value: Any, error: Any) -> "Quadrature":
        """What cannot be told from 0 is 0."""
        value, error = MP.mpf(value), MP.mpf(error)
        if abs(value) <= error:
            return Quadrature(MP.zero, error + abs(value))
        return Quadrature(value, error)

    @staticmethod
    def sure(what: object, value: Any, error: Any, scale: Any) -> "Quadrature":
        """With every digit that a decimal shows (1200.0 shows five), or as 0 if it is tiny."""
        found = Quadrature(MP.mpf(value), MP.mpf(error))
        whole = len(str(int(abs(value)))) if abs(value) < 10**6 else 1
        if found.digits >= min(whole + 1, 6):
            return found
        if not abs(value) <= 2 * error <= NEGLIGIBLE * scale:
            known = f"it is within {float(error):.2g} of {float(value):.3g}"
            raise ModelError(f"quadrature reaches too few digits of {what}: {known}")
        return Quadrature(MP.zero, found.error + abs(found.value))

    @property
    def digits(self) -> int:
        """The significant digits that were reached: the error is under half a unit in the last."""
        if not self.error:
            return 15
        if abs(self.value) <= self.error:
            return 0
        return max(
            min(int(MP.floor(MP.log10(abs(self.value))) + 1 - MP.log10(2 * self.error)), 15), 0
        )
