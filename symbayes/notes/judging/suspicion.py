"""Whether a link that fails is a mistake, or was never meant as an identity."""

import re
from collections.abc import Iterator

from symbayes.notes.context import cues
from symbayes.notes.context.definitions import Definition, key, local
from symbayes.notes.context.links import Link
from symbayes.notes.context.statements import Statement
from symbayes.notes.judging.attempts import Attempt
from symbayes.notes.judging.doubts import DEFINITION, Doubt, Level, between, innocent, unless_mended
from symbayes.notes.judging.of_algebra import as_algebra
from symbayes.notes.judging.of_chances import against_laws, against_model, with_values
from symbayes.notes.reading.letters import chances, is_number, letters, nodes, variables
from symbayes.terms import tree as t

RESTATED_WITHIN = 3  # displays


def suspicion(link: Link, attempt: Attempt) -> Doubt:
    """The gravest doubt, and the first of those."""
    return min(_doubts(link, attempt), key=lambda doubt: doubt.level, default=Doubt(Level.FIRM))


def _doubts(link: Link, attempt: Attempt) -> Iterator[Doubt]:
    draft, left, right = attempt.draft, attempt.claim.left, attempt.claim.right
    # f'(x) = ... is no definition where f is defined.
    primed = isinstance(link.left.term, t.Call) and link.left.term.name.endswith("'")
    if link.states or link.names and not (primed and left.has(t.Derivative)):
        yield innocent(DEFINITION)
    elif draft.valued:
        yield from with_values(link, attempt)
    elif attempt.joint:
        yield from against_model(link, attempt)
    else:
        yield from (against_laws if chances(left, right) else as_algebra)(link, attempt)
    for definition in draft.used:
        if definition.statement:
            yield from _resting_on(link, definition, definition.statement)
    stated = draft.doubt, draft.excuse, link.left.side.doubt, link.right.side.doubt
    yield from map(innocent, filter(None, stated))
    yield from map(unless_mended, attempt.guesses)
    symbolic = letters(left, right) - set(variables(left, right))
    if link.relation == "≈" and symbolic and not is_number(right):
        yield innocent("an approximation")
    if isinstance(right, t.Array) and any(number.digits for number in nodes(t.Num, right)):
        yield innocent("its entries may be rounded")
    if cues.NEGATION.search(link.statement.sentence):
        yield innocent("the text may deny it")


def _resting_on(link: Link, definition: Definition, source: Statement) -> Iterator[Doubt]:
    """A definition may have lapsed."""
    reason = f"it does not follow from {definition}, which may not be meant here"
    formulas = between(link, source)
    words = " ".join(formula.gap for formula in formulas or ())
    changed = formulas is None or cues.NUMBER.search(words) or cues.SPECIAL.search(words)
    again = link.first and link.left.term and key(link.left.term) == key(definition.head)
    if not local(definition, link.statement):
        yield innocent(reason)
    elif definition.is_value:
        rivals = link.notes.definitions.near(definition.head, link.statement, value=True)
        differing = any(
            local(one, link.statement) and one.body != definition.body for one in rivals
        )
        if again or changed or differing:
            yield innocent(DEFINITION if again else reason)
    elif again and chances(definition.head):
        far = sum(formula.passage.kind == "display" for formula in formulas or ()) > RESTATED_WITHIN
        if changed or far or definition.body.has(t.Law):
            yield innocent(reason)
        elif not nodes(t.Law, link.right.term or t.ONE):  # naming a kernel's law is no new start
            yield from _restated(link, source, words, reason)
    elif formulas is None or chances(definition.head):
        yield unless_mended(reason)


def _restated(link: Link, source: Statement, words: str, reason: str) -> Iterator[Doubt]:
    """A density is given a second formula: the next step, or that of another example."""
    renamed = source.chain.sides[0].tokens[0].text != link.left.side.tokens[0].text
    if renamed or cues.ANOTHER.search(words) or cues.SUPPOSING.search(words):
        yield innocent(reason)
    elif re.search("[a-z]", cues.THEREFORE.sub("", words)):
        yield unless_mended(reason)
