"""Points at which hypotheses hold, drawn one symbol at a time within the bounds known so far."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import cycle
from math import prod
from random import Random
from typing import Any

import numpy as np
from flint import ctx, fmpq

from symbayes.numeric.calculus import Calculus, needs_calculus
from symbayes.numeric.calculus.landmarks import own_features
from symbayes.numeric.points import moods
from symbayes.numeric.points.hypotheses import (
    CELL,
    Atom,
    Linear,
    Usage,
    linear,
    names,
    nodes,
    one_cell,
    split,
)
from symbayes.numeric.points.moods import Room
from symbayes.terms import binders, numbers
from symbayes.terms import tree as t
from symbayes.terms.folding import literal
from symbayes.terms.matrices import entrywise, is_array
from symbayes.terms.numbers import TooLarge, Undefined
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Bind, Term
from symbayes.terms.valuation import Budget, Valuation

Point = dict[str, Any]
CELLS = 2000  # the most entries in an array
STEPS = 400_000
ROUGH = Calculus(12)
REVERSED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}


@dataclass(frozen=True)
class Clue:
    """What a condition tells of a cell: a relation to 0, or "integer", "option" or "hint"."""

    kind: str
    line: Linear
    atom: Atom
    needs: frozenset[str]


@dataclass
class Unknown:
    name: str
    sizes: tuple[Term, ...]
    atoms: list[Atom] = field(default_factory=list)
    clues: list[Clue] = field(default_factory=list)
    leaning: str = ""  # "integer", "posdef", "often posdef" or "symmetric", as conditions hint


def witness(conditions: Iterable[Term]) -> dict[str, Any] | None:
    """Values at which all the conditions hold, if some are found.

    A defined or irrational value is a term in the others, and "f()" names a function.
    """
    found = _witness(tuple(conditions))
    return None if found is None else {name: _outside(value) for name, value in found.items()}


@lru_cache(maxsize=512)
def _witness(conditions: tuple[Term, ...]) -> Point | None:
    points, rng = Points(conditions), Random(0)
    with suppress(TooLarge), ctx.workprec(128):
        for _, mood in zip(range(120), cycle(("simple", *moods.USUAL, "large", "any"))):
            if (point := points.draw(rng, mood)) is not None:
                return point
    return None


def _outside(value: Any) -> Any:
    return entrywise(lambda x: numbers.fraction(x) if numbers.exact(x) else x, value)


class Points:
    """Draws values for the symbols of `conditions` and `terms`. Its work is limited in all."""

    def __init__(
        self, conditions: Iterable[Term], terms: Iterable[Term] = (), in_order: bool = True
    ) -> None:
        conditions = tuple(conditions)
        self.definitions, self.atoms = split(conditions)
        terms = [substitute(term, self.definitions) for term in terms]
        everything = [*terms, *self.definitions.values(), *(atom.closed for atom in self.atoms)]
        self.usage, self.budget = Usage(everything), Budget(STEPS)
        # A definition says that its right side has a value.
        valued = (Atom(t.Call("converges", (d,))) for d in self.definitions.values())
        implied = (c for c in self.usage.implied if in_order or c not in self.usage.orders)
        self.atoms = list(dict.fromkeys([*map(Atom, implied), *self.atoms, *valued]))
        self.hard = any(map(needs_calculus, everything))
        self.unknowns = {
            name: Unknown(name, self.usage.shapes.get(name, ()))
            for name in sorted(frozenset().union(*map(names, everything)))
        }
        for atom in self.atoms:
            self._study(atom)
        for node, above in (pair for term in terms for pair in nodes(term)):
            for kind, part in own_features(node):
                if kind != "peak":
                    self._add_clues("hint", part, Atom(part, above))
        self._unsolved: set[Atom] = set()  # equations of reals that held without being solved
        self._failed: set[Atom] = set()
        self._tested: dict[tuple[int, ...], tuple[bool, list[Any]]] = {}

    @property
    def fair(self) -> bool:
        """False once a point owes an equation to luck, as such points are special."""
        return self._unsolved.isdisjoint(self._failed)

    def _study(self, atom: Atom) -> None:
        involved = [self.unknowns[name] for name in sorted(names(atom.closed))]
        for unknown in involved:
            unknown.atoms.append(atom)
        match atom.test:
            case t.Rel("==", t.Sym() as a, t.Call("transpose", (b,))) if a == b:
                self.unknowns[a.name].leaning = self.unknowns[a.name].leaning or "symmetric"
            case t.Rel(op, left, right) if op != "!=":
                self._add_clues(op, t.Add((left, -right)), atom)
            case t.Call("integer" | "posdef" as kind, (inner,)):
                for unknown in involved:
                    cell, indices = one_cell(inner, unknown.name)
                    if cell == CELL and kind == "integer":
                        line, needs = Linear(t.ONE, t.ZERO, indices), names(atom.closed)
                        unknown.clues.append(Clue(kind, line, atom, needs))
                    elif kind == "integer" or len(unknown.sizes) >= 2:
                        # That A + C is positive definite does not make A so.
                        sure = kind == "integer" or isinstance(inner, t.Sym | t.Index)
                        unknown.leaning = kind if sure else unknown.leaning or "often posdef"
            case t.Call("or" | "not", _):
                for node in atom.test.walk():
                    if isinstance(node, t.Rel):
                        clue = "option" if node.op == "==" else "hint"
                        self._add_clues(clue, t.Add((node.left, -node.right)), atom)

    def _add_clues(self, kind: str, gap: Term, atom: Atom) -> None:
        if any(b.kind == "integral" or isinstance(b.domain, t.Const) for b in atom.binders):
            return
        needs = names(Atom(gap, atom.binders).closed)
        for name in sorted(needs & gap.free - self.usage.words):
            if line := linear(gap, name):
                self.unknowns[name].clues.append(Clue(kind, line, atom, needs))

    def valuation(self, point: Point) -> Valuation:
        return Valuation(point, self.budget, ROUGH)

    def draw(
        self,
        rng: Random,
        mood: str,
        keep: Mapping[str, Any] | None = None,
        strictly: bool = False,
    ) -> Point | None:
        """One try. A value in `keep` stays if it can; `strictly`, the try fails if it cannot."""
        keep = {name: value for name, value in (keep or {}).items() if _settled(value)}
        point: Point = {}
        length = rng.randint(1, 4)
        solved: set[Atom]
        if not all(self._holds(atom, point) for atom in self.atoms if not names(atom.closed)):
            return None
        for unknown in self._order(rng, keep, strictly):
            drawn = {*point, unknown.name}
            due = [atom for atom in unknown.atoms if names(atom.closed) <= drawn]
            for attempt in range(0 if unknown.name in keep else 1, 6):
                self.budget.spend(5)
                try:
                    sizes = self._sizes(unknown, point)
                    if attempt == 0:
                        value, solved = keep[unknown.name], set()
                    else:
                        now = mood if attempt < 3 or mood == "simple" else "any"
                        value, solved = self._value(unknown, sizes, point, rng, now, length)
                except (Undefined, numbers.Imprecise):
                    return None
                point[unknown.name] = value
                fits = attempt > 0 or np.shape(value) == sizes
                if fits and all(atom in solved or self._holds(atom, point) for atom in due):
                    self._unsolved |= self._equations(unknown, due) - solved if attempt else set()
                    break
                del point[unknown.name]
                if strictly and attempt == 0:
                    return None
            else:
                return None
        return point | self.definitions

    def _equations(self, unknown: Unknown, due: list[Atom]) -> set[Atom]:
        countable = any(clue.kind == "integer" for clue in unknown.clues)
        if countable or unknown.name in self.usage.words:
            return set()
        return {atom for atom in due if isinstance(atom.test, t.Rel) and atom.test.op == "=="}

    def _order(self, rng: Random, keep: Mapping[str, Any], strictly: bool) -> list[Unknown]:
        """Sizes before their arrays; what is kept comes first, or now and then last."""
        waiting, order = list(self.unknowns.values()), []
        rng.shuffle(waiting)
        first = strictly or rng.random() < 0.8
        waiting.sort(key=lambda u: ((u.name in keep) != first, not u.name.endswith("()")))
        while waiting:
            later = {unknown.name for unknown in waiting}
            ready = (u for u in waiting if all(later.isdisjoint(size.free) for size in u.sizes))
            order.append(next(ready, waiting[0]))
            waiting = [unknown for unknown in waiting if unknown is not order[-1]]
        return order

    def _holds(self, atom: Atom, point: Point) -> bool:
        """Remembered, as most values of a point are those of an earlier one."""
        values = [point[name] for name in names(atom.closed)]
        if (key := (id(atom), *map(id, values))) not in self._tested:
            truth = False
            with suppress(Undefined, TooLarge):
                truth = self.valuation(point).truth(atom.closed)
            self.budget.spend(0)  # raises, if it was the budget that ran out
            self._tested[key] = truth, values  # kept alive, so that their ids stay theirs
            self._failed.update([] if truth else [atom])
        return self._tested[key][0]

    def _sizes(self, unknown: Unknown, point: Point) -> tuple[int, ...]:
        sizes = [self.valuation(point)(size) for size in unknown.sizes]
        if not all(numbers.whole(n) and 0 <= n <= CELLS for n in sizes) or prod(sizes) > CELLS:
            raise Undefined("no array of that size is drawn")
        return tuple(map(int, sizes))

    def _value(
        self,
        unknown: Unknown,
        sizes: tuple[int, ...],
        point: Point,
        rng: Random,
        mood: str,
        length: int,
    ) -> tuple[Any, set[Atom]]:
        """A value, and the equalities that it was made to satisfy."""
        name, array = unknown.name, np.empty(sizes, object)
        if name.endswith("()"):
            signed = mood in ("negative", "any") and rng.random() < 0.8
            return moods.Arbitrary(rng.getrandbits(32), not signed, self.hard), set()
        leaning = unknown.leaning
        if leaning == "often posdef":
            leaning = rng.choice(("posdef", "posdef", "symmetric", ""))
        if leaning in ("posdef", "symmetric") and sizes[-2:] == sizes[-1:] * 2:
            for place in np.ndindex(sizes[:-2]):
                array[place] = moods.square(rng, mood, sizes[-1], leaning == "posdef")
            return array - self._skew(unknown, point), set()
        rooms = {place: Room() for place in np.ndindex(sizes)}
        self.budget.spend(len(rooms))
        solved = self._narrow(rooms, unknown, point)
        whole = unknown.leaning == "integer" and rng.random() < 0.8
        largest = 12 if self.hard or name in self.usage.counts else 10**4
        largest = 5 if name in self.usage.counts and mood != "large" else largest
        # In an array, an extreme mood takes all the entries or only some.
        share = rng.choice((0.5, 1)) if sizes and mood in moods.EXTREME else 1
        for place, room in rooms.items():
            room.whole |= whole
            if name in self.usage.words:
                array[place] = moods.word(rng, length, self.usage.texts)
            else:
                array[place] = room.draw(rng, mood if rng.random() < share else "positive", largest)
        if not sizes:
            return array.item(), solved
        for atom in unknown.atoms:
            known = atom not in solved and names(atom.closed) <= {*point, name}
            if known and isinstance(atom.test, t.Rel) and atom.test.op == "==" and array.size:
                with suppress(Undefined):
                    self._balance(array, rooms, name, atom, point, rng)
                    solved |= {atom} if self._holds(atom, point | {name: array.copy()}) else set()
        return array, {a for a in solved if self._stays(a, point | {name: array})}

    def _skew(self, unknown: Unknown, point: Point) -> Any:
        """What the other terms of a positive definite sum lack of being symmetric."""
        for atom in unknown.atoms if unknown.leaning == "often posdef" else ():
            match atom:
                case Atom(t.Call("posdef", (t.Add(terms),)), ()):
                    rest = t.add(*(x for x in terms if x != t.Sym(unknown.name, unknown.sizes)))
                    if names(rest) <= point.keys():
                        matrix = self.valuation(point)(rest)
                        return (matrix - matrix.T) / 2
        return 0

    def _stays(self, atom: Atom, point: Point) -> bool:
        """Whether a later equality has not undone this one."""
        try:
            return self.valuation(point).truth(atom.closed)
        except numbers.Imprecise:
            return True

    def _instances(
        self, above: tuple[Bind, ...], valuation: Valuation
    ) -> Iterator[tuple[Valuation, Point]]:
        """The valuation for each value of the binders' indices, and those values."""
        if not above:
            yield valuation, {}
            return
        domain, name = above[0].domain, above[0].var.name
        places = (
            binders.span(domain, valuation) if isinstance(domain, t.Range) else valuation(domain)
        )
        for place in () if places is None else places[:CELLS]:
            value = fmpq(place) if isinstance(place, int) else place
            for inner, indices in self._instances(above[1:], valuation.bind(name, value)):
                yield inner, {name: value} | indices

    def _narrow(self, rooms: dict[Any, Room], unknown: Unknown, point: Point) -> set[Atom]:
        solved, valuation, drawn = set(), self.valuation(point), {*point, unknown.name}
        for clue in unknown.clues:
            if not clue.needs <= drawn:
                continue
            with suppress(Undefined, numbers.Imprecise):
                instances = self._instances(clue.atom.binders, valuation)
                told = [_tell(rooms, clue, *instance) for instance in instances]
                if all(told) and clue.kind == "==":
                    solved.add(clue.atom)
        return solved

    def _balance(
        self, array: Any, rooms: dict[Any, Room], name: str, atom: Atom, point: Point, rng: Random
    ) -> None:
        """Meets an equality on a whole array: a total by sharing it out, else by one entry."""
        assert isinstance(atom.test, t.Rel)
        left, right = atom.test.left, atom.test.right
        for total, target in ((left, right), (right, left)):
            match total:
                case Bind("sum", k, _, t.Index(t.Sym(base), (*rows, last))) if (
                    base == name and last == k and name not in target.free
                ):
                    for valuation, _ in self._instances(atom.binders, self.valuation(point)):
                        row = _place(rows, valuation)
                        if (*row, 0) in rooms:
                            _share(
                                array[row], valuation.number(target), rooms[(*row, 0)].whole, rng
                            )
                    return
        place, gaps = rng.choice(list(rooms)), []
        for trial in (1, 2):
            array[place] = fmpq(trial)
            gaps.append(self.valuation(point | {name: array}).number(t.Add((left, -right))))
        if all(map(numbers.exact, gaps)):
            array[place] = 1 - numbers.divide(gaps[0], gaps[1] - gaps[0])


def _settled(value: Any) -> bool:
    """A value that is a term follows other values, and is found again."""
    return not any(isinstance(x, Term) for x in (value.flat if is_array(value) else [value]))


def _place(indices: Iterable[Term], valuation: Valuation) -> tuple[int, ...]:
    return tuple(int(numbers.floor(valuation.number(index))) - 1 for index in indices)


def _tell(rooms: dict[Any, Room], clue: Clue, valuation: Valuation, indices: Point) -> bool:
    """Notes one instance of a clue in its cell's room. True if it pins the cell."""
    line, room = clue.line, rooms.get(_place(clue.line.indices, valuation))
    if room is None:
        return False
    if clue.kind == "integer":
        room.whole = True
        return False
    if (side := numbers.sign(slope := valuation.number(line.slope))) == 0:
        return False
    value = -valuation.number(line.rest) / slope
    if clue.kind == "hint":
        room.hints.append(moods.rational(value))
    elif "<" in clue.kind or ">" in clue.kind:
        room.bound(clue.kind if side > 0 else REVERSED[clue.kind], value)
    else:
        if not numbers.exact(value):  # kept as a term, to be right at any precision
            known = {name: literal(index) or t.ZERO for name, index in indices.items()}
            value = substitute(t.Div(-line.rest, line.slope), known)
        if clue.kind == "option":
            room.options.append(value)
        elif room.pinned is None:
            room.pinned = value
            return True
    return False


def _share(row: Any, total: Any, whole: bool, rng: Random) -> None:
    if not numbers.exact(total) or not all(numbers.exact(x) for x in row.flat) or is_array(row[0]):
        return
    if not whole:
        row *= numbers.divide(total, sum(row))
    elif total >= 0:
        cuts = sorted(rng.randint(0, int(total.floor())) for _ in row[1:])
        row[:] = [fmpq(b - a) for a, b in zip([0, *cuts], [*cuts, total.floor()], strict=True)]
