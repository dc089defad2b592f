"""Values as they are written on a page: exactly where that is short, else rounded."""

from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.terms.evaluate import evaluate
from symbayes.terms.numbers import rational
from symbayes.terms.tree import Array, Bind, Law, Neg, Num, Term, Text

SHORT = 10**9  # a smaller whole number is never rounded
PLAIN = 10**5  # a fraction with a part as large as this says less than its decimal


def fraction(value: Any) -> Fraction:
    if hasattr(value, "_mpf_"):
        return rational(value)
    if isinstance(value, bool) or not isinstance(value, int | float | Fraction | np.number):
        raise ModelError(f"a number is needed here, not {type(value).__name__.lower()}")
    return Fraction(str(value)) if isinstance(value, float | np.number) else Fraction(value)


def decimal(value: Fraction, digits: int) -> Decimal:
    context = Context(prec=digits, rounding=ROUND_HALF_UP, Emin=-(10**9), Emax=10**9)
    return context.divide(Decimal(value.numerator), Decimal(value.denominator))


def terminates(value: Any, digits: int) -> bool:
    """Whether `rounded` loses nothing."""
    if isinstance(value, list | tuple | np.ndarray):
        return all(terminates(item, digits) for item in value)
    exact = isinstance(value, int | Fraction)
    return exact and (
        value.denominator == 1 and abs(value) < SHORT or decimal(value, digits) == value
    )


def rounded(value: Any, digits: int) -> Term:
    """To so many significant digits. An exact value that needs fewer is not padded."""
    if isinstance(value, list | tuple | np.ndarray):
        return Array(tuple(rounded(item, digits) for item in value))
    if isinstance(value, str):
        return Text(value)
    number = fraction(value)
    if not number or terminates(value, 1) and number.denominator == 1 and abs(number) < SHORT:
        return _signed(number, None)
    near = decimal(number, digits)
    if not terminates(value, digits):
        near = Decimal(f"{near:.{digits - 1}e}")
    # 1200 would seem to have four digits.
    plain = near.adjusted() >= -4 and int(near.as_tuple().exponent) <= 0
    return _signed(Fraction(near), f"{near.copy_abs():{'f' if plain else 'e'}}")


def with_error(value: Any, error: Any) -> tuple[Term, Term]:
    """An estimate and its error, both ending at the error's second digit."""
    places = decimal(fraction(value), 20).adjusted() - decimal(fraction(error), 2).adjusted()
    return rounded(value, max(places + 2, 1) if error else 6), rounded(error, 2)


def as_fraction(value: Any) -> Term:
    if not isinstance(value, int | Fraction):
        raise ModelError("this value is not a fraction; leave out exact=true")
    return _signed(Fraction(value), None)


def links(value: Any, digits: int, exact: bool) -> list[tuple[str, Term]]:
    """= 1/3 ≈ 0.3333. A long fraction is written only if it must be `exact`."""
    near = rounded(value, digits)
    short = isinstance(value, Fraction) and max(abs(value.numerator), value.denominator) < PLAIN
    short = short and not (terminates(value, digits) and value.denominator > 100)
    first = [("=", as_fraction(value))] if exact or short and value.denominator > 1 else []
    return [*first, ("=" if terminates(value, digits) else "≈", near)]


def exactly(value: Any) -> Term:
    """A datum: a decimal if it ends, else a fraction."""
    if isinstance(value, Term):
        return value
    if isinstance(value, list | tuple | np.ndarray):
        return Array(tuple(map(exactly, value)))
    if isinstance(value, str):
        return Text(str(value))
    number = fraction(value)
    return rounded(number, 17) if terminates(number, 17) else _signed(number, None)


def readable(argument: Term, digits: int, fractions: bool = True) -> tuple[Term, bool]:
    """A law's arguments as short numbers, and whether they had to be rounded.

    Beside a rounded number, a fraction is rounded too.
    """
    if isinstance(argument, Array):
        items = [readable(item, digits, fractions) for item in argument.items]
        if (lost := any(lost for _, lost in items)) and fractions:
            return readable(argument, digits, fractions=False)
        return Array(tuple(item for item, _ in items)), lost
    if argument.free or isinstance(argument, Law | Bind | Text) or argument.has("inf"):
        return argument, False
    value = evaluate(argument, {}, digits + 20)
    simple = fractions and isinstance(value, Fraction) and value.denominator < 100
    if simple or terminates(value, max(digits, 6)):
        return exactly(value), False
    return rounded(value, digits), True


def _signed(number: Fraction, digits: str | None) -> Term:
    size = Num(abs(number), digits)
    return Neg(size) if number < 0 else size
