"""Factors of a joint density, each under the loops of its sample."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from symbayes.terms import tree as t
from symbayes.terms.family import Variable
from symbayes.terms.functions import indicator
from symbayes.terms.loops import Loops, closed, opened
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Bind, Call, Term

OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


class Factor(NamedTuple):
    loops: Loops
    term: Term

    @property
    def whole(self) -> Term:
        return closed("product", self.loops, self.term)

    @property
    def condition(self) -> Term | None:
        match self.term:
            case Call("indicator", (condition,)):
                return condition
        return None

    def put(self, values: Mapping[str, Term]) -> "Factor":
        return Factor(*opened("product", substitute(self.whole, values)))

    def along(self, variable: Variable) -> Term | None:
        """The term in the variable's own indices, if both run over the same sample."""
        own = variable.loops
        if [domain for _, domain in own] != [domain for _, domain in self.loops]:
            return None
        pairs = zip(self.loops, own, strict=True)
        return substitute(self.term, {old.name: new for (old, _), (new, _) in pairs})


def conditions(condition: Term, loops: Loops = ()) -> Iterator[Factor]:
    """The indicator of a condition, as a factor for each of its parts."""
    match condition:
        case Call("and", parts):
            for part in parts:
                yield from conditions(part, loops)
        case Bind("all", index, domain, body):
            yield from conditions(body, (*loops, (index, domain)))
        case Call("not", (t.Rel(op, left, right),)):
            yield from conditions(t.Rel(OPPOSITE[op], left, right), loops)
        case _:
            yield Factor(loops, indicator(condition))


def density(variable: Variable) -> list[Factor]:
    """A variable's formula and its support."""
    family, args, loops = variable.law.family, variable.law.args, variable.loops
    support = Call("and", family.support(args, variable.entry))
    return [Factor(loops, family.density(args, variable.entry)), *conditions(support, loops)]
