"""Means, variances, probabilities, densities and the evidence."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from symbayes.inference import posteriors
from symbayes.inference.derivation import Derivation, Derived, is_closed
from symbayes.logic.form import Unknown, written
from symbayes.logic.probability import is_discrete
from symbayes.logic.scope import WORK
from symbayes.proofs import moves, reasons
from symbayes.proofs.chain import Chain
from symbayes.proofs.style import Style, readable, size
from symbayes.proofs.writing import formulas, forward, neat, part
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import randoms, rewrite, substitute
from symbayes.terms.tree import Law, Moment, Prob, Random, Sym, Term

LONG = 60  # a formula in closed form larger than this yields to a shorter sum


def derive(model: Derivation, query: Term) -> Derived:
    """Of any formula in probabilities and moments."""
    if isinstance(query, Prob) and (whole := forward(model.joint, query.slots, query.given)):
        if all(
            v.law.family.normalised or v.discrete for v in model.joint.ancestors(randoms(query))
        ):
            return _forward(model, query, whole)
    if shape(query):
        return _of_vector(model, query)
    style, asked = _updated(model, query)
    cited = posteriors.lemmas(model) if asked != query else []
    style.scope.theory.work = 0
    style = replace(style, scope=style.scope.trial())
    result = style(asked)
    conditions = tuple(style.scope.conditions)
    board = model.board.assuming(*(style.condition(c) for c in conditions if asked != query))
    chain = Chain(board, query, lemmas=cited)
    if (
        isinstance(query, Moment)
        and query.kind in ("Var", "Cov")
        and chain.apply(moves.expectation)
    ):
        parts = rewrite(
            chain.current, lambda n: style(_updated(model, n)[1]) if isinstance(n, Moment) else n
        )
        if size(parts) < LONG:
            chain.step("=", neat(parts), reasons.MOMENTS, routine=True)
    elif asked != query or not model.data:
        posteriors.insert_posterior(model, chain)
    elif (ratio := _ratio(model, query)) and size(ratio) < 3 * LONG:
        ratio = formulas(board.scope, ratio)
        if randoms(t.Array(tuple(query.children()))) - model.fitted and len(model.parameters) == 1:
            posteriors.insert_posterior(model, chain)
        if chain.step("=", ratio, reasons.BAYES) and _keeps(ratio, result):
            result = ratio
    chain.conclude(
        "=",
        result,
        reasons.SIMPLIFY if chain.steps else reasons.MOMENTS if cited else reasons.MARGINAL,
    )
    if not is_closed(result) and any(isinstance(node, Prob) for node in result.walk()):
        result = readable(board.judge.checker.explicit(result))
    return model.derived(result, chain.proof(), board, conditions if asked != query else ())


def has_closed_form(model: Derivation, query: Term) -> bool:
    """Found without writing a proof."""
    style, asked = _updated(model, query)
    style.scope.theory.work = WORK * 9 // 10 * (asked == query)
    return bool(shape(query)) or is_closed(written(style.scope.trial().form(asked)))


def _keeps(written_out: Term, simplified: Term) -> bool:
    """Whether the sums and integrals as they stand say more than their normal form."""
    open_before = any(
        isinstance(n, t.Bind) and (n.kind == "integral" or t.INF in n.domain.walk())
        for n in written_out.walk()
    )
    summed = any(isinstance(n, t.Bind) and n.kind == "sum" for n in simplified.walk())
    shorter = size(simplified) <= size(written_out) and not (summed and _sums_unknowns(written_out))
    return not is_closed(simplified) or not (open_before or shorter)


def _sums_unknowns(term: Term) -> bool:
    sums = (node for node in term.walk() if isinstance(node, t.Bind) and node.kind == "sum")
    return any(not any(isinstance(n, t.Index) for n in total.body.walk()) for total in sums)


def _updated(model: Derivation, query: Term) -> tuple[Style, Term]:
    """The same question asked of the posterior as a model, if there is one and it can answer."""
    style, data = model.updated, set(model.data)
    nodes = [node for node in query.walk() if isinstance(node, Prob | Moment)]
    gone = randoms(t.Array(model.data))

    def without_data(node: Term) -> Term:
        if isinstance(node, Prob | Moment):
            return replace(node, given=tuple(c for c in node.given if c not in data))
        return node

    if style and all(data <= set(node.given) for node in nodes):
        asked = rewrite(query, without_data)
        if gone.isdisjoint(randoms(asked)):
            return style, asked
    return model.board.style, query


def _ratio(model: Derivation, query: Term) -> Term | None:
    match query:
        case Prob(slots, given) | Moment("P", slots, given) if _are_masses(model, query):
            top = forward(model.joint, (*slots, *given), ())
        case Moment("P", (event,), given):
            top = forward(model.joint, given, (), f.indicator(event))
        case Moment("E", (weight,), given):
            top = forward(model.joint, given, (), weight)
        case _:
            return None
    bottom = forward(model.joint, given, ())
    return top / bottom if top and bottom else None


def _are_masses(model: Derivation, query: Term) -> bool:
    return (
        isinstance(query, Prob)
        or isinstance(query, Moment)
        and is_discrete(model.joint, query.args[0])
    )


def _forward(model: Derivation, query: Prob, whole: Term) -> Derived:
    """A likelihood, a joint density or the evidence: the model's own factors, summed."""
    board = model.board.assuming()
    chain = Chain(board, query)
    hidden = [v for v in model.parameters if v.name not in randoms(query)]
    if (
        len(hidden) == 1
        and not hidden[0].plates
        and set(query.slots) == set(model.data)
        and not query.given
    ):
        (variable,) = hidden
        slot = t.slot(variable.symbol)
        kind = "sum" if variable.discrete else "integral"
        product = Prob(query.slots, (slot,)) * Prob((slot,))
        chain.step("=", t.Bind(kind, variable.symbol, variable.domain, product), reasons.TOTAL)
        chain.apply(moves.densities)
        if (
            not (variable.discrete or variable.symbol.shape)
            and model.laws
            and not variable.law.family.name.endswith("Normal")
        ):
            chain.apply(moves.constants_out, moves.integrate)
    else:
        _by_product_rule(model, query, chain)
        posteriors.write_out(chain)
    board.scope.theory.work = 0
    result = chain.current
    with suppress(Unknown, Undefined):
        simplified = _by_normalisers(model, query, chain) or board.style(query)
        plain = not any(isinstance(n, t.Bind) and n.kind != "product" for n in whole.walk())
        if result == query or not (plain and is_closed(result) or _keeps(result, simplified)):
            result = simplified
    chain.conclude("=", result, reasons.SIMPLIFY if chain.steps else reasons.DENSITIES)
    if any(isinstance(node, Prob) for node in result.walk()):
        result = readable(board.judge.checker.explicit(result))
    return model.derived(result, chain.proof(), board)


def _by_product_rule(model: Derivation, query: Prob, chain: Chain) -> None:
    """p(x, y) as p(y | x) p(x), where x comes first."""
    names = randoms(query)
    roots = tuple(
        s
        for s in query.slots
        if not any({v.name for v in model.joint.ancestors(randoms(s))} & names - randoms(s))
    )
    if roots and (rest := tuple(slot for slot in query.slots if slot not in roots)):
        product = Prob(rest, (*roots, *query.given)) * Prob(roots, query.given)
        chain.step("=", product, reasons.PRODUCT_RULE)


def _by_normalisers(model: Derivation, query: Prob, chain: Chain) -> Term | None:
    """The evidence is the joint density over the posterior one, wherever they are taken.

    With long parameters that keeps their names; a Gaussian is taken at its mean.
    """
    style, laws = chain.board.style, model.laws
    if (
        not laws
        or query != Prob(model.data)
        or not any(law.free & style.names.keys() for law in laws.values())
    ):
        return None
    truth = chain.board.judge.checker.scope.trial()
    unknowns = [variable.name for variable in model.parameters]
    masses = (moves.normaliser(laws[v.name], v.symbol)[1] for v in model.parameters)
    front, back = part(t.mul(*masses), unknowns, moving=False), t.ONE
    if len(unknowns) == 1 and (law := laws[unknowns[0]]).family.name in (
        "Normal",
        "MultivariateNormal",
    ):
        joint = part(
            formulas(
                style.scope,
                forward(model.joint, (*model.data, t.slot(model.parameters[0].symbol)), ())
                or t.ONE,
            ),
            unknowns,
        )
        if line := moves.one_exponential(chain.board, joint, frozenset()):
            back = substitute(line.term, {unknowns[0]: law.args[0]})
    rest = truth.form(query) / truth.form(front * back)
    chain.lemmas += posteriors.lemmas(model)
    return style.form(style.scope.form(front) * style.scope.form(written(rest))) * back


def _of_vector(model: Derivation, query: Term) -> Derived:
    """The mean or the covariance matrix of a whole vector or matrix, from its law."""
    if not (isinstance(query, Moment) and isinstance(query.args[0], Random)):
        raise Unknown("only a variable's own mean and covariance matrix are derived whole")
    found = posteriors.posterior(model, query.args[0])
    law, x = found.term, Sym("#x", shape(query.args[0]))
    facts = law.family.expectations(law.args, x) if isinstance(law, Law) else {}
    wanted = [x] if query.kind == "E" else [x, x * f.transpose(x)]
    if set(query.given) != set(model.data) or not all(statistic in facts for statistic in wanted):
        raise Unknown(f"{query} has no known formula; ask for one entry at a time")
    mean, conditions = facts[x].value, facts[wanted[-1]].where
    board = model.board.assuming(*conditions)
    value = mean if query.kind == "E" else facts[wanted[-1]].value - mean * f.transpose(mean)
    chain = Chain(board, query, lemmas=[found.proof])
    chain.conclude("=", result := min(board.style(value), value, key=size), reasons.MOMENTS)
    return model.derived(result, chain.proof(), board, (*found.conditions, *conditions))
