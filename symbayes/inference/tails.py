"""A formula with an integral that plainly diverges, as that of a Cauchy mean does, is no answer."""

from symbayes.logic.axioms import Diverges
from symbayes.logic.form import coefficients, power_of
from symbayes.logic.scope import Scope
from symbayes.logic.signs import NULL
from symbayes.terms import tree as t
from symbayes.terms.family import finite
from symbayes.terms.tree import Bind, Term


def refuse_heavy(scope: Scope, formula: Term) -> None:
    if formula.has("indicator", "if"):  # the integral may be in a case that does not arise
        return
    integrals = (n for n in formula.walk() if isinstance(n, Bind) and n.kind == "integral")
    if any(n.free <= formula.free and _is_heavy(scope, n) for n in integrals):
        raise Diverges("its integrand falls no faster than 1/x, and so it diverges")


def _is_heavy(scope: Scope, integral: Bind) -> bool:
    """Whether its range is endless, and it has only powers of polynomials, of degree -1 or more."""
    if not isinstance(integral.domain, t.Range) or all(map(finite, integral.domain.children())):
        return False
    (inner, body), x, degree = scope.entered(integral), scope.fresh(integral.var), 0
    for base, exponent in inner.form(body).apart(x.name)[1].powers.items():
        parts = None if exponent.powers else coefficients(power_of(base), x)
        if not parts or scope.signs(parts[max(parts)]) & NULL:
            return False
        degree += exponent.coefficient * max(parts)
    return degree >= -1
