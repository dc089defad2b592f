"""Each rule of the checker accepts what it should, and rejects a near miss."""

from fractions import Fraction
from pathlib import Path

import pytest

import symbayes as sb
from symbayes.logic.theorem import Theorem
from symbayes.proofs.judge import judge
from symbayes.terms.claim import Claim
from symbayes.terms.tree import ONE, ZERO, Call, Sym
from tests.claims import judged


def rules():
    """The model, the true claim and the near miss of each rule, by its name."""
    blocks = Path(__file__).with_name("rules.txt").read_text("utf-8").split("\n\n")
    for name, *model, true, false in (b.strip().split("\n") for b in blocks if b[0] != "#"):
        yield name, (model[0].lstrip(" @") if model else None, true, false)


CASES = dict(rules())


@pytest.mark.parametrize("rule", CASES)
def test_the_rule_accepts(rule):
    model, true, _ = CASES[rule]
    judgement = judged(true, model, search=False)
    assert judgement.verdict == "proved", judgement.reason


@pytest.mark.parametrize("rule", CASES)
def test_a_near_miss_is_rejected(rule):
    model, _, false = CASES[rule]
    assert not judged(false, model).verdict.confirmed


@pytest.mark.parametrize(
    ("claim", "needs"),
    [
        ("x/x  =  1", ["x != 0"]),
        ("integral(x^(a - 1) for x in 0..1)  =  1/a", ["a > 0"]),
        ("indicator(c > 0)*exp(log(x))  =  indicator(c > 0)*x", ["not c > 0 or x > 0"]),
        ("indicator(x > 0)*sqrt(x)^2  =  indicator(x > 0)*x", []),
    ],
)
def test_it_lists_what_makes_the_sides_defined(claim, needs):
    judgement = judged(claim)
    assert judgement.verdict == "proved"
    assert [str(condition) for condition in judgement.conditions] == needs


def test_a_theorem_records_its_axioms():
    assert judged("integral(x^(a - 1)*(1 - x)^(b - 1) for x in 0..1)  =  beta(a, b)").axioms == (
        "Beta: total mass",
    )


def test_only_the_checker_makes_a_theorem():
    with pytest.raises(TypeError):
        Theorem(Claim(ZERO, "=", ONE), (), (), (), object())


@pytest.mark.parametrize("own", [Sym("#1"), Call("delta", (Sym("x"), ZERO))])
def test_the_checkers_own_names_are_refused(own):
    assert judge(Claim(own, "=", own), search=False).verdict == "unchecked"


def test_exact_summation_minds_bound_names():
    coins = sb.model("x ~ Binomial(n, 1/2); n = 5; k = 4")
    assert coins.ask("sum(P(x == k) for k in 0..2)").rational == Fraction(1 + 5 + 10, 32)
    with pytest.raises(sb.ModelError):
        coins.ask("sum(P(x == n) for n in 0..2)")


def test_a_negative_density_is_refused():
    with pytest.raises(sb.ModelError, match="negative"):
        sb.model("x ~ Density(x - 1/4, 0, 1)").ask("E[x]")


def test_a_mixture_on_the_integers_refuses_other_values():
    with pytest.raises(sb.ModelError):
        sb.model("x ~ Mixture([1/2, 1/2], [Choice({0.5: 1}), Poisson(1)])").ask("E[x]")
