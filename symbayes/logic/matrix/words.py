"""Matrices as sums of words whose letters do not commute."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from symbayes.logic.form import ONE, ZERO, Form, Unknown, add, order, written
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.shapes import shape, sides
from symbayes.terms.tree import Bind, Sym, Term

K, L = Sym("#k"), Sym("#l")


@dataclass(frozen=True)
class Letter:
    term: Term
    symmetric: bool = False
    transposed: bool = False
    inverted: bool = False
    # For the inverse of a sum: its leading word, and its other terms.
    lead: Word = field(default=(), compare=False)
    rest: Matrix = field(default_factory=dict, compare=False)

    @property
    def turned(self) -> Letter:
        if self.symmetric:
            return self
        lead, rest = turned(self.lead), transposed(self.rest)
        return replace(self, transposed=not self.transposed, lead=lead, rest=rest)

    @property
    def recurs(self) -> bool:
        """Whether its leading word is a part of another, so that rewriting it would never end."""
        size = len(self.lead)
        return any(word[k : k + size] == self.lead for word in self.rest for k in range(len(word)))

    @property
    def is_vector(self) -> bool:
        return len(shape(self.term)) == 1

    @property
    def is_column(self) -> bool:
        return self.is_vector and not self.transposed

    @property
    def is_row(self) -> bool:
        return self.is_vector and self.transposed

    @property
    def is_square(self) -> bool:
        return not self.is_vector and len(set(sides(shape(self.term)))) == 1

    @property
    def picks(self) -> Term | None:
        """The index at which a unit vector is 1."""
        match self.term:
            case Bind("function", _, _, t.Call("indicator", (t.Rel("==", left, index),))):
                return index if left == K and K.name not in index.free else None
        return None

    @property
    def written(self) -> Term:
        term = t.Pow(self.term, -t.ONE) if self.inverted else self.term
        return f.transpose(term) if self.transposed else term


Word = tuple[Letter, ...]
Matrix = dict[Word, Form]  # the empty word is the identity, or a scalar


def unit(index: Term, size: Term) -> Letter:
    return Letter(tabulated(f.indicator(t.equal(K, index)), size))


def tabulated(entry: Term, size: Term, index: Sym = K) -> Bind:
    return Bind("function", index, t.Range(t.ONE, size), entry)


def turned(word: Word) -> Word:
    return tuple(letter.turned for letter in reversed(word))


def transposed(matrix: Matrix) -> Matrix:
    return {turned(word): coefficient for word, coefficient in matrix.items()}


def scaled(matrix: Matrix, scale: Form) -> Matrix:
    return {word: coefficient * scale for word, coefficient in matrix.items() if scale}


def summed(*matrices: Matrix) -> Matrix:
    words = dict.fromkeys(word for matrix in matrices for word in matrix)
    sums = ((word, add(m[word] for m in matrices if word in m)) for word in words)
    return {word: coefficient for word, coefficient in sums if coefficient}


def single(*letters: Letter) -> Matrix:
    return {letters: ONE}


def scalar_of(matrix: Matrix) -> Form:
    """Letters are left only if a row, or a matrix of one column, came in as a matrix."""
    if any(matrix):
        raise Unknown("a product of matrices that is a number is not made of vectors")
    return matrix.get((), ZERO)


def spelling(word: Word) -> tuple[int, list[str]]:
    return len(word), [f"{order(x.term)}{x.inverted:d}{x.transposed:d}" for x in word]


def junction(word: Word) -> int | None:
    """Where an outer product passes from its column to its row."""
    return next((k + 1 for k, letter in enumerate(word[:-1]) if letter.is_column), None)


def primitive(matrix: Matrix, preferred: Collection[Word] = ()) -> tuple[Form, Word, Matrix]:
    """The coefficient of the leading word, that word, and the matrix divided by the former."""
    lead = max(preferred or matrix, key=lambda word: (junction(word) is None, spelling(word)))
    return matrix[lead], lead, scaled(matrix, matrix[lead] ** -1)


def written_word(word: Word) -> Term:
    """A unit vector beside a matrix is written as an index, and a vector of ones as a sum."""
    parts: list[Term] = []
    letters = list(word)
    while letters:
        pair = tuple(letters[:2])
        row = len(pair) == 2 and pair[0].is_row
        rows = _rows(*(turned(pair) if row else pair)) if len(pair) == 2 else None
        parts.append(letters[0].written if rows is None else f.transpose(rows) if row else rows)
        del letters[: 1 if rows is None else 2]
    if word[0].is_row and word[-1].is_column:
        first = word[0].picks if parts[0] == word[0].written else None
        last = word[-1].picks if parts[-1] == word[-1].written else None
        inside = parts[first is not None : len(parts) - (last is not None)]
        if first is not None:
            base = t.Bracket(t.Mul(tuple(inside))) if len(inside) > 1 else inside[0]
            return t.Index(base, (first,) if last is None else (first, last))
        return t.Bracket(t.Mul(tuple(parts)))
    return t.Mul(tuple(parts)) if len(parts) > 1 else parts[0]


def _rows(matrix: Letter, vector: Letter) -> Term | None:
    table = matrix.term
    if not (isinstance(table, Sym) and matrix.transposed and vector.is_column):
        return None
    if matrix.is_vector or matrix.inverted:
        return None
    if vector.picks is not None:
        return table.at(vector.picks)
    size = table.shape[0]
    return f.total(K, 1, size, table.at(K)) if vector.term == tabulated(t.ONE, size) else None


def written_matrix(matrix: Matrix, size: Term) -> Term:
    """`size` is that of the identity, should it occur."""
    terms = []
    for word in sorted(matrix, key=spelling):
        body, scale = written_word(word) if word else f.identity(size), matrix[word]
        terms.append(body if scale == ONE else t.Mul((written(scale), body)))
    return t.Add(tuple(terms)) if len(terms) > 1 else terms[0]
