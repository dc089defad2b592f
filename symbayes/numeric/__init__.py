"""Counterexamples, quadrature and Monte Carlo: a second opinion that sees no derivation.

It has two halves, in each of which a part imports only from those before it.

- Formulas, in balls of any precision: `calculus`, `precise`, `points`, `counterexamples`.
- Models, in floats: `arrays`, `measured`, `compiled`, `targets`, `questions`, `sampling`,
  `integration`; and what other layers call: `marginal`, `rbur`, `quadrature`, `simulate`.
"""
