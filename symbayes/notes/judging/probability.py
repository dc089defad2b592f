"""Drafts for links with probabilities: by the laws of probability, and by the stated model."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product

from symbayes import families
from symbayes.notes.context import cues
from symbayes.notes.context.links import Link
from symbayes.notes.context.models import DATA, Stated
from symbayes.notes.judging.drafts import MIXED, Draft
from symbayes.notes.reading.chances import is_slot, randomised
from symbayes.notes.reading.fitting import with_means
from symbayes.notes.reading.letters import (
    bound,
    chances,
    is_number,
    letters,
    nodes,
    outside_chances,
    replaced,
    variables,
)
from symbayes.notes.reading.names import original, root
from symbayes.notes.reading.operators import SIZE
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.substitution import rewrite
from symbayes.terms.tree import Law, Random, Sym, Term, slot

# Letters that, right of a bar, are usually fixed settings and not variables.
SETTINGS = frozenset(("n", "N", "m", "M", "I", "H", "a", "b", "alpha", "beta"))
CONSTANTS = frozenset(("a", "b", "c", "k", "n"))
IF_INDEPENDENT = "it holds if the variables are independent"
DENSITY = "it holds of the density; the probability of one point is 0"
_POINT_EVENT = re.compile(r"(?:\\\w+\{)?\\?P[^=|]*=")


def _both(draft: Draft, change: Callable[[Term], Term]) -> Draft:
    return replace(draft, left=rewrite(draft.left, change), right=rewrite(draft.right, change))


def _given(chance: t.Prob | t.Moment, given: Sequence[Term]) -> Term:
    return replace(chance, given=tuple(given))


def _with_random(draft: Draft, names: frozenset[str]) -> Draft:
    return replace(draft, left=randomised(draft.left, names), right=randomised(draft.right, names))


def with_variables(link: Link, draft: Draft) -> Draft:
    """Without a model, what stands only under E[...] is random, unless it looks like a constant."""
    inside = frozenset().union(*(a.free for m in nodes(t.Moment, *draft.sides) for a in m.args))
    known = {name for name in inside if root(name).upper() in link.statement.document.capitals}
    guessed = inside - letters(*map(outside_chances, draft.sides)) - CONSTANTS
    return _with_random(draft, guessed | known | inside & link.model.laws.keys() or inside)


def by_laws(link: Link, draft: Draft) -> Iterator[Draft]:
    """For any joint distribution."""
    draft = _any_values(with_variables(link, draft))
    if not bound(*draft.sides) & letters(*nodes(t.Index, *draft.sides)):
        draft = _both(draft, _unindexed)
    yield draft
    found = chances(*draft.sides)
    subjects = set(variables(*(_given(chance, ()) for chance in found)))
    fixed = set(variables(*found)) - subjects

    def omits(chance: t.Prob | t.Moment, name: str) -> bool:
        others = set(variables(*chance.given))
        return name not in others and not others & subjects and root(name) not in SETTINGS

    settings = {part for chance in found for part in chance.given if set(variables(part)) & fixed}
    if (
        fixed
        and len(settings) == len(fixed)
        and not any(omits(chance, name) for chance in found for name in fixed)
    ):
        note = f"{', '.join(sorted(fixed))} as given throughout"
        yield _both(draft.noted(note), lambda node: _without(node, fixed))
    apart = replace(draft, excuse=IF_INDEPENDENT)
    yield _both(apart, _independent)


def as_functions(draft: Draft) -> Draft | None:
    """Plain algebra, if no probability comes in and none goes but as a constant."""
    left, right = (set(chances(side)) for side in draft.sides)
    gone = left - right
    if right - left or gone and (not draft.variables or letters(*gone) & set(draft.variables)):
        return None

    def function(node: Term) -> Term | None:
        if not isinstance(node, t.Prob | t.Moment):
            return None
        moving = sorted(node.free & {*draft.variables, *bound(*draft.sides)})
        return t.Call(str(node), tuple(map(Sym, moving))) if moving else Sym(str(node))

    if any(isinstance(node, t.Moment) or node.has(t.Index) for node in left):
        return None
    return replace(
        draft, left=replaced(draft.left, function), right=replaced(draft.right, function)
    )


def _unindexed(node: Term) -> Term:
    """An entry that no sum or product runs over is just one more variable."""
    if isinstance(node, t.Index) and isinstance(node.base, Sym | Random):
        return type(node.base)("_".join((node.base.name, *map(str, node.indices))))
    return node


def _any_values(draft: Draft) -> Draft:
    """A law that holds for P(X = x) holds for P(X = 57), whatever values X can take."""
    slots = (
        s
        for s in nodes(t.Rel, *draft.sides)
        if is_slot(s) and is_number(s.right) and s.right != t.ONE
    )
    named = {s: t.equal(s.left, Sym(f"({s.right})")) for s in slots}
    return _both(draft, lambda node: named.get(node, node))


def _without(node: Term, names: set[str]) -> Term:
    if not isinstance(node, t.Prob | t.Moment):
        return node
    return _given(node, [part for part in node.given if not set(variables(part)) & names])


def _independent(node: Term) -> Term:
    if isinstance(node, t.Prob):
        return t.mul(*(t.Prob((one,)) for one in node.slots))
    return _given(node, ()) if isinstance(node, t.Moment) else node


def by_model(link: Link, draft: Draft) -> Iterator[Draft]:
    """With the declared model, or with the laws that the document has stated."""
    if declared := link.statement.comments.model:
        laws = {name: variable.law for name, variable in declared.joint.variables.items()}
        if found := _modelled(
            link, replace(draft, laws=laws), {*laws, *declared.joint.derived}, declared.observed
        ):
            yield found
        return
    model = link.model
    mentioned = [*variables(*draft.sides), *sorted(letters(*chances(*draft.sides)))]
    leaves = [n for n in model.laws if not any(n in one.parents for one in model.laws.values())]
    mentioned += leaves[-1:] if DATA & set(mentioned) else []
    copies = {
        n: original(n) for n in mentioned if n not in model.laws and original(n) in model.laws
    }
    stated = model.ancestry([*mentioned, *copies.values(), *sorted(letters(*draft.sides))])
    if not stated or not all(one.laws for one in stated):
        return
    arrays = {s.name for s in nodes((Sym, Random), *draft.sides) if s.shape}
    arrays |= {
        name.removesuffix("bar")
        for name in letters(*draft.sides) - model.laws.keys()
        if "bar" in name
    }
    roots = [one for one in stated if one.parents.isdisjoint(model.laws)]
    if len(roots) > 1 and roots[0].statement.section.has(cues.CORRELATED):
        draft = replace(draft, excuse=IF_INDEPENDENT)
    samples = frozenset(one.name for one in stated if one.sample or one.name in arrays)
    for one in _conventions(link, replace(draft, samples=samples), stated):
        for laws in _with_copies(one.laws or {}, copies):
            if found := _modelled(link, replace(one, laws=laws), set(laws), leaves[-1:]):
                sized = any(laws[name].family.name in ("Binomial", "Bernoulli") for name in copies)
                unsure = sized and any(laws[n].family.name == "Binomial" for n in copies.values())
                yield replace(found, doubt="the new data's size is not stated") if unsure else found


def _conventions(link: Link, draft: Draft, stated: Sequence[Stated]) -> Iterator[Draft]:
    """The laws in each convention: the link's own first, and any other as an excuse."""
    options: dict[str, dict[str, None]] = {}
    for reading in (reading for one in stated for reading in one.laws):
        for topic, option in reading.choices.items():
            options.setdefault(topic, {})[option] = None
    doubt = draft.doubt or next(iter(options.pop("doubt", ())), "")
    held = [link.notes.settled.get(one.statement, {}) for one in stated]
    for picked in product(*options.values()):
        conventions = dict(zip(options, picked, strict=True))
        if any(conventions.get(k, v) != v for each in (link.fixed, *held) for k, v in each.items()):
            continue
        laws = {one.name: one.law(conventions).term for one in stated}
        mixed = any(
            conventions.get(topic, option) != option for topic, option in draft.choices.items()
        )
        notes = [option for topic, option in conventions.items() if len(options[topic]) > 1]
        lines = sorted({one.statement.line for one in stated})
        notes.append(f"the model of line{'s' * bool(lines[1:])} {', '.join(map(str, lines))}")
        yield replace(
            draft,
            laws=laws,  # type: ignore[arg-type]
            stated=tuple(stated),
            notes=tuple(dict.fromkeys((*draft.notes, *filter(None, notes)))),
            doubt=doubt,
            excuse=draft.excuse or MIXED * mixed,
            conventions=conventions,
        )


def _with_copies(laws: Mapping[str, Law], copies: Mapping[str, str]) -> Iterator[dict[str, Law]]:
    """A new observation has the law of the old; after a Binomial it may be a single trial."""
    yield {**laws, **{name: laws[old] for name, old in copies.items()}}
    single = {
        n: laws[old].args[1] for n, old in copies.items() if laws[old].family.name == "Binomial"
    }
    if single:
        yield {**laws, **{n: families.named("Bernoulli")[0](p) for n, p in single.items()}}


def _ancestors(names: Sequence[str], laws: Mapping[str, Law]) -> set[str]:
    found = set(names)
    for _ in laws:
        found |= letters(*(laws[name] for name in found & laws.keys()))
    return found


def _modelled(link: Link, draft: Draft, names: set[str], observed: Sequence[str]) -> Draft | None:
    """None if the link speaks of a variable that the model does not have."""
    constants = letters(*(draft.laws or {}).values()) - names
    values = letters(*map(outside_chances, draft.sides))
    values |= {name.removesuffix("bar") for name in values}
    shapes = dict.fromkeys(draft.samples, (SIZE,))

    def varying(node: Term) -> Term:
        if not isinstance(node, t.Prob | t.Moment):
            return node
        (node,) = with_means([node], shapes) if isinstance(node, t.Moment) else (node,)
        inside = letters(*getattr(node, "args", ())) & names
        return randomised(node, frozenset(names - values if inside - values else names))

    draft = _both(draft, varying)

    added: set[str] = set()

    def conditioned(node: Term) -> Term:
        if not isinstance(node, t.Prob | t.Moment):
            return node
        given: list[Term] = []
        for part in node.given:
            name = next(iter(variables(part)), "")
            if name in DATA - names:
                given += (slot(Sym(data)) for data in observed)
            elif name in names or not is_slot(part) or not (name in constants or name in SETTINGS):
                given.append(part)
        # A variable whose value stands in the formula is given, even if the bar omits it.
        silent = values & names - set(variables(node)) - bound(*draft.sides)
        whole = node in draft.sides or f.log(node) in draft.sides
        if not (whole and not node.given):
            silent &= _ancestors(variables(_given(node, ())), draft.laws or {})
        if whole or isinstance(node, t.Moment):
            given += (slot(Sym(name)) for name in sorted(silent))
            added.update(silent)
        return _given(node, given)

    draft = _both(draft, conditioned)
    if added:
        draft = draft.noted(f"{', '.join(sorted(added))} as given")
        sentence = link.statement.sentence
        if (
            added & {*observed}
            and cues.PRIOR.search(sentence)
            and not cues.POSTERIOR.search(sentence)
        ):
            draft = replace(draft, excuse="it holds of the posterior")
    found = chances(*draft.sides)
    if not all(variables(_given(chance, ())) for chance in found) or set(variables(*found)) - names:
        return None
    return draft


def at_a_point(link: Link, draft: Draft) -> tuple[Draft, ...]:
    """P(X = c) of a continuous X is 0, though many write it for the density."""
    match draft.left:
        case t.Prob((t.Rel("==", Random(name), value) as event,), given) if _POINT_EVENT.match(
            link.head.side.source
        ) and _is_continuous(link, name):
            chance = replace(draft, left=t.Moment("P", (event,), given))
            if is_number(value):
                return chance, replace(draft, excuse=draft.excuse or DENSITY)
            return (chance if draft.right == t.ZERO else draft.noted("P as a density"),)
    return (draft,)


def _is_continuous(link: Link, name: str) -> bool:
    if declared := link.statement.comments.model:
        return name in declared.joint.variables and not declared.joint.variables[name].discrete
    laws = (one.term for one in link.model.laws[name].laws) if name in link.model.laws else ()
    return any(isinstance(law, Law) and not law.family.discrete(law.args) for law in laws)


def by_posterior(link: Link, draft: Draft) -> Iterator[Draft]:
    """With a law that the document has stated for one variable given the data."""
    found = chances(*draft.sides)
    names = frozenset(link.model.posteriors)
    draft = _with_random(draft, names)
    subjects = variables(*(_given(chance, ()) for chance in chances(*draft.sides)))
    stated = link.model.posteriors.get(subjects[0]) if len(subjects) == 1 else None
    if stated is None or not stated.laws or stated.statement is link.statement:
        return
    for chance in found:
        given = set(variables(*chance.given))
        if given and stated.given and given != stated.given and not given & DATA:
            return
        if not given and (len(found) > 1 or isinstance(chance, t.Prob)):
            return
    if draft.relation == "~" or isinstance(draft.right, t.Density):
        draft = replace(draft, doubt="it may be another example")
    if not all(chance.given for chance in found) and stated.name in link.model.laws:
        draft = replace(draft, doubt="it may be meant of the prior")
    draft = _both(draft, lambda n: _given(n, ()) if isinstance(n, t.Prob | t.Moment) else n)
    yield from _conventions(link, draft, [stated])
