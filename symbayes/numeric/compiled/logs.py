"""The logarithm of a term, as summands that neither underflow nor overflow.

Sums over a sample are pushed inward, so that what depends on the data alone is computed once.
The functions that only this module writes are in `operations`.
"""

from collections.abc import Collection

from symbayes.terms import tree as t
from symbayes.terms.functions import (
    Phi,
    both,
    choose,
    function,
    is_indicator,
    log,
    maximum,
    negation,
)
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import replaced
from symbayes.terms.tree import HALF, INF, ONE, Bind, Call, Term

# times(c, z) is c z, and 0 where c is 0 even if z is infinite.
times, lgamma, logabs = map(function, ("times", "lgamma", "logabs"))
IN_LOGS = {"multigamma", "besseli", "det", "logistic", "Phi"}
IN_LOGS |= {"gammainc", "1 - gammainc", "betainc", "1 - betainc"}


def _may_overflow(term: Term) -> bool:
    """Or underflow, where the tails of an integral are looked at."""
    powers = (node.exponent for node in term.walk() if isinstance(node, t.Pow))
    return term.has(t.Density, Bind, "exp") or any(
        isinstance(power, t.Num) and power.value > 4 for power in powers
    )


def logarithm(term: Term) -> list[Term]:
    """Summands of log |term|."""
    match term:
        case _ if term == ONE:
            return []
        case t.Bracket(inner) | t.Neg(inner) | Call("abs", (inner,)):
            return logarithm(inner)
        case t.Mul(factors) if not any(map(shape, factors)):
            parts = [part for f in factors if not is_indicator(f) for part in logarithm(f)]
            guards = [test for f in factors if is_indicator(f) for test in f.children()]
            return [choose(both(*guards), t.add(*parts), -INF)] if guards else parts
        case t.Div(top, bottom):
            return [*logarithm(top), *(-part for part in logarithm(bottom))]
        case t.Pow(base, exponent):
            return [times(exponent, part) for part in logarithm(base)]
        case Call("sqrt", (inner,)):
            return logarithm(inner**HALF)
        case Call("exp", (inner,)):
            return _summands(inner)
        case Call("gamma", (a,)):
            return [lgamma(a)]
        case Call("factorial", (n,)):
            return [lgamma(n + 1)]
        case Call("beta", (a, b)):
            return [lgamma(a), lgamma(b), -lgamma(a + b)]
        case Call("binomial", (n, k)):
            return [lgamma(n + 1), -lgamma(k + 1), -lgamma(n - k + 1)]
        case Call("det", (t.Mul((factor, matrix)),)) if not shape(factor):
            return logarithm(factor ** shape(matrix)[0] * Call("det", (matrix,)))
        case Call(name, args) if name in IN_LOGS:
            return [Call(f"log {name}", args)]
        case Call("indicator", (condition,)):
            return [choose(condition, 0, -INF)]
        case Call("if", (condition, then, otherwise)):
            return [choose(condition, t.add(*logarithm(then)), t.add(*logarithm(otherwise)))]
        case t.Density(law, x):
            formula = t.add(*logarithm(law.family.density(law.args, x)))
            support = law.family.support(law.args, x)
            return [choose(both(*support), formula, -INF) if support else formula]
        case Bind("product", index, domain, body):
            return [Bind("sum", index, domain, part) for part in logarithm(body)]
        case Bind("sum" | "integral") if not shape(term):
            return [Call("log total", (term,))]
        case t.Add((first, t.Neg(chance))) if first == ONE:
            other = complement(chance)
            return [function("log 1-")(chance, term)] if other == term else logarithm(other)
        case t.Add(terms) if _may_overflow(term):
            return [Call("log sum", terms)]
        case t.Add((first, other)) if first == ONE:
            return [function("log 1+")(other)]
    return [logabs(term)]


def complement(chance: Term) -> Term:
    """1 - chance, written so as to keep its digits when it is small."""
    match chance:
        case t.Bracket(inner):
            return complement(inner)
        case t.Add((first, t.Neg(inner))) if first == ONE:
            return inner
        case t.Num(value):
            return t.term(1 - value)
        case Call("logistic", (z,)):
            return Call("logistic", (-z,))
        case Call("Phi", (z,)):
            return Phi(-z)
        case Call("exp", (z,)):
            return -Call("expm1", (z,))
        case Call("gammainc" | "betainc" as name, args):
            return Call(f"1 - {name}", args)
        case Call("if", (condition, then, otherwise)):
            return choose(condition, complement(then), complement(otherwise))
        case t.Pow(t.Sym() | t.Index() as base, t.Num(power)) if power == 2:
            return t.Mul((t.Add((ONE, t.Neg(base))), t.Add((base, ONE))))
        case t.Pow(base, exponent) if not isinstance(exponent, t.Num):
            return choose(base > 0, -Call("expm1", (exponent * log(base),)), _plain(chance))
    return t.Add((ONE, t.Neg(chance)))


def _plain(chance: Term) -> Term:
    return t.Add((t.Neg(chance), ONE))


def _summands(term: Term) -> list[Term]:
    match term:
        case t.Bracket(inner):
            return _summands(inner)
        case t.Neg(inner):
            return [-part for part in _summands(inner)]
        case t.Add(terms):
            return [part for inner in terms for part in _summands(inner)]
    return [t.mul(*_factors(term))]


def _factors(term: Term) -> list[Term]:
    """A scalar as a flat product of scalars."""
    match term:
        case t.Bracket(inner):
            return _factors(inner)
        case t.Neg(inner):
            return [t.term(-1), *_factors(inner)]
        case t.Mul(factors) if not any(shape(f) or is_indicator(f) for f in factors):
            return [part for factor in factors for part in _factors(factor)]
        case t.Div(top, bottom):
            return [*_factors(top), *(1 / part for part in _factors(bottom))]
    return [term]


def pushed(term: Term, unknowns: Collection[str]) -> list[Term]:
    """Summands of a term, with whatever does not vary over a sum taken out of it."""
    match term:
        case t.Neg(inner):
            return [-part for part in pushed(inner, unknowns)]
        case Call("times", (factor, inner)):
            return [times(factor, part) for part in pushed(inner, unknowns)]
        case Bind("sum", index, t.Range() as domain, body) if domain.free.isdisjoint(unknowns):
            parts = [p for inner in pushed(body, unknowns) for p in _split(inner, index, unknowns)]
            return [p for part in parts for p in _apart(_summed(part, index, domain, unknowns))]
    return [term]


def _apart(term: Term) -> list[Term]:
    match term:
        case t.Add(parts):
            return [piece for part in parts for piece in _apart(part)]
        case t.Neg(inner):
            return [-piece for piece in _apart(inner)]
        case Call("times", (t.Add() | t.Neg() as total, factor)) if total.has(t.Pow):
            return [times(piece, factor) for piece in _apart(total)]
    return [term]


def _split(term: Term, index: t.Sym, unknowns: Collection[str]) -> list[Term]:
    """A multiple of a logarithm, split where that parts the data from the unknowns."""
    match term:
        case t.Neg(inner):
            return [-part for part in _split(inner, index, unknowns)]
        case Call("times", (t.Add(parts) as factor, t.Term() as inner)) if (
            index.name in factor.free
            and not factor.free.isdisjoint(unknowns)
            and all(index.name not in p.free or p.free.isdisjoint(unknowns) for p in parts)
            and inner.free.isdisjoint(unknowns)
        ):
            return [times(part, inner) for part in parts]
    return [term]


def _summed(
    body: Term,
    index: t.Sym,
    domain: t.Range,
    unknowns: Collection[str],
    tests: tuple[Term, ...] = (),
) -> Term:
    """The sum over the indices that pass the tests."""

    def over(inner: Term, *more: Term) -> Term:
        return _summed(inner, index, domain, unknowns, (*tests, *more))

    def steady(part: Term) -> bool:
        return index.name not in part.free

    def plainly(inner: Term) -> Term:
        return Bind("sum", index, domain, choose(both(*tests), inner, 0) if tests else inner)

    count = plainly(ONE) if tests else maximum(0, domain.high - domain.low + 1)
    if steady(body):
        return times(count, body)
    if not body.free.isdisjoint(unknowns):
        # Each regime, as on either side of a change point, is summed on its own.
        for node in () if body.has(Bind) or len(tests) > 3 else body.walk():
            match node:
                case Call("if", (test, *cases)) if all(map(steady, cases)) and not steady(test):
                    then, otherwise = (replaced(body, node, case) for case in cases)
                    return over(then, test) + over(otherwise, negation(test))
        match body:
            case t.Neg(inner):
                return -over(inner)
            case Call("times", (factor, inner)) if steady(factor):
                return times(factor, over(inner))
            case Call("times", (factor, inner)) if steady(inner):
                return times(over(factor), inner)
            case t.Add(parts):
                return t.add(*map(over, parts))
            case t.Pow(t.Add(parts), t.Num(power)) if power == 2 and not shape(body):
                data = t.add(*(part for part in parts if not steady(part)))
                if data.free.isdisjoint(unknowns):
                    # About the mean of the data, so that nothing cancels.
                    mean = over(data) / maximum(count, 1)
                    centre = t.add(mean, *filter(steady, parts))
                    return plainly((data - t.Bracket(mean)) ** 2) + count * centre**2
        factors = _factors(body)
        if outside := [factor for factor in factors if steady(factor) and factor != ONE]:
            return times(over(t.mul(*(f for f in factors if not steady(f)))), t.mul(*outside))
    return plainly(body)
