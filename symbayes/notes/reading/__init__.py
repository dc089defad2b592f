"""Syntax trees to terms, in each of the ways in which they may be meant."""
