"""Vectors and matrices: with sample means, scatter matrices and squares written as such."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from symbayes.logic.form import ONE, Form
from symbayes.logic.form import written as written_form
from symbayes.logic.matrix import matrices
from symbayes.logic.matrix.words import (
    Letter,
    Matrix,
    Word,
    scaled,
    summed,
    written_matrix,
    written_word,
)
from symbayes.proofs.style.order import readable, size
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import replaced
from symbayes.terms.tree import Bind, Sym, Term

if TYPE_CHECKING:
    from symbayes.proofs.style.style import Style


def written(style: Style, term: Term) -> Term:
    return readable(_shortest(style, _with_means(style, term), shape(term)[0]))


def dot(style: Style, total: Bind) -> Term | None:
    """sum(u[i] v[i]) as u'v, if they belong with the model's vector unknowns, not its sample."""
    joint = style.scope.theory.joint
    match total:
        case Bind("sum", i, _, t.Mul((t.Index(u, (j,)), t.Index(v, (k,))))) if (
            i == j == k and joint
        ):
            vectors = (x for x in joint.variables.values() if x.domain == t.VECTORS)
            if any(shape(variable.entry) == shape(u) for variable in vectors):
                return t.Bracket(t.Mul((f.transpose(u), v)))
    return None


def _with_means(style: Style, term: Term) -> Matrix:
    """With the sum of a sample of vectors written by its mean, if that has a name."""
    value = matrices.matrix(style.scope, term)
    for name, mean in style.statistics().items():
        if len(shape(mean)) == 1 and value and len(own := matrices.matrix(style.scope, mean)) == 1:
            ((word, share),) = own.items()
            total = t.Bracket(written_form(share**-1) * Sym(name, shape(mean)))
            whole = replaced(written_matrix(value, shape(term)[0]), written_word(word), total)
            value = matrices.matrix(style.scope, whole)
    return value


def _inverted(letter: Letter) -> Matrix:
    return summed({letter.lead: ONE}, letter.rest)


def _shortest(style: Style, value: Matrix, rows: Term) -> Term:
    if not value:
        return Bind("function", Sym("#k"), t.Range(t.ONE, rows), t.ZERO)
    (word, scale), *others = value.items()
    if not others and len(word) == 1 and word[0].lead:
        return t.Pow(_shortest(style, scaled(_inverted(word[0]), scale**-1), rows), -t.ONE)
    ways = [style.joined([(_word(style, w, c, rows), c) for w, c in value.items()])]
    for part, rest in (*_scatters(style, value), *_squares(style, value, rows)):
        ways.append(t.add(*([_shortest(style, rest, rows)] if rest else []), part))
    return min(ways, key=size)


def _word(style: Style, word: Word, scale: Form, rows: Term) -> Term:
    body = written_word(word) if word else f.identity(rows)
    for letter in word:
        if letter.lead:
            body = replaced(body, letter.term, _shortest(style, _inverted(letter), rows))
    return style.in_front(scale, body)


def _scatters(style: Style, value: Matrix) -> Iterator[tuple[Term, Matrix]]:
    """Sums of (y_i - c)(y_i - c)' that a matrix holds, each with what is left of it."""
    symbols = {letter.term for word in value for letter in word if isinstance(letter.term, Sym)}
    ordered = sorted(symbols, key=lambda symbol: (symbol.name not in style.names, symbol.name))
    for sample, centre in ((a, b) for a in ordered for b in ordered if a.shape[1:] == b.shape):
        i = Sym("#i")
        gap = sample.at(i) - centre
        scatter = f.total(i, 1, sample.shape[0], t.Mul((gap, f.transpose(gap))))
        rest = summed(value, scaled(_with_means(style, scatter), -ONE))
        if len(rest) <= len(value) and all(x.term != sample for word in rest for x in word):
            yield scatter, rest


def _squares(style: Style, value: Matrix, rows: Term) -> Iterator[tuple[Term, Matrix]]:
    """Multiples of (u - v)(u - v)' that it holds."""
    for scale, vector, rest in matrices.outer_products(value):
        if len(vector) > 1 and len(rest) <= len(value) - 4:
            gap = _shortest(style, vector, rows)
            yield style.in_front(scale, t.Mul((gap, f.transpose(gap)))), rest
