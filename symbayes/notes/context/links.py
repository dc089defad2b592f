"""A document's links: two sides and a relation, with all that the document says around them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from symbayes.notes.context import cues
from symbayes.notes.context.definitions import Definitions, solved
from symbayes.notes.context.models import Model, models, stated_in
from symbayes.notes.context.sizes import sizes
from symbayes.notes.context.statements import Section, Statement
from symbayes.notes.page.chains import Side
from symbayes.notes.reading.letters import chances, is_head, is_number, letters, nodes
from symbayes.notes.reading.names import is_greek, root
from symbayes.notes.reading.resolve import Reading
from symbayes.terms import tree as t
from symbayes.terms.tree import Sym, Term

CHECKED = ("=", "∝", "≈", "~")


class Place(NamedTuple):
    statement: Statement
    number: int

    @property
    def side(self) -> Side:
        return self.statement.chain.sides[self.number]

    @property
    def term(self) -> Term | None:
        return self.statement.term(self.number)

    def readings(self) -> list[Reading]:
        return self.statement.readings(self.number)


class Notes:
    """A whole document, indexed."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self.statements = statements
        self.definitions = Definitions(statements)
        self.models = models(statements)
        self.sizes = sizes(statements)
        self.settled: dict[Statement, Mapping[str, str]] = {}  # the reading in which a law held
        self._matrices: dict[Section, bool] = {}

    @cached_property
    def uses(self) -> Counter[str]:
        """In how many sides each letter stands."""
        terms = (s.term(n) for s in self.statements for n in range(len(s.chain.sides)))
        return Counter(name for term in terms if term for name in letters(term))

    def has_matrices(self, section: Section) -> bool:
        if section not in self._matrices:
            terms = [
                x for s in section.statements for n in range(len(s.chain.sides)) if (x := s.term(n))
            ]
            turned = (call for call in nodes(t.Call, *terms) if call.name in ("transpose", "det"))
            capital = any(name[0].isupper() for name in letters(*turned))
            capital |= "Sigma" in map(root, letters(*terms))
            self._matrices[section] = capital or section.has(cues.MATRIX)
        return self._matrices[section]

    def links(self) -> Iterator[Link]:
        last: Link | None = None  # of the latest displayed chain
        for statement in self.statements:
            chain, stated = statement.chain, stated_in(statement)
            head = left = Place(statement, 0)
            opens = not chain.sides[0].tokens or _is_dots(chain.sides[0])
            if (
                opens
                and last
                and last.statement.section is statement.section
                and statement.passage.kind == "display"
            ):
                head, left = last.head, last.right
            for number, relation in enumerate(chain.relations, 1):
                right = Place(statement, number)
                states = (
                    number == 1 and stated and not self.models[statement.place].is_derived(stated)
                )
                if relation == "~" and left != head and isinstance(head.term, t.Prob):
                    relation = "=" if isinstance(left.term, t.Law) else "∝"  # a kernel ~ its law
                if relation in CHECKED and (relation != "~" or left == head and not states):
                    link = Link(self, left, relation, right, head, bool(states))
                    if not (
                        right.side.tokens or chain.sides[number - 1].tokens or statement.trouble
                    ):
                        break  # a relation's sign, spoken of in the prose
                    last = link if statement.passage.kind == "display" and not chain.aside else last
                    yield link
                left = left if _is_dots(right.side) and relation == "=" else right


def _is_dots(side: Side) -> bool:
    return [token.kind for token in side.tokens] == ["DOTS"]


def is_parameter(name: str) -> bool:
    return is_greek(name) or root(name) == "p"


@dataclass(frozen=True, eq=False)
class Link:
    notes: Notes
    left: Place
    relation: str
    right: Place
    head: Place  # where its chain starts
    states: bool = False  # it gives a variable of the model its law
    fixed: Mapping[str, str] = field(default_factory=dict)  # the only conventions to read laws by

    @property
    def statement(self) -> Statement:
        return self.right.statement

    @property
    def model(self) -> Model:
        return self.notes.models[self.statement.place]

    @property
    def first(self) -> bool:
        return self.left == self.head

    @property
    def names(self) -> bool:
        """Whether one side only names the other."""
        left, right = self.left.term, self.right.term
        if left is None or right is None:
            return False
        if not chances(left) and (is_head(left) or self.first and solved(left, right)):
            return not letters(left) & letters(right) - _formal(left)
        if self.first and is_head(left) and is_number(right):
            return not self.statement.comments.model and not self.model.laws
        return (
            is_head(right)
            and not chances(right)
            and bool(letters(right) - _formal(right) - letters(left))
        )

    @cached_property
    def solving(self) -> bool:
        """Whether it is one row of an equation being solved."""
        statement = self.statement
        if not self.first or len(statement.chain.relations) > 1:
            return False
        place = statement.place - statement.block[0].place
        rows = statement.block[max(0, place - 1) : place + 2]
        others = [s for s in rows if s is not statement and s.chain.relations and not s.chain.aside]
        mine = letters(*filter(None, (self.left.term, self.right.term)))
        for other in others:
            theirs = letters(*filter(None, (other.term(0), other.term(1))))
            if len(other.chain.relations) == 1 and theirs == mine:
                return True
        return any("=>" in row.chain.lead for row in statement.block[place : place + 2])

    @cached_property
    def variables(self) -> list[tuple[str, ...]]:
        """What a `∝` may be about, the likeliest first."""
        head = self.head.term
        while isinstance(head, t.Call) and head.name == "log":
            head = head.args[0]
        heads = [head] if head and is_head(head) else chances(head)[:1] if head else []
        match heads:
            case [t.Prob(slots, given)]:
                own, others = (_values(part) for part in (slots, given))
            case [t.Call(_, args)]:
                own, others = _values(args[:1]), _values(args[1:])
                own += [
                    name for name in others if any(map(is_parameter, own)) and is_parameter(name)
                ]
            case _:
                return self._unnamed_variables()
        parameters = [name for name in own if is_parameter(name)]
        if parameters == own and isinstance(heads[0], t.Prob):
            return [tuple(own)]
        chosen = parameters or [name for name in others if is_parameter(name)]
        found = [tuple(chosen), *((name,) for name in chosen)] if chosen else []
        if not chosen or not parameters and not cues.LIKELIHOOD.search(self.statement.before):
            found.append(tuple(own))
        return list(dict.fromkeys(found))

    def _unnamed_variables(self) -> list[tuple[str, ...]]:
        sides = [term for term in (self.left.term, self.right.term) if term]
        shared = sorted(frozenset.intersection(*(term.free for term in sides)))
        declared = self.statement.comments.model
        known = declared.joint.variables if declared else self.model.laws
        for group in (
            [name for name in shared if name in known and is_parameter(name)],
            [name for name in shared if name in ("theta", "pi", "p", "lambda", "mu", "phi", "psi")],
            [name for name in shared if is_parameter(name) and "_" not in name],
            [name for name in shared if name in ("x", "t", "y", "z", "u")],
            shared,
        ):
            if group:
                return [(name,) for name in group[:3]]
        return []


def _formal(head: Term) -> frozenset[str]:
    """The letters that a head such as f(x) or a_i shares with its body by right."""
    if isinstance(head, t.Index):
        return letters(*head.indices, *getattr(head.base, "shape", ()))
    return letters(*head.children()) if is_head(head) and not isinstance(head, Sym) else frozenset()


def _values(slots: Sequence[Term]) -> list[str]:
    values = (slot.right if isinstance(slot, t.Rel) else slot for slot in slots)
    entries = (value.base if isinstance(value, t.Index) else value for value in values)
    return [value.name for value in entries if isinstance(value, Sym)]
