"""symbayes new"""

import json
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

import click

from symbayes.errors import ModelError
from symbayes.handouts.shipped import COURSE

# Packaging tools and git treat names that begin with a dot specially.
PLACES = {"workflow.yml": ".github/workflows/course.yml", "gitignore": ".gitignore"}
UNKNOWN = "git+https://ADDRESS.invalid/symbayes"  # fails at once, and fetches nothing


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def new(folder: Path) -> None:
    """Start a course in FOLDER: a model, a lecture, an exercise sheet and a CI workflow."""
    texts = {PLACES.get(file.name, file.name): file.read_text("utf-8") for file in COURSE.iterdir()}
    texts["requirements.txt"] = f"symbayes[pdf] @ {(source := origin())}\n"
    copies = {folder / name: text for name, text in sorted(texts.items())}
    for target in copies:
        if target.exists():
            raise ModelError(f"{target} exists already; nothing was written")
    for target, text in copies.items():
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text, "utf-8", newline="\n")
        except OSError as error:
            raise ModelError(f"cannot write {target}: {error.strerror}") from None
        click.echo(f"wrote {target}")
    if source.partition(":")[0].endswith("file") or source == UNKNOWN:
        click.echo(
            f"note: the workflow cannot install from {source}; before you push, put the address of"
            f" a repository in {folder / 'requirements.txt'}, as in symbayes[pdf] @ git+https://..."
        )
    click.echo(f"next: symbayes handout {folder / 'lecture.tex.j2'} --pdf")


def origin() -> str:
    """Where this symbayes was installed from. Its bare name would ask an index for another's."""
    try:
        record = json.loads(distribution("symbayes").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        record = {}
    url = record.get("url", UNKNOWN)
    if control := record.get("vcs_info"):
        url = f"{control['vcs']}+{url}@{control['commit_id']}"
    return f"{url}#subdirectory={record['subdirectory']}" if "subdirectory" in record else url
