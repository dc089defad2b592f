"""Writing a normal form as a teacher would. Nothing here is trusted: the checker reads it back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from math import prod

from symbayes.logic import matrices
from symbayes.logic.form import (
    ONE,
    ZERO,
    Base,
    Form,
    Magnitude,
    Polynomial,
    Unknown,
    add,
    coefficients,
    constant_term,
    expanded,
    free,
    is_call,
    number,
    power_of,
    written,
)
from symbayes.logic.scope import Scope
from symbayes.logic.signs import NEGATIVE, NULL, POSITIVE, is_integer
from symbayes.logic.words import Matrix, scaled, summed, written_matrix, written_word
from symbayes.proofs.hypotheses import scope_of
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import replaced, rewrite, substitute
from symbayes.terms.tree import Bind, Call, Sym, Term

HALF = ONE / number(2)


def size(term: Term) -> int:
    """Roughly the ink that it takes. A sum over the sample counts little, as it reads as a unit."""
    match term:
        case Bind(_, _, _, body):
            return 1 + size(body)
        case t.Index(Sym(), _) | t.Div(t.Num(), t.Num()):
            return 1
    return 1 + sum(map(size, term.children())) - isinstance(term, t.Neg | t.Bracket)


def _ink(term: Term) -> int:
    """As `size`, but a name is better than a bare sum over the sample."""
    return size(term) + 3 * sum(
        isinstance(node, Bind) and isinstance(node.body, t.Index) for node in term.walk()
    )


def readable(term: Term, taken: frozenset[str] = frozenset()) -> Term:
    """With letters for the checker's own bound variables."""
    taken |= term.free
    if isinstance(term, Bind) and term.var.name.startswith("#"):
        letters = "tuvwz" if term.kind == "integral" else "ijklm"
        names = (*letters, *(f"{letters[0]}_{number}" for number in range(1, 99)))
        var = Sym(next(name for name in names if name not in taken), term.var.shape)
        term = Bind(term.kind, var, term.domain, substitute(term.body, {term.var.name: var}))
    return term.map(lambda child: readable(child, taken))


@dataclass(frozen=True)
class Style:
    """`ranks` order the symbols, by group and then by place: data come before the prior.

    `names` stand for their terms; `scope` does not know that, so that they stay as they are.
    """

    scope: Scope
    ranks: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    names: Mapping[str, Term] = field(default_factory=dict)
    unknowns: frozenset[str] = frozenset()  # their factors come last, and stay on the line

    def __call__(self, term: Term) -> Term:
        """A term, simplified."""
        if isinstance(term, t.Law | t.Array | t.Text) or term in (t.INF, -t.INF):
            return term.map(self) if isinstance(term, t.Law | t.Array) else term
        if shape(term):
            return readable(self.matrix(self._with_means(term), shape(term)[0]))
        return self.form(self.scope.form(term))

    def law(self, law: t.Law) -> t.Law:
        return law.family(*map(self, law.args))

    def _with_means(self, term: Term) -> Matrix:
        """With the sum of a sample of vectors written by its mean, if that has a name."""
        value = matrices.matrix(self.scope, term)
        for name, mean in self.names.items():
            if len(shape(mean)) == 1 and not _parameter(mean) and value:
                ((word, share),) = matrices.matrix(self.scope, mean).items()
                old, new = (
                    written_word(word),
                    t.Bracket(written(share**-1) * Sym(name, shape(mean))),
                )
                whole = replaced(written_matrix(value, shape(term)[0]), old, new)
                value = matrices.matrix(self.scope, whole)
        return value

    def shortest(self, term: Term) -> Term:
        """Simplified whole, or only in its parts if that is shorter."""
        ways = [self(term)]
        if isinstance(term, t.Add | t.Pow) and not shape(term) or is_call(term, "sqrt"):
            ways.append(term.map(self.shortest))
        return min(ways, key=size)

    def form(self, form: Form) -> Term:
        return readable(
            min(map(self.best, dict.fromkeys((self.abbreviated(form), form))), key=_ink)
        )

    def abbreviated(self, form: Form) -> Form:
        """With sums over the sample written by the statistics that are named."""
        solved: dict[Term, Term] = {}

        def put(value: Form) -> Form:
            new = rewrite(written(value), lambda node: solved.get(node, node))
            return value if new == written(value) else self.scope.form(new)

        for name, term in self.names.items():
            if isinstance(term, t.Mul | Bind) and not shape(term) and not _parameter(term):
                meaning = put(self.scope.form(term))
                sums = [b for m in expanded(meaning) for b in m.powers if isinstance(b, Bind)]
                line = coefficients(meaning, sums[0]) if len(set(sums)) == 1 else None
                if line and max(line) == 1 and sums[0] not in solved:
                    solved[sums[0]] = written((power_of(Sym(name)) - line.get(0, ZERO)) / line[1])
        return put(form)

    def best(self, form: Form) -> Term:
        return min(self._ways(form), key=size) if form else t.ZERO

    def _ways(self, form: Form) -> Iterator[Term]:
        for name, meaning in self._meanings().items():
            if meaning == form and form.powers:
                yield Sym(name)
        terms = expanded(form)
        whole = all(not isinstance(b, Polynomial) or e == ONE for b, e in form.powers.items())
        fractions = sum(any((e.whole or 0) < 0 for e in m.powers.values()) for m in terms)
        below = {b for m in terms for b, e in m.powers.items() if (e.whole or 0) < 0}
        if 1 < len(terms) <= 8 and whole and not (len(below) == 1 and fractions == len(terms)):
            yield self.sum(terms)
        yield self.product(form)
        if 2 < len(terms) <= 40:
            yield from self._gathered(terms)

    def _meanings(self) -> dict[str, Form]:
        found = {}
        for name, term in self.names.items():
            if not shape(term):
                with suppress(Unknown, Undefined):
                    found[name] = self.scope.form(term)
        return found

    def _gathered(self, terms: list[Form]) -> Iterator[Term]:
        """A part of a sum may be short on its own: one sum over the sample, or one product."""
        sums = [b for m in terms for b in m.powers if isinstance(b, Bind) and b.kind == "sum"]
        if sums and isinstance(ends := sums[0].domain, t.Range) and t.INF not in ends.walk():
            inner, count = self.scope.entered(sums[0])[0], self.scope.form(ends.high - ends.low + 1)
            shares, rest = [], []
            for term in terms:
                own = [b for b in term.powers if b in sums and b.domain == ends]
                if len(own) == 1 and term.powers[own[0]] == ONE:
                    shares.append(
                        term / power_of(own[0]) * inner.form(self.scope.entered(own[0])[1])
                    )
                elif not own and count.atom and term.powers.get(count.atom) == ONE:
                    shares.append(term / count)
                else:
                    rest.append(term)
            i = self.scope.fresh(sums[0].var)
            if len(shares) > 1 and i.name in (summand := add(shares)).free:
                constant, summand = summand.apart(i.name)
                if inner.signs(summand) == NEGATIVE or inner.signs(summand) == NEGATIVE | NULL:
                    constant, summand = -constant, -summand
                total = Bind("sum", i, ends, _one_log(replace(self, scope=inner).best(summand)))
                if not isinstance(total.body, t.Add):
                    pieces = [(self._scaled(constant, total), constant), *map(self._piece, rest)]
                    yield self._joined(pieces)
        atoms = {b for m in terms for b in m.powers if isinstance(b, Term)}
        for atom in sorted(atoms, key=str):
            part = add(m for m in terms if atom in m.powers)
            rest_form = add(m for m in terms if atom not in m.powers)
            simple = all(not isinstance(b, Polynomial) or e == ONE for b, e in part.powers.items())
            if part.powers.get(atom) == ONE and rest_form and simple and len(expanded(part)) <= 2:
                if len(expanded(part)) < sum(atom in m.powers for m in terms):
                    others = self.best(rest_form)
                    yield t.add(self.product(part), *t.summands(others))
                    return

    def _ranks(self, symbols: frozenset[str]) -> list[tuple[int, int]]:
        """A name ranks with the data."""
        unranked = {
            s: (0, 99) if s in self.names else (0, -1) if s[0] == "#" else (5, 0) for s in symbols
        }
        return sorted(self.ranks.get(s, unranked[s]) for s in symbols)

    def _piece(self, form: Form) -> tuple[Term, Form]:
        return self.product(form), form

    def sum(self, terms: list[Form]) -> Term:
        return self._joined([self._piece(term) for term in terms])

    def _joined(self, pieces: list[tuple[Term, Form]]) -> Term:
        def key(piece: tuple[Term, Form]) -> tuple[object, ...]:
            term, form = piece
            degree = sum((e.whole or 0) for b, e in form.powers.items() if free(b) & self.unknowns)
            ranks = self._ranks(term.free) or [(9, 0)]
            return -degree, ranks[0][0], isinstance(term, t.Neg), ranks, str(term)

        terms = [term for term, _ in sorted(pieces, key=key)]
        first = next((term for term in terms if not isinstance(term, t.Neg)), terms[0])
        terms.remove(first)
        return t.add(first, *terms)

    def _scaled(self, scale: Form, body: Term) -> Term:
        """A scalar in front of a sum or a matrix."""
        front = self.product(scale)
        scaled_body = t.mul(front.term if isinstance(front, t.Neg) else front, body)
        return -scaled_body if isinstance(front, t.Neg) else scaled_body

    def scaled(self, coefficient: Form, statistic: Form) -> Term:
        """A multiple of a statistic such as x, 1/x or cos(x), the multiple written whole."""
        negative = self.scope.signs(coefficient) == NEGATIVE or self._sinks(coefficient)
        front, back = self.best(-coefficient if negative else coefficient), self.product(statistic)
        tall = isinstance(back, t.Div) and not any(isinstance(x, t.Div) for x in front.walk())
        whole = front * back.top / back.bottom if isinstance(back, t.Div) and tall else front * back
        return -whole if negative else whole

    def exponent(self, form: Form) -> Term:
        terms = expanded(form)
        plain = all(not isinstance(b, Polynomial) for term in terms for b in term.powers)
        if 1 < len(terms) <= 8 and plain and all(len(term.powers) <= 2 for term in terms):
            return self.sum(terms)
        return self.best(form)

    def product(self, form: Form) -> Term:
        coefficient = number(form.coefficient)
        pairs: list[tuple[Term, Form]] = []
        form, functions = self._gammas(form)
        for base, exponent in form.powers.items():
            if base == t.E:
                pairs += self._exponential(exponent)
            elif (
                isinstance(base, int) and exponent == HALF and coefficient.coefficient.q % base == 0
            ):
                coefficient *= number(base)
                pairs.append((t.term(base), -HALF))
            else:
                term, scale = self._base(base, exponent)
                coefficient *= scale
                pairs.append((term, exponent))
        guards = [base for base, _ in pairs if is_call(base, "indicator")]
        pairs = sorted((p for p in (*functions, *pairs) if p[0] not in guards), key=self._place)
        value = coefficient.coefficient
        above, below = self._sides(
            [p for p in pairs if not p[0].free & self.unknowns], abs(int(value.p)), int(value.q)
        )
        moving = [
            self._power(*p) for p in pairs if p[0].free & self.unknowns and not self._under(p)
        ]
        below += [
            self._power(base, -power)
            for base, power in pairs
            if base.free & self.unknowns and self._under((base, power))
        ]
        late = [a for a in above if a.free & self.unknowns or is_call(a, "exp")]
        early = [a for a in above if a not in late]
        if any(e.whole is None for b, e in pairs if b.free & self.unknowns) or any(
            is_call(a, "exp") for a in late
        ):
            result = t.mul(
                t.mul(*early) / t.mul(*below),
                *sorted((*moving, *late), key=lambda a: is_call(a, "exp")),
                *guards,
            )
        else:
            result = t.mul(t.mul(*early, *moving, *late) / t.mul(*below), *guards)
        return -result if value < 0 else result

    def _under(self, pair: tuple[Term, Form]) -> bool:
        return (pair[1].whole or 0) < 0

    def _sinks(self, exponent: Form) -> bool:
        return all(term.coefficient < 0 for term in expanded(exponent))

    def _sides(
        self, pairs: list[tuple[Term, Form]], top: int, bottom: int
    ) -> tuple[list[Term], list[Term]]:
        """The factors above and below the bar. Bases share an exponent that is not whole."""
        groups: dict[object, tuple[Form, list[Term], list[Term]]] = {}
        for base, exponent in pairs:
            sinks = self._sinks(exponent) and not is_call(base, "exp")
            size_of = -exponent if sinks else exponent
            alone = size_of.whole is not None or isinstance(base, Bind)
            group = groups.setdefault((base, size_of) if alone else size_of, (size_of, [], []))
            group[2 if sinks else 1].append(base)
        above, below = [t.term(top)], [t.term(bottom)]
        for exponent, ups, downs in groups.values():
            base = _merged(ups) / _merged(downs) if ups else _merged(downs)
            (above if ups else below).append(self._power(base, exponent))
        return [a for a in above if a != t.ONE], below

    def _power(self, base: Term, exponent: Form) -> Term:
        return f.sqrt(base) if exponent == HALF else base ** self.exponent(exponent)

    def _place(self, pair: tuple[Term, Form]) -> tuple[object, ...]:
        base = pair[0]
        kinds = (t.Num, t.Const, Sym, t.Index, t.Add, Call)
        kind = next((k for k, one in enumerate(kinds) if isinstance(base, one)), len(kinds))
        ranks = self._ranks(base.free)
        return kind, not is_call(base, "binomial"), size(base) if kind == 4 else 0, ranks, str(base)

    def _base(self, base: Base, exponent: Form) -> tuple[Term, Form]:
        """A base, and the sign that the product takes for writing it so."""
        plain = power_of(base)
        if isinstance(base, Magnitude):
            inner = power_of(base.base)
            return self.exponent(-inner) if base.negative else f.absolute(self.best(inner)), ONE
        if not isinstance(base, Polynomial):
            return self.atom(t.term(base)), ONE
        signs, terms = self.scope.signs(plain), expanded(plain)
        first = min(terms, key=lambda m: self._ranks(m.free) or [(9, 0)])
        turn = signs & NEGATIVE and (not signs & POSITIVE or first.coefficient < 0)
        sign = -ONE if turn and exponent.whole is not None else ONE
        ways = [self.sum(expanded(sign * plain))]
        ways += [Sym(name) for name, meaning in self._meanings().items() if meaning == sign * plain]
        ways += self._gathered(expanded(sign * plain)) if 2 < len(terms) <= 40 else ()
        return min(ways, key=size), sign ** (exponent.whole or 0)

    def atom(self, atom: Term) -> Term:
        with suppress(Unknown, Undefined):
            match atom:
                case Bind("all", var, domain, body):
                    return Bind("all", var, domain, body)
                case Bind("sum", i, _, t.Mul((t.Index(u, (j,)), t.Index(v, (k,))))) if (
                    i == j == k and self._in_matrices(u)
                ):
                    return t.Bracket(t.Mul((f.transpose(u), v)))
                case Bind(kind, var, domain, _):
                    inner, body = self.scope.entered(atom)
                    x = self.scope.fresh(var)
                    within_it = replace(
                        self, scope=inner, unknowns=frozenset([x.name] * (kind == "integral"))
                    )
                    ends = domain.map(
                        lambda end: (
                            end if t.INF in end.walk() else self.exponent(self.scope.form(end))
                        )
                    )
                    return Bind(kind, x, ends, within_it.best(inner.form(body)))
                case Call("indicator", (condition,)):
                    return f.indicator(self.condition(condition))
                case Call("det" | "trace" as name, (inner_term,)):
                    return Call(name, (self(inner_term),))
                case Call(name, args) if name != "delta":
                    return Call(name, tuple(self.exponent(self.scope.form(arg)) for arg in args))
        return atom

    def _in_matrices(self, vector: Term) -> bool:
        """Whether a vector belongs with the model's vector unknowns, and not with its sample."""
        joint = self.scope.theory.joint
        unknowns = (v for v in joint.variables.values() if v.domain == t.VECTORS) if joint else ()
        return any(shape(variable.entry) == shape(vector) for variable in unknowns)

    def _exponential(self, exponent: Form) -> list[tuple[Term, Form]]:
        """exp(c sum(log u)) is (product(u))^c."""
        products: dict[Term, list[Form]] = {}
        rest = []
        for term in expanded(exponent):
            logs = [
                b
                for b in term.powers
                if isinstance(b, Bind) and b.kind == "sum" and term.powers[b] == ONE
            ]
            parts = t.factors(logs[0].body) if len(logs) == 1 else ()
            found = [part for part in parts if isinstance(part, Call) and part.name == "log"]
            if len(found) == 1 and not logs[0].free & self.unknowns:
                body = found[0].args[0] ** t.mul(*(part for part in parts if part != found[0]))
                whole = Bind("product", logs[0].var, logs[0].domain, body)
                products.setdefault(whole, []).append(term / power_of(logs[0]))
            else:
                rest.append(term)
        pairs = [(self.atom(whole), add(powers)) for whole, powers in products.items()]
        return pairs + [(f.exp(self.best(add(rest))), ONE)] * bool(rest)

    def _gammas(self, form: Form) -> tuple[Form, list[tuple[Term, Form]]]:
        """Gamma functions as factorials, binomial coefficients and Beta functions."""
        above: list[Form] = []
        below: list[Form] = []
        for base, exponent in form.powers.items():
            if isinstance(base, Call) and base.name == "gamma" and exponent.whole in (1, -1, 2, -2):
                form /= power_of(base, exponent)
                side = above if exponent.coefficient > 0 else below
                side += [self.scope.form(base.args[0])] * abs(exponent.whole or 0)
        for side, power in ((above, 1), (below, -1)):
            for place in range(len(side)):
                # x Gamma(x) is Gamma(x + 1).
                while side[place].powers and all(
                    isinstance(b, Polynomial) and (form.powers.get(b, ZERO).whole or 0) * power > 0
                    for b in side[place].powers
                ):
                    form /= side[place] ** power
                    side[place] += ONE
        pairs: list[tuple[Term, Form]] = []
        for one, other, power in ((below, above, -ONE), (above, below, ONE)):
            for a, b in [(a, b) for k, a in enumerate(one) for b in one[k + 1 :]]:
                if a in one and b in one and one.count(a) > (a == b):
                    a, b = sorted(
                        (a, b),
                        key=lambda x: (
                            size(self.exponent(x)),
                            self._place((self.exponent(x), ONE)),
                        ),
                    )
                    counts = is_integer(self.scope, a) and is_integer(self.scope, b)
                    whole = a + b - ONE if counts and a + b - ONE in other else a + b
                    if whole in other:
                        one.remove(a), one.remove(b), other.remove(whole)  # type: ignore[func-returns-value]
                        call = f.beta(self.exponent(a), self.exponent(b))
                        if whole != a + b:
                            call = f.binomial(self.exponent(whole - ONE), self.exponent(a - ONE))
                        pairs.append((call, power if whole == a + b else -power))
        for side, power in ((above, ONE), (below, -ONE)):
            for x in side:
                counts = is_integer(self.scope, x) and constant_term(x) >= 1
                call = f.factorial(self.exponent(x - ONE)) if counts else f.gamma(self.exponent(x))
                pairs.append((call, power))
        return form, pairs

    def condition(self, condition: Term) -> Term:
        """With the constant alone on the right, where there is one."""
        match condition:
            case _ if any(isinstance(node, t.Prob | t.Moment) for node in condition.walk()):
                return readable(condition)
            case t.Rel(op, left, right) if (
                not shape(left) and not isinstance(left, t.Text) and not isinstance(right, t.Text)
            ):
                gap = self.abbreviated(self.scope.form(left - right))
                terms = (
                    expanded(gap) if len(gap.powers) == 1 and ONE in gap.powers.values() else [gap]
                )
                moving = [m for m in terms if m.powers]
                ranked = sorted(moving, key=lambda m: not m.free & self.unknowns)
                if ranked and (
                    ranked[0].coefficient < 0
                    and ranked[0].free & self.unknowns
                    or all(m.coefficient < 0 for m in moving)
                ):
                    terms, op = [-m for m in terms], op.translate(str.maketrans("<>", "><"))
                ups = [m for m in terms if m.powers and m.coefficient > 0]
                downs = [-m for m in terms if m not in ups]
                return readable(t.Rel(op, self.best(add(ups)), self.best(add(downs))))
            case Call("and" | "or" | "not" as name, parts):
                return Call(name, tuple(map(self.condition, parts)))
            case Bind("all"):
                inner, body = self.scope.entered(condition)
                body = replace(self, scope=inner).condition(body)
                return readable(
                    Bind("all", self.scope.fresh(condition.var), condition.domain, body)
                )
            case Call("posdef", (inner_term,)):
                return f.posdef(self(inner_term))
        return readable(condition)

    def matrix(self, value: Matrix, rows: Term) -> Term:
        if not value:
            return Bind("function", Sym("#k"), t.Range(t.ONE, rows), t.ZERO)
        (word, scale), *others = value.items()
        if not others and len(word) == 1 and word[0].lead:
            inside = scaled(summed({word[0].lead: ONE}, word[0].rest), scale**-1)
            return t.Pow(self.matrix(inside, rows), -t.ONE)
        ways = [self._joined([self._word(word, scale, rows) for word, scale in value.items()])]
        for scatter in self._scatters(value):
            rest = summed(value, scaled(self._with_means(scatter), -ONE))
            if len(rest) <= len(value) and not any(
                len(word) == 2 and word[0].term in scatter.walk() and not word[0].is_vector
                for word in rest
            ):
                ways.append(t.add(scatter, *([self.matrix(rest, rows)] if rest else [])))
        for scale, vector, rest in matrices.outer_products(value):
            if len(vector) > 1 and len(rest) <= len(value) - 4:
                gap = self.matrix(vector, rows)
                square = self._scaled(scale, t.Mul((gap, f.transpose(gap))))
                ways.append(t.add(square, *([self.matrix(rest, rows)] if rest else [])))
        return min(ways, key=size)

    def _word(self, word: tuple, scale: Form, rows: Term) -> tuple[Term, Form]:  # type: ignore[type-arg]
        body = written_word(word) if word else f.identity(rows)
        for letter in word:
            if letter.lead:
                short = self.matrix(summed({letter.lead: ONE}, letter.rest), rows)
                body = replaced(body, letter.term, short)
        return self._scaled(scale, body), scale

    def _scatters(self, value: Matrix) -> Iterator[Term]:
        """Sums of (y_i - c)(y_i - c)' that a matrix may hold."""
        terms = sorted({x.term for word in value for x in word if isinstance(x.term, Sym)}, key=str)
        for sample in (term for term in terms if len(shape(term)) == 2):
            for centre in (
                term
                for term in sorted(terms, key=lambda x: x.name not in self.names)
                if shape(term) == shape(sample)[1:]
            ):
                i = Sym("#i")
                gap = sample.at(i) - centre
                yield f.total(i, 1, shape(sample)[0], t.Mul((gap, f.transpose(gap))))


def plainest(term: Term) -> Term:
    """A number at its shortest: B(11/2, 5)/B(5/2, 3) as the fraction that it is."""
    if isinstance(term, t.Array | t.Law):
        return term.map(plainest)
    if isinstance(term, t.Num) or term.free or size(term) > 400:
        return term
    with suppress(Unknown, Undefined):
        style = Style(scope_of([]))
        form = style.scope.form(term)
        return (
            t.term(Fraction(int(form.coefficient.p), int(form.coefficient.q)))
            if not form.powers
            else min(term, style.form(form), key=size)
        )
    return term


def _one_log(term: Term) -> Term:
    match term:
        case t.Add((Call("log", (top,)), t.Neg(Call("log", (bottom,))))):
            return f.log(top / bottom)
    return term


def _merged(bases: list[Term]) -> Term:
    whole = prod(int(base.value) for base in bases if isinstance(base, t.Num))
    return t.mul(whole, *(base for base in bases if not isinstance(base, t.Num)))


def _parameter(term: Term) -> bool:
    """A statistic's name replaces its sum everywhere; a parameter's name only itself."""
    return not (isinstance(term, t.Mul) and isinstance(term.factors[-1], Bind))
