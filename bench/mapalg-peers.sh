#!/usr/bin/env bash
# Times three example scripts beside gdal_calc.py, gdaldem and r.mapcalc, as whole processes.
# Usage: bench/mapalg-peers.sh [SIDE]    (default 8192; needs 2 GB in $TMPDIR, and GNU time)
set -euo pipefail
shopt -s inherit_errexit
side=${1:-8192}
# shellcheck source=bench/common.bash
. "$(dirname "$0")/common.bash"

# compare SCRIPT PEER PEER_FIGURES TARGET BINDING...
compare() {
    local own
    own=$(measure 5 "$ipsm" run "$root/examples/$1.ma" "${@:5}" out=out.tif "${plain[@]}")
    verdict "$1" "$own" "$2" "$3" "$4"
}

make_dem a "$side"
seed=2
for name in b c d; do
    make_layer "$name" "$side" float32 "100 * random(g, seed=$((++seed)))"
done
make_cells cells "$side"
sync
echo "$side x $side cells on $(nproc) cores"

peer=$(measure 3 gdal_calc.py --quiet -A a.tif -B b.tif -C c.tif -D d.tif --co TILED=YES \
    --calc '0.4 * A + 0.1 * B + 0.3 * C + 0.2 * D' --outfile out.tif)
compare weighted_sum gdal_calc.py "$peer" 4 a=a.tif b=b.tif c=c.tif d=d.tif

peer=$(measure 3 gdaldem hillshade -q -co TILED=YES a.tif out.tif)
compare hillshade gdaldem "$peer" 2 dem=a.tif

# One step, on a raster that GRASS has already imported, stands for each of the 16.
grass_import cells
around='x[-1,-1] + x[-1,0] + x[-1,1] + x[0,-1] + x[0,1] + x[1,-1] + x[1,0] + x[1,1]'
peer=$(measure_grass r.mapcalc --quiet \
    expression="next = eval(n = ${around//x/cells}, n == 3 || (n == 2 && cells))")
compare life r.mapcalc "$(awk '{ print 16 * $1, $2, 16 * $3, $4 }' <<<"$peer")" 40 \
    start=cells.tif steps=16
