// Measures the inputs, counts the cells of each layer, and estimates the run.
#include "ipsm/commands/commands.h"

#include <math.h>
#include <string.h>

// Of one core and one map, with the default compression.
static const double WRITE_SECONDS_PER_CELL = 4e-8;
static const double FLOAT_BYTES_PER_CELL = 3, CLASS_BYTES_PER_CELL = 0.3;
// GDAL, and what a worker holds of a layer.
static const double PROGRAM_BYTES = 60e6, WORKER_LAYER_BYTES = 1 << 19;

static double grid_cells(const ipsm_inputs *inputs)
{
    return (double)inputs->engine->stack.grid.width * inputs->engine->stack.grid.height;
}

// `pass` is how long it took to read every layer once.
static tile_status estimate(ipsm_inputs *inputs, const ipsm_method_settings *method, double pass,
                            ipsm_maps *maps, ipsm_cost *cost)
{
    const ma_engine *engine = inputs->engine;
    TILE_TRY(ipsm_maps_list(maps, method, inputs));
    double started = tile_clock();
    TILE_TRY(ipsm_fit_train(&maps->fit, method, inputs, &inputs->samples, inputs->context));
    if (maps->formulas.count > 0)
        TILE_TRY(ipsm_realisations_start(&maps->realisations, &maps->formulas, maps->fit));
    double fitting = tile_clock() - started;
    double computing = ipsm_fit_seconds(maps->fit, (double)inputs->cells) +
                       ipsm_fit_seconds(&maps->realisations.scores, (double)inputs->cells);
    double cells = (double)inputs->cells, output = 0, layer_bytes = 0;
    for (const ipsm_map *map = maps->items; map < maps->items + maps->count; map++)
        output += cells * (map->kind == IPSM_CLASSES || map->result == IPSM_APPLICABLE
                               ? CLASS_BYTES_PER_CELL
                               : FLOAT_BYTES_PER_CELL);
    for (int i = 0; i < inputs->count; i++)
        layer_bytes += cells * (inputs->covariates[i].categorical ? 1 : 4);
    bool saved = inputs->settings.stats;
    // A prediction starts with the same pass, and so caches as much.
    double cached = engine->cache ? (double)tile_cache_used(engine->cache).peak_bytes : 0;
    double passes = saved ? 1 : 2 - fmin(cached / layer_bytes, 1);
    double work = computing + (double)maps->count * cells * WRITE_SECONDS_PER_CELL;
    double tiles =
        inputs->count * fmin(engine->pool.size * WORKER_LAYER_BYTES, 4 * grid_cells(inputs));
    double memory = fmin(cached + tiles, (double)engine->settings.memory);
    *cost = (ipsm_cost){pass * passes + fitting + work / engine->pool.size, PROGRAM_BYTES + memory,
                        output, method->method->name};
    return TILE_OK;
}

static tile_status check(ipsm_job *job, ipsm_inputs *inputs)
{
    ipsm_method_settings method;
    TILE_TRY(ipsm_job_choose_method(job, job->settings.method_name, &method));
    *inputs = ipsm_job_inputs(job, job);
    inputs->duplicate_search = IPSM_SEARCH_ALWAYS;
    TILE_TRY(ipsm_inputs_open(inputs));
    bool saved = inputs->measured;
    tile_status status = ipsm_inputs_measure(inputs, true);
    if (!inputs->passed)
        return status;
    // What is wrong with the data is best understood with the table at hand.
    tile_error verdict = job->error;
    double pass = tile_clock() - job->started;
    ipsm_layer_counts *counts;
    TILE_TRY(ipsm_count_layers(inputs, &counts));
    if (saved)
        pass = tile_clock() - job->started;
    job->error = verdict;
    ipsm_findings findings = {inputs, counts};
    if (status == TILE_OK && inputs->samples.path) {
        status = ipsm_inputs_coverage(inputs, &findings.uncovered);
        findings.covers = status == TILE_OK;
    }
    ipsm_maps maps = {0};
    if (findings.covers && inputs->samples.target_count > 0)
        status = estimate(inputs, &method, pass, &maps, &findings.cost);
    ipsm_maps_close(&maps);
    findings.error = status == TILE_OK ? NULL : &job->error;
    ipsm_run_facts facts = ipsm_job_facts(job, job);
    TILE_TRY(ipsm_job_set_report(job, ipsm_check_report(&facts, &findings)));
    return status;
}

static tile_status run(ipsm_job *job)
{
    ipsm_inputs inputs = {0};
    tile_status status = check(job, &inputs);
    ipsm_inputs_close(&inputs);
    return status;
}

tile_status ipsm_check(ipsm_job *job)
{
    return ipsm_job_work(job, run);
}
