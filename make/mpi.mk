# ipsm-mpi, where Open MPI is installed. It is the only program that loads MPI.
ifneq ($(if $(EMULATOR)$(EXE),,$(shell pkg-config --exists ompi-c 2>/dev/null && echo found)),)
MPI_INCLUDES := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags ompi-c))
MPI_OBJECTS := $(call objects,$(wildcard cli/mpi/*.c))
PROGRAMS += $(BUILD)/ipsm-mpi
LINT_FLAGS += $(MPI_INCLUDES)

$(MPI_OBJECTS): CPPFLAGS += $(MPI_INCLUDES)

# It has its own `main` and list of commands.
$(BUILD)/ipsm-mpi: $(MPI_OBJECTS) $(filter-out %/main.o %/program.o,$(CLI_OBJECTS)) $(BUILD)/libipsm.a
	$(LINK) $^ $(LINKED) $(shell pkg-config --libs ompi-c) -o $@

-include $(MPI_OBJECTS:.o=.d)
endif
