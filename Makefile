PYTHON ?= python3

.PHONY: demo quick test lint

demo quick test lint:
	@$(PYTHON) make.py $@
