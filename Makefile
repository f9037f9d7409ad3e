PYTHON ?= python3
BIN := .venv/bin
UV_VERSION := 0.14.0
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python
LOCK := $(BIN)/uv pip compile --quiet --universal --generate-hashes --no-header --python-version 3.11

.PHONY: dev test lint format lock simulate bench

dev: .venv/local.installed
	@$(BIN)/postdate dev $(ARGS)

test: lint
	$(BIN)/pytest -q -n auto $(ARGS)

simulate: .venv/dev.installed
	$(BIN)/python -m tests.simulation $(ARGS)

bench: .venv/dev.installed
	$(BIN)/python -m tests.benchmarks $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/dev.installed
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .

# The smaller sets are held to the versions that the tests ran on.
lock: $(BIN)/uv
	$(LOCK) pyproject.toml --all-extras --group dev --group lambda -o requirements/dev.txt
	$(LOCK) pyproject.toml --extra local -c requirements/dev.txt -o requirements/local.txt
	$(LOCK) --group lambda -c requirements/dev.txt -o requirements/lambda.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Postdate needs Python 3.11 or later: set PYTHON.")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv==$(UV_VERSION)

.venv/%.installed: requirements/%.txt pyproject.toml | $(BIN)/uv
	$(INSTALL) --require-hashes -r $<
	$(INSTALL) --no-deps --editable .
	@touch $@
