"""Numerical functions of plain arrays: special functions, transforms, quadrature rules, roots."""
