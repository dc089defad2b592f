"""symbayes handout"""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from symbayes.errors import ModelError
from symbayes.handouts.options import ENGINES, FORMATS, LANGUAGES, LAYOUTS, Options


@click.command()
@click.argument("source")
@click.option(
    "-o", "--output", type=click.Path(file_okay=False, path_type=Path), default="build",
    show_default=True, help="The folder to write in.",
)  # fmt: skip
@click.option("--lang", "language", type=click.Choice(LANGUAGES), default="en")
@click.option("--layout", type=click.Choice(LAYOUTS), default="article")
@click.option("--format", type=click.Choice(FORMATS), help="By default, that of the template.")
@click.option("--pdf", is_flag=True, help="Make a PDF as well.")
@click.option(
    "--engine", type=click.Choice(ENGINES), default="auto",
    help="What makes the PDF. 'auto' takes pdflatex where it is installed.",
)  # fmt: skip
@click.option("--fragment", is_flag=True, help="Only the body, for your own preamble.")
@click.option(
    "--variants", type=click.IntRange(1, 1000), metavar="N",
    help="So many different sheets, their solutions and a table of answers.",
)  # fmt: skip
@click.option("--seed", type=click.IntRange(0), default=1, help="For draws and Monte Carlo.")
@click.option(
    "--proof", "scripts", multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Run a saved proof, NAME.py; the template has it as proofs.NAME.",
)  # fmt: skip
@click.option("--watch", is_flag=True, help="Build again whenever a source is saved.")
def handout(
    source: str, output: Path, scripts: tuple[Path, ...], watch: bool, **options: Any
) -> None:
    """Write a handout in which every formula is checked.

    SOURCE is a model (.bayes), a template (.tex.j2, .md.j2, .qmd.j2), or one of the shipped
    handouts: inference, rbur, conjugate-table, exercises.
    """
    from symbayes.handouts.build import build
    from symbayes.handouts.subjects import Refuted
    from symbayes.proofs.replay import replay

    read = set(scripts)

    def once() -> None:
        proofs = {script.stem: replay(script)[-1] for script in scripts}
        built = build(source, output, Options(**options), read, proofs)
        for warning in built.warnings:
            click.echo(f"warning: {warning}", err=True)
        for file in built.files:
            click.echo(f"wrote {file}")

    if watch:
        _watch(once, read)
    try:
        once()
    except Refuted as error:
        click.echo(f"error: {error}", err=True)
        raise SystemExit(1) from None


def _watch(once: Callable[[], None], read: set[Path]) -> None:
    while True:
        before = _stamps(read)
        try:
            once()
        except ModelError as error:
            if not read:
                raise
            click.echo(f"error: {error}", err=True)
        # A file saved during the build keeps its older stamp, and so is built again.
        seen = _stamps(read) | before
        click.echo("watching for changes; Ctrl-C stops")
        while _stamps(read) == seen:
            time.sleep(0.2)


def _stamps(files: Iterable[Path]) -> dict[Path, int | None]:
    def stamp(file: Path) -> int | None:
        try:
            return file.stat().st_mtime_ns
        except OSError:  # some editors remove a file while they save it
            return None

    return {file: stamp(file) for file in files}
