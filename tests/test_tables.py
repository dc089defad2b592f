import itertools
import math
import random
from collections import defaultdict
from fractions import Fraction as F

import numpy as np
import pytest

from symbayes.errors import ModelError
from symbayes.families.built import CHOICE
from symbayes.families.discrete import BERNOULLI, BINOMIAL, DISCRETE_UNIFORM, POISSON
from symbayes.logic.finite.tables import Inexact, eliminate
from symbayes.terms import functions as f
from symbayes.terms.evaluate import TooLarge, evaluate
from symbayes.terms.tree import Array, Density, Mul, Rel, Sym, Text, add, equal, term

a, b, c, d, i, n, u = map(Sym, "abcdinu")
z, y = Sym("z", (n,)), Sym("y", (n,))


def law(family, point, *args):
    return Density(family(*map(term, args)), term(point))


def gluten(size, seen, p=F(9, 10)):
    factors = [
        law(DISCRETE_UNIFORM, a, 0, size),
        law(BINOMIAL, b, a, p),
        law(BINOMIAL, c, size - a, F(2, 5)),
        f.indicator(equal(seen, b + c)),
    ]
    return eliminate(factors, dict.fromkeys((a, b, c), range(size + 1)), {}, [a])


def binomial(size, p, k):
    return math.comb(size, k) * p**k * (1 - p) ** (size - k) if 0 <= k <= size else 0


@pytest.mark.parametrize("p", [F(9, 10), F(1), F(0)])
def test_a_convolution_of_binomials(p):
    def weight(m):
        return sum(binomial(m, p, k) * binomial(60 - m, F(2, 5), 22 - k) for k in range(23)) / 61

    assert gluten(60, 22, p) == {(m,): weight(m) for m in range(61) if weight(m)}


def random_factor(rng):
    x, w, v = rng.sample([a, b, c, d], 3)
    line = rng.choice([1, -1, 2]) * x + rng.choice([1, -1, F(1, 2), 3]) * w + rng.randint(-2, 2)
    return rng.choice(
        [
            term(F(2, 3)) ** (x - w) * (1 + x**2),
            line**2 + 1,
            f.indicator(Rel(rng.choice(["==", "<", ">=", "!="]), line, rng.choice([v, term(1)]))),
            f.indicator(equal(x, w * v)),
            (x + w + v) ** 2 - 3,
            law(BINOMIAL, x, w + 3, F(1, 3)),
            law(BINOMIAL, x - v, w + 3, 1),
            f.indicator(x > w) * (1 / (x - w)),
        ]
    )


@pytest.mark.parametrize("seed", range(100))
def test_it_agrees_with_enumeration(seed):
    rng = random.Random(seed)
    domains = {x: range(rng.randint(-2, 1), rng.randint(2, 4)) for x in (a, b, c)}
    domains[d] = rng.choice([range(3), [2, -1, 0]])
    factors = [random_factor(rng) for _ in range(rng.randint(1, 4))]
    keep = rng.sample([a, b, c, d], rng.randint(0, 2))
    want = defaultdict(F)
    for values in itertools.product(*domains.values()):
        point = dict(zip("abcd", values, strict=True))
        want[tuple(point[x.name] for x in keep)] += evaluate(Mul(tuple(factors)), point)
    assert eliminate(factors, domains, {}, keep) == {k: w for k, w in want.items() if w}


def test_a_long_chain_agrees_with_the_forward_recursion():
    seen = [random.Random(k).randint(0, 1) for k in range(200)]
    factors = [
        law(BERNOULLI, z.at(1), F(1, 2)),
        f.product(i, 2, n, law(BERNOULLI, z.at(i), (1 + 7 * z.at(i - 1)) / 10)),
        f.product(i, 1, n, law(BERNOULLI, y.at(i), (1 + z.at(i)) / 3)),
    ]
    belief = [F(1, 2)] * 2
    for k, each in enumerate(seen):
        if k:
            belief = [
                sum(belief[r] * binomial(1, F(1 + 7 * r, 10), s) for r in (0, 1)) for s in (0, 1)
            ]
        belief = [belief[s] * binomial(1, F(1 + s, 3), each) for s in (0, 1)]
    domains = {z.at(k): range(2) for k in range(1, 201)}
    found = eliminate(factors, domains, {"n": 200, "y": np.array(seen)}, [z.at(200)])
    assert found == {(0,): belief[0], (1,): belief[1]}


def test_a_sum_of_many_unknowns():
    factors = [f.indicator(equal(f.total(i, 1, n, z.at(i)), u))]
    domains = {z.at(k): range(2) for k in range(1, 61)} | {u: range(10**9)}
    assert eliminate(factors, domains, {"n": 60}, [u]) == {
        (k,): math.comb(60, k) for k in range(61)
    }


def test_words_and_irrational_weights():
    words = Array((Text("few"), Text("many")))
    factors = [
        Density(CHOICE(words, Array((term(1), term(3)))), u),
        law(POISSON, 2, f.choose(equal(u, Text("few")), 1, 4)),
    ]
    with pytest.raises(Inexact):
        eliminate(factors, {u: ["few", "many"]}, {}, [u])
    found = eliminate(factors, {u: ["few", "many"]}, {}, [u], digits=20)
    assert float(found["few",]) == pytest.approx(math.exp(-1) / 8, 1e-15)
    assert float(found["many",]) == pytest.approx(6 * math.exp(-4), 1e-15)


def test_an_argument_out_of_range():
    urns = {u: range(13), a: range(4)}
    with pytest.raises(ModelError, match=r"u/10.*u is 11"):
        eliminate([law(BINOMIAL, 1, 3, u / 10), law(BERNOULLI, a, u / 10)], urns, {})
    with pytest.raises(ModelError, match="u is 0"):
        eliminate([law(BINOMIAL, a, u - 1, F(1, 2))], urns, {})
    with pytest.raises(ModelError, match="no value"):
        eliminate([1 / (u - a)], urns, {})
    harmless = [f.indicator(u**2 <= 100), law(BERNOULLI, a, u / 10)]
    assert eliminate(harmless, urns, {}) == {(): 11}


def test_a_model_too_large_is_refused_with_its_size():
    many = [Sym(f"x{k}") for k in range(40)]
    clique = [1 + x * w for x, w in itertools.combinations(many, 2)]
    with pytest.raises(TooLarge, match="limit is"):
        eliminate(clique, dict.fromkeys(many, range(2)), {})
    with pytest.raises(TooLarge, match="1,000,000,000,000 entries"):
        eliminate([add(1, u**2)], {u: range(10**12)}, {})
