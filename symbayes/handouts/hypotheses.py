"""Hypotheses as a textbook lists them."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from symbayes.terms import tree as t
from symbayes.terms.latex import Printer, fenced, listed
from symbayes.terms.tree import Term

DOTS = t.Const("dots")


def compact(conditions: Sequence[Term], printer: Printer) -> Iterator[str]:
    """Conditions on all of a sample share their index, and a whole number has its set."""

    def loop(condition: Term) -> tuple[Term, Term] | None:
        return (condition.var, condition.domain) if isinstance(condition, t.Bind) else None

    for shared, group in groupby(conditions, loop):
        bodies = [each.body if isinstance(each, t.Bind) else each for each in group]
        *first, last = compact(bodies, printer) if shared else _sets(bodies, printer)
        yield from (*first, rf"{last}\;\; ({printer.runs(*shared)})" if shared else last)


def _sets(conditions: Sequence[Term], printer: Printer) -> Iterator[str]:
    for place in range(len(conditions)):
        match conditions[place:]:
            case [t.Call("integer", (x,)) as whole, t.Rel(">", y, t.Num(n)), *rest] if x == y:
                least = x >= math.floor(n) + 1
                yield from _sets([*conditions[:place], whole, least, *rest], printer)
                return
            case [t.Call("integer", (x,)), t.Rel(">=", y, low), *rest] if x == y:
                values: tuple[Term, ...]
                match rest:
                    case [t.Rel("<=", z, high), *_] if z == x:
                        rest = rest[1:]
                        values = (
                            (low, DOTS, high) if (low, high) != (t.ZERO, t.ONE) else (low, high)
                        )
                    case _:
                        values = (
                            low,
                            t.term(low.value + 1) if isinstance(low, t.Num) else low + 1,
                            DOTS,
                        )
                yield from (box.tex for box in printer.conditions(conditions[:place]))
                members = fenced(listed(map(printer.box, values)), r"\{", r"\}")
                yield rf"{printer.box(x).tex} \in {members.tex}"
                yield from _sets(rest, printer)
                return
    yield from (box.tex for box in printer.conditions(conditions))
