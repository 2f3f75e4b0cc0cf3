PYTHON ?= python3
BIN := .venv/bin
OLDEST_RAY := 2.58.0
OLDEST := .venv/ray-$(OLDEST_RAY)

# The tests start many processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup oldest-ray demo test lint bench gpu lock

setup: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

# The multi-node test also runs on the oldest Ray that pyproject.toml allows.
$(OLDEST)/ray: | .venv/installed
	$(BIN)/pip install --quiet --no-deps --no-compile --target $(OLDEST) ray==$(OLDEST_RAY)

oldest-ray: $(OLDEST)/ray

demo: setup
	$(BIN)/python -m study.run --config demo

test: setup oldest-ray
	STUDY_TEST_OLDEST_RAY=$(abspath $(OLDEST)) \
	$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile --no-loadscope-reorder

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# DATA is a folder of CWRU records; without it they are downloaded.
bench: setup
	$(BIN)/python -m tests.benchmarks.same_work --data "$(or $(DATA),cwru)"
	$(BIN)/python -m tests.benchmarks.step

# Needs a CUDA card. STEPS chooses among the steps in docs/gpu.md; STEPS=--rehearse tries them on the CPU.
gpu: setup
	$(BIN)/python -m tests.gpu --data "$(or $(DATA),cwru)" $(STEPS)

# Pins the newest versions that pyproject.toml allows, with torch held at the tested release.
lock:
	rm -rf build/lock && $(PYTHON) -m venv build/lock
	build/lock/bin/pip install --quiet torch==2.13.0 '.[dev]'
	build/lock/bin/pip freeze --exclude bearing-study | sed 's/+cpu$$//' \
	  | grep -viE '^(nvidia-|cuda-|triton)' > requirements.lock
