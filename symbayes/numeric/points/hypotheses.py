"""What hypotheses and the terms of a claim say of their symbols, sorted for drawing points."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.functions import ARITY
from symbayes.terms.loops import closed
from symbayes.terms.memory import recent
from symbayes.terms.samples import polynomial
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Bind, Sym, Term

UNSTATED = t.term(8)  # the length of a sample that is indexed but has no shape
CELL = Sym("the cell")


@recent
def names(term: Term) -> frozenset[str]:
    """Its free symbols, and its arbitrary functions as "f()"."""
    calls = (node.name for node in term.walk() if isinstance(node, t.Call))
    return term.free | {f"{name}()" for name in calls if name not in ARITY}


@dataclass(frozen=True)
class Atom:
    """A condition that is neither "and" nor "all", and the binders that it stands under."""

    test: Term
    binders: tuple[Bind, ...] = ()

    @cached_property
    def closed(self) -> Term:
        return closed("all", tuple((b.var, b.domain) for b in self.binders), self.test)


def atoms(condition: Term, binders: tuple[Bind, ...] = ()) -> Iterator[Atom]:
    match condition:
        case t.Bracket(inner):
            yield from atoms(inner, binders)
        case t.Call("and", tests):
            for test in tests:
                yield from atoms(test, binders)
        case Bind("all", _, t.Range() | t.Array(), body):
            yield from atoms(body, (*binders, condition))
        case _:
            yield Atom(condition, binders)


def nodes(term: Term, binders: tuple[Bind, ...] = ()) -> Iterator[tuple[Term, tuple[Bind, ...]]]:
    """Every node, with the binders above it."""
    yield term, binders
    if isinstance(term, t.Derivative):
        term = Bind("function", term.var, t.Array((term.point,)), term.body)
    if isinstance(term, Bind):
        yield from nodes(term.domain, binders)
        yield from nodes(term.body, (*binders, term))
    else:
        for child in term.children():
            yield from nodes(child, binders)


def split(conditions: Iterable[Term]) -> tuple[dict[str, Term], list[Atom]]:
    """The definitions, written out, and the other conditions with the definitions put in."""
    waiting = [atom.closed for condition in conditions for atom in atoms(condition)]
    definitions: dict[str, Term] = {}
    others = []
    for condition in waiting:
        match substitute(condition, definitions):
            case t.Rel("==", Sym(name, sizes), value) if name not in value.free:
                definitions = {n: substitute(d, {name: value}) for n, d in definitions.items()}
                definitions[name] = value
                pairs = zip(sizes, shape(value), strict=False)
                waiting += [t.equal(size, found) for size, found in pairs if size != found]
            case _:
                others.append(condition)
    return definitions, [atom for c in others for atom in atoms(substitute(c, definitions))]


class Usage:
    """The shapes of symbols, and what their use implies: sizes count, and limits are whole."""

    def __init__(self, terms: Iterable[Term]) -> None:
        self.shapes: dict[str, tuple[Term, ...]] = {}
        self.words: set[str] = set()
        self.texts: list[str] = []
        self.counts: set[str] = set()  # sizes and limits, which are kept small
        self.implied: list[Term] = []
        self.orders: list[t.Rel] = []  # those implied that say that a range does not run back
        for term in terms:
            indexed: set[int] = set()
            for node, binders in nodes(term):
                self._note(node, {binder.var.name for binder in binders}, indexed)
        self.implied = list(dict.fromkeys(self.implied))

    def _note(self, node: Term, bound: set[str], indexed: set[int]) -> None:
        def imply(*conditions: Term) -> None:
            self.implied += [c for c in conditions if c.free and c.free.isdisjoint(bound)]

        match node:
            case Sym(name, sizes) if name not in bound:
                self.shapes[name] = max(self.shapes.get(name, ()), sizes, key=len)
                for axis, size in enumerate(sizes):
                    self.counts |= size.free
                    # A sample may be empty, but not a vector or a matrix.
                    imply(f.integer(size), size >= int(axis > 0 or id(node) not in indexed))
                indexed.discard(id(node))
            case t.Index(base, indices):
                indexed.add(id(base))
                if isinstance(base, Sym) and not base.shape and base.name not in bound:
                    known = self.shapes.get(base.name, ())
                    self.shapes[base.name] = max(known, (UNSTATED,) * len(indices), key=len)
                for index in indices:
                    self.counts |= index.free - bound
                    imply(f.integer(index))
            case Bind(kind, _, t.Range(low, high)) if kind != "integral" and node.domain.free:
                self.counts |= node.domain.free - bound
                imply(*(f.integer(end) for end in (low, high) if _plain(end)))
                if _plain(low) and _plain(high):  # an empty sum, but never n = -1
                    ordered = high >= (0 if low == t.ZERO and isinstance(high, Sym) else low - 1)
                    imply(ordered)
                    self.orders += (
                        [ordered] if ordered in self.implied and ordered not in self.orders else []
                    )
            case t.Call("identity", (size,)) | t.Call("multigamma", (_, size)):
                self.counts |= size.free
                imply(f.integer(size), size >= 1)
            case t.Call("length" | "mismatches", args):
                self.words.update(*map(_holders, args))
            case t.Rel(_, t.Text(), other) | t.Rel(_, other, t.Text()):
                self.words |= _holders(other)
            case t.Text(word):
                self.texts.append(word)


def _plain(end: Term) -> bool:
    """Whether it is meant to be whole: n - 1 is, but x/2 or log(x) is only a bound."""
    return not end.has(t.Div, t.Call, t.Const)


def _holders(term: Term) -> set[str]:
    term = term.base if isinstance(term, t.Index) else term
    return {term.name} if isinstance(term, Sym) else set()


@dataclass(frozen=True)
class Linear:
    """slope * cell + rest, where the cell is a symbol or, with `indices`, one of its entries."""

    slope: Term
    rest: Term
    indices: tuple[Term, ...]


def linear(term: Term, name: str) -> Linear | None:
    term, indices = one_cell(term, name)
    parts = polynomial(term, CELL.name)
    if name in term.free or shape(term) or not {(CELL,)} <= parts.keys() <= {(), (CELL,)}:
        return None
    return Linear(parts[(CELL,)], parts.get((), t.ZERO), indices)


def one_cell(term: Term, name: str) -> tuple[Term, tuple[Term, ...]]:
    """With `CELL` for the symbol, or for its first entry in sight; and that entry's indices."""
    for node, binders in nodes(term):
        base = node.base if isinstance(node, t.Index) else node
        if isinstance(base, Sym) and base.name == name and not binders and not shape(node):
            return _replaced(term, node), node.indices if isinstance(node, t.Index) else ()
    return term, ()


def _replaced(term: Term, cell: Term) -> Term:
    if term == cell:
        return CELL
    if isinstance(term, Bind | t.Derivative) or not cell.free <= term.free:
        return term
    return term.map(lambda child: _replaced(child, cell))
