"""Exact summation of a finite model with values."""
