"""Panels of curves, bars and points, drawn by matplotlib."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from symbayes.errors import ModelError

# They stay apart for the colour-blind and in print.
COLOURS = ("#1F4E79", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
DASHES = ("-", "--", "-.", ":")
MARKERS = "os^vD"
LETTERS = 16  # to the inch
GREY = "#8C8C8C"
STYLE: dict[Any, Any] = {
    "font.family": "STIXGeneral",
    "mathtext.fontset": "cm",
    "font.size": 9.5,
    "axes.titlesize": 9.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.hashsalt": "symbayes",
}


@dataclass(frozen=True)
class Series:
    """`kind` is line, area, bars, steps, dots (with `error`), cloud, or reference (a grey line)."""

    kind: str
    x: Any
    y: Any
    label: str = ""
    error: Any = None


@dataclass(frozen=True)
class Panel:
    """Labels are matplotlib's text: maths between dollars. `log` names the logarithmic axes."""

    series: tuple[Series, ...]
    x: str = ""
    y: str = ""
    title: str = ""
    log: str = ""
    levels: tuple[float, ...] = ()
    heights: tuple[float | None, float | None] = (None, None)  # of the vertical axis

    @property
    def axes(self) -> tuple[str, ...]:
        return self.x, self.y, self.log


def draw(panel: Panel, ax: Any) -> None:
    bars = [series for series in panel.series if series.kind == "bars"]
    used: dict[bool, int] = {True: 0, False: 0}  # dots take the colours that lines have taken
    for series in panel.series:
        turn = used[series.kind == "dots"]
        grey = series.kind == "reference" or len(bars) == 2 and series is bars[0]
        used[series.kind == "dots"] += not grey
        look = {"color": GREY if grey else COLOURS[turn % len(COLOURS)], "label": series.label}
        match series.kind:
            case "bars":
                _bars(series, [s is series for s in bars].index(True), len(bars), ax, look)
            case "dots":
                marker = MARKERS[turn % len(MARKERS)]
                ax.errorbar(series.x, series.y, series.error, fmt=marker, ms=2.5, lw=0.7, **look)
            case "cloud":
                ax.plot(series.x, series.y, ".", ms=2, mew=0, alpha=0.45, **look)
            case "steps":
                ax.stairs(series.y, series.x, fill=True, alpha=0.55, **look)
            case _:
                dashes = "-" if series.kind == "area" else DASHES[turn % len(DASHES)]
                ax.plot(series.x, series.y, dashes, lw=1.3, **look)
                if series.kind == "area":
                    ax.fill_between(series.x, series.y, color=look["color"], alpha=0.13, lw=0)
    for level in panel.levels:
        ax.axhline(level, color=GREY, lw=0.5, ls=":", zorder=0)
    ax.set(xlabel=panel.x, ylabel=panel.y, title=panel.title)
    for axis in panel.log:
        ax.set(**{f"{axis}scale": "log"})
    if "y" not in panel.log:  # ticks that do not change once the panels are laid out
        ax.locator_params(axis="y", nbins=4, steps=[1, 2, 5, 10])
    if panel.heights != (None, None):
        ax.set_ylim(*panel.heights)
    if not bars:
        ax.margins(x=0.01)


def _bars(series: Series, place: int, count: int, ax: Any, look: dict[str, Any]) -> None:
    from matplotlib.ticker import MaxNLocator

    words = any(isinstance(x, str) for x in series.x)
    at = np.arange(len(series.x)) if words else np.array(series.x, float)
    room = 0.8 * min(np.diff(np.unique(at)), default=1) / count
    ax.bar(at + room * (place - (count - 1) / 2), series.y, room, lw=0, **look)
    inches = ax.get_position().width * ax.figure.get_figwidth()
    if words:
        labels = list(map(str, series.x))
        crowded = len(labels) * (max(map(len, labels)) + 1) > LETTERS * inches
        ax.set_xticks(at, labels, parse_math=False, rotation=90 * crowded)
    elif all(at % 1 == 0):
        ax.xaxis.set_major_locator(MaxNLocator(int(4 * inches), integer=True, steps=[1, 2, 5, 10]))


def size(panels: int, columns: int) -> tuple[float, float]:
    """Width and height in cm."""
    rows = ceil(panels / columns)
    return 10.5 if columns == 1 else 14.4, 5.2 if rows == 1 else 3.7 * rows + 0.6


def save(panels: Sequence[Panel], columns: int, files: Sequence[Path], comma: bool) -> None:
    """The same panels give the same bytes. A glyph that the fonts lack is an error."""
    import matplotlib.style
    from matplotlib.figure import Figure

    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        width, height = size(len(panels), columns)
        figure = Figure((width / 2.54, height / 2.54))
        grid = figure.add_gridspec(ceil(len(panels) / columns), columns)
        for place, panel in enumerate(panels):
            # Clouds of the same two unknowns are compared on the same axes.
            alike = place and panel.series[0].kind == "cloud" and panel.axes == panels[0].axes
            first = figure.axes[0] if alike else None
            ax = figure.add_subplot(grid[place], sharex=first, sharey=first)
            repeated = place % columns and panel.y == panels[place - 1].y
            draw(replace(panel, y="") if repeated else panel, ax)
        above = _legends(figure) / height
        if comma:
            _commas(figure)
        try:
            figure.tight_layout(pad=0.4, w_pad=0.8, h_pad=0.8, rect=(0, 0, 1, 1 - above))
            figure.set_layout_engine(None)  # or each file would lay it out again
            for file in files:
                file.parent.mkdir(exist_ok=True)
                undated = {"CreationDate" if file.suffix == ".pdf" else "Date": None}
                figure.savefig(file, metadata=undated | {"Creator": "symbayes"})
        except (UserWarning, ValueError) as error:
            raise ModelError(f"a label of a figure cannot be drawn: {str(error).strip()}") from None


def _legends(figure: Any) -> float:
    """One above the figure where the panels have the same labels; gives its height in cm."""
    keys = [ax.get_legend_handles_labels() for ax in figure.axes]
    if len({tuple(labels) for _, labels in keys if labels}) == 1:
        handles, labels = max(keys, key=lambda key: len(key[1]))
        needed = sum(len(label) + 7 for label in labels) / LETTERS
        columns = ceil(len(labels) / ceil(needed / figure.get_figwidth()))
        place = {"loc": "upper center", "borderaxespad": 0, "borderpad": 0.1}
        figure.legend(handles, labels, ncols=columns, frameon=False, **place)
        return 0.5 * ceil(len(labels) / columns)
    for ax, (_, labels) in zip(figure.axes, keys, strict=True):
        if labels:
            ax.legend(fontsize="small", edgecolor="none", framealpha=1, labelspacing=0.2)
    return 0


def _commas(figure: Any) -> None:
    from matplotlib.ticker import ScalarFormatter

    class Commas(ScalarFormatter):
        def __call__(self, x: float, pos: int | None = None) -> str:
            return super().__call__(x, pos).replace(".", ",")

    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        if isinstance(axis.get_major_formatter(), ScalarFormatter):
            axis.set_major_formatter(Commas())
