"""A posterior's mode and quantiles, the sufficient statistics, and Fisher's information."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from symbayes.errors import ModelError
from symbayes.inference import marginals
from symbayes.inference.derivation import Derivation
from symbayes.inference.derived import Derived, is_closed
from symbayes.logic.form import Unknown, expanded, free, power_of, written
from symbayes.proofs import reasons
from symbayes.proofs.chain import Board, Chain
from symbayes.proofs.densities import collected, find_law
from symbayes.proofs.inverses import inverse
from symbayes.proofs.neatness import neat
from symbayes.proofs.style import readable
from symbayes.proofs.writing import formulas
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.family import Fact
from symbayes.terms.substitution import fresh, substitute
from symbayes.terms.tree import Call, Law, Moment, Prob, Random, Sym, Term


def _board(model: Derivation, found: Derived) -> Board:
    """One on which a posterior's names are in force."""
    if found.names == model.board.style.names:
        return model.board
    return Board.of(model.hypotheses, model.joint, found.names, model.order)


def mode(model: Derivation, found: Derived, peak: Fact) -> Derived:
    """Of a posterior's law, in one of the cases that its family declares."""
    board = _board(model, found)
    board = board.assuming(*(c for c in peak.where if not board.scope.trial().decide(c)))
    chain = Chain(board, Call("mode", (found.term,)), lemmas=[found.proof])
    chain.step("=", neat(peak.value), reasons.MODE)
    chain.conclude("=", board.style(peak.value), reasons.SIMPLIFY)
    return model.derived(chain.current, chain.proof(), board, (*found.conditions, *peak.where))


def distribution_function(found: Derived) -> tuple[Term, Sym, tuple[Term, ...]]:
    """P(X <= x) under a posterior's law, with x and the ends of the law's domain."""
    law, x = found.term, Sym(fresh("x", {*found.spelt_out.free, *found.names}))
    if not isinstance(law, Law) or (cdf := law.family.cdf(law.args, x)) is None:
        raise Unknown(f"the distribution function of {law} has no formula")
    return cdf, x, tuple(law.family.domain(law.args).children())


def quantile(model: Derivation, found: Derived, level: Term) -> Derived:
    """Where the distribution function has an inverse in closed form."""
    cdf, x, _ = distribution_function(found)
    if point := inverse(cdf, x, level):
        board = _board(model, found).assuming(*(c for c in (level > 0, level < 1) if level.free))
        point = board.style(point)
        chain = Chain(board, substitute(cdf, {x.name: point}), lemmas=[found.proof])
        if chain.step("=", level, reasons.QUANTILE):
            return model.derived(point, chain.proof(), board, found.conditions)
    raise Unknown(f"the quantiles of {found.term} have no formula")


def sufficient(model: Derivation, quantity: Term) -> Derived:
    """The statistics through which the data enter the kernel of all the parameters."""
    variable = model.parameter(quantity, "sufficient")
    others = tuple(t.slot(v.symbol) for v in model.parameters if v != variable)
    form = model.kernel(model.board.style, variable.symbol, (*others, *model.data))
    observed, unknown = set(model.model.observed), {v.name for v in model.parameters}

    def statistics(term: Term) -> Iterator[Term]:
        if not isinstance(term, Sym | t.Bind | t.Index):
            yield from (found for child in term.children() for found in statistics(child))
        elif term.free & unknown:  # no reduction: the whole sample is needed
            yield from (model.model.symbols[name] for name in term.free & observed)
        elif term.free & observed:
            yield term

    pieces = [model.board.scope.form(end) for end in variable.domain.children() if end.free]
    for base, exponent in form.powers.items():
        moving = bool(free(base) & unknown)
        terms = [term for term in expanded(exponent) if moving or term.free & unknown]
        pieces += [*terms, power_of(base)] if terms else []
    listed = {readable(found) for piece in pieces for found in statistics(written(piece))}
    return replace(
        marginals.posterior(model, quantity), term=t.Array(tuple(sorted(listed, key=str)))
    )


def information(model: Derivation, quantity: Term) -> Derived:
    """Fisher's: the mean curvature of the log-likelihood."""
    variable = model.parameter(quantity, "information")
    x = variable.symbol
    observed = [v for v in model.joint.variables.values() if v.name in model.model.observed]
    if x.shape or variable.discrete or len(observed) < len(model.data):
        raise ModelError("the information is about one continuous number, and data seen directly")
    for each in observed:
        if x.name in each.domain.free:
            raise ModelError(f"the range of {each.name} depends on {x}: there is no information")
    board = model.board.assuming()
    board = replace(board, style=replace(board.style, names={}))  # a name would hide the data
    latent = [v for v in model.parameters if variable in model.joint.ancestors([v.name])[:-1]]
    given = tuple(t.slot(v.symbol) for v in model.parameters if v not in latent)
    chain = Chain(board, Prob(model.data, given))
    likelihood = formulas(board.scope, t.mul(*(v.factor for v in observed)))
    if latent:  # the data depend on it through them
        likelihood = board.style(chain.current)
        if not (is_closed(likelihood) and chain.step("=", likelihood, reasons.MARGINAL)):
            raise Unknown(f"{latent[0].name} cannot be integrated out of the likelihood")
    curvature = t.Derivative(t.Derivative(f.log(likelihood), x, x), x, x)

    def averaged(term: Term) -> Term:
        drawn = {v.name: Random(v.name, v.symbol.shape) for v in observed}
        return Moment("E", (substitute(term, drawn),), given)

    chain.restart(averaged(-curvature))
    chain.step("=", averaged(board.style(-curvature)), reasons.DIFFERENTIATE)
    chain.conclude("=", board.style(chain.current), reasons.AVERAGE)
    return model.derived(chain.current, chain.proof(), board)


def jeffreys(model: Derivation, quantity: Term) -> Derived:
    """The kernel of Jeffreys' prior; the proof names its law, if it is proper and has one."""
    found, variable = information(model, quantity), model.parameter(quantity, "jeffreys")
    x, board = variable.symbol, model.board.assuming()
    chain = Chain(board, f.sqrt(found.term), frozenset([x.name]), lemmas=[found.proof])
    form = board.scope.form(chain.current)
    result = collected(board.style, x, form)
    if board.scope.trial().decide(result <= 0):  # the sign went with the constants
        result = readable(-result)
    chain.conclude("∝", result, reasons.JEFFREYS)
    match find_law(board.scope, x, variable.domain, False, form):
        case (law, t.ZERO) if law.family.name not in ("Truncated", "Uniform", "LogUniform"):
            chain.step("∝", t.Density(board.style.law(law), x), reasons.RECOGNISE)
    return model.derived(result, chain.proof(), board, found.conditions)
