"""Integrating a whole sample out, entry by entry."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import TYPE_CHECKING

from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.family import Variable, inside
from symbayes.terms.substitution import fresh, realised, replaced, substitute
from symbayes.terms.tree import Bind, Range, Sym, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope


def integrated(
    scope: Scope, variable: Variable, kind: str, domain: Term, factors: list[Term]
) -> Term:
    """The entries of a sample go out one by one, if each factor is a product over them."""
    sample = variable.symbol
    taken = {node.name for factor in factors for node in factor.walk() if isinstance(node, Sym)}
    indices = [Sym(fresh(f"j{place}", taken)) for place in range(len(variable.plates))]
    y = Sym(fresh("#entry", taken), sample.shape[len(indices) :])
    shares = [_share(factor, variable, indices, y) for factor in factors]
    if not any(shares):  # no density is left to take entry by entry
        return Bind(kind, sample, t.VECTORS, t.Mul(tuple(factors)))
    loose = [factor for factor, share in zip(factors, shares, strict=True) if share is None]
    entries = [*dict.fromkeys(e for part in loose for e in _entries(part, sample, len(indices)))]
    body = t.Mul(tuple(share for share in shares if share is not None))
    domain = substitute(
        domain, {old.name: new for (old, _), new in zip(variable.plates, indices, strict=True)}
    )
    whole: Term = Bind(kind, y, domain, body)
    for index, (_, size) in reversed(list(zip(indices, variable.plates, strict=True))):
        whole = f.product(index, 1, size, whole)
    places = [entry.indices for entry in entries if isinstance(entry, t.Index)]
    if sample in entries or not all(_apart(scope, *pair) for pair in combinations(places, 2)):
        if by_one := _by_statistic(scope, variable, domain, factors):
            return by_one
        return Bind(kind, sample, t.VECTORS, t.Mul(tuple(factors)))
    # An entry that the other factors use is averaged under its own share of the product.
    picked: Term = t.Mul(tuple(loose))
    for number, place in enumerate(places):
        for p, (_, size) in zip(place, variable.plates, strict=True):
            scope.require(f.both(*inside(p, Range(t.ONE, size), True)))
        z = Sym(fresh(f"#entry{number}", taken), y.shape)
        at = {i.name: p for i, p in zip(indices, place, strict=True)} | {y.name: z}
        own, ends = substitute(body, at), substitute(domain, at)
        picked = replaced(picked, sample.at(*place), z)
        picked = Bind(kind, z, ends, own * picked) / Bind(kind, z, ends, own)
    return t.Mul((whole, picked))


def _by_statistic(scope: Scope, variable: Variable, hull: Term, factors: list[Term]) -> Term | None:
    """Where all else uses only the sum of a sample, or one of its extremes, the total over that."""
    rest, law, x = list(factors), variable.law, Sym("#statistic")
    if variable.factor not in rest or not law.family.normalised:
        return None
    rest.remove(variable.factor)
    others = t.Mul(tuple(rest))
    if x.name in others.free or not (found := statistic(variable, others, x)):
        return None
    (kind, body), (count,) = found, variable.symbol.shape
    if not scope.decide(count >= 1):
        return None
    if kind != "sum":
        density = law.family.extreme(law.args, kind, count, x)
    elif total := law.family.total(law.args, count):
        density, hull = t.Density(total, x), total.family.domain(total.args)
    else:
        return None
    if density:
        scope.theory.axioms[f"{law.family.name}: {kind} of a sample"] = None
    return density and Bind(variable.binder, x, hull, density * body)


def statistic(sample: Variable, term: Term, x: Term) -> tuple[str, Term] | None:
    """If a term uses like values only by their "sum", "max" or "min": that, and the term in x."""
    if len(sample.symbol.shape) != 1 or not sample.plates:
        return None
    ((index, whole),) = sample.loops
    kinds: set[str] = set()

    def named(node: Term) -> Term:
        match node:
            case Bind("sum" | "max" | "min" as kind, i, ends, t.Index(base, (j,))) if i == j:
                if realised(base) == sample.symbol and ends == whole:
                    kinds.add(kind)
                    return x
        rebinds = isinstance(node, Bind | t.Derivative) and node.var.name in whole.free
        return node if rebinds else node.map(named)

    body = named(term)
    alone = len(kinds) == 1 and sample.name not in realised(body).free
    return (min(kinds), body) if alone and index.name not in sample.law.free else None


def factorises(variable: Variable, factors: Iterable[Term]) -> bool:
    """Whether the factors leave the entries of a sample independent of one another."""
    indices, y = [Sym(f"#j{place}") for place in range(len(variable.plates))], Sym("#entry")
    loose = (factor for factor in factors if not _share(factor, variable, indices, y))
    used = (set(_entries(factor, variable.symbol, len(indices))) for factor in loose)
    return all(len(entries) == 1 and variable.symbol not in entries for entries in used)


def _apart(scope: Scope, one: tuple[Term, ...], other: tuple[Term, ...]) -> bool:
    differences = (t.Rel("!=", a, b) for a, b in zip(one, other, strict=True))
    return bool(scope.decide(f.either(*differences)))


def _entries(term: Term, sample: Sym, rank: int) -> Iterator[Term]:
    """Where a sample is used: by entry, or whole."""
    if isinstance(term, t.Index) and term.base == sample and len(term.indices) >= rank:
        yield sample.at(*term.indices[:rank]) if len(term.indices) == rank else sample
        for index in term.indices:
            yield from (sample for _ in _entries(index, sample, rank))
    elif term == sample:
        yield sample
    else:
        bound = term.var.name if isinstance(term, Bind | t.Derivative) else None
        for child in term.children():
            yield from (sample if bound in e.free else e for e in _entries(child, sample, rank))


def _share(factor: Term, variable: Variable, indices: list[Sym], y: Sym) -> Term | None:
    """The part of a product over plates that has one given entry of a sample, there written y."""
    loops: list[Bind] = []
    body = factor
    while isinstance(body := _as_product(body), Bind) and body.kind == "product":
        loops.append(body)
        body = body.body
    entries = set(_entries(body, variable.symbol, len(indices)))
    bound = {loop.var.name for loop in loops}
    entry = entries.pop() if len(entries) == 1 else None
    if not loops or not isinstance(entry, t.Index):
        return None
    if len(bound) < len(loops) or any(
        loop.domain.free & (bound | {variable.name}) for loop in loops
    ):
        return None
    body = replaced(body, entry, y)
    values: dict[str, Term] = {}
    tests = []
    for place, index, (_, size) in zip(entry.indices, indices, variable.plates, strict=True):
        own = next((x for x in loops if x.var == place and x.domain == Range(t.ONE, size)), None)
        if own is not None:
            loops.remove(own)
            values[own.var.name] = index
        else:
            tests.append(t.equal(place, index))
    body = f.choose(f.both(*tests), body, 1) if tests else body
    for loop in reversed(loops):
        body = Bind("product", loop.var, loop.domain, body)
    return substitute(body, values)


def _as_product(term: Term) -> Term:
    match term:
        case t.Call("indicator", (Bind("all", var, domain, test),)):
            return Bind("product", var, domain, f.indicator(test))
        case t.Call("indicator", (t.Rel(">" | ">=" as op, above, below),)):
            match above, below:
                case _, Bind("max", var, domain, body) if var.name not in above.free:
                    return Bind("product", var, domain, f.indicator(t.Rel(op, above, body)))
                case Bind("min", var, domain, body), _ if var.name not in below.free:
                    return Bind("product", var, domain, f.indicator(t.Rel(op, body, below)))
    return term
