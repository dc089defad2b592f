"""What statisticians leave unsaid: the domain of each letter, and the limits of an integral."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from symbayes.notes.page.tokens import Unreadable
from symbayes.notes.reading.fitting import counts
from symbayes.notes.reading.letters import bound, is_unknown, letters, nodes
from symbayes.notes.reading.matrices import covariances
from symbayes.notes.reading.names import root
from symbayes.proofs.hypotheses import for_all
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import fresh, rewrite
from symbayes.terms.tree import Sym, Term

POSITIVE = frozenset(("sigma", "tau", "lambda", "kappa", "nu", "n", "N"))
# Positive where they shape a density.
SHAPES = frozenset(("a", "b", "alpha", "beta", "r", "s", "k"))
SHARES = frozenset(("theta", "pi", "p", "q", "w", "phi", "x", "u", "t", "z"))
UNIT, HALF_LINE = t.Range(t.ZERO, t.ONE), t.Range(t.ZERO, t.INF)


def domains(terms: Sequence[Term], settled: frozenset[str] = frozenset()) -> list[Term]:
    """The conventional hypotheses on the free letters, but for those that are `settled`."""
    found = [*counts(terms), *covariances(*terms)]
    for node in nodes(Term, *terms):
        found += _implied(node)
    free = letters(*terms)
    closed = (for_all(condition, free) for condition in found)
    kept = (c for c in closed if c and c.free <= free and c.free and not c.free <= settled)
    return list(dict.fromkeys(kept))


def _atoms(term: Term) -> list[Term]:
    """The numbers that have a name: symbols and entries."""
    if isinstance(term, Sym | t.Index):
        return [] if shape(term) else [term]
    return (
        []
        if isinstance(term, t.Prob | t.Moment)
        else [a for c in term.children() for a in _atoms(c)]
    )


def _letter(atom: Term) -> str:
    symbol = atom.base if isinstance(atom, t.Index) else atom
    return root(symbol.name) if isinstance(symbol, Sym) else ""


def _count(term: Term) -> list[Term]:
    return [f.integer(term), term >= 0] if _atoms(term) == [term] else []


def _positive_base(base: Term) -> Iterator[Term]:
    match base:
        case Sym() | t.Index() if not shape(base):
            yield base > 0
        case t.Add((t.Num(1), t.Neg(Sym() | t.Index() as share))) if _letter(share) in SHARES:
            yield from (share > 0, share < 1)
        case t.Add((t.Num(1), t.Neg(t.Pow(Sym("rho") as rho, t.Num(2))))):
            yield from (rho > -1, rho < 1)
        case t.Div(top, bottom):
            yield from (c for part in (top, bottom) for c in _positive_base(part))
        case t.Mul(parts):
            yield from (c for part in parts for c in _positive_base(part))


def _implied(node: Term) -> Iterator[Term]:
    match node:
        case Sym(name, ()) if root(name) in POSITIVE or name.startswith("p("):
            yield node > 0
        case t.Index() if _letter(node) in POSITIVE and not shape(node):
            yield node > 0
        case t.Bind("integral", _, _, body):
            yield from (atom > 0 for atom in _atoms(body) if _letter(atom) in SHAPES)
        case t.Pow(base, exponent) if exponent.free or exponent.has(t.Div):
            yield from _positive_base(base)
        case t.Call("log" | "sqrt", (inner,)):
            yield from _positive_base(inner)
        case t.Call("gamma" | "beta" | "digamma" | "trigamma", args):
            for atom in _atoms(t.Array(args)):
                yield atom > 0 if _letter(atom) in SHAPES or atom in args else atom >= 0
        case t.Call("factorial", (inner,)):
            yield from (condition for atom in _atoms(inner) for condition in _count(atom))
            yield inner >= 0
        case t.Call("binomial", (top, bottom)):
            yield from (*_count(top), *_count(bottom), bottom <= top)
        case t.Law(family, args):
            yield from family.conditions(args)
        case t.Density(t.Law(family, args), point):
            yield from family.support(args, point)


def all_positive(
    terms: Sequence[Term], hypotheses: Sequence[Term], settled: frozenset[str]
) -> list[Term]:
    """The narrowest domain that the writer may have had in mind."""
    found: list[Term] = []
    free = letters(*terms)
    for symbol in dict.fromkeys(nodes(Sym, *terms)):
        if symbol.name in free - settled and len(symbol.shape) < 2:
            i = Sym(fresh("i", free))
            found.append(
                f.every(i, 1, symbol.shape[0], symbol.at(i) > 0) if symbol.shape else symbol > 0
            )
    for node in nodes(t.Add, *terms):
        match node.terms:
            case (t.Num(1), t.Neg(Sym(name, ()) as share)) if name in free - settled:
                found.append(share < 1)
    return [condition for condition in dict.fromkeys(found) if condition not in hypotheses]


def with_limits(
    terms: Sequence[Term], supports: Mapping[str, Term], laws: bool
) -> tuple[list[Term], bool]:
    """Unstated limits filled in, and whether any was guessed.

    For the `laws` of probability, the ends of a whole space are left out instead.
    """
    guessed = False

    def change(node: Term) -> Term:
        nonlocal guessed
        if not isinstance(node, t.Bind) or node.kind not in ("sum", "integral", "product"):
            return node
        kind, var, domain, body = node.fields
        if laws and body.has(t.Prob):
            whole = domain in (UNIT, HALF_LINE, t.LINE)
            whole &= domain == t.LINE or supports.get(var.name, domain) == domain
            return t.Bind(kind, var, t.ANYWHERE, body) if whole else node
        if domain != t.ANYWHERE:
            return node
        own = (d.law.family.domain(d.law.args) for d in nodes(t.Density, body) if d.point == var)
        of = (
            s.left.name
            for s in nodes(t.Rel, body)
            if s.right == var and isinstance(s.left, t.Random)
        )
        domain = next(own, None) or supports.get(next(of, var.name))
        if domain is None and any(
            is_unknown(call) and var in call.args for call in nodes(t.Call, body)
        ):
            guessed = True
            return node  # what holds for any function holds for any limits
        if domain is None:
            if kind != "integral" or var.shape or var.name in letters(*terms):
                raise Unreadable(f"the limits of {var} are not stated")
            guessed, domain = True, _guess(var, body)
        return t.Bind(kind, var, domain, body)

    return [rewrite(term, change) if bound(term) else term for term in terms], guessed


def _guess(var: Sym, body: Term) -> Term:
    implied = {condition for node in body.walk() for condition in _implied(node)}
    if (var < 1) in implied or t.Add((t.ONE, t.Neg(var))) in body.walk():
        return UNIT
    return HALF_LINE if (var > 0) in implied else t.LINE
