PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check lowest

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

# The tests, with each dependency at the floor that pyproject.toml declares. Needs uv.
lowest:
	uv venv --clear --python 3.11 .venv/lowest
	uv pip compile --quiet --python .venv/lowest --resolution lowest-direct pyproject.toml \
		--extra dask --extra embeddings --extra postgres --output-file .venv/lowest/floors.txt
	uv pip install --python .venv/lowest --constraints .venv/lowest/floors.txt --editable '.[dev]'
	.venv/lowest/bin/python -m pytest -n 2 --dist loadfile

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
