"""Each query of the language, and the way to its answer."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial

from symbayes.errors import ModelError
from symbayes.inference import posteriors, properties, rbur, seams
from symbayes.inference.case import Case
from symbayes.inference.derivation import Derivation
from symbayes.inference.derived import Derived
from symbayes.inference.distributions import law_of, posterior
from symbayes.inference.sequential import sequential
from symbayes.inference.shrinkage import shrinkage
from symbayes.inference.solution import Solution, by_formula, by_quadrature, read_off
from symbayes.inference.tables import LongTable, table
from symbayes.language.values import known
from symbayes.logic.form import Unknown
from symbayes.logic.probability import is_discrete
from symbayes.numeric.precise import root
from symbayes.terms import tree as t
from symbayes.terms.claim import Verdict, weakest
from symbayes.terms.evaluate import evaluate, fold, holds
from symbayes.terms.family import inside
from symbayes.terms.functions import both
from symbayes.terms.numbers import rational
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import fresh, substitute
from symbayes.terms.tree import Call, Law, Prob, Term


def admit(case: Case) -> None:
    """Refuses values at which no question has an answer."""
    if not case.admitted:
        case.check()
        seams.check(case)
        case.check_derived()
        case.admitted = True


def answer(case: Case, query: Term) -> Solution:
    admit(case)
    if new := query.free - case.model.symbols.keys():  # no name that is made may be one of these
        model = replace(case.model, symbols={**case.model.symbols, **{n: t.Sym(n) for n in new}})
        case = Case(model, Derivation(replace(model, values={})), admitted=True)
    try:
        if isinstance(query, Call) and query.name in QUESTIONS:
            return QUESTIONS[query.name](case, query, *query.args)
        return seams.solved(case, query)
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
    quantity, *rest = query.args
    case.needs_values(case.mean(quantity), *rest)
    return by_quadrature(case, query)


def _has_table(case: Case, quantity: Term, *more: Term) -> bool:
    return is_discrete(case.model.joint, quantity) and not case.lacking(case.mean(quantity), *more)


def _check_level(case: Case, level: Term) -> None:
    values = case.model.values
    if known(level, values) and not holds(both(level > 0, level < 1), values):
        raise ModelError(f"a probability between 0 and 1 is needed, not {level}")


def _density(case: Case, query: Call, quantity: Term, point: Term) -> Solution:
    return seams.solved(case, Prob((t.equal(quantity, point),), case.model.data))


def _mode(case: Case, query: Call, quantity: Term) -> Solution:
    law = law_of(case, quantity)
    found = posterior(case, quantity) if law else None
    peaks = found.term.family.mode(found.term.args) if found and isinstance(found.term, Law) else ()
    for peak in peaks:
        assert found
        supposed = replace(found, conditions=peak.where)
        if not (case.broken(supposed) or case.ruled_out(supposed)):
            derive = partial(properties.mode, found=found, peak=peak)
            return by_formula(case, case.once((query, peak), derive))
    if _has_table(case, quantity):
        with suppress(LongTable):
            return read_off(*table(case, quantity).mode())
    if law and peaks:
        raise ModelError(f"{quantity} has no single mode, as its law is {law}")
    return _by_number(case, query)


def _quantile(case: Case, query: Call, quantity: Term, level: Term) -> Solution:
    _check_level(case, level)
    if _has_table(case, quantity, level):
        with suppress(LongTable):
            return read_off(*table(case, quantity).quantile(_number(case, level)))
    if not is_discrete(case.model.joint, quantity) and law_of(case, quantity):
        found = posterior(case, quantity)
        with suppress(Unknown):
            derive = partial(properties.quantile, found=found, level=level)
            return by_formula(case, case.once((query, found.term), derive))
        case.needs_values(case.mean(quantity), level)
        with suppress(Unknown):
            cdf, x, (low, high) = properties.distribution_function(found)
            return Solution(
                Verdict.NUMERIC,
                lambda digits: root(cdf - level, x, low, high, case.values(found), digits),
                lambda: replace(found, term=query),
            )
    return _by_number(case, query)


def _number(case: Case, level: Term) -> Fraction:
    return rational(evaluate(level, case.model.values))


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
    low, high, verdict = table(case, quantity).hdi(_number(case, mass))
    return _pair(read_off(low, verdict), read_off(high, verdict))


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
    case.needs_values(Prob(case.model.data), at, reference)
    return by_quadrature(case, query)


def _bound(case: Case, query: Call, quantity: Term, reference: Term, level: Term) -> Solution:
    case.derivation.parameter(quantity, "bound")
    case.needs_values(Prob(case.model.data), reference, level)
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
