"""LaTeX as tokens that know their place, and the expansion of a document's macros."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

MAX_EXPANSION = 20_000  # tokens that macros may add to one formula

_TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|%[^\n]*|\s+|#[1-9]|.", re.DOTALL)


class Unreadable(Exception):
    """Notation that cannot be given a meaning. Its text says why."""


class Token(NamedTuple):
    """`start` and `end` are offsets in the formula; what a macro gives has the macro's place."""

    text: str
    start: int = 0
    end: int = 0
    kind: str = ""


def tokenise(text: str) -> list[Token]:
    return [
        Token(" " if found[0].isspace() else found[0], *found.span())
        for found in _TOKEN.finditer(text)
        if found[0][0] != "%"
    ]


class Stream:
    """Tokens to take from the front, as TeX takes a command's arguments."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.rest = list(reversed(tokens))

    def __iter__(self) -> Iterator[Token]:
        while self.rest:
            yield self.rest.pop()

    def push(self, tokens: Sequence[Token]) -> None:
        self.rest.extend(reversed(tokens))

    def peek(self) -> str:
        """The next text that is not a space."""
        while self.rest and self.rest[-1].text == " ":
            self.rest.pop()
        return self.rest[-1].text if self.rest else ""

    def skip(self, text: str) -> bool:
        found = self.peek() == text
        if found:
            self.rest.pop()
        return found

    def until(self, closer: str) -> list[Token]:
        """Up to `closer` outside braces, which is dropped."""
        taken, depth = [], 0
        for token in self:
            if token.text == closer and not depth:
                break
            depth += (token.text == "{") - (token.text == "}")
            taken.append(token)
        return taken

    def argument(self) -> list[Token]:
        if self.skip("{"):
            return self.until("}")
        return [self.rest.pop()] if self.peek() not in ("", "}") else []

    def optional(self, opener: str = "[", closer: str = "]") -> list[Token] | None:
        return self.until(closer) if self.skip(opener) else None


def spelled(tokens: Sequence[Token]) -> str:
    return "".join(token.text for token in tokens)


@dataclass(frozen=True)
class Macro:
    body: tuple[Token, ...]
    arguments: int = 0
    default: tuple[Token, ...] | None = None  # of an optional first argument


Macros = dict[str, Macro]

DEFINERS = frozenset(
    rf"\{name}"
    for name in (
        *("newcommand", "renewcommand", "providecommand", "DeclareRobustCommand", "newcommandx"),
        *("def", "gdef", "let", "DeclareMathOperator", "DeclarePairedDelimiter"),
    )
)


def defined(definer: str, stream: Stream, macros: Macros) -> Macros:
    """The macro, if any, that the tokens after `\\newcommand` or its like add to `macros`."""
    stream.skip("*")
    name = spelled(stream.argument()).strip()
    if definer == r"\let":
        stream.skip("=")
        meaning = stream.argument()
        macro = macros.get(spelled(meaning), Macro(tuple(meaning)))
    elif definer == r"\DeclareMathOperator":
        macro = Macro((Token(r"\operatorname"), Token("{"), *stream.argument(), Token("}")))
    elif definer == r"\DeclarePairedDelimiter":
        opener, closer = stream.argument(), stream.argument()
        macro = Macro((Token(r"\left"), *opener, Token("#1"), Token(r"\right"), *closer), 1)
    elif definer.endswith("def"):
        parameters = sum(token.text[0] == "#" for token in stream.until("{"))
        macro = Macro(tuple(stream.until("}")), parameters)
    else:
        count, default = spelled(stream.optional() or ()).strip(), stream.optional()
        arguments = int(count) if re.fullmatch("[0-9]", count) else 0
        macro = Macro(tuple(stream.argument()), arguments, default and tuple(default))  # type: ignore[arg-type]
    usable = name.startswith("\\") and all(token.text != name for token in macro.body)
    return {name: macro} if usable else {}


def expand(tokens: Sequence[Token], macros: Macros) -> list[Token]:
    """The tokens with macros written out. Definitions among them are added to `macros`."""
    stream, result, budget = Stream(tokens), [], MAX_EXPANSION
    for token in stream:
        if token.text in DEFINERS:
            macros |= defined(token.text, stream, macros)
        elif macro := macros.get(token.text):
            arguments: list[Sequence[Token]] = []
            if macro.default is not None:
                given = stream.optional()
                arguments.append(macro.default if given is None else given)
            elif macro.arguments:
                stream.skip("*")
            arguments += (stream.argument() for _ in range(macro.arguments - len(arguments)))
            filled = {f"#{number}": value for number, value in enumerate(arguments, 1)}
            for part in reversed(macro.body):
                written = filled.get(part.text, [token._replace(text=part.text)])
                budget -= len(written) + 1
                if budget < 0:
                    raise Unreadable(f"the macro {token.text} expands without end")
                stream.push(written)
        else:
            result.append(token)
    return result
