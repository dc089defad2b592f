"""The width of a formula on the page, and the lines that a long one is broken into."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from symbayes.terms.text import ATOM

# Widths in ems, after Computer Modern and a little generous.
WIDTHS = {
    token: size
    for tokens, size in {
        r"\left \right \biggl \biggr \bigg \, , ; . ! '": 0.25,
        r"( ) [ ] | \lvert \rvert \lfloor \rfloor \; i j l t": 0.39,
        r"m w \Gamma \Phi \top \sqrt": 0.85,
        r"\quad \infty": 1.0,
        r"+ - \times \cdot \land \lor \dots \int \log \exp \sin \cos \det": 1.25,
        r"= < > \le \ge \ne \in \sim \approx \propto \succ": 1.35,
        r"\max \min \sum \prod \qquad": 1.9,
        r"\bar \hat \tilde \mathbb \mathbf \mathcal \displaystyle \textstyle": 0.0,
    }.items()
    for token in tokens.split()
}
WORDS = (r"\text", r"\texttt", r"\mathrm", r"\operatorname")
SCRIPT, INDENT = 0.72, 2.5
TOKEN = re.compile(r"\\(?:begin|end)\{\w+\}|\\[a-zA-Z]+|\\.|\S")


@dataclass(frozen=True)
class Piece:
    """`glue` joins it to the piece before; `opener` replaces that where it may begin a line."""

    box: Box
    glue: str = ""
    opener: str | None = None


@dataclass(frozen=True)
class Box:
    """A formula on one line, how tightly it binds, and what it falls into if that is too long.

    The first piece has no glue.
    """

    tex: str
    level: int = ATOM
    pieces: tuple[Piece, ...] = ()


def joined(pieces: list[Piece], level: int = ATOM) -> Box:
    return Box("".join(piece.glue + piece.box.tex for piece in pieces), level, tuple(pieces))


@lru_cache(maxsize=4096)
def width(tex: str) -> float:
    """An estimate in ems, for display style."""
    return _row(TOKEN.findall(tex)[::-1], script=False)


def _row(tokens: list[str], script: bool) -> float:
    """Consumes the tokens, which are reversed, to the end of their group."""
    widest = total = 0.0
    while tokens and (token := tokens[-1]) != "}" and not token.startswith(r"\end"):
        if token == "\\\\":
            widest, total = max(widest, total), 0.0
        size, scripts = _item(tokens, script), 0.0
        while tokens and tokens[-1] in "^_":
            tokens.pop()
            scripts = max(scripts, SCRIPT * _item(tokens, script=True))
        stacked = token in (r"\sum", r"\prod", r"\max", r"\min") and not script
        total += max(size, scripts + 0.3) if stacked else size + scripts
    del tokens[-1:]
    return max(widest, total)


def _item(tokens: list[str], script: bool) -> float:
    token = tokens.pop() if tokens else ""
    if token == "{":
        return _row(tokens, script)
    if token.startswith(r"\begin"):
        return _row(tokens, script) + 2
    if token in (r"\frac", r"\tfrac", r"\binom"):
        around = 1.5 if token == r"\binom" else 0.3
        return max(_item(tokens, script), _item(tokens, script)) + around
    if token in WORDS:
        return _item(tokens, script) + 0.1
    size = WIDTHS.get(token, 0.8 if token.isupper() else 0.6 if len(token) > 1 else 0.52)
    return min(size, 1.1) if script else size


def broken(box: Box, room: float) -> list[str]:
    """Lines of at most `room` ems where that can be done. Those after the first are indented."""
    if width(box.tex) <= room:
        return [box.tex]
    # Parts stay whole unless, with what cannot be parted from them, they are too wide.
    for share in (0.9, 0.7, 0.5, 0.3):
        first, *runs = _runs(_flat(Piece(box), share * room))
        if all(width(run.box.tex) + INDENT <= room for run in (first, *runs)):
            break
    lines = [first.box.tex]
    for run in runs:
        longer = lines[-1] + run.glue + run.box.tex
        if width(longer) <= room:
            lines[-1] = longer
        else:
            lines[-1] += run.glue.rstrip() if run.opener == "" else ""
            lines.append(rf"\quad {run.opener}{run.box.tex}")
    return lines


def _flat(piece: Piece, room: float) -> Iterator[Piece]:
    if width(piece.box.tex) <= room or not piece.box.pieces:
        yield piece
        return
    first, *rest = piece.box.pieces
    for part in (Piece(first.box, piece.glue, piece.opener), *rest):
        yield from _flat(part, room)


def _runs(pieces: Iterable[Piece]) -> list[Piece]:
    """Each piece joined to those after it that cannot begin a line."""
    runs: list[Piece] = []
    for piece in pieces:
        if runs and piece.opener is None:
            last = runs.pop()
            piece = Piece(Box(last.box.tex + piece.glue + piece.box.tex), last.glue, last.opener)
        runs.append(piece)
    return runs
