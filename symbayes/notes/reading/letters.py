"""What a term is made of, for telling an identity from a definition or a special case."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import lru_cache

from symbayes.terms import tree as t
from symbayes.terms.functions import ARITY
from symbayes.terms.substitution import rewrite
from symbayes.terms.tree import Term

CACHED = 4096  # terms


@lru_cache(maxsize=CACHED)
def _walk(term: Term) -> tuple[Term, ...]:
    return (term, *(node for child in term.children() for node in _walk(child)))


def nodes(kind: type | tuple[type, ...], *terms: Term) -> list:
    return [node for term in terms for node in _walk(term) if isinstance(node, kind)]


def chances(*terms: Term) -> list[t.Prob | t.Moment]:
    return nodes((t.Prob, t.Moment), *(term for term in terms if term.has(t.Prob, t.Moment)))


def is_unknown(term: Term) -> bool:
    """Whether it is a call of a function that has no meaning of its own."""
    return isinstance(term, t.Call) and term.name not in ARITY


def letters(*terms: Term) -> frozenset[str]:
    """The free symbols, and the names of unknown functions."""
    return frozenset().union(*map(_letters, terms))


@lru_cache(maxsize=CACHED)
def _letters(term: Term) -> frozenset[str]:
    return term.free | {f"{call.name}()" for call in nodes(t.Call, term) if is_unknown(call)}


def numbers(term: Term) -> set[Fraction]:
    return {number.value for number in nodes(t.Num, term)}


def is_number(term: Term) -> bool:
    return not letters(term) and not chances(term)


def literal(term: Term) -> t.Num | None:
    """The digits that a side such as -0.25 consists of."""
    inner = term.term if isinstance(term, t.Neg) else term
    return inner if isinstance(inner, t.Num) else None


def is_head(term: Term) -> bool:
    """Whether a side only names something: m, a_i, L(theta), p(y | theta)."""
    return isinstance(term, t.Sym | t.Index | t.Prob | t.Moment) or is_unknown(term)


def replaced(term: Term, change: Callable[[Term], Term | None]) -> Term:
    """`change` tried on each node, parents first; what it gives is not looked into."""
    new = change(term)
    return term.map(lambda child: replaced(child, change)) if new is None else new


def outside_chances(term: Term) -> Term:
    if not chances(term):
        return term
    return replaced(term, lambda node: t.ONE if isinstance(node, t.Prob | t.Moment) else None)


def bound(*terms: Term) -> set[str]:
    return {binder.var.name for binder in nodes((t.Bind, t.Derivative), *terms)}


def variables(*terms: Term) -> list[str]:
    """The random variables, in order."""
    return list(dict.fromkeys(node.name for node in nodes(t.Random, *terms)))


def renamed(term: Term, names: Mapping[str, str]) -> Term:
    def change(node: Term) -> Term:
        if isinstance(node, t.Sym | t.Random) and node.name in names:
            return type(node)(names[node.name], node.shape)
        return node

    return rewrite(term, change) if names else term
