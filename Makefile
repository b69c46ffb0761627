PYTHON ?= python3
# The tests mostly wait for engines, so there are more workers than cores.
WORKERS ?= $(shell cores=$$(getconf _NPROCESSORS_ONLN); echo $$((cores < 6 ? cores * 3 / 2 : 8)))
BIN := .venv/bin
TOOLS := $(CURDIR)/.tools
COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 \
	--custom-compile-command "make requirements"

export PYTHON
export PATH := $(TOOLS)/bin:$(PATH):/usr/sbin:/sbin

.PHONY: demo test bench lint requirements

# Without an engine's packages, the demo offers to use the user's own swarm.
demo: .venv/requirements.installed
	@[ "$$(uname)" != Linux ] || devtools/install-packages.sh swarm || true
	@exec $(BIN)/python -m devtools.demo

test: .venv/requirements-dev.installed
	@devtools/install-packages.sh base swarm tests
	@devtools/install-docker-cli.sh "$(TOOLS)"
	@devtools/install-sops.sh "$(TOOLS)"
	@$(BIN)/python -m devtools.sandbox
	$(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal $(ARGS)

bench: .venv/requirements-dev.installed
	@devtools/install-packages.sh base swarm tests
	@devtools/install-docker-cli.sh "$(TOOLS)"
	@$(BIN)/python -m devtools.sandbox
	$(BIN)/python -m benchmarks.fleet $(ARGS)

lint: .venv/requirements-dev.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

requirements: .venv/requirements-dev.installed
	$(COMPILE) --output-file requirements.txt $(ARGS)
	$(COMPILE) --extra dev --constraints requirements.txt --output-file requirements-dev.txt $(ARGS)

.venv/%.installed: %.txt pyproject.toml | $(BIN)/pip
	@echo "Installing $< into .venv"
	@$(BIN)/pip install -qq --disable-pip-version-check --requirement $<
	@$(BIN)/pip install -qq --disable-pip-version-check --no-deps --editable .
	@touch $@

$(BIN)/pip:
	@devtools/install-packages.sh base
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Name a Python of 3.11 or newer: make PYTHON=python3.13 ...")'
	$(PYTHON) -m venv .venv
