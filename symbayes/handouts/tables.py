"""The words of a template that write tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from symbayes.errors import ModelError
from symbayes.handouts.formulas import Formulas
from symbayes.handouts.markup import Raw
from symbayes.handouts.numbers import exactly
from symbayes.handouts.page import Page
from symbayes.handouts.subjects import Answer, Distribution
from symbayes.terms.tree import Sym

MAX_ROWS = 500


@dataclass
class Tables:
    page: Page
    written: Callable[[Any], Raw]

    def table(self, header: Sequence[Any], rows: Sequence[Sequence[Any]], caption: str = "") -> Raw:
        """Any cells. An answer is written as its number, a distribution as its law."""
        formulas = Formulas(self.page)

        def cell(value: Any) -> str:
            if isinstance(value, Answer):
                value = formulas.number(value)
            return " ".join(self.written(value).split("\n"))

        for row in rows:
            if isinstance(row, str) or len(row) not in (0, len(header)):
                raise ModelError(
                    f"each row must be a list of {len(header)} cells, as the header is"
                )
        cells = [list(map(cell, row)) for row in (header, *rows)]
        return Raw(self.page.markup.table(cells, cell(caption), self.page.room))

    def probabilities(
        self,
        *distributions: Distribution,
        labels: Sequence[str] = (),
        exact: bool = False,
        digits: int = 4,
        most: int = MAX_ROWS,
        caption: str = "",
    ) -> Raw:
        """A column for each distribution, and a row for each of the `most` likely values."""
        if not distributions or not all(isinstance(d, Distribution) for d in distributions):
            raise ModelError('probabilities needs distributions, such as m.posterior("u")')
        if labels and len(labels) != len(distributions):
            raise ModelError("there must be one label for each distribution")
        formulas, first = Formulas(self.page), distributions[0]
        printer = self.page.printer((), first.model, small=True)
        values = list(dict.fromkeys(value for each in distributions for value in each.table))
        ranked = sorted(values, key=lambda v: -max(d.table.get(v, 0) for d in distributions))
        values = list(filter(set(ranked[:most]).__contains__, values))
        header: list[str] = [self.page.inline(printer.box(Sym(first.name)).tex)]
        rows = [[self.page.inline(printer.box(exactly(value)).tex)] for value in values]
        for place, each in enumerate(distributions):
            if not each.prior:
                self.page.rely(each)
            name = labels[place] if labels else self.page.inline(printer.box(each.subject).tex)
            masses = [each.table.get(value, 0) for value in values]
            forms = [True] * exact + [False] * (not exact or digits > 0 and len(set(masses)) > 1)
            for form in forms:
                header.append(name if form == forms[0] else self.page.translate("in decimals"))
                for row, mass in zip(rows, masses, strict=True):
                    row.append(formulas.number(mass, digits, form))
        return self.table(header, rows, caption)
