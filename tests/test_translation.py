import ast
import re
from gettext import GNUTranslations
from io import BytesIO
from pathlib import Path

import pytest
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

from symbayes import handouts
from symbayes.handouts.markup import Latex
from symbayes.handouts.sandbox import Sandbox
from symbayes.handouts.shipped import TEMPLATES
from symbayes.handouts.translation import CATALOGUES
from symbayes.proofs import reasons
from symbayes.terms import latex
from symbayes.terms.claim import Verdict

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
    assert not translated - wanted, "no longer used"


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
