#!/bin/sh
# From horizons to the carbon stock of the top 30 cm by district. Results go to maps/, beside this
# script. Run it again after an interruption, and it carries on.
set -eu
ipsm=$(realpath "$(command -v "${IPSM:-ipsm}")")
cd "$(dirname "$0")"

"$ipsm" batch country.ini --resume
cat maps/stock/regions.csv
