# Each target first sets up .venv, with only Python 3.11 or later and make.

NEW_ENOUGH = import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11 python3.14 python; do \
	$$name -c '$(NEW_ENOUGH)' 2>/dev/null && echo $$name && break; done)
BIN = .venv/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test test-remote test-slow faults test-image test-newest fuzz bench fit docs lint format protos graph pins

demo: .venv/installed
	$(BIN)/muninn demo

test: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses 2 $(ARGS)

# The tests of behaviour again, through a server.
test-remote: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses 2 tests/behaviour -m remote $(ARGS)

# What takes seconds each: the browser, clean installs, new processes, the limits and the larger models.
test-slow: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses 2 -m slow $(ARGS)

# Kills, outages and failovers, on real services.
faults: .venv/installed-dev
	$(BIN)/python -m pytest -m faults $(ARGS)

# Build the container image and start it. It needs buildah. See docs/deployment.md.
test-image: .venv/installed-dev
	@command -v buildah >/dev/null || { echo "Install buildah, then run this again."; exit 1; }
	$(BIN)/python -m pytest -m image tests/deploy

# The suite on the newest PostgreSQL and Valkey that conda-forge has, and then the image. It needs micromamba.
NEWEST ?= $(CURDIR)/.venv/newest
test-newest: .venv/installed-dev
	@command -v micromamba >/dev/null || { echo "Install micromamba, then run this again."; exit 1; }
	micromamba create --quiet --yes --prefix "$(NEWEST)" --channel conda-forge postgresql valkey-server
	@"$(NEWEST)/bin/postgres" --version && "$(NEWEST)/bin/valkey-server" --version
	PATH="$(NEWEST)/bin:$$PATH" $(MAKE) test test-slow faults
	$(MAKE) test-image

# Each parser under atheris, for a minute: make fuzz ARGS="dates masking --seconds 600"
fuzz: .venv/installed-dev
	@$(INSTALL) --editable '.[fuzz]'
	PYTHONPATH=tests $(BIN)/python -m fuzzing.run $(ARGS)

# The manual, as a site in site/.
docs: .venv/installed-dev
	$(BIN)/python -m mkdocs build --strict

# Speed and recall, beside the peers. See docs/benchmarks.md.
WORK ?= .bench
bench: .venv/installed-dev
	@test -n "$(DATA)" || { echo "Name the folder of the data sets: make bench DATA=/path/to/data"; exit 1; }
	$(BIN)/python benchmarks/run.py "$(DATA)" "$(WORK)" $(ARGS)

# Train the classifier, the weights and the networks that Muninn comes with. See docs/ranking.md.
fit: .venv/installed-dev
	@test -n "$(DATA)" || { echo "Name the folder of the data sets: make fit DATA=/path/to/data"; exit 1; }
	$(BIN)/python benchmarks/train.py "$(DATA)" "$(WORK)" $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# Compile each .proto into the descriptor set that is loaded at run time.
protos: .venv/installed-dev
	for proto in src/muninn/serving/*/*.proto; do \
		$(BIN)/python -m grpc_tools.protoc -I$${proto%/*} -o$${proto%.proto}.binpb $$proto || exit; done

# Write the fused graph of the default model.
graph: .venv/installed-dev
	$(BIN)/python -m muninn.inference.fusing

# Pin the newest versions that pyproject.toml allows. Run it on the oldest supported Python.
# Older Macs have no wheels of the newest cryptography and onnxruntime, so those two pins leave macOS out.
pins: | $(BIN)/pip
	$(BIN)/python -m venv --clear .venv/pins
	.venv/pins/bin/pip install --quiet --editable '.[dev]'
	.venv/pins/bin/pip freeze --exclude-editable \
		| sed -E 's/^(cryptography|onnxruntime)==.*/&; sys_platform != "darwin"/' > constraints.txt
	rm -r .venv/pins

# pip is the last thing that venv makes, so an interrupted set-up is done again.
$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Muninn needs Python 3.11 or later. Name it: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Muninn into .venv"
	@$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Muninn and its development tools into .venv"
	@$(INSTALL) --editable '.[dev]'
	@touch .venv/installed $@
