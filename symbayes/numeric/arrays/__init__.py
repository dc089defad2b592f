"""Numerical functions of plain arrays: special functions, transforms, quadrature rules, roots."""

from typing import Any

Array = Any
EPSILON = 2.0**-52
