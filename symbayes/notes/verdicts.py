"""One verdict for a link, from the checker's judgements of all that it may mean."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from symbayes.errors import ModelError
from symbayes.notes import conventions
from symbayes.notes.attempts import Attempt, meanings, prepared
from symbayes.notes.drafts import Draft
from symbayes.notes.findings import Finding, shown
from symbayes.notes.letters import chances, is_head, is_number, letters, nodes, variables
from symbayes.notes.limits import OutOfTime, time_limit
from symbayes.notes.links import Link, Notes
from symbayes.notes.mends import mend
from symbayes.notes.resolve import LIST, Reading
from symbayes.notes.statements import Statement
from symbayes.notes.suspicion import Level, Suspicion, none, suspicion
from symbayes.notes.tokens import Unreadable
from symbayes.notes.definitions import local
from symbayes.numeric.counterexamples import Counterexample
from symbayes.numeric.points import witness
from symbayes.numeric.precise import decimal
from symbayes.proofs.judge import judge
from symbayes.proofs.proof import Judgement
from symbayes.terms.claim import Claim, Verdict, weakest
from symbayes.terms.tree import Bind, Law, Moment, Prob, Sym, Term

MAX_DRAFTS = 200  # of one link
MAX_ATTEMPTS = 24  # of those, put to the checker
MAX_MENDED = 2  # of those, searched for the cause of a failure
DEFINITION = "a definition"
FAULT = "a fault in symbayes"


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    reason: str
    sides: tuple[Term, Term] | None = None
    counterexample: Mapping[str, Any] | None = None


def unchecked(reason: str) -> Outcome:
    return Outcome(Verdict.UNCHECKED, reason)


@dataclass(frozen=True)
class Failure:
    attempt: Attempt
    judgement: Judgement
    suspicion: Suspicion


class Checker:
    """Checks a document's links in order, so that a mistake is reported only where it is made."""

    def __init__(self, notes: Notes, seconds: float) -> None:
        self.notes, self.seconds = notes, seconds
        self.mistakes: dict[Statement, int] = {}  # the line of the first in each chain
        self.refuted: Link | None = None  # the latest
        self.choices: Mapping[str, str] = {}  # by which the latest link held, to be tried first

    def findings(self) -> Iterator[Finding]:
        for link in self.notes.links():
            statement, skipped = link.statement, link.statement.skipped
            outcome = unchecked("skipped by a comment") if skipped else self._bounded(link)
            if outcome.verdict == Verdict.REFUTED:
                self.refuted = link
                self.mistakes.setdefault(statement, link.right.side.line)
            places = link.left, link.right
            sides = outcome.sides or [place.term or place.side.source for place in places]
            yield Finding(
                statement.passage.file,
                link.right.side.line,
                str(sides[0]),
                link.relation,
                str(sides[1]),
                outcome.verdict,
                outcome.reason,
                outcome.counterexample,
                chain=link.head.side.line,
                claims=not skipped and not outcome.reason.startswith(DEFINITION),
            )

    def _bounded(self, link: Link) -> Outcome:
        try:
            with time_limit(self.seconds):
                return self._once(link)
        except (Unreadable, OutOfTime) as trouble:
            return unchecked(link.statement.trouble or str(trouble))
        except (RecursionError, MemoryError):
            return unchecked("it is too large")
        except ModelError as error:
            return unchecked(error.cause)
        except Exception as error:  # one claim must not cost the rest of the document
            __import__("os").environ.get("NRAISE") and print("FAULT", link.right.side.line, __import__("traceback").format_exc().strip().split("\n")[-4:][0].strip(), repr(error))
            return unchecked(f"{FAULT}, which is worth reporting: {error!r:.200}")

    def _once(self, link: Link) -> Outcome:
        if link.states:
            return unchecked(f"{DEFINITION}: it states the model")
        last = self.refuted
        if last and last.right == link.left:
            relation = next((r for r in ("~", "∝") if r in (last.relation, link.relation)), "=")
            past = replace(link, left=last.left, relation=relation)
            if self._link(past).verdict.confirmed and not (relation == "∝" and self._link(link).verdict.confirmed):
                return unchecked(f"it undoes the mistake on line {last.right.side.line}")
        return self._link(link)

    def _link(self, link: Link) -> Outcome:
        try:
            lefts, rights = link.left.readings(), link.right.readings()
        except Unreadable as trouble:
            if str(trouble) == LIST and isinstance(link.left.term, Sym):
                return unchecked(DEFINITION)
            raise
        lefts = sorted(lefts, key=lambda one: not one.choices.items() <= self.choices.items())
        left, right = lefts[0].term, rights[0].term
        if not (isinstance(left, Law) and isinstance(right, Law) and left.family is right.family):
            return self._decide(link, lefts, rights)
        # Two laws of one family are equal where their parameters are.
        pairs = zip(left.args, right.args, strict=True)
        parts = [self._decide(link, [Reading(one)], [Reading(other)]) for one, other in pairs if one != other]
        worst = weakest(part.verdict for part in parts)
        found = next((part for part in parts if part.verdict == worst), Outcome(worst, ""))
        return replace(found, sides=(left, right))

    def _attempts(self, link: Link, lefts: list[Reading], rights: list[Reading]) -> Iterator[Attempt | str]:
        """Each distinct attempt, or why a draft makes none."""
        seen: set[Any] = set()
        for draft in islice(meanings(link, lefts, rights), MAX_DRAFTS):
            mark = draft.left, draft.relation, draft.right, draft.variables, *(draft.laws or {}).items()
            if mark not in seen:
                seen.add(mark)
                try:
                    yield prepared(link, draft)
                except Unreadable as trouble:
                    yield str(trouble)

    def _decide(self, link: Link, lefts: list[Reading], rights: list[Reading]) -> Outcome:
        """Proofs are quick, so each attempt is tried for one before any search is made."""
        tried: list[tuple[Attempt, Suspicion]] = []
        reasons: list[str] = []
        for attempt in islice(self._attempts(link, lefts, rights), MAX_ATTEMPTS):
            if isinstance(attempt, str):
                reasons.append(attempt)
                continue
            draft, doubt = attempt.draft, suspicion(link, attempt)
            if draft.used and is_head(link.left.term or draft.left) and draft.left == draft.right:
                return unchecked(f"{DEFINITION}: it repeats {draft.used[0]}")
            if not draft.excuse and all(local(one, link.statement) for one in draft.used):
                reasons.append(doubt.reason)
            if doubt.level or not _is_hopeless(attempt):
                tried.append((attempt, doubt))
                if not draft.excuse and (judgement := _judged(attempt, search=False)).verdict.confirmed:
                    return self._holding(link, attempt, judgement)
        if outcome := self._search(link, tried):
            return outcome
        if link.names or _states_density(link):
            return unchecked(DEFINITION)
        return unchecked(next(filter(None, reasons), "nothing is stated that gives it"))

    def _search(self, link: Link, tried: list[tuple[Attempt, Suspicion]]) -> Outcome | None:
        failures: list[Failure] = []
        undecided = ""
        for attempt, doubt in tried:
            # A search through integrals or a model is slow, and is made only for a mistake.
            if attempt.draft.excuse or not doubt.level and nodes((Prob, Moment, Bind), *attempt.draft.sides):
                continue
            judgement = _judged(attempt)
            if judgement.verdict.confirmed:
                return self._holding(link, attempt, judgement)
            if doubt.level and judgement.verdict == Verdict.REFUTED:
                failures.append(Failure(attempt, judgement, doubt))
            elif doubt.level and (example := _undefined(attempt)):
                doubt = Suspicion(min(doubt.level, Level.MENDED), judgement.reason)
                failures.append(Failure(attempt, replace(judgement, counterexample=example), doubt))
            elif doubt.level:
                undecided = undecided or judgement.reason
        if undecided or not failures:
            return unchecked(undecided) if undecided else None
        for attempt, _ in tried:
            if attempt.draft.excuse and _judged(attempt).verdict.confirmed:
                return unchecked("; ".join((attempt.draft.excuse, *attempt.draft.notes)))
        return self._failing(link, failures)

    def _holding(self, link: Link, attempt: Attempt, judgement: Judgement) -> Outcome:
        draft = attempt.draft
        for source in (one.statement for one in (*draft.used, *draft.stated)):
            if source in self.mistakes and is_head(link.left.term or draft.left):
                return unchecked(f"it carries on the mistake on line {self.mistakes[source]}")
        self.choices = draft.choices
        return Outcome(judgement.verdict, _grounds(attempt, judgement), _as_read(link, draft))

    def _failing(self, link: Link, failures: list[Failure]) -> Outcome:
        """Every reading fails. The narrowest domain may still excuse the link."""
        narrowed = []
        for failure in failures:
            attempt, judgement = failure.attempt, failure.judgement
            sides = attempt.claim.left, attempt.claim.right
            if extra := conventions.all_positive(sides, attempt.hypotheses, attempt.settled):
                again = _judged(replace(attempt, hypotheses=(*attempt.hypotheses, *extra)))
                if again.verdict.confirmed:
                    where = ", ".join(map(str, extra))
                    return unchecked(f"it holds where {where}, but not everywhere; an assume comment can say so")
                judgement = again if again.verdict == Verdict.REFUTED else judgement
            narrowed.append(replace(failure, judgement=judgement))
        narrowed.sort(key=lambda failure: -failure.suspicion.level)
        for failure in narrowed[:MAX_MENDED]:
            if cause := _cause(link, failure):
                return _refutation(link, failure, cause)
        if narrowed[0].suspicion.level == Level.FIRM:
            return _refutation(link, narrowed[0], "")
        return unchecked(narrowed[0].suspicion.reason)


def _states_density(link: Link) -> bool:
    """Whether it gives a formula for a density of which no model speaks."""
    left, right = link.left.term, link.right.term
    if not (link.first and isinstance(left, Prob) and right and not chances(right)):
        return False
    return not link.statement.comments.model and not link.model.laws.keys() >= set(variables(left))


def _undefined(attempt: Attempt) -> Counterexample | None:
    """A point at which the left side has a value, if the right side has one nowhere."""
    left, right = attempt.claim.left, attempt.claim.right
    if attempt.claim.relation != "=" or chances(left, right) or nodes(Bind, right):
        return None
    point = witness(attempt.hypotheses) or {}
    if not letters(left, right) <= point.keys() or judge(Claim(right, "=", right), attempt.hypotheses).verdict.confirmed:
        return None
    return Counterexample({name: point[name] for name in sorted(letters(left, right))}, decimal(left, point, 8), None)


def _is_hopeless(attempt: Attempt) -> bool:
    """Whether each side has a letter that the other lacks, or one side is a name that is new."""
    left, right = attempt.claim.left, attempt.claim.right
    if attempt.joint or chances(left) and chances(right):
        return False
    if attempt.claim.relation == "∝":
        return not letters(*chances(left, right)).isdisjoint(attempt.claim.variables)
    if chances(left, right):
        return not (is_number(left) or is_number(right)) or is_head(left)
    ours, theirs = letters(left), letters(right)
    lone = any(is_head(side) and letters(side) - other for side, other in ((left, theirs), (right, ours)))
    return bool(lone or ours - theirs and theirs - ours)


def _judged(attempt: Attempt, search: bool = True) -> Judgement:
    return judge(attempt.claim, attempt.hypotheses, attempt.joint, search)


def _as_read(link: Link, draft: Draft) -> tuple[Term, Term] | None:
    return None if draft.used or chances(*draft.sides) else draft.sides


def _reading(attempt: Attempt) -> list[str]:
    return [*attempt.draft.notes, *map(str, attempt.draft.used)]


def _grounds(attempt: Attempt, judgement: Judgement) -> str:
    parts = [judgement.reason] if judgement.reason.startswith("the sides agree") else []
    if reading := _reading(attempt):
        parts.append("with " + "; ".join(reading))
    if conditions := dict.fromkeys((*attempt.hypotheses, *judgement.conditions)):
        parts.append("where " + ", ".join(map(str, conditions)))
    return "; ".join(parts)


def _cause(link: Link, failure: Failure) -> str:
    attempt, judgement = failure.attempt, failure.judgement
    claim, example = attempt.claim, judgement.counterexample
    if not letters(claim.left, claim.right):
        return ""

    def holds(changed: Claim) -> bool:
        return _judged(replace(attempt, claim=changed), search=failure.suspicion.level < Level.FIRM).verdict.confirmed

    density = link.head.term and is_head(link.head.term) and link.variables
    names = link.variables[0] if density and set(link.variables[0]) <= letters(claim.right) else ()
    only_letters = failure.suspicion.level == Level.LETTER
    return mend(claim, attempt.hypotheses, example, holds, names, only_letters)


def _refutation(link: Link, failure: Failure, cause: str) -> Outcome:
    attempt, judgement = failure.attempt, failure.judgement
    example = shown(judgement.counterexample)
    reason = cause or ("the sides are not proportional" if attempt.claim.relation == "∝" else "the sides differ")
    if reading := _reading(attempt):
        reason += f" (with {'; '.join(reading)})"
    return Outcome(Verdict.REFUTED, reason, _as_read(link, attempt.draft), example)
