// Prints the result of `ipsm validate`.
#include "base/platform/files.h"
#include "cli/cli.h"

#include <cpl_string.h>
#include <math.h>

enum {
    MOST_CLASSES_SHOWN = 20,
    MOST_TARGETS_IN_FULL = 6
};

enum {
    AS_RMSE = -1 // the decimals that give the RMSE four digits
};

typedef struct {
    const char *key, *heading;
    int decimals;
} column;

static const column property_columns[] = {{"n", "n", 0},
                                          {"me", "ME", AS_RMSE},
                                          {"mae", "MAE", AS_RMSE},
                                          {"rmse", "RMSE", AS_RMSE},
                                          {"r2", "R2", 3},
                                          {"concordance", "CCC", 3},
                                          {0}};
static const column class_columns[] = {
    {"n", "n", 0}, {"accuracy", "accuracy", 3}, {"kappa", "kappa", 3}, {0}};

static void put_string(const json_t *string)
{
    cli_put_text(stdout, json_is_string(string) ? json_string_value(string) : "");
}

static void show_headings(const char *label, const column *columns)
{
    printf("  %-19s", label);
    for (; columns->key; columns++)
        printf(" %9s", columns->heading);
    putchar('\n');
}

static void show_scores(const char *label, const json_t *scores, const column *columns)
{
    double rmse = cli_number(scores, "rmse"), power = rmse > 0 ? floor(log10(rmse)) : 3;
    printf("  %-19s", label);
    for (; columns->key; columns++) {
        double value = cli_number(scores, columns->key);
        int decimals = columns->decimals == AS_RMSE ? (int)fmax(0, 3 - power) : columns->decimals;
        if (isnan(value))
            printf(" %9s", "-");
        else if (decimals > 6 || fabs(value) >= 1e8)
            printf(" %9.3g", value);
        else
            printf(" %9.*f", decimals, fabs(value) < pow(10, -decimals) / 2 ? 0 : value);
    }
    putchar('\n');
}

static void show_confusion(const json_t *confusion)
{
    const json_t *labels = json_object_get(confusion, "labels");
    size_t count = json_array_size(labels);
    if (count == 0 || count > MOST_CLASSES_SHOWN)
        return;
    printf("  Confusion matrix: a row for each observed class, a column for each predicted one\n");
    printf("    ");
    for (size_t k = 0; k < count; k++)
        printf(" %4zu", k + 1);
    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(json_object_get(confusion, "matrix"), i);
        printf("\n  %2zu", i + 1);
        for (size_t k = 0; k < count; k++)
            printf(" %4.0f", json_number_value(json_array_get(row, k)));
        printf("  ");
        put_string(json_array_get(labels, i));
    }
    putchar('\n');
}

static void show_details(const json_t *target, const column *columns)
{
    const json_t *classes = json_object_get(target, "by_uncertainty");
    if (json_array_size(classes) > 1) {
        printf("  By uncertainty:\n");
        for (size_t i = 0; i < json_array_size(classes); i++) {
            const json_t *part = json_array_get(classes, i);
            show_scores(
                CPLSPrintf("%.4f to %.4f", cli_number(part, "from"), cli_number(part, "to")), part,
                columns);
        }
    }
    show_confusion(json_object_get(target, "confusion"));
}

static void show_interval(const json_t *target, const char *method)
{
    const json_t *interval = json_object_get(target, "interval");
    if (cli_number(interval, "n") > 0)
        printf(
            "  The %g%% interval%s%s covers %.1f%% of the samples, and is %.4g wide on average.\n",
            100 * cli_number(interval, "level"), *method ? " of " : "", method,
            100 * cli_number(interval, "coverage"), cli_number(interval, "width"));
}

static void show_weighting(const json_t *design)
{
    const json_t *accuracy = json_object_get(design, "accuracy"),
                 *error = json_object_get(design, "error"),
                 *squares = json_object_get(design, "squared_error");
    printf("  Weighted by the design, for %.6g ha.", cli_number(design, "area_ha"));
    double percent = 100 * cli_number(design, "level");
    if (!isnan(cli_number(accuracy, "mean_lower")))
        printf(" %g%% interval of the accuracy: %.3f to %.3f.", percent,
               fmax(cli_number(accuracy, "mean_lower"), 0),
               fmin(cli_number(accuracy, "mean_upper"), 1));
    if (!isnan(cli_number(error, "mean_lower")))
        printf(" %g%% intervals: ME %.4g to %.4g, RMSE %.4g to %.4g.", percent,
               cli_number(error, "mean_lower"), cli_number(error, "mean_upper"),
               sqrt(fmax(cli_number(squares, "mean_lower"), 0)),
               sqrt(cli_number(squares, "mean_upper")));
    putchar('\n');
}

static const json_t *target_of(const json_t *method, size_t index)
{
    return json_array_get(json_object_get(method, "targets"), index);
}

static void show_method(const json_t *method, size_t index, const column *columns)
{
    const json_t *target = target_of(method, index);
    const char *name =
        EQUAL(cli_text(method, "method"), "ipsm") ? "iPSM" : cli_text(method, "method");
    show_scores(name, json_object_get(target, "metrics"), columns);
    if (cli_number(target, "unpredicted") > 0)
        show_scores(CPLSPrintf("%s, else baseline", name), json_object_get(target, "with_fallback"),
                    columns);
}

// The result itself is about the first of its "methods".
static void show_target(const json_t *result, size_t index, bool in_full)
{
    const json_t *target = target_of(result, index), *methods = json_object_get(result, "methods");
    bool classes = json_is_true(json_object_get(target, "classes"));
    const column *columns = classes ? class_columns : property_columns;
    double unpredicted = cli_number(target, "unpredicted");
    putchar('\n');
    put_string(json_object_get(target, "name"));
    printf(": %.0f samples, %.0f (%.1f%%) unpredicted\n", cli_number(target, "n"), unpredicted,
           100 * cli_number(target, "unpredicted_share"));
    show_headings("", columns);
    show_method(result, index, columns);
    for (size_t m = 1; m < json_array_size(methods); m++)
        show_method(json_array_get(methods, m), index, columns);
    show_scores(classes ? "baseline: majority" : "baseline: mean",
                json_object_get(target, "baseline"), columns);
    if (json_object_get(target, "design"))
        show_weighting(json_object_get(target, "design"));
    if (in_full && !methods)
        show_details(target, columns);
    if (!methods)
        show_interval(target, "");
    for (size_t m = 0; m < json_array_size(methods); m++)
        show_interval(target_of(json_array_get(methods, m), index),
                      cli_text(json_array_get(methods, m), "method"));
}

static void show_formulas(const json_t *result)
{
    size_t i;
    const json_t *entry;
    json_array_foreach (json_object_get(result, "formulas"), i, entry) {
        putchar('\n');
        put_string(json_object_get(entry, "name"));
        printf(": %.0f samples\n", cli_number(entry, "n"));
        show_headings("", property_columns);
        show_scores(cli_text(result, "method"), json_object_get(entry, "metrics"),
                    property_columns);
        show_interval(entry, "");
    }
    json_array_foreach (json_object_get(result, "conditions"), i, entry) {
        putchar('\n');
        put_string(json_object_get(entry, "name"));
        printf(": %.0f samples\n", cli_number(entry, "n"));
        if (!isnan(cli_number(entry, "brier")))
            printf("  The Brier score is %.4f, and %.4f with one probability for all. Lower is "
                   "better.\n",
                   cli_number(entry, "brier"), cli_number(entry, "baseline_brier"));
    }
}

void cli_show_validate(const json_t *result, const json_t *given)
{
    const json_t *targets = json_object_get(result, "targets");
    printf("Validated by ");
    put_string(json_object_get(json_object_get(result, "folds"), "description"));
    printf(" in %.2f s.\n", cli_number(json_object_get(result, "seconds"), "total"));
    const json_t *medians = json_object_get(json_object_get(result, "folds"), "median_distance");
    if (medians)
        printf("The median distance to a training sample is %.0f m in the folds, and %.0f m in the "
               "map.\n",
               cli_number(medians, "folds"), cli_number(medians, "map"));
    for (size_t i = 0; i < json_array_size(targets); i++)
        show_target(result, i, json_array_size(targets) <= MOST_TARGETS_IN_FULL);
    show_formulas(result);
    putchar('\n');
    if (!json_is_true(json_object_get(json_array_get(targets, 0), "classes")))
        printf("ME is predicted minus observed; CCC is Lin's concordance.\n");
    printf("Each sample's result is in validation.csv; the report is ");
    cli_put_text(stdout, tile_path_in(cli_text(given, "out"), "report.html"));
    putchar('\n');
}
