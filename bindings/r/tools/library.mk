# Adds one target to the library's Makefile: the flags with which R compiles and links the package.
include Makefile

Makevars: $(BUILD)/libipsm.a
	echo 'PKG_CFLAGS = -fopenmp' >$@
	echo 'PKG_LIBS = libipsm.a -fopenmp -pthread $(LINKED)' >>$@
