"""Quadrature over the unknowns of a model."""
