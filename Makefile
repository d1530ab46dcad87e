# `make demo` and `make test` do all of their own set-up.
PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test quick oldest lint wheel schema constraints

demo: .venv/.installed
	$(BIN)/gleanwell demo

test: .venv/.installed-dev
	scripts/install-servers
	$(BIN)/pytest -n 2 --dist loadfile

# Without the tests that start Airflow, a browser or a database server.
quick: .venv/.installed-dev
	$(BIN)/pytest -n 2 -m "not slow"

# The quick tests, with each dependency of the package at the lowest version that it declares. Those of the gate, the
# engine, the workflow and the store are left out to keep CI under 45 minutes.
oldest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear -p $(PYTHON) build/oldest
	$(BIN)/uv pip install --quiet -p build/oldest --resolution lowest-direct -e ".[kafka,pandas,parquet,postgres,s3]"
	$(BIN)/uv pip install --quiet -p build/oldest -e ".[dev]" -e examples/plugin
	PATH="$(CURDIR)/build/oldest/bin:$$PATH" build/oldest/bin/pytest -n 2 -m "not slow" \
		--ignore tests/quality --ignore tests/collectors --ignore tests/workflow --ignore tests/store

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: .venv/.installed-dev
	scripts/check-wheel

# After a change to the config's models.
schema: .venv/.installed
	$(BIN)/python -m gleanwell.schemas.validation

# After a change to the dependencies. Pins that still fit are kept.
constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --no-header --no-annotate -p .venv -o constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode -p .venv -c constraints.txt -e .
	$(BIN)/python -m compileall -q gleanwell
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode -p .venv -c constraints.txt \
		-e ".[celery,dev,kafka,pandas,parquet,postgres,s3]" -e examples/plugin
	$(BIN)/python -m compileall -q gleanwell
	touch $@ .venv/.installed
