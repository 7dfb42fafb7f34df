#!/usr/bin/env bash
# Times variants of `ipsm predict` as whole processes that take turns, and prints their medians.
# usage: bench/predict.sh WORKLOAD VARIANT...
#
# WORKLOAD holds covariates/ and samples_N.csv with the target som, as `ipsm bench --workload` keeps
# them. A variant is one argument: N, then any NAME=VALUE for the environment, then options.
#     bench/predict.sh kept/90m '282 --categorical geology' '5000 IPSM_CPU=avx2 --backend openmp'
# RUNS (5) sets the turns. FLOOR may name a program that takes rasters and prints the seconds that
# decoding them took; it then takes turns too.
set -euo pipefail
workload=$(realpath "${1:?usage: bench/predict.sh WORKLOAD VARIANT...}")
variants=("${@:2}")
# shellcheck source=bench/common.bash
. "$(dirname "$0")/common.bash"

median() {
    cut -d ' ' -f "$2" "$1" | sort -g | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

reported() {
    sed -n "s/^ *\"$1\": \"\{0,1\}\([^\",]*\).*/\1/p" maps/report.json | tail -n 1
}

# Prints the seconds of the process and of its kernels, and the back end.
run() {
    local samples=$1 environment=() start
    shift
    while [[ ${1:-} == [A-Z]*=* ]]; do
        environment+=("$1")
        shift
    done
    rm -rf maps
    start=$(date +%s%N)
    env "${environment[@]}" "$ipsm" predict "$workload/covariates" --target som --out maps --quiet \
        --samples "$workload/samples_$samples.csv" "$@" >log 2>&1 || { cat log >&2 && return 1; }
    echo "$(($(date +%s%N) - start))e-9 $(reported compute) $(reported backend)"
}

for ((turn = 0; turn < ${RUNS:-5}; turn++)); do
    [ -z "${FLOOR:-}" ] || "$FLOOR" "$workload"/covariates/*.tif >>floor
    for i in "${!variants[@]}"; do
        read -ra words <<<"${variants[i]}"
        run "${words[@]}" >>"times$i"
    done
done

floor=0
[ -z "${FLOOR:-}" ] || floor=$(median floor 1)
[ "$floor" = 0 ] || echo "decode floor: $floor s"
printf '%9s %7s %10s  %-11s %s\n' process floors compute 'back end' variant
for i in "${!variants[@]}"; do
    seconds=$(median "times$i" 1)
    ratio=$(awk -v ours="$seconds" -v floor="$floor" 'BEGIN { if (floor) printf "%.2f", ours / floor }')
    printf '%7.2f s %7s %8.4f s  %-11s %s\n' "$seconds" "$ratio" "$(median "times$i" 2)" \
        "$(median "times$i" 3)" "${variants[i]}"
done
