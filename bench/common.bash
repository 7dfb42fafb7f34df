# shellcheck shell=bash
# What the benchmarks beside other tools share: a scratch folder, made-up inputs, a stopwatch and GRASS.
# Sourcing it enters the scratch folder, which goes when the script ends.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
ipsm=$(realpath "${IPSM:-$root/build/ipsm}")
work=$(mktemp -d "${TMPDIR:-/var/tmp}/ipsm-bench-XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
plain=(--co COMPRESS=NONE --overwrite --quiet)

# make_layer NAME SIDE TYPE EXPRESSION: NAME.tif, tiled, without compression. `g` is its grid.
make_layer() {
    gdal_create -q -outsize "$2" "$2" -ot Byte -a_srs EPSG:32632 -co TILED=YES -co SPARSE_OK=YES \
        -a_ullr 300000 5500000 $((300000 + 30 * $2)) $((5500000 - 30 * $2)) grid.tif
    "$ipsm" calc "$4" g=grid.tif --type "$3" --out "$1.tif" "${plain[@]}"
}

# make_dem NAME SIDE
make_dem() {
    make_layer "$1" "$2" float32 \
        '900 + 400 * sin(row(g) / 90) * cos(column(g) / 70) + 9 * random(g, seed=1)'
}

# make_cells NAME SIDE: scattered ones among zeros.
make_cells() {
    make_layer "$1" "$2" byte 'random(g, seed=2) < 0.35'
}

# measure RUNS COMMAND...: prints the seconds, peak megabytes and CPU seconds of the fastest run.
# Name the output out.tif, so that no run pays for deleting that of the one before.
measure() {
    local runs=$1 start
    shift
    : >runs.txt
    while ((runs-- > 0)); do
        rm -f out.tif
        start=$(date +%s%N)
        /usr/bin/time -f '%M %U %S' -o usage.txt "$@" >/dev/null || return
        echo "$(($(date +%s%N) - start)) $(<usage.txt)" >>runs.txt
    done
    sort -n runs.txt | awk 'NR == 1 { print $1 / 1e9, $2 / 1024, $3 + $4 }'
}

# grass_import NAME...: a fresh GRASS location that holds each NAME.tif as the map NAME.
grass_import() {
    rm -rf location
    grass -c "$1.tif" -e location >grass.log 2>&1 || { cat grass.log >&2 && return 1; }
    local name
    for name; do
        in_grass r.in.gdal --quiet input="$name.tif" output="$name"
    done
}

# in_grass COMMAND...
in_grass() {
    grass location/PERMANENT --exec "$@" >grass.log 2>&1 || { cat grass.log >&2 && return 1; }
}

# measure_grass MODULE ARGUMENT...: as `measure 1`, without the start of GRASS itself. The module is
# stopped after PATIENCE (300) seconds, because r.clump needs far longer for millions of patches.
# A fourth figure is 1 if it was.
measure_grass() {
    local timed_out=124
    in_grass sh -c "\"\$@\" || [ \$? = $timed_out ]" - \
        /usr/bin/time -q -f '%e %M %U %S %x' -o usage.txt timeout "${PATIENCE:-300}" "$@" || return
    awk '{ print $1, $2 / 1024, $3 + $4, $5 != 0 }' usage.txt
}

# verdict NAME OURS PEER THEIRS TARGET: one line, from two results of `measure`.
verdict() {
    awk -v name="$1" -v peer="$3" -v target="$5" '{
        printf "%-13s ipsm %6.3f s (%.2f s CPU)   %-12s %7.3f s (%.2f s CPU)", name, $1, $3, peer, $4, $6
        printf "   %5.1f times faster (target %s)", $4 / $1, target
        print ($7 ? ", or more: the peer was stopped" : "") }' <<<"$2 $4"
}
