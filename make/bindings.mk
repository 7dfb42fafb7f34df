# The tests of all three packages. They run one after another, since each may install packages.
test-bindings:
	@$(MAKE) --no-print-directory test-python
	@$(MAKE) --no-print-directory test-qgis
	@$(MAKE) --no-print-directory test-r

.PHONY: test-bindings
