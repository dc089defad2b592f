"""symbayes check"""

import os
from pathlib import Path

import click

from symbayes.errors import ModelError
from symbayes.notes.settings import FORMATS, selected, settings


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@click.option("--format", "form", type=click.Choice(FORMATS), default="text", show_default=True)
@click.option("--strict/--no-strict", default=None, help="Also fail on a claim left unchecked.")
@click.option("--verbose", "-v", is_flag=True, help="List every link, with its reason.")
@click.option("--jobs", "-j", type=click.IntRange(min=1), help="Processes; by default one a core.")
@click.option("--force-exclude", is_flag=True, help="Pass over excluded files even if named.")
def check(
    paths: tuple[Path, ...],
    form: str,
    strict: bool | None,
    verbose: bool,
    jobs: int | None,
    force_exclude: bool,
) -> None:
    """Find wrong formulas in notes (.tex, .md, .qmd, .Rmd, .ipynb) and models (.bayes).

    PATHS are files or folders. A Python proof script is run only if it is named itself.
    """
    from symbayes.notes.checking import check_files
    from symbayes.notes.reports import report

    chosen = settings(Path.cwd())
    if not paths and not chosen.paths:
        raise ModelError("name a file or a folder to check, or set paths in [tool.symbayes]")
    listed = paths or [Path(os.path.relpath(chosen.root / name)) for name in chosen.paths]
    files = [f for f in selected(listed, chosen) if not (force_exclude and chosen.excludes(f))]
    findings = check_files(files, chosen, jobs)
    strict = chosen.strict if strict is None else strict
    click.echo(report(findings, form, strict, verbose))
    if any(finding.fails(strict) for finding in findings):
        raise SystemExit(1)
