"""A result with values put in, and then written as shortly as the checker can confirm."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from symbayes.families.declaration import Declared
from symbayes.logic.form import Unknown
from symbayes.proofs.hypotheses import scope_of
from symbayes.proofs.judge import judge
from symbayes.proofs.neatness import neat
from symbayes.proofs.style import Style, size
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim, Verdict
from symbayes.terms.evaluate import TooLarge, Undefined, evaluate, fold, literal
from symbayes.terms.numbers import fraction
from symbayes.terms.shapes import shape
from symbayes.terms.tree import Term
from symbayes.terms.valuation import internal

MOST_PARTS = 400  # of a term that is worth simplifying
SLACK = 8  # characters by which a number may grow in being simplified


def with_values(term: Term, values: Mapping[str, Any]) -> Term:
    return plainest(_listed(fold(term, values)))


def _listed(term: Term) -> Term:
    """A vector or matrix that is given by a formula for its entries, as the list of them."""
    match term:
        case t.Law(family) if not isinstance(family, Declared):
            return term  # its function is a density
        case t.Law() | t.Array():
            return term.map(_listed)
    if term.free or not (term.has("function") and shape(term)):
        return term
    with suppress(Undefined, TooLarge):
        return literal(internal(evaluate(term, {}))) or term
    return term


def plainest(term: Term) -> Term:
    """B(11/2, 5)/B(5/2, 3) as the fraction that it is, and p^1 (1 - p)^0 as p."""
    if isinstance(term, t.Array | t.Law):
        return term.map(plainest)
    if isinstance(term, t.Num | t.Text) or size(term) > MOST_PARTS:
        return term
    plain = neat(term) if term.free else _number(term)
    if plain == term or judge(Claim(term, "=", plain), search=False).verdict == Verdict.PROVED:
        return plain
    return term


def _number(term: Term) -> Term:
    with suppress(Unknown, Undefined):
        style = Style(scope_of([]))
        if (value := (form := style.scope.form(term)).rational) is not None:
            return t.term(fraction(value))
        plain, tidy = style.form(form), neat(term)
        return plain if len(str(plain)) <= len(str(tidy)) + SLACK else tidy
    return term
