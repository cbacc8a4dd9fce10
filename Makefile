# Every target installs what it needs into .venv, at the versions in requirements.lock.
# Pass options on with ARGS, as in: make bench ARGS="allocation --tasks 2000"

PYTHON ?= python3
# Each has a PostgreSQL, a Kafka and engines of its own. 0 runs the tests in one process.
WORKERS ?= 3
BIN := .venv/bin
# Tests and benchmarks start many processes, and an installed package has its bytecode.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/uv pip install --quiet --system-certs --python .venv --constraints requirements.lock

.PHONY: help demo quick test lint stack bench bundle lock

help:
	@echo "make demo    the daemon, an embedded PostgreSQL and a simulated office"
	@echo "make quick   the linters and the tests that need no JVM, browser, install or benchmark"
	@echo "make test    the linters and every test"
	@echo "make lint    the linters alone"
	@echo "make stack   the demo's office on a real Kafka and a real Flowable (needs Java and Maven)"
	@echo "make bench   the benchmarks, each beside its baseline (needs Java and Maven)"
	@echo "make bundle  one archive that installs on a closed network (needs Java and Maven)"
	@echo "make lock    bring requirements.lock in line with pyproject.toml"

demo: .venv/demo.installed
	@exec $(BIN)/taskwarden demo $(ARGS)

quick: lint
	$(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal -m "not java and not slow" $(ARGS)

test: lint
	$(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

stack bench: .venv/dev.installed
	@exec $(BIN)/python -m $@ $(ARGS)

bundle: | $(BIN)/uv
	@$(BIN)/python -m deploy.bundle $(ARGS)

lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --system-certs --universal --python-version 3.11 --all-extras --group dev \
		--custom-compile-command "make lock" --output-file requirements.lock $(ARGS) pyproject.toml

.venv/demo.installed: pyproject.toml requirements.lock | $(BIN)/uv
	@echo "Installing Taskwarden into .venv" >&2
	@$(INSTALL) --editable ".[demo]"
	@touch $@

.venv/dev.installed: pyproject.toml requirements.lock | $(BIN)/uv
	@echo "Installing Taskwarden and its development tools into .venv" >&2
	@$(INSTALL) --editable . --requirements pyproject.toml --all-extras --group dev
	@touch $@

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Name it, as in: make demo PYTHON=python3.11")'
	@echo "Creating .venv" >&2
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock uv
