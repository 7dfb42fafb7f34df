// Suggests the sites that help the map most: maps the uncertainty, draws cells, chooses among them,
// and maps it again.
#include "ipsm/commands/suggest/purposive.h"

#include "base/kdtree.h"
#include "ipsm/commands/suggest/output.h"
#include "ipsm/commands/suggest/suggest.h"

#include <math.h>
#include <string.h>

enum {
    CELLS_PER_CANDIDATE = 4
};

// A cell with less uncertainty than this has been sampled, rounding aside.
static const float SAMPLED = 1e-6f;

typedef struct {
    ipsm_suggest_run *run; // the hyperparameters of its fit serve the fits below
    ipsm_fit *of_samples, *of_candidates, *of_sites;
    bool by_error; // the method knows its errors, so the sites are to lower those
    double rmse;   // expected then, without the sites

    ma_node *before, *reachable; // the uncertainty now, and the same where sites may lie
    const double *figures;       // of `before`, by ma_statistic
    ipsm_subset subset, candidates;
    ipsm_site_choice choice;
    double after; // the mean uncertainty with the sites

} suggestion;

// A method that learns is first fitted to the samples, as `ipsm tune` would.
static tile_status learn(suggestion *work)
{
    ipsm_inputs *inputs = &work->run->inputs;
    const ipsm_method *method = work->run->method.method;
    work->by_error = method->error_covariance;
    if (!method->save || (work->run->method.model && !work->by_error))
        return TILE_OK;
    TILE_TRY(ipsm_suggest_learn(work->run));
    if (!work->run->method.model)
        work->run->method.model = ipsm_fit_model(work->run->fit, inputs->count, &inputs->arena);
    return work->run->method.model ? TILE_OK : tile_no_memory(inputs->context->error);
}

// The uncertainty with these sites alone, of which there may be none.
static tile_status map_uncertainty(suggestion *work, ipsm_fit **fit, ipsm_sample *sites,
                                   size_t count, ma_node **uncertainty)
{
    ipsm_inputs *inputs = &work->run->inputs;
    ma_graph *graph = &inputs->engine->graph;
    if (count > 0)
        TILE_TRY(ipsm_fit_sites(fit, &work->run->method, inputs, sites, count));
    *uncertainty = count > 0 ? ipsm_fit_raster(*fit, inputs, 0, IPSM_UNCERTAINTY)
                             : ma_local(graph, MA_MASK, ma_constant(graph, 1), inputs->area, NULL);
    return TILE_OK;
}

// One pass gives the uncertainty, the cells that judge the sites, and the candidates.
static tile_status draw_cells(suggestion *work)
{
    ipsm_inputs *inputs = &work->run->inputs;
    ipsm_job *job = work->run->job;
    ma_graph *graph = &inputs->engine->graph;
    ma_node **rasters = TILE_NEW(&inputs->arena, ma_node *, inputs->count + 1);
    if (!rasters)
        return tile_no_memory(&job->error);
    if (work->by_error)
        work->before = ipsm_fit_raster(work->run->fit, inputs, 0, IPSM_UNCERTAINTY);
    else
        TILE_TRY(map_uncertainty(work, &work->of_samples, inputs->samples.items,
                                 inputs->samples.count, &work->before));
    work->reachable = work->run->access
                          ? ma_local(graph, MA_MASK, work->before, work->run->access, NULL)
                          : work->before;
    ma_hold(work->before);
    ma_hold(work->reachable);

    size_t cells = (size_t)job->settings.suggest.subset;
    size_t candidates = TILE_MAX(cells / CELLS_PER_CANDIDATE, 2 * work->choice.count);
    uint64_t seed = 2 * (uint64_t)job->settings.suggest.seed;
    for (int i = 0; i < inputs->count; i++)
        rasters[i] = inputs->covariates[i].node;
    rasters[inputs->count] = work->before;
    ma_node *roots[3] = {ma_summary(graph, work->before, NULL),
                         ipsm_subset_draw(graph, rasters, inputs->count + 1, cells, seed)};
    ma_node *open = ma_local(graph, MA_GREATER, work->reachable, ma_constant(graph, SAMPLED), NULL);
    rasters[inputs->count] =
        ma_local(graph, MA_WHERE, open, work->reachable, ma_constant(graph, NAN));
    roots[2] = ipsm_subset_draw(graph, rasters, inputs->count + 1, candidates, seed + 1);
    inputs->engine->label = "uncertainty before";
    TILE_TRY(ma_run(inputs->engine, roots, TILE_COUNT(roots), &job->error));
    work->figures = roots[0]->call->results;
    work->subset = ipsm_subset_of(roots[1]);
    work->candidates = ipsm_subset_of(roots[2]);
    if (work->candidates.count > 0)
        return TILE_OK;
    if (work->run->access && work->figures[MA_MAX] > SAMPLED)
        return tile_fail(&job->error, "%s allows no cell of the mapping area that needs a sample",
                         job->settings.suggest.access);
    return tile_fail(&job->error, "no site can be suggested: every cell is just like a sample");
}

// Takes out the candidates that lie too near to a sample. False if there is no memory.
static bool keep_clear_of_samples(suggestion *work)
{
    ipsm_inputs *inputs = &work->run->inputs;
    const ipsm_samples *samples = &inputs->samples;
    size_t width = (size_t)inputs->count + 1, count = 0;
    ipsm_subset all = work->candidates;
    float *places = TILE_NEW(&inputs->arena, float, IPSM_AXES * samples->count),
          *values = TILE_NEW(&inputs->arena, float, all.count *width), place[IPSM_COORDINATES];
    int64_t *cells = TILE_NEW(&inputs->arena, int64_t, all.count);
    for (size_t i = 0; places && i < samples->count; i++)
        ipsm_place_point(&inputs->places, samples->items[i].x, samples->items[i].y,
                         places + IPSM_AXES * i);
    tile_kdtree tree;
    if (inputs->arena.failed ||
        !tile_kdtree_of_floats(&tree, places, IPSM_AXES, samples->count, &inputs->arena))
        return false;
    for (size_t i = 0; i < all.count; i++) {
        ipsm_place_cells(&inputs->places, all.cells[i], 1, place, 1);
        if (tile_kdtree_any_within(&tree, place, nextafterf(work->choice.spacing, 0)))
            continue;
        memcpy(values + count * width, all.values + i * width, width * sizeof *values);
        cells[count++] = all.cells[i];
    }
    work->candidates = (ipsm_subset){count, cells, values};
    return true;
}

static tile_status choose_by_uncertainty(suggestion *work)
{
    ipsm_inputs *inputs = &work->run->inputs;
    ipsm_sample *candidates = ipsm_subset_sites(inputs, work->candidates, inputs->count + 1);
    if (!candidates)
        return tile_no_memory(inputs->context->error);
    TILE_TRY(ipsm_fit_sites(&work->of_candidates, &work->run->method, inputs, candidates,
                            work->candidates.count));
    ipsm_gains gains;
    TILE_TRY(ipsm_gains_start(&gains, inputs, work->of_candidates, work->subset));
    return ipsm_choose_sites(&gains, &work->choice);
}

static tile_status choose(suggestion *work)
{
    ipsm_inputs *inputs = &work->run->inputs;
    size_t wanted = work->choice.count;
    double spacing = work->run->job->settings.suggest.spacing;
    work->choice.spacing = (float)(spacing / inputs->places.unit);
    if (!(work->choice.sites = TILE_NEW(&inputs->arena, ipsm_suggested_site, wanted)) ||
        (spacing > 0 && inputs->samples.count > 0 && !keep_clear_of_samples(work)))
        return tile_no_memory(inputs->context->error);
    if (work->candidates.count == 0)
        return tile_fail(inputs->context->error,
                         "no site can be suggested: every candidate lies within the --spacing of "
                         "%g m from a sample",
                         spacing);
    TILE_TRY(work->by_error ? ipsm_choose_by_error(inputs, work->run->fit, work->candidates,
                                                   work->subset, &work->choice, &work->rmse)
                            : choose_by_uncertainty(work));
    if (work->choice.count < wanted)
        tile_note(inputs->context->observer, "fewer_sites_found(count, wanted, _, _)",
                  "only %zu of %zu sites were found: no other candidate %slowers the uncertainty%s",
                  work->choice.count, wanted, spacing > 0 ? "keeps the --spacing and " : "",
                  (int64_t)work->subset.count < inputs->cells ? " of the --subset" : "");
    return TILE_OK;
}

static tile_status measure_outcome(suggestion *work)
{
    ipsm_inputs *inputs = &work->run->inputs;
    ma_graph *graph = &inputs->engine->graph;
    ipsm_sample *sites = TILE_NEW(&inputs->arena, ipsm_sample, work->choice.count);
    if (!sites)
        return tile_no_memory(inputs->context->error);
    for (size_t i = 0; i < work->choice.count; i++)
        sites[i] = *work->choice.sites[i].candidate;
    ma_node *alone;
    TILE_TRY(map_uncertainty(work, &work->of_sites, sites, work->choice.count, &alone));
    ma_node *summary =
        ma_summary(graph, ma_local(graph, MA_MINIMUM, work->before, alone, NULL), NULL);
    ipsm_inputs_hold(inputs, false);
    inputs->engine->label = "uncertainty after";
    TILE_TRY(ma_run(inputs->engine, &summary, 1, inputs->context->error));
    work->after = summary->call->results[MA_MEAN];
    return TILE_OK;
}

// The falls of the subset are scaled to add up to that of the whole area.
static void list_sites(const suggestion *work, ipsm_proposed_site *listed)
{
    const ipsm_inputs *inputs = &work->run->inputs;
    const tile_grid *grid = &inputs->engine->stack.grid;
    double mean = work->figures[MA_MEAN], rmse = work->rmse, sum = 0;
    for (size_t i = 0; i < work->choice.count; i++)
        sum += work->choice.sites[i].fall;

    for (size_t i = 0; i < work->choice.count; i++) {
        const ipsm_sample *site = work->choice.sites[i].candidate;

        double x, y,
            fall = work->choice.sites[i].fall / sum * (work->figures[MA_MEAN] - work->after);
        tile_cell_centre(grid, site->cell, &x, &y);
        mean = fmax(0, mean - fall);
        rmse -= work->choice.sites[i].fall;
        listed[i] = (ipsm_proposed_site){x, y, site->covariates[inputs->count],
                                         .gain = work->by_error ? work->choice.sites[i].fall : fall,
                                         .after = work->by_error ? rmse : mean};
    }
}

static tile_status write_sites(const ipsm_suggestion *result, ipsm_suggest_run *run)
{
    const ipsm_site_column columns[] = {{"uncertainty", IPSM_AS_DECIMALS, 6},
                                        {result->by_error ? "gain" : "fall", IPSM_AS_DIGITS, 6},
                                        {result->by_error ? "rmse" : "mean_uncertainty",
                                         result->by_error ? IPSM_AS_DIGITS : IPSM_AS_DECIMALS, 6}};
    ipsm_site_table table = {"rank",
                             columns,
                             TILE_COUNT(columns),
                             TILE_NEW(&run->inputs.arena, ipsm_site_row, result->count),
                             result->count,
                             result->gaps};
    if (!table.rows)
        return tile_no_memory(&run->job->error);
    for (size_t i = 0; i < result->count; i++) {
        const ipsm_proposed_site *site = &result->sites[i];
        table.rows[i] =
            (ipsm_site_row){site->x, site->y, {{site->uncertainty}, {site->gain}, {site->after}}};
    }
    return ipsm_sites_write(&table, &run->inputs, &run->out);
}

static tile_status describe(suggestion *work)
{
    ipsm_inputs *inputs = &work->run->inputs;
    ipsm_job *job = work->run->job;
    ipsm_suggestion result = {.inputs = inputs,
                              .subset = work->subset.count,
                              .candidates = work->candidates.count,
                              .uncertainty_before = work->figures[MA_MEAN],
                              .uncertainty_after = work->after,
                              .by_error = work->by_error,
                              .rmse_before = work->rmse,
                              .sites =
                                  TILE_NEW(&inputs->arena, ipsm_proposed_site, work->choice.count),
                              .count = work->choice.count};
    if (!result.sites)
        return tile_no_memory(&job->error);
    list_sites(work, result.sites);
    // Without samples every cell is as poorly covered as any other.
    ipsm_gaps gaps;
    if (inputs->samples.count > 0) {
        double poor = job->settings.suggest.poor,
               halfway = (work->figures[MA_MEAN] + work->figures[MA_MAX]) / 2;
        TILE_TRY(ipsm_find_gaps(inputs, work->before, work->reachable,
                                poor == IPSM_UNSET ? halfway : poor, &gaps));
        result.gaps = &gaps;
    }
    TILE_TRY(write_sites(&result, work->run));
    ipsm_run_facts facts = ipsm_job_facts(job, job);
    return ipsm_job_set_report(job, ipsm_suggestion_report(&facts, &result));
}

static tile_status suggest(suggestion *work)
{
    TILE_TRY(learn(work));
    TILE_TRY(draw_cells(work));
    TILE_TRY(choose(work));
    TILE_TRY(measure_outcome(work));
    return describe(work);
}

tile_status ipsm_suggest_purposive(ipsm_suggest_run *run)
{
    suggestion work = {run, .choice.count = (size_t)run->job->settings.count};
    tile_status status = suggest(&work);
    ipsm_fit_free(work.of_samples);
    ipsm_fit_free(work.of_candidates);
    ipsm_fit_free(work.of_sites);
    return status;
}
