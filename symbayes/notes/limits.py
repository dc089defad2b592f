"""What an untrusted file is allowed: the files that it may read, and a backstop on its time."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from symbayes.errors import ModelError
from symbayes.language import syntax
from symbayes.language.model import Declaration
from symbayes.language.parse import declare
from symbayes.terms.tree import Text


class OutOfTime(BaseException):
    """Not an Exception, so that nothing on the way mistakes it for a failed attempt."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Counts this process's own time on the processor. Where there are no signals, does nothing."""
    if (
        not hasattr(signal, "setitimer")
        or threading.current_thread() is not threading.main_thread()
    ):
        yield
        return

    def stop(*_: object) -> None:
        raise OutOfTime(f"out of time after {seconds:g} s")

    previous = signal.signal(signal.SIGVTALRM, stop)
    # Again and again, as Python drops what is raised while it clears a weak reference.
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.5)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def data_files(model: str) -> dict[str, int]:
    """The files that a model's text reads, each with its line."""
    reading = (statement for statement in syntax.statements(model) if statement.kind == "file")
    return {name.value: one.line for one in reading if isinstance(name := one.terms[0], Text)}


def declared(text: str, file: str, root: Path, seconds: float) -> Declaration:
    """The model that `text` states, if its data files lie under `root`."""
    try:
        with time_limit(seconds):
            for name, line in data_files(text).items():
                if not (Path(file).parent / name).resolve().is_relative_to(root.resolve()):
                    raise ModelError(f'"{name}" is outside the project', line)
            return declare(text, file)
    except ModelError as error:
        raise ModelError(error.cause, error.line, error.file or file) from None
    except OutOfTime as late:
        raise ModelError(f"reading the model ran {late}", file=file) from None
