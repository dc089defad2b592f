"""A syntax tree to a term, in each of the ways in which it may be meant.

What depends on the other side of the link is left open for `fitting`: the sizes of samples,
unstated limits, which letters are matrices, and which are random under E[...].
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from lark import Token, Tree

from symbayes.notes.page.tokens import Unreadable
from symbayes.notes.reading import calls, operators
from symbayes.notes.reading.names import (
    INDICES,
    Name,
    Usage,
    bare,
    items,
    lifted,
    name_of,
    scripts,
    sections,
    spell,
)
from symbayes.notes.reading.operators import SIZE, Factor
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.tree import Term

MAX_READINGS = 8  # of one side
MAX_DIGITS = 1000
LIST = "a list, not a value"


@dataclass(frozen=True)
class Reading:
    """A term, and the option taken at each doubt."""

    term: Term
    choices: Mapping[str, str] = field(default_factory=dict)


def readings(tree: Tree, chain: Usage, document: Usage, role: str = "value") -> list[Reading]:
    """The likeliest first. `role` is value, or law or variable for the sides of a `~`."""
    found: dict[Term, Reading] = {}
    waiting: list[dict[str, str]] = [{}]
    troubles = []
    for _ in range(MAX_READINGS):
        resolver = Resolver(chain, document, waiting.pop(0))
        try:
            term = resolver.side(tree, role)
            found.setdefault(term, Reading(term, resolver.choices))
        except Unreadable as trouble:
            troubles.append(trouble)
        waiting += resolver.others
        if not waiting:
            break
    if not found:
        raise troubles[0]
    return list(found.values())


class Resolver:
    def __init__(self, chain: Usage, document: Usage, choices: dict[str, str]) -> None:
        self.chain, self.document, self.choices = chain, document, choices
        self.others: list[dict[str, str]] = []  # the choices not taken
        self.apart = False  # whether X is the variable itself here, as x stands beside it

    def choose(self, doubt: str, *options: str) -> str:
        if doubt not in self.choices:
            self.others += ({**self.choices, doubt: option} for option in options[1:])
            self.choices[doubt] = options[0]
        return self.choices[doubt] if self.choices[doubt] in options else options[0]

    @contextmanager
    def averaging(self, *trees: Tree) -> Iterator[None]:
        """Under E or P, where a value such as the t of P(T > t) is no variable."""
        written = {token for tree in trees for token in tree.scan_values(bool)}
        capitals, before = self.document.capitals, self.apart
        self.apart = bool(written & capitals and written & set(map(str.lower, capitals)))
        try:
            yield
        finally:
            self.apart = before

    def side(self, tree: Tree, role: str) -> Term:
        if role == "variable":
            return calls.distributed(self, tree)
        return calls.stated_law(self, tree) if role == "law" else self.value(tree)

    def value(self, tree: Any) -> Term:
        tree = lifted(bare(tree))
        if tree.data == "string" and self.document.declared:
            return t.Text(str(tree.children[0]))
        if (name := name_of(tree)) and (entry := self._entry(tree)):
            return entry
        if name:
            turned = name.marks == "'" and "prime" in self.chain.hints
            return (
                f.transpose(self.symbol(name._replace(marks=""))) if turned else self.symbol(name)
            )
        match tree:
            case Tree("number" | "digits", [digits]):
                return self._number(str(digits))
            case Tree("infinity", _):
                return t.INF
            case Tree("terms", parts):
                return self._sum(parts)
            case Tree(
                "product", [Tree("number", _) as whole, Tree("over", ["fraction", *_]) as part]
            ) if spell(tree).replace("fraction", "").isdigit() and self.choose(
                "mixed", "", "a mixed number"
            ):
                return t.Add((self.value(whole), self.value(part)))
            case Tree("product", parts):
                return self.product(self.factors(operators.with_derivatives(parts)))
            case Tree("over" | "infix", _):
                return self._over(tree)
            case Tree("bracket", ["floor", inner, _]):
                return f.floor(self.value(inner))
            case Tree("bracket", ["cases", inner, _]):
                return self._cases(sections(inner))
            case Tree("bracket", ["matrix" | "determinant" as kind, inner, _]):
                matrix = _matrix([list(map(self.value, row)) for row in sections(inner)])
                return f.det(matrix) if kind == "determinant" else matrix
            case Tree("bracket", ["[", Tree("items", parts), _]) if self.document.declared:
                return t.Array(tuple(map(self.value, parts)))
            case Tree("bracket", [_, inner, _]) | Tree("accent", [_, inner]):
                return self.value(inner)
            case Tree("abs", [inner]):
                return f.absolute(self.value(inner))
            case Tree("sup" | "sub", _) if all(scripts(tree)) and not name_of(scripts(tree)[0]):
                return operators.between(self, *scripts(tree))
            case Tree("sub", [base, script]) if base.data == "bracket":
                return operators.at(self, base, script)
            case Tree("sup", [base, script]) if (name := name_of(base)) and not self._entry(
                bare(base)
            ):
                return self._named_power(name, script)
            case Tree("sup", [base, script]):
                return self.raised(self.value(base), script)
            case Tree("mark", [base, "'"]):
                return f.transpose(self.value(base))
            case Tree("factorial", [inner]):
                return f.factorial(self.value(inner))
            case Tree("percent", [inner]) if isinstance(number := self.value(inner), t.Num):
                return t.Num(number.value / 100, f"{number.digits or number.value}e-2")
            case Tree("dots", _):
                raise Unreadable("dots stand for what is left out")
            case Tree("items" | "parts", _):
                raise Unreadable(LIST)
        raise Unreadable(f"unknown notation: {spell(tree)[:40]}")

    def condition(self, tree: Any) -> Term:
        match bare(tree):
            case Tree("meet" | "items", parts):
                return f.both(*map(self.condition, parts))
            case Tree("union", parts):
                return f.either(*map(self.condition, parts))
            case Tree("bracket", [_, inner, _]):
                return self.condition(inner)
            case Tree("comparison", parts):
                steps = zip(parts[::2], parts[1::2], parts[2::2], strict=False)
                return f.both(*(part for step in steps for part in self.compared(*step)))
        raise Unreadable(f"{spell(tree)[:40]} is not a condition")

    def compared(self, left: Any, relation: Any, right: Any) -> list[Term]:
        if relation in ("=", "!=", "<", "<=", ">", ">="):
            op = "==" if relation == "=" else str(relation)
            return [t.Rel(op, self.value(left), self.value(right))]
        match relation, bare(right):
            case "in", Tree("bracket", ["(" | "[" as opener, Tree("items", [low, high]), closer]):
                x, ends = self.value(left), (self.value(low), self.value(high))
                ops = (">" if opener == "(" else ">=", "<" if closer == ")" else "<=")
                bounds = zip(ops, ends, strict=True)
                return [t.Rel(op, x, end) for op, end in bounds if end not in (t.INF, -t.INF)]
            case "in", Tree("letter", ["Z"]):
                return [f.integer(self.value(left))]
        raise Unreadable("a condition of an unknown kind")

    def canonical(self, name: Name) -> Name:
        """X is spelled as its value x."""
        lower = name.letter in self.document.capitals
        return name._replace(letter=name.letter.lower()) if lower else name

    def symbol(self, name: Name, squared: bool = False) -> Term:
        own_square = str(name) in self.document.squares
        kind = t.Random if self.apart and name.letter in self.document.capitals else t.Sym
        name = self.canonical(name)
        if str(name) in self.document.declared and name.below:
            return t.Sym(str(name))
        if name == Name("e") and "e" not in self.document.random:
            return t.E
        if name == Name("pi") and self._constant_pi() or name == Name("PI"):
            return t.PI
        if name.below in (("1:n",), ("1:N",)):
            name = name._replace(below=())
        if (above := name.marks[2:-1]) in INDICES | self.chain.bound and name.marks[:2] == "_(":
            name = name._replace(below=(*name.below, above), marks="")  # y^{(i)}
        indices = [part for part in name.below if part in INDICES or part in self.chain.bound]
        name = name._replace(below=tuple(part for part in name.below if part not in indices))
        spelling = name.squared if own_square else str(name)
        entry = kind(spelling, (SIZE,) * len(indices)).at(*map(t.Sym, indices))
        return f.sqrt(entry) if own_square and not squared else entry

    def _entry(self, tree: Tree) -> Term | None:
        """An entry whose index is a formula, as in x_{i-1} and theta_{z_i}."""
        if tree.data != "sub" or not (name := name_of(tree.children[0])):
            return None
        listed = items(tree.children[1])
        formulas = [item for item in listed if bare(item).data in ("terms", "sub")]
        if not any(
            INDICES.union(self.chain.bound) & set(item.scan_values(bool)) for item in formulas
        ):
            return None
        array = t.Sym(str(self.canonical(name)), (SIZE,) * len(listed))
        return array.at(*map(self.value, listed))

    def _constant_pi(self) -> bool:
        def shows(usage: Usage) -> bool:
            return "pi" in usage.shares | usage.differentials or "pi" in usage.random

        if shows(self.chain) or "pi" in self.document.declared:
            return False
        if "circle" in self.chain.hints and shows(self.document):
            return self.choose("pi", "pi as 3.14...", "pi as a variable") != "pi as a variable"
        return not shows(self.document)

    def _number(self, digits: str) -> Term:
        if len(digits) > MAX_DIGITS or digits.count(".") > 1:
            raise Unreadable(f"{digits[:20]} is not a number of at most {MAX_DIGITS} digits")
        whole, *groups = digits.partition(".")[0].split(",")
        thousands = groups and whole != "0" and all(len(group) == 3 for group in groups)
        if len(groups) == 1 and "." not in digits:
            options = ("a comma for thousands",) * bool(thousands) + ("a decimal comma",)
            if not thousands or self.choose("comma", *options) == "a decimal comma":
                digits = digits.replace(",", ".")
        digits = digits.replace(",", "")
        return t.Num(Fraction(digits), digits if "." in digits else None)

    def _named_power(self, name: Name, script: Tree) -> Term:
        if str(name) not in self.document.squares:
            return self.raised(self.symbol(name), script)
        square, exponent = self.symbol(name, squared=True), self.value(script)
        if isinstance(exponent, t.Num) and exponent.value % 2 == 0:
            return square ** (exponent.value / 2)
        return t.Pow(square, exponent / 2)

    def raised(self, base: Term, script: Tree) -> Term:
        exponent = self.value(script)
        if exponent == t.Sym("T") and base != t.E and "T" not in self.document.limits:
            return f.transpose(base)
        if bare(script).data == "digits":
            digits = spell(script)
            if self.choose("digits", "", "only the first digit raised, as TeX does"):
                return t.Mul((t.Pow(base, self._number(digits[0])), self._number(digits[1:])))
        return f.exp(exponent) if base == t.E else t.Pow(base, exponent)

    def _over(self, tree: Tree) -> Term:
        kind, top, bottom = tree.children
        if tree.data == "infix":
            kind, top = top, kind
        if kind == "root":
            radicand, degree = self.value(bottom), self.value(top)
            return f.sqrt(radicand) if degree == t.term(2) else t.Pow(radicand, 1 / degree)
        if kind == "binomial" and len(items(bottom)) > 1:
            counts = [
                None if spell(i) == "..." else f.factorial(self.value(i)) for i in items(bottom)
            ]
            return t.Div(
                f.factorial(self.value(top)), t.mul(*operators.undotted(counts, "product"))
            )
        if kind == "binomial":
            return f.binomial(self.value(top), self.value(bottom))
        return operators.derivative(self, tree, ()) or t.Div(self.value(top), self.value(bottom))

    def _cases(self, rows: list[list[Tree]]) -> Term:
        (value, *conditions), *rest = rows
        if not rest:
            if conditions:
                self.choices["doubt"] = "its cases may not cover everything"
            return self.value(value)
        if not conditions:
            raise Unreadable("a case has no condition")
        return f.choose(
            f.both(*map(self.condition, conditions)), self.value(value), self._cases(rest)
        )

    def _sum(self, parts: Sequence[Any]) -> Term:
        terms: list[Term | None] = []
        negative = False
        for part in operators.integrands(parts):
            if isinstance(part, Token):
                negative ^= part == "-"
                continue
            term = None if spell(part) == "..." else self.value(part)
            terms.append(t.Neg(term) if term and negative else term)
            negative = False
        found = operators.undotted(terms, "sum")
        return t.Add(tuple(found)) if len(found) > 1 else found[0]

    def factors(self, parts: Sequence[Any]) -> list[Factor]:
        """A product's parts, with each function and operator applied to what it reaches."""
        found: list[Factor] = []
        rest = list(parts)
        while rest:
            joint = str(rest.pop(0)) if isinstance(rest[0], Token) else ""
            negative = bool(rest) and isinstance(rest[0], Token) and rest.pop(0) == "-"
            if not rest:
                raise Unreadable("an operator has nothing after it")
            head = rest.pop(0)
            after_number = bool(found) and not joint and isinstance(found[-1].term, t.Num)
            if head.data == "dots":
                found.append(Factor(None, joint, head))
                continue
            term, *more = (
                operators.applied(self, head, rest)
                or calls.applied(self, head, rest, after_number)
                or [self.value(head)]
            )
            found += Factor(t.Neg(term) if negative else term, joint, head), *more
        return found

    def product(self, factors: Sequence[Factor]) -> Term:
        terms: list[Term | None] = []
        rest = list(factors)
        while rest:
            term, joint, _ = rest.pop(0)
            if joint == "/" and term:
                while rest and not rest[0].joint and rest[0].term and self._wide_slash():
                    term = t.mul(term, rest.pop(0).term or t.ONE)
                term = t.Div(_together(operators.undotted(terms, "product")), term)
                terms = []
            terms.append(term)
        return _together(operators.undotted(terms, "product"))

    def _wide_slash(self) -> bool:
        options = ("a/bc as a/(bc)", "a/bc as (a/b)c")
        return self.choose("slash", *options) == options[0]


def _matrix(rows: list[list[Term]]) -> Term:
    if len({len(row) for row in rows}) > 1:
        raise Unreadable("the rows of a matrix differ in length")
    if len(rows[0]) == 1:
        return t.Array(tuple(row[0] for row in rows))
    arrays = tuple(t.Array(tuple(row)) for row in rows)
    return t.Array(arrays) if rows[1:] else f.transpose(arrays[0])


def _together(factors: Sequence[Term]) -> Term:
    match factors:
        case [t.Num() as digits, t.Pow(t.Num(10), t.Num(power) | t.Neg(t.Num(power)) as exponent)]:
            if power.denominator == 1 and power < MAX_DIGITS and "e" not in (digits.digits or ""):
                whole = int(power if isinstance(exponent, t.Num) else -power)
                shown = f"{digits.digits or digits.value}e{whole}"
                return t.Num(digits.value * Fraction(10) ** whole, shown)
        case []:
            raise Unreadable("an operator has nothing to act on")
    return t.Mul(tuple(factors)) if len(factors) > 1 else factors[0]
