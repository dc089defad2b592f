- id: symbayes
  name: symbayes check
  description: Find wrong formulas in lecture notes and models.
  entry: symbayes check --force-exclude
  language: python
  files: (?i)\.(tex|md|qmd|rmd|ipynb|bayes)$
  require_serial: true
