PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/tfx-line

.PHONY: demo test lint install benchmark lock

demo: $(INSTALLED)
	@$(BIN)/tfx-vision demo $(TASK)

test: lint
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal -q

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: $(INSTALLED)

benchmark: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ARGS)

lock:
	$(PYTHON) scripts/environment.py lock

$(INSTALLED): pyproject.toml $(wildcard requirements/*.txt)
	@$(PYTHON) scripts/environment.py install
