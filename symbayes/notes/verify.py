"""One formula, asserted in a test."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from symbayes.errors import ModelError
from symbayes.language import data, queries
from symbayes.language.model import Declaration
from symbayes.language.parse import declare
from symbayes.notes.claims import against, finding
from symbayes.notes.context.statements import assumptions
from symbayes.notes.formula import read_together
from symbayes.notes.reading.letters import letters
from symbayes.notes.reports import explained
from symbayes.proofs.proof import Judgement
from symbayes.terms import functions as f
from symbayes.terms.claim import Claim
from symbayes.terms.folding import literal
from symbayes.terms.shapes import arrays, matrices_in
from symbayes.terms.tree import ZERO, Array, Rel, Sym, Term
from symbayes.terms.valuation import internal

RELATIONS = ("=", "≈", "∝", "<", "<=", ">", ">=")


def verify(
    left: Any,
    right: Any,
    assume: Any = (),
    *,
    relation: str = "=",
    variables: str | Iterable[str] = (),
    model: Any = None,
) -> Judgement:
    r"""Raises AssertionError, with a counterexample, unless the claim is proved or numeric.

    A side is a number, a SymPy expression, LaTeX (text with a backslash, a brace or dollars
    around it), or text in the model language. `assume` is one condition or several. Naming
    `variables` makes the claim a proportion in them. A `model`, or its text, gives E, Var and
    P their meaning.

    >>> verify(r"\int_0^\infty x e^{-b x} dx", "1/b^2", assume="b > 0").verdict
    <Verdict.PROVED: 'proved'>
    """
    __tracebackhide__ = True
    names = tuple(variables.replace(",", " ").split() if isinstance(variables, str) else variables)
    relation = "∝" if names and relation == "=" else relation
    if relation not in RELATIONS or relation == "∝" and not names:
        raise ModelError(f"the relation is one of {' '.join(RELATIONS)}, and ∝ needs variables=")
    declared = declare(model) if isinstance(model, str) else model and model.declaration
    stated = list(assume) if isinstance(assume, list | tuple | set) else [assume]

    def supposed(shaped: Sequence[Sym]) -> list[Term]:
        found = [_term(given, declared) for given in stated if not isinstance(given, str)]
        texts = (text for text in stated if isinstance(text, str))
        found += (c for text in texts for c in assumptions(text, declared, shaped)[0])
        return found + [c for given in (left, right, *stated) for c in _assumed(given)]

    # A letter is a matrix in every formula if one of them shows it.
    matrices = matrices_in(*(first := supposed(())))
    typed = {place: side for place, side in enumerate((left, right)) if not _is_latex(side)}
    if len(typed) == 2 and isinstance(left, str) and isinstance(right, str):
        plain = dict(enumerate(queries.sides(left, right, declared, first)))
    else:
        plain = {place: _term(side, declared, matrices) for place, side in typed.items()}
    whole = Array(tuple(plain.values()))
    hypotheses = supposed([x for x in arrays(whole) if x.name in whole.free])
    known = letters(*plain.values(), *hypotheses)
    latex = iter(
        read_together([side for side in (left, right) if _is_latex(side)], declared, known)
    )
    sides = [plain.get(place) or next(latex) for place in range(2)]
    judgement = against(Claim(sides[0], relation, sides[1], names), hypotheses, declared)
    if not judgement.verdict.confirmed:
        raise AssertionError(explained(finding(judgement, "", 0)))
    return judgement


def _is_latex(side: Any) -> bool:
    return isinstance(side, str) and any(mark in side for mark in "\\{$")


def _term(given: Any, model: Declaration | None, arrays: Sequence[Sym] = ()) -> Term:
    if isinstance(given, str) or type(given) is float:  # its digits say how it was rounded
        return queries.expression(str(given), model, arrays)
    if hasattr(given, "free_symbols"):
        from symbayes.terms.symbolic import from_sympy

        return from_sympy(given)
    if found := given if isinstance(given, Term) else literal(internal(data.value(given))):
        return found
    raise ModelError(f"{given!r} is not a formula")


def _assumed(expression: Any) -> Iterator[Term]:
    """What the symbols of a SymPy expression were declared to be."""
    for symbol in sorted(getattr(expression, "free_symbols", ()), key=str):
        x = Sym(str(symbol))
        signs = {"positive": x > 0, "negative": x < 0, "nonnegative": x >= 0, "nonpositive": x <= 0}
        kinds = {"integer": f.integer(x), "even": f.integer(x / 2), "odd": f.integer((x + 1) / 2)}
        if symbol.is_commutative is False and symbol.is_Symbol:
            raise ModelError(f"{symbol} does not commute; write matrices as text, with @")
        for fact, condition in {**signs, **kinds, "nonzero": Rel("!=", x, ZERO)}.items():
            if getattr(symbol, "assumptions0", {}).get(fact):
                yield condition
