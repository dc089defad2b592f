"""Putting a small arbitrary joint law in the place of probabilities, to test claims by number."""

from functools import reduce

from symbayes.logic.form import Unknown
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.substitution import randoms, rewrite
from symbayes.terms.tree import Sym, Term

MOST_VARIABLES = 4
VALUES = t.Range(t.ZERO, t.term(2))


def concrete(terms: tuple[Term, ...]) -> tuple[tuple[Term, ...], tuple[Term, ...]]:
    """The terms with each variable taking the values 0, 1 and 2, and the hypotheses for that."""
    whole = t.Array(terms)
    names = sorted(randoms(whole))
    if len(names) > MOST_VARIABLES or any(
        isinstance(n, t.Random) and n.shape for n in whole.walk()
    ):
        raise Unknown("there are too many random variables to try joint laws")
    points = [Sym(f"#{name}") for name in names]
    weight = f.exp(t.Call("#joint", tuple(points)))
    slots = {
        node.right.name
        for node in whole.walk()
        if isinstance(node, t.Rel) and node.op == "==" and isinstance(node.left, t.Random)
        if isinstance(node.right, Sym)
    }

    def mass(conditions: tuple[Term, ...], size: Term = t.ONE) -> Term:
        body = t.mul(*map(f.indicator, conditions), size, weight)
        body = rewrite(body, lambda n: Sym(f"#{n.name}") if isinstance(n, t.Random) else n)
        return reduce(lambda inner, x: t.Bind("sum", x, VALUES, inner), points, body)

    def tried(node: Term) -> Term:
        match node:
            case t.Prob(events, given) | t.Moment("P", events, given):
                return mass((*events, *given)) / mass(given)
            case t.Moment("E", (x,), given):
                return mass(given, x) / mass(given)
            case t.Moment(_, args, given):
                means = (
                    t.Moment("E", (z,), given) for z in (args[0], args[-1], args[0] * args[-1])
                )
                first, second, product = map(tried, means)
                return product - first * second
            case t.Bind("sum" | "integral", var, t.ANYWHERE, body) if var.name in slots:
                return t.Bind("sum", var, VALUES, body)
        return node

    tests = (f.both(f.integer(x), x >= 0, x <= 2) for x in map(Sym, sorted(slots & whole.free)))
    return tuple(rewrite(term, tried) for term in terms), tuple(tests)
