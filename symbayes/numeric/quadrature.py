"""Answers by quadrature, each with a bound on its error."""

from typing import Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.language.model import Declaration
from symbayes.language.queries import QUERIES, without_data
from symbayes.numeric.integration.posterior import Posterior, conditioned
from symbayes.numeric.marginal import Marginal
from symbayes.numeric.measured import Log, Quadrature
from symbayes.numeric.questions import (
    bearing,
    by_entry,
    combined,
    exactly,
    independent,
    number,
    probability,
    scalars,
)
from symbayes.numeric.rbur import Curve
from symbayes.numeric.targets.target import Unsolved
from symbayes.terms.tree import Array, Call, Moment, Mul, Prob, Term, equal

__all__ = ["Quadrature", "answer"]


@np.errstate(all="ignore")
def answer(declaration: Declaration, query: Term, digits: int = 13) -> Any:
    """A `Quadrature`; a tuple for an interval or a vector. Floats hold some 14 of the `digits`."""
    match query := by_entry(declaration, query):
        case Call("prior", (inner,)):
            return answer(without_data(declaration), inner, digits)
        case Array(entries):
            return tuple(answer(declaration, entry, digits) for entry in entries)
        case Call("density", (x, at)):
            return answer(declaration, Prob((equal(x, at),), declaration.data), digits)
        case Call("quantile", (x, level)):
            marginal = Marginal(declaration, x, digits=digits)
            return Quadrature.of(*marginal.quantile(probability(declaration, level)))
        case Call("mode", (x,)):
            return Quadrature.of(*Marginal(declaration, x, digits=digits).mode())
        case Call("hdi", (x, mass)):
            ends = Marginal(declaration, x, digits=digits).hdi(probability(declaration, mass))
            return tuple(Quadrature.of(*end) for end in ends)
        case Call("rbur", (x, at, reference)):
            curve = Curve(declaration, x, number(declaration, reference), digits)
            (log,), (error,) = curve.log([number(declaration, at)])
            return _sure(query, *Log(log, error).exp())
        case Call("bound", (x, reference, level)):
            curve = Curve(declaration, x, number(declaration, reference), digits)
            if (upper := curve.bounds(number(declaration, level))[1]) is None:
                raise ModelError(f"ln R does not fall through {level} as {x} grows")
            return upper
        case Call(name) if name in QUERIES:
            raise ModelError(f"{name} is a formula, which quadrature cannot give")

    def posterior(given: tuple[Term, ...]) -> Posterior:
        return conditioned(declaration, given, digits)

    def part(node: Term) -> tuple[Any, Any]:
        if isinstance(node, Moment):
            return _moment(posterior(bearing(declaration, node.given, Array(node.args))), node)
        assert isinstance(node, Prob)
        if node == Prob(declaration.data):
            logs = [posterior(group).evidence() for group in independent(declaration, node.slots)]
            return Log(*np.sum(logs, axis=0)).exp()
        try:
            found = posterior(bearing(declaration, node.given, Array(node.slots))).joint(node.slots)
        except Unsolved:
            if len(node.slots) > 1 or node.given != declaration.data:
                raise
            x, at = node.slots[0].children()
            point = np.array([number(declaration, at)])
            found = Log(*np.ravel(Marginal(declaration, x, digits=digits).log_density(point)))
        return _sure(node, *found.exp())

    return Quadrature.of(*combined(declaration, query, part))


def _sure(query: Term, value: Any, error: Any) -> Quadrature:
    if value == np.inf:
        raise ModelError(f"{query} is infinite")
    if not error <= value / 10:
        raise ModelError(f"the quadrature of {query} does not converge")
    return Quadrature.of(value, error)


def _moment(posterior: Posterior, query: Moment) -> tuple[Any, Any]:
    bare = Moment(query.kind, query.args)
    if query.kind == "P":
        value, error = _sure(bare, *posterior.chance(*query.args).exp())
        return min(value, 1), error
    scalars(*query.args)
    means = [posterior.mean(arg, bare) for arg in query.args]
    if query.kind == "E":
        return means[0]
    gaps = [arg - exactly(mean) for arg, (mean, _) in zip(query.args, means, strict=True)]
    value, error = posterior.mean(gaps[0] ** 2 if query.kind == "Var" else Mul(tuple(gaps)), bare)
    return value, error + means[0][1] * means[-1][1]
