PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
PYTEST := $(BIN)/pytest -n 2 --dist loadfile

.PHONY: install quickstart test test-all test-slow test-keras-3.15 test-kenlm test-install lint bench

install: $(READY)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# Each use gets a folder of its own, since a run is never overwritten.
quickstart: OUT := runs/quickstart-$(shell date +%Y%m%d-%H%M%S)
quickstart: $(READY)
	$(BIN)/tfkit train recipes/srl/quickstart.yaml --out $(OUT)
	$(BIN)/tfkit evaluate $(OUT)
	$(BIN)/tfkit export $(OUT) --out $(OUT)/export
	$(BIN)/tfkit predict $(OUT) "The girl [sent] a photo to her uncle on Monday."

test: $(READY)
	$(PYTEST) -m 'not slow and not kenlm'

test-all: test test-slow test-keras-3.15 test-kenlm test-install

test-slow: $(READY)
	$(PYTEST) -m slow

# The older Keras goes in a folder that is put ahead of the environment's own.
test-keras-3.15: $(READY)
	$(BIN)/pip install --quiet --upgrade --no-deps --target build/keras-3.15 'keras==3.15.1'
	PYTHONPATH=build/keras-3.15 $(BIN)/python -c 'import keras; assert keras.__version__ == "3.15.1"'
	PYTHONPATH=build/keras-3.15 $(PYTEST) -m masks

# kenlm has no wheel, so this needs a C++ compiler.
test-kenlm: $(READY)
	$(BIN)/pip install --quiet 'kenlm==0.3.0'
	$(BIN)/pytest -m kenlm tests/ngram

test-install: $(READY)
	PYTHON=$(PYTHON) bash .ci/install-check

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python benchmarks/kernels.py
