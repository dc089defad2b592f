"""How sure it must be that a link which fails is a mistake."""

from collections.abc import Collection, Iterator
from enum import IntEnum
from fractions import Fraction
from typing import NamedTuple

from symbayes.notes.context import cues
from symbayes.notes.context.definitions import local
from symbayes.notes.context.links import Link
from symbayes.notes.context.statements import Statement
from symbayes.notes.reading.letters import is_number, numbers
from symbayes.terms.tree import Sym, Term

DEFINITION = "a definition"
SMALL = {Fraction(n) for n in range(5)} | {Fraction(1, 2)}  # algebra makes these by itself
NEAR = 40  # statements


class Level(IntEnum):
    NONE = 0  # failing says nothing
    LETTER = 1  # a mistake if changing one letter mends it
    SLIP = 2  # a mistake if changing a sign, a number or a letter mends it
    MENDED = 3  # a mistake if that, or a part put in or taken out, mends it
    FIRM = 4


class Doubt(NamedTuple):
    level: Level
    reason: str = ""  # why the link is left unchecked, unless it is refuted


def unless_mended(reason: str) -> Doubt:
    return Doubt(Level.MENDED, reason)


def innocent(reason: str) -> Doubt:
    return Doubt(Level.NONE, reason)


def listed(names: Collection[str]) -> str:
    return ", ".join(sorted(names))


def between(link: Link, other: Statement) -> list[Statement] | None:
    """The formulas after the earlier of the two, up to the later; None if they are far apart."""
    low, high = sorted((other.place, link.statement.place))
    if high - low > NEAR:
        return None
    return [one for one in link.notes.statements[low + 1 : high + 1] if one is one.block[0]]


def special_case(link: Link, lost: Collection[str], before: Term, after: Term) -> Iterator[Doubt]:
    """Why letters may have gone without a mistake: values were put in, or a case was taken."""
    statement, near = link.statement, link.notes.definitions.near
    values = (value for name in lost for value in near(Sym(name), statement, value=True))
    stated = any(local(value, statement) for value in values)
    if is_number(after) or numbers(after) - numbers(before) - SMALL or stated:
        yield innocent(f"it may use values of {listed(lost)} that are given elsewhere")
    if cues.SPECIAL.search(statement.before + link.head.statement.before + statement.chain.lead):
        yield innocent(f"it may be a special case, without {listed(lost)}")
