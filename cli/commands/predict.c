// Prints the result of `ipsm predict`.
#include "base/platform/files.h"
#include "cli/cli.h"

enum {
    MOST_NAMED = 8
};

static void show_map(const json_t *map, double area)
{
    fputs("  ", stdout);
    cli_put_text(stdout, json_string_value(json_object_get(map, "path")));
    const json_t *class = json_object_get(map, "class");
    if (class) {
        fputs(" (", stdout);
        cli_put_text(stdout, cli_text(class, "label"));
        putchar(')');
    }
    const json_t *classes = json_object_get(map, "classes");
    double blank = area - cli_number(map, "cells");
    if (classes)
        printf(": %zu classes", json_array_size(classes));
    else if (blank < area)
        printf(": mean %.4g, from %.4g to %.4g", cli_number(map, "mean"), cli_number(map, "min"),
               cli_number(map, "max"));
    if (blank > 0)
        printf("; %.0f cells (%.3g%%) without a prediction", blank, 100 * blank / area);
    putchar('\n');
}

static void show_file(const char *before, const char *folder, const char *name, const char *after)
{
    fputs(before, stdout);
    cli_put_text(stdout, name ? tile_path_in(folder, name) : folder);
    puts(after);
}

static void show_shard(const json_t *report, const char *folder)
{
    printf("Shard %.0f/%.0f has %.0f of the %.0f bands of rows. ", cli_number(report, "shard"),
           cli_number(report, "shards"), cli_number(report, "bands"),
           cli_number(report, "all_bands"));
    show_file("When all shards are done: ipsm merge ", folder, NULL, "");
}

static void show_removed(const json_t *names)
{
    size_t count = json_array_size(names);
    for (size_t i = 0; i < TILE_MIN(count, MOST_NAMED); i++) {
        fputs(i ? ", " : "Removed, as left by an earlier run: ", stdout);
        cli_put_text(stdout, json_string_value(json_array_get(names, i)));
    }
    if (count > MOST_NAMED)
        printf(" and %zu more", count - MOST_NAMED);
    if (count > 0)
        puts(".");
}

static void show_advice(const json_t *report, const json_t *settings)
{
    double gaps = cli_number(report, "area_cells") - cli_number(report, "mapped_cells");
    if (gaps > 0)
        printf("%.0f cells inside the mask are blank for lack of %s.\n", gaps,
               json_is_true(json_object_get(settings, "fill-gaps"))
                   ? "every covariate"
                   : "a covariate; --fill-gaps predicts them from the others");
}

void cli_show_predict(const json_t *report, const json_t *given)
{
    (void)given;
    if (json_object_get(report, "section")) {
        putchar('[');
        cli_put_text(stdout, cli_text(report, "section"));
        fputs("] ", stdout);
    }
    const json_t *settings = json_object_get(report, "settings");
    const char *folder = json_string_value(json_object_get(settings, "out"));
    const char *skipped = json_string_value(json_object_get(report, "skipped"));
    if (skipped) {
        show_file("Skipped ", skipped, NULL, ": it is finished.");
        return;
    }
    if (json_object_get(report, "points")) {
        printf("Predicted %.0f of %.0f points: ", cli_number(report, "predicted"),
               cli_number(report, "points"));
        show_file("", folder, "points.csv", "");
        return;
    }
    if (json_object_get(report, "shard")) {
        show_shard(report, folder);
        return;
    }
    const json_t *samples = json_object_get(report, "samples"),
                 *maps = json_object_get(report, "maps");
    const json_t *statistics = json_object_get(report, "statistics");
    double area = cli_number(report, "area_cells");
    printf("Mapped %.0f cells from %zu covariates and %.0f of %.0f samples in %.2f s on %s.\n",
           cli_number(report, "mapped_cells"),
           json_array_size(json_object_get(statistics, "layers")), cli_number(samples, "used"),
           cli_number(samples, "rows"), cli_number(json_object_get(report, "seconds"), "total"),
           json_string_value(json_object_get(report, "backend")));
    for (size_t i = 0; i < json_array_size(maps); i++)
        show_map(json_array_get(maps, i), area);
    const json_t *saved = json_object_get(json_object_get(report, "realisations"), "files");
    for (size_t i = 0; i < json_array_size(saved); i++)
        show_file("  ", json_string_value(json_object_get(json_array_get(saved, i), "path")), NULL,
                  ": a band for each realisation");
    if (json_object_get(json_object_get(report, "checksums"), "regions.csv"))
        show_file("  ", folder, "regions.csv", ": means and totals by region");
    cli_show_changes(report);
    cli_show_design(report);
    show_removed(json_object_get(report, "removed"));
    show_advice(report, settings);
    show_file("Open ", folder, "report.html", " to see the maps.");
}
