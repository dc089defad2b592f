"""The maths that a template's author typed goes through `symbayes check`."""

import re
from difflib import SequenceMatcher
from pathlib import Path

from symbayes.handouts.page import Page
from symbayes.handouts.subjects import Refuted
from symbayes.terms.claim import Verdict

MATHS = re.compile(r"(?<!\\)\$|\\[(\[]|\\begin\{(?:eq|align|gather|multline|flalign|displaymath)")
RELATION = re.compile(r"[=∝≈]|\\(?:propto|approx|sim)")


def tidy(body: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", body).strip("\n") + "\n"


def check(page: Page, template: Path, checked: set[str]) -> None:
    """`checked` holds the texts that have passed already."""
    typed = page.body
    for generated in sorted(page.generated, key=len, reverse=True):
        typed = typed.replace(generated.strip("\n"), page.generated[generated])
    claims = re.sub(r"symbayes:.*|\\includegraphics\[.*?\]", "", typed)
    if typed in checked or not (MATHS.search(claims) and RELATION.search(claims)):
        return
    from symbayes.notes.checking import check_text
    from symbayes.notes.reports import described, explained

    typed = page.preamble.replace("\n", " ") + "\n" + typed
    name = str(template.with_name(page.name + page.markup.suffix))
    for finding in check_text(typed, name):
        if finding.verdict == Verdict.REFUTED and finding.file != name:
            raise Refuted(described(finding))
        if finding.verdict == Verdict.REFUTED:
            line = _origin(typed.split("\n")[finding.line - 1], template)
            raise Refuted(explained(finding), line, str(template))
    checked.add(typed.partition("\n")[2])


def _origin(line: str, template: Path) -> int:
    """The line of the template that is most like this one."""
    sources = template.read_text("utf-8").split("\n")
    likeness = [SequenceMatcher(None, line, source).ratio() for source in sources]
    return likeness.index(max(likeness)) + 1
