#!/bin/sh
# Installs from a release archive and from a clone, deletes the sources, and uses what is left.
set -eu
unset MAKEFLAGS MFLAGS MAKELEVEL BUILD CFLAGS VECTORISE ONLY

if ! git -C "$IPSM_SOURCE" rev-parse -q --verify HEAD >/dev/null 2>&1; then
    echo "[  SKIPPED ] install: not a git checkout"
    exit 0
fi
here=$(pwd)
cp -R "$IPSM_SOURCE/data/samples/meuse" "$IPSM_SOURCE/examples/predict.c" .
build="make -s -j$(nproc) CFLAGS=-O0 VECTORISE="
export LDFLAGS="${LDFLAGS:-} -s"

git clone -q "file://$IPSM_SOURCE" clone
# The same sources need not be compiled again. With the checkout's objects and file times, make
# compiles only what differs there, and a file that the clone or the archive lacks still stops it.
git -C clone ls-files -z | tar -c -C "$IPSM_SOURCE" --null -T - --ignore-failed-read --format=posix | tar -x -C clone
git -C clone update-index -q --refresh
git -C clone checkout -q .
if [ "$IPSM" = "$IPSM_SOURCE/build/ipsm" ]; then
    mkdir clone/build
    cp -pR "$IPSM_SOURCE/build/src" "$IPSM_SOURCE/build/cli" "$IPSM_SOURCE/build/bench" clone/build
fi
$build -C clone dist
mkdir archive
tar -xzf clone/build/ipsm-*.tar.gz -C archive --strip-components=1
$build -C clone install PREFIX="$here/cloned"
find archive -type f -exec touch -t 200001010000 {} +
cp -pR clone/build archive/build
$build -C archive install PREFIX=/opt/ipsm DESTDIR="$here/staged"
rm -rf clone archive
# The checkout is still there, so no text in a program may be a path into it.
if grep -lz "^$IPSM_SOURCE/" cloned/bin/* cloned/lib/libipsm.so; then
    exit 1
fi

# OpenCL shows that the kernels are inside the program.
for prefix in cloned staged/opt/ipsm; do
    "$prefix/bin/ipsm" predict meuse/covariates --categorical ffreq,soil --samples meuse/samples.csv \
        --target zinc --backend opencl-cpu --out "$prefix/maps" >summary
    grep -q "Mapped 3103 cells" summary
    test -s "$prefix/maps/zinc.tif"
    echo "[       OK ] $prefix predicts"
done

printf 'from texture import texture\nprint(texture(40, 20))\n' >loam.ma
test "$(cloned/bin/ipsm run loam.ma)" = 7
test -s staged/opt/ipsm/share/ipsm/examples/pedotransfer.ma
IPSM=cloned/bin/ipsm cloned/share/ipsm/examples/national/run.sh 2>/dev/null |
    awk -F , '/^North,stock/ && $10 > 0 { found = 1 } END { exit !found }'
echo "[       OK ] the examples are installed, and can be imported by name"

grep -q 'min\\-similarity' cloned/share/man/man1/ipsm.1
bash -ec '. cloned/share/bash-completion/completions/ipsm
    COMP_WORDS=(ipsm predict --backend opencl-g) COMP_CWORD=3
    _ipsm ipsm opencl-g --backend && [ "${COMPREPLY[*]}" = opencl-gpu ] || exit 1
    _ipsm ipsm --min-s predict && [ "${COMPREPLY[*]}" = --min-similarity ]'
echo "[       OK ] the man page and the completion know the options"

export PKG_CONFIG_PATH="$here/cloned/lib/pkgconfig"
# shellcheck disable=SC2046 # a list of flags
cc -std=c99 -Wall -Werror predict.c $(pkg-config --cflags --libs ipsm) -o predict
./predict meuse/covariates ffreq,soil meuse/samples.csv zinc library-maps
test -s library-maps/zinc_uncertainty.tif
if nm -D --defined-only cloned/lib/libipsm.so | grep -E ' T (ma|tile)_'; then
    exit 1
fi
echo "[       OK ] the library serves the example, and exports only its header"
