// Fits the method to samples.
#include "ipsm/tuning/fit.h"

#include "ipsm/similarity/model.h"

#include <math.h>
#include <stdlib.h>

struct ipsm_fit {
    ipsm_survey *survey;
    ipsm_model plain;
    tile_arena arena;
};

tile_status ipsm_fit_check_options(ipsm_job *job)
{
    (void)job;
    return TILE_OK;
}

tile_status ipsm_fit_train(ipsm_fit **fit, ipsm_survey *survey, const ipsm_samples *training)
{
    if (!(*fit = calloc(1, sizeof **fit)))
        return tile_no_memory(&survey->job->error);
    (*fit)->survey = survey;
    return ipsm_model_build_in(&(*fit)->plain, survey, training, &(*fit)->arena);
}

void ipsm_fit_free(ipsm_fit *fit)
{
    if (fit)
        tile_arena_clear(&fit->arena);
    free(fit);
}

tile_status ipsm_fit_predict(ipsm_fit *fit, const ipsm_sample *sites, size_t count,
                             ipsm_estimate *estimates)
{
    const ipsm_model *model = &fit->plain;
    ipsm_job *job = fit->survey->job;
    size_t outputs = (size_t)ipsm_model_outputs(model);
    float *out = calloc(outputs * count + 1, sizeof *out);
    tile_status status =
        out ? ipsm_model_at_sites(model, sites, count, out) : tile_no_memory(&job->error);
    float ceiling = (float)ipsm_job_number(job, "max-uncertainty", 1);
    for (size_t t = 0; status == TILE_OK && t < (size_t)model->target_count; t++) {
        size_t row = (size_t)model->target_count + (size_t)model->targets[t].pattern;
        for (size_t i = 0; i < count; i++) {
            float doubt = out[row * count + i];
            estimates[t * count + i] =
                (ipsm_estimate){doubt > ceiling ? NAN : out[t * count + i], NAN, NAN, doubt};
        }
    }
    free(out);
    return status;
}

json_t *ipsm_fit_describe(const ipsm_fit *fit)
{
    (void)fit;
    return NULL;
}
