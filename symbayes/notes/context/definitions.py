"""What a document says that its names, functions and densities are."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from symbayes.logic.guards import conjuncts
from symbayes.notes.context.statements import Comments, Statement
from symbayes.notes.page.tokens import Unreadable
from symbayes.notes.reading.letters import (
    CACHED,
    bound,
    chances,
    is_head,
    is_number,
    is_unknown,
    nodes,
    replaced,
)
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Sym, Term

MAX_NODES = 5000  # of a side, once its names are written out


@dataclass(frozen=True, eq=False)
class Definition:
    """head = body, or head ∝ body. A comment's definition has no statement."""

    head: Term
    body: Term
    statement: Statement | None = None
    proportional: bool = False

    @property
    def is_value(self) -> bool:
        return is_number(self.body)

    def __str__(self) -> str:
        if self.is_value and isinstance(self.head, Sym):
            return f"{self.head} = {self.body}"
        where = f"on line {self.statement.line}" if self.statement else "declared"
        return f"{self.head.base if isinstance(self.head, t.Index) else self.head} as {where}"

    def at(self, use: Term) -> Term | None:
        """The body, for a use such as f(2x) of the head f(x)."""
        body, values = self.body, {}
        for formal, actual in zip(_arguments(self.head), _arguments(use), strict=True):
            if formal != actual:
                if isinstance(formal, t.Index) and isinstance(actual, t.Index):
                    formal, actual = formal.indices[0], actual.indices[0]
                if not isinstance(formal, Sym):
                    return None
                values[formal.name] = actual
        if isinstance(use, t.Call) and isinstance(self.head, t.Call) and use.name != self.head.name:
            for _ in range(len(use.name) - len(self.head.name)):
                body = t.Derivative(body, self.head.args[0], self.head.args[0])  # type: ignore[arg-type]
        return substitute(body, values)


def _arguments(head: Term) -> Sequence[Term]:
    match head:
        case t.Index(_, parts) | t.Call(_, parts):
            return parts
        case t.Prob(slots, given):
            ordered = (*sorted(slots, key=_variable), *sorted(given, key=_variable))
            return [slot.right for slot in ordered if isinstance(slot, t.Rel)]
    return ()


def _variable(slot: Term) -> str:
    left = next(slot.children())
    return f"{left.base}[]" if isinstance(left, t.Index) else str(left)


def key(head: Term) -> Hashable:
    """What two uses of one definition have in common."""
    match head:
        case Sym(name):
            return name
        case t.Index(Sym(name), indices):
            return name, len(indices)
        case t.Call(name, args) if is_unknown(head):
            return f"{name}()", len(args)
        case t.Prob(slots, given) if all(isinstance(slot, t.Rel) for slot in slots + given):
            return tuple(sorted(map(_variable, slots))), tuple(sorted(map(_variable, given)))
        case t.Bind("sum", var, _, body):
            return "sum", substitute(body, {var.name: Sym("i")})
    return head


def solved(head: Term, body: Term) -> tuple[Term, Term] | None:
    """A definition of 1/tau^2, or the like, as one of tau."""
    match head:
        case t.Div(t.Num(1), inner):
            return solved(inner, t.Div(t.ONE, body))
        case t.Pow(inner, t.Neg(power)):
            return solved(inner**power, t.Div(t.ONE, body))
        case t.Pow(Sym() as inner, t.Num(2)):
            return inner, f.sqrt(body)
        case t.Call("log", (t.Prob() as inner,)):
            return inner, f.exp(body)
        case t.Call("sqrt", (Sym() as inner,)):
            return inner, t.Pow(body, t.term(2))
    return (head, body) if is_head(head) else None


def is_conditional(term: Term | None) -> bool:
    """Whether it is what P(A | not B) is read as: a quotient over a signed sum of probabilities."""
    if not (isinstance(term, t.Div) and isinstance(term.bottom, t.Add)):
        return False
    return bool(chances(term.bottom)) and not term.bottom.has(t.Mul, t.Div)


def _is_summary(term: Term) -> bool:
    """What may be given a value though it is no name: a total, or the P(A | not B) of a test."""
    return is_conditional(term) or isinstance(term, t.Bind) and term.kind == "sum"


def _stated(statement: Statement) -> Iterator[Definition]:
    relations = statement.chain.relations
    terms = [statement.term(place) for place in range(len(relations) + 1)]
    match relations[0], terms:
        case "~" | "=", [
            t.Prob((t.Rel(_, _, Sym() | t.Index() as point),)) as variable,
            t.Law() as law,
            *_,
        ]:
            yield Definition(variable, t.Density(law, point), statement)
    for place, head in enumerate(terms):
        if head is None or place > 1 and place < len(relations):
            continue
        joined = [(p, relations[p - 1]) for p in range(place + 1, len(terms))]
        if place == len(relations) and isinstance(head, Sym) and place:
            joined = [(place - 1, relations[-1])]  # ... = m
        found: dict[tuple[bool, bool], Definition] = {}
        proportional = False
        for other, relation in joined:
            proportional |= relation == "∝"
            body = terms[other]
            if (
                relation not in ("=", ":=", "∝", "≈")
                or relation == "≈"
                and not (body and is_number(body))
            ):
                break
            if body is None or isinstance(body, t.Law) or is_head(body) and other > place + 1:
                continue
            summary = _is_summary(head) and is_number(body)
            pair = (head, body) if summary else solved(head, body)
            if pair is None or key(pair[0]) in uses(body):
                continue
            if not proportional or pair[0] is head and isinstance(head, t.Prob | t.Call):
                kind = (is_number(body), proportional)
                if not (is_number(body) and kind in found):  # later digits are rounded
                    found[kind] = Definition(*pair, statement, proportional)
        yield from found.values()


class Definitions:
    def __init__(self, statements: Sequence[Statement]) -> None:
        self.listed: dict[tuple[Hashable, bool], list[Definition]] = defaultdict(list)
        self.declared: dict[int, dict[Hashable, Definition]] = {}
        for statement in statements:
            if statement.chain.relations:
                for definition in _stated(statement):
                    self.listed[key(definition.head), definition.is_value].append(definition)

    def near(self, use: Term, statement: Statement, value: bool = False) -> list[Definition]:
        """What may hold for `use` in `statement`: the latest before it, and the next after it."""
        declared = self._declared(statement.comments).get(key(use))
        if declared and declared.is_value == value:
            return [declared]
        listed = self.listed.get((key(use), value), [])
        if isinstance(use, t.Call) and use.name.endswith("'") and len(use.args) == 1:
            listed = self.listed.get(((use.name.rstrip("'") + "()", 1), value), listed)
        start = bisect_left(listed, statement.place, key=_place)
        end = bisect_left(listed, statement.place + 1, key=_place)
        earlier = listed[max(0, start - 2) : start]
        # A chain may give both p = ... and p ∝ ...
        earlier = [one for one in earlier if one.statement is earlier[-1].statement]
        later = [one for one in listed[end : end + 1] if local(one, statement) and not chances(use)]
        return sorted(earlier + later, key=lambda one: _distance(one, statement))

    def _declared(self, comments: Comments) -> dict[Hashable, Definition]:
        if id(comments) not in self.declared:
            pairs: list[tuple[Term, Term]] = []
            if model := comments.model:
                for name, body in model.definitions.items():
                    head: Term = model.symbols[name]
                    while isinstance(body, t.Bind) and body.kind == "function":
                        head, body = head.at(body.var), body.body
                    pairs.append((head, body))
            for condition in (part for stated in comments.assumed for part in conjuncts(stated)):
                if is_defining(condition):
                    pairs.append(tuple(condition.children()))  # type: ignore[arg-type]
            self.declared[id(comments)] = {
                key(head): Definition(head, body) for head, body in pairs
            }
        return self.declared[id(comments)]


def is_defining(condition: Term) -> bool:
    match condition:
        case t.Rel("==", Sym(name), body):
            return name not in body.free
    return False


def _place(definition: Definition) -> int:
    return definition.statement.place if definition.statement else 0


def local(definition: Definition, statement: Statement) -> bool:
    return definition.statement is None or definition.statement.section is statement.section


def _distance(definition: Definition, statement: Statement) -> tuple[bool, int]:
    return not local(definition, statement), abs(_place(definition) - statement.place)


@lru_cache(maxsize=CACHED)
def uses(term: Term) -> Mapping[Hashable, Term]:
    """One use of each thing that could have a definition, but for variables that are bound."""
    found: dict[Hashable, Term] = {}
    free = term.free - bound(term)
    for node in nodes((Sym, t.Index, t.Call, t.Prob, t.Moment, t.Bind, t.Div), term):
        named = node.name in free if isinstance(node, Sym) else is_head(node)
        if named or _is_summary(node):
            found.setdefault(key(node), node)
    return dict(
        sorted(found.items(), key=lambda item: not isinstance(item[1], t.Div))
    )  # wholes first


def written_out(term: Term, definition: Definition, use: Term) -> Term:
    """Each use like `use` replaced. The body's letters mean what they mean there, bound or not."""
    wanted = key(use)

    def change(node: Term) -> Term | None:
        if isinstance(use, Sym) and use.name not in node.free:
            return node
        if isinstance(node, t.Derivative) and node.var.name == wanted:
            return node
        if type(node) is not type(use) or key(node) != wanted:
            return None
        return definition.at(node.map(lambda c: replaced(c, change)) if is_unknown(node) else node)

    result = replaced(term, change)
    if any(islice(result.walk(), MAX_NODES, None)):
        raise Unreadable(f"written out, it has more than {MAX_NODES} parts")
    return result


def independent_of_variable(*terms: Term) -> str | None:
    """A name that is differentiated in a variable which it is not known to depend on."""
    for derivative in nodes(t.Derivative, *terms):
        if derivative.var.name not in derivative.body.free and derivative.body.free:
            return str(derivative.var)
    return None
