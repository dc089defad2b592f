"""The distribution of one quantity, before or after the data."""

from __future__ import annotations

from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.families.declaration import Declared
from symbayes.inference import distributions
from symbayes.inference.derived import Derived
from symbayes.inference.questions import admit
from symbayes.inference.reduction import reduced
from symbayes.inference.tables import table
from symbayes.language import queries
from symbayes.logic.form import Unknown
from symbayes.logic.probability import is_discrete
from symbayes.proofs.display import conclusion
from symbayes.proofs.proof import Proof
from symbayes.terms.evaluate import evaluate
from symbayes.terms.latex import RELATIONS, latex
from symbayes.terms.shapes import shape
from symbayes.terms.tree import Call, Law

if TYPE_CHECKING:
    from symbayes.api.models import Model


class Distribution:
    def __init__(self, model: Model, name: str, prior: bool) -> None:
        self.model, self.name, self.prior = model, name, prior
        self._case = (model.before_data if prior else model).case
        declaration = self._case.model
        self.quantity = queries.quantity(name, declaration)
        used = declaration.joint.formula(self.quantity).free & declaration.joint.variables.keys()
        if name in declaration.observed or used and used <= {*declaration.observed}:
            raise declaration.error(f"{name} is observed; before the data it is prior('{name}')")
        self.discrete = is_discrete(declaration.joint, self.quantity)
        admit(self._case)
        # The law with the values that there are put in; None if it has no name.
        self.with_values = distributions.law_of(self._case, self.quantity)

    @cached_property
    def _derived(self) -> Derived:
        try:
            return distributions.posterior(self._case, self.quantity)
        except Unknown as error:
            cause = f"no formula was found for the distribution of {self.name}: {error}"
            raise self._case.model.error(cause) from None

    @property
    def proof(self) -> Proof:
        return self._derived.proof

    @property
    def law(self) -> Law | None:
        """In symbols, with the names of its proof; None if it has no name."""
        found = self._derived.term if self.with_values else None
        return found if isinstance(found, Law) else None

    @property
    def has_table(self) -> bool:
        lacking = self._case.lacking(self._case.mean(self.quantity))
        return self.discrete and not shape(self.quantity) and not lacking

    def table(self) -> dict[Any, Any]:
        """The chance of each value. An endless support is cut where less than 1e-9 is left."""
        return dict(table(self._case, self.quantity).chances)

    @cached_property
    def _marginal(self) -> Any:
        from symbayes.numeric.marginal.law import Marginal

        self._case.needs_values(self._case.mean(self.quantity))
        model, asked = reduced(self._case, Call("mode", (self.quantity,)))
        return Marginal(model, next(asked.children()))

    def density(self, at: Any) -> Any:
        """As floats, at a point or at an array of them."""
        points = np.asarray(at, dtype=float)
        return self._marginal.density(points.ravel()).reshape(points.shape)[()]

    def span(self) -> tuple[float, float]:
        """A range that holds nearly all of it."""
        return self._marginal.span()

    def plot(self, ax: Any = None) -> Any:
        """Draws it on a matplotlib Axes, and returns that."""
        from symbayes.api.plots import plot

        return plot(self, ax)

    def scipy(self) -> Any:
        """As a frozen distribution of `scipy.stats`."""
        try:
            from scipy import stats
        except ImportError:
            raise ModelError("this needs scipy: pip install scipy") from None
        self._case.needs_values(self._case.mean(self.quantity))
        law = self.with_values
        if law and isinstance(family := law.family, Declared) and family.scipy:
            values = (evaluate(arg, {}) for arg in family.canonical(law.args))
            return family.scipy(stats, *(np.asarray(value, dtype=float)[()] for value in values))
        chances = self.table() if self.discrete else {}
        if not chances or not all(isinstance(value, int) for value in chances):
            raise ModelError(f"scipy has no distribution like that of {self.name}")
        weights = np.array([float(chance) for chance in chances.values()])
        return stats.rv_discrete(values=(list(chances), weights / weights.sum()))()

    def __repr__(self) -> str:
        if self.with_values:
            values = self._case.model.values
            return f"{self._derived.shown(values)}{self._derived.where(values)}"
        if self.has_table:
            rows = (f"{value!s:>8}  {float(chance):.6g}" for value, chance in self.table().items())
            return "\n".join([f"{self.name:>8}  probability", *rows])
        last = conclusion(self.proof)
        return f"{last.left} {last.relation} {last.right}"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """A law as a formula, and a discrete distribution without one as a table."""
        if self.has_table and not self.with_values:
            cells = [
                (self.name, "probability"),
                *((x, f"{float(p):.6g}") for x, p in self.table().items()),
            ]
            rows = (f"<tr><td>{escape(str(x))}</td><td>{p}</td></tr>" for x, p in cells)
            return {"text/html": f"<table>{''.join(rows)}</table>"}
        if self.with_values:
            law = self._derived.shown(self._case.model.values)
            return {"text/latex": rf"\[ {latex(self.quantity)} \sim {latex(law)} \]"}
        last = conclusion(self.proof)
        left = latex(last.left or self.quantity)
        return {"text/latex": rf"\[ {left} {RELATIONS[last.relation]} {latex(last.right)} \]"}
