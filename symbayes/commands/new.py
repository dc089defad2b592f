"""symbayes new"""

from pathlib import Path

import click

from symbayes.errors import ModelError
from symbayes.handouts.shipped import COURSE

# Packaging tools and git treat names that begin with a dot specially.
PLACES = {"workflow.yml": ".github/workflows/course.yml", "gitignore": ".gitignore"}


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def new(folder: Path) -> None:
    """Start a course in FOLDER: a model, a lecture, an exercise sheet and a CI workflow."""
    copies = {folder / PLACES.get(file.name, file.name): file for file in sorted(COURSE.iterdir())}
    for target in copies:
        if target.exists():
            raise ModelError(f"{target} exists already; nothing was written")
    for target, file in copies.items():
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.read_bytes())
        except OSError as error:
            raise ModelError(f"cannot write {target}: {error.strerror}") from None
        click.echo(f"wrote {target}")
    click.echo(f"next: symbayes handout {folder / 'lecture.tex.j2'} --pdf")
