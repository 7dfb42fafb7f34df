// Prints the result of `ipsm patches`.
#include "cli/cli.h"

enum {
    CLASSES_SHOWN = 40
};

void cli_show_patches(const json_t *result, const json_t *given)
{
    (void)given;
    const json_t *classes = json_object_get(result, "classes");
    size_t count = json_array_size(classes);
    printf("%.0f patches; sizes are in cells\n", cli_number(result, "patches"));
    if (count > 0)
        printf("%12s %12s %12s %12s\n", "value", "patches", "largest", "mean");
    for (size_t i = 0; i < TILE_MIN(count, CLASSES_SHOWN); i++) {
        const json_t *total = json_array_get(classes, i);
        printf("%12.10g %12.0f %12.0f %12.2f\n", cli_number(total, "value"),
               cli_number(total, "patches"), cli_number(total, "largest"),
               cli_number(total, "mean"));
    }
    if (count > CLASSES_SHOWN)
        printf("and %zu more in classes.csv\n", count - CLASSES_SHOWN);
}
