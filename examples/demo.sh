#!/bin/sh
# Maps zinc in the topsoil of the Meuse flood plain.
# usage: demo.sh [IPSM [OUT_DIR]]
set -eu

data=$(dirname "$0")/../data/samples/meuse
out=${2:-meuse-maps}

"${1:-ipsm}" predict "$data/covariates" --categorical ffreq,soil \
    --samples "$data/samples.csv" --target zinc --out "$out" --overwrite
echo "The maps are in $out; open zinc.tif in QGIS or any other GIS."
