"""Models and their results, as a template holds them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from symbayes import api
from symbayes.errors import ModelError
from symbayes.handouts.draws import Rejected
from symbayes.handouts.numbers import fraction, links, readable
from symbayes.handouts.sandbox import Public
from symbayes.language.model import Declaration
from symbayes.proofs import reasons
from symbayes.proofs.display import Line, chains, conclusion, ends, lines
from symbayes.proofs.proof import Proof, Reason
from symbayes.terms import tree as t
from symbayes.terms.claim import Verdict
from symbayes.terms.family import Variable
from symbayes.terms.substitution import randoms, realised
from symbayes.terms.tree import Term

NEAT = 200  # characters of a formula
_ = str  # marks a message, which is translated where it is written
Source = TypeVar("Source", api.Answer, api.Distribution)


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
    offered = (
        *("name", "given", "named", "ask", "posterior", "prior", "rbur_identity", "exists"),
        *("complete", "observed", "values", "parameters", "predictions", "derived", "scalar"),
    )

    source: api.Model
    name: str
    remark: str = ""
    _found: dict[tuple[str, str], Any] = field(default_factory=dict, init=False)

    @property
    def declaration(self) -> Declaration:
        return self.source.declaration

    @cached_property
    def core(self) -> tuple[Variable, ...]:
        """The data and what they depend on: the model without its predictions."""
        declaration = self.declaration
        seen = {name for datum in declaration.data for name in realised(datum).free}
        return tuple(declaration.joint.ancestors(seen) if seen else declaration.unknowns)

    @cached_property
    def key(self) -> tuple[Any, ...]:
        """The same for the same model with the same values."""
        values = self.declaration.values.items()
        written = sorted((name, str(np.asarray(value).tolist())) for name, value in values)
        return id(self.declaration.joint), *written

    def given(self, **values: Any) -> Model:
        try:
            return self._once(
                "given", repr(values), lambda: replace(self, source=self.source.given(**values))
            )
        except ModelError as error:
            # The line of the template says more than that of the model, whose text is fine.
            raise Rejected(error.cause) from None

    def named(self, remark: str) -> Model:
        return replace(self, remark=remark)

    def ask(self, query: str) -> Answer:
        return self._once("ask", query, lambda: Answer(self, self.source.ask(query)))

    def posterior(self, name: str) -> Distribution:
        return self._once(
            "posterior", name, lambda: Distribution(self, self.source.posterior(name))
        )

    def prior(self, name: str) -> Distribution:
        return self._once("prior", name, lambda: Distribution(self, self.source.prior(name)))

    def proper_prior(self, name: str) -> Distribution | None:
        """None for an improper one, which has no density to draw."""
        try:
            return self.prior(name)
        except ModelError:
            return None

    def _once(self, kind: str, query: str, find: Callable[[], Any]) -> Any:
        if (kind, query) not in self._found:
            self._found[kind, query] = find()
        return self._found[kind, query]

    def rbur_identity(self, name: str) -> Argument:
        return Argument(self.source.rbur_identity(name), self)

    def exists(self, query: str) -> bool:
        """Whether a query has an answer: a mean may be infinite, a mode not single."""
        try:
            answer = self.ask(query)
            return bool(answer.has_value and answer.value is not None or answer.source.term)
        except ModelError:
            return False

    @property
    def complete(self) -> bool:
        """Whether every constant and observation has its value."""
        return not self.declaration.missing

    @property
    def observed(self) -> bool:
        return bool(self.declaration.data)

    @property
    def values(self) -> dict[str, Any]:
        known = self.declaration.values.items()
        return {n: plain(v) for n, v in known if isinstance(v, Fraction | str | np.ndarray)}

    @property
    def parameters(self) -> list[str]:
        """The unknowns on which the data depend; all of them if there are no data."""
        fitted = [v.name for v in self.declaration.unknowns if v in self.core]
        censored = randoms(t.Array(self.declaration.censored))
        return [name for name in fitted if name not in censored] or fitted

    @property
    def predictions(self) -> list[str]:
        return [v.name for v in self.declaration.unknowns if v not in self.core]

    @property
    def derived(self) -> list[str]:
        return self.declaration.derived

    def scalar(self, name: str) -> bool:
        return not self.declaration.symbols[name].shape


@dataclass(frozen=True, eq=False)
class Result(Public, Generic[Source]):
    """What the engine found, with the model that it is of."""

    model: Model
    source: Source

    @property
    def proof(self) -> Proof:
        return self.source.proof

    @property
    def readable(self) -> bool:
        """Whether it has a derivation, each line of which is short enough to read."""
        try:
            chains = in_symbols(self.proof)
        except ModelError:
            return False
        return all(len(str(line.right)) < 2 * NEAT for chain in chains for line in chain)


class Answer(Result[api.Answer]):
    offered = ("value", "verdict", "neat", "readable")

    @property
    def subject(self) -> Term:
        return self.source.asked

    @property
    def has_value(self) -> bool:
        """Not so for a formula in an unknown, an identity, or while values are missing."""
        known = self.subject.free <= self.model.declaration.values.keys()
        kernel = self.subject.has("conditional", "jeffreys")
        return known and self.model.complete and not (kernel or isinstance(self.source.term, t.Law))

    @property
    def conclusion(self) -> Line:
        term, found = self.source.term, list(map(ends, in_symbols(self.proof)))
        if term is not None and self.subject in (line.left for line in found):
            return Line(self.subject, "=", term)
        return next((line for line in reversed(found) if line.right == term), found[-1])

    def to_digits(self, digits: int) -> Any:
        """Exact where it is rational. Spare digits, where cheap, avoid rounding twice."""
        exact = self.source.rational
        spare = 20 if self.source.verdict == Verdict.PROVED else 0
        return self.source.decimal(digits + spare) if exact is None else exact

    def worked(self, digits: int, exact: bool = False) -> list[Line]:
        """With the values put in."""
        first, *rest = links(self.to_digits(digits), digits, exact)
        return [Line(self.subject, *first), *(Line(None, *link) for link in rest)]

    @property
    def neat(self) -> bool:
        """Whether it has a closed formula that is short enough to read."""
        term = self.conclusion.right
        return not term.has("integral", "inf") and len(str(term)) < NEAT

    @cached_property
    def value(self) -> Any:
        return plain(self.to_digits(6))

    @property
    def verdict(self) -> str:
        return str(self.source.verdict)


class Distribution(Result[api.Distribution]):
    offered = (
        "name",
        "prior",
        "family",
        "discrete",
        "table",
        "likeliest",
        "readable",
        "known",
        "conditional_first",
        "categorical",
    )

    @property
    def prior(self) -> bool:
        return self.source.prior

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def subject(self) -> t.Prob:
        quantity = self.source.quantity
        given = () if self.prior else self.model.declaration.data
        return t.Prob((t.equal(quantity, realised(quantity)),), given)

    @property
    def conclusion(self) -> Line:
        law = self.source.law
        return Line(self.subject, "~", law) if law else ends(in_symbols(self.proof)[-1])

    def worked(self, digits: int, exact: bool = False) -> list[Line]:
        if (law := self.source.with_values) is None:
            instead = "probabilities" if self.discrete else "derivation"
            raise ModelError(f"the law of {self.name} has no name; show it with {instead}(...)")
        arguments, lost = (
            (t.Array(law.args), False) if exact else readable(t.Array(law.args), digits)
        )
        shown = law.family(*arguments.children())
        return [Line(self.subject, "~", shown, Reason(_("rounded") * lost))]

    @property
    def conditional_first(self) -> bool:
        """Whether its proof starts from the laws of other unknowns given this one."""
        lemmas = (conclusion(lemma).left for lemma in self.proof.lemmas)
        return any(isinstance(p, t.Prob) and self.name in randoms(t.Array(p.given)) for p in lemmas)

    @property
    def categorical(self) -> bool:
        """Whether its numbers are only labels, which have no mean."""
        variable = self.model.declaration.joint.variable(self.source.quantity)
        return bool(variable and variable.law.family.name == "Categorical")

    @cached_property
    def known(self) -> bool:
        """Whether its probabilities or its density can be computed, and not only simulated."""
        try:
            return bool(self.table if self.discrete else self.source.span())
        except ModelError:
            return False

    @property
    def family(self) -> str | None:
        law = self.source.law
        return law.family.name if law else None

    @property
    def discrete(self) -> bool:
        return self.source.discrete

    @cached_property
    def table(self) -> dict[Any, Any]:
        return {plain(value): plain(mass) for value, mass in self.source.table().items()}

    @property
    def likeliest(self) -> list[Any]:
        """The values that have the greatest probability."""
        most = max(self.table.values())
        return [value for value, mass in self.table.items() if mass == most]


@dataclass(frozen=True, eq=False)
class Argument:
    """A proof that answers no query: an identity, or one saved from the shell."""

    proof: Proof
    model: Model | None
