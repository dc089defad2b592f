"""The posterior of any quantity: a parameter, a prediction, or a function of the unknowns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from symbayes.families.declaration import Declared
from symbayes.families.discrete import BERNOULLI
from symbayes.families.multivariate import MULTIVARIATE_NORMAL
from symbayes.inference import discrete, posteriors
from symbayes.inference.derivation import Derivation
from symbayes.inference.derived import Derived, is_closed
from symbayes.logic import elimination
from symbayes.logic.form import Unknown, written
from symbayes.logic.probability import is_discrete
from symbayes.proofs import moves, reasons
from symbayes.proofs.chain import Board, Chain, Line, Move
from symbayes.proofs.densities import find_law, is_gaussian
from symbayes.proofs.neatness import neat
from symbayes.proofs.proof import Reason
from symbayes.proofs.style import Style, size
from symbayes.proofs.writing import formulas, forward
from symbayes.terms import tree as t
from symbayes.terms.claim import Verdict
from symbayes.terms.family import Variable, inside
from symbayes.terms.functions import both, integer
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import fresh, randoms, realised, replaced, substitute
from symbayes.terms.tree import Bind, Law, Moment, Prob, Random, Sym, Term

LONG = 30  # a longer density is worth simplifying


def posterior(model: Derivation, quantity: Term) -> Derived:
    """The term is a `Law` where it has a name; otherwise the density, or its kernel."""
    variable = model.joint.variable(quantity)
    if variable and variable.plates:
        raise Unknown(f"{quantity} is a sample; ask for one entry, such as {quantity}[1]")
    if variable is None or variable not in model.parameters:
        return _marginal(model, quantity)
    if model.laws is None:
        namer = model.namer()
        law = model.law(namer, variable, model.data)
        if law is None and variable.discrete:
            return discrete.posterior(model, variable)
        return posteriors.by_kernel(model, model.board_of(namer), variable, model.data, law)
    if not model.laws[variable.name].free.isdisjoint(v.name for v in model.parameters):
        return _marginal(model, quantity)
    found = posteriors.in_turn(model, variable)
    # The unknowns that were integrated out of it have their laws given it.
    later = (v for v in reversed(model.parameters) if variable.name in model.laws[v.name].free)
    cited = tuple(posteriors.in_turn(model, other).proof for other in later)
    return replace(found, proof=replace(found.proof, lemmas=cited))


def may_have_law(model: Derivation, quantity: Term) -> bool:
    """A quick look, which spares the proof for a posterior that has no name."""
    if model.laws is not None:
        return True
    variable = model.joint.variable(quantity)
    if variable is None or variable not in model.parameters:
        return isinstance(quantity, t.Index) and all(v.plates for v in model.parameters)
    several = len(model.parameters) > 1 and not variable.plates
    return several and model.law(model.namer(), variable, model.data) is not None


def _marginal(model: Derivation, quantity: Term) -> Derived:
    """From the posterior taken as a model, if it has laws; else from the joint density."""
    x = realised(quantity)
    x = x if isinstance(x, Sym) else Sym(fresh("t", model.model.symbols), shape(quantity))
    start = Prob((t.equal(quantity, x),), model.data)
    style, asked = model.asked_of_posterior(start)
    assert isinstance(asked, Prob)
    style = replace(style, scope=style.scope.trial())
    domain = _domain(model, style, quantity)
    counts, made = is_discrete(model.joint, quantity), model.joint.variable(quantity) is None
    function = made and not counts
    bounds = inside(x, domain, counts) if made and (function or domain != t.LINE) else ()
    form = style.scope.assuming(bounds).form(asked)
    law = _law(model, style, asked, domain) if is_closed(written(form)) else None
    conditions = tuple(style.scope.conditions)
    board = model.board.assuming(*bounds, *map(style.condition, conditions))
    chain = Chain(board, start, frozenset([x.name]), lemmas=posteriors.lemmas(model, start))
    through_posterior(model, chain)
    if not chain.steps and (variable := model.joint.variable(quantity)):
        _over_parameters(model, chain, variable)
    if not (chain.steps or model.data or function):
        discrete.write_out(chain)
    reason = (
        reasons.SIMPLIFY if chain.steps and not chain.current.has(t.Density) else reasons.MARGINAL
    )
    if reason == reasons.SIMPLIFY and isinstance(chain.current, Bind) and law:
        reason = reasons.SUM if chain.current.kind == "sum" else reasons.INTEGRATE
    if function and not isinstance(quantity, t.Index):
        reason = reasons.CHANGE
    elif not chain.steps and len(model.joint.ancestors(randoms(quantity))) == 1:
        reason = reasons.DENSITIES
    total = chain.current
    if isinstance(total, Bind) and total.kind == "sum" and size(written(form)) > 4 * LONG:
        return model.derived(total, chain.proof(), board, conditions)  # it says more as a sum
    result = law and _recognised(chain, start, law, style.form(form), reason)
    if result is None:
        chain.conclude("=", result := style.form(form), reason)
    return model.derived(result, chain.proof(), board, conditions)


def _recognised(chain: Chain, start: Prob, law: Law, plain: Term, reason: str) -> Term | None:
    """Ends the chain with the law; None if that is wrong, as where its values have gaps."""
    *_, x = start.slots[0].children()
    density = formulas(chain.board.scope, t.Density(law, x))
    if size(density) > LONG and 3 * size(plain) < 2 * size(density):
        density = plain
    wordy = chain.current.has(t.Density) and size(density) > 3 * LONG  # the law says it better
    if not (wordy or is_closed(chain.current) and size(chain.current) <= size(density) + 4):
        chain.step("=", density, reason)
    chain.restart(start).conclude("~", law, reason if wordy else reasons.RECOGNISE)
    if chain.steps[-1].judgement.verdict != Verdict.REFUTED:
        return law
    chain.steps.pop()
    chain.restart(start)
    return None


def _domain(model: Derivation, style: Style, quantity: Term) -> Term:
    """Of a function of the unknowns, it tells whether it is positive and whether it is below 1."""
    if variable := model.joint.variable(quantity):
        return elimination.hull(variable, set(model.joint.variables))
    if shape(quantity):
        return t.VECTORS
    value = model.joint.formula(quantity)
    if is_discrete(model.joint, quantity):
        counts = style.scope.trial().decide(both(integer(value), value >= 0))
        return t.Range(t.ZERO, t.INF) if counts else t.LINE
    if not style.scope.trial().decide(value > 0):
        return t.LINE
    return t.Range(t.ZERO, t.ONE if style.scope.trial().decide(value < 1) else t.INF)


def _law(model: Derivation, style: Style, asked: Prob, domain: Term) -> Law | None:
    quantity, x = asked.slots[0].children()
    assert isinstance(x, Sym)
    own, counts = model.joint.variable(quantity), is_discrete(model.joint, quantity)
    if (
        own
        and not model.data
        and own.law.family.normalised
        and not own.law.free & model.joint.variables.keys()
    ):
        return own.law
    if counts and domain == t.Range(t.ZERO, t.ONE):
        return BERNOULLI(style(Prob((t.equal(quantity, 1),), asked.given)))
    value = model.joint.formula(quantity)
    first = next((v.law.family for v in model.model.unknowns if v.name in value.free), None)
    first = own.law.family if own else first
    whole = own or not counts or style.scope.trial().decide(integer(value))
    listed = isinstance(domain, t.Array) or not whole
    match (
        None if listed else find_law(style.scope, x, domain, counts, style.scope.form(asked), first)
    ):
        case (Law() as law, t.ZERO) if x.shape and is_gaussian(law):
            # Its kernel gives an inverse of inverses; its moments give the sum that books have.
            return MULTIVARIATE_NORMAL(
                *(style(Moment(k, (quantity,), asked.given)) for k in ("E", "Var"))
            )
        case (Law() as law, t.ZERO):
            return law.family(*map(style.unfolded, style.law(law).args))
    return None


def through_posterior(model: Derivation, chain: Chain) -> None:
    """Where one scalar unknown carries the question, the integral over it, step by step."""
    line = chain.propose(moves.expectation)
    if not (line and isinstance(total := line.term, Bind)) or total.var.shape:
        return
    x, board = total.var, chain.board
    law = (
        (model.laws or {}).get(x.name)
        if x.name in model.fitted
        else model.joint.variables[x.name].law
    )
    hidden = {variable.name for variable in model.model.unknowns}
    if not (law and isinstance(law.family, Declared) and law.free.isdisjoint(hidden)):
        law = None
    if law is None and total.kind == "integral" or not chain.offer(line):
        return

    def plain(factor: Term) -> Term:
        if isinstance(factor, Prob):
            return formulas(board.scope, forward(model.joint, factor.slots, factor.given) or factor)
        return board.style(factor) if isinstance(factor, Moment) else factor

    *weights, density = t.factors(total.body)
    weight = t.mul(*map(plain, weights))
    chain.step("=", replace(total, body=weight * density), reasons.DENSITIES, routine=True)
    if law and total.kind == "integral":
        body = weight * neat(law.family.density(law.args, x))
        reason = reasons.POSTERIOR if model.data else reasons.DENSITIES
        inserted = chain.step("=", Bind("integral", x, law.family.domain(law.args), body), reason)
        if inserted and not (is_gaussian(law) or body.has("indicator")):
            chain.apply(moves.constants_out, moves.integrate)


def _over_parameters(model: Derivation, chain: Chain, variable: Variable) -> None:
    """A law given the parameters, averaged over their posteriors, each given those before it."""
    laws = {variable.name: variable.law, **(model.laws or {})}
    unknowns, needed = {v.name for v in model.model.unknowns}, [variable]
    for each in reversed(model.parameters):
        needed += [each] * (
            each.name in laws and any(each.name in laws[v.name].free for v in needed)
        )
    open_names = unknowns.intersection(t.Array(tuple(laws[v.name] for v in needed)).free)
    over = needed[1:]
    if not over or open_names != {v.name for v in over}:
        return

    def conditional(v: Variable) -> Term:
        others = reversed(list(model.joint.variables.values()))
        parents = (t.slot(u.symbol) for u in others if u.name in laws[v.name].free)
        data = model.data if v in model.parameters else ()
        return Prob((t.slot(v.symbol),), (*(s for s in parents if s not in data), *data))

    def averaged(factors: Iterable[Term]) -> Term:
        body = t.mul(*factors)
        for v in over:
            body = Bind(v.binder, v.symbol, v.domain, body)
        return body

    if not chain.step("=", averaged(map(conditional, needed)), reasons.TOTAL):
        return
    named, own = averaged(t.Density(laws[v.name], v.symbol) for v in needed), laws[variable.name]
    if over[1:] or any(v.symbol.shape for v in needed) or is_gaussian(laws[over[0].name]):
        chain.step("=", named, reasons.POSTERIOR)
    elif chain.step("=", formulas(chain.board.scope, named), reasons.POSTERIOR):
        # Under a name of its own, the distance from the centre is not multiplied out.
        gap, z = variable.symbol - own.args[0], Sym(fresh("z", named.free | unknowns))
        for move in (moves.constants_out, moves.integrate):
            if line := move(chain.board, replaced(chain.current, gap, z), chain.variables):
                chain.offer(replace(line, term=substitute(line.term, {z.name: gap})))


def inserting(model: Derivation) -> Move:
    """The move that writes a posterior density out, where it has a law."""

    def propose(board: Board, term: Term, names: frozenset[str]) -> Line | None:
        for node in term.walk():
            match node:
                case Prob((t.Rel("==", Random() as name, x),), given) if {*given} == {*model.data}:
                    found = posterior(model, name)
                    if isinstance(law := found.spelt_out, Law):
                        law = board.style.law(law) if law != found.term else law
                        new = replaced(term, node, law.family.density(law.args, x))
                        return Line("=", neat(new), Reason(reasons.POSTERIOR))
        return None

    return moves.move(propose)
