name: course
on: [push, pull_request]
permissions:
  contents: read
jobs:
  handouts:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      # A wrong formula fails its step. The extra "pdf" makes the PDFs, so no TeX is installed.
      - run: symbayes handout lecture.tex.j2 --pdf -o build/notes
      - run: symbayes handout lecture.tex.j2 --pdf -o build/slides --layout beamer
      - run: symbayes handout sheet.tex.j2 --pdf -o build/sheets --variants 3 --seed 1
      - uses: actions/upload-artifact@v4
        with:
          name: handouts
          path: build/notes/*.pdf
