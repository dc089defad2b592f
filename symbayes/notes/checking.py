"""Files to findings."""

from __future__ import annotations

import os
import signal
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from symbayes.notes.claims import model_findings, script_findings
from symbayes.notes.context.links import Notes
from symbayes.notes.context.statements import assumptions, statements
from symbayes.notes.findings import Finding
from symbayes.notes.judging.verdicts import Checker
from symbayes.notes.limits import declared
from symbayes.notes.page import documents
from symbayes.notes.settings import Settings

STOP_AT_ONCE = (signal.SIGINT, signal.SIG_DFL)  # or after Ctrl-C a worker would take the next file
PARALLEL_FROM = 30_000  # bytes in all; below it, starting processes costs more than it saves


def check_text(
    text: str, name: str = "notes.tex", settings: Settings | None = None
) -> list[Finding]:
    """`name` gives the format, and the folder in which to look for the files that it takes in."""
    path = Path(name)
    settings = settings or Settings(path.parent)
    if path.suffix == ".bayes":
        return model_findings(text, name, _root(path, settings), settings.timeout)
    assumed = tuple(condition for text in settings.assume for condition in assumptions(text)[0])
    declare = partial(declared, root=_root(path, settings), seconds=settings.timeout)
    notes = Notes(statements(_passages(path, text, settings), assumed, declare))
    return list(Checker(notes, settings.timeout).findings())


def check_file(path: Path, settings: Settings) -> list[Finding]:
    """A Python script is run, so the caller must have been given its name outright."""
    if path.suffix == ".py":
        return script_findings(path)
    return check_text(documents.read(path), str(path), settings)


def check_files(
    paths: Sequence[Path], settings: Settings, jobs: int | None = None
) -> list[Finding]:
    """A file that another takes in is checked there, with the macros and definitions before it."""
    paths = outermost(paths, settings)
    sizes = {path: path.stat().st_size for path in paths}
    jobs = min(jobs or os.cpu_count() or 1, len(paths))
    check = partial(check_file, settings=settings)
    if jobs < 2 or sum(sizes.values()) < PARALLEL_FROM:
        return _merged(map(check, paths))
    pool = ProcessPoolExecutor(jobs, initializer=signal.signal, initargs=STOP_AT_ONCE)
    try:
        begun = {path: pool.submit(check, path) for path in sorted(paths, key=lambda p: -sizes[p])}
        return _merged(begun[path].result() for path in paths)
    finally:
        pool.shutdown(cancel_futures=True)


def _merged(lists: Iterable[list[Finding]]) -> list[Finding]:
    """A chapter that two documents take in is reported once."""
    found: list[Finding] = []
    seen: set[Path] = set()
    for findings in lists:
        files = {name: Path(name).resolve() for name in {finding.file for finding in findings}}
        found += (finding for finding in findings if files[finding.file] not in seen)
        seen.update(files.values())
    return found


def _root(path: Path, settings: Settings) -> Path:
    """A file outside the project keeps to its own folder."""
    return settings.root if path.resolve().is_relative_to(settings.root.resolve()) else path.parent


def _passages(path: Path, text: str, settings: Settings) -> list[documents.Passage]:
    root = _root(path, settings)
    return documents.passages(
        path, text, root, [settings.root / name for name in settings.preamble]
    )


def outermost(paths: Sequence[Path], settings: Settings) -> list[Path]:
    """Those of the files that no other of them takes in."""
    inner: set[Path] = set()
    for path in paths if len(paths) > 1 else ():
        if path.suffix not in (".py", ".bayes") and path.resolve() not in inner:
            text = documents.read(path)
            if documents.TAKES_IN.search(text):
                files = {passage.file for passage in _passages(path, text, settings)}
                inner |= {Path(name).resolve() for name in files} - {path.resolve()}
    return [path for path in paths if path.resolve() not in inner]
