"""The relative belief updating ratio R(x, x0) = Z_x / Z_x0, and why the prior of x cancels."""

from __future__ import annotations

from dataclasses import replace

from symbayes.families.built import KERNEL
from symbayes.inference.derivation import Derivation
from symbayes.inference.derived import Derived, is_closed
from symbayes.logic.form import Unknown, written
from symbayes.proofs import moves, reasons
from symbayes.proofs.abstract import MOST_VARIABLES
from symbayes.proofs.chain import Board, Chain
from symbayes.proofs.hypotheses import supports
from symbayes.proofs.neatness import neat
from symbayes.proofs.proof import Proof, Step
from symbayes.proofs.style import size
from symbayes.proofs.writing import formulas, forward, part
from symbayes.terms import tree as t
from symbayes.terms.family import Variable
from symbayes.terms.substitution import fresh, randoms, substitute
from symbayes.terms.tree import Bind, Prob, Sym, Term


def ratio(model: Derivation, variable: Variable, at: Term, reference: Term) -> Derived:
    """In closed form. Z_x is the evidence with x known, so x gets a law that rules nothing out."""
    x, joint = variable.symbol, model.joint
    if variable.law.free.isdisjoint(joint.variables) and not variable.discrete:
        anywhere = replace(variable, law=KERNEL(Bind("function", x, t.LINE, t.ONE)))
        joint = replace(joint, variables={**joint.variables, x.name: anywhere})
    hypotheses = [h for h in model.hypotheses if x.name not in h.free]
    board = Board.of(hypotheses, joint, {}, model.order)
    sides = [Prob(model.data, (t.slot(x, point),)) for point in (at, reference)]
    chain = Chain(board, sides[0] / sides[1])
    if not is_closed(written(form := board.scope.form(chain.current))):
        raise Unknown("the ratio has no closed form")
    likelihood, result = forward(joint, model.data, (t.slot(x),)), board.style.form(form)
    if likelihood and is_closed(likelihood):
        plain = part(formulas(model.board.scope, likelihood), [x.name])
        top, bottom = (neat(substitute(plain, {x.name: point})) for point in (at, reference))
        if chain.step("=", top / bottom, reasons.LIKELIHOOD_RATIO):
            result = min(result, chain.current, key=size)
    chain.conclude("=", result, reasons.SIMPLIFY if chain.steps else reasons.MARGINAL)
    return model.derived(result, chain.proof(), board)


def identity(model: Derivation, variable: Variable) -> Proof:
    """From the ordinary Bayes factor to R as posterior over prior.

    That Z_x is an integral against the other unknowns' own prior is shown only where their prior
    is independent of x.
    """
    from symbayes.numeric.rbur import dependence

    x, data, joint = variable.symbol, model.data, model.joint
    x0 = Sym(fresh(f"{x.name}{'' if '_' in x.name else '_'}0", model.model.symbols), x.shape)
    here, there = t.slot(x), t.slot(x, x0)
    z, z0 = Prob(data, (here,)), Prob(data, (there,))
    general = _for_any_law(model, variable, x0)
    inside = (substitute(h, {x.name: x0}) for h in supports(joint, [x.name]))
    chain = Chain(Board.of([*model.hypotheses, *inside], joint, {}, model.order), z)
    nuisance = [other for other in model.parameters if other != variable]
    if nuisance and dependence(model.model, x.name) is None and not any(v.plates for v in nuisance):
        others = tuple(t.slot(other.symbol) for other in nuisance)
        total: Term = Prob(data, (here, *others)) * Prob(others)
        for other in reversed(nuisance):
            total = Bind(other.binder, other.symbol, other.domain, total)
        chain.restart(z).conclude("=", total, reasons.NUISANCE)
    elif not nuisance and (line := chain.restart(z / z0).propose(moves.densities)):
        chain.step("=", line.term, reasons.LIKELIHOOD_RATIO)
    chain.steps = [general[0], *chain.steps, *general[1:]]
    return chain.proof()


def _for_any_law(model: Derivation, variable: Variable, x0: Sym) -> list[Step]:
    """The steps that need no model, so that its integrals are never written out."""
    names = sorted(randoms(t.Array(model.data)))
    names = names if len(names) < MOST_VARIABLES else [fresh("data", model.model.symbols)]
    data = tuple(t.slot(Sym(name)) for name in names)  # a whole sample is one outcome here
    here, there = t.slot(variable.symbol), t.slot(variable.symbol, x0)
    z, z0 = Prob(data, (here,)), Prob(data, (there,))
    chain = Chain(Board.of((), None, {}, model.order), Prob(data) / z0)
    evidence = Bind(variable.binder, variable.symbol, t.ANYWHERE, z * Prob((here,)))
    chain.conclude("=", evidence / z0, reasons.BAYES_FACTOR)
    turned = [Prob((slot,), data) * Prob(data) / Prob((slot,)) for slot in (here, there)]
    chain.restart(z / z0).conclude("=", turned[0] / turned[1], reasons.BAYES)
    updates = [Prob((slot,), data) / Prob((slot,)) for slot in (here, there)]
    chain.conclude("=", updates[0] / updates[1], reasons.CANCEL)
    return chain.steps
