PYTHON ?= python3
BIN := .venv/bin

.PHONY: test clean

test: .venv/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

clean:
	rm -rf .venv build dist

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/with-%: .venv/installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
