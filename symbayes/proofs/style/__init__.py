"""Writing a normal form as a teacher would. Nothing here is trusted: the checker reads it back."""

from symbayes.proofs.style.order import Order, readable, size
from symbayes.proofs.style.style import Style

__all__ = ["Order", "Style", "readable", "size"]
