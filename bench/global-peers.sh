#!/usr/bin/env bash
# Times the Global operations beside gdal_proximity, r.clump, gdal_viewshed and r.watershed, as
# whole processes. GRASS works on maps that it has already imported.
# Usage: bench/global-peers.sh [SIDE]    (default 8192; needs 3 GB in $TMPDIR, and GNU time)
set -euo pipefail
shopt -s inherit_errexit
side=${1:-8192}
# shellcheck source=bench/common.bash
. "$(dirname "$0")/common.bash"

calc() {
    measure 3 "$ipsm" calc "$@" --out out.tif "${plain[@]}"
}

make_dem dem "$side"
make_layer sources "$side" byte 'random(g, seed=3) < 0.001'
make_layer cells "$side" byte 'random(g, seed=4) < 0.6'
grass_import dem cells
sync
echo "$side x $side cells on $(nproc) cores"

own=$(calc 'distance(x)' x=sources.tif)
peer=$(measure 1 gdal_proximity.py -q sources.tif out.tif -distunits GEO -ot Float32)
verdict distance "$own" gdal_proximity "$peer" 2

labelling=$(calc 'clump(x)' x=cells.tif)
peer=$(measure_grass r.clump --quiet input=cells output=clumps)
verdict clump "$labelling" r.clump "$peer" 2

x=$((300015 + 30 * (side / 2))) y=$((5499985 - 30 * (side / 2)))
own=$(calc "viewshed(dem, $x, $y, 500)" dem=dem.tif --type byte)
peer=$(measure 3 gdal_viewshed -q -ox "$x" -oy "$y" -oz 500 dem.tif out.tif)
verdict viewshed "$own" gdal_viewshed "$peer" 1

# -s is the same single flow direction, and the faster of r.watershed's two methods.
own=$(calc 'twi(dem)' dem=dem.tif)
peer=$(measure_grass r.watershed --quiet -s elevation=dem tci=wetness)
verdict twi "$own" r.watershed "$peer" 3

# What the radii cost, their column in the table included, against labelling with no table at all.
with=$(measure 5 "$ipsm" patches cells.tif --out patches "${plain[@]}")
without=$(measure 5 "$ipsm" patches cells.tif --out patches --no-radius "${plain[@]}")
awk '{
    printf "patches       %.3f s (%.2f s CPU), without radii %.3f s (%.2f s CPU)\n", $1, $3, $4, $6
    printf "radii add %.2f of the time of clump (%.2f by CPU; target below 0.5)\n",
        ($1 - $4) / $7, ($3 - $6) / $9 }' <<<"$with $without $labelling"
