"""A model with a whole sample integrated out, which quadrature could not take entry by entry."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from symbayes.families.built import EXACT
from symbayes.inference import marginals
from symbayes.inference.derivation import Derivation
from symbayes.language.model import Declaration, Stated
from symbayes.language.values import known
from symbayes.logic import plates
from symbayes.logic.form import Unknown
from symbayes.terms import tree as t
from symbayes.terms.claim import Verdict
from symbayes.terms.evaluate import Undefined, evaluate, holds
from symbayes.terms.family import Joint, Variable
from symbayes.terms.loops import closed
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import randoms, replaced, substitute
from symbayes.terms.tree import Law, Random, Sym, Term

STATISTIC = Sym("the statistic")


def collapsed(model: Declaration, query: Term) -> tuple[Declaration, Term]:
    """Without the groups' own parameters, as in the eight schools, but for those it names.

    Each group is a conjugate pair, derived once. Its datum then has its marginal law, and its
    parameter its law given the datum.
    """
    for latent in model.unknowns:
        if len(latent.plates) == len(latent.symbol.shape) == 1 and not latent.discrete:
            rest = _in_variables(model, query)
            entries = _entries(model, latent, rest)
            for entry, symbol in entries:
                rest = replaced(rest, entry, Random(symbol.name))
            if smaller := _without(model, latent, entries, randoms(rest)):
                return collapsed(smaller, rest)
    return model, query


def _in_variables(model: Declaration, query: Term) -> Term:
    """With the formulas of derived quantities, but for those that are data."""
    derived = {name: model.joint.derived[name] for name in model.derived}
    return replace(model.joint, derived=derived).underived(query)


def _entries(model: Declaration, sample: Variable, query: Term) -> tuple[tuple[t.Index, Sym], ...]:
    """Those that a query names by number, each with a name of its own."""
    whole, (size,) = Random(sample.name, sample.symbol.shape), sample.symbol.shape
    places = range(1, int(evaluate(size, model.values)) + 1) if known(size, model.values) else ()
    nodes = (node for node in query.walk() if isinstance(node, t.Index) and node.base == whole)
    return tuple(
        (node, Sym(str(node)))
        for node in dict.fromkeys(nodes)
        if isinstance(place := node.indices[0], t.Num) and place.value in places
    )


@lru_cache(maxsize=16)  # so that the questions about one model share their integrals
def _without(
    model: Declaration,
    latent: Variable,
    entries: tuple[tuple[t.Index, Sym], ...],
    named: frozenset[str],
) -> Declaration | None:
    joint = model.joint
    named |= randoms(t.Array(model.data))
    linked = joint.ancestors(named)
    formulas = t.Array(tuple(joint.derived.get(name, t.ONE) for name in named))
    match [v for v in linked if latent.name in v.law.free]:
        case [seen] if seen.name in model.observed and seen.symbol.shape == latent.symbol.shape:
            pass
        case _:
            return None
    if latent.name in named | formulas.free or not (laws := _pair(model, latent, seen)):
        return None
    index = seen.plates[0][0].name
    variables = {v.name: v for v in linked if v != latent} | {seen.name: replace(seen, law=laws[0])}
    for entry, symbol in entries:
        own = substitute(laws[1], {index: entry.indices[0]})
        assert isinstance(own, Law)
        variables[symbol.name] = Variable(symbol, own, line=latent.line)
    symbols = {**model.symbols, **{symbol.name: symbol for _, symbol in entries}}
    return replace(model, joint=Joint(variables, joint.derived), symbols=symbols)


def _pair(model: Declaration, latent: Variable, seen: Variable) -> tuple[Law, Law] | None:
    """The law of a group's datum, and that of its parameter given the datum, if both are proved."""
    if len(seen.plates) != 1:
        return None
    ((i, _),), ((j, _),) = seen.plates, latent.plates
    both = t.Array((substitute(latent.law, {j.name: i}), seen.law, latent.symbol.at(i), seen.entry))
    back: dict[str, Term] = {}

    def plain(term: Term) -> Term:
        """With a symbol for each entry of this group, and for each sum over all the groups."""
        own = isinstance(term, t.Index) and isinstance(term.base, Sym) and term.indices == (i,)
        common = isinstance(term, t.Bind) and term.free.isdisjoint((i.name, latent.name))
        if own or common and not shape(term):
            back[str(term)] = term
            return Sym(str(term))
        return term if isinstance(term, t.Bind) else term.map(plain)

    prior, likelihood, theta, y = plain(both).children()
    assert isinstance(prior, Law) and isinstance(likelihood, Law)
    assert isinstance(theta, Sym) and isinstance(y, Sym)
    if {i.name, latent.name} & (prior.free | likelihood.free):
        return None
    joint = Joint({theta.name: Variable(theta, prior), y.name: Variable(y, likelihood)})
    symbols = {**model.symbols, **{name: Sym(name) for name in back}}

    def met(condition: Term) -> bool:
        test = closed("all", seen.loops, substitute(condition, back))
        return known(test, model.values) and holds(test, model.values)

    constants = (Sym(name) for name in back if name not in joint.variables)
    signs, laws = tuple(Stated(x > 0, None) for x in constants if met(x > 0)), []
    for x, observed in ((y, ()), (theta, (y.name,))):
        with suppress(Unknown, Undefined):
            pair = Derivation(Declaration(joint, symbols, observed, assumptions=signs))
            found = marginals.posterior(pair, Random(x.name))
            sure = found.proof.verdict == Verdict.PROVED and not found.doubts
            if sure and all(met(found.unfolded(condition)) for condition in found.conditions):
                laws.append(substitute(found.spelt_out, back))
    match laws:
        case [Law() as marginal, Law() as conditional]:
            return marginal, conditional
    return None


def summarised(model: Declaration, query: Term) -> tuple[Declaration, Term]:
    """With one variable for the sum or an extreme of a sample, if nothing else of it is used."""
    joint, data = model.joint, t.Array(model.data)
    plain = _in_variables(model, query)
    linked = joint.ancestors(randoms(plain) | randoms(data))
    used = t.Array((*(v.law for v in linked), joint.formula(data))).free
    for sample in (v for v in linked if v.plates and v.name not in used):
        some = sample.symbol.shape[0] >= 1
        found = plates.statistic(sample, plain, STATISTIC)
        if not (found and known(some, model.values) and holds(some, model.values)):
            continue
        x = Sym(f"{found[0]}({sample.name})")
        if law := _law_of(sample, found[0], x):
            asked = replaced(found[1], STATISTIC, Random(x.name))
            variables = {v.name: v for v in linked if v != sample} | {x.name: Variable(x, law)}
            smaller = replace(model, joint=Joint(variables, joint.derived))
            return summarised(replace(smaller, symbols={**model.symbols, x.name: x}), asked)
    return model, query


def _law_of(sample: Variable, kind: str, x: Sym) -> Law | None:
    law, (count,) = sample.law, sample.symbol.shape
    if kind == "sum":
        return law.family.total(law.args, count)
    density = law.family.extreme(law.args, kind, count, x)
    return EXACT(t.Bind("function", x, sample.domain, density)) if density else None
