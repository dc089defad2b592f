"""Answers by quadrature, each with a bound on its error."""

from typing import Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.language.model import Declaration
from symbayes.language.queries import QUERIES, without_data
from symbayes.numeric.compiled.closures import rank
from symbayes.numeric.integration.posterior import Posterior, conditioned, relevant
from symbayes.numeric.marginal.heights import heights
from symbayes.numeric.marginal.law import marginal
from symbayes.numeric.marginal.quantiles import quantile
from symbayes.numeric.measured import Log, Quadrature
from symbayes.numeric.questions import (
    by_entry,
    combined,
    exactly,
    number,
    probability,
    scalars,
)
from symbayes.numeric.rbur import Curve
from symbayes.numeric.targets.target import Unsolved
from symbayes.terms.evaluate import evaluate
from symbayes.terms.substitution import randoms
from symbayes.terms.tree import Array, Call, Moment, Mul, Prob, Rel, Term, equal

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
        case Call("quantile" | "mode" | "hdi" as name, (x, *rest)):
            # A place has fewer digits than the heights and masses that it is found from.
            law = marginal(declaration, x, digits=min(digits + 2, max(digits, 13)))
            levels = [probability(declaration, level) for level in rest]
            if name == "hdi":
                ends = heights(law).hdi(*levels)
                return tuple(Quadrature.sure(query, *end, law.width) for end in ends)
            if name == "mode":
                return Quadrature.sure(query, *heights(law).mode(), law.width)
            exact = evaluate(rest[0], declaration.values, 40)  # floats are coarse near 1
            return Quadrature.sure(query, *quantile(law, exact), law.width)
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
            return _moment(posterior(relevant(declaration, node.given, Array(node.args))), node)
        assert isinstance(node, Prob)
        if node == Prob(declaration.data):
            logs = [
                posterior(group).evidence() for group in declaration.joint.independent(node.slots)
            ]
            return Log(*np.sum(logs, axis=0)).exp()
        _refuse_a_mass(declaration, node, digits)
        try:
            found = posterior(relevant(declaration, node.given, Array(node.slots))).joint(
                node.slots
            )
        except Unsolved:
            if len(node.slots) > 1 or node.given != declaration.data:
                raise
            x, at = node.slots[0].children()
            found = marginal(declaration, x, digits=digits).at(number(declaration, at))
        return _sure(node, *found.exp())

    return Quadrature.sure(query, *combined(declaration, query, part), np.inf)


def _refuse_a_mass(declaration: Declaration, density: Prob, digits: int) -> None:
    match density:
        case Prob((Rel("==", x, at),), given) if not (rank(x) or randoms(at)):
            if given != declaration.data:
                return
            law = marginal(declaration, x, digits=digits)
            if law.continuous and law.has_mass(number(declaration, at)):
                cause = f"{x} has a mass of its own at {at}, and so no density there"
                raise ModelError(f"{cause}: ask for P({equal(x, at)})")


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
    value, error, size = means[0]
    if query.kind != "E":
        gaps = [arg - exactly(mean.value) for arg, mean in zip(query.args, means, strict=True)]
        product = gaps[0] ** 2 if query.kind == "Var" else Mul(tuple(gaps))
        value, error, size = posterior.mean(product, bare)
        error += means[0].error * means[-1].error
    return Quadrature.sure(bare, value, error, size or np.inf)
