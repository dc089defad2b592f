"""Derivations of what is asked of a model."""
