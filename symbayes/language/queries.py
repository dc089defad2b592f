"""Expressions and queries, read against a model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from symbayes.errors import ModelError, suggestion
from symbayes.language import slips
from symbayes.language.model import Declaration
from symbayes.language.reading import Reader, modelless
from symbayes.language.sizes import Sizes
from symbayes.language.syntax import formula
from symbayes.terms import tree as t
from symbayes.terms.shapes import matrices_in, shape
from symbayes.terms.substitution import captured, randoms, rewrite, spelt_out
from symbayes.terms.tree import Call, Sym, Term

# What follows the variable in each query.
QUERIES = {
    "density": ("at",),
    "quantile": ("q",),
    "mode": (),
    "interval": ("mass",),
    "hdi": ("mass",),
    "shrinkage": (),
    "sequential": (),
    "conditional": (),
    "sufficient": (),
    "information": (),
    "jeffreys": (),
    "rbur": ("at", "reference"),
    "bound": ("reference", "level"),
}
# Other tools' words for our queries.
OTHERWISE = {"mean": "E[{}]", "var": "Var[{}]", "median": "quantile({}, 0.5)", "Pr": "P({})"}
OTHERWISE |= dict.fromkeys(("sd", "SD", "std"), "sqrt(Var[{0}])")
OTHERWISE |= dict.fromkeys(("Corr", "corr", "cor"), "Cov[{0}, {1}]/sqrt(Var[{0}]*Var[{1}])")


def expression(text: str, model: Declaration | None = None, arrays: Iterable[Sym] = ()) -> Term:
    """A formula or a condition. In E, Var, Cov and P the model's data are given.

    `arrays` are those that the formulas around it have shown.
    """
    return _resolved(formula(text), model, Reader.any, arrays)


def sides(left: str, right: str, model: Declaration | None, stated: Sequence[Term]) -> list[Term]:
    """Each shows what the other's letters are, and so do the hypotheses that are `stated`."""
    raw, constants = t.equal(formula(left), formula(right)), t.Array(tuple(stated)).free
    whole = _resolved(raw, model, Reader.any, matrices_in(*stated), constants)
    return list(whole.children())


def condition(raw: Term, model: Declaration) -> Term:
    return _resolved(raw, model, Reader.stated)


def query(text: str, model: Declaration) -> Term:
    return _query(formula(text), model)


def quantity(text: str, model: Declaration) -> Term:
    """A variable, or a formula in the variables."""
    return _quantity(formula(text), model)


def _quantity(raw: Term, model: Declaration) -> Term:
    term = _known(_resolved(raw, model, _as_random), model)
    if not randoms(term):
        hint = suggestion(str(term), model.joint.variables)
        raise ModelError(f"{term} is not a random variable of the model{hint}")
    return term


def without_data(model: Declaration) -> Declaration:
    values = {name: value for name, value in model.values.items() if name not in model.observed}
    stated = (s for s in model.assumptions if s.condition.free.isdisjoint(model.observed))
    return replace(model, observed=(), censored=(), values=values, assumptions=tuple(stated))


def _query(raw: Term, model: Declaration) -> Term:
    match raw:
        case Call("prior", (inner,)):
            return Call("prior", (_query(inner, without_data(model)),))
        case Call("conditional", (t.Index(Sym() as sample, (Sym(i), *_)),)) if (
            i not in model.symbols
        ):
            return _query(Call("conditional", (sample,)), model)
        case Call(name, args) if name in QUERIES:
            if len(args) != 1 + len(QUERIES[name]):
                raise ModelError(f"{name} is written {name}({', '.join(('x', *QUERIES[name]))})")
            subject = _quantity(args[0], model)
            names = {n: d for n, d in model.definitions.items() if n not in model.joint.derived}
            rest = (spelt_out(_resolved(arg, model, Reader.value), names) for arg in args[1:])
            return Call(name, (subject, *rest))
        case Call(name, args) | t.Index(Sym(name), args) if _is_otherwise(raw, name, args, model):
            raise ModelError(f"ask for that as {OTHERWISE[name].format(*args)}")
        case Call(name) if hint := suggestion(name, [*QUERIES, "prior"]) * (len(name) > 4):
            raise ModelError(f"there is no query {name}{hint}")
    term = _resolved(raw, model, Reader.any)
    _known(term, model, but=slips.new_constants(model, term))
    slips.check_query(model, term)
    hidden = term.free & {v.name for v in model.unknowns}
    if hidden and not term.has(t.Moment, t.Prob):
        name = min(hidden)
        raise ModelError(f"{name} is random; ask for E[{name}], Var[{name}] or P({name} > ...)")
    return term


def _is_otherwise(raw: Term, name: str, args: tuple[Term, ...], model: Declaration) -> bool:
    """Whether it is another tool's query, and not the mean of a sample or a name of the model."""
    if name not in OTHERWISE or len(args) != 1 + ("{1}" in OTHERWISE[name]):
        return False
    of_a_number = isinstance(raw, Call) and not shape(model.symbols.get(str(args[0]), args[0]))
    return of_a_number or name not in {"mean", "var", *model.symbols}


def _as_random(reader: Reader, raw: Term) -> Term:
    return replace(reader, random=True).value(raw)


def _known(term: Term, model: Declaration, but: Iterable[str] = ()) -> Term:
    for name in sorted(term.free - {*model.symbols, *but}):
        raise ModelError(f"the model has no {name}{suggestion(name, [*model.symbols, 'evidence'])}")
    return term


def _resolved(
    raw: Term,
    model: Declaration | None,
    read: Callable[[Reader, Term], Term],
    arrays: Iterable[Sym] = (),
    constants: Iterable[str] = (),
) -> Term:
    symbols = {array.name: array for array in arrays} | dict(model.symbols if model else {})
    if model:
        variables = {*model.joint.variables, *model.joint.derived}
        shaped = {name for name, symbol in symbols.items() if symbol.shape}
        reader = Reader(variables, model.data, shaped, sure=frozenset(variables))
    else:
        reader = modelless(raw, constants)
    term = read(reader, raw)
    sizes = Sizes({name: symbol.shape for name, symbol in symbols.items()}, term.free)
    sizes.columns(term)
    for sizes.guess in (False, True):
        sizes.visit(term, None, {})
    sizes.settle("n")
    return captured(rewrite(sizes.attach(term), once), model.definitions if model else {})


def once(node: Term) -> Term:
    """Data that a query repeats after its bar are given once."""
    if isinstance(node, t.Moment):
        return t.Moment(node.kind, node.args, tuple(dict.fromkeys(node.given)))
    return node
