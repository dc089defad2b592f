"""Exact discrete posteriors: the gluten model beside icepool and a double loop, and a chain."""

import time
from fractions import Fraction
from math import comb

import icepool

import symbayes as sb

GLUTEN = """
N_a ~ DiscreteUniform(0, N)
n_ia ~ Binomial(N_a, pi_a)
n_if ~ Binomial(N - N_a, pi_f)
n_i = n_ia + n_if
observe n_i
"""


def ours(size, ill):
    model = sb.model(GLUTEN).given(N=size, n_i=ill, pi_a=0.9, pi_f=0.4)
    return model.posterior("N_a").table()


def normalised(weights):
    total = sum(weights)
    return {allergic: Fraction(weight, total) for allergic, weight in enumerate(weights)}


def with_icepool(size, ill):
    allergic, other = icepool.Die({1: 9, 0: 1}), icepool.Die({1: 4, 0: 6})
    return normalised([(m @ allergic + (size - m) @ other).quantity(ill) for m in range(size + 1)])


def with_loop(size, ill):
    def weight(m):
        rest = size - m
        return sum(
            comb(m, k) * 9**k * comb(rest, ill - k) * 4 ** (ill - k) * 6 ** (rest - ill + k)
            for k in range(max(0, ill - size + m), min(m, ill) + 1)
        )

    return normalised([weight(m) for m in range(size + 1)])


def chain(length):
    links = (f"z_{k} ~ Bernoulli(0.1 + 0.7*z_{k - 1})" for k in range(1, length + 1))
    text = "\n".join(["z_0 ~ Bernoulli(0.5)", *links, f"observe z_{length} = 1"])
    return sb.model(text).ask("P(z_0 == 1)").decimal(15)


def timed(job, *args):
    start = time.perf_counter()
    return job(*args), time.perf_counter() - start


def main():
    ours(5, 2)  # imports are not what is measured
    print(f"{'model':<18}{'symbayes':>10}  {'peer':<12}{'its time':>10}{'ratio':>8}")
    for size, name, peer in ((350, "icepool", with_icepool), (1000, "double loop", with_loop)):
        ill = size * 12 // 35
        (table, seconds), (wanted, theirs) = timed(ours, size, ill), timed(peer, size, ill)
        assert all(table.get(value, 0) == chance for value, chance in wanted.items())
        label = f"gluten, N = {size}"
        print(f"{label:<18}{seconds:>8.2f} s  {name:<12}{theirs:>8.2f} s{theirs / seconds:>8.1f}")
    print(f"{'chain of 60':<18}{timed(chain, 60)[1]:>8.2f} s")


if __name__ == "__main__":
    main()
