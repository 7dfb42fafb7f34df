// Suggests a stratified random sample: finds the strata, measures them, shares out the sites and
// draws them.
#include "ipsm/commands/suggest/stratified/stratified.h"

#include "ipsm/commands/suggest/output.h"
#include "ipsm/commands/suggest/suggest.h"
#include "mapalg/operations/zones/zones.h"

#include <math.h>

enum {
    // More strata gain little (Cochran 1977, Sampling Techniques, section 5A.8).
    USUAL_STRATA = 6,
    SITES_FOR_STRATUM = 8 // a small sample gets fewer strata
};

typedef struct {
    ipsm_suggest_run *run;
    const ipsm_stratified_settings *settings;
    ma_node *frame;         // the accessible part of the mapping area
    ma_node *estimate, *sd; // the model's maps; NULL without one
    double noise;           // the variance of a sample that no other shares; NaN if not known
    ipsm_strata strata;
    size_t *numbers; // by stratum of the plan: its number among those
    ipsm_drawn_sample sample;
} stratified_run;

static tile_status measure_area(ipsm_inputs *inputs, ma_node *area, double *hectares)
{
    ma_graph *graph = &inputs->engine->graph;
    ma_node *table = ma_zone_table(graph, &inputs->engine->stack.grid, area,
                                   ma_solid(graph, ma_constant(graph, 0)));
    TILE_TRY(ma_run(inputs->engine, &table, 1, inputs->context->error));
    *hectares = ma_zone_entries(table, &(size_t){0})->area / 1e4;
    return TILE_OK;
}

static tile_status find_frame(stratified_run *work)
{
    ipsm_suggest_run *run = work->run;
    ipsm_inputs *inputs = &run->inputs;
    ma_graph *graph = &inputs->engine->graph;
    ma_node *area = ma_local(graph, MA_MASK, ma_constant(graph, 1), inputs->area, NULL);
    work->frame = run->access ? ma_local(graph, MA_MASK, area, run->access, NULL) : area;
    ma_hold(work->frame);
    TILE_TRY(measure_area(inputs, area, &work->sample.mapping_hectares));
    if (!run->access)
        return TILE_OK;
    double all = work->sample.mapping_hectares, accessible;
    TILE_TRY(measure_area(inputs, work->frame, &accessible));
    const char *path = run->job->settings.suggest.access;
    if (!(accessible > 0))
        return tile_fail(inputs->context->error, "%s allows no cell of the mapping area", path);
    if (accessible < all)
        tile_note(inputs->context->observer, "land_inaccessible(hectares, percent, file)",
                  "%.4g ha (%.3g%%) lie outside %s, so the sample does not stand for them",
                  all - accessible, 100 * (1 - accessible / all), path);
    return TILE_OK;
}

static tile_status map_model(stratified_run *work)
{
    ipsm_inputs *inputs = &work->run->inputs;
    TILE_TRY(ipsm_suggest_learn(work->run));
    const ipsm_fit *fit = work->run->fit;
    work->sample.target = inputs->samples.targets;
    work->estimate = ipsm_fit_raster(
        fit, inputs, 0, fit->targets->sources[IPSM_MEAN].predictor ? IPSM_MEAN : IPSM_PREDICTION);
    work->sd = ipsm_fit_raster(fit, inputs, 0, IPSM_SD);
    ma_hold(work->estimate);
    ma_hold(work->sd);
    if (!fit->method->error_covariance || work->settings->change == 0)
        return TILE_OK;
    return fit->method->error_covariance(fit, 0, &fit->training.samples, 1, &(double){0},
                                         &work->noise, inputs->context->error);
}

static tile_status find_strata(stratified_run *work)
{
    ipsm_suggest_run *run = work->run;
    ipsm_inputs *inputs = &run->inputs;
    if (run->strata.path)
        return ipsm_strata_of_regions(&work->strata, &run->strata, work->frame, inputs);
    ma_graph *graph = &inputs->engine->graph;
    ipsm_stratifying_variable *variables =
        TILE_NEW(&inputs->arena, ipsm_stratifying_variable, inputs->count + 1);
    if (!variables)
        return tile_no_memory(inputs->context->error);
    for (int k = 0; k < inputs->count; k++)
        variables[k] = (ipsm_stratifying_variable){inputs->covariates[k].node,
                                                   inputs->covariates[k].categorical};
    // A cell without an estimate is still part of the land.
    if (work->estimate)
        *variables = (ipsm_stratifying_variable){ma_binary(
            graph, MA_COVER, work->estimate,
            ma_constant(graph, ipsm_validation_baseline(&inputs->samples, work->sample.target,
                                                        &inputs->arena)))};
    int sites = run->job->settings.count, most = work->settings->strata_count;
    if (most == 0)
        most =
            sites ? TILE_MAX(TILE_MIN(sites / SITES_FOR_STRATUM, USUAL_STRATA), 1) : USUAL_STRATA;
    return ipsm_strata_of_clusters(&work->strata, variables, work->estimate ? 1 : inputs->count,
                                   work->frame, (size_t)most,
                                   (size_t)run->job->settings.suggest.subset, inputs);
}

static double mean_square(const ma_zone *zone)
{
    return pow(zone->figures[MA_MEAN], 2) + pow(zone->figures[MA_SD], 2);
}

// The soil varies as the map does, and as its errors do. Two visits to a site differ by their noise
// alone, if the change is the same everywhere. An error in a logarithm counts for as much as the
// value that it multiplies.
static void expect_variances(const stratified_run *work, ipsm_planned_stratum *stratum,
                             const ma_zone *estimate, const ma_zone *sd)
{
    double error = mean_square(sd), all = pow(estimate->figures[MA_SD], 2) + error,
           noise = work->noise * (work->run->fit->targets->logged ? mean_square(estimate) : 1);
    stratum->mean = estimate->figures[MA_MEAN];
    stratum->variances[IPSM_STRATIFIED_MEAN] = all;
    stratum->variances[IPSM_ASSISTED_MEAN] = error;
    stratum->variances[IPSM_CHANGE_AT_NEW_SITES] = 2 * all;
    stratum->variances[IPSM_CHANGE_AT_SAME_SITES] = 2 * (noise > error ? error : noise);
}

// The strata that have cells go into the plan.
static tile_status measure_strata(stratified_run *work)
{
    ipsm_inputs *inputs = &work->run->inputs;
    ma_engine *engine = inputs->engine;
    ma_node *strata = work->strata.raster, *maps[] = {strata, work->estimate, work->sd}, *tables[3];
    size_t table_count = work->estimate ? 3 : 1;
    ma_hold(strata);
    for (size_t i = 0; i < table_count; i++)
        tables[i] = ma_zone_table(&engine->graph, &engine->stack.grid, maps[i], strata);
    TILE_TRY(ma_run(engine, tables, table_count, inputs->context->error));
    ipsm_sampling_plan *plan = &work->sample.plan;
    const ma_zone *zones[3];
    for (size_t i = 0; i < table_count; i++)
        zones[i] = ma_zone_entries(tables[i], &plan->count);
    plan->strata = TILE_NEW(&inputs->arena, ipsm_planned_stratum, plan->count);
    work->numbers = TILE_NEW(&inputs->arena, size_t, plan->count);
    if (inputs->arena.failed)
        return tile_no_memory(inputs->context->error);
    for (size_t h = 0; h < plan->count; h++) {
        const ma_zone *zone = &zones[0][h];
        ipsm_planned_stratum *stratum = &plan->strata[h];
        work->numbers[h] = (size_t)zone->zone;
        *stratum = (ipsm_planned_stratum){work->strata.names[work->numbers[h]],
                                          zone->area / 1e4,
                                          (int64_t)zone->figures[MA_COUNT],
                                          NAN,
                                          {NAN, NAN, NAN, NAN}};
        work->sample.hectares += stratum->hectares;
        if (table_count == 1)
            continue;
        expect_variances(work, stratum, &zones[1][h], &zones[2][h]);
        if (isnan(stratum->variances[IPSM_STRATIFIED_MEAN]))
            return tile_fail(inputs->context->error,
                             "the model gives no estimate with an SD anywhere in the stratum %s",
                             stratum->name);
    }
    return TILE_OK;
}

// Without --count, the sample is large enough for all that was asked, whatever the model is worth
// and wherever the next survey goes.
static tile_status allocate(stratified_run *work)
{
    ipsm_drawn_sample *sample = &work->sample;
    const ipsm_sampling_plan *plan = &sample->plan;
    tile_error *error = &work->run->job->error;
    for (ipsm_aim aim = 0; aim < IPSM_AIMS; aim++) {
        double margin =
            aim < IPSM_CHANGE_AT_NEW_SITES ? work->settings->precision : work->settings->change;
        sample->needed[aim] = margin > 0 ? ipsm_sites_needed(plan, aim, margin) : NAN;
    }
    double wanted = work->run->job->settings.count;
    if (wanted == 0)
        wanted =
            fmax(sample->needed[IPSM_STRATIFIED_MEAN], sample->needed[IPSM_CHANGE_AT_NEW_SITES]);
    if (!(wanted <= IPSM_MOST_DRAWN_SITES))
        return tile_fail_as(error, "too_many_sites_needed(count, most)",
                            "that takes about %.0f sites, and ipsm draws at most %d. Ask for less, "
                            "or give --count",
                            wanted, IPSM_MOST_DRAWN_SITES);
    sample->count = ipsm_allocate(plan, (size_t)wanted);
    if (sample->count > (size_t)wanted)
        return tile_fail_as(error, "too_few_sites_for_strata(strata, _, count)",
                            "with %zu %s, --count must be at least %zu, since each needs two sites "
                            "for its error",
                            plan->count, plan->count == 1 ? "stratum" : "strata", sample->count);
    if (sample->count < (size_t)wanted)
        return tile_fail(error, "%.0f sites are wanted, but there are only %zu cells to draw from",
                         wanted, sample->count);
    for (ipsm_aim aim = 0; aim < IPSM_AIMS; aim++)
        sample->margins[aim] = ipsm_expected_margin(plan, aim);
    return TILE_OK;
}

static tile_status write_sites(const ipsm_drawn_sample *sample, ipsm_suggest_run *run)
{
    static const ipsm_site_column columns[] = {
        {"stratum", IPSM_AS_TEXT},        {"weight", IPSM_AS_DIGITS, 10},
        {"spare", IPSM_AS_DECIMALS},      {IPSM_STRATUM_AREA_COLUMN, IPSM_AS_DIGITS, 10},
        {IPSM_MAIN_COLUMN, IPSM_AS_TEXT}, {IPSM_MAIN_AREA_COLUMN, IPSM_AS_DIGITS, 10},
        {"seed", IPSM_AS_DECIMALS}};
    size_t count = sample->count + sample->spare_count;
    ipsm_site_table table = {"site", columns, TILE_COUNT(columns),
                             TILE_NEW(&run->inputs.arena, ipsm_site_row, count), count};
    if (!table.rows)
        return tile_no_memory(&run->job->error);
    for (size_t i = 0; i < count; i++) {
        const ipsm_drawn_site *site = &sample->sites[i];
        table.rows[i] = (ipsm_site_row){site->x,
                                        site->y,
                                        {{.text = site->stratum},
                                         {site->weight},
                                         {(double)site->spare},
                                         {site->stratum_hectares},
                                         {.text = site->main_stratum->name},
                                         {site->main_stratum->hectares},
                                         {sample->seed}}};
    }
    return ipsm_sites_write(&table, &run->inputs, &run->out);
}

tile_status ipsm_suggest_stratified(ipsm_suggest_run *run)
{
    ipsm_job *job = run->job;
    ipsm_inputs *inputs = &run->inputs;
    const ipsm_stratified_settings *settings = &job->settings.suggest.stratified;
    stratified_run work = {
        run, settings, .noise = NAN,
        .sample = {.plan.settings = settings, .seed = job->settings.suggest.seed}};
    inputs->engine->label = "strata";
    TILE_TRY(find_frame(&work));
    if (job->settings.samples.table.target || job->model)
        TILE_TRY(map_model(&work));
    else if (inputs->samples.count > 0)
        tile_note(&job->observer, "samples_unused(file)",
                  "without a --target, %s has no bearing on a stratified sample",
                  inputs->samples.path);
    TILE_TRY(find_strata(&work));
    TILE_TRY(measure_strata(&work));
    TILE_TRY(allocate(&work));
    inputs->engine->label = "drawing";
    TILE_TRY(ipsm_draw_sites(&work.sample, &work.strata, work.numbers, inputs));
    TILE_TRY(write_sites(&work.sample, run));
    ipsm_run_facts facts = ipsm_job_facts(job, job);
    return ipsm_job_set_report(job, ipsm_drawn_sample_report(&facts, &work.sample));
}
