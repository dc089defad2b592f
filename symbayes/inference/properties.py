"""What is said about a posterior: its mode and quantiles, shrinkage, updating, information."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from symbayes.errors import ModelError
from symbayes.inference import moments, posteriors
from symbayes.inference.derivation import Derivation, Derived
from symbayes.logic.form import (
    ONE,
    Form,
    Unknown,
    add,
    expanded,
    number,
    power_of,
    written,
)
from symbayes.proofs import kernel, reasons
from symbayes.proofs.chain import Board, Chain
from symbayes.proofs.hypotheses import scope_of
from symbayes.proofs.moves import collected, find_law
from symbayes.proofs.style import readable
from symbayes.proofs.writing import formulas, neat
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.family import Fact, Variable
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import fresh, substitute
from symbayes.terms.tree import Call, Law, Moment, Random, Sym, Term


def variable_of(model: Derivation, quantity: Term, query: str) -> Variable:
    """The parameter that a query is about."""
    variable = model.joint.variables.get(quantity.name) if isinstance(quantity, Random) else None
    if variable is None or variable not in model.parameters:
        known = ", ".join(v.name for v in model.parameters) or "none"
        raise ModelError(f"{query} is about an unknown that the data depend on; here: {known}")
    return variable


def modes(model: Derivation, quantity: Term) -> tuple[Derived, tuple[Fact, ...]]:
    found = posteriors.posterior(model, quantity)
    law = found.term
    return found, law.family.mode(law.args) if isinstance(law, Law) else ()


def mode(model: Derivation, found: Derived, case: Fact) -> Derived:
    board = _board(model, found).assuming(*case.where)
    chain = Chain(board, Call("mode", (found.term,)), lemmas=[found.proof])
    chain.step("=", neat(case.value), reasons.MODE)
    chain.conclude("=", board.style(case.value), reasons.SIMPLIFY)
    return model.derived(chain.current, chain.proof(), board, (*found.conditions, *case.where))


def _board(model: Derivation, found: Derived) -> Board:
    if found.names == model.board.style.names:
        return model.board
    return Board.of(model.hypotheses, model.joint, found.names, model.ranks)


def distribution_function(model: Derivation, quantity: Term) -> tuple[Derived, Sym, Term]:
    """P(quantity <= x) where the posterior has a law that gives it, with x and the law's domain."""
    found, x = posteriors.posterior(model, quantity), Sym(fresh("x", model.model.symbols))
    law = found.term
    if not isinstance(law, Law) or shape(quantity) or (cdf := law.family.cdf(law.args, x)) is None:
        raise Unknown(f"the distribution function of {quantity} has no formula")
    return replace(found, term=cdf), x, law.family.domain(law.args)


def quantile(model: Derivation, quantity: Term, level: Term) -> Derived:
    """Where the distribution function has an inverse in closed form."""
    found, x, _ = distribution_function(model, quantity)
    point = kernel.inverse(found.term, x, level)
    if point is None:
        raise Unknown(f"the quantiles of {quantity} have no formula")
    board = _board(model, found).assuming(*(c for c in (level > 0, level < 1) if level.free))
    point = board.style(point)
    chain = Chain(board, substitute(found.term, {x.name: point}), lemmas=[found.proof])
    if not chain.step("=", level, reasons.QUANTILE):
        raise Unknown(f"the quantiles of {quantity} have no formula")
    return model.derived(point, chain.proof(), board, found.conditions)


def shrinkage(model: Derivation, quantity: Term) -> Derived:
    """The posterior mean as a weighted average of an estimate from the data and the prior mean."""
    if shape(quantity):
        raise ModelError(f"shrinkage is about one number; ask for an entry such as {quantity}[1]")
    after, before = Moment("E", (quantity,), model.data), Moment("E", (quantity,))
    mean, style = moments.derive(model, after), model.board.style
    scope = style.scope.trial()
    posterior, prior = scope.form(mean.spelt_out), scope.form(before)
    style = replace(style, scope=scope, names={n: d for n, d in style.names.items() if "bar" in n})
    top = power_of_sums(posterior, 1) * number(posterior.coefficient)
    bottom = top / posterior
    priors = frozenset().union(*(v.law.free for v in model.parameters)) - model.fitted
    data = {
        *model.model.observed,
        *(n for o in model.model.observed for s in model.model.symbols[o].shape for n in s.free),
    }
    terms = expanded(top)
    for needs_prior in (True, False):
        own = add(m for m in terms if not m.free & data and (m.free & priors or not needs_prior))
        if not own and prior:
            continue
        weight = own / prior if prior else add(m for m in expanded(bottom) if not m.free & data)
        count = bottom - weight
        if count and weight and not ((top - own) / count).free & priors - data - _shared(model):
            break
    else:
        raise ModelError(
            f"the posterior mean of {quantity}, {mean.term}, is not a weighted average of the prior mean and an estimate from the data"
        )
    sums = [style.form(x) for x in (top - own, own, count, weight)]
    whole = t.add(sums[3], sums[2])
    shares = sums[2] / whole, sums[3] / whole
    estimate, centre = style.form((top - own) / count), style.form(prior)
    needed = [
        style.condition(c)
        for c in (*scope.conditions, sums[2] > 0)
        if not scope_of(model.hypotheses).decide(c)
    ]
    board = model.board.assuming(*mean.conditions, *needed)
    chain = Chain(board, after, lemmas=posteriors.lemmas(model))
    chain.conclude("=", t.add(sums[0], sums[1]) / whole, reasons.MEAN)
    chain.step("=", t.Add((sums[0] / whole, sums[1] / whole)), reasons.SPLIT)
    average = t.Add((t.Mul((shares[0], estimate)), t.Mul((shares[1], centre))))
    chain.conclude("=", average, reasons.WEIGHTS)
    chain.restart(before).conclude("=", centre, reasons.PRIOR_MEAN)
    for share in shares:
        chain.restart(share).conclude(">", t.ZERO, reasons.WEIGHT_POSITIVE)
    chain.restart(t.Add(shares)).conclude("=", t.ONE, reasons.WEIGHTS_SUM)
    return model.derived(average, chain.proof(), board, (*mean.conditions, *needed))


def _shared(model: Derivation) -> frozenset[str]:
    """Constants of the likelihood, which a prior may use too."""
    observed = (v for v in model.joint.variables.values() if v.name in model.model.observed)
    return frozenset().union(*(variable.law.free for variable in observed))


def power_of_sums(form: Form, side: int) -> Form:
    """The factors above the bar, without the coefficient."""
    return Form(
        ONE.coefficient, {b: e for b, e in form.powers.items() if (e.whole or 1) * side > 0}
    )


def sufficient(model: Derivation, quantity: Term) -> Derived:
    """The statistics through which the data enter the posterior's kernel."""
    variable = variable_of(model, quantity, "sufficient")
    found, observed = posteriors.posterior(model, quantity), set(model.model.observed)
    others = tuple(t.slot(v.symbol) for v in model.parameters if v != variable)
    form = model.kernel(model.board.style, variable.symbol, (*others, *model.data))
    unknown = {v.name for v in model.parameters}

    def statistics(term: Term) -> Iterator[Term]:
        if (
            term.free & observed
            and not term.free & unknown
            and isinstance(term, Sym | t.Bind | t.Index)
        ):
            yield term
        elif isinstance(term, t.Bind) and term.free & observed:
            yield from (model.model.symbols[name] for name in sorted(term.free & observed))
        else:
            for child in term.children():
                yield from statistics(child)

    moving = form / _constant(form, unknown)
    pieces = [
        m
        for b, e in moving.powers.items()
        for m in ([power_of(b)] if b != t.E else [])
        + [x for x in expanded(e) if x.free & unknown or b != t.E]
    ]
    listed = dict.fromkeys(readable(s) for piece in pieces for s in statistics(written(piece)))
    return replace(found, term=t.Array(tuple(sorted(listed, key=str))))


def _constant(form: Form, names: set[str]) -> Form:
    for name in names:
        form = form.apart(name)[0]
    return form


def information(model: Derivation, quantity: Term) -> Derived:
    """Fisher's: the mean curvature of the log-likelihood."""
    variable = variable_of(model, quantity, "information")
    x, joint = variable.symbol, model.joint
    observed = [v for v in joint.variables.values() if v.name in model.model.observed]
    if x.shape or variable.discrete or model.model.censored or len(observed) < len(model.data):
        raise ModelError("the information is about one continuous number, and uncensored data")
    for each in observed:
        if x.name in each.domain.free:
            raise ModelError(
                f"the range of {each.name} depends on {x}, so there is no Fisher information"
            )
    given = tuple(t.slot(v.symbol) for v in model.parameters)
    board = model.board.assuming()
    likelihood = formulas(board.scope, t.mul(*(v.factor for v in observed)))
    curvature = t.Derivative(t.Derivative(f.log(likelihood), x, x), x, x)

    def averaged(term: Term) -> Term:
        drawn = {v.name: Random(v.name, v.symbol.shape) for v in observed}
        return Moment("E", (substitute(term, drawn),), given)

    chain = Chain(board, averaged(-curvature))
    chain.step("=", averaged(board.style(-curvature)), reasons.DIFFERENTIATE)
    chain.conclude("=", board.style(chain.current), reasons.AVERAGE)
    return model.derived(chain.current, chain.proof(), board)


def jeffreys(model: Derivation, quantity: Term) -> Derived:
    """The kernel of Jeffreys' prior; the proof names its law, if it is proper and has one."""
    found, variable = information(model, quantity), variable_of(model, quantity, "jeffreys")
    x, board = variable.symbol, model.board.assuming()
    chain = Chain(board, f.sqrt(found.term), frozenset([x.name]), lemmas=[found.proof])
    form = board.scope.form(chain.current)
    kernel_of = collected(board.style, x, form)
    chain.conclude("∝", kernel_of, reasons.JEFFREYS)
    law = find_law(board.scope, x, variable.domain, False, form)
    if (
        law
        and law[1] == t.ZERO
        and law[0].family.name not in ("Truncated", "Uniform", "LogUniform")
    ):
        chain.step("∝", t.Density(board.style(law[0]), x), reasons.RECOGNISE)  # type: ignore[arg-type]
    return model.derived(kernel_of, chain.proof(), board, found.conditions)
