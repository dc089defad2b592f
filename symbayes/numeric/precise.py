"""Decimals that are right to the last digit, or an error: of any term, and of a root."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from flint import arb, ctx, fmpq

from symbayes.numeric.calculus import Calculus, Diverges, needs_calculus
from symbayes.numeric.calculus.stretch import along, endless, stretches
from symbayes.terms import numbers
from symbayes.terms.evaluate import Values, allowance, bits, evaluate, external
from symbayes.terms.matrices import entrywise
from symbayes.terms.numbers import Imprecise, TooLarge, Undefined
from symbayes.terms.tree import Sym, Term, Termlike, term
from symbayes.terms.valuation import Budget, Valuation, related

__all__ = ["Diverges", "decimal", "is_true", "root"]

STEPS = 4_000_000  # beyond the usual allowance: enough for a double integral
CALCULUS_DIGITS = 300


def decimal(term: Term, values: Values, digits: int) -> Any:
    """An mpf, or an array of them. Raises `Undefined` (`Diverges`, perhaps) or `TooLarge`.

    What still cancels when computed with three times the digits, and 40 more, is taken as 0.
    """
    if any(needs_calculus(t) for t in (term, *values.values()) if isinstance(t, Term)):
        found = _confirmed(lambda valuation, _: valuation(term), values, digits)
    else:
        found = evaluate(term, values, digits)

    def rounded(x: Any) -> Any:
        if isinstance(x, str):
            raise Undefined(f'"{x}" is a word, and has no decimal')
        if isinstance(x, Fraction | bool):
            return numbers.rounded(fmpq(x.numerator, x.denominator), digits)
        return x

    return entrywise(rounded, found)


def is_true(condition: Term, values: Values, steps: int) -> bool | None:
    """Of a condition on integrals and series; None if so many steps do not tell."""
    calculus = Calculus(12)
    with ctx.workprec(calculus.precision):
        try:
            return Valuation(values, Budget(steps), calculus).truth(condition)
        except Undefined:
            return False
        except TooLarge:
            return None


def root(
    function: Term, var: Sym, low: Termlike, high: Termlike, values: Values, digits: int
) -> Any:
    """Where a monotone `function` of `var` passes through 0, between ends that may be infinite."""

    def find(valuation: Valuation, bits: int) -> Any:
        f, points = along(function, var, valuation), [valuation(term(low)), valuation(term(high))]
        for end in points:
            try:
                if not endless(end) and f(end) == 0:
                    return end
            except (Undefined, Imprecise):
                continue
        if related("<", points[0], fmpq(0)) and related(">", points[1], fmpq(0)):
            points.insert(1, fmpq(0))  # no relative accuracy can be had around 0
            if (middle := arb(f(fmpq(0)))).contains(0):
                return arb(0, middle.rad())
        for stretch in stretches(points):
            if (found := stretch.sole_crossing(f, bits)) is not None:
                return found
        raise Undefined("the function does not pass through 0 in the range")

    found = _confirmed(find, values, digits)
    return decimal(term(found), {}, digits) if isinstance(found, Fraction) else found


def _confirmed(compute: Callable[[Valuation, int], Any], values: Values, digits: int) -> Any:
    if digits > CALCULUS_DIGITS:
        raise TooLarge(f"integrals, series and roots are found to {CALCULUS_DIGITS} digits at most")
    budget, zero = allowance(values), arb(0)
    budget.left += STEPS
    for aim in (digits + 3, 2 * digits + 15, 3 * digits + 40):
        calculus, found = Calculus(bits(aim)), None
        with ctx.workprec(calculus.precision):
            try:
                found = compute(Valuation(values, budget, calculus), calculus.bits)
                return external(found, digits, zero if aim > 2 * digits + 15 else 0)
            except Imprecise:
                # A true zero shows itself by an error that falls as the precision rises.
                radii = [x.rad() for x in getattr(found, "flat", [found]) if isinstance(x, arb)]
                zero = max(radii, default=arb(0)) / arb(10) ** (digits + 10)
    raise Imprecise(f"the value cannot be found to {digits} digits")
