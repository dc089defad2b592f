"""Models, and the answers and distributions that they give."""

from symbayes.api.answer import Answer
from symbayes.api.distribution import Distribution
from symbayes.api.models import Model, load, model

__all__ = ["Answer", "Distribution", "Model", "load", "model"]
