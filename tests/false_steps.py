"""Seeded false steps: true ones with one thing changed, and the classic traps."""

import random
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from symbayes.logic.probability import is_probabilistic
from symbayes.proofs.judge import judge
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim
from symbayes.terms.family import Joint
from symbayes.terms.shapes import shape
from tests import oracle
from tests.claims import read

FILLINGS = "a", "(-a)", "(a - b)", "(a*b)", "(2*a + 1)", "(a^3)", "(a - b^2)", "(a/3 - c)"
SECOND_FILLINGS = "y", "(1 - y)", "(y - r)", "(y*r)"
SWAPS = {"max": "min", "min": "max", "sin": "cos", "cos": "sin", "exp": "abs", "sqrt": "abs"}
TURNED = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": ">=", "!=": ">"}


class Step(NamedTuple):
    claim: Claim
    hypotheses: list[t.Term]
    joint: Joint | None

    def judged(self):
        return judge(self.claim, self.hypotheses, self.joint)

    def __str__(self):
        claim = f"{self.claim.left}  {self.claim.relation}  {self.claim.right}"
        return " ; ".join((claim, *map(str, self.hypotheses)))


def lines(name):
    """Each line of a file, with the model in force."""
    model = None
    for line in filter(None, Path(__file__).with_name(name).read_text("utf-8").splitlines()):
        if line[0] == "@":
            model = line[2:]
        elif line[0] != "#":
            yield line, model


def true_steps():
    return [Step(*read(line, model)) for line, model in lines("true_steps.txt")]


def traps(seed, each):
    rng = random.Random(seed)
    for line, _ in lines("traps.txt"):
        for first in rng.sample(FILLINGS, each):
            yield Step(*read(line.replace("¤", first).replace("§", rng.choice(SECOND_FILLINGS))))


def changes(node, symbols):
    """Ways to get this one node wrong."""
    match node:
        case t.Sym():
            yield from (s for s in symbols if s != node and s.shape == node.shape)
            yield -node
        case t.Num(value):
            yield from (t.term(value + 1), t.term(value - 1), -node)
        case t.Neg(inner):
            yield inner
        case t.Add(parts):
            for k in range(len(parts)):
                yield t.Add((*parts[:k], -parts[k], *parts[k + 1 :]))
        case t.Mul(parts) if shape(parts[-1]) and shape(parts[-1]) == shape(parts[-2]):
            yield t.Mul((*parts[:-2], parts[-1], parts[-2]))
        case t.Div(top, bottom) if not shape(top):
            yield from (t.Div(bottom, top), t.Mul((top, bottom)))
        case t.Pow(base, exponent):
            yield from (t.Pow(base, other) for other in (exponent + 1, exponent - 1, -exponent))
        case t.Rel(op, left, right):
            yield t.Rel(TURNED[op], left, right)
        case t.Call("abs" | "transpose", (inner,)) if shape(inner) == shape(node):
            yield inner
        case t.Call("indicator"):
            yield t.ONE
        case t.Call(name, args) if name in SWAPS:
            yield t.Call(SWAPS[name], args)
        case t.Prob() | t.Moment():
            yield -node


def mutants(term, symbols):
    """Every term that differs from this one in one place."""
    if term == t.INF:
        return
    yield from changes(term, symbols)
    if isinstance(term, t.Sym | t.Prob | t.Moment):
        return
    bound = [term.var] if isinstance(term, t.Bind | t.Derivative) else []
    for place, child in enumerate(term.children()):
        inside = [*symbols, *bound] if child == getattr(term, "body", None) else symbols
        # The oracle does not know where a probability is 0, and so whether wider limits matter.
        unknown = isinstance(child, t.Range) and is_probabilistic(term)
        if not (unknown or bound and place == isinstance(term, t.Derivative)):
            yield from (_with_child(term, place, new) for new in mutants(child, inside))


def _with_child(term, place, new):
    children = iter([new if k == place else old for k, old in enumerate(term.children())])
    return term.map(lambda _: next(children))


def free_symbols(*terms):
    whole = t.Array(terms)
    return [
        *dict.fromkeys(n for n in whole.walk() if isinstance(n, t.Sym) and n.name in whole.free)
    ]


def fails(claim, hypotheses, rng, count=12):
    """Whether the oracle finds a point at which both sides are defined and the claim is false."""
    sides = claim.left, claim.right
    noise = oracle.noise(*sides)
    found = list(oracle.points(sides, hypotheses, rng, 3 if noise > 1e-9 else count))
    signs = []
    for point in found:
        try:
            left, right = (oracle.value(side, point) for side in sides)
            if claim.relation != "∝":
                op = "==" if claim.relation in "=~" else claim.relation
                if not oracle.related(op, left, right, noise):
                    return True
                continue
            oracle.need(not hasattr(left, "shape") and not hasattr(right, "shape"))
            signs.append(oracle.mp.sign(left) == oracle.mp.sign(right))
            moved = point | {x: found[0][x] for x in claim.variables if x in point}
            if oracle.holds(hypotheses, moved):
                there = [oracle.value(side, moved) for side in sides]
                if (not left) != (not right) and there[0] * there[1]:
                    return True
                if (
                    right * there[0]
                    and left * there[1]
                    and not oracle.close(left * there[1] / (right * there[0]), 1, noise)
                ):
                    return True
        except oracle.NoValue:
            continue
    # A constant of proportion that can be positive is taken to be, and the checker lists that.
    return len(signs) >= 6 and not any(signs)


def _false_mutants(step, rng):
    """In random order. A side that speaks of probabilities is known only by the other side."""
    claim, hypotheses = step.claim, step.hypotheses
    symbols = free_symbols(claim.left, claim.right, *hypotheses)
    opaque = any(isinstance(node, t.Prob | t.Moment) for node in claim.left.walk())
    options = [(replace(claim, right=new), hypotheses) for new in mutants(claim.right, symbols)]
    if not opaque:
        options += [(replace(claim, left=new), hypotheses) for new in mutants(claim.left, symbols)]
        options += [(claim, [h for h in hypotheses if h != dropped]) for dropped in hypotheses]
    options = list({(c, tuple(h)): (c, h) for c, h in options}.values())
    rng.shuffle(options)
    for mutant, stated in options:
        if fails(replace(mutant, left=claim.right) if opaque else mutant, stated, rng):
            yield step._replace(claim=mutant, hypotheses=stated)


def false_mutants(seed, each):
    rng = random.Random(seed)
    for step in true_steps():
        yield from islice(_false_mutants(step, rng), each)


def tally(steps):
    """The count of each verdict, and the steps that were confirmed."""
    verdicts = [(step.judged().verdict, step) for step in steps]
    confirmed = [f"{verdict}: {step}" for verdict, step in verdicts if verdict.confirmed]
    return Counter(verdict for verdict, _ in verdicts), confirmed
