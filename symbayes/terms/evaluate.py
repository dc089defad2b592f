"""The value of a term: exact where it is rational, else right to the digits asked for.

A value is a Fraction, an integer, a float (its shortest decimal), an mpf, a string, an array
of those, a `Summary`, or a term in the other values.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from flint import arb, ctx, fmpq

from symbayes.terms import binders, numbers, samples
from symbayes.terms import tree as t
from symbayes.terms.functions import ARITY
from symbayes.terms.matrices import entrywise, is_array
from symbayes.terms.numbers import Imprecise, TooLarge, Undefined
from symbayes.terms.samples import Summary
from symbayes.terms.scope import Budget, Calculus, Insufficient, Scope, insufficient
from symbayes.terms.substitution import fresh, substitute
from symbayes.terms.tree import Term

__all__ = ["Imprecise", "Summary", "TooLarge", "Undefined", "evaluate", "fold", "holds"]

Values = Mapping[str, Any]
Result = TypeVar("Result")
STEPS, STEPS_A_DATUM = 1_000_000, 100
DIGITS = 10_000
SPARE_BITS = (64, 256, 1024, 4096)  # tried in turn, against cancellation
WRITTEN_OUT = 5000  # the most terms of a sum or product that `fold` writes
TRUE, FALSE = t.Call("and", ()), t.Call("or", ())


def bits(digits: int) -> int:
    if not 1 <= digits <= DIGITS:
        raise TooLarge(f"the number of digits must be from 1 to {DIGITS}, not {digits}")
    return digits * 10 // 3 + 4


def allowance(values: Values) -> Budget:
    return Budget(STEPS + STEPS_A_DATUM * sum(v.size for v in values.values() if is_array(v)))


def refined(
    attempt: Callable[[Scope, bool], Result], values: Values, digits: int, calculus: Calculus | None
) -> Result:
    """`attempt(scope, last)` at higher and higher precision, while it is `Imprecise`."""
    budget = allowance(values)
    for spare in SPARE_BITS[:-1]:
        with suppress(Imprecise), ctx.workprec(bits(digits) + spare):
            return attempt(Scope(values, budget, calculus), False)
    with ctx.workprec(bits(digits) + SPARE_BITS[-1]):
        return attempt(Scope(values, budget, calculus), True)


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

    def attempt(scope: Scope, last: bool) -> Any:
        return external(scope(term), digits, arb(10) ** -1000 if last else 0)

    return refined(attempt, values, digits, calculus)


def holds(condition: Term, values: Values, calculus: Calculus | None = None) -> bool:
    """Whether a condition is true; `Imprecise` where two irrational sides may be equal.

    What is asked of every entry of a sample holds unless its summaries contradict it.
    """
    return refined(lambda scope, _: _possible(condition, scope), values, 10, calculus)


def _possible(condition: Term, scope: Scope) -> bool:
    try:
        return scope.truth(condition)
    except Insufficient:
        match condition:
            case t.Call("and", tests):
                return all(_possible(test, scope) for test in tests)
            case t.Bind("all"):
                return all(_possible(c, scope) for c in _on_summaries(condition, scope))
        raise


def _on_summaries(condition: t.Bind, scope: Scope) -> list[Term]:
    """What follows for the sums from a condition on each entry."""

    def total(body: Term) -> Term:
        return t.Bind("sum", condition.var, condition.domain, body)

    def known(term: Term) -> bool:
        with suppress(Insufficient):
            return scope(term) is not None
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
        return _folded(term, Scope(values, allowance(values)), True)


def literal(value: Any) -> Term | None:
    """The term for an exact value."""
    if is_array(value):
        items = [item for item in map(literal, value) if item is not None]
        return t.Array(tuple(items)) if len(items) == len(value) else None
    if isinstance(value, bool):
        return TRUE if value else FALSE
    if isinstance(value, str):
        return t.Text(value)
    return t.term(numbers.fraction(value)) if numbers.exact(value) else None


def _folded(term: Term, scope: Scope, needed: bool) -> Term:
    """A part that is not `needed`, such as a branch of a choice, may be undefined."""
    if isinstance(term, t.Num):
        return term
    if all(scope.given(name) is not None for name in term.free) and _has_value(term):
        try:
            if (found := literal(scope(term))) is not None:
                return found
        except TooLarge:
            pass
        except Undefined as error:
            if needed and not any(isinstance(scope.given(n), Term) for n in term.free):
                raise error
    match term:
        case t.Sym(name) if (value := scope.given(name)) is not None:
            return _put(name, value, scope)
        case t.Sym():
            return term
        case t.Index(base, indices):
            return _entry(base, tuple(_folded(i, scope, needed) for i in indices), scope, needed)
        case t.Call("if", (test, then, otherwise)):
            if (test := _folded(test, scope, needed)) in (TRUE, FALSE):
                return _folded(then if test == TRUE else otherwise, scope, needed)
            needed = False
        case t.Call("and" | "or" as name, tests):
            idle, decisive = (TRUE, FALSE) if name == "and" else (FALSE, TRUE)
            kept = tuple(c for test in tests if (c := _folded(test, scope, False)) != idle)
            return (
                decisive if decisive in kept else kept[0] if len(kept) == 1 else t.Call(name, kept)
            )
        case t.Call("indicator", (test,)):
            test = _folded(test, scope, needed)
            return {TRUE: t.ONE, FALSE: t.ZERO}.get(test, t.Call("indicator", (test,)))
        case t.Mul(factors):
            guards = [_folded(f, scope, False) for f in factors if samples.guard(f)]
            if t.ZERO in guards:
                return t.ZERO
            return t.mul(*(_folded(f, scope, needed and not guards) for f in factors))
        case t.Add(terms):
            return t.add(*(_folded(part, scope, needed) for part in terms))
        case t.Bind(kind, var, domain, body):
            if (unrolled := _unrolled(term, scope, needed)) is not None:
                return unrolled
            var, body = _inside(var, body, scope)
            return t.Bind(kind, var, _folded(domain, scope, needed), body)
        case t.Derivative(body, var, at):
            var, body = _inside(var, body, scope)
            return t.Derivative(body, var, _folded(at, scope, needed))
    return term.map(lambda child: _folded(child, scope, needed))


def _has_value(term: Term) -> bool:
    """False for a law, a range, and whatever holds a random variable or an unknown function."""
    match term:
        case t.Law() | t.Range() | t.Const():
            return False
        case t.Array(items):
            return all(map(_has_value, items))
        case t.Bind("function", _, t.Range(), _):
            return False
    return not any(
        isinstance(node, t.Random | t.Prob | t.Moment)
        or (isinstance(node, t.Call) and node.name not in ARITY)
        for node in term.walk()
    )


def _put(name: str, value: Any, scope: Scope) -> Term:
    if isinstance(value, Summary):
        raise insufficient(name)
    if isinstance(value, Term):
        return _folded(value, scope.owner(name), True)
    if isinstance(value, np.ndarray | list | tuple):
        return t.Array(tuple(_put(name, item, scope) for item in value))
    if (found := literal(binders.internal(value))) is None:
        raise TooLarge(f"{name} is not known exactly")
    return found


def _entry(base: Term, indices: tuple[Term, ...], scope: Scope, needed: bool) -> Term:
    base = _folded(base, scope, needed)
    match base, indices:
        case t.Array(items), (t.Num(place), *rest) if place in range(1, len(items) + 1):
            return _entry(items[int(place) - 1], tuple(rest), Scope({}, scope.budget), needed)
    return base.at(*indices)


def _inside(var: t.Sym, body: Term, scope: Scope) -> tuple[t.Sym, Term]:
    """The body of a binder that stays, its variable renamed if a value would be captured."""
    terms = [value for name in body.free if isinstance(value := scope.given(name), Term)]
    if any(var.name in value.free for value in terms):
        new = t.Sym(fresh(var.name, body.free.union(*(v.free for v in terms))), var.shape)
        var, body = new, substitute(body, {var.name: new})
    return var, _folded(body, scope.bind(var.name, None), False)


def _unrolled(term: t.Bind, scope: Scope, needed: bool) -> Term | None:
    """A binder over a known range, written out."""
    if term.kind in ("integral", "function") or not isinstance(term.domain, t.Range):
        return None
    try:
        places = binders.span(term.domain, scope)
    except (Undefined, TooLarge):
        return None
    if places is None:
        return None
    count = places.stop - places.start
    if count > 0 and term.var.name not in term.body.free and term.kind in ("sum", "product"):
        whole = t.mul(count, term.body) if term.kind == "sum" else term.body**count
        return _folded(whole, scope, needed)
    summarised = binders.summarised(term, scope)
    long = count > binders.LONG or (count > 0 and summarised)
    if long and term.kind == "sum" and (parts := samples.spread(term)):
        return _folded(parts, scope, needed)
    if summarised and count > 0:
        raise insufficient(summarised[0])
    if count > WRITTEN_OUT and not any(is_array(scope.given(name)) for name in term.free):
        return None
    written = []
    for place, times in binders.cases(term, scope, places):
        if len(written) == WRITTEN_OUT:
            raise TooLarge(
                f"a {term.kind} over the data has more than {WRITTEN_OUT} terms to write"
            )
        part = _folded(term.body, scope.bind(term.var.name, place), needed)
        repeated = {"sum": t.mul(times, part), "product": part**times}
        written.append(repeated.get(term.kind, part))
    if term.kind in ("sum", "product"):
        return t.add(*written) if term.kind == "sum" else t.mul(*written)
    joined = t.Call("and" if term.kind == "all" else term.kind, tuple(written))
    return _folded(joined, Scope({}, scope.budget), needed)
