"""Where a formula jumps, bends or has a pole, as far as its text shows."""

from collections.abc import Iterator

from symbayes.terms import tree as t
from symbayes.terms.functions import log, sin
from symbayes.terms.loops import Loops
from symbayes.terms.shapes import shape
from symbayes.terms.tree import Term


def switches(term: Term, loops: Loops = (), inside: bool = False) -> Iterator[tuple[Loops, Term]]:
    """Terms at whose zeros this one may jump or bend."""
    match term:
        case t.Bind(kind, index, domain, body):
            yield from switches(domain, loops, inside)
            if kind != "integral":
                yield from switches(body, (*loops, (index, domain)), inside)
            return
        case t.Density(law, x):
            parts = (*law.family.support(law.args, x), law.family.density(law.args, x))
            yield from switches(t.Array(parts), loops, False)
            # One component of a mixture can hide the narrow peak of another.
            if not shape(x) and not law.family.discrete(law.args):
                for top in law.family.mode(law.args):
                    yield loops, t.Call("peak", (x - top.value,))
                    if not loops:  # and its feet, lest a wide panel beside it see nothing
                        foot = log(term) - log(t.Density(law, top.value)) + 40
                        yield loops, t.Call("peak", (foot,))
            return
        case t.Rel("<" | "<=" | ">" | ">=", left, right):
            yield loops, left - right
        case t.Call("abs", (inner,)):
            yield loops, inner
        case t.Call("floor", (inner,)) if not shape(inner):
            yield loops, sin(t.PI * inner)
        case t.Pow(base, _) | t.Div(_, base) if inside and not shape(base):
            # Not a jump itself, but a narrow event has one on either side of it.
            yield loops, base
        case t.Call("max" | "min", args):
            yield from ((loops, a - b) for k, a in enumerate(args) for b in args[:k])
    for child in term.children():
        yield from switches(child, loops, inside or isinstance(term, t.Rel))


def denominators(term: Term, below: bool = False) -> Iterator[Term]:
    """The factors by which it divides."""
    match term:
        case t.Div(top, bottom):
            yield from (*denominators(top, below), *denominators(bottom, True))
        case t.Pow(base, power):
            yield from denominators(base, below or not isinstance(power, t.Num) or power.value < 0)
        case t.Mul() | t.Neg() | t.Bracket() | t.Call("abs" | "sqrt"):
            yield from (part for child in term.children() for part in denominators(child, below))
        case _:
            yield from [term] * (below and not shape(term))
            yield from (part for child in term.children() for part in denominators(child))


def unmarked(switch: Term) -> Term:
    """The term that vanishes there, be it at a jump or at a peak."""
    return switch.args[0] if isinstance(switch, t.Call) and switch.name == "peak" else switch
