"""`symbayes rbur`: the relative belief updating ratio of one parameter, its bounds and a plot."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from symbayes.errors import ModelError

if TYPE_CHECKING:
    from symbayes.api import Model
    from symbayes.numeric.rbur import Curve
    from symbayes.terms.tree import Term

POINTS, ROWS = 60, 11  # of the plotted curve, and of the printed one
FORMATS = (".pdf", ".png", ".svg")


@click.command()
@click.argument("file", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("parameter")
@click.option("--reference", required=True, metavar="X0", help="The value to compare with.")
@click.option(
    "--level", "levels", multiple=True, type=float, help="Of ln R [default: -1 -3 -5 -7]."
)
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="Such as b=3.")
@click.option("--over", nargs=2, type=float, metavar="LOW HIGH", help="The range of the curve.")
@click.option("--check", is_flag=True, help="Also estimate R from posterior draws.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of those draws.")
@click.option("--digits", type=click.IntRange(1, 13), default=6, show_default=True)
@click.option("-o", "--plot", type=click.Path(path_type=Path), help="[default: MODEL-rbur.pdf]")
@click.option("--no-plot", is_flag=True)
def rbur(
    file: Path,
    parameter: str,
    reference: str,
    levels: tuple[float, ...],
    settings: tuple[str, ...],
    over: tuple[float, float] | None,
    check: bool,
    seed: int,
    digits: int,
    plot: Path | None,
    no_plot: bool,
) -> None:
    """R = Z_x / Z_X0 for PARAMETER in MODEL: its curve, and where ln R crosses each level."""
    import numpy as np
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    from symbayes.api import load
    from symbayes.commands.derive import with_settings
    from symbayes.language.queries import query
    from symbayes.numeric.questions import number
    from symbayes.numeric.rbur import LEVELS, Curve, dependence
    from symbayes.numeric.simulate import Simulation

    levels, plot = levels or LEVELS, plot or Path(f"{file.stem}-rbur.pdf")
    if not np.isfinite(levels).all() or over and not -np.inf < over[0] < over[1] < np.inf:
        raise ModelError("levels must be finite, and a range must run from low to high")
    if not no_plot:
        _may_write(plot)
    model = with_settings(load(file), settings)
    declaration = model.declaration
    x, _, origin = query(f"rbur({parameter}, 0, {reference})", declaration).children()
    formula = _formula(model, parameter, reference)

    console = Console(stderr=True)
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}: {task.completed:.0f} points"),
        TimeElapsedColumn(),
    )
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("bounds", total=None)
        curve = Curve(
            declaration,
            x,
            number(declaration, origin),
            digits + 1,
            formula,
            lambda n: bar.advance(task, n),
        )
        bounds = [curve.bounds(level) for level in levels]
        bar.update(task, description="curve")
        grid = np.linspace(*(over or curve.span(min(levels))), POINTS + 1)
        logs, errors = curve.log(grid)
        rows = slice(None, None, POINTS // (ROWS - 1))
        drawn = None
        if check:
            bar.update(task, description="draws")
            drawn = Simulation(declaration, seed).log_rbur(x, grid[rows], curve.reference)

    name = f"R({parameter}, {reference})"
    click.echo(f"{name} = {formula}" if formula is not None else f"{name}, by quadrature")
    if why := dependence(declaration, str(x)):
        click.echo(f"No independence of the prior is claimed: {why}.")
    else:
        click.echo(f"It does not depend on the prior of {parameter}.")
    ends = [[_shown(*end, digits) if end else "none" for end in pair] for pair in bounds]
    _table(
        ["ln R", "lower bound", "upper bound"],
        [[f"{a:g}", *b] for a, b in zip(levels, ends, strict=True)],
    )
    table = [
        [f"{at:.{digits}g}", _shown(log, error, digits)]
        for at, log, error in zip(grid[rows], logs[rows], errors[rows], strict=True)
    ]
    if drawn:
        for row, log, error in zip(table, *drawn, strict=True):
            row.append("too few draws" if np.isnan(log) else f"{log:.3f} ± {error:.3f}")
    _table([parameter, "ln R", *["from draws"] * check], table)
    if not no_plot:
        _draw(curve, grid, logs, drawn and (grid[rows], *drawn), levels, plot)
        click.echo(f"\nThe curve is drawn in {plot}")


def _formula(model: Model, parameter: str, reference: str) -> Term | None:
    """R in closed form, as a function of the parameter's own name."""
    model.case.check()
    try:
        return model.ask(f"rbur({parameter}, {parameter}, {reference})").value
    except ModelError:
        return None


def _shown(value: Any, error: Any, digits: int) -> str:
    """With no more digits than were reached."""
    from symbayes.numeric.measured import Quadrature

    if abs(value) == float("inf"):
        return str(value)
    reached = Quadrature.of(value, error).digits
    return (
        f"{float(value):.{min(digits, reached)}g}"
        if reached
        else f"0 ± {float(abs(value) + error):.0e}"
    )


def _table(heads: list[str], rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
    click.echo()
    for row in (heads, *rows):
        click.echo("   ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)))


def _may_write(plot: Path) -> None:
    if plot.suffix not in FORMATS:
        raise ModelError(f"the name of a plot ends in {', '.join(FORMATS)}, unlike {plot}")
    if not plot.parent.is_dir():
        raise ModelError(f"there is no folder {plot.parent} for the plot")
    if plot.exists() and not (plot.is_file() and b"symbayes" in plot.read_bytes()):
        raise ModelError(f"{plot} exists, and symbayes did not draw it; choose another with -o")


def _draw(
    curve: Curve, x: Any, logs: Any, drawn: Any, levels: tuple[float, ...], plot: Path
) -> None:
    from symbayes.api import drawing
    from symbayes.terms.latex import latex

    series = [drawing.Series("line", x, logs)]
    if drawn:
        series.append(drawing.Series("dots", drawn[0], drawn[1], "from posterior draws", drawn[2]))
    heights = min(*levels, 0) - 1, 1.1 * max(logs.max(), *levels, 0) + 1
    panel = drawing.Panel(
        tuple(series), f"${latex(curve.x)}$", r"$\ln \mathcal{R}$", levels=levels, heights=heights
    )
    try:
        drawing.save([panel], 1, [plot], comma=False)
    except OSError as error:
        raise ModelError(f"{plot} cannot be written: {error.strerror}") from None
