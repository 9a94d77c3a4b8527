PYTHON ?= python3
BIN := .venv/bin

# The tests start many processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-postgres lint

run: .venv/.run
	$(BIN)/docent

test: .venv/.dev
	$(BIN)/python -m pytest -q -n 3 --dist loadfile

# The tests of the state again, on a PostgreSQL server that they start, and those of several processes.
test-postgres: .venv/.dev
	$(BIN)/python -m pytest -q -n 2 --dist loadfile --postgres

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Docent needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv || (rm -rf .venv; exit 1)

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[dev]'
	@touch $@ .venv/.run
