"""Exact points at which hypotheses hold."""

from symbayes.numeric.points.drawing import Point, Points, witness

__all__ = ["Point", "Points", "witness"]
