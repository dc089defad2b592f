"""What every derivation from one model shares: its hypotheses, and its posterior as named laws."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from symbayes.errors import ModelError
from symbayes.families.built import TRUNCATED
from symbayes.inference import mixtures
from symbayes.inference.derived import Derived, is_closed
from symbayes.inference.naming import Namer
from symbayes.language.model import Declaration
from symbayes.logic import elimination, probability
from symbayes.logic.form import Form, Unknown
from symbayes.proofs.chain import Board, definitions
from symbayes.proofs.densities import find_law, is_gaussian
from symbayes.proofs.hypotheses import constraints, scope_of, supports
from symbayes.proofs.judge import Judge
from symbayes.proofs.proof import Proof
from symbayes.proofs.style import Order, Style
from symbayes.proofs.style.order import DATA, PRIOR, UNKNOWN
from symbayes.terms import tree as t
from symbayes.terms.claim import Verdict
from symbayes.terms.evaluate import Undefined
from symbayes.terms.family import Joint, Variable, inside
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import randoms, rewrite
from symbayes.terms.tree import Law, Sym, Term

MOST_UNKNOWNS, MOST_LINKED = 50, 10  # a sample of unknowns is not counted


class Derivation:
    """It does not read the model's values, so one serves every `given` of a model."""

    def __init__(self, model: Declaration, usual: bool = True) -> None:
        """If it is `usual`, a censored variable is taken to be cut within its support."""
        self.model, self.joint, self.data = model, model.joint, model.data
        self.results: dict[object, Derived] = {}
        stated = [assumption.condition for assumption in model.assumptions]
        self.constraints = constraints(self.joint, stated)
        everything = [*self.joint.variables, *self.joint.derived]
        self.cuts = [c for event in model.censored if usual for c in _within(self.joint, event)]
        self.hypotheses = [
            *self.constraints,
            *supports(self.joint, everything, model.observed),
            *stated,
            *self.cuts,
        ]
        fitted = self.joint.ancestors(randoms(t.Array(self.data)))
        self.fitted = frozenset(variable.name for variable in fitted)
        self.censored = randoms(t.Array(model.censored))
        # The unknowns that the data speak of, parents first.
        parameters = [v for v in fitted if v.name not in {*model.observed, *self.censored}]
        self.parameters = sorted(parameters, key=lambda variable: not self._leads(variable))

    def _leads(self, variable: Variable) -> bool:
        """A scale with a flat prior comes before a location, as in p(v | y) p(m | v, y)."""
        return not variable.law.family.normalised and variable.domain == t.Range(t.ZERO, t.INF)

    def parameter(self, quantity: Term, query: str) -> Variable:
        """The one that a query is about."""
        if (variable := self.joint.variable(quantity)) and variable in self.parameters:
            return variable
        known = ", ".join(variable.name for variable in self.parameters) or "none"
        raise ModelError(f"{query} is about an unknown that the data depend on; here: {known}")

    @property
    def is_proper(self) -> bool:
        """Whether no prior is a bare kernel."""
        return all(v.proper for v in self.parameters)

    @cached_property
    def order(self) -> Order:
        """The data and the likelihood's constants, the unknowns, and the priors' constants."""
        ranks: dict[str, tuple[int, int]] = {}
        variables, observed = self.joint.variables, self.model.observed
        roots = [v for v in variables.values() if v.law.free.isdisjoint(variables)]
        priors = self.parameters or roots
        for variable in (*priors, *variables.values()):
            for node in t.Array((*variable.symbol.shape, variable.law)).walk():
                if isinstance(node, Sym) and node.name not in variables:
                    ranks.setdefault(node.name, (PRIOR if variable in priors else DATA, len(ranks)))
        for name in (*observed, *variables):
            ranks.setdefault(name, (DATA if name in observed else UNKNOWN, len(ranks)))
        return Order(ranks, any(variable.plates for variable in variables.values()))

    def own_names(self, given: Iterable[str] = ()) -> dict[str, Term]:
        """The model's names for what is known once these variables and the data are."""
        model, names = self.model, dict[str, Term]()
        hidden = self.joint.variables.keys() - {*model.observed, *given}
        for name, term in model.definitions.items():
            indexed = isinstance(term, t.Bind) and term.kind == "function"
            known = self.joint.derived.get(name, term).free.isdisjoint(hidden)
            ready = term.free & model.definitions.keys() <= names.keys()
            if known and ready and not indexed and name not in model.observed:
                names[name] = term
        return names

    def namer(self, given: Iterable[str] = ()) -> Namer:
        """It starts with the model's own names, and those of a normal sample's statistics."""
        model, known = self.model, {*self.model.observed, *given}
        names = self.own_names(known)
        samples = [
            v for v in self.joint.variables.values() if v.plates and v.name in model.observed
        ]
        style = Style(scope_of(self.hypotheses, self.joint), self.order, names)
        taken = {*model.symbols, *(i.name for v in samples for i, _ in v.plates)}
        namer = Namer(
            style,
            names,
            self.joint,
            self.hypotheses,
            taken,
            "n" if samples else "1",
            {},
            self.fitted,
            known,
        )
        unknown = {variable.name for variable in self.parameters} - known
        for sample in samples:
            law, (index, _) = sample.law, sample.plates[0]
            alike = len(sample.plates) == 1 and index.name not in law.free
            seen = sample.plates[0][1] != t.ZERO  # an empty sample has no mean
            if is_gaussian(law) and alike and seen and law.args[0].free & unknown:
                namer.statistics(sample, bool(law.args[1].free & unknown) and len(samples) == 1)
            elif is_gaussian(law) and (covariate := _covariate(sample, unknown)):
                namer.regression(sample, covariate, bool(law.args[1].free & unknown))
        return namer

    def kernel(
        self, style: Style, x: Term, given: tuple[Term, ...], joint: Joint | None = None
    ) -> Form:
        """The joint density of a variable, or of an entry of one, and of what is given."""
        base = x.base if isinstance(x, t.Index) else x
        assert isinstance(base, Sym)
        asked = t.Random(base.name, base.shape).at(*(x.indices if isinstance(x, t.Index) else ()))
        style.scope.theory.work = 0
        return probability.marginal(
            style.scope, joint or self.joint, (t.equal(asked, x), *given), t.ONE, []
        )

    def law(
        self, namer: Namer, variable: Variable, given: tuple[Term, ...], always: bool = False
    ) -> Law | None:
        """The law of a variable given something, if it is of a named family."""

        def alone(component: Variable) -> tuple[Law | None, Form]:
            variables = {**self.joint.variables, variable.name: component}
            joint = replace(self.joint, variables=variables)
            return self._plain(namer, component, given, joint, False)

        with suppress(Unknown, Undefined):
            if mixtures.is_mixed(variable, self.joint):
                return mixtures.updated(namer, variable, alone)
            return self._plain(namer, variable, given, self.joint, always)[0]
        return None

    def _plain(
        self, namer: Namer, variable: Variable, given: tuple[Term, ...], joint: Joint, always: bool
    ) -> tuple[Law | None, Form]:
        style, x, prior = namer.style, variable.symbol, variable.law
        if joint is not self.joint:
            style = replace(style, scope=scope_of(self.hypotheses, joint))
        form = self.kernel(style, x, given, joint)
        domain = elimination.hull(variable, joint.variables.keys() - randoms(t.Array(given)))
        first = (
            prior.args[0].family
            if prior.family is TRUNCATED and isinstance(prior.args[0], Law)
            else prior.family
        )
        if (
            isinstance(domain, t.Array)
            or variable.discrete
            and not domain.has("inf")
            and variable in self.parameters
        ):
            return None, form
        found = find_law(style.scope, x, domain, variable.discrete, form, first)
        if found is None or found[1] != t.ZERO:
            return None, form
        unknowns = set(randoms(t.Array(given))) - namer.known
        return namer.law(found[0], prior, x, form, unknowns, always), form

    def check_size(self) -> None:
        continuous = {v.name for v in self.parameters if not (v.discrete or v.plates)}
        if len(continuous) > MOST_UNKNOWNS or any(
            sum(v.name in continuous for v in self.joint.ancestors([name])) > MOST_LINKED
            for name in continuous
        ):
            raise Unknown(
                f"a derivation takes at most {MOST_UNKNOWNS} continuous unknowns, "
                f"and {MOST_LINKED} that depend on one another"
            )

    @cached_property
    def _factorised(self) -> tuple[dict[str, Law] | None, Namer]:
        self.check_size()
        namer, laws = self.namer(), {}
        if any(variable.plates for variable in self.parameters):
            return None, namer
        several = len(self.parameters) > 1 and any(
            v.law.free & self.joint.variables.keys() for v in self.parameters
        )
        for place, variable in reversed(list(enumerate(self.parameters))):
            earlier = tuple(t.slot(other.symbol) for other in self.parameters[:place])
            if (law := self.law(namer, variable, (*earlier, *self.data), several)) is None:
                return None, self.namer()
            laws[variable.name] = law
        return laws, namer

    @property
    def laws(self) -> dict[str, Law] | None:
        """Of each parameter, given the data and those before it; None unless all have names."""
        return self._factorised[0]

    def board_of(self, namer: Namer) -> Board:
        """It goes on from the namer's work."""
        names = dict(namer.names)
        judge = Judge((*self.hypotheses, *definitions(names)), self.joint)
        return Board(judge, replace(namer.style, names=names))

    @cached_property
    def board(self) -> Board:
        board = self.board_of(self._factorised[1])
        for law in (self.laws or {}).values():
            for condition in law.family.conditions(law.args):
                with suppress(Unknown, Undefined):
                    board.scope.assume(condition)  # so that a name has its sign
        return board

    @cached_property
    def updated(self) -> Style | None:
        """A style whose model is the posterior, in which the parameters' names stay as they are."""
        if self.laws is None or self.model.censored and not self.laws:
            return None
        gone = {*self.model.observed, *self.censored}
        variables = {
            name: replace(variable, law=self.laws.get(name, variable.law))
            for name, variable in self.joint.variables.items()
            if name not in gone
        }
        joint = Joint(variables, self.joint.derived)
        with suppress(Unknown, Undefined):
            return replace(
                self.board.style,
                scope=scope_of([*self.hypotheses, *constraints(joint, self.hypotheses)], joint),
            )
        return None

    def asked_of_posterior(self, query: Term) -> tuple[Style, Term]:
        """The same question without its data, of the posterior taken as a model, if there is one
        and it can answer; else the question as it is, of the model itself."""
        data, style = set(self.data), self.updated
        nodes = [node for node in query.walk() if isinstance(node, t.Prob | t.Moment)]

        def without_data(node: Term) -> Term:
            if isinstance(node, t.Prob | t.Moment):
                return replace(node, given=tuple(c for c in node.given if c not in data))
            return node

        asked = rewrite(query, without_data)
        # A censored variable is not in that model, and has no value to stand in its place.
        above = {variable.name for variable in self.joint.ancestors(randoms(asked))}
        gone = randoms(asked) & randoms(t.Array(self.data)) | above & self.censored
        if gone or not (style and all(data <= set(node.given) for node in nodes)):
            style, asked = self.board.style, query
        style.scope.theory.work = 0
        return style, asked

    def derived(
        self, term: Term, proof: Proof, board: Board, extra: Iterable[Term] = ()
    ) -> Derived:
        # The language allows an empty sample, and the formulas do not.
        sizes = (c for c in self.constraints if isinstance(c, t.Rel) and c.right == t.ONE)
        # The checker has seen to a law's own conditions only if it has proved the law.
        unsure = isinstance(term, Law) and proof.verdict != Verdict.PROVED
        own = term.family.conditions(term.args) if isinstance(term, Law) and unsure else ()
        needed = dict.fromkeys((*sizes, *self.cuts, *own, *extra, *board.judge.conditions))
        closed = tuple(c for c in needed if is_closed(c) and not c.has("converges"))
        doubts = tuple(c for c in needed if c not in closed)
        return Derived(term, proof, closed, board.style.names, doubts)


def _covariate(sample: Variable, unknown: set[str]) -> Sym | None:
    """The x of a sample whose mean is a line, a + b x[i], in two unknowns."""
    mean, spread = sample.law.args
    entries = {node for node in mean.walk() if isinstance(node, t.Index)}
    match sample.plates, list(entries):
        case ((i, _),), [t.Index(Sym(name, (_,)) as x, (j,))] if i == j and name not in unknown:
            plain = (t.Add, t.Mul, t.Neg, t.Bracket, t.Num, t.Index, Sym)
            line = all(isinstance(node, plain) for node in mean.walk()) and not shape(mean)
            return (
                x if line and len(mean.free & unknown) == 2 and i.name not in spread.free else None
            )
    return None


def _within(joint: Joint, event: Term) -> list[Term]:
    """That the bound of an event, where it is a symbol, is inside a fixed range of values."""
    match event:
        case t.Bind("all", _, _, body):
            parts = _within(joint, body)
            return [replace(event, body=c) if event.var.name in c.free else c for c in parts]
        case t.Rel(">" | ">=" | "<" | "<=", x, Sym() | t.Index(Sym()) as bound):
            variable = joint.variable(x.base if isinstance(x, t.Index) else x)
            if variable and not (variable.discrete or variable.domain.free or randoms(bound)):
                return list(inside(bound, variable.domain, False))
    return []
