# The QGIS plugin: `make qgis` zips it, and its tests load that zip into Debian's QGIS.

QGIS_ZIP := $(BUILD)/ipsm-qgis.zip

qgis: $(QGIS_ZIP)
# Python is not needed for the program, so a plain `make` does without the zip where it is missing.
all: $(if $(shell command -v python3),$(QGIS_ZIP))

$(BUILD)/qgis/commands.json: $(BUILD)/libipsm.a
	@mkdir -p $(@D)
	echo 'int main(void) { return puts(ipsm_commands()) < 0; }' | \
		$(LINK) -include stdio.h -include src/ipsm/ipsm.h -x c - -x none $< $(LINKED) -o $(@D)/commands
	$(@D)/commands >$@

$(QGIS_ZIP): $(BUILD)/qgis/commands.json LICENSE $(addprefix bindings/qgis/,package.py metadata.txt.in) \
		$(wildcard bindings/qgis/ipsm_qgis/*.py)
	python3 bindings/qgis/package.py $< $(VERSION) $@

test-qgis: lint-python
	@tools/install-packages qgis
	@$(MAKE) $(SUBMAKE) -s $(BUILD)/ipsm $(QGIS_ZIP)
	$(VENV)/bin/mypy --cache-dir $(BUILD)/python/mypy-qgis bindings/qgis/*.py bindings/qgis/ipsm_qgis
	IPSM_BUILD=$(abspath $(BUILD)) /usr/bin/python3 -B -m unittest discover -s bindings/qgis/tests

.PHONY: qgis test-qgis
