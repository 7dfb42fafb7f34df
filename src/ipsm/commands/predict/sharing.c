// What jobs must agree in to share their work, and which share of it a shard takes.
#include "ipsm/commands/predict/run.h"

#include <cpl_conv.h>
#include <cpl_string.h>

static bool same_texts(char **a, char **b)
{
    for (; a && b && *a && *b; a++, b++)
        if (strcmp(*a, *b) != 0)
            return false;
    return CSLCount(a) == CSLCount(b);
}

// Whether every option of the scope that `a` was given is the same in `b`, but for one field.
static bool agrees(const ipsm_job *a, const ipsm_job *b, ipsm_scope scope, size_t exception)
{
    for (const ipsm_given *given = a->given; given < a->given + a->given_count; given++) {
        bool same = ipsm_given_scope(given) != scope ||
                    (!given->group->of_methods && given->option->field == exception);
        for (int i = 0; i < b->given_count && !same; i++)
            same =
                b->given[i].option == given->option && same_texts(given->texts, b->given[i].texts);
        if (!same)
            return false;
    }
    return true;
}

static bool same_scope(const ipsm_job *a, const ipsm_job *b, ipsm_scope scope, size_t exception)
{
    return agrees(a, b, scope, exception) && agrees(b, a, scope, exception);
}

// The model's path if it picks the job's layers, or else "". One that cannot be read fails later.
static const char *picking_model(ipsm_job *job)
{
    return ipsm_job_read_model(job) == TILE_OK && job->model && job->model->samples
               ? job->settings.model
               : "";
}

// Saved statistics hold for one mask only. A grid of --cell follows the mask, or else the samples.
bool ipsm_share_pass(ipsm_job *a, ipsm_job *b)
{
    const char *shard = a->settings.shard, *other = b->settings.shard;
    const ipsm_covariate_settings *own = &a->settings.covariates;
    if (own->cell > 0 && !own->masks && a != b && !ipsm_share_fit(a, b))
        return false;
    return same_texts(a->arguments, b->arguments) &&
           strcmp(shard ? shard : "", other ? other : "") == 0 &&
           same_scope(a, b, IPSM_OF_RESOURCES, SIZE_MAX) &&
           same_scope(a, b, IPSM_OF_COVARIATES,
                      own->stats || own->cell > 0 ? SIZE_MAX
                                                  : offsetof(ipsm_settings, covariates.masks)) &&
           (a == b || strcmp(picking_model(a), picking_model(b)) == 0);
}

bool ipsm_share_fit(const ipsm_job *a, const ipsm_job *b)
{
    // Formulas may name any target of their fit, so it must have no others.
    return !ipsm_wants_realisations(&a->settings.method) && a->settings.samples.table.target &&
           b->settings.samples.table.target && same_scope(a, b, IPSM_OF_COVARIATES, SIZE_MAX) &&
           same_scope(a, b, IPSM_OF_FIT, offsetof(ipsm_settings, samples.table.target));
}

// Job arrays count from 0 or from 1, so shard 0 is shard N.
tile_status ipsm_read_shard(const char *text, int *shard, int *shards, tile_error *error)
{

    if (!text)
        return TILE_OK;
    char *slash, *end = NULL;
    long index = strtol(text, &slash, 10), count = *slash == '/' ? strtol(slash + 1, &end, 10) : 0;
    if (slash == text || count < 1 || count > IPSM_MOST_SHARDS || *end || index < 0 ||
        index > count)
        return tile_misuse(error, "--shard takes I/N with I from 1 to N, as in 3/8, not '%s'",
                           text);
    *shards = (int)count;
    *shard = (int)(index ? index : count);
    return TILE_OK;
}
