PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
FLOORS := $(VENV)/floors

.PHONY: conformance test slow lint floors mutants soak

conformance: $(VENV)/.installed
	$(BIN)/cework-check conformance -n auto --report report $(ARGS)

test: $(VENV)/.installed
	$(BIN)/pytest -n auto -m 'not slow' $(ARGS)

slow: $(VENV)/.installed
	$(BIN)/pytest -n auto -m slow $(ARGS)

lint: $(VENV)/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

mutants: $(VENV)/.installed
	$(BIN)/cework-check mutants -n auto $(ARGS)

# The state machine of tests/everyday, at length. CEWORK_SEED chooses other examples.
soak: $(VENV)/.installed
	CEWORK_EXAMPLES=$${CEWORK_EXAMPLES:-2000} $(BIN)/pytest -n auto tests/everyday/test_machine.py $(ARGS)

# Each run-time dependency at its lower bound, in the checks and tests that lean on it most.
floors: $(FLOORS)/.installed
	$(FLOORS)/bin/cework-check conformance -n auto --deep -k odd-names --check test_shapes.py
	$(FLOORS)/bin/cework-check conformance -n auto --report $(FLOORS)/report \
		--check test_any_edit.py --check test_plans.py --check test_routing.py --check test_unit.py
	$(FLOORS)/bin/pytest -n auto tests/formats tests/planning/test_plans.py tests/planning/test_config.py \
		tests/reports/test_forms.py tests/reports/test_verdicts.py

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q cework pytest_cework
	touch $@

$(FLOORS)/.installed: pyproject.toml constraints.txt .ci/floors.py
	$(PYTHON) -m venv --clear $(FLOORS)
	$(FLOORS)/bin/python .ci/floors.py > $(FLOORS)/constraints.txt
	$(FLOORS)/bin/pip install --quiet --constraint $(FLOORS)/constraints.txt --editable .
	touch $@
