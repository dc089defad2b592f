"""The value of a term: exact where it is rational, else right to the digits asked for.

A value is a Fraction, an integer, a float (its shortest decimal), an mpf, a string, an array
of those, a `Summary`, or a term in the other values.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from flint import arb, ctx, fmpq

from symbayes.terms import numbers
from symbayes.terms import tree as t
from symbayes.terms.folding import FALSE, TRUE, folded, literal
from symbayes.terms.matrices import entrywise, is_array
from symbayes.terms.numbers import Imprecise, TooLarge, Undefined
from symbayes.terms.samples import Summary
from symbayes.terms.tree import Term
from symbayes.terms.valuation import Budget, Calculus, Insufficient, Valuation

__all__ = ["FALSE", "TRUE", "Imprecise", "Summary", "TooLarge", "Undefined"]
__all__ += ["evaluate", "fold", "holds", "literal"]

Values = Mapping[str, Any]
Result = TypeVar("Result")
STEPS, STEPS_A_DATUM = 1_000_000, 100
DIGITS = 10_000
SPARE_BITS = (64, 256, 1024, 4096)  # tried in turn, against cancellation


def bits(digits: int) -> int:
    if not 1 <= digits <= DIGITS:
        raise TooLarge(f"the number of digits must be from 1 to {DIGITS}, not {digits}")
    return digits * 10 // 3 + 4


def allowance(values: Values) -> Budget:
    return Budget(STEPS + STEPS_A_DATUM * sum(v.size for v in values.values() if is_array(v)))


def refined(
    attempt: Callable[[Valuation, bool], Result],
    values: Values,
    digits: int,
    calculus: Calculus | None,
) -> Result:
    """`attempt(valuation, last)` at higher and higher precision, while it is `Imprecise`."""
    budget = allowance(values)
    for spare in SPARE_BITS[:-1]:
        with suppress(Imprecise), ctx.workprec(bits(digits) + spare):
            return attempt(Valuation(values, budget, calculus), False)
    with ctx.workprec(bits(digits) + SPARE_BITS[-1]):
        return attempt(Valuation(values, budget, calculus), True)


def external(value: Any, digits: int, zero: Any = 0) -> Any:
    """A value for the outside. A ball around 0 that lies within `zero` of it is taken as 0."""

    def entry(x: Any) -> Any:
        if numbers.exact(x):
            return numbers.fraction(x)
        if isinstance(x, float):
            return numbers.context(digits).mpf(x)
        if not isinstance(x, arb):
            return x
        if x.rel_accuracy_bits() >= bits(digits):
            return numbers.rounded(x, digits)
        if x.contains(0) and abs(x) <= zero:
            return numbers.rounded(fmpq(0), digits)
        raise Imprecise(f"the value cannot be found to {digits} digits")

    return entrywise(entry, value)


def evaluate(term: Term, values: Values, digits: int = 30, calculus: Calculus | None = None) -> Any:
    """A Fraction, mpf, bool, string or array of them. Raises `Undefined` or `TooLarge`.

    An irrational difference that still cancels to below 10^-1000 is the mpf 0.
    """

    def attempt(valuation: Valuation, last: bool) -> Any:
        return external(valuation(term), digits, arb(10) ** -1000 if last else 0)

    return refined(attempt, values, digits, calculus)


def holds(condition: Term, values: Values, calculus: Calculus | None = None) -> bool:
    """Whether a condition is true; `Imprecise` where two irrational sides may be equal.

    What is asked of every entry of a sample holds unless its summaries contradict it.
    """
    return refined(lambda valuation, _: _possible(condition, valuation), values, 10, calculus)


def _possible(condition: Term, valuation: Valuation) -> bool:
    try:
        return valuation.truth(condition)
    except Insufficient:
        match condition:
            case t.Call("and", tests):
                return all(_possible(test, valuation) for test in tests)
            case t.Bind("all"):
                return all(_possible(c, valuation) for c in _on_summaries(condition, valuation))
        raise


def _on_summaries(condition: t.Bind, valuation: Valuation) -> list[Term]:
    """What follows for the sums from a condition on each entry."""

    def total(body: Term) -> Term:
        return t.Bind("sum", condition.var, condition.domain, body)

    def known(term: Term) -> bool:
        with suppress(Insufficient):
            return valuation(term) is not None
        return False

    match condition.body:
        case t.Call("and", tests):
            return [t.Bind("all", condition.var, condition.domain, test) for test in tests]
        case t.Call("integer", (x,)):
            sums = total(x), total((x * x + x) / 2)
            return [t.Call("integer", (each,)) for each in sums if known(each)]
        case t.Rel(op, left, right) if op != "!=":
            gap = t.Bracket(left - right)
            tests = t.Rel(op, total(gap), t.ZERO), total(gap**2) <= total(gap) ** 2
            return [test for test in tests if known(test)]
    return []


def fold(term: Term, values: Values) -> Term:
    """An equal term, with the values put in and its rational parts computed.

    A condition that is decided becomes `TRUE` or `FALSE`. Raises `TooLarge` where an irrational
    sum over the data has too many different terms to write.
    """
    with ctx.workprec(128):
        return folded(term, Valuation(values, allowance(values)))
