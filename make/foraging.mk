# The foraging example, a client of ipsm.h alone. It is built with the rest, but not installed.

FORAGING_OBJECTS := $(call objects,$(wildcard examples/foraging/*.c))
$(FORAGING_OBJECTS): LANGUAGE += -Isrc/ipsm

# The rule in bench.mk turns landscape.ma into a string.
$(BUILD)/foraging$(EXE): $(FORAGING_OBJECTS) $(BUILD)/examples/foraging/landscape.ma.o $(BUILD)/libipsm.a
	$(LINK) $^ $(LINKED) -o $@

all: $(BUILD)/foraging
$(BUILD)/tests/examples/test_foraging$(EXE): | $(BUILD)/foraging$(EXE)

-include $(FORAGING_OBJECTS:.o=.d)
