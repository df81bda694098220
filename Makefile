BIN := .venv/bin
INSTALLED := .venv/installed
PIP := $(BIN)/python -m pip
CHECK_SYSTEM := -I src/utils/systems.py

# What builds .venv: the first of these that will do.
PYTHON ?= $(firstword $(shell for python in python3 python3.13 python3.12 python3.11; do \
    $$python $(CHECK_SYSTEM) 2>/dev/null && echo $$python; done) python3)

# One of PyTorch's own builds for Linux, such as cpu or cu126. Without it, pip takes PyPI's.
TORCH_BUILD ?=
TORCH_INDEX ?= https://download.pytorch.org/whl/$(TORCH_BUILD)

# What `make run` trains on, and for how long: two to six minutes, depending on the CPU.
ENV_CONFIG ?= sc2sim
STEPS ?= 10000

ON_LINUX := $(filter Linux,$(shell uname))
CHOSEN_TORCH := $(and $(ON_LINUX),$(TORCH_BUILD),.venv/torch-$(TORCH_BUILD))
# A .venv of the wrong Python is replaced, and one without pip is given it.
IF_BROKEN := $(shell { $(BIN)/python $(CHECK_SYSTEM) && $(BIN)/python -c 'import pip'; } 2>/dev/null || echo new-venv)
# Installing again must not raise protobuf past what smac can read. On 3.13, onnx leaves no choice.
KEEP_SMAC := $(if $(wildcard .venv/lib/python3.1[12]/site-packages/smac*/env),--constraint src/envs/smac/constraints.txt)

.PHONY: setup new-venv run test test-slow test-services test-gpu lint

setup: $(INSTALLED)

new-venv:
	@$(PYTHON) $(CHECK_SYSTEM)
	@$(BIN)/python $(CHECK_SYSTEM) 2>/dev/null && $(BIN)/python -m ensurepip || $(PYTHON) -m venv --clear .venv

$(INSTALLED): pyproject.toml constraints.txt $(IF_BROKEN) $(CHOSEN_TORCH)
ifdef ON_LINUX
	@[ -d .venv/lib/*/site-packages/torch ] || echo "PyPI's torch comes with CUDA, a download of about 3 GB." \
	    "If you have no NVIDIA GPU, stop and add TORCH_BUILD=cpu to the command: 0.2 GB."
endif
	$(PIP) install --constraint constraints.txt $(KEEP_SMAC) --editable ".[dev]"
	touch $@

# Only torch comes from that index. The rule above brings what it depends on.
.venv/torch-%: constraints.txt $(IF_BROKEN)
	rm -f .venv/torch-*
	$(PIP) install --no-deps --index-url $(TORCH_INDEX) "$$(grep ^torch== constraints.txt)+$*"
	touch $@

run: setup
	$(BIN)/python src/main.py --config=mact --env-config=$(ENV_CONFIG) with env_args.map_name=3m t_max=$(STEPS)

test: setup
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

test-slow: setup
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m slow

test-services: setup
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m services

test-gpu: setup
	$(BIN)/python -m pytest --numprocesses 2 -m gpu

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
