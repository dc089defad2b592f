"""Putting files in place: all of them or none, and never over one that is not ours."""

import json
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from symbayes.errors import ModelError

RECORD = ".symbayes.json"  # the digest of each file that was generated in a folder


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` if the block ends well."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Inside the folder, so that a move is a rename.
        with TemporaryDirectory(prefix=".symbayes-", dir=folder) as scratch:
            yield Path(scratch)
            _publish(Path(scratch), folder)
    except OSError as error:
        raise ModelError(f"cannot write {error.filename or folder}: {error.strerror}") from None


def _digest(file: Path) -> str:
    return sha256(file.read_bytes()).hexdigest()


def _publish(scratch: Path, folder: Path) -> None:
    files = sorted(file for file in scratch.rglob("*") if file.is_file())
    new = {file.relative_to(scratch).as_posix(): _digest(file) for file in files}
    recorded = _recorded(folder / RECORD)
    for name, digest in new.items():
        target = folder / name
        if target.exists() and _digest(target) not in (digest, recorded.get(name)):
            how = "has been edited since it was built" if name in recorded else "was not generated"
            raise ModelError(f"{target} {how}: move or delete it, or choose another folder with -o")
        target.parent.mkdir(parents=True, exist_ok=True)
    (scratch / RECORD).write_text(json.dumps(recorded | new, indent=0, sort_keys=True) + "\n")
    with _uninterrupted():
        for name in (*new, RECORD):
            (scratch / name).replace(folder / name)


def _recorded(record: Path) -> dict[str, str]:
    try:
        return dict(json.loads(record.read_bytes())) if record.exists() else {}
    except (ValueError, TypeError):
        raise ModelError(f"{record} is damaged: delete it, and the files built with it") from None


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C or a request to stop takes effect only after the block."""
    main = threading.current_thread() is threading.main_thread()
    heard: list[int] = []
    stops = (signal.SIGINT, signal.SIGTERM) if main else ()
    handlers = {stop: signal.signal(stop, lambda number, _: heard.append(number)) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
    for number in heard:
        signal.raise_signal(number)
