// Compares each cell with each sample, one layer at a time.
#include "tests/support/weighing.h"

enum {
    MOST_CLASSES = 16
};

typedef struct {
    const test_problem *problem;
    const test_method *method;
    const char *stem;     // of the target's files
    json_t *rule, *sizes; // from the model file and the report; either may be NULL
    json_t *layers[TEST_MAX_LAYERS];
    double means[TEST_MAX_LAYERS], sds[TEST_MAX_LAYERS];
    const double *values;
    int *rows, count; // the usable samples
    double *residuals, centre, variance, full_variance, lowest, highest, prior;
    double *scores; // for the cell at hand, the logarithm of each weight
    const double *prediction, *uncertainty, *nearest, *limiting, *effective, *lower, *upper, *sd;
    const double *probabilities[MOST_CLASSES]; // by code; NULL if no sample has it
} check;

static double item(json_t *object, const char *key, size_t index)
{
    return json_number_value(json_array_get(json_object_get(object, key), index));
}

static double rank(json_t *layer, double x, bool clamped)
{
    size_t last = json_array_size(json_object_get(layer, "knots")) - 1;
    double low = item(layer, "knots", 0), high = item(layer, "knots", last);
    for (size_t i = 0; i < last; i++) {
        double a = item(layer, "knots", i), b = item(layer, "knots", i + 1);
        // Knots are floats that were printed with nine digits.
        a = (float)a, b = (float)b;
        if (x >= a && x <= b)
            return (item(layer, "ranks", i) * (b - x) + item(layer, "ranks", i + 1) * (x - a)) /
                   (b - a);
    }
    double end = x < (float)low ? (float)low : (float)high;
    return item(layer, "ranks", x < (float)low ? 0 : last) +
           (clamped || !last ? 0 : (x - end) / (high - low));
}

static double trend(const check *c, int k, double x)
{
    if (!c->rule)
        return 0;
    if (!c->problem->categorical[k])
        return test_number(c->layers[k], "slope") * rank(c->layers[k], x, true);
    for (size_t i = 0; i < json_array_size(json_object_get(c->layers[k], "classes")); i++)
        if (item(c->layers[k], "classes", i) == x)
            return item(c->layers[k], "effects", i);
    return 0;
}

// A layer that the cell lacks is taken from `lender`.
static double whole_trend(const check *c, int cell, int lender)
{
    double sum = 0;
    for (int k = 0; k < c->problem->layer_count; k++) {
        const double *layer = c->problem->layers[k];
        sum += trend(c, k, isnan(layer[cell]) ? layer[lender] : layer[cell]);
    }
    return sum;
}

static int present(const test_problem *problem, int cell)
{
    int count = 0;
    for (int k = 0; k < problem->layer_count; k++)
        count += !isnan(problem->layers[k][cell]);
    return count;
}

static double weight_of(const check *c, int j)
{
    return c->problem->weights ? c->problem->weights[c->rows[j]] : 1;
}

static int site_of(const check *c, int j)
{
    return c->problem->sites[c->rows[j]];
}

// -log of the similarity in one layer.
static double cost(const check *c, int k, int cell, int site)
{
    double x = c->problem->layers[k][cell], v = c->problem->layers[k][site];
    if (isnan(x) || x == v)
        return 0;
    if (c->rule)
        return json_number_value(json_object_get(c->layers[k], "weight")) *
               (c->problem->categorical[k]
                    ? 1
                    : fabs(rank(c->layers[k], x, false) - rank(c->layers[k], v, false)));
    double width = c->sds[k] * c->sds[k] / hypot(c->sds[k], c->means[k] - v);
    return c->problem->categorical[k] ? INFINITY : (x - v) * (x - v) / (2 * width * width);
}

static double log_similarity(const check *c, int cell, int site)
{
    double total = 0;
    for (int k = 0; k < c->problem->layer_count; k++)
        total = c->rule ? total + cost(c, k, cell, site) : fmax(total, cost(c, k, cell, site));
    if (!c->rule)
        return -total;
    int width = c->problem->width, down = cell / width - site / width;
    double d = c->method->distance ? c->method->distance(c->problem, cell, site)
                                   : 10 * hypot(cell % width - site % width, down);
    d /= json_number_value(json_object_get(c->rule, "reach"));
    return -total - json_number_value(json_object_get(c->rule, "decay")) * log1p(d * d);
}

static void measure_layers(check *c)
{
    const test_problem *p = c->problem;
    for (int k = 0; k < p->layer_count; k++) {
        double count = 0, sum = 0, squares = 0;
        for (int i = 0; i < p->width * p->height; i++)
            if (present(p, i) == p->layer_count)
                count++, sum += p->layers[k][i];
        for (int i = 0; i < p->width * p->height; i++)
            if (present(p, i) == p->layer_count)
                squares += pow(p->layers[k][i] - sum / count, 2);
        c->means[k] = sum / count;
        c->sds[k] = sqrt(squares / count);
        c->layers[k] = c->rule ? test_member(c->rule, test_format("covariates.%d", k)) : NULL;
    }
}

static void take_samples(check *c)
{
    const test_problem *p = c->problem;
    c->rows = test_memory((size_t)p->sample_count, sizeof *c->rows);
    c->residuals = test_memory((size_t)p->sample_count, sizeof *c->residuals);
    c->scores = test_memory((size_t)p->sample_count, sizeof *c->scores);
    for (int j = 0; j < p->sample_count; j++)
        if (!isnan(c->values[j]) && present(p, p->sites[j]) == p->layer_count)
            c->rows[c->count++] = j;
    double mean = 0, square = 0;
    c->lowest = INFINITY, c->highest = -INFINITY;
    for (int j = 0; j < c->count; j++) {
        double value = c->values[c->rows[j]], y = c->method->logged ? log(value) : value;
        c->lowest = fmin(c->lowest, value), c->highest = fmax(c->highest, value);
        mean += y / c->count, square += y * y / c->count;
        c->residuals[j] = y - whole_trend(c, site_of(c, j), 0);
        c->centre += c->residuals[j] / c->count;
        c->prior += c->rule ? test_number(c->rule, "prior") * weight_of(c, j) / c->count : 0;
    }
    c->full_variance = square - mean * mean;
    for (int j = 0; j < c->count; j++) {
        c->residuals[j] -= c->centre;
        c->variance += c->residuals[j] * c->residuals[j] / c->count;
    }
}

static const double *map(const check *c, const char *suffix)
{
    return test_read_raster(test_format("%s%s.tif", c->stem, suffix)).cells;
}

static void read_maps(check *c)
{
    c->prediction = map(c, ""), c->uncertainty = map(c, "_uncertainty");
    c->nearest = map(c, "_nearest"), c->limiting = map(c, "_limiting");
    c->effective = map(c, "_effective");
    if (!c->problem->classes)
        c->lower = map(c, "_lower"), c->upper = map(c, "_upper"), c->sd = map(c, "_sd");
    for (int j = 0; c->problem->classes && j < c->count; j++) {
        int code = (int)c->values[c->rows[j]];
        if (!c->probabilities[code])
            c->probabilities[code] = map(c, test_format("_probability_%d", code));
    }
}

// Float32 may break a near tie either way, so the run's own pick is checked and returned.
static int check_pick(const check *c, int cell, double best)
{
    int pick = 0;
    while (pick < c->count && c->rows[pick] + 2 != c->nearest[cell])
        pick++;
    assert_true(pick < c->count);
    assert_near(c->scores[pick], best, 1e-4 * (1 + fabs(best)));
    double worst = 0;
    for (int k = 0; k < c->problem->layer_count; k++)
        worst = fmax(worst, cost(c, k, cell, site_of(c, pick)));
    assert_in_range((int)c->limiting[cell], 1, c->problem->layer_count);
    assert_near(cost(c, (int)c->limiting[cell] - 1, cell, site_of(c, pick)), worst,
                1e-4 * (1 + worst));
    return pick;
}

// The scores have become shares, and `prior` has the rest.
static void check_class(const check *c, int cell, int pick, double prior)
{
    double votes[MOST_CLASSES] = {0}, lead = 0;
    for (int j = 0; j < c->count; j++)
        votes[(int)c->values[c->rows[j]]] += c->scores[j] + prior / c->count;
    for (int code = 0; code < MOST_CLASSES; code++) {
        lead = fmax(lead, votes[code]);
        if (c->probabilities[code])
            assert_near(c->probabilities[code][cell], votes[code], 1e-4);
    }
    if (c->rule)
        assert_near(votes[(int)c->prediction[cell]], lead, 1e-4);
    else
        assert_near(c->prediction[cell], c->values[c->rows[pick]], 0);
}

// A bound may stop at the range of the samples, or at 0.
static void check_bound(const check *c, double actual, double expected, double tolerance)
{
    bool stopped = (expected < c->lowest && actual == (float)c->lowest) ||
                   (expected > c->highest && actual == (float)c->highest) ||
                   (expected < 0 && actual == 0);
    if (!stopped)
        assert_near(actual, expected, tolerance);
}

static void check_value(const check *c, int cell, int pick, double prior)
{
    double mean = 0, square = prior * c->variance, tolerance = 1e-4 * (c->highest - c->lowest);
    for (int j = 0; j < c->count; j++) {
        mean += c->scores[j] * c->residuals[j];
        square += c->scores[j] * c->residuals[j] * c->residuals[j];
    }
    double y = whole_trend(c, cell, site_of(c, pick)) + c->centre + mean;
    double value = fmin(fmax(c->method->logged ? exp(y) : y, c->lowest), c->highest);
    assert_near(c->prediction[cell], value, tolerance);

    double terms[] = {1, square - mean * mean, 1 / c->effective[cell], c->uncertainty[cell]}, v = 0;
    for (size_t i = 0; i < TILE_COUNT(terms); i++)
        v += item(c->sizes, "terms", i) * terms[i];
    v += prior * fmax(0, c->variance - v);
    v += (1 - present(c->problem, cell) / (double)c->problem->layer_count) * c->full_variance;
    double sd = sqrt(v) * test_number(c->sizes, "inflation");
    double half = sd * test_number(c->sizes, "half_width_in_sds");
    bool logged = c->method->logged;
    tolerance += 1e-4 * c->upper[cell];
    assert_near(c->sd[cell], logged ? value * sinh(sd) : sd, tolerance);
    check_bound(c, c->lower[cell], logged ? value / exp(half) : value - half, tolerance);
    check_bound(c, c->upper[cell], logged ? value * exp(half) : value + half, tolerance);
}

// True if the cell has a prediction.
static bool check_cell(const check *c, int cell)
{
    int layers = c->problem->layer_count, known = present(c->problem, cell);
    if (known < (c->method->fill_gaps ? 1 : layers)) {
        assert_true(isnan(c->prediction[cell]) && isnan(c->uncertainty[cell]) &&
                    isnan(c->nearest[cell]) && isnan(c->effective[cell]));
        return false;
    }
    double nearest = -INFINITY, best = -INFINITY, total = 0, squares = 0;
    double threshold = log(c->problem->min_similarity);
    bool borderline = false;
    for (int j = 0; j < c->count; j++) {
        double own = log_similarity(c, cell, site_of(c, j));
        nearest = fmax(nearest, own);
        borderline = borderline || fabs(own - threshold) < 1e-4;
        c->scores[j] = own >= threshold ? own + log(weight_of(c, j)) : -INFINITY;
        best = fmax(best, c->scores[j]);
    }
    assert_near(c->uncertainty[cell], 1 - exp(nearest) * known / layers, 1e-5);
    if (borderline)
        return true;
    if (best == -INFINITY) {
        assert_true(isnan(c->prediction[cell]) && c->effective[cell] == 0);
        assert_true(!c->lower || isnan(c->lower[cell]));
        return false;
    }
    int pick = check_pick(c, cell, best);
    for (int j = 0; j < c->count; j++) {
        c->scores[j] = exp(c->scores[j] - best);
        total += c->scores[j], squares += c->scores[j] * c->scores[j];
    }
    assert_near(c->effective[cell] * squares / (total * total), 1, 1e-3);
    double prior = c->rule ? c->prior / (c->prior + total * exp(best)) : 0;
    for (int j = 0; j < c->count; j++)
        c->scores[j] *= (1 - prior) / total;
    (c->problem->classes ? check_class : check_value)(c, cell, pick, prior);
    return true;
}

int test_check_weighing(const test_problem *problem, const test_method *method, int target,
                        const char *folder)
{
    check c = {problem, method, test_format("%s/t%d", folder, target),
               .values = problem->values[target]};
    if (method->model)
        c.rule = test_member(test_read_json(method->model), test_format("targets.%d", target));
    if (!problem->classes)
        c.sizes = test_member(test_read_json(test_format("%s/report.json", folder)),
                              test_format("model.%d.interval", target));
    measure_layers(&c);
    take_samples(&c);
    read_maps(&c);
    int predicted = 0;
    for (int cell = 0; cell < problem->width * problem->height; cell++)
        predicted += check_cell(&c, cell);
    return predicted;
}
