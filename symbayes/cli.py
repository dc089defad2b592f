"""The `symbayes` command. Exit status: 0 all is well, 1 something is refuted, 2 bad input."""

import gc
from importlib import import_module
from typing import Any

import click

from symbayes.errors import ModelError

COMMANDS = ("derive", "handout", "check", "rbur", "shell", "new")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"symbayes.commands.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ModelError as error:
            click.echo(f"error: {error}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            ctx.exit(130)


@click.group(cls=Commands)
@click.version_option(package_name="symbayes")
def main() -> None:
    """Derive Bayesian models step by step, check the steps, and print them as handouts."""
    gc.set_threshold(50_000)  # trees are many and seldom garbage; this saves a tenth of the time
