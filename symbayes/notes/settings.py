"""The `[tool.symbayes]` table of the nearest pyproject.toml, and the files that it selects."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from symbayes.errors import ModelError, suggestion

SUFFIXES = (".tex", ".md", ".qmd", ".rmd", ".ipynb", ".bayes")
FORMATS = ("text", "json", "github", "junit")
# Generated or foreign; so is any folder whose name starts with a dot.
PASSED_OVER = ("node_modules", "site-packages", "_build", "_book", "_site", "_freeze", "renv")
_KINDS: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(("paths", "exclude", "preamble", "assume"), (list, "a list of strings")),
    "strict": (bool, "true or false"),
    "timeout": (int | float, "a positive number of seconds"),
}


@dataclass(frozen=True)
class Settings:
    """Paths are relative to `root`, which is also the edge of what a document may take in."""

    root: Path
    paths: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    preamble: tuple[str, ...] = ()
    assume: tuple[str, ...] = ()
    strict: bool = False
    timeout: float = 10

    def excludes(self, path: Path) -> bool:
        if not (whole := Path(os.path.abspath(path))).is_relative_to(self.root):
            return False
        inside = whole.relative_to(self.root)
        names = [part.as_posix() for part in (inside, *inside.parents)] + list(inside.parts)
        return any(fnmatch(name, pattern.rstrip("/")) for name in names for pattern in self.exclude)


def settings(start: Path) -> Settings:
    """For the project that holds the folder `start`."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if (file := folder / "pyproject.toml").is_file():
            return Settings(folder, **_table(file))
        if (folder / ".git").exists():
            return Settings(folder)
    return Settings(start)


def _table(file: Path) -> dict[str, Any]:
    try:
        table = dict(tomllib.loads(file.read_text("utf-8-sig")).get("tool", {}).get("symbayes", {}))
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise ModelError(f"cannot read the settings: {error}", file=str(file)) from None
    for name, value in table.items():
        if name not in _KINDS:
            cause = f"[tool.symbayes] has no setting {name}{suggestion(name, _KINDS)}"
            raise ModelError(cause, file=str(file))
        kind, words = _KINDS[name]
        fits = isinstance(value, kind) and (name != "timeout" or 0 < value < 1e6)
        if not fits or kind is list and not all(isinstance(item, str) for item in value):
            raise ModelError(f"{name} in [tool.symbayes] must be {words}", file=str(file))
    return {
        name: tuple(value) if isinstance(value, list) else value for name, value in table.items()
    }


def is_document(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def selected(paths: Sequence[Path], chosen: Settings) -> list[Path]:
    """The files that are named, and the documents in the folders that are."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise ModelError("there is no such file or folder", file=str(path))
        if not path.is_dir():
            found.setdefault(path.resolve(), path)
        for folder, folders, files in os.walk(path):
            folders[:] = sorted(n for n in folders if n[0] != "." and n not in PASSED_OVER)
            for file in (Path(folder, name) for name in sorted(files)):
                inside = file.is_file() and file.resolve().is_relative_to(path.resolve())
                if is_document(file) and inside and not chosen.excludes(file):
                    found.setdefault(file.resolve(), file)
    if not found:
        where = ", ".join(map(str, paths))
        raise ModelError(f"no file to check in {where}; they end in {', '.join(SUFFIXES)}")
    return list(found.values())
