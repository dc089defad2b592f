"""Taking conditions apart, and finding those that guard a form."""

from collections.abc import Iterable

from symbayes.logic.form import Form
from symbayes.logic.signs import ANY, RELATIONS
from symbayes.terms import tree as t
from symbayes.terms.family import Joint
from symbayes.terms.functions import indicator, negation
from symbayes.terms.memory import recent
from symbayes.terms.substitution import randoms
from symbayes.terms.tree import Bind, Call, Rel, Term

OPERATORS = {allowed: op for op, allowed in RELATIONS.items()}


@recent
def conjuncts(condition: Term) -> tuple[Term, ...]:
    match condition:
        case Call("and", parts):
            return tuple(each for part in parts for each in conjuncts(part))
        case Bind("all", var, domain, body):
            return tuple(Bind("all", var, domain, part) for part in conjuncts(body))
        case t.Bracket(inner):
            return conjuncts(inner)
    return (condition,)


@recent
def opposite(condition: Term) -> Term:
    match condition:
        case Rel(op, left, right):
            return Rel(OPERATORS[ANY - RELATIONS[op]], left, right)
        case Call("not", (inner,)):
            return inner
        case Call("and" | "or" as name, parts):
            return Call("or" if name == "and" else "and", tuple(map(opposite, parts)))
    return negation(condition)


@recent
def guards(form: Form) -> tuple[Term, ...]:
    """The conditions of the indicators among a form's factors."""
    return tuple(b.args[0] for b in form.powers if isinstance(b, Call) and b.name == "indicator")


def unguarded(form: Form, conditions: Iterable[Term]) -> Form:
    if not (dropped := set(map(indicator, conditions))):
        return form
    return Form(form.coefficient, {b: e for b, e in form.powers.items() if b not in dropped})


def pinned(joint: Joint, conditions: Iterable[Term]) -> tuple[dict[str, Term], list[Term]]:
    """The values that conditions give to a model's variables, and the other conditions."""
    values: dict[str, Term] = {}
    others: list[Term] = []
    for condition in dict.fromkeys(part for whole in conditions for part in conjuncts(whole)):
        match condition:
            case Rel("==", t.Random(name), value) if (
                name in joint.variables and name not in values and not randoms(value)
            ):
                values[name] = value
            case _:
                others.append(condition)
    return values, others
