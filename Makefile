PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test validate lint generated

demo: $(VENV)/.installed
	$(BIN)/methloom demo --out demo --overwrite

test: $(VENV)/.installed-test
	$(BIN)/pytest

# Long statistical checks, each with a pass limit.
validate: $(VENV)/.installed-test
	$(BIN)/pytest -s tests/validation

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy framework plugins
	$(BIN)/lint-imports

generated: $(VENV)/.installed
	$(BIN)/methloom export schemas
	$(BIN)/methloom export docs

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
