"""Averaging a vector out of the words in which it occurs once or twice.

The same step serves an expectation, given E[x] and E[xx'], and a sum over rows, where the
vector is the unit vector e_i: the sum of g_i e_i is g, and that of g_i e_i e_i' is diag(g).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from flint import fmpq

from symbayes.logic import binders, conditions
from symbayes.logic.form import (
    ONE,
    ZERO,
    Base,
    Form,
    add,
    expanded,
    is_call,
    number,
    power_of,
    written,
)
from symbayes.logic.matrix import definite, matrices
from symbayes.logic.matrix.words import (
    Letter,
    Matrix,
    Word,
    scalar_of,
    scaled,
    single,
    summed,
    transposed,
    turned,
    unit,
    written_matrix,
    written_word,
)
from symbayes.logic.signs import ANY, NEGATIVE, NULL, POSITIVE, plus
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.shapes import shape, sides
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Bind, Sym, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope


def spelt(scope: Scope, atom: Term) -> Word | None:
    """The word of a scalar such as x'Ay, x[j] or sum(x[k] y[k]), or the one under a trace."""
    pieces: list[Matrix]
    match atom:
        case t.Bracket(t.Mul(factors)):
            pieces = [matrices.matrix(scope, factor) for factor in factors]
        case t.Call("trace", (inner,)):
            pieces = [matrices.matrix(scope, inner)]
        case t.Index(base, indices) if len(shape(base)) <= 2:
            ends = [single(unit(i, n)) for i, n in zip(indices, shape(base), strict=True)]
            pieces = [transposed(ends[0]), matrices.matrix(scope, base), *ends[1:]]
        case _:
            return None
    if any(list(piece.values()) != [ONE] for piece in pieces):
        return None
    return tuple(letter for piece in pieces for word in piece for letter in word)


def _dot(scope: Scope, atom: Term, x: Sym) -> Word | None:
    """sum(g[k] x[k]) is g'x, and sum(g[k] x[k]^2) is x' diag(g) x."""
    if not (isinstance(atom, Bind) and atom.kind == "sum" and len(x.shape) == 1):
        return None
    inner, body = scope.entered(atom)
    k, summand = scope.fresh(atom.var), inner.form(body)
    degree = summand.powers.get(x.at(k), ZERO).whole
    weight = summand / power_of(x.at(k)) ** (degree or 0)
    if atom.domain != t.Range(t.ONE, x.shape[0]) or degree not in (1, 2) or x.name in weight.free:
        return None
    letter = Letter(x)
    if degree == 1:
        middle = transposed(matrices.vector(scope, inner, k, weight, x.shape[0]))
    else:
        middle = matrices.diagonal(k, weight, x.shape[0])
    first = [letter.turned] if degree == 2 else []
    return (*first, *next(iter(middle)), letter) if list(middle.values()) == [ONE] else None


def strands(scope: Scope, monomial: Form, x: Sym) -> list[tuple[Word, bool]] | None:
    """The words of a product of scalars in x, each with whether it is under a trace."""
    found = []
    for base, exponent in monomial.powers.items():
        word = (spelt(scope, base) or _dot(scope, base, x)) if isinstance(base, Term) else None
        if word is None or exponent.whole not in (1, 2):
            return None
        found += [(word, is_call(base, "trace"))] * (exponent.whole or 0)
    return found


def quadratic(scope: Scope, terms: list[Form], x: Sym) -> tuple[Form, Matrix, Matrix] | None:
    """(c, b, A) if the terms add up to c + b'x + x'Ax, where A is symmetric."""
    constants, shift, curvature = list[Form](), list[Matrix](), list[Matrix]()
    letter = Letter(x)
    for scale, rest in (term.apart(x.name) for term in terms):
        if (found := strands(scope, rest, x)) is None:
            return None
        # Each word is read so that it ends in x; two that do are read from x to x.
        words = [word if word[-1] == letter else turned(word) for word, _ in found]
        if len(words) > 2 or any(word[-1] != letter for word in words):
            return None
        left = (*turned(words[0]), *words[1][:-1]) if words[1:] else words[0][:-1] if words else ()
        twice = left[:1] == (letter.turned,)
        if any(x.name in other.term.free for other in left[twice:]):
            return None
        if twice:
            half = {left[1:]: scale * number(fmpq(1, 2))}
            curvature += [half, transposed(half)]
        elif left:
            shift.append({turned(left): scale})
        else:
            constants.append(scale)
    return (add(constants), summed(*shift), _with_identity(summed(*curvature), x.shape[0]))


def _with_identity(value: Matrix, size: Term) -> Matrix:
    """In a few dimensions x'x is written out; here its squares go back together."""
    places = range(1, int(size.value) + 1) if isinstance(size, t.Num) else ()
    squares = [(e, e.turned) for e in (unit(t.term(k), size) for k in places)]
    if not squares or len({value.get(square) for square in squares}) > 1 or squares[0] not in value:
        return value
    rest = {word: weight for word, weight in value.items() if word not in squares}
    return summed(rest, {(): value[squares[0]]})


def sign_of_quadratic(scope: Scope, value: Form, x: Sym) -> int:
    """By completing the square in a vector."""
    if (found := quadratic(scope, expanded(value, x.name), x)) is None or not found[2]:
        return ANY
    constant, shift, curvature = found
    for sign, side in ((POSITIVE, ONE), (NEGATIVE, -ONE)):
        bend = written_matrix(scaled(curvature, side), x.shape[0])
        if definite.is_definite(scope, bend):
            parts = [transposed(shift), matrices.inverse(scope, bend), shift]
            depth = scalar_of(matrices.chain(scope, parts)) * side * number(fmpq(1, 4))
            return plus(scope.signs(constant - depth), sign | NULL)
    return ANY


def _averaged(
    scope: Scope,
    word: Word,
    scalars: list[tuple[Word, bool]],
    name: str,
    port: Term,
    once: Callable[[Letter], Matrix],
    twice: Callable[[], Matrix],
) -> Matrix | None:
    """`word` times the `scalars`, where only the letter `port` may have the symbol `name`."""
    letters = [x for w in (word, *(w for w, _ in scalars)) for x in w if name in x.term.free]
    if any(x.term != port for x in letters) or len(letters) not in (1, 2):
        return None
    replacement: Matrix | None = None
    if len(letters) == 1:
        replacement = once(replace(letters[0], transposed=False))
    elif not letters[0].is_vector:
        return None
    elif not scalars:
        k = next(k for k, x in enumerate(word) if x.term == port)
        return matrices.chain(scope, [{word[:k]: ONE}, twice(), {word[k + 2 :]: ONE}])
    else:
        (first, _), *scalars = scalars
        first = first if first[0].term == port else turned(first)
        if first[-1].term == port:
            inside = matrices.times_matrix(scope, {first[1:-1]: ONE}, twice())
            return summed({word: matrices.trace_of(scope, inside, shape(port)[0])})
        replacement = matrices.times_matrix(scope, twice(), {first[1:]: ONE})

    def replaced(strand: Word) -> Matrix:
        assert replacement is not None
        each = (
            single(x)
            if x.term != port
            else transposed(replacement)
            if x.transposed
            else replacement
            for x in strand
        )
        return matrices.chain(scope, list(each))

    result = replaced(word)
    for strand, traced in scalars:
        size, value = sides(shape(strand[0].written))[0], replaced(strand)
        result = scaled(
            result, matrices.trace_of(scope, value, size) if traced else scalar_of(value)
        )
    return result


def expected(scope: Scope, statistic: Form, x: Sym, mean: Callable[[Term], Term]) -> Form | None:
    """`mean` gives that of x, of xx', or of the inverse of x."""
    if (scalars := strands(scope, statistic, x)) is None:
        return None
    found = _averaged(
        scope,
        (),
        scalars,
        x.name,
        x,
        lambda letter: matrices.matrix(scope, mean(letter.written)),
        lambda: matrices.matrix(scope, mean(x * f.transpose(x))),
    )
    return None if found is None else scalar_of(found)


def _over_rows(scope: Scope, inner: Scope, bind: Bind, word: Word, scale: Form) -> Matrix | None:
    i, ends = bind.var, bind.domain
    if not isinstance(ends, t.Range) or ends.low != t.ONE:
        return None
    bases = [b for b in scale.powers if isinstance(b, Term)]
    products: dict[Base, Form] = {
        b: scale.powers[b]
        for b in bases
        if isinstance(b, t.Bracket) or isinstance(b, t.Index) and not isinstance(b.base, Sym)
    }
    weight = scale / Form(fmpq(1), products)
    scalars = strands(inner, Form(fmpq(1), products), i)
    if scalars is None or written(weight).has(t.Bracket):
        return None
    return _averaged(
        scope,
        word,
        scalars,
        i.name,
        unit(i, ends.high).term,
        lambda _: matrices.vector(scope, inner, i, weight, ends.high),
        lambda: matrices.diagonal(i, weight, ends.high),
    )


def summed_scalar(scope: Scope, inner: Scope, bind: Bind, summand: Form) -> Form | None:
    found = _over_rows(scope, inner, bind, (), summand)
    return None if found is None else scalar_of(found)


def summed_matrix(scope: Scope, bind: Bind) -> Matrix:
    scope.form(Bind("sum", bind.var, bind.domain, t.ONE))  # the range must be a sum's
    if (values := conditions.values_of(scope, bind.domain)) is not None:
        return summed(
            *(matrices.matrix(scope, substitute(bind.body, {bind.var.name: v})) for v in values)
        )
    inner, body = scope.entered(bind)
    i = scope.fresh(bind.var)
    over = Bind("sum", i, bind.domain, body)
    found = []
    for word, coefficient in matrices.matrix(inner, body).items():
        if not any(i.name in letter.term.free for letter in word):
            found.append(summed({word: scope.form(replace(over, body=written(coefficient)))}))
            continue
        for term in expanded(coefficient, i.name):
            constant, rest = term.apart(i.name)
            part = _over_rows(scope, inner, over, word, rest)
            if part is None:
                whole = binders.atom(scope, over, written(rest) * written_word(word))
                part = {(Letter(whole, word == turned(word)),): ONE}
            found.append(scaled(part, binders.taken_out(scope, over, constant)))
    return summed(*found)
