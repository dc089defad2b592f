"""Distributions as curves and bars, for notebooks, the shell and handouts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from symbayes.api import drawing
from symbayes.api.densities import density
from symbayes.api.drawing import Panel, Series
from symbayes.errors import ModelError
from symbayes.terms.notation import Notation

if TYPE_CHECKING:
    from symbayes.api.distribution import Distribution

POINTS = 240  # of a curve
FEW = 12  # bars, which are all drawn


def plot(distribution: Distribution, ax: Any = None) -> Any:
    """Draws on `ax`, by default the current axes, and returns it."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.gca()
    series = series_of([distribution], [""])
    kind = "probability" if distribution.discrete else "density"
    name = f"${Notation().name(distribution.name)}$"
    drawing.draw(Panel(tuple(series), name, kind, heights=heights_of(series)), ax)
    return ax


def grid(low: float, high: float, log: bool) -> Any:
    """The ends are left out: a density may be infinite there."""
    if log:
        return np.geomspace(low, high, 4 * POINTS + 1)[1::4]
    return low + (high - low) * np.linspace(1e-4, 1 - 1e-4, POINTS)


def series_of(
    distributions: Sequence[Distribution],
    labels: Sequence[str],
    over: Sequence[float] = (),
    log: bool = False,
) -> list[Series]:
    if all(each.discrete for each in distributions):
        tables = [each.table() for each in distributions]
        values = list(dict.fromkeys(value for table in tables for value in table))
        values = [v for v in values if over[0] <= v <= over[1]] if over else _seen(values, tables)
        masses = [[float(table.get(value, 0)) for value in values] for table in tables]
        return [Series("bars", values, *pair) for pair in zip(masses, labels, strict=True)]
    if any(each.discrete for each in distributions):
        raise ModelError("probabilities and densities cannot share a panel")
    spans = [over] if over else [each.span() for each in distributions]
    low, high = min(float(s[0]) for s in spans), max(float(s[1]) for s in spans)
    if log and low <= 0:
        raise ModelError("a logarithmic axis needs positive ends: over=[low, high]")
    # A narrow peak has points of its own beside a broad curve.
    x = np.unique(np.concatenate([grid(float(a), float(b), log) for a, b in (*spans, (low, high))]))
    kind = "area" if len(distributions) == 1 else "line"
    pairs = zip(distributions, labels, strict=True)
    return [Series(kind, x, density(each, x), label) for each, label in pairs]


def _seen(values: list[Any], tables: Sequence[dict[Any, Any]]) -> list[Any]:
    """Without the far ends of a long run of numbers, where no bar would show."""
    if len(values) <= FEW or any(isinstance(value, str) for value in values):
        return values
    least = max(float(mass) for table in tables for mass in table.values()) / 1000
    seen = [value for table in tables for value, mass in table.items() if float(mass) >= least]
    low, high = min(seen), max(seen)
    return [value for value in values if low <= value <= high]


def heights_of(series: Sequence[Series]) -> tuple[float, float | None]:
    """From 0, and not as far as a pole at one end would take it."""
    curves = [each.y for each in series if each.kind != "bars"]
    inner = max((np.nanmax(y[2:-2]) for y in curves), default=0)
    return 0, 1.1 * inner if any(np.nanmax(y) > 1.5 * inner for y in curves) else None
