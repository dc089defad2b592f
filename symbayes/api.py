"""Models, and the answers and distributions that they give."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.families.declaration import Declared
from symbayes.inference import distributions, questions
from symbayes.inference.case import Case
from symbayes.inference.derivation import Derivation, Derived
from symbayes.inference.rbur import identity
from symbayes.inference.solution import Solution
from symbayes.language import queries
from symbayes.language.model import Declaration
from symbayes.language.parse import declare
from symbayes.language.values import given
from symbayes.logic.form import Unknown
from symbayes.logic.probability import is_discrete
from symbayes.proofs import reasons
from symbayes.proofs.display import conclusion
from symbayes.proofs.proof import Judgement, Proof, Reason, Step
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim, Verdict
from symbayes.terms.evaluate import TooLarge, Undefined, evaluate, fold
from symbayes.terms.tree import Law, Term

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
        if not same:
            raise ModelError("a Bayes factor compares two models of the same data")
        first, second = (each.ask("evidence").solution for each in (self, other))
        return Answer("Bayes factor", t.Sym("B"), first.over(second))

    def __str__(self) -> str:
        return "\n".join(map(str, _statements(self.declaration)))

    __repr__ = __str__

    def _repr_latex_(self) -> str:
        from symbayes.notebook import model_latex

        return model_latex(self.declaration)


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


class Answer:
    """What a model says to a query."""

    def __init__(self, query: str, asked: Term, solution: Solution) -> None:
        self.query, self.asked, self.solution = query, asked, solution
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

        return self.value and to_sympy(self.value)

    @property
    def rational(self) -> Any:
        """That, as a Fraction or an array of them; None unless it is rational."""
        plain = self.value and all(
            isinstance(n, t.Num | t.Neg | t.Array) for n in self.value.walk()
        )
        return evaluate(self.value, {}) if self.value and plain else None

    def decimal(self, digits: int = 15) -> Any:
        """An mpf, right to so many digits; from quadrature, to as many of them as it reached."""
        return self.solution.decimal(digits)

    def __float__(self) -> float:
        return float(self.decimal())

    @cached_property
    def proof(self) -> Proof:
        proof = self._derived.proof if self._derived else Proof(())
        last = self.solution.last()
        if self.verdict == Verdict.NUMERIC and proof.verdict != Verdict.NUMERIC:
            claim = Claim(self.asked, "≈", self._decimal_term(6))
            last = Step(Judgement(claim, self.verdict), Reason(reasons.QUADRATURE), True)
        elif not last and not proof.steps:
            claim = Claim(
                self.asked, *(("=", self.value) if self.value else ("≈", self._decimal_term(6)))
            )
            last = Step(Judgement(claim, self.verdict), Reason(reasons.ELIMINATION), True)
        return replace(proof, steps=(*proof.steps, last)) if last else proof

    def _decimal_term(self, digits: int) -> Term:
        import mpmath

        def shown(value: Any) -> Term:
            if isinstance(value, tuple | np.ndarray):
                return t.Array(tuple(map(shown, value)))
            text = mpmath.nstr(abs(value), digits)
            number = t.Num(Fraction(text), text)
            return -number if value < 0 else number

        return shown(self.decimal(digits))

    def statement(self, digits: int = 6) -> list[tuple[str, Term]]:
        """What follows the query when it is printed: the closed form, and the decimal."""
        value, parts = self.value, list[tuple[str, Term]]()
        if value and value.free and self._derived:
            value = self._derived.shown(self.solution.values)
        if value and len(str(value)) <= 400:
            parts.append(("~" if isinstance(value, Law) else "=", value))
        plain = (
            isinstance(value, t.Text | Law)
            or isinstance(value, t.Num)
            and value.value.denominator == 1
        )
        if not (
            plain
            or isinstance(value, t.Array)
            and all(isinstance(x, t.Num) and x.value.denominator == 1 for x in value.items)
        ):
            try:
                parts.append(("≈", self._decimal_term(digits)))
            except ModelError:
                if not parts and (whole := value or self.term):
                    parts.append(("=", whole))
        return parts

    def __repr__(self) -> str:
        shown = "".join(f" {relation} {term}" for relation, term in self.statement())
        names = (
            self._derived.where(self.solution.values)
            if self.value and self.value.free and self._derived
            else ""
        )
        return f"{self.query}{shown}{names}  [{self.verdict}]"

    def _repr_latex_(self) -> str:
        from symbayes.notebook import answer_latex

        return answer_latex(self)


class Distribution:
    """The distribution of one quantity. `law` is in symbols, and None if it has no name."""

    def __init__(self, model: Model, name: str, prior: bool) -> None:
        self.model, self.name, self.prior = model, name, prior
        self._owner = model.before_data if prior else model
        self._case, declaration = self._owner.case, self._owner.declaration
        self.quantity = next(queries.query(f"mode({name})", declaration).children())
        if name in declaration.observed:
            raise declaration.error(
                f"{name} is observed; its prior distribution is prior('{name}')"
            )
        self.discrete = is_discrete(declaration.joint, self.quantity)
        self._case.check()
        if self._case.derivation.laws is not None:
            self._derived  # noqa: B018 (an improper posterior is refused at once)

    @cached_property
    def _derived(self) -> Derived:
        try:
            return distributions.posterior(self._case, self.quantity)
        except Unknown as error:
            cause = f"no formula was found for the distribution of {self.name}: {error}"
            raise self.model.declaration.error(cause) from None

    @property
    def proof(self) -> Proof:
        return self._derived.proof

    @property
    def law(self) -> Law | None:
        found = self._derived.term if self.with_values is not None else None
        return found if isinstance(found, Law) else None

    @cached_property
    def with_values(self) -> Law | None:
        """The law, with the values that there are put in."""
        return distributions.law_of(self._case, self.quantity)

    def table(self) -> dict[Any, Any]:
        """The chance of each value. An endless support is cut where less than 1e-9 is left."""
        return distributions.table(self._case, self.quantity)

    @cached_property
    def _marginal(self) -> Any:
        from symbayes.numeric.marginal import Marginal

        if self.with_values is not None and not self.with_values.free:
            return Marginal(*distributions.alone(self.with_values))
        return Marginal(self._owner.declaration, self.quantity)

    def density(self, at: Any) -> Any:
        """As floats, at a point or at an array of them."""
        points = np.asarray(at, dtype=float)
        return self._marginal.density(np.atleast_1d(points)).reshape(points.shape)[()]

    def span(self) -> tuple[float, float]:
        """A range that holds nearly all of it."""
        return self._marginal.span()

    def plot(self, ax: Any = None) -> Any:
        """Draws it on a matplotlib Axes, and returns that."""
        from symbayes.handouts.figures import plot

        return plot(self, ax)

    def scipy(self) -> Any:
        """As a frozen distribution of `scipy.stats`."""
        try:
            from scipy import stats
        except ImportError:
            raise ModelError("this needs scipy: pip install scipy") from None
        law = self.with_values
        if law and not law.free and isinstance(family := law.family, Declared) and family.scipy:
            args = (
                np.asarray(evaluate(arg, {}), dtype=float)[()] for arg in family.canonical(law.args)
            )
            return family.scipy(stats, *args)
        chances = self.table() if self.discrete else {}
        if not chances or not all(isinstance(value, int) for value in chances):
            raise ModelError(
                f"scipy has no distribution like that of {self.name}, or values are lacking"
            )
        weights = np.array([float(chance) for chance in chances.values()])
        return stats.rv_discrete(values=(list(chances), weights / weights.sum()))()

    def __repr__(self) -> str:
        if self.with_values is not None:
            values, found = self._owner.declaration.values, self._derived
            return f"{found.shown(values)}{found.where(values)}"
        if self.discrete and not self._owner.declaration.missing:
            rows = (f"{value!s:>8}  {float(chance):.6g}" for value, chance in self.table().items())
            return "\n".join([f"{self.name:>8}  probability", *rows])
        last = conclusion(self.proof)
        return f"p({self.name}{'' if self.prior else ' | data'}) {last.relation} {last.right}"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from symbayes.notebook import distribution_bundle

        return distribution_bundle(self)
