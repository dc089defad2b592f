"""Findings as text, JSON, GitHub's annotations and JUnit."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from xml.etree import ElementTree

from symbayes.notes.findings import Finding
from symbayes.terms.claim import Verdict

KEYS = ("file", "line", "left", "relation", "right", "verdict", "reason", "counterexample")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def report(
    findings: Sequence[Finding], form: str, strict: bool = False, verbose: bool = False
) -> str:
    if form == "json":
        claims = [{key: getattr(finding, key) for key in KEYS} for finding in findings]
        return json.dumps({"claims": claims, "summary": _counts(findings)}, indent=1)
    if form == "junit":
        return _junit(findings, strict)
    listed = (finding for finding in findings if verbose or finding.fails(strict))
    lines = (_annotation(one, strict) if form == "github" else described(one) for one in listed)
    return "\n".join((*lines, summary(findings, hint=not verbose)))


def described(finding: Finding) -> str:
    return _printable(f"{finding.file}:{finding.line}: ".replace("\n", " ") + explained(finding))


def explained(finding: Finding) -> str:
    lines = [
        f"{finding.verdict}{': ' * bool(finding.reason)}{finding.reason}",
        f"    {finding.left}",
        f"  {finding.relation} {finding.right}",
    ]
    example = finding.counterexample
    while example:
        point = ", ".join(f"{name} = {value}" for name, value in example["point"].items())
        values = f"the left side is {example['left']} and the right side is {example['right']}"
        lines.append(f"  at {point}, {values}" if point else f"  {values}")
        example = example.get("other")
    return "\n".join(lines)


def _printable(text: str) -> str:
    return _CONTROL.sub("?", text)


def _counts(findings: Sequence[Finding]) -> dict[str, int]:
    counted = Counter(finding.verdict for finding in findings)
    return {str(verdict): counted[verdict] for verdict in Verdict}


def summary(findings: Sequence[Finding], hint: bool = False) -> str:
    counts = _counts(findings)
    text = f"{len(findings)} link{'s' * (len(findings) != 1)}: "
    text += ", ".join(
        f"{counts[verdict]} {verdict}" for verdict in ("refuted", "proved", "numeric", "unchecked")
    )
    if passed := sum(not finding.claims for finding in findings):
        text += f" ({passed} of them defined or skipped)"
    return text + ". --verbose says why." * (hint and bool(counts["unchecked"]))


def _annotation(finding: Finding, strict: bool) -> str:
    def escaped(text: str, special: str = "") -> str:
        return re.sub(f"[%\r\n{special}]", lambda found: f"%{ord(found[0]):02X}", _printable(text))

    level = "error" if finding.fails(strict) else "notice"
    place = f"file={escaped(finding.file, ':,')},line={finding.line},title=symbayes"
    return f"::{level} {place}::{escaped(explained(finding))}"


def _junit(findings: Sequence[Finding], strict: bool) -> str:
    suites = ElementTree.Element("testsuites", name="symbayes")
    for file, group in groupby(findings, lambda finding: _printable(finding.file)):
        suite = ElementTree.SubElement(suites, "testsuite", name=file, errors="0")
        for number, finding in enumerate(group, 1):
            name, line = f"link {number}, line {finding.line}", str(finding.line)
            case = ElementTree.SubElement(
                suite, "testcase", classname=file, name=name, file=file, line=line
            )
            if not finding.verdict.confirmed:
                tag = "failure" if finding.fails(strict) else "skipped"
                ElementTree.SubElement(
                    case, tag, message=_printable(finding.reason)
                ).text = described(finding)
        for key, path in (("tests", "*"), ("failures", "*/failure"), ("skipped", "*/skipped")):
            suite.set(key, str(len(suite.findall(path))))
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, encoding="us-ascii", xml_declaration=True).decode()
