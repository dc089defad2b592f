"""Models and their results, as a template holds them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from symbayes import api
from symbayes.errors import ModelError
from symbayes.handouts.draws import Rejected
from symbayes.handouts.numbers import fraction, links, readable
from symbayes.handouts.sandbox import Public
from symbayes.language.model import Declaration
from symbayes.proofs import reasons
from symbayes.proofs.display import Line, chains, ends, lines
from symbayes.proofs.proof import Proof, Reason
from symbayes.terms import tree as t
from symbayes.terms.claim import Verdict
from symbayes.terms.family import Variable
from symbayes.terms.substitution import realised
from symbayes.terms.tree import Term

NEAT = 200  # characters of a formula
_ = str  # marks a message, which is translated where it is written


class Refuted(ModelError):
    """Something false was about to be printed."""


def plain(value: Any) -> Any:
    """A value that a template can compute with."""
    if isinstance(value, np.ndarray | list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, str):
        return str(value)
    number = fraction(value)
    return int(number) if number.denominator == 1 else number


def in_symbols(proof: Proof, brief: bool = False) -> list[list[Line]]:
    """The chains of a proof without its last step, where that only computes a value."""
    computed = (reasons.VALUES, reasons.ELIMINATION, reasons.QUADRATURE)
    if len(proof.steps) > 1 and proof.steps[-1].reason.message in computed:
        proof = replace(proof, steps=proof.steps[:-1])
    return chains(lines(proof, brief))


@dataclass(frozen=True, eq=False)
class Model(Public):
    _model: api.Model
    name: str
    remark: str = ""
    _found: dict[tuple[str, str], Any] = field(default_factory=dict, init=False)

    @property
    def _declaration(self) -> Declaration:
        return self._model.declaration

    @cached_property
    def _core(self) -> tuple[Variable, ...]:
        """The data and what they depend on: the model without its predictions."""
        declaration = self._declaration
        seen = {name for datum in declaration.data for name in realised(datum).free}
        return tuple(declaration.joint.ancestors(seen) if seen else declaration.unknowns)

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        """The same for the same model with the same values."""
        values = self._declaration.values.items()
        written = sorted((name, str(np.asarray(value).tolist())) for name, value in values)
        return id(self._declaration.joint), *written

    def given(self, **values: Any) -> Model:
        try:
            return self._once(
                "given", repr(values), lambda: replace(self, _model=self._model.given(**values))
            )
        except ModelError as error:
            # The line of the template says more than that of the model, whose text is fine.
            raise Rejected(error.cause) from None

    def named(self, remark: str) -> Model:
        return replace(self, remark=remark)

    def ask(self, query: str) -> Answer:
        return self._once("ask", query, lambda: Answer(self, self._model.ask(query)))

    def posterior(self, name: str) -> Distribution:
        return self._once(
            "posterior", name, lambda: Distribution(self, self._model.posterior(name))
        )

    def prior(self, name: str) -> Distribution:
        return self._once("prior", name, lambda: Distribution(self, self._model.prior(name)))

    def _proper_prior(self, name: str) -> Distribution | None:
        """None for an improper one, which has no density to draw."""
        try:
            return self.prior(name)
        except ModelError:
            return None

    def _once(self, kind: str, query: str, find: Callable[[], Any]) -> Any:
        if (kind, query) not in self._found:
            self._found[kind, query] = find()
        return self._found[kind, query]

    def rbur_identity(self, name: str) -> Identity:
        return Identity(self, self._model.rbur_identity(name))

    def exists(self, query: str) -> bool:
        """Whether a query has an answer: a mean may be infinite, a mode not single."""
        try:
            answer = self.ask(query)
            return bool(answer._has_value and answer.value is not None or answer._answer.term)
        except ModelError:
            return False

    @property
    def complete(self) -> bool:
        """Whether every constant and observation has its value."""
        return not self._declaration.missing

    @property
    def observed(self) -> bool:
        return bool(self._declaration.data)

    @property
    def values(self) -> dict[str, Any]:
        known = self._declaration.values.items()
        return {n: plain(v) for n, v in known if isinstance(v, Fraction | str | np.ndarray)}

    @property
    def parameters(self) -> list[str]:
        """The unknowns on which the data depend; all of them if there are no data."""
        return [variable.name for variable in self._declaration.unknowns if variable in self._core]

    @property
    def predictions(self) -> list[str]:
        return [v.name for v in self._declaration.unknowns if v.name not in self.parameters]

    def scalar(self, name: str) -> bool:
        return not self._declaration.symbols[name].shape


@dataclass(frozen=True, eq=False)
class Answer(Public):
    _of: Model
    _answer: api.Answer

    @property
    def _subject(self) -> Term:
        return self._answer.asked

    @property
    def _proof(self) -> Proof:
        return self._answer.proof

    @property
    def _has_value(self) -> bool:
        """Not so for a formula in an unknown, an identity, or while values are missing."""
        known = self._subject.free <= self._of._declaration.values.keys()
        return known and self._of.complete and not isinstance(self._answer.term, t.Law)

    @property
    def _conclusion(self) -> Line:
        term, found = self._answer.term, list(map(ends, in_symbols(self._proof)))
        if term is not None and self._subject in (line.left for line in found):
            return Line(self._subject, "=", term)
        return next((line for line in reversed(found) if line.right == term), found[-1])

    def _value(self, digits: int) -> Any:
        """Exact where it is rational. Spare digits, where cheap, avoid rounding twice."""
        exact = self._answer.rational
        spare = 20 if self._answer.verdict == Verdict.PROVED else 0
        return self._answer.decimal(digits + spare) if exact is None else exact

    def _worked(self, digits: int, exact: bool = False) -> list[Line]:
        """With the values put in."""
        first, *rest = links(self._value(digits), digits, exact)
        return [Line(self._subject, *first), *(Line(None, *link) for link in rest)]

    @property
    def neat(self) -> bool:
        """Whether it has a closed formula that is short enough to read."""
        term = self._conclusion.right
        endless = any(
            getattr(node, "kind", "") == "integral" or node == t.INF for node in term.walk()
        )
        return not endless and len(str(term)) < NEAT

    @cached_property
    def value(self) -> Any:
        return plain(self._value(6))

    @property
    def verdict(self) -> str:
        return str(self._answer.verdict)


@dataclass(frozen=True, eq=False)
class Distribution(Public):
    _of: Model
    _distribution: api.Distribution

    @property
    def prior(self) -> bool:
        return self._distribution.prior

    @property
    def name(self) -> str:
        return self._distribution.name

    @property
    def _subject(self) -> t.Prob:
        quantity = self._distribution.quantity
        given = () if self.prior else self._of._declaration.data
        return t.Prob((t.equal(quantity, realised(quantity)),), given)

    @property
    def _proof(self) -> Proof:
        return self._distribution.proof

    @property
    def _conclusion(self) -> Line:
        law = self._distribution.law
        return Line(self._subject, "~", law) if law else ends(in_symbols(self._proof)[-1])

    def _worked(self, digits: int, exact: bool = False) -> list[Line]:
        if (law := self._distribution.with_values) is None:
            instead = "probabilities" if self.discrete else "derivation"
            raise ModelError(f"the law of {self.name} has no name; show it with {instead}(...)")
        arguments, lost = (
            (t.Array(law.args), False) if exact else readable(t.Array(law.args), digits)
        )
        shown = law.family(*arguments.children())
        return [Line(self._subject, "~", shown, Reason(_("rounded") * lost))]

    @property
    def neat(self) -> bool:
        """Whether each line of its derivation is short enough to read."""
        return all(len(str(step.claim.right)) < 2 * NEAT for step in self._proof.steps)

    @property
    def family(self) -> str | None:
        law = self._distribution.law
        return law.family.name if law else None

    @property
    def discrete(self) -> bool:
        return self._distribution.discrete

    @cached_property
    def table(self) -> dict[Any, Any]:
        return {plain(value): plain(mass) for value, mass in self._distribution.table().items()}

    @property
    def likeliest(self) -> list[Any]:
        """The values that have the greatest probability."""
        most = max(self.table.values())
        return [value for value, mass in self.table.items() if mass == most]


@dataclass(frozen=True, eq=False)
class Identity(Public):
    """Why the prior of a parameter cancels from R."""

    _of: Model
    _proof: Proof
