// Reads a table of horizons, and gives each of its columns a target for every depth interval.
#include "ipsm/samples/depths/evenness.h"
#include "ipsm/samples/depths/intervals.h"
#include "ipsm/samples/depths/mass.h"
#include "ipsm/samples/helpers.h"
#include "ipsm/samples/times/times.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>

enum {
    LAYERS_THAT_HELP = 2
};

static const char GLOBAL_SOIL_MAP[] = "0,5,15,30,60,100,200";

// A layer may learn from a shallower one if it has at most this share of that one's profiles.
// Where both have the same sites, it would gain nothing.
static const double SPARSE = 0.67;

// No soil ends this near the surface, in centimetres.
static const double LOOKS_LIKE_METRES = 4;
// Few surveys take most of their profiles this deep, or have first horizons this thick.
static const double DEPTH_IN_MILLIMETRES = 500, THICKNESS_IN_MILLIMETRES = 150;

static tile_status parse_depths(ipsm_harmonising *work, const char *text)
{
    const char *at = EQUAL(text, "globalsoilmap") ? GLOBAL_SOIL_MAP : text;
    for (int i = 0; i <= IPSM_MOST_INTERVALS; i++) {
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
        work->context->error,
        "--depths takes globalsoilmap, or 2 to %d rising depths in cm such as 0,30,100, not '%s'",
        IPSM_MOST_INTERVALS + 1, text);
}

// The profiles on the grid that have a value.
static size_t count_reached(const ipsm_samples *samples, const ipsm_target *target)
{
    size_t count = 0;
    for (size_t p = 0; p < samples->count; p++)
        count += samples->items[p].cell >= 0 && !isnan(target->values[p]);
    return count;
}

// Makes a target of each interval from a column of the horizons.
static tile_status make_layers(const ipsm_harmonising *work, const ipsm_samples *samples,
                               ipsm_stock *read, ipsm_target *targets)
{
    const ipsm_sample_settings *settings = work->settings;
    const ipsm_target *column = &read->column;
    bool stock = read->masses != NULL;
    for (int i = 0; i < work->intervals; i++) {
        targets[i] = *column;
        targets[i].property = column->name;
        targets[i].name = tile_arena_format(work->arena, "%s_%g-%gcm", column->name,
                                            work->depths[i], work->depths[i + 1]);
        targets[i].values = TILE_NEW(work->arena, double, samples->count);
        const char *unit = targets[i].name && !stock
                               ? ipsm_given_unit(settings->table.units, targets[i].name, false)
                               : NULL;
        targets[i].unit = unit ? unit : column->unit;
    }
    if (work->arena->failed)
        return tile_no_memory(work->context->error);
    TILE_TRY(ipsm_harmonise(work, column, stock, targets));
    if (!stock || !samples->times || !(samples->times->change || settings->every_visit))
        return TILE_OK;
    if (!(read->errors = ipsm_evenness_errors(work, read)))
        return tile_no_memory(work->context->error);
    if (settings->fixed_depth)
        return TILE_OK;
    return ipsm_stocks_on_equal_mass(targets, work->depths, work->intervals, read, samples,
                                     settings, work->context, work->arena);
}

// The layers of each auxiliary column, one column after another.
static tile_status make_auxiliary(ipsm_harmonising *work, const ipsm_samples *samples)
{
    const ipsm_table *table = work->profiles.horizons;
    char **names = ipsm_join_names(work->settings->auxiliary, table, work->arena);
    work->auxiliary = TILE_NEW(work->arena, ipsm_target, CSLCount(names) * work->intervals);
    if (work->arena->failed)
        return tile_no_memory(work->context->error);
    for (; names && *names; names++, work->auxiliary_count += work->intervals) {
        ipsm_stock read;
        TILE_TRY(ipsm_stock_read(&read, *names, &work->profiles, work->settings, work->context,
                                 work->arena));
        if (!read.masses)
            TILE_TRY(ipsm_helper_read(&read.column, *names, table, work->context, work->arena));
        TILE_TRY(make_layers(work, samples, &read, work->auxiliary + work->auxiliary_count));
    }
    return TILE_OK;
}

// The errors of a profile's horizons go together, so a layer takes their mean.
static tile_status add_errors(const ipsm_harmonising *work, const ipsm_samples *samples,
                              const ipsm_stock *of_target, ipsm_target *targets)
{
    ipsm_stock read = {0};
    TILE_TRY(ipsm_errors_read(&read.column, &of_target->column, work->profiles.horizons,
                              work->settings, work->context, work->arena));
    if (!read.column.values)
        return TILE_OK;
    if (of_target->masses)
        return tile_misuse(work->context->error,
                           "--error is for a measured column, not for the stock %s",
                           of_target->column.name);
    ipsm_target *layers = TILE_NEW(work->arena, ipsm_target, work->intervals);
    if (!layers)
        return tile_no_memory(work->context->error);
    ipsm_harmonising quietly = *work;
    tile_muted muted;
    quietly.context = tile_mute(&muted, work->context, TILE_MUTE_NOTES);
    TILE_TRY(make_layers(&quietly, samples, &read, layers));
    for (int i = 0; i < work->intervals; i++)
        targets[i].errors = layers[i].values;
    return TILE_OK;
}

// A layer gets the auxiliary columns at its depth, and the nearest layers above that have many more
// profiles.
static void add_helpers(const ipsm_harmonising *work, const ipsm_samples *samples,
                        ipsm_target *targets)
{
    for (int i = 0; i < work->intervals && !targets->categories; i++) {
        double reached = (double)count_reached(samples, &targets[i]);
        for (int above = i - 1; above >= 0 && targets[i].helper_count < LAYERS_THAT_HELP; above--)
            if (reached <= SPARSE * (double)count_reached(samples, &targets[above]))
                ipsm_target_add_helper(&targets[i], &targets[above], work->arena);
        for (int k = i; k < work->auxiliary_count && !work->arena->failed; k += work->intervals)
            ipsm_target_add_helper(&targets[i], &work->auxiliary[k], work->arena);
    }
}

static tile_status add_targets(const ipsm_harmonising *work, ipsm_samples *samples, int index)
{
    const ipsm_sample_settings *settings = work->settings;
    const tile_context *context = work->context;
    const char *name = settings->table.target[index];
    ipsm_target *targets = samples->targets + samples->target_count;
    ipsm_stock read;
    TILE_TRY(ipsm_stock_read(&read, name, &work->profiles, settings, context, work->arena));
    if (!read.masses || CSLFindString(settings->table.target, name) != index)
        TILE_TRY(ipsm_target_read(&read.column, index, work->profiles.horizons, settings, context,
                                  work->arena));
    samples->columns[samples->column_count++] = read.column;
    if (!read.masses)
        TILE_TRY(ipsm_surveys_compare_units(samples, &read.column, true, settings, work->arena,
                                            context->error));
    TILE_TRY(make_layers(work, samples, &read, targets));
    if (read.errors && samples->times->change)
        TILE_TRY(ipsm_evenness_check(work, samples, &read, targets));
    TILE_TRY(add_errors(work, samples, &read, targets));
    add_helpers(work, samples, targets);
    if (work->arena->failed)
        return tile_no_memory(context->error);
    int kept = 0;
    for (int i = 0; i < work->intervals; i++) {
        if (count_reached(samples, &targets[i]) > 0)
            targets[kept++] = targets[i];
        else
            tile_note(context->observer, "depth_without_samples(target)",
                      "there is no %s: no profile on the grid spans three quarters of that depth",
                      targets[i].name);
    }
    samples->target_count += kept;
    if (kept == 0)
        return tile_fail(context->error,
                         "%s has no usable profile for %s: none spans three quarters of any of the "
                         "--depths, which are in cm",
                         work->profiles.horizons->path, name);
    return TILE_OK;
}

// Of the profiles from one file, since each may have its own unit.
static tile_status review_unit(const ipsm_harmonising *work, const ipsm_table *file)
{
    const ipsm_profiles *profiles = &work->profiles;
    const tile_context *context = work->context;
    size_t count = 0, shallow = 0, deep = 0;
    for (const ipsm_profile *own = profiles->items; own < profiles->items + profiles->count;
         own++) {
        const ipsm_layer_row *last = own->count ? &own->rows[own->count - 1] : NULL;
        if (!last || profiles->unit_stated[last->row] ||
            ipsm_table_origin(profiles->horizons, &(size_t){last->row}, NULL) != file)
            continue;
        count++;
        shallow += last->bottom < LOOKS_LIKE_METRES;
        deep += last->bottom >= DEPTH_IN_MILLIMETRES ||
                own->rows->bottom - own->rows->top >= THICKNESS_IN_MILLIMETRES;
    }
    bool metres = 2 * shallow > count && work->depths[work->intervals] > LOOKS_LIKE_METRES;
    if (metres || 2 * deep > count)
        return tile_fail_as(
            context->error, "depth_unit_unknown(file, _, _, _)",
            "%s: most profiles are too %s for depths in cm, so they may be in %s; %s", file->path,
            metres ? "shallow" : "deep", metres ? "metres" : "mm",
            file != profiles->horizons ? "put the unit under the names of their columns"
            : metres                   ? "add --depth-unit m, or --depth-unit cm"
                                       : "add --depth-unit mm, or --depth-unit cm");
    return TILE_OK;
}

static tile_status review_depths(const ipsm_harmonising *work)
{
    const ipsm_profiles *profiles = &work->profiles;
    const ipsm_table *table = profiles->horizons;
    ipsm_lines litter = {0};
    for (const ipsm_profile *own = profiles->items; own < profiles->items + profiles->count; own++)
        for (size_t i = 0; i < own->count && own->rows[i].bottom <= 0; i++)
            ipsm_lines_add(&litter, ipsm_table_line(table, own->rows[i].row));
    ipsm_profiles_note(work->context, table, &litter,
                       "above 0 cm, taken for litter and left out of the depths from 0 down");
    if (!table->parts)
        return review_unit(work, table);
    for (const ipsm_table_part *part = table->parts; part < table->parts + table->part_count;
         part++)
        TILE_TRY(review_unit(work, &part->table));
    return TILE_OK;
}

tile_status ipsm_depths_read(ipsm_samples *samples, ipsm_sample_settings *settings,
                             const tile_context *context, const tile_grid *grid, tile_arena *arena)
{
    ipsm_harmonising work = {.settings = settings, .context = context, .arena = arena};
    const ipsm_profiles *profiles = &work.profiles;
    TILE_TRY(tile_require(context->error, settings->depths, "depths"));
    TILE_TRY(parse_depths(&work, settings->depths));
    TILE_TRY(ipsm_profiles_read(&work.profiles, settings, context, grid, arena));
    int columns = CSLCount(settings->table.target);
    *samples = (ipsm_samples){.path = profiles->sites->path,
                              .table = profiles->sites,
                              .items = TILE_NEW(arena, ipsm_sample, profiles->count),
                              .count = profiles->count,
                              .targets = TILE_NEW(arena, ipsm_target, columns * work.intervals)};
    work.horizons = TILE_NEW(arena, ipsm_horizon, profiles->horizons->rows);
    samples->columns = TILE_NEW(arena, ipsm_target, columns);
    ipsm_profiles *kept = TILE_NEW(arena, ipsm_profiles, 1);
    if (arena->failed)
        return tile_no_memory(context->error);
    *kept = *profiles;
    samples->profiles = kept;
    for (size_t p = 0; p < profiles->count; p++)
        samples->items[p] = profiles->items[p].site;
    TILE_TRY(ipsm_samples_read_names(samples, settings, context));
    samples->times = profiles->times;
    TILE_TRY(samples->times ? ipsm_visits_join(samples, grid, context, arena)
                            : ipsm_visits_review(samples, settings, context, arena));
    // A revisit may have been moved.
    for (size_t p = 0; p < profiles->count; p++)
        profiles->items[p].site = samples->items[p];
    TILE_TRY(review_depths(&work));
    TILE_TRY(ipsm_helpers_check(settings, context->error));
    TILE_TRY(make_auxiliary(&work, samples));
    for (int i = 0; i < columns; i++)
        TILE_TRY(add_targets(&work, samples, i));
    if (samples->times && !ipsm_visits_name_targets(samples, arena))
        return tile_no_memory(context->error);
    return ipsm_samples_find_repeats(samples, context);
}
