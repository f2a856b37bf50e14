PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check

demo: .venv/installed
	rm -rf covey-demo
	$(BIN)/covey demo --out covey-demo

test: .venv/installed
	$(BIN)/python -m pytest -n 2 --dist loadfile

# The packages get their names only when installed, so mypy reads them through a folder of links.
check: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/types/covey
	ln -sf $(addprefix ../../../,features searchers studies) .venv/types/covey/
	cd .venv/types && ../bin/mypy --config-file ../../pyproject.toml \
		-p covey.features -p covey.searchers -p covey.studies

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
