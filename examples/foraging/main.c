// Reads the options, runs the winter and prints a CSV row for each day.
#include "foraging.h"

#include <getopt.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DAYS = 180
};

static const char HELP[] =
    "Usage: foraging [OPTION...]\n\n"
    "Simulates elk and bison over a winter of 180 days, and prints a CSV row for each day.\n\n"
    "  --seed N              for the landscape and the animals (default: 1)\n"
    "  --threads N           workers (default: one for each core)\n"
    "  --groups N            groups of animals (default: 5015)\n"
    "  --snow CM             peak depth on level ground (default: 60)\n"
    "  --serial              move one group after another, not all at once\n"
    "  --patches N           measure patches every N days, or never with 0 (default: 1)\n"
    "  --rows N --columns N  the size of the seeded landscape (default: 285, 584)\n"
    "  --dem RASTER          elevation in metres, in place of the seeded landscape\n"
    "  --habitat RASTER      codes 1 to 4 for grassland, 5 for aspen, 6 for conifers\n"
    "  --forage RASTER       autumn forage in kg/ha\n\n"
    "Example:\n  foraging --seed 2 --snow 80 >winter.csv\n";

static bool read_integer(const char *name, int lowest, int highest, int *value)
{
    char *end;
    long number = strtol(optarg, &end, 10);
    if (end == optarg || *end || number < lowest || number > highest)
        return fail("--%s takes a whole number from %d to %d, not '%s'", name, lowest, highest,
                    optarg);
    *value = (int)number;
    return true;
}

static bool read_path(const char *name, const char **path)
{
    *path = optarg;
    return *optarg || fail("--%s takes the path of a raster", name);
}

static bool read_option(int code, const char *name, settings *given)
{
    switch (code) {
    case 's':
        return read_integer(name, 0, 1000000, &given->seed);
    case 't':
        return read_integer(name, 1, 256, &given->threads);
    case 'g':
        return read_integer(name, 1, 1000000, &given->groups);
    case 'w':
        return read_integer(name, 0, 1000, &given->snow);
    case 'r':
        return read_integer(name, 20, 10000, &given->rows);
    case 'c':
        return read_integer(name, 20, 10000, &given->columns);
    case 'd':
        return read_path(name, &given->dem);
    case 'b':
        return read_path(name, &given->habitat);
    case 'f':
        return read_path(name, &given->forage);
    case 'e':
        return given->serial = true;
    case 'p':
        return read_integer(name, 0, DAYS, &given->patch_interval);
    case 'h':
        exit(fputs(HELP, stdout) < 0);
    default:
        return fail("see foraging --help");
    }
}

static bool read_options(int argc, char **argv, settings *given)
{
    static const struct option options[] = {{"seed", required_argument, NULL, 's'},
                                            {"threads", required_argument, NULL, 't'},
                                            {"groups", required_argument, NULL, 'g'},
                                            {"snow", required_argument, NULL, 'w'},
                                            {"rows", required_argument, NULL, 'r'},
                                            {"columns", required_argument, NULL, 'c'},
                                            {"dem", required_argument, NULL, 'd'},
                                            {"habitat", required_argument, NULL, 'b'},
                                            {"forage", required_argument, NULL, 'f'},
                                            {"serial", no_argument, NULL, 'e'},
                                            {"patches", required_argument, NULL, 'p'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int code, at = 0; (code = getopt_long(argc, argv, "", options, &at)) != -1;)
        if (!read_option(code, options[at].name, given))
            return false;
    if (optind < argc)
        return fail("'%s' is no option; see foraging --help", argv[optind]);
    if (!given->dem && (given->habitat || given->forage))
        return fail("--habitat and --forage need --dem");
    if (given->dem && (given->rows || given->columns))
        return fail("--rows and --columns do not go with --dem, which has its own size");
    given->rows = given->rows ? given->rows : 285;
    given->columns = given->columns ? given->columns : 584;
    return true;
}

static bool print_day(int day, const landscape *land, const population *animals,
                      const settings *given)
{
    // Patches of any forage, and of high forage.
    patch_summary patches[2] = {0};
    int levels = given->patch_interval && day % given->patch_interval == 0 ? 2 : 0;
    for (int i = 0; i < levels; i++)
        if (!measure_patches(land, 0.5 * i, given->threads, &patches[i]))
            return false;

    int elk = 0, bison = 0, total = 0;
    double eaten = 0, travelled = 0, forage = 0, least = 1;
    for (const group *own = animals->groups; own < animals->groups + animals->count; own++) {
        int size = categories[own->category].size;
        total += size;
        if (own->alive)
            *(own->category >= BISON_COW ? &bison : &elk) += size;
        eaten += own->eaten;
        travelled += own->travelled;
    }
    for (int cell = 0; cell < land->cells; cell++)
        if (land->autumn_forage[cell] > 0) {
            forage += land->forage[cell];
            least = fmin(least, land->forage[cell] / land->autumn_forage[cell]);
        }
    printf("%d,%.1f,%d,%d,%.4f,%.1f,%.3f,%.3f,%.9f", day, land->snow_depth, elk, bison,
           (double)(elk + bison) / total, travelled, eaten, forage, least);
    for (int i = 0; i < levels; i++)
        printf(",%d,%d,%.2f", patches[i].count, patches[i].largest, patches[i].radius_squared);
    puts(levels ? "" : ",,,,,,");
    return (fflush(stdout) == 0 && !ferror(stdout)) || fail("cannot write the results");
}

static bool run_winter(landscape *land, population *animals, const settings *given)
{
    puts(
        "day,snow_cm,elk,bison,survival,travelled_km,eaten_kg,forage_kg,least_forage_share,"
        "patches,largest_cells,radius_squared,high_patches,high_largest_cells,high_radius_squared");
    for (int day = 1; day <= DAYS; day++) {
        update_snow(land, day, given->snow);
        if (given->serial)
            move_in_series(land, animals);
        else
            move_in_parallel(land, animals, given->threads);
        balance_energy(animals);
        if (!print_day(day, land, animals, given))
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    settings given = {.seed = 1,
                      .threads = omp_get_max_threads(),
                      .groups = 5015,
                      .snow = 60,
                      .patch_interval = 1};
    if (!read_options(argc, argv, &given))
        return 2;
    landscape land = {0};
    population animals = {0};
    bool done = make_landscape(&land, &given) && make_population(&animals, &land, &given) &&
                run_winter(&land, &animals, &given);
    free_population(&animals);
    free_landscape(&land);
    return !done;
}
