"""One formula's rows, cells and asides, as chains of sides joined by relations."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from lark import Tree

from symbayes.notes.page.documents import Passage
from symbayes.notes.page.syntax import parse
from symbayes.notes.page.tidy import CLOSERS, ENDS, OPENERS, tidy
from symbayes.notes.page.tokens import Token, Unreadable
from symbayes.notes.page.vocabulary import CONNECTIVE, plain

OPERATORS = ("SIGN", "TIMES", "SLASH")


@dataclass(eq=False)
class Side:
    tokens: list[Token] = field(default_factory=list)
    source: str = ""
    line: int = 0
    doubt: str = ""

    @cached_property
    def tree(self) -> Tree | Unreadable:
        try:
            return parse(self.tokens)
        except Unreadable as trouble:
            return trouble


@dataclass(eq=False)
class Chain:
    """A chain that opens with a relation has an empty first side."""

    sides: list[Side] = field(default_factory=lambda: [Side()])
    relations: list[str] = field(default_factory=list)
    lead: str = ""  # the words or the arrow before it, within the formula
    aside: bool = False  # it follows another chain on its row
    cut: Side | None = None  # the side that a mere space parts it from


def chains(passage: Passage) -> list[Chain]:
    """Raises Unreadable if the formula as a whole cannot be read."""
    if passage.trouble:
        raise Unreadable(passage.trouble)
    splitter = _Splitter()
    for row, following in pairwise([*_rows(tidy(passage.tokens)), []]):
        splitter.row(row, next((token.kind for token, _ in following if token.kind != "CELL"), ""))
    breaks = [offset for offset, character in enumerate(passage.text) if character == "\n"]
    for chain in splitter.chains:
        kinds = {token.kind for token in chain.sides[0].tokens}
        remark = chain.relations or chain.lead or kinds & {"TEXT", "WORD", "RELATION"}
        if chain.cut and "LETTER" in kinds and not remark:
            chain.cut.doubt = "a space or an & parts it from what may be the rest of it"
        for side in chain.sides:
            _place(side, passage, breaks)
    return [chain for chain in splitter.chains if chain.relations or chain.sides[0].tokens]


def _place(side: Side, passage: Passage, breaks: list[int]) -> None:
    tokens = side.tokens
    while tokens and tokens[-1].kind in ("STOP", "COMMA", "SEMICOLON"):
        tokens.pop()
    if tokens:
        source = " ".join(passage.text[tokens[0].start : max(t.end for t in tokens)].split())
        side.source = source + "}" * (source.count("{") - source.count("}"))
    row = bisect_left(breaks, tokens[0].start if tokens else len(passage.text))
    side.line = passage.lines[min(row, len(passage.lines) - 1)]


def _rows(tokens: Sequence[Token]) -> Iterator[list[tuple[Token, int]]]:
    """Each token with its depth in brackets. A bracket that is never closed ends with its row."""
    opened: list[int] = []
    for place, token in enumerate(tokens):
        if token.kind in ("OPEN", "GROUP"):
            opened.append(place)
        elif token.kind in ("CLOSE", "END") and opened:
            opened.pop()
    unclosed, depth = set(opened), 0
    row: list[tuple[Token, int]] = []
    for place, token in enumerate(tokens):
        ahead = [t.kind for t in tokens[place + 1 : place + 3] if t.kind != "CELL"]
        if token.kind == "ROW" and (not depth or ahead[:1] == ["RELATION"]):
            yield row
            row, depth = [], 0
        elif not (depth and token.kind in ("ROW", "CELL", "GAP")):
            depth = max(0, depth - (token.kind in ("CLOSE", "END")))
            row.append((token, depth))
            depth += token.kind in ("OPEN", "GROUP") and place not in unclosed
    yield row


class _Splitter:
    def __init__(self) -> None:
        self.chains = [Chain()]
        self.main = self.chain = self.chains[0]  # `main` is what the next row may go on with

    def _start(self, lead: str = "", aside: bool = False) -> None:
        if self.chain.relations or self.chain.sides[0].tokens:
            self.chain = Chain(aside=aside)
            self.chains.append(self.chain)
        self.chain.lead += lead
        if not aside or not self.main.relations:
            self.main = self.chain

    def row(self, row: list[tuple[Token, int]], next_kind: str) -> None:
        content = [token for token, _ in row if token.kind not in ("CELL", "GAP")]
        if not content or [token.kind for token in content] in (["DOTS"], ["PROSE"]):
            return
        self.chain = self.main
        side = self.main.sides[-1].tokens
        if not self._goes_on(row, content[0]):
            self._start()
        elif self._is_heading(row, content[0], next_kind):
            self.main.sides[-1].doubt = doubt = "a row may go on from the row above"
            self._start()
            self.main.sides[0].doubt = doubt
        elif side and side[-1].kind in OPERATORS and side[-1].text == content[0].text:
            side.pop()  # an operator repeated after the break
        elif not side and self.main.relations[-1:] == [content[0].text]:
            del self.main.sides[-1], self.main.relations[-1]
        following = ""
        ahead = []
        for token, _ in reversed(row):
            ahead.append(following)
            following = following if token.kind in ("CELL", "GAP") else token.kind
        lists = self._lists(row)
        started, aligning = False, self._aligning(row)
        for place, (token, depth) in enumerate(row):
            if depth:
                self.chain.sides[-1].tokens.append(token)
            elif place == aligning or not started and token.kind in ("CELL", "GAP"):
                continue
            elif not self._decimal(row, place):
                self._take(token, ahead[-1 - place], place in lists)
            started |= token.kind not in ("CELL", "GAP")

    def _is_heading(self, row: list[tuple[Token, int]], first: Token, next_kind: str) -> bool:
        """Whether a row is a long left side, whose relation opens the next row."""
        side = self.main.sides[-1].tokens
        closed = bool(side) and side[-1].kind in ENDS and first.kind not in (*OPERATORS, "RELATION")
        return closed and next_kind == "RELATION" and all(t.kind != "GAP" for t, _ in row[:2])

    def _goes_on(self, row: list[tuple[Token, int]], first: Token) -> bool:
        side = self.main.sides[-1].tokens
        if first.kind in ("RELATION", "TIMES", "SLASH") or not side or side[-1].kind in OPERATORS:
            return True
        related = any(token.kind == "RELATION" and not depth for token, depth in row)
        indented = row[0][0].kind in ("CELL", "GAP")
        if first.kind == "SIGN":
            return first.text == "+" or indented or not related
        return indented and not related and first.kind not in ("TEXT", "PROSE", "IMPLIES")

    @staticmethod
    def _aligning(row: list[tuple[Token, int]]) -> int | None:
        """The place of the row's first &, if nothing but the rest of a side follows it."""
        cells = [place for place, (token, _) in enumerate(row) if token.kind == "CELL"]
        rest = row[cells[0] + 1 :] if len(cells) == 1 else ()
        plain = rest and all(token.kind not in ("RELATION", "TEXT") for token, _ in rest)
        return cells[0] if plain and len(rest) > 3 else None

    @staticmethod
    def _lists(row: list[tuple[Token, int]]) -> set[int]:
        """The places before the row's last `~`, where commas and `=` may be part of a side."""
        places, tilde = set(), False
        for place in reversed(range(len(row))):
            token, depth = row[place]
            if not depth and token.kind == "RELATION" and token.text == "~":
                tilde = True
            elif tilde:
                places.add(place)
        return places

    def _decimal(self, row: list[tuple[Token, int]], place: int) -> bool:
        """Whether a comma lies tight between two numbers that are not part of a list."""
        if row[place][0].kind != "COMMA" or not 0 < place < len(row) - 1:
            return False
        before, comma, after = (token for token, _ in row[place - 1 : place + 2])
        tight = before.kind == after.kind == "NUMBER" and after.start <= comma.end
        if tight and [token.kind for token, _ in row[place + 2 : place + 4]] not in (
            ["COMMA", "NUMBER"],
            ["COMMA", "DOTS"],
        ):
            self.chain.sides[-1].tokens.append(comma)
            return True
        return False

    def _take(self, token: Token, following: str, listed: bool) -> None:
        chain, kind = self.chain, token.kind
        side = chain.sides[-1].tokens
        complete = bool(side) and side[-1].kind in (*ENDS, "PIPE", "STOP")
        if kind == "RELATION" and token.text == ":":
            self._start(":")
        elif kind == "RELATION" and not (listed and self._conditional(side, token)):
            chain.relations.append(token.text)
            chain.sides.append(Side())
        elif kind == "IMPLIES":
            self._start(f" {token.text} ")
        elif kind == "PROSE" or kind == "TEXT" and self._remark(token, complete):
            self._start(f" {token.text} ", aside=True)
        elif kind in ("COMMA", "SEMICOLON") and not (listed and not chain.relations):
            self._start(aside=True)
        elif kind in ("CELL", "GAP"):
            goes_on = following in (*OPERATORS, "RELATION", *CLOSERS)
            glued = kind == "GAP" and following == "LETTER" and self._integrating(side)
            if complete and chain.relations and not goes_on and not glued:
                self._start(aside=True)
                self.chain.cut = chain.sides[-1]
        else:
            side.append(token)

    @staticmethod
    def _conditional(side: list[Token], relation: Token) -> bool:
        """Whether the side has a bar outside brackets, as in y | P = p ~ F."""
        depth = 0
        for token in side:
            depth += (token.kind in OPENERS) - (token.kind in CLOSERS)
            if not depth and token.kind in ("BAR", "PIPE"):
                return relation.text != "~"
        return False

    @staticmethod
    def _integrating(side: list[Token]) -> bool:
        return sum(t.text == "integral" for t in side) > sum(t.text == "d" for t in side)

    @staticmethod
    def _remark(token: Token, complete: bool) -> bool:
        return complete or bool(CONNECTIVE.match(plain(token.text).strip()))
