PYTHON ?= python3
BIN := .venv/bin
STUBS ?= services

.PHONY: run setup test lint stubs docs pins

run: .venv/.runtime ## Review the first fixture
	@$(BIN)/prparty demo

setup: .venv/.dev ## Install the command and the development tools into .venv

test: setup ## Run the tests
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: setup ## Check style and types
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

stubs: setup ## Generate services/prparty/v1 from proto/
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -I proto \
		--python_out=$(STUBS) --mypy_out=quiet:$(STUBS) proto/prparty/v1/*.proto
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -I proto \
		--grpc_python_out=$(STUBS) --mypy_grpc_out=quiet:$(STUBS) proto/prparty/v1/gateway.proto

docs: setup ## Generate the rule reference
	$(BIN)/prparty rules --format markdown > docs/rules.md

pins: ## Pin the dependencies anew (needs uv)
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.txt
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --extra dev \
		-c requirements.txt -o requirements-dev.txt

.venv/.runtime: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "PR Party needs Python 3.11 or newer: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q --no-deps -r requirements.txt -e .
	@$(BIN)/python -m compileall -q services
	@touch $@

.venv/.dev: .venv/.runtime requirements-dev.txt
	$(BIN)/python -m pip install -q --no-deps -r requirements-dev.txt
	@touch $@
