"""Why a link with probabilities may fail without being a mistake."""

from collections.abc import Iterator

from symbayes.notes.context import cues
from symbayes.notes.context.links import Link, is_parameter
from symbayes.notes.context.models import Stated
from symbayes.notes.judging.attempts import Attempt
from symbayes.notes.judging.doubts import (
    Doubt,
    between,
    innocent,
    listed,
    special_case,
    unless_mended,
)
from symbayes.notes.reading.letters import (
    chances,
    is_head,
    is_number,
    letters,
    nodes,
    outside_chances,
    variables,
)
from symbayes.notes.reading.names import root
from symbayes.terms import tree as t
from symbayes.terms.tree import Term

NO_LAW = "it is not a law of probability, and no stated model gives it"
OTHER_MODEL = "it does not follow from the stated model, which may not be meant here"
# Naming these in the prose need not start another model: posteriors and predictives have them.
RESULTS = frozenset(("Beta", "Gamma", "Normal", "BetaBinomial"))
COINS = frozenset(("Bernoulli", "Binomial"))
LONGEST_NAME = 7  # of a letter; a longer one is a description


def against_laws(link: Link, attempt: Attempt) -> Iterator[Doubt]:
    """Only a link that brings in nothing new can be wrong for every joint distribution."""
    sides = left, right = attempt.claim.left, attempt.claim.right
    names = set(variables(*sides))
    if not all(map(chances, sides)) or attempt.draft.used and not chances(link.left.term or t.ONE):
        yield innocent(NO_LAW)
    elif any(" " in name or len(root(name)) > LONGEST_NAME for name in names):
        yield innocent("its events are described in words")
    elif is_head(left) and is_head(right) and attempt.claim.relation == "=":
        yield innocent(NO_LAW)
    elif nodes(t.Moment, *sides):
        plain = all(getattr(c, "kind", "P") != "P" and not c.given for c in chances(*sides))
        if not plain or len(names) > 1 or not letters(*sides) <= set("abc"):
            yield innocent(NO_LAW)
    else:
        yield from _of_probabilities(link, left, right)


def _of_probabilities(link: Link, left: Term, right: Term) -> Iterator[Doubt]:
    priors = variables(*(chance for chance in chances(right) if not chance.given))
    unknown = (name for name in variables(left) if is_parameter(name) or name[0] in "HM")
    flat = link.statement.section.has(cues.FLAT) and not any(map(is_parameter, priors))
    if flat and any(name not in priors for name in unknown):
        yield innocent("it may hold for a flat prior")
    ours, theirs = (
        {token.kind for token in place.side.tokens} for place in (link.left, link.right)
    )
    if "OR" in ours | theirs and not theirs & {"AND", "COMMA"}:
        yield innocent("it may hold for events that exclude each other")
    before, after = (
        {s for s in nodes(t.Rel, side) if s.free <= side.free} for side in (left, right)
    )
    new = after - before
    # The law of total probability brings in one event, with its complement.
    split = len(new) == 1 and all(slot.right == t.ONE for slot in new) and right.has(t.Neg)
    supposed = cues.SUPPOSING.search(link.statement.sentence) and is_head(right)
    others = letters(outside_chances(left)) != letters(outside_chances(right))
    if before - after or new and not split or supposed or others:
        yield innocent(NO_LAW)


def with_values(link: Link, attempt: Attempt) -> Iterator[Doubt]:
    """Only a worked result, in which the declared values leave no letter, is held to them."""
    declared, left, right = link.statement.comments.model, attempt.claim.left, attempt.claim.right
    assert declared
    factors = (variable.factor for variable in declared.joint.ancestors(variables(left, right)))
    hidden = {variable.name for variable in declared.unknowns} if attempt.joint else set()
    unknown = letters(left, *factors) - declared.values.keys() - hidden
    if unknown or letters(right) or chances(left, right) and not attempt.joint:
        yield innocent("it does not follow from the model's values")


def against_model(link: Link, attempt: Attempt) -> Iterator[Doubt]:
    """The link must speak in the model's own letters, or it is about another model."""
    assert attempt.joint
    draft, model, sides = attempt.draft, attempt.joint, (attempt.claim.left, attempt.claim.right)
    found, formula = chances(*sides), t.Array(tuple(map(outside_chances, sides)))
    given = set(variables(*(slot for chance in found for slot in chance.given)))
    own = letters(*(variable.factor for variable in model.ancestors(variables(*sides))), *found)
    if foreign := letters(formula) - own:
        yield innocent(f"the stated model has no {listed(foreign)}")
    laws = t.Array(tuple((draft.laws or {}).values()))
    lost = own - letters(formula) - (model.variables.keys() - given) - {"i"}
    if not draft.stated:  # a comment declares it, so only values can be in doubt
        lost -= model.variables.keys()
        if lost and (len(found) == 1 or letters(formula)):
            yield from (
                one for one in special_case(link, lost, laws, formula) if "values" in one.reason
            )
        return
    if not letters(formula) and len(found) > 1:
        yield innocent(OTHER_MODEL)
    subjects = [name for name in variables(*sides) if name not in given] or variables(*sides)
    above = [s for s in draft.stated if s in link.model.ancestry(subjects, given)] or [
        *draft.stated
    ]
    priors = [s for s in above if not s.parents & (model.variables.keys() - given)] or above
    constants = letters(*(model.variables[s.name].law for s in priors)) - model.variables.keys()
    if constants and not constants & letters(formula):
        yield innocent("it may be a special case of the stated model")
    data = [s for s in draft.stated if s.name in given and s.parents & {one.name for one in above}]
    families = {law.family.name for law in nodes(t.Law, formula, laws)}
    yield from _lapsed(link, above + data, families, formula, bool(constants))
    if lost:
        yield from special_case(link, lost, laws, formula)
        if any(s.statement.section is not link.statement.section for s in above + data):
            yield unless_mended(OTHER_MODEL)


def _lapsed(
    link: Link, needed: list[Stated], families: set[str], formula: Term, lettered: bool
) -> Iterator[Doubt]:
    """Whether the text may have moved on. Shared letters tie a link to a `lettered` model."""
    first = min((stated.statement for stated in needed), key=lambda statement: statement.place)
    named = {name for name, place in link.model.mentions.items() if place > first.place + 1}
    if named - families - RESULTS - (COINS if families & COINS else set()):
        yield innocent(OTHER_MODEL)
    place, names = link.statement.place, {stated.name for stated in needed}
    following = link.notes.models[place + 1 : place + 3]
    if any(
        model.laws.get(name) is not link.model.laws.get(name)
        for model in following
        for name in names
    ):
        yield unless_mended(OTHER_MODEL)  # its own prior may come just after it
    if lettered:
        return
    formulas = between(link, first)
    if formulas is None or first.section is not link.statement.section:
        yield innocent(OTHER_MODEL)
    elif is_number(formula):
        # With no bar, a number may be meant of the posterior.
        updated = (
            any(s.name in link.model.posteriors and not s.given for s in needed) and not needed[1:]
        )
        if updated or any(cues.NUMBER.search(formula.gap) for formula in formulas[1:]):
            yield innocent(OTHER_MODEL)
