PYTHON ?= python3
DATA ?= $(or $(MELTRANS_DATA),../shared/data)
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
UV := .venv-uv/$(SCRIPTS)/uv
INSTALL := -m pip install --quiet --constraint constraints.txt

# `make lock TORCH=2.14.1` moves PyTorch, which otherwise stays at the published figures' release.
TORCH ?= $(shell sed -n 's/^torch==\([0-9.]*\).*/\1/p' constraints.txt)

.PHONY: demo test test-slow lint-page ranges lock bench model

demo: .venv-demo/ready
ifdef AUDIO
	.venv-demo/$(SCRIPTS)/meltrans predict -- "$$AUDIO"
else
	.venv-demo/$(SCRIPTS)/meltrans timeline examples/call.flac --channels split
endif

test: .venv/ready-bench lint-page
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -m "not offline and not slow" -n 2 --dist loadfile --no-loadscope-reorder
	sh tests/offline $(BIN)/pytest -m offline

# These would take CI past its time. Run them after a change to training.
test-slow: .venv/ready-bench
	$(BIN)/pytest -m slow -n 2

# The page needs no Node.js, so neither do the tests; CI has it.
ifeq ($(shell command -v npm),)
lint-page:
	@echo "There is no npm on PATH, so the page's JavaScript is not linted."
else
lint-page: node_modules/ready
	npm run --silent lint
endif

# Run the wheel on the lowest and the newest versions that pyproject.toml allows.
ranges: .venv-uv/ready
	UV=$(abspath $(UV)) TORCH=$(TORCH) .ci/ranges

# Lock the newest versions that pyproject.toml allows, for every system and Python.
lock: .venv-uv/ready
	echo torch==$(TORCH) | $(UV) pip compile pyproject.toml --constraints - --all-extras \
		--universal --python-version 3.11 --upgrade --no-annotate --quiet \
		--custom-compile-command "make lock" --output-file constraints.txt

bench: .venv/ready-bench
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/overheads.py

# Rebuild the bundled model. The run resumes if it is stopped.
model: .venv/ready-train
	$(BIN)/python recipes/default.py $(DATA)

# Through the environment, so that any file name is safe in the shell.
export AUDIO

.venv-demo/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-demo
	.venv-demo/$(SCRIPTS)/python $(INSTALL) --editable .
	touch $@

.venv/ready-%: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) --editable ".[$*]"
	touch $@

node_modules/ready: package.json package-lock.json
	npm ci --no-audit --no-fund --loglevel error
	touch $@

.venv-uv/ready:
	$(PYTHON) -m venv .venv-uv
	.venv-uv/$(SCRIPTS)/python $(INSTALL) uv
	touch $@
