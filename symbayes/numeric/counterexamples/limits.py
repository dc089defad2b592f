"""What a sum or integral means where its limits are left unstated."""

from dataclasses import dataclass
from fractions import Fraction

from symbayes.terms import tree as t
from symbayes.terms.functions import ARITY
from symbayes.terms.substitution import rewrite
from symbayes.terms.tree import Bind, Term

SOME_REALS = t.Array(tuple(t.term(Fraction(*pair)) for pair in ((2, 7), (3, 5), (8, 9))))
SOME_INDICES = t.Array(tuple(map(t.term, (1, 2, 3))))


@dataclass
class Limits:
    """Gives limits to the binders that have none.

    Under a density of its variable, a binder runs over the support. Otherwise it is tried over
    a few points, as what holds for any limits holds for those. That such a trial fails is
    `decisive` only if the variable goes straight into arbitrary functions.
    """

    decisive: bool = True

    def __call__(self, term: Term) -> Term:
        return rewrite(term, self._stated)

    def _stated(self, node: Term) -> Term:
        if not isinstance(node, Bind) or node.domain != t.ANYWHERE or node.var.shape:
            return node
        var, kind = node.var, node.kind
        for factor in t.factors(node.body):
            if isinstance(factor, t.Density) and factor.point == var:
                family, args = factor.law.family, factor.law.args
                if kind == family.binder(args) and var.name not in factor.law.free:
                    return Bind(kind, var, family.domain(args), node.body)
        uses = [part for part in node.body.walk() if var.name in part.free]
        calls = [part for part in uses if isinstance(part, t.Call) and part.name not in ARITY]
        direct = all(arg == var or var.name not in arg.free for call in calls for arg in call.args)
        tested = any(isinstance(part, t.Rel | t.Derivative | t.Density) for part in uses)
        indexing = any(isinstance(part, t.Index) for part in uses)
        self.decisive &= bool(calls) and direct and not (tested or indexing)
        points = SOME_INDICES if indexing else SOME_REALS
        return Bind("sum" if kind == "integral" else kind, var, points, node.body)
