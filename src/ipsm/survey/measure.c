// The first pass: the mapping area, the statistics over it, and the covariates at the samples.
#include "ipsm/survey/survey.h"

static void build_area(ipsm_survey *survey)
{
    ma_graph *graph = &survey->engine->graph;
    survey->area = survey->mask;
    for (int i = 0; i < survey->count; i++) {
        ma_node *node = survey->covariates[i].node;
        survey->area = survey->area ? ma_local(graph, MA_MASK, survey->area, node, NULL) : node;
    }
    for (int i = 0; i < survey->count; i++) {
        ipsm_covariate *covariate = &survey->covariates[i];
        if (covariate->categorical)
            covariate->tally = ma_tally(graph, covariate->node, survey->area, covariate->name);
    }
}

// With saved statistics the samples need only a few blocks. Whole tiles are read and cached for
// them only if all will still be there for the next pass.
static bool fits_cache(const ipsm_survey *survey)
{
    double bytes = (double)survey->cells * survey->count * sizeof(float);
    return bytes < (double)ma_engine_cache_share(survey->engine);
}

void ipsm_survey_hold(ipsm_survey *survey, bool hold)
{
    if (survey->held == hold)
        return;
    survey->held = hold;
    for (int i = 0; i <= survey->count; i++)
        (hold ? ma_hold : ma_let_go)(i < survey->count ? survey->covariates[i].node : survey->mask);
}

static ma_node *build_probe(ipsm_survey *survey, ipsm_samples *samples)
{
    size_t stride = (size_t)survey->count + (survey->mask != NULL);
    float *values = tile_arena_take(&survey->arena, samples->count, stride * sizeof *values);
    int64_t *cells = TILE_NEW(&survey->arena, int64_t, samples->count);
    ma_node **rasters = TILE_NEW(&survey->arena, ma_node *, survey->count + 1);
    if (survey->arena.failed)
        return NULL;
    for (size_t i = 0; i < samples->count; i++) {
        cells[i] = samples->items[i].cell;
        samples->items[i].covariates = values + i * stride;
    }
    for (int i = 0; i < survey->count; i++)
        rasters[i] = survey->covariates[i].node;
    rasters[survey->count] = survey->mask;
    return ma_probe(&survey->engine->graph, rasters, (int)stride, cells, samples->count, values);
}

static tile_status take_statistics(ipsm_survey *survey, ma_node *const *summaries)
{
    for (int i = 0; i < survey->count; i++) {
        const double *figures = summaries[i]->call->results;
        ipsm_covariate *covariate = &survey->covariates[i];
        covariate->mean = figures[MA_MEAN];
        covariate->sd = figures[MA_SD];
        covariate->min = figures[MA_MIN];
        covariate->max = figures[MA_MAX];
        survey->cells = (int64_t)figures[MA_COUNT];
    }
    survey->measured = true;
    return ipsm_survey_review(survey);
}

tile_status ipsm_survey_measure(ipsm_survey *survey, bool hold)
{
    ma_engine *engine = survey->engine;
    size_t stride = (size_t)survey->count + (survey->mask != NULL), count = 0;
    ma_node **roots = TILE_NEW(&survey->arena, ma_node *, 2 * stride + 2);
    if (survey->arena.failed)
        return tile_no_memory(&survey->job->error);
    build_area(survey);
    for (int i = 0; i < survey->count && !survey->measured; i++)
        roots[count++] = ma_summary(&engine->graph, survey->covariates[i].node, survey->area);
    for (int i = 0; i < survey->count && !survey->measured; i++)
        if (survey->covariates[i].categorical)
            roots[count++] = survey->covariates[i].tally;
    if (survey->samples.path)
        roots[count++] = build_probe(survey, &survey->samples);
    if (survey->test.path)
        roots[count++] = build_probe(survey, &survey->test);
    ipsm_survey_hold(survey, hold && (!survey->measured || fits_cache(survey)));

    const char *label = engine->label;
    engine->label = survey->measured ? "samples" : "statistics";
    engine->surveying = true;
    tile_status status = ma_run(engine, roots, count, &survey->job->error);
    engine->surveying = false;
    engine->label = label;
    TILE_TRY(status);

    if (engine->settings.explain)
        return TILE_OK;
    survey->passed = true;
    if (!survey->measured)
        TILE_TRY(take_statistics(survey, roots));
    if (!survey->samples.path)
        return TILE_OK;
    const float *values = survey->samples.count ? survey->samples.items[0].covariates : NULL;
    return ipsm_survey_screen(survey, values, stride);
}
