#!/usr/bin/env bash
# Scripts on several ranks or devices: their time, and their cells against those of one process.
# Usage: bench/sharing.sh ranks [SIDE [STEPS]]   life on one and two ranks (default 8192, 64)
#        bench/sharing.sh devices [SIDE]         three examples on `hybrid` (default 4096)
# Exits with 1 if cells differ or a device fails. RUNS (3) is the number of runs of each.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=bench/common.bash
. "$(dirname "$0")/common.bash"
examples=$root/examples

# seconds COMMAND...: of the fastest run. Its warnings go into warnings.txt.
seconds() {
    for _ in $(seq "${RUNS:-3}"); do
        rm -rf out
        start=$(date +%s%N)
        "$@" "${plain[@]}" >/dev/null 2>warnings.txt || { cat warnings.txt >&2 && return 1; }
        echo $(($(date +%s%N) - start))
    done | sort -n | awk 'NR == 1 { printf "%.2f", $1 / 1e9 }'
}

# The greatest difference between the rasters in one/ and out/. A null in only one counts as 1e9.
difference() {
    local file
    for file in one/*.tif; do
        "$ipsm" calc 'zonal_max(cover(abs(a - b), 1e9 * (isnull(a) != isnull(b))))' \
            a="$file" b="out/${file#one/}" --backend openmp --quiet
    done | sort -g | tail -n 1
}

ranks() {
    local side=${1:-8192} steps=${2:-64} alone one two
    local life=(run "$examples/life.ma" start=cells.tif steps="$steps" out=out/life.tif --threads 1)
    local mpi=(mpirun --allow-run-as-root --bind-to none --mca plm isolated --mca pml ob1
        --mca btl "self,vader" --mca oob_tcp_if_include lo)
    make_cells cells "$side"
    alone=$(seconds "$ipsm" "${life[@]}")
    mv out one
    one=$(seconds "${mpi[@]}" -n 1 "$ipsm-mpi" "${life[@]}")
    two=$(seconds "${mpi[@]}" -n 2 "$ipsm-mpi" "${life[@]}")
    echo "life, $side x $side cells, $steps steps, one thread in each process"
    awk -v alone="$alone" -v one="$one" -v two="$two" 'BEGIN {
        printf "ipsm %.2f s, one rank %.2f s, two ranks %.2f s\n", alone, one, two
        printf "two ranks are %.2f times as fast as one (target 1.5), and %.2f times as fast as ipsm\n",
            one / two, alone / two }'
    [ "$(difference)" = 0 ] || { echo "the cells differ" >&2 && return 1; }
    echo "the cells are the same"
}

# on_devices NAME TOLERANCE ARGUMENT...
on_devices() {
    local script=(run "$examples/$1.ma" "${@:3}") alone shared apart
    rm -rf one
    alone=$(seconds "$ipsm" "${script[@]}" --backend openmp)
    mv out one
    shared=$(IPSM_ALWAYS_SHARE=1 seconds "$ipsm" "${script[@]}" --backend hybrid)
    apart=$(difference)
    printf '%-14s openmp %6s s   hybrid %6s s   greatest difference %s\n' "$1" "$alone" "$shared" "$apart"
    # A device that fails gives a warning.
    [ ! -s warnings.txt ] || { cat warnings.txt >&2 && return 1; }
    awk -v apart="$apart" -v most="$2" 'BEGIN { exit !(apart <= most) }'
}

devices() {
    "$ipsm" devices
    make_cells cells "${1:-4096}"
    make_dem dem "${1:-4096}"
    on_devices life 0 start=cells.tif steps=64 out=out/life.tif
    on_devices shallow_water 1e-3 bed=dem.tif level=1350 drop=2 steps=20 out=out/surface.tif
    on_devices covariates 1e-4 dem=dem.tif out=out
}

case ${1:-} in
ranks | devices) "$@" ;;
*) echo "usage: bench/sharing.sh ranks|devices [SIDE [STEPS]]" >&2 && exit 2 ;;
esac
