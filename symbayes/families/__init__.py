"""The families of distributions. A declaration in one of these modules works everywhere."""

from symbayes.families import continuous, discrete, multivariate
from symbayes.families.declaration import Declared

DECLARED = tuple(
    dict.fromkeys(
        family
        for module in (discrete, continuous, multivariate)
        for family in vars(module).values()
        if isinstance(family, Declared)
    )
)


def named(name: str) -> list[Declared]:
    """The parametrisations of a family."""
    return [family for family in DECLARED if family.name == name]
