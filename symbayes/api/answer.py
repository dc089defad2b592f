"""What a model says to a query."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

import mpmath
import numpy as np

from symbayes.errors import ModelError
from symbayes.inference.derived import Derived
from symbayes.inference.solution import Solution
from symbayes.proofs import reasons
from symbayes.proofs.proof import Judgement, Proof, Reason, Step
from symbayes.proofs.style import size
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim, Verdict
from symbayes.terms.evaluate import TooLarge, evaluate
from symbayes.terms.latex import RELATIONS, latex
from symbayes.terms.tree import Law, Term

KERNELS = ("conditional", "jeffreys", "sequential")  # their formulas lack a constant factor
MOST_PARTS, MOST_BITS = 150, 400  # of an exact value that is printed beside its decimal


class Answer:
    """`cited` are the proofs that it rests on, if it has no derivation of its own."""

    def __init__(
        self, query: str, asked: Term, solution: Solution, cited: tuple[Proof, ...] = ()
    ) -> None:
        self.query, self.asked = query, asked
        self.solution, self._cited = solution, cited
        self.verdict: Verdict = solution.verdict

    @cached_property
    def _derived(self) -> Derived | None:
        return self.solution.derived()

    @property
    def term(self) -> Term | None:
        """The formula in symbols, with the names of its proof."""
        return self._derived.term if self._derived else None

    @cached_property
    def value(self) -> Term | None:
        """The closed form, with the values that there are put in."""
        return self.solution.value()

    @cached_property
    def exact(self) -> Any:
        """That, as a SymPy expression; None where there is no closed form."""
        from symbayes.terms.symbolic import to_sympy

        return to_sympy(self.value) if self.value else None

    @property
    def rational(self) -> Any:
        """That, as a Fraction or an array of them; None unless it is rational."""
        return evaluate(self.value, {}) if self.value and _is_literal(self.value) else None

    def decimal(self, digits: int = 15) -> Any:
        """An mpf, right to so many digits; from quadrature, to as many of them as it reached."""
        return self.solution.decimal(int(digits))

    def __float__(self) -> float:
        return float(self.decimal())

    @cached_property
    def proof(self) -> Proof:
        proof = self._derived.proof if self._derived else Proof((), lemmas=self._cited)
        last = self.solution.last()
        by_number = self.verdict == Verdict.NUMERIC and proof.verdict != Verdict.NUMERIC
        if by_number or not (last or proof.steps):
            claim = Claim(self.asked, *self.statement()[-1 if by_number else 0])
            reason = (
                reasons.QUADRATURE
                if by_number
                else reasons.VALUES
                if self._cited
                else reasons.ELIMINATION
            )
            last = Step(Judgement(claim, self.verdict), Reason(reason), restarts=True)
        return replace(proof, steps=(*proof.steps, last)) if last else proof

    def statement(self, digits: int = 6) -> list[tuple[str, Term]]:
        """What follows the query when it is printed: the closed form, and the decimal."""
        value, parts = self.value, list[tuple[str, Term]]()
        if value and value.free and self._derived:
            value = self._derived.shown(self.solution.values)
        kernel = isinstance(self.asked, t.Call) and self.asked.name in KERNELS
        relation = "~" if isinstance(value, Law) else "∝" if kernel else "="
        if value and (value.free or _is_short(value)):
            parts.append((relation, value))
        if not (parts and (isinstance(value, t.Text | Law) or _is_whole(parts[0][1]))):
            try:
                parts.append(("≈", _rounded(self.decimal(digits), digits)))
            except TooLarge:
                if not parts:
                    raise
            except ModelError:  # values are lacking
                pass
        return parts or [(relation, value or self.term or self.asked)]

    def line(self, digits: int = 6) -> str:
        shown = "".join(f" {relation} {term}" for relation, term in self.statement(digits))
        named = self.value and self.value.free and self._derived
        return (
            self.query
            + shown
            + (named.where(self.solution.values) if isinstance(named, Derived) else "")
        )

    def __repr__(self) -> str:
        return f"{self.line()}  [{self.verdict}]"

    def latex(self, digits: int = 6) -> str:
        sides = (
            f" {RELATIONS[relation]} {latex(term)}" for relation, term in self.statement(digits)
        )
        return rf"\[ {latex(self.asked)}{''.join(sides)} \qquad \text{{({self.verdict})}} \]"

    _repr_latex_ = latex


def _numbers(term: Term) -> list[Fraction]:
    return [node.value for node in term.walk() if isinstance(node, t.Num)]


def _is_literal(term: Term) -> bool:
    return all(isinstance(node, t.Num | t.Neg | t.Array) for node in term.walk())


def _is_whole(term: Term) -> bool:
    return _is_literal(term) and all(number.denominator == 1 for number in _numbers(term))


def _is_short(term: Term) -> bool:
    bits = (max(abs(x.numerator), x.denominator).bit_length() for x in _numbers(term))
    return size(term) <= MOST_PARTS and max(bits, default=0) <= MOST_BITS


def _rounded(value: Any, digits: int) -> Term:
    if isinstance(value, tuple | np.ndarray):
        return t.Array(tuple(_rounded(entry, digits) for entry in value))
    text = mpmath.nstr(value, digits).lstrip("-")
    mantissa, _, exponent = text.partition("e")
    number: Term = t.Num(Fraction(Decimal(mantissa)), mantissa)
    if exponent:
        number = t.Mul((number, t.Pow(t.term(10), t.term(int(exponent)))))
    return -number if value < 0 else number
