"""A proof as it is read: in a terminal, or as LaTeX."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from string import Formatter

from symbayes.logic.form import is_call
from symbayes.proofs.proof import Proof, Reason, Step
from symbayes.terms.claim import Verdict, weakest
from symbayes.terms.latex import RELATIONS, Printer, around, infix
from symbayes.terms.lines import Box, broken, width
from symbayes.terms.notation import Notation, escape
from symbayes.terms.shapes import shape
from symbayes.terms.text import ATOM, text
from symbayes.terms.tree import Num, Rel, Sym, Term, equal

COLUMNS = 100
ROOM = 38.0  # the width of a page's text, in ems
ORDER = ("", ">", "<", "!", "=")  # of the conditions on one thing; first that it is whole
LETTER = 0.42  # of a reason, on average


@dataclass(frozen=True)
class Line:
    """A step as it is shown. `left` is None where it continues the line above."""

    left: Term | None
    relation: str
    right: Term
    reason: Reason = field(default=Reason(""), compare=False)
    verdict: Verdict = Verdict.PROVED


def lines(proof: Proof, brief: bool = False) -> list[Line]:
    """The lemmas' lines and then the proof's own. A brief one passes over routine steps."""
    shown = [line for lemma in proof.lemmas for line in lines(lemma, brief)]
    passed: list[Step] = []
    for step, following in pairwise((*proof.steps, None)):
        assert step
        passed.append(step)
        first = passed[0]
        starts = first.restarts or first is proof.steps[0]
        if brief and step.routine and following:
            if following.restarts and starts:  # a whole chain of routine steps
                passed = []
                continue
            # Two links make one only where the relation that results is plain.
            if not following.restarts and {step.claim.relation, following.claim.relation} <= {
                *"=∝"
            }:
                continue
        relation = "∝" if any(s.claim.relation == "∝" for s in passed) else step.claim.relation
        verdict = weakest(s.judgement.verdict for s in passed)
        left = first.claim.left if starts else None
        shown.append(Line(left, relation, step.claim.right, step.reason, verdict))
        passed = []
    return shown


def chains(shown: Iterable[Line]) -> list[list[Line]]:
    """The lines in runs, each of which has one left side."""
    runs: list[list[Line]] = []
    for line in shown:
        runs += [[]] * (line.left is not None)
        runs[-1].append(line)
    return runs


def ends(chain: Sequence[Line]) -> Line:
    """What a chain says of its first and last terms."""
    relation = next((line.relation for line in reversed(chain) if line.relation != "="), "=")
    return Line(chain[0].left, relation, chain[-1].right)


def conclusion(proof: Proof) -> Line:
    return ends(chains(lines(proof))[-1])


def needed(named: Iterable[Rel], terms: Iterable[Term]) -> list[Rel]:
    """The definitions of the names in the terms, and of the names in those."""
    named, used = list(named), {name for term in terms for name in term.free}
    for _ in named:
        used |= {name for each in named if each.left.free <= used for name in each.right.free}
    return [each for each in named if each.left.free <= used]


def definitions(proof: Proof) -> list[Rel]:
    inherited = [definition for lemma in proof.lemmas for definition in definitions(lemma)]
    own = [equal(Sym(name, shape(value)), value) for name, value in proof.names.items()]
    return list(dict.fromkeys(inherited + own))


def hypotheses(proof: Proof) -> list[Term]:
    """All that the proof rests on, but the names that it defines."""
    inherited = [condition for lemma in proof.lemmas for condition in hypotheses(lemma)]
    needed = [condition for step in proof.steps for condition in step.judgement.conditions]
    defined = set(map(text, definitions(proof)))
    every = dict.fromkeys((*inherited, *proof.hypotheses, *needed))
    return _gathered([condition for condition in every if text(condition) not in defined])


def _gathered(conditions: list[Term]) -> list[Term]:
    """What is said of one thing stands together, from below to above, and once."""
    groups: dict[Term, list[Term]] = {}
    for condition in conditions:
        about = isinstance(condition, Rel) or is_call(condition, "integer")
        groups.setdefault(next(condition.children()) if about else condition, []).append(condition)
    return [
        condition
        for group in groups.values()
        for condition in sorted(group, key=lambda c: ORDER.index(getattr(c, "op", "")[:1]))
        if not any(_is_stronger(other, condition) for other in group)
    ]


def _is_stronger(one: Term, other: Term) -> bool:
    """Of two conditions with the same left side."""
    match one, other:
        case Rel(">" | "<" as strict, _, end), Rel(op, _, same) if end == same:
            return op in ("!=", f"{strict}=")
        case Rel(">" | ">=", _, Num(high)), Rel(">" | ">=", _, Num(low)):
            return high > low
    return False


def terms(proof: Proof) -> Iterator[Term]:
    for step in proof.every_step():
        yield from (step.claim.left, step.claim.right)
    yield from (*definitions(proof), *hypotheses(proof))


def proof_text(proof: Proof, brief: bool = False) -> str:
    rows: list[tuple[str, str]] = []
    indent = 0
    for line in lines(proof, brief):
        left = " " * indent if line.left is None else text(line.left)
        if len(left) > 24:
            rows.append((left, ""))
            left = " "
        indent = len(left)
        mark = "" if line.verdict == Verdict.PROVED else f" [{line.verdict}]"
        rows.append((f"{left} {line.relation} {text(line.right)}", f"{line.reason}{mark}"))
    fitting = [len(formula) for formula, reason in rows if len(formula + reason) + 5 <= COLUMNS]
    column = min(max(fitting, default=0), COLUMNS - 5 - max(len(reason) for _, reason in rows))
    shown = []
    for formula, reason in rows:
        if reason and len(formula) > column:
            shown += [formula, f"{'':{max(column, 4)}}   ({reason})"]
        else:
            shown.append(f"{formula:{column}}   ({reason})" if reason else formula)
    for word, listed in (("where", definitions(proof)), ("assuming", hypotheses(proof))):
        if listed:
            shown.append(f"{word} {', '.join(map(text, listed))}")
    return "\n".join([*shown, str(proof.verdict)])


def proof_latex(proof: Proof, notation: Notation | None = None, room: float = ROOM) -> str:
    """One `align*`, which LaTeX and notebooks both display."""
    printer = Printer((notation or Notation()).among(terms(proof)))
    rows = aligned(lines(proof), printer, room)
    for word, listed in (("where ", definitions(proof)), ("assuming ", hypotheses(proof))):
        if listed:
            box = around(printer.word(word), infix(printer.conditions(listed), r",\; ", ATOM, ""))
            rows += [f"&{row}" for row in broken(box, room * 0.75)]
    return alignment([*rows, "&" + printer.word(proof.verdict)])


def alignment(rows: Sequence[str]) -> str:
    return "\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}"


def aligned(shown: Sequence[Line], printer: Printer, room: float) -> list[str]:
    """Rows no wider than `room` ems. A reason is a tag: TeX lowers it where the row is long."""
    lefts = [printer.left(line.left, line.relation) if line.left else Box("") for line in shown]
    rights = [printer.box(line.right) for line in shown]
    remarks = [_remark(line, printer) for line in shown]
    # A left side stands left of the relations if it is short, or if no row suffers by it.
    longest = max(width(r.tex) + len(why) * LETTER for r, why in zip(rights, remarks, strict=True))
    # Below another chain, one that stood on the right would seem to go on from it.
    several = sum(line.left is not None for line in shown) > 1
    allowed = max(room / (3 if several else 4), room - longest - 3)
    margin = max((w for left in lefts if (w := width(left.tex)) < allowed), default=0)
    rows: list[str] = []
    for at, (line, left) in enumerate(zip(shown, lefts, strict=True)):
        first, *rest = broken(rights[at], room - margin - 2)
        first = f"{RELATIONS[line.relation]} {first}"
        alone = all(after.left for after in shown[at + 1 : at + 2])
        if width(left.tex) <= margin:
            rows.append(f"{left.tex} &{first}".lstrip())
        elif alone and width(left.tex + first) <= room - margin:
            rows.append(f"&{left.tex} {first}")
        else:
            rows += (f"&{row}" for row in (*broken(left, room - margin), first))
        rows += (f"&{row}" for row in rest)
        rows[-1] += remarks[at] and rf" \tag*{{({remarks[at]})}}"
    return rows


def _remark(line: Line, printer: Printer) -> str:
    verdict = printer.notation.translate(line.verdict) * (line.verdict != Verdict.PROVED)
    return "; ".join(filter(None, (reason_latex(line.reason, printer), verdict)))


def reason_latex(reason: Reason, printer: Printer) -> str:
    """Words, with the terms among them as inline maths."""
    parts = []
    small = replace(printer, small=True)
    for words, name, _, _ in Formatter().parse(printer.notation.translate(reason.message)):
        parts += [escape(words), f"${small.box(reason.terms[name]).tex}$" if name else ""]
    return "".join(parts)
