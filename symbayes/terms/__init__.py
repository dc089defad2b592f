"""The one expression tree: its nodes, printers, evaluation, and the bridge to SymPy."""
