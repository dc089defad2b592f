"""Proofs written line by line, in the shell, a notebook or a script."""

from symbayes.interactive.calculation import Calc, calc

__all__ = ["Calc", "calc"]
