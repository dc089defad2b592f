"""Sums, products, integrals, derivatives and dots, and how far each reaches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from lark import Token, Tree

from symbayes.notes.page.tokens import Unreadable
from symbayes.notes.reading.names import (
    bare,
    is_letter,
    items,
    lifted,
    name_of,
    scripts,
    spell,
    square_of,
)
from symbayes.terms import tree as t
from symbayes.terms.substitution import fresh, rewrite, substitute
from symbayes.terms.tree import Sym, Term

if TYPE_CHECKING:
    from symbayes.notes.reading.resolve import Resolver

# The size of a sample, until the whole link shows what it is.
SIZE = t.Const("size")
SAMPLE = t.Range(t.ONE, SIZE)


class Factor(NamedTuple):
    term: Term | None  # None for dots
    joint: str  # the `*` or `/` before it, if any
    head: Tree


def applied(resolver: Resolver, head: Tree, rest: list[Any]) -> list[Any] | None:
    """If `head` is an operator: its term, then the factors past its reach. Takes from `rest`."""
    core, below, above = scripts(head)
    if core.data == "big":
        if core.children[0] == "integral":
            return [_integral(resolver, below, above, rest)]
        return _repeated(resolver, head, rest)
    if head.data == "over" and (found := derivative(resolver, head, rest)):
        return [found]
    return None


def variable(resolver: Resolver, tree: Any) -> Sym:
    square = square_of(tree)
    name = square or name_of(tree)
    found = resolver.symbol(name, squared=bool(square)) if name else None
    if not isinstance(found, Sym):
        raise Unreadable(f"{spell(tree)[:40]} is not a plain variable")
    return found


def _is(part: Any, kind: str) -> bool:
    return isinstance(part, Tree) and spell(scripts(part)[0]) == kind


def _differential(parts: Sequence[Any], place: int) -> bool:
    following = parts[place + 1] if place + 1 < len(parts) else None
    named = isinstance(following, Tree) and bool(name_of(following) or square_of(following))
    return is_letter(parts[place], "d") and named


def _lowered(parts: Sequence[Any]) -> list[Any]:
    """With a differential that stands above a bar, as in dx/x, put after its fraction."""
    found: list[Any] = []
    for part in parts:
        match part:
            case Tree("over", ["fraction" as kind, above, below]) if "d" not in spell(below)[:1]:
                top = bare(above).children if bare(above).data == "product" else []
                if len(top) >= 2 and _differential(top, len(top) - 2):
                    left = Tree("product", top[:-2] or [Tree("number", ["1"])])
                    found += [Tree("over", [kind, left, below]), *top[-2:]]
                    continue
        found.append(part)
    return found


def _integral(resolver: Resolver, below: Any, above: Any, rest: list[Any]) -> Term:
    depth, rest[:] = 1, _lowered(rest)
    for place, part in enumerate(rest):
        depth += _is(part, "integral") - _differential(rest, place)
        if not depth:
            break
    else:
        raise Unreadable("an integral does not name its variable")
    var = variable(resolver, rest[place + 1])
    inside, rest[:] = rest[:place], rest[place + 2 :]
    if not inside:  # the differential comes first
        inside, rest[:] = rest[:], []
    while inside and isinstance(inside[-1], Token):
        inside.pop()
    body = resolver.product(resolver.factors(inside)) if inside else t.ONE
    if below and above:
        low = below.children[-1] if below.data == "comparison" else below
        domain: Term = t.Range(resolver.value(low), resolver.value(above))
    elif below and bare(below).data == "bracket" and len(items(bare(below).children[1])) == 2:
        domain = t.Range(*map(resolver.value, items(bare(below).children[1])))
    elif above or below and not _whole_space(below):
        raise Unreadable("an integral is over a region that is not known")
    else:
        domain = t.ANYWHERE
    return t.Bind("integral", var, domain, body)


def _whole_space(tree: Tree) -> bool:
    if tree.data == "comparison" and tree.children[1] == "in":
        tree = tree.children[2]
    name = name_of(tree) or square_of(tree)
    return bool(name) and str(name) not in ("A", "B", "C", "D", "I", "Theta_0", "Theta_1")


def integrands(parts: Sequence[Any]) -> list[Any]:
    """The terms of a sum, with those between an integral sign and its differential bracketed."""
    result, rest = [], list(parts)
    while rest:
        part = rest.pop(0)
        own = _lowered(part.children) if isinstance(part, Tree) else []
        signs = [place for place, factor in enumerate(own) if _is(factor, "integral")]
        if signs and not any(_differential(own, place) for place in range(len(own))):
            for count, later in enumerate(rest):
                last = later.children if isinstance(later, Tree) else []
                if len(last) > 2 and _differential(last, len(last) - 2) and own[signs[-1] + 1 :]:
                    first = Tree("product", own[signs[-1] + 1 :])
                    body = Tree("terms", [first, *rest[:count], Tree("product", last[:-2])])
                    part = Tree("product", [*own[: signs[-1] + 1], body, *last[-2:]])
                    del rest[: count + 1]
                    break
        result.append(part)
    return result


def _index(below: Any) -> str:
    return spell(below.children[0] if below.data == "comparison" else below) if below else "i"


def _repeated(resolver: Resolver, head: Tree, rest: list[Any]) -> list[Any]:
    core, below, above = scripts(head)
    kind = str(core.children[0])
    # The next sum or product over the same index ends this one.
    same = (
        place
        for place, part in enumerate(rest)
        if place and (_is(part, "sum") or _is(part, "product"))
        if _index(scripts(part)[1]) == _index(below)
    )
    end = next(same, len(rest))
    while end and isinstance(rest[end - 1], Token):
        end -= 1
    factors, rest[:] = resolver.factors(rest[:end]), rest[end:]
    var, domain = _limits(resolver, below, above)
    if var is None:
        var, factors = _unstated_index(factors)
    reach = _reach(resolver, kind, var.name, factors, head)
    body = resolver.product(factors[:reach])
    indexes = any(var in node.indices for node in body.walk() if isinstance(node, t.Index))
    partition = body.has(t.Prob) and var.name in "ijk" and not _stands(var, body)
    if not indexes and var.name in body.free and (domain == SAMPLE or partition):
        domain = t.ANYWHERE  # over the values of a variable
    return [t.Bind(kind, var, domain, body), *factors[reach:]]


def _stands(var: Sym, term: Term) -> bool:
    """Whether the variable stands outside probabilities."""
    return (
        term == var
        or not isinstance(term, t.Prob)
        and any(_stands(var, c) for c in term.children())
    )


def _limits(resolver: Resolver, below: Any, above: Any) -> tuple[Sym | None, Term]:
    high = resolver.value(above) if above else SIZE
    match bare(below):
        case None:
            return None, t.Range(t.ONE, high)
        case Tree("number", _):
            return None, t.Range(resolver.value(below), high)
        case Tree("comparison", [var, "=", low]):
            return variable(resolver, var), t.Range(resolver.value(low), high)
        case Tree("comparison", [var, ">=", low]) if not above:
            return variable(resolver, var), t.Range(resolver.value(low), t.INF)
        case Tree("comparison", [low, "<=", var, "<=", end]):
            return variable(resolver, var), t.Range(resolver.value(low), resolver.value(end))
        case Tree("comparison", [var, "in", Tree("product", [Tree("bracket", [r"\{", inner, _])])]):
            return variable(resolver, var), t.Array(tuple(map(resolver.value, items(inner))))
        case Tree("comparison", [var, "in", _]) if _whole_space(below) and spell(var) not in "ij":
            return variable(resolver, var), SAMPLE
    return variable(resolver, below), t.Range(t.ONE, high)


def _unstated_index(factors: list[Factor]) -> tuple[Sym, list[Factor]]:
    """A sum without an index runs over the sample, even if it is written as just x."""
    free = frozenset().union(*(factor.term.free for factor in factors if factor.term))
    if index := next((name for name in "ij" if name in free), None):
        return Sym(index), factors
    i = Sym("i")
    if not (samples := {name: Sym(name, (SIZE,)).at(i) for name in free & {"x", "y"}}):
        raise Unreadable("a sum or a product does not show its index")
    return i, [one._replace(term=one.term and substitute(one.term, samples)) for one in factors]


def _reach(resolver: Resolver, kind: str, index: str, factors: list[Factor], head: Tree) -> int:
    """How many factors belong to the operator. For a sum it makes no difference to the value."""
    frees = [factor.term.free if factor.term else frozenset() for factor in factors]
    last = max((place for place, free in enumerate(frees, 1) if index in free), default=1)
    if kind == "sum":
        return last
    stop = next(
        (p for p in range(last, len(factors)) if isinstance(factors[p].term, t.Prob)), len(factors)
    )
    ends = [stop]
    for place in range(last, stop):
        bracketed = place == 1 and factors[0].head.data == "bracket"
        new = not frees[place] <= frozenset().union(*frees[:place])
        if factors[place].joint != "/" and (bracketed or new or factors[place].joint):
            ends.append(place)
    if len(ends) == 1:
        return ends[0]
    options = {f"a product that ends after {end} factor{'s' * (end > 1)}": end for end in ends[:3]}
    return options[resolver.choose(f"product at {id(head)}", *options)]


def extreme(resolver: Resolver, kind: str, below: Tree, rest: list[Any]) -> Term | None:
    """The largest or smallest entry of a sample. Takes the next factor from `rest`."""
    first, *_, last = items(below) * 2
    if spell(first) not in ("i", "j", "i=1", "j=1") or not rest or isinstance(rest[0], Token):
        return None
    high = SIZE if last is first else resolver.value(last)
    return t.Bind(kind, Sym(spell(first)[0]), t.Range(t.ONE, high), resolver.value(rest.pop(0)))


def derivative(resolver: Resolver, fraction: Tree, rest: Any) -> Term | None:
    """d/dx applied to `rest`, which it empties, or df/dx; None for any other fraction."""
    match fraction.children:
        case ["fraction", Tree("product", [sign, *top]), Tree("product", [under, *bottom])]:
            core, _, order = scripts(sign)
        case _:
            return None
    if not (is_letter(core, "d", "partial") and under == core and bottom):
        return None
    if order is None and len(bottom) == 1:
        variables = bottom
    elif order and spell(order) == "2" and len(bottom) == 3 and bottom[1] == core:
        variables = bottom[::2]
    elif order and spell(order) in "234" and len(bottom) == 1 and bottom[0].data in ("sup", "sub"):
        variables = [lifted(bottom[0]).children[0]] * int(spell(order))
    else:
        raise Unreadable("a derivative is written in an unknown way")
    body = resolver.product(resolver.factors(top or rest))
    if not top:
        rest.clear()
    for tree in variables:
        var = variable(resolver, tree)
        body = t.Derivative(body, var, var)
    return body


def between(resolver: Resolver, bracket: Tree, below: Tree, above: Tree) -> Term:
    """[F(x)] from a to b. As the integral of F', it needs no limit at an end."""
    body = resolver.value(bracket)
    if bracket.children[0] == "(" and spell(below) in (
        "i=1",
        "j=1",
        "k=1",
    ):  # an array, by its entries
        return t.Bind("function", Sym(spell(below)[0]), t.Range(t.ONE, resolver.value(above)), body)
    if below.data == "comparison":
        var, below = variable(resolver, below.children[0]), below.children[-1]
    else:
        named = sorted(body.free & resolver.chain.differentials) or sorted(body.free & {"x"})
        if len(named) != 1:
            raise Unreadable("a bracket with limits does not show its variable")
        var = Sym(named[0])
    above = above.children[-1] if above.data == "comparison" else above
    ends = t.Range(resolver.value(below), resolver.value(above))
    if t.INF in (ends.high, -ends.low):
        return t.Bind("integral", var, ends, t.Derivative(body, var, var))
    high, low = (substitute(body, {var.name: end}) for end in (ends.high, ends.low))
    return t.Add((high, t.Neg(low)))


def at(resolver: Resolver, bracket: Tree, script: Tree) -> Term:
    """[f(x)] at x = a, or an entry of a bracketed array."""
    match script:
        case Tree("comparison", [var, "=", value]):
            name = variable(resolver, var).name
            return substitute(resolver.value(bracket), {name: resolver.value(value)})
    if not resolver.document.declared:
        raise Unreadable("a bracket has a subscript")
    return t.Index(resolver.value(bracket), tuple(map(resolver.value, items(script))))


def undotted(terms: Sequence[Term | None], kind: str) -> list[Term]:
    """x_1, x_2, ..., x_n as one sum or product. None stands for the dots."""
    if None not in terms:
        return [term for term in terms if term]
    place = terms.index(None)
    before, after = ([x for x in part if x] for part in (terms[:place], terms[place + 1 :]))
    index = Sym(fresh("i", frozenset().union(*(term.free for term in before + after))))
    for width in (2, 1) if kind == "product" else (1,):
        ends = {
            name.rpartition("_")[2] for term in after[:width] for name in term.free if "_" in name
        }
        for end in sorted(ends):
            pattern = [_general(term, end, index) for term in after[:width]]
            for shown in (3, 2, 1):
                start = len(before) - shown * width
                firsts = [
                    _general(term, str(count // width + 1), index)
                    for count, term in enumerate(before[start:])
                ]
                size = t.term(int(end)) if end.isdigit() else Sym(end)
                if start >= 0 and firsts == pattern * shown and end.isalnum():
                    whole = t.Bind(kind, index, t.Range(t.ONE, size), t.mul(*pattern))
                    return [*before[:start], whole, *after[width:]]
    raise Unreadable("dots stand for what is left out")


def _general(term: Term, subscript: str, index: Sym) -> Term:
    def entry(node: Term) -> Term:
        if isinstance(node, Sym | t.Random) and node.name.endswith(f"_{subscript}"):
            return type(node)(node.name.rpartition("_")[0], (SIZE,)).at(index)
        return node

    return rewrite(term, entry)


def with_derivatives(parts: Sequence[Any]) -> Sequence[Any]:
    """df/dx as the fraction that it stands for."""
    if "/" in parts and is_letter(scripts(parts[0])[0], "d", "partial"):
        place = parts.index("/")
        if place and parts[place + 1 : place + 2] == [scripts(parts[0])[0]] and parts[place + 2 :]:
            halves = (
                Tree("product", list(parts[:place])),
                Tree("product", list(parts[place + 1 : place + 3])),
            )
            return [Tree("over", ["fraction", *halves]), *parts[place + 3 :]]
    return parts
