PYTHON ?= python3
BIN := .venv/bin

# Verifiers and start programs share file names and import their neighbours, so mypy gets them by their dotted paths.
SCRIPTS = $(shell find src/nightlab/library src/nightlab/problem \( -name verify.py -o -name solver.py -o -name train.py \) -not -path '*/champion/*')
SCRIPT_FOLDERS = $(sort $(dir $(SCRIPTS)))
NEIGHBOURS = $(filter-out $(SCRIPTS),$(wildcard $(addsuffix *.py,$(SCRIPT_FOLDERS))))
SCRIPT_MODULES = $(subst /,.,$(SCRIPTS:src/%.py=%)) $(basename $(notdir $(NEIGHBOURS)))
SPACE := $() $()

.PHONY: demo test lint

demo: .venv/.installed
	$(BIN)/nightlab demo

# ARGS goes to pytest, as in: make test ARGS="-m shared"
test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	MYPYPATH=src:$(subst $(SPACE),:,$(SCRIPT_FOLDERS)) $(BIN)/mypy $(addprefix -m ,$(SCRIPT_MODULES))
	$(BIN)/lint-imports

# pip comes last into a new environment, so one that was left half made is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "nightlab needs Python 3.11 or later: make PYTHON=python3.12")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { echo "$(PYTHON) cannot make a virtual environment. On Debian or Ubuntu: sudo apt install python3-venv" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/.installed
