"""One outcome for a link, from the checker's judgements of all that it may mean."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from symbayes.notes.context.definitions import is_conditional, local
from symbayes.notes.context.links import Link
from symbayes.notes.findings import shown
from symbayes.notes.judging.attempts import Attempt, is_worked, meanings, prepared
from symbayes.notes.judging.doubts import DEFINITION, Doubt, Level
from symbayes.notes.judging.drafts import Draft
from symbayes.notes.judging.failures import Failure, undefined
from symbayes.notes.judging.suspicion import suspicion
from symbayes.notes.limits import OutOfTime
from symbayes.notes.page.tokens import Unreadable
from symbayes.notes.reading.letters import chances, is_head, is_number, letters, nodes, variables
from symbayes.notes.reading.resolve import Reading
from symbayes.proofs.proof import Judgement
from symbayes.terms.claim import Verdict
from symbayes.terms.tree import Bind, Moment, Prob, Sym

MAX_DRAFTS = 600  # of one link
MAX_ATTEMPTS = 64  # of those, put to the checker
MAX_STUDIED = 2  # of those that fail, searched for a narrower counterexample and for a cause


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    reason: str
    draft: Draft | None = None
    counterexample: Mapping[str, Any] | None = None


def unchecked(reason: str) -> Outcome:
    return Outcome(Verdict.UNCHECKED, reason)


def decide(link: Link, lefts: list[Reading], rights: list[Reading]) -> Outcome:
    """Proofs are quick, so each attempt is tried for one before any search is made."""
    if _introduces(link):
        return unchecked(DEFINITION)
    tried: list[tuple[Attempt, Doubt]] = []
    reasons: list[str] = []
    for attempt in _attempts(link, lefts, rights):
        if len(tried) == MAX_ATTEMPTS:
            return unchecked("it can be read in too many ways")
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
            search = draft.valued and is_worked(draft)  # rounding has no proof to wait for
            if not draft.excuse and (judgement := attempt.judged(search)).verdict.confirmed:
                return _confirmed(attempt, judgement)
    if outcome := _searched(link, tried):
        return outcome
    if link.names or link.states or _states_density(link):
        return unchecked(DEFINITION)
    return unchecked(next(filter(None, reasons), "nothing is stated that gives it"))


def _introduces(link: Link) -> bool:
    """Whether it gives a plain name its first meaning."""
    name, near = link.left.term, link.notes.definitions.near
    if not (link.first and isinstance(name, Sym) and link.names) or link.statement.comments.model:
        return False
    known = (*near(name, link.statement), *near(name, link.statement, value=True))
    return all(one.statement and one.statement.place > link.statement.place for one in known)


def _attempts(link: Link, lefts: list[Reading], rights: list[Reading]) -> Iterator[Attempt | str]:
    """Each distinct attempt, or why a draft makes none."""
    seen = set()
    for draft in islice(meanings(link, lefts, rights), MAX_DRAFTS):
        laws = tuple((draft.laws or {}).items())
        if (mark := (draft.sides, draft.relation, draft.variables, draft.valued, laws)) not in seen:
            seen.add(mark)
            try:
                yield prepared(link, draft)
            except Unreadable as trouble:
                yield str(trouble)


def _is_hopeless(attempt: Attempt) -> bool:
    """Whether each side has a letter that the other lacks, or one side is a name that is new."""
    left, right = attempt.claim.left, attempt.claim.right
    if attempt.joint or attempt.draft.valued or chances(left) and chances(right):
        return False
    if attempt.claim.relation == "∝":
        return not letters(*chances(left, right)).isdisjoint(attempt.claim.variables)
    if chances(left, right):
        return not (is_number(left) or is_number(right)) or is_head(left)
    lost, gained = letters(left) - letters(right), letters(right) - letters(left)
    return bool(lost and (gained or is_head(left)) or gained and is_head(right))


def _states_density(link: Link) -> bool:
    """Whether it gives a formula for a density of which no model speaks."""
    left, right = link.left.term, link.right.term
    names = isinstance(left, Prob) or is_conditional(left) and right and is_number(right)
    if not (link.first and names and left and right and not chances(right)):
        return False
    return not link.statement.comments.model and not link.model.laws.keys() >= set(variables(left))


def _searched(link: Link, tried: list[tuple[Attempt, Doubt]]) -> Outcome | None:
    failures: list[Failure] = []
    undecided = ""
    for attempt, doubt in tried:
        # A search through integrals or a model is slow, and is made only to find a mistake.
        idle = not doubt.level and nodes((Prob, Moment, Bind), *attempt.draft.sides)
        if idle or attempt.draft.excuse or any(one.covers(attempt, doubt) for one in failures):
            continue
        judgement = attempt.judged()
        if judgement.verdict.confirmed:
            return _confirmed(attempt, judgement)
        if doubt.level and judgement.verdict == Verdict.REFUTED:
            failures.append(Failure(attempt, judgement.counterexample, doubt))
        elif doubt.level and (example := undefined(attempt)):
            unsure = Doubt(min(doubt.level, Level.MENDED), judgement.reason)
            failures.append(Failure(attempt, example, unsure))
        elif doubt.level:
            undecided = undecided or judgement.reason
    if undecided or not failures:
        return unchecked(undecided) if undecided else None
    for attempt, _ in tried:
        if attempt.draft.excuse and attempt.judged().verdict.confirmed:
            return unchecked("; ".join((attempt.draft.excuse, *attempt.draft.notes)))
    return _refuted(link, sorted(failures, key=lambda failure: -failure.doubt.level))


def _confirmed(attempt: Attempt, judgement: Judgement) -> Outcome:
    parts = ["the sides agree numerically, or to the digits shown"] * (
        judgement.verdict == Verdict.NUMERIC
    )
    if reading := attempt.draft.reading:
        parts.append(f"with {reading}")
    if conditions := dict.fromkeys((*attempt.hypotheses, *judgement.conditions)):
        parts.append("where " + ", ".join(map(str, conditions)))
    return Outcome(judgement.verdict, "; ".join(parts), attempt.draft)


def _refuted(link: Link, failures: list[Failure]) -> Outcome:
    """Every reading fails. The narrowest domain may still excuse the link."""
    for place, failure in enumerate(failures):
        narrowed = failure.narrowed(search=place < MAX_STUDIED)
        if isinstance(narrowed, str):
            return unchecked(f"it holds only where {narrowed}; an assume comment can say so")
        failures[place] = narrowed
    failure, cause = failures[0], ""
    with suppress(OutOfTime):  # the cause is not worth the verdict
        caused = ((one, found) for one in failures[:MAX_STUDIED] if (found := one.cause(link)))
        failure, cause = next(caused, (failure, cause))
    if not cause and failure.doubt.level < Level.FIRM:
        return unchecked(failure.doubt.reason)
    draft = failure.attempt.draft
    cause = cause or f"the sides {'are not proportional' if draft.relation == '∝' else 'differ'}"
    reason = f"{cause} (with {draft.reading})" if draft.reading else cause
    return Outcome(Verdict.REFUTED, reason, draft, shown(failure.example))
