"""Terms as SymPy expressions, and back.

Symbols carry no assumptions, a sample is an `IndexedBase`, and a vector or matrix that enters
matrix algebra is a `MatrixSymbol`. An entry of a sample counts from 1, as in the model; SymPy's
own matrices count from 0.
"""

from symbayes.terms.symbolic.inward import from_sympy
from symbayes.terms.symbolic.outward import Maximum, Minimum, to_sympy

__all__ = ["Maximum", "Minimum", "from_sympy", "to_sympy"]
