"""Each query of the language, and the way to its answer."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

from symbayes.errors import ModelError
from symbayes.inference import posteriors, properties
from symbayes.inference.derivation import Derivation, Derived
from symbayes.inference.solving import Case, Solution
from symbayes.language.model import Declaration
from symbayes.language.values import known
from symbayes.logic import finite
from symbayes.logic.form import Unknown
from symbayes.logic.probability import is_discrete
from symbayes.terms import tree as t
from symbayes.terms.claim import Verdict, weakest
from symbayes.terms.evaluate import evaluate, fold, holds
from symbayes.terms.family import Joint, Variable
from symbayes.terms.functions import both
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import fresh
from symbayes.terms.tree import Call, Law, Moment, Prob, Random, Sym, Term

TAIL = Fraction(1, 10**9)  # where the table of an endless support is cut
MOST_ROWS = 100_000


def answer(case: Case, query: Term) -> Solution:
    case.check()
    try:
        if isinstance(query, Call) and query.name in QUESTIONS:
            return QUESTIONS[query.name](case, query, *query.args)
        return case.solve(query)
    except Unknown as error:
        raise case.model.error(f"no formula was found for {query}: {error}") from None
    except ModelError as error:
        raise case.model.error(error.cause, error.line) from None


def checked(case: Case, query: Term, derive: Callable[[], Derived]) -> Derived:
    """A result in symbols, which the values must not contradict."""
    found = case.once(query, derive)
    if condition := case.failing(found):
        raise case.refusal(query, found, condition)
    return found


def posterior(case: Case, quantity: Term) -> Derived:
    asked = Prob((t.equal(quantity, quantity),), case.model.data)
    return checked(case, asked, lambda: posteriors.posterior(case.derivation, quantity))


def law_of(case: Case, quantity: Term) -> Law | None:
    """With the values put in. Only a model whose posterior has laws is searched."""
    derivation, whole = case.derivation, Moment("E", (quantity,), case.model.data)
    if (
        finite.is_finite(case.model.joint, whole)
        or derivation.laws is None
        and len(derivation.parameters) > 2
    ):
        return None
    with suppress(Unknown):
        found = (
            case.once(("law", quantity), lambda: posteriors.posterior(derivation, quantity))
            if derivation.laws is not None or posteriors.is_named(derivation, quantity)
            else None
        )
        if found and isinstance(found.term, Law) and not case.failing(found):
            law = fold(found.spelt_out, case.model.values)
            return law if isinstance(law, Law) else None
    return None


def alone(law: Law) -> tuple[Declaration, Random]:
    """A model of one variable with a law."""
    x = Sym("x", law.family.shape(law.args))
    return Declaration(Joint({"x": Variable(x, law)}), {"x": x}), Random("x", x.shape)


def table(case: Case, quantity: Term) -> dict[Any, Any]:
    """The chance of each value of a discrete quantity, in order."""
    model = case.model
    whole = Moment("E", (quantity,), model.data)
    if not is_discrete(model.joint, quantity) or shape(quantity):
        raise model.error(f"{quantity} is not a discrete number or word, so it has no table")
    _needs_values(case, whole)
    case.check()
    variable = model.joint.variables.get(quantity.name) if isinstance(quantity, Random) else None
    domain = fold(variable.domain, model.values) if variable else t.LINE
    listed: list[Any] = []
    if not domain.free and t.INF not in domain.walk() and isinstance(domain, t.Range | t.Array):
        ends = [evaluate(end, {}) for end in domain.children()]
        listed = (
            ends
            if isinstance(domain, t.Array)
            else list(range(int(ends[0]), int(ends[1]) + 1)[:MOST_ROWS])
        )
    if finite.is_finite(model.joint, whole):
        try:
            chances = case.summation().table(quantity, model.data)
        except finite.tables.Inexact:
            chances = case.summation(30).table(quantity, model.data)
        rows = listed if listed and chances.keys() <= set(listed) else sorted(chances)
        return {_plain(value): chances.get(value, Fraction(0)) for value in rows}
    point = Sym(fresh("value", model.symbols))
    mass = Prob((t.equal(quantity, point),), model.data)

    def chance(value: Any) -> Any:
        at = replace(case, model=replace(model, values={**model.values, point.name: value}))
        found = at.solve(mass)
        exact = found.value()
        return exact.value if isinstance(exact, t.Num) else found.decimal(15)

    if listed:
        return {
            _plain(value): chance(value if isinstance(value, str) else Fraction(value))
            for value in listed
        }
    low = next(iter(domain.children()))
    rows, total, value = {}, 0, evaluate(low, {}) if not low.free and low != -t.INF else Fraction(0)  # type: ignore[assignment]
    while total < 1 - TAIL:
        if len(rows) > MOST_ROWS // 20:
            raise model.error(f"the table of {quantity} has more than {MOST_ROWS // 20} rows")
        rows[int(value)] = found = chance(value)  # type: ignore[call-overload]
        total, value = total + float(found), value + 1  # type: ignore[assignment]
    return rows  # type: ignore[return-value]


def _plain(value: Any) -> Any:
    return int(value) if isinstance(value, Fraction) and value.denominator == 1 else value


def _needs_values(case: Case, query: Term) -> None:
    if not case.complete(query):
        raise case.model.error(f"this needs values for {', '.join(case.model.missing) or query}")


def _exactly(value: Any) -> Solution:
    from symbayes.numeric.precise import decimal

    term = t.Text(value) if isinstance(value, str) else t.term(value)
    return Solution(
        Verdict.PROVED,
        lambda d: value if isinstance(value, str) else decimal(term, {}, d),
        value=lambda: term,
    )


def _by_number(case: Case, query: Call) -> Solution:
    """By quadrature: of the quantity's own law, if it has one, and else of the whole model."""
    quantity, *rest = query.args
    _needs_values(case, t.Array((Moment("E", (quantity,), case.model.data), *rest)))
    if law := law_of(case, quantity):
        model, x = alone(law)
        numbers = (fold(arg, case.model.values) for arg in rest)
        return Case(model, Derivation(model)).by_quadrature(Call(query.name, (x, *numbers)))
    return case.by_quadrature(query)


def _level(case: Case, level: Term) -> Fraction | None:
    if not known(level, case.model.values):
        return None
    if not holds(both(level > 0, level < 1), case.model.values):
        raise ModelError(f"a probability between 0 and 1 is needed, not {level}")
    return evaluate(level, case.model.values)


def _density(case: Case, query: Call, quantity: Term, point: Term) -> Solution:
    if (
        known(point, case.model.values)
        and not shape(point)
        and case.complete(Moment("E", (quantity,), case.model.data))
    ):
        # At an end of an open support, the density meant is its limit.
        at = fold(point, case.model.values)
        if isinstance(at, t.Num) and at.value in (0, 1) and (law := law_of(case, quantity)):
            if at in law.family.domain(law.args).children() and not law.family.discrete(law.args):
                found = posterior(case, quantity)
                assert isinstance(found.term, Law)
                return case.by_formula(
                    replace(found, term=found.term.family.density(found.term.args, at))
                )
    return case.solve(Prob((t.equal(quantity, point),), case.model.data))


def _mode(case: Case, query: Call, quantity: Term) -> Solution:
    model = case.model
    complete = case.complete(Moment("E", (quantity,), model.data))
    named = not complete or law_of(case, quantity) is not None
    found, cases = properties.modes(case.derivation, quantity) if named else (None, ())
    if found and (condition := case.failing(found)):
        raise case.refusal(query, found, condition)
    for fact in cases if found else ():
        assert found
        where = found.unfolded(both(*fact.where))
        if not known(where, model.values) or holds(where, model.values):
            return case.by_formula(
                case.once((query, fact), lambda f=fact: properties.mode(case.derivation, found, f))
            )  # type: ignore[misc]
    if complete and is_discrete(model.joint, quantity):
        chances = table(case, quantity)
        best = [value for value, chance in chances.items() if chance == max(chances.values())]
        if len(best) > 1:
            raise ModelError(
                f"{quantity} has no single mode: {', '.join(map(str, best[:6]))} are equally likely"
            )
        return _exactly(best[0])
    if cases or found and isinstance(found.term, Law) and found.term.family.name == "Uniform":
        raise ModelError(f"{quantity} has no single mode, as its law is {law_of(case, quantity)}")
    return _by_number(case, query)


def _quantile(case: Case, query: Call, quantity: Term, level: Term) -> Solution:
    from symbayes.numeric.precise import root

    chance, model = _level(case, level), case.model
    complete = case.complete(Moment("E", (quantity,), model.data)) and chance is not None
    if complete and is_discrete(model.joint, quantity):
        total = 0
        for value, share in table(case, quantity).items():
            if (total := total + share) >= chance:
                return _exactly(value)
    if complete and law_of(case, quantity) is None:
        return _by_number(case, query)
    with suppress(Unknown):
        return case.by_formula(
            checked(case, query, lambda: properties.quantile(case.derivation, quantity, level))
        )
    _needs_values(case, t.Array((Moment("E", (quantity,), model.data), level)))
    with suppress(Unknown):
        found, x, domain = properties.distribution_function(case.derivation, quantity)
        low, high = domain.children()
        return Solution(
            Verdict.NUMERIC,
            lambda digits: root(found.term - level, x, low, high, case.values(found), digits),
            lambda: replace(found, term=query),
        )
    return _by_number(case, query)


def _interval(case: Case, query: Call, quantity: Term, mass: Term) -> Solution:
    _level(case, mass)
    levels = (fold(level, {}) for level in ((1 - mass) / 2, (1 + mass) / 2))
    return _pair(*(answer(case, Call("quantile", (quantity, level))) for level in levels))


def _pair(low: Solution, high: Solution) -> Solution:
    def value() -> Term | None:
        ends = low.value(), high.value()
        return t.Array((ends[0], ends[1])) if ends[0] and ends[1] else None

    def derived() -> Derived | None:
        first, second = low.derived(), high.derived()
        if first and second:
            steps = tuple(
                dict.fromkeys(
                    (
                        *first.proof.steps,
                        *(
                            replace(s, restarts=True)
                            for s in second.proof.steps
                            if s not in first.proof.steps
                        ),
                    )
                )
            )
            return replace(
                first,
                term=t.Array((first.term, second.term)),
                proof=replace(first.proof, steps=steps),
            )
        return None

    verdict = weakest((low.verdict, high.verdict))
    return Solution(
        verdict, lambda digits: (low.decimal(digits), high.decimal(digits)), derived, value
    )


def _hdi(case: Case, query: Call, quantity: Term, mass: Term) -> Solution:
    wanted = _level(case, mass)
    if not is_discrete(case.model.joint, quantity) or wanted is None:
        return _by_number(case, query)
    chances, chosen, total = table(case, quantity), [], 0
    for value in sorted(chances, key=chances.__getitem__, reverse=True):
        if total < wanted:
            chosen.append(value)
            total += chances[value]
    rows = [place for place, value in enumerate(chances) if value in chosen]
    if isinstance(chosen[0], str) or rows[-1] - rows[0] >= len(rows):
        raise ModelError(f"the likeliest values of {quantity} form no interval: {sorted(chosen)}")
    return _pair(_exactly(min(chosen)), _exactly(max(chosen)))


def _derived_by(derive: Callable[[Derivation, Term], Derived]) -> Callable[..., Solution]:
    return lambda case, query, quantity: case.by_formula(
        checked(case, query, lambda: derive(case.derivation, quantity))
    )


def _sequential(model: Derivation, quantity: Term) -> Derived:
    from symbayes.inference.sequential import sequential

    return sequential(model, quantity)


def _conditional(model: Derivation, quantity: Term) -> Derived:
    base = quantity.base if isinstance(quantity, t.Index) else quantity
    return posteriors.conditional(model, properties.variable_of(model, base, "conditional"))


def _rbur(case: Case, query: Call, quantity: Term, at: Term, reference: Term) -> Solution:
    from symbayes.inference import rbur

    variable = properties.variable_of(case.derivation, quantity, "rbur")
    if variable.symbol.shape:
        raise ModelError(f"rbur is about one number, and {variable.name} has several")
    with suppress(Unknown):
        found = case.once(query, lambda: rbur.ratio(case.derivation, variable, at, reference))
        if not case.failing(found):
            return case.by_formula(found)
    _needs_values(case, t.Array((Prob(case.model.data), at, reference)))
    return case.by_quadrature(query)


def _bound(case: Case, query: Call, quantity: Term, reference: Term, level: Term) -> Solution:
    properties.variable_of(case.derivation, quantity, "bound")
    _needs_values(case, t.Array((Prob(case.model.data), reference, level)))
    return case.by_quadrature(query)


QUESTIONS: dict[str, Callable[..., Solution]] = {
    "density": _density,
    "mode": _mode,
    "quantile": _quantile,
    "interval": _interval,
    "hdi": _hdi,
    "shrinkage": _derived_by(properties.shrinkage),
    "sequential": _derived_by(_sequential),
    "conditional": _derived_by(_conditional),
    "sufficient": _derived_by(properties.sufficient),
    "information": _derived_by(properties.information),
    "jeffreys": _derived_by(properties.jeffreys),
    "rbur": _rbur,
    "bound": _bound,
}
