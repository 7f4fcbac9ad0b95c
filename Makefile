PYTHON ?= python3
AUDIO ?= examples
DATA ?= ../shared/data
BIN := .venv/bin
INSTALL := -m pip install --quiet --constraint constraints.txt

.PHONY: demo test bench model

demo: .venv-demo/ready
	.venv-demo/bin/meltrans predict -- "$$AUDIO"

test: .venv/ready-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

bench: .venv/ready-bench
	$(BIN)/python benchmarks/peers.py

# Rebuild the bundled model. The run resumes if it is stopped.
model: .venv/ready-train
	$(BIN)/meltrans train $(DATA)/manifests/open.csv --config recipes/default-front-end.toml --out runs/tuned
	$(BIN)/meltrans train $(DATA)/manifests/open.csv --config recipes/default.toml --from runs/tuned --out runs/default
	$(BIN)/python recipes/bundle.py runs/default

# Through the environment, so that any file name is safe in the shell.
export AUDIO

.venv-demo/ready: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/python $(INSTALL) --editable .
	touch $@

.venv/ready-%: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) --editable ".[$*]"
	touch $@
