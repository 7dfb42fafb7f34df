// A made-up survey on smooth layers, and the equations of docs/kriging.md in double.
#pragma once

#include "tests/support/support.h"

#include <stdlib.h>

enum {
    LAYERS = 4 // the last is categorical
};

typedef struct {
    int width, height, count;
    double *layers[LAYERS], *truth; // by cell
    int *cells;                     // by sample; all differ
    double *values, *weights;
    const char *arguments; // the covariates and the samples, with the targets v and class
} survey;

static inline int class_of(double value)
{
    return (value > 9) + (value > 11);
}

static inline void lay_out_land(survey *own, uint64_t *seed)
{
    for (int i = 0; i < own->width * own->height; i++) {
        int row = i / own->width;
        double x = 40.0 * (i % own->width) / own->width, y = 30.0 * row / own->height;
        double a = sin(x / 4) + cos(y / 3) + 0.3 * test_random(seed), b = exp(cos((x + 2 * y) / 7)),
               rock = floor(1.5 + 1.4 * sin(x / 9 - y / 5));
        const double layers[LAYERS] = {a, b, test_random(seed), rock};
        for (int k = 0; k < LAYERS; k++)
            own->layers[k][i] = (float)layers[k];
        own->truth[i] = 9 + 1.5 * a + tanh(b - 1) + (rock == 1) + sin(x * y / 150);
    }
}

// Writes NAME/layerN.tif and NAME.csv. The third layer is noise.
static inline survey make_survey(const char *name, int width, int height, int count)
{
    uint64_t seed = (uint64_t)count;
    int cells = width * height;
    survey own = {width,
                  height,
                  count,
                  .truth = test_memory(cells, sizeof(double)),
                  .cells = test_memory(cells, sizeof(int)),
                  .values = test_memory(count, sizeof(double)),
                  .weights = test_memory(count, sizeof(double)),
                  .arguments = test_format("%s --categorical layer3 --samples %s.csv", name, name)};
    for (int k = 0; k < LAYERS; k++)
        own.layers[k] = test_memory(cells, sizeof(double));
    lay_out_land(&own, &seed);
    test_succeeds("mkdir %s", name);
    for (int k = 0; k < LAYERS; k++)
        test_write_raster(test_format("%s/layer%d.tif", name, k),
                          (test_raster){width, height, .cells = own.layers[k]});
    for (int i = 0; i < cells; i++) {
        int other = test_below(&seed, i + 1);
        own.cells[i] = own.cells[other];
        own.cells[other] = i;
    }
    FILE *out = fopen(test_format("%s.csv", name), "w");
    fputs("id,x,y,v,class,w\n", out);
    for (int i = 0; i < count; i++) {
        own.values[i] = round(1000 * (own.truth[own.cells[i]] + 2 * test_random(&seed) - 1)) / 1000;
        own.weights[i] = 1 + test_below(&seed, 3);
        fprintf(out, "S%d,%.1f,%.1f,%.3f,%d,%g\n", i, test_x(own.cells[i] % width),
                test_y(own.cells[i] / width), own.values[i], class_of(own.values[i]),
                own.weights[i]);
    }
    fclose(out);
    return own;
}

// A kernel with the settings of a model file, and the factored covariance of the samples.
typedef struct {
    const survey *survey;
    double *features[LAYERS], rates[LAYERS];
    double environmental, spatial, joint, linear, spatial_range, joint_range, nugget;
    int count; // of the samples in the factor
    int *samples;
    double *factor;
} reference;

static inline double feature_of(json_t *layer, double x)
{
    json_t *knots = test_member(layer, "knots"), *ranks = test_member(layer, "features");
    double rank = json_number_value(json_array_get(ranks, 0));
    for (size_t k = 1; k < json_array_size(knots); k++) {
        double low = json_number_value(json_array_get(knots, k - 1)),
               high = json_number_value(json_array_get(knots, k));
        rank += fmin(fmax((x - low) / (high - low), 0), 1) *
                (json_number_value(json_array_get(ranks, k)) -
                 json_number_value(json_array_get(ranks, k - 1)));
    }
    return rank +
           fmin(fmax((x - test_number(layer, "mean")) / test_number(layer, "sd"), -3), 3) / 2;
}

static inline double similarity_of(const reference *own, int a, int b, double *product)
{
    double square = 0;
    *product = 0;
    for (int k = 0; k < LAYERS; k++) {
        double u = own->features[k][a], v = own->features[k][b];
        square += own->rates[k] * (k < LAYERS - 1 ? (u - v) * (u - v) : 2 * (u != v));
        *product += own->rates[k] * (k < LAYERS - 1 ? u * v : u == v);
    }
    return exp(0.01 - sqrt(square + 0.01 * 0.01));
}

static inline double covariance_of(const reference *own, int a, int b)
{
    div_t first = div(a, own->survey->width), second = div(b, own->survey->width);
    double product, similarity = similarity_of(own, a, b, &product),
                    d = 10 * hypot(first.rem - second.rem, first.quot - second.quot);
    return own->environmental * similarity + own->spatial * exp(-d / own->spatial_range) +
           own->joint * similarity * exp(-d / own->joint_range) + own->linear * product + 0.3;
}

// Cholesky, without the sample `skipped`.
static inline void factor_without(reference *own, int skipped)
{
    const survey *all = own->survey;
    double mean_weight = 0, *l = own->factor;
    own->count = 0;
    for (int i = 0; i < all->count; i++) {
        mean_weight += all->weights[i] / all->count;
        if (i != skipped)
            own->samples[own->count++] = i;
    }
    for (int i = 0, n = own->count; i < n; i++)
        for (int j = 0; j <= i; j++) {
            double sum =
                covariance_of(own, all->cells[own->samples[i]], all->cells[own->samples[j]]);
            sum += i == j ? own->nugget * mean_weight / all->weights[own->samples[i]] + 0.001 : 0;
            for (int k = 0; k < j; k++)
                sum -= l[i * n + k] * l[j * n + k];
            l[i * n + j] = i == j ? sqrt(sum) : sum / l[j * n + j];
        }
}

// The model must have been tuned with --weight w.
static inline reference make_reference(const survey *all, const char *model)
{
    json_t *target = test_member(test_read_json(model), "targets.0"),
           *kernel = test_member(target, "kernel");
    reference own = {all,
                     .environmental = test_number(kernel, "environmental"),
                     .spatial = test_number(kernel, "spatial"),
                     .joint = test_number(kernel, "joint"),
                     .linear = test_number(kernel, "linear"),
                     .spatial_range = test_number(kernel, "spatial_range"),
                     .joint_range = test_number(kernel, "joint_range"),
                     .nugget = test_number(kernel, "nugget"),
                     .samples = test_memory(all->count, sizeof(int)),
                     .factor = test_memory((size_t)all->count * all->count, sizeof(double))};
    for (int k = 0; k < LAYERS; k++) {
        json_t *layer = json_array_get(test_member(target, "covariates"), k);
        own.rates[k] = test_number(kernel, "scale") * test_number(layer, "weight") / LAYERS;
        own.features[k] = test_memory((size_t)all->width * all->height, sizeof(double));
        for (int i = 0; i < all->width * all->height; i++)
            own.features[k][i] =
                k < LAYERS - 1 ? feature_of(layer, all->layers[k][i]) : all->layers[k][i];
    }
    factor_without(&own, -1);
    return own;
}

// Replaces x by K^-1 x.
static inline void solve(const reference *own, double *x)
{
    int n = own->count;
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < i; k++)
            x[i] -= own->factor[i * n + k] * x[k];
        x[i] /= own->factor[i * n + i];
    }
    for (int i = n; i-- > 0;) {
        for (int k = i + 1; k < n; k++)
            x[i] -= own->factor[k * n + i] * x[k];
        x[i] /= own->factor[i * n + i];
    }
}

// The kriging weights at a cell, by sample of the factor.
static inline double *weights_at(const reference *own, int cell)
{
    double *weights = test_memory(own->count, sizeof(double));
    for (int i = 0; i < own->count; i++)
        weights[i] = covariance_of(own, cell, own->survey->cells[own->samples[i]]);
    solve(own, weights);
    return weights;
}

// `values` are by sample of the survey. With `clipped`, the result keeps to their range.
static inline double krige(const reference *own, const double *values, int cell, bool clipped)
{
    double mean = 0, sum = 0, lowest = INFINITY, highest = -INFINITY,
           *weights = weights_at(own, cell);
    for (int i = 0; i < own->survey->count; i++) {
        mean += values[i] / own->survey->count;
        lowest = fmin(lowest, values[i]);
        highest = fmax(highest, values[i]);
    }
    for (int i = 0; i < own->count; i++)
        sum += weights[i] * (values[own->samples[i]] - mean);
    return clipped ? fmin(fmax(mean + sum, lowest), highest) : mean + sum;
}

// A field of a CSV file without quotes, as a number; the header is row 0. NaN if it is empty.
static inline double field_of(const char *text, int row, int column)
{
    for (; row > 0; row--)
        text = strchr(text, '\n') + 1;
    for (; column > 0; column--)
        text = strchr(text, ',') + 1;
    return *text == ',' || *text == '\n' ? NAN : strtod(text, NULL);
}
