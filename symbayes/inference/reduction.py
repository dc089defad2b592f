"""A smaller model for quadrature, in which what a query names has the same posterior."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from symbayes.inference.case import Case
from symbayes.inference.collapsing import collapsed, summarised
from symbayes.inference.distributions import law_of
from symbayes.language.model import Declaration
from symbayes.language.values import known
from symbayes.logic import plates
from symbayes.terms import tree as t
from symbayes.terms.evaluate import evaluate, fold
from symbayes.terms.family import Joint, Variable
from symbayes.terms.substitution import randoms, rewrite
from symbayes.terms.tree import Law, Moment, Prob, Random, Sym, Term


def reduced(case: Case, query: Term) -> tuple[Declaration, Term]:
    """The same question of a smaller model, if there is one."""
    from symbayes.numeric.questions import by_entry

    model, query = case.model, _numbered(case.model, query)
    match query:
        case t.Call("quantile" | "mode" | "hdi", (x, *_)) if law := law_of(case, x):
            return _asked_alone(model, query, {x: law})
    if _is_large(model, query) and (bare := _without_data(model, query)):
        quantities = list(dict.fromkeys(_quantities(model.joint, bare)))
        if _independent(model, quantities):
            laws = {x: law for x in quantities if (law := law_of(case, x)) and not law.has(t.Bind)}
            if len(laws) == len(quantities):
                return _asked_alone(model, bare, laws)
    return collapsed(*summarised(model, by_entry(model, query)))


def _numbered(model: Declaration, term: Term) -> Term:
    """So that x[J], x[1 + 1] and x[2.0] are seen to be one entry."""
    match term:
        case t.Bind():
            return term
        case t.Index(base, places) if all(
            known(k, model.values) and not randoms(k) for k in places
        ):
            return base.at(*(t.term(evaluate(k, model.values)) for k in places))
    return term.map(partial(_numbered, model))


def _asked_alone(
    model: Declaration, query: Term, laws: Mapping[Term, Law]
) -> tuple[Declaration, Term]:
    """Of a model that has nothing but these quantities, each with its law."""
    symbols = {x: Sym(str(x), law.family.shape(law.args)) for x, law in laws.items()}
    joint = Joint({s.name: Variable(s, laws[x]) for x, s in symbols.items()})

    def renamed(node: Term) -> Term:
        return Random(str(node), symbols[node].shape) if node in laws else node.map(renamed)

    smaller = Declaration(joint, {s.name: s for s in symbols.values()})
    return smaller, fold(renamed(query), model.values)


def _is_large(model: Declaration, query: Term) -> bool:
    """Whether it is slow as it stands: of three continuous unknowns, or of a whole array."""
    linked = model.joint.ancestors(randoms(t.Array((query, *model.data))))
    hidden = [v for v in linked if not (v.discrete or v.name in model.observed)]
    return bool(model.data) and (len(hidden) > 2 or any(v.symbol.shape for v in hidden))


def _without_data(model: Declaration, query: Term) -> Term | None:
    """In the variables themselves. None unless it is about the posterior and nothing more."""
    joint, averages = model.joint, (Moment, Prob)
    if isinstance(query, t.Call) and query.name in ("rbur", "bound"):
        return None
    if any(node.given != model.data for node in query.walk() if isinstance(node, averages)):
        return None
    bare = rewrite(query, lambda x: replace(x, given=()) if isinstance(x, averages) else x)
    bare = joint.underived(bare)
    return bare if randoms(bare).isdisjoint(model.observed) else None


def _quantities(joint: Joint, term: Term) -> Iterator[Term]:
    """Whole variables, and the entries of samples."""
    match term:
        case t.Index(Random(name), places) if len(joint.variables[name].plates) == len(places):
            yield term if all(isinstance(place, t.Num) for place in places) else term.base
        case Random():
            yield term
        case _:
            yield from (x for child in term.children() for x in _quantities(joint, child))


def _independent(model: Declaration, quantities: list[Term]) -> bool:
    """They share no unknown, or are entries of the one sample on which their data depend."""
    for group in model.joint.independent((*model.data, *quantities)):
        if len(own := [x for x in group if x in quantities]) > 1:
            linked = model.joint.ancestors(randoms(t.Array(group)))
            sample, *others = (v for v in linked if v.name not in model.observed)
            factors = (v.factor for v in linked if sample.name in v.factor.free)
            seen = model.joint.formula(t.Array(model.data)).free
            if others or sample.name in seen or not all(isinstance(x, t.Index) for x in own):
                return False
            if not plates.factorises(sample, factors):
                return False
    return True
