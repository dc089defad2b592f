"""How much of a frame a piece of LaTeX takes: an estimate, a little generous."""

import re
from math import ceil

from symbayes.handouts.blocks import TAG, rows_of, split, table_of, visible
from symbayes.handouts.markup import extent
from symbayes.terms.lines import width

# Sizes in ems, for the layout in templates/layouts/beamer.tex.j2.
WIDTH, HEIGHT, LINE, GAP, CENTIMETRE = 40.0, 21.0, 1.2, 0.6, 2.845
TALLEST = 5.4  # of a figure, in cm
TALL = r"\\(?:frac|sum|prod|binom|int)"


def height(tex: str) -> float:
    caption = re.search(r"\\caption\{(.*)", tex)
    around = 2.2 + (LINE * ceil(extent(caption[1]) / WIDTH) if caption else 0)
    if table := table_of(tex):
        shares = [float(share) for share in re.findall(r"(?:p|real)\{(\d\.\d+)", table[0])]
        return around + 3.6 + sum(_table_row(row, shares) for row in table[1])
    if r"\includegraphics" in tex:
        stated = re.search(r"height=([\d.]+)cm", tex)
        return around + CENTIMETRE * (float(stated[1]) if stated else TALLEST)
    if rows := rows_of(tex):
        return display_height(rows)
    total = 0.0
    displays = (
        r"(\\\[.*?\\\]|\$\$.*?\$\$|\\begin\{(?:equation|gather|align).*?\\end\{(?:eq|ga|al).*?\})"
    )
    for at, piece in enumerate(re.split(displays, visible(tex), flags=re.S)):
        if at % 2:
            total += display_height(piece.split(r"\\"))
            continue
        for item in filter(str.strip, re.split(r"\\item|\\\\", re.sub(r"\\[()]", "$", piece))):
            indent = 3 * (r"\item" in tex)
            lines = item.count("\n") if "verbatim" in tex else ceil(extent(item) / (WIDTH - indent))
            total += LINE * lines + GAP
    return total


def display_height(rows: list[str]) -> float:
    margin = max((width(row.partition("&")[0]) for row in rows if "&" in row), default=0.0)
    total = 1.4
    for row in rows:
        tag, formula = TAG.search(row), TAG.sub("", row)
        total += _tallness(formula) + 0.5
        if tag and margin + width(formula.partition("&")[2]) + 0.85 * extent(tag[1]) + 2 > WIDTH:
            total += LINE + 0.2
    return total


def _tallness(formula: str) -> float:
    big = bool(re.search(r"\\(sum|prod|max)", formula))
    if r"\frac" in formula:
        nested = any(re.search(TALL, part) for part in split(formula, TALL))  # within braces
        tall = 3.3 if nested else 3.0 if big else 2.5
    else:
        tall = 3.0 if big else 2.5 if re.search(r"\\(binom|choose|int|bigg)", formula) else LINE
    return max(tall, 1.5 * (formula.count(r"\\") + 1) if r"\\" in formula else 0)


def _table_row(row: str, shares: list[float]) -> float:
    cells = split(re.sub(r"\\[()]", "$", row), "&")
    widths = [share * WIDTH for share in shares] if len(shares) == len(cells) else []
    lines = max(
        (ceil(extent(c) / w - 0.05) for c, w in zip(cells, widths, strict=False)), default=1
    )
    tall = 0.5 * bool(re.search(TALL + r"|\\(left|big|sqrt)", row)) + 0.5 * ("addlinespace" in row)
    return LINE * (max(lines, 1) + 0.03) + tall
