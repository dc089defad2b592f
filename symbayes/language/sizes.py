"""Which names are vectors or matrices, and of what size: inferred from how they are used."""

from collections.abc import Iterable, Mapping
from itertools import count, pairwise

from symbayes.errors import ModelError
from symbayes.families.declaration import Declared, d
from symbayes.language.reading import STATISTICS
from symbayes.terms import tree as t
from symbayes.terms.functions import total, transpose
from symbayes.terms.shapes import Shape, from_sides, shape, sides
from symbayes.terms.substitution import fresh, substitute
from symbayes.terms.tree import ONE, Call, Sym, Term

Loops = Mapping[str, Term]  # the size that each index runs to
KINDS = ("a single value", "a list", "a matrix", "an array")


class Sizes:
    """Visit every term until nothing is learnt, then with `guess`, and `attach` the shapes."""

    def __init__(self, known: Mapping[str, Shape], taken: Iterable[str]) -> None:
        self.shapes = dict(known)
        self.taken = {*taken, *known}
        self.same: dict[Term, Term] = {}
        self.unnamed: dict[object, Term] = {}
        self.equalities: list[Term] = []
        self.guess = False

    def size(self, key: object) -> Term:
        """An unknown size, the same on each visit."""
        return self.unnamed.setdefault(key, Sym(f"?{len(self.unnamed)}"))

    def root(self, size: Term) -> Term:
        while size in self.same:
            size = self.same[size]
        return size

    def agree(self, what: object, found: Shape, wanted: Shape | None) -> Shape:
        if wanted is not None and len(found) != len(wanted):
            one, other = (KINDS[min(len(s), 3)] for s in (found, wanted))
            raise ModelError(f"{what} is {one}, but is used as {other}")
        for pair in zip(found, wanted or (), strict=False):
            one_size, other_size = sorted(
                map(self.root, pair), key=list(self.unnamed.values()).count
            )
            if one_size != other_size:
                if not (one_size.free or other_size.free):
                    raise ModelError(f"{what} has sizes {one_size} and {other_size} at once")
                self.same[other_size] = one_size
                if other_size not in self.unnamed.values():
                    self.equalities.append(t.equal(other_size, one_size))
        return found

    def columns(self, term: Term) -> None:
        """A small letter that is transposed is a vector, and so is one that it stands behind."""
        for node in term.walk():
            for before, part in pairwise((ONE, *node.children())):
                if isinstance(part, Call) and part.name == "transpose":
                    outer = isinstance(node, Call) and node.name == "@"
                    for x in (*part.args, *[before] * outer):
                        if isinstance(x, Sym) and x.name in term.free and not _capital(x):
                            self.shapes.setdefault(x.name, (self.size(x),))

    def visit(self, term: Term, wanted: Shape | None, loops: Loops) -> Shape | None:
        found = self._find(term, wanted, loops)
        return wanted if found is None else self.agree(term, found, wanted)

    def _find(self, term: Term, wanted: Shape | None, loops: Loops) -> Shape | None:
        match term:
            case Sym(name) | t.Random(name):
                if name in loops:
                    return ()
                if wanted is not None or self.guess:
                    self.shapes.setdefault(name, wanted or ())
                return self.shapes.get(name)
            case t.Index(base, indices):
                for index in indices:
                    self.visit(index, (), loops)
                first = tuple(
                    loops.get(getattr(index, "name", "")) or self.size((base, place))
                    for place, index in enumerate(indices)
                )
                known = self.shapes.get(getattr(base, "name", ""))
                if known is None and not isinstance(base, Sym | t.Random):
                    known = self.visit(base, None, loops)
                rest = known[len(first) :] if known else wanted or (() if self.guess else wanted)
                if rest is not None:
                    self.visit(base, first + rest, loops)
                return rest
            case t.Array(items):
                rest = self._alike(items, wanted[1:] if wanted else None, loops)
                return None if rest is None else (t.term(len(items)), *rest)
            case t.Add(parts):
                return self._alike(parts, wanted, loops)
            case Call("if", (condition, *parts)):
                self.visit(condition, (), loops)
                return self._alike(parts, wanted, loops)
            case t.Rel(op, left, right):
                # Neither side is guessed at while the other may tell.
                known = () if op != "==" else self._known((right, left), loops)
                self._alike((left, right), known, loops)
                return ()
            case t.Neg(inner) | t.Bracket(inner):
                return self.visit(inner, wanted, loops)
            case t.Div(inner, scalar) | t.Pow(inner, scalar):
                self.visit(scalar, (), loops)
                return self.visit(inner, wanted, loops)
            case t.Mul(parts):
                return self._scaled(parts, wanted, loops)
            case Call("@", parts):
                return self._chained(parts, wanted, loops)
            case Call("transpose", (inner,)):
                if wanted is None and self.guess and inner.free.isdisjoint(self.shapes):
                    columns = self.size((term, 0)) if _capital(inner) else ONE
                    wanted = (columns, self.size((term, 1)))
                found = self.visit(
                    inner, wanted and from_sides(*map(self.root, sides(wanted)[::-1])), loops
                )
                return found and from_sides(*sides(found)[::-1])
            case Call("det" | "trace" | "posdef", (inner,)):
                self.visit(inner, (self.size(term),) * 2, loops)
                return ()
            case Call("length", (inner,)):
                self.visit(inner, None, loops)
                return ()
            case Call("identity", (size,)):
                return (size, size)
            case Call(name, (inner,)) if name in STATISTICS:
                found = self.visit(
                    inner, (self.size(term),) if self._unknown(inner) else None, loops
                )
                if found == ():
                    raise ModelError(f"{name}({inner}) needs a sample, and {inner} is one value")
                return found and found[1:]
            case t.Bind(kind, var, domain, body):
                for end in domain.children():
                    self.visit(end, (), loops)
                if not isinstance(domain, t.Range | t.Array):
                    return self.visit(body, wanted, loops)
                counts = isinstance(domain, t.Range) and domain.low == ONE and kind != "integral"
                size = domain.high if isinstance(domain, t.Range) and counts else self.size(term)
                return self.visit(body, wanted, {**loops, var.name: size})
            case t.Law(Declared() as family, args):
                sized = {d.name: self.size(term)}
                for parameter, argument in zip(family.parameters, args, strict=True):
                    self.visit(
                        argument, tuple(substitute(s, sized) for s in parameter.shape), loops
                    )
                return tuple(substitute(size, sized) for size in family.sizes)
            case t.Law(_, args):
                parts = [p for a in args for p in (a.items if isinstance(a, t.Array) else (a,))]
                for part in parts:
                    self.visit(part, None if isinstance(part, t.Law) else (), loops)
                return self._alike([p for p in parts if isinstance(p, t.Law)], None, loops) or ()
            case t.Density(law, point):
                self._alike((law, point), None, loops)
                return ()
            case t.Moment(kind, args, given):
                self._alike(given, (), loops)
                found = self._alike(args, wanted if kind == "E" else None, loops)
                return found and found * (1 if kind == "E" else 2)
        for child in term.children():
            self.visit(child, (), loops)
        return ()

    def _unknown(self, term: Term) -> bool:
        return self.guess and isinstance(term, Sym) and term.name not in self.shapes

    def _alike(self, parts: Iterable[Term], wanted: Shape | None, loops: Loops) -> Shape | None:
        for part in parts:
            wanted = self.visit(part, wanted, loops)
        return wanted

    def _known(self, parts: Iterable[Term], loops: Loops) -> Shape | None:
        return next((s for s in self._unguessed(parts, loops) if s is not None), None)

    def _unguessed(self, parts: Iterable[Term], loops: Loops) -> list[Shape | None]:
        guess, self.guess = self.guess, False
        found = [self.visit(part, None, loops) for part in parts]
        self.guess = guess
        return found

    def _scaled(self, parts: tuple[Term, ...], wanted: Shape | None, loops: Loops) -> Shape | None:
        """`*` scales: one factor at most has a shape."""
        if wanted == ():
            return self._alike(parts, (), loops)
        found = dict(zip(parts, self._unguessed(parts, loops), strict=True))
        open_parts = [part for part in parts if found[part] is None]
        shaped = [part for part in parts if found[part]]
        if len(shaped) > 1:
            raise ModelError(f"{shaped[0]} and {shaped[1]} are arrays; their product is written @")
        if not shaped and not open_parts:
            return ()
        if not shaped and len(open_parts) > 1 and not self.guess:
            return None
        main = shaped[0] if shaped else max(reversed(open_parts), key=_capital)
        self._alike([part for part in open_parts if part != main], (), loops)
        return self.visit(main, wanted, loops)

    def _chained(self, parts: tuple[Term, ...], wanted: Shape | None, loops: Loops) -> Shape | None:
        """`@` multiplies matrices; a vector may stand at either end."""
        found = self._unguessed(parts, loops)
        if wanted is None and None in found and not self.guess:
            return None
        links = [self.size((parts, place)) for place in range(len(parts) + 1)]
        turned = isinstance(parts[0], Call) and parts[0].name == "transpose"
        if turned and not found[0] and (wanted == () or wanted is None and not _capital(parts[0])):
            found[0] = (ONE, links[1])
        ranks = [len(s) if s else 2 for s in found]
        for end, rank_if_known in ((0, wanted and 2), (-1, wanted and len(wanted))):
            if not found[end]:
                guessed = 1 + (_capital(parts[end]) or isinstance(parts[end], Call) and end == -1)
                ranks[end] = guessed if wanted is None else rank_if_known or 1
        for place, part in enumerate(parts):
            rows, columns = links[place : place + 2]
            if place == 0 and found[0] and found[0][0] == ONE and ranks[0] == 2:
                self.visit(part, (ONE, columns), loops)
                self.agree(part, (rows,), (ONE,))
            elif ranks[place] == 2:
                self.visit(part, (rows, columns), loops)
            elif place == 0 and not (found[1] and found[1][0] == ONE and len(found[1]) == 2):
                self.visit(part, (columns,), loops)
                self.agree(part, (rows,), (ONE,))
            else:
                self.visit(part, (rows,), loops)
                self.agree(part, (columns,), (ONE,))
        return from_sides(self.root(links[0]), self.root(links[-1]))

    def settle(self, letter: str) -> None:
        """Gives a name to each size that the text leaves without one."""
        numbered = (f"{letter}_{number}" if number > 1 else letter for number in count(1))
        names = (name for name in numbered if name not in self.taken)
        for sizes in self.shapes.values():
            for size in sizes:
                if self.root(size) in self.unnamed.values():
                    self.same[self.root(size)] = Sym(next(names))
        self.shapes = {name: tuple(map(self.root, sizes)) for name, sizes in self.shapes.items()}

    def attach(self, term: Term, bound: frozenset[str] = frozenset()) -> Term:
        """`term` with shapes on its symbols, and `@` and whole-sample statistics written out."""
        if isinstance(term, t.Bind) and isinstance(term.domain, t.Range | t.Array):
            body = self.attach(term.body, bound | {term.var.name})
            return t.Bind(term.kind, term.var, self.attach(term.domain, bound), body)
        match term := term.map(lambda child: self.attach(child, bound)):
            case Sym(name) | t.Random(name) if name not in bound:
                return type(term)(name, self.shapes.get(name, ()))
            case Call("@", (first, second, *rest)):
                column = len(shape(first)) == 1 and shape(second)[:1] != (ONE,)
                return t.Mul((transpose(first) if column else first, second, *rest))
            case Call("length", (sample,)) if shape(sample):
                return shape(sample)[0]
            case Call(name, (sample,)) if name in STATISTICS:
                return _statistic(name, sample)
        return term


def _capital(term: Term) -> bool:
    """Whether its letters make it look like a matrix."""
    match term:
        case t.Add(parts):
            return all(map(_capital, parts))
        case t.Neg(last) | t.Bracket(last):
            return _capital(last)
        case t.Mul(parts):
            return any(map(_capital, parts))
        case Call("@", (*_, last)):
            return _capital(last) or isinstance(last, Call) and last.name == "transpose"
    return not isinstance(term, t.Index) and any(name[0].isupper() for name in term.free)


def _statistic(name: str, sample: Term) -> Term:
    n, i = shape(sample)[0], Sym(fresh("i", sample.free))
    if name == "mean":
        return 1 / n * _statistic("sum", sample)
    if name == "var":
        return 1 / (n - 1) * total(i, 1, n, (sample.at(i) - _statistic("mean", sample)) ** 2)
    return t.Bind(name, i, t.Range(ONE, n), sample.at(i))
