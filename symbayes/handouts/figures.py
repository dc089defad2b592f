"""The words of a template that draw."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symbayes.api import drawing
from symbayes.api.drawing import Panel, Series
from symbayes.api.plots import grid, heights_of, series_of
from symbayes.errors import ModelError
from symbayes.handouts.markup import Raw
from symbayes.handouts.page import Page
from symbayes.handouts.subjects import Distribution, Model

CLOUD = 1500  # draws in a scatter plot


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
        names = [self._symbol(each) for each in distributions]
        apart = names if len(set(names)) == len(names) else stages
        named = self._labels(labels or [s if apart[1:] else "" for s in apart], len(stages))
        series = series_of([each.source for each in distributions], named, over, "x" in log)
        first = distributions[0]
        kind = self._word("probability" if first.discrete else "density")
        top = max(np.nanmax(each.y) for each in series)
        heights = (top * 1e-5, top * 2) if "y" in log else heights_of(series)
        name = self._label(names[0]) if len(set(names)) == 1 else ""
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
            reach = 1.5 * (high - low)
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
        return Panel(series, panel.x, panel.y, panel.title, heights=heights_of(series))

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
        x = grid(low, high, "x" in log)[::3]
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

    def _symbol(self, distribution: Distribution) -> Raw:
        quantity = distribution.source.quantity
        printer = self.page.printer([quantity], distribution.model, small=True)
        return Raw(f"${printer.box(quantity).tex}$")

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
