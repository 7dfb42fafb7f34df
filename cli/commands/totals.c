// ipsm totals
#include "cli/cli.h"
#include "ipsm/regions/regions.h"

static const ipsm_option_group options = {
    "Totals", (const ipsm_option[]){
                  IPSM_REGION_OPTIONS,
                  {"out", IPSM_PATH, "FILE", "the table, as CSV"},
                  {"overwrite", IPSM_FLAG, NULL, "replace it if it exists"},
                  {0},
              }};

const cli_command cli_totals = {
    .name = "totals",
    .order = 52,
    .summary = "sum maps up by region",
    .arguments = "RASTER... --regions FILE --out FILE.csv",
    .description =
        "Writes each region's area in hectares, its mean, SD, least and greatest value,\n"
        "and its total: the sum of value times hectares, so that t/ha gives t.",
    .example = "ipsm totals stock.tif --regions districts.gpkg --region-field name --out stock.csv",
    .options = (const ipsm_option_group *const[]){&options, &ipsm_resource_options, NULL},
    .run = ipsm_totals,
};
