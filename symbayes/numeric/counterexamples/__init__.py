"""A claim tested by number: `numeric`, `unchecked`, or `refuted` with a counterexample."""

from symbayes.numeric.counterexamples.reports import Counterexample
from symbayes.numeric.counterexamples.search import Comparison, compare

__all__ = ["Comparison", "Counterexample", "compare"]
