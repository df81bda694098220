PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

# What `make run` trains for: two to six minutes, depending on the CPU.
STEPS ?= 10000

.PHONY: setup run test test-slow test-services lint

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

run: setup
	$(BIN)/python src/main.py --config=mact --env-config=sc2 with env_args.map_name=3m t_max=$(STEPS)

test: setup
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

test-slow: setup
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m slow

test-services: setup
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m services

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
