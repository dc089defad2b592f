"""A term's shape: () for a scalar, (d,) for a column, (1, d) for a row, (m, n) for a matrix."""

from symbayes.terms import tree as t
from symbayes.terms.memory import recent
from symbayes.terms.tree import ONE, Term

Shape = tuple[Term, ...]


@recent
def shape(term: Term) -> Shape:
    """It does not check that the parts fit together; the normal form does."""
    match term:
        case t.Sym(_, sizes) | t.Random(_, sizes):
            return sizes
        case t.Index(base, indices):
            return shape(base)[len(indices) :]
        case t.Array(items):
            return (t.term(len(items)), *(shape(items[0]) if items else ()))
        case t.Add(terms):
            return max(map(shape, terms), key=len)
        case t.Neg(inner) | t.Bracket(inner) | t.Div(inner, _) | t.Pow(inner, _):
            return shape(inner)
        case t.Bind("sum" | "integral", _, _, inner) | t.Call("if", (_, inner, _)):
            return shape(inner)
        case t.Bind("function", _, t.Range(low, high), inner) if low == ONE:
            return (high, *shape(inner))
        case t.Call("mode", (t.Law(family, args),)):
            return family.shape(args)
        case t.Moment("E", (inner,)):
            return shape(inner)
        case t.Moment("Var", (inner,)):
            return shape(inner) * 2
        case t.Mul(factors):
            result: Shape = ()
            for sizes in filter(None, map(shape, factors)):
                result = from_sides(sides(result or sizes)[0], sides(sizes)[1])
            return result
        case t.Call("transpose", (inner,)):
            return from_sides(*reversed(sides(shape(inner))))
        case t.Call("identity", (size,)):
            return (size, size)
    return ()


def sides(sizes: Shape) -> tuple[Term, Term]:
    """Rows and columns."""
    rows, columns, *_ = (*sizes, ONE, ONE)
    return rows, columns


def from_sides(rows: Term, columns: Term) -> Shape:
    return (rows, columns) if columns != ONE else (rows,) if rows != ONE else ()


@recent
def arrays(term: Term) -> frozenset[t.Sym]:
    """The symbols in it that have a shape, bound or not."""
    own = [term] if isinstance(term, t.Sym) and term.shape else []
    return frozenset(own).union(*map(arrays, term.children()))


def matrices_in(*terms: Term) -> list[t.Sym]:
    return sorted(
        {x for term in terms for x in arrays(term) if len(x.shape) == 2 and x.name in term.free},
        key=str,
    )
