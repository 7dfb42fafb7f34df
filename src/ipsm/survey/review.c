// Looks over the measured covariates for what is wrong with them, or may be.
#include "ipsm/survey/survey.h"

#include <math.h>

// Another pass, but only on the way to an error.
static tile_status explain_empty_area(ipsm_survey *survey)
{
    tile_error *error = &survey->job->error;
    ma_node **summaries = TILE_NEW(&survey->arena, ma_node *, survey->count + 1);
    if (!summaries)
        return tile_no_memory(error);
    int count = survey->count + (survey->mask != NULL);
    for (int i = 0; i < count; i++)
        summaries[i] =
            ma_summary(&survey->engine->graph,
                       i < survey->count ? survey->covariates[i].node : survey->mask, NULL);
    survey->passed = false;
    TILE_TRY(ma_run(survey->engine, summaries, (size_t)count, error));
    survey->passed = true;
    for (int i = 0; i < count; i++) {
        if (summaries[i]->call->results[MA_COUNT] > 0)
            continue;
        if (i == survey->count)
            return tile_fail(error,
                             "the mapping area is empty: the mask covers no cell of the grid");
        const ipsm_covariate *covariate = &survey->covariates[i];
        return tile_fail(error, "the layer %s is empty: %s has only nodata on the grid",
                         covariate->name, covariate->layer ? covariate->layer->file->path : "it");
    }
    return tile_fail(error,
                     "the mapping area is empty: no cell is valid in every covariate%s; `ipsm "
                     "check` shows what each removes",
                     survey->mask ? " and inside the mask" : "");
}

tile_status ipsm_survey_check_codes(const ipsm_survey *survey, const ipsm_covariate *covariate)
{
    size_t count;
    const ma_tally_entry *entries = ma_tally_entries(covariate->tally, &count);
    for (size_t i = 0; i < count; i++) {
        double code = ipsm_covariate_value(covariate, entries[i].value);
        if (code != floor(code))
            return tile_fail(
                &survey->job->error,
                "the categorical layer %s holds fractional values, such as %.9g; leave "
                "it out of --categorical, or resample it again by nearest cell",
                covariate->name, code);
    }
    return TILE_OK;
}

typedef struct {
    const ipsm_survey *survey;
    double *fills; // by covariate
} suspicion;

static tile_status suspect(void *context, tile_worker *worker, int64_t index, tile_error *error)
{
    const suspicion *all = context;
    const ipsm_covariate *covariate = &all->survey->covariates[index];
    all->fills[index] = NAN;
    if (!covariate->layer)
        return TILE_OK;
    return tile_layer_suspect_fill(
        covariate->layer, worker, ipsm_covariate_value(covariate, covariate->min),
        ipsm_covariate_value(covariate, covariate->max), &all->fills[index], error);
}

static void note_oddities(const ipsm_survey *survey, const ipsm_covariate *covariate, double fill)
{
    tile_observer *observer = &survey->job->observer;
    const char *name = covariate->name;
    if (!isnan(fill))
        tile_note(observer, "%s looks as if %.10g is a fill value; if so, add --nodata %s=%.10g",
                  name, fill, name, fill);
    if (covariate->min == covariate->max)
        tile_note(observer, "%s is constant (%.15g) in the mapping area, so it has no effect", name,
                  ipsm_covariate_value(covariate, covariate->min));
    else if (!covariate->categorical && covariate->sd < fabs(covariate->mean) * 0x1p-14)
        tile_note(observer, "%s varies so little around %g that its cells keep few digits of that",
                  name, ipsm_covariate_value(covariate, covariate->mean));
}

tile_status ipsm_survey_review(ipsm_survey *survey)
{
    if (survey->cells == 0)
        return explain_empty_area(survey);
    suspicion all = {survey, TILE_NEW(&survey->arena, double, survey->count)};
    if (!all.fills)
        return tile_no_memory(&survey->job->error);
    TILE_TRY(tile_pool_run(&survey->engine->pool, NULL, survey->count, suspect, &all,
                           &survey->job->error));
    for (int i = 0; i < survey->count; i++) {
        if (survey->covariates[i].categorical)
            TILE_TRY(ipsm_survey_check_codes(survey, &survey->covariates[i]));
        note_oddities(survey, &survey->covariates[i], all.fills[i]);
    }
    return TILE_OK;
}
