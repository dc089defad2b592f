"""`pytest --symbayes notes/` makes each chain of a document a test."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from symbayes.errors import ModelError

if TYPE_CHECKING:
    from symbayes.notes.findings import Finding


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("symbayes")
    group.addoption(
        "--symbayes", action="store_true", help="check the formulas of notes and models"
    )
    group.addoption("--symbayes-strict", action="store_true", help="also fail on unchecked claims")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not (parent.config.getoption("symbayes") or parent.config.getoption("symbayes_strict")):
        return None
    from symbayes.notes.settings import is_document, settings

    if parent.session.isinitpath(file_path):
        wanted = not any(map(file_path.match, parent.config.getini("python_files")))
    else:
        wanted = is_document(file_path) and not settings(parent.config.rootpath).excludes(file_path)
    return Document.from_parent(parent, path=file_path) if wanted else None


class Document(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from symbayes.notes.checking import check_file
        from symbayes.notes.settings import settings

        try:
            chosen = settings(self.config.rootpath)
            findings = check_file(self.path, chosen)
        except ModelError as error:
            raise self.CollectError(str(error)) from None
        strict = chosen.strict or self.config.getoption("symbayes_strict")
        # A file that this one takes in is collected under its own name.
        own = (
            finding for finding in findings if finding.claims and Path(finding.file) == self.path
        )
        for line, links in groupby(own, lambda finding: finding.chain):
            yield Chain.from_parent(self, name=f"line-{line}", links=list(links), strict=strict)


class Chain(pytest.Item):
    def __init__(self, *, links: list[Finding], strict: bool, **more: Any) -> None:
        super().__init__(**more)
        self.links, self.strict = links, strict

    def runtest(self) -> None:
        from symbayes.notes.reports import described

        if failed := [link for link in self.links if link.fails(self.strict)]:
            pytest.fail("\n".join(map(described, failed)), pytrace=False)
        if not any(link.verdict.confirmed for link in self.links):
            raise pytest.skip.Exception(self.links[0].reason, _use_item_location=True)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, max(self.links[0].chain - 1, 0), f"{self.path.name}:{self.links[0].chain}"
