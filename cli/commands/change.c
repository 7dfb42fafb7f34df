// Prints what has changed.
#include "cli/cli.h"

#include <math.h>
#include <string.h>

static void show_change(const json_t *change)
{
    const json_t *whole = json_object_get(change, "whole");
    if (!json_is_object(whole))
        return;
    cli_put_text(stdout, cli_text(change, "map"));
    fputs(" from ", stdout);
    cli_put_text(stdout, cli_text(json_object_get(change, "from"), "survey"));
    fputs(" to ", stdout);
    cli_put_text(stdout, cli_text(json_object_get(change, "to"), "survey"));
    printf(": %.4g%s", cli_number(whole, "mean"), *cli_text(change, "units") ? " " : "");
    cli_put_text(stdout, cli_text(change, "units"));
    if (!isnan(cli_number(whole, "detectable")))
        printf(" (%g%% interval: %.4g to %.4g), which is %sdistinguishable from no change",
               100 * cli_number(change, "level"), cli_number(whole, "mean_lower"),
               cli_number(whole, "mean_upper"),
               json_is_true(json_object_get(whole, "distinguishable")) ? "" : "not ");
    printf(".\n  Revisited sites: %.0f.", cli_number(change, "revisited"));
    if (!isnan(cli_number(whole, "detectable")))
        printf(" A change of %.3g could have been detected.", cli_number(whole, "detectable"));
    if (!isnan(cli_number(change, "reference_mass")))
        printf(" The reference mass is %.0f t/ha of fine earth%s.",
               cli_number(change, "reference_mass"),
               strcmp(cli_text(change, "stock_basis"), "mass_of_site") == 0 ? ", on average" : "");
    putchar('\n');
}

void cli_show_changes(const json_t *report)
{
    const json_t *changes = json_object_get(report, "change");
    for (size_t i = 0; i < json_array_size(changes); i++)
        show_change(json_array_get(changes, i));
}
