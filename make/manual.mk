# The man page and the shell completion, generated so that they cannot fall behind the options.

INSTALL_STEPS += install-manual
all: $(BUILD)/ipsm.1 $(BUILD)/ipsm.bash

$(BUILD)/tools/manual: $(BUILD)/tools/manual.o $(filter-out %/cli/main.o,$(CLI_OBJECTS)) $(BUILD)/libbench.a $(BUILD)/libipsm.a
	$(LINK) $^ $(LINKED) -o $@

$(BUILD)/ipsm.1: $(BUILD)/tools/manual
	$< man >$@

$(BUILD)/ipsm.bash: $(BUILD)/tools/manual
	$< bash >$@

install-manual: all
	install -d "$(ROOT)/share/man/man1" "$(ROOT)/share/bash-completion/completions"
	install -m 644 $(BUILD)/ipsm.1 "$(ROOT)/share/man/man1"
	install -m 644 $(BUILD)/ipsm.bash "$(ROOT)/share/bash-completion/completions/ipsm"

.PHONY: install-manual
-include $(BUILD)/tools/manual.d
