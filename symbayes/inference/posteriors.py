"""The distribution of one unknown: Bayes' rule, the kernel, and the family that it belongs to."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from symbayes.families.declaration import Declared
from symbayes.families.discrete import BERNOULLI
from symbayes.families.multivariate import MULTIVARIATE_NORMAL
from symbayes.inference.derivation import Derivation, Derived, is_closed
from symbayes.logic import elimination, probability
from symbayes.logic.form import Unknown, written
from symbayes.proofs import moves, reasons
from symbayes.proofs.chain import Board, Chain, Line, Move
from symbayes.proofs.moves import collected, find_law, normaliser
from symbayes.proofs.proof import Proof, Reason
from symbayes.proofs.style import Style, readable, size
from symbayes.proofs.writing import formulas, forward, neat, part
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.family import Variable, inside
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import fresh, randoms, realised, replaced, rewrite, substitute
from symbayes.terms.tree import Bind, Law, Prob, Random, Sym, Term

LONG = 24  # a longer likelihood is not written out above and below the bar


def lemmas(model: Derivation) -> list[Proof]:
    """The law of each parameter, given those before it."""
    return [parameter(model, v).proof for v in reversed(model.parameters)] if model.laws else []


def parameter(model: Derivation, variable: Variable) -> Derived:
    if (key := ("parameter", variable.name)) not in model.results:
        assert model.laws
        law, earlier = (
            model.laws[variable.name],
            model.parameters[: model.parameters.index(variable)],
        )
        linked = {v.name for v in model.joint.ancestors([variable.name])} | law.free
        given = (*(t.slot(v.symbol) for v in earlier if v.name in linked), *model.data)
        model.results[key] = _by_kernel(model, model.board, variable.symbol, given, law)
    return model.results[key]


def posterior(model: Derivation, quantity: Term) -> Derived:
    """The term is a `Law` where it has a name; otherwise the density, or its kernel."""
    variable = model.joint.variables.get(quantity.name) if isinstance(quantity, Random) else None
    if variable and variable in model.parameters:
        if model.laws and model.laws[variable.name].free.isdisjoint(
            v.name for v in model.parameters
        ):
            found = parameter(model, variable)
            later = [
                proof
                for proof in lemmas(model)
                if proof is not found.proof and _cites(proof, variable)
            ]
            return replace(found, proof=replace(found.proof, lemmas=tuple(later)))
        if not model.laws and not variable.plates:
            namer = model.namer()
            law = model.law(namer, variable, model.data)
            if law is None and variable.discrete:
                return _by_summing(model, variable)
            return _by_kernel(model, model.board_of(namer), variable.symbol, model.data, law)
    return _marginal(model, quantity)


def may_have_law(model: Derivation, quantity: Term) -> bool:
    """A quick look, which spares the proof for a posterior that has no name."""
    if model.laws is not None:
        return True
    variable = model.joint.variables.get(quantity.name) if isinstance(quantity, Random) else None
    if variable is None or variable not in model.parameters:
        return isinstance(quantity, t.Index) and all(v.plates for v in model.parameters)
    several = len(model.parameters) > 1 and not variable.plates
    return several and model.law(model.namer(), variable, model.data) is not None


def _cites(proof: Proof, variable: Variable) -> bool:
    return variable.name in proof.steps[-1].claim.left.free


def conditional(model: Derivation, variable: Variable) -> Derived:
    """Given every other variable that the data depend on; of a sample, for one entry."""
    others = [v for v in model.parameters if v != variable]
    given = (*(t.slot(v.symbol) for v in others), *model.data)
    namer = model.namer(v.name for v in others)
    if not variable.plates:
        law = model.law(namer, variable, given)
        return _by_kernel(model, model.board_of(namer), variable.symbol, given, law, bool(others))
    indices = [Sym(fresh(index.name, model.model.symbols)) for index, _ in variable.plates]
    ranges = [
        c
        for i, (_, n) in zip(indices, variable.plates, strict=True)
        for c in inside(i, t.Range(t.ONE, n), True)
    ]
    entry, x = variable.symbol.at(*indices), Sym("#entry", shape(variable.entry))
    law = None
    with suppress(Unknown, Undefined):
        scope = namer.style.scope.assuming(ranges)
        domain = substitute(
            elimination.hull(variable, set()),
            {i.name: j for (i, _), j in zip(variable.plates, indices, strict=True)},
        )
        inner = scope.inside(y := scope.fresh(x), domain, variable.discrete)
        asked = t.equal(Random(variable.name, variable.symbol.shape).at(*indices), y)
        form = probability.marginal(inner, model.joint, (asked, *given), t.ONE, [])
        found = find_law(inner, y, domain, variable.discrete, form, variable.law.family)
        namer.style = replace(namer.style, scope=inner)
        law = (
            namer.law(
                found[0],
                variable.law,
                y,
                form,
                {*randoms(t.Array(given)), *(i.name for i in indices)} - {*model.model.observed},
                False,
            )
            if found
            else None
        )
    board = model.board_of(namer).assuming(*ranges)
    return _by_kernel(model, board, entry, given, law)


def _by_kernel(
    model: Derivation,
    board: Board,
    x: Term,
    given: tuple[Term, ...],
    law: Law | None,
    blanket: bool = False,
) -> Derived:
    """With `blanket`, everything else is given, and so only the factors with x are written."""
    base = x.base if isinstance(x, t.Index) else x
    assert isinstance(base, Sym)
    variable, joint = model.joint.variables[base.name], model.joint
    asked = t.equal(rewrite(x, lambda n: Random(base.name, base.shape) if n == base else n), x)
    start = Prob((asked,), given)
    chain = Chain(board, start, frozenset([base.name]))
    proper = all(v.law.family.normalised or v.discrete for v in joint.ancestors(model.fitted))
    if variable.plates:
        own = [
            v.factor for v in reversed(joint.ancestors(model.fitted)) if base.name in v.factor.free
        ]
        chain.restart(Prob((t.slot(base),), given)).step("∝", t.mul(*own), reasons.BAYES)
        chain.apply(moves.densities, moves.drop_constants)
        if law:
            kernel = part(formulas(board.scope, t.Density(law, x)), [base.name])
            gaussian = law.family.name.endswith("Normal")
            chain.restart(start).step("∝", kernel, reasons.SQUARE if gaussian else reasons.COLLECT)
    else:
        if blanket or not (proper and _is_forward(chain) and chain.apply(moves.bayes)):
            if whole := forward(joint, (asked, *given), ()):
                chain.step("∝", formulas(board.scope, _of(whole, base.name)), reasons.BAYES)
        else:
            chain.apply(moves.drop_constants, moves.densities)
        chain.apply(moves.drop_constants)
        if not is_closed(chain.current):
            with suppress(Unknown, Undefined):
                form = model.kernel(board.style, x, given)
                if is_closed(written(form)):
                    chain.step(
                        "∝",
                        _kernel_of(board, law, base) if law else collected(board.style, base, form),
                        reasons.MARGINAL,
                    )
        elif law is None and (obstacle := _obstacle(model, board, variable, given)):
            if (line := chain.propose(moves.collect)) and size(line.term) < size(chain.current):
                chain.offer(line)
            return _unnamed(model, chain, Reason(reasons.OBSTACLE, {"factor": obstacle}))
        else:
            if law and law.family.name.endswith("Normal"):
                chain.apply(moves.one_exponential, moves.collect)
            elif law and base.shape:
                chain.step("∝", _kernel_of(board, law, base), reasons.COLLECT)
            else:
                chain.apply(moves.collect)
    if law is None:
        return _unnamed(model, chain, Reason(reasons.UNNAMED))
    if isinstance(law.family, Declared) and x == base:
        mass = normaliser(law, base)[1]
        gaussian = law.family.name.endswith("Normal")
        if gaussian or law.free & board.style.names.keys():
            chain.step(
                "∝",
                _kernel_of(board, law, base),
                reasons.SQUARE if gaussian else reasons.SUBSTITUTE,
            )
        elif (
            not base.shape
            and chain.current.free >= {base.name}
            and not any(
                isinstance(n, t.Call) and n.name == "indicator" for n in chain.current.walk()
            )
        ):
            kind = "sum" if variable.discrete else "integral"
            total = Bind(kind, base, law.family.domain(law.args), chain.current)
            if not chain.restart(total).step("=", mass, reasons.NORMALISER, routine=True):
                chain.restart(start)
        chain.restart(start).step(
            "=", formulas(board.scope, t.Density(law, base)), reasons.NORMALISE
        )
    chain.restart(start).conclude("~", law, reasons.RECOGNISE)
    return model.derived(law, chain.proof(), board)


def _kernel_of(board: Board, law: Law | None, x: Sym) -> Term:
    assert law
    return part(formulas(board.scope, t.Density(law, x)), [x.name])


def _of(product: Term, name: str) -> Term:
    """The factors that have the name."""
    return t.mul(*(factor for factor in t.factors(product) if name in factor.free))


def _is_forward(chain: Chain) -> bool:
    """Whether Bayes' rule leads to densities that the model gives."""
    line, joint = chain.propose(moves.bayes), chain.board.joint
    if line is None or joint is None or not isinstance(line.term, t.Div):
        return False
    return all(
        isinstance(p, Prob) and forward(joint, p.slots, p.given) for p in t.factors(line.term.top)
    )


def _obstacle(
    model: Derivation, board: Board, variable: Variable, given: tuple[Term, ...]
) -> Term | None:
    """A factor of the likelihood that brings the unknown a statistic which its prior has not."""
    x, scope = variable.symbol, board.scope

    def statistics(term: Term) -> set[object]:
        reading = moves.Kernel.of(scope, x, t.LINE, scope.form(term))
        return {*reading.bases, *(monomial.apart(x.name)[1] for monomial in reading.logarithm)}

    with suppress(Unknown, Undefined):
        own = statistics(variable.factor)
        for other in model.joint.ancestors(randoms(t.Array(given))):
            if other != variable and x.name in other.factor.free:
                new = statistics(other.factor) - own
                if new and (
                    variable.law.family.normalised
                    or any(other.name in getattr(s, "free", ()) for s in new)
                ):
                    return t.Density(other.law, other.entry)
    return None


def _unnamed(model: Derivation, chain: Chain, reason: Reason) -> Derived:
    if chain.steps:
        chain.steps[-1] = replace(chain.steps[-1], reason=reason)
    else:
        raise Unknown("the posterior's kernel could not be written")
    return model.derived(chain.current, chain.proof(), chain.board)


def _by_summing(model: Derivation, variable: Variable) -> Derived:
    """A discrete unknown: the joint, the evidence, and their ratio."""
    board, x, data = model.board.assuming(), variable.symbol, model.data
    slot, joint = t.slot(x), model.joint
    start, chain = Prob((slot,), data), Chain(board, Prob((slot, *data)), frozenset([x.name]))
    with suppress(Unknown, Undefined):
        domain = elimination.hull(variable, set(joint.variables))
        if t.INF in domain.walk():
            found = find_law(board.scope, x, domain, True, model.kernel(board.style, x, data))
            if found and found[1] != t.ZERO:
                shifted = _by_kernel(model, board, x, data, None)
                chain.steps = list(shifted.proof.steps[:-1]) + [
                    replace(shifted.proof.steps[-1], reason=Reason(reasons.COLLECT))
                ]
                gap, k = (
                    Random(x.name) - board.style(found[1]),
                    Sym(fresh("k", model.model.symbols)),
                )
                chain.restart(Prob((t.equal(gap, k),), data)).conclude(
                    "~", board.style(found[0]), reasons.RECOGNISE
                )
                return model.derived(
                    neat(
                        found[0].family.density(
                            board.style(found[0]).fields[1], x - board.style(found[1])
                        )
                    ),
                    chain.proof(),
                    board,
                )
    product = Prob(data, (slot,)) * Prob((slot,))
    chain.step("=", product, reasons.PRODUCT_RULE)
    write_out(chain)
    written_joint = chain.current
    y = Sym(fresh(x.name, {x.name}))
    total = Bind("sum", x, elimination.hull(variable, set(joint.variables)), product)
    chain.restart(Prob(data)).step("=", total, reasons.TOTAL)
    chain.step("=", replace(total, body=written_joint), reasons.DENSITIES)
    chain.restart(start).apply(moves.bayes)
    top = _of(written_joint, x.name)
    ratio = top / Bind("sum", y, total.domain, substitute(top, {x.name: y}))
    if size(top) <= LONG:
        chain.step("=", ratio, reasons.CANCEL if top != written_joint else reasons.DENSITIES)
    return model.derived(
        readable(board.judge.checker.explicit(ratio)) if not is_closed(ratio) else ratio,
        chain.proof(),
        board,
    )


def write_out(chain: Chain) -> bool:
    """Probabilities to formulas. A sum first shows its densities by name, and then narrows."""
    board, joint = chain.board, chain.board.joint
    assert joint
    named = rewrite(
        chain.current, lambda n: isinstance(n, Prob) and forward(joint, n.slots, n.given) or n
    )
    if not any(
        isinstance(node, Bind) and node.kind in ("sum", "integral") for node in named.walk()
    ):
        return chain.apply(moves.densities)
    if not chain.step("=", neat(named), reasons.MARGINAL):
        return False

    def narrowed(node: Term) -> Term:
        if isinstance(node, Bind) and node.kind == "sum" and node.free <= named.free:
            with suppress(Unknown, Undefined):
                sums = [
                    b
                    for b in board.scope.form(node).powers
                    if isinstance(b, Bind) and b.kind == "sum"
                ]
                if len(sums) == 1:
                    return replace(node, domain=board.style.atom(sums[0]).fields[2])
        return node

    narrow = rewrite(chain.current, narrowed)
    reason = reasons.CONVOLUTION if narrow != chain.current else reasons.DENSITIES
    chain.step("=", formulas(board.scope, narrow), reason)
    if not is_closed(chain.current):
        chain.apply(moves.constants_out, moves.integrate)
    return True


def _marginal(model: Derivation, quantity: Term) -> Derived:
    """A predictive, a marginal or a function of the unknowns: from the posterior, if it has laws."""
    joint = model.joint
    point = realised(quantity)
    if not isinstance(point, Sym):
        point = Sym(fresh("t", model.model.symbols), shape(quantity))
    variable = joint.variables.get(quantity.name) if isinstance(quantity, Random) else None
    if variable and variable.plates:
        raise Unknown(f"{variable.name} is a sample; ask for one entry, such as {variable.name}[1]")
    start, cited = Prob((t.equal(quantity, point),), model.data), lemmas(model)
    discrete = probability.is_discrete(joint, quantity)
    updated = model.updated if randoms(quantity).isdisjoint(randoms(t.Array(model.data))) else None
    style, given = updated or model.board.style, () if updated else model.data
    style.scope.theory.work = 0
    scope = style.scope.trial()
    ends = (
        _range(style, quantity) if variable is None and not discrete and not point.shape else t.LINE
    )
    scope.assuming(bounds := inside(point, ends, False))
    form = scope.form(Prob((t.equal(quantity, point),), given))
    domain = t.VECTORS if point.shape else ends
    domain = elimination.hull(variable, set(joint.variables)) if variable else domain
    found = None
    if not isinstance(domain, t.Array) and is_closed(written(form)):
        found = find_law(
            scope, point, domain, discrete, form, variable.law.family if variable else None
        )
    style = replace(style, scope=scope)
    board = model.board.assuming(*bounds, *map(style.condition, scope.conditions))
    chain = Chain(board, start, frozenset([point.name]), lemmas=cited)
    law = style(found[0]) if found and found[1] == t.ZERO else None
    if (
        variable
        and not model.data
        and variable.law.free.isdisjoint(joint.variables)
        and variable.law.family.normalised
    ):
        law = variable.law
    if isinstance(law, Law) and law.family.name == "MultivariateNormal" and variable:
        mean, cov = (style(t.Moment(kind, (quantity,), given)) for kind in ("E", "Var"))
        law = MULTIVARIATE_NORMAL(mean, cov)
    if variable and domain == t.Range(t.ZERO, t.ONE) and discrete:
        law = BERNOULLI(style(Prob((t.equal(quantity, 1),), given)))
    insert_posterior(model, chain)
    density = (
        formulas(board.scope, t.Density(law, point)) if isinstance(law, Law) else style.form(form)
    )
    reason = (
        reasons.CHANGE
        if variable is None and not discrete and not isinstance(quantity, t.Index)
        else reasons.SIMPLIFY
        if chain.steps
        else reasons.MARGINAL
    )
    if not isinstance(law, Law):
        chain.conclude("=", density, reason)
        return model.derived(density, chain.proof(), board, scope.conditions)
    density = min(density, style.form(form), key=size) if len(str(density)) > 150 else density
    if not (chain.steps and is_closed(chain.current) and size(chain.current) <= size(density) + 4):
        chain.step("=", density, reason if model.data or chain.steps else reasons.DENSITIES)
    chain.restart(start).conclude("~", law, reasons.RECOGNISE)
    return model.derived(law, chain.proof(), board, scope.conditions)


def _range(style: Style, quantity: Term) -> Term:
    """Whether a function of the unknowns is positive, and whether it is below 1."""
    joint = style.scope.theory.joint
    assert joint
    value = substitute(realised(quantity), joint.derived)
    positive, fraction = (style.scope.trial().decide(test) for test in (value > 0, value < 1))
    return t.Range(t.ZERO, t.ONE if fraction else t.INF) if positive else t.LINE


def inserting(model: Derivation) -> Move:
    """The move that writes a parameter's posterior density out, where it has a law."""

    def propose(board: Board, term: Term, names: frozenset[str]) -> Line | None:
        for node in term.walk():
            match node:
                case Prob((t.Rel("==", Random(name), x),), given) if set(given) == set(model.data):
                    found = posterior(model, Random(name, shape(x)))
                    if isinstance(law := found.spelt_out, Law):
                        law = board.style(law) if law != found.term else law
                        assert isinstance(law, Law)
                        formula = neat(law.family.density(law.args, x))
                        return Line(
                            "=", neat(replaced(term, node, formula)), Reason(reasons.POSTERIOR)
                        )
        return None

    return moves.move(propose)


def insert_posterior(model: Derivation, chain: Chain) -> None:
    """Where one scalar unknown carries the question, the integral over it, step by step."""
    line = chain.propose(moves.expectation)
    if not (line and isinstance(line.term, Bind)) or line.term.var.shape:
        return
    total, x = line.term, line.term.var
    law = (model.laws or {}).get(x.name, model.joint.variables[x.name].law)
    named = isinstance(law.family, Declared) and (
        model.laws is not None or x.name not in model.fitted
    )
    hidden = model.joint.variables.keys() - {*model.model.observed}
    if total.kind == "integral" and not (named and law.free.isdisjoint(hidden)):
        return
    if not chain.offer(line):
        return
    *weight, own = t.factors(total.body)
    scope = chain.board.scope
    plain = [
        chain.board.style(w)
        if isinstance(w, t.Moment)
        else formulas(scope, forward(model.joint, w.slots, w.given) or w)
        if isinstance(w, Prob)
        else w
        for w in weight
    ]
    if plain != weight:
        chain.step("=", replace(total, body=t.mul(*plain, own)), reasons.DENSITIES, routine=True)
    if total.kind == "sum":
        return
    domain = law.family.domain(law.args)
    formula = neat(law.family.density(law.args, x))
    if chain.step(
        "=",
        Bind(total.kind, x, domain, t.mul(*plain, formula)),
        reasons.POSTERIOR if model.data else reasons.DENSITIES,
    ):
        kernel = chain.propose(moves.constants_out)
        if (
            not law.family.name.endswith("Normal")
            and not any(
                isinstance(n, t.Call) and n.name == "indicator" for n in chain.current.walk()
            )
            and chain.offer(kernel)
        ):
            chain.apply(moves.integrate)
