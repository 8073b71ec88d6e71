VERSION := $(shell cat .python-version)
BIN := .venv/bin
BENCHMARKS ?= recognition headline gibbs startup ingestion applying corners methods judging guided \
	updating workbench research networks structure approximate hmm scale cluster negation

# The first of these that is the Python named in .python-version. A pyenv shim may exist and fail.
CANDIDATES = python$(VERSION) python3 python "$$(uv python find --system $(VERSION) 2>/dev/null)" \
	"$${PYENV_ROOT:-$$HOME/.pyenv}"/versions/$(VERSION)*/bin/python
PYTHON ?= $(shell for python in $(CANDIDATES); do "$$python" -V 2>/dev/null \
	| grep -qF 'Python $(VERSION).' && echo "$$python" && break; done)
NO_PYTHON = Python $(VERSION) is not installed; get it from python.org, or run \
	`uv python install $(VERSION)` or `pyenv install $(VERSION)`

.PHONY: demo test bench docs clean

demo: export TOPICTOOL_MODEL := build/demo.topics
demo: .venv/installed
	@mkdir -p build
	$(BIN)/topictool train corpora/triage/notes.txt --lines -k 10 --seed-words corpora/triage/seeds.txt
	@echo
	$(BIN)/topictool infer corpora/triage/note.txt --explain
	@echo
	$(BIN)/topictool bn query corpora/networks/alarm.bif HYPOVOLEMIA LVFAILURE -e BP=LOW -e CVP=HIGH

test: .venv/with-test .venv/pyldavis node_modules/.package-lock.json
	node_modules/.bin/biome ci --error-on-warnings
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

bench: .venv/with-bench build/mallet build/bnlearn build/gensim/installed
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit; done

docs: .venv/installed
	$(BIN)/python docs/reference.py

clean:
	rm -rf .venv build dist node_modules

.venv/installed: pyproject.toml .python-version
	"$(or $(PYTHON),$(error $(NO_PYTHON)))" -m venv --clear .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/with-%: .venv/installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --silent

# pyLDAvis requires gensim, which has no build for this Python, but reads our export without it.
.venv/pyldavis: .venv/installed
	$(BIN)/pip install --quiet --no-deps 'pyldavis>=3.4.1'
	touch $@

# MALLET is not on PyPI. It runs on the system's Java.
build/mallet:
	micromamba create --quiet --yes --prefix $(abspath $@) --channel conda-forge --no-deps mallet \
		|| echo "MALLET is left out: installing it takes micromamba."

build/bnlearn:
	micromamba create --quiet --yes --prefix $(abspath $@) --channel conda-forge r-bnlearn \
		|| echo "bnlearn is left out: installing it takes micromamba."

# gensim has no build for our Python, so it gets an older one: conda-forge's, or one found here.
build/gensim/installed: VERSION := 3.13
build/gensim/installed:
	@rm -rf $(@D) && mkdir -p build
	@{ { micromamba create --yes --prefix $(abspath $(@D)) --channel conda-forge python=$(VERSION) pip \
		|| "$(or $(PYTHON),python$(VERSION))" -m venv --clear $(@D); } \
		&& $(@D)/bin/python -m pip install --only-binary gensim 'gensim>=4.4' && touch $@; \
		} > $(@D).log 2>&1 \
		|| echo "gensim is left out: installing it takes micromamba or Python $(VERSION); see $(@D).log."
