// Finds a survey whose values are in another unit than the header says.
#include "ipsm/samples/times/times.h"

#include "base/sort.h"
#include "ipsm/samples/depths/profiles.h"

#include <math.h>

enum {
    FEWEST_COMPARED = 5 // values of a survey
};

// A profile counts with its first value below the litter, since surveys may go to different depths.
static double value_of(const ipsm_samples *samples, const double *values, size_t index, int survey)
{
    if (!samples->profiles)
        return samples->items[index].survey == survey ? values[index] : NAN;
    const ipsm_profile *profile = &samples->profiles->items[index];
    for (size_t i = 0; i < profile->count && profile->site.survey == survey; i++)
        if (profile->rows[i].bottom > 0 && !isnan(values[profile->rows[i].row]))
            return values[profile->rows[i].row];
    return NAN;
}

tile_status ipsm_surveys_compare_units(const ipsm_samples *samples, const ipsm_target *column,
                                       bool mapped, const ipsm_sample_settings *settings,
                                       tile_arena *arena, tile_error *error)
{
    const ipsm_times *times = samples->times;
    if (!times || column->categories ||
        ipsm_given_unit(settings->table.units, column->name, mapped))
        return TILE_OK;
    double *values = TILE_NEW(arena, double, samples->count + 1), quartiles[IPSM_MOST_SURVEYS][3];
    if (!values)
        return tile_no_memory(error);
    for (int survey = 0; survey < times->count; survey++) {
        size_t count = 0;
        for (size_t i = 0; i < samples->count; i++) {
            values[count] = value_of(samples, column->values, i, survey);
            count += values[count] > 0;
        }
        tile_sort_doubles(values, count);
        for (size_t i = 0; i < 3; i++)
            quartiles[survey][i] = count >= FEWEST_COMPARED ? values[count * (i + 1) / 4] : NAN;
    }
    for (int low = 0; low < times->count; low++)
        for (int high = 0; high < times->count; high++)
            if (ipsm_looks_like_other_unit(quartiles[high], quartiles[low]))
                return tile_fail_as(
                    error, "surveys_differ_in_unit(file, column, survey, times, other_survey)",
                    "%s: %s is in %s %.0f times as high as in %s, so the surveys may have "
                    "different units. Convert one of them, or put each into a file with the unit "
                    "in its header. If they have the same unit, give it with --units",
                    samples->profiles ? samples->profiles->horizons->path : samples->path,
                    column->name, times->labels[high], quartiles[high][1] / quartiles[low][1],
                    times->labels[low]);
    return TILE_OK;
}
