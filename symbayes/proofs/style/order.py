"""Which symbol comes first, which writing is shorter, and which letter a bound variable gets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from symbayes.terms import tree as t
from symbayes.terms.memory import recent
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Bind, Sym, Term

DATA, UNKNOWN, PRIOR, OTHER, NUMBER = range(5)


@dataclass(frozen=True)
class Order:
    """Each symbol's group and its place in the model.

    A sum has the data first, as in y + a; but with a sample the prior, as in a + sum(y).
    """

    ranks: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    prior_first: bool = False

    def of(self, symbols: Iterable[str]) -> list[tuple[int, int]]:
        """What has a binder's own variable in it counts as data."""
        unranked = ((DATA, -1), (OTHER, 0))
        return sorted(self.ranks.get(s, unranked[s[0] != "#"]) for s in symbols) or [(NUMBER, 0)]

    def in_sum(self, term: Term) -> tuple[object, ...]:
        """A sum over a sample comes last, so that nothing after it seems to be inside it."""
        ranks = self.of(term.free)
        group = -1 if self.prior_first and all(rank[0] == PRIOR for rank in ranks) else ranks[0][0]
        summed = term.has(Bind)
        return summed, group, isinstance(term, t.Neg), ranks, str(term)

    def in_product(self, base: Term) -> tuple[object, ...]:
        kinds = (t.Num, t.Const, Sym, t.Index, t.Add, t.Call, Term)
        kind = next(place for place, one in enumerate(kinds) if isinstance(base, one))
        late = not (isinstance(base, t.Call) and base.name == "binomial")
        return kind, late, size(base) * isinstance(base, t.Add), self.of(base.free), str(base)

    def naming(self, names: Iterable[str]) -> "Order":
        """Names rank with the data."""
        return Order({**dict.fromkeys(names, (DATA, 99)), **self.ranks}, self.prior_first)


@recent
def size(term: Term) -> int:
    """Roughly the ink that it takes. A sum over the sample counts little, as it reads as a unit."""
    match term:
        case Bind(_, _, _, body):
            return 1 + size(body)
        case t.Index(Sym(), _) | t.Div(t.Num(), t.Num()):
            return 1
    return 1 + sum(map(size, term.children())) - isinstance(term, t.Neg | t.Bracket)


def readable(term: Term, taken: frozenset[str] = frozenset()) -> Term:
    """With letters for the checker's own bound variables."""
    if not term.has(Bind):
        return term
    taken |= term.free
    if isinstance(term, Bind) and term.var.name.startswith("#"):
        letters = "tuvwz" if term.kind == "integral" else "ijklm"
        names = (*letters, *(f"{letters[0]}_{number}" for number in range(1, 99)))
        var = Sym(next(name for name in names if name not in taken), term.var.shape)
        term = Bind(term.kind, var, term.domain, substitute(term.body, {term.var.name: var}))
    return term.map(lambda child: readable(child, taken))
