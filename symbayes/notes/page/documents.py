"""A file as a run of passages: maths, prose, headings and the comments that steer the check."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from json.decoder import scanstring  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from pathlib import Path
from typing import Any, TypeVar

from symbayes.errors import ModelError
from symbayes.notes.page.tokens import (
    DEFINERS,
    Macros,
    Stream,
    Token,
    Unreadable,
    defined,
    expand,
    spelled,
    tokenise,
)

MARKDOWN = (".md", ".markdown", ".qmd", ".rmd", ".ipynb")
TEX = (".tex", ".sty", ".ltx", ".rnw")
MAX_BYTES = 50_000_000
WINDOWS = (100, 600, 4000)  # characters in which a macro's definition or argument is looked for
MAX_FILES = 500  # that one document takes in

Taken = TypeVar("Taken")

_DISPLAYS = (
    "equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|dmath|empheq|IEEEeqnarray"
)
_VERBATIM = "verbatim|Verbatim|lstlisting|minted|comment|tikzpicture|alltt|Sinput|Soutput"
_BEGIN = re.compile(rf"\\begin\s*\{{((?:({_DISPLAYS}|math)|{_VERBATIM})\*?)\}}")
_COMMAND = r"\\[a-zA-Z]+|\\.|\$\$?"
_TEX_MARK = re.compile(rf"{_COMMAND}|%[^\n]*|^<<[^\n]*>>=", re.MULTILINE)
_INCLUDED = r"(?:\{\{< *include|(?:in.header|before.body):)\s+(?:- +)?[\"']?([\w./-]+)"
_MARKDOWN_MARK = re.compile(rf"{_COMMAND}|<!--|`+|{_INCLUDED}|\n")
_TEXT_MARK = re.compile(rf"{_COMMAND}|% *symbayes:[^\n]*")
# To the next $, past those in \text{...}, within a paragraph.
_INLINE = re.compile(r"((?:\\(?:text|mbox)\{[^{}]*\}|\\.|[^$\\\n]|\n(?![ \t]*\n))++)\$", re.DOTALL)
_DIRECTIVE = re.compile(r"%*\s*symbayes:(.*)", re.DOTALL)
_HEADINGS = (r"\part", r"\chapter", r"\section", r"\subsection", r"\subsubsection")
_INPUTS = {r"\input": ".tex", r"\include": ".tex", r"\subfile": ".tex", r"\usepackage": ".sty"}
TAKES_IN = re.compile(r"\\(input|include|subfile)\b|\{\{< *include|child *=")
_NAMED = re.compile(r"\s*(?:\[[^\]]{0,200}\])?\{([^{}]{0,500})\}| +([\w./-]+)")
# Fences that hold prose in bookdown and MyST.
_PROSE_FENCE = re.compile(
    r"\{(=?(la)?tex|block2?|theorem|lemma|corollary|proposition|definition|example|exercise"
    r"|proof|remark|solution|note|tip|admonition|prf:\w+)\b"
)


@dataclass(frozen=True)
class Passage:
    """`kind` is display, inline, prose, heading or comment. Maths has its macros written out."""

    kind: str
    text: str
    file: str
    lines: Sequence[int]  # in the file, of each line of the text
    tokens: Sequence[Token] = ()
    trouble: str = ""  # why there are no tokens


def read(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ModelError(f"a document has at most {MAX_BYTES:,} bytes", file=str(path))
        # Only the maths matters, so a Latin-1 accent in the prose does no harm.
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise ModelError(error.strerror or "cannot be read", file=str(path)) from None
    if "\0" in text:
        raise ModelError("this is not UTF-8 text; save it as UTF-8", file=str(path))
    return text


def passages(path: Path, text: str, root: Path, preambles: Sequence[Path] = ()) -> list[Passage]:
    """What `path` says, with the files that it takes in from under `root`."""
    project = _Project(root.resolve(), path.parent)
    for other in (*preambles, *_companions(path, text, project.root)):
        list(_Scanner(other, read(other).partition(r"\begin{document}")[0], project).scan())
    project.seen.clear()
    return list(_Scanner(path, text, project).scan())


def _companions(path: Path, text: str, root: Path) -> list[Path]:
    """The file that holds the macros of a chapter which has no preamble of its own."""
    suffix, whole = path.suffix.lower(), path.resolve()
    if suffix == ".tex" and r"\documentclass" not in text:
        folders = [folder for folder in whole.parents[:2] if folder.is_relative_to(root)]
        near = [main for one in folders for main in _mains(one, one.stat().st_mtime_ns, root)]
    else:
        near = [path.with_name("index" + path.suffix)] * (suffix in (".rmd", ".qmd"))
    texts = {other: _inside(other, root) for other in near if other.resolve() != whole}
    found = [other for other in texts if texts[other]]
    named = re.compile(rf"[{{/]{re.escape(path.stem)}[.}}]")
    return sorted(found, key=lambda other: not named.search(texts[other]))[:1]


@lru_cache(maxsize=64)
def _mains(folder: Path, _changed: int, root: Path) -> list[Path]:
    """The whole documents in a folder, which each of its chapters asks for."""
    return [
        file for file in sorted(folder.glob("*.tex")) if r"\documentclass" in _inside(file, root)
    ]


def _inside(file: Path, root: Path) -> str:
    """The text of a file under `root`, or nothing: a fault is reported where it is checked."""
    try:
        return read(file) if file.is_file() and file.resolve().is_relative_to(root) else ""
    except ModelError:
        return ""


@dataclass
class _Project:
    root: Path
    home: Path  # TeX looks for files beside the main one
    macros: Macros = field(default_factory=dict)
    seen: set[Path] = field(default_factory=set)


def _notebook(text: str, file: str) -> tuple[str, list[int]]:
    """The Markdown cells as one text, and the line of the file that holds each of its lines."""

    class Placed(str):
        line: int

    offset, line = 0, 1

    def string(source: str, start: int, strict: bool) -> tuple[str, int]:
        nonlocal offset, line
        value, end = scanstring(source, start, strict)
        offset, line = start, line + source.count("\n", offset, start)
        placed = Placed(value)
        placed.line = line
        return placed, end

    decoder: Any = json.JSONDecoder()
    decoder.parse_string = string
    decoder.scan_once = py_make_scanner(decoder)
    parts, lines = [], [1]
    try:
        for cell in decoder.decode(text)["cells"]:
            source = cell["source"] if cell["cell_type"] == "markdown" else []
            for part in source if isinstance(source, list) else [source]:
                lines[-1:] = [part.line] * (part.count("\n") + 1)
                parts.append(part)
            lines += lines[-1:] * 2
            parts.append("\n\n")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ModelError("this is not a Jupyter notebook of format 4", file=file) from None
    return "".join(parts), lines


class _Scanner:
    def __init__(self, path: Path, text: str, project: _Project) -> None:
        self.path, self.project = path, project
        self.markdown, self.tex = (path.suffix.lower() in kind for kind in (MARKDOWN, TEX))
        self.lines: Sequence[int] = range(1, text.count("\n") + 2)
        if path.suffix.lower() == ".ipynb":
            text, self.lines = _notebook(text, str(path))
        self.text = text
        self.offset = self.row = 0  # how far lines have been counted
        self.absent: set[str] = set()  # closers that the rest of the text lacks
        project.seen.add(path.resolve())

    def scan(self) -> Iterator[Passage]:
        marks = _MARKDOWN_MARK if self.markdown else _TEX_MARK if self.tex else _TEXT_MARK
        at, found = self._block(0)
        yield from found
        prose = at
        while mark := marks.search(self.text, at):
            at, found = self._at(mark)
            if found or at > mark.end() or mark[0][0] == "%":
                if (before := self.text[prose : mark.start()]).strip():
                    yield Passage("prose", before, str(self.path), ())
                yield from found
                prose = at
        yield Passage("prose", self.text[prose:], str(self.path), ())

    def _at(self, mark: re.Match[str]) -> tuple[int, list[Passage]]:
        """Where to go on after a mark, and the passages that it opens."""
        word, (start, end) = mark[0], mark.span()
        if word == "\n":
            return self._block(end)
        if word[0] == "%":
            return end, self._comment(start, end)
        if word == "<!--":
            stop, after = self._closed(end, "-->")
            return after, self._comment(end, stop)
        if word[0] == "`":
            stop, after = self._closed(end, word)
            return end if "\n\n" in self.text[end:stop] else after, []
        if word.startswith("<<"):
            return self._closed(end, r"\n@")[1], []
        if mark.lastindex:
            return end, self._input(mark[1], "")
        if word == "$":
            return self._dollar(end)
        if word in ("$$", r"\[", r"\("):
            closer = {"$$": r"\$\$", r"\[": r"(?<!\\)\\\]", r"\(": r"\\\)"}[word]
            stop, after = self._closed(end, closer)
            return after, self._maths("inline" if word == r"\(" else "display", end, stop)
        if begun := _BEGIN.match(self.text, start):
            return self._environment(begun, begun.end())
        return self._command(word, start, end)

    def _command(self, word: str, start: int, end: int) -> tuple[int, list[Passage]]:
        if word in DEFINERS:
            new, after = self._taken(end, lambda ahead: defined(word, ahead, self.project.macros))
            self.project.macros |= new
            return after, []
        if word in _HEADINGS:
            return end, [self._passage("heading", start, end)]
        if word == r"\iffalse":
            return self._closed(end, r"\\(fi|else)\b")[1], []
        if word in (r"\verb", r"\lstinline"):
            return self._closed(end + 1, re.escape(self.text[end : end + 1]) + r"|\n")[1], []
        if word in (r"\url", r"\href", *_INPUTS) and (named := _NAMED.match(self.text, end)):
            names = (named[1] or named[2] or "").split(",") if word in _INPUTS else []
            return named.end(), [p for n in names for p in self._input(n.strip(), _INPUTS[word])]
        if word == r"\end" and self.tex and self.text.startswith("{document}", end):
            return len(self.text), []
        # A macro may open a display, or wrap its argument in one.
        macro = self.project.macros.get(word)
        body = spelled(macro.body[:40]).strip() if macro else ""
        begun = _BEGIN.match(body)
        if macro and macro.arguments == 1 and (begun and begun[2] or body[:2] in (r"\[", "$$")):
            if inside := self._taken(end, Stream.argument)[0]:
                stop = end + inside[-1].end
                return stop, self._maths("display", end + inside[0].start, stop)
        elif macro and begun and not macro.arguments:
            return self._environment(begun, end)
        return end, []

    def _taken(self, start: int, take: Callable[[Stream], Taken]) -> tuple[Taken, int]:
        """What `take` reads from the tokens at `start`, and where it stops."""
        for size in WINDOWS:
            taken = take(stream := Stream(tokenise(self.text[start : start + size])))
            if len(stream.rest) > 1:  # the last token may have been cut
                break
        return taken, start + (stream.rest[-1].start if stream.rest else size)

    def _environment(self, begun: re.Match[str], start: int) -> tuple[int, list[Passage]]:
        ending = rf"\end{{{begun[1]}}}"
        short = [n for n, m in self.project.macros.items() if ending in spelled(m.body[:20])]
        closers = [re.escape(ending), *(re.escape(name) + "(?![a-zA-Z])" for name in short)]
        stop, after = self._closed(start, "|".join(closers))
        if begun[2] in ("alignat", "IEEEeqnarray", "empheq"):
            start = max(start, self.text.find("}", start, stop) + 1)
        return after, self._maths("display", start, stop) if begun[2] else []

    def _dollar(self, start: int) -> tuple[int, list[Passage]]:
        found = _INLINE.match(self.text, start)
        if found and not self.tex:
            # A price: pandoc's rule, but only where a digit makes it likely.
            follows = self.text[found.end() : found.end() + 1]
            if (
                follows.isdigit()
                or found[1][0].isdigit()
                and found[1][-1].isspace()
                and "=" not in found[1]
            ):
                found = None
        return (found.end(), self._maths("inline", *found.span(1))) if found else (start, [])

    @cached_property
    def _blocks(self) -> dict[int, Any]:
        """Markdown's code blocks and headings, by the line on which each starts."""
        from markdown_it import MarkdownIt

        blocks = MarkdownIt().disable(["inline", "html_block", "lheading"]).parse(self.text)
        kinds = ("fence", "code_block", "heading_open")
        return {block.map[0]: block for block in blocks if block.map and block.type in kinds}

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text)), len(self.text) + 1]

    def _block(self, start: int) -> tuple[int, list[Passage]]:
        block = self._blocks.get(self._row(start)) if self.markdown else None
        if block is None:
            return start, []
        first, last = block.map
        if block.type == "heading_open":
            return start, [self._passage("heading", start, start)]
        inside, end = self._starts[first + 1] - 1, self._starts[last] - 1
        if _PROSE_FENCE.match(block.info):
            return inside, []
        if block.info.strip() in ("math", "{math}"):
            return end, self._maths("display", inside, max(inside, self._starts[last - 1] - 1))
        if block.type == "code_block" and block.content.startswith(("$$", "\\")):
            return start, []  # indented maths
        child = re.search(r"child *= *[\"']([^\"']+)", block.info)
        return end, self._input(child[1], "") if child else []

    def _closed(self, start: int, closer: str) -> tuple[int, int]:
        """Where a closer starts and ends; if there is none, the end of the paragraph."""
        for pattern in (closer, r"\n[ \t]*\n"):
            if pattern not in self.absent:
                if found := re.compile(pattern).search(self.text, start):
                    return found.span()
                self.absent.add(pattern)
        return len(self.text), len(self.text)

    def _row(self, offset: int) -> int:
        if offset < self.offset:
            self.row -= self.text.count("\n", offset, self.offset)
        self.offset, self.row = offset, self.row + self.text.count("\n", self.offset, offset)
        return self.row

    def _passage(self, kind: str, start: int, stop: int, text: str = "", **more: Any) -> Passage:
        lines = self.lines[self._row(start) : self._row(stop) + 1]
        return Passage(kind, text, str(self.path), lines, **more)

    def _comment(self, start: int, stop: int) -> list[Passage]:
        found = _DIRECTIVE.match(self.text[start:stop])
        return [self._passage("comment", start, stop, found[1].strip())] if found else []

    def _maths(self, kind: str, start: int, stop: int) -> list[Passage]:
        text = self.text[start:stop]
        comments = [
            passage
            for found in re.finditer("% *symbayes:[^\n]*", text)
            for passage in self._comment(start + found.start(), start + found.end())
        ]
        if self.markdown:
            text = re.sub(r"(?<=[0-9])%", r"\\%", text)
            if self.text[self._starts[self._row(start)] : start].lstrip().startswith(">"):
                text = re.sub(r"\n *>", "\n", text)
        try:
            more: dict[str, Any] = {"tokens": expand(tokenise(text), self.project.macros)}
        except Unreadable as trouble:
            more = {"trouble": str(trouble)}
        return [*comments, self._passage(kind, start, stop, text, **more)]

    def _input(self, name: str, suffix: str) -> list[Passage]:
        project = self.project
        for folder in (project.home, self.path.parent):
            for path in (folder / (name + suffix), folder / name):
                try:
                    if not path.is_file() or not path.resolve().is_relative_to(project.root):
                        continue
                except OSError:
                    continue
                if path.resolve() in project.seen or len(project.seen) > MAX_FILES:
                    return []
                found = list(_Scanner(path, read(path), project).scan())
                return found if suffix != ".sty" else []
        return []
