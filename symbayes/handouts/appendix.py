"""What was proved, under what, and a second opinion on every number."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log, sqrt
from typing import Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.handouts.formulas import Formulas
from symbayes.handouts.markup import Raw
from symbayes.handouts.numbers import exactly, fraction
from symbayes.handouts.page import Page, Shown
from symbayes.handouts.subjects import Answer, Distribution, Model, Refuted
from symbayes.proofs import display
from symbayes.terms import tree as t
from symbayes.terms.claim import weakest
from symbayes.terms.tree import Term

FALSE_ALARM = 1e-6  # the chance that a right handout fails


@dataclass(frozen=True)
class Comparison:
    """`estimate` is None where draws cannot give one."""

    model: Model
    quantity: Term
    exact: float
    estimate: float | None
    error: float

    def agrees(self, threshold: float) -> bool:
        room = threshold * self.error + 1e-7 * abs(self.exact)
        return self.estimate is None or abs(self.estimate - self.exact) <= room


def threshold(comparisons: int) -> float:
    """In standard errors. The bound 2 exp(-z²/2) on the normal tail is over six times too high
    here, which leaves room for errors that are themselves estimates."""
    return sqrt(2 * log(2 * max(comparisons, 1) / FALSE_ALARM))


def appendix(page: Page) -> Raw:
    _, markup, formulas = page.translate, page.markup, Formulas(page)
    shown = list(page.shown)
    compared = list(_comparisons(page, shown))
    made = sum(each.estimate is not None for each in compared)
    limit = threshold(made)
    for each in compared:
        if not each.agrees(limit):
            raise Refuted(
                f"{each.quantity} is derived as {each.exact:.6g} in the model {each.model.name},"
                f" but Monte Carlo gives {each.estimate:.6g} ± {each.error:.2g}"
            )
    parts = [
        markup.heading(_("Appendix: how this was checked"), 1),
        _(
            "A result is proved if the checker established every one of its steps exactly, under"
            " the hypotheses listed. It is numeric if a step rests on quadrature, or on agreement"
            " at many random points."
        ),
    ]
    header = [_("Model"), _("Result"), _("Hypotheses"), _("Verdict")]
    parts.append(markup.table([header, *_verdicts(page, shown)], _("The verdicts."), page.room))
    if compared:
        parts.append(
            _(
                "Each number was also estimated by Monte Carlo from the model alone, with no use of"
                " the derivation (seed %(seed)s). Each of the %(count)s estimates is within"
                " %(limit)s standard errors of its value; a right handout would fail this test less"
                " than once in a million builds."
            )
            % {"seed": page.options.seed, "count": made, "limit": formulas.number(limit, 2)}
        )
        if any(getattr(each.quantity, "name", "") == "rbur" for each in compared):
            parts[-1] += " " + _(
                "%(ratio)s is the posterior over the prior at its first value, divided by the same"
                " at the second."
            ) % {"ratio": page.inline(r"\mathcal{R}")}
        header = [_("Model"), _("Quantity"), _("Derived"), _("Monte Carlo"), _("Std. error")]
        caption = _("Derived values beside Monte Carlo estimates.")
        parts.append(markup.table([header, *_estimates(page, compared)], caption, page.room))
    return Raw("\n\n".join(parts))


def _verdicts(page: Page, shown: list[Shown]) -> Iterator[list[str]]:
    groups: dict[str, dict[Term, list[Shown]]] = {}
    for each in shown:
        if not (isinstance(each.source, Distribution) and each.source.prior):
            results = groups.setdefault(each.model.name if each.model else "", {})
            results.setdefault(each.subject, []).append(each)
    for name, results in groups.items():
        above = None
        for place, (subject, alike) in enumerate(results.items()):
            model = alike[0].model
            listed = dict.fromkeys(h for each in alike for h in display.hypotheses(each.proof))
            symbolic = [h for h in listed if not _is_value(h, model)]
            printer = page.printer([subject, *symbolic], model, small=True)
            conditions = ", ".join(page.inline(box.tex) for box in printer.conditions(symbolic))
            yield [
                page.text(name) * (place == 0),
                page.inline(printer.box(subject).tex),
                page.translate("as above") if conditions and conditions == above else conditions,
                page.translate(weakest(each.proof.verdict for each in alike)),
            ]
            above = conditions


def _is_value(condition: Term, model: Model | None) -> bool:
    match condition:
        case t.Rel("==", t.Sym(name), value) if model and not value.free:
            return name in model._declaration.values
    return False


def _estimates(page: Page, compared: list[Comparison]) -> Iterator[list[str]]:
    formulas, above = Formulas(page), None
    for each in compared:
        model, row = each.model, [""]
        if model is not above:
            # The values that tell this use of a model from the others.
            others = [c.model.values for c in compared if c.model.name == model.name]
            names = [
                name
                for name, value in model.values.items()
                if np.ndim(value) == 0 and any(other.get(name) != value for other in others)
            ]
            label = [page.text(model.name), formulas.values(model, *names) if names else ""]
            row, above = [", ".join(filter(None, label))], model
        printer = page.printer([each.quantity], model, small=True)
        row += [page.inline(printer.box(each.quantity).tex), formulas.number(each.exact, 5)]
        if each.estimate is None:
            yield [*row, page.translate("none"), ""]
        else:
            yield [*row, formulas.number(each.estimate, 5), formulas.number(each.error, 2)]


def _comparisons(page: Page, shown: list[Shown]) -> Iterator[Comparison]:
    groups: dict[Any, list[Answer | Distribution]] = {}
    for source in (each.source for each in shown):
        if source and source._of.complete:
            groups.setdefault(source._of._key, []).append(source)
    for sources in groups.values():
        model = sources[0]._of
        answers = (a for source in sources for a in _numbers(source))
        for answer in {a._answer.query: a for a in answers}.values():
            yield from _compared(page, model, answer)
        derived = {s.name for s in sources if isinstance(s, Distribution) and not s.prior}
        for name in filter(derived.__contains__, model.parameters):
            yield from _ratio(page, model, name)


def _numbers(source: Answer | Distribution) -> Iterator[Answer]:
    """An answer itself; for a posterior, one number that depends on it."""
    model = source._of
    if isinstance(source, Answer):
        if source._has_value and not isinstance(source.value, list):
            yield source
    elif not source.prior:
        shape = model._declaration.symbols.get(source.name, t.Sym("")).shape
        entry = source.name + (f"[{', '.join('1' for _ in shape)}]" if shape else "")
        if source.discrete and not shape:
            yield model.ask(f"P({entry} == {exactly(source.likeliest[0])})")
        elif model.exists(f"E[{entry}]"):
            yield model.ask(f"E[{entry}]")


def _compared(page: Page, model: Model, answer: Answer) -> Iterator[Comparison]:
    exact = float(answer.value)
    try:
        estimate = page.simulation(model).estimate(answer._answer.query)
    except ModelError:  # such as a mode, or a tail that no draw reaches
        yield Comparison(model, answer._subject, exact, None, 0)
    else:
        yield Comparison(model, answer._subject, exact, estimate.value, estimate.error)


def _ratio(page: Page, model: Model, name: str) -> Iterator[Comparison]:
    """R from the derived posterior and the prior, against R from draws."""
    from symbayes.numeric.rbur import dependence

    if not model.observed or not model.scalar(name) or dependence(model._declaration, name):
        return
    posterior, prior = model.posterior(name), model.prior(name)
    if posterior.discrete:
        points = sorted(posterior.table, key=lambda value: -posterior.table[value])[1::-1]
        if len(points) < 2 or not posterior.table[points[0]]:
            return
        at, reference = (posterior.table[x] / prior.table[x] for x in points)
    else:
        low, high = posterior._distribution.span()
        x = np.linspace(low, high, 400)[1:-1]
        mass = np.cumsum(posterior._distribution.density(x))
        points = _apart(*np.interp([0.75, 0.25], mass / mass[-1], x))
        x = np.array(points, float)
        at, reference = posterior._distribution.density(x) / prior._distribution.density(x)
    query = t.Call("rbur", (t.Random(name), *map(exactly, points)))
    try:
        estimate = page.simulation(model).estimate(query)
    except ModelError:
        yield Comparison(model, query, float(at / reference), None, 0)
    else:
        yield Comparison(model, query, float(at / reference), estimate.value, estimate.error)


def _apart(high: float, low: float) -> list[Any]:
    """With as few digits as keep them near."""
    places = 1 - int(np.floor(np.log10(high - low) + 0.5))
    return [round(fraction(x), places) for x in (high, low)]
