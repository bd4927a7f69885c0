PYTHON ?= python3
BIN := .venv/bin

.PHONY: run install test test-slow test-compose lint constraints

run: .venv/has-base
	$(BIN)/tabserve serve

install: .venv/has-train

# Under PYTHONDONTWRITEBYTECODE, each command that a test runs would compile the package again.
test: .venv/has-test
	$(BIN)/python -m compileall -q app training
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test-slow: .venv/has-test
	$(BIN)/pytest -n 2 -m slow

test-compose: .venv/has-test
	PYTHON=$(BIN)/python scripts/with-containers.sh $(BIN)/pytest tests/deploy/check_compose.py

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# TensorFlow needs another h5py on Python 3.14 than before it, and holds that to a narrow range itself.
constraints: .venv/has-bench
	$(BIN)/uv pip compile -q pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-emit-package h5py --no-header --no-annotate -o constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

extras_train := [train]
extras_test := [train,formats,spark,test]
extras_lint := [train,formats,spark,lint]
extras_bench := [train,spark,bench]

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e ".$(extras_$*)"
	touch $@
