"""Terms as vectorised NumPy closures, for their values and their logarithms."""
