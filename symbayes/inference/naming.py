"""Writing a posterior's parameters, and naming the long ones as a textbook does."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from symbayes.families.declaration import Declared
from symbayes.logic.form import ONE, Form, Unknown, written
from symbayes.logic.matrix import matrices
from symbayes.logic.matrix.words import primitive, written_matrix
from symbayes.logic.signs import ANY, NONNEGATIVE, within
from symbayes.proofs.chain import definitions
from symbayes.proofs.densities import is_gaussian, square
from symbayes.proofs.hypotheses import scope_of
from symbayes.proofs.neatness import neat
from symbayes.proofs.style import Style, size
from symbayes.proofs.writing import one_fraction, total
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.family import Joint, Variable
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import rewrite, spelt_out, substitute
from symbayes.terms.tree import Bind, Call, Law, Sym, Term

LONG = 9  # a parameter larger than this gets a name
LETTERS = {"mean": "mu", "var": "v", "sd": "tau", "precision": "lambda", "cov": "Sigma", "df": "nu"}
LETTERS |= {"shape": "a", "rate": "b", "scale": "b", "direction": "mu", "concentration": "kappa"}


@dataclass
class Namer:
    """`names` grows; the style reads the same dictionary."""

    style: Style
    names: dict[str, Term]
    joint: Joint
    hypotheses: list[Term]
    taken: set[str]
    suffix: str
    centres: dict[str, Term]  # the posterior means of the Gaussian unknowns met so far
    fitted: frozenset[str]  # the data, and the variables that they depend on
    known: set[str]  # variables that a name may mention

    def unfolded(self, term: Term) -> Term:
        return spelt_out(term, self.names)

    def name(self, stem: str, term: Term) -> Term:
        """The model's own name for a term, if it has one."""
        if isinstance(term, Sym | t.Num):
            return term
        for known, meaning in self.names.items():
            if meaning == term or shape(meaning) == shape(term) and self._same(meaning, term):
                return Sym(known, shape(term))
        options = (stem, *(f"{stem}{'' if '_' in stem else '_'}{k}" for k in range(2, 99)))
        new = next(option for option in options if option not in self.taken)
        self.taken.add(new)
        self.names[new] = term
        return Sym(new, shape(term))

    def _same(self, one: Term, other: Term) -> bool:
        with suppress(Unknown, Undefined):
            return not shape(one) and self.style.scope.form(one) == self.style.scope.form(other)
        return False

    def statistics(self, sample: Variable, spread: bool) -> None:
        """The mean of a normal sample, and its variance if that is unknown too."""
        ((i, n),) = sample.plates
        letter, mark, label = sample.name.partition("_")
        mean = self.name(f"{letter}bar{mark}{label}", 1 / n * f.total(i, 1, n, sample.entry))
        if spread and not shape(mean) and n.free:
            clash = any(name.rstrip("2_0") == "s" for name in self.taken)
            variance = 1 / (n - 1) * f.total(i, 1, n, (sample.entry - mean) ** 2)
            self.name(f"s2_{letter}" if clash else "s2", variance)

    def regression(self, sample: Variable, covariate: Sym, spread: bool) -> None:
        """The means, and the sums of squares and products about them, of a straight line."""
        ((i, n),) = sample.plates
        x, y = (column.name.partition("_")[0] for column in (covariate, sample.symbol))
        gaps = {
            letter: entry - self.name(f"{letter}bar", 1 / n * f.total(i, 1, n, entry))
            for letter, entry in ((x, covariate.at(i)), (y, sample.entry))
        }
        for u, v in ((x, x), (x, y), (y, y))[: 2 + spread]:
            product = gaps[u] ** 2 if u == v else gaps[u] * gaps[v]
            self.name(f"S_{u}{v}", f.total(i, 1, n, product))

    def law(
        self, law: Law, prior: Law, x: Sym, kernel: Form, unknowns: set[str], always: bool
    ) -> Law:
        """`unknowns` are the variables that the law is conditioned on: names leave them out."""
        family = law.family
        if not isinstance(family, Declared):
            return Law(
                family, tuple(self._part(arg, prior, x, kernel, unknowns) for arg in law.args)
            )
        priors = prior.args if prior.family is family else (t.ONE,) * len(law.args)
        gaussian = None
        with suppress(LookupError):
            gaussian = square(self.style.scope, x, kernel) if is_gaussian(law) else None
        args = [rewrite(arg, self._counts) for arg in law.args]
        always = always or any(size(self.style(arg)) > LONG for arg in args)
        for place in reversed(range(len(args))) if gaussian else range(len(args)):
            moving, fixed = self._apart(args[place], unknowns)
            stem, power = self._like(priors[place], unknowns, family.parameters[place])
            if gaussian and place == 0:
                body, moving, power = self._centre(*gaussian, unknowns), t.ONE, 1
            else:
                body = self._written(
                    fixed if power == 1 else t.Pow(fixed, -t.ONE), bool(gaussian), x
                )
            if body.free & unknowns:
                args[place] = body * moving if power == 1 else moving / body
                continue
            if always or size(body) > LONG:
                body = self._named(stem, body, priors[place])
            args[place] = (
                moving * body if power == 1 else moving * body**-1 if shape(body) else moving / body
            )
            if not shape(body) and shape(moving) and power == 1:
                args[place] = body * moving
            elif isinstance(body, t.Div) and moving != t.ONE and power == 1:
                args[place] = one_fraction(args[place])
        if gaussian:
            self.centres[x.name] = args[0]
        return Law(family, tuple(args))

    def _named(self, stem: str, body: Term, prior: Term) -> Term:
        """Where the prior has nu_0/2, nu_n is what takes the place of nu_0."""
        match prior:
            case t.Div(Sym(), t.Num() as by):
                return self.name(f"{stem}_{self.suffix}", self.style(by * body)) / by
        return self.name(f"{stem}_{self.suffix}", body)

    def _counts(self, node: Term) -> Term:
        """How often each category was seen."""
        tally = isinstance(node, Bind) and node.kind == "function" and isinstance(node.body, Bind)
        return self.name("c", self.style(node)) if tally else node

    def _part(self, arg: Term, prior: Law, x: Sym, kernel: Form, unknowns: set[str]) -> Term:
        if isinstance(arg, Law):
            inner = next((a for a in prior.args if isinstance(a, Law)), prior)
            return self.law(arg, inner, x, kernel, unknowns, False)
        return arg if arg.has("inf") else self.style(arg)

    def _apart(self, term: Term, unknowns: set[str]) -> tuple[Term, Term]:
        """A parameter as its factor in the other unknowns, and the rest."""
        scope = self.style.scope
        if term.free.isdisjoint(unknowns):
            return t.ONE, term
        if shape(term):
            content, lead, value = primitive(matrices.matrix(scope, term))
            if (
                len(value) == 1
                and all(letter.term.free & unknowns for letter in lead)
                and not content.free & unknowns
                and not lead[0].lead
            ):
                return self.style(written_matrix(value, shape(term)[0])), written(content)
            form = content
        else:
            form = scope.form(term)
        fixed = form
        for name in unknowns:
            fixed = fixed.apart(name)[0]
        moving = form / fixed
        if any(not isinstance(base, Sym) for base in moving.powers):
            return t.ONE, term
        return self.style.form(moving), term / written(moving) if shape(term) else written(fixed)

    def _like(self, prior: Term, unknowns: set[str], parameter: Sym) -> tuple[str, int]:
        """The letter of the prior's own constant, and whether it stands above or below the bar."""
        fixed = self._apart(prior, unknowns)[1]
        symbols = {node.name for node in fixed.walk() if isinstance(node, Sym)} - unknowns
        symbols -= {name for size_of in shape(prior) for name in size_of.free}
        if len(symbols) != 1:
            letter = LETTERS.get(parameter.name, parameter.name)
            return "V" if len(parameter.shape) == 2 and letter == "b" else letter, 1
        (name,) = symbols
        if shape(fixed):
            words = matrices.matrix(self.style.scope, fixed)
            under = any(letter.inverted for word in words for letter in word)
        else:
            under = self.style.scope.form(fixed).powers.get(Sym(name)) == -ONE
        return name.partition("_")[0].rstrip("0") or name, -1 if under else 1

    def _written(self, term: Term, spread: bool, x: Sym) -> Term:
        style = self.style
        if shape(term):
            return style(term)
        form = style.scope.form(term)
        if spread:  # a variance reads best as the inverse of a sum of precisions
            whole = all(exponent.whole is not None for exponent in form.powers.values())
            inverse = style.form(form ** (-1 if whole else -2))
            if isinstance(inverse, t.Add):
                return 1 / (inverse if whole else f.sqrt(inverse))
        best = style.shortest(term)
        for way in self._residuals(form, x) if self.centres else ():
            own, others = self._signs(way), self._signs(best)
            shorter = 4 * size(way) < 3 * size(best)
            if within(own, others & NONNEGATIVE) and (own != others or shorter):
                return way
        return best

    def _signs(self, term: Term) -> int:
        """Those that its writing leaves possible."""
        with suppress(Unknown, Undefined):
            return scope_of([*self.hypotheses, *definitions(self.names)]).sign(term)
        return ANY

    def _residuals(self, parameter: Form, x: Sym) -> Iterator[Term]:
        """What is left in the exponents where each Gaussian unknown is at its mean: a sum of
        squares, which shows that it is positive."""
        pieces = []
        for variable in self.joint.variables.values():
            formula = variable.law.family.density(variable.law.args, variable.entry)
            for node in formula.walk() if variable.name in self.fitted else ():
                if isinstance(node, Call) and node.name == "exp" and x.name in node.free:
                    piece = -substitute(node.args[0], {**self.centres, x.name: t.ONE})
                    piece = neat(piece)
                    for i, n in reversed(variable.plates):
                        piece = total(i, t.Range(t.ONE, n), piece)
                    pieces.append(piece)
        whole = t.add(*pieces)
        scope = scope_of([*self.hypotheses, *definitions(self.names)])
        with suppress(Unknown, Undefined, ZeroDivisionError):
            ratio = scope.form(written(parameter)) / scope.form(whole)
            if size(front := self.style.form(ratio)) <= LONG:
                yield front * whole

    def _centre(self, precision: Term, shift: Term, unknowns: set[str]) -> Term:
        """b/A, with what they share of the other unknowns cancelled."""
        scope, style = self.style.scope, self.style
        moving, precision = self._apart(precision, unknowns)
        if shape(moving):
            return style(t.Mul((precision, t.Pow(moving * precision, -t.ONE), shift))) / style(
                precision
            )
        moves = shift.free & unknowns - moving.free
        if not (shape(shift) or moves or isinstance(style(precision), t.Add)):
            return style(shift / (moving * precision))
        if not shape(shift):
            top = style.form(scope.form(shift / moving))
            # A mean that moves with the unknowns gets no name, so it uses that of the spread.
            scalars = (Sym(name) for name, meaning in self.names.items() if not shape(meaning))
            for variance in (x ** t.term(power) for x in scalars for power in (1, 2, -1)):
                if top.free & unknowns and self._same(self.unfolded(variance), 1 / precision):
                    return neat(one_fraction(variance * top))
            return top / style(precision)
        spread, shift = style(t.Pow(precision, -t.ONE)), style(shift / moving)
        for name, meaning in self.names.items():
            if meaning in (spread, style(precision)):
                spread = Sym(name, shape(meaning)) ** (1 if meaning == spread else -1)
        return t.Mul((spread, shift))
