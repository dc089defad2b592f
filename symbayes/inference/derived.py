"""A result in symbols, and how it is shown at given values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from symbayes.language.values import known
from symbayes.proofs.display import conclusion
from symbayes.proofs.proof import Proof
from symbayes.proofs.style import size
from symbayes.proofs.values import with_values
from symbayes.terms import tree as t
from symbayes.terms.claim import Verdict
from symbayes.terms.substitution import spelt_out
from symbayes.terms.tree import Term


@dataclass(frozen=True)
class Derived:
    """A result in symbols, with its proof. It holds where the `conditions` do."""

    term: Term
    proof: Proof
    conditions: tuple[Term, ...] = ()
    names: Mapping[str, Term] = field(default_factory=dict)
    doubts: tuple[Term, ...] = ()  # further conditions, on integrals and series that stay open

    @property
    def spelt_out(self) -> Term:
        return self.unfolded(self.term)

    def unfolded(self, term: Term) -> Term:
        return spelt_out(term, self.names)

    def _kept(self, values: Mapping[str, Any]) -> dict[str, Term]:
        """The names that the result uses and that the values do not turn into numbers."""
        used = set(self.term.free)
        for name in reversed(list(self.names)):
            used |= self.names[name].free if name in used else set()
        return {
            n: d for n, d in self.names.items() if n in used and not known(self.unfolded(d), values)
        }

    def shown(self, values: Mapping[str, Any], term: Term | None = None) -> Term:
        """With the values put in, and with names for what is still long."""
        kept = self._kept(values)
        numbers = {name: meaning for name, meaning in self.names.items() if name not in kept}
        whole = term or self.term
        folded = with_values(whole, {**numbers, **values})
        listed = any(isinstance(n, t.Index) and isinstance(n.base, t.Array) for n in folded.walk())
        return whole if listed or folded.free and size(folded) > size(whole) + 10 else folded

    def where(self, values: Mapping[str, Any]) -> str:
        listed = (f"{n} = {self.shown(values, d)}" for n, d in self._kept(values).items())
        return f" where {', '.join(listed)}" if self._kept(values) else ""

    @property
    def is_kernel(self) -> bool:
        return bool(self.proof.steps) and conclusion(self.proof).relation == "∝"

    @property
    def closed(self) -> bool:
        return is_closed(self.spelt_out)

    @property
    def settled(self) -> bool:
        """Proved, and in closed form."""
        return self.proof.verdict == Verdict.PROVED and self.closed


def is_closed(term: Term) -> bool:
    """Whether it has no integral and no endless sum."""
    return not any(
        isinstance(node, t.Prob | t.Moment)
        or isinstance(node, t.Bind)
        and (node.kind == "integral" or node.domain.has("inf") or isinstance(node.domain, t.Const))
        for node in term.walk()
    )
