"""The one error that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class ModelError(ValueError):
    """Bad input, or a question that has no answer."""

    def __init__(self, cause: str, line: int | None = None, file: str | None = None) -> None:
        super().__init__(cause, line, file)
        self.cause, self.line, self.file = cause, line, file

    def __str__(self) -> str:
        if self.file:
            return f"{self.file}{f':{self.line}' if self.line else ''}: {self.cause}"
        return f"line {self.line}: {self.cause}" if self.line else self.cause

    def _render_traceback_(self) -> list[str]:
        """IPython and Jupyter show this in place of a traceback."""
        return [str(self)]


def suggestion(word: str, known: Iterable[str]) -> str:
    """'; did you mean X?' for the known word nearest to `word`, or nothing."""
    spellings = {name.lower(): name for name in known}
    nearest = get_close_matches(word.lower(), spellings, n=1)
    return f"; did you mean {spellings[nearest[0]]}?" if nearest else ""
