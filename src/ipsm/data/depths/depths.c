// Turns the horizons of each profile into values at standard depths.
#include "ipsm/data/depths/profiles.h"
#include "ipsm/data/depths/spline.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>

enum {
    MOST_INTERVALS = 200
};

static const char GLOBAL_SOIL_MAP[] = "0,5,15,30,60,100,200";

// A profile stands for an interval if it spans this much of it.
static const double LEAST_SHARE = 0.5;

// No soil ends this near the surface, in centimetres.
static const double LOOKS_LIKE_METRES = 4;

typedef struct {
    ipsm_job *job;
    ipsm_profiles profiles;
    double depths[MOST_INTERVALS + 1];
    int intervals;
    ipsm_horizon *horizons; // of the profile at hand
    tile_arena *arena;
} harmonising;

static tile_status parse_depths(harmonising *work, const char *text)
{
    const char *at = EQUAL(text, "globalsoilmap") ? GLOBAL_SOIL_MAP : text;
    for (int i = 0; i <= MOST_INTERVALS; i++) {
        char *end;
        work->depths[i] = CPLStrtod(at, &end);
        if (end == at || !isfinite(work->depths[i]) ||
            (i > 0 && work->depths[i] <= work->depths[i - 1]))
            break;
        at = end + strspn(end, " ");
        work->intervals = i;
        if (!*at && i > 0)
            return TILE_OK;
        if (*at++ != ',')
            break;
    }
    return tile_misuse(
        &work->job->error,
        "--depths takes globalsoilmap, or 2 to %d rising depths in cm such as 0,30,100, not '%s'",
        MOST_INTERVALS + 1, text);
}

// The profile's horizons that have a value. Of two that overlap, the upper one stays.
static size_t collect(const harmonising *work, const ipsm_profile *profile, const double *values,
                      ipsm_lines *overlaps)
{
    size_t count = 0;
    for (const ipsm_layer_row *row = profile->rows; row < profile->rows + profile->count; row++) {
        if (isnan(values[row->row]))
            continue;
        if (count > 0 && row->top < work->horizons[count - 1].bottom)
            ipsm_lines_add(overlaps, ipsm_table_line(work->profiles.horizons, row->row));
        else
            work->horizons[count++] =
                (ipsm_horizon){.top = row->top, .bottom = row->bottom, .value = values[row->row]};
    }
    return count;
}

static double shared_thickness(double top, double bottom, const double *interval)
{
    return fmax(0, fmin(bottom, interval[1]) - fmax(top, interval[0]));
}

// The class that fills most of the interval; on a tie, the upper one.
static double dominant_class(const ipsm_horizon *horizons, size_t count, const double *interval)
{
    double most = 0, class = NAN;
    for (size_t i = 0; i < count; i++) {
        double filled = 0;
        for (size_t k = i; k < count; k++)
            if (horizons[k].value == horizons[i].value)
                filled += shared_thickness(horizons[k].top, horizons[k].bottom, interval);
        class = filled > most ? horizons[i].value : class;
        most = fmax(most, filled);
    }
    return class;
}

// Fills one target for each interval.
static void harmonise(const harmonising *work, const ipsm_target *column, ipsm_target *targets)
{
    const ipsm_profiles *profiles = &work->profiles;
    double lambda = work->job->settings.lambda == IPSM_UNSET ? 0.1 : work->job->settings.lambda,
           lowest = INFINITY;
    for (size_t row = 0; row < profiles->horizons->rows; row++)
        lowest = fmin(lowest, column->values[row]);
    ipsm_lines overlaps = {0}, negative = {0};
    for (size_t p = 0; p < profiles->count; p++) {
        ipsm_horizon *horizons = work->horizons;
        size_t count = collect(work, &profiles->items[p], column->values, &overlaps);
        ipsm_spline_fit(horizons, count, lambda);
        bool overshoots = false;
        for (int i = 0; i < work->intervals; i++) {
            const double *interval = &work->depths[i];
            double spanned =
                count ? shared_thickness(horizons[0].top, horizons[count - 1].bottom, interval) : 0;
            double *value = &targets[i].values[p];
            *value = NAN;
            if (spanned >= LEAST_SHARE * (interval[1] - interval[0]))
                *value = column->categories
                             ? dominant_class(horizons, count, interval)
                             : ipsm_spline_mean(horizons, count, interval[0], interval[1]);
            overshoots = overshoots || (*value < 0 && lowest >= 0);
        }
        if (overshoots)
            ipsm_lines_add(&negative, profiles->items[p].site.line);
    }
    ipsm_profiles_note(
        work->job, profiles->horizons, &overlaps,
        CPLSPrintf("left out of %.200s for overlapping the horizon above", column->name));
    ipsm_profiles_note(
        work->job, profiles->sites, &negative,
        CPLSPrintf("of profiles whose spline for %.200s dips below 0, which is not clamped",
                   column->name));
}

static bool is_reached(const ipsm_samples *samples, const ipsm_target *target)
{
    for (size_t p = 0; p < samples->count; p++)
        if (samples->items[p].cell >= 0 && !isnan(target->values[p]))
            return true;
    return false;
}

static tile_status add_targets(const harmonising *work, ipsm_samples *samples, int index)
{
    ipsm_job *job = work->job;
    ipsm_target column, *targets = samples->targets + samples->target_count;
    TILE_TRY(ipsm_target_read(&column, index, work->profiles.horizons, job, work->arena));
    for (int i = 0; i < work->intervals; i++) {
        targets[i] = column;
        targets[i].property = column.name;
        targets[i].name = tile_arena_format(work->arena, "%s_%g-%gcm", column.name, work->depths[i],
                                            work->depths[i + 1]);
        targets[i].values = TILE_NEW(work->arena, double, samples->count);
    }
    if (work->arena->failed)
        return tile_no_memory(&job->error);
    harmonise(work, &column, targets);
    int kept = 0;
    for (int i = 0; i < work->intervals; i++) {
        if (is_reached(samples, &targets[i]))
            targets[kept++] = targets[i];
        else
            tile_note(&job->observer,
                      "there is no %s: no profile on the grid spans half of that depth",
                      targets[i].name);
    }
    samples->target_count += kept;
    if (kept == 0)
        return tile_fail(&job->error,
                         "%s has no usable profile for %s at any of the depths, which are in cm",
                         work->profiles.horizons->path, column.name);
    return TILE_OK;
}

tile_status ipsm_depths_read(ipsm_samples *samples, ipsm_job *job, const char *path,
                             const tile_grid *grid, tile_arena *arena)
{
    harmonising work = {.job = job, .arena = arena};
    const ipsm_profiles *profiles = &work.profiles;
    TILE_TRY(ipsm_require(job, job->settings.depths, "depths"));
    TILE_TRY(parse_depths(&work, job->settings.depths));
    TILE_TRY(ipsm_profiles_read(&work.profiles, job, path, grid, arena));
    int columns = CSLCount(job->settings.target);
    *samples = (ipsm_samples){.path = profiles->sites->path,
                              .table = profiles->sites,
                              .items = TILE_NEW(arena, ipsm_sample, profiles->count),
                              .count = profiles->count,
                              .targets = TILE_NEW(arena, ipsm_target, columns * work.intervals)};
    work.horizons = TILE_NEW(arena, ipsm_horizon, profiles->horizons->rows);
    if (arena->failed)
        return tile_no_memory(&job->error);
    double deepest = NAN;
    for (size_t p = 0; p < profiles->count; p++) {
        const ipsm_profile *profile = &profiles->items[p];
        samples->items[p] = profile->site;
        deepest =
            profile->count ? fmax(deepest, profile->rows[profile->count - 1].bottom) : deepest;
    }
    if (deepest < LOOKS_LIKE_METRES && work.depths[work.intervals] > LOOKS_LIKE_METRES)
        return tile_fail(&job->error,
                         "%s: no horizon ends below %g; depths must be in cm, not in metres", path,
                         deepest);
    for (int i = 0; i < columns; i++)
        TILE_TRY(add_targets(&work, samples, i));
    return ipsm_samples_find_repeats(samples, job);
}
