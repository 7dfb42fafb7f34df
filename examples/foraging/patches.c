// Hands the day's map of available forage to the library, for its patches and their radii.
#include "foraging.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static bool read_table(const char *folder, patch_summary *summary)
{
    char path[PATH_MAX], line[512];
    snprintf(path, sizeof path, "%s/patches.csv", folder);
    FILE *file = fopen(path, "r");
    bool valid = file && fgets(line, sizeof line, file);
    *summary = (patch_summary){0};
    while (valid && fgets(line, sizeof line, file)) {
        // The columns are id, value, cells, area, perimeter, x, y and radius_squared.
        patch_summary patch = {summary->count + 1};
        valid = sscanf(line, "%*f,%*f,%d,%*f,%*f,%*f,%*f,%lf", &patch.largest,
                       &patch.radius_squared) == 2;
        summary->count++;
        if (patch.largest > summary->largest)
            *summary = patch;
    }
    if (file)
        fclose(file);
    return valid || fail("cannot read %s", path);
}

// A cell counts if one visit gives bison bulls more than `least_share` of their daily intake.
bool measure_patches(const landscape *land, double least_share, int threads, patch_summary *summary)
{
    unsigned char *map = malloc((size_t)land->cells);
    if (!map)
        return fail("out of memory");
    double least = least_share * daily_intake(BISON_BULL);
    for (int cell = 0; cell < land->cells; cell++)
        map[cell] = intake_at(land, BISON_BULL, cell, land->forage[cell]) > least;

    ipsm_job *job = open_job("patches", threads);
    const char *path = job ? ipsm_job_raster(job, "forage", &land->grid, "Byte", map, 0) : NULL;
    bool measured = job && check_job(job, path ? ipsm_job_add_covariate(job, path) : IPSM_FAILED) &&
                    check_job(job, ipsm_job_set(job, "out", ipsm_job_scratch(job))) &&
                    check_job(job, ipsm_job_run(job)) && read_table(ipsm_job_scratch(job), summary);
    ipsm_job_free(job);
    free(map);
    return measured;
}
