"""What was proved, under what, and a second opinion on every number."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from math import log, sqrt
from typing import Any

import numpy as np

from symbayes.api.densities import density
from symbayes.errors import ModelError
from symbayes.handouts.formulas import Formulas
from symbayes.handouts.hypotheses import compact
from symbayes.handouts.markup import Raw
from symbayes.handouts.numbers import exactly, fraction, rounded
from symbayes.handouts.page import Page, Shown
from symbayes.handouts.subjects import Answer, Distribution, Model, Refuted
from symbayes.language.queries import query
from symbayes.proofs import display
from symbayes.terms import tree as t
from symbayes.terms.claim import weakest
from symbayes.terms.evaluate import fold
from symbayes.terms.lines import broken, width
from symbayes.terms.tree import Term

FALSE_ALARM = 1e-6  # the chance that a right handout fails


@dataclass(frozen=True)
class Comparison:
    model: Model
    quantity: Term
    exact: Fraction  # an evidence may be too small for a float
    estimate: Fraction
    error: Fraction

    def agrees(self, threshold: float) -> bool:
        rounding = abs(self.exact) / 10**5
        return abs(self.estimate - self.exact) <= Fraction(threshold) * self.error + rounding


def threshold(comparisons: int) -> float:
    """In standard errors. The bound 2 exp(-z²/2) on the normal tail is over six times too high
    here, which leaves room for errors that are themselves estimates."""
    return sqrt(2 * log(2 * max(comparisons, 1) / FALSE_ALARM))


def appendix(page: Page) -> Raw:
    _, markup, formulas = page.translate, page.markup, Formulas(page)
    shown = list(page.shown)
    tried = list(_comparisons(page, shown))
    compared = list(dict.fromkeys(filter(None, tried)))
    limit = threshold(len(compared))
    for each in compared:
        if not each.agrees(limit):
            raise Refuted(
                f"{each.quantity} is derived as {rounded(each.exact, 6)} in the model"
                f" {each.model.name}, but Monte Carlo gives {rounded(each.estimate, 6)}"
                f" ± {rounded(each.error, 2)}"
            )
    parts = [
        markup.heading(_("Appendix: how this was checked"), 1),
        _(
            "A result is proved if the checker established every one of its steps exactly, under"
            " the hypotheses listed. It is numeric if a step rests on quadrature, or on agreement"
            " at many random points."
        ),
    ]
    header = [_("Model and result"), _("Hypotheses"), _("Verdict")]
    long: list[Term] = []
    rows = [header, *_verdicts(page, shown, long)]
    parts.append(
        markup.table(
            rows, _("The verdicts. A model's hypotheses hold for all of its results."), page.room
        )
    )
    for number, condition in enumerate(long, 1):
        lines = broken(page.printer([condition], None).box(condition), page.room - 4)
        block = markup.display(display.alignment([f"&{line}" for line in lines]))
        page.generated[block] = ""
        parts.append(f"(H{number})\n{markup.comment('symbayes: skip')}{block}")
    if compared:
        parts.append(
            _(
                "Each number was also estimated by Monte Carlo from the model alone, with no use of"
                " the derivation (seed %(seed)s). Each of the %(count)s estimates is within"
                " %(limit)s standard errors of its value; a right handout would fail this test less"
                " than once in a million builds."
            )
            % {
                "seed": page.options.seed,
                "count": len(compared),
                "limit": formulas.number(limit, 2),
            }
        )
        if any(each.quantity.has("rbur") for each in compared):
            parts[-1] += " " + _(
                "%(ratio)s is the posterior over the prior at its first value, divided by the same"
                " at the second."
            ) % {"ratio": page.inline(r"\mathcal{R}")}
        header = [_("Model and result"), _("Derived"), _("Monte Carlo"), _("Std. error")]
        caption = _("Derived values beside Monte Carlo estimates.")
        parts.append(markup.table([header, *_estimates(page, compared)], caption, page.room))
    if skipped := tried.count(None):
        words = _("Numbers that draws cannot estimate, such as modes and bounds: %(count)s.")
        parts.append(words % {"count": skipped})
    return Raw("\n\n".join(parts))


def _verdicts(page: Page, shown: list[Shown], long: list[Term]) -> Iterator[list[str]]:
    """A row for each result, with the hypotheses that its model's row does not have.

    Hypotheses too wide for the table are added to `long`, and referred to by number.
    """
    groups: dict[str, dict[Term, list[Shown]]] = {}
    for each in shown:
        if not (isinstance(each.source, Distribution) and each.source.prior):
            results = groups.setdefault(each.model.name if each.model else "", {})
            results.setdefault(each.subject, []).append(each)

    def listed(conditions: list[Term], model: Model | None) -> str:
        # They would only spell out, at length, the integrals of the derivation.
        convergence = [c for c in conditions if c.has("converges")]
        conditions = [c for c in conditions if c not in convergence]
        printer = page.printer(conditions, model, small=True)
        wide = [c for c in conditions if width(printer.box(c).tex) > page.room / 2]
        long.extend(c for c in wide if c not in long)
        narrow = compact([c for c in conditions if c not in wide], printer)
        numbers = (f"(H{long.index(c) + 1})" for c in wide)
        words = [page.translate("its integrals and series converge")] * bool(convergence)
        return ", ".join([*map(page.inline, narrow), *numbers, *words])

    for name, results in groups.items():
        model = next(iter(results.values()))[0].model
        needs = [
            dict.fromkeys(h for each in alike for h in _hypotheses(each))
            for alike in results.values()
        ]
        counted = Counter(h for own in needs for h in own)
        common = [h for h, times in counted.items() if 2 * times > sum(map(bool, needs))]
        yield from [[]] * (name != next(iter(groups)))
        yield [_name(page, name), listed(common, model), ""]
        for (subject, alike), own in zip(results.items(), needs, strict=True):
            yield [
                page.inline(page.printer([subject], model, small=True).box(subject).tex),
                listed([h for h in own if h not in common], model),
                page.translate(weakest(each.proof.verdict for each in alike)),
            ]


def _hypotheses(shown: Shown) -> list[Term]:
    """Without the range of the point t at which a derivation takes the density of a function."""
    last = display.conclusion(shown.proof).left if isinstance(shown.source, Distribution) else None
    point = last.free - shown.subject.free if last else frozenset()
    return [h for h in display.hypotheses(shown.proof) if not h.free or not h.free <= point]


def _estimates(page: Page, compared: list[Comparison]) -> Iterator[list[str]]:
    formulas, above = Formulas(page), None
    for each in compared:
        if (model := each.model) is not above:
            # The values that tell this use of a model from the others.
            others = [c.model.declaration.values for c in compared if c.model.name == model.name]
            names = [
                name
                for name, value in model.declaration.values.items()
                if isinstance(value, Fraction | str)
                and any(other.get(name) != value for other in others)
            ]
            label = [_name(page, model.name), page.text(model.remark)]
            label += [formulas.values(model, *names)] if names else []
            yield from [[]] * (above is not None)
            yield [", ".join(filter(None, label)), "", "", ""]
            above = model
        quantity = page.printer([each.quantity], model, small=True).box(each.quantity).tex
        numbers = (each.exact, 5), (each.estimate, 5), (each.error, 2)
        yield [page.inline(quantity), *(formulas.number(*number) for number in numbers)]


def _name(page: Page, name: str) -> str:
    return page.markup.strong(page.text(name or page.translate("by hand")))


def _comparisons(page: Page, shown: list[Shown]) -> Iterator[Comparison | None]:
    groups: dict[Any, list[Answer | Distribution]] = {}
    for source in (each.source for each in shown):
        if source and source.model.complete:
            groups.setdefault(source.model.key, []).append(source)
    for sources in groups.values():
        model = sources[0].model
        answers = (a for source in sources for a in _numbers(source))
        for answer in {a.subject: a for a in answers}.values():
            asked = query(answer.source.query, model.declaration)
            if isinstance(answer.value, list):
                yield from _entries(page, model, asked, answer.value)
            else:
                yield _compared(page, model, asked, answer.value)
        derived = {s.name for s in sources if isinstance(s, Distribution) and not s.prior}
        for name in filter(derived.__contains__, model.parameters):
            yield from _ratio(page, model, name)


def _numbers(source: Answer | Distribution) -> Iterator[Answer]:
    """An answer itself; for a posterior, one number that depends on it."""
    model = source.model
    if isinstance(source, Answer):
        if source.has_value:
            yield source
    elif not source.prior:
        shape = model.declaration.symbols.get(source.name, t.Sym("")).shape
        entry = source.name + (f"[{', '.join('1' for _ in shape)}]" if shape else "")
        if source.discrete and not shape:
            yield model.ask(f"P({entry} == {exactly(source.likeliest[0])})")
        elif model.exists(f"E[{entry}]"):
            yield model.ask(f"E[{entry}]")


def _entries(
    page: Page, model: Model, asked: Term, exact: list[Any]
) -> Iterator[Comparison | None]:
    """Of the mean or the variance of a vector, and of an interval with equal tails."""
    for place, value in enumerate(exact):
        match asked:
            case t.Moment("E", (x,), given) if not isinstance(value, list):
                yield _compared(page, model, t.Moment("E", (x.at(place + 1),), given), value)
            case t.Moment("Var", (x,), given):
                entry = t.Moment("Var", (x.at(place + 1),), given)
                yield _compared(page, model, entry, value[place])
            case t.Call("interval", (x, mass)):
                level = fold((1 + mass if place else 1 - mass) / 2, model.declaration.values)
                yield _compared(page, model, t.Call("quantile", (x, level)), value)
            case _:
                yield None


def _compared(page: Page, model: Model, asked: Term, exact: Any) -> Comparison | None:
    """None where draws give no estimate: of a mode, or in a tail that they do not reach."""
    if isinstance(asked, t.Call) and asked.name == "shrinkage":  # it is the mean, written out
        asked = t.Moment("E", asked.args, model.declaration.data)
    try:
        estimate = page.simulation(model).estimate(asked)
    except ModelError:
        return None
    quantity = asked.args[0] if isinstance(asked, t.Call) and asked.name == "prior" else asked
    return Comparison(model, quantity, *map(fraction, (exact, estimate.value, estimate.error)))


def _ratio(page: Page, model: Model, name: str) -> Iterator[Comparison | None]:
    """R from the derived posterior and the prior, against R from draws."""
    from symbayes.numeric.rbur import dependence

    if not model.observed or not model.scalar(name) or dependence(model.declaration, name):
        return
    posterior, prior = model.posterior(name), model.proper_prior(name)
    if prior is None:
        return
    if posterior.discrete:
        points = sorted(posterior.table, key=lambda value: -posterior.table[value])[1::-1]
        if len(points) < 2 or isinstance(points[0], str) or not posterior.table[points[0]]:
            return
        at, reference = (posterior.table[x] / prior.table[x] for x in points)
    else:
        try:
            points = _apart(*np.quantile(page.simulation(model).arrays()[name], [0.75, 0.25]))
        except ModelError:
            yield None
            return
        at, reference = density(posterior.source, points) / density(prior.source, points)
    asked = t.Call("rbur", (t.Random(name), *map(exactly, points)))
    yield _compared(page, model, asked, at / reference)


def _apart(high: float, low: float) -> list[Fraction]:
    """With as few digits as keep them near."""

    def short(x: float) -> Fraction:
        tried = (Fraction(f"{x:.{digits}g}") for digits in count(2))
        return next(near for near in tried if abs(float(near) - x) <= (high - low) / 5)

    return [short(high), short(low)]
