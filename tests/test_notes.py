"""Whole documents, from tests/notes/, with the verdict that each marked line must get."""

import re
import tomllib
from pathlib import Path

import pytest

from symbayes.notes.checking import check_text
from symbayes.notes.judging.verdicts import FAULT
from symbayes.notes.reports import described

CASES = [
    case
    for file in sorted(Path(__file__).with_name("notes").glob("*.toml"))
    for case in tomllib.loads(file.read_text(encoding="utf-8"))["case"]
]
ALLOWED = {
    "ok": [{"confirmed"}, {"confirmed", "unchecked"}],
    "wrong": [{"refuted"}, {"refuted", "unchecked"}, {"refuted", "confirmed"}],
    "unchecked": [set(), {"unchecked"}],
    "unproved": [set(), {"unchecked"}, {"refuted"}],
    "": [set(), {"confirmed"}, {"unchecked"}, {"confirmed", "unchecked"}],
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_each_line_gets_its_verdict(case, tmp_path):
    findings = check_text(re.sub(" «.*»", "", case["text"]), str(tmp_path / case["file"]))
    assert findings
    for number, line in enumerate(case["text"].split("\n"), 1):
        mark = line.partition("«")[2].rstrip("»")
        here = [finding for finding in findings if finding.line == number]
        got = {"confirmed" if one.verdict.confirmed else str(one.verdict) for one in here}
        said = "\n".join((line, *map(described, here)))
        assert got in ALLOWED[mark] and FAULT not in said, said


def refutation(text):
    (found,) = (one for one in check_text(text, "notes.md") if one.verdict == "refuted")
    return found


@pytest.mark.parametrize(
    ("chain", "cause"),
    [
        (r"(x-m)^2 = x^2 + 2xm + m^2", "the sign of 2*x*m is wrong"),
        (r"x^a x^b x^{-1} = x^{a+b-2}", "2 should be 1"),
        (r"\frac{a}{a+b} + 1 = \frac{2a+b}{a+a}", "a should be b"),
        (
            r"n \cdot \frac{x}{y} \cdot x = \frac{x^2}{y}",
            "the factor n of the left side is dropped",
        ),
        (r"\binom{n}{y}\theta^y \theta^a = \theta^{y+a}", "= should be ∝"),
    ],
)
def test_a_refutation_names_the_cause(chain, cause):
    assert cause in refutation(rf"$$ p(\theta \mid y) = {chain} $$").reason


def test_a_counterexample_has_both_values():
    example = refutation("$$ (a+b)^2 = a^2 + b^2 $$").counterexample
    a, b = (int(example["point"][name]) for name in "ab")
    assert (int(example["left"]), int(example["right"])) == ((a + b) ** 2, a**2 + b**2)


def test_a_confirmation_names_its_reading():
    model = r"$\lambda \sim \text{Gamma}(k, s)$, $y \sim \text{Poisson}(\lambda)$"
    for posterior, reading in ((r"\frac{s}{s+1}", "scale"), ("s+1", "rate")):
        (found,) = check_text(
            rf"{model} $$\lambda \mid y \sim \text{{Gamma}}(k+y, {posterior})$$", "a.md"
        )
        assert found.verdict == "proved" and f"Gamma by its {reading}" in found.reason


def test_unknown_notation_is_reported_and_costs_only_its_own_links():
    findings = check_text(r"\[ \odd{x} = 2x + x = 3x \]")
    assert [one.verdict for one in findings] == ["unchecked", "proved"]
    assert r"\odd" in findings[0].reason


def test_two_worked_examples_of_bayes_rule_each_use_their_own_numbers():
    example = r"""
# A test
Suppose $P(D) = PRIOR$, $P(T \mid D) = 0.9$ and $P(T \mid D^c) = 0.2$.
$$ P(D \mid T) = \frac{P(T \mid D) P(D)}{P(T \mid D) P(D) + P(T \mid D^c) P(D^c)}
   = \frac{0.9 \times PRIOR}{0.9 \times PRIOR + 0.2 \times (1 - PRIOR)} $$
"""
    findings = check_text("".join(example.replace("PRIOR", p) for p in ("0.1", "0.3")), "n.md")
    assert len(findings) == 10 and not [one for one in findings if one.fails(strict=True)]
