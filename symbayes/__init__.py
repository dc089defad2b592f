"""Bayesian models derived step by step, machine-checked, and printed as handouts."""
