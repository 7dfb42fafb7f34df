// Evaluates equations 1 to 7 cell by cell, with equation 2 summed over the area.
#include "tests/support/equations.h"

#include <stdio.h>
#include <sys/stat.h>

static double *make_layer(uint64_t *seed, int width, int height, int index, bool categorical)
{
    double *cells = test_memory((size_t)width * (size_t)height, sizeof *cells);
    double phase = 6 * test_random(seed);
    for (int i = 0; i < width * height; i++) {
        int row = i / width, column = i % width;
        double smooth = sin(0.11 * column + phase) + cos(0.17 * row * (index + 1)),
               noise = test_random(seed);
        double value = categorical      ? floor(smooth + (noise < 0.1 ? 20 * noise : 0))
                       : index % 3 == 0 ? 5.7e6 + 900 * smooth // as large as a northing
                       : index % 3 == 1 ? exp(7 * noise * noise * noise)
                                        : smooth + noise;
        cells[i] = test_random(seed) < 0.01 || row + column < 4 ? NAN : (float)value;
    }
    return cells;
}

test_problem test_make_problem(uint64_t seed, int width, int height, int layers, int categorical,
                               int samples, int targets, bool classes)
{
    test_problem problem = {width, height, layers, samples, targets, .classes = classes};
    for (int k = 0; k < layers; k++) {
        problem.categorical[k] = k < categorical;
        problem.layers[k] = make_layer(&seed, width, height, k, k < categorical);
    }
    int *sites = test_memory((size_t)samples, sizeof *sites);
    for (int j = 0; j < samples; j++)
        sites[j] = test_below(&seed, width * height);
    problem.sites = sites;
    for (int t = 0; t < targets; t++) {
        double *values = test_memory((size_t)samples, sizeof *values);
        for (int j = 0; j < samples; j++) {
            values[j] =
                classes ? 3 * test_below(&seed, 6) : (1000 * t + test_below(&seed, 4000)) / 16.0;
            if (t > 0 && test_random(&seed) < (t % 2 ? 0.3 : 0.8))
                values[j] = NAN;
        }
        problem.values[t] = values;
    }
    return problem;
}

const char *test_write_problem(const test_problem *problem, const char *folder)
{
    VSIMkdir(folder, 0777);
    const char *arguments = test_format(
        "%s --samples %s.csv --min-similarity %g%s%s", folder, folder, problem->min_similarity,
        problem->weights ? " --weight w" : "", problem->classes ? " --classes" : "");
    static const char *const layouts[] = {"BLOCKYSIZE=3",
                                          "TILED=YES BLOCKXSIZE=16 BLOCKYSIZE=16 COMPRESS=LZW"};
    for (int k = 0; k < problem->layer_count; k++) {
        test_write_raster(test_format("%s/layer%d.tif", folder, k),
                          (test_raster){problem->width, problem->height,
                                        .cells = problem->layers[k], .nodata = -9999,
                                        .options = layouts[k % 2]});
        if (problem->categorical[k])
            arguments = test_format("%s --categorical layer%d", arguments, k);
    }
    FILE *table = fopen(test_format("%s.csv", folder), "w");
    assert_non_null(table);
    fputs("x,y,w", table);
    for (int t = 0; t < problem->target_count; t++) {
        fprintf(table, ",t%d", t);
        arguments = test_format("%s --target t%d", arguments, t);
    }
    for (int j = 0; j < problem->sample_count; j++) {
        int site = problem->sites[j];
        fprintf(table, "\n%.1f,%.1f,%.17g", test_x(site % problem->width),
                test_y(site / problem->width), problem->weights ? problem->weights[j] : 1);
        for (int t = 0; t < problem->target_count; t++)
            fprintf(table, isnan(problem->values[t][j]) ? "," : ",%.17g", problem->values[t][j]);
    }
    fclose(table);
    return arguments;
}

static bool in_area(const test_problem *problem, int cell)
{
    for (int k = 0; k < problem->layer_count; k++)
        if (isnan(problem->layers[k][cell]))
            return false;
    return true;
}

static double spread(const test_problem *problem, const bool *area, int layer, double centre,
                     double *mean)
{
    double sum = 0, squares = 0, count = 0;
    for (int i = 0; i < problem->width * problem->height; i++)
        if (area[i]) {
            sum += problem->layers[layer][i];
            squares += (problem->layers[layer][i] - centre) * (problem->layers[layer][i] - centre);
            count++;
        }
    *mean = sum / count;
    return sqrt(squares / count);
}

// By sample, then layer; 0 for a constant layer.
static double *widths(const test_problem *problem, const bool *area)
{
    double *all = test_memory((size_t)problem->sample_count * (size_t)problem->layer_count,
                              sizeof *all),
           mean;
    for (int k = 0; k < problem->layer_count; k++) {
        spread(problem, area, k, 0, &mean);
        double sd = spread(problem, area, k, mean, &mean);
        for (int j = 0; j < problem->sample_count && sd > 0 && !problem->categorical[k]; j++)
            all[j * problem->layer_count + k] =
                sd * sd / spread(problem, area, k, problem->layers[k][problem->sites[j]], &mean);
    }
    return all;
}

static double log_similarity(const test_problem *problem, const double *width, int cell, int site)
{
    double least = 0;
    for (int k = 0; k < problem->layer_count; k++) {
        double difference = problem->layers[k][cell] - problem->layers[k][site];
        if (problem->categorical[k] && difference != 0)
            return -INFINITY;
        if (width[k] > 0)
            least = fmin(least, -difference * difference / (2 * width[k] * width[k]));
    }
    return least;
}

// `scores` holds the logarithm of each sample's weight in equations 5 and 6.
static void check_prediction(const test_problem *problem, const double *values,
                             const double *scores, double actual)
{
    double best = -INFINITY, lowest = INFINITY, highest = -INFINITY, sum = 0, total = 0;
    for (int j = 0; j < problem->sample_count; j++) {
        best = fmax(best, scores[j]);
        lowest = fmin(lowest, values[j]);
        highest = fmax(highest, values[j]);
    }
    bool tied = false;
    for (int j = 0; j < problem->sample_count; j++)
        if (scores[j] > -INFINITY) {
            sum += exp(scores[j] - best) * values[j];
            total += exp(scores[j] - best);
            tied = tied || (values[j] == actual && scores[j] >= best - 1e-5 * (1 + fabs(best)));
        }
    if (problem->classes && total > 0)
        assert_true(tied);
    else
        assert_near(actual, total > 0 ? sum / total : NAN, 1e-4 * (highest - lowest));
}

int test_check_maps(const test_problem *problem, int target, const char *folder, const char *name)
{
    test_raster prediction = test_read_raster(test_format("%s/%s.tif", folder, name));
    test_raster uncertainty = test_read_raster(test_format("%s/%s_uncertainty.tif", folder, name));
    int cells = problem->width * problem->height, predicted = 0;
    assert_int_equal(prediction.width * prediction.height, cells);
    bool *area = test_memory((size_t)cells, sizeof *area);
    for (int i = 0; i < cells; i++)
        area[i] = in_area(problem, i);
    const double *width = widths(problem, area), *values = problem->values[target];
    double *scores = test_memory((size_t)problem->sample_count, sizeof *scores),
           threshold = log(problem->min_similarity);
    for (int i = 0; i < cells; i++) {
        double nearest = -INFINITY;
        bool borderline = false; // float32 may fall on either side of the threshold
        for (int j = 0; j < problem->sample_count; j++) {
            bool usable = area[i] && area[problem->sites[j]] && !isnan(values[j]);
            double own = usable ? log_similarity(problem, width + j * problem->layer_count, i,
                                                 problem->sites[j])
                                : -INFINITY;
            nearest = fmax(nearest, own);
            borderline = borderline || fabs(own - threshold) < 1e-5;
            scores[j] = own >= threshold ? own + log(problem->weights ? problem->weights[j] : 1)
                                         : -INFINITY;
        }
        assert_near(uncertainty.cells[i], area[i] ? 1 - exp(nearest) : NAN, 1e-5);
        if (!borderline)
            check_prediction(problem, values, scores, prediction.cells[i]);
        predicted += !isnan(prediction.cells[i]);
    }
    return predicted;
}
