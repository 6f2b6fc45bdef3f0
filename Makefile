PYTHON ?= python3
BIN := .venv/bin
# "all" adds R CMD check, lintr, Seurat 5 and a first use from a git URL.
R_CHECKS ?= test

.PHONY: demo test test-python test-r test-servers test-torch test-installs test-versions test-windows test-wheels lint reference graph

demo: .venv/installed
	$(BIN)/schilda annotate py/schilda/data/pancreas.h5ad --groupby cluster --tissue pancreas --explain 0

test: test-python test-r

test-python: .venv/installed
	$(BIN)/pytest -q

test-r: .venv/installed
	.ci/r.sh $(R_CHECKS)

test-servers: .venv/installed
	.ci/browsers.sh $(BIN)/pytest -q tests/servers/test_report_browser.py
	.ci/neo4j.sh $(BIN)/pytest -q tests/servers/test_neo4j*.py
	.ci/llama.sh $(BIN)/pytest -q tests/servers/test_real_*.py

test-torch:
	.ci/torch.sh pytest -q tests/torch

test-installs: .venv/installed
	.ci/installs.sh

test-versions:
	.ci/versions.sh oldest
	.ci/versions.sh newest

test-windows: .venv/installed
	.ci/windows.sh

test-wheels: .venv/installed
	.ci/wheels.sh

reference: .venv/installed
	$(BIN)/python -m docs.reference

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

graph: .venv/installed
	$(BIN)/python -m knowledge.recipe

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
