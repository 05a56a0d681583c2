PYTHON ?= python3
# `make test EXTRAS=dev,keras` also tests the Keras assistant, which brings TensorFlow.
EXTRAS ?= dev
LOWEST_EXTRAS ?= train cluster files demo dashboard esphome
# The tests often wait for real processes, so one more worker than cores keeps the cores busy.
TEST_WORKERS ?= $(shell expr $$(env -u OMP_NUM_THREADS nproc) + 1)

comma := ,
TEST_STAMP := .venv/installed-$(subst $(comma),-,$(EXTRAS))

.PHONY: demo example-node test test-container test-esphome test-firmware test-home-assistant test-lowest test-recipes lint clean

demo: .venv-demo/installed
	@.venv-demo/bin/breathwise demo $(DEMO_FLAGS)

# The tests already run on every core, where BLAS threads would only fight each other.
test: $(TEST_STAMP)
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses $(TEST_WORKERS) --dist worksteal $(PYTEST_FLAGS)

# Each library at the lowest version that pyproject.toml allows. Use the oldest Python, which has their wheels.
test-lowest: .venv-lowest/installed
	OMP_NUM_THREADS=1 .venv-lowest/bin/pytest --numprocesses $(TEST_WORKERS) --dist worksteal $(PYTEST_FLAGS)

lint: $(TEST_STAMP)
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

# The file is checked beside throwaway secrets.
test-firmware: .venv-esphome/installed
	cp firmware/esphome/mr60bha2-kit.yaml .venv-esphome/
	printf '%s\n' 'wifi_ssid: example' 'wifi_password: example-password' \
		"radar_api_key: $$(head -c 32 /dev/urandom | base64)" > .venv-esphome/secrets.yaml
	.venv-esphome/bin/esphome config .venv-esphome/mr60bha2-kit.yaml

# ESPHome's own server listens on every address, so it gets a network of its own, with buffers as small as an ESP32's.
test-esphome: $(TEST_STAMP) .venv-esphome/installed
	BREATHWISE_ESPHOME=$(CURDIR)/.venv-esphome/bin/esphome unshare --map-root-user --net sh -c \
		'ip link set lo up && echo 4096 4096 4096 > /proc/sys/net/ipv4/tcp_wmem && .venv/bin/pytest tests/esphome $(PYTEST_FLAGS)'

# ESPHome needs Python 3.12 or later, which micromamba can fetch where it is missing.
.venv-esphome/installed:
	rm -rf .venv-esphome
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 12))' && $(PYTHON) -m venv .venv-esphome || \
		micromamba create --yes --quiet --prefix $(CURDIR)/.venv-esphome --channel conda-forge python=3.12 pip
	.venv-esphome/bin/python -m pip install --quiet --no-compile 'esphome>=2026.10'
	touch $@

# The starter, exported and run without Python. The package's install script only fetches GPU libraries.
example-node: $(TEST_STAMP)
	.venv/bin/breathwise export starter -o examples/node/starter.onnx
	.venv/bin/breathwise export starter -o examples/node/starter.json
	cd examples/node && npm install --ignore-scripts --no-package-lock --no-audit --no-fund && \
		node predict.mjs starter.onnx starter.json '{"unevenness_rel": 1, "rate_mean_rel": 1}' \
			'{"unevenness_rel": 2.4, "rate_mean_rel": 1.2}' '{}'

# Run it as root, with buildah, debootstrap and docker-compose. It needs no Docker engine and pulls no image.
test-container: $(TEST_STAMP)
	BREATHWISE_TEST_CONTAINER=1 .venv/bin/pytest --capture=no tests/container/test_image.py $(PYTEST_FLAGS)

test-recipes: $(TEST_STAMP)
	npm install --silent --no-audit --no-fund --prefix .node-red node-red@4
	BREATHWISE_NODE_RED=$(CURDIR)/.node-red/node_modules/.bin/node-red .venv/bin/pytest tests/test_recipes.py $(PYTEST_FLAGS)

test-home-assistant: $(TEST_STAMP) .venv-home-assistant/installed
	BREATHWISE_HOME_ASSISTANT_PYTHON=$(CURDIR)/.venv-home-assistant/bin/python \
		.venv/bin/pytest tests/home_assistant $(PYTEST_FLAGS)

# Home Assistant needs Python 3.14, which micromamba can fetch where it is missing.
.venv-home-assistant/installed: tests/home_assistant/requirements.txt
	rm -rf .venv-home-assistant
	python3.14 -m venv .venv-home-assistant || \
		micromamba create --yes --quiet --prefix $(CURDIR)/.venv-home-assistant --channel conda-forge python=3.14 pip
	.venv-home-assistant/bin/python -m pip install --quiet --no-compile --requirement $<
	touch $@

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install --quiet --editable '.[demo,dashboard]'
	touch $@

# uv takes a fraction of pip's time, but does not read pip's settings, such as a mirror.
$(TEST_STAMP): pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet uv
	.venv/bin/uv pip install --quiet --python .venv --editable '.[$(EXTRAS)]' || \
		.venv/bin/pip install --quiet --no-compile --editable '.[$(EXTRAS)]'
	touch $@

# The test tools have no floors, so the libraries' versions are settled first.
.venv-lowest/installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-lowest
	.venv-lowest/bin/pip install --quiet uv
	.venv-lowest/bin/uv pip compile --quiet --python .venv-lowest --resolution lowest-direct --no-deps \
		$(addprefix --extra ,$(LOWEST_EXTRAS)) pyproject.toml --output-file .venv-lowest/floors.txt
	.venv-lowest/bin/uv pip install --quiet --python .venv-lowest --editable '.[dev]' \
		--requirement .venv-lowest/floors.txt
	touch $@

clean:
	rm -rf .node-red .venv .venv-demo .venv-esphome .venv-home-assistant .venv-lowest
