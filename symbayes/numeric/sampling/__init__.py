"""Adaptive importance sampling, and estimates from its draws."""
