"""Vectors and matrices, whose products do not commute."""
