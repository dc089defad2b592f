"""The tokens of one side to a syntax tree, whose leaves keep their offsets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import lark
from lark import Lark, Tree, UnexpectedToken
from lark.lexer import Lexer

from symbayes.notes.page.tidy import ENDS, MAX_NESTING, TOO_DEEP
from symbayes.notes.page.tokens import Token, Unreadable

MAX_TOKENS = 3000  # of one side

_DROPPED = frozenset(
    ["COMMA", "OR", "AND", "SUP", "SUB", "GROUP", "END", "BANG", "PERCENT", "ABS_OPEN", "ABS_CLOSE"]
)
_CONJUNCTIONS = {"and": "AND", "y": "AND", "e": "AND", "or": "OR", "o": "OR", "ou": "OR"}


class _Given(Lexer):
    def __init__(self, _configuration: Any) -> None:
        pass

    def lex(self, tokens: Sequence[Token]) -> Iterator[lark.Token]:  # type: ignore[override]
        for token in tokens:
            yield lark.Token("_" * (token.kind in _DROPPED) + token.kind, token.text, token.start)


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("latex.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer=_Given)


def parse(tokens: Sequence[Token]) -> Tree:
    if not tokens:
        raise Unreadable("a side is missing")
    if len(tokens) > MAX_TOKENS:
        raise Unreadable(f"a side has more than {MAX_TOKENS} symbols")
    for token in tokens:
        if token.kind == "UNKNOWN":
            raise Unreadable(f"unknown notation: {token.text}")
    if any(one.kind == other.kind == "BANG" for one, other in pairwise(tokens)):
        raise Unreadable("unknown notation: !!")
    try:
        return _shallow(_parser().parse(_bars(_evaluations(_marks(tokens)))))
    except UnexpectedToken as error:
        found = "the end" if error.token.type == "$END" else f"'{error.token}'"
        raise Unreadable(f"unknown notation: {found} is not expected there") from None


def _shallow(tree: Tree) -> Tree:
    """A bracket adds up to three levels: itself, a sum and a product."""
    level = [tree]
    for _ in range(3 * MAX_NESTING):
        level = [part for node in level for part in node.children if isinstance(part, Tree)]
        if not level:
            return tree
    raise Unreadable(TOO_DEEP)


def _marks(tokens: Sequence[Token]) -> list[Token]:
    """Decimal commas joined to their digits, full stops as products, and words as and/or."""
    result: list[Token] = []
    listing = [False]  # whether commas separate, in each bracket that is open
    for place, token in enumerate(tokens):
        last = result[-1].kind if result else ""
        following = tokens[place + 1].kind if place + 1 < len(tokens) else ""
        if token.kind in ("OPEN", "GROUP"):
            called = token.text in ("matrix", "cases", "determinant") or last in (
                "LETTER",
                "WORD",
                "END",
                "FUNCTION",
                "RELATION",
            )
            listing.append(last == "SUB" or token.kind == "OPEN" and called)
        elif token.kind in ("CLOSE", "END") and len(listing) > 1:
            listing.pop()
        elif (
            token.kind == "SIGN"
            and following in ("CLOSE", "BAR", "PIPE")
            and listing[-1]
            and (following != "PIPE" or last == "OPEN")
        ):
            token = token._replace(kind="MARK" if last in ENDS else "WORD")  # a test's result
        elif token.kind == "STOP":
            token = token._replace(kind="TIMES")
        elif token.kind == "TEXT" and last in ENDS:
            token = token._replace(kind=_CONJUNCTIONS.get(token.text.strip(), "TEXT"))
        elif token.kind == "NUMBER" and last == "COMMA" and not listing[-1] and place > 1:
            whole, comma = result[-2:]
            if whole.kind == "NUMBER" and token.start <= comma.end and "." not in whole.text:
                result[-2:] = [whole._replace(text=f"{whole.text},{token.text}")]
                continue
        elif (
            last == "DOTS" and token.kind in ("LETTER", "ACCENT") and result[-2:][0].kind == "COMMA"
        ):
            result.append(token._replace(text=",", kind="COMMA"))  # y_1, ... y_n
        elif last == "DOTS" and token.kind == "COMMA" and result[-2:][0].kind == "END":
            result.insert(-1, token)
        result.append(token)
    return result


def _evaluations(tokens: list[Token]) -> list[Token]:
    r"""\left. F \right|_a^b, or F \Big|_a^b, as [F]_a^b."""
    result: list[Token] = []
    starts = [0]  # of what a bar would close, in each bracket that is open
    for token, following in zip(tokens, [*tokens[1:], Token("")], strict=True):
        if token.kind in ("PIPE", "ABS_CLOSE") and following.kind in ("SUB", "SUP"):
            inside = [part.kind for part in result[starts[-1] :] if part.text == "|"]
            if not len(inside) % 2:
                result.insert(starts[-1], token._replace(text="[", kind="OPEN"))
                token = token._replace(text="]", kind="CLOSE")
        elif token.kind in ("CLOSE", "END") and len(starts) > 1:
            starts.pop()
        elif token.kind in ("OPEN", "GROUP"):
            starts.append(len(result) + 1)
        elif token.kind == "BLANK":
            starts[-1] = len(result)
            continue
        result.append(token)
    return result


def _bars(tokens: list[Token]) -> list[Token]:
    """Each bare | as the conditioning bar, or as one end of an absolute value."""
    levels: list[list[int]] = [[]]
    for place, token in enumerate([*tokens, Token("", kind="END")]):
        if token.kind in ("OPEN", "GROUP"):
            levels.append([])
        elif token.kind in ("PIPE", "ABS_OPEN", "ABS_CLOSE") and levels:
            levels[-1].append(place)
        elif token.kind in ("CLOSE", "END") and levels:
            _pair(tokens, levels.pop())
    return tokens


def _pair(tokens: list[Token], places: list[int]) -> None:
    opened: list[int] = []
    for count, place in enumerate(places):
        kind = tokens[place].kind
        after_operand = place > 0 and tokens[place - 1].kind in ENDS
        if after_operand and opened and kind != "ABS_OPEN":
            kind = "ABS_CLOSE"
            opened.pop()
        elif after_operand and (len(places) - count - len(opened)) % 2:
            kind = "BAR"
        else:
            kind = "ABS_OPEN"
            opened.append(place)
        tokens[place] = tokens[place]._replace(kind=kind)
