# The Python package. Its wheel is made from this checkout's objects, and tested once installed.

VENV := $(BUILD)/python/venv
WHEELS := $(BUILD)/python/wheels
PIP := $(VENV)/bin/python -m pip --quiet --disable-pip-version-check

$(VENV)/ready: bindings/python/requirements.txt
	rm -rf $(VENV)
	/usr/bin/python3 -m venv $(VENV)
	$(PIP) install --no-deps --no-compile --only-binary :all: -r $<
	touch $@

python-tools:
	@tools/install-packages build python
	@$(MAKE) $(SUBMAKE) -s $(VENV)/ready

lint-python: python-tools
	$(VENV)/bin/ruff check --quiet .
	$(VENV)/bin/ruff format --check --quiet bindings

wheel: python-tools
	@$(MAKE) $(SUBMAKE) -s $(BUILD)/ipsm $(BUILD)/libipsm.so
	rm -rf $(WHEELS)
	MAKEFLAGS= IPSM_BUILD=$(BUILD) $(PIP) wheel --no-deps --no-build-isolation -w $(WHEELS) .

# mypy reads the installed package, since only that has the generated functions.
test-python: lint-python wheel
	$(PIP) install --no-deps --no-index --force-reinstall $(WHEELS)/*.whl
	$(VENV)/bin/mypy --cache-dir $(BUILD)/python/mypy -p ipsm
	$(VENV)/bin/mypy --cache-dir $(BUILD)/python/mypy bindings/python/*.py bindings/python/src/*.py
	$(VENV)/bin/pytest -q

.PHONY: python-tools lint-python wheel test-python
