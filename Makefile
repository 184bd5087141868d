# Needs only make and Python 3.15 or later. Targets install what they use into a local .venv-*.

PYTHON ?= python3
PORT ?= 8000
ARGS ?=

python_version := $(shell $(PYTHON) -c 'import sys; sys.version_info < (3, 15) or print("%d.%d" % sys.version_info[:2])')
ifeq ($(python_version),)
$(error $(PYTHON) is not Python 3.15 or later. Name one that is, as in PYTHON=python3.15)
endif

venv := .venv-$(python_version)
bin := $(venv)/bin
install := $(bin)/python -m pip install -qq
postgres := $(venv)/postgres.extra
mysql := $(venv)/mysql.extra
driver := $(if $(filter postgres% pgsql%,$(value DATABASE_URL)),$(postgres)) \
          $(if $(filter mysql%,$(value DATABASE_URL)),$(mysql))

.PHONY: help demo env test test-install lint chaos bench
.NOTPARALLEL:

help:
	@echo "make demo          run the example project with a worker (PORT=8000)"
	@echo "make test          run the tests, on SQLite or on DATABASE_URL"
	@echo "make test-install  build the package and follow the README and tutorial with it"
	@echo "make lint          check style, types, import layers and migrations"
	@echo "make chaos         run jobs while killing workers and databases"
	@echo "make bench         compare speed with other queues"
	@echo "make env           only install what the tests need"
	@echo
	@echo "Choose with PYTHON=python3.15 and ARGS='-k retry'."

demo: $(venv)/demo.group $(driver)
	@exec $(bin)/python manage.py demo --port '$(PORT)'

env: $(venv)/test.group $(driver)

test: env
	$(bin)/python -m pytest $(ARGS)

test-install: env
	$(bin)/python -m pytest tests/install $(ARGS)

lint: $(venv)/test.group $(venv)/lint.group $(postgres)
	$(bin)/ruff check .
	$(bin)/ruff format --check .
	DATABASE_URL= $(bin)/mypy
	$(bin)/lint-imports
	DATABASE_URL= $(bin)/python -m django makemigrations --check --dry-run --settings tests.settings
	DATABASE_URL=sqlite://:memory: $(bin)/python manage.py makemigrations --check --dry-run

chaos: $(venv)/test.group $(postgres) $(mysql)
	$(bin)/python -m tests.chaos $(ARGS)

bench: .venv-bench/installed
	.venv-bench/bin/python -m benchmarks.compare $(ARGS)

$(venv)/created:
	$(PYTHON) -m venv $(venv)
	@touch $@

$(venv)/%.group: pyproject.toml $(venv)/created
	$(install) --editable . --group $*
	@touch $@

$(venv)/%.extra: pyproject.toml $(venv)/created
	$(install) --editable '.[$*]'
	@touch $@

.venv-bench/installed: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install -qq -e '.[postgres,mysql]' -r benchmarks/requirements.txt
	@touch $@
