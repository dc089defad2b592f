"""The ways in which a link may be meant: its readings, with what the document has defined."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product

from symbayes.notes.context.definitions import Definition, key, local, uses, written_out
from symbayes.notes.context.links import Link, is_parameter
from symbayes.notes.context.models import Stated
from symbayes.notes.context.statements import Statement
from symbayes.notes.reading.letters import (
    bound,
    chances,
    is_head,
    is_number,
    letters,
    literal,
    nodes,
    replaced,
    variables,
)
from symbayes.notes.reading.names import root
from symbayes.notes.reading.resolve import Reading
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.functions import is_indicator
from symbayes.terms.substitution import fresh, substitute
from symbayes.terms.tree import Law, Sym, Term

MAX_DEFINITIONS = 24  # written out in one link
CONSTANTS = frozenset(("c", "C", "k", "K", "Z", "A", "kappa"))
CONSTANT_WORDS = ("const", "cte", "cst")
MIXED = "it holds if two conventions are mixed"


@dataclass(frozen=True)
class Draft:
    """One meaning of a link. If it has an `excuse`, holding only keeps the link from refutation."""

    left: Term
    relation: str
    right: Term
    variables: tuple[str, ...] = ()
    choices: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    used: tuple[Definition, ...] = ()
    excuse: str = ""
    doubt: str = ""  # why no refutation may rest on it
    as_read: tuple[Term, Term] | None = None  # the sides before anything was put in
    valued: bool = False  # the declared model's values hold
    # With a model: each variable's law, and where the document states them.
    laws: Mapping[str, Law] | None = None
    stated: tuple[Stated, ...] = ()
    conventions: Mapping[str, str] = field(default_factory=dict)  # by which those laws are read
    samples: frozenset[str] = frozenset()

    @property
    def sides(self) -> tuple[Term, Term]:
        return self.left, self.right

    @property
    def sources(self) -> list[Statement]:
        """The statements on which it rests."""
        defining = [definition.statement for definition in self.used if definition.statement]
        return defining + [stated.statement for stated in self.stated]

    @property
    def reading(self) -> str:
        return "; ".join((*self.notes, *map(str, self.used)))

    def noted(self, note: str, **changes: object) -> Draft:
        return replace(self, notes=(*self.notes, note), **changes)  # type: ignore[arg-type]


def read(link: Link, lefts: list[Reading], rights: list[Reading]) -> Iterator[Draft]:
    """Each pair of readings; those that mix two conventions come last, as excuses."""
    drafts = []
    for left, right in product(lefts, rights):
        choices = {**left.choices, **right.choices}
        mixed = any(choices[k] != v for k, v in left.choices.items() if k[0].isupper())
        mixed |= _departs(link, choices, nodes(Law, left.term, right.term))
        doubt = choices.pop("doubt", "")
        draft = Draft(left.term, link.relation, right.term, (), choices, doubt=doubt)
        named = [*left.choices.values(), *right.choices.values()] if lefts[1:] or rights[1:] else []
        draft = replace(draft, notes=tuple(dict.fromkeys(filter(None, named))), as_read=draft.sides)
        drafts.append(replace(draft, excuse=MIXED) if mixed else draft)
    for draft in sorted(drafts, key=lambda draft: bool(draft.excuse)):
        yield from _related(link, _as_densities(link, draft))


def _departs(link: Link, choices: Mapping[str, str], laws: list[Law]) -> bool:
    """Whether a law that has two readings is read otherwise than the model reads its family."""
    if declared := link.statement.comments.model:
        sure = [[variable.law] for variable in declared.joint.variables.values()]
    else:
        near = (
            s for s in link.model.laws.values() if s.statement.section is link.statement.section
        )
        sure = [[reading.term for reading in stated.laws] for stated in near]  # type: ignore[misc]
    own = {each[0].family for each in sure if len(each) == 1}
    names = {family.name for family in own} & choices.keys()
    return any(law.family.name in names and law.family not in own for law in laws)


def _as_densities(link: Link, draft: Draft) -> Draft:
    """A law in a formula stands for its density."""
    left, right = draft.sides
    if isinstance(left, t.Prob) and len(left.slots) == 1:
        point = left.slots[0].right if isinstance(left.slots[0], t.Rel) else None
        if isinstance(right, Law) and isinstance(point, Sym | t.Index):
            return replace(draft, relation="~")
        if draft.relation == "~":  # x | y ~ a kernel
            return replace(draft, relation="∝", doubt="it is not clear what ~ means here")
    if not nodes(Law, left, right):
        return draft
    names = link.variables[0] if link.variables and link.head.term else ()
    point = Sym(
        names[0] if names and is_head(link.head.term or t.ONE) else fresh("x", letters(left, right))
    )

    def density(node: Term) -> Term | None:
        if isinstance(node, Law):
            return t.Density(node, point)
        return node if isinstance(node, t.Density) else None

    new = replace(draft, left=replaced(left, density), right=replaced(right, density))
    if new.sides == draft.sides or len(nodes(Law, left, right)) == 1:
        return new
    return replace(new, doubt="it is not clear which variable each law is of")


def _related(link: Link, draft: Draft) -> Iterator[Draft]:
    """`∝` with its variables; an unnamed constant as `∝`; a logarithm's `∝` as a shift."""
    head = link.head.term
    logarithm = isinstance(head, t.Call) and (head.name == "log" or root(head.name) in ("ell", "l"))
    absorbed = _without_constants(link, draft) if draft.relation == "=" else None
    if draft.relation != "∝":
        yield draft
    if draft.relation != "∝" and absorbed is None:
        return
    draft = absorbed or draft
    for names in link.variables:
        present = letters(*draft.sides)
        found = [
            n for name in names for n in ([name] if name in present else _parts(name, present))
        ]
        if not found:
            continue
        one = draft.noted(
            f"{', '.join(found)} as the variable{'s' * bool(found[1:])}",
            variables=tuple(found),
            relation="∝",
        )
        if _keeps_parameters(draft.right, link.variables[0], found):
            one = replace(one, excuse=f"it holds as a function of {', '.join(found)}")
        if logarithm and not absorbed:
            yield one.noted("up to an added constant", left=f.exp(one.left), right=f.exp(one.right))
        yield one


def _keeps_parameters(term: Term, likeliest: tuple[str, ...], chosen: list[str]) -> bool:
    """Whoever keeps a factor in the parameters alone does not take them for constants."""
    if isinstance(term, t.Mul | t.Div | t.Bracket):
        return any(_keeps_parameters(part, likeliest, chosen) for part in term.children())
    parameters = {name for name in likeliest if is_parameter(name)}
    moving = any(map(is_parameter, chosen)) or letters(term) & {*chosen}
    return bool(letters(term) & parameters) and not moving


def _parts(name: str, present: frozenset[str]) -> list[str]:
    """theta_1 and theta_2 for theta; sigma for sigma2."""
    return sorted(
        n for n in present if root(n) == root(name) and not n.endswith(("_0", "_n", "()"))
    )


def _without_constants(link: Link, draft: Draft) -> Draft | None:
    """The link without the c of c f(x), or the const of g(x) + const."""
    shared = letters(draft.left) & letters(draft.right)

    def is_constant(part: Term) -> bool:
        match part:
            case t.Div(t.Num(1), inner):
                return is_constant(inner)
            case Sym(name) | t.Call(name) if name not in shared and f"{name}()" not in shared:
                moves = any(part.free & set(names) for names in link.variables[:1])
                return (root(name) in CONSTANTS or name.startswith(CONSTANT_WORDS)) and not moves
        return False

    head = link.head.term
    if not head or not (chances(head) or isinstance(head, t.Call) and not link.first):
        return None
    for parts, join, outer in ((t.factors, t.mul, t.mul), (t.summands, t.add, f.exp)):
        found = [part for side in draft.sides for part in parts(side) if is_constant(part)]
        left, right = (join(*(p for p in parts(side) if p not in found)) for side in draft.sides)
        if found and not {part.name for part in found if isinstance(part, Sym)} & letters(
            left, right
        ):
            note = f"{' and '.join(map(str, dict.fromkeys(found)))} as constant"
            return draft.noted(note, left=outer(left), right=outer(right))
    return None


def defined(link: Link, draft: Draft) -> Iterator[Draft]:
    """The draft with as few names written out as bring its sides together; with all; with none."""
    fewest = expanded(link, draft, "names")
    yield _if_constant(link, fewest)
    yield expanded(link, fewest, "names", one_sided=False)
    yield _if_constant(link, expanded(link, draft, "names", rank=1))
    yield _if_constant(link, draft)


def _if_constant(link: Link, draft: Draft) -> Draft:
    """A name that is defined by the variable of a derivative or an integral moves with it."""
    for binder in nodes((t.Bind, t.Derivative), *draft.sides):
        if isinstance(binder, t.Derivative) or binder.kind == "integral":
            for name in sorted(binder.body.free - {binder.var.name}):
                near = link.notes.definitions.near(Sym(name), link.statement)[:1]
                if any(local(d, link.statement) and binder.var.name in d.body.free for d in near):
                    return replace(draft, excuse=f"it holds if {name} is held constant")
    return draft


def expanded(link: Link, draft: Draft, kind: str, one_sided: bool = True, rank: int = 0) -> Draft:
    """`kind` is names, values or chances. `rank` 1 takes the second nearest definition."""
    kept = {*draft.variables, *(draft.laws or ()), *bound(*draft.sides)}
    if kind != "values":
        kept |= set(variables(*draft.sides))
    kept -= _data(draft, kind)
    for _ in range(MAX_DEFINITIONS):
        left, right, model = map(uses, (*draft.sides, t.Array(tuple((draft.laws or {}).values()))))
        every = {**right, **left, **model}
        lone = [
            use for mark, use in every.items() if (mark in left or mark in model) != (mark in right)
        ]
        for use in lone if one_sided else every.values():
            if chances(use) and kind != "chances":
                continue
            if getattr(getattr(use, "base", use), "name", "") in kept:
                continue
            again = [one for one in draft.used if key(one.head) == key(use)]
            if found := again or [
                d for d in _candidates(link, draft, use, kind) if _is_new(d, draft)
            ]:
                draft = _with(draft, found[min(rank, len(found) - 1)], use)
                break
        else:
            break
    return draft


def _data(draft: Draft, kind: str) -> set[str]:
    """The variables of a model that may take a stated value: those conditioned on."""
    given = (slot for chance in chances(*draft.sides) for slot in chance.given)
    return set(variables(*given)) - set(draft.variables) if kind == "values" else set()


def _is_new(definition: Definition, draft: Draft) -> bool:
    """Whether it does not lead back to itself through those already used."""
    reached = set(uses(definition.body))
    for _ in draft.used:
        reached |= {
            mark for one in draft.used if key(one.head) in reached for mark in uses(one.body)
        }
    return key(definition.head) not in reached


def _candidates(link: Link, draft: Draft, use: Term, kind: str) -> list[Definition]:
    statement, near = link.statement, link.notes.definitions.near
    found = near(use, statement, value=kind == "values")
    if kind == "chances" and chances(use):
        found += near(use, statement, value=True)
        found.sort(key=lambda d: -(d.statement.place if d.statement else 0))
    if not found:
        return []
    # What follows cannot be what a first link rests on, if it is the answer to that link.
    answers = link.first and (link.solving or literal(draft.right) or use == link.left.term)
    usable = []
    for definition in found:
        source = definition.statement
        if source is link.head.statement or answers and source and source.place > statement.place:
            continue
        # Another section may explain a name that comes in, but not one that was there.
        there = key(use) in uses(draft.left) or chances(draft.left) and root(str(use)) == str(use)
        if (
            not local(definition, statement)
            and not chances(use)
            and there
            and not (draft.laws and kind == "values")
        ):
            continue
        factor = any(use in t.factors(side) for side in draft.sides)
        if definition.proportional and not (factor and draft.relation in ("∝", "~")):
            continue
        if definition.at(use) is not None:
            usable.append(definition)
    return usable


def _with(draft: Draft, definition: Definition, use: Term) -> Draft:
    def out(term: Term) -> Term:
        return written_out(term, definition, use)

    laws = draft.laws and {
        name: Law(law.family, tuple(map(out, law.args))) for name, law in draft.laws.items()
    }
    changes: dict = {"left": out(draft.left), "right": out(draft.right), "laws": laws}
    if (source := definition.statement) and source.term(1) and nodes(Law, definition.body):
        theirs = source.readings(1)[0].choices
        if any(draft.choices.get(k, v) != v for k, v in theirs.items() if k[0].isupper()):
            changes["excuse"] = draft.excuse or MIXED
    return replace(draft, used=tuple(dict.fromkeys((*draft.used, definition))), **changes)


def with_complement(draft: Draft) -> Draft:
    """Beside p, an undefined q is 1 - p."""
    if not {"p", "q"} <= letters(*draft.sides):
        return draft
    left, right = (substitute(side, {"q": 1 - Sym("p")}) for side in draft.sides)
    return draft.noted("q as 1 - p", left=left, right=right)


def within_support(draft: Draft) -> Draft:
    """An indicator that only one side has may have gone into the words."""
    kept = [[part for part in t.factors(side) if not is_indicator(part)] for side in draft.sides]
    if sum(any(map(is_indicator, t.factors(side))) for side in draft.sides) != 1:
        return draft
    excuse = "it holds only where the indicator is 1"
    return replace(draft, left=t.mul(*kept[0]), right=t.mul(*kept[1]), excuse=excuse)


def as_percentages(draft: Draft) -> Iterator[Draft]:
    """The per cent sign may stand outside the formula, or beside a factor 100."""
    if is_number(draft.left) and literal(draft.right):
        excuse = "it holds if one side is a percentage"
        yield replace(draft, left=draft.left * 100, excuse=excuse)
        if t.term(100) in nodes(t.Num, draft.left):
            yield replace(draft, left=draft.left / 100, excuse=excuse)
