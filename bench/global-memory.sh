#!/usr/bin/env bash
# Runs each Global operation with a --memory far below the size of its raster. Prints the peak
# resident memory beyond that of a run on a tiny raster, and checks that the cells are the same as
# with ample memory.
# Usage: bench/global-memory.sh [SIDE [MEGABYTES]]    (default 8192 and 64; needs GNU time)
set -euo pipefail
shopt -s inherit_errexit
side=${1:-8192} budget=${2:-64}
# shellcheck source=bench/common.bash
. "$(dirname "$0")/common.bash"

make_dem tiny 16
make_dem dem "$side"
make_layer cells "$side" byte 'random(g, seed=4) < 0.6'
idle=$(measure 1 "$ipsm" calc 'fill(x)' x=tiny.tif --out out.tif "${plain[@]}")
echo "$side x $side cells ($((side * side >> 18)) MB as floats) with --memory ${budget}M"

# try NAME RASTER ARGUMENT...: the arguments make RASTER.
try() {
    local name=$1 raster=$2 figures same=same
    shift 2
    "$ipsm" "$@" "${plain[@]}"
    mv "$raster" ample.tif
    figures=$(measure 1 "$ipsm" "$@" "${plain[@]}" --memory "${budget}M")
    "$ipsm" calc 'zonal_max(cover(a != b, isnull(a) != isnull(b)))' a=ample.tif b="$raster" \
        --quiet | grep -qx 0 || same=DIFFERENT
    awk -v name="$name" -v same="$same" '{
        printf "%-28s %4.0f MB beyond the idle %.0f MB, %6.2f s (%.2f s CPU), %s cells\n",
            name, $2 - $5, $5, $1, $3, same }' <<<"$figures $idle"
}

for expression in 'twi(dem)' 'distance(dem > 1308)' 'viewshed(dem, 310000, 5490000, 500)' \
    'best_rectangle(dem - 1000)' 'clump(cells, 8)' 'sieve(cells, 5)'; do
    try "${expression%%(*}" out.tif calc "$expression" \
        "$([[ $expression == *dem* ]] && echo dem=dem.tif || echo cells=cells.tif)" --out out.tif
done
try patches patches/labels.tif patches cells.tif --out patches
