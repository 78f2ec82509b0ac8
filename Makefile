PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint

demo: .venv/.core
	$(BIN)/sparring train evoman:2,start=random

test: .venv/.test
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.core: pyproject.toml requirements/core.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) -r requirements/core.txt
	$(INSTALL) --no-deps -e .
	touch $@

# The list is complete, so pip is not asked to resolve it; the file says why.
.venv/.test: .venv/.core requirements/test.txt
	$(INSTALL) --no-deps -r requirements/test.txt
	touch $@
