"""How often Monte Carlo's 95% intervals cover the exact value, over 200 seeds."""

import numpy as np

import symbayes as sb
from symbayes.language.queries import query
from symbayes.numeric.simulate import Simulation

SEEDS, DRAWS = 200, 20_000
MIXTURE = """
s ~ Uniform(0, 1)
x[i] ~ Mixture([s, 1 - s], [Normal(2, sd=0.1), Normal(0, sd=1)]) for i in 1..n
observe x
"""


def by_hand(x):
    """The exact answers, by Gauss-Legendre on each side of s = 0.01."""
    odds = 10 * np.exp(x**2 / 2 - (x - 2) ** 2 / 0.02)

    def ratio(s):
        return np.exp(np.log1p(np.multiply.outer(s, odds - 1)).sum(axis=-1))

    t, w = np.polynomial.legendre.leggauss(200)
    s = np.r_[0.005 * (t + 1), 0.01 + 0.145 * (t + 1)]
    mass = np.r_[0.005 * w, 0.145 * w] * ratio(s)
    return {
        "E[s]": mass @ s / mass.sum(),
        "P(s > 0.01)": mass[s > 0.01].sum() / mass.sum(),
        "rbur(s, 0.01, 0)": ratio(0.01),
        "rbur(s, 0.015, 0.005)": ratio(0.015) / ratio(0.005),
    }


def main():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(0, 1, 297), rng.normal(2, 0.1, 3)]
    model, exact = sb.model(MIXTURE).given(x=x).declaration, by_hand(x)
    scores = []
    for seed in range(SEEDS):
        simulation = Simulation(model, seed, DRAWS)
        found = {text: simulation.estimate(query(text, model)) for text in exact}
        scores.append([(e.value - exact[text]) / e.error for text, e in found.items()])
    print(f"{'':24}{'covered':>9}{'worst z':>9}")
    for text, z in zip(exact, np.abs(scores).T, strict=True):
        print(f"{text:24}{np.mean(z < 1.96):9.1%}{z.max():9.1f}")


if __name__ == "__main__":
    main()
