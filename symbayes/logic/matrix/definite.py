"""Positive definite matrices, and the signs of the scalars that are made from them."""

from __future__ import annotations

from contextlib import suppress
from functools import reduce
from typing import TYPE_CHECKING

from symbayes.logic import signs
from symbayes.logic.form import Unknown, written
from symbayes.logic.matrix import contraction, matrices
from symbayes.logic.matrix.words import (
    Word,
    primitive,
    tabulated,
    transposed,
    written_matrix,
)
from symbayes.logic.signs import ANY, NONNEGATIVE, POSITIVE, within
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import TooLarge, Undefined, holds
from symbayes.terms.shapes import shape
from symbayes.terms.tree import Bind, Call, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope


def learn(scope: Scope, term: Term) -> None:
    if matrices.matrix(scope, term):
        scope.definite.add(known := simplest(scope, term))
        if isinstance(known, t.Sym | t.Index | t.Array):
            scope.forget()  # it is now its own transpose


def simplest(scope: Scope, term: Term) -> Term:
    """A matrix that is positive definite just if `term` is."""
    content, lead, value = primitive(matrices.matrix(scope, term))
    if scope.signs(content) != POSITIVE:
        return term
    return lead[0].term if len(value) == len(lead) == 1 else written_matrix(value, shape(term)[0])


def definite_if(scope: Scope, term: Term) -> Term:
    """The simplest condition under which a matrix is positive definite."""
    if not matrices.matrix(scope, term):
        return f.posdef(term)
    content, _, value = primitive(matrices.matrix(scope, term))
    if is_definite(scope, written_matrix(value, shape(term)[0])):
        return written(content) > 0
    return f.posdef(simplest(scope, term))


def _learnt(scope: Scope, term: Term) -> bool:
    if any(term in outer.definite for outer in scope.chain):
        return True
    with suppress(Undefined, TooLarge):
        return isinstance(term, t.Array) and not term.free and holds(f.posdef(term), {})
    return False


def is_symmetric(scope: Scope, term: Term) -> bool:
    return _learnt(scope, term)


def is_definite(scope: Scope, term: Term) -> bool | None:
    """True, or None if it is not known."""
    if len(shape(term)) != 2:
        raise Unknown(f"{term} is not a matrix")
    matrices.square_size(scope, term)
    return _definiteness(scope, term) == POSITIVE or None


def _definiteness(scope: Scope, term: Term) -> int:
    """The signs of x'Ax for x other than 0, if A is symmetric."""
    value = matrices.matrix(scope, term)
    if not value:
        return signs.NULL
    if _learnt(scope, simplest(scope, term)):
        return POSITIVE
    found = reduce(
        signs.plus, (signs.times(scope.signs(c), _of_word(scope, w)) for w, c in value.items())
    )
    if found == NONNEGATIVE and not scope.knows(f.det(simplest(scope, term))) & signs.NULL:
        return POSITIVE  # as X'X is, once it has an inverse
    if found != POSITIVE:
        found &= _shown(scope, term)
        if found != POSITIVE and matrices.rank_one(scope, value, shape(term)[0]):
            found = POSITIVE
        if found == POSITIVE:
            learn(scope.home(term), term)
    return found


def _shown(scope: Scope, term: Term) -> int:
    match term:
        case t.Sym() if (meaning := scope.meaning(term)) is not None:
            return _definiteness(scope, meaning)
        case t.Bracket(inner) | t.Pow(inner, t.Neg(t.Num(1))):
            return _definiteness(scope, inner)
        case t.Add(parts):
            return reduce(signs.plus, (_definiteness(scope, part) for part in parts))
        case t.Div(top, bottom):
            return signs.times(_definiteness(scope, top), scope.sign(bottom))
        case t.Mul(factors):
            shaped = [factor for factor in factors if shape(factor)]
            scale = scope.sign(t.Mul(tuple(factor for factor in factors if not shape(factor))))
            alone = len(shaped) == 1
            return signs.times(
                scale, _definiteness(scope, shaped[0]) if alone else sign_of_product(scope, shaped)
            )
        case Bind("sum"):
            inner_scope, body = scope.entered(term)
            return NONNEGATIVE if within(_definiteness(inner_scope, body), NONNEGATIVE) else ANY
    return ANY


def _of_word(scope: Scope, word: Word) -> int:
    if not word or len(word) == 1 and _learnt(scope, word[0].term):
        return POSITIVE
    if len(word) == 1 and word[0].lead:
        return POSITIVE if _definiteness(scope, word[0].term) == POSITIVE else ANY
    match word[0].term:
        case Bind("function", _, _, Bind("function", _, _, t.Mul((_, entry)))) if word[0].symmetric:
            if len(word) == 1:
                inner, body = scope.entered(tabulated(entry, shape(word[0].term)[0]))
                return inner.sign(body) if within(inner.sign(body), NONNEGATIVE) else ANY
    mirrored = len(word) > 1 and word[0] == word[-1].turned
    return NONNEGATIVE if mirrored and within(_of_word(scope, word[1:-1]), NONNEGATIVE) else ANY


def sign_of_product(scope: Scope, factors: list[Term]) -> int:
    """A'A and A'MA are not negative, where M is not."""
    if not factors:
        return POSITIVE
    if len(factors) not in (2, 3) or matrices.matrix(scope, factors[0]) != transposed(
        matrices.matrix(scope, factors[-1])
    ):
        return ANY
    middle = _definiteness(scope, factors[1]) if len(factors) == 3 else POSITIVE
    return NONNEGATIVE if within(middle, NONNEGATIVE) else ANY


def sign_of_atom(scope: Scope, atom: Term) -> int:
    match atom:
        case Call("det", (inner,)):
            return POSITIVE if is_definite(scope, inner) else ANY
        case t.Index(base, (row, column)) if row == column and len(shape(base)) == 2:
            return POSITIVE if len(set(shape(base))) == 1 and is_definite(scope, base) else ANY
        case t.Bracket() if word := contraction.spelt(scope, atom):
            return _of_word(scope, word)
    return ANY
