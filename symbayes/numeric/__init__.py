"""Counterexamples, quadrature and Monte Carlo: a second opinion that sees no derivation."""
