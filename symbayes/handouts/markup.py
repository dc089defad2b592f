"""Text, formulas, tables and figures in the language of the template: LaTeX or Markdown."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from symbayes.terms.lines import width
from symbayes.terms.notation import escape

GUTTER = 1.2  # ems between columns
GAP = r"\addlinespace"  # between two groups of rows
LONG = 12  # a table of more rows may run over pages


class Raw(str):
    """Markup, written as it is. Any other string is text, and is escaped."""


@dataclass(frozen=True)
class Column:
    """`share` is its part of the page's width, where its cells must wrap."""

    right: bool  # flush right, as numbers are
    share: float | None


def extent(markup: str) -> float:
    """The width in ems of words with inline maths among them."""
    parts = re.split(r"(?<!\\)\$", markup)
    return sum(0.48 * len(words) for words in parts[::2]) + sum(map(width, parts[1::2]))


def _flush_right(cells: Sequence[str]) -> bool:
    """Numbers are; but decimals with one digit before the point line up on the left."""
    numbers = all(re.match(r"\$-?\d|-?[\d.,/]*$", cell) for cell in cells)
    aligned = all(re.match(r"\$?\d([.,{]|\$?$)|$", cell) for cell in cells)
    return numbers and not (aligned and any(re.match(r"\$?\d[.,{]", cell) for cell in cells))


def columns(rows: Sequence[Sequence[str]], room: float) -> list[Column]:
    """Narrow columns keep their width, and the wide ones share what is left."""
    cells = list(zip(*filter(None, rows), strict=True))
    wanted = [max(map(extent, column)) for column in cells]
    left, widths = room - GUTTER * (len(cells) - 1), {}
    for count, place in enumerate(sorted(range(len(cells)), key=wanted.__getitem__)):
        widths[place] = min(wanted[place], left / (len(cells) - count))
        left -= widths[place]
    return [
        Column(
            _flush_right(column[1:]),
            widths[place] / room if widths != dict(enumerate(wanted)) else None,
        )
        for place, column in enumerate(cells)
    ]


class Markup(ABC):
    suffix: str

    @abstractmethod
    def text(self, words: str) -> str: ...

    def plain(self, markup: str) -> str:
        """What `text` was given."""
        named = {"backslash": "\\", "asciicircum": "^", "asciitilde": "~"}
        escapes = rf"\\text({'|'.join(named)})\{{\}}|\\(\W|_)|[{{}}]"
        return re.sub(escapes, lambda found: named.get(found[1]) or found[2] or "", markup)

    @abstractmethod
    def comment(self, words: str) -> str: ...

    def _skip(self, row: Sequence[str]) -> str:
        """The rows of a table of laws are of different models, which `check` would run together."""
        return " " + self.comment("symbayes: skip") if any(r"\sim" in cell for cell in row) else ""

    @abstractmethod
    def strong(self, markup: str) -> str: ...

    @abstractmethod
    def display(self, alignment: str) -> str: ...

    @abstractmethod
    def heading(self, title: str, level: int) -> str:
        """One without a number."""

    @abstractmethod
    def table(self, rows: Sequence[Sequence[str]], caption: str, room: float) -> str:
        """The first row is the header, and an empty one parts two groups."""

    @abstractmethod
    def figure(self, path: str, height: float, caption: str) -> str:
        """`path` has no suffix: each format takes its own kind of file. `height` is in cm."""


class Latex(Markup):
    suffix = ".tex"

    def text(self, words: str) -> str:
        # A bracket after \\ would be its argument, and -- or << would be one glyph.
        return re.sub(r"([-<>,'`!?])(?=\1|`)", r"\1{}", re.sub(r"[][*]", r"{\g<0>}", escape(words)))

    def comment(self, words: str) -> str:
        return f"% {' '.join(words.splitlines())}\n"

    def strong(self, markup: str) -> str:
        return rf"\textbf{{{markup}}}"

    def display(self, alignment: str) -> str:
        return alignment

    def heading(self, title: str, level: int) -> str:
        return f"\\{'sub' * (level - 1)}section*{{{title}}}\n"

    def table(self, rows: Sequence[Sequence[str]], caption: str, room: float) -> str:
        form = "@{}" + "".join(map(self._column, columns(rows, room))) + "@{}"
        header, *body = (" & ".join(row) + self._skip(row) + r" \\" if row else GAP for row in rows)
        head = [r"\toprule", header, r"\midrule"]
        title = [rf"\caption{{{caption}}}"] if caption else []
        if len(body) > LONG:
            body = _kept_together(body)
            first = [line + r" \\" for line in title] + [*head, r"\endfirsthead"]
            lines = [rf"\begin{{longtable}}{{{form}}}", *first, *head, r"\endhead", *body]
            return "\n".join([*lines, r"\bottomrule", r"\end{longtable}"])
        lines = [r"\begin{table}", r"\centering", *title, rf"\begin{{tabular}}{{{form}}}", *head]
        return "\n".join([*lines, *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"])

    @staticmethod
    def _column(column: Column) -> str:
        if column.share is None:
            return "r" if column.right else "l"
        side = "left" if column.right else "right"
        return rf">{{\ragged{side}\arraybackslash}}p{{{column.share:.3f}\linewidth}}"

    def figure(self, path: str, height: float, caption: str) -> str:
        size = rf"width=\linewidth,height={height:g}cm,keepaspectratio"
        lines = [r"\begin{figure}", r"\centering", rf"\includegraphics[{size}]{{{path}}}"]
        title = [rf"\caption{{{caption}}}"] if caption else []
        return "\n".join([*lines, *title, r"\end{figure}"])


def _kept_together(rows: list[str]) -> list[str]:
    """A page does not end inside a short group of rows."""
    kept = []
    for _, run in groupby(rows, GAP.__eq__):
        *first, last = run
        kept += [*(row + "*" * (len(first) < LONG and row != GAP) for row in first), last]
    return kept


class Markdown(Markup):
    suffix = ".md"

    def text(self, words: str) -> str:
        special = r"[\\`*_{}\[\]<>#$&|~^@]|^[-+:=]|-(?=-)"
        return re.sub(special, r"\\\g<0>", " ".join(words.splitlines()))

    def comment(self, words: str) -> str:
        return f"\n<!-- {' '.join(words.splitlines()).replace('-->', '-- >')} -->\n"

    def strong(self, markup: str) -> str:
        return f"**{markup}**"

    def display(self, alignment: str) -> str:
        return f"\n$${alignment}$$\n"

    def heading(self, title: str, level: int) -> str:
        return f"\n{'#' * level} {title} {{-}}\n\n"

    def table(self, rows: Sequence[Sequence[str]], caption: str, room: float) -> str:
        # Pandoc takes the widths of the columns from the lengths of these rules.
        rules = [
            "-" * max(3, round(80 * (column.share or 0))) + ":" * column.right
            for column in columns(rows, room)
        ]
        lines = [
            f"| {' | '.join(row)}{self._skip(row).replace(chr(10), '')} |"
            for row in (rows[0], rules, *rows[1:])
            if row
        ]
        return "\n".join(["", *lines, *(["", f": {caption}"] if caption else []), ""])

    def figure(self, path: str, height: float, caption: str) -> str:
        return f"\n![{caption}](<{path}.svg>)\n"
