"""What quadrature and simulation share in reading a query."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.families.built import KERNEL
from symbayes.language.model import Declaration
from symbayes.numeric.arrays import EPSILON, Array
from symbayes.numeric.compiled.closures import rank
from symbayes.numeric.compiled.compiler import Compiler
from symbayes.numeric.measured import MP
from symbayes.terms import tree as t
from symbayes.terms.evaluate import evaluate, fold
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import rewrite
from symbayes.terms.tree import Term


def exactly(value: float) -> Term:
    return t.term(Fraction(value))


def number(declaration: Declaration, term: Term) -> float:
    if missing := sorted(term.free - declaration.values.keys()):
        raise declaration.error(f"a number needs values for {', '.join(missing)}")
    value = Compiler(declaration.values).constant(term)
    if value.size != 1 or value.dtype.kind == "U" or np.isnan(value.item()):
        raise ModelError(f"{term} is not a number")
    return float(value.item())


def probability(declaration: Declaration, term: Term) -> float:
    if not 0 < (value := number(declaration, term)) < 1:
        raise ModelError(f"{term} must lie between 0 and 1")
    return value


def scalars(*terms: Term) -> None:
    for term in terms:
        if rank(term):
            raise ModelError(f"{term} is not a single number: ask about one entry, as in {term}[1]")


def by_entry(declaration: Declaration, query: Term) -> Term:
    """An array of queries about numbers, for one about a vector, a matrix or an interval."""

    def entries(x: Term) -> list[Term]:
        return [x.at(k + 1) for k in range(int(number(declaration, shape(x)[0])))]

    def spread(node: Term) -> Term:
        match node:
            case t.Moment("Var", (x,), given) if rank(x) == 1:
                return spread(t.Moment("Cov", (x, x), given))
            case t.Moment(kind, (x, *others), given) if rank(x):
                rows = (t.Moment(kind, (entry, *others), given) for entry in entries(x))
            case t.Moment("Cov", (x, y), given) if rank(y):
                # Either order of a pair is one question.
                pairs = (tuple(sorted((x, entry), key=str)) for entry in entries(y))
                rows = (t.Moment("Cov", pair, given) for pair in pairs)
            case _:
                return node
        return t.Array(tuple(map(spread, rows)))

    match query:
        case t.Call("interval", (x, mass)):
            probability(declaration, mass)
            levels = (fold(level, declaration.values) for level in ((1 - mass) / 2, (1 + mass) / 2))
            return t.Array(tuple(t.Call("quantile", (x, level)) for level in levels))
    query = rewrite(query, spread)
    return (
        t.Array(tuple(entries(query))) if shape(query) and not isinstance(query, t.Array) else query
    )


def not_words(term: Term, values: Array) -> Array:
    if values.dtype.kind == "U":
        raise ModelError(f"{term} is a word, not a number: ask for the chance of one")
    return values


def bearing(declaration: Declaration, given: tuple[Term, ...], subject: Term) -> tuple[Term, ...]:
    """The conditions that bear on a subject, or that could make the whole posterior improper."""
    kernels = (t.Random(v.name) for v in declaration.unknowns if v.law.family is KERNEL)
    related = declaration.joint.independent((*given, t.Array((subject, *kernels))))[-1]
    return tuple(condition for condition in given if condition in related)


def combined(
    declaration: Declaration, query: Term, answer: Callable[[Term], tuple[Any, Any]]
) -> tuple[Any, Any]:
    """A formula of moments and probabilities, and a bound on its error from theirs."""
    if isinstance(query, t.Moment | t.Prob):
        return answer(query)
    parts: dict[Term, t.Sym] = {}

    def named(node: Term) -> Term:
        if isinstance(node, t.Moment | t.Prob):
            return parts.setdefault(node, t.Sym(f"answer {len(parts)}"))
        return node.map(named)

    formula = named(query)
    scalars(formula)
    found = {symbol.name: answer(node) for node, symbol in parts.items()}
    values = {**declaration.values, **{name: MP.mpf(value) for name, (value, _) in found.items()}}

    def at(**changed: Any) -> Any:
        value = evaluate(formula, values | changed, 20)
        if isinstance(value, bool | str):
            raise ModelError(f"{query} is not a number")
        return MP.convert(value)

    value = at()
    moved = [at(**{name: values[name] + error}) for name, (_, error) in found.items()]
    return value, sum(abs(other - value) for other in moved) + EPSILON * abs(value)
