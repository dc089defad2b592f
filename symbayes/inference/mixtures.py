"""A mixture prior is worked component by component."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from symbayes.families.built import MIXTURE
from symbayes.inference.naming import Namer
from symbayes.logic.form import Form, Unknown
from symbayes.proofs.densities import normaliser
from symbayes.proofs.neatness import neat
from symbayes.proofs.style import Style
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Undefined
from symbayes.terms.family import Joint, Variable
from symbayes.terms.tree import Law, Sym, Term


def is_mixed(variable: Variable, joint: Joint) -> bool:
    """Whether its law is a mixture that depends on no other variable."""
    return variable.law.family is MIXTURE and variable.law.free.isdisjoint(joint.variables)


def _components(mixture: Law) -> Iterator[tuple[Term, Law]]:
    for weight, law in zip(*(array.children() for array in mixture.args), strict=True):
        assert isinstance(law, Law)
        yield weight, law


def updated(
    namer: Namer, variable: Variable, alone: Callable[[Variable], tuple[Law | None, Form]]
) -> Law | None:
    """Each component is updated `alone`, to a law and a joint density; its evidence weighs it."""
    x, form = variable.symbol, namer.style.scope.form
    laws, masses, ratios = [], [], []
    for weight, before in _components(variable.law):
        after, joint = alone(replace(variable, law=before))
        if after is None:
            return None
        laws.append(after)
        masses.append(
            form(weight) * joint / form(namer.unfolded(after.family.density(after.args, x)))
        )
        ratios.append(neat(weight * (normaliser(after, x)[1] / normaliser(before, x)[1])))
    shares = enumerate(_shares(namer, masses, ratios), 1)
    named = [namer.name(f"c_{place}", share) for place, share in shares]
    return MIXTURE(t.Array(tuple(c / t.add(*named) for c in named)), t.Array(tuple(laws)))


def _shares(namer: Namer, masses: list[Form], ratios: list[Term]) -> list[Term]:
    """In proportion to the masses: each weight times a ratio of normalisers, if that is so."""
    style = namer.style
    with suppress(Unknown, Undefined):
        forms = (style.scope.trial().form(namer.unfolded(ratio)) for ratio in ratios)
        if len({mass / form for mass, form in zip(masses, forms, strict=True)}) == 1:
            return ratios
    shared = frozenset.intersection(*(mass.monomial for mass in masses))
    return [style.form(Form(mass.coefficient, dict(mass.monomial - shared))) for mass in masses]


def mass(law: Law, x: Sym) -> Term:
    """Of a law's kernel; of an `updated` mixture, the sum that its weights are divided by."""
    match law.args[0]:
        case t.Array((t.Div(_, total), *_)) if law.family is MIXTURE:
            return total
    return normaliser(law, x)[1]


def mean(style: Style, variable: Variable) -> Term:
    x = variable.symbol

    def centre(law: Law) -> Term:
        return style(t.Bind(variable.binder, x, variable.domain, x * t.Density(law, x)))

    return t.add(*(weight * centre(law) for weight, law in _components(variable.law)))
