PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: conformance test lint

conformance: $(VENV)/.installed
	$(BIN)/cework-check conformance -n auto --report report $(ARGS)

test: $(VENV)/.installed
	$(BIN)/pytest -n auto $(ARGS)

lint: $(VENV)/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q cework pytest_cework
	touch $@
