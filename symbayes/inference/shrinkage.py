"""The posterior mean as a weighted average of an estimate from the data and the prior mean."""

from __future__ import annotations

from dataclasses import replace

from symbayes.errors import ModelError
from symbayes.inference import moments, posteriors
from symbayes.inference.derivation import Derivation
from symbayes.inference.derived import Derived
from symbayes.logic.form import Form, add, expanded
from symbayes.logic.signs import POSITIVE
from symbayes.proofs import reasons
from symbayes.proofs.chain import Chain
from symbayes.terms import tree as t
from symbayes.terms.shapes import shape
from symbayes.terms.tree import Moment, Term


def shrinkage(model: Derivation, quantity: Term) -> Derived:
    if shape(quantity):
        raise ModelError(f"shrinkage is about one number; ask for an entry such as {quantity}[1]")
    after, before = Moment("E", (quantity,), model.data), Moment("E", (quantity,))
    mean, style = moments.derive(model, after), model.board.style
    statistics = {name: term for name, term in style.names.items() if "bar" in name}
    style = replace(style, scope=style.scope.trial(), names=statistics)
    prior = style.scope.form(before)
    parts = _parts(model, style.scope.form(mean.spelt_out), prior)
    if parts is None:
        cause = "is not a weighted average of the prior mean and an estimate from the data"
        raise ModelError(f"the posterior mean of {quantity}, {mean.term}, {cause}")
    if not style.scope.signs(parts[2]) & POSITIVE:
        parts = (-parts[0], -parts[1], -parts[2], -parts[3])  # the normal form's sign is arbitrary
    seen, believed, count, weight = map(style.form, parts)
    whole, centre = weight + count, style.form(prior)
    shares = count / whole, weight / whole
    average = t.Add(
        (t.Mul((shares[0], style.form(parts[0] / parts[2]))), t.Mul((shares[1], centre)))
    )
    needed = (*style.scope.conditions, *[count > 0] * (not style.scope.decide(count > 0)))
    needed = (*mean.conditions, *map(style.condition, needed))
    board = model.board.assuming(*needed)
    chain = Chain(board, after, lemmas=posteriors.lemmas(model, after))
    chain.conclude("=", (seen + believed) / whole, reasons.MEAN)
    chain.step("=", t.Add((seen / whole, believed / whole)), reasons.SPLIT)
    chain.conclude("=", average, reasons.WEIGHTS)
    chain.restart(before).conclude("=", centre, reasons.PRIOR_MEAN)
    for share in shares:
        chain.restart(share).conclude(">", t.ZERO, reasons.WEIGHT_POSITIVE)
    chain.restart(t.Add(shares)).conclude("=", t.ONE, reasons.WEIGHTS_SUM)
    return model.derived(average, chain.proof(), board, needed)


def _parts(model: Derivation, mean: Form, prior: Form) -> tuple[Form, Form, Form, Form] | None:
    """The mean as (seen + believed)/(count + weight), where believed/weight is the prior mean
    and seen/count is free of the prior's constants."""
    above = {base: power for base, power in mean.powers.items() if (power.whole or 1) > 0}
    top = Form(mean.coefficient, above)
    bottom = top / mean
    observed = [v for v in model.joint.variables.values() if v.name in model.model.observed]
    data = {v.name for v in observed}.union(*(n.free for v in observed for _, n in v.plates))
    own = frozenset().union(*(variable.law.free for variable in model.parameters)) - model.fitted
    own -= frozenset().union(*(variable.factor.free for variable in observed))
    # The data's estimate may have a constant of the likelihood in it, as y - c has.
    offsets = frozenset().union(*(variable.law.free for variable in observed)) - model.fitted
    # A bare number, like the 1 of (a + 1)/(b + y), may be the data's or the prior's.
    for bare, centre in ((False, own), (True, own), (False, prior.free - offsets)):
        believed = add(m for m in expanded(top) if not m.free & data and (bare or m.free & centre))
        rest = add(m for m in expanded(bottom) if not m.free & data)
        weight = believed / prior if prior else rest
        count = bottom - weight
        if weight and count and not ((top - believed) / count).free & own:
            return top - believed, believed, count, weight
    return None
