PYTHON ?= python3
BIN := .venv/bin
BENCH := .venv-bench/bin
# One release of torch for tests, so that a CPU build that is already at hand is used.
TORCH ?= torch==2.13.0

.PHONY: demo test bench release-check

demo: .venv/core
	$(BIN)/subspan demo --force

test: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile -rs

bench: .venv-bench/peers
	$(BENCH)/python -m benchmarks.corpus $(DATA)

release-check:
	PYTHON=$(PYTHON) TORCH=$(TORCH) bash .ci/release-check

%/pip-ready:
	$(PYTHON) -m venv $*
	$*/bin/pip install --quiet 'pip>=25.1'
	touch $@

.PRECIOUS: %/pip-ready

.venv/core: pyproject.toml .venv/pip-ready
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: pyproject.toml .venv/pip-ready
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable '.[all]' --group test --group lint
	touch $@

.venv-bench/peers: pyproject.toml .venv-bench/pip-ready
	$(BENCH)/pip install --quiet $(TORCH)
	$(BENCH)/pip install --quiet --editable '.[encoder,parquet]' --group bench
	touch $@
