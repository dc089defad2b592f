PYTHON ?= python3
BIN := .venv/bin
ARGS = -m "not pages"

.PHONY: handout test lint shell benchmarks clean

handout: .venv/.user
	$(BIN)/symbayes handout inference -o build --pdf

shell: .venv/.user
	$(BIN)/symbayes shell

test: .venv/.dev
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: .venv/.benchmarks
	$(BIN)/python benchmarks/run.py

clean:
	rm -rf build dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.user: EXTRAS = pdf,shell
.venv/.dev: EXTRAS = dev
.venv/.benchmarks: EXTRAS = dev,benchmarks
.venv/.user .venv/.dev .venv/.benchmarks: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$(EXTRAS)]'
	touch $@
