"""What has to be integrated to condition a model on some events.

Equalities are solved for an unknown, inequalities narrow an unknown's range, and a censored or
latent variable that nobody asks about is integrated out on its own.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from symbayes.errors import ModelError
from symbayes.families.built import CHOICE
from symbayes.families.continuous import BETA
from symbayes.families.multivariate import DIRICHLET
from symbayes.language.model import Declaration
from symbayes.numeric.compiled.closures import rank
from symbayes.numeric.compiled.compiler import Compiler, beyond_floats
from symbayes.numeric.targets.factors import Factor, conditions, density
from symbayes.numeric.targets.solving import SIGN, derivative, inverse, linear
from symbayes.terms import tree as t
from symbayes.terms.evaluate import evaluate
from symbayes.terms.family import Variable, finite
from symbayes.terms.functions import (
    absolute,
    both,
    choose,
    either,
    floor,
    indicator,
    integer,
    maximum,
    minimum,
    total,
)
from symbayes.terms.loops import closed, opened
from symbayes.terms.substitution import fresh, randoms, rewrite, substitute
from symbayes.terms.tree import ONE, ZERO, Bind, Call, Random, Rel, Sym, Term

PIECEWISE = ("if", "indicator", "max", "min", "abs")


class Unsolved(ModelError):
    """An equality between continuous quantities that could not be solved for any of them."""


@dataclass(frozen=True)
class Unknown:
    """The domain may be a function of the variable, which then takes only its roots."""

    variable: Variable
    domain: Term


class Target:
    """The joint density of `given` and the unknowns, times the indicator of `event`.

    `wanted` stay among the unknowns. `held` names are fixed, and a variable among them loses its
    prior; those that have no value get one later, point by point.

    With `roots`, the last condition may be solved numerically, which can miss some solutions.
    """

    def __init__(
        self,
        declaration: Declaration,
        given: Iterable[Term],
        wanted: Collection[str] = (),
        event: Term | None = None,
        held: tuple[str, ...] = (),
        roots: bool = False,
    ) -> None:
        self.declaration, self.roots = declaration, roots
        self.held = tuple(name for name in held if name not in declaration.values)
        given, joint = tuple(given), declaration.joint
        named = {name for term in (*given, event or ZERO) for name in randoms(term)}
        self.variables = [v for v in joint.ancestors({*named, *wanted}) if v.name not in held]
        self.values: dict[str, Any] = dict(declaration.values)
        self.solved: dict[str, Term] = {}
        self.integrated: dict[str, tuple[Unknown, Factor]] = {}  # each with what replaced it
        seen = {v.name for v in self.variables if t.slot(v.symbol) in given}
        self.unknowns = {v.name: Unknown(v, v.domain) for v in self.variables if v.name not in seen}
        self.factors = [f for v in self.variables if v.name in seen for f in density(v)]
        # Before the data, an observed name is an unknown again.
        for name in self.unknowns:
            self.values.pop(name, None)

        self.require(*(v.factor for v in self.variables))
        for condition in given:
            if not any(condition == t.slot(joint.variables[name].symbol) for name in seen):
                self._impose(condition, has_density=True)
        if event is not None:
            self._impose(event, has_density=False)
        self.require(*(f.whole for f in self.factors))
        for name in self.unknowns:
            self._narrow(name)
        kept = self.written(t.Array(tuple(map(Random, wanted)))).free
        for name in reversed([name for name in self.unknowns if name not in kept]):
            self._integrate_out(name)

    @property
    def improper(self) -> str:
        """What to say if its mass is infinite."""
        which = "posterior" if self.factors else "prior"
        return f"the {which} is improper: its density does not normalise"

    @property
    def impossible(self) -> str:
        """What to say if it has no mass, which may be the fault of floating point."""
        ends = 0, inf, -inf
        for part in t.Array(tuple(v.law for v in self.variables)).walk():
            plain = isinstance(part, t.Sym | t.Num | t.Pow) and not rank(part)
            if plain and part.free <= self.values.keys():
                with suppress(ModelError):
                    if self._constant(part) in ends and evaluate(part, self.values) not in ends:
                        return beyond_floats(part)
        return "the data are impossible under the model"

    def written(self, term: Term) -> Term:
        """A term about random variables, in the symbols of those that were not solved for."""
        derived = self.declaration.joint.derived
        marked = {name: Sym(f"{name} itself") for name in randoms(term) & derived.keys()}

        def realised(node: Term) -> Term:
            return (
                marked.get(node.name, Sym(node.name, node.shape))
                if isinstance(node, Random)
                else node
            )

        plain = substitute(rewrite(term, realised), {s.name: derived[n] for n, s in marked.items()})
        return substitute(plain, self.solved)

    def scales_first(self) -> None:
        """Order the unknowns so: given the scales, the rest have no funnel."""
        waiting, self.unknowns = self.unknowns, {}
        while waiting:
            ready = (
                u
                for u in waiting.values()
                if (u.variable.law.free | u.domain.free).isdisjoint(waiting)
            )
            name = min(ready, key=_depth).variable.name
            self.unknowns[name] = waiting.pop(name)

    def released(self, law: t.Law) -> "Target":
        """With the held names as its first unknowns, each of this law."""
        other, variables = copy(self), (Variable(Sym(name), law) for name in self.held)
        other.held = ()
        other.unknowns = {v.name: Unknown(v, v.domain) for v in variables} | self.unknowns
        return other

    def require(self, *terms: Term) -> None:
        """Refuse terms with a symbol that has no value."""
        known = {*self.values, *self.held, *self.unknowns, *self.solved, *self.integrated}
        known |= {v.name for v in self.declaration.unknowns}
        if missing := sorted(frozenset().union(*(term.free for term in terms)) - known):
            raise self.declaration.error(f"a number needs values for {', '.join(missing)}")

    def _impose(self, condition: Term, has_density: bool) -> None:
        for factor in conditions(self.written(condition)):
            loops, term = factor = factor.put(self.solved)
            match factor.condition:
                case Rel("==", left, right):
                    inner, left = opened("function", left)
                    right = right.at(*(index for index, _ in inner))
                    self._equate(Factor((*loops, *inner), Rel("==", left, right)), has_density)
                case _:
                    self.factors.append(Factor(loops, term))

    def _equate(self, equation: Factor, has_density: bool) -> None:
        self.require(equation.whole)
        match equation.term:
            case Rel(_, Call("floor", (x,)), whole):
                between = both(integer(whole), x >= whole, x < whole + 1)
                self.factors.extend(conditions(between, equation.loops))
                return
        moving = self.moving(equation.term)
        if moving and (not has_density or self._at_atom(equation.term)):
            # A quantity that is continuous throughout takes no one value with any probability.
            flat = equation.term.has(*PIECEWISE)
            possible = flat or (equation.term.free & self.unknowns.keys()) - moving
            self.factors.extend(conditions(equation.term if possible else either(), equation.loops))
            return
        counts = {n for n, unknown in self.unknowns.items() if unknown.variable.discrete}
        names = [n for n in reversed(self.unknowns) if n in (moving or counts & equation.term.free)]
        # A line is solved at every value, as x/y == 0 is for x and not for y.
        left, right = equation.term.children()
        gap = t.Add((left, -right))
        for name in sorted(names, key=lambda n: not linear(gap, self.unknowns[n].variable.entry)):
            if self._solve(self.unknowns[name].variable, equation):
                return
        for name in reversed([n for n in self.unknowns if n in moving and not equation.loops]):
            variable = self.unknowns[name].variable
            apart = self._single_out if variable.plates else self._take_apart
            if simpler := apart(variable, equation.term):
                self._equate(Factor((), simpler), has_density)
                return
        if moving:
            if equation.loops or not (self.roots and self._at_roots(gap)):
                raise Unsolved(
                    f"{equation.term} cannot be solved for {' or '.join(sorted(moving))}"
                )
            return
        self.factors.extend(conditions(equation.term, equation.loops))

    def moving(self, equation: Term) -> set[str]:
        """The continuous unknowns with which the gap between its sides changes smoothly."""
        left, right = equation.children()
        compiler, found = Compiler(self.values), set()
        for name in {*_smooth(equation)} & self.unknowns.keys():
            variable = self.unknowns[name].variable
            line = linear(t.Add((left, -right)), variable.entry)
            level = line and compiler.fixed(line[0]) and not compiler.constant(line[0]).any()
            if not (variable.discrete or level):
                found.add(name)
        return found

    def _at_atom(self, equation: Term) -> bool:
        """Whether the equation is `switch * x == 0`, which holds whenever the switch is off."""
        left, right = equation.children()
        switches = (self.unknowns.get(f.name) for f in t.factors(left) if isinstance(f, Sym))
        zero = right.free <= self.values.keys() and not rank(right) and not self._constant(right)
        return zero and any(switch and switch.variable.discrete for switch in switches)

    def _solve(self, variable: Variable, equation: Factor) -> bool:
        """Replace a variable by its solution, if there is one that its children can be given."""
        term, x, loops = equation.along(variable), variable.entry, variable.loops
        if term is None or variable.law.family.shape(variable.law.args):
            return False
        left, right = sorted(term.children(), key=lambda side: variable.name not in side.free)
        if variable.name in right.free:
            left, right = left - right, ZERO
        if not variable.discrete:
            found = inverse(left, x, right)
        elif left == x:
            found = right, ONE, []
        else:
            line = linear(left, x)
            found = inverse(left, x, right) if line and self._constant(line[0]) else None
        if found is None:
            return False
        value, slope, needs = found
        order = [name for name in self.unknowns if name != variable.name]
        children = [n for n in order if variable.name in self.unknowns[n].variable.law.free]
        if children and not value.free.isdisjoint(order[order.index(children[0]) :]):
            return False

        del self.unknowns[variable.name]
        if SIGN.name in value.free:
            sign = {SIGN.name: self._coin(variable).entry}
            value, slope, *needs = (substitute(part, sign) for part in (value, slope, *needs))
        self.factors += [*density(variable), *conditions(Call("and", tuple(needs)), loops)]
        if not variable.discrete:
            self.factors.append(Factor(loops, absolute(slope)))
        solution = {variable.name: closed("function", loops, value)}
        self._put(solution)
        self.solved |= solution
        return True

    def _coin(self, variable: Variable) -> Variable:
        """A fair sign that chooses between two solutions; a factor 2 lets each count in full."""
        law = CHOICE(t.Array((ONE, -ONE)), t.Array((ONE, ONE)))
        coin = Variable(
            Sym(f"sign of {variable.name}", variable.symbol.shape), law, variable.plates
        )
        self.unknowns = {coin.name: Unknown(coin, coin.domain)} | self.unknowns
        self.factors.append(Factor(variable.loops, t.term(2)))
        return coin

    def _single_out(self, variable: Variable, equation: Term) -> Term | None:
        """The equation, once a member of a sample that it names or sums over stands alone."""
        if len(variable.plates) != 1 or len(variable.symbol.shape) != 1:
            return None
        ((i, size),), name = variable.plates, variable.name
        entries = (
            n for n in equation.walk() if isinstance(n, t.Index) and n.base == variable.symbol
        )
        place = next(
            (e.indices[0] for e in entries if e.indices[0].free <= self.values.keys()), size
        )
        if not 1 <= self._constant(place) <= self._constant(size):
            return None
        one, rest = Sym(f"{name}[{place}]"), Sym(f"{name} but {place}", (size - 1,))
        later = i + indicator(i >= place)

        def apart(node: Term) -> Term:
            match node:
                case Bind("sum", k, t.Range(t.ONE, last), body) if last == size == place:
                    body = rewrite(body, lambda n: rest.at(k) if n == variable.symbol.at(k) else n)
                    own = rewrite(body, lambda n: one if n == rest.at(k) else n)
                    return total(k, 1, size - 1, body) + substitute(own, {k.name: size})
                case t.Index(base, (k,)) if (
                    base == variable.symbol and k.free <= self.values.keys()
                ):
                    gap = self._constant(k - place)
                    return rest.at(k - int(gap > 0)) if gap else one
            return node

        if one.name not in (equation := rewrite(equation, apart)).free:
            return None
        laws: Any = [substitute(variable.law, {i.name: index}) for index in (later, place)]
        parts = Variable(rest, laws[0], ((i, size - 1),)), Variable(one, laws[1])
        member = choose(t.equal(i, place), one, rest.at(i - indicator(i > place)))
        self._replace(name, parts, closed("function", variable.loops, member))
        return substitute(equation, self.solved)

    def _take_apart(self, variable: Variable, equation: Term) -> Term | None:
        """The equation, once each entry of a vector is a formula in unknowns of their own."""
        law, x = variable.law, variable.symbol
        places = range(1, int(self._constant(x.shape[0])) + 1) if x.shape else range(0)
        laws: Any = [law.family.entry(law.args, (t.term(k),)) for k in places]
        entries: list[Term] = []
        if law.family is DIRICHLET:
            # A stick is broken at each entry's share of what is left, first for those named.
            order = sorted(places, key=lambda k: x.at(k) not in equation.walk())
            sizes = [law.args[0].at(k) for k in order]
            parts = [
                Variable(Sym(f"share of {x.at(k)}"), BETA(sizes[j], t.add(*sizes[j + 1 :])))
                for j, k in enumerate(order[:-1])
            ]
            for j in map(order.index, places):
                left = (1 - part.symbol for part in parts[:j])
                entries.append(t.mul(*left, *(part.symbol for part in parts[j : j + 1])))
        elif variable.domain == t.VECTORS and all(laws):
            # Each has its marginal law, which guides the draws; a factor restores the joint one.
            parts = [Variable(Sym(str(x.at(k))), laws[k - 1]) for k in places]
            entries += [part.symbol for part in parts]
            self.factors += [
                density(variable)[0],
                *(Factor((), 1 / density(v)[0].term) for v in parts),
            ]
        else:
            return None
        named = {x.at(k): entry for k, entry in enumerate(entries, 1)}
        self._replace(x.name, parts, t.Array(tuple(entries)))
        return substitute(rewrite(equation, lambda node: named.get(node, node)), self.solved)

    def _replace(self, name: str, parts: Iterable[Variable], whole: Term) -> None:
        """Put unknowns in the place of one, which they make up."""
        variables = (parts if n == name else (u.variable,) for n, u in self.unknowns.items())
        self.unknowns = {v.name: Unknown(v, v.domain) for group in variables for v in group}
        self._put({name: whole})
        self.solved[name] = whole

    def _at_roots(self, gap: Term) -> bool:
        """Let the last unknown of a formula range over its roots."""
        *_, last = (u.variable for name, u in self.unknowns.items() if name in gap.free)
        if last.discrete or last.symbol.shape or not derivative(gap, last.symbol):
            return False
        self.unknowns[last.name] = Unknown(last, Bind("function", last.symbol, last.domain, gap))
        return True

    def _put(self, values: dict[str, Term]) -> None:
        self.factors = [factor.put(values) for factor in self.factors]
        self.solved = {name: substitute(term, values) for name, term in self.solved.items()}
        for name, unknown in self.unknowns.items():
            law = substitute(unknown.variable.law, values)
            assert isinstance(law, t.Law)
            variable = replace(unknown.variable, law=law)
            self.unknowns[name] = Unknown(variable, variable.domain)

    def _constant(self, term: Term) -> float:
        """The value of a term; 0 if it has none yet."""
        compiler = Compiler(self.values)
        return compiler.constant(term).item() if compiler.fixed(term) else 0.0

    def _narrow(self, name: str) -> None:
        variable, domain = self.unknowns[name].variable, self.unknowns[name].domain
        if not isinstance(domain, t.Range):
            return
        later = list(self.unknowns)[list(self.unknowns).index(name) :]
        low, high = domain.low, domain.high
        for factor in [f for f in self.factors if name in f.whole.free]:
            loops = () if variable.plates else factor.loops
            match factor.along(variable) if variable.plates else factor.term:
                case Call("indicator", (Rel("<" | "<=" | ">" | ">=" as op, left, right),)):
                    line = linear(left - right, variable.entry)
                    if not (line and line[1].free.isdisjoint(later)):
                        continue
                    if not (slope := self._constant(line[0])):
                        continue
                    end, lower = -line[1] / line[0], (slope > 0) == (">" in op)
                    if variable.discrete and lower:
                        end = -floor(-end) if "=" in op else floor(end) + 1
                    elif variable.discrete:
                        end = floor(end) if "=" in op else -floor(-end) - 1
                    end = closed("max" if lower else "min", loops, end)
                    low, high = (maximum(low, end), high) if lower else (low, minimum(high, end))
                    self.factors.remove(factor)
        self.unknowns[name] = Unknown(variable, t.Range(low, high))

    def _integrate_out(self, name: str) -> None:
        variable, domain = self.unknowns[name].variable, self.unknowns[name].domain
        others = [u for u in self.unknowns.values() if u.variable is not variable]
        if any(name in u.variable.law.free | u.domain.free for u in others):
            return
        using = [factor for factor in self.factors if name in factor.whole.free]
        x = Sym(fresh("t", {*self.declaration.symbols, *(i.name for i, _ in variable.plates)}))
        law, alone = variable.law, not (others or variable.plates or variable.discrete)
        if alone and law.family.cdf(law.args, x) is None:
            return  # an integral of its own has an error, and minds the jumps
        body: Term = t.Density(law, x)
        if using:
            few = isinstance(domain, t.Array) or all(map(finite, domain.children()))
            terms = [factor.along(variable) for factor in using]
            if not (variable.plates and variable.discrete and few and all(terms)):
                return
            body = t.Mul((body, *(term for term in terms if term)))
            body = rewrite(body, lambda node: x if node == variable.entry else node)
        if name in body.free or not isinstance(domain, t.Range | t.Array):
            return
        total = Bind(variable.binder, x, domain, body)
        self.factors = [factor for factor in self.factors if factor not in using]
        self.factors.append(Factor(variable.loops, total))
        self.integrated[name] = self.unknowns.pop(name), self.factors[-1]


def _depth(unknown: Unknown) -> int:
    """Counts come first, then what ranges over half a line, over an interval, and over all."""
    domain = unknown.variable.domain
    if unknown.variable.discrete or isinstance(unknown.domain, Bind):
        return 0
    return sum(map(finite, domain.children())) or 3 if isinstance(domain, t.Range) else 3


def _smooth(term: Term) -> Iterator[str]:
    """The symbols of an equation that stand outside every test and every `floor`."""
    waiting = list(term.children())
    while waiting:
        match node := waiting.pop():
            case Sym(name):
                yield name
            case Rel() | Call("floor"):
                pass
            case _:
                waiting.extend(node.children())


def is_continuous(declaration: Declaration, term: Term) -> bool:
    """Whether a quantity has a density, rather than a mass at each value."""
    target = Target(declaration, declaration.data, randoms(term))
    return bool(target.moving(t.equal(target.written(term), ZERO)))
