"""What is known at a place in a term: hypotheses, then the binders and guards around it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from symbayes.logic import conditions, facts, normal, probability, signs
from symbayes.logic.form import (
    MAX_MONOMIALS,
    Base,
    Form,
    Unknown,
    expanded,
    has_bound,
    is_zero,
    power_of,
    written,
)
from symbayes.logic.guards import conjuncts
from symbayes.logic.matrix import contraction, definite, matrices
from symbayes.logic.signs import ANY, NEGATIVE, NONNEGATIVE, NULL, POSITIVE, Inequality, within
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.family import Joint, finite, inside
from symbayes.terms.functions import both, either, every, negation
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Sym, Term

WORK = 60_000  # steps for one claim
SEARCH_DEPTH, SEARCH_STEPS = 4, 24  # of the sign prover, beyond linear arithmetic
FREE = 100  # terms of an expansion that is not counted
UNASKED = (ANY, (-1, 0))
Value = TypeVar("Value")
Memory = dict[Any, tuple[Value, tuple[Term, ...]]]  # results, each with the doubts that it raised


class Search(Protocol):
    """Untrusted guesses, which the rules verify."""

    def laws(
        self, scope: Scope, x: Sym, domain: Term, discrete: bool, kernel: Form
    ) -> Iterator[tuple[t.Law, Term]]:
        """Laws, each with a shift c, whose density at x - c may be proportional to the kernel."""

    def inverses(self, function: Term, x: Sym, value: Term) -> Iterator[Term]:
        """Each x at which a function of it may have a value."""

    def turn(self, function: Term, x: Sym) -> Term | None:
        """The x at which it may stop falling and start to rise, or the other way about."""


class Unsatisfied(Undefined):
    """A term needs a condition that is false."""

    def __init__(self, condition: Term, why: str = "") -> None:
        super().__init__(why or f"it needs {condition}, which is false")
        self.condition = condition


@dataclass
class Theory:
    """What all the scopes of one set of hypotheses share."""

    joint: Joint | None
    search: Search
    work: int = 0
    # The integrals and series met that are not known to converge.
    doubts: list[Term] = field(default_factory=list)
    depth: int = 0  # of the sign prover's search
    searches: int = 0
    questions: int = 0  # those now open that must be answered without supposing anything
    instances: set[Term] = field(default_factory=set)  # of universals, now being assumed
    axioms: dict[str, None] = field(default_factory=dict)
    huge: dict[Form, None] = field(default_factory=dict)  # numbers whose Gamma is left as it is
    aliases: dict[Term, Term] = field(default_factory=dict)  # short ways to state conditions

    def recalled(
        self, memory: Memory[Value], key: object, find: Callable[..., Value], *args: object
    ) -> Value:
        """A result that is used again raises its doubts again."""
        if key in memory:
            value, doubts = memory[key]
            self.doubts += doubts
            return value
        before = len(self.doubts)
        value, raised = find(*args), self.doubts[before:]
        memory[key] = value, tuple(dict.fromkeys(raised)) if raised else ()
        return value


class Scope:
    """The outermost scope collects the conditions that terms need; inner ones pass them out."""

    def __init__(self, theory: Theory, parent: Scope | None = None, var: Sym | None = None) -> None:
        self.theory = theory
        self.chain: tuple[Scope, ...] = (self, *(parent.chain if parent else ()))
        self.bound: tuple[Sym, ...] = (*(parent.bound if parent else ()), *([var] if var else []))
        self.conditions: dict[Term, None] = {}
        self.truths: set[Term] = set()
        self.known: dict[Base, int] = {}
        self.facts: dict[Form, list[Inequality]] = {}  # by monomial
        self.whole: list[Form] = []
        self.universals: list[t.Bind] = []
        self.meanings: dict[Term, Term] = {}
        self.definite: set[object] = set()
        self.met: set[Term] = set()
        self.stamp = 0  # counts assumptions
        self._questions = theory.questions if parent else 0
        self.forget()

    @staticmethod
    def of(theory: Theory, hypotheses: Iterable[Term]) -> Scope:
        return Scope(theory).assuming(hypotheses)

    def assuming(self, hypotheses: Iterable[Term]) -> Scope:
        parts = (part for hypothesis in hypotheses for part in conjuncts(hypothesis))
        for hypothesis in sorted(parts, key=facts.urgency):
            self.assume(hypothesis)
        for name in list(self.meanings):
            # What a definition's writing shows of its sign is learnt before it is needed.
            if len(shape(name)) == 2 and len(set(shape(name))) == 1:
                definite.is_definite(self, name)
            elif not shape(name):
                self.sign(name)
        return self

    def forget(self) -> None:
        """What was found stays true as more is assumed, but may no longer be the simplest."""
        self.forms: Memory[Form] = {}
        self.matrices: Memory[matrices.Matrix] = {}
        self._signs: dict[object, tuple[int, tuple[int, int]]] = {}
        self._about: dict[Form, tuple[int, list[Inequality]]] = {}
        self.marginals: Memory[Form] = {}
        self._children: dict[object, Scope] = {}

    def spend(self, steps: int = 1) -> None:
        self.theory.work += steps
        if self.theory.work > WORK:
            raise Unknown("the checker's budget of work is spent")

    def expanded(self, form: Form, name: str) -> list[Form]:
        """Multiplying out is work too, most of all where it is given up."""
        terms: list[Form] | None = None
        try:
            return (terms := expanded(form, name))
        finally:
            self.spend(MAX_MONOMIALS // 4 if terms is None else len(terms) * (len(terms) > FREE))

    # Normal forms

    def home(self, term: Term | Form) -> Scope:
        """The scope that is best asked about a term."""
        return self

    def outside(self, names: frozenset[str]) -> Scope:
        """Out of the innermost binders, as far as they bind none of these names."""
        return self

    @property
    def shared(self) -> tuple[Scope, ...]:
        """The scopes whose results are as good as this one's own."""
        return (self,)

    def form(self, term: Term) -> Form:
        home = self.home(term)
        return self.theory.recalled(home.forms, term, normal.form, home, term)

    def unaided(self, find: Callable[[], Value], otherwise: Value) -> Value:
        """What `find` gives, if it need suppose nothing.

        A part of a form may be defined only under its guard, so that looking into it would
        ask for conditions that no written term needs.
        """
        self.theory.questions += 1
        try:
            return find()
        except (Unknown, Undefined):
            return otherwise
        finally:
            self.theory.questions -= 1

    def simplified(self, term: Term) -> Term:
        return written(self.form(term))

    def meaning(self, atom: Term) -> Term | None:
        return next((scope.meanings[atom] for scope in self.chain if atom in scope.meanings), None)

    def atom(self, atom: Term) -> Form:
        self.meet(atom)
        meaning = self.meaning(atom)
        return power_of(atom) if meaning is None else self.form(meaning)

    # Signs

    def signs(self, form: Form) -> int:
        return signs.of_form(self, form)

    def signs_of_base(self, base: Base) -> int:
        return self.home(power_of(base))._signs_of_base(base)

    def signs_of_binder(self, bind: t.Bind) -> int:
        home = self.home(bind)
        return home._remembered(
            (bind, "body"), lambda: self.unaided(lambda: signs.of_binder(home, bind), ANY)
        )

    def knows(self, base: Base) -> int:
        """The signs that are left by what has been learnt so far."""
        known = ANY
        for scope in self.chain:
            known &= scope.known.get(base, ANY)
        return known

    def _signs_of_base(self, base: Base) -> int:
        if (known := self.knows(base)).bit_count() > 1:

            def find() -> int:
                found = self.unaided(lambda: signs.of_base(self, base), ANY)
                if (known & found).bit_count() == 1:
                    self.known[base] = known & found
                return found

            return known & self._remembered(base, find)
        return known

    def sign(self, term: Term) -> int:
        """The signs that a term may have, by its writing and by its normal form."""
        home, form = self.home(term), self.form(term)
        if form.rational is not None:
            return signs.of_number(form.rational)
        if all(home.knows(base) == POSITIVE for base in form.powers):
            return signs.of_number(form.coefficient)
        if is_zero(form):
            return NULL

        def find() -> int:
            shown = self.unaided(lambda: signs.of_term(home, term), ANY)
            if shown != ANY:
                facts.learn(home, form, shown, quietly=True)
            return shown if shown.bit_count() <= 1 else shown & home.signs(form)

        return home._remembered((term,), find)

    def _remembered(self, key: object, find: Callable[[], int]) -> int:
        """An open answer serves only until the next assumption, and for as much search."""
        answer, (then, deep) = self._signs.get(key, UNASKED)
        if answer.bit_count() == 1 or deep < 0:
            return answer
        stamp, depth = sum([scope.stamp for scope in self.chain]), self.theory.depth
        if then != stamp or deep > depth:
            self._signs[key], entry = (ANY, (stamp, -1)), UNASKED  # asked meanwhile, it is unknown
            try:
                entry = (answer := find(), (stamp, depth))
            finally:
                self._signs[key] = entry
        return answer

    def may_search(self) -> bool:
        theory = self.theory
        theory.searches = theory.searches + 1 if theory.depth else 0
        return theory.depth < SEARCH_DEPTH and theory.searches < SEARCH_STEPS

    @contextmanager
    def searching(self) -> Iterator[None]:
        self.theory.depth += 1
        try:
            yield
        finally:
            self.theory.depth -= 1

    def about(self, monomial: Form) -> list[Inequality]:
        home = self.home(monomial)
        stamp = sum(scope.stamp for scope in home.chain)
        if home._about.get(monomial, (-1,))[0] != stamp:
            home._about[monomial] = (stamp, [])  # asked again meanwhile, nothing is known
            rows: list[Inequality] = self.unaided(lambda: [*signs.about(home, monomial)], [])
            home._about[monomial] = (stamp, rows)
        return home._about[monomial][1]

    def inequalities(self, monomial: Form) -> list[Inequality]:
        return [row for scope in self.chain for row in scope.facts.get(monomial, ())]

    def integers(self) -> list[Form]:
        return [form for scope in self.chain for form in scope.whole]

    def quadratic_sign(self, factors: list[Term]) -> int:
        return definite.sign_of_product(self, factors)

    def sign_by_square(self, form: Form, vector: Sym) -> int:
        return contraction.sign_of_quadratic(self, form, vector)

    def matrix_sign(self, atom: Term) -> int:
        return definite.sign_of_atom(self, atom)

    # Conditions

    def assume(self, condition: Term) -> None:
        facts.assume(self, condition)

    def meet(self, atom: Term) -> None:
        """Applies to an entry such as y[i] what is assumed of all entries."""
        if isinstance(atom, t.Index) and not any(atom in scope.met for scope in self.chain):
            self.met.add(atom)
            facts.instantiate(self, atom)

    def decide(self, condition: Term) -> bool | None:
        truth = self.form(t.Call("indicator", (condition,))).whole
        return None if truth is None else bool(truth)

    def require(self, condition: Term) -> None:
        """An obligation: it is proved, or becomes a listed condition, or is false."""
        for part in conjuncts(condition):
            # A truth that was cached as open may have been supposed since.
            truth = conditions.truth(home := self.home(part), part).whole
            if truth == 0:
                raise Unsatisfied(part)
            if truth == 1 and part.is_polynomial:
                home.truths.add(part)
            if truth is None:
                for simpler in conditions.simplest(self.home(part), part):
                    self.suppose(simpler)
                    self.assume(simpler)
                self.assume(part)

    def suppose(self, condition: Term) -> None:
        if self.theory.questions > self._questions:
            raise Unknown(f"{condition} is not known")
        if has_bound(condition) and len(self.chain) == 1:
            raise Unknown(f"{condition} speaks of a bound variable")
        self.conditions[condition] = None

    # Inner scopes

    def trial(self) -> Scope:
        """A scope whose conditions bind nobody until they are required outside."""
        return Trial(self.theory, self)

    def given(self, *guards: Term) -> Scope:
        scope = self
        for guard in guards:
            if guard not in scope._children:
                scope._children[guard] = Guarded(scope, guard)
            scope = scope._children[guard]
        return scope

    def fresh(self, like: Sym) -> Sym:
        return Sym(f"#{len(self.bound) + 1}", like.shape)

    def inside(self, var: Sym, domain: Term, discrete: bool, *also: Term) -> Scope:
        key = (var, domain, discrete, also)
        if key not in self._children:
            self._children[key] = Bound(self, var, domain, discrete, also)
        return self._children[key]

    def renamed(self, var: Sym, body: Term) -> tuple[Sym, Term]:
        """A bound variable under a name that nothing here uses."""
        joint = self.theory.joint
        if joint and var.name in joint.constants and probability.is_probabilistic(body):
            raise Unknown(f"{var} is a constant of the model, and is bound here")
        new = self.fresh(var)
        if new.name in body.free - {var.name}:
            raise Unknown("a bound variable has left its binder")
        return new, substitute(body, {var.name: new})

    def entered(self, bind: t.Bind) -> tuple[Scope, Term]:
        """The scope under a binder, and its body there."""
        var, body = self.renamed(bind.var, bind.body)
        ordered = bind.kind != "integral" or within(self.width(bind), NONNEGATIVE)
        return self.inside(var, bind.domain if ordered else t.LINE, bind.kind != "integral"), body

    def width(self, bind: t.Bind) -> int:
        """The sign of the size of a binder's domain."""
        if not isinstance(bind.domain, t.Range):
            return NONNEGATIVE if bind.domain in (t.ANYWHERE, t.COUNTS, t.Array(())) else POSITIVE
        low, high = bind.domain.low, bind.domain.high
        if low == t.INF or high == -t.INF:
            raise Unknown("a range that runs back from infinity")
        gap = self.sign(high - low) if finite(low) and finite(high) else POSITIVE
        if bind.kind == "integral":
            return gap
        return POSITIVE if within(gap, NONNEGATIVE) else NONNEGATIVE if gap != NEGATIVE else NULL

    def near(self, var: Sym, point: Term) -> Scope:
        return Near(self, var, point)


class Trial(Scope):
    @property
    def shared(self) -> tuple[Scope, ...]:
        return (self,) if self.stamp else (self, *self.chain[1].shared)

    def home(self, term: Term | Form) -> Scope:
        """Until it supposes something, its parent will do for what can need no condition."""
        if self.stamp:
            return self
        outer = self.chain[1].home(term)
        plain = isinstance(term, Form) or term.is_polynomial or term in outer.forms
        return outer if plain else self


class Guarded(Scope):
    """Where a condition holds."""

    def __init__(self, parent: Scope, guard: Term) -> None:
        super().__init__(parent.theory, parent)
        self.parent, self.guard = parent, guard
        self.assume(guard)

    def suppose(self, condition: Term) -> None:
        # A guard on a bound variable is taken to hold somewhere, as it cannot be listed.
        bound = {name for name in self.guard.free if name[0] == "#"}
        if bound and bound.isdisjoint(condition.free) and self.parent.decide(condition) is None:
            self.parent.require(condition)
        else:
            self.parent.require(either(negation(self.guard), condition))


class Under(Scope):
    """Under a binder. What is free of its variable is as it is outside."""

    def __init__(self, parent: Scope, var: Sym) -> None:
        super().__init__(parent.theory, parent, var)
        self.parent, self.var = parent, var

    def home(self, term: Term | Form) -> Scope:
        return self if self.var.name in term.free else self.parent.home(term)

    def outside(self, names: frozenset[str]) -> Scope:
        return self if self.var.name in names else self.parent.outside(names)


class Bound(Under):
    """Where a variable is anywhere in a domain at which some conditions `also` hold."""

    def __init__(
        self, parent: Scope, var: Sym, domain: Term, discrete: bool, also: tuple[Term, ...]
    ) -> None:
        if domain in (t.SIMPLEX, t.COUNTS) and len(var.shape) != 1:
            raise Unknown(f"only a vector can run over the {domain}")
        super().__init__(parent, var)
        self.domain, self.discrete = domain, discrete
        self.assume(both(*inside(var, domain, discrete), *also))
        if domain == t.SIMPLEX and var.shape[0].free and parent.decide(var.shape[0] >= 2):
            k = Sym("#share")  # this follows, but not by linear arithmetic
            self.assume(every(k, 1, var.shape[0], var.at(k) < 1))

    def suppose(self, condition: Term) -> None:
        self.parent.require(conditions.for_all(self, condition))


class Near(Under):
    """Where a variable is close to a point: a strict sign there holds nearby."""

    def __init__(self, parent: Scope, var: Sym, point: Term) -> None:
        super().__init__(parent, var)
        self.point = point

    def _signs_of_base(self, base: Base) -> int:
        found, term = super()._signs_of_base(base), written(power_of(base))
        if found.bit_count() > 1 and self.var.name in term.free and self._smooth(term):
            at_point = substitute(term, {self.var.name: self.point})
            there = self.unaided(lambda: self.parent.sign(at_point), ANY)
            return found if there & NULL else found & there
        return found

    def _smooth(self, term: Term) -> bool:
        return signs.continuous(term, self.var.name)

    def suppose(self, condition: Term) -> None:
        if self.var.name in condition.free:
            if not isinstance(condition, t.Rel) or condition.op == "==":
                raise Unknown(f"{condition} cannot be asked of all points nearby")
            if not self._smooth(condition):
                raise Unknown(f"{condition} may jump")
            strict = t.Rel(condition.op[0] if condition.op != "!=" else "!=", *condition.children())
            condition = substitute(strict, {self.var.name: self.point})
        self.parent.require(condition)
