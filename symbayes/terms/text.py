"""Terms in the syntax of the model language, exactly as they stand."""

from collections.abc import Iterable
from decimal import Decimal
from json import dumps

from symbayes.terms import tree as t
from symbayes.terms.claim import Claim
from symbayes.terms.memory import recent
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import realised
from symbayes.terms.tree import Term

# How tightly a form binds. OPEN is a LaTeX form that swallows what follows it, such as a sum.
IF, OR, AND, NOT, RELATION, SUM, SIGNED, OPEN, PRODUCT, POWER, ATOM = range(11)
# `gamma` and `beta` are ordinary names of variables.
SPELLINGS = {"gamma": "Gamma", "beta": "B"}


def text(item: Term | Claim) -> str:
    if isinstance(item, Claim):
        return f"{text(item.left)} {item.relation} {text(item.right)}"
    return _printed(item)[0]


def whole(number: int) -> str:
    """`str` refuses an integer of more than 4300 digits."""
    return f"{Decimal(number):f}"


def unpaired(slot: Term) -> Term:
    """A variable paired with the symbol of its own name is written as that name alone."""
    if isinstance(slot, t.Rel) and slot.op == "==" and realised(slot.left) == slot.right:
        return slot.right
    return slot


def _at(level: int, term: Term) -> str:
    written, binds = _printed(term)
    return written if binds >= level else f"({written})"


def _list(terms: Iterable[Term]) -> str:
    return ", ".join(map(text, terms))


@recent
def _printed(term: Term) -> tuple[str, int]:
    match term:
        case t.Sym(name) | t.Random(name):
            return name, ATOM
        case t.Num(value, digits):
            if digits is None and value.denominator > 1:
                written = f"{whole(value.numerator)}/{whole(value.denominator)}"
                return written, SIGNED if value < 0 else PRODUCT
            return digits or whole(value.numerator), SIGNED if value < 0 else ATOM
        case t.Add(terms) if terms:
            return _at(SUM, terms[0]) + "".join(map(_summand, terms[1:])), SUM
        case t.Mul(factors) if factors:
            return _product(factors)
        case t.Add() | t.Mul():
            return "0" if isinstance(term, t.Add) else "1", ATOM
        case t.Neg(inner):
            return f"-{_at(PRODUCT, inner)}", SIGNED
        case t.Div(top, bottom):
            signed = _printed(top)[1] == SIGNED
            last = t.factors(top)[-1]  # (3/4 * 1/2)/c, lest it seem that the 2 alone is divided
            if _printed(last)[1] == PRODUCT and isinstance(last, t.Div | t.Num):
                return f"({text(top)})/{_at(POWER, bottom)}", PRODUCT
            return f"{_at(SIGNED, top)}/{_at(POWER, bottom)}", SIGNED if signed else PRODUCT
        case t.Pow(base, exponent):
            return f"{_at(ATOM, base)}^{_at(ATOM, exponent)}", POWER
        case t.Rel(op, left, right):
            return f"{_at(SUM, left)} {op} {_at(SUM, right)}", RELATION
        case t.Call("if", (condition, then, otherwise)):
            return f"{_at(OR, then)} if {_at(OR, condition)} else {text(otherwise)}", IF
        case t.Call("and" | "or" as word, parts) if parts:
            level = AND if word == "and" else OR
            return f" {word} ".join(_at(level + 1, part) for part in parts), level
        case t.Call("@", parts):  # as it is read, before its shapes are known
            return " @ ".join(_at(POWER, part) for part in parts), PRODUCT
        case t.Call("not", (inner,)):
            return f"not {_at(NOT, inner)}", NOT
    return _atom(term), ATOM


def _summand(term: Term) -> str:
    match term:
        case t.Neg(inner):
            return f" - {_at(PRODUCT, inner)}"
        case t.Add(terms):
            return "".join(map(_summand, terms))
    return f" + {_at(PRODUCT, term)}"


def _product(factors: tuple[Term, ...]) -> tuple[str, int]:
    written = _at(SIGNED, factors[0])
    level = SIGNED if written.startswith("-") else PRODUCT
    # Spaces keep fractions apart: N/(a + N) * y/N.
    airy = any(_printed(f)[1] <= PRODUCT and isinstance(f, t.Div | t.Num) for f in factors)
    for place, factor in enumerate(factors[1:], 1):
        matrices = shape(factor) and shape(t.Mul(factors[:place]))
        written += " @ " if matrices else " * " if airy else "*"
        # x'Ax is a scalar only while it stays together.
        grouped = "@" in text(factor) and isinstance(factor, t.Mul | t.Div)
        written += _at(POWER if grouped else PRODUCT, factor)
    return written, level


def _atom(term: Term) -> str:
    match term:
        case t.Call(name, args):
            return f"{SPELLINGS.get(name, name)}({_list(args)})"
        case t.Index(base, indices):
            return f"{_at(ATOM, base)}[{_list(indices)}]"
        case t.Bracket(inner):
            return f"({text(inner)})"
        case t.Const(name):
            return "exp(1)" if term == t.E else name
        case t.Text(value):
            return dumps(value, ensure_ascii=False)
        case t.Array(items):
            return f"[{_list(items)}]"
        case t.Range(low, high):
            return f"{_at(SIGNED, low)}..{_at(SIGNED, high)}"
        case t.Bind(kind, var, domain, body):
            return f"{kind}({text(body)} for {var.name} in {text(domain)})"
        case t.Derivative(body, var, at):
            return f"derivative({text(body)} for {var.name} at {text(at)})"
        case t.Law():
            return f"{term.family.name}({_arguments(term)})"
        case t.Density(law, point):
            return f"density({text(law)}, {text(point)})"
        case t.Prob(slots, given):
            return f"p({_list(map(unpaired, slots))}{_given(given)})"
        case t.Moment("P", args, given):
            return f"P({_list(args)}{_given(given)})"
        case t.Moment(kind, args, given):
            return f"{kind}[{_list(args)}{_given(given)}]"
    raise TypeError(f"not a term: {term!r}")


def _given(given: tuple[Term, ...]) -> str:
    return f" | {_list(map(unpaired, given))}" if given else ""


def _arguments(law: t.Law) -> str:
    match law.family.name, law.args:
        case "Choice", (t.Array(values), t.Array(weights)):
            pairs = (f"{text(v)}: {text(w)}" for v, w in zip(values, weights, strict=True))
            return f"{{{', '.join(pairs)}}}"
        case "Density", (t.Bind(_, _, t.Range(low, high), body),):
            return _list((body, low, high))
    named = zip(law.family.keywords, map(text, law.args), strict=True)
    return ", ".join(f"{key}={value}" if key else value for key, value in named)
