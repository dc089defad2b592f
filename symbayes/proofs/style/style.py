"""The shortest of the ways to write a form, with the names that are in force."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from symbayes.logic.form import (
    ONE,
    ZERO,
    Form,
    Polynomial,
    Unknown,
    add,
    coefficients,
    expanded,
    free,
    is_call,
    power_of,
    written,
)
from symbayes.logic.scope import Scope
from symbayes.logic.signs import NEGATIVE, POSITIVE
from symbayes.proofs.style import arrays, gathering, products
from symbayes.proofs.style.order import Order, readable, size
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import rewrite, spelt_out
from symbayes.terms.tree import Bind, Call, Sym, Term

MOST_TERMS = 8  # of a product that is tried multiplied out
MOST_GATHERED = 40
TANGLED = 11  # a larger result may be shorter without its names


@dataclass(frozen=True)
class Style:
    """`names` stand for their terms; `scope` does not know that, so that they stay as they are."""

    scope: Scope
    ranks: Order = field(default_factory=Order)
    names: Mapping[str, Term] = field(default_factory=dict)
    unknowns: frozenset[str] = frozenset()  # their factors come last, and stay on the line

    @property
    def order(self) -> Order:
        return self.ranks.naming(self.names) if self.names else self.ranks

    def __call__(self, term: Term) -> Term:
        """A term, simplified."""
        if isinstance(term, t.Law | t.Array):
            return term.map(self)
        if isinstance(term, t.Text) or term in (t.INF, -t.INF):
            return term
        return arrays.written(self, term) if shape(term) else self.form(self.scope.form(term))

    def law(self, law: t.Law) -> t.Law:
        return law.family(*map(self, law.args))

    def shortest(self, term: Term) -> Term:
        """Simplified whole, or only in its parts if that is shorter."""
        ways = [self(term)]
        if isinstance(term, t.Add | t.Pow) and not shape(term) or is_call(term, "sqrt"):
            ways.append(term.map(self.shortest))
        return min(ways, key=size)

    def unfolded(self, term: Term) -> Term:
        """With all its names written out, or all but one, if they then cancel: a slope that was
        found through the intercept is S_xy/S_xx."""
        if size(term) <= TANGLED or term.has("transpose"):
            return term
        statistics = self.statistics()
        names = {n: meaning for n, meaning in self.names.items() if n not in statistics}
        used, ways = sorted(term.free & names.keys()), [term]
        for kept in ("", *used) if len(used) > 1 else ():
            opened = spelt_out(term, {n: meaning for n, meaning in names.items() if n != kept})
            with suppress(Unknown, Undefined):
                ways.append(replace(self, scope=self.scope.trial())(opened))
        return min(ways, key=lambda way: size(way) * (2 if way is term else 3))

    def form(self, form: Form) -> Term:
        def ink(term: Term) -> int:
            """A name is better than a bare sum over the sample."""
            bare = (isinstance(n, Bind) and isinstance(n.body, t.Index) for n in term.walk())
            return size(term) + 3 * sum(bare)

        return readable(min(map(self.best, dict.fromkeys((self.abbreviated(form), form))), key=ink))

    def statistics(self) -> dict[str, Term]:
        """The names of multiples of a sum, such as a mean, which can stand in for that sum."""
        last = {name: t.factors(term)[-1] for name, term in self.names.items()}
        sums = (name for name, x in last.items() if isinstance(x, Bind) and x.kind == "sum")
        return {name: self.names[name] for name in sums}

    def abbreviated(self, form: Form) -> Form:
        """With sums over the sample written by the statistics that are named."""
        solved: dict[Term, Term] = {}

        def put(value: Form) -> Form:
            new = rewrite(written(value), lambda node: solved.get(node, node))
            return value if new == written(value) else self.scope.form(new)

        for name, term in self.statistics().items():
            meaning = ZERO if shape(term) else put(self.scope.form(term))
            sums = {b for m in expanded(meaning) for b in m.powers if isinstance(b, Bind)}
            line = coefficients(meaning, *sums) if len(sums) == 1 else None
            if line and max(line) == 1:
                value = (power_of(Sym(name)) - line.get(0, ZERO)) / line[1]
                solved.setdefault(sums.pop(), written(value))
        return put(form) if solved else form

    def named(self, form: Form) -> Iterator[Term]:
        for name, term in self.names.items():
            with suppress(Unknown, Undefined):
                if form.powers and not shape(term) and self.scope.form(term) == form:
                    yield Sym(name)

    def best(self, form: Form) -> Term:
        if _is_plain(form):
            return written(form)
        terms, ways = expanded(form), [*self.named(form), self.product(form)]
        sums = [power for base, power in form.powers.items() if isinstance(base, Polynomial)]
        below = [frozenset(b for b, e in m.powers.items() if (e.whole or 0) < 0) for m in terms]
        one_bar = len(set(below)) == len(below[0]) == 1
        if 1 < len(terms) <= MOST_TERMS and set(sums) == {ONE} and not one_bar:
            # On a tie, 1/v + 1/w is better than its one fraction, and (y + 2)/14 than its sum.
            ways.insert(len(ways) - all(below), self.sum(terms))
        ways += self.gathered(terms)
        return min(ways, key=lambda way: (size(way), isinstance(way, t.Neg)))

    def gathered(self, terms: list[Form]) -> Iterator[Term]:
        yield from gathering.by_total(self, terms)
        if 2 < len(terms) <= MOST_GATHERED:
            yield from gathering.one_sum(self, terms)
            yield from gathering.one_product(self, terms)

    def product(self, form: Form) -> Term:
        return written(form) if _is_plain(form) else products.written(self, form)

    def sum(self, terms: list[Form]) -> Term:
        return self.joined([(self.product(term), term) for term in terms])

    def joined(self, pieces: list[tuple[Term, Form]]) -> Term:
        """Written terms, each with its form: by falling degree, and with a positive one first."""
        order = self.order

        def place(piece: tuple[Term, Form]) -> tuple[object, ...]:
            powers = piece[1].powers.items()
            degree = sum(power.whole or 0 for base, power in powers if free(base) & self.unknowns)
            return -degree, *order.in_sum(piece[0])

        terms = [term for term, _ in sorted(pieces, key=place)]
        first = next((term for term in terms if not isinstance(term, t.Neg)), terms[0])
        terms.remove(first)
        return t.add(first, *terms)

    def exponent(self, form: Form) -> Term:
        """An exponent or an argument reads best multiplied out: a + n/2."""
        terms = expanded(form)
        plain = all(len(m.powers) <= 2 and Polynomial not in map(type, m.powers) for m in terms)
        if not (1 < len(terms) <= MOST_TERMS and plain):
            return self.best(form)
        return min((self.sum(terms), *gathering.by_total(self, terms)), key=size)

    def in_front(self, scale: Form, body: Term) -> Term:
        """A scalar before a sum or a matrix."""
        front = self.product(scale)
        return -(front.term * body) if isinstance(front, t.Neg) else front * body

    def multiple(self, coefficient: Form, statistic: Form) -> Term:
        """Of a statistic such as x, 1/x or cos(x), with the coefficient written whole."""
        negative = self.scope.signs(coefficient) == NEGATIVE or products.sinks(coefficient)
        front, back = self.best(-coefficient if negative else coefficient), self.product(statistic)
        if isinstance(back, t.Div) and not front.has(t.Div):
            front, back = front * back.top / back.bottom, t.ONE
        return -(front * back) if negative else front * back

    def under(self, bind: Bind) -> tuple[Style, Sym, Term]:
        """The style under a binder, and its variable and body there."""
        inner, body = self.scope.entered(bind)
        x = self.scope.fresh(bind.var)
        ranks = self.ranks.ranks
        same = {x.name: ranks[bind.var.name]} if bind.var.name in ranks else {}
        order = replace(self.ranks, ranks={**ranks, **same})
        unknowns = frozenset([x.name] * (bind.kind == "integral"))
        return Style(inner, order, self.names, unknowns), x, body

    def atom(self, atom: Term) -> Term:
        with suppress(Unknown, Undefined):
            match atom:
                case Bind(kind) if dot := arrays.dot(self, atom):
                    return dot
                case Bind(kind, _, domain) if kind != "all":
                    inner, x, body = self.under(atom)
                    ends = domain.map(lambda end: end if end.has("inf") else self._plain(end))
                    return Bind(kind, x, ends, inner.best(inner.scope.form(body)))
                case Call("indicator", (condition,)):
                    return f.indicator(self.condition(condition))
                case Call("det" | "trace" as name, (matrix,)):
                    return Call(name, (self(matrix),))
                case Call("Phi", (score,)):
                    return f.Phi(self.product(self.scope.form(score)))
                case Call(name, args) if name != "delta":
                    return Call(name, tuple(map(self._plain, args)))
        return atom

    def _plain(self, term: Term) -> Term:
        return self.exponent(self.scope.form(term))

    def condition(self, condition: Term) -> Term:
        if condition.has(t.Prob, t.Moment, t.Text):
            return readable(condition)
        match condition:
            case t.Rel(op, left, right) if not shape(left) and not condition.has("inf"):
                return readable(self._relation(op, self.abbreviated(self.scope.form(left - right))))
            case Call("and" | "or" | "not" as name, parts):
                return Call(name, tuple(map(self.condition, parts)))
            case Bind("all", _, domain):
                inner, x, body = self.under(condition)
                return readable(Bind("all", x, domain, inner.condition(body)))
            case Call("posdef", (matrix,)):
                return f.posdef(self(matrix))
        return readable(condition)

    def _relation(self, op: str, gap: Form) -> Term:
        """With no minus signs, the unknown on the left and the constant on the right."""
        if len(gap.powers) > 1:
            signs = {base: self.scope.signs_of_base(base) for base in gap.powers}
            open_ = {base: e for base, e in gap.powers.items() if signs[base] != POSITIVE}
            gap = Form(gap.coefficient, open_) if len(open_) == 1 else gap
        terms = expanded(gap) if list(gap.powers.values()) == [ONE] else [gap]
        symbols = [term for term in terms if term.powers]
        leading = [term for term in symbols if term.free & self.unknowns] or symbols
        if leading and all(term.coefficient < 0 for term in leading):
            terms, op = [-term for term in terms], op.translate(str.maketrans("<>", "><"))
        left = [term for term in terms if term.powers and term.coefficient > 0]
        right = [-term for term in terms if term not in left]
        return t.Rel(op, self.best(add(left)), self.best(add(right)))


def _is_plain(form: Form) -> bool:
    """A number or a symbol can be written in one way only."""
    return not form.powers or isinstance((-form if form.coefficient < 0 else form).atom, Sym)
