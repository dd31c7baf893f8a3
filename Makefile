PYTHON ?= python3
BIN := .venv/bin
STUBS ?= services
IMAGE ?= prparty:dev
# The Python of the image's base.
IMAGE_PYTHON ?= 3.13
POSTGRESQL_IMAGE ?= postgres:17

.PHONY: run setup test lint stubs docs bench pins image wheels test-faults test-cluster

run: .venv/.runtime ## Review the first fixture
	@$(BIN)/prparty demo

setup: .venv/.dev ## Install the command and the development tools into .venv

test: setup ## Run the tests
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

test-faults: setup ## Kill, stall and overload real processes
	$(BIN)/pytest -q -n 2 --dist loadfile --durations=5 tests/faults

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

bench: setup ## Measure speed and memory; BENCH="--help" lists the rows and options
	@$(BIN)/python -m compileall -q services
	$(BIN)/python -m tests.benchmarks $(BENCH)

pins: ## Pin the dependencies anew (needs uv)
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.txt
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --extra dev \
		-c requirements.txt -o requirements-dev.txt

image: ## Build IMAGE; BUILD_ARGS go to docker build
	docker build -f deploy/Dockerfile -t $(IMAGE) $(BUILD_ARGS) .

wheels: .venv/.runtime ## Download what `make image BUILD_ARGS="--build-arg PIP_NO_INDEX=1"` installs
	$(BIN)/python -m pip download -q --only-binary :all: --python-version $(IMAGE_PYTHON) -d deploy/wheels \
		-r requirements.txt hatchling

# Only the command line counts: a CONTEXT that happens to be in the environment names nothing.
test-cluster: ## Build the image and test the chart in CONTEXT; the command LOAD takes the image there
	@test "$(origin CONTEXT)" = "command line" -a -n "$(CONTEXT)" \
		|| { echo "name the kubeconfig context to test in: make test-cluster CONTEXT=NAME" >&2; exit 2; }
	$(MAKE) setup image
	$(if $(LOAD),$(LOAD) $(IMAGE))
	$(BIN)/pytest -q -rP --tb=short --durations=5 tests/cluster --context "$(CONTEXT)" --image $(IMAGE) \
		--postgresql-image $(POSTGRESQL_IMAGE) $(PYTEST_ARGS)

.venv/.runtime: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "PR Party needs Python 3.11 or newer: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q --no-deps -r requirements.txt -e .
	@$(BIN)/python -m compileall -q services
	@touch $@

.venv/.dev: .venv/.runtime requirements-dev.txt
	$(BIN)/python -m pip install -q --no-deps -r requirements-dev.txt
	@touch $@
