"""Judging claims and chaining them: search proposes, `logic` decides."""
