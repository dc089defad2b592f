"""A model with its values: what they allow, and what to say where they do not."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.families.built import Formula
from symbayes.inference.derivation import Derivation
from symbayes.inference.derived import Derived
from symbayes.language.model import Declaration
from symbayes.language.values import broken, known
from symbayes.logic.axioms import Diverges
from symbayes.logic.finite.summation import Summation
from symbayes.logic.form import Unknown
from symbayes.logic.probability import Impossible
from symbayes.numeric.precise import is_true
from symbayes.proofs.hypotheses import scope_of
from symbayes.terms import tree as t
from symbayes.terms.claim import Verdict
from symbayes.terms.evaluate import TooLarge, Undefined, fold, holds
from symbayes.terms.family import Joint
from symbayes.terms.substitution import randoms, substitute
from symbayes.terms.tree import Sym, Term

STEPS = {True: 400_000, False: 20_000}  # to test an open condition, by whether a result needs it
FEW = 12  # so many data may be written into a model one by one


@dataclass
class Case:
    model: Declaration
    derivation: Derivation
    tables: dict[Term, Any] = field(default_factory=dict)
    admitted: bool = False  # its values have passed the checks
    _sums: dict[int | None, Summation] = field(default_factory=dict)
    _doubts: dict[tuple[Term, bool], bool | None] = field(default_factory=dict)

    def check(self) -> None:
        """The values must keep each parameter in range, whatever the unknowns are."""
        model = self.model
        for constraint, (variable, condition) in self.derivation.constraints.items():
            if condition.free & model.joint.variables.keys() and (why := broken(constraint, model)):
                cause = f"a parameter of {variable.law} is out of range: it needs {condition}"
                raise model.error(f"{cause}, and so {why}", variable.line)
        if any(isinstance(x, Term) and x.free for x in model.values.values()) and self._first_false(
            ()
        ):
            raise model.error(
                "the values that are formulas leave a parameter or the data out of range"
            )
        formulas = (v for v in model.joint.variables.values() if isinstance(v.law.family, Formula))
        if any(v.law.free and v.law.free <= self.numbers.keys() for v in formulas):
            _ = self.special  # which refuses a density that its constants make negative

    def check_derived(self) -> None:
        """Derivations rely on what an observed formula must be: positive, say, or whole."""
        seen = self.model.joint.derived.keys() & {*self.model.observed}
        facts = (fact for fact in self.derivation.hypotheses if fact.free & seen)
        if not all(holds(f, self.model.values) for f in facts if known(f, self.model.values)):
            raise self.impossible()

    def lacking(self, *terms: Term) -> list[str]:
        """The symbols that some terms depend on and that have no value."""
        joint, whole = self.model.joint, t.Array(terms)
        variables = joint.ancestors(randoms(whole))
        meanings = (joint.derived.get(name, t.ONE) for name in randoms(whole))
        used = t.Array((*(variable.factor for variable in variables), *meanings)).free
        names = whole.free | used - {variable.name for variable in variables}
        return sorted(name for name in names if not known(Sym(name), self.model.values))

    def needs_values(self, *terms: Term) -> None:
        if lacking := self.lacking(*terms):
            raise self.model.error(f"this needs values for {', '.join(lacking)}")

    def mean(self, quantity: Term) -> Term:
        return t.Moment("E", (quantity,), self.model.data)

    def summation(self, digits: int | None = None) -> Summation:
        if digits not in self._sums:
            self._sums[digits] = Summation(self.model.joint, self.model.values, digits)
        return self._sums[digits]

    def once(self, key: object, derive: Callable[[Derivation], Derived]) -> Derived:
        """A derivation is made once for all values."""
        results = self.derivation.results
        if key not in results:
            results[key] = derive(self.derivation)
        if results[key].proof.verdict == Verdict.REFUTED:
            raise Unknown("the formula that was tried is wrong")
        return results[key]

    def values(self, found: Derived) -> dict[str, Any]:
        return {**found.names, **self.model.values}

    def breaks(self, condition: Term, found: Derived) -> bool:
        if not known(found.unfolded(condition), self.model.values):
            return False
        try:
            return not holds(condition, self.values(found))
        except Undefined:
            return True
        except TooLarge:  # a truncated law's mass, which its own conditions keep positive
            return False

    def failing(self, found: Derived) -> Term | None:
        """A condition of a result that the values break, or leave no room for."""
        false = self.broken(found) or (self.ruled_out(found) if self.model.values else None)
        return false or self._in_doubt(found)

    def _in_doubt(self, found: Derived) -> Term | None:
        """A closed form needs its integrals to be seen to converge. A formula that still has
        them, or a kernel, will do unless they are soon seen not to."""
        final = found.closed and not found.is_kernel
        for doubt in found.doubts:
            stated = found.unfolded(self.derivation.board.judge.checker.explicit(doubt))
            if known(stated, self.model.values):
                if (stated, final) not in self._doubts:
                    self._doubts[stated, final] = is_true(stated, self.model.values, STEPS[final])
                truth = self._doubts[stated, final]
                if truth is False or final and not truth:
                    return doubt
        return None

    def broken(self, found: Derived) -> Term | None:
        """A condition that is false at the values."""
        return next((c for c in found.conditions if self.breaks(c, found)), None)

    def ruled_out(self, found: Derived) -> Term | None:
        """A condition that is false whatever values the other symbols are given."""
        meant = {found.unfolded(condition): condition for condition in found.conditions}
        undecided = [condition for condition in meant if not known(condition, self.model.values)]
        false = self._first_false(undecided) if undecided else None
        return meant.get(false) if false else None

    def _first_false(self, conditions: Iterable[Term]) -> Term | None:
        """Of the model's hypotheses and then these, at its values; each given those before it."""
        model = self.model
        single = {n: value for n, value in self.numbers.items() if not isinstance(value, t.Array)}
        stated = (c for c in self.derivation.hypotheses if not known(c, model.values))
        scope = scope_of([])
        for condition in (*stated, *conditions):
            with suppress(Unknown, TooLarge):
                try:
                    scope.require(substitute(condition, single))
                except Undefined:
                    return condition
        return None

    @cached_property
    def numbers(self) -> dict[str, Term]:
        """The values that are short enough to write."""
        model, found = self.model, {}
        for name, value in model.values.items():
            if not isinstance(value, np.ndarray) or value.size <= FEW:
                with suppress(Undefined, TooLarge):
                    found[name] = fold(model.symbols.get(name, Sym(name)), model.values)
        return found

    @cached_property
    def special(self) -> Case:
        """With the constants written into the model, for a case that its formulas leave out."""
        model, joint = self.model, self.model.joint
        constants = {n: value for n, value in self.numbers.items() if n not in model.observed}
        symbols = {
            name: Sym(name, tuple(substitute(size, constants) for size in symbol.shape))
            for name, symbol in model.symbols.items()
        }
        values = {name: symbols[name] for name in joint.variables} | constants
        variables = {name: v.with_values(values) for name, v in joint.variables.items()}
        derived = {name: substitute(term, constants) for name, term in joint.derived.items()}
        censored = tuple(substitute(event, constants) for event in model.censored)
        special = replace(
            model,
            joint=Joint(variables, derived),
            symbols=symbols,
            censored=censored,
            definitions={},
            assumptions=(),
        )
        case = Case(special, Derivation(special, usual=False))
        case.check_derived()  # the constants may show more of what the data must be
        return case

    def impossible(self) -> ModelError:
        line = next((self.model.lines.get(name) for name in self.model.observed), None)
        cause = "what is given is impossible: its probability under the model is 0"
        return self.model.error(cause, line)

    def undefined(self, query: Term, error: ModelError) -> ModelError:
        """What to tell a user of a query that the checker found to have no value."""
        model = self.model
        if error.line:
            return model.error(error.cause, error.line)
        if isinstance(error, Impossible):
            return self.impossible()
        for variable in (
            model.joint.ancestors(randoms(query)) if isinstance(error, Diverges) else ()
        ):
            if not variable.proper:
                cause = f"{query} does not exist, as the prior of {variable.name} is improper"
                return model.error(cause, variable.line)
        lack = "does not exist" if isinstance(error, Diverges) else "has no value"
        return model.error(f"{query} {lack}: {error.cause}")

    def improper(self, found: Derived) -> ModelError | None:
        """The refusal of a posterior whose law has a parameter out of range."""
        unusual = any(self.breaks(cut, found) for cut in self.derivation.cuts)
        for name, law in ({} if unusual else self.derivation.laws or {}).items():
            for needed in law.family.conditions(law.args):
                if not self._is_special(needed, found) and self.breaks(needed, found):
                    if {*needed.children()} == {*law.family.domain(law.args).children()}:
                        return self.impossible()  # the data leave it no room
                    cause = f"the posterior of {name} is improper: {law} needs {needed}"
                    line = self.model.joint.variables[name].line
                    return self.model.error(f"{cause}, {self._because(needed, found)}", line)
        return None

    def _is_special(self, condition: Term, found: Derived) -> bool:
        """Whether it cannot even be tested, as with the sample variance of one observation."""
        try:
            fold(found.unfolded(condition), self.model.values)
        except Undefined:
            return True
        return False

    def refusal(self, query: Term, found: Derived, condition: Term) -> ModelError:
        """Why a result does not exist at these values."""
        if improper := self.improper(found):
            return improper
        board = self.derivation.board
        if condition in board.judge.checker.scope.theory.aliases:
            return self.impossible()
        if condition in found.doubts:
            return self.model.error(f"{query} is not seen to exist: it needs {condition}")
        shown = board.style.condition(condition)
        return self.model.error(
            f"{query} does not exist: it needs {shown}, {self._because(shown, found)}"
        )

    def _because(self, condition: Term, found: Derived) -> str:
        with suppress(Undefined, TooLarge):
            if isinstance(condition, t.Rel) and condition.left.free:
                return f"but {condition.left} is {fold(condition.left, self.values(found))}"
        return "which fails for these values"
