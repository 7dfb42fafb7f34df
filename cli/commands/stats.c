// Prints the result of `ipsm stats`.
#include "cli/cli.h"

void cli_show_stats(const json_t *result, const json_t *given)
{
    (void)given;
    const json_t *layers = json_object_get(result, "layers");
    printf("%.0f cells in the mapping area\n%12s %12s %12s %12s  layer\n",
           cli_number(result, "cells"), "mean", "sd", "min", "max");
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const json_t *layer = json_array_get(layers, i);
        printf("%12.6g %12.6g %12.6g %12.6g  ", cli_number(layer, "mean"), cli_number(layer, "sd"),
               cli_number(layer, "min"), cli_number(layer, "max"));
        cli_put_text(stdout, json_string_value(json_object_get(layer, "name")));
        putchar('\n');
    }
}
