# Builds ipsm. Sources, kernels and tests are found by their place in the tree.
#
#   make            the program and the library, in build/
#   make demo       a real soil map; installs missing packages first
#   make test       the tests, or with ONLY=word those whose path holds it; installs too
#   make install    into PREFIX, under DESTDIR
#   make windows, make deb and the checks of other systems: see make/platforms.mk
#   make dist, make lint, make strict, make sanitize, make format, make clean

VERSION := $(shell sed -n 's/^\#define IPSM_VERSION "\(.*\)"/\1/p' src/ipsm/ipsm.h)
BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc 2>/dev/null || echo 2)
SUBMAKE = --no-print-directory $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(JOBS))

MACHINE := $(shell $(CC) -dumpmachine 2>/dev/null)
EXE := $(if $(findstring mingw,$(MACHINE)),.exe)
# Of the two folders in src/base/platform, the one that this system leaves out.
OTHER_PLATFORM := src/base/platform/$(if $(EXE),posix,windows)/%

PACKAGES := gdal jansson zlib openblas
LIBRARIES := -lcsv -ludunits2 -lexpat -ldl -lm
TEST_LIBRARIES := -lcmocka
PROGRAMS := $(BUILD)/ipsm$(EXE)
.DEFAULT_GOAL := all

# Asked once and only when needed, since `make test` may have to install them first.
INCLUDES = $(eval INCLUDES := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES))))$(INCLUDES)
LINKED = $(eval LINKED := $(shell pkg-config --libs $(PACKAGES)) $(ICONV) $(LIBRARIES))$(LINKED)
# glibc has iconv, but a GDAL from conda brings GNU's, whose header then comes first.
ICONV = $(if $(wildcard $(shell pkg-config --variable=libdir gdal)/libiconv.*),-liconv)

# GCC 12 may park values in MMX registers and not clear them, which spoils later x87 arithmetic.
NO_MMX := $(if $(findstring x86_64,$(MACHINE)),-mno-mmx)
# No contraction: a result must not depend on how a compiler fuses arithmetic.
LANGUAGE = -std=c11 -fopenmp -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DCL_TARGET_OPENCL_VERSION=120 \
	-Isrc -I. $(INCLUDES) $(CPPFLAGS)
COMPILE = $(CC) $(LANGUAGE) -Wall -Wextra -Wno-missing-field-initializers -fPIC -fvisibility=hidden -fno-math-errno \
	-fno-trapping-math -ffp-contract=off $(NO_MMX) -MMD -MP $(CFLAGS) $(LENIENCE)
LINK = $(CC) -fopenmp $(CFLAGS) $(LDFLAGS)

TIERS := portable $(if $(findstring x86_64,$(MACHINE)),avx2 avx512) $(if $(filter aarch64% arm64%,$(MACHINE)),neon)
TIER_neon := -DTILE_USE_NEON
TIER_avx2 := -mavx2 -mfma
TIER_avx512 := $(TIER_avx2) -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512
VECTORISE ?= -O3

find = $(sort $(shell find $(1) -name '$(2)'))
objects = $(patsubst %.c,$(BUILD)/%.o,$(filter-out %.simd.c,$(1))) \
	$(foreach tier,$(TIERS),$(patsubst %.simd.c,$(BUILD)/%.$(tier).o,$(filter %.simd.c,$(1))))

KERNELS := $(patsubst %,$(BUILD)/%.o,$(wildcard kernels/*.cl))
LIBRARY_OBJECTS := $(call objects,$(filter-out $(OTHER_PLATFORM),$(call find,src,*.c))) $(KERNELS)
CLI_OBJECTS := $(call objects,$(filter-out cli/mpi/%,$(call find,cli,*.c)))
BENCH_OBJECTS := $(call objects,$(call find,bench,*.c))
TESTS := $(patsubst %.c,$(BUILD)/%$(EXE),$(call find,tests,test_*.c))
SUPPORT_OBJECTS := $(call objects,$(wildcard tests/support/*.c))
C_FILES := $(call find,cli src tests tools $(wildcard bench) examples,*.[ch])
SCRIPTS := .ci/run $(shell grep -rlE '^.!/(usr/)?bin/(env )?(ba)?sh' $(wildcard bench packaging) examples tests tools)

include $(wildcard make/*.mk)

all: $(PROGRAMS) $(BUILD)/libipsm.so

$(BUILD)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

define tier_rule
$$(BUILD)/%.$(1).o: %.simd.c Makefile
	@mkdir -p $$(@D)
	$$(COMPILE) $$(VECTORISE) $$(TIER_$(1)) -DTILE_TIER=$(1) -c $$< -o $$@
endef
$(foreach tier,$(TIERS),$(eval $(call tier_rule,$(tier))))

# kernels/NAME.cl becomes the string kernel_NAME, which starts with the headers named here.
$(patsubst %,$(BUILD)/kernels/%.cl.o,fast weighing): kernels/cells.h
$(patsubst %,$(BUILD)/kernels/%.cl.o,kriging fields): kernels/cells.h kernels/covariance.h
$(BUILD)/kernels/%.cl.o: kernels/%.cl
	@mkdir -p $(@D)
	{ echo 'const char kernel_$*[] ='; sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' $(filter %.h,$^) $<; echo ';'; } | \
		$(CC) -fPIC -fvisibility=hidden -x c -c - -o $@

$(BUILD)/libipsm.a: $(LIBRARY_OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/libbench.a: $(BENCH_OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/libipsm.so: $(LIBRARY_OBJECTS)
	$(LINK) -shared -Wl,-soname,libipsm.so.1 $^ $(LINKED) -o $@

$(BUILD)/ipsm$(EXE): $(CLI_OBJECTS) $(BUILD)/libbench.a $(BUILD)/libipsm.a
	$(LINK) $^ $(LINKED) -o $@

# cmocka hands every test a state that few of them need.
$(BUILD)/tests/%.o: LENIENCE := -Wno-unused-parameter -Wno-conversion

$(BUILD)/tests/support.a: $(SUPPORT_OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/libcli.a: $(filter-out %/main.o,$(CLI_OBJECTS))
	rm -f $@ && $(AR) rcs $@ $^

$(TESTS): %$(EXE): %.o $(BUILD)/tests/support.a $(BUILD)/libcli.a $(BUILD)/libbench.a $(BUILD)/libipsm.a
	$(LINK) $^ $(TEST_LIBRARIES) $(LINKED) -o $@

demo:
	@tools/install-packages build
	@$(MAKE) $(SUBMAKE) -s $(BUILD)/ipsm
	@examples/demo.sh $(BUILD)/ipsm $(BUILD)/demo

test:
	@tools/install-packages build test
	@$(MAKE) $(SUBMAKE) -s run-tests

CHOSEN = $(foreach test,$(TESTS) $(call find,tests,test_*.sh),\
	$(if $(strip $(foreach word,$(or $(ONLY),/),$(findstring $(word),$(test)))),$(test)))
# The slowest tests start first, so that none of them is left to run alone at the end.
SLOWEST = $(filter $(addprefix %/test_,$(addsuffix $(EXE),kernels random_programs realisations weighing validate) install.sh),$(CHOSEN))
run-tests: $(PROGRAMS) $(filter $(TESTS),$(CHOSEN))
	@IPSM=$(abspath $(BUILD)/ipsm$(EXE)) JOBS=$(JOBS) tests/run $(SLOWEST) $(filter-out $(SLOWEST),$(CHOSEN))

# Warnings change no object code, so this leaves an ordinary build for the tests to use.
strict:
	@tools/install-packages build test
	@$(MAKE) $(SUBMAKE) -s --always-make CFLAGS='$(CFLAGS) -Wconversion -Wshadow -Werror' all

# Installing is tested with an ordinary build, so the shell tests are left out here.
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
sanitize:
	@$(MAKE) $(SUBMAKE) -s BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g1 $(SANITIZERS)' VECTORISE= \
		ONLY='$(or $(ONLY),sanitize/)' run-tests

TIDIED := $(patsubst %,$(BUILD)/lint/%.ok,$(filter-out $(OTHER_PLATFORM) $(wildcard tests/*/wine/*.c),$(filter %.c,$(C_FILES))))
$(BUILD)/lint/examples/%: LINT_FLAGS += -Isrc/ipsm
$(BUILD)/lint/%.ok: % .clang-tidy
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(LINT_FLAGS) -MM -MP -MT $@ -MF $@.d $<
	@clang-tidy --quiet $< -- $(LANGUAGE) $(LINT_FLAGS) 2>$@.log || { cat $@.log; exit 1; }
	@touch $@

tidy: $(TIDIED)
lint:
	@clang-format --dry-run --Werror $(C_FILES) $(wildcard kernels/*)
	tools/check-structure
	@shellcheck -x $(SCRIPTS) $(wildcard bench/*.bash)
	@$(MAKE) $(SUBMAKE) -k tidy

format:
	@clang-format -i $(C_FILES) $(wildcard kernels/*)

ROOT = $(DESTDIR)$(PREFIX)
install: all $(INSTALL_STEPS)
	install -d "$(ROOT)/bin" "$(ROOT)/include" "$(ROOT)/lib/pkgconfig"
	install -m 755 $(PROGRAMS) "$(ROOT)/bin"
	install -m 644 src/ipsm/ipsm.h "$(ROOT)/include"
	install -m 755 $(BUILD)/libipsm.so "$(ROOT)/lib/libipsm.so.1"
	ln -sf libipsm.so.1 "$(ROOT)/lib/libipsm.so"
	sed 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' src/ipsm/ipsm.pc.in >"$(ROOT)/lib/pkgconfig/ipsm.pc"

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=ipsm-$(VERSION)/ -o $(BUILD)/ipsm-$(VERSION).tar.gz HEAD

clean:
	rm -rf $(BUILD)

.PHONY: all demo test run-tests strict sanitize tidy lint format install dist clean
.DELETE_ON_ERROR:
-include $(patsubst %.o,%.d,$(LIBRARY_OBJECTS) $(CLI_OBJECTS) $(BENCH_OBJECTS) $(SUPPORT_OBJECTS)) $(TESTS:$(EXE)=.d) $(TIDIED:=.d)
