"""The structure of a piece of LaTeX: its parts, and the rows of its formulas and tables."""

import re

NESTING = r"%[^\n]*|(?P<open>\{|\\begin\{[^}]*\}|\\\[)|(?P<close>\}|\\end\{[^}]*\}|\\\])|\\."
TAG = re.compile(r"\s*\\tag\*\{(.*)\}\s*$", re.S)


def split(tex: str, separator: str) -> list[str]:
    """At each match that is outside braces, environments and comments."""
    parts, start, depth = [], 0, 0
    for token in re.finditer(f"(?P<cut>{separator})|{NESTING}", tex):
        if token.lastgroup == "cut" and depth == 0:
            parts.append(tex[start : token.start()])
            start = token.end()
        depth += (token.lastgroup == "open") - (token.lastgroup == "close")
    return [*parts, tex[start:]]


def _group(tex: str) -> str:
    """The braces that it starts with, and what they hold."""
    return split(tex, r"(?<=\})")[0]


def visible(tex: str) -> str:
    return re.sub(r"(?<!\\)%.*", "", tex).strip()


def rows_of(tex: str) -> list[str]:
    inner = re.fullmatch(r"\\begin\{align\*?\}(.*)\\end\{align\*?\}", tex, re.S)
    return [row.strip() for row in split(inner[1], r"\\\\(?:\[.*?\])?")] if inner else []


def table_of(tex: str) -> tuple[str, list[str], str] | None:
    """What comes before the rows, the rows, and what comes after; never as a `longtable`."""
    start = re.search(r"\\begin\{(?:longtable|tabular)\}(?:\[\])?", tex)
    head = re.search(r"\\toprule.*?\\midrule", tex, re.S)
    rows = re.fullmatch(r".*\\(?:midrule|endhead|endlastfoot)\s(.*)\\\\.*", tex, re.S)
    if not (start and head and rows) or r"\label" in tex:
        return None
    caption = re.search(r"\\caption(?=\{)", tex)
    title = rf"\caption{_group(tex[caption.end() :])}" if caption else ""
    form = _group(tex[start.end() :])
    before = f"\\begin{{table}}\n\\centering\n{title}\n\\begin{{tabular}}{form}\n{head[0]}\n"
    after = "\n\\bottomrule\n\\end{tabular}\n\\end{table}"
    return before, [row + r"\\" for row in split(rows[1], r"\\\\\*?")], after
