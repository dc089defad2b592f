"""Models drawn at random from the families: each closed form against quadrature and Monte Carlo.

`RANDOM_MODELS=300 pytest tests/test_random_models.py` tries more of them.
"""

import os
from random import Random

import numpy as np
import pytest

import symbayes as sb
from symbayes.language.queries import query
from symbayes.numeric import quadrature

# A capital stands for a positive number, Z for any number and K for a count.
CONJUGATE = [
    (
        ["Beta(A, B)", "Uniform(0, 1)", "Mixture([0.3, 0.7], [Beta(A, B), Beta(C, D)])"],
        [
            ("Binomial(K, x)", lambda rng, c: rng.integers(0, c["K"] + 1)),
            ("Binomial(K, 1 - x)", lambda rng, c: rng.integers(0, c["K"] + 1)),
            ("Bernoulli(x)", lambda rng, c: rng.integers(0, 2)),
            ("Geometric(x)", lambda rng, c: rng.integers(1, 6)),
            ("NegativeBinomial(F, x)", lambda rng, c: rng.integers(0, 6)),
        ],
    ),
    (
        [
            "Gamma(A, rate=B)",
            "Gamma(A, scale=B)",
            "Exponential(scale=A)",
            "ChiSquared(A)",
            "Truncated(Gamma(A, rate=B), 0, C)",
        ],
        [
            ("Poisson(F*x)", lambda rng, c: rng.integers(0, 7)),
            ("Exponential(rate=x)", lambda rng, c: rng.uniform(0.1, 3)),
            ("Exponential(scale=F/x)", lambda rng, c: rng.uniform(0.1, 3)),
            ("Gamma(F, rate=x)", lambda rng, c: rng.uniform(0.1, 3)),
            ("Normal(Z, precision=x)", lambda rng, c: rng.normal()),
            ("LogNormal(Z, precision=x)", lambda rng, c: rng.uniform(0.1, 3)),
            ("Pareto(shape=x, minimum=1)", lambda rng, c: rng.uniform(1.1, 4)),
            ("Laplace(Z, 1/x)", lambda rng, c: rng.normal()),
        ],
    ),
    (
        ["InverseGamma(A + 5, scale=B)", "ScaledInverseChiSquared(A + 10, var=B)"],
        [
            ("Normal(Z, var=x)", lambda rng, c: rng.normal()),
            ("Exponential(scale=x)", lambda rng, c: rng.uniform(0.1, 3)),
            ("Gamma(F, scale=x)", lambda rng, c: rng.uniform(0.1, 3)),
            ("Weibull(shape=F, scale=x^(1/F))", lambda rng, c: rng.uniform(0.1, 2)),
            ("Laplace(Z, x)", lambda rng, c: rng.normal()),
        ],
    ),
    (
        ["Normal(Z, sd=A)", "Normal(Z, var=A)", "Normal(Z, precision=A)"],
        [
            ("Normal(x, sd=F)", lambda rng, c: rng.normal()),
            ("Normal(G*x + Z, var=F)", lambda rng, c: rng.normal()),
            ("LogNormal(x, precision=F)", lambda rng, c: rng.uniform(0.1, 3)),
        ],
    ),
    (["Pareto(shape=A + 5, minimum=B)"], [("Uniform(0, x)", lambda rng, c: rng.uniform(0.1, 4))]),
]


def drawn(seed):
    """One or two kinds of data about x."""
    choice, rng = Random(seed), np.random.default_rng(seed)
    priors, likelihoods = choice.choices(CONJUGATE, [len(kinds) for _, kinds in CONJUGATE])[0]
    constants = {name: choice.randint(6, 40) / 10 for name in "ABCDFG"}
    constants |= {"Z": choice.randint(-15, 15) / 10, "K": choice.randint(1, 9)}
    lines, data = [f"x ~ {choice.choice(priors)}"], {}
    for name in "yz"[: choice.randint(1, 2)]:
        law, draw = choice.choice(likelihoods)
        data[name] = [round(float(draw(rng, constants)), 2) for _ in range(choice.randint(1, 5))]
        lines += [f"{name}[i] ~ {law} for i in 1..n_{name}", f"observe {name}"]
    model = sb.model("\n".join(lines))
    used = {name: constants[name] for name in constants.keys() & model.declaration.symbols}
    return model.given(**used, **data)


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_MODELS", 8))))
def test_a_closed_form_agrees_with_both_second_opinions(seed):
    model = drawn(seed)
    middle = round(float(model.ask("E[x]")), 2)
    for asked in ("E[x]", "Var[x]", f"P(x < {middle})", "evidence"):
        answer = model.ask(asked)
        assert answer.verdict == "proved", f"{model}\n{asked}"
        integral = quadrature.answer(model.declaration, query(asked, model.declaration), 9)
        assert float(answer) == pytest.approx(float(integral.value), rel=1e-7), f"{model}\n{asked}"
        estimate = model.simulate(asked, seed=seed)
        assert abs(float(answer) - estimate.value) < 6 * estimate.error, f"{model}\n{asked}"
