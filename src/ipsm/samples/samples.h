// Soil samples: where they are, and their value for each target.
#pragma once

#include "ipsm/samples/sample.h"
#include "ipsm/table/table.h"

// What predictions must keep to.
typedef struct {
    char **bounds, **composition;
    bool texture_classes;
} ipsm_constraints;

// How a table becomes samples. Texts and lists are NULL where nothing was asked for.
typedef struct {
    char **files; // one table, or several that are put below one another
    ipsm_table_settings table;
    char **derive;
    const char *groups, *id;
    bool classes, merge_duplicates;
    ipsm_constraints constraints;
    char **auxiliary, **errors;

    // For several surveys.
    const char *time, *from, *to;
    bool change, fixed_depth;
    char **reference_mass;
    bool every_visit; // the samples are wanted as they are, unless a change is asked for

    // For a second table, which has the places.
    const char *sites, *sites_layer, *sites_key;

    // For tables of horizons.
    const char *depths, *profile, *top, *bottom, *depth_unit, *sample_depth;
    char **stock;
    bool to_rock, drop_shallow;
    double lambda; // may be IPSM_UNSET
} ipsm_sample_settings;

typedef struct {
    int64_t line;
    const char *reason;
    const char *layer; // the first in which it lies on nodata, or NULL
    size_t row;        // of its table
    bool outside;      // its place is not in the mapping area
} ipsm_dropped;

typedef struct {
    const char *path;
    const ipsm_table *table;
    ipsm_sample *items; // in the file's order
    size_t count;
    ipsm_target *targets;
    int target_count;
    const ipsm_times *times; // NULL without --time

    // As they were read, for finding duplicates before any sample is dropped.
    const struct ipsm_profiles *profiles; // one for each sample; NULL without --depths
    ipsm_target *columns;                 // one for each --target, with values by row of the table
    int column_count;
    const struct ipsm_copy *copies;
    size_t copy_count, group_count;

    // Set when they are screened.
    size_t rows; // before any were dropped
    ipsm_dropped *dropped;
    size_t dropped_count;
} ipsm_samples;

// Reads every row of the files into memory of the arena.
tile_status ipsm_samples_read(ipsm_samples *samples, const ipsm_sample_settings *settings,
                              const tile_context *context, const tile_grid *grid,
                              tile_arena *arena);
// The same from a table that has been read, and must outlast the samples.
tile_status ipsm_samples_take(ipsm_samples *samples, const ipsm_sample_settings *settings,
                              const tile_context *context, const ipsm_table *table,
                              const tile_grid *grid, tile_arena *arena);

// Reads the files as one table, and adds the columns of --groups and --derive. The names of the
// targets in `settings` become those of the table; see ipsm_join_names.
tile_status ipsm_samples_read_table(ipsm_table *table, ipsm_sample_settings *settings,
                                    const tile_context *context, const char *const *wanted,
                                    tile_arena *arena);

// A list is split at every comma, so "Clay, %" comes as two names. This gives a copy in which
// they are put together again. The table may be NULL, and the arena is marked if memory runs out.
char **ipsm_join_names(char **names, const ipsm_table *table, tile_arena *arena);
// The two halves of ipsm_samples_take: the sites and weights without targets, and the target
// number `index`.
tile_status ipsm_samples_take_sites(ipsm_samples *samples, const ipsm_sample_settings *settings,
                                    const tile_context *context, const ipsm_table *table,
                                    const tile_grid *grid, tile_arena *arena);
tile_status ipsm_target_read(ipsm_target *target, int index, const ipsm_table *table,
                             const ipsm_sample_settings *settings, const tile_context *context,
                             tile_arena *arena);

// From the column of --id, or else of --profile, if either is given.
tile_status ipsm_samples_read_names(ipsm_samples *samples, const ipsm_sample_settings *settings,
                                    const tile_context *context);

// Sets the bounds of a property from --bounds and --composition. A depth has those of its property.
tile_status ipsm_target_bound(ipsm_target *target, const ipsm_constraints *constraints,
                              tile_error *error);
// The names in one value of --composition. The caller frees them with CSLDestroy.
char **ipsm_composition_parts(const char *text);

// Whether a sample has a value for the target, or for a column that the target may learn from.
bool ipsm_sample_informs(const ipsm_target *target, size_t sample);

// A copy with the samples for which `chosen` is set. False if there is no memory.
bool ipsm_samples_select(ipsm_samples *copy, const ipsm_samples *samples, const bool *chosen,
                         tile_arena *arena);

// The NAME of an option's NAME = REST. *rest is what follows the sign; NULL if there is no NAME.
const char *ipsm_definition_name(const char *text, const char **rest, tile_arena *arena);
// NULL if the name has no known unit.
typedef const char *ipsm_unit_lookup(const void *context, const char *name);
// The pedotransfer functions take carbon in g/kg, and then sand and clay in percent. This puts a
// factor after each of their arguments that is a name with another unit. It refuses a longer
// argument with such a name, unless that has the factor already.
tile_status ipsm_convert_arguments(const char **expression, ipsm_unit_lookup *unit_of,
                                   const void *context, tile_arena *arena, tile_error *error);
// Takes out the values that its bounds or its composition show to be mistakes.
tile_status ipsm_target_screen(ipsm_target *target, const ipsm_table *table,
                               const ipsm_constraints *constraints, const tile_context *context,
                               tile_arena *arena);

// A target's figures over some samples, and the samples that lie far from all others.
typedef struct {
    double least, median, greatest; // NaN without values
    double fences[2];               // a value beyond these is suspect
} ipsm_target_summary;

// False if there is no memory.
bool ipsm_target_summarise(const ipsm_target *target, size_t count, ipsm_target_summary *summary);

// For the files of this folder.
tile_status ipsm_table_group(ipsm_table *table, const ipsm_sample_settings *settings,
                             const tile_context *context, tile_arena *arena);
tile_status ipsm_table_derive(ipsm_table *table, const char *definition,
                              const ipsm_sample_settings *settings, const tile_context *context,
                              tile_arena *arena);

tile_status ipsm_target_read_classes(ipsm_target *target, const ipsm_table *table, size_t column,
                                     const tile_context *context, tile_arena *arena);
tile_status ipsm_samples_find_repeats(ipsm_samples *samples, const tile_context *context);
