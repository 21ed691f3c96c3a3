PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Only the modules that are used get compiled, and each only once, which matters to tests that start processes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test pytest integration lint schemas

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile --disable-pip-version-check --editable '.[dev]'
	touch $@

demo: $(VENV)/installed
	$(BIN)/truetwin compare examples/library/capture.har --probe examples/library/probes

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

test: lint pytest

pytest: $(VENV)/installed
	$(BIN)/pytest -q -n auto --dist loadfile --ignore tests/integration

# OpenEnv and AgentEnv each get an environment of their own, since they need an older mcp than the network extra does.
integration: $(VENV)/installed
	$(BIN)/pip install --quiet --no-compile --disable-pip-version-check --editable '.[dev,integration]'
	$(BIN)/pytest -q tests/integration
	$(BIN)/pytest -q -n auto -m hypothesis --hypothesis-profile thorough --ignore tests/integration
	$(PYTHON) -m venv $(VENV)/openenv
	$(VENV)/openenv/bin/pip install --quiet --disable-pip-version-check --editable '.[openenv]' hypothesis pytest
	$(VENV)/openenv/bin/pytest -q tests/integration/test_openenv.py
	$(PYTHON) -m venv $(VENV)/agentenv
	$(VENV)/agentenv/bin/pip install --quiet --disable-pip-version-check --editable . agentenv-framework psycopg2-binary hypothesis pytest
	LITELLM_LOCAL_MODEL_COST_MAP=True $(VENV)/agentenv/bin/pytest -q tests/integration/test_agentenv.py

schemas: $(VENV)/installed
	$(BIN)/python docs/schemas/generate.py
