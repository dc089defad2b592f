"""The marginal posterior of one quantity, by quadrature."""
