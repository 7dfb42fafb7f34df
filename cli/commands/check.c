// ipsm check
#include "ipsm/check/check.h"
#include "cli/cli.h"
#include "ipsm/job/json.h"

#include <string.h>

enum {
    WIDEST_NAME = 32
};

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool is_set(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

// In characters, not bytes.
static int length_of(const char *text)
{
    int length = 0;
    for (; *text; text++)
        length += (*text & 0xC0) != 0x80;
    return length;
}

static void put_name(const char *name, int width)
{
    cli_put_text(stdout, name);
    printf("%*s", TILE_MAX(width - length_of(name), 0), "");
}

// Class codes are shown whole.
static int digits_for(const json_t *layer)
{
    return is_set(layer, "categorical") || is_set(layer, "looks_categorical") ? 16 : 7;
}

static void show_layer(const json_t *layer, int width)
{
    put_name(text_of(layer, "name"), width);
    printf("  %-7s  %-15s %6.1f%% %10.0f ", text_of(layer, "type"), text_of(layer, "placement"),
           100 * ipsm_json_get(layer, "valid_share"), ipsm_json_get(layer, "removes"));
    double min = ipsm_json_get(layer, "min"), max = ipsm_json_get(layer, "max");
    if (ipsm_json_get(layer, "valid_cells") == 0)
        printf("%13s %13s  empty\n", "", "");
    else
        printf("%13.*g %13.*g%s\n", digits_for(layer), min, digits_for(layer), max,
               min == max                           ? "  constant"
               : is_set(layer, "categorical")       ? "  categorical"
               : is_set(layer, "looks_categorical") ? "  looks categorical"
                                                    : "");
}

static void show_layers(const json_t *report)
{
    const json_t *grid = json_object_get(report, "grid"),
                 *layers = json_object_get(report, "layers");
    double columns = ipsm_json_get(grid, "width"), rows = ipsm_json_get(grid, "height");
    printf("Grid: %.0f x %.0f cells of %g x %g, ", columns, rows, ipsm_json_get(grid, "cell_width"),
           ipsm_json_get(grid, "cell_height"));
    cli_put_text(stdout, text_of(grid, "crs")[0] ? text_of(grid, "crs") : "no CRS");
    double cells = ipsm_json_get(report, "cells");
    printf("\nMapping area: %.0f cells, %.1f%% of the grid", cells, 100 * cells / columns / rows);
    if (json_object_get(report, "mask_removes"))
        printf("; the mask removes %.0f", ipsm_json_get(report, "mask_removes"));
    int width = (int)strlen("layer");
    for (size_t i = 0; i < json_array_size(layers); i++)
        width = TILE_MAX(width, length_of(text_of(json_array_get(layers, i), "name")));
    width = TILE_MIN(width, WIDEST_NAME);
    printf("\n\n%-*s  %-7s  %-15s %7s %10s %13s %13s\n", width, "layer", "type", "grid", "valid",
           "removes", "min", "max");
    for (size_t i = 0; i < json_array_size(layers); i++)
        show_layer(json_array_get(layers, i), width);
}

static void show_samples(const json_t *samples)
{
    printf("\nSamples: %.0f of %.0f used\n", ipsm_json_get(samples, "used"),
           ipsm_json_get(samples, "rows"));
    size_t i, k;
    json_t *entry, *line;
    json_array_foreach(json_object_get(samples, "dropped"), i, entry)
    {
        printf("  line %.0f: dropped, %s%s", ipsm_json_get(entry, "line"), text_of(entry, "reason"),
               text_of(entry, "layer")[0] ? " in " : "");
        cli_put_text(stdout, text_of(entry, "layer"));
        putchar('\n');
    }
    json_array_foreach(json_object_get(samples, "targets"), i, entry)
        json_array_foreach(json_object_get(entry, "lines_without_value"), k, line)
    {
        printf("  line %.0f: no value for ", json_number_value(line));
        cli_put_text(stdout, text_of(entry, "name"));
        putchar('\n');
    }
    json_array_foreach(json_object_get(samples, "repeats"), i, entry)
        printf("  line %.0f: kept, %s line %.0f\n", ipsm_json_get(entry, "line"),
               is_set(entry, "exactly") ? "a duplicate of" : "at the same site as",
               ipsm_json_get(entry, "repeats"));
}

static void start_gap(const json_t *entry)
{
    printf("  %6.2f%%  ", 100 * ipsm_json_get(entry, "share"));
    cli_put_text(stdout, text_of(entry, "layer"));
}

static void show_gaps(const json_t *classes, const json_t *ranges)
{
    puts(json_array_size(classes) + json_array_size(ranges) > 0
             ? "\nShare of the mapping area that the samples do not cover:"
             : "\nThe samples cover every class and range.");
    size_t i;
    json_t *entry;
    json_array_foreach(classes, i, entry)
    {
        start_gap(entry);
        printf(": class %.0f\n", ipsm_json_get(entry, "class"));
    }
    json_array_foreach(ranges, i, entry)
    {
        start_gap(entry);
        printf(": samples from %.7g to %.7g, cells from %.7g to %.7g\n",
               ipsm_json_get(entry, "sample_min"), ipsm_json_get(entry, "sample_max"),
               ipsm_json_get(entry, "min"), ipsm_json_get(entry, "max"));
    }
}

static void show_estimate(const json_t *estimate)
{
    double seconds = ipsm_json_get(estimate, "seconds"),
           threads = ipsm_json_get(estimate, "threads");
    fputs("\nExpect predict to take ", stdout);
    if (seconds < 1)
        fputs("under a second", stdout);
    else if (seconds < 100)
        printf("about %.0f s", seconds);
    else
        printf("about %.0f min", seconds / 60);
    char memory[32], output[32];
    printf(" on %.0f thread%s, use %s of memory and write %s.\n", threads, threads == 1 ? "" : "s",
           tile_format_bytes(ipsm_json_get(estimate, "memory"), memory),
           tile_format_bytes(ipsm_json_get(estimate, "output_bytes"), output));
}

static void show(const json_t *report)
{
    show_layers(report);
    if (json_object_get(report, "samples"))
        show_samples(json_object_get(report, "samples"));
    if (json_object_get(report, "uncovered_classes"))
        show_gaps(json_object_get(report, "uncovered_classes"),
                  json_object_get(report, "uncovered_ranges"));
    if (json_object_get(report, "estimate"))
        show_estimate(json_object_get(report, "estimate"));
}

static tile_status run(ipsm_job *job)
{
    tile_status status = ipsm_check(job);
    if (job->report && ipsm_job_flag(job, "json")) {
        json_dumpf(job->report, stdout, JSON_INDENT(2));
        putchar('\n');
    } else if (job->report) {
        show(job->report);
    }
    // An error comes after the table.
    fflush(stdout);
    return status;
}

static const ipsm_option_group output = {
    "Output", (const ipsm_option[]){
                  {"json", IPSM_FLAG, NULL, "print the findings as JSON"},
                  {0},
              }};

const cli_command cli_check = {
    .name = "check",
    .order = 15,
    .summary = "show what a prediction would make of the inputs, and what it would cost",
    .arguments = "COVARIATE... [--samples FILE --target COL[,COL...]]",
    .description =
        "Lists the layers, the dropped samples, what the samples do not cover, and the time,\n"
        "memory and disk to expect. A layer `removes` the cells that only it lacks. The exit\n"
        "status is 1 if the inputs cannot be mapped. Nothing is written.",
    .example = "ipsm check covariates/ --categorical geology --samples sites.csv --target clay",
    .options = (const ipsm_option_group *const[]){&ipsm_sample_options, &ipsm_covariate_options,
                                                  &output, &ipsm_resource_options, NULL},
    .run = run,
};
