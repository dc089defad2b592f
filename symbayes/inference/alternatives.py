"""Bayes' rule for an unknown with a few values, one by one: a screening test, two rival models."""

from __future__ import annotations

from contextlib import suppress
from decimal import Decimal

from symbayes.inference.case import Case
from symbayes.inference.derivation import Derivation
from symbayes.inference.derived import Derived, is_closed
from symbayes.logic import conditions
from symbayes.logic.form import Unknown
from symbayes.proofs import reasons
from symbayes.proofs.chain import Chain
from symbayes.proofs.style import size
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined, holds
from symbayes.terms.family import Variable
from symbayes.terms.substitution import randoms, realised, rewrite, substitute
from symbayes.terms.tree import Moment, Prob, Term

FEW = 4  # values of the unknown, and other unknowns beside it
LONG = 12  # a longer likelihood has a line of its own


def worked(case: Case, asked: Term) -> Derived | None:
    """At the observed values: a variable's posterior, the chance of an event in it, or the
    evidence."""
    model = case.derivation
    match asked:
        case t.Random(name):
            names, events = {name}, None
        case Moment("P", (event,), model.data) if not event.free:
            names, events = {*randoms(event)}, [event]
        case Prob(model.data, ()) if model.parameters:
            names, events = {model.parameters[0].name}, []
        case _:
            return None
    variable = next((v for v in model.parameters if names == {v.name} and v.discrete), None)
    if not variable or variable.symbol.shape or len(model.parameters) > FEW + 1:
        return None
    seen = (case.numbers.get(name) for name in model.model.observed)
    if not all(isinstance(value, t.Num | t.Neg | t.Text) for value in seen):
        return None
    data = tuple(substitute(slot, case.numbers) for slot in model.data)
    with suppress(Unknown, Undefined):
        if 0 < len(conditions.values_of(model.board.scope, variable.domain) or ()) <= FEW:
            found = case.once((asked, data), lambda m: by_cases(m, variable, data, events))
            if found.settled:
                return found
    return None


def by_cases(
    model: Derivation, variable: Variable, data: tuple[Term, ...], events: list[Term] | None = None
) -> Derived:
    """The evidence as a sum of cases; then each event's share of it, or else each case's."""
    board = model.board.assuming()
    values = conditions.values_of(board.scope, variable.domain)
    if not values:
        raise Unknown("the sum over its values could not be written")
    chain, evidence = Chain(board, Prob(data)), Prob(data)
    nodes = (node for v in model.joint.variables.values() for node in v.law.walk())
    in_decimals = any(isinstance(node, t.Num) and node.digits for node in nodes)

    def plain(term: Term) -> Term:
        return rewrite(board.style(term), _decimal) if in_decimals else board.style(term)

    products, written = {}, {}
    for value in values:
        case = t.slot(variable.symbol, value)
        likelihood, prior = Prob(data, (case,)), Prob((case,))
        products[value], formula = likelihood * prior, plain(likelihood)
        if size(formula) > LONG and chain.restart(likelihood).step("=", formula, reasons.MARGINAL):
            formula = likelihood
        written[value] = t.Mul((formula, plain(prior))) if is_closed(formula) else products[value]

    def worked_out(term: Term) -> None:
        if is_closed(term) and chain.step("=", term, reasons.DENSITIES):
            simpler = plain(term)
            if not term.free or 3 * size(simpler) <= 2 * size(term):
                chain.step("=", simpler, reasons.SIMPLIFY)

    chain.restart(evidence).conclude("=", t.add(*products.values()), reasons.TOTAL)
    worked_out(t.add(*written.values()))
    total = chain.current
    shares: dict[Term, list[Term]] = {}
    for value in values if events is None else ():
        shares[Prob((t.slot(variable.symbol, value),), data)] = [value]
    for event in events or ():
        tests = {x: substitute(realised(event), {variable.name: x}) for x in values}
        shares[Moment("P", (event,), data)] = [x for x in values if holds(tests[x], {})]
    for asked, cases in shares.items():
        above = t.add(*map(products.__getitem__, cases))
        chain.restart(asked).conclude("=", above / evidence, reasons.BAYES)
        worked_out(t.add(*map(written.__getitem__, cases)) / total)
    return model.derived(chain.current, chain.proof(), board)


def _decimal(term: Term) -> Term:
    """A fraction as a short decimal, where it is one."""
    if isinstance(term, t.Div) and all(isinstance(side, t.Num) for side in term.children()):
        top, bottom = (side.value for side in term.children() if isinstance(side, t.Num))
        if 10**6 % (value := top / bottom).denominator == 0:
            return t.Num(value, f"{Decimal(value.numerator) / value.denominator:f}")
    return term
