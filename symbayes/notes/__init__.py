"""Typed notes to claims, and claims to verdicts.

documents -> tokens -> tidy -> chains -> syntax -> resolve -> verdicts -> reports
"""
