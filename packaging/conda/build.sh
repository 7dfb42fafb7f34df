#!/bin/sh
# conda-build runs this in the folder that holds both sources, with its compiler and flags set.
set -eu

csv=$(pwd)/libcsv
# shellcheck disable=SC2086,SC2153 # CFLAGS is a list of words
"$CC" $CFLAGS -fPIC -fvisibility=hidden -c "$csv/libcsv.c" -o "$csv/libcsv.o"
"$AR" rcs "$csv/libcsv.a" "$csv/libcsv.o"

export CPPFLAGS="$CPPFLAGS -isystem $csv" LDFLAGS="$LDFLAGS -L$csv"
make -C ipsm -j"$CPU_COUNT" install BUILD=build PREFIX="$PREFIX"
