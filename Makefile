# make demo [INPUT=files] [SEED=file]   install, run the main job, and show the result
# make test [SPARK=3.5] [TESTS=args]    install and run the tests
# make dist [EXTRAS=s3,train]           build the wheel and what spark-submit needs, in dist/
# make bench [BENCH=args]               run the benchmarks
SPARK ?= 4.1
PYTHON ?= python3
INPUT ?= docs/sample/texts
LAKE ?= out/demo
DIST ?= dist
EXTRAS ?= s3

VENV := $(if $(filter 4.1,$(SPARK)),.venv,.venv-spark$(SPARK))
BIN := $(VENV)/bin
PINS := requirements/spark-$(SPARK).txt
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraints $(PINS)
# One path may hold spaces; anything else is a list of paths or globs.
INPUTS = $(if $(shell test -e "$(INPUT)" && echo one),"$(INPUT)",$(INPUT))

.PHONY: install demo test lint bench wheel dist reference pins

install: $(VENV)/installed

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Registra needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV) && $(BIN)/pip install --quiet uv

# Where Python may not write its bytecode, as in many containers, every worker would otherwise compile torch or pandas anew.
$(VENV)/installed: pyproject.toml $(PINS) | $(BIN)/uv
	$(INSTALL) --compile-bytecode --editable '.[dev]'
	@touch $@

demo: install
	$(BIN)/registra run $(INPUTS) $(if $(SEED),--seed "$(SEED)") --lake "$(LAKE)" >/dev/null
	@echo && $(BIN)/registra status --lake "$(LAKE)"
	@printf '\nNow try:\n  %s sql --lake "%s" "SELECT language, formality, registers, text FROM corpus LIMIT 20"\n' $(BIN)/registra "$(LAKE)"

test: install
	$(BIN)/python -m pytest $(TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(INSTALL) --editable '.[benchmarks]'
	$(BIN)/python benchmarks/all.py $(BENCH)

wheel: | $(BIN)/uv
	rm -f "$(DIST)"/registra-*
	$(BIN)/uv build --quiet --no-create-gitignore --python $(BIN)/python --out-dir "$(DIST)"

# packages.tar.gz is for executors that have only Python. Spark brings its own two packages.
dist: wheel
	cp -R jobs conf deploy "$(DIST)"
	cp $(PINS) "$(DIST)/constraints.txt"
	rm -rf "$(DIST)/packages"
	$(INSTALL) --target "$(DIST)/packages" "$$(ls "$(DIST)"/registra-*.whl)[$(EXTRAS)]"
	$(BIN)/uv pip uninstall --quiet --python $(BIN)/python --target "$(DIST)/packages" pyspark py4j
	cd "$(DIST)/packages" && tar -cf ../packages.tar * && gzip -1f ../packages.tar
	rm -rf "$(DIST)/packages"

# Writes conf/defaults.yaml and docs/tables.md from the declarations in the code.
reference: install
	$(BIN)/python docs/reference.py

pins: install
	for spark in "4.1 4.1.2 4.4.1 7.0.0" "3.5 3.5.10 3.3.3 5.5.3"; do set -- $$spark; \
	  printf 'pyspark==%s\ndelta-spark==%s\nspark-nlp==%s\n' $$2 $$3 $$4 | \
	  $(BIN)/uv pip compile pyproject.toml --extra dev --constraints - \
	    --quiet --universal --python-version 3.11 --no-header --no-annotate --output-file requirements/spark-$$1.txt; \
	done
