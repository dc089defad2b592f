"""Typed notes to claims, and claims to verdicts.

page/     what is on the page: a file's formulas, as chains of syntax trees
reading/  what each side may mean, as terms
context/  what the document says around a link: definitions, its model, its words
judging/  one verdict for each link, through the checker
"""
