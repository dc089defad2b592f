"""The `symbayes` command. Exit status: 0 all is well, 1 something is refuted, 2 bad input."""

import gc
import sys
from _thread import interrupt_main
from importlib import import_module
from threading import Timer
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
        except MemoryError:
            click.echo("error: there is not enough memory for this input", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            ctx.exit(130)


@click.group(cls=Commands)
@click.version_option(package_name="symbayes")
def main() -> None:
    """Derive Bayesian models step by step, check the steps, and print them as handouts."""
    gc.set_threshold(50_000)  # trees are many and seldom garbage; this saves a tenth of the time
    sys.unraisablehook = _interrupt_again


def _interrupt_again(lost: Any) -> None:
    """Python drops a Ctrl-C that comes while a weak reference is cleared, as trees' often are."""
    if lost.exc_type is KeyboardInterrupt:
        Timer(0.01, interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)
