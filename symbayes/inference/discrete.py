"""A discrete parameter's posterior: the joint, the evidence, and their ratio."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from symbayes.inference.derivation import Derivation, Derived, is_closed
from symbayes.inference.posteriors import by_kernel
from symbayes.logic import conditions, elimination
from symbayes.logic.form import Unknown
from symbayes.proofs import moves, reasons
from symbayes.proofs.chain import Chain
from symbayes.proofs.densities import find_law
from symbayes.proofs.proof import Reason
from symbayes.proofs.style import size
from symbayes.proofs.writing import factors_with, formulas, forward, neat
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.family import Variable
from symbayes.terms.substitution import fresh, rewrite, substitute
from symbayes.terms.tree import Bind, Prob, Random, Sym, Term

LONG = 24  # a longer likelihood is not written out above and below the bar


def posterior(model: Derivation, variable: Variable) -> Derived:
    x, data = variable.symbol, model.data
    domain = elimination.hull(variable, set(model.joint.variables))
    if domain.has("inf") and (shifted := _shifted(model, variable, domain)):
        return shifted
    board, slot = model.board.assuming(), t.slot(x)
    chain = Chain(board, Prob((slot, *data)), frozenset([x.name]))
    product = Prob(data, (slot,)) * Prob((slot,))
    chain.step("=", product, reasons.PRODUCT_RULE)
    write_out(chain)
    joint = chain.current
    chain.restart(Prob(data)).step("=", Bind("sum", x, domain, product), reasons.TOTAL)
    chain.step("=", Bind("sum", x, domain, joint), reasons.DENSITIES)
    if not chain.restart(Prob((slot,), data)).apply(moves.bayes):
        return _by_cases(model, variable, domain)
    top, other = factors_with(joint, x.name), Sym(fresh(x.name, {x.name}))
    ratio = top / Bind("sum", other, domain, substitute(top, {x.name: other}))
    if size(top) <= LONG:
        chain.step("=", ratio, reasons.CANCEL if top != joint else reasons.DENSITIES)
    return model.derived(chain.current, chain.proof(), board)


def _by_cases(model: Derivation, variable: Variable, domain: Term) -> Derived:
    """Each value may need an integral of its own, as in a choice between models."""
    board, data = model.board.assuming(), model.data
    values = conditions.values_of(board.scope, domain)
    if not values:
        raise Unknown("the sum over its values could not be written")
    cases = [t.slot(variable.symbol, value) for value in values]
    chain = Chain(board, Prob(data))
    for case in cases:
        chain.restart(z := Prob(data, (case,))).step("=", board.style(z), reasons.MARGINAL)
    products = [Prob(data, (case,)) * Prob((case,)) for case in cases]
    chain.restart(Prob(data)).conclude("=", t.add(*products), reasons.TOTAL)
    for case, product in zip(cases, products, strict=True):
        chain.restart(Prob((case,), data)).conclude("=", product / Prob(data), reasons.BAYES)
    return model.derived(chain.current, chain.proof(), board)


def _shifted(model: Derivation, variable: Variable, domain: Term) -> Derived | None:
    """Where the data only rule out the first few values, what is beyond them may have a law."""
    board, x = model.board.assuming(), variable.symbol
    with suppress(Unknown, Undefined):
        found = find_law(board.scope, x, domain, True, model.kernel(board.style, x, model.data))
        if found and found[1] != t.ZERO:
            law, shift = board.style.law(found[0]), board.style(found[1])
            *steps, last = by_kernel(model, board, variable, model.data, None).proof.steps
            beyond = t.equal(Random(x.name) - shift, Sym(fresh("k", model.model.symbols)))
            chain = Chain(board, x, steps=[*steps, replace(last, reason=Reason(reasons.COLLECT))])
            chain.restart(Prob((beyond,), model.data)).conclude("~", law, reasons.RECOGNISE)
            return model.derived(t.Density(law, x - shift), chain.proof(), board)
    return None


def write_out(chain: Chain) -> None:
    """Probabilities to formulas. A sum first shows its densities by name, and then narrows."""
    board, joint = chain.board, chain.board.joint

    def factors(node: Term) -> Term:
        return joint and isinstance(node, Prob) and forward(joint, node.slots, node.given) or node

    named = rewrite(chain.current, factors)
    if not any(isinstance(n, Bind) and n.kind in ("sum", "integral") for n in named.walk()):
        chain.apply(moves.densities)
        return

    def narrowed(node: Term) -> Term:
        """To the range that the normal form finds for it."""
        if isinstance(node, Bind) and node.kind == "sum" and node.free <= named.free:
            with suppress(Unknown, Undefined):
                match [base for base in board.scope.form(node).powers if isinstance(base, Bind)]:
                    case [Bind("sum", _, ends)]:
                        return replace(node, domain=ends.map(board.style))
        return node

    if chain.step("=", neat(named), reasons.MARGINAL):
        narrow = rewrite(chain.current, narrowed)
        reason = reasons.CONVOLUTION if narrow != chain.current else reasons.DENSITIES
        chain.step("=", formulas(board.scope, narrow), reason)
        if not is_closed(chain.current):
            chain.apply(moves.constants_out, moves.integrate)
