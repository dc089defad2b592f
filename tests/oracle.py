"""The value of a term by mpmath, and points at which hypotheses hold.

It shares only the tree with the checker and with `numeric/`, so that it can judge them.
"""

import operator
import random
from functools import reduce

import mpmath
import numpy as np

from symbayes.terms import tree as t
from symbayes.terms.family import written

mp = mpmath.MPContext()
mp.dps = 90
NOISE = mp.mpf(10) ** -70


class NoValue(Exception):
    """The term is undefined here, or its value cannot be trusted."""


def need(condition):
    if not condition:
        raise NoValue


def snapped(x, term):
    """Rounding must not hide a whole number; but a tiny product is no error."""
    tiny = (
        isinstance(term, t.Add | t.Neg | t.Mul | t.Div | t.Pow)
        or getattr(term, "name", "") == "exp"
    )
    near = mp.isfinite(x) and abs(x - mp.nint(x)) < NOISE and not (tiny and abs(x) < 0.5)
    return mp.nint(x) if near else x


def power(base, exponent):
    if np.ndim(base):
        need(mp.isint(exponent) and np.ndim(base) == 2 and len(base) == len(base.T))
        need(exponent >= 0 or abs(determinant(base)) > NOISE)
        return np.array((mp.matrix(base.tolist()) ** int(exponent)).tolist(), object)
    need(not isinstance(base, str))
    need((base > 0 or mp.isint(exponent) or base == 0) and (base != 0 or exponent >= 0))
    need(abs(exponent) < 1e4)
    return base**exponent


def gamma(x):
    need(0 < x < 1e6)
    return mp.gamma(x)


def determinant(a):
    need(np.ndim(a) == 2 and len(a) == len(a.T))
    minors = (np.delete(a[1:], k, 1) for k in range(len(a)))
    terms = ((-1) ** k * a[0, k] * determinant(minor) for k, minor in enumerate(minors))
    return mp.fsum(terms) if len(a) else mp.one


def sides(a):
    return a.reshape(-1, 1) if a.ndim == 1 else a


def times(a, b):
    need(not isinstance(a, str) and not isinstance(b, str))
    if not (np.ndim(a) and np.ndim(b)):
        return np.multiply(a, b)
    need(sides(a).shape[1] == sides(b).shape[0])
    product = sides(a) @ sides(b)
    return product[:, 0] if b.ndim == 1 else product


def product(factors):
    """A row times a column is a number."""
    shaped = [x for x in factors if np.ndim(x)]
    whole = reduce(times, factors, mp.one)
    return (
        whole[0] if len(shaped) > 1 and shaped[0].shape[:-1] == (1,) and whole.ndim == 1 else whole
    )


def plus(a, b):
    need(np.shape(a) == np.shape(b) and str not in (type(a), type(b)))
    return mp.zero if not np.ndim(a) and abs(a + b) < NOISE * abs(a) else a + b


def definite(a):
    minors = (determinant(a[:k, :k]) for k in range(1, len(a) + 1))
    return np.ndim(a) == 2 and close(a, a.T) and all(minor > 0 for minor in minors)


def guarded(test, function):
    return lambda *args: need(test(*args)) or function(*args)


OF_NUMBERS = {
    "exp": guarded(lambda x: abs(x) < 1e6, mp.exp),
    "log": guarded(lambda x: x > 0, mp.log),
    "sqrt": lambda x: power(x, mp.mpf(0.5)),
    "abs": abs,
    # Further out it would be taken for a rounded 0.
    "logistic": guarded(lambda x: abs(x) < 100, lambda x: 1 / (1 + mp.exp(-x))),
    "sin": guarded(lambda x: abs(x) < 1e6, mp.sin),
    "cos": guarded(lambda x: abs(x) < 1e6, mp.cos),
    "atan": mp.atan,
    "atan2": mp.atan2,
    "floor": mp.floor,
    "gamma": gamma,
    "factorial": lambda x: gamma(x + 1),
    "digamma": guarded(lambda x: x > 0, mp.digamma),
    "trigamma": guarded(lambda x: x > 0, lambda x: mp.psi(1, x)),
    "beta": lambda a, b: gamma(a) * gamma(b) / gamma(a + b),
    "binomial": lambda n, k: gamma(n + 1) / (gamma(k + 1) * gamma(n - k + 1)),
    "multigamma": lambda a, d: (
        mp.pi ** (d * (d - 1) / 4) * mp.fprod(gamma(a - j / 2) for j in range(int(d)))
    ),
    "besseli": mp.besseli,
    "Phi": guarded(lambda x: abs(x) < 15, mp.ncdf),
    "betainc": guarded(
        lambda a, b, x: min(a, b) > 0 and 0 <= x <= 1, lambda a, b, x: mp.betainc(a, b, 0, x, True)
    ),
    "gammainc": guarded(lambda a, x: a > 0 and x >= 0, lambda a, x: mp.gammainc(a, 0, x, True)),
    "max": lambda *xs: max(xs),
    "min": lambda *xs: min(xs),
    "integer": mp.isint,
}
OF_ARRAYS = {
    "transpose": lambda a: sides(a).T if np.ndim(a) else a,
    "det": determinant,
    "trace": guarded(lambda a: np.ndim(a) == 2 and len(a) == len(a.T), np.trace),
    "identity": lambda d: np.eye(int(d), dtype=object) * mp.one,
    "posdef": definite,
    "length": guarded(lambda a: isinstance(a, str), lambda a: mp.mpf(len(a))),
    "mismatches": guarded(
        lambda a, b: isinstance(a, str) and isinstance(b, str) and len(a) == len(b),
        lambda a, b: mp.mpf(sum(map(operator.ne, a, b))),
    ),
}
TESTS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}
TESTS |= {">": operator.gt, ">=": operator.ge}


def close(a, b, noise=NOISE):
    pairs = zip(np.ravel(a), np.ravel(b), strict=False)
    same = (x == y or abs(x - y) < noise * max(1, abs(x), abs(y)) for x, y in pairs)
    return np.size(a) == np.size(b) and all(same)


def related(op, a, b, noise=NOISE):
    if isinstance(a, str) or isinstance(b, str):
        return TESTS[op](a, b)
    need(op in ("==", "!=") or not np.ndim(a) + np.ndim(b))
    return TESTS[op](0, 0) if close(a, b, noise) else op == "!=" or op != "==" and TESTS[op](a, b)


def arbitrary(*key):
    """A positive function of which nothing else is known."""
    return mp.mpf(random.Random(repr(key)).uniform(0.1, 2))


def value(term, point):
    found = _value(term, point)
    return snapped(found, term) if isinstance(found, mp.mpf) else found


def number(term, point):
    found = value(term, point)
    need(isinstance(found, mp.mpf))
    return found


def _value(term, point):
    def of(part):
        return value(part, point)

    match term:
        case t.Num(x):
            return mp.mpf(x.numerator) / x.denominator
        case t.Const(name):
            return +{"PI": mp.pi, "E": mp.e, "inf": mp.inf}[name]
        case t.Text(word):
            return word
        case t.Sym(name):
            return point[name]
        case t.Bracket(inner):
            return of(inner)
        case t.Neg(inner):
            return times(-mp.one, of(inner))
        case t.Add(parts):
            return reduce(plus, map(of, parts))
        case t.Mul(parts):
            tests = [p for p in parts if isinstance(p, t.Call) and p.name == "indicator"]
            return product([*map(of, parts)]) if all(map(of, tests)) else mp.zero
        case t.Div(top, bottom):
            return times(of(top), power(number(bottom, point), -1))
        case t.Pow(base, exponent):
            return power(of(base), number(exponent, point))
        case t.Array(items):
            return np.array([*map(of, items)], object)
        case t.Index(base, indices):
            array, places = of(base), [number(index, point) for index in indices]
            need(
                all(mp.isint(k) and 1 <= k <= n for k, n in zip(places, array.shape, strict=False))
            )
            return array[tuple(int(k) - 1 for k in places)]
        case t.Rel(op, left, right):
            return related(op, of(left), of(right))
        case t.Density():
            need(all(map(of, term.law.family.conditions(term.law.args))))
            return of(written(term))
        case t.Law(_, args):
            return np.concatenate([np.ravel(of(arg)) for arg in args])
        case t.Prob() | t.Moment():
            return arbitrary(str(term), [point[name] for name in sorted(term.free)])
        case t.Derivative(body, var, at):
            need(not any(isinstance(node, t.Derivative) for node in body.walk()))
            x, step = number(at, point), mp.mpf(10) ** -30
            low, middle, high = (number(body, point | {var.name: x + k * step}) for k in (-1, 0, 1))
            need(close((middle - low) / step, (high - middle) / step, 1e-20))
            return mp.mpf(mp.nstr(mp.chop((high - low) / (2 * step), 1e-40), 30))
        case t.Bind():
            return _bound(term, point)
        case t.Call("and" | "or" as name, parts):
            return (all if name == "and" else any)(map(of, parts))
        case t.Call("not", (inner,)):
            return not of(inner)
        case t.Call("indicator", (test,)):
            return mp.mpf(int(of(test)))
        case t.Call("if", (test, then, otherwise)):
            return of(then if of(test) else otherwise)
        case t.Call(name, args) if name in OF_ARRAYS:
            return OF_ARRAYS[name](*map(of, args))
        case t.Call(name, args) if name in OF_NUMBERS:
            return OF_NUMBERS[name](*(number(arg, point) for arg in args))
        case t.Call(name, args) if len(name) == 1:
            return arbitrary(name, [mp.nstr(number(arg, point), 30) for arg in args])
    raise NoValue


def _bound(bind, point):
    def body(x):
        return value(bind.body, point | {bind.var.name: mp.mpf(x)})

    if bind.kind == "sum" and isinstance(bind.domain, t.Array):
        cases = (point | {bind.var.name: value(item, point)} for item in bind.domain.items)
        return mp.fsum(number(bind.body, case) for case in cases)
    need(isinstance(bind.domain, t.Range))
    low, high = (number(end, point) for end in bind.domain.children())
    if bind.kind == "integral":
        # Cut at the symbols' values, where an indicator may jump.
        marks = [
            x
            for x in (*point.values(), 0, 1)
            if not np.ndim(x) and min(low, high) < x < max(low, high)
        ]
        ends = [low, *sorted(set(marks), reverse=high < low), high]
        total, error = mpmath.fp.quad(
            lambda x: _double(body, x), [*map(float, ends)], error=True, maxdegree=4
        )
        need(error < 1e-9 * abs(total) < 1e3)
        return mp.mpf(total)
    need(mp.isint(low) and (mp.isint(high) and high - low < 200 or high == mp.inf))
    items = [body(k) for k in range(int(low), int(min(high, low + 200)) + 1)]
    need(high < mp.inf or bind.kind == "sum" and max(map(abs, items[-5:])) < 1e-14)
    need(items or bind.kind not in ("max", "min"))
    finish = {"sum": sum, "product": mp.fprod, "max": max, "min": min, "all": all}
    found = finish.get(bind.kind, lambda xs: np.array(xs, object))(items)
    return mp.zero if bind.kind == "sum" and not items else found


def _double(body, x):
    """Far out, or right at an end, a value may overflow; there it counts for nothing."""
    try:
        with mp.workdps(15):
            return float(body(x))
    except NoValue:
        need(not 1e-3 < abs(x) % 1 < 1 - 1e-3 or abs(x) > 100)
        return 0.0


def noise(*terms):
    """How far apart two values of these terms must be, to differ."""
    nodes = [node for term in terms for node in term.walk()]
    rough = any(
        isinstance(n, t.Bind) and (n.kind == "integral" or t.INF in n.domain.walk()) for n in nodes
    )
    return 1e-5 if rough else 1e-18 if any(isinstance(n, t.Derivative) for n in nodes) else 1e-55


def holds(conditions, point):
    try:
        return all(value(condition, point) for condition in conditions)
    except NoValue:
        return False


def points(terms, hypotheses, rng, count):
    """Up to `count` points. 0, 1 and ties are common, as most slips show there."""
    whole = t.Array((*terms, *hypotheses))
    nodes = list(whole.walk())
    symbols = {n.name: n for n in nodes if isinstance(n, t.Sym) and n.name in whole.free}
    sizes = {name for n in nodes if isinstance(n, t.Sym) for size in n.shape for name in size.free}
    meanings = {}
    for hypothesis in hypotheses:
        match hypothesis:
            case t.Rel("==", t.Sym(name), meaning) if name not in meaning.free:
                meanings.setdefault(name, meaning)

    def said(test):
        calls = (
            n for h in hypotheses for n in h.walk() if isinstance(n, t.Call) and n.name == test
        )
        return {getattr(getattr(c.args[0], "base", c.args[0]), "name", None) for c in calls}

    integers, definites = said("integer"), said("posdef")
    tests = (node for node in nodes if isinstance(node, t.Rel) and isinstance(node.right, t.Text))
    spelt = said("length") | {name for test in tests for name in test.free}

    words = sorted({node.value for node in nodes if isinstance(node, t.Text)}) or ["ab", "ac"]

    def one(name, style):
        if name in spelt:
            return rng.choice(words)
        if name in sizes:
            return mp.mpf(rng.randint(1, 3))
        if name in integers:
            return mp.mpf(rng.randint(-3 * (style == "any"), rng.choice((1, 6))))
        if style == "any" and rng.random() < 0.3:
            return mp.mpf(rng.choice((0, 0, 1, -1, 2, 0.5)))
        size = mp.mpf(rng.randint(1, 63)) / 64 + rng.choice((0, 0, 0, 1, 2, 5))
        return -size if style == "any" and rng.random() < 0.5 else size

    def draw(symbol, point):
        style, shape = (
            rng.choice(("any", "positive")),
            [int(number(n, point)) for n in symbol.shape],
        )
        if not shape:
            return one(symbol.name, style)
        array = np.array([one(symbol.name, style) for _ in np.ndindex(*shape)], object).reshape(
            shape
        )
        if symbol.name in definites:
            return array @ array.T + OF_ARRAYS["identity"](len(array))
        return (
            array / array.sum()
            if style == "positive" and array.sum() and rng.random() < 0.2
            else array
        )

    drawn = sorted(symbols.keys() - meanings.keys(), key=lambda n: (n not in sizes, n))
    for _ in range(5 * count):
        point, waiting = {}, list(hypotheses)
        for name in drawn:
            due = [h for h in waiting if h.free <= {*point, name}]
            waiting = [h for h in waiting if h not in due]
            for _ in range(15):
                point[name] = draw(symbols[name], point)
                if holds(due, point):
                    break
        try:
            for name in [*meanings] * len(meanings):
                if name not in point and meanings[name].free <= point.keys():
                    point[name] = value(meanings[name], point)
        except NoValue:
            continue
        if point.keys() == symbols.keys() and holds(hypotheses, point):
            yield point
            if not (count := count - 1) or not symbols:
                return
