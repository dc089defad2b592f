"""From a query and a model's values to a value: by formula, by exact summation, or by quadrature."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.inference import moments
from symbayes.inference.derivation import Derivation, Derived, is_closed
from symbayes.language.model import Declaration
from symbayes.language.values import broken, known
from symbayes.logic import finite, tables
from symbayes.logic.axioms import Diverges
from symbayes.logic.form import Unknown, written
from symbayes.logic.scope import WORK, Unsatisfied
from symbayes.logic.theorem import at_values, by_summation
from symbayes.proofs import reasons
from symbayes.proofs.chain import Board, Chain
from symbayes.proofs.hypotheses import of_model, scope_of
from symbayes.proofs.proof import Judgement, Reason, Step
from symbayes.terms import tree as t
from symbayes.terms.claim import Verdict, weakest
from symbayes.terms.evaluate import TooLarge, Undefined, fold, holds
from symbayes.terms.family import Joint
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import randoms, substitute
from symbayes.terms.tree import Law, Moment, Sym, Term

FEW = 12  # so many data may be written into a model one by one


@dataclass
class Solution:
    """`derived` is the formula in symbols; `value` the exact result with the values put in."""

    verdict: Verdict
    decimal: Callable[[int], Any]
    derived: Callable[[], Derived | None] = lambda: None
    value: Callable[[], Term | None] = lambda: None
    last: Callable[[], Step | None] = lambda: None  # the step that puts the values in
    values: Mapping[str, Any] = field(default_factory=dict)

    def over(self, other: Solution) -> Solution:
        def value() -> Term | None:
            top, bottom = self.value(), other.value()
            return _plainest(fold(top / bottom, {})) if top and bottom else None

        def decimal(digits: int) -> Any:
            return _to_digits(
                Sym("a") / Sym("b"),
                {"a": self.decimal(digits + 1), "b": other.decimal(digits + 1)},
                digits,
            )

        return Solution(weakest((self.verdict, other.verdict)), decimal, value=value)


@dataclass
class Case:
    """A model with its values."""

    model: Declaration
    derivation: Derivation
    _sums: dict[int | None, finite.Summation] = field(default_factory=dict)

    def check(self) -> None:
        """The values must keep each parameter in range, whatever the unknowns are."""
        model = self.model
        for constraint, (variable, condition) in self.derivation.constraints.items():
            if condition.free & model.joint.variables.keys() and (why := broken(constraint, model)):
                cause = f"a parameter of {variable.law} is out of range: it needs {condition}"
                raise model.error(f"{cause}, and so {why}", variable.line)

    def complete(self, query: Term) -> bool:
        """Whether there are values for all that the query depends on."""
        variables = self.model.joint.ancestors(randoms(query))
        meanings = (self.model.joint.derived.get(name, t.ONE) for name in randoms(query))
        constants = t.Array((*(v.factor for v in variables), *meanings)).free - {
            v.name for v in variables
        }
        return known(t.Array((query, *map(Sym, constants))), self.model.values)

    def summation(self, digits: int | None = None) -> finite.Summation:
        if digits not in self._sums:
            self._sums[digits] = finite.Summation(self.model.joint, self.model.values, digits)
        return self._sums[digits]

    def values(self, found: Derived) -> dict[str, Any]:
        return {**found.names, **self.model.values}

    def failing(self, found: Derived) -> Term | None:
        """A condition of a result that the values break."""
        values = self.values(found)
        sizes = (
            c for c in self.derivation.constraints if isinstance(c, t.Rel) and c.right == t.ONE
        )
        for condition in (*sizes, *found.conditions):
            if known(found.unfolded(condition), self.model.values):
                try:
                    if not holds(condition, values):
                        return condition
                except Undefined:
                    return condition
        return None

    def once(self, key: object, derive: Callable[[], Derived]) -> Derived:
        results = self.derivation.results
        if key not in results:
            results[key] = derive()
        return results[key]

    def by_formula(self, found: Derived) -> Solution:
        from symbayes.numeric.precise import decimal

        values, term = self.values(found), found.term

        def digits(count: int) -> Any:
            if isinstance(term, Law):
                raise ModelError(f"the answer is a distribution, {term}, and not a number")
            if lacking := sorted(
                n for n in found.spelt_out.free if not known(Sym(n), self.model.values)
            ):
                raise self.model.error(f"a number needs values for {', '.join(lacking)}")
            return decimal(term, values, count)

        @cache
        def value() -> Term | None:
            with suppress(TooLarge):
                return _plainest(fold(found.spelt_out, self.model.values)) if found.closed else None
            return None

        def last() -> Step | None:
            if (
                isinstance(term, Law | t.Array)
                or not found.spelt_out.free & self.model.values.keys()
            ):
                return None
            with suppress(TooLarge):
                theorem = at_values(term, found.conditions, values)
                if theorem.claim.right != term and len(list(theorem.claim.right.walk())) < 200:
                    restarts = found.proof.steps[-1].claim.right != term
                    return Step(
                        Judgement(theorem.claim, Verdict.PROVED), Reason(reasons.VALUES), restarts
                    )
            return None

        return Solution(found.proof.verdict, digits, lambda: found, value, last, self.model.values)

    def by_quadrature(
        self, query: Term, formula: Callable[[], Derived | None] = lambda: None
    ) -> Solution:
        """`formula`, with its integrals and series, serves where quadrature does not reach."""
        from symbayes.numeric import precise, quadrature

        continuous = [v for v in self.derivation.parameters if not v.discrete]
        attempt = cache(lambda digits: quadrature.answer(self.model, query, digits))

        def by_formula(digits: int) -> Any:
            found = formula()
            if found is None or self.failing(found):
                raise TooLarge(f"{digits} digits are more than quadrature reaches")
            return precise.decimal(found.term, self.values(found), digits)

        first = 13 if len(continuous) <= 2 else 6
        variables = self.model.joint.ancestors(randoms(query))
        if all(v.discrete or v.name in self.model.observed for v in variables) and formula():
            by_formula(10)
            return Solution(Verdict.NUMERIC, by_formula, formula)
        attempt(first)

        def digits(count: int) -> Any:
            if count > 16:
                return by_formula(count)
            found = attempt(first if count <= first else 13)
            return (
                tuple(_rounded(x, count) for x in found)
                if isinstance(found, tuple)
                else _rounded(found, count)
            )

        return Solution(Verdict.NUMERIC, digits, formula)

    def solve(self, query: Term) -> Solution:
        """Of a formula in probabilities and moments."""
        complete = self.complete(query)

        @cache
        def formula() -> Derived | None:
            with suppress(Unknown, Undefined):
                found = self.once(query, lambda: moments.derive(self.derivation, query))
                return found if found.proof.verdict == Verdict.PROVED or not complete else None
            return None

        if complete and finite.is_finite(self.model.joint, query) and not shape(query):
            return self._by_summation(query, formula)
        found, failed = None, None
        try:
            if (
                not complete
                or query in self.derivation.results
                or moments.has_closed_form(self.derivation, query)
            ):
                found = self.once(query, lambda: moments.derive(self.derivation, query))
        except Unknown as error:
            if not complete or shape(query):
                raise self.model.error(f"no formula was found for {query}: {error}") from None
        except Undefined as error:
            raise self._undefined(query, error) from None
        if found and not (failed := self.failing(found)):
            if not complete or found.closed and found.proof.verdict.confirmed:
                return self.by_formula(found)
        if special := self._with_numbers(query, hopeful=failed is not None):
            return replace(self.by_formula(special), derived=lambda: special)
        if found and failed:
            raise self.refusal(query, found, failed)
        return self.by_quadrature(query, formula)

    def _by_summation(self, query: Term, formula: Callable[[], Derived | None]) -> Solution:
        from symbayes.numeric.precise import decimal

        @cache
        def usable() -> Derived | None:
            found = formula() if self._is_small(query) else None
            return found if found and not self.failing(found) else None

        try:
            theorem = by_summation(self.summation(), query)
        except tables.Inexact:
            self.summation(20).value(query)
            return Solution(
                Verdict.PROVED,
                lambda digits: _to_digits(
                    Sym("x"), {"x": self.summation(digits + 20).value(query)}, digits
                ),
                usable,
                lambda: (found := usable()) and self.by_formula(found).value(),
            )
        except finite.Impossible as error:
            raise self._undefined(query, error) from None
        value = theorem.claim.right
        step = Step(Judgement(theorem.claim, Verdict.PROVED), Reason(reasons.ELIMINATION), True)
        return Solution(
            Verdict.PROVED, lambda d: decimal(value, {}, d), usable, lambda: value, lambda: step
        )

    def _is_small(self, query: Term) -> bool:
        """Whether a formula in sums is worth writing."""
        hidden = [
            v
            for v in self.model.joint.ancestors(randoms(query))
            if v.name not in self.model.observed
        ]
        # What is asked of the parameters themselves is read off their table.
        tabled = (
            isinstance(query, Moment)
            and randoms(query) <= {*self.derivation.fitted, *self.model.observed}
            and bool(self.model.data)
        )
        return len(hidden) <= 4 and not tabled and not any(variable.plates for variable in hidden)

    def _with_numbers(self, query: Term, hopeful: bool) -> Derived | None:
        """Numbers in the model may close what symbols do not, or meet a case that a formula skips."""
        model = self.model
        few = {
            n: v for n, v in model.values.items() if not isinstance(v, np.ndarray) or v.size <= FEW
        }
        numbers = {}
        for name in few:
            with suppress(Undefined, TooLarge):
                numbers[name] = fold(model.symbols[name], model.values)
        if not hopeful and len(numbers) < len(model.values):
            return None
        constants = {n: v for n, v in numbers.items() if n not in model.joint.variables}
        variables = {
            n: replace(v.with_values(constants), symbol=substitute(v.symbol, constants))
            for n, v in model.joint.variables.items()
        }  # type: ignore[arg-type]
        joint = Joint(
            variables, {n: substitute(d, constants) for n, d in model.joint.derived.items()}
        )
        asked = substitute(query, numbers)
        try:
            board = Board.of(
                of_model(joint, [], (), set(model.observed) - numbers.keys()),
                joint,
                {},
                self.derivation.ranks,
            )
            board.scope.theory.work = 0 if hopeful else WORK - 6000
            if not is_closed(written(board.scope.form(asked))):
                return None
            chain = Chain(board, asked)
            chain.conclude("=", board.style(asked), reasons.VALUES)
        except Unknown:
            return None
        except (Unsatisfied, Diverges) as error:
            if hopeful:
                return None
            raise self._undefined(query, error) from None
        found = self.derivation.derived(chain.current, chain.proof(), board)
        return found if found.proof.verdict == Verdict.PROVED and not self.failing(found) else None

    def _undefined(self, query: Term, error: ModelError) -> ModelError:
        model = self.model
        if error.line:
            return model.error(error.cause, error.line)
        kernels = [
            v
            for v in model.joint.ancestors(randoms(query))
            if not v.law.family.normalised and not v.discrete
        ]
        if (
            isinstance(error, finite.Impossible)
            or isinstance(error, Unsatisfied)
            and error.condition == (t.ZERO > 0)
        ):
            line = next((model.lines.get(name) for name in model.observed), None)
            return model.error(
                "what is given is impossible: it has probability 0 under the model", line
            )
        if isinstance(error, Diverges) and kernels:
            variable = kernels[0]
            cause = f"{query} does not exist: the prior of {variable.name} is improper, and {error.cause}"
            return model.error(cause, variable.line)
        return model.error(f"{query} has no value: {error.cause}")

    def refusal(self, query: Term, found: Derived, condition: Term) -> ModelError:
        """Why a result does not exist at these values."""
        model, values = self.model, self.values(found)
        for name, law in (self.derivation.laws or {}).items():
            for needed in law.family.conditions(law.args):
                with suppress(Undefined, TooLarge, KeyError):
                    if known(found.unfolded(needed), model.values) and not holds(needed, values):
                        cause = f"the posterior of {name} is improper: {law} needs {needed}"
                        return model.error(
                            f"{cause}, {self._with(needed, values)}",
                            model.joint.variables[name].line,
                        )
        shown = self.derivation.board.style.condition(condition)
        if self.derivation.board.judge.checker.scope.theory.aliases.get(condition):
            return self._undefined(query, finite.Impossible(""))
        return model.error(f"{query} does not exist: it needs {shown}, {self._with(shown, values)}")

    def _with(self, condition: Term, values: dict[str, Any]) -> str:
        with suppress(Undefined, TooLarge):
            if isinstance(condition, t.Rel) and condition.left.free:
                return f"but {condition.left} is {fold(condition.left, values)}"
        return "which fails for these values"


def _plainest(term: Term) -> Term:
    """B(11/2, 5)/B(5/2, 3) as the fraction that it is."""
    if isinstance(term, t.Num) or term.free or len(list(term.walk())) > 400:
        return term
    if isinstance(term, t.Array | Law):
        return term.map(_plainest)
    with suppress(Unknown, Undefined):
        scope = scope_of([])
        if (form := scope.form(term)).rational is not None:
            return written(form)
    return term


def _to_digits(term: Term, values: dict[str, Any], digits: int) -> Any:
    from symbayes.numeric.precise import decimal

    return decimal(term, values, digits)


def _rounded(found: Any, digits: int) -> Any:
    """Never more digits than were reached."""
    import mpmath

    with mpmath.workdps(20):
        return mpmath.mpf(mpmath.nstr(found.value, max(1, min(digits, found.digits))))
