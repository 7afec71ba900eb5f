PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test test-all lint bench

demo: $(VENV)/.installed-core
	mkdir -p build
	$(BIN)/graphmill run pagerank kron:20 --prep reorder:dbg --compare --verify -o build/ranks.csv

test: lint
	$(BIN)/pytest -m "not slow"

# What `make test` leaves out, and then the kernels' tests again with every index checked.
test-all: $(VENV)/.installed-dev $(VENV)/.installed-bench
	$(BIN)/pytest -m slow
	GRAPHMILL_CHECK_BOUNDS=1 $(BIN)/pytest -m "not slow" tests/graph tests/io tests/operators tests/analytics tests/preprocess

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For example: make bench ARGS="--gap ../gapbs --data ../data"
bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter core,$*),,[$*])"
	touch $@
