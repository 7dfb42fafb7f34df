#!/usr/bin/env bash
# How the CPU time and the memory of commands grow with the samples, or with the covariates.
# usage: bench/growth.sh samples|covariates [COMMAND...]      SIZES sets other numbers than the usual ones
set -euo pipefail
# shellcheck source=bench/common.bash
. "$(dirname "$0")/common.bash"
case ${1:-} in
samples) sizes=${SIZES:-5000 50000 500000} side=800 ;;
covariates) sizes=${SIZES:-100 1000} side=128 ;;
*) sed -n 's/^# usage/usage/p' "$root/bench/growth.sh" >&2 && exit 2 ;;
esac
varied=$1 commands=("${@:2}")
[ $# -gt 1 ] || commands=(check extract stats predict regions validate suggest trace)

# make_job SAMPLES COVARIATES: each sample has a cell of its own, and a value that follows two layers.
make_job() {
    rm -rf layers && mkdir layers
    make_layer zones "$side" int16 "floor(row(g) * 50 / $side) * 50 + floor(column(g) * 50 / $side) + 1"
    cat >layers.ma <<SCRIPT
g = read("grid.tif")
for k in range($2):
    write(sin(row(g) / (9 + k)) + cos(column(g) / (7 + k)) + random(g, seed=k), "layers/c" + str(k) + ".tif")
SCRIPT
    "$ipsm" run layers.ma "${plain[@]}"
    shuf -n "$1" -i "0-$((side * side - 1))" --random-source=<(yes) | awk -v side="$side" '
        BEGIN { print "x,y,v" }
        { row = int($1 / side); column = $1 % side
          printf "%d,%d,%.3f\n", 300015 + 30 * column, 5499985 - 30 * row,
              10 + (sin(row / 9) + cos(column / 7))^2 + sin(row / 10) + rand() }' >samples.csv
}

for size in $sizes; do
    if [ "$varied" = samples ]; then make_job "$size" 12; else make_job 3000 "$size"; fi
    for command in "${commands[@]}"; do
        job=(layers --samples samples.csv --target v)
        case $command in
        check) job=(check "${job[@]}") ;;
        stats) job=(stats layers --out out) ;;
        regions) job=(predict "${job[@]}" --regions zones.tif --out out) ;;
        validate) job=(validate "${job[@]}" --folds knndm --out out) ;;
        suggest) job=(suggest "${job[@]}" --count 20 --out out.csv) ;;
        trace) job=(trace "${job[@]}" --at "301000,5499000") ;;
        *) job=("$command" "${job[@]}" --out out) ;;
        esac
        rm -rf out out.csv
        measure 1 "$ipsm" "${job[@]}" --quiet |
            awk -v job="$size $varied, $command" '{ printf "%-32s %7.1f s of CPU %6d MB\n", job, $3, $2 }'
    done
done
