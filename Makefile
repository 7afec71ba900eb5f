PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
TOOLS := build/tools
CONDA ?= $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))
NEWEST_PYTHON := 3.14
NEWEST := build/newest
# As uv names them. Unlike pip, it reads a dependency's markers for the platform that it is given.
PLATFORMS := aarch64-manylinux_2_28 aarch64-apple-darwin x86_64-pc-windows-msvc x86_64-manylinux_2_28
DEBIAN_TOOLS := g++ hipcc oclgrind ocl-icd-opencl-dev default-jre-headless chromium

.PHONY: demo docs test test-all test-newest platforms tools system-tools opencl-driver lint bench bench-gpu

demo: $(VENV)/.installed-core
	$(BIN)/python examples/papers/generate.py build/papers
	$(BIN)/graphmill build build/papers/config.json -o build/papers-graph
	$(BIN)/graphmill run pagerank build/papers-graph --prep reorder:dbg --compare --verify \
	  -o build/paper-ranks.csv --report build/paper-ranks.html
	$(BIN)/graphmill infer gcn build/papers-graph --prep reorder:dbg --compare \
	  -o build/paper-embeddings.parquet --report build/paper-embeddings.html
	$(BIN)/graphmill run pagerank kron:20 --prep reorder:dbg --compare --report build/report.html
	@echo "Open build/paper-ranks.html, build/paper-embeddings.html and, for a larger graph, build/report.html"

# A broken link or anchor, or a docstring that disagrees with its signature, fails the build.
docs: $(VENV)/.installed-docs
	$(BIN)/python -m mkdocs build
	@echo "Open build/site/index.html, or run $(BIN)/python -m mkdocs serve to search it as well"

test: lint
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

# What `make test` leaves out.
test-all: $(VENV)/.installed-dev $(VENV)/.installed-bench $(VENV)/.installed-frameworks tools
	$(BIN)/pytest -m slow -n 2 --dist loadfile

# The quick tests and NetworkX's own, on the newest Python with the newest release of every dependency.
# Its kernels must be compiled afresh in any case, so this is also the run that checks every index.
test-newest: $(TOOLS)/python/.installed
	$(TOOLS)/python/bin/python -m venv $(NEWEST)
	$(NEWEST)/bin/python -m pip install --quiet --upgrade --upgrade-strategy eager --editable ".[dev]"
	GRAPHMILL_CHECK_BOUNDS=1 $(NEWEST)/bin/pytest -n 2 --dist loadfile -m "not slow"
	GRAPHMILL_CHECK_BOUNDS=1 $(NEWEST)/bin/pytest -m slow tests/interop/test_networkx_suite.py

# The core must install from wheels alone, and call nothing that Windows lacks.
platforms: $(VENV)/.installed-dev
	for platform in $(PLATFORMS); do for version in 3.11 $(NEWEST_PYTHON); do \
	  $(BIN)/uv pip compile --quiet --only-binary :all: --python-platform $$platform --python-version $$version \
	    pyproject.toml > /dev/null || exit; \
	done; done
	$(BIN)/mypy --platform win32 --cache-dir build/mypy-windows

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For example: make bench ARGS="--gap ../gapbs --data ../data"
bench: $(VENV)/.installed-bench $(VENV)/.installed-frameworks
	$(BIN)/python -m benchmarks $(ARGS)

# On a machine with a card. DEVICE is cuda, cuda12, hip or opencl: the extra to install.
DEVICE ?= cuda
bench-gpu: $(VENV)/.installed-$(DEVICE) $(VENV)/.installed-networkx $(VENV)/.installed-pyg
	$(BIN)/python -m benchmarks.gpu --device $(DEVICE:12=) $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter core,$*),,[$*])"
	touch $@

$(VENV)/.installed-frameworks: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[test-all]" torch==2.13.0
	touch $@

# A browser for the report, and what checks GPU code with no GPU, which tests/gpu_tools.py finds.
tools: system-tools opencl-driver $(foreach name,nvrtc cupy cuda12 hip,$(TOOLS)/$(name)/.installed)

# A current PoCL, which tests/conftest.py finds. The one that pip installs cannot compile for recent CPUs.
opencl-driver: $(TOOLS)/opencl/.installed

has_system_tools = command -v java && command -v chromium && command -v hipcc && command -v oclgrind && echo '\#include <CL/cl.h>' | g++ -E -x c++ -

system-tools:
	@if ($(has_system_tools)) >/dev/null 2>&1; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
	  apt-get update -qq && \
	  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes $(DEBIAN_TOOLS); \
	else \
	  echo "The slow tests need Java, Chromium, g++, hipcc, Oclgrind and the OpenCL headers." >&2; \
	  echo "On Debian or Ubuntu: sudo apt-get install $(DEBIAN_TOOLS)" >&2; exit 1; \
	fi

# Kept out of the venv, so that the other tests see a machine without CuPy.
$(TOOLS)/nvrtc/.installed: PACKAGES := "nvidia-cuda-nvrtc==13.*"
$(TOOLS)/cupy/.installed: PACKAGES := "cupy-cuda13x==14.*" "cuda-pathfinder==1.*" "cuda-bindings==13.*" cuda-core
$(TOOLS)/nvrtc/.installed $(TOOLS)/cupy/.installed: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target $(@D) $(PACKAGES)
	touch $@

# GPGPU-Sim needs programs from a CUDA 12 compiler. The HIP runtime brings hipRTC, which CuPy uses.
$(TOOLS)/cuda12/.installed: PACKAGES := "cuda-version=12.*" cuda-nvcc-impl cuda-cudart-dev cuda-cuobjdump
$(TOOLS)/hip/.installed: PACKAGES := "hip-runtime-amd=6.*"
$(TOOLS)/opencl/.installed: PACKAGES := "pocl-cpu>=7"
$(TOOLS)/python/.installed: PACKAGES := "python=$(NEWEST_PYTHON)"
$(foreach name,cuda12 hip opencl python,$(TOOLS)/$(name)/.installed):
	$(if $(CONDA),,$(error These tests need micromamba, mamba or conda, to install $(PACKAGES)))
	rm -rf $(@D)
	$(CONDA) create --quiet --yes --prefix "$(abspath $(@D))" --override-channels --channel conda-forge $(PACKAGES)
	touch $@
