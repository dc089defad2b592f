"""What a model says of its constants and of its variables' values."""

from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace

from symbayes.families.built import KERNEL, Formula
from symbayes.logic import elimination
from symbayes.logic.form import Unknown
from symbayes.logic.guards import conjuncts
from symbayes.logic.matrix import definite
from symbayes.logic.scope import Scope, Theory, Unsatisfied
from symbayes.logic.signs import ANY, NEGATIVE
from symbayes.numeric.points import witness
from symbayes.proofs import search
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.family import Joint, Variable, inside
from symbayes.terms.functions import every, integer
from symbayes.terms.memory import recent
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Term


class OutOfRange(Undefined):
    """For some values of its parents, a variable's law has a parameter out of range."""

    def __init__(self, variable: Variable, condition: Term) -> None:
        cause = (
            f"a parameter of {variable.law} is out of range: it needs {condition}, which can fail"
        )
        super().__init__(cause, variable.line)


def scope_of(hypotheses: Iterable[Term], joint: Joint | None = None) -> Scope:
    """A scope for exploring, which proves nothing."""
    return Scope.of(Theory(joint, search), hypotheses)


def of_model(
    joint: Joint, stated: list[Term], names: Collection[str], observed: Collection[str] = ()
) -> list[Term]:
    used = {*names, *(name for hypothesis in stated for name in hypothesis.free)}
    return [*constraints(joint, stated), *supports(joint, used, observed), *stated]


def _closed(variable: Variable, condition: Term) -> Term:
    for index, size in reversed(variable.plates):
        if index.name in condition.free:
            condition = t.Bind("all", index, t.Range(t.ONE, size), condition)
    return condition


def constraints(joint: Joint, stated: Iterable[Term] = ()) -> dict[Term, tuple[Variable, Term]]:
    """Conditions on the constants that keep every law's parameters in range, each with the
    variable and the condition that it comes from."""
    found: dict[Term, tuple[Variable, Term]] = {}
    waiting = []
    for variable in joint.variables.values():
        law = variable.law
        sizes = (size for size in variable.symbol.shape if size.free)
        own = [condition for size in sizes for condition in (integer(size), size >= 1)]
        for condition in (*own, *law.family.conditions(law.args)):
            if not condition.free.isdisjoint(joint.variables):
                waiting.append((variable, condition))
            elif condition.free:
                found.setdefault(_closed(variable, _plain(condition)), (variable, condition))
    formulas = [v for v in joint.variables.values() if isinstance(v.law.family, Formula)]
    if not (formulas or waiting):
        return found
    scope = scope_of([*stated, *found], joint)
    for variable in formulas:
        _refuse_negative(scope, variable)
        if variable.law.free:
            kernel = KERNEL.density(variable.law.args, variable.entry)
            waiting.append((variable, kernel >= 0))
    for variable, condition in waiting:
        closed = _closed(variable, condition)
        parents = joint.ancestors(closed.free)
        values = {v.name: t.Sym(f"#{100 * (k + 1)}", v.symbol.shape) for k, v in enumerate(parents)}
        inner = elimination.enter(scope, [v.with_values(values) for v in parents], set())
        try:
            with suppress(Unknown):  # then it is checked when there are values
                _require(inner, substitute(closed, values))
        except Unsatisfied:
            raise OutOfRange(variable, condition) from None
        for new in scope.conditions:
            found.setdefault(new, (variable, condition))
    return found


def _plain(condition: Term) -> Term:
    """A multiple of the identity is positive definite if the multiple is positive."""
    match condition:
        case t.Call("posdef", (matrix,)) if matrix.has("identity"):
            with suppress(Unknown, Undefined):
                return definite.definite_if(scope_of([]).trial(), matrix)
    return condition


def _refuse_negative(scope: Scope, variable: Variable) -> None:
    """A formula is a density only if it is nowhere negative."""
    if not variable.law.free:
        x, (formula,) = t.Sym("x"), variable.law.args
        assert isinstance(formula, t.Bind)
        inner, body = scope.entered(replace(formula, kind="integral"))
        if scope.unaided(lambda: inner.sign(body), ANY) & NEGATIVE:
            below = substitute(formula.body, {formula.var.name: x}) < 0
            if point := witness((*inside(x, formula.domain, False), below)):
                cause = f"the density of {variable.name} is negative at {point['x']}"
                raise Undefined(cause, variable.line)


def _require(scope: Scope, condition: Term) -> None:
    if isinstance(condition, t.Bind):
        _require(*scope.entered(condition))
    else:
        scope.require(condition)


def supports(joint: Joint, names: Collection[str], observed: Collection[str] = ()) -> list[Term]:
    """Where the named variables lie, as far as that is free of the unobserved ones."""
    found: list[Term] = []
    for variable in joint.variables.values():
        if variable.name in names or variable.name in observed:
            hidden = joint.variables.keys() - {*observed, variable.name}
            conditions = _support(variable, variable.name in observed or variable.discrete)
            found += (condition for condition in conditions if not condition.free & hidden)
    for name in joint.derived.keys() & {*names, *observed}:
        scope, meaning = scope_of(supports(joint, joint.variables)), joint.derived[name]
        with suppress(Unknown, Undefined):
            whole = integer(t.Sym(name))
            for fact in (whole, t.Sym(name) > 0) if not shape(meaning) else ():
                found += [fact] if scope.trial().decide(substitute(fact, {name: meaning})) else []
    return found


def own_support(variable: Variable) -> tuple[Term, ...]:
    return *_support(variable, True), *_support(variable, variable.discrete)


@recent
def _support(variable: Variable, with_ends: bool) -> tuple[Term, ...]:
    law, x = variable.law, variable.entry
    whole = law.family.support(law.args, x) if with_ends else inside(x, variable.domain, False)
    return tuple(_closed(variable, part) for condition in whole for part in _apart(condition))


def _apart(condition: Term) -> list[Term]:
    """x >= max(a, b) as two conditions."""
    match condition:
        case t.Rel(">" | ">=", x, t.Call("max", ends)) | t.Rel("<" | "<=", x, t.Call("min", ends)):
            return [part for end in ends for part in _apart(t.Rel(condition.op, x, end))]
    return list(conjuncts(condition))


def for_all(condition: Term, free: Collection[str]) -> Term:
    """A condition on y[i], where i is not among the `free` symbols, as one on the whole sample."""
    for entry in [node for node in condition.walk() if isinstance(node, t.Index)]:
        for index, size in zip(entry.indices, getattr(entry.base, "shape", ()), strict=False):
            if isinstance(index, t.Sym) and index.name in condition.free and index.name not in free:
                condition = every(index, 1, size, condition)
    return condition


def relevant(hypotheses: Iterable[Term], names: Iterable[str]) -> list[Term]:
    """Without the definitions that nothing uses."""
    hypotheses = list(hypotheses)
    # Two equations say more than what a name is.
    counts = Counter(map(defined_name, set(hypotheses)))
    defined = {h: name for h in hypotheses if (name := defined_name(h)) and counts[name] == 1}
    used = set(names).union(*(h.free for h in hypotheses if h not in defined))
    while new := [h for h, name in defined.items() if name in used and not h.free <= used]:
        used = used.union(*(h.free for h in new))
    return [h for h in hypotheses if h not in defined or defined[h] in used]


def defined_name(hypothesis: Term) -> str | None:
    match hypothesis:
        case t.Rel("==", t.Sym(name), value) if name not in value.free:
            return name
    return None


def meanings(hypotheses: Iterable[Term]) -> dict[str, Term]:
    """The formula that each defined name stands for."""
    stated = ((defined_name(h), h.right) for h in hypotheses if isinstance(h, t.Rel))
    return {name: formula for name, formula in stated if name and formula.free}


def is_definition(hypothesis: Term) -> bool:
    return defined_name(hypothesis) is not None
