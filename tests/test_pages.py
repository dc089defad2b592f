"""The shipped handouts as they reach a reader. These are slow: `-m "not pages"` leaves them out."""

import re
import shutil
import subprocess
from copy import copy
from dataclasses import replace
from importlib.util import find_spec

import pytest

from symbayes.errors import ModelError
from symbayes.handouts.build import build, fill, write
from symbayes.handouts.options import LANGUAGES, LAYOUTS, Options
from symbayes.handouts.shipped import COURSE, DERIVATIONS, HANDOUTS
from symbayes.notes.checking import check_text

pytestmark = pytest.mark.pages
HAS = {"tex": shutil.which("pdflatex"), "typst": find_spec("typst") and find_spec("pypandoc")}
ENGINES = [
    pytest.param(name, marks=pytest.mark.skipif(not found, reason=f"{name} is not installed"))
    for name, found in HAS.items()
]
needs_all = pytest.mark.skipif(not all(HAS.values()), reason="a route to PDF is not installed")


def pages(pdf):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    done = subprocess.run(
        ["pdftotext", "-bbox", pdf, "-"], capture_output=True, text=True, check=True
    )
    return done.stdout.split("<page ")[1:]


def assert_within_the_page(pdf, layout):
    """No word is more than 5 pt into the right margin."""
    margin = {"article": 25, "beamer": 7}[layout] / 25.4 * 72
    for number, page in enumerate(pages(pdf), 1):
        edge = float(re.match(r'width="([\d.]+)"', page)[1]) - margin + 5
        words = re.findall(r'xMax="([\d.]+)" yMax="[\d.]+">(.*?)<', page)
        beyond = [word for right, word in words if float(right) > edge and not word.isdigit()]
        assert words and not beyond, f"page {number}"


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", HANDOUTS)
def test_a_shipped_handout(name, language, tmp_path):
    """It is derived once, and then set in every way."""
    (page,) = fill(name, Options(language), set(), {})
    assert all(shown.proof.verdict.confirmed for shown in page.shown)

    def made(**options):
        other = copy(page)
        other.options = replace(page.options, **options)
        return write([other], tmp_path / "-".join(map(str, options.values())))

    tex = made(pdf=False).files[0]
    lines = tex.read_text("utf-8").split("\n")
    findings = check_text("\n".join(lines), str(tex))
    steps = [finding for finding in findings if r"\tag*" in lines[finding.line - 1]]
    assert not [finding for finding in findings if finding.verdict == "refuted"]
    assert steps and not [step for step in steps if not step.verdict.confirmed]
    for engine in filter(HAS.get, HAS):
        for layout in LAYOUTS:
            built = made(pdf=True, engine=engine, layout=layout)
            assert built.warnings == []
            assert_within_the_page(built.files[-1], layout)
    if HAS["typst"]:
        assert "<math" in made(format="html").files[0].read_text("utf-8")
        assert r"\begin{aligned}" in made(format="quarto").files[0].read_text("utf-8")
    if not all(HAS.values()):
        pytest.skip("only the routes to PDF that are installed were tried")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", ["urns", "spelling", "globe", "conjugate/normal-inverse-gamma"])
def test_a_model_needs_no_template(name, engine, tmp_path):
    built = build(DERIVATIONS / f"{name}.bayes", tmp_path, Options(pdf=True, engine=engine))
    assert built.warnings == []
    assert_within_the_page(built.files[-1], "article")


@needs_all
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("engine", ENGINES)
def test_a_markdown_template_makes_a_pdf(engine, layout, tmp_path):
    (source := tmp_path / "t.md.j2").write_text(
        '\\VAR{title("50% of A&B_1")}\\BLOCK{set m = load("urns.bayes")}\n\n'
        "# Urns\n\n- *one*\n- two\n\n"
        '\\VAR{derivation(m.posterior("u"))}\n\\VAR{probabilities(m.posterior("u"), caption="C")}\n'
        '\\VAR{figure(updating(m, "u"), caption="F")}\n\\VAR{appendix()}\n'
    )
    built = build(source, tmp_path / "out", Options(pdf=True, engine=engine, layout=layout))
    text = "".join(pages(built.files[-1]))
    assert built.warnings == [] and "0.2932" in text and "A&amp;B" in text


@pytest.mark.skipif(not HAS["tex"], reason="pdflatex is not installed")
def test_a_fragment_fits_a_plain_article(tmp_path):
    from symbayes.handouts.pdf import by_tex

    build(COURSE / "lecture.tex.j2", tmp_path, Options(fragment=True))
    (main := tmp_path / "main.tex").write_text(
        r"\documentclass{article}\usepackage{amsmath,amssymb,graphicx,array,booktabs,longtable}"
        r"\begin{document}\input{lecture}\end{document}"
    )
    assert by_tex(main, tmp_path) == []


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("words", "cause"), [("水", "6C34|水"), (r"$\nosuch x$", "nosuch")])
def test_a_page_that_cannot_be_set_leaves_the_old_one(engine, words, cause, tmp_path):
    (source := tmp_path / "t.tex.j2").write_text("Fine.")
    options = Options(pdf=True, engine=engine)
    before = [file.read_bytes() for file in build(source, tmp_path, options).files]
    source.write_text(words, "utf-8")
    with pytest.raises(ModelError, match=cause) as raised:
        build(source, tmp_path, options)
    assert len(str(raised.value)) < 300
    assert [(tmp_path / name).read_bytes() for name in ("t.tex", "t.pdf")] == before


@pytest.mark.skipif(not HAS["tex"], reason="pdflatex is not installed")
@pytest.mark.parametrize(
    ("body", "layout", "passes", "words"),
    [
        (r"\section{One} Words.", "article", 1, "Words."),
        (r"\section{One} Words.", "beamer", 1, "Words."),
        (r"\section{One}\label{one} See [\ref{one}].", "article", 2, "[1]."),
        (r"\tableofcontents\newpage\section{One} Words.", "article", 2, "One"),
        ('\\VAR{preamble("\\usetheme{Madrid}")}\nA\n\n\\newpage\nB', "beamer", 2, "A"),
    ],
)
def test_pdflatex_runs_only_until_the_page_is_settled(
    body, layout, passes, words, tmp_path, monkeypatch
):
    runs, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda *a, **k: runs.append(a) or run(*a, **k))
    (source := tmp_path / "t.tex.j2").write_text(body)
    built = build(source, tmp_path, Options(pdf=True, engine="tex", layout=layout))
    assert len(runs) == passes
    assert f">{words}<" in pages(built.files[-1])[0]
