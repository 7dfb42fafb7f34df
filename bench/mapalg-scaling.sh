#!/usr/bin/env bash
# Time and peak memory under --memory 256M, for a raster and for one with ten times the cells.
# Usage: bench/mapalg-scaling.sh [SIDE]    (default 5120; needs 6 GB in $TMPDIR, and GNU time)
set -euo pipefail
shopt -s inherit_errexit
small=${1:-5120}
large=$(awk -v side="$small" 'BEGIN { printf "%d", side * sqrt(10) }')
# shellcheck source=bench/common.bash
. "$(dirname "$0")/common.bash"

for side in "$small" "$large"; do
    make_dem dem "$side"
    make_cells cells "$side"
    make_layer use "$side" byte 'floor(3 + 2.9 * sin(row(g) / 40) * sin(column(g) / 55))'
    make_layer town "$side" byte 'random(g, seed=3) < 0.02'
    sync
    while read -ra words; do
        figures=$(measure 2 "$ipsm" run "$root/examples/${words[0]}.ma" "${words[@]:1}" \
            out=out.tif --memory 256M "${plain[@]}")
        echo "${words[0]} $figures" >>figures.txt
    done <<END
hillshade dem=dem.tif
life start=cells.tif steps=16
urban_growth dem=dem.tif landuse=use.tif town=town.tif years=3 quota=$((side * side / 1000))
END
done

echo "$small x $small cells, then $large x $large, on $(nproc) cores"
awk '!($1 in seconds) { seconds[$1] = $2; peak[$1] = $3; next }
    { printf "%-13s %6.2f s -> %6.2f s (%4.1f times)   %4.0f MB -> %4.0f MB\n",
        $1, seconds[$1], $2, $2 / seconds[$1], peak[$1], $3 }' figures.txt
