// Reads the design of a probability sample from the columns of its table.
#include "ipsm/samples/design/design.h"

#include "base/names.h"
#include "base/sort.h"
#include "ipsm/samples/times/times.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A sample of the design.
typedef struct {
    const ipsm_sample *sample;
    const char *stratum, *main;
    const char *key, *main_key; // the same for all spellings of these two
    long part;                  // 0 unless the stratum is one
    double weight;              // NaN for a spare site
    double hectares,
        main_hectares; // of its stratum and main stratum; NaN unless the table has them
    bool has_value;
} design_row;

typedef struct {
    const ipsm_samples *samples;
    const tile_context *context;
    size_t stratum_column, weight_column, area_column, main_column,
        main_area_column; // SIZE_MAX for none
    design_row *rows;
    size_t count;
    tile_arena *arena;
} design_reader;

static size_t column_if_any(const ipsm_table *table, const char *name)
{
    size_t column;
    return ipsm_table_column(table, name, &column, &(tile_error){0}) == TILE_OK ? column : SIZE_MAX;
}

static tile_status find_columns(design_reader *read, const ipsm_design_columns *columns)
{
    const ipsm_table *table = read->samples->table;
    tile_error *error = read->context->error;
    read->stratum_column = SIZE_MAX;
    if (!columns->weight)
        return tile_misuse(error, "--stratum needs --design-weight, the column of the hectares "
                                  "that each site stands for");
    if (!table)
        return tile_misuse(error, "--design-weight names a column of --samples, so it needs those");
    TILE_TRY(ipsm_table_column(table, columns->weight, &read->weight_column, error));
    if (!columns->stratum && ipsm_table_has_column(table, IPSM_STRATUM_AREA_COLUMN))
        return tile_misuse(error,
                           "%s has the areas of strata, so its errors depend on those. Give "
                           "their column with --stratum",
                           table->path);
    if (columns->stratum)
        TILE_TRY(ipsm_table_column(table, columns->stratum, &read->stratum_column, error));
    read->area_column = column_if_any(table, IPSM_STRATUM_AREA_COLUMN);
    read->main_column = columns->stratum ? column_if_any(table, IPSM_MAIN_COLUMN) : SIZE_MAX;
    read->main_area_column =
        columns->stratum ? column_if_any(table, IPSM_MAIN_AREA_COLUMN) : SIZE_MAX;
    return TILE_OK;
}

// The main stratum is that of its own column, or else that of a name such as "crop part 3".
static void find_main_stratum(const design_reader *read, design_row *row)
{
    tile_arena *arena = read->arena;
    row->main = row->stratum;
    for (const char *at = row->stratum; (at = strstr(at, IPSM_PART_MARK)); at++) {
        const char *digits = at + strlen(IPSM_PART_MARK);
        if (!*digits || digits[strspn(digits, "0123456789")])
            continue;
        row->part = strtol(digits, NULL, 10);
        row->main = tile_arena_format(arena, "%.*s", (int)(at - row->stratum), row->stratum);
    }
    const char *stated =
        read->main_column == SIZE_MAX
            ? NULL
            : ipsm_table_text(read->samples->table, row->sample->row, read->main_column);
    row->main = stated ? stated : row->main;
    row->key = tile_label_key(row->stratum, arena);
    row->main_key = row->main ? tile_label_key(row->main, arena) : NULL;
    // The column of the main strata may serve as that of the strata.
    if (row->key && row->main_key && strcmp(row->key, row->main_key) == 0 &&
        !isnan(row->main_hectares))
        row->hectares = row->main_hectares;
}

static tile_status read_area(const design_reader *read, const ipsm_sample *sample, size_t column,
                             double *hectares)
{
    const ipsm_table *table = read->samples->table;
    *hectares = NAN;
    if (column != SIZE_MAX)
        TILE_TRY(ipsm_table_number(table, sample->row, column, hectares, read->context->error));
    if (*hectares < 0 || isinf(*hectares))
        return tile_fail(read->context->error, "%s, line %lld: %s is %g, but it must be an area",
                         table->path, (long long)sample->line, table->names[column], *hectares);
    return TILE_OK;
}

static bool is_wanted(const ipsm_samples *samples, size_t index)
{
    return !samples->times || ipsm_survey_is_wanted(samples->times, samples->items[index].survey);
}

static bool has_value(const ipsm_samples *samples, size_t index)
{
    for (int t = 0; t < samples->target_count; t++)
        if (!isnan(samples->targets[t].values[index]))
            return true;
    return false;
}

// By sample: whether it adds to the estimates. For a change, its site needs a value in both
// surveys, which a spare site that joined at the revisit has not. NULL if there is no memory.
static bool *find_useful(const ipsm_samples *samples, tile_arena *arena)
{
    bool *useful = TILE_NEW(arena, bool, samples->count);
    for (size_t i = 0; useful && i < samples->count; i++)
        useful[i] = is_wanted(samples, i) && has_value(samples, i);
    if (!samples->times || !samples->times->change)
        return useful;
    const size_t *points = ipsm_number_points(samples->items, samples->count, arena);
    bool *visited = TILE_NEW(arena, bool, 2 * samples->count);
    if (!useful || !points || !visited)
        return NULL;
    for (size_t i = 0; i < samples->count; i++)
        visited[2 * points[i] + (samples->items[i].survey == samples->times->to)] |= useful[i];
    for (size_t i = 0; i < samples->count; i++)
        useful[i] = useful[i] && visited[2 * points[i]] && visited[2 * points[i] + 1];
    return useful;
}

static tile_status read_rows(design_reader *read)
{
    const ipsm_samples *samples = read->samples;
    tile_error *error = read->context->error;
    bool stratified = read->stratum_column != SIZE_MAX;
    const bool *useful = find_useful(samples, read->arena);
    if (!useful)
        return tile_no_memory(error);

    for (size_t i = 0; i < samples->count; i++) {
        design_row row = {&samples->items[i], IPSM_ONLY_STRATUM};
        if (!is_wanted(samples, i))
            continue;
        row.has_value = useful[i];
        TILE_TRY(read_area(read, row.sample, read->weight_column, &row.weight));
        TILE_TRY(read_area(read, row.sample, read->area_column, &row.hectares));
        TILE_TRY(read_area(read, row.sample, read->main_area_column, &row.main_hectares));
        if (stratified)
            row.stratum = ipsm_table_text(samples->table, row.sample->row, read->stratum_column);
        if (!row.stratum && row.weight > 0)
            return tile_fail(error, "%s, line %lld: the site has a design weight but no stratum",
                             samples->path, (long long)row.sample->line);
        bool spare = stratified && isnan(row.weight);
        if (row.stratum && (row.weight > 0 || (spare && row.has_value))) {
            find_main_stratum(read, &row);
            read->rows[read->count++] = row;
        }
    }
    if (read->arena->failed)
        return tile_no_memory(error);
    if (read->count == 0)
        return tile_fail(error, "%s: no site has a design weight above 0", samples->path);

    return TILE_OK;
}

static int compare_strata(const design_row *a, const design_row *b)
{
    int order = strcmp(a->main_key, b->main_key);
    if (order == 0)
        order = (a->part > b->part) - (a->part < b->part);
    return order ? order : strcmp(a->key, b->key);
}

// A sample without coordinates is a site of its own.
static int compare_sites(const void *a, const void *b)
{
    const ipsm_sample *first = ((const design_row *)a)->sample,
                      *second = ((const design_row *)b)->sample;
    int order = compare_strata(a, b);
    bool placed[2] = {!isnan(first->x + first->y), !isnan(second->x + second->y)};
    if (order || placed[0] != placed[1])
        return order ? order : placed[0] - placed[1];
    if (!placed[0])
        return (first->row > second->row) - (first->row < second->row);
    if (first->x != second->x)
        return first->x < second->x ? -1 : 1;
    return (first->y > second->y) - (first->y < second->y);
}

// Takes a number that several rows repeat, or that only some of them have.
static tile_status agree(const design_reader *read, const design_row *row, double stated,
                         const char *what, double *value)
{
    // Spreadsheets round what they save.
    if (fabs(stated - *value) > 1e-3 * stated)
        return tile_fail(read->context->error,
                         "%s, line %lld: %s is %g here, and %g in another row", read->samples->path,
                         (long long)row->sample->line, what, stated, *value);
    *value = fmax(*value, stated);
    return TILE_OK;
}

// Where the table does not state the area, the weights add up to it. A spare site replaces one that
// gave no value. If there is none such, it replaces one whose row has been deleted.
static tile_status add_stratum(const design_reader *read, const design_row *row,
                               const design_row *end, ipsm_design *design)
{
    ipsm_stratum *stratum = &design->strata[design->stratum_count++];
    *stratum = (ipsm_stratum){row->stratum, NAN, design->site_count};
    double sum = 0, weighted = 0, sampled = 0;
    while (row < end) {
        ipsm_design_site *site = &design->sites[design->site_count];
        *site =
            (ipsm_design_site){NAN, row->sample->line, .x = row->sample->x, .y = row->sample->y};
        bool visited = false;
        for (const design_row *first = row; row < end && compare_sites(first, row) == 0; row++) {
            TILE_TRY(agree(read, row, row->weight, "the weight of the site", &site->weight));
            TILE_TRY(
                agree(read, row, row->hectares, "the area of the stratum", &stratum->hectares));
            design->site_of_row[row->sample->row] = design->site_count;
            visited = visited || row->has_value;
        }
        site->spare = isnan(site->weight);
        sum += site->spare ? 0 : site->weight;
        weighted += !site->spare;
        sampled += visited;
        design->site_count++;
    }
    stratum->end_site = design->site_count;
    if (isnan(stratum->hectares))
        stratum->hectares = sum / weighted * fmax(weighted, sampled);
    if (!(stratum->hectares > 0))
        return tile_fail(
            read->context->error,
            "%s: the stratum %s has no area, since none of its sites has a design "
            "weight. Leave the stratum empty for samples that were not drawn at random",
            read->samples->path, stratum->name);
    for (size_t s = stratum->first_site; s < stratum->end_site; s++)
        if (design->sites[s].spare)
            design->sites[s].weight = weighted > 0 ? sum / weighted : stratum->hectares / sampled;
    return TILE_OK;
}

// Parts that have no row leave their area to the others.
static tile_status add_main_stratum(const design_reader *read, const design_row *row,
                                    const design_row *end, ipsm_design *design)
{
    ipsm_main_stratum *added = &design->mains[design->main_count++];
    *added = (ipsm_main_stratum){row->main, design->stratum_count};
    double stated = NAN, sum = 0;
    while (row < end) {
        const design_row *first = row;
        for (; row < end && compare_strata(first, row) == 0; row++)
            TILE_TRY(agree(read, row, row->main_hectares, "the area of the main stratum", &stated));
        TILE_TRY(add_stratum(read, first, row, design));
        sum += design->strata[design->stratum_count - 1].hectares;
    }
    added->end_stratum = design->stratum_count;
    for (size_t h = added->first_stratum; stated > 0 && h < added->end_stratum; h++)
        design->strata[h].hectares *= stated / sum;
    return TILE_OK;
}

// Less than half a site is rounding, or comes from cells of unequal size.
static void note_rescaling(const ipsm_design *design, const tile_context *context)
{
    double weights = 0, hectares = 0;
    for (size_t s = 0; s < design->site_count; s++)
        weights += design->sites[s].spare ? 0 : design->sites[s].weight;
    for (size_t h = 0; h < design->stratum_count; h++)
        hectares += design->strata[h].hectares;
    if (fabs(weights - hectares) > hectares / (double)design->site_count / 2)
        tile_note(context->observer, "design_weights_rescaled(file, weights, hectares)",
                  "%s: the design weights add up to %.6g ha, as when rows have been deleted or "
                  "added. They are scaled to the areas of their strata, which have %.6g ha",
                  design->path, weights, hectares);
}

// For a change, it is enough that one of a site's visits has the design's columns. False if there
// is no memory.
static bool add_other_visits(ipsm_design *design, const ipsm_samples *samples, tile_arena *arena)
{
    const size_t *points = ipsm_number_points(samples->items, samples->count, arena);
    size_t *sites = TILE_NEW(arena, size_t, samples->count); // by point, from 1
    if (!points || !sites)
        return false;
    for (size_t i = 0; i < samples->count; i++)
        if (design->site_of_row[samples->items[i].row] != SIZE_MAX)
            sites[points[i]] = design->site_of_row[samples->items[i].row] + 1;
    for (size_t i = 0; i < samples->count; i++)
        if (design->site_of_row[samples->items[i].row] == SIZE_MAX && sites[points[i]] &&
            is_wanted(samples, i))
            design->site_of_row[samples->items[i].row] = sites[points[i]] - 1;
    return true;
}

static void note_others(const ipsm_design *design, const ipsm_samples *samples,
                        const tile_context *context)
{
    ipsm_lines others = {0};
    for (size_t i = 0; i < samples->count; i++)
        if (design->site_of_row[samples->items[i].row] == SIZE_MAX && is_wanted(samples, i) &&
            has_value(samples, i))
            ipsm_lines_add(&others, samples->items[i].line);
    if (others.count > 0)
        tile_note(context->observer, "samples_not_of_design(file, count, _, lines)",
                  "%s: the design's estimates leave out %zu sample%s without a design weight (%s)",
                  samples->path, others.count, others.count == 1 ? "" : "s", others.text);
}

tile_status ipsm_design_read(ipsm_design *design, const ipsm_design_columns *columns,
                             const ipsm_samples *samples, const tile_context *context,
                             tile_arena *arena)
{
    *design = (ipsm_design){0};
    if (!columns->stratum && !columns->weight)
        return TILE_OK;
    design_reader read = {samples, context, .arena = arena};
    TILE_TRY(find_columns(&read, columns));
    read.rows = TILE_NEW(arena, design_row, samples->count);
    *design = (ipsm_design){samples->path, TILE_NEW(arena, ipsm_design_site, samples->count),
                            TILE_NEW(arena, ipsm_stratum, samples->count),
                            TILE_NEW(arena, ipsm_main_stratum, samples->count),
                            .site_of_row = TILE_NEW(arena, size_t, samples->table->rows)};
    if (arena->failed)
        return tile_no_memory(context->error);
    for (size_t row = 0; row < samples->table->rows; row++)
        design->site_of_row[row] = SIZE_MAX;
    TILE_TRY(read_rows(&read));
    tile_sort(read.rows, read.count, sizeof *read.rows, compare_sites);
    for (size_t first = 0, end = 0; first < read.count; first = end) {
        const design_row *row = &read.rows[first];
        while (end < read.count && strcmp(row->main_key, read.rows[end].main_key) == 0)
            end++;
        TILE_TRY(add_main_stratum(&read, row, read.rows + end, design));
    }
    if (samples->times && samples->times->change && !add_other_visits(design, samples, arena))
        return tile_no_memory(context->error);
    note_others(design, samples, context);
    note_rescaling(design, context);
    return TILE_OK;
}

void ipsm_design_mark_outside(ipsm_design *design, const ipsm_samples *samples)
{
    for (size_t i = 0; i < samples->dropped_count; i++) {
        size_t site = design->site_of_row[samples->dropped[i].row];
        if (site != SIZE_MAX && samples->dropped[i].outside)
            design->sites[site].outside = true;
    }
}

double *ipsm_design_site_values(const ipsm_design *design, const ipsm_samples *samples,
                                const double *values, tile_arena *arena)
{
    double *means = TILE_NEW(arena, double, design->site_count),
           *counts = TILE_NEW(arena, double, design->site_count);
    if (!means || !counts)
        return NULL;
    for (size_t i = 0; i < samples->count; i++) {
        size_t site = design->site_of_row[samples->items[i].row];
        if (site != SIZE_MAX && !isnan(values[i])) {
            means[site] += values[i];
            counts[site]++;
        }
    }
    for (size_t site = 0; site < design->site_count; site++)
        means[site] = counts[site] > 0 ? means[site] / counts[site] : NAN;
    return means;
}
