"""Updating in two batches gives, in either order, what one update on all the data gives."""

from __future__ import annotations

from dataclasses import replace

from symbayes.errors import ModelError
from symbayes.inference import marginals
from symbayes.inference.derivation import Derivation
from symbayes.inference.derived import Derived
from symbayes.language.model import Declaration, Stated
from symbayes.proofs import moves, reasons
from symbayes.proofs.chain import Board, Chain
from symbayes.proofs.writing import formulas, part
from symbayes.terms import tree as t
from symbayes.terms.family import Joint, Variable
from symbayes.terms.substitution import fresh, substitute
from symbayes.terms.tree import Law, Prob, Sym, Term


def sequential(model: Derivation, quantity: Term) -> Derived:
    variable = model.parameter(quantity, "sequential")
    observed, pooled = model.model.observed, dict[str, Term]()
    if model.model.censored or not set(observed) <= model.joint.variables.keys():
        raise ModelError("sequential needs data that are observed directly")
    whole = model
    if len(observed) == 1:
        twice, pooled = _in_two_batches(model.model, model.parameters)
        whole = Derivation(twice)
    first, *second = whole.model.observed
    final = marginals.posterior(whole, quantity)
    names, x = dict(final.names), variable.symbol
    board = Board.of(whole.hypotheses, whole.joint, names, whole.order)
    start = Prob((t.slot(x),), whole.data)
    chain = Chain(board, start, frozenset([x.name]))
    for earlier, later in (((first,), second), (second, (first,))):
        old, new = (
            tuple(t.slot(whole.model.symbols[n]) for n in batch) for batch in (earlier, later)
        )
        partial = marginals.posterior(
            Derivation(replace(whole.model, observed=tuple(earlier))), quantity
        )
        # With other unknowns, the first batch also informs the second one's likelihood.
        given = (t.slot(x), *(old if len(whole.parameters) > 1 else ()))
        likelihood, prior = Prob(new, given), Prob((t.slot(x),), old)
        law = board.style(partial.spelt_out) if isinstance(partial.term, Law) else None
        if law:
            chain.restart(prior).conclude("~", law, reasons.RECOGNISE)
        chain.restart(start).conclude("∝", likelihood * prior, reasons.UPDATE)
        if isinstance(law, Law) and isinstance(final.term, Law):
            if len(whole.parameters) == 1 and (
                line := moves.densities(board, likelihood, chain.variables)
            ):
                both = line.term * formulas(board.scope, t.Density(law, x))
                chain.step("∝", part(both, [x.name]), reasons.DENSITIES)
            nested = _updated_again(whole, quantity, tuple(later), law)
            if not (nested and chain.restart(start).step("~", nested, reasons.RECOGNISE)):
                chain.restart(start).conclude("~", final.term, reasons.RECOGNISE)
    if isinstance(final.term, Law):
        once = marginals.posterior(model, quantity).spelt_out
        if not (
            pooled and chain.restart(start).step("~", substitute(once, pooled), reasons.POOLED)
        ):
            chain.restart(start).conclude("~", final.term, reasons.POOLED)
    return whole.derived(
        chain.current if isinstance(final.term, Law) else final.term, chain.proof(), board
    )


def _updated_again(
    model: Derivation, quantity: Term, batch: tuple[str, ...], prior: Law
) -> Term | None:
    """The law after one batch, with the other batch's posterior written in as its prior."""
    own = model.parameter(quantity, "sequential").law
    if own.family is not prior.family or not all(isinstance(arg, Sym) for arg in own.args):
        return None
    alone = marginals.posterior(Derivation(replace(model.model, observed=batch)), quantity)
    grouped = (t.Bracket(arg) if isinstance(arg, t.Add) else arg for arg in prior.args)
    values = {
        arg.name: new for arg, new in zip(own.args, grouped, strict=True) if isinstance(arg, Sym)
    }
    return None if alone.spelt_out != alone.term else substitute(alone.term, values)


def _in_two_batches(
    model: Declaration, parameters: list[Variable]
) -> tuple[Declaration, dict[str, Term]]:
    """The model with its data, their size and their covariates twice; and their totals."""
    (name,) = model.observed
    data = model.joint.variables[name]
    shared = frozenset().union(*(variable.factor.free for variable in parameters))
    sizes = frozenset().union(*(size.free for _, size in data.plates))
    counts = {
        c.args[0].name
        for c in data.law.family.conditions(data.law.args)
        if isinstance(c, t.Call) and c.name == "integer" and isinstance(c.args[0], Sym)
    }
    own = [
        n
        for n in sorted(data.factor.free - shared)
        if n in {name, *sizes, *counts} or any(s.free & sizes for s in model.symbols[n].shape)
    ]
    symbols, batches = dict(model.symbols), []
    for number in (1, 2):
        labels = {n: fresh(f"{n}{'' if '_' in n else '_'}{number}", symbols) for n in own}
        resized = {n: Sym(labels[n]) for n in sizes & labels.keys()}
        batch = {
            n: Sym(labels[n], tuple(substitute(s, resized) for s in symbols[n].shape)) for n in own
        }
        symbols |= {symbol.name: symbol for symbol in batch.values()}
        batches.append(batch)
    copies = [data.with_values(batch) for batch in batches]
    variables = {v.name: v for v in (*parameters, *copies)}
    stated = (
        Stated(substitute(s.condition, batch), s.line)
        for s in model.assumptions
        for batch in batches
    )
    twice = Declaration(
        Joint(variables),
        symbols,
        tuple(copy.name for copy in copies),
        assumptions=tuple(dict.fromkeys(stated)),
    )
    totals: dict[str, Term] = {n: t.Bracket(batches[0][n] + batches[1][n]) for n in own}
    return twice, {} if data.plates else totals
