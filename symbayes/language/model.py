"""A model as its text declares it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from symbayes.errors import ModelError
from symbayes.terms.family import Joint, Variable
from symbayes.terms.substitution import randoms
from symbayes.terms.tree import Sym, Term, slot


@dataclass(frozen=True)
class Stated:
    """A condition and the line that states it."""

    condition: Term
    line: int | None


@dataclass(frozen=True, eq=False)
class Declaration:
    """What a model says. Laws, derived quantities and conditions have all names written out.

    A value is a Fraction, a string, or a NumPy array of integers, floats (each meaning its
    shortest decimal), Fractions or strings; or the `Summary` of a sample; or a term.
    `values` also holds the sizes that data fix.
    """

    joint: Joint
    symbols: Mapping[str, Sym]  # every name in use, with its shape
    observed: tuple[str, ...] = ()  # variables and derived quantities, in the order stated
    censored: tuple[Term, ...] = ()  # observed events, over `Random` nodes
    # Each name as it was defined; a `Bind` of kind "function" for one with an index.
    definitions: Mapping[str, Term] = field(default_factory=dict)
    assumptions: tuple[Stated, ...] = ()
    claims: tuple[Stated, ...] = ()
    values: Mapping[str, Any] = field(default_factory=dict)
    lines: Mapping[str, int] = field(default_factory=dict)  # where each name got its value
    file: str | None = None

    @property
    def unknowns(self) -> list[Variable]:
        return [v for v in self.joint.variables.values() if v.name not in self.observed]

    @property
    def derived(self) -> list[str]:
        """The formulas in the unknowns that it names and does not observe."""
        unknowns = {variable.name for variable in self.unknowns}
        formulas = self.joint.derived.items()
        return [n for n, term in formulas if term.free & unknowns and n not in self.observed]

    @property
    def data(self) -> tuple[Term, ...]:
        """What the posterior is conditioned on."""
        return *(slot(self.symbols[name]) for name in self.observed), *self.censored

    @property
    def missing(self) -> list[str]:
        """The constants and observations that have no value yet."""
        hidden = {*self.joint.variables, *self.definitions} - set(self.observed)
        return [n for n in self.symbols if n not in {*hidden, *self.values}]

    def names(self, about: Term) -> dict[str, Term]:
        """The definitions that tie a term's symbols together.

        A derived quantity that it takes as a variable, or that is observed, has a value of its
        own, unless the term also has the values that it comes from.
        """
        own = {*self.observed, *randoms(about)} & self.joint.derived.keys()
        apart = {
            name
            for name in own
            if not self.joint.derived[name].free & self.joint.variables.keys() <= about.free
        }
        return {name: term for name, term in self.definitions.items() if name not in apart}

    def error(self, cause: str, line: int | None = None) -> ModelError:
        return ModelError(cause, line, self.file)
