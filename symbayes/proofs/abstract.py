"""Putting a small arbitrary joint law in the place of probabilities, to test claims by number.

Each variable has three outcomes. Those of a variable that is only compared for equality are
0, 1 and 2; those of any other are three symbols, so that it can take any values.
"""

from functools import reduce
from typing import NamedTuple

from symbayes.logic.form import Unknown
from symbayes.logic.probability import is_probabilistic, marked
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.substitution import randoms, substitute
from symbayes.terms.tree import Sym, Term

MOST_VARIABLES = 4
WHOLE = (t.ANYWHERE, t.LINE)
OUTCOMES = t.Range(t.ZERO, t.term(2))


class Concrete(NamedTuple):
    """A claim that fails here is false. That it holds here is evidence only if `typical`."""

    terms: tuple[Term, ...]  # those given, and then the hypotheses that this reading needs
    typical: bool


def concrete(terms: tuple[Term, ...]) -> Concrete:
    whole = t.Array(terms)
    nodes, names = list(whole.walk()), sorted(randoms(whole))
    if len(names) > MOST_VARIABLES or any(isinstance(n, t.Random) and n.shape for n in nodes):
        raise Unknown("there are too many random variables to try joint laws")
    slots = [
        n
        for n in nodes
        if isinstance(n, t.Rel)
        and n.op in ("==", "!=")
        and isinstance(n.left, t.Random)
        and not randoms(n.right)
    ]
    labelled = randoms(t.Array(tuple(slots)))
    labels = {slot.right.name for slot in slots if isinstance(slot.right, Sym)}

    if both := (whole.free - labels) & set(names):
        raise Unknown(f"{min(both)} is used both as a random variable and as a number")
    for node in nodes if labelled else ():
        stated = isinstance(node, t.Bind) and node.kind == "integral" and node.domain not in WHOLE
        if (stated or isinstance(node, t.Derivative)) and is_probabilistic(node):
            raise Unknown("calculus on a density cannot be tried on a law with three outcomes")

    def value(name: str, outcome: Sym) -> Term:
        options = t.Array(tuple(Sym(f"{name} in case {k}") for k in (1, 2, 3)))
        return outcome if name in labelled else options.at(outcome + 1)

    def mass(events: tuple[Term, ...], given: tuple[Term, ...], size: Term, depth: int) -> Term:
        outcomes = {name: Sym(f"#{name} {depth}") for name in names}
        body = marked(t.mul(*map(f.indicator, (*events, *given)), size), given, "#")
        body = substitute(body, {f"#{name}": value(name, x) for name, x in outcomes.items()})
        body = tried(body, depth + 1) * f.exp(t.Call("#joint", tuple(outcomes.values())))
        return reduce(lambda inner, x: t.Bind("sum", x, OUTCOMES, inner), outcomes.values(), body)

    def tried(node: Term, depth: int = 0) -> Term:
        match node:
            case t.Prob(events, given) | t.Moment("P", events, given):
                return mass(events, given, t.ONE, depth) / mass((), given, t.ONE, depth)
            case t.Moment("E", (x,), given):
                return mass((), given, x, depth) / mass((), given, t.ONE, depth)
            case t.Moment(_, args, given):
                x, y = args[0], args[-1]
                first, second, both = (t.Moment("E", (z,), given) for z in (x, y, x * y))
                return tried(both - first * second, depth)
            case t.Bind("sum" | "integral", var, ends, body) if (
                var.name in labels and ends in WHOLE
            ):
                node = t.Bind("sum", var, OUTCOMES, body)
        return node.map(lambda child: tried(child, depth))

    # Three labels stand for any, if they are never computed with and one is left unnamed.
    uses = sum(isinstance(node, t.Random) and node.name in labelled for node in nodes)
    limited = {n.var.name for n in nodes if isinstance(n, t.Bind) and n.domain not in WHOLE}
    plain = all(isinstance(s.right, Sym) or s.right in (t.ZERO, t.ONE) for s in slots)
    tests = (f.both(f.integer(x), x >= 0, x <= 2) for x in map(Sym, sorted(labels & whole.free)))
    return Concrete(
        (*map(tried, terms), *tests), plain and uses == len(slots) and not labels & limited
    )
