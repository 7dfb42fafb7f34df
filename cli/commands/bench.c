// ipsm bench
#include "ipsm/bench/bench.h"
#include "cli/cli.h"
#include "ipsm/job/json.h"

#include <math.h>
#include <string.h>

static void show_machine(const json_t *result)
{
    const json_t *machine = json_object_get(result, "machine");
    const json_t *devices = json_object_get(machine, "devices");
    char memory[32];
    cli_put_text(stdout, ipsm_bench_text(machine, "cpu"));
    printf(", %.0f cores, %s", ipsm_json_get(machine, "cores"),
           tile_format_bytes(ipsm_json_get(machine, "memory"), memory));
    for (size_t i = 0; i < json_array_size(devices); i++)
        if (json_is_true(json_object_get(json_array_get(devices, i), "gpu"))) {
            fputs(", ", stdout);
            cli_put_text(stdout, ipsm_bench_text(json_array_get(devices, i), "name"));
        }
    putchar('\n');
}

// Every time is followed by half of the range of its runs, as a share of the median.
static void show_seconds(const json_t *row, const char *phase, const char *other)
{
    static const char *const figures[] = {"median", "min", "max"};
    double seconds[3];
    for (size_t i = 0; i < TILE_COUNT(figures); i++)
        seconds[i] = ipsm_bench_seconds(row, phase, figures[i]) +
                     (other ? ipsm_bench_seconds(row, other, figures[i]) : 0);
    if (seconds[0] >= 0.0005)
        printf(" %7.3f ±%2.0f%%", seconds[0],
               fmin(99, 50 * (seconds[2] - seconds[1]) / seconds[0]));
    else
        printf(" %7s     ", isnan(seconds[0]) ? "" : "0");
}

static void show_row(const json_t *row)
{
    const char *asked = ipsm_bench_text(row, "backend"), *used = ipsm_bench_text(row, "used");
    char backend[40];
    snprintf(backend, sizeof backend, strcmp(asked, "auto") == 0 ? "%s: %s" : "%s", asked, used);
    printf("%5.0f %7.0f %6.0f %-16s %7.0f", ipsm_json_get(row, "cell_size"),
           ipsm_json_get(row, "samples"), ipsm_json_get(row, "covariates"), backend,
           ipsm_json_get(row, "threads"));
    show_seconds(row, "total", NULL);
    show_seconds(row, "read", "write");
    show_seconds(row, "transfer", NULL);
    show_seconds(row, "compute", NULL);
    double floor = ipsm_bench_seconds(row, "floor", "median");
    if (floor > 0) {
        show_seconds(row, "floor", NULL);
        printf(" %6.2f", ipsm_bench_seconds(row, "total", "median") / floor);
    }
    const char *variant = ipsm_bench_text(row, "variant");
    printf("%s%s\n", variant[0] ? "  " : "", variant);
}

static void show_latest(const json_t *result)
{
    const json_t *rows = json_object_get(result, "rows");
    size_t count = json_array_size(rows);
    cli_clear_progress();
    if (count == 0) {
        show_machine(result);
        printf("Seconds: the median of %.0f runs, ± half of their range.\n",
               ipsm_json_get(result, "repeats"));
        return;
    }
    const json_t *row = json_array_get(rows, count - 1);
    const char *experiment = ipsm_bench_text(row, "experiment");
    if (strcmp(experiment, ipsm_bench_text(json_array_get(rows, count - 2), "experiment")) != 0)
        printf("\n%s\n%5s %7s %6s %-16s %7s %12s %12s %12s %12s%s\n", experiment, "cell", "samples",
               "layers", "back end", "threads", "total", "read+write", "transfer", "compute",
               ipsm_bench_seconds(row, "floor", "median") > 0 ? " decode floor  ratio" : "");
    show_row(row);
    fflush(stdout);
}

static void show_nothing(const json_t *result)
{
    (void)result;
}

static void show_agreement(const json_t *rows)
{
    double largest = NAN;
    for (size_t i = 0; i < json_array_size(rows); i++)
        largest = fmax(largest, ipsm_json_get(json_array_get(rows, i), "difference"));
    if (!isnan(largest))
        printf("\nThe maps agree: they differ by at most %.1g of their largest value.\n", largest);
}

static tile_status run(ipsm_job *job)
{
    if (job->inputs)
        return tile_misuse(&job->error, "bench takes files only with --compare");
    bool quiet = ipsm_job_flag(job, "quiet");
    TILE_TRY(ipsm_bench(job, quiet ? show_nothing : show_latest));
    if (!quiet)
        show_agreement(json_object_get(job->report, "rows"));
    return TILE_OK;
}

static const ipsm_option_group output = {
    "Output", (const ipsm_option[]){
                  {"out", IPSM_PATH, "FILE", "save the result as JSON, or a comparison as HTML"},
                  {"overwrite", IPSM_FLAG, NULL, "replace the file if it exists"},
                  {0},
              }};

const cli_command cli_bench = {
    .name = "bench",
    .order = 90,
    .summary = "time this machine, or compare machines",
    .arguments = "[--out FILE.json] | --compare FILE.json... [--out FILE.html]",
    .description =
        "Makes a workload like the iPSM paper's, maps it on every back end, checks that the maps\n"
        "agree, and shows the times beside that of decoding the files alone.",
    .example = "ipsm bench --out laptop.json",
    .options = (const ipsm_option_group *const[]){&ipsm_bench_options, &output, NULL},
    .run = run,
};
