// Prints the result of `ipsm suggest`.
#include "cli/cli.h"

enum {
    SITES_SHOWN = 20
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

void cli_show_suggest(const json_t *result, const json_t *given)
{
    show_sites(result, cli_text(given, "out"));
    show_gaps(result);
}
