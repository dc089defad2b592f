"""A function of one entry of a vector, or of one weighted sum, needs only the law of that."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from symbayes.logic.form import ONE, Form, expanded, written
from symbayes.logic.matrix import contraction
from symbayes.logic.matrix.words import Matrix, primitive, written_matrix
from symbayes.terms import tree as t
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import replaced
from symbayes.terms.tree import Bind, Law, Sym, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope

Y = Sym("#entry")


def mean(scope: Scope, law: Law, x: Sym, statistic: Term) -> Term | None:
    """As a sum or integral over one number. In the scope, x is anywhere in the law's domain."""
    found = _of_entry(law, x, statistic) or _of_sum(scope, law, x, statistic)
    if found is None:
        return None
    own, body = found
    kind, domain = own.family.binder(own.args), own.family.domain(own.args)
    return Bind(kind, Y, domain, t.Density(own, Y) * body)


def _entries(term: Term, x: Sym) -> Iterator[t.Index]:
    """Those whose place is the same all through the term."""
    bound = {x.name, *(n.var.name for n in term.walk() if isinstance(n, Bind | t.Derivative))}
    for node in term.walk():
        if isinstance(node, t.Index) and node.base == x:
            yield from [node] * bound.isdisjoint(t.Array(node.indices).free)


def _of_entry(law: Law, x: Sym, term: Term) -> tuple[Law, Term] | None:
    entry = next(_entries(term, x), None)
    if entry is None or Y.name in term.free:
        return None
    own, body = law.family.entry(law.args, entry.indices), replaced(term, entry, Y)
    return (own, body) if own and x.name not in body.free else None


def _of_sum(scope: Scope, law: Law, x: Sym, term: Term) -> tuple[Law, Term] | None:
    directions: list[Matrix] = []

    def along(node: Term) -> Term:
        if (
            x.name not in node.free
            or isinstance(node, Bind | t.Derivative)
            and not _line(scope, node, x)
        ):
            return node
        if isinstance(node, t.Rel) and not shape(node.left):
            return t.Rel(node.op, along(node.left - node.right), t.ZERO)
        if (line := _line(scope, node, x)) is None:
            return node.map(along)
        constant, slope, direction = line
        directions.append(direction)
        return written(constant) + written(slope) * Y

    if len(x.shape) != 1 or Y.name in term.free or x.name not in term.free:
        return None
    for entry in _entries(term, x):
        scope.form(entry)  # it must be within the vector
    if x.name in (body := along(term)).free or any(
        direction != directions[0] for direction in directions
    ):
        return None
    fact = law.family.weighted(law.args, written_matrix(directions[0], x.shape[0]))
    if fact and isinstance(fact.value, Law) and all(map(scope.decide, fact.where)):
        return fact.value, body
    return None


def _line(scope: Scope, term: Term, x: Sym) -> tuple[Form, Form, Matrix] | None:
    """(a, b, c) if the term is a + b c'x."""

    def read() -> tuple[Form, Matrix, Matrix] | None:
        return contraction.quadratic(scope, expanded(scope.form(term), x.name), x)

    found = None if shape(term) else scope.unaided(read, None)
    if found is None or found[2] or not found[1]:
        return None
    numeric = [word for word, weight in found[1].items() if weight.rational is not None]
    slope, _, direction = primitive(found[1], numeric) if numeric else (ONE, (), found[1])
    return found[0], slope, direction
