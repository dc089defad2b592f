"""What stands in the brackets of p(...), P(...) and E[...]."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

from lark import Tree

from symbayes.notes.page.tokens import Unreadable
from symbayes.notes.reading.letters import outside_chances, replaced
from symbayes.notes.reading.names import (
    INDICES,
    Name,
    bare,
    is_letter,
    name_of,
    root,
    spell,
    square_of,
)
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.substitution import realised, rewrite
from symbayes.terms.tree import Random, Sym, Term

if TYPE_CHECKING:
    from symbayes.notes.reading.resolve import Resolver

MAX_EVENTS = 12  # joined in one probability

# An event as a signed sum of conjunctions: not A is 1 - A, and A or B is A + B - AB.
Event = Counter[tuple[Term, ...]]


def chance(resolver: Resolver, name: Name, parts: list[list[Tree]]) -> Term | None:
    """A probability or a density, if that is what this call is."""
    letter, chain, document = name.letter, resolver.chain, resolver.document
    if letter not in ("p", "P", "pi", "xi", "f", "g", "h") or name.accents or name.marks:
        return None
    first = parts[0]
    if name.below:
        # f_X(x) and p_theta(theta) name their variable; any other subscript is another density.
        variable = resolver.canonical(Name(name.below[0]))
        if len(name.below) == len(first) == len(parts) == 1 and name.below[0] in document.capitals:
            return t.Prob((t.equal(Random(str(variable)), resolver.value(first[0])),))
        named = "".join(spell(item) for part in parts for item in part)
        if "".join(name.below).replace("|", "").lower() not in (
            named.lower(),
            spell(first[0]).lower(),
        ):
            return None
    simple = all(_is_variable(item) for item in first)
    if letter in "fgh" and len(parts) == 1:
        known = (
            letter in document.barred
            or letter == "f"
            and spell(first[0]).upper() in document.capitals
        )
        if not (simple and known) or "p" in chain.called and letter not in chain.barred:
            return None
    elif (
        len(parts) == 1
        and not simple
        and (letter != "P" or len(first) == 1 and _is_value(first[0]))
    ):
        return None
    return probability(resolver, parts, events=letter == "P" and "∝" not in chain.operators)


def _is_variable(item: Tree) -> bool:
    return bool(name_of(item) or square_of(item)) or bare(item).data in (
        "comparison",
        "dots",
        "meet",
    )


def _is_value(item: Tree) -> bool:
    return bare(item).data in ("terms", "number", "over")


def probability(resolver: Resolver, parts: list[list[Tree]], events: bool) -> Term:
    event = _all(resolver, parts[0], events)
    given = _all(resolver, [item for part in parts[1:] for item in part], events)
    if list(given.values()) == [1]:
        return _signed(event, next(iter(given)))
    return t.Div(_signed(_both(event, given), ()), _signed(given, ()))


def _signed(event: Event, given: tuple[Term, ...]) -> Term:
    def one(slots: tuple[Term, ...]) -> Term:
        # With a variable at its own value, as in p(t, u > c), it is a density and no chance.
        if all(map(is_slot, slots)) or any(map(_at_its_value, slots)):
            return t.Prob(slots, given) if slots else t.ONE
        return t.Moment("P", (f.both(*slots),), given)

    return t.add(*(one(s) * n if n > 0 else -(one(s) * -n) for s, n in event.items() if n))


def is_slot(term: Term) -> bool:
    return isinstance(term, t.Rel) and term.op == "==" and isinstance(owner(term.left), Random)


def _at_its_value(term: Term) -> bool:
    return isinstance(term, t.Rel) and is_slot(term) and realised(term.left) == term.right


def owner(entry: Term) -> Term:
    return entry.base if isinstance(entry, t.Index) else entry


def _both(first: Event, second: Event) -> Event:
    if len(first) * len(second) > MAX_EVENTS:
        raise Unreadable("an event has too many cases")
    result: Event = Counter()
    for (one, m), (other, n) in product(first.items(), second.items()):
        result[tuple(dict.fromkeys(one + other))] += m * n
    return result


def _not(event: Event) -> Event:
    result: Event = Counter({(): 1})
    result.subtract(event)
    return Counter({slots: count for slots, count in result.items() if count})


def _all(resolver: Resolver, listed: Sequence[Tree], events: bool) -> Event:
    result: Event = Counter({(): 1})
    for item in _gathered(listed):
        result = _both(result, _event(resolver, item, events))
    return result


def _gathered(listed: Sequence[Tree]) -> Iterator[Tree]:
    """The items, with y_1, ..., y_n and Y_1 = y_1, ..., Y_n = y_n as the whole sample y."""
    names = [name_of(i.children[-1] if i.data == "comparison" else i) for i in listed]
    dots = next((place for place, item in enumerate(listed) if spell(item) == "..."), None)
    if dots is None:
        yield from listed
        return
    last = names[dots + 1] if dots + 1 < len(names) else None
    start = dots
    while start and last and (name := names[start - 1]) and name.letter == last.letter:
        start -= 1
    if not last or start == dots or len(last.below) != 1:
        raise Unreadable("dots stand for what is left out")
    whole = last.below[0] in ("n", "N") or last.below[0].isdigit()
    sample = Tree("letter", [last.letter])
    yield from listed[:start]
    yield sample if whole else Tree("sub", [sample, Tree("word", [f"1:{last.below[0]}"])])
    yield from _gathered(listed[dots + 2 :])


def operands(resolver: Resolver, listed: Sequence[Tree]) -> Iterator[Term]:
    return map(resolver.value, _gathered(listed))


def _event(resolver: Resolver, tree: Any, events: bool) -> Event:
    match bare(tree):
        case Tree("meet", parts):
            return _all(resolver, parts, events)
        case Tree("union", parts):
            result: Event = Counter({(): 1})
            for part in parts:
                result = _both(result, _not(_event(resolver, part, events)))
            return _not(result)
        case Tree("bracket", [_, inner, _]) if not square_of(tree):
            return _event(resolver, inner, events)
        case Tree("product", [sign, inner]) if is_letter(sign, "not") or spell(sign) == "not ":
            return _not(_event(resolver, inner, events))
        case Tree("sup", [inner, power]) if spell(power) in ("c", "C"):
            return _not(_event(resolver, inner, events))
        case Tree("accent", ["bar", inner]) | Tree("mark", [inner, "'"]) if events:
            if (name := name_of(inner)) and _is_event(resolver, name):
                return _not(_event(resolver, inner, events))
        case Tree("product", parts) if events and all(
            (name := name_of(part)) and _is_event(resolver, name) for part in parts
        ):
            return _all(resolver, parts, events)
    return Counter({_slots(resolver, tree, events): 1})


def _is_event(resolver: Resolver, name: Name) -> bool:
    if (
        name.letter[1:].isalpha()
        or name.letter in "XYZ"
        or name.letter in resolver.document.capitals
    ):
        return False
    taken = resolver.chain.bound | resolver.chain.differentials
    taken |= resolver.document.declared
    return name.letter[0].isupper() and str(name) not in taken and not name.bold


def _is_part(resolver: Resolver, name: Name) -> bool:
    """Whether A_i, beside a sum, is one part of a partition and not one entry of a sample."""
    chain = resolver.chain
    summed = "sum" in chain.operators and "product" not in chain.operators
    indexed = len(name.below) == 1 and name.below[0] in {*INDICES, "k", *chain.bound}
    return summed and indexed and name.letter not in "xyXY" and not resolver.document.declared


def _slots(resolver: Resolver, tree: Tree, events: bool) -> tuple[Term, ...]:
    match bare(tree):
        case Tree("comparison", [left, "=", right]):
            variable = _variable(resolver, left) if name_of(left) or square_of(left) else None
            value = resolver.value(right)
            return (t.equal(_random(variable or Sym(f"({spell(left)})")), value),)
        case Tree("comparison", _):
            with resolver.averaging(tree):
                condition = resolver.condition(tree)
            return tuple(condition.children()) if isinstance(condition, t.Call) else (condition,)
    name, chain = name_of(tree), resolver.chain
    if name and _is_part(resolver, name):
        return (t.equal(Random(name.letter), Sym(name.below[0])),)
    if name and name.marks == "'" and str(name) in chain.bound | chain.differentials:
        return (t.equal(Random(str(name._replace(marks=""))), Sym(str(name))),)
    if name and events and _is_event(resolver, name):
        return (t.equal(Random(str(name)), 1),)
    if name or square_of(tree):
        value = _variable(resolver, tree)
        return (t.equal(_random(value), value),)
    words = [bare(part) for part in tree.children if isinstance(part, Tree)]
    if words[1:] and all(map(name_of, words)) and any(word.data == "word" for word in words):
        return (t.equal(Random(spell(tree)), 1),)
    raise Unreadable(f"{spell(tree)[:40]} is not a variable or an event")


def _variable(resolver: Resolver, tree: Tree) -> Term:
    square = square_of(tree)
    name = square or name_of(tree)
    assert name
    if square and str(square) not in resolver.document.squares:
        return Sym(square.squared)
    found = resolver.symbol(name, squared=True)
    return Sym(str(name)) if isinstance(found, t.Const) else found


def _random(value: Term) -> Term:
    if isinstance(value, t.Index):
        return t.Index(_random(value.base), value.indices)
    assert isinstance(value, Sym | Random)
    return Random(value.name, value.shape)


def moment(resolver: Resolver, kind: str, parts: list[list[Tree]]) -> Term:
    """Its arguments hold symbols: `randomised` turns those that vary into variables."""
    given = _all(resolver, [item for part in parts[1:] for item in part], events=False)
    with resolver.averaging(*parts[0]):
        args = tuple(map(resolver.value, parts[0]))
    if any(isinstance(arg, t.Prob) or arg.has(t.Law) for arg in args):
        raise Unreadable("the mean of a density, and not of a variable")
    if list(given.values()) != [1] or len(args) != 1 + (kind == "Cov"):
        raise Unreadable(f"{kind} is written in an unknown way")
    if kind == "mode":
        return t.Call(
            "mode", (*args, *(slot.right for slot in next(iter(given)) if isinstance(slot, t.Rel)))
        )
    found = t.Moment("Var" if kind == "sd" else kind, args, next(iter(given)))
    return f.sqrt(found) if kind == "sd" else found


def randomised(term: Term, variables: frozenset[str]) -> Term:
    """`term` with these names, under a moment or in an event, as the variables themselves."""

    def inside(part: Term) -> Term:
        # Beside a capital that is already a variable, a small letter is a value.
        told = any(isinstance(node, Random) for node in outside_chances(part).walk())

        def vary(node: Term) -> Term | None:
            if isinstance(node, Sym) and node.name in variables:
                return node if told and len(root(node.name)) == 1 else Random(node.name, node.shape)
            return node if isinstance(node, t.Prob | t.Moment) else None

        return part if is_slot(part) else replaced(part, vary)

    def change(node: Term) -> Term:
        if isinstance(node, t.Moment):
            args = (
                f.both(*map(inside, a.children())) if _is_and(a) else inside(a) for a in node.args
            )
            return t.Moment(node.kind, tuple(args), tuple(map(inside, node.given)))
        if isinstance(node, t.Prob):
            return t.Prob(tuple(map(inside, node.slots)), tuple(map(inside, node.given)))
        return node

    return rewrite(term, change)


def _is_and(term: Term) -> bool:
    return isinstance(term, t.Call) and term.name == "and"
