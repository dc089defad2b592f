"""A document's findings, in order, so that a mistake is reported only where it is made."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from symbayes.errors import ModelError
from symbayes.notes.context.links import Link, Notes
from symbayes.notes.context.models import Stated
from symbayes.notes.context.statements import Statement
from symbayes.notes.findings import Finding
from symbayes.notes.judging.deciding import Outcome, decide, unchecked
from symbayes.notes.judging.doubts import DEFINITION
from symbayes.notes.judging.drafts import MIXED, Draft
from symbayes.notes.limits import OutOfTime, time_limit
from symbayes.notes.page.tokens import Unreadable
from symbayes.notes.reading.letters import is_head
from symbayes.notes.reading.resolve import LIST, Reading
from symbayes.terms.claim import Verdict, weakest
from symbayes.terms.tree import Law, Sym

FAULT = "a fault in symbayes"


class Checker:
    def __init__(self, notes: Notes, seconds: float) -> None:
        self.notes, self.seconds = notes, seconds
        self.mistakes: dict[Statement, int] = {}  # the line of the first in each chain
        self.refuted: Link | None = None  # the latest
        self.choices: Mapping[str, str] = {}  # by which the latest link held, to be tried first
        self.readers: dict[Stated, tuple[Link, Mapping[str, str]]] = {}  # the first to read a law

    def findings(self) -> Iterator[Finding]:
        for link in self.notes.links():
            statement, skipped = link.statement, link.statement.skipped
            outcome = unchecked("skipped by a comment") if skipped else self._bounded(link)
            if outcome.verdict == Verdict.REFUTED:
                self.refuted = link
                self.mistakes.setdefault(statement, link.right.side.line)
            left, right = (
                str(place.term or place.side.source) for place in (link.left, link.right)
            )
            # Of several readings, show the one that was judged; but keep the writer's names.
            if (draft := outcome.draft) and draft.as_read:
                left, right = map(str, draft.as_read)
            yield Finding(
                statement.passage.file,
                link.right.side.line,
                left,
                link.relation,
                right,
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
            if str(trouble) == LIST and isinstance(link.left.term, Sym):
                return unchecked(DEFINITION)
            return unchecked(link.statement.trouble or str(trouble))
        except (RecursionError, MemoryError):
            return unchecked("it is too large")
        except ModelError as error:
            return unchecked(error.cause)
        except Exception as error:  # one claim must not cost the rest of the document
            return unchecked(f"{FAULT}, which is worth reporting: {error!r:.200}")

    def _once(self, link: Link) -> Outcome:
        if link.states and not link.statement.comments.model:
            return unchecked(f"{DEFINITION}: it states the model")
        if (last := self.refuted) and last.right == link.left:
            relation = next((r for r in ("~", "∝") if r in (last.relation, link.relation)), "=")
            undoes = self._outcome(
                replace(link, left=last.left, relation=relation)
            ).verdict.confirmed
            # After a lost constant, a proportion holds with either side.
            if undoes and not (relation == "∝" and self._outcome(link).verdict.confirmed):
                return unchecked(f"it undoes the mistake on line {last.right.side.line}")
        outcome = self._outcome(link)
        if (draft := outcome.draft) and outcome.verdict.confirmed:
            self.choices = draft.choices
            if isinstance(link.right.term, Law) and link.first:
                self.notes.settled[link.statement] = draft.choices
            for source in draft.sources:
                if source in self.mistakes and is_head(link.left.term or draft.left):
                    return unchecked(f"it carries on the mistake on line {self.mistakes[source]}")
            if draft.conventions:
                return self._consistent(link, outcome, draft)
        return outcome

    def _consistent(self, link: Link, outcome: Outcome, draft: Draft) -> Outcome:
        """A law that is stated once has one meaning: Gamma(a, b) has a rate or a scale."""
        for stated in draft.stated:
            earlier, theirs = self.readers.setdefault(stated, (link, draft.conventions))
            topics = {topic for reading in stated.laws for topic in reading.choices}
            if any(theirs.get(k, v) != v for k, v in draft.conventions.items() if k in topics):
                if (again := self._outcome(replace(link, fixed=theirs))).verdict.confirmed:
                    return again
                if not self._outcome(replace(earlier, fixed=draft.conventions)).verdict.confirmed:
                    return unchecked(f"{MIXED}: line {earlier.right.side.line} needs the other")
                self.readers[stated] = link, draft.conventions
        return outcome

    def _outcome(self, link: Link) -> Outcome:
        lefts, rights = (
            sorted(
                place.readings(), key=lambda one: not one.choices.items() <= self.choices.items()
            )
            for place in (link.left, link.right)
        )
        left, right = lefts[0].term, rights[0].term
        if not (isinstance(left, Law) and isinstance(right, Law) and left.family is right.family):
            return decide(link, lefts, rights)
        # Two laws of one family are equal where their parameters are.
        pairs = (pair for pair in zip(left.args, right.args, strict=True) if pair[0] != pair[1])
        parts = [decide(link, [Reading(one)], [Reading(other)]) for one, other in pairs]
        worst = weakest(part.verdict for part in parts)
        found = next((part for part in parts if part.verdict == worst), Outcome(worst, ""))
        return replace(found, draft=None)
