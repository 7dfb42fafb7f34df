// Prints the result of `ipsm suggest`.
#include "cli/cli.h"
#include <math.h>

enum {
    SITES_SHOWN = 20,
    STRATA_SHOWN = 20
};

static void show_sites(const json_t *report, const char *path)
{
    const json_t *sites = json_object_get(report, "sites"), *rmse = json_object_get(report, "rmse"),
                 *mean = json_object_get(report, "mean_uncertainty");
    size_t count = json_array_size(sites);
    printf("%zu site%s ", count, count == 1 ? " lowers" : "s lower");
    if (rmse)
        printf("the expected RMSE from %.4g to %.4g: ", cli_number(rmse, "before"),
               cli_number(rmse, "after"));
    else
        printf("the mean uncertainty from %.4f to %.4f: ", cli_number(mean, "before"),
               cli_number(mean, "after"));
    cli_put_text(stdout, path);
    const char *effect = rmse ? "gain" : "fall";
    printf("\n%6s %14s %14s %12s %9s\n", "rank", "x", "y", "uncertainty", effect);
    for (size_t i = 0; i < TILE_MIN(count, SITES_SHOWN); i++) {
        const json_t *site = json_array_get(sites, i);
        printf("%6zu %14.10g %14.10g %12.3f ", i + 1, cli_number(site, "x"), cli_number(site, "y"),
               cli_number(site, "uncertainty"));
        printf(rmse ? "%9.3g\n" : "%9.5f\n", cli_number(site, effect));
    }
    if (count > SITES_SHOWN)
        printf("   and %zu more\n", count - SITES_SHOWN);
    if (!rmse && cli_number(report, "subset") < cli_number(report, "cells"))
        printf("Each site's part in the fall is estimated from %.0f of %.0f cells.\n",
               cli_number(report, "subset"), cli_number(report, "cells"));
}

static void show_gaps(const json_t *report)
{
    const json_t *poor = json_object_get(report, "poor"),
                 *patches = json_object_get(report, "patches"),
                 *campaign = json_object_get(report, "campaign");
    if (!poor)
        return;
    printf("\nWithout them, %.3g%% of the area is poorly covered (uncertainty above %.3g).\n",
           100 * cli_number(poor, "cells") / cli_number(report, "cells"),
           cli_number(poor, "threshold"));
    if (json_array_size(patches) > 0)
        printf("%6s %14s %14s %12s %9s\n", "patch", "x", "y", "cells", "share");
    for (size_t i = 0; i < json_array_size(patches); i++) {
        const json_t *patch = json_array_get(patches, i);
        printf("%6zu %14.8g %14.8g %12.0f %8.2f%%\n", i + 1, cli_number(patch, "x"),
               cli_number(patch, "y"), cli_number(patch, "cells"),
               100 * cli_number(patch, "share"));
    }
    if (json_is_object(campaign))
        printf("One field campaign would gain most in x %.8g to %.8g, y %.8g to %.8g.\n",
               cli_number(campaign, "west"), cli_number(campaign, "east"),
               cli_number(campaign, "south"), cli_number(campaign, "north"));
}

static void show_strata(const json_t *report)
{
    const json_t *strata = json_object_get(report, "strata");
    size_t count = json_array_size(strata);
    bool expected = json_object_get(report, "expected");
    printf("  %-20s %12s %7s%s\n", "stratum", "hectares", "sites",
           expected ? "       mean         SD" : "");
    for (size_t i = 0; i < TILE_MIN(count, STRATA_SHOWN); i++) {
        const json_t *stratum = json_array_get(strata, i);
        fputs("  ", stdout);
        cli_put_padded(cli_text(stratum, "stratum"), 20);
        printf(" %12.6g %7.0f", cli_number(stratum, "area_ha"), cli_number(stratum, "sites"));
        if (expected)
            printf(" %10.4g %10.4g", cli_number(stratum, "mean"), cli_number(stratum, "sd"));
        putchar('\n');
    }
    if (count > STRATA_SHOWN)
        printf("  and %zu more\n", count - STRATA_SHOWN);
}

static void show_expected(const json_t *expected, const json_t *settings)
{
    static const struct {
        const char *key, *label, *option;
    } aims[] = {{"stratified", "margin of the stratified mean", "precision"},
                {"model_assisted", "margin of the model-assisted mean", "precision"},
                {"change_at_new_sites", "detectable change, at new sites", "detect"},
                {"change_at_same_sites", "an even change, at the same sites", "detect"}};
    fputs("\nWhat the model expects for ", stdout);
    cli_put_text(stdout, cli_text(expected, "target"));
    printf(", with %g%% confidence and %g%% power:\n", 100 * cli_number(expected, "level"),
           100 * cli_number(expected, "power"));
    for (size_t i = 0; i < TILE_COUNT(aims); i++) {
        double margin = cli_number(json_object_get(expected, "margins"), aims[i].key),
               needed = cli_number(json_object_get(expected, "sites_needed"), aims[i].key);
        if (isnan(margin))
            continue;
        printf("  %-34s %9.3g", aims[i].label, margin);
        if (!isnan(needed))
            printf("   %g needs %.0f sites", cli_number(settings, aims[i].option), needed);
        putchar('\n');
    }
}

static void show_drawn_sample(const json_t *report, const char *path)
{
    double spares = cli_number(report, "spares");
    printf("Drew %.0f sites", cli_number(report, "count"));
    if (spares > 0)
        printf(" and %.0f spare ones", spares);
    printf(" for %.6g ha with the seed %.0f: ", cli_number(report, "area_ha"),
           cli_number(report, "seed"));
    cli_put_text(stdout, path);
    putchar('\n');
    show_strata(report);
    if (cli_number(report, "parts") > (double)json_array_size(json_object_get(report, "strata")))
        printf("To spread the sites, the strata are cut into %.0f parts with two or three sites "
               "each.\n",
               cli_number(report, "parts"));
    if (json_object_get(report, "expected"))
        show_expected(json_object_get(report, "expected"), json_object_get(report, "settings"));
    if (spares == 0)
        puts(
            "\nWith --spares N, the same command lists the same sites, and spare ones after them.");
    puts("Add your results to this table, and give `ipsm predict` --stratum stratum "
         "--design-weight weight.");
}

void cli_show_suggest(const json_t *result, const json_t *given)
{
    if (json_object_get(result, "strata")) {
        show_drawn_sample(result, cli_text(given, "out"));
        return;
    }
    show_sites(result, cli_text(given, "out"));
    show_gaps(result);
}
