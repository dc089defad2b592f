"""The density at a point where its formula changes, such as an end of its support.

What a formula gives there is an accident of `<` and `<=`. The density meant is its limit.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, partial
from math import isclose

from symbayes.errors import ModelError
from symbayes.inference import moments
from symbayes.inference.case import Case
from symbayes.inference.derived import Derived
from symbayes.inference.solution import Solution, by_formula, read_off
from symbayes.inference.solving import solve
from symbayes.logic.form import Unknown
from symbayes.logic.probability import is_discrete
from symbayes.logic.scope import Scope
from symbayes.numeric.precise import decimal
from symbayes.proofs import reasons
from symbayes.proofs.hypotheses import scope_of
from symbayes.proofs.judge import judge
from symbayes.proofs.proof import Judgement, Reason, Step
from symbayes.proofs.style import Style
from symbayes.proofs.values import plainest
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim, Verdict, weakest
from symbayes.terms.evaluate import Undefined, fold
from symbayes.terms.numbers import rational
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import fresh, randoms, replaced, substitute
from symbayes.terms.tree import Prob, Sym, Term

STEP = Fraction(1, 10**200)  # nearer than any other seam
NEAR, SIDES = Fraction(1, 10**12), (-1, 1)  # as near as floats allow
DIGITS = 9  # of a limit that is read from there
Solver = Callable[[Term], Solution]


@dataclass(frozen=True)
class Side:
    """Just to the left or to the right of a point."""

    scope: Scope
    x: Sym
    at: Term
    step: Fraction

    def piece(self, term: Term) -> Term:
        """With each choice that turns on the point made as it is on this side."""
        there, beside = {self.x.name: self.at}, {self.x.name: self.at + self.step}
        match term:
            case _ if self.x.name not in term.free:
                return term
            case t.Rel(_, left, right) if self._holds(substitute(t.equal(left, right), there)):
                return substitute(term, beside)
            case t.Call("floor", (inner,)) if self._holds(substitute(f.integer(inner), there)):
                return substitute(term, beside)
        return term.map(self.piece)

    def _holds(self, condition: Term) -> bool:
        return bool(self.scope.unaided(lambda: self.scope.decide(condition), None))

    def limit(self, density: Term) -> Term | None:
        """None if its piece has no value at the point."""
        with suppress(Undefined):
            piece = self.scope.simplified(self.piece(density))
            return plainest(Style(self.scope)(substitute(piece, {self.x.name: self.at})))
        return None

    def trend(self, density: Term) -> Term | None:
        """The limit that its values are seen to approach, as a log-normal's do 0."""
        points = (self.at + self.step * scale for scale in (10**100, 1))
        far, near = (decimal(substitute(density, {self.x.name: x}), {}, 30) for x in points)
        if near <= far / 10**6:
            return t.ZERO
        return t.term(rational(near)) if abs(near - far) < near / 10**25 else None


def check(case: Case) -> None:
    """Refuses a function of the unknowns that is observed where its formula is such an accident."""
    model, evidence = case.model, Prob(case.model.data)
    for name in model.joint.derived.keys() & {*model.observed} & case.numbers.keys():
        x, at = model.symbols[name], case.numbers[name]
        others = {key: value for key, value in model.values.items() if key != name}
        free = Case(replace(model, values=others), case.derivation)
        if _has_density(case, t.Random(name, x.shape)) and _is_accident(
            free, evidence, x, at, partial(solve, case, evidence)
        ):
            raise model.error(_accident(x, at), model.lines.get(name))


def _check_conditions(case: Case, query: Term) -> None:
    """The same for what a query gives after its bar."""
    for node in (node for node in query.walk() if isinstance(node, Prob | t.Moment)):
        for stated in (each for each in node.given if each not in case.model.data):
            density = Prob((stated,), tuple(each for each in node.given if each != stated))
            if found := _generalised(case, query, density):
                quantity, at = stated.children()
                if not case.model.joint.variable(quantity) and _is_accident(
                    case, *found, at, partial(solve, case, density)
                ):
                    raise ModelError(_accident(quantity, at))


def _has_density(case: Case, quantity: Term) -> bool:
    return not (shape(quantity) or is_discrete(case.model.joint, quantity))


def _is_accident(
    case: Case, general: Prob, x: Sym, at: Term, there: Callable[[], Solution]
) -> bool:
    with suppress(ModelError):
        formula = _closed(case, general)
        found = formula and _limit(case, general, formula, x, at)
        return bool(found and not _agree(found, there()))
    return True


def _accident(quantity: Term, at: Term) -> str:
    cause = f"{quantity} = {at} is just where the density of {quantity} starts, stops or jumps"
    return f"{cause}; give a value to one side of it"


def _agree(one: Solution, other: Solution) -> bool:
    first, second = one.value(), other.value()
    if first and second and first.free:
        return judge(Claim(first, "=", second)).verdict.confirmed
    return isclose(one.decimal(15), other.decimal(15))


def solved(case: Case, query: Term) -> Solution:
    """As `solve`, with each density that the query takes at a seam as its limit."""
    _check_conditions(case, query)
    densities = (node for node in query.walk() if isinstance(node, Prob))
    solver = cache(partial(solve, case))  # looking for a seam may already answer the query
    limits = {node: found for node in densities if (found := _at_a_seam(case, solver, query, node))}
    if query in limits:
        return limits[query]
    for node, found in limits.items():
        query = replaced(query, node, found.value() or t.term(rational(found.decimal(25))))
    whole = solver(query)
    if not all(found.value() for found in limits.values()):
        return _roughly(whole)
    verdicts = (each.verdict for each in (whole, *limits.values()))
    return replace(whole, verdict=weakest(verdicts))


def _at_a_seam(case: Case, solver: Solver, query: Term, density: Prob) -> Solution | None:
    """None if no seam is seen at its point."""
    if not (found := _generalised(case, query, density)):
        return None
    (general, x), (_, point) = found, density.slots[0].children()
    if formula := _closed(case, general):
        return _limit(case, general, formula, x, point)
    return _approached(case, solver, general, x, point)


def _generalised(case: Case, query: Term, density: Prob) -> tuple[Prob, Sym] | None:
    """With a symbol for its point, if it is the density of one number at a fixed point."""
    joint = case.model.joint
    fixed = query.free - joint.variables.keys() - joint.derived.keys()
    match density.slots:
        case (t.Rel("==", quantity, point),) if _has_density(case, quantity):
            if point.free <= fixed and not randoms(point):
                x = Sym(fresh("t", {*case.model.symbols, *query.free}))
                return replace(density, slots=(t.equal(quantity, x),)), x
    return None


def _approached(case: Case, solver: Solver, general: Prob, x: Sym, point: Term) -> Solution | None:
    """With no closed form, the limit is read from values beside the point."""

    def at(step: Fraction) -> Solution:
        return solver(substitute(general, {x.name: point + step if step else point}))

    quantity, asked = next(general.slots[0].children()), substitute(general, {x.name: point})
    if case.lacking(asked):
        beside = (at(side * NEAR).value() for side in SIDES)
        if at(Fraction(0)).value() == t.ZERO and any(value != t.ZERO for value in beside):
            case.needs_values(asked)
        return None
    there = at(Fraction(0)).decimal(6)
    formulas = t.Array((quantity, *case.model.joint.derived.values()))
    if there and not formulas.has("abs", "max", "min", "if"):
        return None
    step, heights = NEAR * (abs(rational(decimal(point, case.model.values, 3))) or 1), []
    for side in SIDES:
        if not (near := at(side * step).decimal(DIGITS)):
            continue
        if isclose(near, there, rel_tol=1e-4):
            heights.append(near)
        elif near > (far := at(side * step * 1000).decimal(DIGITS)) / 2:  # or else it fades to 0
            heights += [near, far]
    if all(isclose(height, there, rel_tol=1e-4) for height in heights):
        return None
    if not all(isclose(height, heights[0], rel_tol=1e-7) for height in heights):
        cause = f"the density of {quantity} is not seen to have a limit at {point}"
        raise ModelError(f"{cause}; ask for it to one side of that")
    return _roughly(read_off(heights[0], Verdict.NUMERIC))


def _roughly(found: Solution) -> Solution:
    return Solution(Verdict.NUMERIC, lambda count: found.decimal(min(count, DIGITS)))


def _closed(case: Case, general: Prob) -> Derived | None:
    try:
        if not moments.has_closed_form(case.derivation, general):
            return None
        found = case.once(general, lambda derivation: moments.derive(derivation, general))
    except (Unknown, Undefined):
        return None
    return found if found.settled and not case.failing(found) else None


def _limit(case: Case, general: Prob, found: Derived, x: Sym, point: Term) -> Solution | None:
    values, quantity = case.model.values, next(general.slots[0].children())
    at, density = fold(point, values), fold(found.spelt_out, values)
    scope = scope_of(substitute(each, case.numbers) for each in case.derivation.hypotheses).trial()
    sides = [Side(scope, x, at, step) for step in (-STEP, STEP)]
    # A condition such as t != 0 leaves a hole in the formula.
    holes = (fold(found.unfolded(c), values) for c in found.conditions if x.name in c.free)
    if sides[0].piece(whole := t.Array((density, *holes))) == whole:
        return None
    exact = [side.limit(density) for side in sides]
    if None in exact:
        case.needs_values(substitute(general, {x.name: point}))
    limits = [value or side.trend(density) for side, value in zip(sides, exact, strict=True)]
    if None in limits:
        raise ModelError(f"the density of {quantity} has no finite limit at {at}")
    heights = [value for value in limits if value and value != t.ZERO] or [t.ZERO]
    left, right = heights[0], heights[-1]
    if None in exact and decimal(f.absolute(left - right) - left / 10**20, {}, 3) <= 0:
        return read_off(decimal(left, {}, 25), Verdict.NUMERIC)
    if None in exact or not scope.decide(t.equal(left, right)):
        raise ModelError(f"the density of {quantity} jumps at {at}, from {left} to {right}")
    conditions = (*(c for c in found.conditions if x.name not in c.free), *scope.conditions)
    claim = Claim(substitute(general, {x.name: point}), "=", left)
    judgement = Judgement(
        claim, Verdict.PROVED, tuple(map(Style(scope).condition, scope.conditions))
    )
    proof = replace(
        found.proof, steps=(*found.proof.steps, Step(judgement, Reason(reasons.LIMIT), True))
    )
    return by_formula(case, replace(found, term=left, proof=proof, conditions=conditions))
