// Groups horizons into profiles, and joins those to their sites.
#include "ipsm/samples/depths/profiles.h"
#include "base/names.h"
#include "base/sort.h"
#include "ipsm/samples/join.h"
#include "ipsm/samples/times/times.h"

#include <cpl_string.h>
#include <math.h>
#include <string.h>

// More of the rows than this are not lost to a slip, but to names that several surveys share.
static const double FEW_MISPLACED = 0.1;

typedef enum {
    NO_PROFILE,
    NO_DATE,
    NO_TOP,
    NO_BOTTOM,
    BOTTOM_INFERRED,
    NO_THICKNESS,
    UPSIDE_DOWN,
    GAP,
    RESPELT,
    NO_SITE,
    TWO_SITES,
    FINDINGS,
} finding;

static const char *const wording[FINDINGS] = {
    "left out for want of a profile",
    "left out for want of a date",
    "left out for want of a top",
    "left out for want of a bottom",
    "without a bottom, taken to end where the next begins",
    "left out for having no thickness",
    "left out for a bottom above the top",
    "below a gap, which the spline bridges",
    "joined to a site whose name differs in case, spaces or zeros",
    "left out for a profile that the site table lacks",
    "left out for a profile with sites in different cells",
};

typedef struct {
    const ipsm_sample_settings *settings;
    const tile_context *context;
    ipsm_profiles *profiles;
    ipsm_lines found[FINDINGS];
    ipsm_samples sites;
    ipsm_layer_row *site_rows; // in order of profile
    size_t site_count;
    bool visits_have_places; // the sites and their horizons both have the column of --time
    tile_arena *arena;
} profile_reader;

void ipsm_profiles_note(const tile_context *context, const ipsm_table *table,
                        const ipsm_lines *lines, const char *what)
{
    if (lines->count > 0)
        tile_note(context->observer, "horizons_noted(file, count, _, reason, lines)",
                  "%s: %zu %s %s (%s)", table->path, lines->count,
                  lines->count == 1 ? "row" : "rows", what, lines->text);
}

static void find(profile_reader *read, finding kind, size_t row)
{
    ipsm_lines_add(&read->found[kind], ipsm_table_line(read->profiles->horizons, row));
}

static int compare_rows(const void *a, const void *b)
{
    const ipsm_layer_row *first = a, *second = b;
    int order = strcmp(first->profile, second->profile);
    if (order == 0)
        order = first->survey - second->survey;
    if (order == 0)
        order = (first->top > second->top) - (first->top < second->top);
    return order ? order : (first->row > second->row) - (first->row < second->row);
}

static int compare_sites(const void *a, const void *b)
{
    size_t first = ((const ipsm_profile *)a)->site.row,
           second = ((const ipsm_profile *)b)->site.row;
    return (first > second) - (first < second);
}

// Merged cells that were saved as text leave the name on the first horizon alone.
static void name_lower_horizons(const ipsm_layer_row *rows, const char **keys, size_t count)
{
    for (size_t row = 1; row < count; row++)
        if (!keys[row] && rows[row].top > 0 && rows[row].top == rows[row - 1].bottom)
            keys[row] = keys[row - 1];
}

// Each file has profiles of its own, whatever it calls them. One without names has one in each row.
static void tell_files_apart(const profile_reader *read, const char **keys)
{
    const ipsm_table *table = read->profiles->horizons;
    size_t column = 0;
    (void)ipsm_table_column(table, read->settings->profile, &column, &(tile_error){0});
    for (const ipsm_table_part *part = table->parts; part < table->parts + table->part_count;
         part++) {
        bool unnamed =
            !(table->derived && table->derived[column]) && part->columns[column] == SIZE_MAX;
        for (size_t row = part->first_row; row < part->first_row + part->table.rows; row++)
            if (keys[row] || unnamed)
                keys[row] = tile_arena_format(read->arena, "%s\n%s",
                                              unnamed ? CPLSPrintf("%d", (int)row) : keys[row],
                                              part->table.path);
    }
}

// Horizons of one name that begin at the same depth in different places are of different profiles.
// A row without a place is at that of the row above.
static void tell_places_apart(const profile_reader *read, ipsm_layer_row *rows, size_t count,
                              const char **keys)
{
    const ipsm_sample *sites = read->sites.items;
    tile_sort(rows, count, sizeof *rows, compare_rows);
    tile_names reused = {0};
    for (size_t i = 1; i < count; i++) {
        const ipsm_sample *own = &sites[rows[i].row], *other = &sites[rows[i - 1].row];
        if (rows[i].top == rows[i - 1].top && rows[i].survey == rows[i - 1].survey &&
            strcmp(rows[i].profile, rows[i - 1].profile) == 0 &&
            hypot(own->x - other->x, own->y - other->y) > 0)
            tile_name_number(&reused, rows[i].profile, read->arena);
    }
    const ipsm_sample **places = TILE_NEW(read->arena, const ipsm_sample *, reused.count);
    for (size_t row = 0; !read->arena->failed && row < read->sites.count; row++) {
        size_t number = keys[row] ? tile_name_find(&reused, keys[row]) : SIZE_MAX;
        if (number == SIZE_MAX)
            continue;
        if (!places[number] || !isnan(sites[row].x + sites[row].y))
            places[number] = &sites[row];
        keys[row] = tile_arena_format(read->arena, "%s\n%a %a", keys[row], places[number]->x,
                                      places[number]->y);
    }
    for (size_t i = 0; i < count; i++)
        rows[i].profile = keys[rows[i].row];
    if (reused.count > 0)
        tile_note(
            read->context->observer, "profile_names_reused(file, count, _)",
            "%s: took %zu name%s for several profiles, since their horizons repeat at other places",
            read->profiles->horizons->path, reused.count, reused.count == 1 ? "" : "s");
}

// Moves the rows that have a profile and a top to the front, and returns how many there are.
static size_t keep_named(profile_reader *read, ipsm_layer_row *rows, const char **keys)
{
    size_t count = 0;
    for (size_t row = 0; row < read->profiles->horizons->rows; row++) {
        rows[row].profile = keys[row];
        rows[row].row = row;
        if (keys[row] && !isnan(rows[row].top) && rows[row].survey >= 0)
            rows[count++] = rows[row];
        else
            find(read, !keys[row] ? NO_PROFILE : rows[row].survey < 0 ? NO_DATE : NO_TOP, row);
    }
    return count;
}

static tile_status list_sites(profile_reader *read, const char **keys)
{
    size_t rows = read->profiles->sites->rows;
    if (!(read->site_rows = TILE_NEW(read->arena, ipsm_layer_row, rows)) || read->arena->failed)
        return tile_no_memory(read->context->error);
    for (size_t row = 0; row < rows; row++)
        if (keys[row])
            read->site_rows[read->site_count++] = (ipsm_layer_row){
                .profile = keys[row],
                .row = row,
                .survey = read->visits_have_places ? read->sites.items[row].survey : 0};
    tile_sort(read->site_rows, read->site_count, sizeof *read->site_rows, compare_rows);
    return TILE_OK;
}

// Moves the usable horizons of one profile to the front, and returns how many there are.
static size_t keep_usable(profile_reader *read, ipsm_layer_row *rows, size_t count)
{
    size_t kept = 0;
    double reached = NAN;
    for (size_t i = 0; i < count; i++) {
        ipsm_layer_row row = rows[i];
        if (isnan(row.bottom)) {
            size_t next = i + 1;
            while (next < count && rows[next].top == row.top)
                next++;
            find(read, next < count ? BOTTOM_INFERRED : NO_BOTTOM, row.row);
            row.bottom = next < count ? rows[next].top : NAN;
        }
        if (row.bottom <= row.top)
            find(read, row.bottom == row.top ? NO_THICKNESS : UPSIDE_DOWN, row.row);
        if (!(row.bottom > row.top))
            continue;
        if (row.top > reached)
            find(read, GAP, row.row);
        reached = fmax(reached, row.bottom);
        rows[kept++] = row;
    }
    return kept;
}

// Takes the first of the profile's rows that has coordinates. Profiles come in the order of the
// site rows, so *cursor only moves on. Returns FINDINGS if all is well.
static finding join_site(const profile_reader *read, size_t *cursor, const ipsm_layer_row *horizon,
                         ipsm_sample *site)
{
    const char *name = horizon->profile;
    while (*cursor < read->site_count && strcmp(read->site_rows[*cursor].profile, name) < 0)
        ++*cursor;
    finding outcome = NO_SITE;
    for (size_t i = *cursor; i < read->site_count && strcmp(read->site_rows[i].profile, name) == 0;
         i++) {
        const ipsm_sample *row = &read->sites.items[read->site_rows[i].row];
        if (read->visits_have_places && row->survey != horizon->survey)
            continue;
        if (outcome == NO_SITE || (isnan(site->x + site->y) && !isnan(row->x + row->y))) {
            *site = *row;
            outcome = FINDINGS;
        } else if (!isnan(row->x + row->y) && row->cell != site->cell) {
            outcome = TWO_SITES;
        }
    }
    return outcome;
}

static void group(profile_reader *read, ipsm_layer_row *rows, size_t count)
{
    ipsm_profiles *profiles = read->profiles;
    for (size_t first = 0, end = 0, cursor = 0; first < count; first = end) {
        while (end < count && strcmp(rows[end].profile, rows[first].profile) == 0 &&
               rows[end].survey == rows[first].survey)
            end++;
        ipsm_profile profile = {.rows = rows + first};
        finding outcome = join_site(read, &cursor, &rows[first], &profile.site);
        // The survey is that of the horizons, unless only the site has one.
        profile.site.survey += read->visits_have_places ? 0 : rows[first].survey;
        outcome = outcome == FINDINGS && profile.site.survey < 0 ? NO_DATE : outcome;
        for (size_t i = first; i < end && outcome != FINDINGS; i++)
            find(read, outcome, rows[i].row);
        if (outcome != FINDINGS)
            continue;
        profile.count =
            read->settings->depths ? keep_usable(read, rows + first, end - first) : end - first;
        profiles->items[profiles->count++] = profile;
    }
    tile_sort(profiles->items, profiles->count, sizeof *profiles->items, compare_sites);
}

// A workbook whose horizons have no places has those on another sheet.
static tile_status read_tables(profile_reader *read, ipsm_sample_settings *settings,
                               const char ***keys, const char ***site_keys)
{
    ipsm_profiles *profiles = read->profiles;
    const tile_context *context = read->context;
    tile_arena *arena = read->arena;
    const char *const names[] = {settings->profile, settings->top ? settings->top : "top",
                                 settings->bottom ? settings->bottom : "bottom", NULL};
    ipsm_table *tables = TILE_NEW(arena, ipsm_table, 2);
    if (!tables)
        return tile_no_memory(context->error);
    TILE_TRY(ipsm_samples_read_table(tables, settings, context, names, arena));
    TILE_TRY(ipsm_keys_read(tables, settings->profile, keys, arena, context->error));
    const char *path = settings->sites;
    if (!path && !tables->parts && ipsm_may_hold_tables(tables->path) &&
        !ipsm_table_is_placed(tables, &settings->table))
        path = tables->path;
    *profiles = (ipsm_profiles){tables, tables + (path != NULL),
                                TILE_NEW(arena, ipsm_profile, tables->rows), 0,
                                TILE_NEW(arena, bool, tables->rows)};
    *site_keys = *keys;
    if (!path)
        return TILE_OK;
    TILE_TRY(ipsm_sites_read(profiles->sites, path, tables, *keys, settings, context, arena));
    return ipsm_keys_read(profiles->sites, settings->profile, site_keys, arena, context->error);
}

// Gives the horizons, the sites or both their surveys, as far as they have the column of --time.
static tile_status read_surveys(profile_reader *read, ipsm_layer_row *rows, const char **keys)
{
    ipsm_profiles *profiles = read->profiles;
    const char *name = read->settings->time;
    bool of_sites = ipsm_table_has_column(profiles->sites, name),
         of_horizons = !of_sites || ipsm_table_has_column(profiles->horizons, name);
    const ipsm_table *table = of_horizons ? profiles->horizons : profiles->sites;
    size_t *sites = ipsm_number_points(read->sites.items, read->sites.count, read->arena),
           column = 0;
    if (of_horizons)
        sites = TILE_NEW(read->arena, size_t, table->rows);
    tile_names names = {0};
    for (size_t row = 0; sites && of_horizons && row < table->rows; row++)
        sites[row] =
            keys[row] ? tile_name_number(&names, keys[row], read->arena) : table->rows + row;
    ipsm_calendar calendar;
    TILE_TRY(
        ipsm_calendar_read(&calendar, table, sites, read->settings, read->context, read->arena));
    profiles->times = calendar.times;
    read->visits_have_places = of_sites && of_horizons;
    for (size_t row = 0; of_horizons && row < table->rows; row++) {
        // Merged cells leave the date on the first horizon alone, as they do the name.
        bool continues = row > 0 && keys[row] && keys[row - 1] &&
                         strcmp(keys[row], keys[row - 1]) == 0 &&
                         rows[row].top == rows[row - 1].bottom;
        rows[row].survey =
            calendar.of_rows[row] < 0 && continues ? rows[row - 1].survey : calendar.of_rows[row];
    }
    if (of_sites)
        TILE_TRY(ipsm_table_column(profiles->sites, name, &column, read->context->error));
    for (size_t row = 0; of_sites && row < read->sites.count; row++)
        read->sites.items[row].survey =
            profiles->sites == profiles->horizons ? rows[row].survey
            : of_horizons
                ? ipsm_calendar_find(&calendar, ipsm_table_field(profiles->sites, row, column))
                : calendar.of_rows[row];
    return TILE_OK;
}

tile_status ipsm_profiles_read(ipsm_profiles *profiles, ipsm_sample_settings *settings,
                               const tile_context *context, const tile_grid *grid,
                               tile_arena *arena)
{
    TILE_TRY(tile_require(context->error, settings->profile, "profile"));
    profile_reader read = {
        .settings = settings, .context = context, .profiles = profiles, .arena = arena};
    const char **keys = NULL, **site_keys = NULL;
    TILE_TRY(read_tables(&read, settings, &keys, &site_keys));
    const ipsm_table *table = profiles->horizons;
    ipsm_layer_row *rows = TILE_NEW(arena, ipsm_layer_row, table->rows);
    if (arena->failed)
        return tile_no_memory(context->error);
    ipsm_sample_settings of_sites = *settings;
    if (settings->depths)
        TILE_TRY(ipsm_horizons_read(rows, profiles, settings, context));
    else
        of_sites.table.weight = NULL;
    TILE_TRY(
        ipsm_samples_take_sites(&read.sites, &of_sites, context, profiles->sites, grid, arena));
    name_lower_horizons(rows, keys, table->rows);
    if (settings->depths && ipsm_is_timed(settings))
        TILE_TRY(read_surveys(&read, rows, keys));
    bool joined = profiles->sites != table;
    if (joined)
        ipsm_keys_respell(table, keys, site_keys, profiles->sites->rows, &read.found[RESPELT],
                          arena);
    else if (table->parts)
        tell_files_apart(&read, keys);
    size_t count = keep_named(&read, rows, keys);
    if (!joined)
        tell_places_apart(&read, rows, count, keys);
    TILE_TRY(list_sites(&read, site_keys));
    tile_sort(rows, count, sizeof *rows, compare_rows);
    group(&read, rows, count);
    const ipsm_lines *misplaced = &read.found[TWO_SITES];
    if (joined && (double)misplaced->count > fmax(FEW_MISPLACED * (double)count, 3))
        return tile_fail_as(
            context->error, "keys_repeated(file, count, lines)",
            "%s has several places for the names of %zu rows (%s). If surveys share those names, "
            "add the column of the survey to the key, as in --profile survey,id",
            profiles->sites->path, misplaced->count, misplaced->text);
    for (int kind = 0; kind < FINDINGS; kind++)
        ipsm_profiles_note(context, table, &read.found[kind], wording[kind]);
    return TILE_OK;
}
