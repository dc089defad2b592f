"""Putting terms in the place of symbols, without capturing bound variables."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from itertools import count

from symbayes.terms.memory import recent
from symbayes.terms.tree import Bind, Derivative, Index, Random, Sym, Term


def fresh(name: str, taken: Collection[str]) -> str:
    """`name`, with as many primes as it needs to be new."""
    return next(new for primes in count() if (new := name + "'" * primes) not in taken)


def substitute(term: Term, values: Mapping[str, Term]) -> Term:
    """`term` with each free symbol that `values` names replaced, all at once."""
    if term.free.isdisjoint(values):
        return term
    match term:
        case Sym(name) if name in values:
            return values[name]
        case Index(base, indices):
            return _entry(substitute(base, values), [substitute(i, values) for i in indices])
        case Bind(kind, var, domain, body):
            var, body = _under(var, body, values)
            return Bind(kind, var, substitute(domain, values), body)
        case Derivative(body, var, at):
            var, body = _under(var, body, values)
            return Derivative(body, var, substitute(at, values))
    return term.map(lambda child: substitute(child, values))


def _entry(base: Term, indices: list[Term]) -> Term:
    """An array that is given by a formula for its entries is applied to the indices."""
    if indices and isinstance(base, Bind) and base.kind == "function":
        return _entry(substitute(base.body, {base.var.name: indices[0]}), indices[1:])
    return base.at(*indices)


def _under(var: Sym, body: Term, values: Mapping[str, Term]) -> tuple[Sym, Term]:
    inner = {name: values[name] for name in body.free if name in values and name != var.name}
    incoming = frozenset().union(*(value.free for value in inner.values()))
    name = fresh(var.name, incoming | body.free) if var.name in incoming else var.name
    renamed = Sym(name, tuple(substitute(size, values) for size in var.shape))
    return renamed, substitute(body, inner if renamed == var else inner | {var.name: renamed})


def rewrite(term: Term, change: Callable[[Term], Term]) -> Term:
    """`change` applied to every node, children first. It does not mind binders."""
    return change(term.map(lambda child: rewrite(child, change)))


def spelt_out(term: Term, names: Mapping[str, Term]) -> Term:
    """With each name replaced by its meaning, which may use the names before it."""
    for name in reversed(list(names)):
        term = substitute(term, {name: names[name]})
    return term


def captured(term: Term, names: Mapping[str, Term]) -> Term:
    """With a name written out wherever a binder holds a symbol of its meaning.

    If mu is 2x, a reader takes the integral of mu over x for that of 2x.
    """
    if term.free.isdisjoint(names) or not term.has(Bind, Derivative):
        return term
    term = term.map(lambda child: captured(child, names))
    if not isinstance(term, Bind | Derivative):
        return term
    others = {name: meaning for name, meaning in names.items() if name != term.var.name}
    meanings = {name: others[name] for name in term.body.free & others.keys()}
    for _ in others:
        meanings = {name: substitute(meaning, others) for name, meaning in meanings.items()}
    moving = {name: meaning for name, meaning in meanings.items() if term.var.name in meaning.free}
    return replace(term, body=substitute(term.body, moving))


def replaced(term: Term, old: Term, new: Term, under_binders: bool = True) -> Term:
    """With each `old` replaced; unless `under_binders`, not where one of its symbols is bound."""
    if term == old:
        return new
    if (
        not under_binders
        and isinstance(term, Bind | Derivative)
        and term.var.name in old.free | new.free
    ):
        return term
    return term.map(lambda child: replaced(child, old, new, under_binders))


@recent
def randoms(term: Term) -> frozenset[str]:
    own = [term.name] if isinstance(term, Random) else []
    return frozenset(own).union(*[randoms(c) for c in term.children() if c.has(Random)])


def realised(term: Term) -> Term:
    """`term` with each random variable turned into the symbol for its value."""
    return rewrite(term, lambda t: Sym(t.name, t.shape) if isinstance(t, Random) else t)
