"""TeX's tokens to those of the grammar: layout goes, arguments get braces, letters join."""

from __future__ import annotations

import re
from collections.abc import Sequence

from symbayes.notes.page import vocabulary as v
from symbayes.notes.page.tokens import Stream, Token, Unreadable, spelled, tokenise

MAX_NESTING = 40
TOO_DEEP = f"it is nested more than {MAX_NESTING} deep"

OPENERS = ("OPEN", "GROUP", "ABS_OPEN")
CLOSERS = ("CLOSE", "END", "ABS_CLOSE")
# The kinds of token with which an operand can end.
ENDS = (
    *CLOSERS,
    "NUMBER",
    "LETTER",
    "WORD",
    "TEXT",
    "BANG",
    "PERCENT",
    "MARK",
    "INFINITY",
    "UNKNOWN",
    "DOTS",
    "STRING",
)

GRIDS = {"cases": "cases", "dcases": "cases", "vmatrix": "determinant"}
_PAIRS = {"<=": "<=", ">=": ">=", ":=": ":=", "=:": ":=", "==": "="}
_SUPERSCRIPTS = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789", strict=True))


def tidy(tokens: Sequence[Token]) -> list[Token]:
    return _Tidier(tokens, 0).run()


def _as(token: Token, kind: str, text: str | None = None) -> Token:
    return Token(token.text if text is None else text, token.start, token.end, kind)


def _is_name(word: str) -> bool:
    """Whether letters typed bare, before a bracket, are the name of a function or a law."""
    short_law = len(word) > 2 or word[0].isupper() and word[1].islower() or word in ("IG", "NB")
    known = word in v.FUNCTIONS or word in v.MOMENTS or word in ("Pr", "Prob")
    return known or short_law and bool(v.family_named(word))


def _word(token: Token, word: str) -> Token:
    if word in v.FUNCTIONS:
        return _as(token, "FUNCTION", v.FUNCTIONS[word])
    if word in ("Pr", "Prob", "pr"):
        return _as(token, "LETTER", "P")
    return _as(token, "LETTER" if len(word) == 1 else "WORD", word)


def _grid(tokens: list[Token]) -> list[Token]:
    """Cells parted by commas and rows by semicolons, without "if" and "otherwise"."""
    result: list[Token] = []
    for token in [*tokens, Token("", kind="ROW")]:
        if token.kind in ("CELL", "ROW"):
            while result and result[-1].kind in ("COMMA", "STOP", "SEMICOLON", "GAP"):
                result.pop()
            result.append(_as(token, "COMMA" if token.kind == "CELL" else "SEMICOLON", ";"))
        elif (
            token.kind not in ("TEXT", "WORD", "GAP")
            or result
            and result[-1].kind not in ("COMMA", "SEMICOLON")
        ):
            result.append(token)
    return result[:-1]


class _Tidier:
    def __init__(self, tokens: Sequence[Token], depth: int) -> None:
        if depth > MAX_NESTING:
            raise Unreadable(TOO_DEEP)
        self.stream, self.depth = Stream(tokens), depth
        self.out: list[Token] = []

    def run(self) -> list[Token]:
        for token in self.stream:
            self._read(token)
        return self.out

    def _inner(self, tokens: Sequence[Token]) -> list[Token]:
        return _Tidier(tokens, self.depth + 1).run()

    def _braced(self, at: Token, tokens: Sequence[Token]) -> None:
        last = tokens[-1] if tokens else at
        self.out += _as(at, "GROUP", "{"), *tokens, _as(last, "END", "}")

    def _operand(self) -> list[Token]:
        """An argument. Unbraced, it may be a command with its own arguments, as in x^\\frac12."""
        if self.stream.peek() == "{" or not self.stream.peek().startswith("\\"):
            return self._inner(self.stream.argument())
        one = _Tidier((), self.depth + 1)
        one.stream = self.stream
        one._read(self.stream.rest.pop())
        return one.out

    def _read(self, token: Token) -> None:
        text = token.text
        if text in v.SILENT or text in v.SIZES and self.stream.peek() not in ("|", r"\vert"):
            return
        if text in v.LETTERS:
            self.out.append(_as(token, "LETTER", v.LETTERS[text]))
        elif text in _SUPERSCRIPTS:
            self.stream.push([token._replace(text=part) for part in "^" + _SUPERSCRIPTS[text]])
        elif text.isalpha():
            self._letters(token)
        elif found := self._number(token):
            self.out.append(found)
        elif text == "{":
            self._group(token, self.stream.until("}"))
        elif text in "^_":
            self._script(token)
        elif text == "(" and self.stream.peek() == r"\#":
            self.stream.until(")")  # bookdown's label
        elif text in v.SYMBOLS:
            self._symbol(token)
        else:
            self._command(token)

    def _run(self, token: Token, pattern: str) -> Token:
        """`token` joined with the characters that follow it at once and match."""
        rest, parts, end = self.stream.rest, [token.text], token.end
        while rest and re.fullmatch(pattern, rest[-1].text):
            end = rest[-1].end
            parts.append(rest.pop().text)
        return Token("".join(parts), token.start, end)

    def _letters(self, token: Token) -> None:
        run = self._run(token, r"[a-zA-Zà-öø-ÿ]")
        word, called = run.text, self.stream.peek() in ("(", "[", r"\{", r"\left", "_")
        if len(word) > 3 or word in ("log", "exp", "ln") or called and word[1:] and _is_name(word):
            self.out.append(_word(run, word))
        else:
            self.out += (_as(run, "LETTER", letter) for letter in word)

    def _number(self, token: Token) -> Token | None:
        """Digits with their points and commas; `chains` decides what a bare comma is."""
        rest = self.stream.rest
        if not re.match(r"\.?[0-9]", token.text + (rest[-1].text if rest else "")):
            return None
        number = self._run(token, "[0-9]")
        while True:
            ahead = spelled(rest[:-8:-1])
            joint = re.match(r"(\.|\{,\}|\{\.\})[0-9]|(\\,)[0-9]{3}(?![0-9])", ahead)
            if not joint:
                return _as(number, "NUMBER")
            del rest[-(len(joint[1]) if joint[1] else 1) :]
            mark = joint[1].strip("{}") if joint[1] else ""
            number = self._run(number._replace(text=number.text + mark), "[0-9]")

    def _symbol(self, token: Token) -> None:
        kind, meaning = v.SYMBOLS[token.text]
        rest = self.stream.rest
        if rest and token.text + rest[-1].text in _PAIRS:
            token = token._replace(end=rest[-1].end)
            meaning = _PAIRS[token.text + rest.pop().text]
        elif kind == "STOP" and spelled(rest[-2:]) == "..":
            del rest[-2:]
            kind, meaning = "DOTS", "..."
        elif kind == "RELATION" and self.stream.peek() in ("_", "^"):
            rest.pop()
            self.stream.argument()
        self.out.append(_as(token, kind, meaning))

    def _group(self, token: Token, inside: list[Token]) -> None:
        first = Stream(inside)
        if first.skip(r"\rm") or first.skip(r"\sf") or first.skip(r"\cal"):
            return self._upright(token, first.until("}"))
        if first.skip(r"\bf"):
            return self._accent(token, "bold", self._inner(first.until("}")))
        tokens, depth = self._inner(inside), 0
        layout = first.peek() in (r"\color", r"\displaystyle", r"\textstyle")
        for part in tokens:
            depth += (part.kind in OPENERS) - (part.kind in CLOSERS)
            layout |= not depth and part.kind in ("RELATION", "CELL", "ROW")
        if any(part.kind == "INFIX" for part in tokens) or len(tokens) > 1 and not layout:
            return self._braced(token, tokens)
        self.out += tokens
        return None

    def _script(self, token: Token) -> None:
        if re.match("[0-9][0-9]", self.stream.peek() + spelled(self.stream.rest[-2:-1])):
            # TeX raises only the 1 of x^12, but the writer may have meant all of it.
            digits = self._run(self.stream.rest.pop(), "[0-9]")
            inside = [_as(digits, "DIGITS")]
        else:
            inside = self._operand()
        if token.text == "^":
            while inside and (inside[0].kind in ("MARK", "TIMES") or spelled(inside) in "+-"):
                self.out.append(_as(inside.pop(0), "MARK"))
        elif spelled(inside) in ("*", "+", "-"):
            inside = [_as(inside[0], "WORD")]
        if inside:
            self.out.append(_as(token, "SUP" if token.text == "^" else "SUB"))
            self._braced(token, inside)

    def _accent(self, token: Token, accent: str, inside: list[Token]) -> None:
        if spelled(inside) == "1":
            self.out.append(_as(token, "WORD", "indicator"))
        elif accent == "bold" and (len(inside) > 1 and all(t.kind == "LETTER" for t in inside)):
            self.out.append(_word(token, spelled(inside)))
        elif accent == "bold" and (not inside or inside[0].kind not in ("LETTER", "ACCENT")):
            self.out += inside
        else:
            self.out.append(_as(token, "ACCENT", accent))
            self._braced(token, inside)

    def _upright(self, token: Token, inside: list[Token]) -> None:
        word = "".join(part.text for part in inside if part.text not in v.SILENT)
        token = token._replace(end=inside[-1].end) if inside else token
        if word == "1" and token.text in (r"\mathbb", r"\mathds", r"\mathbbm"):
            self.out.append(_as(token, "WORD", "indicator"))
        elif v.CONNECTIVE.fullmatch(word) and len(word) > 1:
            self.out.append(_as(token, "TEXT", word))
        elif re.fullmatch(r"[^\W\d_][\w-]*", word) and "_" not in word:
            self.out.append(_word(token, word))
        else:
            self.out += self._inner(inside)

    def _text(self, token: Token, inside: list[Token]) -> None:
        text = spelled(inside)
        token = token._replace(end=inside[-1].end) if inside else token
        if token.text == r"\texttt" and text.isalpha():
            self.out.append(_as(token, "STRING", text))
        elif re.fullmatch(r"[^\W\d_][\w-]*", text) and not (
            text[1:] and v.CONNECTIVE.fullmatch(text)
        ):
            self.out.append(_word(token, text))
        elif re.fullmatch(r"[\d.,%\\\s=+]*", text):
            self.out += self._inner(inside)
        else:
            self.out.append(_as(token, "TEXT", text))

    def _delimiter(self, token: Token) -> None:
        side = {r"\left": "ABS_OPEN", r"\right": "ABS_CLOSE", r"\middle": "BAR"}.get(token.text)
        if self.stream.skip("|") or self.stream.skip(r"\vert"):
            self.out.append(_as(token, side or "PIPE", "|"))
        elif self.stream.skip(".") and side == "ABS_OPEN":
            self.out.append(_as(token, "BLANK", ""))

    def _begin(self, token: Token) -> None:
        name = spelled(self.stream.argument()).rstrip("*")
        braced = bool(self.out) and self.out[-1].kind in ("OPEN", "ABS_OPEN")
        if name in v.ROWS and not braced:
            if spelled(self.stream.rest[:-4:-1]) in ("[t]", "[b]", "[c]"):
                self.stream.optional()
            if name in ("array", "alignat", "alignedat"):
                self.stream.argument()
            return
        if braced and self.out[-1].text == r"\{":
            self.out.pop()
            name = "cases"
        if name == "array":
            self.stream.argument()
        inside, depth = [], 1
        for part in self.stream:
            if not (depth := depth + (part.text == r"\begin") - (part.text == r"\end")):
                break
            inside.append(part)
        end = (self.stream.argument() or [token])[-1]
        kind = GRIDS.get(name, "matrix" if name.endswith("matrix") or name == "array" else "")
        if kind:
            self.out += (
                _as(token, "OPEN", kind),
                *_grid(self._inner(inside)),
                _as(end, "CLOSE", kind),
            )
        else:
            self.out.append(_as(token, "UNKNOWN", rf"\begin{{{name}}}"))

    def _command(self, token: Token) -> None:
        text, stream, out = token.text, self.stream, self.out
        if text in v.FRACTIONS or text in v.BINOMIALS:
            out.append(_as(token, "OVER", "fraction" if text in v.FRACTIONS else "binomial"))
            self._braced(token, self._operand())
            self._braced(token, self._operand())
        elif text == r"\sqrt":
            out.append(_as(token, "OVER", "root"))
            self._braced(token, self._inner(stream.optional() or tokenise("2")))
            self._braced(token, self._operand())
        elif text in v.ACCENTS or text in v.BOLD:
            self._accent(token, v.ACCENTS.get(text, "bold"), self._operand())
        elif text in v.UPRIGHT:
            stream.skip("*")
            self._upright(token, stream.argument())
        elif text in v.TEXT:
            self._text(token, stream.argument())
        elif text[1:] in v.FUNCTIONS:
            out.append(_word(token, text[1:]))
        elif text in (r"\left", r"\right", r"\middle") or text in v.SIZES:
            self._delimiter(token)
        elif text in (r"\\", r"\cr", r"\newline"):
            if re.match(r"\[-?[0-9.]", spelled(stream.rest[:-4:-1])):
                stream.optional()
            out.append(_as(token, "ROW"))
        elif text in (r"\intertext", r"\shortintertext"):
            out += _as(token, "PROSE", spelled(stream.argument())), _as(token, "ROW")
        elif text == r"\begin":
            self._begin(token)
        elif text == r"\end":
            stream.argument()
        elif text in (r"\iint", r"\iiint"):
            out += [_as(token, "BIG", "integral")] * text.count("i")
        elif text == r"\not":
            out.append(_as(token, "RELATION", "other"))
            stream.argument()
        elif text in (r"\xrightarrow", r"\xlongequal"):
            out.append(_as(token, "RELATION", "->" if "arrow" in text else "="))
            stream.argument()
        else:
            self._decoration(token)

    def _decoration(self, token: Token) -> None:
        text, stream = token.text, self.stream
        if text in (r"\overset", r"\stackrel", r"\underset"):
            remark, inside = spelled(stream.argument()), self._operand()
            if spelled(inside) == "=" and re.search(r"def|Delta|triangle", remark):
                inside = [_as(inside[0], "RELATION", ":=")]
            elif spelled(inside) in "=~" and re.search(r"^[!?d.]$|set|approx|cdot|{d}", remark):
                inside = [_as(token, "RELATION", "other")]
            self.out += inside
        elif text in (r"\underbrace", r"\overbrace"):
            inside = self._operand()
            if stream.skip("_") or stream.skip("^"):
                self._operand()
            self._braced(token, inside)
        elif text in v.DROPPED or text in v.WRAPPERS:
            stream.skip("*")
            slides = spelled(stream.optional("<", ">") or ())
            if text in v.DROPPED:
                stream.optional()
                stream.argument()
            if text in v.WRAPPERS and stream.skip("{"):
                inside = self._inner(stream.until("}"))
                if text == r"\alt":
                    stream.argument()
                if text == r"\only" == stream.peek() and not slides.endswith("-"):
                    return  # a later slide shows something else in its place
                if stream.peek() == "^":
                    self._braced(token, inside)
                else:
                    self.out += inside
        elif text != "\\":
            self.out.append(_as(token, "UNKNOWN"))
