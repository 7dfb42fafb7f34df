// Samples through time. The column of --time sorts them into surveys, and a target is then its
// column at one survey, or the change between two.
#pragma once

#include "ipsm/samples/samples.h"
#include "ipsm/samples/times/dates.h"

enum {
    IPSM_MOST_SURVEYS = 500
};

// What the column of --time says.
typedef struct {
    ipsm_times *times;
    int *of_rows;         // the survey of each row, or -1
    ipsm_period *periods; // by survey; NULL if they are labels
    bool month_first;
} ipsm_calendar;

// Whether the settings name a column of times.
bool ipsm_is_timed(const ipsm_sample_settings *settings);

// calendar.c
// Finds the surveys, and those that are wanted. `sites` has a number for each row, which the rows
// of one site share.
tile_status ipsm_calendar_read(ipsm_calendar *calendar, const ipsm_table *table,
                               const size_t *sites, const ipsm_sample_settings *settings,
                               const tile_context *context, tile_arena *arena);
// The survey that a text means, or -1 if it means none or several.
int ipsm_calendar_find(const ipsm_calendar *calendar, const char *text);

// visits.c
// Refuses options about time that do not go together.
tile_status ipsm_times_check(const ipsm_sample_settings *settings, tile_error *error);
// Numbers samples by their coordinates. NULL if there is no memory.
size_t *ipsm_number_points(const ipsm_sample *samples, size_t count, tile_arena *arena);

// Without --time, this refuses a table in which many sites have rows of several surveys.
tile_status ipsm_visits_review(const ipsm_samples *samples, const ipsm_sample_settings *settings,
                               const tile_context *context, tile_arena *arena);
// Makes the targets those of the wanted survey or change. Their values are still of all surveys.
bool ipsm_visits_name_targets(ipsm_samples *samples, tile_arena *arena);
// Once the samples have their sites, this moves those values to `visits`, and finds the wanted
// ones.
tile_status ipsm_visits_settle(ipsm_samples *samples, tile_arena *arena, tile_error *error);

// revisits.c
// Moves a visit to the place of the first of its name, if it has no coordinates, or if a GPS could
// have erred by so much.
tile_status ipsm_visits_join(ipsm_samples *samples, const tile_grid *grid,
                             const tile_context *context, tile_arena *arena);

// units.c
// Refuses a column that seems to have another unit in one survey, unless --units gives its unit.
// `column` has values by row of the horizons, or else by sample. It is `mapped` if it is a target.
tile_status ipsm_surveys_compare_units(const ipsm_samples *samples, const ipsm_target *column,
                                       bool mapped, const ipsm_sample_settings *settings,
                                       tile_arena *arena, tile_error *error);
