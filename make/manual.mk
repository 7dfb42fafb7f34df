# The manual. The man page, the shell completion and docs/options.md are generated, so that they
# cannot fall behind the options.
#
#   make options   writes docs/options.md anew; `make lint` fails if that would change it
#   make site      the manual as a site with search, in build/site; installs missing packages first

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

$(BUILD)/options.md: $(BUILD)/tools/manual
	$< markdown >$@

options: $(BUILD)/options.md
	cp $< docs/options.md

lint: check-options
check-options: $(BUILD)/options.md
	@diff -u docs/options.md $< || { echo 'docs/options.md is out of date; run `make options`' >&2; exit 1; }

# MkDocs takes a single folder, so that gets the pages and the files to which they link.
SITE_FILES := README.md CHANGELOG.md CONTRIBUTING.md CITATION.cff LICENSE docs examples data/samples \
	tools/packages.txt tests/support/wine/skipped.txt \
	bindings/python/example.py bindings/r/inst/examples/meuse.R bindings/qgis/example.py
site:
	@tools/install-packages site
	@rm -rf $(BUILD)/site-pages && mkdir -p $(BUILD)/site-pages
	@cp -RL --parents $(SITE_FILES) $(BUILD)/site-pages
	IPSM_PAGES=$(abspath $(BUILD)/site-pages) mkdocs build --strict --site-dir $(abspath $(BUILD)/site)
	@echo 'To read it, run `python3 -m http.server --bind 127.0.0.1 -d $(BUILD)/site` and open http://127.0.0.1:8000'

.PHONY: install-manual options check-options site
-include $(BUILD)/tools/manual.d
