"""The manual's examples run, and print what it shows."""

import doctest
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from symbayes.cli import main
from symbayes.language.laws import NAMES
from symbayes.language.queries import QUERIES
from symbayes.shell import Console, namespace

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:`([\w.-]+)`:\n\n)?^```(\w*)\n(.*?)^```", re.M | re.S)


def said(page, capsys):
    """What each prompt prints, and what the page shows. A block after `name`: is saved."""
    console = Console(namespace(None))
    for name, kind, text in BLOCK.findall(page.read_text("utf-8")):
        if name:
            Path(name).write_text(text, "utf-8")
        if kind == "python":
            exec(text, console.locals)
        elif kind == "pycon":
            for example in doctest.DocTestParser().get_examples(text):
                capsys.readouterr()
                console.runsource(example.source)
                yield example.source, "".join(capsys.readouterr()), example.want
        elif kind == "console":
            for command, shown in re.findall(r"^\$ symbayes (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
                yield command, CliRunner().invoke(main, shlex.split(command)).output, shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_shows_what_is_printed(page, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    for typed, printed, shown in said(page, capsys):
        assert doctest.OutputChecker().check_output(shown, printed, flags), f"{typed}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_every_family_and_query():
    reference = (ROOT / "docs" / "models.md").read_text("utf-8")
    assert [name for name in (*NAMES, *QUERIES) if f"`{name}(" not in reference] == []


@pytest.mark.parametrize("name", ["api.models", "interactive.calculation"])
def test_docstrings(name):
    module = pytest.importorskip(f"symbayes.{name}")
    failed, tried = doctest.testmod(module)
    assert tried and not failed
