// ipsm bench
#include "ipsm/bench/bench.h"
#include "cli/cli.h"
#include "ipsm/bench/compare/compare.h"
#include "ipsm/job/json.h"

#include <math.h>
#include <string.h>

enum {
    JOB_WIDTH = 60
};

static void show_machine(const json_t *result)
{
    tile_arena arena = {0};
    cli_put_text(stdout, ipsm_bench_hardware(result, &arena));
    putchar('\n');
    tile_arena_clear(&arena);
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
    printf("%5.0f ", ipsm_json_get(row, "cell_size"));
    if (ipsm_json_get(row, "samples") > 0)
        printf("%7.0f %6.0f ", ipsm_json_get(row, "samples"), ipsm_json_get(row, "covariates"));
    printf("%-16s %7.0f", backend, ipsm_json_get(row, "threads"));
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
        printf("\n%s\n cell %s%-16s %7s %12s %12s %12s %12s%s\n", experiment,
               ipsm_json_get(row, "samples") > 0 ? "samples layers " : "", "back end", "threads",
               "total", "read+write", "transfer", "compute",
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
    if (largest == 0)
        puts("\nThe maps agree in every cell.");
    else if (largest > 0)
        printf("\nThe maps agree: they differ by at most %.1g of their largest value.\n", largest);
}

static void show_jobs(const ipsm_comparison *comparison)
{
    printf("\n%-*s", JOB_WIDTH, "Median seconds");
    for (size_t m = 0; m < comparison->machine_count; m++)
        printf(" %9zu", m + 1);
    putchar('\n');
    for (size_t j = 0; j < comparison->job_count; j++) {
        const ipsm_compared_job *job = &comparison->jobs[j];
        if (j == 0 || strcmp(job->experiment, job[-1].experiment) != 0) {
            cli_put_text(stdout, job->experiment);
            putchar('\n');
        }
        fputs("  ", stdout);
        cli_put_text(stdout, job->label);
        printf("%*s", TILE_MAX(0, JOB_WIDTH - 2 - (int)strlen(job->label)), "");
        for (size_t m = 0; m < comparison->machine_count; m++)
            if (job->rows[m])
                printf(" %9.3f", ipsm_bench_seconds(job->rows[m], "total", "median"));
            else
                printf(" %9s", "-");
        putchar('\n');
    }
}

static void show_comparison(ipsm_comparison *comparison)
{
    const ipsm_compared_machine *machines = comparison->machines;
    for (size_t m = 0; m < comparison->machine_count; m++) {
        printf("%zu  ", m + 1);
        cli_put_text(stdout, machines[m].name);
        fputs(": ", stdout);
        show_machine(machines[m].result);
    }
    show_jobs(comparison);
    printf("\nEstimated for %.0f cells, %.0f samples and %.0f covariates:\n",
           comparison->size.cells, comparison->size.samples, comparison->size.covariates);
    for (size_t m = 0; m < comparison->machine_count; m++) {
        printf("%zu  ", m + 1);
        cli_put_text(stdout, machines[m].name);
        if (machines[m].backend)
            printf(": %s on %s\n", ipsm_bench_duration(machines[m].estimate, &comparison->arena),
                   machines[m].backend);
        else
            puts(": unknown, since it holds no run of the default suite");
    }
}

static tile_status compare(ipsm_job *job)
{
    ipsm_comparison comparison = {0};
    tile_status status = ipsm_bench_compare(job, &comparison);
    if (status == TILE_OK && !ipsm_job_flag(job, "quiet")) {
        show_comparison(&comparison);
        if (!ipsm_job_find(job, "out"))
            puts("\nFor a page with charts, add --out FILE.html.");
    }
    ipsm_comparison_free(&comparison);
    return status;
}

static tile_status refuse_options(ipsm_job *job, const ipsm_option_group *group, const char *rule)
{
    for (const ipsm_option *option = group->options; option->name; option++)
        if (ipsm_job_find(job, option->name))
            return tile_misuse(&job->error, "--%s %s --compare", option->name, rule);
    return TILE_OK;
}

static tile_status run(ipsm_job *job)
{
    if (ipsm_job_flag(job, "compare")) {
        TILE_TRY(refuse_options(job, &ipsm_bench_options, "does not go with"));
        return compare(job);
    }
    TILE_TRY(refuse_options(job, &ipsm_compare_options, "needs"));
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
    .options = (const ipsm_option_group *const[]){&ipsm_bench_options, &ipsm_compare_options,
                                                  &output, NULL},
    .run = run,
};
