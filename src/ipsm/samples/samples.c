// Turns the columns of a table into samples.
#include "ipsm/samples/samples.h"

#include "ipsm/samples/table.h"

#include <cpl_string.h>
#include <math.h>

const ipsm_option_group ipsm_sample_options = {
    "Samples", (const ipsm_option[]){
                   {"samples", IPSM_PATH, "FILE", "the table of samples"},
                   {"target", IPSM_LIST, "COL[,COL...]", "the columns to map"},
                   {"classes", IPSM_FLAG, NULL, "the targets are classes: codes or text labels"},
                   {"weight", IPSM_TEXT, "COL", "a column of sample weights"},
                   {"x", IPSM_TEXT, "COL", "the column of eastings or longitudes"},
                   {"y", IPSM_TEXT, "COL", "the column of northings or latitudes"},
                   {0},
               }};

static int compare_categories(const void *a, const void *b)
{
    const tile_category *first = a, *second = b;
    if (!isnan(first->code))
        return (first->code > second->code) - (first->code < second->code);
    return strcmp(first->name, second->name);
}

// Whole numbers are their own codes. If any label is something else, all get codes from 1.
static tile_status read_classes(ipsm_target *target, const ipsm_table *table, size_t column,
                                tile_arena *arena, tile_error *error)
{
    tile_category *labels = TILE_NEW(arena, tile_category, table->rows);
    tile_category *sorted = TILE_NEW(arena, tile_category, table->rows);
    if (arena->failed)
        return tile_no_memory(error);
    bool coded = true;
    for (size_t row = 0; row < table->rows; row++) {
        tile_category *label = &labels[row];
        label->name = ipsm_table_text(table, row, column);
        coded = coded && (!label->name ||
                          (ipsm_table_number(table, row, column, &label->code, error) == TILE_OK &&
                           label->code == floor(label->code)));
    }
    size_t count = 0, distinct = 0;
    for (size_t row = 0; row < table->rows; row++) {
        labels[row].code = coded ? labels[row].code : NAN;
        if (labels[row].name)
            sorted[count++] = labels[row];
    }
    qsort(sorted, count, sizeof *sorted, compare_categories);
    for (size_t i = 0; i < count; i++)
        if (distinct == 0 || compare_categories(&sorted[i], &sorted[distinct - 1]) != 0)
            sorted[distinct++] = sorted[i];
    for (size_t row = 0; row < table->rows; row++) {
        const tile_category *found = labels[row].name ? bsearch(&labels[row], sorted, distinct,
                                                                sizeof *sorted, compare_categories)
                                                      : NULL;
        target->values[row] = found ? (double)(found - sorted) : NAN;
    }
    for (size_t i = 0; i < distinct; i++)
        sorted[i] =
            coded
                ? (tile_category){tile_arena_format(arena, "%.0f", sorted[i].code), sorted[i].code}
                : (tile_category){tile_arena_format(arena, "%s", sorted[i].name), (double)(i + 1)};
    target->categories = sorted;
    target->category_count = distinct;
    return arena->failed ? tile_no_memory(error) : TILE_OK;
}

static tile_status read_target(ipsm_target *target, const ipsm_table *table, ipsm_job *job,
                               tile_arena *arena)
{
    tile_error *error = &job->error;
    size_t column;
    TILE_TRY(ipsm_table_column(table, target->name, &column, error));
    if (!(target->values = TILE_NEW(arena, double, table->rows)))
        return tile_no_memory(error);
    if (ipsm_job_flag(job, "classes"))
        return read_classes(target, table, column, arena, error);
    for (size_t row = 0; row < table->rows; row++)
        if (ipsm_table_number(table, row, column, &target->values[row], error) != TILE_OK)
            return tile_fail(error, "%s; for class labels, add --classes", error->message);
    return TILE_OK;
}

static tile_status read_sites(ipsm_samples *samples, const ipsm_table *table, ipsm_job *job,
                              const tile_grid *grid)
{
    tile_error *error = &job->error;
    const char *x_name = ipsm_job_text(job, "x"), *y_name = ipsm_job_text(job, "y");
    const char *weight_name = ipsm_job_text(job, "weight");
    size_t x, y, weight = 0;
    TILE_TRY(ipsm_table_column(table, x_name ? x_name : "x", &x, error));
    TILE_TRY(ipsm_table_column(table, y_name ? y_name : "y", &y, error));
    if (weight_name)
        TILE_TRY(ipsm_table_column(table, weight_name, &weight, error));
    for (size_t row = 0; row < table->rows; row++) {
        ipsm_sample *sample = &samples->items[row];
        *sample = (ipsm_sample){.line = ipsm_table_line(table, row), .row = row, .weight = 1};
        TILE_TRY(ipsm_table_number(table, row, x, &sample->x, error));
        TILE_TRY(ipsm_table_number(table, row, y, &sample->y, error));
        if (weight_name)
            TILE_TRY(ipsm_table_number(table, row, weight, &sample->weight, error));
        if (sample->weight < 0)
            return tile_fail(error, "%s, line %lld: the weight is negative", table->path,
                             (long long)sample->line);
        sample->cell = tile_grid_locate(grid, sample->x, sample->y);
    }
    return TILE_OK;
}

static tile_status read_columns(ipsm_samples *samples, const ipsm_table *table, ipsm_job *job,
                                const tile_grid *grid, tile_arena *arena)
{
    char **names = ipsm_job_list(job, "target");
    *samples = (ipsm_samples){.path = table->path,
                              .items = TILE_NEW(arena, ipsm_sample, table->rows),
                              .count = table->rows,
                              .targets = TILE_NEW(arena, ipsm_target, CSLCount(names)),
                              .target_count = CSLCount(names)};
    if (arena->failed)
        return tile_no_memory(&job->error);
    TILE_TRY(read_sites(samples, table, job, grid));
    for (int i = 0; i < samples->target_count; i++) {
        if (CSLFindString(names, names[i]) != i)
            return tile_misuse(&job->error, "the target %s is given twice", names[i]);
        samples->targets[i].name = names[i];
        TILE_TRY(read_target(&samples->targets[i], table, job, arena));
    }
    return TILE_OK;
}

tile_status ipsm_samples_read(ipsm_samples *samples, ipsm_job *job, const char *path,
                              const tile_grid *grid, tile_arena *arena)
{
    ipsm_table table;
    tile_status status = ipsm_table_read(&table, path, &job->error);
    if (status == TILE_OK)
        status = read_columns(samples, &table, job, grid, arena);
    ipsm_table_free(&table);
    return status;
}

bool ipsm_samples_select(ipsm_samples *copy, const ipsm_samples *samples, const bool *chosen,
                         tile_arena *arena)
{
    ipsm_samples fresh = *samples;
    fresh.items = TILE_NEW(arena, ipsm_sample, samples->count);
    fresh.targets = TILE_NEW(arena, ipsm_target, samples->target_count);
    for (int t = 0; t < samples->target_count && !arena->failed; t++) {
        fresh.targets[t] = samples->targets[t];
        fresh.targets[t].values = TILE_NEW(arena, double, samples->count);
    }
    if (arena->failed)
        return false;
    fresh.count = 0;
    for (size_t i = 0; i < samples->count; i++) {
        if (!chosen[i])
            continue;
        for (int t = 0; t < samples->target_count; t++)
            fresh.targets[t].values[fresh.count] = samples->targets[t].values[i];
        fresh.items[fresh.count++] = samples->items[i];
    }
    *copy = fresh;
    return true;
}
