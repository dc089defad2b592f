"""Statements to a `Declaration`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from itertools import islice
from pathlib import Path
from typing import Any

from symbayes.errors import ModelError, suggestion
from symbayes.families.built import FORMULA, KERNEL
from symbayes.language import data, files, laws, queries, slips
from symbayes.language.model import Declaration, Stated
from symbayes.language.reading import Reader, is_condition
from symbayes.language.sizes import Sizes
from symbayes.language.syntax import Statement, statements
from symbayes.language.values import constant, given, summary
from symbayes.terms import tree as t
from symbayes.terms.family import Joint, Variable
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import fresh, substitute
from symbayes.terms.tree import ONE, Call, Rel, Sym, Term

MAX_NODES, MAX_DEPTH = 20_000, 100  # of one statement, once the names that it uses are written out


def declare(text: str, file: str | None = None) -> Declaration:
    """The model that `text` states. Data files are looked for beside `file`."""
    try:
        return _Model(statements(text), file).declaration()
    except ModelError as error:
        raise ModelError(error.cause, error.line, error.file or file) from None


@contextmanager
def _at(statement: Statement) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        if error.file or error.line:
            raise
        raise ModelError(error.cause, statement.line) from None


class _Model:
    def __init__(self, found: tuple[Statement, ...], file: str | None) -> None:
        self.file = file
        self.named: dict[str, Statement] = {}  # variables and definitions
        self.conditions: list[Statement] = []
        self.claims = [statement for statement in found if statement.kind == "claim"]
        self.observed: dict[str, int] = {}
        self.values: dict[str, Any] = {}
        self.lines: dict[str, int] = {}
        self.sheet = cache(files.sheet)  # a file is read once for all its columns
        arrays = {statement.name for statement in found if statement.indices}
        self.reader = Reader(arrays=arrays)
        for statement in found:
            with _at(statement):
                self._read(statement)
        self.variables = {name for name, s in self.named.items() if s.kind == "random"}
        if not self.variables and not self.claims:
            raise ModelError("the model has no random variable; declare one as 'x ~ Family(...)'")

    def _read(self, statement: Statement) -> None:
        name, reader = statement.name, self.reader
        statement = statement.with_ends(reader.value)
        if statement.observed:
            self.observed.setdefault(name, statement.line)
        match statement.kind, statement.terms:
            case "random", (Call("if"),):
                example = "Bernoulli(p if k == 1 else q)"
                raise ModelError(f"a condition goes inside a family's arguments, as in {example}")
            case "random", (Call(family) as call,):
                if family not in laws.NAMES:
                    raise laws.unknown_family(family)
                entry = Sym(name).at(*map(Sym, statement.indices))
                self._name(statement, laws.law(call, reader.value, entry))
            case "random", (other,):
                raise ModelError(f"'~' must be followed by a family and its arguments, not {other}")
            case "definition", (raw,):
                term = reader.value(raw)
                if isinstance(term, t.Law):
                    raise ModelError(f"a random variable is declared with '~': {name} ~ {term}")
                if statement.indices or (known := constant(term)) is None:
                    self._name(statement, term)
                else:
                    self._value(name, known, statement.line)
            case "numbers", _ if statement.indices:
                raise ModelError(f"a list is given to {name} as a whole: {name} = [...]")
            case "numbers", (t.Text(written),):
                self._value(name, data.listed(written), statement.line)
            case "file", (t.Text(path), *columns):
                beside = Path(self.file).parent if self.file else Path()
                column = next((c.value for c in columns if isinstance(c, t.Text)), None)
                self._value(
                    name, files.column(beside / path, name, column, self.sheet), statement.line
                )
            case "summaries", keywords:
                self._value(name, summary(keywords, reader), statement.line)
            case "observation", raws:
                for raw in raws:
                    self._observe(reader.any(raw), statement)
            case "assumption", raws:
                stated = map(reader.stated, raws)
                self.conditions += (replace(statement, terms=(term,)) for term in stated)

    def _name(self, statement: Statement, term: Term) -> None:
        name, loops = statement.name, {index.name: ends for index, ends in statement.loops}
        if name in self.named:
            raise ModelError(f"{name} is already declared on line {self.named[name].line}")
        if sorted(loops) != sorted(statement.indices) or len(loops) < len(statement.loops):
            raise ModelError("each index needs one loop, as in 'y[i] ~ ... for i in 1..n'")
        for index, ends in loops.items():
            if ends.low != ONE or not ends.high.free.isdisjoint(loops):
                raise ModelError(f"the index {index} must run from 1 to a fixed size")
        ordered = tuple((Sym(index), loops[index]) for index in statement.indices)
        self.named[name] = replace(statement, terms=(term,), loops=ordered)

    def _value(self, name: str, value: Any, line: int) -> None:
        if name in self.values:
            raise ModelError(f"{name} already has a value, on line {self.lines[name]}")
        self.values[name], self.lines[name] = value, line

    def _observe(self, term: Term, statement: Statement) -> None:
        match term:
            case Sym(name):
                self.observed.setdefault(name, statement.line)
            case t.Index(Sym(name)) | Rel("==", t.Index(Sym(name))):
                raise ModelError(f"a sample is observed whole: write 'observe {name}'")
            case Rel("==", Sym(name), value):
                self.observed.setdefault(name, statement.line)
                if (known := constant(value)) is None:
                    self.conditions.append(replace(statement, kind="assumption", terms=(term,)))
                else:
                    self._value(name, known, statement.line)
            case _ if is_condition(term):
                self.conditions.append(replace(statement, terms=(term,)))
            case _:
                raise ModelError(f"to observe {term}, give it a name first: 'z = {term}'")

    def _order(self) -> list[str]:
        """Parents first, and otherwise as written."""
        place = {name: k for k, name in enumerate(self.named)}
        sorter = TopologicalSorter(
            {
                name: sorted(
                    statement.closed("function").free & place.keys(), key=place.__getitem__
                )
                for name, statement in self.named.items()
            }
        )
        try:
            sorter.prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            cause = f"{cycle[0]} depends on itself: {' needs '.join(cycle)}"
            raise ModelError(cause, self.named[cycle[0]].line) from None
        order: list[str] = []
        ready: list[tuple[int, str]] = []
        while sorter.is_active():
            for name in sorter.get_ready():
                heappush(ready, (place[name], name))
            order.append(heappop(ready)[1])
            sorter.done(order[-1])
        return order

    def declaration(self) -> Declaration:
        written: dict[str, Term] = {}  # definitions, with the names in them written out
        named: dict[str, Statement] = {}
        for name in self._order():
            statement = named[name] = self._written_out(self.named[name], written)
            if statement.kind == "definition":
                written[name] = statement.closed("function")
        conditions = [self._written_out(s, written) for s in self.conditions]
        conditions = [self._for_each(statement) for statement in conditions]
        sizes = self._sizes([*named.values(), *conditions])

        variables = {n: self._variable(s, sizes) for n, s in named.items() if n not in written}
        derived = {
            name: sizes.attach(term)
            for name, term in written.items()
            if not term.free.isdisjoint(variables)
        }
        for name, line in self.observed.items():
            if name not in variables and name not in derived:
                hint = suggestion(name, variables)
                raise ModelError(f"{name} is observed, but is not a random variable{hint}", line)
        assumptions = [Stated(sizes.attach(equality), None) for equality in sizes.equalities]
        censored = []
        for statement in conditions:
            condition = sizes.attach(statement.closed("all"))
            hidden = condition.free & (variables.keys() - self.observed.keys())
            if statement.kind == "assumption" and hidden:
                cause = f"{min(hidden)} is random: restrict it with Truncated, or 'observe' this"
                raise ModelError(cause, statement.line)
            if statement.kind == "assumption":
                assumptions.append(Stated(condition, statement.line))
            elif not hidden:
                raise ModelError(f"{condition} is about no unobserved variable", statement.line)
            else:
                censored.append(substitute(condition, {n: _random(sizes, n) for n in hidden}))
        for name, value in self.values.items():  # some may be meant for queries alone
            sizes.shapes.setdefault(name, tuple(map(t.term, getattr(value, "shape", ()))))
        dimensions = {name: () for s in sizes.shapes.values() for size in s for name in size.free}
        model = Declaration(
            Joint(variables, derived),
            {name: Sym(name, found) for name, found in (sizes.shapes | dimensions).items()},
            tuple(self.observed),
            tuple(censored),
            {name: sizes.attach(self.named[name].closed("function")) for name in written},
            tuple(assumptions),
            lines=self.lines,
            file=self.file,
        )
        claims = []
        for statement in self.claims:
            with _at(statement):
                claims.append(Stated(queries.condition(statement.terms[0], model), statement.line))
        model = given(replace(model, claims=tuple(claims)), self.values, self.lines)
        slips.check_model(model)
        return model

    def _written_out(self, statement: Statement, written: dict[str, Term]) -> Statement:
        def out(term: Term) -> Term:
            names = term.free & written.keys() - {index.name for index, _ in statement.loops}
            return substitute(term, {name: written[name] for name in names})

        with _at(statement):
            term = out(statement.terms[0])
            if any(islice(term.walk(), MAX_NODES, None)):
                raise ModelError(f"written out, this has more than {MAX_NODES} parts")
            if term.deeper_than(MAX_DEPTH):
                raise ModelError(f"written out, this is nested more than {MAX_DEPTH} deep")
        return replace(statement.with_ends(out), terms=(term,))

    def _for_each(self, statement: Statement) -> Statement:
        """`observe y > c`, of a sample, is about each of its members."""
        term = statement.terms[0]
        samples = [name for name in term.free & self.variables if self.named[name].loops]
        sides = [side for node in term.walk() if isinstance(node, Rel) for side in node.children()]
        if statement.loops or len(samples) != 1 or Sym(samples[0]) not in sides:
            return statement
        loops = tuple((Sym(fresh(i.name, term.free)), r) for i, r in self.named[samples[0]].loops)
        entry = Sym(samples[0]).at(*(index for index, _ in loops))
        return replace(statement, terms=(substitute(term, {samples[0]: entry}),), loops=loops)

    def _sizes(self, found: list[Statement]) -> Sizes:
        taken = {name for statement in found for name in statement.closed("all").free}
        sizes = Sizes({}, {*taken, *self.named, *self.values})
        for sizes.guess in (False, False, True):
            for statement in found:
                loops = {index.name: ends.high for index, ends in statement.loops}
                with _at(statement):
                    for size in loops.values():
                        sizes.visit(size, (), {})
                        if not size.free.isdisjoint(self.variables):
                            raise ModelError(f"the size {size} of a sample cannot be random")
                    entry = sizes.visit(statement.terms[0], None, loops)
                    if statement.name and entry is not None:
                        sizes.visit(Sym(statement.name), (*loops.values(), *entry), {})
        laws_used = [n for s in found for n in s.terms[0].walk() if isinstance(n, t.Law)]
        categories = {"Dirichlet", "Categorical", "Multinomial"}
        sizes.settle("K" if any(law.family.name in categories for law in laws_used) else "d")
        return sizes

    def _variable(self, statement: Statement, sizes: Sizes) -> Variable:
        name = statement.name
        law = sizes.attach(statement.terms[0], frozenset(statement.indices))
        assert isinstance(law, t.Law)
        root = law.free.isdisjoint(self.variables) and not statement.loops
        if law.family is FORMULA and root and name not in self.observed:
            law = KERNEL(*law.args)
        if not law.family.normalised and law.family is not KERNEL and name not in self.observed:
            cause = f"{law} is only a likelihood: observe {name}, or give alphabet="
            raise ModelError(cause, statement.line)
        symbol = Sym(name, sizes.shapes[name])
        plates = tuple(zip((index for index, _ in statement.loops), shape(symbol), strict=False))
        return Variable(symbol, law, plates, statement.line)


def _random(sizes: Sizes, name: str) -> Term:
    return t.Random(name, sizes.shapes[name])
