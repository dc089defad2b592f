"""The rows of a table, found one after another with their work shared."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np

from symbayes.errors import ModelError
from symbayes.inference.case import Case
from symbayes.inference.solving import solve
from symbayes.terms import tree as t
from symbayes.terms.claim import Verdict
from symbayes.terms.evaluate import TooLarge, Undefined, evaluate
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import fresh
from symbayes.terms.tree import Prob, Sym, Term

BLOCK = 40  # rows that quadrature takes at once
ROUGH = 1e-9  # the relative error that it may leave in one


class Chances:
    """The chance of any one value. A formula for a value in symbols serves every row."""

    def __init__(self, case: Case, quantity: Term) -> None:
        self.case, self.quantity = case, quantity
        self.point = Sym(fresh("value", case.model.symbols))
        self.asked = Prob((t.equal(quantity, self.point),), case.model.data)
        self.shared: dict[str, Any] = {}
        self.numeric = False  # a row has had no closed form
        self.blocks: dict[int, Any] = {}

    def __call__(self, value: Any) -> tuple[Any, Verdict]:
        if self.numeric and (chance := self._by_number(value)) is not None:
            return chance, Verdict.NUMERIC
        model, point = self.case.model, value if isinstance(value, str) else Fraction(value)
        values = {**model.values, self.point.name: point}
        row = Case(replace(model, values=values), self.case.derivation)
        with suppress(TooLarge, Undefined):
            if (chance := self._by_formula(row)) is not None:
                return chance, Verdict.PROVED
        found = solve(row, self.asked)
        if found.verdict == Verdict.PROVED:
            found.derived()  # for the next row
        exact = found.value()
        self.numeric |= found.verdict == Verdict.NUMERIC and not exact
        return exact.value if isinstance(exact, t.Num) else found.decimal(15), found.verdict

    def _by_number(self, value: Any) -> Any:
        """Quadrature takes a block of neighbouring rows for little more than one."""
        from symbayes.numeric.marginal.law import marginal

        if not isinstance(value, int):
            return None
        block, place = divmod(value, BLOCK)
        with suppress(ModelError):
            if block not in self.blocks:
                law = marginal(self.case.model, self.quantity, digits=13)
                self.blocks[block] = law.chances(BLOCK * block + np.arange(float(BLOCK)), ROUGH)
            logs, errors = self.blocks[block]
            return mpmath.exp(logs[place]) if errors[place] < ROUGH else None
        return None

    def _by_formula(self, row: Case) -> Any:
        found = row.derivation.results.get(self.asked)
        if not (found and found.settled) or row.failing(found):
            return None
        formula = self._sharing(found.spelt_out)
        chance = evaluate(formula, {**row.model.values, **self.shared}, 15)
        # A ratio of Gamma functions may be rational, though it is computed as a decimal.
        sure = isinstance(chance, Fraction) or chance and not found.spelt_out.has("gamma", "beta")
        return chance if sure else None

    def _sharing(self, term: Term) -> Term:
        """With a name for each sum that does not vary with the row, such as the evidence."""
        if not isinstance(term, t.Bind | t.Derivative):
            return term.map(self._sharing)
        if self.point.name in term.free or shape(term):
            return term
        if (name := str(term)) not in self.shared:
            self.shared[name] = evaluate(term, self.case.model.values)
        return Sym(name)
