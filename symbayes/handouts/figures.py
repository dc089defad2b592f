"""The words of a template that draw, and `plot`, which notebooks and the shell use too."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symbayes import api
from symbayes.errors import ModelError
from symbayes.handouts import drawing
from symbayes.handouts.densities import density
from symbayes.handouts.drawing import Panel, Series
from symbayes.handouts.markup import Raw
from symbayes.handouts.page import Page
from symbayes.handouts.subjects import Distribution, Model
from symbayes.terms.notation import Notation

POINTS = 240  # of a curve
FEW = 12  # bars, which are all drawn
CLOUD = 1500  # draws in a scatter plot


def plot(distribution: api.Distribution, ax: Any = None) -> Any:
    """Draws on `ax`, by default the current axes, and returns it."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.gca()
    series = _series([distribution], [""])
    kind = "probability" if distribution.discrete else "density"
    name = f"${Notation().name(distribution.name)}$"
    drawing.draw(Panel(tuple(series), name, kind, heights=_heights(series)), ax)
    return ax


def _grid(low: float, high: float, log: bool) -> Any:
    """The ends are left out: a density may be infinite there."""
    if log:
        return np.geomspace(low, high, 4 * POINTS + 1)[1::4]
    return low + (high - low) * np.linspace(1e-4, 1 - 1e-4, POINTS)


def _series(
    distributions: Sequence[api.Distribution],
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
    x = np.unique(
        np.concatenate([_grid(float(a), float(b), log) for a, b in (*spans, (low, high))])
    )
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


def _heights(series: Sequence[Series]) -> tuple[float, float | None]:
    """From 0, and not as far as a pole at one end would take it."""
    curves = [each.y for each in series if each.kind != "bars"]
    inner = max((np.nanmax(y[2:-2]) for y in curves), default=0)
    return 0, 1.1 * inner if any(np.nanmax(y) > 1.5 * inner for y in curves) else None


@dataclass
class Figures:
    page: Page
    written: Callable[[Any], Raw]

    def figure(self, *panels: Panel | Sequence[Panel], caption: str = "", columns: int = 0) -> Raw:
        """Panels side by side, in rows of `columns`."""
        flat: list[Any] = [
            p for each in panels for p in (each if isinstance(each, list | tuple) else [each])
        ]
        if not flat or not all(isinstance(panel, Panel) for panel in flat):
            raise ModelError('a figure holds panels, as in figure(plot(m.posterior("x")))')
        columns = columns or (2 if len(flat) == 4 else min(len(flat), 3))
        page = self.page
        path = f"{page.name}-figures/{len(page.figures) + 1}"
        page.figures.append((path, flat, columns))
        height = drawing.size(len(flat), columns)[1]
        return Raw(page.markup.figure(path, height, " ".join(self.written(caption).split("\n"))))

    def plot(
        self,
        *distributions: Distribution,
        labels: Sequence[str] = (),
        title: str = "",
        over: Sequence[float] = (),
        log: str = "",
    ) -> Panel:
        """Densities as curves, or probabilities as bars."""
        if not distributions or not all(isinstance(d, Distribution) for d in distributions):
            raise ModelError('plot needs distributions, such as m.posterior("x")')
        for each in distributions:
            if not each.prior:
                self.page.rely(each)
        stages = [self._word("prior" if each.prior else "posterior") for each in distributions]
        named = self._labels(labels or [s * (len(stages) > 1) for s in stages], len(stages))
        series = _series([each.source for each in distributions], named, over, "x" in log)
        first = distributions[0]
        kind = self._word("probability" if first.discrete else "density")
        top = max(np.nanmax(each.y) for each in series)
        heights = (top * 1e-5, top * 2) if "y" in log else _heights(series)
        name = self._name(first.name)
        return Panel(tuple(series), name, kind, self._label(title), log, heights=heights)

    def updating(
        self, model: Model, name: str, title: str = "", over: Sequence[float] = ()
    ) -> Panel:
        """The prior, the likelihood scaled to an area of 1, and the posterior."""
        posterior = model.posterior(name)
        if not (prior := model.proper_prior(name)):
            return self.plot(posterior, title=title, over=over)
        if not over and not posterior.discrete:
            # Of a vague prior, only the part near the posterior.
            (low, high), (start, end) = posterior.source.span(), prior.source.span()
            reach = 4 * (high - low)
            over = (min(low, max(start, low - reach)), max(high, min(end, high + reach)))
        panel = self.plot(prior, posterior, title=title, over=over)
        if posterior.discrete:
            return panel
        before, after = panel.series
        with np.errstate(all="ignore"):
            ratio = np.nan_to_num(after.y / before.y, posinf=0)
        scaled = ratio / np.sum(ratio * np.gradient(after.x))
        series = (
            Series("reference", before.x, before.y, before.label),
            Series("area", after.x, after.y, after.label),
            Series("line", after.x, scaled, self._word("likelihood (scaled)")),
        )
        return Panel(series, panel.x, panel.y, panel.title, heights=_heights(series))

    def histogram(self, model: Model, name: str, title: str = "") -> Panel:
        """Of a model's data; or, for an unknown, of Monte Carlo draws."""
        drawn = name not in model.values
        values = np.ravel(
            self._draws(model, name) if drawn else np.array(model.values[name], float)
        )
        shown = values
        if drawn:  # a heavy tail would leave one bar
            low, high = np.quantile(values, [0.005, 0.995], method="nearest")
            shown = values[(low <= values) & (values <= high)]
        if all(values % 1 == 0):
            places, counts = np.unique(shown, return_counts=True)
            series = Series("bars", places, counts / len(values))
        else:
            counts, edges = np.histogram(shown, min(60, 2 * int(len(values) ** 0.5) + 1))
            series = Series("steps", edges, counts / len(values))
        return Panel((series,), self._name(name), self._word("frequency"), self._label(title))

    def scatter(self, model: Model, x: str, y: str, title: str = "", log: str = "") -> Panel:
        """Monte Carlo draws of two unknowns."""
        across, up = (self._draws(model, name).ravel() for name in (x, y))
        every = max(1, len(across) // CLOUD)
        cloud = Series("cloud", across[::every], up[::every])
        return Panel((cloud,), self._name(x), self._name(y), self._label(title), log)

    def ratio(
        self,
        models: Sequence[Model] | Model,
        name: str,
        reference: Any,
        labels: Sequence[str] = (),
        title: str = "",
        over: Sequence[float] = (),
        log: str = "",
        draws: bool = False,
    ) -> Panel:
        """ln R of each model by quadrature; or from its draws, over the first one's curve."""
        from symbayes.numeric.rbur import LEVELS, Curve

        models = [models] if isinstance(models, Model) else list(models)
        named = self._labels(labels or [""] * len(models), len(models))
        curves = [Curve(model.declaration, name, float(reference)) for model in models]
        low, high = map(float, over or curves[0].span(min(LEVELS) - 1))
        x = _grid(low, high, "x" in log)[::3]
        if draws:
            series = [Series("reference", x, curves[0].log(x)[0], self._word("quadrature"))]
            for place, (model, label) in enumerate(zip(models, named, strict=True)):
                at = x[place * 9 // len(models) :: 9]  # staggered, so that all can be seen
                found, error = self.page.simulation(model).log_rbur(name, at, float(reference))
                series.append(Series("dots", at, found, label, error))
        else:
            series = [Series("line", x, c.log(x)[0], n) for c, n in zip(curves, named, strict=True)]
        axes = self._name(name), r"$\ln \mathcal{R}$", self._label(title), log
        top = max(np.nanmax(series[0].y), 0)
        return Panel(tuple(series), *axes, LEVELS, (min(LEVELS) - 1, 1.1 * top + 1))

    def _draws(self, model: Model, name: str) -> Any:
        arrays = self.page.simulation(model).arrays()
        if name not in arrays:
            raise ModelError(f"{name} is not among the unknowns, which are {', '.join(arrays)}")
        return arrays[name]

    def _word(self, word: str) -> str:
        return self.page.translate(word)

    def _name(self, name: str) -> str:
        return self._label(Raw(f"${self.page.notation.name(name)}$"))

    def _labels(self, labels: Sequence[str], count: int) -> list[str]:
        if len(labels) != count:
            raise ModelError(f"there must be {count} label(s), one for each curve")
        return list(map(self._label, labels))

    def _label(self, label: Any) -> str:
        """For matplotlib, in whose text only the dollar is special."""
        if type(label) is str:
            return label.replace("$", r"\$")
        parts = re.split(r"(?<!\\)\$", self.written(label))
        parts[::2] = (self.page.markup.plain(words).replace("$", r"\$") for words in parts[::2])
        parts[1::2] = (
            tex.replace(r"\texttt", r"\mathtt").replace("tfrac", "frac") for tex in parts[1::2]
        )
        return "$".join(parts)
