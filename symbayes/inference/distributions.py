"""One quantity's posterior at a model's values: its derivation, its law, its table."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain, count, islice
from typing import Any

import mpmath

from symbayes.inference import marginals
from symbayes.inference.alternatives import worked
from symbayes.inference.case import Case
from symbayes.inference.derived import Derived
from symbayes.inference.solving import solve
from symbayes.language.model import Declaration
from symbayes.logic.finite import tables
from symbayes.logic.finite.summation import is_finite
from symbayes.logic.form import Unknown
from symbayes.logic.probability import is_discrete
from symbayes.proofs.values import with_values
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined, evaluate, fold
from symbayes.terms.family import Joint, Variable
from symbayes.terms.functions import integer
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import fresh, realised, substitute
from symbayes.terms.tree import Law, Moment, Prob, Random, Sym, Term

TAIL = 1e-9  # where the table of an endless support is cut
MOST_ROWS = 100_000
MOST_ENDLESS_ROWS = 5000


def mean(case: Case, quantity: Term) -> Term:
    return Moment("E", (quantity,), case.model.data)


def posterior(case: Case, quantity: Term) -> Derived:
    """In symbols; but with the constants put in where the general formula leaves their case out."""

    def derived(case: Case) -> Derived:
        return worked(case, quantity) or case.once(
            ("posterior", quantity), lambda model: marginals.posterior(model, quantity)
        )

    asked = Prob((t.equal(quantity, realised(quantity)),), case.model.data)
    try:
        found = derived(case)
    except Undefined as error:
        raise case.undefined(asked, error) from None
    if (condition := case.failing(found)) is None:
        return found
    if not case.improper(found):
        with suppress(Unknown, Undefined):
            if not case.failing(special := derived(case.special)):
                return special
    raise case.refusal(asked, found, condition)


def law_of(case: Case, quantity: Term) -> Law | None:
    """With the values put in; None if it has no name."""
    if is_finite(case.model.joint, mean(case, quantity)) and case.model.data:
        return None
    with suppress(Unknown):
        if marginals.may_have_law(case.derivation, quantity):
            law = posterior(case, quantity).spelt_out
            if isinstance(law, Law) and isinstance(law := with_values(law, case.model.values), Law):
                return law
    return None


def alone(quantity: Term, law: Law) -> tuple[Declaration, Random]:
    """A model of nothing but a quantity, with its law."""
    name = str(quantity)
    x = Sym(name, law.family.shape(law.args))
    return Declaration(Joint({name: Variable(x, law)}), {name: x}), Random(name, x.shape)


def needs_values(case: Case, *terms: Term) -> None:
    if lacking := case.lacking(*terms):
        raise case.model.error(f"this needs values for {', '.join(lacking)}")


def table(case: Case, quantity: Term) -> dict[Any, Any]:
    """The chance of each value of a discrete quantity, in order."""
    if quantity not in case.tables:
        case.tables[quantity] = _table(case, quantity)
    return dict(case.tables[quantity])


def _table(case: Case, quantity: Term) -> dict[Any, Any]:
    model = case.model
    if not is_discrete(model.joint, quantity) or shape(quantity):
        raise model.error(f"{quantity} is not a discrete number or word, so it has no table")
    needs_values(case, mean(case, quantity))
    case.check()
    variable = model.joint.variable(quantity)
    domain = fold(variable.domain, model.values) if variable else t.LINE
    listed = _members(domain)
    if is_finite(model.joint, mean(case, quantity)):
        try:
            chances = case.summation().table(quantity, model.data)
        except tables.Inexact:
            chances = case.summation(30).table(quantity, model.data)
        rows = listed if chances.keys() <= set(listed) else sorted(chances)
        return {_plain(value): chances.get(value, Fraction(0)) for value in rows}
    if listed:
        return _alike({_plain(value): _chance(case, quantity, value) for value in listed})
    formula = substitute(realised(quantity), model.joint.derived)
    sources = [model.joint.variables[name] for name in formula.free & {*model.joint.variables}]
    if not variable and len(sources) == 1 and not sources[0].symbol.shape:
        return _of_function(case, formula, sources[0])
    low = next(domain.children())
    values = (
        _whole_numbers(case, formula)
        if low.free or low == -t.INF
        else count(int(evaluate(low, {})))
    )
    found, total = {}, 0.0
    for value in islice(values, MOST_ENDLESS_ROWS):
        found[value] = _chance(case, quantity, value)
        if (total := total + float(found[value])) > 1 - TAIL:
            return _alike(dict(sorted(found.items())))
    raise model.error(f"the table of {quantity} has more than {MOST_ENDLESS_ROWS} rows")


def _of_function(case: Case, formula: Term, source: Variable) -> dict[Any, Any]:
    found: dict[Any, Any] = {}
    for value, chance in table(case, Random(source.name)).items():
        if chance:
            at = {source.name: value if isinstance(value, str) else Fraction(value)}
            image = _plain(evaluate(formula, {**case.model.values, **at}))
            found[image] = found.get(image, 0) + chance
    return dict(sorted(found.items()))


def _whole_numbers(case: Case, formula: Term) -> Iterator[int]:
    """Outward from 0."""
    scope = case.special.derivation.board.scope.trial()
    formula = substitute(formula, case.numbers)
    if not scope.decide(integer(formula)):
        raise case.model.error(f"{formula} has endless values, not all whole, so it has no table")
    signs = (1,) if scope.decide(formula >= 0) else (-1, 1)
    return chain([0], (sign * size for size in count(1) for sign in signs))


def _alike(chances: dict[Any, Any]) -> dict[Any, Any]:
    """All fractions or all decimals, as the two do not compare."""
    if all(isinstance(chance, Fraction) for chance in chances.values()):
        return chances
    return {value: mpmath.mpmathify(chance) for value, chance in chances.items()}


def _members(domain: Term) -> list[Any]:
    if domain.free or domain.has("inf"):
        return []
    ends = [evaluate(end, {}) for end in domain.children()]
    if isinstance(domain, t.Range):
        return list(range(int(ends[0]), int(ends[1]) + 1)) if ends[1] - ends[0] < MOST_ROWS else []
    return ends if any(isinstance(end, str) for end in ends) else sorted(ends)


def _chance(case: Case, quantity: Term, value: Any) -> Any:
    """One formula, for a value in symbols, serves every row."""
    model = case.model
    point = Sym(fresh("value", model.symbols))
    values = {**model.values, point.name: value if isinstance(value, str) else Fraction(value)}
    at = Case(replace(model, values=values), case.derivation)
    found = solve(at, Prob((t.equal(quantity, point),), model.data))
    return exact.value if isinstance(exact := found.value(), t.Num) else found.decimal(15)


def _plain(value: Any) -> Any:
    return int(value) if isinstance(value, Fraction) and value.denominator == 1 else value
