"""`symbayes check`, the pytest plugin and `verify`, as their users meet them."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import sympy
from click.testing import CliRunner

from symbayes.cli import main
from symbayes.errors import ModelError
from symbayes.notes.verify import verify

RIGHT, WRONG, UNKNOWN = "$$ 2(a+b) = 2a + 2b $$", "$$ 2(a+b) = 2a + b $$", r"$$ \odd a = 2a $$"


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "course"
    (folder / ".git").mkdir(parents=True)
    monkeypatch.chdir(folder)

    def write(files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    return write


def check(*arguments):
    return CliRunner().invoke(main, ["check", *arguments], catch_exceptions=False)


def verdicts(*arguments):
    claims = json.loads(check("--format", "json", *arguments).stdout)["claims"]
    return [(Path(c["file"]).as_posix(), c["line"], c["verdict"]) for c in claims]


def test_exit_status(project):
    project({"right.md": RIGHT + "\n$m = 2a$", "wrong.md": WRONG, "unknown.md": UNKNOWN})
    assert [check(name).exit_code for name in ("right.md", "wrong.md", "unknown.md")] == [0, 1, 0]
    assert [check("--strict", name).exit_code for name in ("right.md", "unknown.md")] == [0, 1]


def test_the_summary_counts_what_was_not_checked_and_verbose_says_why(project):
    project({"a.md": f"{RIGHT}\n{UNKNOWN}"})
    assert "1 unchecked" in check("a.md").stdout and "odd" not in check("a.md").stdout
    assert r"a.md:2: unchecked: unknown notation: \odd" in check("a.md", "--verbose").stdout


@pytest.mark.parametrize(
    ("files", "path", "message"),
    [
        ({}, "gone.tex", "gone.tex: there is no such file"),
        ({"empty/a.png": b""}, "empty", "no file to check"),
        ({"a.md": "$1$".encode("utf-16")}, "a.md", "UTF-8"),
        ({"a.ipynb": "{"}, "a.ipynb", "not a Jupyter notebook"),
        ({"a.tex": "\n% symbayes: asume x > 0"}, "a.tex", "a.tex:2: a symbayes comment"),
        ({"a.tex": "\n% symbayes: model x ~ Normal(0, 2)"}, "a.tex", "a.tex:2: textbooks disagree"),
        ({"a.tex": "% symbayes: assume x +"}, "a.tex", "a.tex:1:"),
        ({"a.md": "", "pyproject.toml": "[tool.symbayes]\nstrikt = true"}, ".", "mean strict"),
        ({"a.md": "", "pyproject.toml": "[tool.symbayes]\nexclude = 'a'"}, ".", "list of strings"),
    ],
)
def test_bad_input(project, files, path, message):
    project(files)
    result = check(path)
    assert result.exit_code == 2 and message in result.output


def test_formats(project):
    project({"a,b<&>.md": f"{RIGHT}\n{WRONG}\n{UNKNOWN}"})
    claim = json.loads(check(".", "--format", "json").stdout)["claims"][1]
    assert (claim["left"], claim["relation"], claim["right"]) == ("2*(a + b)", "=", "2*a + b")
    assert set(claim["counterexample"]["point"]) == {"a", "b"}
    annotation, _ = check(".", "--format", "github").stdout.splitlines()
    assert annotation.startswith("::error file=a%2Cb<&>.md,line=2,") and "%0A" in annotation
    (suite,) = ElementTree.fromstring(check(".", "--format", "junit").stdout)
    counted = [suite.get(key) for key in ("name", "tests", "failures", "skipped")]
    assert counted == ["a,b<&>.md", "3", "1", "1"]


def test_a_chapter_is_checked_once_with_the_macros_of_its_book(project):
    book = r"\documentclass{book}\usepackage{ours}\begin{document}\input{parts/one}\end{document}"
    chapter = "\n" + r"\[ \twice{3} = 6 \] \input{book}"
    project(
        {"book.tex": book, "ours.sty": r"\newcommand\twice[1]{2\cdot#1}", "parts/one.tex": chapter}
    )
    for path in (".", "book.tex", "parts/one.tex"):
        assert verdicts(path) == [("parts/one.tex", 2, "proved")]


def test_nothing_outside_the_project_is_taken_in(project, tmp_path):
    (tmp_path / "private.tex").write_text(WRONG)
    project({"a.tex": rf"\input{{../private}} \input{{{tmp_path}/private}} \input{{link}} {RIGHT}"})
    Path("link.tex").symlink_to(tmp_path / "private.tex")
    assert verdicts(".") == [("a.tex", 1, "proved")]


@pytest.mark.parametrize("name", ["a.tex", "a.bayes"])
def test_a_model_reads_data_only_from_the_project(project, tmp_path, name):
    (tmp_path / "private.csv").write_text("y\n1\n")
    for data, status in (("ours.csv", 0), ("../private.csv", 2)):
        model = f'y[i] ~ Poisson(a) for i in 1..n; observe y from "{data}"'
        project({"ours.csv": "y\n1\n", name: "% symbayes: model " * (name == "a.tex") + model})
        assert check(name).exit_code == status


def test_bookdown_keeps_its_macros_in_the_index(project):
    project({"index.Rmd": r"\newcommand{\half}{\frac12}", "02.Rmd": r"$\half + \half = 1$"})
    assert verdicts("02.Rmd") == [("02.Rmd", 1, "proved")]


def test_a_notebook_is_reported_by_the_lines_of_its_file(project):
    cells = [
        {"cell_type": "code", "source": [f"'{WRONG}'"]},
        {"cell_type": "markdown", "source": ["Año\n", "$$ 2(a+b)\n", "= 2a + b $$"]},
        {"cell_type": "markdown", "source": f"one string\n{RIGHT}"},
    ]
    text = json.dumps({"cells": cells, "nbformat": 4}, indent=1)
    project({"a.ipynb": text})
    (_, wrong, refuted), (_, right, proved) = verdicts("a.ipynb")
    assert (refuted, proved) == ("refuted", "proved")
    assert (
        '"= 2a + b $$"' in text.split("\n")[wrong - 1]
        and "one string" in text.split("\n")[right - 1]
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
def test_files_as_windows_saves_them(project, encoding):
    project({"a.tex": f"Año % {WRONG}\r\n{RIGHT}\r\n".encode(encoding)})
    assert verdicts("a.tex") == [("a.tex", 2, "proved")]


def test_settings(project):
    table = "paths = ['notes']\nexclude = ['notes/old']\nstrict = true"
    table += "\npreamble = ['m.tex']\nassume = ['x > 0']"
    project({"pyproject.toml": f"[tool.symbayes]\n{table}", "m.tex": r"\def\root#1{\sqrt{#1}}"})
    project(
        {"notes/a.md": rf"$$\root{{x^2}} = x$$ {UNKNOWN}", "notes/old/b.md": WRONG, "c.md": WRONG}
    )
    assert verdicts() == [("notes/a.md", 1, "proved"), ("notes/a.md", 1, "unchecked")]
    assert (check().exit_code, check("--no-strict").exit_code) == (1, 0)


def test_claims_of_a_model(project):
    model = "pi ~ Beta(a, b)\ny ~ Binomial(N, pi)\nobserve y = 7\na = 2; b = 2; N = 11\n"
    claims = ["E[pi] == (y + a)/(N + a + b)", "E[pi] == 3/5", "E[pi] == y/N", "0 < Var[pi] < 1/50"]
    project({"globe.bayes": model + "".join(f"claim {claim}\n" for claim in claims)})
    found = [
        (line, verdict in ("proved", "numeric"), verdict == "refuted")
        for _, line, verdict in verdicts(".")
    ]
    assert found == [(5, True, False), (6, True, False), (7, False, True), *[(8, True, False)] * 2]


def test_a_script_in_a_folder_is_never_run(project):
    project({"a.md": RIGHT, "proof.py": "open('ran', 'w')"})
    assert check(".").exit_code == 0 and not Path("ran").exists()


def test_a_script_that_is_named_is_replayed():
    script = min((Path(__file__).parents[1] / "derivations/proofs").glob("*.py"))
    assert {verdict for _, _, verdict in verdicts(str(script))} == {"proved"}


def test_several_processes_give_the_same_report(project):
    project({f"{name}.md": f"{RIGHT}\n{WRONG}\n" + "words " * 4000 for name in "abc"})
    assert verdicts(".", "--jobs", "2") == verdicts(".", "--jobs", "1")


def run_pytest(monkeypatch, *arguments):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "symbayes.pytest_plugin", *arguments]
    return subprocess.run(command, capture_output=True, text=True).stdout


def test_pytest_makes_each_chain_a_test(project, monkeypatch):
    project({"notes/a.md": f"{RIGHT}\n{WRONG}\n{UNKNOWN}\n$m = 2$"})
    report = run_pytest(monkeypatch, "--symbayes", "notes")
    assert "1 failed, 1 passed, 1 skipped" in report and "a.md:2: refuted" in report


def test_the_plugin_loads_nothing_unless_asked(project, monkeypatch):
    test = (
        "import sys\ndef test(): assert not {'sympy', 'lark', 'numpy', 'mpmath'} & set(sys.modules)"
    )
    project({"a.md": WRONG, "test_light.py": test})
    assert "1 passed in" in run_pytest(monkeypatch)


def test_verify_takes_text_latex_and_sympy():
    a, b = sympy.symbols("a b", positive=True)
    assert (
        verify(r"\frac{B(a+1, b)}{B(a, b)}", "a/(a + b)", assume=["a > 0", "b > 0"]).verdict
        == "proved"
    )
    assert verify(sympy.sqrt(a**2 * b), r"a \sqrt{b}").verdict == "proved"
    assert verify("pi*(1 - pi)", r"\pi - \pi^2").verdict == "proved"
    assert verify("7/11", 0.64, relation="≈").verdict.confirmed
    assert verify("2*x^2*b", "x^2", assume=b > 1, variables="x").verdict == "proved"
    model = "p ~ Beta(a, b); y ~ Binomial(n, p); observe y"
    assert verify(r"\mathbb{E}[p \mid y]", "(a + y)/(a + b + n)", model=model).verdict == "proved"


def test_verify_fails_with_a_counterexample():
    with pytest.raises(AssertionError, match="at x = -"):
        verify(r"\sqrt{x^2}", "x")
    assert verify(r"\sqrt{x^2}", "x", assume="x >= 0").verdict.confirmed
    with pytest.raises(ModelError, match="variables"):
        verify("x", "2*x", relation="∝")


@pytest.mark.parametrize("padding", [*range(80, 100), 590, 2000])
def test_a_macro_is_read_whatever_its_length(project, padding):
    macro = rf"\newcommand{{\twice}}{' ' * padding}[1]{{2 \cdot #1}}"
    project({"a.tex": macro + "\n$$ \\twice{3} = 6 $$\n$$ \\twice{3} = 7 $$"})
    assert verdicts("a.tex") == [("a.tex", 2, "proved"), ("a.tex", 3, "refuted")]


def test_the_neighbours_of_many_chapters_are_not_read_for_each(project, monkeypatch):
    from symbayes.notes.page import documents

    reads, read = [], documents.read
    monkeypatch.setattr(documents, "read", lambda path: reads.append(path) or read(path))
    project({f"{number}.tex": RIGHT for number in range(30)})
    assert len(verdicts(".", "--jobs", "1")) == 30 and len(reads) <= 3 * 30


def test_the_plugin_leaves_a_file_of_tests_to_pytest(project):
    project({"sums_test.py": "def test_sum(): assert 1 + 1 == 2"})
    command = [sys.executable, "-m", "pytest", "-q", "--symbayes", "sums_test.py"]
    assert (
        "1 passed" in subprocess.run(command, capture_output=True, text=True).stdout.split("\n")[-2]
    )


def test_a_hook_passes_over_excluded_files(project):
    project({"pyproject.toml": '[tool.symbayes]\nexclude = ["drafts"]', "drafts/a.md": WRONG})
    assert check("drafts/a.md").exit_code == 1
    assert check("--force-exclude", "drafts/a.md").exit_code == 0


def test_a_formula_whose_macros_are_too_long_is_counted(project):
    letters = "abcdefghijklmnopqrstuvwxyz"
    macros = [rf"\def\zz{b}{{\zz{a}+\zz{a}}}" for a, b in zip(letters, letters[1:], strict=False)]
    project({"long.tex": "\n".join([*macros, r"$$\zzz = x$$"])})
    assert verdicts("long.tex") == [("long.tex", 26, "unchecked")]
