"""Taking conditions apart, and finding those that guard a form."""

from collections.abc import Iterable, Iterator

from symbayes.logic.form import Form, is_call, order
from symbayes.logic.signs import ANY, RELATIONS
from symbayes.terms import tree as t
from symbayes.terms.functions import indicator, negation
from symbayes.terms.tree import Bind, Call, Rel, Term

OPERATORS = {allowed: op for op, allowed in RELATIONS.items()}


def conjuncts(condition: Term) -> Iterator[Term]:
    match condition:
        case Call("and", parts):
            for part in parts:
                yield from conjuncts(part)
        case Bind("all", var, domain, body):
            yield from (Bind("all", var, domain, part) for part in conjuncts(body))
        case t.Bracket(inner):
            yield from conjuncts(inner)
        case _:
            yield condition


def opposite(condition: Term) -> Term:
    match condition:
        case Rel(op, left, right):
            return Rel(OPERATORS[ANY - RELATIONS[op]], left, right)
        case Call("not", (inner,)):
            return inner
        case Call("and" | "or" as name, parts):
            return Call("or" if name == "and" else "and", tuple(map(opposite, parts)))
    return negation(condition)


def guards(form: Form) -> list[Term]:
    """The conditions of the indicators among a form's factors."""
    found = sorted((base for base in form.powers if is_call(base, "indicator")), key=order)
    return [base.args[0] for base in found if isinstance(base, Call)]


def unguarded(form: Form, conditions: Iterable[Term]) -> Form:
    dropped = set(map(indicator, conditions))
    return Form(form.coefficient, {b: e for b, e in form.powers.items() if b not in dropped})
