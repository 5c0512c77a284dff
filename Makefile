PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lint

setup: .venv/.installed
	$(BIN)/monty compile

demo: setup
	$(BIN)/monty demo

test: setup
	$(BIN)/pytest

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: setup.py | $(BIN)/pip
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@
