"""Models drawn at random: each answer against quadrature and against Monte Carlo.

`RANDOM_MODELS=300 pytest tests/test_random_models.py` tries so many, of each kind in turn.
"""

import os
import re
from random import Random

import numpy as np
import pytest

import symbayes as sb
from symbayes.language.queries import query
from symbayes.numeric import quadrature
from symbayes.numeric.simulate import Simulation


class Dice(Random):
    def pick(self, *options):
        return self.choice(options)

    def numbers(self, low, high, size=None):
        return [round(self.uniform(low, high), 2) for _ in range(size or self.randint(1, 5))]

    def counts(self, low, high, size=None):
        return [self.randint(low, high) for _ in range(size or self.randint(1, 5))]

    def constants(self):
        """A, B, C, D, F and G are positive, W is a chance, Z is any number and K is a count."""
        positive = {name: self.randint(6, 40) / 10 for name in "ABCDFG"}
        others = {"W": self.randint(1, 9) / 10, "Z": self.randint(-15, 15) / 10}
        return positive | others | {"K": self.randint(3, 9)}


def counts(low, high):
    return lambda dice: dice.counts(low, high)


def numbers(low, high):
    return lambda dice: dice.numbers(low, high)


# Priors of x, and the laws of data to which they are conjugate.
CONJUGATE = [
    (
        ["Beta(A, B)", "Beta(A, B + 1)"],
        {
            "Binomial(K, x)": counts(0, 3),
            "Binomial(K, 1 - x)": counts(0, 3),
            "Bernoulli(x)": counts(0, 1),
            "Geometric(x)": counts(1, 5),
            "NegativeBinomial(F, x)": counts(0, 5),
        },
    ),
    (
        ["Gamma(A, rate=B)", "Gamma(A, scale=B)", "Exponential(scale=A)", "ChiSquared(A)"],
        {
            "Poisson(F*x)": counts(0, 6),
            "Exponential(rate=x)": numbers(0.1, 3),
            "Exponential(scale=F/x)": numbers(0.1, 3),
            "Gamma(F, rate=x)": numbers(0.1, 3),
            "Normal(Z, precision=x)": numbers(-2, 2),
            "LogNormal(Z, precision=x)": numbers(0.1, 3),
            "Pareto(shape=x, minimum=1)": numbers(1.1, 4),
            "Laplace(Z, 1/x)": numbers(-2, 2),
        },
    ),
    (
        ["InverseGamma(A + 5, scale=B)", "ScaledInverseChiSquared(A + 10, var=B)"],
        {
            "Normal(Z, var=x)": numbers(-2, 2),
            "Exponential(scale=x)": numbers(0.1, 3),
            "Gamma(F, scale=x)": numbers(0.1, 3),
            "Weibull(shape=F, scale=x^(1/F))": numbers(0.1, 2),
            "Laplace(Z, x)": numbers(-2, 2),
        },
    ),
    (
        ["Normal(Z, sd=A)", "Normal(Z, var=A)", "Normal(Z, precision=A)"],
        {
            "Normal(x, sd=F)": numbers(-2, 2),
            "Normal(G*x + Z, var=F)": numbers(-2, 2),
            "LogNormal(x, precision=F)": numbers(0.1, 3),
        },
    ),
    (["Pareto(shape=A + 5, minimum=B)"], {"Uniform(0, x)": numbers(0.1, 4)}),
]
ON_CHANCES, ON_RATES, _, ON_MEANS, _ = CONJUGATE
ABOUT_X = ["E[x]", "Var[x]", "P(x < {x})", "evidence"]


def renamed(text, **names):
    return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text)


def sample(dice, name, laws):
    law = dice.choice(list(laws))
    return f"{name}[i] ~ {law} for i in 1..n_{name}; observe {name} = {laws[law](dice)}"


def one_unknown(dice, pairs=CONJUGATE, prior="{}", samples="y"):
    priors, laws = dice.choice(pairs)
    first, second = dice.choice(priors), renamed(dice.choice(priors), A="C", B="D")
    return [f"x ~ {prior.format(first, second)}", *(sample(dice, y, laws) for y in samples)]


# Each kind gives statements and queries. In a query, {x} is a number near the mean of x.


def conjugate(dice):
    return one_unknown(dice, samples=dice.pick("y", "yz")), ABOUT_X


def mixture_prior(dice):
    return one_unknown(dice, CONJUGATE[:4], "Mixture([W, 1 - W], [{}, {}])"), ABOUT_X


def truncated_prior(dice):
    pair, ends = dice.pick(
        (ON_CHANCES, dice.pick("0, W", "W, 1", "W/2, W")),
        (ON_RATES, dice.pick("0, C", "C, inf", "C, C + D")),
        (ON_MEANS, dice.pick("0, inf", "-inf, C", "-C, D")),
    )
    return one_unknown(dice, [pair], f"Truncated({{}}, {ends})"), ABOUT_X


def tails_and_quantiles(dice):
    level, mass = dice.pick(0.01, 0.1, 0.5, 0.8, 0.99), dice.pick(0.5, 0.9, 0.95)
    asked = [f"quantile(x, {level})", "P(x > 1.6*{x})", "E[x | x > {x}]", "density(x, {x})"]
    return one_unknown(dice), [*asked, f"interval(x, {mass})"]


def predictive(dice):
    prior, law, data, event = dice.pick(
        ("Beta(A, B)", "Binomial(K, x)", counts(0, 3), "new == 2"),
        ("Beta(A + 6, B)", "Geometric(x)", counts(1, 5), "new > 2"),
        ("Gamma(A, rate=B)", "Poisson(F*x)", counts(0, 6), "new <= 2"),
        ("Gamma(A + 6, rate=B)", "Exponential(rate=x)", numbers(0.1, 3), "new > W"),
        ("Normal(Z, sd=A)", "Normal(x, var=F)", numbers(-2, 2), "new > W"),
        ("InverseGamma(A + 6, scale=B)", "Normal(Z, var=x)", numbers(-2, 2), "new < Z + W"),
        ("Pareto(shape=A + 6, minimum=B)", "Uniform(0, x)", numbers(0.1, 4), "new < W"),
    )
    lines = [f"x ~ {prior}", sample(dice, "y", {law: data}), f"new ~ {law}"]
    return lines, ["E[new]", "Var[new]", f"P({event})", "Cov[x, new]", "density(new, 1)"]


def change_of_variable(dice):
    pair, formula = dice.pick(
        (ON_CHANCES, dice.pick("log(x/(1 - x))", "1 - x", "-log(x)", "x^2")),
        (ON_RATES, dice.pick("log(x)", "sqrt(x)", "exp(-x)", "C*x + D", "x/(1 + x)")),
        (ON_MEANS, dice.pick("exp(x/4)", "C*x - D", "logistic(x)", "-x")),
    )
    lines = [*one_unknown(dice, [pair]), f"u = {formula}"]
    return lines, ["E[u]", "Var[u]", "P(u < {u})", "density(u, {u})", "quantile(u, 0.3)"]


def censored(dice):
    prior, law, data, event = dice.pick(
        ("Gamma(A, rate=B)", "Exponential(rate=x)", numbers(0.1, 3), dice.pick("> C", "< C")),
        ("Gamma(A, rate=B)", "Pareto(shape=x, minimum=1)", numbers(1.1, 4), "> 1 + C"),
        ("Gamma(A, rate=B)", "Poisson(x)", counts(0, 5), dice.pick(">= 1", "<= 2")),
        ("InverseGamma(A + 5, scale=B)", "Weibull(shape=F, scale=x^(1/F))", numbers(0.1, 2), "> W"),
        ("Beta(A, B)", "Geometric(x)", counts(1, 5), "> K"),
        ("Normal(Z, sd=A)", "Normal(x, sd=F)", numbers(-2, 2), "> Z"),
    )
    unseen = dice.pick(f"c ~ {law}", f"c[j] ~ {law} for j in 1..{dice.randint(2, 4)}")
    return [f"x ~ {prior}", sample(dice, "y", {law: data}), unseen, f"observe c {event}"], ABOUT_X


def normal_inverse_gamma(dice):
    prior, spread, centre = dice.pick(
        ("InverseGamma(A + 5, scale=B)", "var=v", "Normal(Z, var=v/C)"),
        ("ScaledInverseChiSquared(A + 10, var=B)", "var=v", "Normal(Z, var=C*v)"),
        ("Gamma(A + 5, rate=B)", "precision=v", "Normal(Z, precision=C*v)"),
    )
    data = sample(dice, "y", {f"Normal(x, {spread})": numbers(-2, 3)})
    lines = [f"v ~ {prior}", f"x ~ {centre}", data, f"new ~ Normal(x, {spread})"]
    return lines, [*ABOUT_X, "E[v]", "P(v > {v})", "E[x*v]", "Var[new]"]


def dirichlet(dice):
    seen = dice.counts(0, 5, 3)
    data, mean = dice.pick(
        (f"y ~ Multinomial({sum(seen)}, p); observe y = {seen}", "E[p]"),
        (sample(dice, "y", {"Categorical(p)": counts(1, 3)}), "E[p[1]]"),
    )
    lines = ["p ~ Dirichlet([A, B, C])", data, "new ~ Categorical(p)"]
    return lines, [mean, "Cov[p[1], p[3]]", "P(p[2] < W)", "P(new == 2)", "evidence"]


def regression(dice):
    size = dice.randint(3, 6)
    data = f"t = {dice.numbers(-2, 2, size)}; observe y = {dice.numbers(-3, 3, size)}"
    priors, law, more = dice.pick(
        ("x ~ Normal(Z, sd=A)", "Normal(x*t[i], sd=F)", []),
        ("a ~ Normal(0, sd=B); x ~ Normal(Z, sd=A)", "Normal(a + x*t[i], var=F)", ["Cov[a, x]"]),
        (
            "v ~ InverseGamma(A + 5, scale=B); x ~ Normal(Z, var=C*v)",
            "Normal(x*t[i], var=v)",
            ["E[v]"],
        ),
    )
    return [priors, f"y[i] ~ {law} for i in 1..n", data], [*ABOUT_X, *more]


def vector_regression(dice):
    size = dice.randint(3, 6)
    rows = [[1, t] for t in dice.numbers(-2, 2, size)]
    lines = [
        f"b ~ MultivariateNormal([0, Z], {dice.pick('cov', 'precision')}=[[A + 1, W], [W, B + 1]])",
        "y[i] ~ Normal(X[i] @ b, var=F) for i in 1..n",
        f"X = {rows}; observe y = {dice.numbers(-3, 3, size)}",
    ]
    return lines, ["E[b]", "Var[b]", "P(b[2] > 0)", "evidence"]


def two_groups(dice):
    priors, laws = dice.pick(ON_CHANCES, ON_RATES, ON_MEANS)
    others = {renamed(law, x="w"): data for law, data in laws.items()}
    lines = [f"x ~ {dice.choice(priors)}", f"w ~ {dice.choice(priors)}"]
    lines += [sample(dice, "y", laws), sample(dice, "z", others)]
    return lines, ["E[x - w]", "Var[x - w]", "P(x > w)", "quantile(x - w, 0.2)", "evidence"]


def hierarchy(dice):
    top, middle, bottom, data = dice.pick(
        ("Normal(Z, sd=A)", "Normal(x, sd=B)", "Normal(u, sd=F)", numbers(-2, 2)),
        ("Gamma(A + 5, rate=B)", "Gamma(C, rate=x)", "Poisson(u)", counts(0, 6)),
        ("Gamma(A + 5, rate=B)", "Exponential(rate=x)", "Exponential(rate=u)", numbers(0.1, 3)),
        ("Beta(A + 2, B + 2)", "Beta(1 + 4*x, 5 - 4*x)", "Binomial(K, u)", counts(0, 3)),
    )
    lines = [f"x ~ {top}", f"u ~ {middle}", sample(dice, "y", {bottom: data})]
    if dice.random() < 0.4:
        lines += [f"w ~ {middle}", sample(dice, "z", {renamed(bottom, u="w"): data})]
    return lines, ["E[x]", "E[u]", "Var[u]", "evidence"]


def discrete_and_continuous(dice):
    lines = dice.pick(
        ["k ~ Bernoulli(W)", "x ~ Beta(A + 3*k, B)", sample(dice, "y", ON_CHANCES[1])],
        ["k ~ DiscreteUniform(1, 3)", "x ~ Gamma(k*A, rate=B)", sample(dice, "y", ON_RATES[1])],
        ["k ~ Binomial(2, W)", "x ~ Normal(k*C, sd=A)", sample(dice, "y", ON_MEANS[1])],
        ["k ~ DiscreteUniform(1, K)", "x ~ Beta(A, B)", "y ~ Binomial(k, x); observe y = 1"],
        ["x ~ Gamma(A, rate=B)", "k ~ Poisson(x)", "y ~ Binomial(k, W); observe y = 1"],
        [
            "k ~ Bernoulli(W); x ~ Beta(A, B)",
            sample(dice, "y", {"Binomial(K, x if k == 1 else 0.5)": counts(0, 3)}),
        ],
    )
    return lines, ["P(k == 1)", "E[k]", "E[x]", "E[x | k == 1]", "Cov[k, x]", "evidence"]


def network(dice):
    size, lines = dice.randint(3, 7), ["x0 ~ Bernoulli(W)"]
    for k in range(1, size):
        one, other = (f"x{dice.randrange(k)}" for _ in range(2))
        a, b, c = dice.numbers(0.1, 0.9, 3)
        chance = f"{a} if {one} == 1 else {b} if {other} == 0 else {c}"
        law = dice.pick(f"Bernoulli({chance})", f"Binomial(2, {chance})")
        lines.append(f"x{k} ~ {law}")
    lines.append(f"observe x{size - 1} = {dice.randint(0, 1)}")
    asked = ["P(x0 == 1)", "E[x1]", "Cov[x0, x1]", "P(x0 == 0 or x1 > 0)", "E[x0 | x1 == 1]"]
    return lines, [*asked, "evidence"]


KINDS = [
    *(conjugate, mixture_prior, truncated_prior, tails_and_quantiles, predictive),
    *(change_of_variable, censored, normal_inverse_gamma, dirichlet, regression),
    *(vector_regression, two_groups, hierarchy, discrete_and_continuous, network),
]
CLOSED = {conjugate, mixture_prior, dirichlet, network}  # whose every answer must be proved


def drawn(seed):
    """The kind, a model with all its values, and queries."""
    dice, kind = Dice(seed), KINDS[seed % len(KINDS)]
    lines, queries = kind(dice)
    constants = dice.constants()
    model = sb.model("\n".join(lines))
    model = model.given(**{n: x for n, x in constants.items() if n in model.declaration.symbols})

    def middle(name):
        return f"({float(model.ask(f'E[{name[1]}]')):.2g})"

    queries = (renamed(asked, W=f"{constants['W']}", Z=f"({constants['Z']})") for asked in queries)
    return kind, model, [re.sub(r"{(\w)}", middle, asked) for asked in queries]


def check(model, asked, simulation):
    answer, term = model.ask(asked), query(asked, model.declaration)
    value = np.array(answer.decimal(9), float)
    integral = quadrature.answer(model.declaration, term, 8)
    integral, bound = np.moveaxis(np.array(integral, float), -1, 0)
    assert value == pytest.approx(integral, rel=1e-7, abs=np.max(bound)), f"{model}\n{asked}"
    estimate = simulation.estimate(term)
    assert np.all(abs(value - estimate.value) <= 6 * estimate.error), f"{model}\n{asked}"
    return answer.verdict


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_MODELS", len(KINDS)))))
def test_an_answer_agrees_with_both_second_opinions(seed):
    kind, model, queries = drawn(seed)
    simulation = Simulation(model.declaration, seed)
    verdicts = {check(model, asked, simulation) for asked in queries}
    assert verdicts <= ({"proved"} if kind in CLOSED else {"proved", "numeric"}), str(model)
