"""Probabilities and moments of a finite model with values, by exact summation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import product
from math import prod
from typing import Any

from symbayes.logic.finite import tables
from symbayes.logic.guards import pinned
from symbayes.logic.probability import Impossible, drawn
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import TooLarge, evaluate
from symbayes.terms.family import Joint, Variable, finite
from symbayes.terms.numbers import rational
from symbayes.terms.substitution import randoms, realised, substitute
from symbayes.terms.tree import Moment, Prob, Term

FAR = 10**12  # a hull's end, for the supports to cut down: no table of that size is made
MOST_CASES = 100_000
MOST_TERMS = 1000  # of a sum of probabilities


def is_finite(joint: Joint, query: Term) -> bool:
    """Whether every variable that the query leaves open is discrete, with a bounded range."""
    nodes = [node for node in query.walk() if isinstance(node, Prob | Moment)]
    for node in nodes:
        inner = (n for child in node.children() for n in child.walk() if n in nodes)
        if any(drawn(moment, node.given) for moment in inner):
            return False
        above = (*node.given, *(node.slots if isinstance(node, Prob) else ()))
        for conditions, asked in ((above, node), (node.given, t.Array(node.given))):
            fixed = pinned(joint, conditions)[0]
            for variable in joint.ancestors(randoms(asked)):
                domain = variable.domain
                bounded = isinstance(domain, t.Range | t.Array) and not domain.has("inf")
                if variable.name not in fixed and not (variable.discrete and bounded):
                    return False
                formula = variable.law.family.density(variable.law.args, variable.entry)
                if (
                    not variable.proper
                    or formula.has("integral")
                    or formula.has("sum")
                    and formula.has("inf")
                ):
                    return False
    return bool(nodes)


class Summation:
    """Exact where the weights are rational; with `digits`, an mpf otherwise."""

    def __init__(self, joint: Joint, values: Mapping[str, Any], digits: int | None = None) -> None:
        self.joint, self.values, self.digits = joint, values, digits
        self._tables: dict[object, dict[tuple[Any, ...], Any]] = {}

    def value(self, term: Term) -> Any:
        match term:
            case Prob(slots, given):
                return self._mass((*slots, *given)) / self._positive(self._mass(given))
            case Moment("P", (event,), given):
                return self.value(Moment("E", (f.indicator(event),), given))
            case Moment("E", (x,), given):
                if x.has(Prob, Moment):
                    x = self.numbers(x)
                table = self.table(x, given)
                return sum(value * chance for value, chance in table.items())
            case Moment(_, args, given):
                x, y = args[0], args[-1]
                first, second, both = (self.value(Moment("E", (z,), given)) for z in (x, y, x * y))
                return both - first * second
        return evaluate(self.numbers(term), self.values, self.digits or 30)

    def numbers(self, term: Term) -> Term:
        """With the value of each probability and moment in its place."""
        if isinstance(term, t.Bind | t.Derivative) and any(
            isinstance(node, Prob | Moment) and term.var.name in {*node.free, *self.joint.constants}
            for node in term.body.walk()
        ):
            return self.numbers(self._unrolled(term))
        if not isinstance(term, Prob | Moment):
            return term.map(self.numbers)
        if not (isinstance(value := self.value(term), Fraction) or self.digits):
            raise tables.Inexact("the value is not rational")
        return t.term(rational(value))

    def _unrolled(self, term: t.Bind | t.Derivative) -> Term:
        name = term.var.name
        match term:
            case _ if name in self.joint.constants:
                raise TooLarge(f"{name} is a constant of the model; bind another name")
            case t.Bind("sum" | "product" as kind, _, t.Range(low, high), body):
                first, last = (evaluate(self.numbers(end), self.values) for end in (low, high))
                if first % 1 == last % 1 == 0 and last - first < MOST_TERMS:
                    places = map(t.term, range(int(first), int(last) + 1))
                    parts = (substitute(body, {name: place}) for place in places)
                    return t.add(*parts) if kind == "sum" else t.mul(*parts)
        raise TooLarge(f"the values of {name} cannot be taken one by one")

    def table(self, quantity: Term, given: tuple[Term, ...]) -> dict[Any, Any]:
        """The chance of each value that a quantity can take."""
        x, fixed = self._meant(quantity), pinned(self.joint, given)[0]
        values = self._with(fixed)
        unknowns = self._domains(randoms(t.Array((quantity, *given))), values)
        entries = set(x.walk())
        plain = all(
            n in unknowns
            for n in entries
            if isinstance(n, t.Index) and n.base.free & self.joint.variables.keys() - fixed.keys()
        )
        whole = {n.name for n in x.walk() if isinstance(n, t.Sym)} - {
            n.base.name
            for n in entries
            if isinstance(n, t.Index) and isinstance(n.base, t.Sym) and plain
        }
        keep = [key for key in unknowns if key in entries or key.free & whole]
        if prod(len(unknowns[key]) for key in keep) > MOST_CASES and len(keep) > 1:
            # The quantity becomes one more unknown, so that its parts need not be listed together.
            own = t.Sym("#quantity")
            weights = self._weights(
                (*given, t.equal(quantity, own)), (own,), {own: range(-FAR, FAR)}
            )
            cases = {key[0]: weight for key, weight in weights.items()}
            if sum(cases.values()) != self._mass(given):
                raise TooLarge(f"{quantity} depends on too many unknowns to list their values")
        else:
            cases = {}
            for key, weight in self._weights(given, tuple(keep), {}, quantity).items():
                value = (
                    key[0]
                    if [x] == keep
                    else evaluate(x, _placed(values, keep, key), self.digits or 30)
                )
                cases[value] = cases.get(value, 0) + weight
        total = self._positive(sum(cases.values()))
        return {value: weight / total for value, weight in cases.items()}

    def _positive(self, mass: Any) -> Any:
        if not mass:
            raise Impossible("the data are impossible: they have probability 0 under the model")
        return mass

    def _mass(self, conditions: tuple[Term, ...]) -> Any:
        return sum(self._weights(conditions, (), {}).values(), Fraction(0))

    def _meant(self, term: Term) -> Term:
        return substitute(
            realised(term),
            {n: self.joint.derived[n] for n in randoms(term) & self.joint.derived.keys()},
        )

    def _with(self, fixed: Mapping[str, Term]) -> dict[str, Any]:
        """The constants, and what the slots give to variables."""
        values = {
            name: value for name, value in self.values.items() if name not in self.joint.variables
        }
        for name, value in fixed.items():
            if isinstance(value, t.Sym) and value.name in self.values:
                values[name] = self.values[value.name]
            else:
                values[name] = evaluate(value, self.values)
        return values

    def _weights(
        self,
        conditions: tuple[Term, ...],
        keep: tuple[Term, ...],
        more: dict[Term, Sequence[Any]],
        also: Term = t.ONE,
    ) -> dict[tuple[Any, ...], Any]:
        names = randoms(t.Array((*conditions, also)))
        if (key := (conditions, keep, names)) not in self._tables:
            fixed, events = pinned(self.joint, conditions)
            # In an event, the symbol of a variable is a value, not that variable.
            shown = {
                n: t.Sym(f"#{n}")
                for e in events
                for n in e.free & self.values.keys() & {*self.joint.variables, *self.joint.derived}
            }
            values = self._with(fixed) | {new.name: self.values[n] for n, new in shown.items()}
            factors = [variable.factor for variable in self.joint.ancestors(names)]
            factors += (f.indicator(self._meant(substitute(event, shown))) for event in events)
            domains = self._domains(names, values) | more
            self._tables[key] = tables.eliminate(factors, domains, values, keep, self.digits)
        return self._tables[key]

    def _domains(
        self, names: frozenset[str], values: Mapping[str, Any]
    ) -> dict[Term, Sequence[Any]]:
        domains: dict[Term, Sequence[Any]] = {}
        for variable in self.joint.ancestors(names):
            if variable.name not in values:
                if not variable.discrete:
                    raise TooLarge(f"{variable.name} is continuous, and cannot be summed over")
                sizes = (range(1, int(evaluate(size, values)) + 1) for _, size in variable.plates)
                for places in product(*sizes):
                    at = {
                        i.name: t.term(k) for (i, _), k in zip(variable.plates, places, strict=True)
                    }
                    domains[substitute(variable.entry, at)] = _hull(
                        variable, substitute(variable.domain, at), domains, values
                    )
        return domains


def _placed(
    values: Mapping[str, Any], unknowns: list[Term], point: tuple[Any, ...]
) -> dict[str, Any]:
    """The values, with these unknowns at a point; an entry of a sample goes into an array."""
    import numpy as np

    placed = dict(values)
    for unknown, value in zip(unknowns, point, strict=True):
        if isinstance(unknown, t.Index) and isinstance(sample := unknown.base, t.Sym):
            sizes = [int(evaluate(size, values)) for size in sample.shape]
            array = placed.setdefault(sample.name, np.full(sizes, Fraction(0), dtype=object))
            array[tuple(int(evaluate(index, {})) - 1 for index in unknown.indices)] = value
        elif isinstance(unknown, t.Sym):
            placed[unknown.name] = value
    return placed


def _hull(
    variable: Variable, domain: Term, known: dict[Term, Sequence[Any]], values: Mapping[str, Any]
) -> Sequence[Any]:
    if not isinstance(domain, t.Range):
        return list(evaluate(domain, values))

    def end(term: Term, extreme: Any, far: int) -> int:
        if finite(term) and term.free <= values.keys():
            return int(evaluate(term, values))
        parents = [key for key in known if key.free & term.free - values.keys()]
        linear = all(isinstance(n, t.Sym | t.Num | t.Add | t.Neg | t.Index) for n in term.walk())
        options = [known[key] for key in parents]
        if linear:  # its extremes are at the corners
            options = [[*x[:1], *x[-1:]] if isinstance(x, range) else x for x in options]
        if not finite(term) or not 0 < prod(map(len, options)) <= MOST_CASES:
            return far
        points = product(*options)
        return int(extreme(evaluate(term, _placed(values, parents, point)) for point in points))

    return range(end(domain.low, min, -FAR), end(domain.high, max, FAR) + 1)
