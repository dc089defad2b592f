"""`symbayes shell`: interactive proofs."""

from pathlib import Path

import click


@click.command()
@click.argument("file", metavar="[MODEL]", required=False, type=click.Path(path_type=Path))
def shell(file: Path | None) -> None:
    """Prove things line by line, in IPython with SymPy loaded."""
    import symbayes
    from symbayes.shell import start

    start(symbayes.load(file) if file else None)
