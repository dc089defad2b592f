"""Clearing away what putting numbers or parameters into a formula leaves: x - 0, 2*n/2, x^1.

It goes by the writing alone and keeps the formula's look. The checker judges the result.
"""

from contextlib import suppress
from fractions import Fraction
from math import prod

from symbayes.logic.form import is_call
from symbayes.terms import tree as t
from symbayes.terms.evaluate import TooLarge, Undefined, evaluate, holds
from symbayes.terms.memory import recent
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Bind, Call, Num, Term

FEW = 6  # a sum or product over so long a list is written out


@recent
def neat(term: Term) -> Term:
    term = term.map(neat)
    if not term.free and not term.has(t.Random) and (value := _value(term)):
        return value
    match term:
        case t.Add(parts):
            return _sum(parts)
        case t.Mul(factors):
            return _fraction(_scalars_first(factors), t.ONE)
        case t.Div(t.Add((t.Mul((Num() as times, *rest)), *others)), Num() as by) if times == by:
            return t.mul(*rest) + neat(t.add(*others) / by)
        case t.Div(top, bottom):
            return _fraction(top, bottom)
        case t.Pow(Call("sqrt", (inner,)), Num(2)):
            return inner
        case t.Pow(t.Div(top, bottom), Num(2)) if is_call(top, "sqrt") or is_call(bottom, "sqrt"):
            return neat(top**2) / neat(bottom**2)
        case t.Pow(t.Pow(base, Num(2)), Num(2)):
            return base**4
        case t.Pow(base, t.Neg(t.ONE)) if is_call((parts := t.factors(base))[-1], "identity"):
            return term if any(map(shape, parts[:-1])) else 1 / t.mul(*parts[:-1]) * parts[-1]
        case t.Pow(base, exponent):
            return t.ONE if exponent == t.ZERO or base == t.ONE else base**exponent
        case t.Neg(inner):
            return -inner
        case t.Rel(op, Num() as number, other) if other.free and op[0] in "<>":
            return t.Rel(op.translate(str.maketrans("<>", "><")), other, number)
        case t.Index(t.Add(parts), indices):
            return t.add(*(part.at(*indices) for part in parts))
        case t.Index(t.Array(items), (Num(place), *rest)) if place in range(1, len(items) + 1):
            return neat(items[int(place) - 1].at(*rest))
        case Call("if", (test, then, otherwise)) if not test.free and not test.has(t.Random):
            with suppress(Undefined, TooLarge):
                return then if holds(test, {}) else otherwise
        case Bind("sum" | "product", var, t.Range(t.ONE, Num(last)), body) if body.has(t.Array):
            if last in range(1, FEW + 1):
                parts = tuple(substitute(body, {var.name: t.term(k + 1)}) for k in range(int(last)))
                return neat(t.add(*parts) if term.kind == "sum" else t.mul(*parts))
    return term


def _value(term: Term) -> Term | None:
    """Of arithmetic, and of a function that hides nothing: Gamma(2) is 1, but Gamma(5) stays."""
    with suppress(Undefined, TooLarge):
        match term:
            case Call("length" | "mismatches" | "abs" | "max" | "min", args) if all(
                isinstance(arg, t.Text) or _is_arithmetic(arg, decimals=True) for arg in args
            ):
                value = evaluate(term, {})
                return next((arg for arg in args if evaluate(arg, {}) == value), t.term(value))
            case Call("gamma", (Num(1 | 2),)) | Call("factorial", (Num(0 | 1),)):
                return t.ONE
            case Call("beta", (t.ONE, t.ONE)):
                return t.ONE
            case t.Add() | t.Mul() | t.Pow() | t.Div() if _is_arithmetic(term):
                if isinstance(value := evaluate(term, {}), Fraction) and value.denominator < 10**6:
                    return t.term(value)
    return None


def _is_arithmetic(term: Term, decimals: bool = False) -> bool:
    """A decimal is left as the user wrote it."""
    if isinstance(term, Num):
        return decimals or not term.digits
    plain = isinstance(term, t.Add | t.Neg | t.Mul | t.Div | t.Pow)
    return plain and all(_is_arithmetic(child, decimals) for child in term.children())


def _scalars_first(factors: tuple[Term, ...]) -> Term:
    """And with no identity beside another matrix."""
    flat = [
        part for factor in factors for part in (t.factors(factor) if shape(factor) else [factor])
    ]
    shaped = [factor for factor in flat if shape(factor)]
    if not shaped:
        return t.Mul(factors)
    kept = [factor for factor in shaped if not is_call(factor, "identity")] or shaped
    pairs = [_over(factor) for factor in flat if not shape(factor)]
    top, bottom = (t.mul(*(pair[side] for pair in pairs)) for side in (0, 1))
    return t.mul(_fraction(top, bottom), *kept)


def _over(term: Term) -> tuple[Term, ...]:
    if isinstance(term, Num) and not term.digits:
        return t.term(term.value.numerator), t.term(term.value.denominator)
    return tuple(term.children()) if isinstance(term, t.Div) else (term, t.ONE)


def _is_zero_vector(term: Term) -> bool:
    match term:
        case t.Neg(inner):
            return _is_zero_vector(inner)
        case t.Mul(factors):
            return any(map(_is_zero_vector, factors))
    return isinstance(term, t.Array) and set(term.items) == {t.ZERO}


def _signed(term: Term) -> list[Term]:
    if isinstance(term, t.Neg):
        return [-part for part in _signed(term.term)]
    return [p for part in term.terms for p in _signed(part)] if isinstance(term, t.Add) else [term]


def _sum(parts: tuple[Term, ...]) -> Term:
    """Brackets are opened only if numbers then meet, or symbols cancel."""
    whole = t.add(*([part for part in parts if not _is_zero_vector(part)] or parts))
    opened, others = _signed(whole), list[Term]()
    numbers = [part for part in opened if _is_arithmetic(part)]
    for part in (part for part in opened if part not in numbers):
        if -part in others and part.is_polynomial and not part.has(t.Mul) and not shape(part):
            others.remove(-part)
        else:
            others.append(part)
    if len(others) + min(len(numbers), 1) == len(opened) or len(numbers) == len(opened):
        return whole
    number = neat(t.add(*numbers))
    # Nothing follows a sum over a sample, as it would seem to be inside it.
    leads = others and (isinstance(others[0], t.Neg) or isinstance(others[-1], Bind))
    first = leads and not isinstance(number, t.Neg)
    return t.add(number, *others) if first else t.add(*others, number)


def _fraction(top: Term, bottom: Term) -> Term:
    """With one whole number on each side, no bar below the bar, and nothing on both sides."""
    above, below = list(t.factors(top)), list[Term]()
    for factor in t.factors(bottom):
        if isinstance(factor, t.Div) and not shape(top):
            above, factor = [*t.factors(factor.bottom), *above], factor.top
        below += t.factors(factor)
    for factor in [x for x in below if not (shape(x) or _is_arithmetic(x, decimals=True))]:
        if factor in above:
            above.remove(factor)
            below.remove(factor)
    (up, above), (down, below) = _number(above), _number(below)
    if not down:
        return top / bottom
    ratio = Fraction(up, down) * (-1) ** sum(isinstance(x, t.Neg) for x in above)
    above = [x.term if isinstance(x, t.Neg) else x for x in above]
    whole = t.mul(abs(ratio.numerator), *above) / t.mul(ratio.denominator, *below)
    return -whole if ratio < 0 else whole


def _number(factors: list[Term]) -> tuple[int, list[Term]]:
    """The product of the whole numbers among some factors, and the others."""
    values = [_whole(factor) for factor in factors]
    others = [factor for factor, value in zip(factors, values, strict=True) if value is None]
    return prod(value for value in values if value is not None), others


def _whole(term: Term) -> int | None:
    match term:
        case Num(value, None) if value.denominator == 1:
            return int(value)
        case t.Neg(Num(value, None)) if value.denominator == 1:
            return -int(value)
    return None
