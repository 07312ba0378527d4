PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test validate bench lint docs generated

demo: $(VENV)/.installed
	$(BIN)/methloom demo --out demo --overwrite

test: $(VENV)/.installed-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Long statistical checks, each with a pass limit.
validate: $(VENV)/.installed-test
	$(BIN)/pytest -s -rs tests/validation

# Each part holds its targets, and runs even if another misses one or lacks its peer.
BENCH ?= $(VENV)/bench
BENCHMARKS := commands lineage_speed tree_speed dmr_speed import_speed pruning_limits hmm_limits \
	plugin_speed bisulfite_speed numba_internals
bench: $(VENV)/.installed-bench
	@status=0; for name in $(BENCHMARKS); do \
		echo "== $$name"; $(BIN)/python tests/benchmarks/$$name.py $(BENCH)/$$name || status=1; \
	done; exit $$status

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy framework plugins
	$(BIN)/lint-imports

docs: $(VENV)/.installed-docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs site

generated: $(VENV)/.installed
	$(BIN)/methloom export schemas
	$(BIN)/methloom export docs
	$(BIN)/methloom export python
	$(BIN)/methloom export galaxy
	$(BIN)/methloom export nextflow

# The demo from an installed copy: at the lowest versions declared, and on the newest Python.
.PHONY: test-floors test-newest
test-floors: PYTHON_TO_TRY := $(shell cat .python-version)
test-floors: RESOLUTION := lowest-direct
test-newest: PYTHON_TO_TRY := 3.15
test-newest: RESOLUTION := highest
test-floors test-newest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(PYTHON_TO_TRY) $(VENV)/$@
	$(BIN)/uv pip install --quiet --python $(VENV)/$@ --resolution $(RESOLUTION) --reinstall-package methloom .
	cd $(VENV)/$@ && METHLOOM_CACHE_DIR=cache bin/methloom demo --threads 1

# The wrappers on real engines. Servers run in a network of their own, which has only loopback.
ENGINES ?= $(VENV)/engines
ENGINE_TESTS := tests/wrappers/engines
ISOLATED ?= unshare --net --map-root-user sh -c 'ip link set lo up && exec "$$@"' -
export ENGINES
.PHONY: lint-galaxy test-galaxy test-nextflow test-nextflow-profiles test-slurm

lint-galaxy: $(ENGINES)/planemo/.installed
	$(ENGINES)/planemo/bin/planemo lint --fail_level warn --report_level warn galaxy_tools
	$(ENGINES)/planemo/bin/planemo workflow_lint --fail_level warn galaxy_tools/workflows/*.gxwf.yml

test-galaxy: lint-galaxy $(ENGINES)/galaxy/.installed $(ENGINES)/example/.installed
	METHLOOM=$(BIN)/methloom $(ISOLATED) $(ENGINES)/planemo/bin/pytest --noconftest -v $(ENGINE_TESTS)/test_galaxy.py

test-nextflow: $(ENGINES)/nextflow/.installed $(ENGINES)/example/.installed
	$(BIN)/pytest $(ENGINE_TESTS)/test_nextflow.py

test-nextflow-profiles: $(ENGINES)/nextflow/.installed
	$(BIN)/pytest $(ENGINE_TESTS)/test_nextflow.py -k 'test_strict_parser or test_the_test_profile'

# Slurm needs the real root, and resolves no address unless there is one besides 127.0.0.1.
test-slurm: $(ENGINES)/nextflow/.installed
	unshare --net sh -c 'ip link set lo up && ip address add 127.0.0.2/8 dev lo && \
		$(BIN)/pytest $(ENGINE_TESTS)/test_slurm.py'

$(ENGINES)/galaxy/.installed: $(ENGINES)/planemo/.installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(@D) galaxy==26.1.1
	touch $@

$(ENGINES)/planemo/.installed: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) planemo==0.75.48 playwright pytest
	touch $@

$(ENGINES)/nextflow/.installed: $(ENGINE_TESTS)/pom.xml | $(VENV)/.installed-test
	rm -rf $(@D)
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DoutputDirectory=$(abspath $(@D))
	touch $@

$(ENGINES)/example/.installed: $(wildcard plugins/example/*/*.py) | $(VENV)/.installed
	$(BIN)/pip install --quiet --upgrade --no-deps --target $(@D) plugins/example/
	touch $@

$(BIN)/uv: | $(VENV)/.installed
	$(BIN)/pip install --quiet uv

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
