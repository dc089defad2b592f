"""The functions that have a meaning, and short ways to write them and the binders."""

from collections.abc import Callable

from symbayes.terms.tree import Bind, Call, Range, Sym, Term, Termlike, term

# None: any number of arguments.
ARITY: dict[str, int | None] = {
    **dict.fromkeys(("exp", "log", "sqrt", "abs", "logistic", "sin", "cos", "atan", "floor"), 1),
    **dict.fromkeys(("gamma", "factorial", "digamma", "trigamma"), 1),
    "atan2": 2,  # atan2(y, x), the angle of the point (x, y); 0 at the origin
    "beta": 2,
    "binomial": 2,
    "multigamma": 2,  # multigamma(a, d), the Gamma function of d dimensions
    "besseli": 2,  # besseli(order, x)
    "Phi": 1,  # the standard normal distribution function
    "betainc": 3,  # betainc(a, b, x), regularised
    "gammainc": 2,  # gammainc(a, x), lower and regularised
    "max": None,
    "min": None,
    **dict.fromkeys(("transpose", "det", "trace"), 1),
    "identity": 1,  # identity(d)
    "length": 1,  # of a string
    "mismatches": 2,  # the places in which two strings of one length differ
    "indicator": 1,
    "if": 3,  # if(condition, then, otherwise)
    # Conditions, besides Rel and the binder "all".
    "and": None,
    "or": None,
    "not": 1,
    "integer": 1,
    "converges": 1,  # of an integral or a series, absolutely
    "posdef": 1,  # symmetric and positive definite
}


def function(name: str) -> Callable[..., Call]:
    return lambda *args: Call(name, tuple(map(term, args)))


exp, log, sqrt, absolute = map(function, ("exp", "log", "sqrt", "abs"))
sin, cos, atan, floor = map(function, ("sin", "cos", "atan", "floor"))
gamma, beta, binomial, factorial = map(function, ("gamma", "beta", "binomial", "factorial"))
digamma, trigamma, multigamma = map(function, ("digamma", "trigamma", "multigamma"))
besseli, Phi, betainc, gammainc = map(function, ("besseli", "Phi", "betainc", "gammainc"))
transpose, det, trace, identity = map(function, ("transpose", "det", "trace", "identity"))
indicator, choose, integer, posdef = map(function, ("indicator", "if", "integer", "posdef"))
maximum, minimum, either, negation = map(function, ("max", "min", "or", "not"))


def both(*conditions: Term) -> Term:
    return conditions[0] if len(conditions) == 1 else Call("and", conditions)


def binder(kind: str) -> Callable[[Sym, Termlike, Termlike, Term], Bind]:
    return lambda var, low, high, body: Bind(kind, var, Range(term(low), term(high)), body)


total, product, integral, every = map(binder, ("sum", "product", "integral", "all"))


def is_indicator(term: object) -> bool:
    return isinstance(term, Call) and term.name == "indicator"
