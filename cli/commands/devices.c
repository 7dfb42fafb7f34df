// Prints the result of `ipsm devices`.
#include "cli/cli.h"

void cli_show_devices(const json_t *result, const json_t *given)
{
    (void)given;
    printf("%-11s %-7s %s\n", "--backend", "--device", "hardware");
    printf("%-11s %-8s %.0f threads, %s\n", "openmp", "", cli_number(result, "threads"),
           cli_text(result, "cpu_tier"));
    size_t i;
    json_t *devices = json_object_get(result, "devices"), *device;
    json_array_foreach (devices, i, device) {
        char memory[32];
        printf("%-11s %-8.0f %s (%s), %.0f compute units, %s\n", cli_text(device, "backend"),
               cli_number(device, "device"), cli_text(device, "name"), cli_text(device, "platform"),
               cli_number(device, "compute_units"),
               tile_format_bytes(cli_number(device, "memory"), memory));
    }
    if (cli_number(result, "gpus") > 0 || json_array_size(devices) > 1)
        printf("%-11s %-8s the CPU and every GPU together; for a script, every OpenCL device\n",
               "hybrid", "");
    if (json_array_size(devices) == 0)
        puts("No OpenCL driver is installed.");
}
