// The interval of a formula's mean over a region, from each realisation's own mean there. A large
// region of N cells is represented by n drawn ones, with shares a of its area:
//
//     d_ri   = realisation r at cell i - the mean of that cell's realisations
//     D_r    = sum of a_i d_ri
//     noise  = mean over r of (sum of a_i^2 d_ri^2 - D_r^2 / n) * (1 - n / N)       of the drawing
//     limits = the map's mean + quantiles of D * sqrt(1 - noise / mean of D^2) * Student's t / the
//     normal's
//
// A share below that of one sample is beyond what the samples show, and the realisations then agree
// for want of evidence. Its upper limit is at least what so many samples could all miss, plus the
// share in which the model does not apply. The same goes for a share that is as near to 1.
//
//     sums   realisations   D, times the area
//
// Reference: Wadoux and Heuvelink (2023), Uncertainty of spatial averages and totals of natural
// resource maps.
#include "base/numerics.h"
#include "base/sort.h"
#include "ipsm/methods/engine/sites.h"
#include "ipsm/methods/realisations/realisations.h"

#include <math.h>

// The noise is an estimate, so it may take no more than this share of the variance.
static const double MOST_NOISE = 0.9;
// The realisations take the covariance as known and the same everywhere. A real region's variance
// is known only to about so many degrees of freedom; bench/decisions.py measures that.
static const double FREEDOM = 7;

typedef struct {
    double *sums; // by realisation
    double cells, area, squares;
    bool negative; // some value is, so a limit may be too
} drawn_sums;

typedef struct {
    const ipsm_realisations *realisations;
    const ipsm_sample *cells;
    const ipsm_regional_mean *means;
    drawn_sums *drawn; // by mean
    size_t mean_count;
} region_pass;

static void add_cells(const ipsm_realisations *realisations, const ipsm_regional_mean *mean,
                      const float *values, const ipsm_sample *cells, size_t count,
                      drawn_sums *drawn)
{
    size_t formula = (size_t)(mean->formula - realisations->formulas->items);
    float results[IPSM_FORMULA_RESULTS][IPSM_REALISED_CELLS];
    double areas[IPSM_REALISED_CELLS];
    TILE_DISPATCH(ipsm_realiser_loops)
        ->summarise(realisations, formula, values, tile_round_up(count, IPSM_STRIP), results);
    for (size_t i = 0; i < count; i++) {
        areas[i] = isnan(cells[i].covariates[mean->column]) ? 0 : cells[i].weight;
        drawn->area += areas[i];
        drawn->cells += areas[i] > 0;
    }
    for (size_t r = 0; r < ipsm_realisation_count(realisations); r++) {
        const float *row = ipsm_realised_row(realisations, values, formula, r);
        double sum = 0, squares = 0;
        for (size_t i = 0; i < count; i++) {
            double part = areas[i] * (row[i] - results[0][i]);
            part = isfinite(part) ? part : 0;
            sum += part;
            drawn->negative |= row[i] < 0;
            squares += part * part;
        }
        drawn->sums[r] += sum;
        drawn->squares += squares / (double)ipsm_realisation_count(realisations);
    }
}

static void visit(void *context, const float *values, size_t first, size_t count)
{
    const region_pass *work = context;
    for (size_t m = 0; m < work->mean_count; m++)
        add_cells(work->realisations, &work->means[m], values, work->cells + first, count,
                  &work->drawn[m]);
}

static void find_limits(const ipsm_realisations *realisations, const ipsm_regional_mean *mean,
                        const drawn_sums *drawn)
{
    size_t count = ipsm_realisation_count(realisations);
    double variance = 0;
    for (size_t r = 0; r < count; r++)
        variance += drawn->sums[r] * drawn->sums[r] / (double)count;
    double noise = (drawn->squares - variance / drawn->cells) * (1 - drawn->cells / mean->cells),
           scale = variance > 0
                       ? sqrt(1 - fmin(fmax(noise / variance, 0), MOST_NOISE)) / drawn->area
                       : 0;
    double upper = (1 + realisations->level) / 2;
    scale *= tile_student_quantile(upper, FREEDOM) / tile_normal_quantile(upper);
    tile_sort_doubles(drawn->sums, count);

    for (int side = 0; side < 2; side++) {
        double deviation =
                   scale * tile_empirical_quantile(drawn->sums, count, side ? upper : 1 - upper),
               limit = mean->mean + (side ? fmax(deviation, 0) : fmin(deviation, 0));
        mean->limits[side] = fmin(fmax(limit, drawn->negative ? -INFINITY : 0),
                                  mean->formula->condition ? 1 : INFINITY);
    }
}

// The share of the cells' area. NaN if there is no memory.
static double inapplicable_share(const ipsm_realisations *realisations,
                                 const ipsm_regional_mean *mean, const ipsm_sample *cells,
                                 size_t count)
{
    ipsm_source source = realisations->scores.targets[realisations->realised[mean->formula->source]]
                             .sources[IPSM_APPLICABLE];
    tile_arena arena = {0};
    ipsm_site_results results;
    double all = 0, outside = ipsm_sites_predict(&realisations->scores, source.predictor, cells,
                                                 count, &results, &arena)
                                  ? 0
                                  : NAN;
    for (size_t i = 0; i < count && !isnan(outside); i++) {
        double area = isnan(cells[i].covariates[mean->column]) ? 0 : cells[i].weight;
        all += area;
        outside +=
            results.rows[source.predictor->outputs[source.output].row * results.stride + i] == 0
                ? area
                : 0;
    }
    tile_arena_clear(&arena);
    return outside / all;
}

// False if there is no memory.
static bool allow_for_unseen(const ipsm_realisations *realisations, const ipsm_regional_mean *mean,
                             const ipsm_sample *cells, size_t count)
{
    double samples = (double)realisations->scores.training.count;
    if (!mean->formula->condition || fmin(mean->mean, 1 - mean->mean) * samples >= 1)
        return true;
    double unseen = 1 - pow((1 - realisations->level) / 2, 1 / samples) +
                    inapplicable_share(realisations, mean, cells, count);
    if (mean->mean < 0.5)
        mean->limits[1] = fmax(mean->limits[1], fmin(unseen, 1));
    else
        mean->limits[0] = fmin(mean->limits[0], fmax(1 - unseen, 0));
    return !isnan(unseen);
}

static int compare_cells(const void *a, const void *b)
{
    int64_t first = ((const ipsm_sample *)a)->cell, second = ((const ipsm_sample *)b)->cell;
    return (first > second) - (first < second);
}

tile_status ipsm_formula_limits(const ipsm_realisations *realisations, ipsm_sample *cells,
                                size_t count, const ipsm_regional_mean *means, size_t mean_count,
                                tile_error *error)
{
    // Neighbours share the work of a predictor.
    tile_sort(cells, count, sizeof *cells, compare_cells);
    // Under a model without places, the cells have none yet.
    for (size_t i = 0; i < count; i++)
        ipsm_place_cells(&realisations->inputs->places, cells[i].cell, 1, cells[i].place, 1);
    tile_arena arena = {0};
    region_pass work = {realisations, cells, means, TILE_NEW(&arena, drawn_sums, mean_count),
                        mean_count};
    for (size_t m = 0; work.drawn && m < mean_count; m++)
        work.drawn[m].sums = TILE_NEW(&arena, double, ipsm_realisation_count(realisations));
    tile_status status = arena.failed
                             ? tile_no_memory(error)
                             : ipsm_realise_sites(realisations, cells, count, visit, &work, error);
    for (size_t m = 0; m < mean_count && status == TILE_OK; m++)
        if (work.drawn[m].cells > 0) {
            find_limits(realisations, &means[m], &work.drawn[m]);
            if (!allow_for_unseen(realisations, &means[m], cells, count))
                status = tile_no_memory(error);
        }
    tile_arena_clear(&arena);
    return status;
}
