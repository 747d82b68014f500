# Luigi needs a Python below 3.14, which the one called python3 may not be.
SUITS := import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))
PYTHON ?= $(shell for each in python3 python3.13 python3.12 python3.11 \
	"$$(uv python find --system --offline '>=3.11,<3.14' 2>/dev/null)"; \
	do "$$each" -c '$(SUITS)' 2>/dev/null && echo "$$each" && break; done)
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint benchmark

demo: $(INSTALLED)
	$(BIN)/netstrata demo

test: $(INSTALLED)
	$(BIN)/pytest -n auto

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ONLY)

$(INSTALLED): pyproject.toml
	$(if $(PYTHON),,$(error netstrata needs Python 3.11 to 3.13. Get one with `uv python install 3.13`))
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
