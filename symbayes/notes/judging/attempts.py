"""Drafts made into claims that the checker can judge, with their hypotheses and their model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from symbayes.language.model import Declaration
from symbayes.logic.guards import conjuncts
from symbayes.notes.claims import summed, values_of
from symbayes.notes.context.definitions import independent_of_variable, is_defining
from symbayes.notes.context.links import Link
from symbayes.notes.context.models import entry, joint
from symbayes.notes.judging import conventions, drafts, probability
from symbayes.notes.judging.drafts import Draft
from symbayes.notes.page.tokens import Unreadable
from symbayes.notes.reading.chances import owner
from symbayes.notes.reading.fitting import fitted
from symbayes.notes.reading.letters import chances, is_number, letters, nodes, variables
from symbayes.notes.reading.resolve import Reading, Resolver
from symbayes.proofs.judge import judge
from symbayes.proofs.proof import Judgement
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim
from symbayes.terms.family import Joint, inside
from symbayes.terms.tree import Law, Sym, Term

REACH = 4  # statements on each side of a link whose inequalities bear on it


@dataclass(frozen=True)
class Attempt:
    draft: Draft
    claim: Claim
    hypotheses: tuple[Term, ...]
    joint: Joint | None = None
    settled: frozenset[str] = frozenset()  # letters whose domain the writer has stated
    guesses: tuple[str, ...] = ()

    def judged(self, search: bool = True) -> Judgement:
        return judge(self.claim, self.hypotheses, self.joint, search)


def meanings(link: Link, lefts: list[Reading], rights: list[Reading]) -> Iterator[Draft]:
    """The likeliest and cheapest first."""
    as_read = drafts.read(link, lefts, rights)
    read = [one for draft in as_read for one in probability.at_a_point(link, draft)]
    with_chances = [draft for draft in read if chances(*draft.sides)]
    for draft in read:
        for one in drafts.defined(link, draft):
            if not chances(*one.sides):
                yield one
                yield drafts.with_complement(one)
                yield drafts.within_support(one)
                yield from drafts.as_percentages(one)
            elif plain := probability.as_functions(one):
                yield plain
            elif one.relation != "~" and (all(map(chances, one.sides)) or t.ONE in one.sides):
                yield from probability.by_laws(link, one)
    for source in (probability.by_model, probability.by_posterior):
        for draft in with_chances:
            for one in source(link, drafts.expanded(link, draft, "names")):
                yield from _valued(link, one)
                yield drafts.expanded(link, one, "names", one_sided=False)
    for draft in with_chances:
        for one in _by_formulas(link, draft):
            yield from _valued(link, one)
    for draft in read:
        if draft not in with_chances:
            yield from _valued(link, drafts.expanded(link, draft, "names"))


def is_worked(draft: Draft) -> bool:
    """Whether it rounds a result, which is then most likely that of the model's values."""
    return draft.relation == "≈" and is_number(draft.right)


def _valued(link: Link, draft: Draft) -> Iterator[Draft]:
    if link.solving and not chances(*draft.sides):
        yield draft
        return
    both = [draft]
    if (declared := link.statement.comments.model) and declared.values:
        named = drafts.expanded(link, draft, "names", one_sided=False)
        both.insert(not is_worked(draft), named.noted("the model's values", valued=True))
    yield from both
    yield drafts.expanded(link, draft, "values")
    yield drafts.expanded(link, drafts.expanded(link, draft, "names", one_sided=False), "values")


def _by_formulas(link: Link, draft: Draft) -> Iterator[Draft]:
    """With the formulas that the document has given for its densities and moments."""
    if draft.relation == "~" and isinstance(draft.left, t.Prob) and isinstance(draft.right, Law):
        point = next(reversed(list(draft.left.slots[0].children())))
        names = tuple(variables(draft.left.slots[0]))
        draft = replace(draft, relation="∝", right=t.Density(draft.right, point), variables=names)
    for start in (draft, *_by_bayes(draft)):
        one = drafts.expanded(link, start, "chances")
        if any(chances(definition.head) for definition in one.used):
            one = probability.with_variables(link, one)
            yield one
            yield drafts.expanded(link, one, "names", one_sided=False)


def _by_bayes(draft: Draft) -> Iterator[Draft]:
    match draft:
        case Draft(t.Prob(slots, given), "∝") if given and set(variables(*slots)) == set(
            draft.variables
        ):
            yield draft.noted("Bayes' rule", left=t.Prob(given, slots) * t.Prob(slots))


def prepared(link: Link, draft: Draft) -> Attempt:
    """Raises Unreadable if the draft makes no sense as a whole."""
    statement = link.statement
    declared, laws = None if draft.stated else statement.comments.model, dict(draft.laws or {})
    if name := independent_of_variable(*draft.sides):
        raise Unreadable(f"it is not said how the function depends on {name}")
    if not all(variables(*moment.args) for moment in nodes(t.Moment, *draft.sides)):
        raise Unreadable("it is not said what is random")
    assumed = [
        c for stated in statement.comments.assumed for c in conjuncts(stated) if not is_defining(c)
    ]
    stated = [] if declared else _stated_conditions(link)
    entries = [entry(name, name in draft.samples) for name in laws]
    shapes = {name: symbol.shape for name, symbol in declared.symbols.items()} if declared else {}
    matrices = link.notes.has_matrices(statement.section)
    sizes = link.notes.sizes[statement.place] if matrices else {}
    own = [] if declared else [*laws.values(), *entries]
    fit = fitted([*draft.sides, *own], shapes, statement.usage.bold, matrices, sizes)
    model = None
    if declared and laws:
        model = _declared_joint(declared, laws)
    elif laws and not (model := joint(dict(zip(laws, fit.terms[2:], strict=False)), fit.shapes)):  # type: ignore[arg-type]
        raise Unreadable("the stated laws depend on each other in a circle")
    sides, guesses = fit.terms[:2], list(fit.doubts)
    known = _known_laws(link, model)
    supports = {name: law.family.domain(law.args) for name, law in known.items()}
    known = known if model or not chances(*sides) else {}
    limited = {b.var for b in nodes(t.Bind, *sides) if b.domain not in (t.ANYWHERE, t.LINE)}
    sides, guessed = conventions.with_limits(sides, supports, laws=model is None)
    for var in sorted(
        limited & {b.var for b in nodes(t.Bind, *sides) if b.domain == t.ANYWHERE}, key=str
    ):
        draft = draft.noted(f"limits that hold every value of {var}")
    if guessed:
        guesses.append("the limits of an integral are not stated")
    free = letters(
        *sides, *(variable.factor for variable in model.variables.values()) if model else ()
    )
    written = [c for c in (*assumed, *stated) if c.free <= free and c.free]
    if declared:
        written += (s.condition for s in declared.assumptions if s.condition.free <= free)
    if declared and draft.valued:
        written += values_of(declared)
    written = [condition for condition in written if model or not chances(condition)]
    settled = frozenset().union(*(c.free for c in assumed))
    within = list(_within(known, fit.shapes, free))
    if any(side.has("indicator") for side in sides):  # it may be about just such a bound
        within = [condition for condition in within if len(condition.free & known.keys()) < 2]
    hypotheses = [*written, *within, *(_thresholds(sides[0], known) if model else ())]
    own_laws = [variable.law for variable in model.variables.values()] if model else []
    hypotheses += conventions.domains([*sides, *own_laws], settled)
    claim = Claim(sides[0], draft.relation, sides[1], draft.variables)
    if declared and draft.valued:
        claim = summed(claim, model, declared)
    settled = settled.union(*(c.free for c in written))
    return Attempt(draft, claim, tuple(dict.fromkeys(hypotheses)), model, settled, tuple(guesses))


def _declared_joint(declared: Declaration, laws: dict[str, Law]) -> Joint:
    own = declared.joint.variables
    return replace(declared.joint, variables={n: replace(v, law=laws[n]) for n, v in own.items()})


def _known_laws(link: Link, model: Joint | None) -> dict[str, Law]:
    declared = link.statement.comments.model
    if model := model or (declared.joint if declared else None):
        return {name: variable.law for name, variable in model.variables.items()}
    near = (
        one for one in link.model.laws.values() if one.statement.section is link.statement.section
    )
    return {one.name: one.laws[0].term for one in near if one.laws}  # type: ignore[misc]


def _within(laws: dict[str, Law], shapes: dict, free: frozenset[str]) -> Iterator[Term]:
    """A formula is meant within the supports that the document states."""
    for name, law in laws.items():
        family, shape = law.family, shapes.get(name, ())
        symbols = {symbol for symbol in nodes(Sym, law) if symbol.name in free}
        if any(symbol.shape != shapes.get(symbol.name, ()) for symbol in symbols):
            continue
        own = family.shape(law.args)
        if own and len(own) != len(shape) or not own and len(shape) > 1:
            continue
        index = Sym("i")
        point = Sym(name, shape).at(index) if len(shape) > len(own) else Sym(name, shape)
        for condition in (*family.conditions(law.args), *family.support(law.args, point)):
            if point != Sym(name, shape) and "i" in condition.free:
                condition = f.every(index, 1, shape[0], condition)
            if condition.free and condition.free <= free:
                yield condition


def _thresholds(side: Term, laws: dict[str, Law]) -> Iterator[Term]:
    """A formula for P(X <= x) is meant where x is among the values of X."""
    for chance in (c for c in nodes(t.Moment, side) if c.kind == "P"):
        for event in nodes(t.Rel, *chance.args, *chance.given):
            x = owner(event.left)
            if isinstance(x, t.Random) and x.name in laws and not variables(event.right):
                domain = laws[x.name].family.domain(laws[x.name].args)
                if isinstance(domain, t.Range) and event.right.free and event.op != "==":
                    ends = inside(event.right, domain, False, closed=True)
                    yield from (end for end in ends if end.free <= side.free | domain.free)


def _stated_conditions(link: Link) -> list[Term]:
    """Inequalities on single letters that stand close to the link; the nearest for each letter."""
    statement, found = link.statement, {}
    around = link.notes.statements[max(0, statement.place - REACH) : statement.place + REACH]
    for other in sorted(around, key=lambda other: -abs(other.place - statement.place)):
        chain = other.chain
        bounds = len(chain.relations) in (1, 2) and set(chain.relations) <= {
            "<",
            "<=",
            ">",
            ">=",
            "in",
        }
        if other.section is not statement.section or not bounds:
            continue
        trees = [side.tree for side in chain.sides]
        if any(isinstance(tree, Unreadable) for tree in trees):
            continue
        resolver = Resolver(other.usage, other.document, {})
        try:
            steps = zip(trees, chain.relations, trees[1:], strict=False)
            conditions = [condition for step in steps for condition in resolver.compared(*step)]
        except Unreadable:
            continue
        names = letters(*conditions)
        plain = all(not s.shape for s in nodes(Sym, *conditions)) and not chances(*conditions)
        # Where it is the range of a letter, as in "for m in [0, theta]", the ends may be letters.
        if plain and (len(names) == 1 or chain.relations == ["in"] or len(chain.relations) == 2):
            found[names] = conditions
    return [condition for conditions in found.values() for condition in conditions]
