// Runs landscape.ma through the library to get the maps as arrays, and lays snow on them.
#include "foraging.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

extern const char script_landscape[];

static bool bind_text(ipsm_job *job, const char *name, const char *value)
{
    if (!value)
        return true;
    char binding[PATH_MAX];
    if (snprintf(binding, sizeof binding, "%s=%s", name, value) >= (int)sizeof binding)
        return fail("the path of %s is too long", name);
    return check_job(job, ipsm_job_add_covariate(job, binding));
}

// `run` takes a script only as a file.
static bool add_script(ipsm_job *job)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/landscape.ma", ipsm_job_scratch(job));
    FILE *file = fopen(path, "w");
    bool written = file && fputs(script_landscape, file) >= 0;
    if ((file && fclose(file) != 0) || !written)
        return fail("cannot write %s", path);
    return check_job(job, ipsm_job_add_covariate(job, path));
}

// The script prints one number. The end of its line comes in a call of its own.
static void take_cell_size(void *land, const char *text)
{
    if (*text != '\n')
        ((landscape *)land)->cell_size = strtod(text, NULL);
}

static bool run_script(ipsm_job *job, landscape *land, const settings *given, const void *blank)
{
    ipsm_grid grid = {given->columns, given->rows, {0, 100, 0, 100.0 * given->rows, 0, -100}};
    const char *dem = blank ? ipsm_job_raster(job, "dem", &grid, "Byte", blank, NAN) : given->dem;
    char seed[16];
    snprintf(seed, sizeof seed, "%d", given->seed);
    ipsm_job_listen(job, take_cell_size, NULL, land);
    return check_job(job, dem ? IPSM_OK : IPSM_FAILED) && add_script(job) &&
           bind_text(job, "dem", dem) && bind_text(job, "blank", blank ? "1" : NULL) &&
           bind_text(job, "habitat", given->habitat) && bind_text(job, "forage", given->forage) &&
           bind_text(job, "seed", seed) && bind_text(job, "out", ipsm_job_scratch(job)) &&
           check_job(job, ipsm_job_run(job));
}

static bool read_map(ipsm_job *job, const char *name, landscape *land, float **cells)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.tif", ipsm_job_scratch(job), name);
    ipsm_grid grid;
    if (!check_job(job, ipsm_job_read(job, path, &grid, NULL)))
        return false;
    if ((double)grid.width * grid.height > INT_MAX)
        return fail("the landscape has more than %d cells", INT_MAX);
    // From here on the cells are squares on a plane.
    double size = land->cell_size;
    land->grid = (ipsm_grid){grid.width, grid.height, {0, size, 0, size * grid.height, 0, -size}};
    land->cells = grid.width * grid.height;
    *cells = calloc((size_t)land->cells, sizeof **cells);
    return *cells ? check_job(job, ipsm_job_read(job, path, &grid, *cells)) : fail("out of memory");
}

static bool read_maps(ipsm_job *job, landscape *land)
{
    // Smaller cells make the search very slow, and in deep snow no group could leave a larger one.
    if (!(land->cell_size >= 20 && land->cell_size <= 400))
        return fail("the cells are %g m wide, and the model needs 20 to 400 m", land->cell_size);
    if (!read_map(job, "snow_factor", land, &land->snow_factor) ||
        !read_map(job, "bison_range", land, &land->bison_range) ||
        !read_map(job, "forage", land, &land->autumn_forage))
        return false;
    land->forage = calloc((size_t)land->cells, sizeof *land->forage);
    if (!land->forage)
        return fail("out of memory");
    for (int cell = 0; cell < land->cells; cell++)
        land->forage[cell] = land->autumn_forage[cell];
    return true;
}

bool make_landscape(landscape *land, const settings *given)
{
    void *blank = given->dem ? NULL : calloc((size_t)given->rows, (size_t)given->columns);
    if (!given->dem && !blank)
        return fail("out of memory");
    ipsm_job *job = open_job("run", given->threads);
    bool made = job && run_script(job, land, given, blank) && read_maps(job, land);
    ipsm_job_free(job);
    free(blank);
    return made;
}

void free_landscape(landscape *land)
{
    free(land->snow_factor);
    free(land->bison_range);
    free(land->autumn_forage);
    free(land->forage);
}

// Snow builds up until day 120, is gone by day 180, and packs all the while. It changes on every
// third day.
void update_snow(landscape *land, int day, double peak_depth)
{
    if (day % 3 != 1)
        return;
    land->snow_depth = peak_depth * fmin(day / 120.0, (180 - day) / 60.0);
    land->snow_density = 0.15 + 0.2 * day / 180;
}
