PYTHON ?= python3
# `make test EXTRAS=dev,keras` also tests the Keras assistant, which brings TensorFlow.
EXTRAS ?= dev

comma := ,
TEST_STAMP := .venv/installed-$(subst $(comma),-,$(EXTRAS))

.PHONY: demo test lint clean

demo: .venv-demo/installed
	@.venv-demo/bin/breathwise demo $(DEMO_FLAGS)

# The tests already run on every core, where BLAS threads would only fight each other.
test: $(TEST_STAMP)
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses auto --dist worksteal $(PYTEST_FLAGS)

lint: $(TEST_STAMP)
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install --quiet --editable '.[demo,dashboard]'
	touch $@

$(TEST_STAMP): pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --no-compile --editable '.[$(EXTRAS)]'
	touch $@

clean:
	rm -rf .venv .venv-demo
