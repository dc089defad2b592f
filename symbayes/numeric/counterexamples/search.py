"""Testing a claim at many admissible points, and reporting the simplest one at which it fails."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, product
from random import Random
from typing import Any

from flint import ctx, fmpq

from symbayes.numeric.calculus import needs_calculus
from symbayes.numeric.calculus.landmarks import own_features
from symbayes.numeric.counterexamples.limits import Limits
from symbayes.numeric.counterexamples.reports import Counterexample, reported
from symbayes.numeric.counterexamples.rounding import Rounding
from symbayes.numeric.counterexamples.trials import COARSE, FINE, Outcome, Trial, trial
from symbayes.numeric.points import moods
from symbayes.numeric.points.drawing import Point, Points, witness
from symbayes.numeric.points.hypotheses import Atom, Usage, atoms, names, nodes
from symbayes.terms import numbers
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim, Verdict
from symbayes.terms.numbers import TooLarge
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Term
from symbayes.terms.valuation import Budget

STEPS = 500_000
ENOUGH, ENOUGH_INTEGRALS = 12, 5
BEYOND, BEYOND_INTEGRALS = 60, 10  # the most points that follow written numbers
EVIDENCE = (Outcome.AGREES, Outcome.VANISHES)


@dataclass(frozen=True)
class Comparison:
    """`partial`: the hypotheses also allow points at which a side is undefined."""

    verdict: Verdict
    counterexample: Counterexample | None = None
    reason: str = ""
    partial: bool = False


def _unchecked(reason: str) -> Comparison:
    return Comparison(Verdict.UNCHECKED, reason=reason)


def compare(claim: Claim, hypotheses: Iterable[Term] = ()) -> Comparison:
    """`numeric`, `refuted` or `unchecked`; the same on every run.

    Sizes of arrays are taken to be counts, and the limits of sums to be whole and in order.
    """
    if claim.relation == "~":
        return _unchecked("a law is compared through its density")
    if claim.relation == "∝" and not claim.variables:
        return _unchecked("it is not known in which variables the sides are proportional")
    limits = Limits()
    claim = replace(claim, left=limits(claim.left), right=limits(claim.right))
    bearing, others = _bearing(claim, [a.closed for h in hypotheses for a in atoms(h)])
    if witness(map(Limits(), others)) is None:
        return _unchecked("no point was found at which the hypotheses hold")
    stated = list(map(limits, bearing))
    search = _Search(claim, stated)
    try:
        with ctx.workprec(128):
            found = search.run()
            if found.verdict == Verdict.NUMERIC and search.fails_backwards():
                return _unchecked("it fails where a range runs backwards; say how its ends lie")
    except TooLarge as error:
        return _unchecked(error.cause)
    if found.verdict == Verdict.REFUTED and not limits.decisive:
        return _unchecked("it depends on limits that are not stated")
    return found


def _bearing(claim: Claim, hypotheses: list[Term]) -> tuple[list[Term], list[Term]]:
    """The hypotheses that are linked to the claim through their symbols, and the others."""
    linked, size = names(claim.left) | names(claim.right), -1
    while size < len(linked):
        size = len(linked)
        linked = linked.union(*(names(h) for h in hypotheses if names(h) & linked))
    return [h for h in hypotheses if names(h) & linked], [
        h for h in hypotheses if not names(h) & linked
    ]


def _supports(term: Term) -> Iterator[Term]:
    """Conditions under which its indicators and densities are not 0."""
    for node, above in nodes(term):
        match node:
            case t.Call("indicator", tests):
                pass
            case t.Density(t.Law(family, args), point):
                tests = *family.conditions(args), *family.support(args, point)
            case _:
                continue
        for test in tests:
            used = tuple(binder for binder in above if binder.var.name in test.free)
            if all(binder.kind == "product" for binder in used):
                yield Atom(test, used).closed


def _thresholds(term: Term) -> Iterator[Any]:
    """The numbers at which a sum or an integral may change its form, as its limits pass them."""
    for node, above in nodes(term):
        if isinstance(node, t.Pow) and node.exponent.free:
            # A negative base has the power 2*a at a = 1/2, which chance would seldom try.
            times = (n.value for n in node.exponent.walk() if isinstance(n, t.Num) and n.value > 1)
            yield from (fmpq(x.denominator, x.numerator) for x in times)
        if isinstance(node, t.Bind) and node.kind != "integral":
            parts = [node.domain]
        elif isinstance(node, t.Call) and node.name == "floor":
            parts = [node]
        else:
            parts = [part for kind, part in own_features(node) if kind != "peak"]
        written = (n.value for part in parts for n in part.walk() if isinstance(n, t.Num))
        # Ordinary points pass small numbers, but seldom meet one.
        meets = above and isinstance(node, t.Rel) and node.op in ("==", "!=")
        if above or isinstance(node, t.Bind):
            yield from (fmpq(x.numerator, x.denominator) for x in written if meets or x > 3)


class _Search:
    def __init__(self, claim: Claim, hypotheses: list[Term]) -> None:
        self.claim, self.hypotheses = claim, hypotheses
        self.rng, self.budget = Random(0), Budget(STEPS)
        self.points = Points(hypotheses, (claim.left, claim.right))
        self.sides = [substitute(s, self.points.definitions) for s in (claim.left, claim.right)]
        self.used = sorted(names(self.sides[0]) | names(self.sides[1]))
        self.varying = [name for name in claim.variables if name in self.points.unknowns]
        self.hard = any(map(needs_calculus, self.sides))
        self.supports = list(dict.fromkeys(c for side in self.sides for c in _supports(side)))
        self.tally: Counter[Outcome] = Counter()
        self.latest: dict[Outcome, Trial] = {}
        self.seen: set[str] = set()
        self.good: list[Point] = []
        self.repeats = 0

    def run(self) -> Comparison:
        if defined := set(self.claim.variables) & self.points.definitions.keys():
            return _unchecked(f"{min(defined)} is defined, so it cannot vary on its own")
        for point in self._candidates():
            found = self._try(point)
            self.budget.spend(0)
            if found and found.outcome == Outcome.FAILS:
                return self._refutation(found)
        verdict = self._verdict()
        if verdict.verdict == Verdict.NUMERIC and (found := self._fails_beyond()):
            return self._refutation(found)
        return verdict

    def _fails_beyond(self) -> Trial | None:
        """A failure at or just past a number that is written in a condition or a limit.

        Counts are otherwise kept small. Such points may be dear, so they have their own budget.
        """
        written = sorted({x for side in self.sides for x in _thresholds(side)}, key=abs)
        movable = [name for name in self.used if not name.endswith("()")]
        movable = [name for name in movable if not self.points.unknowns[name].sizes]
        groups = [[name] for name in movable] + [movable] * (len(movable) > 1)
        values = dict.fromkeys(y for x in written for y in (x, x + 1, x + 2, 2 * x + 1, -x - 1))
        tries = islice(product(values, groups), BEYOND_INTEGRALS if self.hard else BEYOND)
        budget, self.budget = self.budget, Budget(STEPS)
        with suppress(TooLarge):
            for value, group in tries if self.good else ():
                keep = self.rng.choice(self.good) | dict.fromkeys(group, value)
                point = self.points.draw(self.rng, "positive", keep)
                found = self._try(point) if point and point[group[0]] == value else None
                if found and found.outcome == Outcome.FAILS:
                    return found
        self.budget = budget
        return None

    def fails_backwards(self) -> bool:
        """Whether it fails where the hypotheses allow the limits of a sum to be out of order.

        Limits of which they say nothing at all are taken to be in order.
        """
        mentioned = t.Array(tuple(self.hypotheses)).free
        for order in (order for order in Usage(self.sides).orders if order.free & mentioned):
            points = Points(
                [*self.hypotheses, order.left < order.right], self.sides, in_order=False
            )
            with suppress(TooLarge):
                for mood in ("negative", "whole", "any", "signed", "negative", "whole"):
                    point = points.draw(self.rng, mood)
                    if point and self._trial(self._partnered(point, mood)).outcome == Outcome.FAILS:
                        return True
        return False

    def _candidates(self) -> Iterator[Point | None]:
        """Ordinary points first; then, from those, each symbol in turn is taken to extremes."""
        rng, draw = self.rng, self.points.draw
        enough = ENOUGH_INTEGRALS if self.hard else ENOUGH
        inside = self.supports and Points([*self.hypotheses, *self.supports], self.sides)
        for attempt in range(150):
            mood = moods.USUAL[attempt % len(moods.USUAL)]
            if inside and attempt % 3 != 2:
                with suppress(TooLarge):
                    if (wished := inside.draw(rng, mood)) is not None:
                        yield draw(rng, mood, wished)
                        continue
            yield draw(rng, mood)
            agreed = self.tally[Outcome.AGREES] + self.tally[Outcome.VANISHES] * (not inside)
            if agreed >= enough or not self.points.unknowns or self.repeats > 40:
                break
            if attempt > 60 and not self.tally:
                break
        for name in self.used if self.good else ():
            for mood in self._extremes(name):
                base = rng.choice(self.good)
                yield draw(rng, mood, {key: value for key, value in base.items() if key != name})
        scattered = 2 * ["low", "high", "negative", "any"] + 24 * ["signed"]
        for mood in () if self.hard or not self.good else scattered:
            yield draw(rng, mood)

    def _extremes(self, name: str) -> list[str]:
        if name.endswith("()"):
            return ["negative", "negative"]
        hints = sum(clue.kind == "hint" for clue in self.points.unknowns[name].clues)
        if self.hard:
            return ["negative", "low", "high", "unit", *["hint"] * min(hints, 2)]
        return [*(mood for mood in moods.EXTREME if mood != "hint"), *["hint"] * min(4 * hints, 10)]

    def _try(self, point: Point | None) -> Trial | None:
        if point is None:
            return None
        if (key := repr([point[name] for name in self.used])) in self.seen:
            self.repeats += 1
            return None
        self.seen.add(key)
        points = self._partnered(point, self.rng.choice(moods.USUAL))
        found = self._trial(points)
        if found.outcome == Outcome.AGREES and self.hard and not self.tally[Outcome.AGREES]:
            found = trial(self.claim, points, FINE, self.budget)
        if found.outcome == Outcome.AGREES and self.varying and len(points) == 1:
            found = replace(found, outcome=Outcome.UNDEFINED, cause="no second point was found")
        self.tally[found.outcome] += 1
        self.latest.setdefault(found.outcome, found)
        if found.outcome == Outcome.AGREES or found.outcome in EVIDENCE and not self.supports:
            self.good.append(point)
        return found

    def _trial(self, points: tuple[Point, ...]) -> Trial:
        found = trial(self.claim, points, COARSE if self.hard else FINE, self.budget)
        if self.hard and found.outcome == Outcome.FAILS:  # the error of an integral is an estimate
            return trial(self.claim, points, 2 * COARSE, self.budget)
        return found

    def _partnered(self, point: Point, mood: str) -> tuple[Point, ...]:
        """For a proportion, also a point that differs in the variables alone."""
        fixed = {name: value for name, value in point.items() if name not in self.varying}
        for attempt in range(6 if self.varying else 0):
            other = self.points.draw(self.rng, mood, fixed, strictly=True)
            if other and any(repr(other[name]) != repr(point[name]) for name in self.varying):
                return point, other
            mood = mood if mood == "simple" else moods.USUAL[attempt % len(moods.USUAL)]
        return (point,)

    def _verdict(self) -> Comparison:
        tally, latest = self.tally, self.latest
        if not tally:
            return _unchecked("no point was found at which the hypotheses hold")
        agreed = tally[Outcome.AGREES] + tally[Outcome.VANISHES]
        if diverging := latest.get(Outcome.DIVERGES):
            example = self._counterexample(diverging)
            if not agreed and not tally[Outcome.UNKNOWN] and self.claim.relation == "=":
                return Comparison(Verdict.REFUTED, example, diverging.cause)
            return _unchecked(str(example))
        guessed = any(unknown.leaning == "integer" for unknown in self.points.unknowns.values())
        exhausted = self.repeats > 40 and not guessed or not self.points.unknowns
        needed = 1 if exhausted else ENOUGH_INTEGRALS if self.hard else ENOUGH
        if 3 * tally[Outcome.UNKNOWN] > agreed:
            return _unchecked(latest[Outcome.UNKNOWN].cause)
        if agreed < needed:
            why = f": {latest[Outcome.UNDEFINED].cause}" if Outcome.UNDEFINED in latest else ""
            return _unchecked(f"too few points were found at which both sides are defined{why}")
        if self.supports and tally[Outcome.AGREES] < min(needed, 4) and t.ZERO not in self.sides:
            return _unchecked("both sides are 0 at nearly all the points that were tried")
        if not self.points.fair:
            return _unchecked("an equation among the hypotheses could not be solved")
        reason = f"the sides agree at {agreed} points" if agreed > 1 else "the sides agree"
        return Comparison(Verdict.NUMERIC, None, reason, Outcome.UNDEFINED in tally)

    def _refutation(self, found: Trial) -> Comparison:
        if self.claim.relation in ("=", "≈") and (excuse := self._rounding(found)):
            return excuse
        with suppress(TooLarge):
            for simpler in self._simpler(found):
                found = simpler
        return Comparison(Verdict.REFUTED, self._counterexample(found), found.cause)

    def _simpler(self, found: Trial) -> Iterator[Trial]:
        """Failures at ever simpler points: a fresh one, or else one symbol at a time."""

        def failure(point: Point | None) -> Trial | None:
            again = point and self._trial(self._partnered(point, "simple"))
            return again if again and again.outcome == Outcome.FAILS else None

        for _ in range(0 if not self.used else 3 if self.hard else 10):
            if simple := failure(self.points.draw(self.rng, "simple")):
                yield (found := simple)
                break
        for name in self.used:
            for value in self._plainer(found.points[0][name]):
                keep = found.points[0] | {name: value}
                point = self.points.draw(self.rng, "simple", keep)
                if point and point[name] is value and (simple := failure(point)):
                    yield (found := simple)
                    break

    def _plainer(self, value: Any) -> list[Any]:
        if not numbers.exact(value) or value in moods.SIMPLE[: 12 if self.hard else 5]:
            return []
        near = numbers.floor(value), numbers.floor(value) + 1
        options = [option for option in (*moods.SIMPLE[:6], *near) if option != value]
        return options[:2] if self.hard else options

    def _rounding(self, failure: Trial) -> Comparison | None:
        points = [failure.points[0]]
        if not Rounding(self.claim, points, self.budget).excuse(bool(self.used)):
            return None
        with suppress(TooLarge):
            more = (self.points.draw(self.rng, mood) for mood in moods.USUAL * 3 * bool(self.used))
            points += filter(None, more)
        excuse = Rounding(self.claim, points, self.budget).excuse(bool(self.used))
        return Comparison(excuse[0], reason=excuse[1]) if excuse else None

    def _counterexample(self, found: Trial) -> Counterexample:
        return reported(found, [*self.used, *sorted(self.claim.left.free | self.claim.right.free)])
