# Every target makes the environment it needs in $(VENV). ARGS goes to pytest: make test ARGS="-k sparse".
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST := .venv-lowest
TARGETS ?= clang aarch64 windows macos
CHECKED := build/checked/lib
PYTEST := pytest -q --numprocesses=auto --maxprocesses=4 --dist=loadfile

export PYTHONPATH := $(CURDIR)
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: demo test lint sanitize lowest cross wheel bench build clean
.PRECIOUS: $(VENV)/has-%

demo: build
	$(BIN)/python examples/demo.py

test: build $(VENV)/has-test
	$(BIN)/$(PYTEST) $(ARGS)

lint: $(VENV)/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/cython-lint treeforge
	$(BIN)/lint-imports
	$(BIN)/mypy

# Python itself has no sanitizer, so the runtime is loaded first (with C++'s, whose exceptions it intercepts),
# and leaks go unreported. A report ends the process, so pytest must not hold back what C writes.
sanitize: $(VENV)/has-test
	TREEFORGE_CHECKED=1 $(BIN)/python setup.py -q build --build-lib $(CHECKED)
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc \
	PYTHONPATH=$(CURDIR)/$(CHECKED) PYTHONSAFEPATH=1 $(BIN)/$(PYTEST) --capture=sys $(ARGS)

# The kernels do not depend on any package's version, so the usual build serves.
lowest: build
	$(MAKE) $(LOWEST)/has-test VENV=$(LOWEST)
	$(LOWEST)/bin/$(PYTEST) $(ARGS)

cross: build $(VENV)/has-test
	for target in $(TARGETS); do tools/cross.sh $$target $(ARGS) || exit; done

wheel: $(VENV)/has-wheel
	tools/wheel.sh

# asv ignores PYTHONPATH. It imports every script in benchmarks/, so a forked run would count their memory too.
bench: build $(VENV)/has-bench
	$(BIN)/asv machine --yes
	ASV_PYTHONPATH=$(CURDIR) $(BIN)/asv run --python=same --launch-method=spawn $(ARGS)

build: $(VENV)/has-demo
	@echo "Compiling the kernels that have changed. All of them take a minute or two on two cores."
	$(BIN)/python setup.py -q build_ext --inplace

clean:
	rm -rf build dist *.egg-info
	find treeforge -name '*.so' -delete

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q "uv>=0.9.8"

# Polars has no build for free-threaded Python, and no marker in pyproject.toml can say so.
$(VENV)/excluded.txt: | $(BIN)/uv
	$(BIN)/python -c "import sys; print('polars' if 't' in sys.abiflags else '')" >$@

# has-test stands for the run-time dependencies and the group "test" of pyproject.toml.
$(VENV)/has-%: pyproject.toml | $(VENV)/excluded.txt
	$(BIN)/uv pip install -q --python $(BIN)/python -r $< --group $* --excludes $| $(RESOLUTION)
	touch $@

$(LOWEST)/has-%: RESOLUTION := --all-extras --upgrade --resolution lowest-direct
