"""The moves of a derivation. Each proposes the next line, or None where it does not apply."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import wraps

from symbayes.families.built import TRUNCATED
from symbayes.logic import elimination
from symbayes.logic.form import (
    ONE,
    Form,
    Unknown,
    add,
    expanded,
    is_call,
    number,
    power_of,
    written,
)
from symbayes.logic.guards import guards, unguarded
from symbayes.logic.scope import Scope
from symbayes.proofs import kernel, reasons
from symbayes.proofs.chain import Board, Line, Move
from symbayes.proofs.kernel import Kernel
from symbayes.proofs.proof import Reason
from symbayes.proofs.style import Style, readable
from symbayes.proofs.writing import (
    formulas,
    forward,
    neat,
    one_fraction,
    part,
    reciprocal,
    total,
    values_of,
)
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.family import Family, Joint, finite, inside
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
        data, rest = node.given, ()
        if joint:
            sources = {v.name for v in joint.ancestors(randoms(t.Array(node.slots)))}
            below = [{v.name for v in joint.ancestors(randoms(c))} for c in node.given]
            own = [
                c
                for c, up in zip(node.given, below, strict=True)
                if not randoms(c) <= sources and up & sources
            ]
            data, rest = tuple(own), tuple(c for c in node.given if c not in own)  # type: ignore[assignment]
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

    return Line(
        "=", formulas(board.scope, _everywhere(term, written_out)), Reason(reasons.DENSITIES)
    )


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


def collected(style: Style, x: Sym, form: Form) -> Term:
    """A kernel with each power of x, and each statistic under the exponential, written once."""
    style = replace(style, unknowns=frozenset([x.name]))
    tests = [c for c in guards(form) if x.name in c.free]
    form = unguarded(form, guards(form)).apart(x.name)[1]
    exponent = form.powers.get(t.E, number(0))
    parts: dict[Form, list[Form]] = {}
    alone = sum(m.apart(x.name)[1].atom == x for m in expanded(exponent, x.name)) == 1
    for term in expanded(exponent, x.name):
        coefficient, statistic = term.apart(x.name)
        whole = coefficient.unit.atom
        if statistic.atom == x and isinstance(whole, Bind) and is_call(whole.body, "log") and alone:
            exponent -= term  # it is a power of a product over the sample
        else:
            parts.setdefault(statistic, []).append(coefficient)
    logarithm = [
        style.scaled(style.abbreviated(add(coefficients)), statistic)
        for statistic, coefficients in parts.items()
        if statistic != ONE
    ]
    powers = style.form(form / power_of(t.E, exponent))
    rest = f.exp(readable(t.add(*logarithm))) if logarithm else t.ONE
    return t.mul(powers, rest, *(f.indicator(style.condition(test)) for test in tests))


def square(scope: Scope, x: Sym, form: Form) -> tuple[Term, Term]:
    """(A, b) of a kernel exp(-A x^2/2 + b x)."""
    if len(x.shape) > 1:
        raise LookupError
    reading = Kernel.of(scope, x, t.LINE, form).fresh()
    if x.shape:
        found = reading.quadratic()
    else:
        found = -(2 * reading.coefficient(Sym("x") ** 2)), reading.coefficient(Sym("x"))
    if reading.unread or reading.bases or not x.shape and not scope.form(found[0]):
        raise LookupError
    return found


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
    reason, new = reasons.COLLECT, None
    with suppress(LookupError):
        a, b = map(board.style, square(board.scope, x, form))
        quadratic = f.transpose(x) * a * x if x.shape else a * x**2
        linear = t.mul(2, f.transpose(x), b) if x.shape else t.mul(2, b, x)
        reason, new = reasons.EXPAND_SQUARES, f.exp(-(t.HALF * (quadratic - linear)))
    new = new or collected(board.style, x, form)
    same = board.judge.checker.scope.trial()
    return Line("∝" if same.form(new) != same.form(term) else "=", new, Reason(reason))


def find_law(
    scope: Scope, x: Sym, domain: Term, discrete: bool, form: Form, first: Family | None = None
) -> tuple[Law, Term] | None:
    """The law, and a shift, whose kernel this is on the whole of its support."""
    for guard in (c for c in guards(form) if x.name in c.free):
        if isinstance(guard, t.Rel) and isinstance(domain, t.Range) and guard.op != "==":
            end = kernel.inverse(guard.left - guard.right, x, t.ZERO)
            if end is None or x.name in end.free:
                return None
            low, high = domain.children()
            ends = (
                (f.maximum(low, end), high)
                if x.name in guard.left.free
                else (low, f.minimum(high, end))
            )
            domain = t.Range(
                *(end if end in (t.INF, -t.INF) else scope.simplified(end) for end in ends)
            )
    inner = scope.given(*guards(form), *inside(x, domain, discrete)) if guards(form) else scope
    form = inner.form(written(form)) if guards(form) else form
    for law, shift in kernel.laws(inner, x, domain, discrete, form, first):
        family, trial = law.family, inner.trial()
        with suppress(Unknown, Undefined):
            trial.require(f.both(*family.conditions(law.args)))
            ratio = form / trial.form(family.density(law.args, x - shift if not x.shape else x))
            if x.name not in ratio.free:
                whole = family.domain(law.args)
                same = all(
                    a == b or finite(a) and finite(b) and not trial.form(a + shift - b)
                    for a, b in zip(whole.children(), domain.children(), strict=True)
                )
                if same:
                    return law, shift
                if shift == t.ZERO:
                    return TRUNCATED(law, *domain.children()), shift
    return None


def law_of(board: Board, term: Term, names: Names) -> tuple[Sym, Law]:
    x = _variable(term, names)
    domain, discrete, first = _domain(board, x)
    found = find_law(board.scope, x, domain, discrete, board.scope.form(term), first)
    if found is None or found[1] != t.ZERO:
        raise LookupError
    law = board.style(found[0])
    assert isinstance(law, Law)
    return x, law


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
    x, law = law_of(board, term, names)
    return Line("∝", t.Density(law, x), Reason(reasons.RECOGNISE))


def normaliser(law: Law, x: Sym) -> tuple[Term, Term]:
    """A law's kernel as it is written, and that kernel's total mass."""
    formula = neat(law.family.density(law.args, x))
    return part(formula, [x.name]), reciprocal(part(formula, [x.name], moving=False))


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
        known = values_of(joint, node.given)[0]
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
        x, kind = root.symbol, "sum" if root.discrete else "integral"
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
        one_fraction(t.mul(*(x for x in t.factors(constants) if x not in products))), *products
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
        inner, body = board.scope.entered(node)
        x = board.scope.fresh(node.var)
        ranks = {**board.style.ranks, x.name: board.style.ranks.get(node.var.name, (1, 0))}
        below = replace(board, style=replace(board.style, scope=inner, ranks=ranks))
        return change(below, node, x, inner.form(body))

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
            law = below.style(found[0])
            assert isinstance(law, Law)
            own, mass = normaliser(law, x)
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
