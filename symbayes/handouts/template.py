"""A template, and the words that it may use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from symbayes import api
from symbayes.errors import ModelError, suggestion
from symbayes.handouts import prose
from symbayes.handouts.appendix import appendix
from symbayes.handouts.draws import Draws
from symbayes.handouts.figures import Figures
from symbayes.handouts.formulas import Formulas
from symbayes.handouts.markup import Latex, Markdown, Markup, Raw
from symbayes.handouts.options import Options
from symbayes.handouts.page import Page
from symbayes.handouts.sandbox import Sandbox
from symbayes.handouts.shipped import DERIVATIONS, LAYOUTS
from symbayes.handouts.subjects import Answer, Distribution, Model
from symbayes.handouts.tables import Tables
from symbayes.handouts.translation import translator
from symbayes.notes.limits import data_files
from symbayes.terms.tree import Term


@dataclass
class Template:
    """`words` are added to the vocabulary. Models are read once, however many pages it fills."""

    path: Path
    options: Options
    read: set[Path]
    words: Mapping[str, Any]
    _models: dict[Path | str, Model] = field(default_factory=dict)
    _checked: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.markup: Markup = Latex() if self.path.name.endswith(".tex.j2") else Markdown()
        self.sandbox = Sandbox(self.path.parent, self.markup, self.read)

    def within(self, path: Path) -> Template:
        """For a model: the template at `path`, which knows it as `subject`."""
        return replace(self, path=path, words={"subject": self._load(self.path)})

    def answers(self, name: str, pages: Sequence[Page]) -> Page:
        keys = {"keys": [page.key for page in pages]}
        template = replace(self, path=LAYOUTS / "answers.tex.j2", words=keys)
        if not any(page.key for page in pages):
            cause = 'no answer has a label for the table: write answer(..., label="1a")'
            raise ModelError(cause, file=str(self.path))
        page = template.page(name, 1, "", True)
        page.notation = pages[0].notation
        template.fill(page)
        return page

    def page(self, name: str, variant: int, seed: str, solutions: bool) -> Page:
        translate = translator(self.options.language)
        return Page(
            name,
            self.path.parent,
            self.markup,
            self.options,
            translate,
            Draws(seed),
            variant,
            solutions,
        )

    def fill(self, page: Page) -> None:
        formulas = Formulas(page)

        def written(value: Any) -> Raw:
            if isinstance(value, Answer | Distribution):
                return formulas.answer(value)
            if isinstance(value, Term):
                return formulas.number(value)
            if value is None or isinstance(value, str | bool) or hasattr(value, "__float__"):
                return page.text("" if value is None else value)
            return page.text(value) if not isinstance(value, Model) else formulas.show(value)

        self.sandbox.written = written
        body = self.sandbox.render(self.path.name, {**self._vocabulary(page), **self.words})
        page.body = prose.tidy(body)
        prose.check(page, self.path, self._checked)

    def _vocabulary(self, page: Page) -> dict[str, Any]:
        written = self.sandbox.written

        def gettext(message: str, **values: Any) -> Raw:
            return Raw(page.translate(message) % {k: written(v) for k, v in values.items()})

        def title(title: str, author: str = "", date: str = "") -> None:
            page.heading = {
                "title": written(title),
                "author": written(author),
                "date": written(date),
            }

        def preamble(latex: str) -> None:
            page.preamble += latex + "\n"

        def notation(
            names: Mapping[str, str] | None = None,
            density: str | None = None,
            choose: bool | None = None,
            decimal_comma: bool | None = None,
            width: float | None = None,
        ) -> None:
            stated = {"density": density, "choose": choose, "decimal_comma": decimal_comma}
            changes: dict[str, Any] = {key: v for key, v in stated.items() if v is not None}
            table = {**page.notation.names, **(names or {})}
            page.notation = replace(page.notation, names=table, **changes)
            page.room = width or page.room

        groups = (Formulas(page), Tables(page, written), Figures(page, written), page.draws)
        methods = {n: getattr(g, n) for g in groups for n in vars(type(g)) if n[0] != "_"}
        functions = (gettext, title, preamble, notation, self.load, self.model)
        return (
            methods
            | {function.__name__: function for function in functions}
            | {"appendix": lambda: appendix(page), "language": self.options.language}
            | {"layout": self.options.layout, "variant": page.variant, "solutions": page.solutions}
        )

    def load(self, name: str) -> Model:
        """A model from under the template's folder, or a shipped one."""
        folders = (self.path.parent, DERIVATIONS)
        for folder in folders:
            if (file := folder / name).is_file():
                if not file.resolve().is_relative_to(folder.resolve()):
                    raise ModelError(f"{name} is outside the folder of the template")
                return self._load(file)
        self.read.add(self.path.parent / name)
        known = (file.name for folder in folders for file in folder.glob("*.bayes"))
        raise ModelError(f"there is no model {name}{suggestion(name, known)}")

    def model(self, text: str, name: str = "") -> Model:
        if text not in self._models:
            try:
                if data_files(text):
                    raise ModelError("a model that reads data needs a file of its own, and load")
                self._models[text] = Model(api.model(text), name)
            except ModelError as error:
                raise ModelError(error.cause) from None
        return self._models[text]

    def _load(self, file: Path) -> Model:
        if file not in self._models:
            self.read.add(file)
            with suppress(ModelError, UnicodeError):  # loading it will say what is wrong
                self.read.update(
                    file.parent / name for name in data_files(file.read_text("utf-8-sig"))
                )
            self._models[file] = Model(api.load(file), file.stem)
        return self._models[file]
