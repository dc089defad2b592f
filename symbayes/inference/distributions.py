"""One quantity's posterior at a model's values: its derivation and its law."""

from __future__ import annotations

from contextlib import suppress

from symbayes.inference import marginals
from symbayes.inference.alternatives import worked
from symbayes.inference.case import Case
from symbayes.inference.derived import Derived
from symbayes.logic.finite.summation import is_finite
from symbayes.logic.form import Unknown
from symbayes.proofs.values import with_values
from symbayes.terms import tree as t
from symbayes.terms.claim import Verdict
from symbayes.terms.evaluate import Undefined
from symbayes.terms.substitution import realised
from symbayes.terms.tree import Law, Prob, Term


def posterior(case: Case, quantity: Term) -> Derived:
    """In symbols; but with the constants put in where the general formula leaves their case out."""

    def derived(case: Case) -> Derived:
        return worked(case, quantity) or case.once(
            ("posterior", quantity), lambda model: marginals.posterior(model, quantity)
        )

    asked = Prob((t.equal(quantity, realised(quantity)),), case.model.data)
    try:
        found = derived(case)
    except Undefined as error:
        raise case.undefined(asked, error) from None
    if (condition := case.failing(found)) is None:
        return found
    if found.proof.verdict != Verdict.PROVED:
        raise Unknown("the formula that was tried does not hold at these values")
    if not case.improper(found):
        with suppress(Unknown, Undefined):
            if not case.failing(special := derived(case.special)):
                return special
    raise case.refusal(asked, found, condition)


def law_of(case: Case, quantity: Term) -> Law | None:
    """With the values put in; None if it has no name."""
    if is_finite(case.model.joint, case.mean(quantity)) and case.model.data:
        return None
    with suppress(Unknown):
        if marginals.may_have_law(case.derivation, quantity):
            found = posterior(case, quantity)
            named = isinstance(law := found.spelt_out, Law) and found.proof.verdict.confirmed
            if named and isinstance(law := with_values(law, case.model.values), Law):
                return law
    return None
