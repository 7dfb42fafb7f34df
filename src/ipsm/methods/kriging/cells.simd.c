// What is done once for each cell, before and after it is compared with the sites. Before, its
// covariates become the scaled features of sites.c and covariance.c. After, its sums become
//
//     prediction  = mean + SD * k' K^-1 y, kept within the range of the samples
//     uncertainty = 1 - exp(-sqrt(least r^2 + excess)) * share of the covariates that it has
//
// and the spread of spread.c, with the limits of calibrate.c and the mean of means.c. The inputs,
// sums and results are matrices of rows x cells, with the rows of rows.h.
#include "base/platform/vector.h"
#include "ipsm/methods/kriging/rows.h"

#include <float.h>
#include <math.h>

_Static_assert(IPSM_AXES == 3, "the vector code writes out x, y and z");

#define IN(row) (batch->inputs + (size_t)(row)*batch->stride + at)
#define GIVEN(k) load(IN(ipsm_host_row(gp, IPSM_HOST_ROWS + (size_t)(k))))
#define SUM(row) load(batch->sums + (size_t)(row)*batch->stride + at)
#define TARGET_ROW(row)                                                                            \
    (batch->results + ipsm_target_row(gp, index, (size_t)(row)) * batch->stride + at)
#define RESULT(result) TARGET_ROW(IPSM_FIRST_RESULT + (result))
#define EACH_VECTOR for (size_t at = 0; at < batch->count; at += LANES)

enum {
    CACHED_CELLS = 1024 // so few cells stay in the cache from one covariate to the next
};

// In the local scale of errors, the overall scale counts as this many sites of similarity 1.
static const float SHRINKAGE = 1;
static const float FARTHEST = 1e6f; // the most SDs that a value counts as beyond the knots

INLINE float along(const float *direction, const float *places, size_t stride)
{
    return direction[0] * places[0] + direction[1] * places[stride] +
           direction[2] * places[2 * stride];
}

void TILE_TIERED(ipsm_kriging_locate)(const ipsm_mesh *mesh, const float *places, size_t stride,
                                      size_t count, float *squares)
{
    for (size_t first = 0; first < count; first += LANES) {
        size_t some = TILE_MIN(count - first, LANES);
        vector square = splat(0);
        for (int axis = 0; axis < 2; axis++) {
            vector at = splat(0), step = splat(axis ? (float)mesh->squares[0] : 1);
            const float *direction = mesh->axes[axis];
            if (some == LANES)
                at = direction[0] * load(places + first) +
                     direction[1] * load(places + stride + first) +
                     direction[2] * load(places + 2 * stride + first);
            for (size_t i = 0; some < LANES && i < some; i++)
                at[i] = along(direction, places + first + i, stride);
            for (int line = 1; line < mesh->squares[axis]; line++)
                square += (vector)((at >= mesh->lines[axis][line]) & (vector_mask)step);
        }
        memcpy(squares + first, &square, some * sizeof(float));
    }
}

static void share_corners(const ipsm_mesh *mesh, const ipsm_batch *batch, const ipsm_span *span)
{
    for (size_t at = span->first; at < span->first + span->count; at += LANES) {
        vector part[2] = {splat(0), splat(0)};
        for (int axis = 0; axis < 2 && mesh->squares[0]; axis++) {
            const float *direction = mesh->axes[axis];
            const float *line = mesh->lines[axis] + (axis ? span->group / (size_t)mesh->squares[0]
                                                          : span->group % (size_t)mesh->squares[0]);
            vector position = direction[0] * load(IN(IPSM_IN_PLACE)) +
                              direction[1] * load(IN(IPSM_IN_PLACE + 1)) +
                              direction[2] * load(IN(IPSM_IN_PLACE + 2));
            part[axis] = within((position - line[0]) / (line[1] - line[0]), 0, 1);
        }
        for (int corner = 0; corner < IPSM_CORNERS; corner++)
            store(IN(IPSM_IN_CORNERS + corner),
                  (corner % 2 ? part[0] : 1 - part[0]) * (corner / 2 ? part[1] : 1 - part[1]));
    }
}

// Finds the scaled feature of quantity k, and adds to the norm and the excess. A cell that lacks
// the quantity gets the mean feature, 0, but the norm of a typical value, so that it is not like
// every average site.
static void add_quantity(const ipsm_gp *gp, const ipsm_batch *batch, int k)
{
    const ipsm_scaling *scaling = &gp->scalings[k];
    const float *knots = scaling->knots, rate = (float)gp->covariance.rates[k],
                root = (float)sqrt(gp->covariance.rates[k]);
    int last = scaling->count - 1;
    float slopes[IPSM_KNOTS], per_sd = scaling->sd > 0 ? fminf(1 / scaling->sd, FLT_MAX) : 0;
    for (int i = 0; i < last; i++)
        slopes[i] =
            fminf((scaling->ranks[i + 1] - scaling->ranks[i]) / (knots[i + 1] - knots[i]), FLT_MAX);
    EACH_VECTOR
    {
        vector x = GIVEN(k), feature = splat(scaling->ranks[0]);
        vector_mask present = magnitude(x) >= 0;
        for (int i = 0; i < last; i++)
            feature = multiply_add(within(x, knots[i], knots[i + 1]) - knots[i], splat(slopes[i]),
                                   feature);
        feature = choose(
            present, (feature + within((x - scaling->mean) * per_sd, -3, 3) / 2) * root, splat(0));
        vector excess = choose(
            present, within((x - within(x, knots[0], knots[last])) * per_sd, -FARTHEST, FARTHEST),
            splat(0));
        store(IN(IPSM_IN_FEATURES + k), feature);
        store(IN(IPSM_IN_NORM),
              load(IN(IPSM_IN_NORM)) + choose(present, feature * feature, splat(rate)));
        float *beyond = IN(ipsm_host_row(gp, IPSM_IN_EXCESS));
        store(beyond, multiply_add(excess * excess, splat(rate), load(beyond)));
    }
}

// Finds the scaled components, and adds to the norm. They are not flat beyond the sites' ranges, so
// there is no excess.
static void add_components(const ipsm_gp *gp, const ipsm_batch *batch)
{
    int count = gp->components.count;
    EACH_VECTOR
    {
        vector sums[IPSM_MOST_COMPONENTS], norm = load(IN(IPSM_IN_NORM));
        for (int j = 0; j < count; j++)
            sums[j] = splat(0);
        const float *loadings = gp->components.loadings;
        for (int k = 0; k < gp->quantity_count; k++, loadings += count) {
            const ipsm_scaling *scaling = &gp->scalings[k];
            if (!(scaling->sd > 0))
                continue;
            vector z =
                within((GIVEN(k) - scaling->mean) / scaling->sd, -IPSM_LARGEST_Z, IPSM_LARGEST_Z);
            for (int j = 0; j < count; j++)
                sums[j] = multiply_add(z, splat(loadings[j]), sums[j]);
        }
        for (int j = 0; j < count; j++) {
            vector feature = sums[j] * (float)sqrt(gp->covariance.rates[j]);
            store(IN(IPSM_IN_FEATURES + j), feature);
            norm = multiply_add(feature, feature, norm);
        }
        store(IN(IPSM_IN_NORM), norm);
    }
}

static void find_features(const ipsm_gp *gp, const ipsm_batch *batch)
{
    const ipsm_covariance_model *model = &gp->covariance;
    double classes = model->idle / 2;
    for (int k = model->quantities; k < model->covariates; k++) {
        classes += model->rates[k];
        memcpy(batch->inputs + (size_t)(IPSM_IN_FEATURES + k) * batch->stride,
               batch->inputs + ipsm_host_row(gp, IPSM_HOST_ROWS + (size_t)(k - model->quantities +
                                                                           gp->quantity_count)) *
                                   batch->stride,
               batch->count * sizeof(float));
    }
    bool gaps = gp->fit->settings.fill_gaps;
    EACH_VECTOR
    {
        vector count = splat(gaps ? 0 : (float)gp->covariate_count);
        for (size_t k = 0; gaps && k < (size_t)gp->covariate_count; k++)
            count += choose(magnitude(GIVEN(k)) >= 0, splat(1), splat(0));
        store(IN(ipsm_host_row(gp, IPSM_IN_PRESENT)),
              gp->covariate_count ? count / (float)gp->covariate_count : splat(1));
        store(IN(ipsm_host_row(gp, IPSM_IN_EXCESS)), splat(0));
        store(IN(IPSM_IN_NORM), splat((float)classes));
    }
    if (gp->components.count)
        add_components(gp, batch);
    for (int k = 0; !gp->components.count && k < model->quantities; k++)
        add_quantity(gp, batch, k);
}

void TILE_TIERED(ipsm_kriging_prepare)(const ipsm_gp *gp, const ipsm_batch *batch)
{
    for (size_t first = 0; first < batch->count; first += CACHED_CELLS)
        find_features(gp, &(ipsm_batch){.inputs = batch->inputs + first,
                                        .stride = batch->stride,
                                        .count = TILE_MIN(batch->count - first, CACHED_CELLS)});
    for (size_t s = 0; s < batch->span_count; s++)
        share_corners(&gp->mesh, batch, &batch->spans[s]);
}

// A cell's greatest environmental similarity to a site. Features are flat beyond the sites' ranges,
// so the excess is added to r^2, or a cell far outside would seem as similar as one at the edge.
INLINE vector environment_of(const ipsm_gp *gp, const ipsm_batch *batch, size_t at, int pattern)
{
    // Without covariates, only its nearness makes a site similar.
    if (gp->covariance.covariates == 0)
        return within(SUM(ipsm_pattern_row(gp, pattern, IPSM_BEST_SIMILARITY)), 0x1p-60f, 1);
    vector best = within(SUM(ipsm_pattern_row(gp, pattern, IPSM_BEST_ENVIRONMENT)), 0x1p-60f, 1);
    vector excess = load(IN(ipsm_host_row(gp, IPSM_IN_EXCESS))), r = logarithm(1 / best);
    vector beyond =
        power_of_two(-square_root(multiply_add(excess, splat((float)(M_LOG2E * M_LOG2E)), r * r)));
    return choose(excess > 0, beyond, best) * load(IN(ipsm_host_row(gp, IPSM_IN_PRESENT)));
}

INLINE void conclude_class(const ipsm_gp *gp, const ipsm_batch *batch, size_t at, int index)
{
    const ipsm_kriged_target *target = &gp->targets[index];
    vector winner = splat(0), lead = splat(-INFINITY), total = splat(0);
    for (int c = 0; c < target->class_count; c++) {
        vector p = multiply_add(SUM(target->first_column + c), splat((float)target->sd),
                                splat(target->shares[c]));
        winner = choose(p > lead, splat((float)c), winner);
        lead = most(p, lead);
        p = most(p, splat(0));
        total += p;
        store(RESULT(IPSM_PROBABILITY + c), p);
    }
    for (int c = 0; c < target->class_count; c++)
        store(RESULT(IPSM_PROBABILITY + c), load(RESULT(IPSM_PROBABILITY + c)) / total);
    store(RESULT(IPSM_PREDICTION), winner);
}

// The natural logarithm of a value that is kept from 2^-20 up.
INLINE vector natural_logarithm(vector x)
{
    return (logarithm(within(x * 0x1p20f, 1, 0x1p100f)) - 20) * (float)M_LN2;
}

INLINE vector find_variance(const ipsm_gp *gp, const ipsm_batch *batch, size_t at, int index,
                            vector distance)
{
    const ipsm_kriged_target *target = &gp->targets[index];
    vector best = least(SUM(ipsm_pattern_row(gp, target->pattern, IPSM_BEST_SIMILARITY)), splat(1)),
           environment =
               least(SUM(ipsm_pattern_row(gp, target->pattern, IPSM_BEST_ENVIRONMENT)), splat(1));
    vector sparseness =
        1 / (1 + SUM(ipsm_pattern_row(gp, target->pattern, IPSM_SQUARED_SIMILARITIES)));
    vector terms[IPSM_VARIANCE_TERMS] = {splat(1),
                                         1 - best,
                                         1 - best * best,
                                         sparseness,
                                         square_root(sparseness),
                                         load(IN(IPSM_IN_NORM)),
                                         1 - environment * environment};
    int last = IPSM_VARIANCE_TERMS;
    IPSM_EACH_TERM (t)
        if (ipsm_term_is_spatial(t))
            terms[--last] = 1 - exponential(distance * (float)(-2 * gp->covariance.decays[t]));
    vector variance = splat(0);
    for (int k = 0; k < IPSM_VARIANCE_TERMS; k++) {
        if (batch->leaves_out)
            store(TARGET_ROW(k), terms[k]);
        variance = multiply_add(terms[k], splat(target->spread.terms[k]), variance);
    }
    return most(variance, splat((float)IPSM_LEAST_NUGGET));
}

// The spread of spread.c, to which the error is proportional, in the units of the prediction.
INLINE vector find_spread(const ipsm_gp *gp, const ipsm_batch *batch, size_t at, int index,
                          vector prediction)
{
    const ipsm_kriged_target *target = &gp->targets[index];
    const ipsm_spread *spread = &target->spread;
    vector distance = SUM(ipsm_pattern_row(gp, target->pattern, IPSM_LEAST_DISTANCE)),
           variance = find_variance(gp, batch, at, index, distance),
           local = (SUM(gp->column_count + index) + SHRINKAGE) /
                   (SUM(ipsm_pattern_row(gp, target->pattern, IPSM_FOURTH_POWERS)) + SHRINKAGE),
           level = (prediction - spread->mean_level) / fmaxf((float)target->sd, FLT_MIN);
    if (batch->leaves_out) {
        store(TARGET_ROW(IPSM_LOCAL_SCALE), local);
        store(TARGET_ROW(IPSM_DISTANCE_ROW), distance);
    }
    vector size = natural_logarithm(1 + magnitude(level));
    level = choose(level < 0, -size, size);
    const vector signs[IPSM_SIGNS] = {[IPSM_SIGN_LEVEL] = level,
                                      [IPSM_SIGN_EXCESS] = most(level, splat(0)),
                                      [IPSM_SIGN_VARIANCE] = natural_logarithm(variance),
                                      [IPSM_SIGN_LOCAL_SCALE] = natural_logarithm(local),
                                      [IPSM_SIGN_DISTANCE] =
                                          natural_logarithm(1 + distance / spread->least_distance)};
    vector exponent = splat(spread->intercept);
    for (int k = 0; k < IPSM_SIGNS; k++)
        exponent += within(signs[k], spread->signs[k].lowest, spread->signs[k].highest) *
                    spread->signs[k].slope;
    for (const ipsm_scaled_class *own = spread->classes;
         own < spread->classes + spread->class_count; own++)
        exponent += choose(GIVEN(own->covariate) == own->code, splat(own->slope), splat(0));
    vector scale = exponential(exponent),
           missing = 1 - load(IN(ipsm_host_row(gp, IPSM_IN_PRESENT)));
    variance *= scale * scale;
    return square_root(variance *
                           (1 + within(variance * spread->overfit - spread->usual_overfit, 0, 1)) +
                       missing) *
           (float)target->sd;
}

INLINE void conclude_value(const ipsm_gp *gp, const ipsm_batch *batch, size_t at, int index)
{
    const ipsm_kriged_target *target = &gp->targets[index];
    const ipsm_spread *calibrated = &target->spread;
    bool logged = gp->fit->targets[target->index].logged;
    vector value = within(multiply_add(SUM(target->first_column), splat((float)target->sd),
                                       splat((float)target->mean)),
                          target->lowest, target->highest);
    store(RESULT(IPSM_PREDICTION), logged ? exponential(value) : value);
    if (!gp->full)
        return;
    vector spread = find_spread(gp, batch, at, index, value), sd = spread * calibrated->sd;
    vector below = spread * calibrated->below, above = spread * calibrated->above;
    vector lower = most(
               value - least(below, most(value - target->lowest, below * calibrated->past_range)),
               splat(calibrated->lowest)),
           upper =
               value + least(above, most(target->highest - value, above * calibrated->past_range));
    if (logged) {
        float zero = (float)gp->fit->targets[target->index].zero;
        vector mean = exponential(
                   least(value + sd * sd * calibrated->retransform, splat(target->highest))),
               odds = exponential((value - calibrated->zero_threshold) /
                                  ((float)IPSM_LOGISTIC * most(sd, splat(1e-6f))));
        store(RESULT(IPSM_MEAN), most(mean - zero / (1 + odds), splat(0)));
        lower = exponential(lower);
        lower = choose(lower < (float)IPSM_ZERO_BELOW * zero, splat(0), lower);
        upper = exponential(upper);
        sd = (exponential(value + sd) - exponential(value - sd)) / 2;
    }
    store(RESULT(IPSM_LOWER), target->too_few ? splat(NAN) : lower);
    store(RESULT(IPSM_UPPER), target->too_few ? splat(NAN) : upper);
    store(RESULT(IPSM_SD), target->too_few ? splat(NAN) : sd);
}

static void diagnose(const ipsm_gp *gp, const ipsm_batch *batch, size_t at, int index)
{
    const ipsm_covariance_model *model = &gp->covariance;
    const float *sums =
        batch->sums + ipsm_pattern_row(gp, gp->targets[index].pattern, 0) * batch->stride + at;
    size_t site = (size_t)sums[IPSM_BEST_SITE * batch->stride];
    const float *features = gp->records + site * ipsm_record_size(gp) + IPSM_SITE_FEATURES;
    float worst = -1, total = sums[IPSM_SIMILARITIES * batch->stride];
    *RESULT(IPSM_NEAREST) = (float)gp->samples[site]->line;
    *RESULT(IPSM_EFFECTIVE) = total * total / sums[IPSM_SQUARED_SIMILARITIES * batch->stride];
    for (int k = 0; k < gp->covariate_count; k++) {
        float given = *IN(ipsm_host_row(gp, IPSM_HOST_ROWS + (size_t)k));
        // The features of the quantities are at hand, unless components stand in for them.
        float square = k < model->quantities && !gp->components.count
                           ? powf(*IN(IPSM_IN_FEATURES + k) - features[k], 2)
                           : (float)ipsm_squared_difference(
                                 gp, k, given, gp->samples[site]->covariates[gp->order[k]]);
        if (square > worst && !isnan(given)) {
            worst = square;
            *RESULT(IPSM_LIMITING) = (float)gp->fit->columns[gp->order[k]];
        }
    }
}

void TILE_TIERED(ipsm_kriging_conclude)(const ipsm_gp *gp, const ipsm_batch *batch)
{
    for (int index = 0; index < gp->target_count; index++) {
        const ipsm_kriged_target *target = &gp->targets[index];
        EACH_VECTOR
        {
            vector environment = environment_of(gp, batch, at, target->pattern);
            if (batch->leaves_out)
                store(TARGET_ROW(IPSM_ENVIRONMENT_ROW), environment);
            store(RESULT(IPSM_UNCERTAINTY), 1 - environment);
            store(RESULT(IPSM_APPLICABLE),
                  choose(environment >= target->least_similarity, splat(1), splat(0)));
            if (target->class_count)
                conclude_class(gp, batch, at, index);
            else
                conclude_value(gp, batch, at, index);
        }
        for (size_t at = 0; gp->fit->settings.diagnostics && at < batch->count; at++)
            diagnose(gp, batch, at, index);
    }
}
