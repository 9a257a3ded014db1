# Every target does its own set-up, into .venv. ARGS goes to the program: make run ARGS="--port 9000"

BIN := .venv/bin
PYTHONS := $(or $(PYTHON),python3 python3.15 python3.14 python3.13 python3.12 python3.11 python)
PINNED := --quiet --disable-pip-version-check --constraint constraints.txt
INSTALL := $(BIN)/python -m pip install $(PINNED)
# pip compiles what it installs, but not a checkout. Where Python may not, every command would do it anew.
COMPILE := $(BIN)/python -m compileall -q assistant processes scheduler

ON_BOTH := assistant/test_state_machine.py assistant/test_pauses.py \
  scheduler/test_clock.py scheduler/test_costs.py upkeep/test_prune.py

.PHONY: run test test-postgres lint bench wheel

run: .venv/has-runtime
	@exec $(BIN)/python manage.py serve $(ARGS)

# make test DATABASE=postgres runs the same tests on a throwaway PostgreSQL server.
test: .venv/has-dev
	$(BIN)/python -m $(if $(DATABASE:sqlite=),tests.support.$(DATABASE),pytest) -n 2 $(ARGS)

# The part that CI repeats on PostgreSQL: where locks, transactions and SQL differ between the two.
test-postgres:
	$(MAKE) test DATABASE=postgres ARGS="$(addprefix tests/,$(ON_BOTH))"

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/djlint templates --lint
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.support.settings

bench: .venv/has-runtime
	$(BIN)/python -m tests.benchmarks $(ARGS)

# Builds dist/*.whl, installs it in a new environment, and uses it from outside the checkout.
wheel: .venv/has-runtime
	rm -f dist/nightdesk-*.whl
	$(BIN)/python -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir dist .
	trial=$$(mktemp -d) && trap 'rm -rf "$$trial"' EXIT && $(BIN)/python -m venv "$$trial" && \
	  "$$trial/bin/python" -m pip install $(PINNED) --no-compile dist/nightdesk-*.whl && \
	  $(BIN)/python -m tests.installed "$$trial"

.venv/has-runtime: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Nightdesk into .venv. The first time takes a minute."
	@$(INSTALL) --editable .
	@$(COMPILE)
	@touch $@

.venv/has-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Nightdesk and its development tools into .venv."
	@$(INSTALL) --editable '.[dev]'
	@$(COMPILE)
	@touch $@ .venv/has-runtime

$(BIN)/pip:
	@for python in $(PYTHONS); do \
	  "$$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || continue; \
	  found=$$python; \
	  "$$python" -c 'import ensurepip, venv' 2>/dev/null && exec "$$python" -m venv .venv; \
	done; \
	if [ -n "$$found" ]; then \
	  echo "$$found cannot make a virtual environment. On Debian or Ubuntu: sudo apt install python3-venv"; \
	else \
	  echo "Nightdesk needs Python 3.11 or newer. Install it, or name it: make PYTHON=/path/to/python3"; \
	fi >&2; \
	exit 1
