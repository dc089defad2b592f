"""The moves of a derivation. Each proposes the next line, or None where it does not apply."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import wraps

from symbayes.families.built import TRUNCATED
from symbayes.logic import elimination
from symbayes.logic.form import (
    Form,
    Unknown,
    expanded,
)
from symbayes.logic.guards import pinned
from symbayes.proofs import reasons
from symbayes.proofs.chain import Board, Line, Move
from symbayes.proofs.densities import collected, find_law, normaliser, square
from symbayes.proofs.neatness import neat
from symbayes.proofs.proof import Reason
from symbayes.proofs.style import readable
from symbayes.proofs.writing import formulas, forward, one_fraction, part, total
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.family import Family, Joint
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import randoms, realised, substitute
from symbayes.terms.tree import Bind, Call, Law, Moment, Prob, Sym, Term

Names = frozenset[str]


def move(propose: Move) -> Move:
    """A move that meets something undefined, or changes nothing, does not apply."""

    @wraps(propose)
    def guarded(board: Board, term: Term, names: Names) -> Line | None:
        with suppress(Unknown, Undefined, LookupError):
            line = propose(board, term, names)
            return line if line and line.term != term else None
        return None

    return guarded


def _everywhere(term: Term, change: Callable[[Term], Term | None]) -> Term:
    """The outermost nodes that `change` has something for, changed."""
    found = change(term)
    if found is not None or isinstance(term, Prob | Moment | Law):
        return found or term
    changed = term.map(lambda child: _everywhere(child, change))
    return t.mul(*changed.factors) if isinstance(changed, t.Mul) and changed != term else changed


@move
def bayes(board: Board, term: Term, names: Names) -> Line | None:
    """p(x | y) to p(y | x) p(x)/p(y)."""
    joint = board.joint

    def turned(node: Term) -> Term | None:
        if not isinstance(node, Prob) or not node.given:
            return None
        data, rest = node.given, node.given[:0]
        if joint:
            sources = {v.name for v in joint.ancestors(randoms(t.Array(node.slots)))}
            below = [{v.name for v in joint.ancestors(randoms(c))} for c in node.given]
            own = [
                c
                for c, up in zip(node.given, below, strict=True)
                if not randoms(c) <= sources and up & sources
            ]
            # Data that share no ancestor with the rest say nothing of it.
            linked = set(sources)
            for _ in below:
                linked = linked.union(*(up for up in below if up & linked))
            kept = (c for c, up in zip(node.given, below, strict=True) if up & linked)
            data, rest = tuple(own), tuple(c for c in kept if c not in own)
            if not data or forward(joint, node.slots, node.given) is not None:
                return None
        return Prob(data, (*node.slots, *rest)) * Prob(node.slots, rest) / Prob(data, rest)

    return Line("=", _everywhere(term, turned), Reason(reasons.BAYES))


@move
def densities(board: Board, term: Term, names: Names) -> Line | None:
    """Probabilities to the model's densities, and named densities to their formulas."""

    def written_out(node: Term) -> Term | None:
        joint = board.joint
        return forward(joint, node.slots, node.given) if isinstance(node, Prob) and joint else None

    def factor(node: Term) -> Term | None:
        found = written_out(node)
        totals = (n for n in (found or node).walk() if isinstance(n, t.Bind))
        return None if any(total.kind in ("sum", "integral") for total in totals) else found

    # Beside the likelihood and the prior, the evidence keeps its name.
    beside = isinstance(term, t.Div) and factor(term.bottom) is None and names
    inserted = _everywhere(term, factor) if beside else term
    inserted = _everywhere(term, written_out) if inserted == term else inserted
    return Line("=", formulas(board.scope, inserted), Reason(reasons.DENSITIES))


@move
def drop_constants(board: Board, term: Term, names: Names) -> Line | None:
    symbols = [Sym(name) for name in sorted(names)]
    about = {"variable": symbols[0] if len(symbols) == 1 else t.Array(tuple(symbols))}
    return Line("∝", part(term, names), Reason(reasons.CONSTANTS, about)) if names else None


def _variable(term: Term, names: Names) -> Sym:
    found = {node for node in term.walk() if isinstance(node, Sym) and node.name in names}
    if len(found) != 1:
        raise LookupError
    return found.pop()


def _domain(board: Board, x: Sym) -> tuple[Term, bool, Family | None]:
    """A variable's domain, whether it is discrete, and its prior's family: by the model, or else
    by the hypotheses."""
    if board.joint and (variable := board.joint.variables.get(x.name)):
        domain = elimination.hull(variable, set(board.joint.variables))
        return domain, variable.discrete, variable.law.family
    low, high = t.LINE.children()
    for hypothesis in board.judge.hypotheses:
        if (
            isinstance(hypothesis, t.Rel)
            and x in hypothesis.children()
            and hypothesis.op[0] in "<>"
        ):
            other = hypothesis.right if hypothesis.left == x else hypothesis.left
            above = (hypothesis.op[0] == ">") == (hypothesis.left == x)
            low, high = (other, high) if above else (low, other)
    return t.Range(low, high), bool(board.scope.decide(f.integer(x))), None


@move
def one_exponential(board: Board, term: Term, names: Names) -> Line | None:
    """A product of exponentials to the exponential of a sum."""

    def exponents(factor: Term) -> Iterator[Term]:
        match factor:
            case Call("exp", (exponent,)):
                yield exponent
            case t.Mul(factors):
                for each in factors:
                    yield from exponents(each)
            case Bind("product", var, domain, body):
                yield from (total(var, domain, inner) for inner in exponents(body))
            case _:
                raise LookupError

    return Line("=", f.exp(t.add(*exponents(term))), Reason(reasons.COLLECT), routine=True)


@move
def collect(board: Board, term: Term, names: Names) -> Line | None:
    """Collects powers; under a Gaussian exponential, expands the squares."""
    x, form = _variable(term, names), board.scope.form(term)
    try:
        a, b = map(board.style, square(board.scope, x, form))
        quadratic = neat(f.transpose(x) * a * x) if x.shape else a * x**2
        linear = neat(t.mul(2, f.transpose(x), b)) if x.shape else t.mul(2, b, x)
        reason, new = reasons.EXPAND_SQUARES, t.term(f.exp(-(t.HALF * (quadratic - linear))))
    except LookupError:
        reason, new = reasons.COLLECT, collected(board.style, x, form)
    same = board.judge.checker.scope.trial()
    return Line("∝" if same.form(new) != same.form(term) else "=", new, Reason(reason))


@move
def complete_square(board: Board, term: Term, names: Names) -> Line | None:
    x = _variable(term, names)
    a, b = map(board.style, square(board.scope, x, board.scope.form(term)))
    if x.shape:
        gap = x - t.Pow(a, -t.ONE) * b
        exponent = t.HALF * t.Mul((f.transpose(gap), a, gap))
    else:
        exponent = t.HALF * a * (x - b / a) ** 2
    return Line("∝", f.exp(-exponent), Reason(reasons.SQUARE))


@move
def recognise(board: Board, term: Term, names: Names) -> Line | None:
    """A kernel to the density of its law."""
    if isinstance(term, t.Density):
        return None
    x = _variable(term, names)
    domain, discrete, first = _domain(board, x)
    match find_law(board.scope, x, domain, discrete, board.scope.form(term), first):
        case (Law() as law, t.ZERO):
            return Line("∝", t.Density(board.style.law(law), x), Reason(reasons.RECOGNISE))
    return None


@move
def expectation(board: Board, term: Term, names: Names) -> Line | None:
    """A mean or a probability to an integral over the one unknown that it depends on."""
    joint = board.joint

    def integral(node: Term) -> Term | None:
        if not (joint and isinstance(node, Moment | Prob)):
            return None
        if isinstance(node, Moment) and node.kind in ("Var", "Cov"):
            x, y = node.args[0], node.args[-1]
            first, second = (Moment("E", (z,), node.given) for z in (x, y))
            product = Moment("E", (x**2 if x == y else x * y,), node.given)
            return product - (first**2 if x == y else first * second)
        asked = randoms(t.Array(node.slots if isinstance(node, Prob) else node.args))
        known = pinned(joint, node.given)[0]
        roots = [
            variable
            for variable in joint.ancestors(asked)
            if variable.name not in known
            and variable.law.free.isdisjoint(joint.variables.keys() - known.keys())
        ]
        if (
            len(roots) != 1
            or roots[0].plates
            or roots[0].name in node.free
            and roots[0].name in asked
        ):
            return None
        (root,) = roots
        x, kind = root.symbol, root.binder
        weight: Term = replace(
            node, given=(t.slot(x), *(c for c in node.given if _parent(joint, c, asked, root.name)))
        )
        if isinstance(node, Moment) and asked == {root.name}:
            weight = realised(node.args[0] if node.kind == "E" else f.indicator(node.args[0]))
        elif root.name in asked:
            return None
        return Bind(kind, x, root.domain, weight * Prob((t.slot(x),), node.given))

    kinds = {node.kind for node in term.walk() if isinstance(node, Moment)}
    reason = reasons.EXPECTATION if kinds == {"E"} else reasons.TOTAL
    reason = (
        reasons.VARIANCE if "Var" in kinds else reasons.COVARIANCE if "Cov" in kinds else reason
    )
    return Line("=", _everywhere(term, integral), Reason(reason))


def _parent(joint: Joint, condition: Term, asked: Names, root: str) -> bool:
    return any(randoms(condition) <= v.law.free for v in joint.ancestors(asked) if v.name != root)


def _front(constants: Term) -> Term:
    """Short constants share one bar; a product over the sample stands apart."""
    products = [x for x in t.factors(constants) if isinstance(x, Bind)]
    return t.mul(
        neat(one_fraction(t.mul(*(x for x in t.factors(constants) if x not in products)))),
        *products,
    )


def _under_binders(
    board: Board,
    term: Term,
    change: Callable[[Board, Bind, Sym, Form], Term],
    otherwise: Callable[[Term], Term],
) -> Term:
    """`change` is for a single integral in one dimension."""

    def changed(node: Term) -> Term | None:
        if not isinstance(node, Bind) or node.kind not in ("sum", "integral"):
            return None
        if node.var.shape or any(
            isinstance(n, Bind) and n.kind == "integral" for n in node.body.walk()
        ):
            return otherwise(node)
        style, x, body = board.style.under(node)
        return change(replace(board, style=style), node, x, style.scope.form(body))

    return _everywhere(term, changed)


@move
def constants_out(board: Board, term: Term, names: Names) -> Line | None:
    """Under an integral, collects the powers and takes the constants outside."""

    def gathered(below: Board, node: Bind, x: Sym, form: Form) -> Term:
        name = node.var.name
        constant = part(node.body, [name], moving=False)
        moving = below.scope.form(substitute(part(node.body, [name]), {name: x}))
        inside_it = collected(below.style, x, moving)
        left = below.style.form(moving / below.scope.form(inside_it))
        return t.mul(
            _front(constant * left), replace(node, body=substitute(inside_it, {x.name: node.var}))
        )

    return Line(
        "=",
        _under_binders(board, term, gathered, lambda node: node),
        Reason(reasons.CONSTANTS_OUT),
        routine=True,
    )


@move
def integrate(board: Board, term: Term, names: Names) -> Line | None:
    """Integrals and sums to their values, by a normaliser as it is written where one fits."""

    def value(below: Board, node: Bind, x: Sym, form: Form) -> Term:
        found = find_law(below.scope, x, node.domain, node.kind == "sum", form)
        if found and found[1] == t.ZERO and found[0].family is not TRUNCATED:
            own, mass = normaliser(below.style.law(found[0]), x)
            constant = form / below.scope.form(own)
            if x.name not in constant.free:
                return neat(below.style.form(constant) * mass)
        return board.style(node)

    sums = all(node.kind != "integral" for node in term.walk() if isinstance(node, Bind))
    reason = Reason(reasons.SUM if sums else reasons.INTEGRATE)
    return Line("=", _front(_under_binders(board, term, value, board.style)), reason)


@move
def simplify(board: Board, term: Term, names: Names) -> Line | None:
    return Line("=", board.style(term), Reason(reasons.SIMPLIFY))


@move
def expand(board: Board, term: Term, names: Names) -> Line | None:
    """Multiplies out; under an exponential, its exponent."""
    style = replace(board.style, unknowns=names or term.free)

    def multiplied(node: Term) -> Term:
        return readable(style.sum(expanded(style.abbreviated(board.scope.form(node)))))

    if any(isinstance(factor, Call) and factor.name == "exp" for factor in t.factors(term)):
        new = _everywhere(
            term, lambda n: n.map(multiplied) if isinstance(n, Call) and n.name == "exp" else None
        )
        return Line("=", new, Reason(reasons.EXPAND))
    return None if shape(term) else Line("=", multiplied(term), Reason(reasons.EXPAND))


@move
def factor(board: Board, term: Term, names: Names) -> Line | None:
    style = replace(board.style, unknowns=names)
    new = readable(style.product(style.abbreviated(board.scope.form(term))))
    return Line("=", new, Reason(reasons.FACTOR))
