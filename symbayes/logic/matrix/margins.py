"""A function of one entry of a vector, or of a weighted sum, needs only the law of that.

Where one such sum is given, another has its law given that, if the family declares it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from symbayes.logic.form import ONE, Form, expanded, is_call, written
from symbayes.logic.matrix import contraction
from symbayes.logic.matrix.words import Matrix, primitive, written_matrix
from symbayes.terms import tree as t
from symbayes.terms.family import Args
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import replaced
from symbayes.terms.tree import Bind, Law, Sym, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope

SUMS = (Sym("#entry"), Sym("#second"))
Margins = tuple[list[Law], Term]  # the laws of the sums, and the function of them


def mean(scope: Scope, law: Law, x: Sym, statistic: Term) -> Term | None:
    """As a sum or integral over numbers. In the scope, x is anywhere in the law's domain."""
    if not statistic.free.isdisjoint(y.name for y in SUMS):
        return None
    if (found := _of_entry(law, x, statistic) or _of_sums(scope, law, x, statistic)) is None:
        return None
    laws, total = found
    for y, own in reversed(list(zip(SUMS, laws, strict=False))):
        kind, domain = own.family.binder(own.args), own.family.domain(own.args)
        total = Bind(kind, y, domain, t.Density(own, y) * total)
    return total


def _entries(term: Term, x: Sym) -> Iterator[t.Index]:
    """Those whose place is the same all through the term."""
    bound = {x.name, *(n.var.name for n in term.walk() if isinstance(n, Bind | t.Derivative))}
    for node in term.walk():
        if isinstance(node, t.Index) and node.base == x:
            yield from [node] * bound.isdisjoint(t.Array(node.indices).free)


def _of_entry(law: Law, x: Sym, term: Term) -> Margins | None:
    if (entry := next(_entries(term, x), None)) is None:
        return None
    own, body = law.family.entry(law.args, entry.indices), replaced(term, entry, SUMS[0])
    return ([own], body) if own and x.name not in body.free else None


def _of_sums(scope: Scope, law: Law, x: Sym, term: Term) -> Margins | None:
    directions: list[Matrix] = []

    def along(node: Term) -> Term:
        if x.name not in node.free:
            return node
        if isinstance(node, t.Rel) and not shape(node.left):
            return t.Rel(node.op, along(node.left - node.right), t.ZERO)
        if (line := _line(scope, node, x)) is None:
            return node if isinstance(node, Bind | t.Derivative) else node.map(along)
        constant, slope, direction = line
        directions.extend([direction] * (direction not in directions))
        y = SUMS[place] if (place := directions.index(direction)) < len(SUMS) else x
        return written(constant) + written(slope) * y

    if len(x.shape) != 1 or x.name not in term.free:
        return None
    for entry in _entries(term, x):
        scope.form(entry)  # it must be within the vector
    for delta in (factor for factor in t.factors(term) if is_call(factor, "delta")):
        along(delta)
    # Only a sum that is given may come before another: two integrals would need Fubini.
    most = 1 + len(directions)
    if x.name in (body := along(term)).free or len(directions) > most:
        return None
    laws: list[Law] = []
    args: Args | None = law.args
    for y, direction in zip(SUMS, directions, strict=False):
        weights = written_matrix(direction, x.shape[0])
        fact = law.family.weighted(args, weights) if args else None
        if not (
            args and fact and isinstance(fact.value, Law) and all(map(scope.decide, fact.where))
        ):
            return None
        laws.append(fact.value)
        args = law.family.given(args, weights, y)
    return laws, body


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
