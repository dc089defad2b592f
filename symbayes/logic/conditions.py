"""Conditions: assuming them, and their truth as a form that is 1, 0 or a product of indicators."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flint import fmpq

from symbayes.logic import signs
from symbayes.logic.form import (
    ONE,
    ZERO,
    Form,
    Unknown,
    add,
    coefficients,
    expanded,
    is_call,
    number,
    order,
    power_of,
    written,
)
from symbayes.logic.guards import OPERATORS, guards, opposite
from symbayes.logic.matrix import definite, matrices
from symbayes.logic.signs import (
    NEGATIVE,
    NONNEGATIVE,
    NONZERO,
    NULL,
    POSITIVE,
    RELATIONS,
    flipped,
    is_integer,
    within,
)
from symbayes.terms import tree as t
from symbayes.terms.family import finite
from symbayes.terms.functions import both, either, indicator
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import fresh, substitute
from symbayes.terms.tree import Bind, Call, Rel, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Bound, Scope


def essence(scope: Scope, form: Form, allowed: int) -> tuple[Form, int]:
    """What is left of `form has these signs` without the factors whose sign is known."""
    kept = {}
    allowed = flipped(allowed) if form.coefficient < 0 else allowed
    for base, exponent in form.powers.items():
        own = scope.signs_of_base(base)
        factor = signs.of_power(scope, own, exponent)
        if factor in (POSITIVE, NEGATIVE):
            allowed = flipped(allowed) if factor == NEGATIVE else allowed
        elif exponent.whole is not None and (exponent.whole > 0 or not own & NULL):
            kept[base] = number(2 - exponent.whole % 2)
        else:
            kept[base] = exponent
    return Form(fmpq(1), kept), allowed


def values_of(scope: Scope, domain: Term, most: int = 12) -> list[Term] | None:
    """The members of a domain of a sum or product, if they are known and few."""
    if isinstance(domain, t.Array):
        return list(domain.items)
    if isinstance(domain, t.Range) and finite(domain.low) and finite(domain.high):
        low, gap = scope.form(domain.low), scope.form(domain.high - domain.low).whole
        if gap is not None and gap < most and is_integer(scope, low):
            return [written(low + number(step)) for step in range(gap + 1)]
    return None


def truth(scope: Scope, condition: Term) -> Form:
    if (known := _assumed(scope, condition)) is not None:
        return known
    match condition:
        case t.Bracket(inner):
            return truth(scope, inner)
        case Call("and", parts):
            result = ONE
            for part in parts:
                result *= truth(scope.given(*guards(result)), part)
                if not result:
                    break
            return result
        case Call("or", parts):
            return _either(scope, parts)
        case Call("not", (Rel() | Call("not" | "and" | "or") as inner,)):
            return truth(scope, opposite(inner))
        case Call("not", (inner,)):
            return ONE - truth(scope, inner)
        case Rel(op, left, right) if not (finite(left) and finite(right)):
            if left == right or shape(left) or shape(right):
                raise Unknown("infinities are compared")
            scope.form(left if finite(left) else right if finite(right) else t.ZERO)
            above = left == t.INF or right == -t.INF
            return number(bool(RELATIONS[op] & (POSITIVE if above else NEGATIVE)))
        case Rel("==", left, right) if shape(left) or shape(right):
            return ONE if matrices.same(scope, left, right) else stated(scope, condition)
        case Rel(op, left, right):
            return _compared(scope, left, right, RELATIONS[op])
        case Call("integer", (value,)):
            form = scope.form(value)
            if is_integer(scope, form) or form.rational is not None:
                return number(is_integer(scope, form))
            return stated(scope, Call("integer", (written(form),)))
        case Call("posdef", (matrix,)):
            found = definite.is_definite(scope, matrix)
            return stated(scope, condition) if found is None else number(found)
        case Bind("all", var, domain, body):
            return scope.form(Bind("product", var, domain, indicator(body)))
        case Call("converges"):
            return stated(scope, condition)
    raise Unknown(f"{condition} is not a condition")


def stated(scope: Scope, condition: Term) -> Form:
    """The indicator of a condition in canonical writing, unless it was assumed or denied."""
    known = _assumed(scope, condition)
    return power_of(indicator(condition)) if known is None else known


def _assumed(scope: Scope, condition: Term) -> Form | None:
    contrary = opposite(condition)
    for outer in scope.chain:
        if condition in outer.truths or contrary in outer.truths:
            return ONE if condition in outer.truths else ZERO
    return None


def _either(scope: Scope, parts: tuple[Term, ...]) -> Form:
    open_parts: dict[Term, Form] = {}
    for part in parts:
        found = truth(scope, part)
        if found == ONE:
            return ONE
        if found:
            plain = len(guards(found)) == len(found.powers)
            open_parts[both(*guards(found)) if plain else part] = found
    if len(open_parts) <= 1:
        return add(open_parts.values())
    first, *others = sorted(open_parts, key=order)
    if len(others) == 1 and truth(scope.given(opposite(first)), others[0]) == ONE:
        return ONE
    return stated(scope, either(first, *others))


def _compared(scope: Scope, left: Term, right: Term, allowed: int) -> Form:
    sides = scope.form(left).atom, scope.form(right).atom
    if all(isinstance(side, t.Text) for side in sides):
        if allowed not in (NULL, NONZERO):
            raise Unknown("strings have no order")
        return number((sides[0] == sides[1]) == (allowed == NULL))
    possible = scope.sign(left - right)
    if within(possible, allowed) or not possible & allowed:
        return number(within(possible, allowed))
    if allowed == NONZERO:
        return ONE - _compared(scope, left, right, NULL)
    form, allowed = essence(scope, scope.form(left - right), allowed)
    if allowed & NEGATIVE:
        form, allowed = -form, flipped(allowed)
    if isinstance(form.unit.atom, Call) and form.unit.atom.name == "log":
        side = allowed if form.coefficient > 0 else flipped(allowed)
        return truth(scope, Rel(OPERATORS[side], form.unit.atom.args[0], t.ONE))
    if allowed == POSITIVE and is_integer(scope, form):
        return truth(scope, written(form - ONE) >= 0)
    for term in expanded(form) if allowed != NULL else ():
        # x >= max(a, b) is two conditions.
        extreme = term.unit.atom
        if is_call(extreme, "min" if term.coefficient > 0 else "max") and isinstance(extreme, Call):
            each = (form - term + number(term.coefficient) * scope.form(a) for a in extreme.args)
            return truth(scope, both(*(Rel(OPERATORS[allowed], written(f), t.ZERO) for f in each)))
    return stated(scope, relation(form, allowed))


def simplest(scope: Scope, condition: Term) -> list[Term]:
    """Conditions that say the same, without the factors whose signs are known."""
    if isinstance(condition, Call) and condition.name == "posdef":
        return [definite.definite_if(scope, condition.args[0])]
    if not isinstance(condition, Rel) or shape(condition.left) or condition.has("inf"):
        return [condition]
    gap = scope.form(condition.left - condition.right)
    form, allowed = essence(scope, gap, RELATIONS[condition.op])
    if allowed == NONZERO or allowed == POSITIVE and within(scope.signs(form), NONNEGATIVE):
        parts = [power_of(b, e if e.rational is None else ONE) for b, e in form.powers.items()]
        others = (relation(p, scope.signs(p) & NONZERO) for p in parts if not guards(p))
        return [*guards(form), *others]
    return [relation(-form, flipped(allowed)) if allowed & NEGATIVE else relation(form, allowed)]


def relation(form: Form, allowed: int) -> Rel:
    """That a form has these signs, with its negative terms on the right."""
    if allowed == NEGATIVE:
        form, allowed = -form, POSITIVE
    terms = expanded(form) if len(form.powers) == 1 and ONE in form.powers.values() else [form]
    left, right = ([m if up else -m for m in terms if (m.coefficient > 0) == up] for up in (1, 0))
    return Rel(OPERATORS[allowed], t.add(*map(written, left)), t.add(*map(written, right)))


def for_all(scope: Bound, condition: Term) -> Term:
    """A condition, free of the scope's variable, under which `condition` holds all through it."""
    name, domain = scope.var.name, scope.domain
    if name not in condition.free:
        return condition
    if isinstance(condition, Rel) and not shape(condition.left):
        difference = scope.form(condition.left - condition.right)
        form, allowed = essence(scope, difference, RELATIONS[condition.op])
        if allowed & NEGATIVE and allowed != NONZERO:
            form, allowed = -form, flipped(allowed)
        own = form.apart(name)[1]
        if allowed == NONNEGATIVE and within(scope.signs(own), NONNEGATIVE):
            form = form.apart(name)[0]
        condition = relation(form, allowed)
        if name not in condition.free:
            return condition
        line = coefficients(form, scope.var) if not scope.var.shape else None
        if (
            line
            and max(line) == 1
            and isinstance(domain, t.Range)
            and allowed in (POSITIVE, NONNEGATIVE)
        ):
            return _at_the_ends(scope, domain, line.get(0, ZERO), line[1], allowed)
    if scope.discrete and not domain.has("inf") and isinstance(domain, t.Range | t.Array):
        if (values := values_of(scope.parent, domain)) is not None:
            return both(*(substitute(condition, {name: value}) for value in values))
        index = t.Sym(min((fresh(letter, condition.free) for letter in "ijkl"), key=len))
        return Bind("all", index, domain, substitute(condition, {name: index}))
    raise Unknown(f"{condition} cannot be shown all through the range of its variable")


def _at_the_ends(scope: Bound, ends: t.Range, constant: Form, slope: Form, allowed: int) -> Term:
    """A line is positive over a range if it is so at the ends."""
    values = [
        constant + slope * scope.form(end) if finite(end) else slope * number(direction)
        for end, direction in ((ends.low, -1), (ends.high, 1))
    ]
    closed = scope.discrete and allowed == POSITIVE
    found = [
        Rel(">" if closed and finite(end) else ">=", written(value), t.ZERO)
        for end, value in zip(ends.children(), values, strict=True)
    ]
    if allowed == POSITIVE:
        found.append(written(add(values) if any(map(finite, ends.children())) else constant) > 0)
    return both(*found)
