"""Each query of the language, and the way to its answer."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import accumulate, pairwise

from symbayes.errors import ModelError
from symbayes.inference import posteriors, properties, rbur
from symbayes.inference.case import Case
from symbayes.inference.derivation import Derivation
from symbayes.inference.derived import Derived
from symbayes.inference.distributions import alone, law_of, mean, needs_values, posterior, table
from symbayes.inference.sequential import sequential
from symbayes.inference.shrinkage import shrinkage
from symbayes.inference.solution import Solution, by_formula, by_quadrature, exactly
from symbayes.inference.solving import solve
from symbayes.language.values import known
from symbayes.logic.form import Unknown
from symbayes.logic.probability import is_discrete
from symbayes.numeric.precise import root
from symbayes.terms import tree as t
from symbayes.terms.claim import Verdict, weakest
from symbayes.terms.evaluate import Undefined, evaluate, fold, holds
from symbayes.terms.family import inside
from symbayes.terms.functions import both
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import fresh, substitute
from symbayes.terms.tree import Call, Law, Prob, Term


def answer(case: Case, query: Term) -> Solution:
    case.check()
    try:
        if isinstance(query, Call) and query.name in QUESTIONS:
            return QUESTIONS[query.name](case, query, *query.args)
        return solve(case, query)
    except Unknown as error:
        raise case.model.error(f"no formula was found for {query}: {error}") from None
    except RecursionError:
        raise case.model.error(f"the work on {query} is nested too deeply") from None
    except ModelError as error:
        raise case.model.error(error.cause, error.line) from None


def _in_symbols(case: Case, query: Term, derive: Callable[[Derivation], Derived]) -> Solution:
    found = case.once(query, derive)
    if condition := case.failing(found):
        raise case.refusal(query, found, condition)
    return by_formula(case, found)


def _by_number(case: Case, query: Call) -> Solution:
    """By quadrature: of the quantity's own law, if it has one, and else of the whole model."""
    quantity, *rest = query.args
    needs_values(case, mean(case, quantity), *rest)
    if law := law_of(case, quantity):
        model, x = alone(quantity, law)
        numbers = (fold(arg, case.model.values) for arg in rest)
        return by_quadrature(Case(model, Derivation(model)), Call(query.name, (x, *numbers)))
    return by_quadrature(case, query)


def _has_table(case: Case, quantity: Term, *more: Term) -> bool:
    return is_discrete(case.model.joint, quantity) and not case.lacking(mean(case, quantity), *more)


def _check_level(case: Case, level: Term) -> None:
    values = case.model.values
    if known(level, values) and not holds(both(level > 0, level < 1), values):
        raise ModelError(f"a probability between 0 and 1 is needed, not {level}")


def _density(case: Case, query: Call, quantity: Term, point: Term) -> Solution:
    at = fold(point, case.model.values)
    law = law_of(case, quantity) if at in (t.ZERO, t.ONE) else None
    if law and not law.family.discrete(law.args) and at in law.family.domain(law.args).children():
        # At an end of an open support, the density meant is its limit.
        found = posterior(case, quantity)
        assert isinstance(found.term, Law)
        limit = _at_an_end(t.Density(found.term, at))
        try:
            fold(limit, case.values(found))
        except Undefined:
            raise ModelError(f"the density of {quantity} grows without bound at {at}") from None
        return by_formula(case, replace(found, term=limit))
    return solve(case, Prob((t.equal(quantity, point),), case.model.data))


def _at_an_end(term: Term) -> Term:
    """Each density whose domain ends at its point, as its formula."""
    match term:
        case t.Density(Law(family, args), at) if at in family.domain(args).children():
            term = family.density(args, at)
    return term if isinstance(term, t.Density) else term.map(_at_an_end)


def _mode(case: Case, query: Call, quantity: Term) -> Solution:
    law = law_of(case, quantity)
    found = posterior(case, quantity) if law else None
    peaks = found.term.family.mode(found.term.args) if found and isinstance(found.term, Law) else ()
    for peak in peaks:
        assert found
        if not any(case.breaks(condition, found) for condition in peak.where):
            derive = partial(properties.mode, found=found, peak=peak)
            return by_formula(case, case.once((query, peak), derive))
    if _has_table(case, quantity):
        chances = table(case, quantity)
        highest = max(chances.values())
        # Irrational chances are rounded, so that a tie may not look like one.
        least = highest if isinstance(highest, Fraction) else highest * (1 - 1e-13)
        best = [str(value) for value, chance in chances.items() if chance >= least]
        if len(best) > 1:
            raise ModelError(
                f"{quantity} has no single mode: {', '.join(best[:6])} are equally likely"
            )
        return exactly(max(chances, key=chances.__getitem__))
    if law and peaks:
        raise ModelError(f"{quantity} has no single mode, as its law is {law}")
    return _by_number(case, query)


def _quantile(case: Case, query: Call, quantity: Term, level: Term) -> Solution:
    _check_level(case, level)
    if _has_table(case, quantity, level):
        chances, wanted = table(case, quantity), evaluate(level, case.model.values)
        # Of a variable the table leaves out the upper tail; of a function, perhaps the lower.
        lost = 0 if case.model.joint.variable(quantity) else 1 - sum(chances.values())
        below = accumulate(chances.values(), initial=0)
        for value, (before, after) in zip(chances, pairwise(below), strict=True):
            if _at_least(after, wanted) and not _at_least(before + lost, wanted):
                return exactly(value)
        raise ModelError(f"the quantile at {level} lies beyond the table of {quantity}")
    if not is_discrete(case.model.joint, quantity) and law_of(case, quantity):
        found = posterior(case, quantity)
        with suppress(Unknown):
            derive = partial(properties.quantile, found=found, level=level)
            return by_formula(case, case.once((query, found.term), derive))
        needs_values(case, mean(case, quantity), level)
        with suppress(Unknown):
            cdf, x, (low, high) = properties.distribution_function(found)
            return Solution(
                Verdict.NUMERIC,
                lambda digits: root(cdf - level, x, low, high, case.values(found), digits),
                lambda: replace(found, term=query),
            )
    return _by_number(case, query)


def _at_least(total: Fraction | int, wanted: Fraction) -> bool:
    """A table may hold mpf, which does not compare with a Fraction."""
    return total * wanted.denominator >= wanted.numerator


def _interval(case: Case, query: Call, quantity: Term, mass: Term) -> Solution:
    _check_level(case, mass)
    levels = (fold(level, {}) for level in ((1 - mass) / 2, (1 + mass) / 2))
    return _pair(*(answer(case, Call("quantile", (quantity, level))) for level in levels))


def _pair(low: Solution, high: Solution) -> Solution:
    def value() -> Term | None:
        first, second = low.value(), high.value()
        return t.Array((first, second)) if first and second else None

    def derived() -> Derived | None:
        first, second = low.derived(), high.derived()
        if not (first and second):
            return None
        more = (replace(s, restarts=True) for s in second.proof.steps if s not in first.proof.steps)
        proof = replace(first.proof, steps=(*first.proof.steps, *more))
        return replace(first, term=t.Array((first.term, second.term)), proof=proof)

    verdict = weakest((low.verdict, high.verdict))
    return Solution(
        verdict, lambda d: (low.decimal(d), high.decimal(d)), derived, value, values=low.values
    )


def _hdi(case: Case, query: Call, quantity: Term, mass: Term) -> Solution:
    _check_level(case, mass)
    if not _has_table(case, quantity, mass):
        return _by_number(case, query)
    chances, wanted = table(case, quantity), evaluate(mass, case.model.values)
    likeliest = sorted(chances, key=chances.__getitem__, reverse=True)
    short = sum(
        not _at_least(total, wanted) for total in accumulate(map(chances.__getitem__, likeliest))
    )
    if short == len(likeliest):
        raise ModelError(f"a mass of {mass} lies beyond the table of {quantity}")
    chosen = set(likeliest[: short + 1])
    rows = [place for place, value in enumerate(chances) if value in chosen]
    if isinstance(likeliest[0], str) or rows[-1] - rows[0] >= len(rows):
        raise ModelError(f"the likeliest values of {quantity} form no interval: {sorted(chosen)}")
    return _pair(exactly(min(chosen)), exactly(max(chosen)))


def _formula(derive: Callable[[Derivation, Term], Derived]) -> Callable[..., Solution]:
    return lambda case, query, x: _in_symbols(case, query, lambda model: derive(model, x))


def _conditional(model: Derivation, quantity: Term) -> Derived:
    whole = quantity.base if isinstance(quantity, t.Index) else quantity
    variable = model.parameter(whole, "conditional")
    found = posteriors.conditional(model, variable)
    if not isinstance(quantity, t.Index):
        return found
    if not isinstance(found.term, Law) or len(quantity.indices) != len(variable.plates):
        raise ModelError(f"there is no law for {quantity} alone; ask for conditional({whole})")
    names = (fresh(index.name, model.model.symbols) for index, _ in variable.plates)
    at = dict(zip(names, quantity.indices, strict=True))  # the proof is about any entry
    sizes = zip(quantity.indices, variable.symbol.shape, strict=False)
    ranges = [test for index, size in sizes for test in inside(index, t.Range(t.ONE, size), True)]
    return replace(found, term=substitute(found.term, at), conditions=(*found.conditions, *ranges))


def _rbur(case: Case, query: Call, quantity: Term, at: Term, reference: Term) -> Solution:
    variable = case.derivation.parameter(quantity, "rbur")
    if shape(quantity):
        raise ModelError(f"rbur is about one number, and {quantity} has several")
    with suppress(Unknown):
        found = case.once(query, lambda model: rbur.ratio(model, variable, at, reference))
        if not case.failing(found):
            return by_formula(case, found)
    needs_values(case, Prob(case.model.data), at, reference)
    return by_quadrature(case, query)


def _bound(case: Case, query: Call, quantity: Term, reference: Term, level: Term) -> Solution:
    case.derivation.parameter(quantity, "bound")
    needs_values(case, Prob(case.model.data), reference, level)
    return by_quadrature(case, query)


QUESTIONS: dict[str, Callable[..., Solution]] = {
    "density": _density,
    "mode": _mode,
    "quantile": _quantile,
    "interval": _interval,
    "hdi": _hdi,
    "shrinkage": _formula(shrinkage),
    "sequential": _formula(sequential),
    "conditional": _formula(_conditional),
    "sufficient": _formula(properties.sufficient),
    "information": _formula(properties.information),
    "jeffreys": _formula(properties.jeffreys),
    "rbur": _rbur,
    "bound": _bound,
}
