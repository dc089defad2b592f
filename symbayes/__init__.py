"""Bayesian models derived step by step, machine-checked, and printed as handouts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from symbayes.errors import ModelError

if TYPE_CHECKING:
    from symbayes.api import Answer, Distribution, Model, load, model
    from symbayes.interactive import Calc, calc
    from symbayes.notes.verify import verify
    from symbayes.proofs.proof import Proof
    from symbayes.terms.claim import Verdict

__all__ = [
    "Answer",
    "Calc",
    "Distribution",
    "Model",
    "ModelError",
    "Proof",
    "Verdict",
    "calc",
    "load",
    "model",
    "verify",
]

# Imported on first use, so that the command line and pytest start quickly.
_HOMES = {
    **dict.fromkeys(("Answer", "Distribution", "Model", "load", "model"), "api"),
    **dict.fromkeys(("Calc", "calc"), "interactive"),
    "Proof": "proofs.proof",
    "Verdict": "terms.claim",
    "verify": "notes.verify",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'symbayes' has no attribute {name!r}")
    return getattr(import_module(f"symbayes.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(ipython: Any) -> None:
    """`%load_ext symbayes` adds the `%%bayes` cell."""
    from symbayes.shell import register

    register(ipython)
