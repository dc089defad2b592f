"""Terms as LaTeX, exactly as they stand. Only amsmath and amssymb are needed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from symbayes.terms import tree as t
from symbayes.terms.claim import Claim
from symbayes.terms.lines import Box, Piece, joined, width
from symbayes.terms.notation import ACCENTS, GREEK, Notation, escape, spelled
from symbayes.terms.shapes import shape
from symbayes.terms.text import (
    AND,
    ATOM,
    NOT,
    OPEN,
    OR,
    POWER,
    PRODUCT,
    RELATION,
    SIGNED,
    SUM,
    unpaired,
    whole,
)
from symbayes.terms.tree import Term

RELATIONS = {"==": "=", "!=": r"\ne", "<=": r"\le", ">=": r"\ge", "~": r"\sim"}
RELATIONS |= {"∝": r"\propto", "≈": r"\approx", "=": "=", "<": "<", ">": ">"}
CONSTANTS = {"PI": r"\pi", "exp(1)": "e", "inf": r"\infty", "dots": r"\dots"}
OPERATORS = {"sum": r"\sum", "product": r"\prod", "max": r"\max", "min": r"\min"}
FUNCTIONS = {
    **{name: "\\" + name for name in ("exp", "log", "sin", "cos", "max", "min", "det", "Phi")},
    **{"gamma": r"\Gamma", "beta": "B", "digamma": r"\psi", "trigamma": r"\psi'"},
    **{"atan": r"\arctan", "trace": r"\operatorname{tr}"},
    **{"E": r"\mathbb{E}", "P": "P"},
}
# Functions with one argument as a subscript: the letter, and that argument's place.
SUBSCRIPTED = {"multigamma": (r"\Gamma", 1), "besseli": ("I", 0), "betainc": ("I", 2)}
SUBSCRIPTED |= {"rbur": (r"\mathcal{R}", 0)}
FENCES = {"abs": (r"\lvert ", r"\rvert "), "floor": (r"\lfloor ", r"\rfloor ")}
TIMES = r"{} \times "  # opens a line that goes on with a product
NARROW = 12  # ems: a fraction so short is never broken
TALL = re.compile(r"\\(frac|binom|choose|sum|prod|int|begin|left)(?![a-z])")
LETTER = rf"(?:[a-zA-Z]|\\(?:{'|'.join(sorted({*GREEK, *ACCENTS}))})(?![a-z]))"
WORD = re.compile(r"\\mathrm\{[a-z][^{}]+\}(_\{[^{}]*\})?$")
# A name with scripts, in three parts: the letter, its subscript, and what is above.
SCRIPTS = re.compile(r"(.+?)(?:_(\w|\{(?:[^{}]|\{[^{}]*\})*\}))?(\^.*|'*)")


def latex(item: Term | Claim, notation: Notation | None = None) -> str:
    sides = (item.left, item.right) if isinstance(item, Claim) else (item,)
    printer = Printer((notation or Notation()).among(sides))
    between = f" {RELATIONS[item.relation]} " if isinstance(item, Claim) else ""
    return between.join(printer.box(side).tex for side in sides)


def fenced(inner: Box, left: str = "(", right: str = ")") -> Box:
    tall = bool(TALL.search(inner.tex))
    tex = rf"\left{left}{inner.tex}\right{right}" if tall else left + inner.tex + right
    # \left and \right cannot be on different lines.
    ends = (rf"\biggl{left}", rf"\biggr{right}") if tall else (left, right)
    return Box(tex, ATOM, (Piece(Box(ends[0])), Piece(inner), Piece(Box(ends[1]))))


def around(before: str, inner: Box, after: str = "", level: int = ATOM) -> Box:
    return joined([Piece(Box(before)), Piece(inner), Piece(Box(after))], level)


def applied(name: str, arguments: Box, left: str = "(", right: str = ")") -> Box:
    inner = fenced(arguments, left, right)
    # TeX leaves a gap before \left, which would read as a product. A broken line has no \left.
    tight = r"\!" * inner.tex.startswith(r"\left")
    return replace(around(name, inner), tex=name + tight + inner.tex)


def infix(boxes: Iterable[Box], glue: str, level: int, opener: str | None = None) -> Box:
    first, *rest = [*boxes] or [Box("")]
    opener = glue.lstrip() if opener is None else opener
    return joined([Piece(first), *(Piece(box, glue, opener) for box in rest)], level)


def listed(boxes: Iterable[Box]) -> Box:
    boxes = list(boxes)
    return infix(boxes, r";\, " if any("{,}" in box.tex for box in boxes) else ", ", AND, "")


@dataclass(frozen=True)
class Printer:
    """`small` is for scripts and the parts of a fraction, where a fraction has a slash."""

    notation: Notation
    small: bool = False

    def box(self, term: Term) -> Box:
        match term:
            case t.Sym(name) | t.Random(name):
                tex = self.notation.name(name)
                return Box(tex, POWER if "^" in tex or "'" in tex else ATOM)
            case t.Num():
                return self.number(term)
            case t.Const(name):
                name = "exp(1)" if term == t.E else name
                known = CONSTANTS.get(name, rf"\text{{{name}}}")
                return Box(self.notation.names.get(name, known) if name != "inf" else known)
            case t.Text(value):
                return Box(rf"\texttt{{{escape(value)}}}")
            case t.Add(terms) if terms:
                rest = [piece for part in terms[1:] for piece in self.summand(part)]
                return joined([Piece(self.at(SUM, terms[0])), *rest], SUM)
            case t.Mul(factors) if factors:
                return self.product(factors)
            case t.Add() | t.Mul():
                return Box("0" if isinstance(term, t.Add) else "1")
            case t.Neg(inner):
                return around("-", self.at(OPEN, inner), level=SIGNED)
            case t.Div(top, bottom):
                return self.fraction(top, bottom)
            case t.Pow(base, exponent):
                return around("", self.at(ATOM, base), f"^{{{self.script(exponent)}}}", POWER)
            case t.Bracket(inner):
                return fenced(self.box(inner))
            case t.Index(base, indices):
                return self.entry(base, ",".join(map(self.script, indices)))
            case t.Array(items) if items and all(isinstance(row, t.Array) for row in items):
                rows = (" & ".join(self.box(x).tex for x in row.children()) for row in items)
                return Box(r"\begin{pmatrix} " + r" \\ ".join(rows) + r" \end{pmatrix}")
            case t.Array(items):
                return fenced(self.all(items), "[", "]")
            case t.Range(low, high):
                return fenced(self.all((low, high)), "[", "]")
            case t.Rel("==", t.Sym() as name, t.Bind("function", index, domain, body)):
                after = rf"\;\; ({self.runs(index, domain)})"
                return around("", self.box(t.equal(name.at(index), body)), after, AND)
            case t.Rel(op, left, right):
                sides = self.at(SUM, left), self.at(SUM, right)
                return infix(sides, f" {RELATIONS[op]} ", RELATION)
            case t.Call():
                return self.call(term)
            case t.Bind():
                return self.binder(term)
            case t.Derivative():
                return self.derivative(term)
            case t.Law(family, (t.Array(weights), t.Array(laws))) if family.name == "Mixture":
                return self.box(t.Add(tuple(map(t.Mul, zip(weights, laws, strict=True)))))
            case t.Law():
                return applied(self.family(term), self.parameters(term))
            case t.Density(law, point):
                within = infix((self.box(point), self.parameters(law)), r" \mid ", AND)
                return applied(self.family(law), within)
            case t.Prob(slots, given):
                within = self.given(self.all(map(unpaired, slots)), given)
                return applied(self.notation.density, within)
            case t.Moment(kind, args, given):
                within = self.given(self.all(args), given)
                return applied(self.function(kind), within, *("()" if kind == "P" else "[]"))
        raise TypeError(f"not a term: {term!r}")

    def left(self, side: Term, relation: str) -> Box:
        """Before `~` stands the variable, not its density."""
        if relation == "~" and isinstance(side, t.Prob):
            variables = (slot.left if isinstance(slot, t.Rel) else slot for slot in side.slots)
            return self.given(self.all(variables), side.given)
        return self.box(side)

    def at(self, level: int, term: Term) -> Box:
        box = self.box(term)
        return box if box.level >= level else fenced(box)

    def all(self, terms: Iterable[Term]) -> Box:
        return listed(map(self.box, terms))

    def script(self, term: Term) -> str:
        return replace(self, small=True).box(term).tex

    def number(self, number: t.Num) -> Box:
        value = number.value
        if value < 0:
            size = t.Num(-value, number.digits and number.digits.lstrip("-"))
            return self.box(t.Neg(size))
        if number.digits is None and value.denominator > 1:
            return self.fraction(t.term(value.numerator), t.term(value.denominator))
        digits, _, power = (number.digits or whole(value.numerator)).lower().partition("e")
        digits = digits.replace(".", "{,}") if self.notation.decimal_comma else digits
        return Box(rf"{digits} \times 10^{{{int(power)}}}", PRODUCT) if power else _digits(digits)

    def summand(self, term: Term) -> list[Piece]:
        if isinstance(term, t.Add):
            return [piece for part in term.terms for piece in self.summand(part)]
        sign, size = ("-", term.term) if isinstance(term, t.Neg) else ("+", term)
        return [Piece(self.at(OPEN, size), f" {sign} ", f"{{}} {sign} ")]

    def product(self, factors: tuple[Term, ...]) -> Box:
        boxes = [self.coefficient(factors[0]), *map(self.box, factors[1:])]
        pieces: list[Piece] = []
        for place, (factor, box) in enumerate(zip(factors, boxes, strict=True), 1):
            last = place == len(factors)
            leading = place == 1 and box.level == SIGNED and self.closed(factor)
            # x'Ax is a scalar only while it stays together.
            grouped = isinstance(factor, t.Mul) and any(map(shape, factor.factors))
            if grouped or not leading and box.level < (OPEN if last else PRODUCT):
                box = fenced(box)
            glue = _times(pieces[-1].box.tex, box.tex) if pieces else ""
            pieces.append(Piece(box, glue, TIMES if pieces else None))
        return joined(pieces, min(PRODUCT, *(piece.box.level for piece in pieces)))

    def closed(self, signed: Term) -> bool:
        """Whether what follows a negative term stays outside it."""
        match signed:
            case t.Neg(inner):
                return self.coefficient(inner).level != OPEN
            case t.Mul(factors):
                return self.box(factors[-1]).level > OPEN
        return self.coefficient(signed).tex.count("/") == 0

    def coefficient(self, factor: Term) -> Box:
        """A half before a sum keeps its bar, however small the type."""
        box = self.box(factor)
        simple = self.small and re.fullmatch(r"(-?)\(?(\d)/(\w)\)?", box.tex)
        return (
            Box(simple.expand(r"\1\\tfrac{\2}{\3}"), SIGNED if simple[1] else PRODUCT)
            if simple
            else box
        )

    def fraction(self, top: Term, bottom: Term) -> Box:
        if self.small:
            return infix((self.at(PRODUCT, top), self.at(POWER, bottom)), "/", OPEN)
        above, below = (replace(self, small=True).box(part).tex for part in (top, bottom))
        tex = rf"\frac{{{above}}}{{{below}}}"
        if width(tex) < NARROW:
            return Box(tex, PRODUCT)
        # Too long for a line, it is a product with the reciprocal, and that a power.
        power = around("", fenced(self.box(bottom), "[", "]"), "^{-1}")
        if top == t.ONE:
            return Box(tex, PRODUCT, power.pieces)
        parts = self.at(PRODUCT, top), Box(rf"\frac{{1}}{{{below}}}", PRODUCT, power.pieces)
        first, second = parts[::-1] if width(below) < min(width(above), 2 * NARROW) else parts
        return Box(
            tex, PRODUCT, (Piece(first), Piece(second, _times(first.tex, second.tex), TIMES))
        )

    def entry(self, base: Term, indices: str) -> Box:
        box = self.box(base)
        if not isinstance(base, t.Sym | t.Random) or not (parts := SCRIPTS.fullmatch(box.tex)):
            box = box if isinstance(base, t.Bracket | t.Array) else fenced(box)
            return around("", box, f"_{{{indices}}}")
        letter, below, above = parts.groups()
        below = below.removeprefix("{").removesuffix("}") + "," if below else ""
        return Box(f"{letter}_{{{below}{indices}}}{above}", box.level)

    def function(self, name: str) -> str:
        if name in FUNCTIONS:  # a variable may be called gamma or E as well
            return self.notation.names.get(name + "()", FUNCTIONS[name])
        tex = self.notation.names.get(name) or spelled(self.notation.translate(name))
        return tex.replace(r"\mathrm", r"\operatorname", 1)

    def family(self, law: t.Law) -> str:
        name = self.notation.translate(law.family.name)
        command = r"\operatorname" if name.isascii() else r"\text"
        return self.notation.names.get(law.family.name, f"{command}{{{name}}}")

    def call(self, call: t.Call) -> Box:
        match call.name, call.args:
            case "exp", (power,) if width(tex := self.script(power)) < 7 and not TALL.search(tex):
                return Box(f"{self.box(t.E).tex}^{{{tex}}}", POWER)
            case "log" | "sin" | "cos" as name, (t.Sym() | t.Index() as inner,):
                return around(self.function(name) + " ", self.box(inner), level=OPEN)
            case "sqrt", (inner,):
                raised = around("", fenced(self.box(inner)), "^{1/2}")
                return Box(rf"\sqrt{{{self.box(inner).tex}}}", PRODUCT, raised.pieces)
            case "abs" | "floor" as name, (inner,):
                return fenced(self.box(inner), *FENCES[name])
            case "factorial", (inner,):
                return around("", self.at(ATOM, inner), "!", POWER)
            case "binomial", (top, bottom):
                form = r"{%s \choose %s}" if self.notation.choose else r"\binom{%s}{%s}"
                return Box(form % (self.box(top).tex, self.box(bottom).tex))
            case "transpose", (inner,):
                return around("", self.at(ATOM, inner), r"^{\top}", POWER)
            case "identity", (size,):
                return Box(f"I_{{{self.script(size)}}}")
            case "indicator", (condition,):
                return applied(r"\mathbf{1}", self.box(condition), "[", "]")
            case "integer" | "posdef" as name, (inner,):
                after = r" \in \mathbb{Z}" if name == "integer" else r" \succ 0"
                return around("", self.at(SUM, inner), after, RELATION)
            case "converges", (inner,):
                return around("", self.box(inner), self.word(" converges"), RELATION)
            case "not", (inner,):
                return around(r"\neg ", self.at(ATOM, inner), level=NOT)
            case "and", parts:
                return infix(self.conditions(parts), r",\; ", AND, "")
            case "or", parts:
                return infix((self.at(NOT, p) for p in parts), self.word(" or "), OR)
            case "if", _:
                return Box(rf"\begin{{cases}} {self.cases(call)} \end{{cases}}", OPEN)
            case name, args if name in SUBSCRIPTED:
                letter, place = SUBSCRIPTED[name]
                rest = self.all(args[:place] + args[place + 1 :])
                return applied(f"{letter}_{{{self.script(args[place])}}}", rest)
        box = applied(self.function(call.name), self.all(call.args))
        # log(x)^2 could be the logarithm of the square.
        return replace(box, level=POWER) if call.name in ("exp", "log", "sin", "cos") else box

    def word(self, words: str) -> str:
        translated = words.replace(words.strip(), self.notation.translate(words.strip()))
        return rf"\text{{{translated}}}"

    def cases(self, term: Term) -> str:
        match term:
            case t.Call("if", (condition, then, otherwise)):
                row = f"{self.box(then).tex} & {self.word('if ')}{self.box(condition).tex}"
                return rf"{row} \\ {self.cases(otherwise)}"
        return f"{self.box(term).tex} & {self.word('otherwise')}"

    def conditions(self, parts: Sequence[Term]) -> list[Box]:
        """One box for each; but a lower bound and then an upper bound make `0 < x < 1`."""
        boxes, waiting = [], list(parts)
        while waiting:
            match waiting:
                case [t.Rel(">" | ">=" as op, x, low), t.Rel("<" | "<=", y) as upper, *_] if x == y:
                    sign = f" {RELATIONS[op.replace('>', '<')]} "
                    boxes.append(infix((self.at(SUM, low), self.box(upper)), sign, RELATION))
                    del waiting[:2]
                case _:
                    boxes.append(self.at(AND, waiting.pop(0)))
        return boxes

    def given(self, inner: Box, given: tuple[Term, ...]) -> Box:
        stated = (_of_sample(unpaired(each)) for each in given)
        return infix((inner, self.all(stated)), r" \mid ", AND) if given else inner

    def parameters(self, law: t.Law) -> Box:
        match law.family.name, law.args:
            case "Choice", (t.Array(values), t.Array(weights)):
                pairs = zip(values, weights, strict=True)
                return listed(around(self.box(v).tex + r"\colon ", self.box(w)) for v, w in pairs)
            case "Density", (t.Bind(_, _, t.Range(low, high), body),):
                return self.all((body, low, high))
        named = zip(law.family.keywords, map(self.box, law.args), strict=True)
        return listed(around(f"{self.word(key)} = ", box) if key else box for key, box in named)

    def runs(self, var: Term, domain: Term) -> str:
        """`i = 1, ..., n`, or `x in` some set."""
        if isinstance(domain, t.Range):
            ends = listed((self.box(domain.low), Box(r"\dots"), self.box(domain.high)))
            return f"{self.box(var).tex} = {ends.tex}"
        if isinstance(domain, t.Array):
            return rf"{self.box(var).tex} \in \{{{self.all(domain.items).tex}\}}"
        return self.box(var).tex

    def binder(self, bind: t.Bind) -> Box:
        var, domain = self.box(bind.var).tex, bind.domain
        if bind.kind == "all":
            after = rf"\;\; ({self.runs(bind.var, domain)})"
            return around("", self.at(AND, bind.body), after, AND)
        limits = f"_{{{replace(self, small=True).runs(bind.var, domain)}}}"
        if isinstance(domain, t.Range) and bind.kind not in ("max", "min"):
            start = "" if bind.kind == "integral" else f"{var}="
            limits = f"_{{{start}{self.script(domain.low)}}}^{{{self.script(domain.high)}}}"
        if bind.kind == "function":
            return around("", fenced(self.box(bind.body)), limits, POWER)
        body = self.at(OPEN, bind.body)
        if bind.kind != "integral":
            return around(f"{OPERATORS[bind.kind]}{limits} ", body, level=OPEN)
        limits = "" if isinstance(domain, t.Const) else limits
        var = r"\," * var.startswith(r"\mathrm") + var  # or d would run into a word
        return around(rf"\int{limits} ", body, rf" \,\mathrm{{d}}{var}", OPEN)

    def derivative(self, term: t.Derivative) -> Box:
        body, var, order = term.body, self.at(ATOM, term.var).tex, ""
        if isinstance(body, t.Derivative) and body.var == body.point == term.var:
            body, order = body.body, "^{2}"
        sign = rf"\frac{{\partial{order}}}{{\partial {var}{order}}} "
        box = around(sign, self.at(OPEN, body), level=OPEN)
        if term.point == term.var:
            return box
        return around("", fenced(box, ".", "|"), f"_{{{var} = {self.script(term.point)}}}", OPEN)


def _digits(digits: str) -> Box:
    """A number longer than a line runs on after a backslash."""
    parts = re.findall(r"(?:\{,\}|.){1,40}", digits)
    pieces = (
        Piece(Box(part + r"\backslash" * (at < len(parts))), "", "")
        for at, part in enumerate(parts, 1)
    )
    return Box(digits, ATOM, tuple(pieces) if len(parts) > 1 else ())


def _times(before: str, after: str) -> str:
    """A dot only where numbers would run together, or two fractions, or a word and what follows."""
    fractions = after.startswith(r"\frac") and (before.startswith(r"\frac") or before.isdigit())
    if after[0].isdigit() or fractions or WORD.search(before):
        return r" \cdot "
    tight = re.fullmatch(rf"-?([\d.]+|{LETTER})", before) and re.match(
        LETTER + r"(?![(!\\])", after
    )
    return " " if tight else r" \, "


def _of_sample(event: Term) -> Term:
    """A bound on every entry of a sample is written once, as it is observed: u > c."""
    match event:
        case t.Bind("all", i, _, t.Rel(op, t.Index(sample, (j,)), bound)) if i == j:
            return event if i.name in bound.free else t.Rel(op, sample, bound)
    return event
