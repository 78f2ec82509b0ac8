PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo quick test lint

demo: .venv/.core
	$(BIN)/sparring train evoman:2,start=random

# These folders need no other program. The files that are left out train for long, or in processes.
QUICK := tests/core tests/evaluation tests/training \
	--ignore tests/evaluation/test_audit.py \
	--ignore tests/evaluation/test_jobs.py \
	--ignore tests/training/test_actors.py \
	--ignore tests/training/test_league.py \
	--ignore tests/training/test_learning.py \
	--ignore tests/training/test_runs.py

quick: .venv/.test
	$(BIN)/pytest -q -n 2 --dist loadfile $(QUICK)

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
