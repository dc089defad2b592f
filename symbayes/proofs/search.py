"""The guesses that the checker is given to verify: see `logic.scope.Search`."""

from symbayes.proofs.inverses import inverses, turn
from symbayes.proofs.kernel import laws

__all__ = ["inverses", "laws", "turn"]
