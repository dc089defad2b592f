"""A model's statements: as rows for the page, and as a comment for `symbayes check`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from symbayes import api
from symbayes.errors import ModelError
from symbayes.handouts.hypotheses import DOTS
from symbayes.handouts.numbers import exactly
from symbayes.language.model import Declaration
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Summary, evaluate
from symbayes.terms.functions import transpose
from symbayes.terms.latex import Printer, around
from symbayes.terms.lines import broken, width
from symbayes.terms.loops import Loops, opened
from symbayes.terms.notation import Notation
from symbayes.terms.tree import Term

LISTED = 12  # the most entries of an array that are written


def _statements(model: Declaration) -> Iterator[tuple[Term, str, Term, Loops]]:
    for variable in model.joint.variables.values():
        yield variable.entry, "~", variable.law, variable.loops
    for name, term in model.definitions.items():
        loops, body = opened("function", term)
        yield model.symbols[name].at(*(index for index, _ in loops)), "=", body, loops


def value(name: str, model: Declaration) -> list[Term]:
    """What is known of a name: its value, cut short if it is long, or its summaries."""
    symbol, known = model.symbols[name], model.values[name]
    if isinstance(known, Summary):
        sides = (equation.children() for equation in known.equations(symbol))
        stated = (t.equal(left, exactly(evaluate(right, {}))) for left, right in sides)
        return [t.equal(symbol.shape[0], known.n), *stated]
    if np.size(known) > LISTED:
        ends = np.ravel(known)
        return [t.equal(symbol, t.Array((*map(exactly, ends[:3]), DOTS, exactly(ends[-1]))))]
    if np.ndim(known) == 2 and len(known) > max(3, len(known[0])):  # too tall for a line of text
        return [t.equal(transpose(symbol), exactly(np.transpose(known)))]
    return [t.equal(symbol, exactly(known))]


def in_one_line(model: Declaration, values: bool) -> str:
    """Derivations are in symbols, and are read back without the `values`."""
    stated = str(api.Model(model if values else replace(model, values={}))).split("\n")
    return "; ".join(line for line in stated if model.joint.variables and line[0] != "#")


def respelt(comment: str, notation: Notation) -> str:
    """With each name as `check` will read it from the page: `y_new` is `ytilde` there."""

    def read(found: re.Match[str]) -> str:
        tex = notation.names.get(found[0])
        return tex and _name_of(tex) or found[0]

    return re.sub(r'"(?:\\.|[^"])*"|\b[^\W\d]\w*\b(?![(=])', read, comment)


@cache
def _name_of(tex: str) -> str | None:
    from symbayes.notes.formula import read_latex

    try:
        term = read_latex(tex)
    except ModelError:
        return None
    return term.name if isinstance(term, t.Sym) else None


def rows(model: Declaration, printer: Printer, room: float) -> list[str]:
    found = []
    for left, sign, right, loops in _statements(model):
        start = printer.box(left).tex
        parents = [v.symbol for v in model.joint.variables.values() if v.name in right.free]
        if sign == "~" and parents:
            start += rf" \mid {printer.all(parents).tex}"
        runs = "".join(rf", \quad {printer.runs(index, ends)}" for index, ends in loops)
        first, *rest = broken(around("", printer.box(right), runs), room - max(width(start), 4) - 2)
        relation = r"\sim" if sign == "~" else "="
        found += [f"{start} &{relation} {first}", *(f"&{row}" for row in rest)]
    return found
