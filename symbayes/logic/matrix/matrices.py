"""Terms with shapes to sums of words, and their scalars: x'Ay, traces and determinants."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

from symbayes.logic import normal
from symbayes.logic.form import (
    ONE,
    ZERO,
    Form,
    Unknown,
    add,
    coefficients,
    expanded,
    multiply,
    written,
)
from symbayes.logic.matrix import contraction, definite
from symbayes.logic.matrix.words import (
    K,
    L,
    Letter,
    Matrix,
    Word,
    junction,
    primitive,
    scalar_of,
    scaled,
    single,
    spelling,
    summed,
    tabulated,
    transposed,
    turned,
    unit,
    written_matrix,
    written_word,
)
from symbayes.logic.signs import NONNEGATIVE, NULL, within
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.shapes import shape, sides
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Bind, Call, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope


def matrix(scope: Scope, term: Term) -> Matrix:
    home = scope.home(term)
    return scope.theory.recalled(home.matrices, term, lambda: _matrix(home, term))


def _fit(scope: Scope, one: tuple[Term, ...], other: tuple[Term, ...]) -> None:
    if len(one) != len(other) or any(scope.form(a - b) for a, b in zip(one, other, strict=True)):
        raise Unknown("the sizes of two matrices do not fit")


def _matrix(scope: Scope, term: Term) -> Matrix:
    scope.spend()
    sizes = shape(term)
    if len(sizes) > 2:
        raise Unknown(f"{term} has more than two indices")
    match term:
        case t.Mul(factors) if any(map(shape, factors)):
            shaped = [factor for factor in factors if shape(factor)]
            for left, right in zip(shaped, shaped[1:], strict=False):
                _fit(scope, sides(shape(left))[1:], sides(shape(right))[:1])
            scale = scope.form(t.Mul(tuple(factor for factor in factors if not shape(factor))))
            return scaled(chain(scope, [matrix(scope, factor) for factor in shaped]), scale)
        case _ if not sizes:
            return summed({(): scope.form(term)})
        case t.Bracket(part):
            return matrix(scope, part)
        case t.Neg(part):
            return scaled(matrix(scope, part), -ONE)
        case t.Add(parts):
            for part in parts:
                _fit(scope, shape(part), sizes)
            return summed(*(matrix(scope, part) for part in parts))
        case t.Div(top, bottom):
            return scaled(matrix(scope, top), scope.form(1 / bottom))
        case t.Pow(base, exponent) if 0 < abs(times := scope.form(exponent).whole or 0) < 10:
            _fit(scope, sides(sizes)[:1], sides(sizes)[1:])
            once = matrix(scope, base) if times > 0 else inverse(scope, base)
            return chain(scope, [once] * abs(times))
        case Call("transpose", (part,)):
            return transposed(matrix(scope, part))
        case Call("identity"):
            return {(): ONE}
        case Call("mode", (t.Law() as law,)):
            return matrix(scope, normal.mode(scope, law))
        case Call("if", (test, then, otherwise)):
            return matrix(
                scope, f.indicator(test) * then + f.indicator(f.negation(test)) * otherwise
            )
        case t.Index(base, (index,)) if len(shape(base)) == 2:
            scope.require(f.both(f.integer(index), index >= 1, index <= shape(base)[0]))
            row = single(unit(scope.simplified(index), shape(base)[0]))
            return times_matrix(scope, transposed(matrix(scope, base)), row)
        case t.Index(t.Sym() as base, indices) if scope.meaning(base) is None:
            scope.form(term.at(*[t.ONE] * len(sizes)))
            term = t.Index(base, tuple(map(scope.simplified, indices)))
            scope.meet(term)
        case t.Sym() if (meaning := scope.meaning(term)) is not None:
            return matrix(scope, meaning)
        case Bind("sum"):
            return contraction.summed_matrix(scope, term)
        case t.Moment() | Bind("integral"):
            return matrix(scope, by_entries(scope, term))
        case Bind("function") if len(sizes) == 1:
            inner, body = scope.entered(term)
            return vector(scope, inner, scope.fresh(term.var), inner.form(body), sizes[0])
        case Bind("function", var, _, Bind("function", other, _, t.Mul((test, entry)))) if (
            test == f.indicator(t.equal(var, other)) and other.name not in entry.free
        ):
            _fit(scope, sizes[:1], sizes[1:])
            inner, body = scope.entered(tabulated(entry, sizes[0], var))
            return diagonal(scope.fresh(var), inner.form(body), sizes[0])
        case Bind("function") if (whole := _table(scope, term)) is not None:
            return whole
        case t.Array(items) if set(items) == {t.ZERO}:
            return {}
        case t.Array() | Bind("function"):
            by_entries(scope, term)  # each entry must be defined
        case t.Sym() | t.Random():
            pass
        case _:
            raise Unknown(f"there is no rule for {term}")
    return {(Letter(term, len(sizes) == 2 and definite.is_symmetric(scope, term)),): ONE}


def vector(scope: Scope, inner: Scope, k: t.Sym, entry: Form, size: Term) -> Matrix:
    """The vector whose k-th entry is given."""
    found = []
    for term in expanded(entry, k.name):
        constant, rest = term.apart(k.name)
        word: Word = (Letter(tabulated(substitute(written(rest), {k.name: K}), size)),)
        match rest.atom:
            case t.Index(t.Sym(_, (n,)) as base, (index,)) if index == k and n == size:
                word = (Letter(base),)
            case Call("indicator", (t.Rel("==", left, right),)):
                line = coefficients(inner.form(left - right), k)
                place = written(-line.get(0, ZERO) / line[1]) if line and max(line) == 1 else k
                if k.name not in place.free and line and line[1].rational:
                    fits = f.both(f.integer(place), place >= 1, place <= size)
                    word = (unit(place, size),) if scope.decide(fits) else word
        if K.name in rest.free:
            raise Unknown("a table inside a table")
        found.append({word: constant})
    return summed(*found)


def _table(scope: Scope, term: Bind) -> Matrix | None:
    """The matrix whose entries are a sum of multiples of the entries of known ones."""
    rows, body = scope.entered(term)
    if not isinstance(body, Bind) or body.kind != "function":
        return None
    inner, entry = rows.entered(body)
    i, j, found = scope.fresh(term.var), rows.fresh(body.var), []
    for part in expanded(inner.form(entry)):
        constant = part.apart(i.name)[0].apart(j.name)[0]
        match (part / constant).atom:
            case t.Index(base, indices) if (
                set(indices) == {i, j} and not {i.name, j.name} & base.free
            ):
                _fit(scope, shape(base)[:: 1 if indices[0] == i else -1], shape(term))
                found.append(
                    scaled(matrix(scope, base if indices[0] == i else f.transpose(base)), constant)
                )
            case _:
                return None
    return summed(*found)


def diagonal(k: t.Sym, entry: Form, size: Term) -> Matrix:
    constant, rest = entry.apart(k.name)
    body = t.Mul((f.indicator(t.equal(K, L)), substitute(written(rest), {k.name: K})))
    letter = Letter(tabulated(tabulated(body, size, L), size), symmetric=True)
    return summed({(): constant} if rest == ONE else {(letter,): constant})


def by_entries(scope: Scope, term: Term) -> Term:
    """A vector or matrix as the table of its entries' normal forms."""
    if not shape(term):
        return scope.simplified(term)
    k, size = scope.fresh(K), shape(term)[0]
    inner = scope.inside(k, t.Range(t.ONE, size), True)
    entry = term.at(k)
    if isinstance(term, Bind) and term.kind != "function":
        entry = replace(term, body=term.body.at(k))
    return tabulated(by_entries(inner, entry), size, k)


def chain(scope: Scope, matrices: list[Matrix]) -> Matrix:
    return reduce(lambda left, right: times_matrix(scope, left, right), matrices, {(): ONE})


def times_matrix(scope: Scope, left: Matrix, right: Matrix) -> Matrix:
    pairs = ((u, a, v, b) for u, a in left.items() for v, b in right.items())
    return summed(*(scaled(reduced(scope, u + v), a * b) for u, a, v, b in pairs))


def reduced(scope: Scope, word: Word) -> Matrix:
    """A word with its inverses cancelled and the scalars in it taken out."""
    scope.spend()
    for k, letter in enumerate(word):
        before, after = word[:k], word[k + 1 :]
        if (
            after
            and not letter.is_vector
            and after[0] == replace(letter, inverted=not letter.inverted)
        ):
            return reduced(scope, before + after[1:])
        if (size := len(letter.lead)) and not letter.recurs:
            # S^-1 (lead + rest) is the identity, and so is (lead + rest) S^-1.
            if after[:size] == letter.lead:
                middle = {(letter, *w): -c for w, c in letter.rest.items()} | {(): ONE}
                return chain(scope, [{before: ONE}, middle, {after[size:]: ONE}])
            if before[-size:] == letter.lead:
                middle = {(*w, letter): -c for w, c in letter.rest.items()} | {(): ONE}
                return chain(scope, [{before[:-size]: ONE}, middle, {after: ONE}])
    for k, letter in enumerate(word):
        start = max((j for j in range(k) if word[j].is_vector), default=None)
        if letter.is_column and start is not None and word[start].is_row:
            value = _scalar_word(scope, word[start : k + 1])
            return scaled(reduced(scope, word[:start] + word[k + 1 :]), value)
    return {word: ONE}


def _scalar_word(scope: Scope, word: Word) -> Form:
    word = min(word, turned(word), key=lambda w: (w[0].picks is None, spelling(w)))
    first, last, k = word[0], word[-1], t.Sym("#dot")
    row, size = first.picks, shape(last.term)[0]
    if len(word) == 2:
        dot = f.total(k, 1, size, first.term.at(k) * last.term.at(k))
        return scope.form(dot if row is None else last.term.at(row))
    middle = word[1]
    tabled = isinstance(middle.term, t.Sym | t.Array | Bind) and not middle.inverted
    if len(word) == 3 and tabled and row is not None:
        column = last.picks or k
        value = middle.term.at(*((column, row) if middle.transposed else (row, column)))
        if last.picks is not None:
            return scope.form(value)
        if isinstance(last.term, Bind) or isinstance(middle.term, Bind):
            return scope.form(f.total(k, 1, size, value * last.term.at(k)))
    return scope.atom(written_word(word))


def scalar(scope: Scope, product: Term) -> Form:
    return scalar_of(matrix(scope, product))


def entry(scope: Scope, base: Term, indices: tuple[Term, ...]) -> Form:
    if isinstance(base, Bind) and base.kind == "integral":
        return scope.form(by_entries(scope, base).at(*indices))
    units = [unit(index, size) for index, size in zip(indices, shape(base), strict=True)]
    ends = [single(units[0].turned), matrix(scope, base), *map(single, units[1:])]
    return scalar_of(chain(scope, ends))


def same(scope: Scope, left: Term, right: Term) -> bool:
    _fit(scope, shape(left), shape(right))
    if len(shape(left)) <= 2 and not summed(matrix(scope, left), matrix(scope, -right)):
        return True
    indices = []
    for size in shape(left):
        indices.append(scope.fresh(K))
        scope = scope.inside(indices[-1], t.Range(t.ONE, size), True)
    return not scope.form(left.at(*indices) - right.at(*indices))


def square_size(scope: Scope, term: Term) -> Term:
    rows, columns = sides(shape(term))
    _fit(scope, (rows,), (columns,))
    return rows


def outer_products(value: Matrix) -> Iterator[tuple[Form, Matrix, Matrix]]:
    """Ways to see a matrix as c u u' + A, where A has one vector less: (c, u, A)."""
    outer = {word: (word[:cut], word[cut:]) for word in value if (cut := junction(word))}
    for word in sorted(outer, key=spelling):
        column, row = outer[word]
        if row == turned(column):
            vector = {c: value[w] / value[word] for w, (c, r) in outer.items() if r == row}
            square = {a + turned(b): x * y for a, x in vector.items() for b, y in vector.items()}
            yield value[word], vector, summed(value, scaled(square, -value[word]))


def rank_one(scope: Scope, value: Matrix, size: Term) -> tuple[Term, Term, Term] | None:
    """(A, u, v) of A + u v', where both it and A are positive definite, and v is along u."""
    for scale, vector, rest in outer_products(value):
        grows = within(scope.signs(scale), NONNEGATIVE)
        if rest and (grows or len(rest) == 1):
            old, column = written_matrix(rest, size), t.Bracket(written_matrix(vector, size))
            u, v = written(scale) * column, f.transpose(column)
            ratio = 1 + t.Mul((v, t.Pow(old, -t.ONE), u))  # of the determinants
            if definite.is_definite(scope, old) and (grows or scope.decide(ratio > 0)):
                return old, u, v
    return None


def _sure(scope: Scope, value: Matrix) -> list[Word]:
    """The words whose coefficients can be divided by."""
    return [word for word, coefficient in value.items() if not scope.signs(coefficient) & NULL]


def inverse(scope: Scope, term: Term) -> Matrix:
    value, size = matrix(scope, term), square_size(scope, term)
    if not definite.is_definite(scope, term):
        scope.require(t.Rel("!=", f.det(term), t.ZERO))
    if update := rank_one(scope, value, size):  # Sherman and Morrison
        old, column, row = t.Pow(update[0], -t.ONE), *update[1:]
        return matrix(scope, old - t.Mul((old, column, row, old)) / (1 + t.Mul((row, old, column))))
    content, lead, value = primitive(value, _sure(scope, value))
    scope.require(t.Rel("!=", written(content), t.ZERO))
    if len(value) == 1 and all(letter.is_square for letter in lead):
        undone = (
            summed({x.lead: ONE}, x.rest) if x.lead else single(replace(x, inverted=not x.inverted))
            for x in reversed(lead)
        )
        return scaled(chain(scope, list(undone)), content**-1)
    rest = {word: coefficient for word, coefficient in value.items() if word != lead}
    whole = written_matrix(value, size)
    return {(Letter(whole, value == transposed(value), False, True, lead, rest),): content**-1}


def determinant(scope: Scope, term: Term) -> Form:
    value, size = matrix(scope, term), square_size(scope, term)
    if not value or not shape(term):
        return scalar_of(value)
    definite.is_definite(scope, term)  # what the writing shows is learnt
    if update := rank_one(scope, value, size):
        old, column, row = update
        return scope.form(f.det(old) * (1 + t.Mul((row, t.Pow(old, -t.ONE), column))))
    if not (sure := _sure(scope, value)) and len(value) > 1:
        return scope.atom(f.det(written_matrix(value, size)))
    content, lead, value = primitive(value, sure)
    scale = scope.form(t.Pow(written(content), size))
    if len(value) == 1 and all(letter.is_square for letter in lead):
        each = (scope.atom(f.det(x.term)) ** (-1 if x.inverted else 1) for x in lead)
        return multiply((scale, *each))
    return scale * scope.atom(f.det(written_matrix(value, size)))


def trace(scope: Scope, term: Term) -> Form:
    return trace_of(scope, matrix(scope, term), square_size(scope, term))


def trace_of(scope: Scope, value: Matrix, size: Term) -> Form:
    return add(coefficient * _cyclic(scope, word, size) for word, coefficient in value.items())


def _cyclic(scope: Scope, word: Word, size: Term) -> Form:
    if not word:
        return scope.form(size)
    if cut := junction(word):
        return scalar_of(reduced(scope, word[cut:] + word[:cut]))
    rotations = [word[k:] + word[:k] for k in range(len(word))]
    for rotation in rotations:
        if (shorter := reduced(scope, rotation)) != {rotation: ONE}:
            return trace_of(scope, shorter, sides(shape(rotation[0].written))[0])
    return scope.atom(f.trace(written_word(min(*rotations, *map(turned, rotations), key=spelling))))
