"""Answering a probability or a moment: by exact summation, a closed form, or quadrature."""

from __future__ import annotations

from contextlib import suppress
from functools import cache

from symbayes.errors import ModelError
from symbayes.inference import moments
from symbayes.inference.alternatives import worked
from symbayes.inference.case import Case
from symbayes.inference.derived import Derived, is_closed
from symbayes.inference.solution import Solution, by_formula, by_quadrature, by_tables
from symbayes.logic.finite.summation import is_finite
from symbayes.logic.form import Unknown, written
from symbayes.logic.scope import WORK
from symbayes.proofs import reasons
from symbayes.proofs.chain import Chain
from symbayes.terms.claim import Verdict
from symbayes.terms.evaluate import TooLarge, Undefined
from symbayes.terms.samples import Summary
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import randoms, substitute
from symbayes.terms.tree import Add, Derivative, Moment, Term

FEW_SUMS = 4  # a formula with more sums in it is not worth writing


def solve(case: Case, query: Term) -> Solution:
    complete = not case.lacking(query)

    def derive() -> Derived:
        return worked(case, query) or case.once(query, lambda model: moments.derive(model, query))

    @cache
    def formula() -> Derived | None:
        with suppress(Unknown, Undefined):
            found = derive()
            return (
                found if found.proof.verdict == Verdict.PROVED and not case.failing(found) else None
            )
        return None

    def by_cases() -> Derived | None:
        return formula() if worked(case, query) else None

    plain = not (shape(query) or query.has("integral", Derivative))
    plain &= not any(isinstance(value, Summary) for value in case.model.values.values())
    if complete and plain and is_finite(case.model.joint, query):
        return by_tables(case, query, formula if _worth_writing(case, query) else by_cases)
    found = None
    try:
        known = query in case.derivation.results
        if not complete or known or moments.has_closed_form(case.derivation, query):
            found = derive()
    except Unknown:
        if not complete:
            raise
    except Undefined as error:
        raise case.undefined(query, error) from None
    failed = found and case.failing(found)
    if found and not failed and (found.settled or not complete):
        return by_formula(case, found)
    if special := _with_numbers(case, query, hopeful=failed is not None):
        return by_formula(case, special)
    if found and failed and not (complete and failed in found.doubts):
        with suppress(ModelError):
            if complete and _may_exist(case, query) and not case.improper(found):
                return by_quadrature(case, query)
        raise case.refusal(query, found, failed)
    try:
        return by_quadrature(case, query, formula)
    except TooLarge:
        if found and not failed and found.closed and found.proof.verdict.confirmed:
            return by_formula(case, found)
        raise


def _may_exist(case: Case, query: Term) -> bool:
    """Whether a formula may ask for more than the mean needs: a mean for each term of a sum, or
    a finite square, so that it can integrate in any order."""
    unknowns = [v for v in case.model.joint.ancestors(randoms(query)) if v in case.model.unknowns]
    mean = isinstance(query, Moment) and query.kind == "E"
    return mean and (len(unknowns) > 1 or any(x.has(Add) for x in query.children()))


def _worth_writing(case: Case, query: Term) -> bool:
    """What is asked of the parameters themselves is just read off their table."""
    model = case.model
    hidden = [v for v in model.joint.ancestors(randoms(query)) if v.name not in model.observed]
    parameters = isinstance(query, Moment) and randoms(query) <= {
        *case.derivation.fitted,
        *model.observed,
    }
    return len(hidden) <= FEW_SUMS and not parameters and not any(v.plates for v in hidden)


def _with_numbers(case: Case, query: Term, hopeful: bool) -> Derived | None:
    """Numbers may close what symbols do not; or, if `hopeful`, meet a case that a formula skips."""
    if not hopeful and len(case.numbers) < len(case.model.values):
        return None
    asked = substitute(query, case.numbers)
    try:
        case.derivation.check_size()
        model = case.special.derivation
        board = model.board_of(model.namer())
        board.scope.theory.work = 0 if hopeful else WORK * 9 // 10
        if not is_closed(written(board.scope.form(asked))):
            return None
        chain = Chain(board, asked)
        if not chain.step("=", board.style(asked), reasons.VALUES):
            return None
    except Unknown:
        return None
    except Undefined as error:
        if hopeful:
            return None
        raise case.undefined(query, error) from None
    found = model.derived(chain.current, chain.proof(), board)
    return None if case.failing(found) else found
