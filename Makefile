PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
READY = $(VENV)/.installed

.PHONY: demo test test-spark lint wheel-check

demo: $(READY)
	$(BIN)/dedupsql sql -f examples/customers.sql

test: $(READY)
	$(BIN)/python -m pytest -q

test-spark: $(READY)-spark
	$(BIN)/python -m pytest -q tests/spark

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

wheel-check: $(READY)
	.ci/check-wheel $(BIN)/python

$(READY)-spark: $(READY)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev,spark]'
	touch $@

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
