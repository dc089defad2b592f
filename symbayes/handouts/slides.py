"""A LaTeX body cut into frames, with the steps of each derivation revealed one by one."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import ceil

from symbayes.handouts.markup import extent
from symbayes.proofs.display import alignment
from symbayes.terms.lines import width

# Sizes in ems, for the layout in templates/layouts/beamer.tex.j2.
WIDTH, HEIGHT, LINE, GAP, CENTIMETRE = 40.0, 21.0, 1.2, 0.6, 2.845
TALLEST = 5.4  # of a figure, in cm

NESTING = r"%[^\n]*|(?P<open>\{|\\begin\{[^}]*\}|\\\[)|(?P<close>\}|\\end\{[^}]*\}|\\\])|\\."
HEADING = re.compile(r"\\((?:sub)*)section\*?(?:\[.*?\])?\{(.*?)\}(?:\\label\{[^}]*\})?\s*", re.S)
BLOCK = r"align\*?|figure|table|longtable|frame"
RELATION = re.compile(r"\s*(=|<|>|\\(?:propto|approx|sim|leq?|geq?)(?![a-z]))")
TALL = r"\\(?:frac|sum|prod|binom|int)"
TAG = re.compile(r"\s*\\tag\*\{(.*)\}\s*$", re.S)

Reveal = Callable[[int, str], str]


@dataclass
class Frame:
    """A part is LaTeX, or the steps of a derivation, each a list of rows."""

    title: str
    section: str = ""
    parts: list[str | list[list[str]]] = field(default_factory=list)
    height: float = 0.0

    @property
    def overlays(self) -> int:
        return 1 + sum(len(part) - 1 for part in self.parts if isinstance(part, list))

    def body(self, reveal: Reveal) -> str:
        """`reveal(n, cell)` is a cell of a formula that shows from the n-th overlay on."""
        overlay, written = 1, []
        for part in self.parts:
            if isinstance(part, list):
                numbered = list(enumerate(part, overlay))
                overlay += len(part) - 1
                part = alignment([_row(r, n, reveal) for n, step in numbered for r in step])
            elif overlay > 1 and _visible(part):
                part = reveal(-overlay, part)
            # A blank line before a formula would leave a gap above it.
            joins = part.startswith(("%", r"\begin{align")) or not written
            written.append("\n" * (not joins) + part)
        return "\n".join(written)


def beamer(body: str) -> str:
    def reveal(overlay: int, tex: str) -> str:
        if overlay < 0:
            return f"\\onslide<{-overlay}->\n{tex}"
        return rf"\uncover<{overlay}->{{{tex}}}"

    written = []
    for frame in frames(body):
        inner = frame.body(reveal)
        if frame.height:
            fragile = "[fragile]" * bool(re.search(r"\\verb|verbatim|lstlisting", inner))
            inner = f"\\begin{{frame}}{fragile}{{{frame.title}}}\n{inner}\n\\end{{frame}}"
        written += filter(None, (frame.section, inner))
    return "\n\n".join(written) + "\n"


def pages(body: str, stepwise: bool) -> str:
    """For formats without frames: a section for each frame, or for each of its overlays."""

    def until(last: int) -> Reveal:
        return lambda n, tex: tex if abs(n) <= last else ""

    written = []
    for frame in frames(body):
        for last in range(1 if stepwise else frame.overlays, frame.overlays + 1):
            title = f"\\section*{{{frame.title}}}\n\n" if frame.height else ""
            inner = re.sub(r"\\begin\{frame\}(\[.*?\])?", r"\\section*", frame.body(until(last)))
            written.append(title + inner.replace(r"\end{frame}", ""))
    return "\n\n".join(written) + "\n"


def split(tex: str, separator: str) -> list[str]:
    """At each match that is outside braces, environments and comments."""
    parts, start, depth = [], 0, 0
    for token in re.finditer(f"(?P<cut>{separator})|{NESTING}", tex):
        if token.lastgroup == "cut" and depth == 0:
            parts.append(tex[start : token.start()])
            start = token.end()
        depth += (token.lastgroup == "open") - (token.lastgroup == "close")
    return [*parts, tex[start:]]


def frames(body: str) -> list[Frame]:
    done = [Frame("")]
    waiting: list[str] = []  # comments, which stay with what follows them

    def place(part: str | list[list[str]], height: float, lead: float = 0.0) -> None:
        if done[-1].height and done[-1].height + height + lead > HEIGHT:
            done.append(Frame(done[-1].title))
        done[-1].parts += [*waiting, part]
        done[-1].height += height
        waiting.clear()

    parts = list(_parts(body))
    for at, part in enumerate(parts):
        if heading := HEADING.fullmatch(part):
            done.append(Frame(heading[2], "" if heading[1] else rf"\section{{{heading[2]}}}"))
        elif part in (r"\newpage", r"\clearpage", r"\framebreak"):
            done.append(Frame(done[-1].title))
        elif re.match(r"\\begin\{frame\}|\\(re)?newcommand|\\def|\\appendix|\\Declare", part):
            done += [Frame("", parts=[part]), Frame(done[-1].title)]
        elif not _visible(part):
            waiting.append(part)
        elif steps := _steps(part):
            notes = list(waiting)
            while steps:
                count = _fitting(steps, HEIGHT - done[-1].height)
                if count < min(len(steps), 3) and done[-1].height > HEIGHT / 3:
                    done.append(Frame(done[-1].title))
                    continue
                count = min(max(count, 2), len(steps))
                done[-1].parts += [*notes, steps[:count]]
                done[-1].height += _display([row for step in steps[:count] for row in step])
                last, steps = steps[count - 1], steps[count:]
                if steps and _continues(steps[0][0]):
                    steps.insert(0, _repeated(last))
                done += [Frame(done[-1].title)] * bool(steps)
            waiting.clear()
        else:
            following = next(filter(_visible, parts[at + 1 :]), "")
            # Words that lead into a formula stay with its first rows.
            leads = following.startswith(r"\begin{align") and not part.startswith(r"\begin")
            lead = _display(_rows(following)[:3]) if leads else 0.0
            for piece in _pieces(part):
                place(piece, _height(piece), lead)
    return [frame for frame in done if frame.parts or frame.section]


def _parts(body: str) -> Iterator[str]:
    """Paragraphs, headings, comments for `check`, and blocks."""
    before = rf"\n(?=\s*(?:\\begin\{{(?:{BLOCK})\}}|\\(?:sub)*section|% symbayes))"
    for chunk in split(body, rf"\n\s*\n|{before}"):
        chunk = chunk.strip()
        if re.match(rf"\\begin\{{(?:{BLOCK})\}}|\\(?:sub)*section|\\newpage|% symbayes", chunk):
            first = split(chunk, "\n")[0]
            yield first.strip()
            chunk = chunk[len(first) :].strip()
        if chunk:
            yield chunk


def _visible(tex: str) -> str:
    return re.sub(r"(?<!\\)%.*", "", tex).strip()


def _rows(tex: str) -> list[str]:
    inner = re.fullmatch(r"\\begin\{align\*?\}(.*)\\end\{align\*?\}", tex, re.S)
    return [row.strip() for row in split(inner[1], r"\\\\")] if inner else []


def _steps(tex: str) -> list[list[str]]:
    """The steps of a derivation; none for other formulas, which are shown at once."""
    rows = _rows(tex) if tex.startswith(r"\begin{align*}") else []
    steps: list[list[str]] = []
    for row in rows:
        # A long left side has a row of its own, and shows with the row after it.
        begun = not _continues(row) or any(_is_step(r) for step in steps[-1:] for r in step)
        if not steps or begun and not row.startswith(r"&\quad"):
            steps.append([])
        steps[-1].append(row)
    chained = any(TAG.search(row) or _continues(row) for row in rows)
    return steps if chained else []


def _is_step(row: str) -> bool:
    return bool(RELATION.match(row.partition("&")[2]))


def _continues(row: str) -> bool:
    return row.startswith("&") and _is_step(row)


def _repeated(step: list[str]) -> list[str]:
    """Where a step ended, to open the next frame with."""
    start = max((at for at, r in enumerate(step) if _is_step(r)), default=0)
    first, *rest = (TAG.sub("", row).partition("&")[2] for row in step[start:])
    return ["&" + row for row in (RELATION.sub("", first, 1).strip(), *rest)]


def _row(row: str, overlay: int, reveal: Reveal) -> str:
    if overlay == 1:
        return row
    cells = (cell.strip() for cell in split(TAG.sub("", row), "&"))
    tag = TAG.search(row)
    reason = rf" \tag*{{{reveal(overlay, tag[1])}}}" if tag else ""
    return " &".join(cell and reveal(overlay, cell) for cell in cells).lstrip() + reason


def _fitting(steps: list[list[str]], room: float) -> int:
    counts = range(1, len(steps) + 1)
    return sum(_display([row for step in steps[:n] for row in step]) <= room for n in counts)


def _display(rows: list[str]) -> float:
    margin = max((width(row.partition("&")[0]) for row in rows if "&" in row), default=0.0)
    height = 1.4
    for row in rows:
        tag, formula = TAG.search(row), TAG.sub("", row)
        height += _tallness(formula) + 0.5
        if tag and margin + width(formula.partition("&")[2]) + 0.85 * extent(tag[1]) + 2 > WIDTH:
            height += LINE + 0.2
    return height


def _tallness(formula: str) -> float:
    big = bool(re.search(r"\\(sum|prod|max)", formula))
    if r"\frac" in formula:
        nested = any(re.search(TALL, part) for part in split(formula, TALL))  # within braces
        tall = 3.3 if nested else 3.0 if big else 2.5
    else:
        tall = 3.0 if big else 2.5 if re.search(r"\\(binom|choose|int|bigg)", formula) else LINE
    return max(tall, 1.5 * (formula.count(r"\\") + 1) if r"\\" in formula else 0)


def _pieces(part: str) -> list[str]:
    """A figure made to fit, or a table as one for each frame."""
    if part.startswith(r"\begin{figure}"):
        part = re.sub(r"height=([\d.]+)cm", lambda m: f"height={min(float(m[1]), TALLEST)}cm", part)
        bound = rf"\\includegraphics[width=\\linewidth,height={TALLEST}cm,keepaspectratio]"
        return [re.sub(r"\\includegraphics\[keepaspectratio.*?\](?=\{)", bound, part, flags=re.S)]
    if not (table := _table(part)):
        return [part]
    head, rows, tail = table
    pieces: list[list[str]] = [[]]
    for row in rows:
        if pieces[-1] and _height(head + "".join(pieces[-1]) + row + tail) > HEIGHT:
            pieces.append([])
        pieces[-1].append(row)
    return [head + "".join(piece) + tail for piece in pieces]


def _table(tex: str) -> tuple[str, list[str], str] | None:
    """What comes before the rows, the rows, and what comes after."""
    found = re.fullmatch(r"(.*\\(?:midrule|endhead|endlastfoot)\s)(.*\\\\)(.*)", tex, re.S)
    if not found or not re.match(r"\\begin\{(long)?table\}", tex):
        return None
    return found[1], [row + r"\\" for row in split(found[2], r"\\\\")[:-1]], found[3]


def _height(tex: str) -> float:
    caption = re.search(r"\\caption\{(.*)", tex)
    around = 2.2 + (LINE * ceil(extent(caption[1]) / WIDTH) if caption else 0)
    if table := _table(tex):
        shares = [float(share) for share in re.findall(r"(?:p|real)\{(\d\.\d+)", table[0])]
        return around + 3.6 + sum(_table_row(row, shares) for row in table[1])
    if r"\includegraphics" in tex:
        stated = re.search(r"height=([\d.]+)cm", tex)
        return around + CENTIMETRE * (float(stated[1]) if stated else TALLEST)
    if rows := _rows(tex):
        return _display(rows)
    height = 0.0
    displays = (
        r"(\\\[.*?\\\]|\$\$.*?\$\$|\\begin\{(?:equation|gather|align).*?\\end\{(?:eq|ga|al).*?\})"
    )
    for at, piece in enumerate(re.split(displays, _visible(tex), flags=re.S)):
        if at % 2:
            height += _display(piece.split(r"\\"))
            continue
        for item in filter(str.strip, re.split(r"\\item|\\\\", re.sub(r"\\[()]", "$", piece))):
            indent = 3 * (r"\item" in tex)
            lines = item.count("\n") if "verbatim" in tex else ceil(extent(item) / (WIDTH - indent))
            height += LINE * lines + GAP
    return height


def _table_row(row: str, shares: list[float]) -> float:
    cells = split(re.sub(r"\\[()]", "$", row), "&")
    widths = [share * WIDTH for share in shares] if len(shares) == len(cells) else []
    lines = max((ceil(1.1 * extent(c) / w) for c, w in zip(cells, widths, strict=False)), default=1)
    tall = 0.5 * bool(re.search(TALL + r"|\\(left|big|sqrt)", row)) + 0.5 * ("addlinespace" in row)
    return LINE * (max(lines, 1) + 0.15) + tall
