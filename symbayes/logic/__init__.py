"""The trusted core: only this package makes a theorem."""
