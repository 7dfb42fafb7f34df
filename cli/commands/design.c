// Prints the estimates of a probability sample.
#include "cli/cli.h"

#include <math.h>
#include <string.h>

static void show_mean(const char *label, const json_t *mean)
{
    if (!json_is_object(mean))
        return;
    printf("  %-15s %.5g", label, cli_number(mean, "mean"));
    if (!isnan(cli_number(mean, "mean_lower")))
        printf(" (%.5g to %.5g)", cli_number(mean, "mean_lower"), cli_number(mean, "mean_upper"));
    if (!isnan(cli_number(mean, "standard_error")))
        printf(", standard error %.3g", cli_number(mean, "standard_error"));
    putchar('\n');
}

void cli_show_design(const json_t *report)
{
    const json_t *all = json_object_get(report, "design"),
                 *maps = json_object_get(json_object_get(report, "totals"), "maps");
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *own = json_array_get(all, i),
                     *stratified = json_object_get(own, "stratified");
        if (!json_is_object(stratified))
            continue;
        fputs("The mean of ", stdout);
        cli_put_text(stdout, cli_text(own, "map"));
        printf(" on %.6g ha, from %.0f sites, with its %g%% interval:\n",
               cli_number(own, "area_ha"), cli_number(stratified, "sites"),
               100 * cli_number(own, "level"));
        show_mean("stratified", stratified);
        show_mean("model-assisted", json_object_get(own, "model_assisted"));
        const char *label = cli_number(own, "area_ha") < cli_number(own, "mapped_ha")
                                ? "the whole map"
                                : "the map alone";
        for (size_t m = 0; m < json_array_size(maps); m++) {
            const json_t *map = json_array_get(maps, m), *whole = json_object_get(map, "whole");
            if (strcmp(cli_text(map, "map"), cli_text(own, "map")) == 0 &&
                !isnan(cli_number(whole, "mean")))
                show_mean(label, whole);
        }
    }
}
