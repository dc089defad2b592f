"""Columns of data from CSV and TSV files, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import accumulate, compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from symbayes.errors import ModelError, suggestion
from symbayes.language.data import numerals

SIZE = 200_000_000  # bytes
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,3})?", re.ASCII)
# Something that a person would take for a number: 1,234.5, 12%, $3, (4), 5 kg.
NUMBERLIKE = re.compile(r"[\W]*\d[\d\W]*( \w+)?")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "nd", "-", "--", ".", "?"}
COMMENT = re.compile(r"sep=.?$|#(?![A-Z/0]+[!?]?$)")  # but #N/A is a spreadsheet's value
TOTAL = re.compile(r"(grand |sub)?(total|sum|suma|mean|average|media|promedio)e?s?:?", re.I)
BROKEN = re.compile(r"na|n/a|nan|null|none|[-+]?inf(inity)?|#.+|[-.?]+", re.I)
TRUTH = {"true": "1", "false": "0"}


class Sheet(NamedTuple):
    """The rows of a file that are neither blank nor comments, and the line on which each ends."""

    file: Path
    delimiter: str
    rows: list[tuple[str, ...]]  # a million lists would keep the collector busy
    lines: list[int]


def sheet(file: Path) -> Sheet:
    text = _text(file)
    delimiter = _delimiter(text)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = list(map(tuple, reader))
    except csv.Error as error:
        raise ModelError(f"the file is not a table: {error}", reader.line_num, str(file)) from None
    lines: Iterable[int] = range(1, len(rows) + 1)
    if reader.line_num > len(rows):  # some cell in quotes has several lines
        lines = accumulate(1 + "".join(row).count("\n") for row in rows)
    kept = list(map(str.strip, map("".join, rows)))
    if "#" in text or "sep=" in text:
        kept = [
            "" if full and COMMENT.match(row[0]) else full
            for row, full in zip(rows, kept, strict=True)
        ]
    return Sheet(file, delimiter, list(compress(rows, kept)), list(compress(lines, kept)))


def column(
    file: Path, name: str, column: str | None = None, read: Callable[[Path], Sheet] = sheet
) -> Any:
    """The array that the model calls `name`: the column headed `column`, else the one headed
    `name`, else the only one, else all of them as a matrix.
    """
    table = _table(read(file), column or name)
    headings = [_plain(heading) for heading in table.header]
    exactly = [k for k, heading in enumerate(table.header) if heading == (column or name)]
    found = exactly or [k for k, each in enumerate(headings) if each == _plain(column or name)]
    if len(found) > 1:
        raise table.error(f'two columns are headed "{column or name}"')
    if found:
        return table.values(found[0])
    known = f"its columns are {', '.join(table.header)}" if table.header else "it has no header"
    if column is not None:
        raise table.error(
            f'there is no column "{column}": {known}{suggestion(column, table.header)}'
        )
    # R and pandas save the numbers of the rows under an empty heading.
    named = [k for k in range(table.width) if not headings or headings[k]]
    numeric = [k for k in named if any(_is_datum(cell) for cell in table.cells(k))]
    if len(numeric) == 1:
        return table.values(numeric[0])
    if numeric != named:
        raise table.error(f'say which column is {name}, as in column "...": {known}')
    return np.stack([table.values(k) for k in numeric], 1)


def _plain(heading: str) -> str:
    return re.sub(r"[\s_]+", "", heading).casefold()


@dataclass
class _Table:
    file: Path
    delimiter: str
    header: list[str]
    rows: list[tuple[str, ...]]
    lines: list[int]

    @property
    def width(self) -> int:
        return len(self.header or self.rows[0])

    def error(self, cause: str, row: int | None = None) -> ModelError:
        return ModelError(cause, None if row is None else self.lines[row], str(self.file))

    def cells(self, k: int) -> list[str]:
        return [row[k].strip() if k < len(row) else "" for row in self.rows]

    def values(self, k: int) -> Any:
        cells = self.cells(k)
        where = f'column "{self.header[k]}"' if self.header else f"column {k + 1}"
        if not all(map(NUMBER.fullmatch, cells)):
            words, cells = cells, [_tidied(cell) for cell in cells]
            for row, cell in enumerate(cells):
                if cell.lower() in MISSING:
                    shown = f" ({cell})" if cell else ""
                    raise self.error(f"a value is missing{shown} in {where}", row)
            odd = [row for row, cell in enumerate(cells) if not NUMBER.fullmatch(cell)]
            if len(odd) == len(cells) and not any(map(NUMBERLIKE.fullmatch, cells)):
                return np.array(words)
            if odd:
                raise self.error(f'"{words[odd[0]]}" in {where} is not a plain number', odd[0])
        return numerals(self._with_points(cells, where))

    def _with_points(self, cells: list[str], where: str) -> list[str]:
        text = "\n".join(cells)
        mark = "," if "," in text else "."
        # Where a semicolon parts the columns, the comma is the usual decimal mark.
        if (mark == ",") != (self.delimiter == ";") or "." in text and "," in text:
            marked = [row for row, cell in enumerate(cells) if mark in cell]
            if "." in text and "," in text:
                raise self.error(f"{where} has both decimal points and commas", marked[0])
            if marked and all(THOUSANDS.fullmatch(cells[row]) for row in marked):
                cause = f'"{cells[marked[0]]}" in {where} may be a decimal or thousands'
                raise self.error(f"{cause}: save it with commas between columns, and only "
                                 "decimal points in numbers", marked[0])  # fmt: skip
        return text.replace(",", ".").split("\n") if mark == "," else cells


def _tidied(cell: str) -> str:
    return TRUTH.get(cell.lower(), cell.replace("\N{MINUS SIGN}", "-"))


def _text(file: Path) -> str:
    try:
        if not file.is_file():
            raise ModelError("there is no such data file", file=str(file))
        if file.stat().st_size > SIZE:
            raise ModelError(f"the file is above the limit of {SIZE:,} bytes", file=str(file))
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ModelError(f"the file cannot be read: {error.strerror}", file=str(file)) from None
    except UnicodeDecodeError:
        raise ModelError("the file is not UTF-8: save it as CSV UTF-8", file=str(file)) from None


def _delimiter(text: str) -> str:
    """The one that most of the last lines have; a comma may be a decimal mark, so it is last."""
    lines = [line for line in re.sub(r'"[^"]*"', "", text[-4000:]).split("\n") if line.strip()]
    shared = (d for d in "\t;|," if 2 * sum(d in line.strip() for line in lines) > len(lines))
    return next(shared, ",")


def _is_datum(cell: str) -> bool:
    return bool(NUMBER.fullmatch(_tidied(cell.strip())) or NUMBERLIKE.fullmatch(cell.strip()))


def _table(found: Sheet, wanted: str) -> _Table:
    file, delimiter, rows, lines = found
    start = _first_row(rows, lines, wanted, file)
    header = [cell.strip() for cell in rows[start - 1]] if start else []
    table = _Table(file, delimiter, header, rows[start:], lines[start:])
    if not table.rows:
        raise table.error("the file has no data")
    if any(TOTAL.fullmatch(cell.strip()) for cell in rows[-1]) and any(map(_is_datum, rows[-1])):
        raise table.error("the last row looks like a total, not an observation: remove it", -1)
    _squared(table)
    steps = np.diff(lines[max(start - 1, 0) :])
    if table.width == 1 and len(steps) and np.ptp(steps):
        line = lines[max(start - 1, 0) + int(np.argmax(steps > steps.min()))] + 1
        cause = "in a single column, a line without a value may be a missing value: remove it"
        raise ModelError(cause, line, str(file))
    return table


def _first_row(rows: list[tuple[str, ...]], lines: list[int], wanted: str, file: Path) -> int:
    """Where the data start. Above them is the header, and above that a title."""
    for place, row in enumerate(rows[:50]):
        if _plain(wanted) in map(_plain, row):
            return place + 1
    start = next((place for place, row in enumerate(rows) if any(map(_is_datum, row))), None)
    if start is None:
        raise ModelError(f'the file has no numbers, and no column "{wanted}"', file=str(file))
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows[: start + 1]]
    # A title may hold a number, such as a year, but it is narrower than what follows.
    if filled[start] == 1 and start + 1 < len(rows) and len(rows[start + 1]) > 1:
        below = rows[start + 1]
        if not any(map(_is_datum, below)) and all(cell.strip() for cell in below):
            return start + 2
    broken = start and any(BROKEN.fullmatch(cell.strip()) for cell in rows[start - 1])
    titled = (
        start < 2
        or filled[start - 2] < filled[start - 1]
        or lines[start - 1] > lines[start - 2] + 1
    )
    if broken or not titled:
        cause = f'"{",".join(rows[start - 1])}" is neither a number nor clearly the header'
        raise ModelError(
            f'{cause}; if it is, name it with column "..."', lines[start - 1], str(file)
        )
    return start


def _squared(table: _Table) -> None:
    """Mends or refuses rows that are wider than the header, and drops empty columns."""
    rows, width = table.rows, table.width
    widths = set(map(len, rows))
    if table.delimiter == "," and len(table.header) <= 1 and 2 in widths:
        joined = [",".join(row) for row in rows]
        if all(map(NUMBER.fullmatch, joined)):
            if not table.header:
                cause = f'"{joined[0]}" may be two columns or a decimal comma: add a header'
                raise table.error(cause, 0)
            table.rows = rows = [(cell,) for cell in joined]
    for place, row in enumerate(rows if max(widths) > width else ()):
        if len(row) > width and "".join(row[width:]).strip():
            raise table.error(f"this row has {len(row)} values, where others have {width}", place)
    used = [
        k
        for k in range(width)
        if table.header and table.header[k] or any(k < len(row) and row[k].strip() for row in rows)
    ]
    if len(used) < width:
        table.header = [table.header[k] for k in used] if table.header else []
        table.rows = [tuple(row[k] if k < len(row) else "" for k in used) for row in rows]
