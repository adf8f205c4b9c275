# TensorFlow has no build for a later Python yet.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
DEMO := results/demo
# CUDA's libraries take several gigabytes, so they are installed only beside an NVIDIA GPU.
EXTRAS ?= dev$(shell nvidia-smi -L >/dev/null 2>&1 && echo ,gpu)

.PHONY: install demo test lint

install: .venv/.installed

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[$(EXTRAS)]"
	touch $@

demo: install
	$(BIN)/ivi train --config demo --minutes 3.25 --out $(DEMO)
	$(BIN)/ivi sweep $(DEMO) all --out $(DEMO)/sliders.png
	$(BIN)/ivi sweep $(DEMO) all --out $(DEMO)/sliders.gif
	$(BIN)/ivi export $(DEMO) --out $(DEMO)/saved_model

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
