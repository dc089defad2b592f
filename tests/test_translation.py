import ast
import re
from gettext import GNUTranslations
from io import BytesIO
from pathlib import Path

import pytest
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

from symbayes import handouts
from symbayes.errors import ModelError
from symbayes.families import DECLARED, built
from symbayes.handouts.markup import Latex
from symbayes.handouts.sandbox import Sandbox
from symbayes.handouts.shipped import TEMPLATES
from symbayes.handouts.translation import CATALOGUES, translator
from symbayes.language.queries import QUERIES
from symbayes.notes.formula import read_latex
from symbayes.proofs import reasons
from symbayes.terms import latex
from symbayes.terms.claim import Verdict
from symbayes.terms.family import Family
from symbayes.terms.notation import Notation
from symbayes.terms.tree import Density, Sym

SPANISH = CATALOGUES / "es/LC_MESSAGES/symbayes.po"


def messages():
    """All that a page may ask to have translated."""
    sandbox = Sandbox(TEMPLATES, Latex(), set())
    for template in sorted(TEMPLATES.rglob("*.j2")):
        for _, _, found in sandbox.extract_translations(template.read_text("utf-8")):
            yield found if isinstance(found, str) else found[0]
    for file in (*sorted(Path(handouts.__file__).parent.glob("*.py")), Path(latex.__file__)):
        for call in ast.walk(ast.parse(file.read_text("utf-8"))):
            name = isinstance(call, ast.Call) and ast.unparse(call.func).split(".")[-1]
            if name in ("_", "translate", "word", "_word"):
                constants = (n for n in ast.walk(call.args[0]) if isinstance(n, ast.Constant))
                yield from (constant.value.strip() for constant in constants)
    yield from (m for name, m in vars(reasons).items() if name.isupper() and isinstance(m, str))
    yield from map(str, Verdict)


@pytest.fixture(scope="module")
def catalogue():
    with SPANISH.open("rb") as file:
        return read_po(file)


def test_every_message_has_its_spanish_and_none_is_left_over(catalogue):
    translated = {message.id for message in catalogue if message.id and message.string}
    wanted = set(filter(None, messages()))
    assert not wanted - translated, "missing"
    families = (*DECLARED, *(one for one in vars(built).values() if isinstance(one, Family)))
    names = {word for family in families for word in (family.name, *family.keywords)}
    assert not translated - wanted - names - set(QUERIES), "no longer used"


@pytest.mark.parametrize("family", DECLARED, ids=repr)
def test_a_spanish_density_is_read_as_its_english_is(family):
    law = family(*(Sym(f"a_{place}") for place, _ in enumerate(family.parameters)))

    def read(language):
        notation = Notation(translate=translator(language))
        try:
            return read_latex(latex.latex(Density(law, Sym("x")), notation))
        except ModelError as error:
            return error.cause.rpartition(": ")[2]

    assert read("es") == read("en")


def test_a_translation_keeps_the_maths_and_the_placeholders(catalogue):
    def fixed(words):
        return sorted(re.findall(r"\$.*?\$|%\(\w+\)s|(?<![a-z])\{\w+\}|\\\w+", words))

    for message in filter(lambda message: message.id, catalogue):
        assert set(fixed(message.string)) == set(fixed(message.id)), message.id


def test_the_compiled_catalogue_is_up_to_date(catalogue):
    compiled = BytesIO()
    write_mo(compiled, catalogue)

    fresh = GNUTranslations(BytesIO(compiled.getvalue()))
    kept = GNUTranslations(BytesIO(SPANISH.with_suffix(".mo").read_bytes()))
    for message in filter(lambda message: message.id, catalogue):
        assert kept.gettext(message.id) == fresh.gettext(message.id) == message.string
