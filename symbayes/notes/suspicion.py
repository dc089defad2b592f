"""Whether a link that fails is a mistake, or was never meant as an identity."""

from __future__ import annotations

import re
from enum import IntEnum
from fractions import Fraction
from typing import NamedTuple

from symbayes.notes import vocabulary as v
from symbayes.notes.attempts import Attempt
from symbayes.notes.definitions import Definition, key, local
from symbayes.notes.letters import (
    chances,
    is_head,
    is_number,
    letters,
    nodes,
    numbers,
    outside_chances,
    variables,
)
from symbayes.notes.links import Link, is_parameter
from symbayes.notes.names import root
from symbayes.terms import tree as t
from symbayes.terms.shapes import shape
from symbayes.terms.tree import Sym, Term

SMALL = {Fraction(n) for n in range(5)} | {Fraction(1, 2)}  # algebra makes these by itself
VALUES_WITHIN = 40  # statements
# Names that are usually short for something, which the text may say in words.
_DERIVED = re.compile(r"hat|bar|_star|'|_n$|^[sS]2?$")


class Level(IntEnum):
    NONE = 0  # failing says nothing
    LETTER = 1  # a mistake if changing one letter mends it
    MENDED = 2  # a mistake if one small change mends it
    FIRM = 3


class Suspicion(NamedTuple):
    level: Level
    reason: str = ""  # why it is left unchecked, unless it is refuted


FIRM = Suspicion(Level.FIRM)


def none(reason: str) -> Suspicion:
    return Suspicion(Level.NONE, reason)


def listed(names: frozenset[str] | set[str]) -> str:
    return ", ".join(sorted(names))


def suspicion(link: Link, attempt: Attempt) -> Suspicion:
    draft, claim = attempt.draft, attempt.claim
    head = link.left.term
    primed = isinstance(head, t.Call) and head.name.endswith("'") and nodes(t.Derivative, claim.left)
    if link.names and not primed:
        return none("a definition")
    if attempt.joint:
        found = _against_model(link, attempt)
    elif chances(claim.left, claim.right):
        found = _against_laws(link, attempt)
    else:
        found = _as_algebra(link, attempt)
    limits = [found, *(_resting_on(link, definition) for definition in draft.used)]
    limits += (none(doubt) for doubt in (draft.doubt, draft.excuse, link.left.side.doubt, link.right.side.doubt) if doubt)
    limits += (Suspicion(Level.MENDED, guess) for guess in attempt.guesses)
    if letters(claim.left, claim.right) - set(variables(claim.left, claim.right)):
        if link.relation == "≈" and not is_number(claim.right):
            limits.append(none("an approximation"))
    if t.term(100) in nodes(t.Num, draft.left) and any(k.kind == "PERCENT" for k in link.right.side.tokens):
        limits.append(none("a percentage may be taken twice"))
    if v.NEGATION.search(link.statement.sentence):
        limits.append(none("the text may deny it"))
    return min(limits, key=lambda one: one.level)


def _resting_on(link: Link, definition: Definition) -> Suspicion:
    statement, source = link.statement, definition.statement
    if source is None:
        return FIRM
    if not local(definition, statement):
        return none(f"it does not follow from {definition}, in another section")
    reason = f"it does not follow from {definition}, which may not be meant here"
    low, high = sorted((source.place, statement.place))
    between = [s for s in link.notes.statements[low + 1 : high + 1][:VALUES_WITHIN] if s is s.block[0]]
    if definition.is_value:
        if link.first and link.left.term and key(link.left.term) == key(definition.head):
            return none("a definition")
        rivals = link.notes.definitions.near(definition.head, statement, value=True)
        changed = any(local(one, statement) and one.body != definition.body for one in rivals)
        spoken = any(v.NUMBER.search(s.gap) or v.SPECIAL.search(s.gap) for s in between)
        return none(reason) if changed or spoken or high - low > VALUES_WITHIN else FIRM
    if not chances(definition.head):
        return Suspicion(Level.MENDED, reason) if high - low > VALUES_WITHIN else FIRM
    if link.first and key(link.left.term or t.ONE) == key(definition.head):  # the same density, said again
        words = " ".join(s.gap for s in between)
        concludes = link.relation == "~" or nodes(t.Law, link.right.term or t.ONE)
        renamed = source.chain.sides[0].tokens[0].text != link.left.side.tokens[0].text
        if nodes(t.Law, definition.body) or v.NUMBER.search(words):
            return none(reason)
        if v.SPECIAL.search(words) or len(between) > 6 or renamed and not concludes:
            return none(reason)
        return FIRM if concludes or not re.search("[a-z]", v.THEREFORE.sub("", words)) else none(reason)
    return Suspicion(Level.MENDED, reason)


def _special(link: Link, lost: frozenset[str], left: Term, right: Term) -> Suspicion | None:
    """Why letters may have gone without a mistake: values were put in, or a case was taken."""
    statement, near = link.statement, link.notes.definitions.near
    stated = any(local(d, statement) for name in lost for d in near(Sym(name), statement, value=True))
    if is_number(right) or numbers(right) - numbers(left) - SMALL or stated:
        return none(f"it may use values of {listed(lost)} that are given elsewhere")
    if v.SPECIAL.search(statement.before + link.head.statement.before + statement.chain.lead):
        return none(f"it may be a special case, without {listed(lost)}")
    return None


def _as_algebra(link: Link, attempt: Attempt) -> Suspicion:
    left, right, proportional = attempt.claim.left, attempt.claim.right, attempt.claim.relation == "∝"
    if is_number(left) and is_number(right):
        lone = all(isinstance(side, t.Num) for side in (link.left.term, link.right.term))
        return none("two plain numbers") if lone and link.first else FIRM
    lost, gained = letters(left) - letters(right), letters(right) - letters(left)
    limits = [_as_identity(link, attempt)]
    if gained:
        limits.append(_strange(link, attempt, gained, lost))
    elif unknown := {name for name in lost if name.endswith("()") and not proportional}:
        limits.append(none(f"nothing says what {listed(unknown)} is here"))
    elif lost:
        moved = not proportional or not is_number(right)
        reason = f"{listed(lost)} may be gone for a reason that is not stated"
        limits.append(_special(link, lost, left, right) or Suspicion(Level.FIRM if proportional and moved else Level.MENDED, reason))
    names = letters(left, right)
    derived = {name for name in names if _DERIVED.search(name) and name not in attempt.claim.variables}
    derived -= {name for name in derived if name.endswith("bar") and not name.startswith("t")}
    weights = {s.name for s in nodes(Sym, left, right) if s.shape and root(s.name) in ("p", "w", "pi", "theta")}
    if unsure := derived | weights | _precisions(left, right):
        limits.append(Suspicion(Level.MENDED, f"it may rest on what {listed(unsure)} stands for"))
    if any(shape(node) for node in nodes((t.Mul, t.Call), left, right)):
        limits.append(Suspicion(Level.MENDED, "it may rest on what its matrices stand for"))
    if any(call.name == "det" for call in nodes(t.Call, left, right)):
        limits.append(none("the sizes of its matrices are not stated"))
    if any(isinstance(s, Sym) and s.shape and s.name in attempt.claim.variables for s in nodes(Sym, link.head.term or t.ONE)):
        limits.append(none("it is proportional in one entry of an array"))
    return min(limits, key=lambda one: one.level)


def _precisions(*sides: Term) -> frozenset[str]:
    """A tau that is not squared may be the 1/sigma^2 of a sigma beside it."""
    names = letters(*sides)
    squared = t.Pow(Sym("tau"), t.term(2)) in nodes(t.Pow, *sides)
    return names & {"tau"} if names & {"sigma", "sigma2"} and not squared else frozenset()


def _as_identity(link: Link, attempt: Attempt) -> Suspicion:
    """A later link of a chain is an identity. A first one may be an equation."""
    statement, claim = link.statement, attempt.claim
    chain, equation = statement.chain, "an equation or a condition, and not an identity"
    zero = any(statement.term(number) == t.ZERO for number in range(len(chain.sides)))
    if zero and v.SOLVING.search(statement.sentence):
        return none(equation)
    if not link.first or claim.relation == "∝" or chances(link.left.term or t.ONE):
        return FIRM
    calculus = any(
        isinstance(node, t.Bind | t.Derivative | t.Density) or getattr(node, "name", "") in ("gamma", "beta", "binomial", "factorial")
        for node in nodes((t.Bind, t.Derivative, t.Density, t.Call), claim.left)
    )
    if v.SOLVING.search(statement.sentence) or link.solving and not calculus:
        return none(equation)
    if isinstance(link.left.term, Sym | t.Index):
        return none("an assignment or an equation, and not an identity")
    unsure = Suspicion(Level.MENDED, "it may be an equation, and not an identity")
    limits = [{b.domain for b in nodes(t.Bind, side) if b.kind == "integral"} for side in attempt.draft.sides]
    if all(limits) and limits[0] != limits[1] and len(chain.relations) == 1:
        return none(unsure.reason)
    if link.solving or v.SUPPOSING.search(statement.sentence) or chain.aside:
        return unsure if calculus or not chain.aside else none(equation)
    names = letters(claim.left, claim.right)
    if calculus or len(chain.relations) > 1 or names <= attempt.settled:
        return FIRM
    return FIRM if statement.passage.kind == "display" and len(names) > 1 else unsure


def _strange(link: Link, attempt: Attempt, gained: frozenset[str], lost: frozenset[str]) -> Suspicion:
    """A new letter is an abbreviation, unless it looks like a slip for one that is there."""
    reason = f"nothing says what {listed(gained)} {'are' if len(gained) > 1 else 'is'} here"
    if len(gained) > 1 or len(lost) > 1 or link.first and len(link.statement.chain.relations) == 1 and not nodes(t.Bind, attempt.claim.left):
        return none(reason)
    (name,) = gained
    unheard = link.notes.uses[name] <= 1 and link.statement.place > 0
    return Suspicion(Level.LETTER, reason) if not lost or unheard and "_" not in name else none(reason)


def _against_laws(link: Link, attempt: Attempt) -> Suspicion:
    """Only a link that brings in nothing new can be wrong for every joint distribution."""
    left, right = attempt.claim.left, attempt.claim.right
    reason = "it is not a law of probability, and no stated model gives it"
    both = all(map(chances, (left, right)))
    if not both or attempt.draft.used and not chances(link.left.term or t.ONE):
        return none(reason)
    names = [set(variables(side)) for side in (left, right)]
    plain = [letters(outside_chances(side)) for side in (left, right)]
    if any(" " in name or len(root(name)) > 7 for name in names[0] | names[1]):
        return none("its events are described in words")
    if nodes(t.Moment, left, right):
        simple = len(names[0] | names[1]) == 1 and letters(left, right) <= set("abc")
        moments = all(isinstance(c, t.Moment) and c.kind != "P" and not c.given for c in chances(left, right))
        return FIRM if simple and moments and not (is_head(left) and is_head(right)) else none(reason)
    if plain[0] != plain[1] or v.SUPPOSING.search(link.statement.sentence) and is_head(right):
        return none(reason)
    priors = set(variables(*(chance for chance in chances(right) if not chance.given)))
    if v.FLAT.search(link.statement.section.prose) and not any(map(is_parameter, priors)):
        if any(is_parameter(name) or name[0] in "HM" for name in names[0] - priors):
            return none("it may hold for a flat prior")
    kinds = [{token.kind for token in place.side.tokens} for place in (link.left, link.right)]
    if "OR" in kinds[0] | kinds[1] and not kinds[1] & {"AND", "COMMA"}:
        return none("it holds if the events exclude each other")
    slots = [{s for s in nodes(t.Rel, side) if s.free <= side.free} for side in (left, right)]
    new = slots[1] - slots[0]
    partition = len(new) == 1 and all(s.right == t.ONE for s in new) and nodes(t.Neg, right)
    if slots[0] - slots[1] or new and not partition:
        return none(reason)
    if is_head(left) and is_head(right) and attempt.claim.relation == "=":
        return none(reason)
    return FIRM


def _against_model(link: Link, attempt: Attempt) -> Suspicion:
    """The link must speak in the model's own letters, or it is about another model."""
    assert attempt.joint
    draft, statement, model = attempt.draft, link.statement, attempt.joint
    sides = attempt.claim.left, attempt.claim.right
    found = chances(*sides)
    formula = t.Array(tuple(map(outside_chances, sides)))
    given = set(variables(*(slot for chance in found for slot in chance.given)))
    own = letters(*(v.factor for v in model.ancestors(variables(*sides))), *found)
    if foreign := letters(formula) - own:
        return none(f"{listed(foreign)} {'are' if len(foreign) > 1 else 'is'} not in the stated model")
    if statement.comments.model:
        unvalued = own - set(model.variables) - letters(formula)
        special = unvalued and _special(link, unvalued, t.ONE, formula)
        return special if special and (is_number(formula) or numbers(formula) - SMALL) else FIRM
    reason = "it does not follow from the stated model, which may not be meant here"
    if not letters(formula) and len(found) > 1:
        return none(reason)
    subjects = [name for name in variables(*sides) if name not in given] or variables(*sides)
    above = [s for s in draft.stated if s in link.model.ancestry(subjects, given)] or list(draft.stated)
    top = [s for s in above if not s.parents & (model.variables.keys() - given)] or above
    hyper = letters(*(model.variables[s.name].law for s in top)) - model.variables.keys()
    if hyper and not hyper & letters(formula):
        return none("it may be a special case of the stated model")
    near = all(s.statement.section is statement.section for s in draft.stated)
    start = min(s.statement.place for s in draft.stated)
    known = {law.family.name for law in nodes(t.Law, formula, *(draft.laws or {}).values())}
    known |= {"Bernoulli", "Binomial"} if known & {"Bernoulli", "Binomial"} else set()
    named = {name for name, place in link.model.mentions.items() if place > start + 1}
    if named - known - {"Beta", "Gamma", "Normal", "BetaBinomial", "NegativeBinomial"} - known:
        return none(reason)
    lost = own - letters(formula) - {name for name in model.variables if name not in given} - {"i"}
    literals = t.Array(tuple((draft.laws or {}).values()))
    if not hyper:
        between = link.notes.statements[start + 1 : statement.place + 1]
        spoken = len(between) > VALUES_WITHIN or any(v.NUMBER.search(s.gap) for s in between[1:] if is_number(formula))
        if not near or spoken or link.model.posteriors and is_number(formula) and not given and len(draft.stated) == 1 and draft.stated[0] not in link.model.posteriors.values():
            return none(reason)
    if lost:
        return _special(link, frozenset(lost), literals, formula) or (FIRM if near else Suspicion(Level.MENDED, reason))
    return FIRM
