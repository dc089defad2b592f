"""Formulas as a user gives them: text, LaTeX, SymPy or numbers; and as a script has them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from symbayes.errors import ModelError, suggestion
from symbayes.language import queries
from symbayes.language.model import Declaration
from symbayes.language.reading import is_condition
from symbayes.logic.guards import conjuncts
from symbayes.terms import tree as t
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import captured, randoms, rewrite, spelt_out, substitute
from symbayes.terms.tree import Sym, Term

Formula = Any


def read(formula: Formula, model: Declaration | None, names: Mapping[str, Term]) -> Term:
    """Text with a backslash, `^{` or `_{` in it is LaTeX."""
    symbols = {name: Sym(name, shape(term)) for name, term in names.items()}
    symbols |= model.symbols if model else {}
    known = model and replace(model, symbols=symbols)
    if not isinstance(formula, str):
        term = _term(formula)
    elif re.search(r"[\a\b\f\v]|[\t\r][a-z]{2}", formula):
        raise ModelError('Python has eaten a backslash; write LaTeX as r"..."')
    elif re.search(r"\\|[_^]\{", formula):
        from symbayes.notes.formula import read_latex

        term = rewrite(read_latex(formula, known), queries.once)
    else:
        term = queries.expression(formula, known, [x for x in symbols.values() if x.shape])
    for node in term.walk() if model else ():
        if isinstance(node, t.Moment) and not any(map(randoms, node.args)):
            for name in sorted(node.free - symbols.keys()):
                raise ModelError(f"the model has no {name}{suggestion(name, symbols)}")
    term = substitute(term, symbols)
    meanings = {name: meaning for name, meaning in names.items() if meaning != symbols[name]}
    return captured(_averaged(term, model, meanings) if model else term, meanings)


def _averaged(term: Term, model: Declaration, names: Mapping[str, Term]) -> Term:
    """Under E or P, a name for a formula in the model's variables is as random as they are."""
    varying = {
        name: t.Random(name, model.symbols[name].shape)
        for name in (*model.joint.variables, *model.joint.derived)
    }
    meant = {
        name: substitute(spelt_out(meaning, names), varying) for name, meaning in names.items()
    }
    random = {name: meaning for name, meaning in meant.items() if randoms(meaning)}

    def inside(node: Term) -> Term:
        if not isinstance(node, t.Moment):
            return node
        return replace(node, args=tuple(substitute(arg, random) for arg in node.args))

    return rewrite(term, inside)


def conditions(
    stated: Formula, model: Declaration | None, names: Mapping[str, Term]
) -> tuple[Term, ...]:
    parts = stated if isinstance(stated, list | tuple) else [stated]
    found = tuple(condition for part in parts for condition in conjuncts(read(part, model, names)))
    for condition in found:
        if not is_condition(condition):
            raise ModelError(f"{condition} is not a condition, such as 'a > 0'")
    return found


def _term(formula: Formula) -> Term:
    if isinstance(formula, Term | int):
        return t.term(formula)
    from symbayes.terms.symbolic import from_sympy

    return from_sympy(formula)


def literal(formula: Formula) -> str:
    """As a Python string."""
    if isinstance(formula, list | tuple):
        return f"[{', '.join(map(literal, formula))}]"
    text = formula if isinstance(formula, str) else str(_term(formula))
    if not text.isprintable() or '"' in text or text.endswith("\\"):
        return repr(text)
    return f'r"{text}"' if "\\" in text else f'"{text}"'


def call(method: str, /, *placed: Formula, **named: Formula) -> str:
    """A line of a script."""
    keywords = (f"{key}={literal(value)}" for key, value in named.items() if value is not None)
    return f"{method}({', '.join((*map(literal, placed), *keywords))})"


def exact(term: Term) -> Term:
    """A decimal is exact here, and not a rounded value as in typed notes."""
    return rewrite(term, lambda node: t.Num(node.value) if isinstance(node, t.Num) else node)


def bare(term: Term) -> str:
    """Without brackets and the nesting of sums and products, which a goal need not match."""

    def flat(node: Term) -> Term:
        if isinstance(node, t.Add | t.Mul):
            return (t.add if isinstance(node, t.Add) else t.mul)(*node.children())
        return node.term if isinstance(node, t.Bracket) else node

    return str(rewrite(exact(term), flat))
