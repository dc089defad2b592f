"""Raw terms to terms: functions, laws and probabilities are looked up, and kinds are checked."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from symbayes.errors import ModelError, suggestion
from symbayes.language import laws
from symbayes.terms import tree as t
from symbayes.terms.functions import ARITY, indicator
from symbayes.terms.tree import Call, Moment, Prob, Random, Rel, Sym, Term

ALIASES = {"Gamma": "gamma", "B": "beta", "ln": "log", "choose": "binomial", "Abs": "abs"}
# Of a whole sample. They are written out once its size is known.
STATISTICS = ("sum", "mean", "var", "product", "max", "min")
BINDERS = ("sum", "product", "integral", "max", "min", "all", "function")
CONDITIONS = ("and", "or", "not", "integer", "posdef", "converges")
DOMAINS = (t.VECTORS, t.SIMPLEX, t.COUNTS, t.POSDEF, t.ANYWHERE)
USUAL = frozenset("abcd")  # constants, as in E[a*x + b], unless one of them must be random
MOMENTS = {"E": 1, "Var": 1, "Cov": 2}


def is_condition(term: Term) -> bool:
    match term:
        case Rel() | t.Bind("all"):
            return True
    return isinstance(term, Call) and term.name in CONDITIONS


@dataclass(frozen=True)
class Reader:
    """`data` is what E, Var, Cov and P are conditioned on; None where they may not appear."""

    variables: Collection[str] = ()
    data: tuple[Term, ...] | None = None
    arrays: Collection[str] = ()
    random: bool = False  # under E or P, a variable's name means the variable, not its value
    bound: frozenset[str] = frozenset()  # by a sum or an integral around
    sure: frozenset[str] = frozenset()  # the model's variables, or those that stand alone under E
    constants: frozenset[str] = frozenset()  # with no model, the names that are never random

    def value(self, raw: Term) -> Term:
        """A condition used as a number counts 1 where it holds."""
        term = self.any(raw)
        return indicator(term) if is_condition(term) else term

    def condition(self, raw: Term) -> Term:
        """A number used as a condition holds where it is not 0."""
        term = self.any(raw)
        return term if is_condition(term) else Rel("!=", term, t.ZERO)

    def stated(self, raw: Term) -> Term:
        if not is_condition(term := self.any(raw)):
            raise ModelError(f"{term} is not a condition; compare it with ==, < or >")
        return term

    def any(self, raw: Term) -> Term:
        match raw:
            case Sym("evidence") if self.data is not None and "evidence" not in self.variables:
                if not self.data:
                    raise ModelError("nothing is observed, so there is no evidence")
                return Prob(self.data)
            case Sym(name) if self.random and name in self.variables and name not in self.bound:
                return Random(name)
            case t.Bracket(inner):
                return self.any(inner)
            case t.Add(parts) | t.Mul(parts):
                # Brackets stay only where the tree could not tell that they were written.
                return type(raw)(tuple(self._grouped(part, type(raw)) for part in parts))
            case t.Index(Sym(kind), args) if kind in MOMENTS and kind not in self.arrays:
                return self._moment(kind, args)
            case t.Bind(kind, var, domain, body):
                if kind not in BINDERS:
                    raise ModelError(f"{kind} does not take 'for'{suggestion(kind, BINDERS)}")
                if not isinstance(domain, t.Range | t.Array) and domain not in DOMAINS:
                    raise ModelError(f"{var} needs a range, as in 'for {var} in 1..n'")
                reader = replace(self, bound=self.bound | {var.name})
                read = reader.stated if kind == "all" else reader.value
                return t.Bind(kind, var, self.value(domain), read(body))
            case t.Derivative(body, var, at):
                reader = replace(self, bound=self.bound | {var.name})
                return t.Derivative(reader.value(body), var, self.value(at))
            case Call(name, args):
                return self._call(name, args)
        return raw.map(self.value)

    def _grouped(self, part: Term, kind: type) -> Term:
        term = self.value(part)
        return t.Bracket(term) if isinstance(part, t.Bracket) and isinstance(term, kind) else term

    def _call(self, name: str, args: tuple[Term, ...]) -> Term:
        match name, args:
            case (("and" | "or" | "not" | "indicator"), _) if ARITY[name] in (None, len(args)):
                return Call(name, tuple(map(self.condition, args)))
            case "if", (condition, *branches):
                return Call(name, (self.condition(condition), *map(self.value, branches)))
            case "=", _:
                raise ModelError("'=' is out of place here; to compare, write '=='")
            case (("|" | "{}"), _):
                raise ModelError(f"'{name}' is out of place here")
            case "prior", (inner,) if self.data is not None:
                return replace(self, data=()).value(inner)
            case "p", _ if self.data is not None:
                slots, given = _split(args)
                return Prob(tuple(map(self._slot, slots)), tuple(map(self._slot, given)))
            case (("P" | "E" | "Var" | "Cov"), _):
                return self._moment(name, args)
            case "density", (Call(family) as law, point) if family in laws.NAMES:
                return t.Density(laws.law(law, self.value), self.value(point))
            case "density", (variable, point) if self.data is not None:
                return Prob((self._slot(t.equal(variable, point)),), self.data)
            case _ if name in laws.NAMES and (name != "Gamma" or len(args) != 1):
                return laws.law(Call(name, args), self.value)
        name, args = ALIASES.get(name, name), tuple(map(self.value, args))
        if name == "@" or name in STATISTICS and len(args) == 1:
            return Call(name, args)
        if name in ARITY and (not args or ARITY[name] not in (None, len(args))):
            raise ModelError(f"{name} takes {ARITY[name] or 'some'} argument(s), not {len(args)}")
        # Outside a model, one letter may stand for an arbitrary function.
        if name not in ARITY and (len(name) > 1 or self.data is None or self.variables):
            if len(name) == 1 or name in self.variables:
                raise ModelError(f"{name} is not a function; for a product write {name}*(...)")
            known = [*ARITY, *STATISTICS, *laws.NAMES]
            raise ModelError(f"there is no function {name}{suggestion(name, known)}")
        return Call(name, args)

    def _among(self, args: tuple[Term, ...]) -> "Reader":
        """With no model, the variables are the names that stand alone under p, E or P."""
        names = t.Array(args).free
        own = names - self.constants - (self.bound - self.sure)
        return replace(self, variables=self.variables or own or names, random=True)

    def _averaging(self, args: tuple[Term, ...], given: tuple[Term, ...]) -> "Reader":
        """Under a sum over k, E[k] is still the mean, and in P(y == k) k is a value."""
        reader = self._among(args)
        names = t.Array(args).free & {*reader.variables}
        both = (names & self.bound) - t.Array(given).free
        if names == both and len(names) == 1:
            return replace(reader, bound=self.bound - both)
        events = (node for arg in args for node in arg.walk() if isinstance(node, Rel))
        if unclear := both - {name for event in events for name in event.right.free}:
            cause = f"{min(unclear)} is a variable, and is also summed or integrated over"
            raise ModelError(f"{cause}; use another letter for that")
        return reader

    def _slot(self, raw: Term) -> Term:
        match raw:
            case Sym() | t.Index(Sym(), _):
                return self._slot(t.equal(raw, raw))
            case Rel("==", Sym() | t.Index(Sym(), _) as variable, value):
                name = variable.base if isinstance(variable, t.Index) else variable
                left = replace(self, bound=self.bound - name.free)._among((name,)).value(variable)
                if not isinstance(left.base if isinstance(left, t.Index) else left, Random):
                    hint = suggestion(str(variable), self.variables)
                    raise ModelError(f"{variable} is not a random variable of the model{hint}")
                if isinstance(value, Sym | t.Index) and value.free == variable.free:
                    return t.equal(left, replace(self, random=False).value(value))
                return t.equal(left, replace(self, random=bool(self.variables)).value(value))
        return self._among((raw,)).stated(raw)

    def _moment(self, kind: str, args: tuple[Term, ...]) -> Term:
        if self.data is None:
            raise ModelError(f"{kind}[...] is a query; it cannot be part of a model")
        args, given = _split(args)
        if len(args) != MOMENTS.get(kind, 1):
            raise ModelError(f"{kind} takes {MOMENTS.get(kind, 1)} argument(s), not {len(args)}")
        reader = self._averaging(args, given)
        read = reader.stated if kind == "P" else reader.value
        return Moment(kind, tuple(map(read, args)), (*self.data, *map(self._slot, given)))


def modelless(raw: Term, constants: Iterable[str]) -> Reader:
    """With no model, the formula itself must show which letters are random."""
    averaged = list(_averaged(raw))
    sure = frozenset(name for names in averaged if len(names) == 1 for name in names)
    fixed = (_outside(raw) | {*constants}) - sure
    if not any(names - fixed and names - fixed <= USUAL for names in averaged):
        fixed |= USUAL
    return Reader(data=(), sure=sure, constants=fixed)


def _operands(raw: Term) -> tuple[Term, ...] | None:
    """Of an E, Var, Cov, P or p; None of anything else."""
    match raw:
        case t.Index(Sym("E" | "Var" | "Cov"), args) | Call("E" | "Var" | "Cov" | "P" | "p", args):
            return args
    return None


def _outside(raw: Term) -> frozenset[str]:
    """The free names that stand outside every E, P and p."""
    if _operands(raw) is not None:
        return frozenset()
    if isinstance(raw, Sym):
        return frozenset([raw.name])
    return frozenset().union(*map(_outside, raw.children())) & raw.free


def _averaged(raw: Term) -> Iterator[frozenset[str]]:
    """The names in each argument of an E, Var, Cov, P or p."""
    for node in raw.walk():
        args, given = _split(_operands(node) or ())
        for part in (*args, *given):
            yield (part.left if isinstance(part, Rel) else part).free


def _split(args: tuple[Term, ...]) -> tuple[tuple[Term, ...], tuple[Term, ...]]:
    match args:
        case (*before, Call("|", given)):
            return tuple(before), given
    return args, ()
