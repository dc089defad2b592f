"""Means, variances, probabilities, densities and the evidence."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from symbayes.families.built import MIXTURE
from symbayes.inference import discrete, marginals, mixtures, posteriors, tails
from symbayes.inference.derivation import Derivation
from symbayes.inference.derived import Derived, is_closed
from symbayes.logic.form import Unknown, written
from symbayes.logic.probability import is_discrete
from symbayes.logic.scope import WORK
from symbayes.proofs import moves, reasons
from symbayes.proofs.chain import Chain
from symbayes.proofs.densities import is_gaussian
from symbayes.proofs.neatness import neat
from symbayes.proofs.style import Style, readable, size
from symbayes.proofs.writing import formulas, forward, part
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import randoms, rewrite, substitute
from symbayes.terms.tree import Bind, Law, Moment, Prob, Random, Sym, Term

LONG = 60  # a longer line on the way is left out
LONGEST = 180


def has_closed_form(model: Derivation, query: Term) -> bool:
    """Found without writing a proof, and with little work where the posterior has no laws."""
    style, asked = model.asked_of_posterior(query)
    style.scope.theory.work = WORK * 9 // 10 * (asked == query)
    return bool(shape(query)) or is_closed(written(style.scope.trial().form(asked)))


def derive(model: Derivation, query: Term) -> Derived:
    """Of any formula in probabilities and moments."""
    if shape(query):
        return _of_vector(model, query)
    proper = all(v.proper for v in model.joint.ancestors(randoms(query)))
    if isinstance(query, Prob) and proper and forward(model.joint, query.slots, query.given):
        return _forward(model, query)
    style, asked = model.asked_of_posterior(query)
    style, updated = replace(style, scope=style.scope.trial()), asked != query

    def value(node: Term) -> Term:
        return style(model.asked_of_posterior(node)[1]) if isinstance(node, Moment) else node

    second = isinstance(query, Moment) and query.kind in ("Var", "Cov")
    line = moves.expectation(model.board, query, frozenset()) if second else None
    means = rewrite(line.term, value) if line else query
    # Over one denominator, ratios of long sums would only be longer.
    result = means if line and not updated and _has_ratio_of_sums(means) else style(asked)
    tails.refuse_heavy(style.scope.trial(), result)
    if updated and (parts := _by_parts(style, asked)) and 2 * size(parts) <= 3 * size(result):
        result = parts
    result = style.unfolded(result)
    conditions = tuple(style.scope.conditions) if updated else ()
    board = model.board.assuming(*map(style.condition, conditions))
    chain = Chain(board, query, lemmas=posteriors.lemmas(model, query) if updated else [])
    if chain.offer(line):
        if size(means) < LONG:
            chain.step("=", neat(means), reasons.MOMENTS, routine=True)
    elif updated or not model.data:
        marginals.through_posterior(model, chain)
        if not (chain.steps or model.data) and is_closed(result):
            _over_the_joint(model, chain, query)
    elif (ratio := _ratio(model, query)) and size(ratio) < LONGEST:
        if randoms(query) - model.fitted and len(model.parameters) == 1:
            marginals.through_posterior(model, chain)
        ratio = formulas(board.scope, ratio)
        if chain.step("=", ratio, reasons.BAYES) and _says_more(ratio, result):
            result = ratio
    reason = reasons.SIMPLIFY if chain.steps else reasons.MOMENTS if updated else reasons.MARGINAL
    return _concluded(model, chain, result, reason, conditions)


def _over_the_joint(model: Derivation, chain: Chain, query: Term) -> None:
    """A mean or a probability in several unknowns, as the sum or integral that it is."""
    ratio = _ratio(model, query) if isinstance(query, Moment) and not query.given else None
    if ratio and size(whole := formulas(chain.board.scope, ratio)) < LONG:
        chain.step("=", whole, reasons.TOTAL)


def _has_ratio_of_sums(term: Term) -> bool:
    bottoms = (node.bottom for node in term.walk() if isinstance(node, t.Div))
    return size(term) > LONG and any(isinstance(bottom, Bind) for bottom in bottoms)


def _by_parts(style: Style, asked: Term) -> Term | None:
    """The mean of a sum, or of a mixture, as a sum of means."""
    match asked:
        case Moment("E", (t.Add(parts),), given):
            means = (Moment("E", (part,), given) for part in parts)
            return t.add(*(_by_parts(style, mean) or style(mean) for mean in means))
        case Moment("E", (t.Neg(x),), given):
            return -style(Moment("E", (x,), given))
        case Moment("E", (x,), ()) if joint := style.scope.theory.joint:
            if (variable := joint.variable(x)) and mixtures.is_mixed(variable, joint):
                return mixtures.mean(style, variable)
    return None


def _concluded(
    model: Derivation, chain: Chain, result: Term, reason: str, conditions: tuple[Term, ...] = ()
) -> Derived:
    last = chain.current
    if chain.steps and is_closed(last) and not last.has("product") and size(last) <= size(result):
        result = last  # to simplify would only reorder it
    chain.conclude("=", result, reason)
    if result.has(Prob):  # a table of weights, left as p(x)
        result = readable(chain.board.judge.checker.explicit(result))
    return model.derived(result, chain.proof(), chain.board, conditions)


def _says_more(written_out: Term, simplified: Term) -> bool:
    """Whether sums and integrals as they stand are better than their normal form."""
    if not is_closed(simplified):
        return True
    binders = [node for node in written_out.walk() if isinstance(node, Bind)]
    if any(node.kind == "integral" or node.domain.has("inf") for node in binders):
        return False
    # A sum over an unknown, unlike one over the sample, only gets worse if it stays.
    unknown = any(b.kind == "sum" and t.Index not in map(type, b.body.walk()) for b in binders)
    stays = any(isinstance(node, Bind) and node.kind == "sum" for node in simplified.walk())
    return size(simplified) > size(written_out) or unknown and stays


def _ratio(model: Derivation, query: Term) -> Term | None:
    """The weighted joint density over the evidence."""
    joint = model.joint
    match query:
        case Prob(slots, given):
            top = forward(joint, (*slots, *given), ())
        case Moment("P", (event,), given) if is_discrete(joint, event):
            top = forward(joint, (event, *given), ())
        case Moment("P", (event,), given):
            top = forward(joint, given, (), f.indicator(event))
        case Moment("E", (weight,), given):
            top = forward(joint, given, (), weight)
        case _:
            return None
    bottom = forward(joint, given, ())
    return top / bottom if top and bottom else None


def _forward(model: Derivation, query: Prob) -> Derived:
    """A likelihood, a joint density or the evidence: the model's own factors, summed."""
    board = model.board.assuming()
    chain, evidence = Chain(board, query), query == Prob(model.data)
    if evidence and len(model.parameters) == 1 and not (variable := model.parameters[0]).plates:
        slot, kind = t.slot(variable.symbol), variable.binder
        product = Prob(query.slots, (slot,)) * Prob((slot,))
        chain.step("=", Bind(kind, variable.symbol, variable.domain, product), reasons.TOTAL)
        chain.apply(moves.densities)
        whole = variable.discrete or is_gaussian(variable.law) or variable.law.family is MIXTURE
        if model.laws and not whole:
            chain.apply(moves.constants_out, moves.integrate)
    else:
        _by_product_rule(model, query, chain)
        discrete.write_out(chain)
        if not (is_closed(chain.current) or evidence and _has_names(model)):
            chain.apply(moves.constants_out, moves.integrate)
    result = chain.current
    plain = is_closed(result) and {
        v.name for v in model.joint.ancestors(randoms(query))
    } <= randoms(query)
    with suppress(Unknown, Undefined):
        board.scope.theory.work = 0
        simplified = (
            None if plain else evidence and _by_normalisers(model, chain) or board.style(query)
        )
        if simplified and (result == query or not _says_more(result, simplified)):
            result = simplified
    return _concluded(model, chain, result, reasons.SIMPLIFY if chain.steps else reasons.DENSITIES)


def _by_product_rule(model: Derivation, query: Prob, chain: Chain) -> None:
    """p(x, y) as p(y | x) p(x), where x comes first."""

    def is_first(slot: Term) -> bool:
        before = {variable.name for variable in model.joint.ancestors(randoms(slot))}
        return before.isdisjoint(randoms(t.Array(query.slots)) - randoms(slot))

    first = tuple(filter(is_first, query.slots))
    if first and (rest := tuple(slot for slot in query.slots if slot not in first)):
        product = Prob(rest, (*first, *query.given)) * Prob(first, query.given)
        chain.step("=", product, reasons.PRODUCT_RULE)


def _has_names(model: Derivation) -> bool:
    return any(law.free & model.board.style.names.keys() for law in (model.laws or {}).values())


def _by_normalisers(model: Derivation, chain: Chain) -> Term | None:
    """The evidence is the joint density over the posterior one, wherever they are taken.

    With long parameters that keeps their names; a Gaussian is taken at its mean.
    """
    board, laws = chain.board, model.laws or {}
    if not _has_names(model):
        return None
    masses = (mixtures.mass(laws[v.name], v.symbol) for v in model.parameters)
    front = part(t.mul(*masses), laws, moving=False)
    back: Term = t.ONE
    if len(laws) == 1 and is_gaussian(law := laws[(x := model.parameters[0].symbol).name]):
        joint = forward(model.joint, (*model.data, t.slot(x)), ()) or t.ONE
        if line := moves.one_exponential(
            board, part(formulas(board.scope, joint), laws), frozenset()
        ):
            back = substitute(line.term, {x.name: law.args[0]})
    truth = board.judge.checker.scope.trial()  # it knows what the names stand for
    rest = truth.form(Prob(model.data)) / truth.form(front * back)
    chain.lemmas += posteriors.lemmas(model, t.Array(tuple(Random(name) for name in laws)))
    return board.style(front * written(rest)) * back


def _of_vector(model: Derivation, query: Term) -> Derived:
    """The mean or the covariance matrix of a whole vector or matrix, from its law."""
    if not (isinstance(query, Moment) and isinstance(query.args[0], Random)):
        raise Unknown("only a variable's own mean and covariance matrix are derived whole")
    found = marginals.posterior(model, query.args[0])
    law, x = found.term, Sym("#x", shape(query.args[0]))
    facts = law.family.expectations(law.args, x) if isinstance(law, Law) else {}
    wanted = x if query.kind == "E" else x * f.transpose(x)
    if set(query.given) != set(model.data) or wanted not in facts:
        raise Unknown("ask for one entry at a time")
    mean, fact = facts[x].value, facts[wanted]
    board = model.board.assuming(*fact.where)
    value = mean if wanted == x else fact.value - mean * f.transpose(mean)
    result = min(board.style(value), readable(value), key=size)
    chain = Chain(board, query, lemmas=[found.proof])
    return _concluded(model, chain, result, reasons.MOMENTS, (*found.conditions, *fact.where))
