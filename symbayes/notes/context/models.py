"""The model that a document states with `~`, as it stands at each statement."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from itertools import zip_longest

from symbayes.notes.context.cues import POSTERIOR, families_in, parameter_named
from symbayes.notes.context.statements import Statement
from symbayes.notes.reading.letters import variables
from symbayes.notes.reading.names import is_greek, original, root
from symbayes.notes.reading.operators import SIZE
from symbayes.notes.reading.resolve import Reading
from symbayes.terms import tree as t
from symbayes.terms.family import Joint, Variable
from symbayes.terms.shapes import Shape
from symbayes.terms.tree import Law, Sym, Term

MAX_VARIABLES = 40  # the latest are kept

DATA = frozenset(("D", "data", "datos", "dados", "Data"))


@dataclass(frozen=True, eq=False)
class Stated:
    """name | given ~ law, where `laws` are the readings of the law; none if it is not known."""

    name: str
    given: frozenset[str]
    laws: tuple[Reading, ...]
    statement: Statement
    sample: bool = False

    @property
    def parents(self) -> frozenset[str]:
        return self.laws[0].term.free if self.laws else frozenset()

    def law(self, conventions: Mapping[str, str]) -> Reading:
        fitting = (
            r for r in self.laws if all(conventions.get(k, v) == v for k, v in r.choices.items())
        )
        return next(fitting, self.laws[0])


@dataclass(frozen=True)
class Model:
    laws: Mapping[str, Stated] = field(default_factory=dict)
    # What has been said of a variable given the data: the latest for each variable.
    posteriors: Mapping[str, Stated] = field(default_factory=dict)
    mentions: Mapping[str, int] = field(default_factory=dict)  # where prose last named a family

    def ancestry(self, names: Iterable[str], stop: Iterable[str] = ()) -> list[Stated]:
        seen, waiting, found = set(stop), list(names), []
        while waiting:
            if (name := waiting.pop()) in self.laws and name not in seen:
                seen.add(name)
                found.append(self.laws[name])
                waiting += sorted(self.laws[name].parents)
        return found

    def is_derived(self, stated: Stated) -> bool:
        """Whether a `~` says what follows from the model, and is not a part of it."""
        name = stated.name
        for other in (stated.given | stated.parents) - {name}:
            other = other if other in self.laws else other.removesuffix("bar")
            if any(one.name == name or name in one.parents for one in self.ancestry([other])):
                return True
        data = {
            other
            for other in stated.given
            if not is_greek(other) and root(other) in {*"xyzk", *DATA}
        }
        if original(name) in stated.given - {name}:
            return not any(is_greek(other) for other in stated.given)
        if stated.given:
            return bool(data) and (is_greek(name) or name == "p")
        above = self.ancestry([name])
        priors = frozenset().union(*(one.parents for one in above[1:])) - self.laws.keys()
        if priors and priors <= stated.parents and stated.parents.isdisjoint(self.laws):
            return True  # its marginal law
        said = (
            POSTERIOR.search(stated.statement.sentence) and "prior" not in stated.statement.sentence
        )
        return bool(said) and (name in self.laws or is_greek(name))


def _as_law(statement: Statement) -> tuple[t.Prob, list[Reading]] | None:
    """Its first link, if that gives a variable a law: x ~ F, p(x) = F, or p(x) = F(x)."""
    relation = statement.chain.relations[0]
    left, right = statement.term(0), statement.term(1)
    if not isinstance(left, t.Prob) or len(left.slots) != 1 or relation not in ("~", "="):
        return None
    point = next(reversed(list(left.slots[0].children())))
    if not (isinstance(right, Law) or isinstance(right, t.Density) and right.point == point):
        return (left, []) if relation == "~" else None
    found = statement.readings(1)
    return left, [
        replace(r, term=r.term.law if isinstance(r.term, t.Density) else r.term) for r in found
    ]


def stated_in(statement: Statement) -> Stated | None:
    if not statement.chain.relations or not (found := _as_law(statement)):
        return None
    subject, laws = found
    dotted = any(token.kind == "DOTS" for token in _before_bar(statement))
    sample = dotted or isinstance(next(subject.slots[0].children()), t.Index)
    given = frozenset(variables(*subject.given))
    return Stated(variables(subject)[0], given, tuple(laws), statement, sample)


def _before_bar(statement: Statement) -> Iterable:
    for token in statement.chain.sides[0].tokens:
        if token.kind in ("BAR", "PIPE"):
            return
        yield token


def models(statements: Sequence[Statement]) -> list[Model]:
    """The model just before each statement, and at the end."""
    model, found = Model(), []
    for statement in statements:
        if statement is statement.block[0] and (named := families_in(statement.gap)):
            model = replace(
                model, mentions={**model.mentions, **dict.fromkeys(named, statement.place)}
            )
        found.append(model)
        if stated := stated_in(statement):
            stated = _as_said(stated, statements[statement.place + 1 : statement.place + 4])
            if model.is_derived(stated):
                model = replace(model, posteriors=_with(model.posteriors, stated))
            else:
                posteriors = {n: p for n, p in model.posteriors.items() if n != stated.name}
                model = Model(_with(model.laws, stated), posteriors, model.mentions)
    return [*found, model]


def _as_said(stated: Stated, following: Sequence[Statement]) -> Stated:
    """With the one reading that the words leave, as in "with rate $b$" or "$v$ is the variance"."""
    for one, after in zip_longest(following, following[1:]):
        law = stated.laws[0].term if stated.laws else None
        if isinstance(law, Law) and not one.chain.relations and one.term(0) == law.args[-1]:
            key = parameter_named(one.gap, after.gap if after else "")
            said = [
                r
                for r in stated.laws
                if isinstance(r.term, Law) and r.term.family.keywords[-1] == key
            ]
            return replace(stated, laws=tuple(said)) if key and said else stated
    return stated


def _with(laws: Mapping[str, Stated], stated: Stated) -> dict[str, Stated]:
    others = [item for item in laws.items() if item[0] != stated.name]
    return dict([*others[-MAX_VARIABLES:], (stated.name, stated)])


def entry(name: str, sample: bool) -> Term:
    return Sym(name, (SIZE,)).at(Sym("i")) if sample else Sym(name)


def joint(laws: Mapping[str, Law], shapes: Mapping[str, Shape]) -> Joint | None:
    """None if the variables depend on each other in a circle."""
    needs = {name: sorted(law.free & laws.keys()) for name, law in laws.items()}
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError:
        return None
    found = {}
    for name in order:
        law, shape = laws[name], shapes.get(name, ())
        own = law.family.shape(law.args)
        index = Sym("j" if "j" in law.free and "i" not in law.free else "i")
        plates = ((index, shape[0]),) if len(shape) > len(own) else ()
        found[name] = Variable(Sym(name, shape or own), law, plates)
    return Joint(found)
