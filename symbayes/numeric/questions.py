"""What quadrature and simulation share in reading a query."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.families.built import KERNEL
from symbayes.language.model import Declaration
from symbayes.numeric.arrays.special import EPSILON
from symbayes.numeric.compiled.closures import rank
from symbayes.numeric.compiled.compiler import Compiler
from symbayes.numeric.integration.nested import UNSURE, Integral
from symbayes.numeric.measured import MP, Log
from symbayes.numeric.targets.target import Target
from symbayes.terms import tree as t
from symbayes.terms.evaluate import evaluate
from symbayes.terms.substitution import randoms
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


def kernel_mass(declaration: Declaration, events: Iterable[Term], given: Iterable[Term]) -> Log:
    """The mass of the bare prior kernels that the events bring in, and the conditions do not."""
    joint, total = declaration.joint, np.zeros(2)
    inside, outside = (
        joint.ancestors(n for e in part for n in randoms(e)) for part in (events, given)
    )
    for variable in (v for v in inside if v.law.family is KERNEL and v not in outside):
        integral = Integral(Target(declaration, (), [variable.name]))
        total += np.ravel(integral.logs(1e-14))
        if not (np.isfinite(total[0]) and total[1] < UNSURE):
            cause = f"the prior of {variable.name} is improper: this is defined only up to a factor"
            raise declaration.error(cause, variable.line)
    return Log(*total)


def independent(declaration: Declaration, events: Iterable[Term]) -> list[tuple[Term, ...]]:
    """The events in groups that share no unknown."""
    groups: list[tuple[set[str], tuple[Term, ...]]] = []
    for event in events:
        names = {v.name for v in declaration.joint.ancestors(randoms(event))}
        joined = [group for group in groups if group[0] & names]
        groups = [group for group in groups if group not in joined]
        groups.append(
            (names.union(*(g[0] for g in joined)), (*(e for g in joined for e in g[1]), event))
        )
    return [members for _, members in groups]


def bearing(declaration: Declaration, given: tuple[Term, ...], subject: Term) -> tuple[Term, ...]:
    """The conditions that bear on a subject, or that could make the whole posterior improper."""
    kernels = (t.Random(v.name) for v in declaration.unknowns if v.law.family is KERNEL)
    related = independent(declaration, (*given, t.Array((subject, *kernels))))[-1]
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
