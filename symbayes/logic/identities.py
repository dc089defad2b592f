"""Identities that the normal form leaves alone, tried when a difference is not plainly 0."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import permutations

from symbayes.logic.form import Form, expanded, is_zero, written
from symbayes.logic.scope import Scope
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.family import finite
from symbayes.terms.substitution import replaced, rewrite
from symbayes.terms.tree import Bind, Call, Range, Term

ROUNDS = 8
MAX_MULTIPLE = 8  # of an angle


def vanishes(scope: Scope, gap: Form) -> bool:
    return is_zero(gap) or scope.unaided(partial(_rewritten_to_zero, scope, gap), False)


def _rewritten_to_zero(scope: Scope, gap: Form) -> bool:
    for _ in range(ROUNDS):
        if (term := _cut_range(scope, written(gap)) or _by_sines(gap)) is None:
            break
        if is_zero(gap := scope.form(term)):
            return True
    return False


def _cut_range(scope: Scope, term: Term) -> Term | None:
    """A sum, product or integral is cut in two where another of the same body has an end."""
    binders = [
        (node, node.domain)
        for node in dict.fromkeys(term.walk())
        if isinstance(node, Bind) and isinstance(node.domain, Range) and node.free <= term.free
        if node.kind in ("sum", "product", "integral")
    ]
    for (whole, ends), (other, part) in permutations(binders, 2):
        if replace(other, domain=ends) != whole:
            continue
        step = int(whole.kind != "integral")
        start = ends.low - step if finite(ends.low) else ends.low
        for cut in (end - back for end, back in ((part.high, 0), (part.low, step)) if finite(end)):
            within = scope.decide(f.both(start <= cut, cut <= ends.high))
            if within and not any(scope.decide(t.equal(cut, end)) for end in (start, ends.high)):
                ranges = Range(ends.low, cut), Range(cut + step, ends.high)
                join = t.Mul if whole.kind == "product" else t.Add
                return replaced(term, whole, join(tuple(replace(whole, domain=r) for r in ranges)))
    return None


def _by_sines(gap: Form) -> Term | None:
    """Without multiple angles, and with cos^2 as 1 - sin^2."""
    if not any(isinstance(n, Call) and n.name in ("sin", "cos") for n in written(gap).walk()):
        return None

    def simpler(node: Term) -> Term:
        match node:
            case t.Pow(Call("cos", (x,)) as cosine, t.Num(n)) if n >= 2 and n % 1 == 0:
                return cosine ** (n % 2) * (1 - f.sin(x) ** 2) ** (n // 2)
            case Call("sin" | "cos" as name, (t.Mul((t.Num(n), *rest)),)) if n in range(
                2, MAX_MULTIPLE + 1
            ):
                x, y = t.mul(*rest), t.mul(n - 1, *rest)
                if name == "sin":
                    return f.sin(x) * f.cos(y) + f.cos(x) * f.sin(y)
                return f.cos(x) * f.cos(y) - f.sin(x) * f.sin(y)
        return node

    whole = t.add(*map(written, expanded(gap)))
    return None if (changed := rewrite(whole, simpler)) == whole else changed
