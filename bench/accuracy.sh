#!/bin/sh
# Prints the accuracy figures of docs/tuning.md.
# Usage: bench/accuracy.sh DATA [given|spatial|peers|checks]...
# DATA holds meuse, eberg and hunter, each with covariates/ and cv_TARGET.csv (x, y, fold, TARGET).
# `peers` scores a forest and kriging on the spatial folds, and needs R with ranger and gstat.
# `checks` shuffles the targets, and adds layers of noise. Both need GDAL's programs.
set -eu
data=${1:?usage: bench/accuracy.sh DATA [given|spatial|peers|checks]...}
shift
[ $# -gt 0 ] || set -- given spatial checks
bench=$(dirname "$0")
ipsm=${IPSM:-$bench/../build/ipsm}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
rows=$scratch/out/validation.csv

# Calls its arguments for each target, with $site, $target, $kind, $layers and $samples set.
each_target() {
    for case in meuse:log_zinc meuse:om eberg:sand hunter:ph eberg:soiltype; do
        site=${case%:*} target=${case#*:} kind=property
        samples=$data/$site/cv_$target.csv
        [ "$target" = soiltype ] && kind=class
        case $site in
        meuse) layers=ffreq,soil ;;
        eberg) layers=PRMGEO6,LNCCOR6 ;;
        *) layers= ;;
        esac
        printf '%s %s\n' "$site/$target" "$("$@")"
    done
}

validate() {
    [ "$kind" = class ] && set -- "$@" --classes
    "$ipsm" validate "$data/$site/covariates" ${layers:+--categorical "$layers"} \
        --samples "$samples" --target "$target" --out "$scratch/out" --overwrite --quiet "$@" \
        >"$scratch/log" 2>&1 || { cat "$scratch/log" >&2; exit 1; }
}

# R2 or accuracy, and any interval's coverage and width in SDs. A row without a prediction gets
# the mean or the commonest class of the other folds.
score() {
    awk -F, -v kind="$kind" 'FNR == 1 { next }
        NR == FNR { n++; sum += $5; squares += $5 * $5; size[$4]++; total[$4] += $5
                    votes[$5]++; own[$4, $5]++; next }
        $6 == "" && kind == "class" { lead = 0
            for (c in votes) if (votes[c] - own[$4, c] > lead) { lead = votes[c] - own[$4, c]; $6 = c } }
        $6 == "" { $6 = (sum - total[$4]) / (n - size[$4]) }
        { hits += $5 == $6; errors += ($6 - $5) ^ 2 }
        $7 != "" { held += $7 <= $5 && $5 <= $8; width += $8 - $7 }
        END { spread = squares - sum * sum / n
              printf "%f ", kind == "class" ? hits / n : 1 - errors / spread
              if (width) printf "%f %f", held / n, width / n / sqrt(spread / (n - 1)) }' "$rows" "$rows"
}

plain_and_tuned() {
    validate "$@"
    score
    [ "$kind" = class ] || set -- "$@" --interval 0.9
    validate --tune "$@"
    score
}

peers() {
    validate --folds spatial
    cut -d, -f2-5 "$rows" >"$scratch/table"
    for layer in "$data/$site"/covariates/*.tif; do
        {
            basename "$layer" .tif
            awk -F, 'NR > 1 { print $2, $3 }' "$rows" | gdallocationinfo -valonly -geoloc "$layer"
        } | paste -d, "$scratch/table" - >"$scratch/wider"
        mv "$scratch/wider" "$scratch/table"
    done
    Rscript "$bench/peers.R" "$scratch/table" "$layers" "$kind"
}

checks() {
    [ "$kind" = class ] && return
    validate --tune --fold-column fold "$scratch/noise/$site"
    score
    awk -F, -v OFS=, 'NR == FNR { value[NR] = $4; n = NR; next }
        FNR == 1 { srand(1); print; next }
        { pick = FNR + int(rand() * (n - FNR + 1)); $4 = value[pick]; value[pick] = value[FNR]; print }' \
        "$samples" "$samples" >"$scratch/shuffled.csv"
    samples=$scratch/shuffled.csv
    validate --tune --fold-column fold
    score
}

make_noise() {
    for site in meuse eberg hunter; do
        mkdir -p "$scratch/noise/$site"
        set -- "$data/$site"/covariates/*.tif
        for seed in $(seq 20); do
            "$ipsm" calc "random(a, seed=$seed)" "a=$1" --quiet --overwrite \
                --out "$scratch/noise/$site/noise$seed.tif"
        done
    done
}

# The mean is that of the four properties.
table() {
    echo "$1"
    shift
    each_target "$@" | awk 'function show(  i) {
            printf "%-16s", $1; for (i = 2; i <= NF; i++) printf " %9.3f", $i; print "" }
        NF > 1 { show() }
        NR <= 4 { for (i = 2; i <= NF; i++) sums[i] += $i / 4 }
        NR == 4 { $1 = "mean"; for (i = 2; i <= NF; i++) $i = sums[i]; show() }'
    echo
}

for part; do
    case $part in
    given) table "given folds          plain     tuned  coverage     width" plain_and_tuned --fold-column fold ;;
    spatial) table "spatial folds        plain     tuned  coverage     width" plain_and_tuned --folds spatial ;;
    peers) table "spatial folds       forest  with x,y   kriging  coverage     width" peers ;;
    checks) make_noise && table "tuned            20 noises  shuffled" checks ;;
    *) echo "no part is called $part" >&2 && exit 2 ;;
    esac
done
