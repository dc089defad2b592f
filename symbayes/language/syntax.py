"""Text to statements over raw terms, in which no name has been looked up yet."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from symbayes.errors import ModelError, suggestion
from symbayes.terms import tree as t
from symbayes.terms.functions import both
from symbayes.terms.loops import closed
from symbayes.terms.tree import Call, Sym, Term

MAX_STATEMENTS = 2000
MAX_NESTING = 60
TOO_DEEP = f"an expression may be nested at most {MAX_NESTING} deep, in operations and brackets"
MAX_DIGITS = 4000
OPERATORS = {"≤": "<=", "≥": ">=", "≠": "!="}
KEYWORDS = ("observe", "assume")
CLOSERS = {"(": ")", "[": "]", "{": "}"}

Loop = tuple[Sym, t.Range]


@dataclass(frozen=True)
class Statement:
    kind: str  # random, definition, numbers, file, observation, summaries, assumption or claim
    line: int
    terms: tuple[Term, ...]
    name: str = ""
    indices: tuple[str, ...] = ()
    loops: tuple[Loop, ...] = ()
    observed: bool = False

    def closed(self, kind: str) -> Term:
        """Its term under its loops."""
        return closed(kind, self.loops, self.terms[0])

    def with_ends(self, change: Callable[[Term], Term]) -> Statement:
        loops = ((i, t.Range(change(ends.low), change(ends.high))) for i, ends in self.loops)
        return replace(self, loops=tuple(loops))


class _Brackets:
    """Lets a statement run over several lines inside brackets, and names an unclosed one.

    It refuses a text that is past the limits before all of it is read.
    """

    always_accept = ("_BREAK",)

    def process(self, tokens: Iterator[Token]) -> Iterator[Token]:
        opened: list[Token] = []
        count, last = 0, "_BREAK"
        try:
            for token in tokens:
                count += not opened and last == "_BREAK" != token.type
                last = token.type
                if count > MAX_STATEMENTS:
                    raise ModelError(f"a model has at most {MAX_STATEMENTS} statements", token.line)
                if len(opened) > MAX_NESTING:
                    raise ModelError(TOO_DEEP, token.line)
                if token in CLOSERS:
                    opened.append(token)
                elif token in CLOSERS.values() and opened:
                    opened.pop()
                if not (opened and token == "\n"):
                    yield token
        except UnexpectedToken as error:
            if not opened or error.token != "~" and error.line == opened[-1].line:
                raise
        if opened:
            raise ModelError(f"this '{opened[-1]}' is never closed", opened[-1].line)


class _Build(Transformer[Token, Any]):
    """Raw terms use calls named `=`, `|`, `{}` and `@` for what only the syntax has."""

    def number(self, parts: list[Token]) -> Term:
        (digits,) = parts
        exponent = digits.lower().partition("e")[2]
        if len(digits) > MAX_DIGITS or abs(int(exponent or 0)) > MAX_DIGITS:
            raise ModelError(f"a number may have at most {MAX_DIGITS} digits", digits.line)
        return t.Num(Fraction(str(digits)), None if digits.isdigit() else str(digits))

    def string(self, parts: list[Token]) -> Term:
        return t.Text(re.sub(r'\\(["\\])', r"\1", parts[0][1:-1]))

    def name(self, parts: list[Token]) -> Term:
        return {"PI": t.PI, "inf": t.INF}.get(parts[0], Sym(str(parts[0])))

    def bracket(self, parts: list[Term]) -> Term:
        return t.Bracket(parts[0])

    def array(self, parts: list[Any]) -> Term:
        return t.Array(parts[0] or ())

    def table(self, pairs: list[tuple[Term, Term]]) -> Term:
        return Call("{}", tuple(t.Array(column) for column in zip(*pairs, strict=True)))

    def keyword(self, parts: list[Any]) -> Term:
        return Call("=", (t.Text(str(parts[0])), parts[1]))

    def arguments(self, parts: list[Any]) -> tuple[Term, ...]:
        return (*parts[0], Call("|", parts[1])) if parts[1] else parts[0]

    def call(self, parts: list[Any]) -> Term:
        return Call(str(parts[0]), parts[1] or ())

    def index(self, parts: list[Any]) -> Term:
        return parts[0].at(*parts[1])

    def factorial(self, parts: list[Term]) -> Term:
        return Call("factorial", tuple(parts))

    def binder(self, parts: list[Any]) -> Term:
        kind, body, *loops = parts
        return closed(str(kind), tuple(loops), body)

    def binder_over(self, parts: list[Any]) -> Term:
        kind, body, var, domain = parts
        named = t.Const(domain.name) if isinstance(domain, Sym) else domain
        return t.Bind(str(kind), Sym(str(var)), named, body)

    def derivative(self, parts: list[Any]) -> Term:
        kind, body, var, at = parts
        if kind != "derivative":
            raise ModelError("only derivative(f for x at c) takes 'at'", kind.line)
        return t.Derivative(body, Sym(str(var)), at)

    def power(self, parts: list[Term]) -> Term:
        return t.Pow(*parts)

    def minus(self, parts: list[Term]) -> Term:
        return t.Neg(parts[1])

    def plus(self, parts: list[Term]) -> Term:
        return parts[1]

    def product(self, parts: list[Any]) -> Term:
        factors = [parts[0]]
        for sign, factor in zip(parts[1::2], parts[2::2], strict=True):
            if sign == "/":
                factors = [t.Div(_product(factors), factor)]
            elif sign == "@":
                last = factors.pop()
                chain = last.args if isinstance(last, Call) and last.name == "@" else (last,)
                factors.append(Call("@", (*chain, factor)))
            else:
                factors.append(factor)
        return _product(factors)

    def sum(self, parts: list[Any]) -> Term:
        rest = zip(parts[1::2], parts[2::2], strict=True)
        return t.Add((parts[0], *(part if sign == "+" else t.Neg(part) for sign, part in rest)))

    def comparison(self, parts: list[Any]) -> Term:
        links = zip(parts[0::2], parts[1::2], parts[2::2], strict=False)
        return both(*(t.Rel(OPERATORS.get(op, str(op)), left, right) for left, op, right in links))

    def negated(self, parts: list[Term]) -> Term:
        return Call("not", tuple(parts))

    def conjunction(self, parts: list[Term]) -> Term:
        return Call("and", tuple(parts))

    def disjunction(self, parts: list[Term]) -> Term:
        return Call("or", tuple(parts))

    def choice(self, parts: list[Term]) -> Term:
        return Call("if", (parts[1], parts[0], parts[2]))

    def loop(self, parts: list[Any]) -> Loop:
        return Sym(str(parts[0])), t.Range(parts[1], parts[2])

    def source(self, parts: list[Any]) -> tuple[Term, ...]:
        return tuple(self.string([part]) for part in parts if part)

    def _assignment(self, kind: str, parts: list[Any]) -> Statement:
        (name, indices), value, loops = parts
        return Statement(
            kind, name.line, (value,), str(name), tuple(map(str, indices or ())), loops
        )

    def random(self, parts: list[Any]) -> Statement:
        return self._assignment("random", parts)

    def definition(self, parts: list[Any]) -> Statement:
        return self._assignment("definition", parts)

    def numbers(self, parts: list[Any]) -> Statement:
        target, written = parts
        return self._assignment("numbers", [target, t.Text(str(written)), ()])

    def observed_numbers(self, parts: list[Any]) -> Statement:
        return replace(self.numbers([(parts[1], None), parts[2]]), observed=True)

    def file(self, parts: list[Any]) -> Statement:
        return Statement("file", parts[0].line, parts[1], str(parts[0]))

    def observation(self, parts: list[Any]) -> Statement:
        return Statement("observation", parts[0].line, tuple(parts[1:-1]), loops=parts[-1])

    def observed_value(self, parts: list[Any]) -> Statement:
        return Statement("observation", parts[0].line, (t.equal(Sym(str(parts[1])), parts[2]),))

    def observed_file(self, parts: list[Any]) -> Statement:
        return Statement("file", parts[0].line, parts[2], str(parts[1]), observed=True)

    def summaries(self, parts: list[Any]) -> Statement:
        return Statement("summaries", parts[0].line, tuple(parts[2:]), str(parts[1]), observed=True)

    def assumption(self, parts: list[Any]) -> Statement:
        return Statement("assumption", parts[0].line, tuple(parts[1:-1]), loops=parts[-1])

    def claim(self, parts: list[Any]) -> Statement:
        return Statement("claim", parts[0].line, (parts[1],))

    model = formula = items = pair = loops = names = target = tuple


def _product(factors: list[Term]) -> Term:
    return t.Mul(tuple(factors)) if len(factors) > 1 else factors[0]


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    options: dict[str, Any] = {"transformer": _Build(), "postlex": _Brackets()}
    return Lark(grammar, parser="lalr", start=["model", "formula"], **options)


def _parse(text: str, start: str) -> Any:
    try:
        return _parser().parse(text, start)
    except UnexpectedCharacters as error:
        raise ModelError(f"syntax error: unexpected {error.char!r}", error.line) from None
    except UnexpectedToken as error:
        first = text.split("\n")[(error.line or 1) - 1].split()[:1]
        hint = suggestion(first[0], KEYWORDS) if first and first[0] not in KEYWORDS else ""
        raise ModelError(f"syntax error: {_trouble(error)}{hint}", error.line) from None


def _trouble(error: UnexpectedToken) -> str:
    found = error.token
    if found.type in ("$END", "_BREAK"):
        if "TILDE" in error.expected:
            return "expected '~' and a distribution, or '=' and a value"
        return "the line ends too soon"
    if found.type in ("NAME", "NUMBER", "LPAR") and "TIMES" in error.expected:
        return f"unexpected '{found}'; is a '*' or a comma missing before it?"
    if found == "=" and "COMPARE" in error.expected:
        return "unexpected '='; a condition is written with '=='"
    if found == ":":
        return "unexpected ':'; a range is written 1..n"
    if found == "|" and "TILDE" in error.expected:
        return "unexpected '|'; write 'y ~ Family(theta)', whose arguments say what y depends on"
    return f"unexpected '{found}'"


def _shallow(term: Term, line: int | None) -> Term:
    if term.deeper_than(MAX_NESTING):
        raise ModelError(TOO_DEEP, line)
    return term


def statements(text: str) -> tuple[Statement, ...]:
    found = _parse(text, "model")
    for statement in found:
        _shallow(t.Array((*statement.terms, *(r for _, r in statement.loops))), statement.line)
    return found


def formula(text: str) -> Term:
    try:
        return _shallow(_parse(text, "formula")[0], None)
    except ModelError as error:
        raise ModelError(f"in '{text[:80]}': {error.cause}") from None
