"""A model, as users hold it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from symbayes.api.answer import Answer
from symbayes.api.distribution import Distribution
from symbayes.errors import ModelError
from symbayes.inference import questions
from symbayes.inference.case import Case
from symbayes.inference.derivation import Derivation
from symbayes.inference.rbur import identity
from symbayes.language import queries
from symbayes.language.model import Declaration
from symbayes.language.parse import declare
from symbayes.language.values import given
from symbayes.logic.form import Unknown
from symbayes.logic.probability import is_discrete
from symbayes.proofs.display import alignment
from symbayes.proofs.proof import Proof
from symbayes.terms import tree as t
from symbayes.terms.evaluate import TooLarge, Undefined, fold
from symbayes.terms.latex import latex

if TYPE_CHECKING:
    from symbayes.interactive import Calc
    from symbayes.numeric.simulate import Estimate


def model(text: str) -> Model:
    """The model that a text states.

    >>> model("pi ~ Beta(a, b); y ~ Binomial(N, pi); observe y").posterior("pi")
    Beta(y + a, N - y + b)
    """
    return Model(declare(text))


def load(path: str | PathLike[str]) -> Model:
    """The model in a `.bayes` file."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ModelError(error.strerror or str(error), file=str(path)) from None
    except UnicodeError:
        raise ModelError("the file is not UTF-8 text; save it as UTF-8", file=str(path)) from None
    return Model(declare(text, str(path)))


class Model:
    """A model never changes: `given` makes a new one, which shares its derivations."""

    def __init__(
        self, declaration: Declaration, _shared: dict[bool, Derivation] | None = None
    ) -> None:
        self.declaration = declaration
        self._shared = {} if _shared is None else _shared

    @cached_property
    def case(self) -> Case:
        declaration = self.declaration
        if (has_data := bool(declaration.data)) not in self._shared:
            try:
                self._shared[has_data] = Derivation(replace(declaration, values={}))
            except ModelError as error:
                raise declaration.error(error.cause, error.line) from None
            except Unknown as error:
                raise declaration.error(f"the model cannot be read: {error}") from None
        return Case(declaration, self._shared[has_data])

    @cached_property
    def before_data(self) -> Model:
        return Model(queries.without_data(self.declaration), self._shared)

    @property
    def in_symbols(self) -> Model:
        """Without its values."""
        return Model(replace(self.declaration, values={}, lines={}), self._shared)

    def calc(
        self, start: Any, goal: Any = None, *, assume: Any = None, variable: str | None = None
    ) -> Calc:
        """A proof to write line by line, from `p(pi | y)`, `E[pi]`, `evidence` or any formula."""
        from symbayes.interactive import Calc

        return Calc(start, goal, assume, variable, self)

    def given(self, /, **values: Any) -> Model:
        """With values for constants and observations: numbers, strings, lists, arrays, SymPy."""
        return Model(given(self.declaration, values), self._shared)

    def ask(self, query: str) -> Answer:
        """`E[x]`, `P(x > 1)`, `evidence`, `quantile(x, 0.9)` and the other queries."""
        owner, term = self, queries.query(query, self.declaration)
        while isinstance(term, t.Call) and term.name == "prior":
            owner, term = self.before_data, term.args[0]
        return Answer(query, term, questions.answer(owner.case, term))

    def posterior(self, quantity: str) -> Distribution:
        """Of an unknown, of something not yet observed, or of a formula in them."""
        return Distribution(self, quantity, prior=False)

    def prior(self, quantity: str) -> Distribution:
        """Before the data; of the data themselves, this is the prior predictive."""
        return Distribution(self, quantity, prior=True)

    def simulate(self, query: str, seed: int = 0, draws: int | None = None) -> Estimate:
        """A Monte Carlo estimate, which uses no derived result."""
        from symbayes.numeric.simulate import simulate

        self.case.check()
        return simulate(self.declaration, queries.query(query, self.declaration), seed, draws)

    def sample(self, seed: int = 0, draws: int | None = None) -> dict[str, Any]:
        """Posterior draws by name, as arrays of shape (chain, draw, ...)."""
        from symbayes.numeric.simulate import sample

        self.case.check()
        return sample(self.declaration, seed, draws)

    def rbur_identity(self, name: str) -> Proof:
        """The proof that R is the posterior over the prior, at x over at x0."""
        derivation = self.case.derivation
        return identity(derivation, derivation.parameter(t.Random(name), "rbur"))

    def bayes_factor(self, other: Model) -> Answer:
        """The evidence of this model over that of another, for the same data."""
        one, two = self.declaration, other.declaration
        same = set(one.data) == set(two.data) and all(
            np.array_equal(one.values.get(name, ()), two.values.get(name, ()))
            for name in one.observed
        )
        events = [{fold(event, each.values) for event in each.censored} for each in (one, two)]
        kinds = [
            [is_discrete(each.joint, slot) for slot in one.data if slot not in one.censored]
            for each in (one, two)
        ]
        if not same or events[0] != events[1]:
            raise ModelError("a Bayes factor compares two models of the same data")
        if kinds[0] != kinds[1]:
            raise ModelError("a Bayes factor cannot compare a density with a probability")
        first, second = (each.ask("evidence") for each in (self, other))
        ratio = first.solution.over(second.solution)
        return Answer("Bayes factor", t.Sym("B"), ratio, (first.proof, second.proof))

    def __str__(self) -> str:
        return "\n".join(_statements(self.declaration))

    __repr__ = __str__

    def _repr_latex_(self) -> str:
        model, rows = self.declaration, []
        for v in model.joint.variables.values():
            ranges = "".join(rf",\quad {latex(i)} = 1, \dots, {latex(n)}" for i, n in v.plates)
            seen = r"\quad\text{(observed)}" * (v.name in model.observed)
            rows.append(rf"{latex(v.entry)} &\sim {latex(v.law)}{ranges}{seen}")
        rows += (f"{latex(model.symbols[n])} &= {latex(d)}" for n, d in model.definitions.items())
        return alignment(rows)


def _statements(declaration: Declaration) -> list[str]:
    def loops(variable: Any) -> str:
        return "".join(f" for {index} in 1..{size}" for index, size in variable.plates)

    lines = [f"{v.entry} ~ {v.law}{loops(v)}" for v in declaration.joint.variables.values()]
    lines += (f"{name} = {term}" for name, term in declaration.definitions.items())
    lines += (f"observe {what}" for what in (*declaration.observed, *declaration.censored))
    lines += (f"assume {stated.condition}" for stated in declaration.assumptions)
    for name, value in declaration.values.items():
        if name in declaration.lines:
            short = not isinstance(value, np.ndarray) or value.size <= 20
            shown = None
            with suppress(Undefined, TooLarge):
                shown = fold(declaration.symbols[name], declaration.values) if short else None
            lines.append(f"{name} = {shown}" if shown else f"# {name} is given")
    return lines
