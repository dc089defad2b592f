"""Which letters are vectors and matrices, and of what sizes, from how they are multiplied."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence

from symbayes import families
from symbayes.notes.page.tokens import Unreadable
from symbayes.notes.reading.letters import is_unknown, letters, nodes, outside_chances
from symbayes.notes.reading.names import root
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.shapes import Shape, shape
from symbayes.terms.substitution import fresh, rewrite
from symbayes.terms.tree import Sym, Term

SCALARS = frozenset(("tau", "sigma", "lambda", "kappa", "nu", "n", "N", "g"))
COVARIANCES = frozenset(("Sigma", "Lambda", "Omega", "Psi", "V", "P", "S", "W", "Q", "C", "K"))
MISFIT = "its vectors and matrices do not fit together"

Sides = tuple[Hashable, Hashable] | None  # rows and columns, where 1 is one; None for a scalar


def matrix_shapes(
    terms: Sequence[Term], known: Mapping[str, Shape], bold: Collection[str], expected: bool
) -> dict[str, Shape]:
    terms = list(map(outside_chances, terms))
    names = letters(*terms) - {name for name in letters(*terms) if name.endswith("()")}
    turned = [call.args[0] for call in nodes(t.Call, *terms) if call.name == "transpose"]
    capitals = {n for n in names - known.keys() if root(n)[0].isupper() and root(n) not in SCALARS}
    capitals = {
        name for name in capitals if len(root(name)) == 1 or root(name) in COVARIANCES | {"Phi"}
    }
    matrices = capitals if turned or expected else {n for n in capitals if root(n) in bold}
    if not turned and not matrices:
        return {}
    vectors = {n for n in names - matrices if root(n) in bold and n not in known}
    for part in turned:
        _as_vector(part, matrices, vectors)
    for _ in range(2):
        for node in nodes((t.Mul, t.Add, t.Density), *terms):
            parts = list(node.children())
            if isinstance(node, t.Add) and any(
                isinstance(p, Sym) and p.name in vectors for p in parts
            ):
                _as_vector(node, matrices, vectors)
            elif isinstance(node, t.Density) and node.law.args[-1].free & matrices:
                _as_vector(t.Add((node.point, node.law.args[0])), matrices, vectors)
            elif isinstance(node, t.Mul):
                for one, following in zip(parts, parts[1:], strict=False):
                    if _awaits_vector(one, matrices):
                        _as_vector(following, matrices, vectors)
    sizes = _Sizes(matrices, vectors, known)
    for term in terms:
        sizes.of(term)
    sides = [found for found in map(sizes.of, terms[:2]) if found]
    if len(sides) == 2:
        sizes.alike(*sides)
    return sizes.shapes(names)


def _awaits_vector(term: Term, matrices: set[str]) -> bool:
    match term:
        case Sym(name):
            return name in matrices
        case t.Pow(base, t.Neg(t.Num(1))):
            return bool(base.free & matrices) and not isinstance(base, t.Call)
    return isinstance(term, t.Call) and term.name == "transpose"


def _as_vector(term: Term, matrices: set[str], vectors: set[str]) -> None:
    match term:
        case Sym(name) if name not in matrices and root(name) not in SCALARS:
            vectors.add(name)
        case t.Add(parts):
            for part in parts:
                _as_vector(part, matrices, vectors)
        case t.Neg(inner) | t.Div(inner, _) | t.Mul((*_, inner)):
            _as_vector(inner, matrices, vectors)


class _Sizes:
    """Rows and columns, joined wherever a product or a sum needs two to be equal."""

    def __init__(self, matrices: set[str], vectors: set[str], known: Mapping[str, Shape]) -> None:
        self.matrices, self.vectors, self.known = matrices, vectors, known
        self.parents: dict[Hashable, Hashable] = {}

    def find(self, size: Hashable) -> Hashable:
        while size in self.parents:
            size = self.parents[size]
        return size

    def join(self, one: Hashable, other: Hashable, trouble: str = MISFIT) -> None:
        one, other = self.find(one), self.find(other)
        if one == other:
            return
        if not isinstance(one, tuple):
            one, other = other, one
        if not isinstance(one, tuple) or other == 1:
            raise Unreadable(trouble)
        self.parents[one] = other

    def alike(self, one: Sides, other: Sides) -> None:
        for mine, theirs in zip(one or (1, 1), other or (1, 1), strict=True):
            self.join(mine, theirs)

    def of(self, term: Term) -> Sides:
        match term:
            case Sym(name) if name in self.matrices:
                if root(name) in COVARIANCES or name == "I":
                    self.join((name, 0), (name, 1))
                return (name, 0), (name, 1)
            case Sym(name) if name in self.known:
                return (*self.known[name], 1)[:2]  # type: ignore[return-value]
            case Sym(name) if name in self.vectors:
                return (name, 0), 1
            case t.Index() | t.Law():
                return None
            case t.Array():
                return (*shape(term), 1)[:2]  # type: ignore[return-value]
            case t.Call("transpose", (inner,)):
                found = self.of(inner)
                return found and (found[1], found[0])
            case t.Add(parts):
                first, *others = map(self.of, parts)
                for other in others:
                    self.alike(first, other)
                return first
            case t.Mul(parts):
                result: Sides = None
                for found in filter(None, map(self.of, parts)):
                    if result:
                        self.join(result[1], found[0])
                    result = ((result or found)[0], found[1])
                    result = None if result == (1, 1) else result
                return result
            case t.Neg(inner) | t.Bind("sum" | "integral", _, _, inner):
                return self.of(inner)
            case t.Div(top, bottom):
                self.alike(self.of(bottom), None)
                return self.of(top)
            case t.Pow(inner, _) | t.Call("abs" | "det" | "trace", (inner,)):
                if found := self.of(inner):
                    self.join(*found, f"{inner} is not square, so it has no inverse or determinant")
                return found if isinstance(term, t.Pow) else None
            case t.Density(t.Law(_, (mean, spread)), point) if found := self.of(spread):
                for part in (point, mean):
                    self.alike(self.of(part), (found[0], 1))
                return None
        for child in term.children():
            found = self.of(child)
            if isinstance(term, t.Call) and not is_unknown(term):
                self.alike(found, None)
        return None

    def shapes(self, taken: Collection[str]) -> dict[str, Shape]:
        named: dict[Hashable, Term] = {}

        def size(key: Hashable) -> Term:
            if isinstance(found := self.find(key), Term):
                return found
            used = {*taken, *(symbol.name for symbol in named.values() if isinstance(symbol, Sym))}
            return named.setdefault(found, Sym(fresh("d", used)))

        found: dict[str, Shape] = {
            n: (size((n, 0)),) for n in sorted(self.vectors - self.known.keys())
        }
        return found | {name: (size((name, 0)), size((name, 1))) for name in sorted(self.matrices)}


def with_matrices(term: Term) -> Term:
    """|A| as a determinant, I as the identity, and N(m, V) as a law of vectors."""

    def change(node: Term) -> Term:
        match node:
            case t.Call("abs", (inner,)) if len(shape(inner)) == 2:
                return f.det(inner)
            case Sym("I", (size, _)):
                return f.identity(size)
            case t.Law(family, (mean, spread)) if family.name == "Normal" and shape(spread):
                return families.named("MultivariateNormal")[0](mean, spread)
        return node

    return rewrite(term, change)


def covariances(*terms: Term) -> list[Term]:
    """A square matrix with the letter of a covariance is symmetric and positive definite."""
    square = (s for s in nodes(Sym, *terms) if len(s.shape) == 2 and s.shape[0] == s.shape[1])
    return [f.posdef(symbol) for symbol in square if root(symbol.name) in COVARIANCES]
