"""Each chain in its setting: its section, the words around it, and the comments in force."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from lark import Tree

from symbayes.errors import ModelError, suggestion
from symbayes.language import queries
from symbayes.language.model import Declaration
from symbayes.language.reading import is_condition
from symbayes.notes.formula import aliases
from symbayes.notes.page.chains import Chain, Side, chains
from symbayes.notes.page.documents import Passage
from symbayes.notes.page.tokens import Unreadable
from symbayes.notes.page.vocabulary import plain
from symbayes.notes.reading.letters import nodes, renamed
from symbayes.notes.reading.names import NEW, Usage, original, sections
from symbayes.notes.reading.resolve import Reading, readings
from symbayes.terms.shapes import shape
from symbayes.terms.tree import Sym, Term, equal

NEARBY = 400  # characters of prose that count as the setting of a formula

Declare = Callable[[str, str], Declaration]  # from a model's text and its file


@dataclass(frozen=True)
class Comments:
    """What `symbayes:` comments have declared."""

    model: Declaration | None = None
    assumed: tuple[Term, ...] = ()

    @cached_property
    def aliases(self) -> Mapping[str, str]:
        """The declared name for each name on the page that is spelled another way."""
        names = {
            *(self.model.symbols if self.model else ()),
            *(n for c in self.assumed for n in c.free),
        }
        # Any spelling of a new observation means the one that is declared.
        new = {
            original(name) + mark: name
            for name in sorted(names)
            if original(name) != name
            for mark in NEW
        }
        return {
            page: name
            for page, name in new.items()
            if page not in names and original(name) in names
        } | aliases(names)


@dataclass(eq=False)
class Section:
    prose: str = ""
    statements: list[Statement] = field(default_factory=list)
    _cues: dict[re.Pattern[str], bool] = field(default_factory=dict)

    def has(self, cue: re.Pattern[str]) -> bool:
        if cue not in self._cues:
            self._cues[cue] = bool(cue.search(self.prose))
        return self._cues[cue]


@dataclass(eq=False)
class Statement:
    """`before` is the prose since the previous display, and `gap` that since the previous maths."""

    chain: Chain
    passage: Passage
    place: int  # among the document's statements
    section: Section
    block: list[Statement]  # those of its formula
    comments: Comments
    document: Usage
    before: str = ""
    gap: str = ""
    skipped: bool = False
    trouble: str = ""  # why the whole formula cannot be read
    usage: Usage = field(default_factory=Usage)
    _readings: dict[int, list[Reading] | Unreadable] = field(default_factory=dict)

    @property
    def line(self) -> int:
        return self.chain.sides[0].line

    @property
    def sentence(self) -> str:
        """The words that lead up to it."""
        return re.split(r"[.!?]\s+(?=\S)", self.before)[-1] + " " + plain(self.chain.lead)

    def readings(self, place: int) -> list[Reading]:
        """Of the side at this place. Raises Unreadable."""
        if place not in self._readings:
            try:
                self._readings[place] = self._read(place)
            except Unreadable as trouble:
                self._readings[place] = trouble
            except RecursionError:
                self._readings[place] = Unreadable("it is nested too deep")
        if isinstance(found := self._readings[place], Unreadable):
            raise found.with_traceback(None)
        return found

    def term(self, place: int) -> Term | None:
        """The likeliest reading of a side, if it has one."""
        try:
            return self.readings(place)[0].term
        except Unreadable:
            return None

    def _read(self, place: int) -> list[Reading]:
        tree, relations = self.chain.sides[place].tree, self.chain.relations
        if isinstance(tree, Unreadable):
            raise tree
        role = (
            "law"
            if place and relations[0] == "~" or relations[place - 1 : place] == ["~"]
            else "value"
        )
        role = "variable" if not place and relations[:1] == ["~"] else role
        model = self.comments.model
        document = self.document.declaring(model.symbols) if model else self.document
        found = readings(tree, self.usage, document, role)
        return [replace(one, term=renamed(one.term, self.comments.aliases)) for one in found]


def statements(
    passages: Iterable[Passage], assumed: tuple[Term, ...], declare: Declare
) -> list[Statement]:
    """`assumed` holds throughout, as do assumptions made before the first heading."""
    found: list[Statement] = []
    document, section, comments = Usage(), Section(), Comments(assumed=assumed)
    prose: list[str] = []
    before = gap = ""
    skipping = headed = False
    for passage in passages:
        if passage.kind == "prose":
            prose.append(words := plain(passage.text))
            before, gap = (before + words)[-NEARBY:], (gap + words)[-NEARBY:]
        elif passage.kind == "heading":
            if not headed and comments.model is None:
                assumed = comments.assumed
            section.prose = " ".join(prose)
            section, prose, before, gap, headed = Section(), [], "", " heading ", True
            comments = Comments(comments.model, assumed)
        elif passage.kind == "comment" and passage.text.split()[:1] == ["skip"]:
            last = found[-1].passage if found else None
            if last and last.file == passage.file and last.lines[-1] == passage.lines[0]:
                for statement in found[-1].block:
                    statement.skipped = True
            else:
                skipping = True
        elif passage.kind == "comment":
            comments = _commented(comments, passage, assumed, declare)
        else:
            block: list[Statement] = []
            listed, trouble = _chains(passage)
            for chain in listed:
                setting = (section, block, comments, document, before, gap, skipping, trouble)
                block.append(statement := Statement(chain, passage, len(found), *setting))
                _see(statement)
                found.append(statement)
            section.statements += block
            skipping &= not any(chain.relations for chain in listed)
            before, gap = "" if passage.kind == "display" else before[-NEARBY:] + " _ ", ""
    section.prose = " ".join(prose)
    return found


def _chains(passage: Passage) -> tuple[list[Chain], str]:
    try:
        return chains(passage), ""
    except Unreadable as trouble:
        whole = Side(source=" ".join(passage.text.split())[:200], line=passage.lines[0])
        return [Chain([whole, Side(line=whole.line)], ["="])], str(trouble)


def _see(statement: Statement) -> None:
    chain = statement.chain
    for side, following in zip(chain.sides, [*chain.relations, ""], strict=True):
        if isinstance(side.tree, Tree):
            statement.usage.see(side.tree)
            if following == "~":
                statement.usage.see_variables(sections(side.tree)[0], stated=True)
    statement.usage.operators |= set(chain.relations)
    statement.document.update(statement.usage)


def _commented(
    comments: Comments, passage: Passage, lasting: tuple[Term, ...], declare: Declare
) -> Comments:
    word, _, text = re.sub(r"\s", " ", passage.text, count=1).partition(" ")
    try:
        if word == "model":
            model = None if text.strip() == "none" else declare(text, passage.file)
            return Comments(model, lasting if comments.model else comments.assumed)
        if word == "assume":
            conditions, model = assumptions(text, comments.model)
            return Comments(model, (*comments.assumed, *conditions))
    except ModelError as error:
        raise ModelError(error.cause, passage.lines[0], passage.file) from None
    known = ("assume", "model", "skip")
    cause = f"a symbayes comment is assume, model or skip, not '{word}'{suggestion(word, known)}"
    raise ModelError(cause, passage.lines[0], passage.file)


def assumptions(
    text: str, model: Declaration | None = None, arrays: Sequence[Sym] = ()
) -> tuple[list[Term], Declaration | None]:
    """Conditions in the model language, parted by commas; and the model with their names."""
    depth, parts = 0, [""]
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if character in ",;" and not depth:
            parts.append("")
        else:
            parts[-1] += character
    found = []
    for part in parts:
        found.append(
            condition := _assumption(
                re.sub(r"(?<![<>=!])=(?![^(]*\)|=)", "==", part), model, arrays
            )
        )
        if model:
            new = {s.name: s for s in nodes(Sym, condition) if s.name in condition.free}
            model = replace(model, symbols=new | dict(model.symbols))
    return found, model


def _assumption(text: str, model: Declaration | None, arrays: Sequence[Sym]) -> Term:
    named = re.fullmatch(r"\s*([^\W\d]\w*'*)\s*==(.*)", text, re.DOTALL)
    if named and not re.search(r"\b(and|or)\b", text):
        body = queries.expression(named[2], model, arrays)
        if named[1] not in body.free:  # a definition takes its shape from its body
            return equal(Sym(named[1], shape(body)), body)
    condition = queries.expression(text, model, arrays)
    if not is_condition(condition):
        raise ModelError(f"{condition} is not a condition; compare it with ==, < or >")
    return condition
