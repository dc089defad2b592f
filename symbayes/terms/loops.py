"""The `for` clauses of a statement, as the binders around a term."""

from symbayes.terms.tree import Bind, Sym, Term

Loops = tuple[tuple[Sym, Term], ...]  # each index, with its range


def closed(kind: str, loops: Loops, body: Term) -> Term:
    for index, domain in reversed(loops):
        body = Bind(kind, index, domain, body)
    return body


def opened(kind: str, term: Term) -> tuple[Loops, Term]:
    if isinstance(term, Bind) and term.kind == kind:
        loops, body = opened(kind, term.body)
        return ((term.var, term.domain), *loops), body
    return (), term
