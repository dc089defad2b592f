"""A LaTeX body cut into frames, with the steps of each derivation revealed one by one."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from symbayes.handouts.blocks import TAG, rows_of, split, table_of, visible
from symbayes.handouts.heights import CENTIMETRE, HEIGHT, TALLEST, display_height, height
from symbayes.proofs.display import alignment

HEADING = re.compile(r"\\((?:sub)*)section\*?(?:\[.*?\])?\{(.*?)\}\s*(\\label\{[^}]*\})?\s*", re.S)
BLOCK = r"align\*?|figure|table|longtable|frame"
RELATION = re.compile(r"\s*(=|<|>|\\(?:propto|approx|sim|leq?|geq?)(?![a-z]))")

Reveal = Callable[[int, str], str]


@dataclass
class Frame:
    """A part is LaTeX, or the steps of a derivation, each a list of rows."""

    title: str
    section: str = ""
    label: str = ""
    parts: list[str | list[list[str]]] = field(default_factory=list)
    height: float = 0.0

    @property
    def overlays(self) -> int:
        return 1 + sum(len(part) - 1 for part in self.parts if isinstance(part, list))

    def body(self, reveal: Reveal) -> str:
        """`reveal(n, cell)` is a cell of a formula that shows from the n-th overlay on."""
        overlay, written = 1, list[str]()
        for part in self.parts:
            if isinstance(part, list):
                numbered = list(enumerate(part, overlay))
                overlay += len(part) - 1
                part = alignment([_row(r, n, reveal) for n, step in numbered for r in step])
            elif overlay > 1 and visible(part):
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

    written: list[str] = []
    for frame in frames(body):
        inner = frame.body(reveal)
        if frame.height:
            fragile = "[fragile]" * bool(re.search(r"\\verb|verbatim|lstlisting", inner))
            inner = f"\\begin{{frame}}{fragile}{{{frame.title}}}\n{inner}\n\\end{{frame}}"
        written += filter(None, (frame.section + frame.label, inner))
    return "\n\n".join(written) + "\n"


def pages(body: str, stepwise: bool) -> str:
    """For formats without frames: a section for each frame, or for each of its overlays."""

    def until(last: int) -> Reveal:
        return lambda n, tex: tex if abs(n) <= last else ""

    written = []
    for frame in frames(body):
        for last in range(1 if stepwise else frame.overlays, frame.overlays + 1):
            title = (
                f"\\section*{{{frame.title}}}{frame.label}\n\n"
                if frame.height or frame.label
                else ""
            )
            inner = re.sub(r"\\begin\{frame\}(\[.*?\])?", r"\\section*", frame.body(until(last)))
            page = title + inner.replace(r"\end{frame}", "")
            written.append(page if last == frame.overlays else re.sub(r"\\label\{.*?\}", "", page))
    return "\n\n".join(written) + "\n"


def frames(body: str) -> list[Frame]:
    deck, parts = _Deck(), list(_parts(body))
    for at, part in enumerate(parts):
        if heading := HEADING.fullmatch(part):
            section = "" if heading[1] else rf"\section{{{heading[2]}}}"
            deck.frames.append(Frame(heading[2], section, heading[3] or ""))
        elif part in (r"\newpage", r"\clearpage"):
            deck.turn()
        elif re.match(r"\\begin\{frame\}|\\(re)?newcommand|\\def|\\appendix|\\Declare", part):
            deck.frames += [Frame("", parts=[part]), Frame(deck.frames[-1].title)]
        elif not visible(part):
            deck.comments.append(part)
        elif steps := _steps(part):
            deck.derive(steps)
        elif part.startswith(r"\begin{figure}"):
            deck.place(_fitted(part, deck.room))
        elif table := table_of(part):
            deck.tabulate(*table)
        else:
            following = next(filter(visible, parts[at + 1 :]), "")
            # Words that lead into a formula stay with its first rows.
            leads = following.startswith(r"\begin{align") and not part.startswith(r"\begin")
            deck.place(part, display_height(rows_of(following)[:3]) if leads else 0.0)
    return [frame for frame in deck.frames if frame.parts or frame.section or frame.label]


@dataclass
class _Deck:
    frames: list[Frame] = field(default_factory=lambda: [Frame("")])
    comments: list[str] = field(default_factory=list)  # they stay with what follows them

    @property
    def room(self) -> float:
        return HEIGHT - self.frames[-1].height

    def turn(self) -> None:
        self.frames.append(Frame(self.frames[-1].title))

    def _add(self, part: str | list[list[str]], size: float) -> None:
        self.frames[-1].parts += [*self.comments, part]
        self.frames[-1].height += size

    def place(self, part: str, lead: float = 0.0) -> None:
        if self.room < min(HEIGHT, height(part) + lead):
            self.turn()
        self._add(part, height(part))
        self.comments = []

    def derive(self, steps: list[list[str]]) -> None:
        while steps:
            sizes = [display_height(sum(steps[:n], [])) for n in range(1, len(steps) + 1)]
            count = sum(size <= self.room for size in sizes)
            if count < min(len(steps), 3) and self.room < HEIGHT:
                self.turn()
                continue
            count = _cut(min(max(count, 2), len(steps)), [not _continues(s[0]) for s in steps])
            self._add(steps[:count], sizes[count - 1])
            last, steps = steps[count - 1], steps[count:]
            if steps:
                self.turn()
                steps[:0] = [_repeated(last)] * _continues(steps[0][0])
        self.comments = []

    def tabulate(self, head: str, rows: list[str], tail: str) -> None:
        while rows:
            sizes = (height(head + "".join(rows[:n]) + tail) for n in range(1, len(rows) + 1))
            count = max(1, len(list(takewhile(lambda size: size <= HEIGHT, sizes))))
            count = _cut(count, [r"\addlinespace" in row for row in rows])
            self.place(head + "".join(rows[:count]) + tail)
            rows = rows[count:]


def _cut(most: int, begins: list[bool]) -> int:
    """How many items to take: up to the start of a group, unless that leaves much room empty."""
    starts = [at for at in range(most // 2 + 1, most + 1) if at == len(begins) or begins[at]]
    return max(starts, default=most)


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


def _steps(tex: str) -> list[list[str]]:
    """The steps of a derivation; none for other formulas, which are shown at once."""
    rows = rows_of(tex) if tex.startswith(r"\begin{align*}") else []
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


def _fitted(figure: str, room: float) -> str:
    """A little smaller, if that keeps it on the frame with the words before it."""
    stated = re.search(r"height=([\d.]+)cm", figure)
    natural = min(float(stated[1]), TALLEST) if stated else TALLEST

    def sized(cm: float) -> str:
        bound = rf"\\includegraphics[width=\\linewidth,height={cm:.2f}cm,keepaspectratio]"
        return re.sub(
            r"\\includegraphics\[(width=\\linewidth,height|keepaspectratio).*?\]", bound, figure
        )

    left = natural - (height(sized(natural)) - room) / CENTIMETRE - 0.01
    return sized(left if 0.8 * natural <= left < natural and natural < TALLEST else natural)
