"""A parameter's posterior: Bayes' rule, the kernel, and the family that it belongs to."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from symbayes.families.built import MIXTURE
from symbayes.families.declaration import Declared
from symbayes.families.discrete import BERNOULLI
from symbayes.inference.derivation import Derivation
from symbayes.inference.derived import Derived, is_closed
from symbayes.logic import elimination, plates, probability
from symbayes.logic.form import Form, Unknown, written
from symbayes.proofs import moves, reasons
from symbayes.proofs.chain import Board, Chain
from symbayes.proofs.densities import collected, find_law, is_gaussian, normaliser
from symbayes.proofs.kernel import Kernel
from symbayes.proofs.proof import Proof, Reason
from symbayes.proofs.style import Style, size
from symbayes.proofs.writing import factors_with, formulas, forward, one_fraction, part
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.family import Variable, inside
from symbayes.terms.functions import both
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import fresh, randoms, substitute
from symbayes.terms.tree import Bind, Law, Prob, Random, Sym, Term

Given = tuple[Term, ...]


def lemmas(model: Derivation, about: Term) -> list[Proof]:
    """The law of each parameter that a term depends on, if all the parameters have one."""
    if not model.laws:
        return []
    needed = set(randoms(about)) - randoms(t.Array(model.data))
    needed = {variable.name for variable in model.joint.ancestors(needed)}
    for name, law in model.laws.items():  # the last first
        needed |= law.free if name in needed else set()
    return [in_turn(model, v).proof for v in reversed(model.parameters) if v.name in needed]


def in_turn(model: Derivation, variable: Variable) -> Derived:
    """A parameter's law given the data and those of the earlier ones that matter to it."""
    if (key := ("in turn", variable.name)) not in model.results:
        assert model.laws
        law = model.laws[variable.name]
        linked = {v.name for v in model.joint.ancestors([variable.name])} | law.free
        earlier = model.parameters[: model.parameters.index(variable)]
        given = (*(t.slot(v.symbol) for v in earlier if v.name in linked), *model.data)
        model.results[key] = by_kernel(model, model.board, variable, given, law)
    return model.results[key]


def conditional(model: Derivation, variable: Variable) -> Derived:
    """Given every other variable that the data depend on; of a sample, for one entry."""
    others = [v for v in model.parameters if v != variable]
    given = (*(t.slot(v.symbol) for v in others), *model.data)
    if variable.plates:
        return _of_an_entry(model, variable, given)
    namer = model.namer(v.name for v in others)
    law = model.law(namer, variable, given)
    return by_kernel(model, model.board_of(namer), variable, given, law, blanket=bool(others))


def by_kernel(
    model: Derivation,
    board: Board,
    variable: Variable,
    given: Given,
    law: Law | None,
    blanket: bool = False,
) -> Derived:
    """`law` is what the kernel will turn out to be, if it has a name.

    With `blanket` all else is given, so that only the factors with the variable are written.
    """
    x = variable.symbol
    start = Prob((t.slot(x),), given)
    chain = Chain(board, start, frozenset([x.name]))
    if not blanket and model.is_proper and _is_forward(chain) and chain.apply(moves.bayes):
        chain.apply(moves.drop_constants, routine=True)
        chain.apply(moves.densities)
    elif whole := forward(model.joint, (*start.slots, *given), ()):
        chain.step("∝", formulas(board.scope, factors_with(whole, x.name)), reasons.BAYES)
    apart = None if is_closed(chain.current) else _conditional_apart(model, board, variable, law)
    if not (apart and chain.step("∝", apart, reasons.APART)):
        chain.apply(moves.drop_constants, routine=True)
    if not is_closed(chain.current):
        _integrate_others(model, chain, x, given, law)
    elif law is None:
        return _unnamed(model, chain, variable, given)
    elif is_gaussian(law):
        chain.apply(moves.one_exponential, moves.collect)
        chain.step("∝", _kernel(board, law, x), reasons.SQUARE)
    elif x.shape or law.family is MIXTURE:
        chain.step("∝", _kernel(board, law, x), reasons.COLLECT)
    else:
        chain.apply(moves.collect)
    if law is None:
        return _unnamed(model, chain, variable, given)
    if isinstance(law.family, Declared):
        _normalise(chain, start, law, x)
    chain.restart(start).conclude("~", law, reasons.RECOGNISE)
    return model.derived(law, chain.proof(), board)


def _kernel(board: Board, law: Law, x: Term) -> Term:
    return part(
        formulas(board.scope, t.Density(law, x)),
        [next(n for n in x.walk() if isinstance(n, Sym)).name],
    )


def _is_forward(chain: Chain) -> bool:
    """Whether Bayes' rule leads to densities that the model gives."""
    line, joint = chain.propose(moves.bayes), chain.board.joint
    if line is None or joint is None or not isinstance(line.term, t.Div):
        return False
    above = t.factors(line.term.top)
    return all(isinstance(p, Prob) and forward(joint, p.slots, p.given) for p in above)


def _conditional_apart(
    model: Derivation, board: Board, variable: Variable, law: Law | None
) -> Term | None:
    """The joint kernel, with the kernel of the one later unknown alone under its integral."""
    x, laws = variable.symbol, model.laws or {}
    later = [v for v in model.parameters if v.name in laws and x.name in laws[v.name].free]
    if law is None or law != laws.get(x.name) or len(later) != 1:
        return None
    (other,), front = later, _kernel(board, law, x)
    own, mass = normaliser(laws[other.name], other.symbol)
    with suppress(Unknown, Undefined):
        if x.name in mass.free:
            front = collected(board.style, x, board.scope.form(front / mass))
        return front * Bind(other.binder, other.symbol, other.domain, own)
    return None


def _integrate_others(
    model: Derivation, chain: Chain, x: Sym, given: Given, law: Law | None
) -> None:
    with suppress(Unknown, Undefined):
        board, form = chain.board, model.kernel(chain.board.style, x, given)
        if is_closed(written(form)) or not chain.steps:
            kernel = _kernel(board, law, x) if law else collected(board.style, x, form)
            tails = model.model.censored and len(model.parameters) == 1
            if tails and (line := chain.propose(moves.integrate)):
                tails = chain.offer(replace(line, reason=Reason(reasons.TAILS)))
            chain.step("∝", kernel, reasons.COLLECT if tails else reasons.MARGINAL)


def _normalise(chain: Chain, start: Prob, law: Law, x: Sym) -> None:
    board, kernel = chain.board, chain.current
    if law.free & board.style.names.keys():
        chain.step("∝", _kernel(board, law, x), reasons.SUBSTITUTE)
    elif not (x.shape or is_gaussian(law) or kernel.has("indicator")):
        total = Bind(law.family.binder(law.args), x, law.family.domain(law.args), kernel)
        chain.restart(total).step("=", normaliser(law, x)[1], reasons.NORMALISER, routine=True)
    density = formulas(board.scope, t.Density(law, x))
    chain.restart(start).step("=", density, reasons.NORMALISE, routine=True)


def _unnamed(model: Derivation, chain: Chain, variable: Variable, given: Given) -> Derived:
    """The kernel as far as it goes; its last line says why it goes no further."""
    obstacle = _obstacle(model, chain.board, variable, given)
    whole = is_closed(chain.current) and not (variable.plates and variable.discrete)
    line = chain.propose(moves.collect) if whole else None
    if line and (obstacle is None or size(line.term) < size(chain.current)):
        chain.offer(line)
    if not chain.steps:
        raise Unknown("its kernel could not be written")
    reason = Reason(reasons.OBSTACLE, {"factor": obstacle}) if obstacle else Reason(reasons.UNNAMED)
    chain.steps[-1] = replace(chain.steps[-1], reason=reason, routine=False)
    return model.derived(chain.current, chain.proof(), chain.board)


def _obstacle(model: Derivation, board: Board, variable: Variable, given: Given) -> Term | None:
    """A factor of the likelihood that brings the unknown a statistic which its prior has not."""
    x, scope = variable.symbol, board.scope

    def statistics(term: Term) -> set[object]:
        reading = Kernel.of(scope, x, t.LINE, scope.form(term))
        return {*reading.bases, *(monomial.apart(x.name)[1] for monomial in reading.logarithm)}

    with suppress(Unknown, Undefined):
        own = statistics(variable.factor)
        for other in () if variable.discrete else model.joint.ancestors(randoms(t.Array(given))):
            new = statistics(other.factor) - own if x.name in other.factor.free else set()
            # A prior that is a bare formula may lack a statistic just because its exponent is 0.
            of_data = any(other.name in getattr(statistic, "free", ()) for statistic in new)
            if new and (variable.law.family.normalised or of_data):
                return t.Density(other.law, other.entry)
    return None


def _of_two_cases(style: Style, x: Sym, kernel: Form) -> Law | None:
    """The weight of 1 over both weights, as the responsibility of a mixture's class is written.

    None if either weight may be 0.
    """
    own = written(kernel.apart(x.name)[1])
    one, other = (substitute(own, {x.name: value}) for value in (t.ONE, t.ZERO))
    if not style.scope.trial().decide(both(one > 0, other > 0)):
        return None
    odds = one_fraction(style(one / other))
    one, other = odds.children() if isinstance(odds, t.Div) else (odds, t.ONE)
    return BERNOULLI(one / (one + other))


def _of_an_entry(model: Derivation, variable: Variable, given: Given) -> Derived:
    """An entry has a law of its own if the entries are independent once the rest is given."""
    whole, joint = variable.symbol, model.joint
    at = {i.name: Sym(fresh(i.name, model.model.symbols)) for i, _ in variable.plates}
    sizes = zip(at.values(), whole.shape, strict=False)
    ranges = [test for i, n in sizes for test in inside(i, t.Range(t.ONE, n), True)]
    entry, asked = whole.at(*at.values()), Random(whole.name, whole.shape).at(*at.values())
    namer, law = model.namer(), None
    own = [v.factor for v in reversed(joint.ancestors(model.fitted)) if whole.name in v.factor.free]
    seen = joint.formula(t.Array(model.data))
    with suppress(Unknown, Undefined):
        if whole.name in seen.free or not plates.factorises(variable, own):
            raise Unknown("the entries depend on one another")
        scope = namer.style.scope.assuming(ranges)
        x, domain = (
            scope.fresh(Sym("x", shape(entry))),
            substitute(elimination.hull(variable, set()), at),
        )
        inner = scope.inside(x, domain, variable.discrete)
        form = probability.marginal(inner, joint, (t.equal(asked, x), *given), t.ONE, [])
        if variable.discrete and domain == t.Range(t.ZERO, t.ONE):
            law = _of_two_cases(replace(namer.style, scope=scope), x, form)
        elif found := find_law(inner, x, domain, variable.discrete, form, variable.law.family):
            within = replace(namer, style=replace(namer.style, scope=inner))
            varying = {*randoms(t.Array(given)), *(i.name for i in at.values())} - namer.known
            law = within.law(found[0], variable.law, x, form, varying, always=False)
    board = model.board_of(namer).assuming(*ranges)
    chain = Chain(board, Prob((t.slot(whole),), given), frozenset([whole.name]))
    chain.step("∝", t.mul(*own), reasons.BAYES)
    chain.apply(moves.densities, moves.drop_constants)
    if law is None:
        return _unnamed(model, chain, variable, given)
    start = Prob((t.equal(asked, entry),), given)
    reason = reasons.SQUARE if is_gaussian(law) else reasons.COLLECT
    if law.family is not BERNOULLI:
        chain.restart(start).step("∝", _kernel(board, law, entry), reason)
    chain.restart(start).conclude("~", law, reasons.RECOGNISE)
    return model.derived(law, chain.proof(), board)
