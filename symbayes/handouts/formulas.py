"""The words of a template that write maths."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from symbayes import api
from symbayes.errors import ModelError, suggestion
from symbayes.handouts import chains, statements
from symbayes.handouts.markup import Raw
from symbayes.handouts.numbers import as_fraction, rounded, with_error
from symbayes.handouts.page import Page, Shown
from symbayes.handouts.subjects import Answer, Argument, Distribution, Model, in_symbols
from symbayes.language.model import Declaration
from symbayes.language.queries import expression, query
from symbayes.proofs import display
from symbayes.proofs.display import Line
from symbayes.proofs.proof import Proof
from symbayes.terms.latex import RELATIONS, Printer
from symbayes.terms.lines import Box, broken, width
from symbayes.terms.text import unpaired
from symbayes.terms.tree import ANYWHERE, Moment, Prob, Term


@dataclass
class Formulas:
    page: Page

    def math(self, formula: str, model: Model | None = None) -> Raw:
        """An expression of the model language, in the page's notation."""
        term = expression(formula, model.declaration if model else None)
        return self.page.inline(self.page.printer([term], model, small=True).box(term).tex)

    def values(self, model: Model, *names: str) -> Raw:
        """a = 2, b = 2, ...; all that were given, or those named."""
        declaration, printer = model.declaration, self.page.printer((), model, small=True)
        for name in set(names) - declaration.values.keys():
            raise ModelError(f"{name} has no value{suggestion(name, declaration.values)}")
        wanted = names or [name for name in declaration.values if name in declaration.lines]
        stated = [
            printer.box(s).tex for name in wanted for s in statements.value(name, declaration)
        ]
        between = "; " if any("{,}" in tex for tex in stated) else ", "
        return Raw(between.join(map(self.page.inline, stated)))

    def statement(self, model: Model, name: str) -> Raw:
        """One variable and its law, within the line."""
        variables = model.declaration.joint.variables
        if name not in variables:
            raise ModelError(f"{name} is not a random variable{suggestion(name, variables)}")
        printer = self.page.printer([variables[name].law], model, small=True)
        sides = (printer.box(side).tex for side in (variables[name].entry, variables[name].law))
        return self.page.inline(r" \sim ".join(sides))

    def observations(self, model: Model) -> Raw:
        """What the model conditions on: y, u > c."""
        data = list(map(unpaired, model.declaration.data))
        printer = self.page.printer(data, model, small=True)
        return Raw(", ".join(self.page.inline(printer.box(datum).tex) for datum in data))

    def estimate(self, model: Model, question: str, optional: bool = False) -> Raw:
        """By Monte Carlo. If it is `optional`, one that cannot be trusted is left out."""
        asked = query(question, model.declaration)
        try:
            found = self.page.simulation(model).estimate(asked)
        except ModelError:
            if optional:
                return Raw()
            raise
        printer = self.page.printer([asked], model, small=True)
        value, error = (printer.box(x).tex for x in with_error(found.value, found.error))
        return self.page.inline(rf"{printer.box(asked).tex} \approx {value} \pm {error}")

    def number(self, value: Any, digits: int = 4, exact: bool = False) -> Raw:
        """A value alone, to so many significant digits; with `exact`, as a fraction."""
        if isinstance(value, Answer):
            self.page.rely(value)
            value = value.to_digits(digits)
        if not isinstance(value, Term):
            value = as_fraction(value) if exact else rounded(value, digits)
        return self.page.inline(Printer(self.page.notation, small=True).box(value).tex)

    def answer(
        self, result: Answer | Distribution, digits: int = 4, label: str = "", alone: bool = False
    ) -> Raw:
        """A result with the values put in: E[x | y] = 3/5 = 0.6, or x | y ~ Beta(9, 6)."""
        self.page.rely(_result(result))
        if isinstance(result, Answer) and not result.has_value:
            return self.formula(result, alone)
        lines = result.worked(digits)
        if label:
            self.page.key[label] = lines[-1].right
        return self._inline(result, lines[-1:] if alone else lines, alone)

    def formula(self, result: Answer | Distribution, alone: bool = False) -> Raw:
        """A result in symbols; `alone` leaves out its left side."""
        self.page.rely(_result(result))
        return self._inline(result, [result.conclusion], alone)

    def definitions(self, result: Answer | Distribution, room: float = 0) -> list[Raw]:
        """Of the names in a result's formula, as lines of at most `room` ems."""
        names = display.needed(
            display.definitions(_result(result).proof), [result.conclusion.right]
        )
        printer = self.page.printer(names, result.model, small=True)
        lines = (broken(printer.box(name), room or self.page.room) for name in names)
        return [self.page.inline(line) for some in lines for line in some]

    def _inline(self, result: Answer | Distribution, lines: Sequence[Line], alone: bool) -> Raw:
        left = lines[0].left or result.subject
        printer = self.page.printer(
            [left, *(line.right for line in lines)], result.model, small=True
        )
        parts = [printer.left(left, lines[0].relation).tex]
        for line in lines:
            parts += [RELATIONS[line.relation], printer.box(line.right).tex]
        remark = display.reason_latex(lines[-1].reason, printer)
        return Raw(
            self.page.inline(" ".join(parts[2:] if alone else parts)) + (remark and f" ({remark})")
        )

    def show(
        self,
        *items: Model | Answer | Distribution,
        values: bool = False,
        digits: int = 4,
        exact: bool = False,
    ) -> Raw:
        """A model's statements, or results in symbols and then, with `values`, in numbers."""
        if len(items) == 1 and isinstance(model := items[0], Model):
            declaration = model.declaration
            laws = [variable.law for variable in declaration.joint.variables.values()]
            rows = statements.rows(declaration, self.page.printer(laws, model), self.page.room)
            return self._block(rows, model)
        results, lines = list(map(_result, items)), []
        if not results:
            raise ModelError("show needs a model, or some results")
        for result in results:
            self.page.rely(result)
            if not values:
                lines.append(result.conclusion)
                continue
            first, *rest = result.worked(digits, exact)
            formula = isinstance(result, Answer) and not exact and result.neat and result.conclusion
            if formula and formula.right.free and formula.right != formula.left:
                lines += [formula, replace(first, left=None), *rest]
            else:
                lines += [first, *rest]
        proofs = [result.proof for result in results]
        return self._display(lines, proofs, results[0].model, values, run_on=True)

    def derivation(
        self,
        result: Answer | Distribution | Argument | Proof,
        brief: bool = False,
        only: Sequence[int] = (),
    ) -> Raw:
        """The steps to a result, each with its reason; but not what the page has derived above.

        `only` picks chains by number, from 1, so that prose can come between them.
        """
        if isinstance(result, Proof):
            of = Model(api.Model(Declaration(result.joint, {})), "") if result.joint else None
            result = Argument(result, of)
        if isinstance(result, Argument):
            self._record(result.proof, result.model)
        else:
            self.page.rely(_result(result))
        proof, model = result.proof, result.model
        found = in_symbols(proof, brief)
        derived = self.page.derived.setdefault(model.core if model else (), set())
        if only:
            if not set(only) <= set(range(1, len(found) + 1)):
                raise ModelError(f"the chains of this derivation are numbered 1 to {len(found)}")
            found = [found[number - 1] for number in only]
        elif display.ends(found[-1]) not in derived:  # else the author wants all of it again
            found = [chain for chain in found if display.ends(chain) not in derived]
        derived.update(map(display.ends, found))
        # Each lemma is a display of its own, so that its names are defined where they are used.
        last = {display.conclusion(lemma) for lemma in proof.lemmas}
        parts: list[list[Line]] = [[]]
        for chain in found:
            parts[-1] += chain
            parts += [[]] * (display.ends(chain) in last)
        return Raw("\n".join(self._display(part, [proof], model) for part in parts if part))

    def chain(
        self,
        start: str,
        *steps: chains.Link,
        model: Model | None = None,
        assume: str = "",
        about: str = "",
    ) -> Raw:
        """Steps written by hand, each of them checked."""
        declaration = model.declaration if model else None
        proof = chains.written(start, steps, declaration, assume, about)
        self._record(proof, model)
        return self._display(display.lines(proof), [proof], model, chains.has_values(proof))

    def claims(self, model: Model, *numbers: int) -> Raw:
        """The `claim` lines of a model, checked; all, or those with these numbers, from 1."""
        stated = dict(enumerate(model.declaration.claims, 1))
        if missing := set(numbers or [1]) - stated.keys():
            raise ModelError(f"the model has no claim number {min(missing)}")
        proofs = [chains.claimed(stated[n].condition, model.declaration) for n in numbers or stated]
        for proof in proofs:
            self._record(proof, model)
        lines = [line for proof in proofs for line in display.lines(proof)]
        return self._display(lines, proofs, model, any(map(chains.has_values, proofs)))

    def _record(self, proof: Proof, model: Model | None) -> None:
        subject = display.conclusion(proof).left
        self.page.record(Shown(subject or proof.result, proof, model))

    def _display(
        self,
        lines: Sequence[Line],
        proofs: Sequence[Proof],
        model: Model | None,
        values: bool = False,
        run_on: bool = False,
    ) -> Raw:
        sides = [side for line in lines for side in (line.left, line.right) if side]
        named = dict.fromkeys(d for proof in proofs for d in display.definitions(proof))
        needed = display.needed(named, sides)
        printer = self.page.printer([*sides, *needed], model)
        assumed = dict.fromkeys(h for proof in proofs for h in display.hypotheses(proof))
        rows = display.aligned(lines, printer, self.page.room)
        rows = _run_on(rows, self.page.room) if run_on else rows
        # `check` finds for itself where a probability must be positive.
        stated = [h for h in assumed if not h.has(Prob, Moment)]
        # Probabilities integrated without limits speak of any model, not of this one.
        general = any(ANYWHERE in side.walk() for side in sides)
        hypotheses = [*needed, *(() if general else stated)]
        block = self._block(rows, None if general else model, hypotheses, values)
        # Names hold for as long as the page stays with one model.
        core = model.core if model else ()
        defined = self.page.defined.get(core, [])
        new = [printer.box(each) for each in needed if each not in defined]
        self.page.defined = {core: defined + needed}
        if not new:
            return block
        where = self.page.markup.display(display.alignment(_packed(new, self.page.room - 2)))
        self.page.generated[where] = ""
        return Raw(f"{block}{self.page.translate('where')}\n{where}")

    def _block(
        self,
        rows: list[str],
        model: Model | None,
        assumed: Sequence[Term] = (),
        values: bool = False,
    ) -> Raw:
        """With the comments that let `symbayes check` read it back."""

        def comment(words: str) -> str:
            return self.page.markup.comment(
                f"symbayes: {statements.respelt(words, self.page.notation)}"
            )

        stated = statements.in_one_line(model.declaration, values) if model else ""
        context = comment(f"model {stated}") if stated else ""
        comments = comment(f"assume {', '.join(map(str, assumed))}") if assumed else ""
        shown = self.page.markup.display(display.alignment(rows))
        # Results within the lines that follow may belong to other models.
        block = f"{context}{comments}{shown}\n{comment('model none')}"
        self.page.generated[block] = "" if values else context
        return Raw(block)


def _run_on(rows: list[str], room: float) -> list[str]:
    """A value stays on the row of its formula, where it fits."""
    room -= max(width(row.partition("&")[0]) for row in rows) + 1
    joined: list[str] = []
    for row in rows:
        if row.startswith(("&=", r"&\approx")) and r"\tag" not in joined[-1] + row:
            longer = f"{joined[-1]} {row[1:]}"
            if width(longer.partition("&")[2]) <= room:
                joined[-1] = longer
                continue
        joined.append(row)
    return joined


def _packed(boxes: Sequence[Box], room: float) -> list[str]:
    """Rows of formulas side by side, as many as fit."""
    rows: list[str] = []
    for box in boxes:
        if rows and width(longer := rf"{rows[-1]}, \qquad {box.tex}") <= room:
            rows[-1] = longer
        else:
            rows += (f"&{row}" for row in broken(box, room))
    return rows


def _result(result: Any) -> Answer | Distribution:
    if not isinstance(result, Answer | Distribution):
        wanted = 'a result, such as m.ask("E[x]") or m.posterior("x")'
        raise ModelError(f"this needs {wanted}; not {type(result).__name__.lower()}")
    return result
