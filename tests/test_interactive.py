"""Proofs line by line: from Python, through a real terminal, and in a notebook."""

import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pexpect
import pytest
import sympy

import symbayes as sb
from symbayes.proofs.replay import replay

ROOT = Path(__file__).parents[1]
SYMBAYES = str(Path(sys.executable).with_name("symbayes"))
GLOBE = sb.model("pi ~ Beta(a, b); y ~ Binomial(N, pi); water ~ Bernoulli(pi); observe y")
NORMAL = sb.model("mu ~ Normal(m, sd=s); y[i] ~ Normal(mu, sd=sigma) for i in 1..n; observe y")
AVERAGE = "N/(a + b + N) * (y/N) + (a + b)/(a + b + N) * (a/(a + b))"


def test_steps_come_as_text_latex_or_sympy_and_stay_as_written():
    a, b, N, y = sympy.symbols("a b N y")
    chain = GLOBE.calc("E[pi]").eq((y + a) / (a + b + N))
    chain.eq(r"\frac{y}{a+b+N} + \frac{a}{a+b+N}").eq(AVERAGE)
    proof = chain.qed()
    assert proof.verdict == "proved"
    assert str(proof.result) == "N/(a + b + N) * y/N + (a + b)/(a + b + N) * a/(a + b)"
    assert "N > 0" in repr(proof)
    assert r"\frac{y}{N}" in proof.latex()


def test_a_wrong_step_leaves_the_chain_as_it_was():
    chain = GLOBE.calc("E[pi]").eq("(y + a)/(a + b + N)")
    before = repr(chain)
    with pytest.raises(sb.ModelError, match="does not follow(.|\n)*the left side is"):
        chain.eq("y/N + b/(a + b + N)")
    assert repr(chain) == before


def test_undo_takes_back_a_step_and_what_it_supposed():
    chain = GLOBE.calc("E[pi]").eq("(y + a)/(a + b + N)").eq(AVERAGE).undo()
    assert "N > 0" not in repr(chain.eq("(a + y)/(a + b + N)"))
    with pytest.raises(sb.ModelError, match="nothing to undo"):
        chain.undo().undo().undo()


@pytest.mark.parametrize(
    ("chain", "line", "advice"),
    [
        (lambda: sb.calc("sqrt(x^2)"), "x", "it holds if x >= 0"),
        (lambda: sb.calc("2*x^2", variable="x"), "x^2", "use prop"),
        (lambda: sb.calc("0.5*x"), "0.51*x", "does not follow"),
    ],
)
def test_a_rejection_says_what_would_mend_it(chain, line, advice):
    with pytest.raises(sb.ModelError, match=advice):
        chain().eq(line)


def test_hypotheses_cannot_contradict_each_other_or_an_earlier_step():
    assert sb.calc("sqrt(x^2)").assume("x >= 0").eq("x").qed().verdict == "proved"
    with pytest.raises(sb.ModelError, match="all hold"):
        sb.calc("x", assume="x > 0").assume("x < 0")
    with pytest.raises(sb.ModelError, match="all hold"):
        sb.calc("x/x").eq(1).assume("x == 0")


def test_an_admitted_or_numeric_step_marks_the_whole_proof():
    admitted = sb.calc("x").admit("x + 1").eq("1 + x").qed()
    assert admitted.verdict == "unchecked"
    assert sb.calc("2*x").use(admitted).simplify().qed().verdict == "unchecked"
    duplicated = sb.calc("Gamma(x)*Gamma(x + 1/2)").eq("2^(1 - 2*x)*sqrt(PI)*Gamma(2*x)")
    assert duplicated.qed().verdict == "numeric"


def test_a_lemma_is_used_only_under_its_hypotheses():
    lemma = sb.calc("f(x)", assume="x > 0").admit("x").qed()
    with pytest.raises(sb.ModelError, match="needs z > 0"):
        sb.calc("f(z) + 1").use(lemma, x="z")
    assert str(sb.calc("f(z) + 1", assume="z > 1").use(lemma, x="z").qed().result) == "z + 1"


def test_the_moves_derive_a_normal_mean():
    chain = NORMAL.calc("p(mu | y)").bayes().drop_constants().densities().drop_constants()
    proof = chain.collect().collect().complete_square().recognise().qed()
    assert (proof.verdict, proof.result.family.name) == ("proved", "Normal")
    assert "complete the square" in repr(proof)


@pytest.mark.parametrize(
    ("start", "result"),
    [
        ("p(pi | y)", "Beta(y + a, N - y + b)"),
        ("E[pi]", "(y + a)/(N + a + b)"),
        ("P(water == 1)", "(y + a)/(N + a + b)"),
        ("evidence", "binomial(N, y)*B(y + a, N - y + b)/B(a, b)"),
    ],
)
def test_finish_follows_the_hints_to_the_end(start, result):
    assert str(GLOBE.calc(start).finish().qed().result) == result


def test_a_hint_starts_from_where_the_user_stands_and_takes_no_step():
    chain = GLOBE.calc("p(pi | y)").prop("pi^y * pi^(a - 1) * (1 - pi)^(N - y + b - 1)")
    assert chain.hint().command == "collect()"
    assert len(chain.qed().steps) == 1


def test_a_goal_must_be_reached():
    chain = sb.calc("(x + 1)^2", goal="x^2 + 2*x + 2").expand()
    for ending in (chain.qed, chain.finish):
        with pytest.raises(sb.ModelError, match="x\\^2 \\+ 2\\*x \\+ 2"):
            ending()


def test_algebraic_moves_and_names():
    chain = sb.calc("(x + 1)^3").expand()
    assert str(chain.qed().result) == "x^3 + 3*x^2 + 3*x + 1"
    chain.factor().let(u="x + 1").eq("u^3").substitute().substitute(x=2).simplify()
    assert str(chain.qed().result) == "27"
    assert "x == 2" in repr(chain)


def test_why_gives_the_rule_the_hypotheses_and_the_axioms():
    why = repr(GLOBE.calc("evidence").finish().why())
    assert all(word in why for word in ("known normaliser", "a > 0", "Beta: total mass"))


def test_a_saved_proof_replays_with_its_lemmas_and_is_not_overwritten(tmp_path):
    chain = GLOBE.calc("integral(pi*p(pi | y) for pi in 0..1)").use(GLOBE.posterior("pi").proof)
    proof = chain.integrate().eq(r"\frac{y+a}{N+a+b}", why='50% "sure" {of} it').qed()
    proof.save(file := tmp_path / "mean.py")
    assert replay(file)[-1].result == proof.result
    with pytest.raises(sb.ModelError, match="exists"):
        proof.save(file)
    file.write_text(file.read_text().replace("{y+a}", "{y+b}"))
    assert replay(file)[-1].verdict == "refuted"


@pytest.mark.parametrize("name", ["posterior", "shrinkage", "sequential", "predictive"])
def test_the_lecture_s_results_are_proved(name):
    (proof,) = replay(ROOT / "derivations" / "proofs" / f"{name}.py")
    assert proof.verdict == "proved"


def test_the_shrinkage_proof_in_a_terminal(tmp_path):
    (tmp_path / "globe.bayes").write_text(str(GLOBE))
    environment = {"TERM": "dumb", "HOME": str(tmp_path), "PYTHONIOENCODING": "utf-8"}
    shell = pexpect.spawn(
        SYMBAYES,
        ["shell", "globe.bayes"],
        cwd=tmp_path,
        env=environment,
        encoding="utf-8",
        timeout=90,
    )

    def answer(line):
        shell.sendline(line)
        shell.expect(r"In \[\d+\]: ")
        return shell.before.partition("\n")[2]

    shell.expect(r"In \[\d+\]: ")
    assert "globe.calc" in shell.before
    assert "Rational" in answer("type(2/3)")
    answer(f'proof = model.calc("E[pi]", goal="{AVERAGE}")')
    assert "proved" in answer("proof.eq((y + a)/(a + b + N))")
    wrong = answer('proof.eq("y/(a + b + N) + b/(a + b + N)")')
    assert "does not follow" in wrong and "the left side is" in wrong
    assert "Traceback" not in wrong and len(wrong.splitlines()) < 8
    answer('proof.eq("1 - (N - y + b)/(a + b + N)")')
    assert "1 - (N" not in answer("proof.undo()")
    assert "try eq" in answer("proof.hint()")
    assert "goal:" not in answer("proof.finish()")
    assert r"\begin{align*}" in answer("print(proof.qed().latex())")
    answer('proof.qed().save("shrinkage.py")')
    shell.sendline("exit")
    shell.expect(pexpect.EOF)
    checked = subprocess.run(
        [SYMBAYES, "check", "shrinkage.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert checked.returncode == 0 and "2 proved" in checked.stdout


def test_python_s_own_console_serves_without_ipython():
    start = (
        "import sys; sys.modules['IPython'] = None; from symbayes.cli import main; main(['shell'])"
    )
    typed = 'print(1/3 + 1/6)\nsb.calc("x").eq("x + 1")\n'
    done = subprocess.run(
        [sys.executable, "-c", start], input=typed, capture_output=True, text=True
    )
    assert "1/2" in done.stdout and "pip install ipython" in done.stdout
    assert "does not follow" in done.stderr and "Traceback" not in done.stderr


def test_the_tutorial_notebook_runs_and_is_typeset():
    notebook = nbformat.read(ROOT / "docs" / "tutorial.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=120, kernel_name="python3").execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    kinds = {kind for output in outputs for kind in output.get("data", ())}
    assert {"text/latex", "text/html", "image/png"} <= kinds
    (mistake,) = (output for output in outputs if output.output_type == "error")
    assert len("\n".join(mistake.traceback).splitlines()) < 6
