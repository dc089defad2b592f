"""The catalogues of messages, one for each language but English."""

import gettext
from collections.abc import Callable
from functools import cache
from pathlib import Path

CATALOGUES = Path(__file__).with_name("locale")


@cache
def translator(language: str) -> Callable[[str], str]:
    if language == "en":
        return str
    catalogue = gettext.translation("symbayes", CATALOGUES, [language])
    return lambda message: message and catalogue.gettext(message)  # "" names the header
