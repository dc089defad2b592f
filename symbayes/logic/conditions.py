"""Conditions: assuming them, and their truth as a form that is 1, 0 or a product of indicators."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flint import fmpq

from symbayes.logic import matrices, signs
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
from symbayes.logic.guards import OPERATORS, conjuncts, guards, opposite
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
from symbayes.terms.family import finite, inside
from symbayes.terms.functions import both, either, indicator
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import fresh, substitute
from symbayes.terms.tree import Bind, Call, Rel, Term

if TYPE_CHECKING:
    from symbayes.logic.scope import Bound, Scope


def urgency(hypothesis: Term) -> int:
    """Definitions first, and then what is whole, as that sharpens inequalities."""
    if isinstance(hypothesis, Rel) and hypothesis.op == "==":
        return 0 if any(isinstance(side, t.Sym) for side in hypothesis.children()) else 4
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
                for value in values_of(scope, domain) or ():
                    assume(scope, substitute(body, {var.name: value}))
            case Call("integer", (value,)):
                scope.whole.append(scope.form(value))
            case Call("posdef", (matrix,)):
                matrices.learn(scope, matrix)
            case Call("or"):
                found = truth(scope, part)
                for guard in guards(found) if len(guards(found)) == len(found.powers) else ():
                    if is_call(guard, "or"):
                        scope.truths.add(guard)
                    else:
                        assume(scope, guard)
            case Rel("==", t.Sym() as name, value) if _defines(scope, name, value):
                scope.meanings[name] = value
                scope.forget()
            case Rel("==", value, t.Sym() as name) if _defines(scope, name, value):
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
        form, allowed = essence(scope, form, allowed)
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
                    assume(scope, substitute(body, values))
                    break


def _member(value: Term, domain: Term) -> Term:
    return both(*inside(value, domain, True)) if isinstance(domain, t.Range) else either()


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
    if (known := stated(scope, condition)).whole is not None:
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
            found = matrices.is_definite(scope, matrix)
            return stated(scope, condition) if found is None else number(found)
        case Bind("all", var, domain, body):
            return scope.form(Bind("product", var, domain, indicator(body)))
        case Call("converges"):
            return stated(scope, condition)
    raise Unknown(f"{condition} is not a condition")


def stated(scope: Scope, condition: Term) -> Form:
    """The indicator of a condition in canonical writing, unless it was assumed or denied."""
    contrary = opposite(condition)
    for outer in scope.chain:
        if condition in outer.truths or contrary in outer.truths:
            return ONE if condition in outer.truths else ZERO
    return Form(fmpq(1), {indicator(condition): ONE})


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
        return [matrices.definite_if(scope, condition.args[0])]
    if not isinstance(condition, Rel) or shape(condition.left) or t.INF in condition.walk():
        return [condition]
    gap = scope.form(condition.left - condition.right)
    form, allowed = essence(scope, gap, RELATIONS[condition.op])
    if allowed == NONZERO or allowed == POSITIVE and within(scope.signs(form), NONNEGATIVE):
        parts = [power_of(b, e if e.rational is None else ONE) for b, e in form.powers.items()]
        tests = guards(form)
        return tests + [relation(p, scope.signs(p) & NONZERO) for p in parts if not guards(p)]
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
    if scope.discrete and t.INF not in domain.walk() and isinstance(domain, t.Range | t.Array):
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
