// Permutation importance. A covariate's importance is the sum over random trials of
//
//     (prediction with that covariate taken from another site - prediction)^2
//
// as a share of the sum for all covariates. Taking the place from the other site gives the share of
// distance. A trial has groups + 2 points: the start, one for each group of covariates, and one for
// the place. Up to MOST_GROUPS covariates, each is a group. Of more, the lesser ones change
// together and divide their sum by their rates, so that the cost grows no faster than their number.
//
//     points   trials x (groups + 2)
//
// Reference: Breiman (2001), Random forests, section 10.
#include "base/random.h"
#include "base/sort.h"
#include "ipsm/methods/kriging/rows.h"

#include <math.h>
#include <string.h>

enum {
    MOST_TRIALS = 256,
    FEWEST_TRIALS = 48,
    MOST_GROUPS = 128
};

typedef struct {
    size_t count;
    size_t *of;     // by covariate of the training: its group
    double *shares; // and its share in that, which is 0 if it is idle
} covariate_groups;

static int compare_rates(const void *a, const void *b, void *rates)
{
    double first = ((const double *)rates)[*(const size_t *)a],
           second = ((const double *)rates)[*(const size_t *)b];
    return (first < second) - (first > second);
}

// The covariates with the highest rates get half of the groups to themselves.
static covariate_groups form_groups(const ipsm_gp *gp, tile_arena *arena)
{
    size_t all = (size_t)gp->fit->training.covariate_count, width = (size_t)gp->covariate_count,
           alone = MOST_GROUPS / 2, *ranked = TILE_NEW(arena, size_t, width);
    covariate_groups groups = {TILE_MIN(width, MOST_GROUPS), TILE_NEW(arena, size_t, all),
                               TILE_NEW(arena, double, all)};
    double totals[MOST_GROUPS] = {0};
    if (arena->failed)
        return groups;
    for (size_t k = 0; k < width; k++) {
        ranked[k] = (size_t)gp->order[k];
        groups.shares[ranked[k]] = ipsm_covariate_rate(gp, (int)k) + 1e-30;
    }
    tile_sort_with(ranked, width, sizeof *ranked, compare_rates, groups.shares);
    for (size_t i = 0; i < width; i++) {
        size_t group =
            i < alone ? i : alone + (i - alone) * (groups.count - alone) / (width - alone);
        groups.of[ranked[i]] = group;
        totals[group] += groups.shares[ranked[i]];
    }
    for (size_t i = 0; i < width; i++)
        groups.shares[ranked[i]] /= totals[groups.of[ranked[i]]];
    return groups;
}

// A trial starts halfway between two sites' quantities, since at a site itself any change would
// seem to matter. A third site gives the changed values.
static void make_trial(const ipsm_gp *gp, const covariate_groups *groups, uint64_t *seed,
                       ipsm_sample *points, float *cells)
{
    size_t width = (size_t)gp->fit->training.covariate_count;
    const ipsm_sample *drawn[3];
    for (int i = 0; i < 3; i++)
        drawn[i] = gp->samples[tile_next_random(seed) % gp->sites.count];
    for (size_t k = 0; k < width; k++)
        cells[k] = gp->fit->training.covariates[k].categorical
                       ? drawn[0]->covariates[k]
                       : drawn[0]->covariates[k] / 2 + drawn[1]->covariates[k] / 2;
    for (size_t i = 0; i < groups->count + 2; i++) {
        points[i] = i == groups->count + 1 ? *drawn[2] : *drawn[0];
        memmove(cells + i * width, cells, width * sizeof *cells);
        points[i].covariates = cells + i * width;
    }
    for (size_t k = 0; k < width; k++)
        cells[(1 + groups->of[k]) * width + k] = drawn[2]->covariates[k];
}

static void find_shares(const ipsm_gp *gp, int index, const covariate_groups *groups,
                        const ipsm_site_results *results, size_t trials)
{
    const ipsm_kriged_target *target = &gp->targets[index];
    size_t width = (size_t)gp->fit->training.covariate_count;
    bool logged = gp->fit->targets[target->index].logged;
    double total = 0, distance = 0, sums[MOST_GROUPS + 1];
    for (size_t k = 0; k <= groups->count; k++) {
        double squares = 0;
        for (size_t c = 0; c < (size_t)TILE_MAX(target->class_count, 1) && target->sd > 0; c++) {
            size_t result = target->class_count ? IPSM_PROBABILITY + c : IPSM_PREDICTION;
            const float *row =
                results->rows +
                ipsm_target_row(gp, index, IPSM_FIRST_RESULT + result) * results->stride;
            for (size_t i = 0; i < trials; i++, row += groups->count + 2) {
                double change =
                    logged ? log((double)row[k + 1] / row[0]) : (double)row[k + 1] - row[0];
                squares += pow(change / target->sd, 2);
            }
        }
        sums[k] = squares;
        if (k < groups->count)
            total += squares;
        else
            distance = squares;
    }
    for (size_t k = 0; k < width; k++)
        target->importance[k] =
            total > 0 ? (float)(sums[groups->of[k]] * groups->shares[k] / total) : 0;
    target->importance[width] =
        distance > 0 && gp->spread > 0 ? (float)(distance / (distance + total)) : 0;
}

tile_status ipsm_gp_importance(ipsm_gp *gp, const ipsm_predictor *predictor, ipsm_fit *fit)
{
    tile_arena arena = {0};
    covariate_groups groups = form_groups(gp, &arena);
    size_t width = (size_t)gp->fit->training.covariate_count, each = groups.count + 2,
           trials = TILE_MIN(
               TILE_MAX(IPSM_USUAL_POINTS / ((size_t)gp->covariate_count + 2), FEWEST_TRIALS),
               MOST_TRIALS),
           count = trials * each;
    ipsm_sample *points = TILE_NEW(&arena, ipsm_sample, count);
    const ipsm_sample **listed = TILE_NEW(&arena, const ipsm_sample *, count);
    float *cells = TILE_NEW(&arena, float, width *count);
    uint64_t seed = 0;
    for (size_t i = 0; i < count && !arena.failed; i++) {
        if (i % each == 0)
            make_trial(gp, &groups, &seed, points + i, cells + i * width);
        listed[i] = &points[i];
    }
    ipsm_site_results results;
    tile_status status =
        arena.failed ? tile_no_memory(fit->error)
                     : ipsm_fit_at_samples(fit, predictor, listed, count, false, &results, &arena);
    for (int t = 0; t < gp->target_count && status == TILE_OK; t++)
        find_shares(gp, t, &groups, &results, trials);
    tile_arena_clear(&arena);
    return status;
}
