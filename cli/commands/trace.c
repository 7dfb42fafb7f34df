// Prints the result of `ipsm trace`.
#include "cli/cli.h"

#include <cpl_string.h>
#include <math.h>

enum {
    ID_WIDTH = 20
};

// A number, or the label of a class.
static const char *text_of(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value)
                                 : CPLSPrintf("%.6g", json_number_value(value));
}

static void show_sample(const json_t *sample)
{
    fputs("  ", stdout);
    cli_put_padded(*cli_text(sample, "id") ? cli_text(sample, "id")
                                           : CPLSPrintf("line %.0f", cli_number(sample, "line")),
                   ID_WIDTH);
    printf(" %8.4f %12.6g  ", cli_number(sample, "weight"), cli_number(sample, "contribution"));
    cli_put_padded(text_of(json_object_get(sample, "value")), 12);
    printf(" %10.0f  ", cli_number(sample, "distance"));
    cli_put_text(stdout, cli_text(sample, "differs_most_in"));
    putchar('\n');
}

static void show_target(const json_t *target)
{
    const json_t *samples = json_object_get(target, "samples"),
                 *rest = json_object_get(target, "rest"),
                 *prediction = json_object_get(target, "prediction");
    putchar('\n');
    cli_put_text(stdout, cli_text(target, "name"));
    fputs(": ", stdout);
    cli_put_text(stdout, json_is_null(prediction) ? "no prediction" : text_of(prediction));
    printf(", with an uncertainty of %.3f\n", cli_number(target, "uncertainty"));
    if (json_is_null(prediction))
        return;
    printf("  %-*s %8s %12s  %-12s %10s  %s\n", ID_WIDTH, "sample", "weight", "contribution",
           "value", "metres", "differs most in");
    for (size_t i = 0; i < json_array_size(samples); i++)
        show_sample(json_array_get(samples, i));
    if (cli_number(rest, "samples") > 0)
        printf("  %-*s %8.4f %12.6g\n", ID_WIDTH,
               CPLSPrintf("the other %.0f", cli_number(rest, "samples")),
               cli_number(rest, "weight"), cli_number(rest, "contribution"));
    double total = cli_number(target, "total"), adjustment = cli_number(target, "adjustment");
    if (fabs(adjustment) > 1e-5 * fabs(total))
        printf("  %-*s %8s %12.6g\n", ID_WIDTH, "trend and bounds", "", adjustment);
    printf("  %-*s %8s %12.6g%s\n", ID_WIDTH, "sum", "", total,
           json_is_true(json_object_get(target, "classes")) ? "  the weight of the predicted class"
           : EQUAL(cli_text(target, "transform"), "log")    ? "  the logarithm of the prediction"
                                                            : "");
}

void cli_show_trace(const json_t *result, const json_t *given)
{
    (void)given;
    const json_t *targets = json_object_get(result, "targets");
    printf("At x %.10g, y %.10g, by %s:\n", cli_number(result, "x"), cli_number(result, "y"),
           cli_text(result, "method_title"));
    for (size_t t = 0; t < json_array_size(targets); t++)
        show_target(json_array_get(targets, t));
}
