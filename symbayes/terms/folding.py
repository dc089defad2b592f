"""Putting values into a term, and computing whatever is then rational."""

from typing import Any

import numpy as np

from symbayes.terms import binders, numbers, samples
from symbayes.terms import tree as t
from symbayes.terms.functions import indicator, is_indicator
from symbayes.terms.matrices import is_array
from symbayes.terms.numbers import TooLarge, Undefined
from symbayes.terms.samples import Summary
from symbayes.terms.substitution import fresh, substitute
from symbayes.terms.tree import Term
from symbayes.terms.valuation import Missing, Valuation, insufficient, internal

WRITTEN_OUT = 5000  # the most terms of a sum or product that are written
TRUE, FALSE = t.Call("and", ()), t.Call("or", ())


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


def folded(term: Term, scope: Valuation, needed: bool = True) -> Term:
    """A part that is not `needed`, such as a branch of a choice, may be undefined."""
    if isinstance(term, t.Num):
        return term
    scope.budget.spend(1)
    formula = isinstance(term, t.Bind) and term.kind == "function"
    if not formula and all(scope.given(name) is not None for name in term.free):
        try:
            if (found := literal(scope(term))) is not None:
                return found
        except (TooLarge, Missing):
            pass
        except Undefined:
            if needed:
                raise
    match term:
        case t.Sym(name) if (value := scope.given(name)) is not None:
            return _put(name, value, scope)
        case t.Sym():
            return term
        case t.Index(base, indices):
            return _entry(base, tuple(folded(i, scope, needed) for i in indices), scope, needed)
        case t.Call("if", (test, then, otherwise)):
            if (test := folded(test, scope, needed)) in (TRUE, FALSE):
                return folded(then if test == TRUE else otherwise, scope, needed)
            needed = False
        case t.Call("and" | "or" as name, tests):
            idle, decisive = (TRUE, FALSE) if name == "and" else (FALSE, TRUE)
            kept = tuple(c for test in tests if (c := folded(test, scope, False)) != idle)
            return (
                decisive if decisive in kept else kept[0] if len(kept) == 1 else t.Call(name, kept)
            )
        case t.Call("indicator", (test,)):
            test = folded(test, scope, needed)
            return t.term(int(test == TRUE)) if test in (TRUE, FALSE) else indicator(test)
        case t.Mul(factors):
            guards = [folded(f, scope, False) for f in factors if is_indicator(f)]
            if t.ZERO in guards:
                return t.ZERO
            return t.mul(*(folded(f, scope, needed and not guards) for f in factors))
        case t.Add(terms):
            return t.add(*(folded(part, scope, needed) for part in terms))
        case t.Bind(kind, var, domain, body):
            if (unrolled := _unrolled(term, scope, needed)) is not None:
                return unrolled
            var, body = _inside(var, body, scope)
            return t.Bind(kind, var, folded(domain, scope, needed), body)
        case t.Derivative(body, var, at):
            var, body = _inside(var, body, scope)
            return t.Derivative(body, var, folded(at, scope, needed))
    return term.map(lambda child: folded(child, scope, needed))


def _put(name: str, value: Any, scope: Valuation) -> Term:
    if isinstance(value, Summary):
        raise insufficient(name)
    if isinstance(value, Term):
        return folded(value, scope.owner(name), True)
    if isinstance(value, np.ndarray | list | tuple):
        return t.Array(tuple(_put(name, item, scope) for item in value))
    if (found := literal(internal(value))) is None:
        raise TooLarge(f"{name} is not known exactly")
    return found


def _entry(base: Term, indices: tuple[Term, ...], scope: Valuation, needed: bool) -> Term:
    if isinstance(base, t.Sym) and is_array(data := scope.given(base.name)):
        match indices:
            case (t.Num(place), *rest) if place.denominator == 1 and 1 <= place <= len(data):
                row = _put(base.name, data[int(place) - 1], scope)
                return _entry(row, tuple(rest), Valuation({}, scope.budget), needed)
    base = folded(base, scope, needed)
    match base, indices:
        case t.Array(items), (t.Num(place), *rest) if place in range(1, len(items) + 1):
            return _entry(items[int(place) - 1], tuple(rest), Valuation({}, scope.budget), needed)
    return base.at(*indices)


def _inside(var: t.Sym, body: Term, scope: Valuation) -> tuple[t.Sym, Term]:
    """The body of a binder that stays, its variable renamed if a value would be captured."""
    given = (np.asarray(scope.given(name)) for name in body.free)
    terms = [
        v for array in given if array.dtype == object for v in array.flat if isinstance(v, Term)
    ]
    if any(var.name in value.free for value in terms):
        new = t.Sym(fresh(var.name, body.free.union(*(v.free for v in terms))), var.shape)
        var, body = new, substitute(body, {var.name: new})
    return var, folded(body, scope.bind(var.name, None), False)


def _unrolled(term: t.Bind, scope: Valuation, needed: bool) -> Term | None:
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
        return folded(whole, scope, needed)
    summarised = binders.summarised(term, scope)
    long = count > binders.LONG or (count > 0 and summarised)
    if long and term.kind == "sum" and (parts := samples.spread(term)):
        return folded(parts, scope, needed)
    if summarised and count > 0:
        raise insufficient(summarised[0])
    if count > WRITTEN_OUT and not any(is_array(scope.given(name)) for name in term.free):
        return None
    written: list[Term] = []
    for place, times in binders.cases(term, scope, places):
        if len(written) == WRITTEN_OUT:
            raise TooLarge(
                f"a {term.kind} over the data has more than {WRITTEN_OUT} terms to write"
            )
        part = folded(term.body, scope.bind(term.var.name, place), needed)
        repeated = {"sum": t.mul(times, part), "product": part**times}
        written.append(repeated.get(term.kind, part))
    if term.kind in ("sum", "product"):
        return t.add(*written) if term.kind == "sum" else t.mul(*written)
    joined = t.Call("and" if term.kind == "all" else term.kind, tuple(written))
    return folded(joined, Valuation({}, scope.budget), needed)
