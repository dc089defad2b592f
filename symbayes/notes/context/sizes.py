"""The sizes that a document gives its matrices: in words, or as a member of R^(n x p)."""

import re
from collections.abc import Sequence

from symbayes.notes.context import cues
from symbayes.notes.context.statements import Statement
from symbayes.terms.shapes import Shape
from symbayes.terms.tree import Sym, Term, term

_SIZE = re.compile(r"(?:R\}?\^\{)?\(?([a-zA-Z]|\d+)(?:\\times|×)([a-zA-Z]|\d+)[)}]?[.,;]?$")


def sizes(statements: Sequence[Statement]) -> list[dict[str, Shape]]:
    """Those in force at each statement."""
    found: list[dict[str, Shape]] = []
    current: dict[str, Shape] = {}
    for place, statement in enumerate(statements):
        source = "".join(statement.chain.sides[-1].source.split())
        member = statement.chain.relations == ["in"]
        size = _SIZE.search(source) if member else _SIZE.match(source)
        if size and (name := _name(statement) if member else _beside(statements, place)):
            rows, columns = map(_count, size.groups())
            current = current | {name: (rows,) if columns == term(1) else (rows, columns)}
        found.append(current)
    return found


def _count(text: str) -> Term:
    return term(int(text)) if text.isdigit() else Sym(text)


def _name(statement: Statement) -> str:
    name = statement.term(0)
    return name.name if isinstance(name, Sym) else ""


def _beside(statements: Sequence[Statement], place: int) -> str:
    """As in "X is an n x p matrix", and in "the n x p matrix X"."""
    statement, following = statements[place], statements[place + 1 : place + 2]
    if statement.chain.relations:
        return ""
    if place and cues.HAS_SIZE.fullmatch(statement.gap.strip()):
        return "" if statements[place - 1].chain.relations else _name(statements[place - 1])
    named = following and cues.IS_NAMED.fullmatch(following[0].gap.strip())
    return _name(following[0]) if named else ""
