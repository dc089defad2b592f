"""What only the whole link shows: the sizes of samples, and which letters are arrays."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from symbayes.notes.page.tokens import Unreadable
from symbayes.notes.reading.letters import bound, is_unknown, letters, nodes, replaced
from symbayes.notes.reading.matrices import matrix_shapes, with_matrices
from symbayes.notes.reading.operators import SIZE
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.shapes import Shape, shape
from symbayes.terms.substitution import fresh, rewrite, substitute
from symbayes.terms.tree import Random, Sym, Term

OF_VECTORS = ("Dirichlet", "Multinomial", "Categorical")


@dataclass
class Fitted:
    terms: list[Term]
    shapes: dict[str, Shape]
    doubts: list[str] = field(default_factory=list)  # guesses on which no refutation may rest


def fitted(
    terms: Sequence[Term],
    declared: Mapping[str, Shape] | None = None,
    bold: Collection[str] = (),
    matrices: bool = False,
    stated: Mapping[str, Shape] | None = None,
) -> Fitted:
    """`matrices` says that capitals are matrices even where nothing is transposed, and
    `stated` has the sizes that the text gives to some."""
    declared = {name: sizes for name, sizes in (declared or {}).items() if sizes}
    terms = with_means(terms, declared)
    names = letters(*terms)
    default = Sym("N" if "N" in names and "n" not in names else "n")
    result = Fitted(list(terms), {})
    sizes, irregular = _sizes(terms, declared)
    for name, found in sizes.items():
        result.shapes[name] = tuple(
            size or (Sym("m") if axis else default) for axis, size in enumerate(found)
        )
    for name in irregular:
        del result.shapes[name]
    _part_scalars(result, declared)
    result.shapes |= declared
    if not declared:
        taken = {*result.shapes, *irregular}
        result.shapes |= {n: s for n, s in (stated or {}).items() if n in names - taken}
        result.shapes |= matrix_shapes(result.terms, result.shapes, bold, matrices)
    if result.shapes or irregular or SIZE in nodes(t.Const, *terms):
        result.terms = [_shaped(term, result.shapes, default) for term in result.terms]
    if any(len(sizes) > 1 for sizes in result.shapes.values()) or nodes(t.Array, *terms):
        result.terms = list(map(with_matrices, result.terms))
    for law in nodes(t.Law, *result.terms):
        pairs = zip(getattr(law.family, "parameters", ()), law.args, strict=False)
        if any(len(formal.shape) != len(shape(actual)) for formal, actual in pairs):
            raise Unreadable(f"the parameters of {law.family.name} do not have its shapes")
    for density in nodes(t.Density, *result.terms):
        if len(shape(density.point)) != len(density.law.family.shape(density.law.args)):
            raise Unreadable(
                f"{density.point} does not have the shape of {density.law.family.name}"
            )
    calls = (call for call in nodes(t.Call, *result.terms) if is_unknown(call))
    if any(isinstance(arg, Sym) and arg.shape for call in calls for arg in call.args):
        result.doubts.append("a function is applied to a whole sample")
    if any(term.free & bound(term) & set("ijk") for term in result.terms):
        result.doubts.append("an index stands outside its sum")
    return result


def with_means(terms: Sequence[Term], declared: Mapping[str, Shape]) -> list[Term]:
    """Beside a sample y, an undefined ybar is its mean."""
    arrays = {symbol.name for symbol in nodes((Sym, Random), *terms) if len(symbol.shape) == 1}
    arrays |= {name for name, shape in declared.items() if len(shape) == 1}
    transposed = (call for call in nodes(t.Call, *terms) if call.name == "transpose")
    arrays |= letters(*transposed)
    i, means = Sym(fresh("i", letters(*terms))), {}
    for name in letters(*terms):
        if (sample := name.removesuffix("_n").removesuffix("bar")) in arrays and "bar" in name:
            total = t.Bind("sum", i, t.Range(t.ONE, SIZE), Sym(sample, (SIZE,)).at(i))
            means[name] = t.Call("mean", (total,))
    return [substitute(term, means) for term in terms]


def _sizes(
    terms: Sequence[Term], declared: Collection[str]
) -> tuple[dict[str, list[Term | None]], set[str]]:
    """How far each index of each array runs, and the arrays that are not samples from 1 to n."""
    sizes: dict[str, list[Term | None]] = {}
    irregular = set()

    def visit(term: Term, ranges: Mapping[str, Term]) -> None:
        match term:
            case t.Bind(_, var, domain, body):
                visit(domain, ranges)
                return visit(body, {**ranges, var.name: domain})
            case t.Index(Sym(name) | Random(name)) if name in declared:
                pass
            case t.Index(Sym(name, shape) | Random(name, shape), indices):
                found = sizes.setdefault(name, [None] * len(indices))
                if len(found) != len(indices):
                    raise Unreadable(f"{name} has one index here and two there")
                for axis, index in enumerate(indices):
                    ends = ranges.get(index.name) if isinstance(index, Sym) else None
                    high = ends.high if isinstance(ends, t.Range) else shape[axis]
                    if (
                        isinstance(ends, t.Range)
                        and ends.low != t.ONE
                        or high == t.INF
                        or not isinstance(index, Sym | t.Num)
                    ):
                        irregular.add(name)
                    elif high != SIZE:
                        if found[axis] not in (None, high) or not high.free.isdisjoint(ranges):
                            irregular.add(name)
                        found[axis] = high
                    visit(index, ranges)
                return None
            case Sym(name, shape) if shape and name not in declared:
                sizes.setdefault(name, [None if size == SIZE else size for size in shape])
        for child in term.children():
            visit(child, ranges)
        return None

    for term in terms:
        visit(term, {})
    for whole in nodes((t.Density, t.Law), *terms):
        law, point = (whole.law, [whole.point]) if isinstance(whole, t.Density) else (whole, [])
        if law.family.name in OF_VECTORS:
            parts = [law.args[-1], *point * (law.family.name != "Categorical")]
            names = [s.name for part in parts for s in t.summands(part) if isinstance(s, Sym)]
            size = next(
                (sizes[n][0] for n in [*names, *sizes] if n in sizes and sizes[n][0]), Sym("K")
            )
            sizes |= {name: [size] for name in names if not sizes.get(name, [None])[0]}
    return sizes, irregular


def _part_scalars(result: Fitted, declared: Mapping[str, Shape]) -> None:
    """Where n is a number beside the n_i, the array takes another name."""

    def hidden(node: Term) -> Term | None:
        whole = isinstance(node, t.Index | t.Prob | t.Density | t.Law) or is_unknown(node)
        if isinstance(node, t.Moment):
            return t.Array(node.args)
        return t.ONE if whole or isinstance(node, Sym) and node.shape else None

    if not result.shapes:
        return
    plain = [replaced(term, hidden) for term in result.terms]
    transposed = (call for call in nodes(t.Call, *plain) if call.name == "transpose")
    scalars = letters(*plain, *(size for shape in result.shapes.values() for size in shape))
    for name in scalars - letters(*transposed) - declared.keys() & result.shapes.keys():
        result.shapes[f"{name}_i"] = result.shapes.pop(name)
        result.doubts.append(f"{name} stands both with an index and without")

        def renamed(node: Term, name: str = name) -> Term:
            is_it = isinstance(node, Sym | Random) and node.name == name and node.shape
            return type(node)(f"{name}_i", node.shape) if is_it else node  # type: ignore[attr-defined, call-arg]

        result.terms = [rewrite(term, renamed) for term in result.terms]


def _shaped(term: Term, shapes: Mapping[str, Shape], default: Term) -> Term:
    def change(node: Term) -> Term:
        match node:
            case Sym(name) | Random(name) if name in shapes:
                return type(node)(name, shapes[name])
            case Sym(name) if (parts := name.rpartition("_"))[0] in shapes:
                sample, (size, *more) = Sym(parts[0], shapes[parts[0]]), shapes[parts[0]]
                if not more and parts[2] in ("1", getattr(size, "name", None)):
                    return sample.at(t.ONE if parts[2] == "1" else size)
            case t.Index(Sym(name) | Random(name) as base, indices) if name not in shapes:
                if isinstance(base, Random):
                    raise Unreadable(f"the sample {name} does not run from 1 to one size")
                return t.Call(f"{name}_", indices)
            case t.Bind(kind, var, t.Range(low, high), body) if high == SIZE:
                ends = (
                    entry.base.shape[entry.indices.index(var)]
                    for entry in nodes(t.Index, body)
                    if var in entry.indices and isinstance(entry.base, Sym | Random)
                )
                return t.Bind(kind, var, t.Range(low, next(ends, default)), body)
            case t.Call("mean", (t.Bind(_, _, t.Range(_, size)) as total,)):
                return t.Div(total, size)
        return node

    return rewrite(term, change)


def counts(terms: Sequence[Term]) -> list[Term]:
    """Sizes and limits are whole, and an index that no sum holds is any one of the sample."""
    sizes = [size for symbol in nodes((Sym, Random), *terms) for size in symbol.shape]
    for binder in nodes(t.Bind, *terms):
        if binder.kind in ("sum", "product"):
            sizes += nodes(Sym, binder.domain) if isinstance(binder.domain, t.Range) else ()
    found: list[Term] = [condition for size in sizes for condition in (f.integer(size), size >= 1)]
    for entry in nodes(t.Index, *terms):
        for index, size in zip(entry.indices, getattr(entry.base, "shape", ()), strict=False):
            found += f.integer(index), index >= 1, index <= size
    free = letters(*terms)
    return [
        condition for condition in dict.fromkeys(found) if condition.free and condition.free <= free
    ]
