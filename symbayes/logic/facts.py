"""What a scope learns from a condition that it assumes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from symbayes.logic import conditions, signs
from symbayes.logic.form import (
    ONE,
    ZERO,
    Form,
    coefficients,
    expanded,
    is_call,
    number,
    order,
    power_of,
    written,
)
from symbayes.logic.guards import conjuncts, guards, opposite
from symbayes.logic.matrix import definite
from symbayes.logic.signs import (
    NEGATIVE,
    NONZERO,
    NULL,
    POSITIVE,
    RELATIONS,
    flipped,
    is_integer,
)
from symbayes.terms import tree as t
from symbayes.terms.family import finite, inside
from symbayes.terms.functions import both, either, indicator
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Bind, Call, Rel, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Scope


def urgency(hypothesis: Term) -> int:
    """Definitions first, and then what is whole, as that sharpens inequalities."""
    if isinstance(hypothesis, Rel) and hypothesis.op == "==":
        left, right = hypothesis.children()
        return (
            0 if isinstance(left, t.Sym) or isinstance(right, t.Sym) and not left.has(Bind) else 4
        )
    whole = isinstance(hypothesis, Call) and hypothesis.name == "integer"
    if whole or isinstance(hypothesis, Bind):
        return 1
    return 2 if all(isinstance(s, t.Sym | t.Num) for s in hypothesis.children()) else 3


def assume(scope: Scope, condition: Term) -> None:
    for part in conjuncts(condition):
        match part:
            case Call("not", (Rel() | Call("not" | "and" | "or") as inner,)):
                assume(scope, opposite(inner))
            case Bind("all", var, domain, body):
                scope.universals.append(part)
                scope.met.clear()
                scope.forget()
                for value in conditions.values_of(scope, domain) or ():
                    assume(scope, substitute(body, {var.name: value}))
            case Call("integer", (value,)):
                scope.whole.append(scope.form(value))
            case Call("posdef", (matrix,)):
                definite.learn(scope, matrix)
            case Call("or"):
                found = conditions.truth(scope, part)
                for guard in guards(found) if len(guards(found)) == len(found.powers) else ():
                    if is_call(guard, "or"):
                        scope.truths.add(guard)
                    else:
                        assume(scope, guard)
            case Rel("==", t.Sym() as name, value) if _defines(scope, name, value):
                scope.meanings[name] = value
                scope.forget()
            case Rel("==", value, t.Sym() as name) if not value.has(Bind) and _defines(
                scope, name, value
            ):
                scope.meanings[name] = value
                scope.forget()
            case Rel(op, left, right) if finite(left) and finite(right) and not shape(left):
                learn(scope, scope.form(left - right), RELATIONS[op])
        scope.truths.add(part)
        scope.stamp += 1


def _defines(scope: Scope, name: t.Sym, value: Term) -> bool:
    """Whether an equation can be read as a definition: of a new name, and not in a circle."""
    if len(scope.chain) > 1 or scope.facts or scope.whole or name in scope.meanings:
        return False
    meanings = {key.name: term for key, term in scope.meanings.items() if isinstance(key, t.Sym)}
    reached = list(value.free)
    for other in reached:
        reached += (n for n in meanings.get(other, t.ZERO).free if n not in reached)
    return name.name not in reached and shape(name) == shape(value)


def learn(scope: Scope, form: Form, allowed: int, quietly: bool = False) -> None:
    """Records the signs that a form may have. `quietly` is for what was proved, not assumed."""
    if form.rational is not None:
        return
    if not allowed & NULL:
        _learn_nonzero(scope, form, quietly)
    if quietly and len(form.powers) == 1:
        allowed = flipped(allowed) if form.coefficient < 0 else allowed
        form = form.unit
    else:
        form, allowed = conditions.essence(scope, form, allowed)
    if len(form.powers) == 1 and ONE in form.powers.values():
        (base,) = form.powers
        allowed = scope.known[base] = scope.known.get(base, signs.ANY) & allowed
        if allowed == NULL and not quietly:
            _solve(scope, form)
    if quietly and not (form.atom or len(form.powers) == 1):
        return
    if allowed in (POSITIVE, NEGATIVE) and is_integer(scope, form):
        form, allowed = form - number(1 if allowed == POSITIVE else -1), allowed | NULL
    for row in signs.inequalities(form, allowed):
        for monomial in row[0]:
            if monomial.powers and row not in scope.inequalities(monomial):
                scope.facts.setdefault(monomial, []).append(row)


def _learn_nonzero(scope: Scope, form: Form, quietly: bool) -> None:
    """So are its factors, unless a pole offsets a zero: 1 + x^(a - 1) is (x + x^a)/x."""
    for guard in guards(form):
        scope.known[indicator(guard)] = POSITIVE
        if not quietly:
            assume(scope, guard)
    exponents = {base: scope.signs(exponent) for base, exponent in form.powers.items()}
    if not any(e & NEGATIVE and scope.signs_of_base(b) & NULL for b, e in exponents.items()):
        for base in (base for base, exponent in exponents.items() if not exponent & NULL):
            scope.known[base] = scope.known.get(base, signs.ANY) & NONZERO


def _solve(scope: Scope, zero: Form) -> None:
    """Uses an equation to do away with one of its atoms: the innermost bound one, if it can."""
    atoms = {
        base
        for term in expanded(zero)
        for base in term.powers
        if isinstance(base, t.Sym | t.Index | Bind)
    }

    def preference(atom: Term) -> tuple[int, bool, str]:
        depth = max(
            (int(name[1:]) for name in atom.free if name[1:].isdigit() and name[0] == "#"),
            default=0,
        )
        return -depth, isinstance(atom, t.Sym), order(atom)

    for atom in sorted(atoms, key=preference):
        parts = coefficients(zero, atom)
        if parts and max(parts) == 1 and parts[1].rational:
            value = -parts.get(0, ZERO) / parts[1]
            if is_integer(scope, power_of(atom)):
                scope.whole.append(value)
            scope.meanings[atom] = written(value)
            scope.forget()
            return


def instantiate(scope: Scope, entry: t.Index) -> None:
    for universal in [u for outer in scope.chain for u in outer.universals]:
        binders: list[Bind] = []
        body: Term = universal
        while isinstance(body, Bind) and body.kind == "all":
            binders.append(body)
            body = body.body
        for node in body.walk():
            if isinstance(node, t.Index) and node.base == entry.base:
                pairs = zip(node.indices, entry.indices, strict=False)
                values = {index.name: value for index, value in pairs if isinstance(index, t.Sym)}
                values = {b.var.name: values[b.var.name] for b in binders if b.var.name in values}
                if len(values) == len(binders) and all(
                    scope.decide(_member(values[b.var.name], substitute(b.domain, values)))
                    for b in binders
                ):
                    _assume_once(scope, substitute(body, values))
                    break


def _assume_once(scope: Scope, instance: Term) -> None:
    """What is said of the sum of a row meets the entries of that row, and would come back."""
    if not instance.has(Bind):
        assume(scope, instance)
    elif instance not in (being := scope.theory.instances):
        being.add(instance)
        try:
            assume(scope, instance)
        finally:
            being.remove(instance)


def _member(value: Term, domain: Term) -> Term:
    return both(*inside(value, domain, True)) if isinstance(domain, t.Range) else either()
