"""Guessing the inverse of a function."""

from collections.abc import Iterator

from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Sym, Term


def inverse(function: Term, x: Sym, value: Term) -> Term | None:
    return next(inverses(function, x, value), None)


def turn(function: Term, x: Sym) -> Term | None:
    """Where what is squared, divided by, or taken without its sign is 0."""
    inner = (
        node.bottom if isinstance(node, t.Div) else next(node.children())
        for node in function.walk()
        if isinstance(node, t.Div) or _folds(node)
    )
    return next((inverse(each, x, t.ZERO) for each in inner if x.name in each.free), None)


def _folds(term: Term) -> bool:
    match term:
        case t.Pow(_, t.Num(power)):
            return power % 2 == 0
    return isinstance(term, t.Call) and term.name == "abs"


def inverses(function: Term, x: Sym, value: Term) -> Iterator[Term]:
    """Undoes the operations around x; where x occurs twice, SymPy looks for the one solution."""
    if function == x:
        yield value
        return
    inside = [child for child in function.children() if x.name in child.free]
    others = [child for child in function.children() if x.name not in child.free]
    undone: Term | None = None
    match function:
        case _ if len(inside) != 1:
            yield from filter(None, [_solved(function, x, value)])
        case t.Add():
            undone = value - t.add(*others)
        case t.Mul():
            undone = value / t.mul(*others)
        case t.Neg() | t.Bracket():
            undone = -value if isinstance(function, t.Neg) else value
        case t.Div(top, bottom):
            undone = value * bottom if top in inside else top / value
        case t.Pow(base, exponent):
            undone = value ** (1 / exponent) if base in inside else f.log(value) / f.log(base)
        case t.Call("exp" | "log" | "sqrt" as name):
            undone = {"exp": f.log(value), "log": f.exp(value), "sqrt": value**2}[name]
        case t.Call("abs"):
            undone = value
        case t.Call("logistic"):
            undone = f.log(value / (1 - value))
    for branch in [undone, -undone][: 1 + _folds(function)] if undone else ():
        yield from inverses(inside[0], x, branch)


def _solved(function: Term, x: Sym, value: Term) -> Term | None:
    import sympy

    from symbayes.terms.symbolic import from_sympy, to_sympy

    if not all(
        isinstance(n, Sym | t.Num | t.Add | t.Neg | t.Mul | t.Div | t.Bracket)
        for n in function.walk()
    ):
        return None
    z = Sym("#value")
    top, _ = sympy.fraction(sympy.together(to_sympy(function - z)))
    line = top.as_poly(to_sympy(x))
    if line is None or line.degree() != 1:
        return None
    slope, constant = line.all_coeffs()
    return substitute(from_sympy(-constant / slope), {z.name: value})
