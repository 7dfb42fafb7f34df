# The R package.
#
#   make r-package   its tarball, in build/r; installs missing packages first
#   make test-r      R CMD check, the tests and the linters; installs too

# The package reuses the program's objects, so the library is compiled once. R runs a make of its
# own, which must not inherit this one's flags.
IN_R_BUILD = mkdir -p $(BUILD)/r && cd $(BUILD)/r && unset MAKEFLAGS MFLAGS MAKELEVEL && \
	export IPSM_BUILD="$(abspath $(BUILD))" IPSM="$(abspath $(BUILD)/ipsm)" &&

r-package:
	@tools/install-packages build r
	@$(MAKE) $(SUBMAKE) -s $(BUILD)/ipsm
	@$(IN_R_BUILD) rm -rf ipsm ipsm_*.tar.gz && cp -pRL "$(CURDIR)/bindings/r" ipsm && \
		(cd ipsm && ./cleanup) && R CMD build ipsm && rm -r ipsm

test-r: r-package
	@tools/install-packages r-test
	@$(IN_R_BUILD) "$(CURDIR)/bindings/r/tools/check" ipsm_*.tar.gz

.PHONY: r-package test-r
