PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
OLD_DUCKDB := .venv/duckdb-1.4

# uv is ten times faster, and pip knows the mirror that a machine may be set up with.
install_into_venv = $(BIN)/uv pip install --quiet --python $(BIN)/python $(1) || $(BIN)/python -m pip install --quiet $(1)

.PHONY: demo test lint install benchmarks

demo: $(INSTALLED)
	$(BIN)/banditops demo

test: $(INSTALLED) $(OLD_DUCKDB)
	OLD_DUCKDB=$(abspath $(OLD_DUCKDB)) $(BIN)/pytest -q --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: $(INSTALLED)
	@$(call install_into_venv,--constraint constraints.txt --editable '.[benchmarks]')
	$(BIN)/python benchmarks/regenerate.py $(ONLY)

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	@echo "Installing into .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	@$(call install_into_venv,--constraint constraints.txt --editable '.[dev]')
	@touch $@

# The oldest client that must open the reports.
$(OLD_DUCKDB): | $(INSTALLED)
	@$(call install_into_venv,--target $@ duckdb==1.4.5)
