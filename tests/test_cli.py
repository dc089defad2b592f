"""`symbayes derive`, and what every command shares."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from symbayes.cli import main

GLOBE = "pi ~ Beta(a, b)\ny ~ Binomial(N, pi)\nobserve y = 7\na = 2; b = 2; N = 11\n"


@pytest.fixture
def derive(tmp_path):
    def run(text, *options):
        (tmp_path / "m.bayes").write_text(text)
        return CliRunner().invoke(main, ["derive", str(tmp_path / "m.bayes"), *options])

    return run


def test_it_derives_the_posterior_by_default(derive):
    done = derive(GLOBE)
    assert done.exit_code == 0
    assert "Beta(y + a, N - y + b)" in done.output and "pi ~ Beta(9, 6)" in done.output


def test_a_discrete_posterior_is_a_table(derive):
    done = derive("u ~ DiscreteUniform(0, 2); y ~ Bernoulli(u/2); observe y = 1")
    assert "2  0.666667" in done.output


def test_queries_settings_and_digits(derive):
    done = derive(GLOBE, "--ask", "E[pi]", "--ask", "Var[pi]", "--set", "a=1", "--digits", "20")
    assert "E[pi] = 4/7 ≈ 0.57142857142857142857" in done.output
    assert done.output.count("Bayes' rule") == 1


def test_json_and_latex(derive):
    (result,) = json.loads(derive(GLOBE, "--ask", "E[pi]", "--format", "json").output)["results"]
    assert (result["exact"], result["decimal"], result["verdict"]) == ("3/5", "0.6", "proved")
    assert "a > 0" in result["hypotheses"] and result["steps"]
    assert r"\frac{y + a}{N + a + b}" in derive(GLOBE, "--ask", "E[pi]", "--format", "latex").output


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("p ~ Beta(1, 1)\ny ~ Binoimal(3, p)", [], "m.bayes:2: there is no family Binoimal"),
        (
            "u ~ DiscreteUniform(0, 12)\ny ~ Bernoulli(u/10)\nobserve y = 1",
            [],
            "m.bayes:2: a parameter",
        ),
        (GLOBE, ["--set", "y=12"], "impossible"),
        (GLOBE, ["--set", "a"], "a name and a value"),
        (GLOBE, ["--ask", "E[p"], "never closed"),
        ("", [], "no random variable"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(derive, text, options, words):
    done = derive(text, *options)
    assert done.exit_code == 2
    assert words in done.output and len(done.output.splitlines()) == 1


def test_a_missing_or_binary_file(tmp_path):
    (tmp_path / "binary.bayes").write_bytes(b"\xff\xfe\x00")
    for name, words in (
        ("none.bayes", "No such file"),
        ("binary.bayes", "UTF-8"),
        ("", "directory"),
    ):
        done = CliRunner().invoke(main, ["derive", str(tmp_path / name)])
        assert (done.exit_code, words in done.output) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [(["--help"], {"sympy", "numpy", "lark"}), (["derive", "m.bayes"], {"sympy", "matplotlib"})],
)
def test_commands_load_only_what_they_need(tmp_path, arguments, absent):
    (tmp_path / "m.bayes").write_text(GLOBE)
    run = f"from symbayes.cli import main; main({arguments}, standalone_mode=False)"
    code = f"import sys; {run}; print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    loaded = set(done.stderr.split())
    assert "symbayes.cli" in loaded and not loaded & absent


@pytest.mark.parametrize(
    ("record", "source", "portable"),
    [
        (
            {"url": "https://example.org/s.git", "vcs_info": {"vcs": "git", "commit_id": "0a1b"}},
            "git+https://example.org/s.git@0a1b",
            True,
        ),
        (
            {"url": "https://example.org/s.whl", "archive_info": {}},
            "https://example.org/s.whl",
            True,
        ),
        (
            {"url": "file:///home/ada/s", "dir_info": {"editable": True}},
            "file:///home/ada/s",
            False,
        ),
        (None, "git+https://ADDRESS.invalid/symbayes", False),
    ],
)
def test_a_new_course_installs_symbayes_from_where_it_came(
    record, source, portable, tmp_path, monkeypatch
):
    (installed := tmp_path / "site/symbayes-0.1.0.dist-info").mkdir(parents=True)
    (installed / "METADATA").write_text("Name: symbayes\nVersion: 0.1.0\n")
    if record:
        (installed / "direct_url.json").write_text(json.dumps(record))
    monkeypatch.syspath_prepend(installed.parent)
    said = CliRunner().invoke(main, ["new", str(tmp_path / "course")]).stdout
    assert (tmp_path / "course/requirements.txt").read_text() == f"symbayes[pdf] @ {source}\n"
    assert ("note:" not in said) == portable


def test_as_many_digits_as_the_limit_allows(derive):
    done = derive("p ~ Beta(1, 2)", "--ask", "E[p]", "--digits", "10000")
    assert done.output.rstrip().endswith("0." + "3" * 10000)
    done = derive("p ~ Beta(9, 6)", "--ask", "quantile(p, 0.3)", "--digits", "1000")
    assert done.exit_code == 2 and "300 digits" in done.output


def test_ctrl_c_is_not_lost_while_a_weak_reference_is_cleared():
    script = """
import signal, time, weakref
from symbayes.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
main.callback()
class Node: pass
node = Node()
reference = weakref.ref(node, lambda _: signal.raise_signal(signal.SIGINT))
try:
    del node
    for _ in range(500):
        time.sleep(0.01)
except KeyboardInterrupt:
    print("heard")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("heard\n", "")


def test_a_hierarchy_with_flat_priors_is_derived(tmp_path):
    (path := tmp_path / "groups.bayes").write_text(
        "mu ~ Density(1, -inf, inf); tau ~ Density(1, 0, inf); observe y\n"
        "theta[j] ~ Normal(mu, sd=tau) for j in 1..J\n"
        "y[j] ~ Normal(theta[j], sd=s[j]) for j in 1..J"
    )
    result = CliRunner().invoke(main, ["derive", str(path)])
    assert result.exit_code == 0 and "unchecked" not in result.output
    assert "p(theta[j] | tau, mu, y) ~ Normal((y[j]/s[j]^2 + mu/tau^2)" in result.output
