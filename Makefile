PYTHON ?= python3
SEED ?= 1
BIN := .venv/bin
PACKAGES := portal provisioning telemetry inventory core drivers lossless lab

.PHONY: demo test test-full lint docs bench lock

demo: .venv/installed
	$(BIN)/dropless demo $(ARGS)

test: .venv/installed
	$(BIN)/pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal -q $(ARGS)

test-full: ARGS += --full
test-full: test

lint: .venv/installed
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m tests.platform_docs
	$(BIN)/python -m lossless.checks.manual > docs/checks.md

# Needs uv, PostgreSQL and Redis.
bench: .venv/installed
	$(BIN)/python -m benchmarks --seed $(SEED) $(ARGS)

# Needs uv.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --generate-hashes \
		--no-header --no-annotate --quiet --output-file requirements.lock

.venv/installed: requirements.lock pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --require-hashes --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q $(PACKAGES)
	touch $@
