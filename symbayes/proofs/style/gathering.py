"""A part of a long sum may be short on its own: one sum over the sample, or one product."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from symbayes.logic.form import ONE, Form, Polynomial, add, expanded, power_of
from symbayes.logic.signs import POSITIVE
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.tree import Bind, Call, Term

if TYPE_CHECKING:
    from symbayes.proofs.style.style import Style


def one_sum(style: Style, terms: list[Form]) -> Iterator[Term]:
    """sum(y^2) - 2 m sum(y) + n m^2 as sum((y - m)^2)."""
    sums = [b for term in terms for b in term.powers if isinstance(b, Bind) and b.kind == "sum"]
    if not sums or not isinstance(ends := sums[0].domain, t.Range) or ends.has("inf"):
        return
    inner, i, _ = style.under(sums[0])
    count = style.scope.form(ends.high - ends.low + 1)
    shares, rest = [], []
    for term in terms:
        own = [base for base in sums if base in term.powers and base.domain == ends]
        if len(set(own)) == 1 and term.powers[own[0]] == ONE:
            shares.append(term / power_of(own[0]) * inner.scope.form(style.under(own[0])[2]))
        elif not own and count.atom and term.powers.get(count.atom) == ONE:
            shares.append(term / count)
        else:
            rest.append(term)
    if len(shares) > 1 and i.name in add(shares).free:
        constant, summand = add(shares).apart(i.name)
        if not inner.scope.signs(summand) & POSITIVE:
            constant, summand = -constant, -summand
        if not isinstance(body := _one_log(inner.best(summand)), t.Add):
            total = style.in_front(constant, Bind("sum", i, ends, body))
            yield style.joined([(total, constant), *((style.product(m), m) for m in rest)])


def _one_log(term: Term) -> Term:
    match term:
        case t.Add((Call("log", (top,)), t.Neg(Call("log", (bottom,))))):
            return f.log(top / bottom)
    return term


def one_product(style: Style, terms: list[Form]) -> Iterator[Term]:
    """(b k + b n + ...)/(k + n) as b + ...: the terms with one atom, if they collapse."""
    atoms = {base for term in terms for base in term.powers if isinstance(base, Term)}
    for atom in sorted(atoms, key=str):
        with_it = [term for term in terms if atom in term.powers]
        part, rest = add(with_it), add(term for term in terms if term not in with_it)
        sums = {power for base, power in part.powers.items() if isinstance(base, Polynomial)}
        short = len(expanded(part)) < min(3, len(with_it))
        if rest and short and part.powers.get(atom) == ONE and sums <= {ONE}:
            yield style.product(part) + style.best(rest)
            return


def by_total(style: Style, terms: list[Form]) -> Iterator[Term]:
    """n - y[2] - y[3] as y[1], where the entries add up to n."""
    subtracts = len(terms) > 1 and any(term.coefficient < 0 for term in terms)
    for scope in style.scope.chain if subtracts else ():
        for entry, meaning in scope.meanings.items():
            if isinstance(entry, t.Index):
                zero = power_of(entry) - style.scope.form(meaning)
                ratios = (term / part for term in terms for part in expanded(zero) if part.powers)
                if times := next((ratio for ratio in ratios if ratio.rational), None):
                    yield style.sum(expanded(add(terms) - times * zero))
