#!/bin/bash
# Times `ipsm check` on made-up collections of profiles, of which a twentieth are copies: moved by up
# to 30 m, with new names and with depths in mm. In all but the first, a tenth of the profiles share
# one key. All have the same five horizons, so they share that key too.
# Usage: bench/duplicates.sh [PROFILES]
set -eu
profiles=${1:-200000}
# shellcheck source=bench/common.bash
. "$(dirname "$0")/common.bash"

# make_profiles SHARED_KEY: horizons.csv, over a square of 120 km.
make_profiles() {
    awk -v count="$profiles" -v shared="$1" 'BEGIN {
        srand(1)
        split("0 5 15 30 60 100", depths)
        print "profile,name,x,y,top,bottom,clay,ph"
        for (p = 0; p < count; p++) {
            copy = p % 20 == 19
            crowd = p % 10 == 0
            name = crowd && shared == "name" ? "unknown" : "P" p
            if (copy) {
                x += 40 * rand() - 20
                y += 40 * rand() - 20
            } else if (crowd && shared == "place") {
                x = 360000
                y = 5440000
            } else {
                x = 300100 + 119800 * rand()
                y = 5380100 + 119800 * rand()
            }
            for (h = 1; h <= 5; h++) {
                if (crowd && shared == "values")
                    values[h] = 20 + h "," 6 + h / 10
                else if (!copy)
                    values[h] = sprintf("%.1f,%.2f", 5 + 50 * rand(), 4 + 4 * rand())
                printf "%s%d,%s,%.0f,%.0f,%d,%d,%s\n", copy ? "copy" : "", p, name, x, y,
                    depths[h] * (copy ? 10 : 1), depths[h + 1] * (copy ? 10 : 1), values[h]
            }
        }
    }' >horizons.csv
}

make_dem height 4000
for shared in none place name values; do
    make_profiles $shared
    # shellcheck disable=SC2016 # the inner shell expands its own arguments
    figures=$(measure 1 sh -c '"$@" >check.json 2>log || { cat log >&2; exit 1; }' - \
        "$ipsm" check height.tif --samples horizons.csv --target clay,ph --depths 0,30 \
        --profile profile --id name --json)
    awk -v shared=$shared -v copies=$((profiles / 20)) -v found="$(grep -o '"of":' check.json | wc -l)" '{
        printf "shared key %-6s %5.1f s (%.1f s CPU, %.0f MB)   %d copies listed, %d made\n",
            shared, $1, $3, $2, found, copies }' <<<"$figures"
done
