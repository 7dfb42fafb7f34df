# The scripts of examples/ are built into the library, so that `import` finds them wherever it
# lies. They are also installed as files, to be read and changed.

EXAMPLE_SCRIPTS := $(sort $(wildcard examples/*.ma))
LIBRARY_OBJECTS += $(BUILD)/examples/installed.o
INSTALL_STEPS += install-examples

$(BUILD)/examples/installed.o: $(EXAMPLE_SCRIPTS) make/examples.mk
	@mkdir -p $(@D)
	{ echo 'const char *const ma_installed_scripts[][2] = {'; \
		for script in $(EXAMPLE_SCRIPTS); do \
			echo "{\"$${script##*/}\","; sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' $$script; echo '},'; \
		done; echo '{0}};'; } | $(CC) -fPIC -fvisibility=hidden -x c -c - -o $@

install-examples:
	install -d "$(ROOT)/share/ipsm/examples/national" "$(ROOT)/share/ipsm/data/samples"
	install -m 644 $(EXAMPLE_SCRIPTS) examples/predict.c "$(ROOT)/share/ipsm/examples"
	install -m 644 $(wildcard $(addprefix examples/national/*.,csv geojson ini sbatch)) \
		"$(ROOT)/share/ipsm/examples/national"
	install -m 755 examples/national/*.sh "$(ROOT)/share/ipsm/examples/national"
	cp -R data/samples/meuse "$(ROOT)/share/ipsm/data/samples"

.PHONY: install-examples
