"""A discrete parameter's posterior: the joint, the evidence, and their ratio."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from symbayes.inference.alternatives import by_cases
from symbayes.inference.derivation import Derivation
from symbayes.inference.derived import Derived
from symbayes.inference.posteriors import by_kernel
from symbayes.logic import elimination
from symbayes.logic.form import Unknown
from symbayes.proofs import moves, reasons
from symbayes.proofs.chain import Chain
from symbayes.proofs.densities import find_law
from symbayes.proofs.neatness import neat
from symbayes.proofs.proof import Reason
from symbayes.proofs.style import size
from symbayes.proofs.writing import factors_with, formulas, forward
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
    if chain.current.has("integral"):
        chain.apply(moves.integrate)
    joint = chain.current
    chain.restart(Prob(data)).step("=", Bind("sum", x, domain, product), reasons.TOTAL)
    chain.step("=", Bind("sum", x, domain, joint), reasons.DENSITIES)
    if not chain.restart(Prob((slot,), data)).apply(moves.bayes):
        return by_cases(model, variable, data)
    top, other = factors_with(joint, x.name), Sym(fresh(x.name, {x.name}))
    ratio = top / Bind("sum", other, domain, substitute(top, {x.name: other}))
    if size(top) <= LONG:
        chain.step("=", ratio, reasons.CANCEL if top != joint else reasons.DENSITIES)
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
