# Other systems, and packages that need no compiler. docs/developers/packaging.md explains them.
#
#   make windows          the zip and the wheel for Windows, in build/packages
#   make linux-wheel      a wheel that carries its libraries
#   make deb              a package for Debian
#   make cross-compile    compiles the source for Windows and arm64, without linking
#   make check-windows, make check-arm64, make check-new-gdal, make check-packages

CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ipsm
PACKED := $(BUILD)/packages
BORROWED := $(BUILD)/borrowed

MINGW := x86_64-w64-mingw32
# GCC does not align the stack for AVX on Windows, so no instruction may count on it.
FOR_WINDOWS := CC='$(MINGW)-gcc-posix -Wa,-muse-unaligned-vector-move' AR=$(MINGW)-ar \
	CPPFLAGS='-D_POSIX_THREAD_SAFE_FUNCTIONS -Ipackaging/windows/include'
WINDOWS_PREFIX := $(CACHE)/windows/prefix
# GDAL comes last, since its DLL also exports the libraries that it holds.
WINDOWS = $(FOR_WINDOWS) BUILD=$(BUILD)/windows INCLUDES='-isystem $(WINDOWS_PREFIX)/include' \
	LINKED='-static -L$(WINDOWS_PREFIX)/lib -ljansson -lz -llapack -lopenblas -lcsv -ludunits2 -lexpat \
		-liconv -lgomp -lgcc_eh -lpthread -l:libgdal.dll.a'
WINDOWS_FOLDER := $(PACKED)/ipsm-$(VERSION)-windows

FOR_ARM64 := CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar

# The libraries for other systems take long to build or fetch, so this takes our own headers.
OPENBLAS_HEADERS = $(shell pkg-config --variable=includedir openblas)
$(BORROWED):
	mkdir -p $@
	ln -s $(addprefix /usr/include/,gdal/* CL csv.h converter.h udunits2.h expat*.h jansson*.h zconf.h zlib.h) $(OPENBLAS_HEADERS)/cblas.h $@
	sed /OPENBLAS_OS_LINUX.1/d $(OPENBLAS_HEADERS)/openblas_config.h >$@/openblas_config.h

CROSS = $(SUBMAKE) -s INCLUDES='-isystem $(BORROWED)' CFLAGS='-O0 -Werror' VECTORISE= objects
cross-compile:
	@tools/install-packages build cross
	@$(MAKE) -s $(BORROWED)
	@$(MAKE) $(CROSS) $(FOR_WINDOWS) BUILD=$(BUILD)/cross/windows
	@$(MAKE) $(CROSS) $(FOR_ARM64) BUILD=$(BUILD)/cross/arm64

objects: $(LIBRARY_OBJECTS) $(CLI_OBJECTS) $(BENCH_OBJECTS)

windows: python-tools
	@tools/install-packages cross windows
	@packaging/windows/libraries $(CACHE)/windows
	@$(MAKE) $(SUBMAKE) -s all
	@$(MAKE) $(SUBMAKE) -s $(WINDOWS) $(addprefix $(BUILD)/windows/,ipsm.exe libipsm.dll)
	packaging/windows/pack $(BUILD) $(WINDOWS_PREFIX) $(WINDOWS_FOLDER)
	MAKEFLAGS= IPSM_BUILD=$(BUILD) IPSM_WINDOWS=$(WINDOWS_FOLDER) \
		$(PIP) wheel --no-deps --no-build-isolation -w $(PACKED) .

WITH_WINE = WINEDEBUG=-all WINEPREFIX=$(abspath $(BUILD))/windows/wine LC_ALL=C.UTF-8 \
	PROJ_DATA=$(abspath $(WINDOWS_FOLDER))/proj
check-windows: windows
	@tools/install-packages test wine
	cp $(WINDOWS_PREFIX)/bin/*.dll $(BUILD)/windows
	@$(WITH_WINE) tests/platforms/in-wine $(MAKE) $(SUBMAKE) -s $(WINDOWS) \
		EMULATOR=$(abspath tests/platforms/wine/run) ONLY='$(or $(ONLY),windows/)' run-tests
	tests/platforms/check-zip $(BUILD)/ipsm $(WINDOWS_FOLDER).zip $(PACKED)/*win_amd64.whl

ARM64_ROOT := $(CACHE)/arm64
ARM64_LIBRARIES := $(addprefix $(ARM64_ROOT)/,lib/aarch64-linux-gnu usr/lib \
	$(addprefix usr/lib/aarch64-linux-gnu/,. openblas-pthread))
ARM64_PATH := $(subst $() ,:,$(ARM64_LIBRARIES))

$(ARM64_ROOT):
	rm -rf $@.part && mkdir -p $(@D)
	packaging/debian-root $@.part --variant=extract --arch=arm64 \
		--include=libgdal32,libgomp1,libcsv3,libudunits2-0,libexpat1,libjansson4,libopenblas0-pthread,libcmocka0
	mv $@.part $@

check-arm64:
	@tools/install-packages build test cross qemu roots
	@$(MAKE) -s $(BORROWED) $(ARM64_ROOT)
	@cp /usr/include/cmocka.h $(BORROWED)
	@$(MAKE) $(SUBMAKE) -s $(FOR_ARM64) BUILD=$(BUILD)/arm64 INCLUDES='-isystem $(BORROWED)' \
		LINKED='$(ARM64_LIBRARIES:%=-L%) -Wl,-rpath-link,$(ARM64_PATH) -lm \
			$(addprefix -l:lib,gdal.so.32 jansson.so.4 z.so.1 openblas.so.0 csv.so.3 udunits2.so.0 expat.so.1)' \
		TEST_LIBRARIES=-l:libcmocka.so.0 \
		EMULATOR='qemu-aarch64 -cpu neoverse-n1 -L $(ARM64_ROOT) -E LD_LIBRARY_PATH=$(ARM64_PATH)' \
		ONLY='$(or $(ONLY),engine/ predict/ kriging/test_kriging tuning/test_weighing tiling/test_store)' run-tests

# conda-forge's newest GDAL, with its own tools. Delete the folder to take a newer one.
# Its plug-ins, such as NetCDF, are left out: they lag behind, and would hold GDAL back.
# An older sqlite overwrites the library of libsqlite, which GDAL needs.
NEW_GDAL := $(CACHE)/new-gdal
$(NEW_GDAL):
	micromamba create -q -y -p $@ -c conda-forge libgdal-core 'sqlite>=3.40'

check-new-gdal: $(NEW_GDAL)
	@tools/install-packages build test
	@mkdir -p $(BUILD)/new-gdal/tools && ln -sf $(NEW_GDAL)/bin/gdal* $(NEW_GDAL)/bin/ogr* $(BUILD)/new-gdal/tools
	@$(NEW_GDAL)/bin/gdalinfo --version
	@PATH=$(abspath $(BUILD))/new-gdal/tools:$$PATH PKG_CONFIG_PATH=$(NEW_GDAL)/lib/pkgconfig \
		LDFLAGS=-Wl,-rpath,$(NEW_GDAL)/lib $(MAKE) $(SUBMAKE) -s BUILD=$(BUILD)/new-gdal run-tests

linux-wheel: wheel
	@tools/install-packages wheel
	packaging/linux-wheel $(VENV) $(WHEELS)/*.whl $(PACKED)

deb:
	@tools/install-packages build deb
	@$(MAKE) $(SUBMAKE) -s all
	rm -rf $(BUILD)/deb
	@$(MAKE) -s install PREFIX=/usr DESTDIR=$(abspath $(BUILD))/deb/debian/ipsm PROGRAMS=$(BUILD)/ipsm
	packaging/deb $(BUILD)/deb $(VERSION) $(PACKED)

check-packages: linux-wheel deb
	@tools/install-packages roots
	tests/platforms/check-packages $(BUILD)/ipsm $(PACKED)

# What only a build for Windows has.
ifdef EXE
# The DLL exports what the header declares.
$(BUILD)/libipsm.def: src/ipsm/ipsm.h
	{ echo EXPORTS; sed 's|//.*||; /^typedef/d' $< | grep -oE '\bipsm_\w+\(' | tr -d '('; } >$@

$(BUILD)/libipsm.dll: $(BUILD)/libipsm.def $(LIBRARY_OBJECTS)
	$(LINK) -shared $^ $(LINKED) -o $@

# The tests run under Wine, which lends them a Unix shell.
SUPPORT_OBJECTS := $(filter-out %/process.o,$(SUPPORT_OBJECTS)) $(BUILD)/tests/support/wine/process.o
TEST_LIBRARIES := -l:libcmocka.dll.a -lws2_32 -Wl,--wrap=_cmocka_run_group_tests
$(BUILD)/tests/%.o: LANGUAGE += -Itests/support/wine -include tests/support/wine/posix.h
endif

.PHONY: cross-compile objects windows check-windows check-arm64 check-new-gdal linux-wheel deb check-packages
