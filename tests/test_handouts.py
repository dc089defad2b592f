import csv
import os
import re
import signal
import subprocess
import sys
import time
import tomllib
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import symbayes as sb
from symbayes.api.densities import density
from symbayes.cli import main
from symbayes.errors import ModelError
from symbayes.handouts import appendix, output, slides
from symbayes.handouts.build import build
from symbayes.handouts.numbers import rounded
from symbayes.handouts.options import Options
from symbayes.handouts.pdf import complaint
from symbayes.handouts.shipped import DERIVATIONS
from symbayes.handouts.subjects import Refuted
from symbayes.numeric.simulate import Simulation

GLOBE = '\\BLOCK{set m = load("globe.bayes")}\n'


@pytest.fixture
def made(tmp_path):
    """The text that a template gives, as a fragment unless told otherwise."""

    def make(template, name="t.tex.j2", **options):
        (tmp_path / name).write_text(template, "utf-8")
        built = build(tmp_path / name, tmp_path / "out", Options(**{"fragment": True} | options))
        return built.files[0].read_text("utf-8")

    return make


@pytest.mark.parametrize(
    ("value", "digits", "written"),
    [
        (Fraction(3, 5), 4, "0.6"),
        (Fraction(2, 3), 4, "0.6667"),
        (Fraction(1, 8), 2, "0.13"),
        (Fraction(-19999, 100000), 3, "-0.200"),
        (Fraction(1, 3 * 10**7), 2, "3.3e-8"),
        (Fraction(123456, 10), 2, "1.2e+4"),
        (123456, 2, "123456"),
        (0, 3, "0"),
    ],
)
def test_rounding(value, digits, written):
    assert str(rounded(value, digits)) == written


def test_a_changed_prior_changes_every_number(made):
    words = '\\VAR{m.posterior("pi")} \\VAR{m.ask("E[pi]")} \\VAR{number(m.ask("Var[pi]"), 2)}'
    page = made(GLOBE + words)
    assert r"\operatorname{Beta}(9, 6)$" in page and "= 3/5 = 0.6$ $0.015$" in page
    page = made(GLOBE + "\\BLOCK{set m = m.given(a=1, b=1)}" + words)
    assert r"\operatorname{Beta}(8, 5)$" in page and r"= 8/13 \approx 0.6154$ $0.017$" in page


def test_notation_and_spanish(made):
    notation = r'\VAR{notation({"pi": "\theta"}, density="f", choose=true)}'
    words = '\\VAR{derivation(m.posterior("pi"))} \\VAR{m.ask("E[pi]")}'
    page = re.sub("%.*", "", made(GLOBE + notation + words, language="es"))
    assert r"f(\theta \mid y)" in page and r"{N \choose y}" in page and "0{,}6" in page
    assert r"\pi" not in page and "regla de Bayes" in page


def test_a_brief_derivation_is_shorter_and_ends_the_same(made):
    full, brief = (
        made(GLOBE + f'\\VAR{{derivation(m.posterior("pi"), brief={flag})}}').splitlines()
        for flag in ("false", "true")
    )
    assert len(brief) < len(full) and brief[-2] == full[-2]


def test_values_stay_text(made):
    template = r'\VAR{table(["50% of A&B_1"], [["\input{x}"], ["[1]"], ["<b>$"]], "~" ~ math("a"))}'
    page = made(template)
    assert r"50\% of A\&B\_1" in page and r"\textbackslash{}input\{x\}" in page
    assert "{[}1{]}" in page and r"\caption{\textasciitilde{}$a$}" in page
    for name in ("t.tex.j2", "t.md.j2"):
        html = made(template, name, format="html", fragment=False)
        assert "&lt;b&gt;$" in html and r"\input{x}" in html and "50% of A&amp;B_1" in html


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("\\VAR{derivaton(1)}", "did you mean derivation"),
        ("\\VAR{show(nothing)}", "'nothing' is undefined"),
        ("\\BLOCK{if}", "Expected an expression"),
        ('\\VAR{m.ask("E[theta]")}', "no theta"),
        ("\\VAR{m.given(y=12)}", "impossible"),
        ('\\VAR{load("glob.bayes")}', "did you mean globe.bayes"),
        ("\\VAR{derivation(m)}", "needs a result"),
        ("\\VAR{m.declaration}", "unsafe"),
        ('\\VAR{m.ask("E[pi]")["source"]}', "unsafe"),
        ('\\VAR{plot(m.prior("pi")).series}', "unsafe"),
        ("\\VAR{load.__globals__}", "unsafe"),
        ('\\VAR{"a" * 10**9}', "too large"),
        ('\\BLOCK{include "../other.tex"}', "no template"),
        ('\\VAR{chain("x", "x")}', "begins with ="),
        ('\\VAR{table(["a"], [[1, 2]])}', "1 cells"),
    ],
)
def test_a_mistake_is_reported_at_its_line(made, template, cause):
    with pytest.raises(ModelError, match=rf"t\.tex\.j2:3: .*{cause}"):
        made(f"{GLOBE}\n{template}\n")


def test_a_model_outside_the_templates_folder_is_refused(tmp_path):
    (tmp_path / "m.bayes").write_text("x ~ Beta(1, 1)")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/t.tex.j2").write_text('\\VAR{load("../m.bayes")}')
    with pytest.raises(ModelError, match="outside"):
        build(tmp_path / "in/t.tex.j2", tmp_path / "out")


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ('\\VAR{chain("E[pi]", "= (y + a)/(N + a + b)", model=m)}', "(N + a)"),
        ("So $\\frac{N + a}{c} + \\frac{b}{c} = \\frac{(N + a + b)}{c}$.", "(N + a)"),
    ],
)
def test_a_wrong_formula_is_not_printed(made, tmp_path, right, wrong):
    before = made(f"{GLOBE}\n{right}\n")
    with pytest.raises(Refuted, match=r"t\.tex\.j2:3: "):
        made(f"{GLOBE}\n{right.replace('(N + a + b)', wrong)}\n")
    assert (tmp_path / "out/t.tex").read_text() == before
    source = str(tmp_path / "t.tex.j2")
    assert CliRunner().invoke(main, ["handout", source, "-o", tmp_path / "out"]).exit_code == 1


def test_a_disagreement_with_monte_carlo_stops_the_build(made, monkeypatch):
    template = GLOBE + '\\VAR{m.posterior("pi")}\n\\VAR{appendix()}'
    page = made(template)
    assert r"\mathcal{R}_{\pi}" in page and "proved" in page and "$a > 0$" in page
    estimate = Simulation.estimate

    def shifted(self, query):
        found = estimate(self, query)
        return replace(found, value=found.value + 12 * found.error)

    monkeypatch.setattr(Simulation, "estimate", shifted)
    with pytest.raises(Refuted, match=r"E\[pi \| y\] is derived as 0.6 "):
        made(template)


@pytest.mark.parametrize("count", [1, 40, 5000])
def test_a_right_handout_fails_less_than_once_in_a_million(count):
    from scipy.stats import norm

    assert 1e-8 < 2 * count * norm.sf(appendix.threshold(count)) < 1e-6 / 6


def test_files_of_others_are_never_overwritten(made, tmp_path):
    (tmp_path / "out").mkdir()
    (target := tmp_path / "out/t.tex").write_text("mine")
    with pytest.raises(ModelError, match="was not generated"):
        made("one")
    target.unlink()
    assert "one" in made("one") and "two" in made("two")
    target.write_text(target.read_text() + "my remark")
    with pytest.raises(ModelError, match="edited"):
        made("three")
    assert target.read_text().endswith("my remark")


def test_ctrl_c_while_files_move_leaves_all_of_them_new(tmp_path, monkeypatch):
    move = Path.replace

    def interrupted(self, target):
        signal.raise_signal(signal.SIGINT)
        return move(self, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with pytest.raises(KeyboardInterrupt), output.staged(tmp_path) as scratch:
        for name in "ab":
            (scratch / name).write_text(name)
    assert sorted(file.name for file in tmp_path.iterdir()) == [output.RECORD, "a", "b"]


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def test_a_new_course_builds_to_the_same_bytes_in_any_process(tmp_path):
    assert CliRunner().invoke(main, ["new", str(tmp_path)]).exit_code == 0
    assert (tmp_path / ".github/workflows/course.yml").is_file()
    assert CliRunner().invoke(main, ["new", str(tmp_path)]).exit_code == 2
    build(tmp_path / "lecture.tex.j2", tmp_path / "one")
    command = [Path(sys.executable).with_name("symbayes"), "handout", "lecture.tex.j2", "-o", "two"]
    subprocess.run(command, cwd=tmp_path, check=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    assert (tmp_path / "one/lecture-figures/1.pdf").is_file()


def test_variants_differ_repeat_and_have_right_answers(tmp_path):
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        build("exercises", tmp_path / folder, Options(variants=10, seed=seed))
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")
    sheets = [(tmp_path / f"a/exercises-{n:02}.tex").read_text() for n in range(1, 11)]
    assert len({sheet.partition(r"\section")[2] for sheet in sheets}) == 10
    with (tmp_path / "a/exercises-answers.csv").open() as file:
        key = list(csv.DictReader(file))
    for sheet, answers in zip(sheets, key, strict=True):
        assert "Solution" not in sheet
        found = re.search(r"Beta\}\((\d+), (\d+)\)\$\. In (\d+) tosses.* is (\d+)", sheet)
        a, b, tosses, heads = map(int, found.groups())
        assert answers["2a"] == f"Beta({a + heads}, {b + tosses - heads})"
        assert float(answers["2b"]) == pytest.approx((a + heads) / (a + b + tosses), rel=1e-3)


def test_degenerate_draws_are_drawn_again(made, tmp_path):
    sheet = GLOBE + (
        "\\BLOCK{set y = draw(5, 20)}\\BLOCK{do require(y != 7)}"
        '\\VAR{answer(m.given(y=y).ask("E[pi]"), label="mean")}'
    )
    made(sheet, variants=6)
    rows = (tmp_path / "out/t-answers.csv").read_text().split()[1:]
    means = {float(row.split(",")[1]) for row in rows}
    assert means == {round((2 + y) / 15, 4) for y in (5, 6, 8, 9, 10, 11)}
    with pytest.raises(ModelError, match="only 6 different"):
        made(sheet, variants=7)


def test_slides_reveal_steps_and_split_long_derivations():
    rows = [r"x &= a_{0}", *(rf"&= a_{{{k}}} \tag*{{(why)}}" for k in range(1, 30))]
    body = "\\section{Title}\nWords.\n\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}"
    frames = slides.beamer(body).split(r"\begin{frame}{Title}")[1:]
    assert len(frames) > 2 and r"\uncover<2->{= a_{1}}" in frames[0]
    shown = [re.findall(r"a_\{(\d+)", frame) for frame in frames]
    assert all(one[-1] == next_one[0] for one, next_one in zip(shown, shown[1:], strict=False))
    assert {k for frame in shown for k in frame} == set(map(str, range(30)))


def test_a_quarto_template_keeps_its_own_syntax(made):
    template = "---\nformat: html\n---\n" + GLOBE + "{{< pagebreak >}}\n\n## A {#sec-a}\n\n"
    template += '\\VAR{title("T")}\\VAR{derivation(m.posterior("pi"))}'
    page = made(template, "t.qmd.j2", fragment=False)
    assert page.startswith('---\nformat: html\ntitle: "T"\n---') and "{{< pagebreak >}}" in page
    assert "$$\n\\begin{aligned}" in page and r"\tag" not in page


def test_html_needs_no_network(made):
    template = GLOBE + '\\VAR{show(m)}\n\n\\VAR{figure(updating(m, "pi"), caption="C")}'
    page = made(template, format="html", fragment=False)
    assert "<math" in page and "<script" not in page
    assert [link[:15] for link in re.findall(r' (?:src|href)="([^"]*)', page)] == [
        "data:image/svg+"
    ]


def test_a_glyph_that_a_figure_lacks_is_an_error(made):
    with pytest.raises(ModelError, match="Glyph"):
        made(GLOBE + '\\VAR{figure(plot(m.prior("pi"), title="水"))}')


def test_of_a_tex_log_one_message_is_kept():
    log = "(a.sty)\n! Undefined control sequence.\nl.40 Some \\foo\n   more\n! Emergency stop.\n"
    assert complaint(log) == r"Undefined control sequence, at: Some \foo"


def test_watch_builds_again_after_a_mistake_in_a_model(tmp_path):
    (model := tmp_path / "m.bayes").write_text("x ~ Bet(1, 2)")
    (tmp_path / "t.tex.j2").write_text('\\VAR{show(load("m.bayes"))}')
    command = [Path(sys.executable).with_name("symbayes"), "handout", "t.tex.j2", "--watch"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as watching:
        try:
            assert "watching" in watching.stdout.readline()
            time.sleep(0.05)
            model.write_text("x ~ Beta(1, 2)")
            assert "wrote" in watching.stdout.readline()
        finally:
            watching.terminate()
    assert "{Beta}(1, 2)" in (tmp_path / "build/t.tex").read_text()


def test_the_tutorial_works(tmp_path):
    tutorial = (Path(__file__).parent.parent / "docs/lecture-notes.md").read_text("utf-8")
    for name, text in re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", tutorial, re.S):
        (tmp_path / name).write_text(text, "utf-8")
    build(tmp_path / "bulbs.tex.j2", tmp_path / "out")
    # Gamma(2 + 5, rate=3 + 7), so the next bulb outlasts 2 with probability (10/12)^7.
    assert f"${(10 / 12) ** 7:.2f}$" in (tmp_path / "out/bulbs.tex").read_text()
    assert len(build(tmp_path / "sheet.tex.j2", tmp_path / "out", Options(variants=3)).files) == 8


def test_a_distribution_plots_its_density_on_given_axes():
    from matplotlib.figure import Figure
    from scipy.stats import beta

    import symbayes as sb

    posterior = sb.model("p ~ Beta(2, 2); y ~ Binomial(11, p); observe y = 7").posterior("p")
    x, y = posterior.plot(Figure().add_subplot()).lines[0].get_data()
    assert y == pytest.approx(beta(9, 6).pdf(x)) and min(x) < 0.3 and max(x) > 0.88


def test_a_saved_proof_goes_on_the_page(tmp_path):
    (source := tmp_path / "t.tex.j2").write_text("\\VAR{derivation(proofs.shrinkage)}")
    script = str(DERIVATIONS / "proofs/shrinkage.py")
    done = CliRunner().invoke(main, ["handout", str(source), "-o", tmp_path, "--proof", script])
    assert done.exit_code == 0
    assert r"\frac{N}{a + b + N} \cdot \frac{y}{N}" in (tmp_path / "t.tex").read_text()


def test_a_claim_may_use_the_values_only_to_reach_a_number(made):
    assert r"\frac{3}{5}" in made(GLOBE + '\\VAR{chain("E[pi]", "= 3/5", model=m)}')
    for wrong in ("= 2/3", "= (y + b)/(N + a + b)"):  # the second is right only as a = b
        with pytest.raises(Refuted):
            made(GLOBE + f'\\VAR{{chain("E[pi]", "{wrong}", model=m)}}')


def test_a_value_stays_on_the_row_of_its_formula(made):
    page = made(GLOBE + '\\VAR{show(m.ask("E[pi]"), values=true)}')
    assert r"{N + a + b} = \frac{3}{5} = 0.6" in page


def test_a_spanish_page_names_its_families_in_spanish(made):
    page = made('\\VAR{statement(model("t ~ Exponential(rate=2)"), "t")}', language="es")
    assert r"\operatorname{Exponencial}(\text{tasa} = 2)" in page


def test_a_density_with_no_name_is_drawn_from_its_formula(monkeypatch):
    from scipy import stats

    model = sb.model(
        "k ~ DiscreteUniform(1, 2); a ~ Gamma(2, rate=1); b ~ Gamma(2, rate=1)\n"
        "y[i] ~ Poisson(a if i <= k else b) for i in 1..n; observe y = [4, 1, 0]"
    )
    # The weights are Γ(6)/2^6 · Γ(3)/3^3 for k = 1, and Γ(7)/3^7 · Γ(2)/2^2 for k = 2.
    weights, x = np.array([120 / 64 * 2 / 27, 720 / 3**7 / 4]), np.linspace(-1, 8, 50)
    parts = stats.gamma(6, scale=1 / 2).pdf(x), stats.gamma(7, scale=1 / 3).pdf(x)
    posterior, asked = model.posterior("a"), []
    quadrature = posterior.density
    monkeypatch.setattr(posterior, "density", lambda at: asked.append(at) or quadrature(at))
    assert density(posterior, x) == pytest.approx(weights @ parts / weights.sum(), rel=1e-6)
    assert sum(np.sum(at > 0) for at in asked) <= 1


def test_a_hierarchical_model_gets_conditionals_and_draws(made):
    page = made(
        "mu ~ Normal(0, sd=1); theta[j] ~ Normal(mu, sd=tau) for j in 1..J\n"
        "tau ~ Exponential(rate=1); y[j] ~ StudentT(5, theta[j], 1) for j in 1..J\n"
        "observe y = [-2, -1, 1, 2]",
        "m.bayes",
    )
    mean, error = map(
        float, re.search(r"\\mu \\mid y\] \\approx (\S+) \\pm (.*?)\$", page).groups()
    )
    assert abs(mean) < 5 * error < 0.2  # by symmetry
    assert r"p(\tau \mid \mu, \theta, y)" in page and "includegraphics" in page


def test_a_model_states_what_is_observed_and_reports_what_it_derives(made):
    page = made("p ~ Beta(3, 3); u ~ Binomial(4, p); odds = p/(1 - p); observe u > 2", "m.bayes")
    assert "We observe $u > 2$." in page and r"The posterior of $\mathrm{odds}$" in page


def test_a_fault_of_a_model_is_not_blamed_on_the_layout(made):
    with pytest.raises(ModelError, match=r"m\.bayes") as raised:
        made("x ~ Density(1, 0, inf); y ~ Bernoulli(1/2); observe y = 1", "m.bayes")
    assert "layouts" not in str(raised.value)


def test_a_missing_extra_is_named_by_its_packages(made, monkeypatch):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    packages = (
        line.partition(">")[0] for line in project["project"]["optional-dependencies"]["pdf"]
    )
    monkeypatch.setitem(sys.modules, "pypandoc", None)
    with pytest.raises(ModelError, match=f"pip install {' '.join(packages)}$"):
        made("Words.", format="markdown")


def test_a_long_table_breaks_only_between_its_groups(made):
    table = '\\VAR{table(["a"], [["one"], ["two"], []] * 6 + [["end"]])}'
    assert made(table).count("one \\\\*\ntwo \\\\\n") == 6
    assert "\\\\*" not in made(table, layout="beamer") and "\n*" not in made(table, layout="beamer")
    assert "*" not in made(table, format="markdown")


def test_a_name_for_the_data_alone_has_no_posterior(made):
    text = "m ~ Normal(0, sd=1); y[i] ~ Normal(m, sd=1) for i in 1..n; ybar = mean(y)"
    page = made(f"{text}; observe y = [1, 2, 4]", "m.bayes")
    assert page.count(r"\section{The posterior of") == 1
    with pytest.raises(ModelError, match="ybar is observed"):
        sb.model(f"{text}; observe y").posterior("ybar")


def test_quarto_gets_figures_for_its_pdf_and_the_format_of_slides(made, tmp_path):
    template = GLOBE + '\\section{A}\n\\VAR{figure(plot(m.posterior("pi")))}'
    page = made(template, format="quarto", layout="beamer", fragment=False)
    assert "format: revealjs" in page and "use-rsvg-convert: false" in page
    assert {file.name for file in (tmp_path / "out/t-figures").iterdir()} == {"1.pdf", "1.svg"}


def test_a_chain_knows_what_a_derived_name_means(made, tmp_path):
    (tmp_path / "m.bayes").write_text(
        "x ~ Normal(0, sd=1); mu = 2*x; y ~ Normal(mu, sd=1); observe y"
    )
    chain = '\\VAR{chain("exp(-mu^2 - x^2)", "∝ exp(-%s*x^2)", model=load("m.bayes"))}'
    assert "align" in made(chain % 5)
    with pytest.raises(Refuted):
        made(chain % 1)
