"""The relations `∝` and `~`."""

from symbayes.logic import axioms, conditions, elimination, probability
from symbayes.logic.form import Form, Unknown, cases, coefficients, expanded, is_zero, written
from symbayes.logic.guards import conjuncts, guards, opposite, unguarded
from symbayes.logic.matrix import contraction, matrices
from symbayes.logic.scope import Scope
from symbayes.logic.signs import NULL
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.family import Joint, inside
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import randoms
from symbayes.terms.tree import Rel, Sym, Term


def moving(scope: Scope, variables: tuple[str, ...]) -> set[str]:
    """The variables, the symbols that define them, and the names that these define in turn."""
    meanings = (pair for outer in scope.chain for pair in outer.meanings.items())
    uses = {name.name: value.free for name, value in meanings if isinstance(name, Sym)}
    names = set(variables)
    # An equation that defines no name still ties its symbols together.
    truths = (c for outer in scope.chain for c in outer.truths if _has_equation(scope, c))
    ties = [_values(c) for c in truths if not any(str(s) in uses for s in c.children())]
    for _ in (*uses, *ties):
        names = names.union(*(uses[name] for name in names & uses.keys()))
        names = names.union(*(tie for tie in ties if tie & names))
    for _ in uses:
        names |= {name for name, used in uses.items() if used & names}
    return names


def _has_equation(scope: Scope, condition: Term) -> bool:
    match condition:
        case t.Call("not", (inner,)):
            return opposite(inner) != condition and _has_equation(scope, opposite(inner))
        case t.Call("and" | "or") | t.Bind("all") | t.Bracket():
            return any(_has_equation(scope, part) for part in condition.children())
        case Rel("<=" | ">=", left, right) if len(condition.free) > 1:  # bounded on both sides
            return scope.unaided(lambda: bool(scope.decide(t.equal(left, right))), False)
    return isinstance(condition, Rel) and condition.op == "=="


def _values(term: Term) -> frozenset[str]:
    """Its symbols, but for those that only count: shares that sum to 1 do not move their number."""
    if isinstance(term, t.Bind):
        return _values(term.body) - {term.var.name} | (
            frozenset() if term.body.has(t.Index) else term.domain.free
        )
    if isinstance(term, Sym):
        return frozenset([term.name])
    return frozenset().union(*map(_values, term.children()))


def proportional(scope: Scope, left: Form, right: Form, names: set[str]) -> bool:
    """The supports must agree, and the ratio be free of the variables and positive."""
    if not (left and right and names):
        return False
    supports = [[c for c in guards(side) if c.free & names] for side in (left, right)]
    for these, those in (supports, supports[::-1]):
        if set(these) != set(those) and not scope.given(*these).decide(f.both(*those)):
            return False
    if supports[0]:
        scope = scope.given(*supports[0])
        left, right = (scope.form(written(side)) for side in (left, right))
        if not (left and right) or any(c.free & names for c in (*guards(left), *guards(right))):
            return False
    one, other = (unguarded(side, guards(side)) for side in (left, right))
    ratio = _constant_ratio(one, other, names)
    if ratio is None:
        return False
    scope.require(f.both(*guards(left), *guards(right), written(ratio) > 0))
    return True


def _constant_ratio(one: Form, other: Form, names: set[str]) -> Form | None:
    if (ratio := one / other).free.isdisjoint(names):
        return ratio
    # Between two sums, a part of the one over a part of the other may be the constant.
    (above, one), (below, other) = (_apart(side, names) for side in (one, other))
    for parts in (cases, expanded):
        first = parts(one)[0]
        for part in (part for part in parts(other) if guards(part) == guards(first)):
            ratio = unguarded(first, guards(first)) / unguarded(part, guards(part))
            if ratio.free.isdisjoint(names) and is_zero(one - ratio * other):
                return ratio * above / below
    return None


def _apart(form: Form, names: set[str]) -> tuple[Form, Form]:
    constant = form
    for name in names:
        constant = constant.apart(name)[0]
    return constant, form / constant


def distributed(scope: Scope, left: Term, law: Term) -> bool:
    """Two densities that are proportional are equal, as each has total mass 1."""
    joint = scope.theory.joint
    match left, law, joint:
        case t.Prob((Rel("==", quantity, _),), given), t.Law(family, args), Joint() if joint:
            pass
        case _:
            raise Unknown("'~' needs a model, a random variable and a law")
    discrete = probability.is_discrete(joint, quantity)
    if not family.normalised or family.discrete(args) != discrete:
        return False
    if shape(quantity) != family.shape(args) or not randoms(quantity) or randoms(law):
        return False
    scope.require(f.both(*family.conditions(args)))
    x = scope.fresh(Sym("x", shape(quantity)))
    domain: Term = t.VECTORS
    base = quantity.base if isinstance(quantity, t.Index) else quantity
    variable = joint.variable(base)
    if variable and shape(variable.entry) != shape(quantity):
        variable = None  # an entry of a vector is a function of it
    if variable:
        domain = elimination.hull(
            variable, {*joint.variables, *(i.name for i, _ in variable.plates)}
        )
    own = scope.inside(x, family.domain(args), discrete)
    if not own.decide(f.both(*inside(x, domain, discrete))):
        domain = t.VECTORS
    if discrete and (points := conditions.values_of(scope, family.domain(args), 3)):
        masses = (
            (t.Prob((t.equal(quantity, p),), given), t.Density(family(*args), p)) for p in points
        )
        scope.theory.axioms[f"{family.name}: total mass"] = None
        return all(is_zero(scope.form(one - other)) for one, other in masses)
    if variable is None and _equal_inside(own, quantity, given, family(*args), x):
        scope.theory.axioms[f"{family.name}: total mass"] = None
        return True
    inner = scope.inside(x, domain, discrete)
    parts = tuple(part for condition in given for part in conjuncts(condition))
    density = inner.form(t.Density(family(*args), x))  # first, as its writing shows signs
    kernel = probability.marginal(inner, joint, (t.equal(quantity, x), *parts), t.ONE, [])
    if not discrete:
        kernel, density = (_opened(inner, side, x.name) for side in (kernel, density))
    follows = proportional(inner, kernel, density, {x.name})
    if not follows and all(_is_gaussian(inner, side, x) for side in (kernel, density)):
        follows = _same_moments(scope, quantity, given, family(*args))
    if follows:
        scope.theory.axioms[f"{family.name}: total mass"] = None
    return follows


def _equal_inside(
    scope: Scope, quantity: Term, given: tuple[Term, ...], law: t.Law, x: Sym
) -> bool:
    """A density that is the law's all over the law's domain has no mass left for elsewhere."""
    gap = t.Prob((t.equal(quantity, x),), given) - t.Density(law, x)
    found = axioms.attempt(scope, lambda trial: trial.form(gap))
    return found is not None and is_zero(found)


def _is_gaussian(scope: Scope, density: Form, x: Sym) -> bool:
    """Whether it is the exponential of a quadratic in the vector x."""
    moving = density.apart(x.name)[1]
    if len(x.shape) != 1 or list(moving.powers) != [t.E]:
        return False
    found = contraction.quadratic(scope, expanded(moving.powers[t.E], x.name), x)
    return bool(found and found[2])


def _same_moments(scope: Scope, quantity: Term, given: tuple[Term, ...], law: t.Law) -> bool:
    """A normal law is known by its mean and covariance."""
    x = Sym("#x", shape(quantity))
    declared = law.family.expectations(law.args, x)
    mean, square = (declared[statistic].value for statistic in (x, x * f.transpose(x)))
    wanted = {"E": mean, "Var": t.Add((square, -(mean * f.transpose(mean))))}
    return all(
        matrices.same(scope, t.Moment(kind, (quantity,), given), value)
        for kind, value in wanted.items()
    )


def _opened(scope: Scope, density: Form, name: str) -> Form:
    """The ends of a continuous support do not matter."""
    ends = [c for c in guards(density) if isinstance(c, Rel) and c.op == ">=" and name in c.free]
    closed = [c for c in ends if _sloped(scope, c.left - c.right, name)]
    strict = f.both(*(c.left > c.right for c in closed))
    return unguarded(density, closed) * conditions.truth(scope, strict)


def _sloped(scope: Scope, term: Term, name: str) -> bool:
    line = coefficients(scope.form(term), Sym(name))
    return line is not None and max(line) == 1 and not scope.signs(line[1]) & NULL
