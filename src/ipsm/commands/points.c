// Predicts at points, by the same predictors and under the same bounds as a map.
#include "ipsm/commands/points.h"

#include "base/csv.h"
#include "base/numerics.h"
#include "base/platform/files.h"
#include "ipsm/commands/commands.h"
#include "ipsm/maps/choice.h"
#include "ipsm/maps/propagate.h"
#include "ipsm/maps/regions/change.h"
#include "ipsm/maps/texture.h"
#include "ipsm/methods/constraints.h"

#include <cpl_string.h>
#include <math.h>

// The options for samples serve the points too, as far as their table does not say otherwise.
static tile_status read_points(ipsm_point_prediction *points, const char *path, const char *text)
{
    ipsm_inputs *inputs = &points->inputs;
    const ipsm_table_settings *given = &inputs->sampling.table;
    ipsm_sample_settings settings = {
        .table = {.decimal = text ? "point" : given->decimal, .encoding = given->encoding}};
    ipsm_table *table = &points->table;
    if (text)
        TILE_TRY(ipsm_table_parse(table, &settings.table, inputs->context, "--at", text,
                                  strlen(text), NULL, &inputs->arena));
    else
        TILE_TRY(ipsm_table_read(table, &settings.table, inputs->context, path,
                                 (const char *[]){given->x, given->y, NULL}, &inputs->arena));
    if (!table->has_points && ipsm_table_has_column(table, given->x) &&
        ipsm_table_has_column(table, given->y)) {
        settings.table.x = given->x;
        settings.table.y = given->y;
    }
    settings.table.crs = table->crs ? NULL : given->crs;
    return ipsm_samples_take_sites(&inputs->test, &settings, inputs->context, table,
                                   &inputs->engine->stack.grid, &inputs->arena);
}

tile_status ipsm_points_open(ipsm_point_prediction *points, const ipsm_job *job,
                             const ipsm_method_settings *method, const char *text)
{
    points->inputs = ipsm_job_inputs(job, job);
    points->inputs.duplicate_search = ipsm_search_for(method->method, IPSM_SEARCH_NEVER);
    TILE_TRY(ipsm_inputs_open(&points->inputs));
    TILE_TRY(ipsm_maps_list(&points->maps, method, &points->inputs));
    return read_points(points, job->settings.at, text);
}

static bool is_mapped(const ipsm_inputs *inputs, const ipsm_sample *point, bool fill_gaps)
{
    int present = 0;
    for (int k = 0; k < inputs->count && point->cell >= 0; k++)
        present += !isnan(point->covariates[k]);
    return point->cell >= 0 && present >= TILE_MIN(fill_gaps ? 1 : inputs->count, inputs->count) &&
           !(inputs->mask && isnan(point->covariates[inputs->count]));
}

static bool list_sites(ipsm_point_prediction *points)
{
    ipsm_inputs *inputs = &points->inputs;
    const ipsm_samples *all = &inputs->test;
    if (!(points->sites = TILE_NEW(&inputs->arena, ipsm_sample, all->count)))
        return false;
    ipsm_lines blank = {0};
    for (ipsm_sample *point = all->items; point < all->items + all->count; point++)
        if (is_mapped(inputs, point, points->maps.settings.fill_gaps)) {
            ipsm_inputs_place(inputs, point);
            points->sites[points->count++] = *point;
        } else {
            ipsm_lines_add(&blank, point->line);
        }
    if (blank.count > 0 && all->count > 1)
        tile_note(inputs->context->observer, "points_outside_area(file, count, _, lines)",
                  "%s: no prediction for %zu point%s outside the mapping area (%s)", all->path,
                  blank.count, blank.count == 1 ? "" : "s", blank.text);
    return true;
}

// The limits go with the prediction, and not with the mean of a logged target.
static bool constrain(ipsm_point_prediction *points, size_t result)
{
    ipsm_inputs *inputs = &points->inputs;
    size_t count = points->count, all = (size_t)inputs->samples.target_count * count;
    ipsm_estimate *estimates = TILE_NEW(&inputs->arena, ipsm_estimate, all);
    if (!estimates)
        return false;
    bool limits = result == IPSM_PREDICTION && points->values[0][IPSM_LOWER];
    for (size_t i = 0; i < all; i++) {
        double **values = points->values[i / count];
        estimates[i] =
            (ipsm_estimate){values[result][i % count], limits ? values[IPSM_LOWER][i % count] : NAN,
                            limits ? values[IPSM_UPPER][i % count] : NAN};
    }
    ipsm_constrain_estimates(&inputs->sampling.constraints, inputs->samples.targets,
                             inputs->samples.target_count, estimates, count);
    for (size_t i = 0; i < all; i++) {
        double **values = points->values[i / count];
        values[result][i % count] = estimates[i].predicted;
        if (limits) {
            values[IPSM_LOWER][i % count] = estimates[i].lower;
            values[IPSM_UPPER][i % count] = estimates[i].upper;
        }
    }
    return true;
}

tile_status ipsm_points_predict(ipsm_point_prediction *points)
{
    ipsm_inputs *inputs = &points->inputs;
    tile_arena *arena = &inputs->arena;
    tile_error *error = inputs->context->error;
    TILE_TRY(ipsm_inputs_measure(inputs, false));
    TILE_TRY(ipsm_maps_fit(&points->maps, inputs));
    if (!list_sites(points) ||
        !(points->values = TILE_NEW(arena, double **, inputs->samples.target_count)))
        return tile_no_memory(error);
    for (int k = 0; k < inputs->count; k++)
        if (inputs->covariates[k].categorical)
            TILE_TRY(ipsm_note_unseen_classes(&inputs->covariates[k], (size_t)k, &inputs->samples,
                                              points->sites, points->count, inputs->context));
    for (int t = 0; t < inputs->samples.target_count; t++)
        points->values[t] =
            TILE_NEW(arena, double *, ipsm_result_count(&inputs->samples.targets[t]));
    const ipsm_maps *maps = &points->maps;
    points->of_formulas = TILE_NEW(arena, double *, maps->count);
    for (const ipsm_map *map = maps->items; map < maps->items + maps->count && !arena->failed;
         map++)
        if (map->formula)
            points->of_formulas[map - maps->items] = TILE_NEW(arena, double, points->count);
        else if (!map->derived)
            points->values[map->source][map->result] = TILE_NEW(arena, double, points->count);
    if (arena->failed)
        return tile_no_memory(error);
    TILE_TRY(ipsm_fit_results(maps->fit, &inputs->engine->pool, points->sites, points->count,
                              points->values, error));
    TILE_TRY(ipsm_formula_maps_at(maps, points->sites, points->count, points->of_formulas,
                                  inputs->context));
    return constrain(points, IPSM_PREDICTION) &&
                   (!points->values[0][IPSM_MEAN] || constrain(points, IPSM_MEAN))
               ? TILE_OK
               : tile_no_memory(error);
}

double ipsm_points_value(const ipsm_point_prediction *points, const ipsm_map *map, size_t site)
{
    const ipsm_inputs *inputs = &points->inputs;
    for (int t = 0; map->formula && t < inputs->samples.target_count; t++)
        if (ipsm_map_rests_on(map, t) && isnan(points->values[t][IPSM_PREDICTION][site]))
            return NAN;
    if (map->formula)
        return points->of_formulas[map - points->maps.items][site];
    int parts[3];
    if (map->texture && ipsm_texture_parts(&inputs->sampling.constraints, inputs->samples.targets,
                                           inputs->samples.target_count, map->source, parts))
        return ipsm_texture_class(points->values[parts[0]][IPSM_PREDICTION][site],
                                  points->values[parts[1]][IPSM_PREDICTION][site],
                                  points->values[parts[2]][IPSM_PREDICTION][site]);
    double *const *values = points->values[map->source];
    if (!map->derived || map->result == IPSM_MEAN)
        return values[map->derived ? IPSM_PREDICTION : map->result][site];
    if (ipsm_is_change(map->target))
        return ipsm_gain_probability(
            (ipsm_figure){values[IPSM_PREDICTION][site], values[IPSM_LOWER][site],
                          values[IPSM_UPPER][site]},
            tile_normal_quantile((1 + points->maps.settings.interval) / 2));
    ipsm_class_ranking ranking = {values[IPSM_PREDICTION][site]};
    for (size_t c = 0; c < map->target->category_count; c++)
        ipsm_rank_class(&ranking, c, values[IPSM_PROBABILITY + c][site]);
    return ipsm_ranking_result(&ranking, map->result);
}

void ipsm_points_close(ipsm_point_prediction *points)
{
    ipsm_maps_close(&points->maps);
    ipsm_inputs_close(&points->inputs);
}

// A layer's geometry becomes x and y, unless the layer has columns with those names.
static bool adds_coordinates(const ipsm_table *table)
{
    return table->has_points && !table->point_column && !ipsm_table_has_column(table, "x") &&
           !ipsm_table_has_column(table, "y");
}

// A result is named like its map, and never like one of the points' own columns.
static void write_header(tile_csv *csv, const ipsm_point_prediction *points)
{
    const ipsm_table *table = &points->table;
    for (size_t column = 0; column < table->columns; column++)
        tile_csv_text(csv, table->names[column]);
    for (int axis = 0; axis < 2 && adds_coordinates(table); axis++)
        tile_csv_text(csv, axis ? "y" : "x");
    for (const ipsm_map *map = points->maps.items; map < points->maps.items + points->maps.count;
         map++) {
        const char *name = ipsm_map_is_band(map)
                               ? CPLSPrintf("%s_realisation_%d", map->target->name, map->row + 1)
                               : CPLSPrintf("%s%s", map->target->name, map->suffix);
        if (map->asked || ipsm_map_is_band(map))
            tile_csv_text(csv, ipsm_table_has_column(table, name) ? CPLSPrintf("%s_predicted", name)
                                                                  : name);
    }
    tile_csv_end_row(csv);
}

static void write_rows(tile_csv *csv, const ipsm_point_prediction *points)
{
    const ipsm_table *table = &points->table;
    for (size_t row = 0, site = 0; row < table->rows; row++) {
        for (size_t column = 0; column < table->columns; column++)
            tile_csv_text(csv, ipsm_table_field(table, row, column));
        for (int axis = 0; axis < 2 && adds_coordinates(table); axis++)
            tile_csv_number(csv, axis ? table->records[row].y : table->records[row].x, 15);
        bool mapped = site < points->count && points->sites[site].row == row;
        for (const ipsm_map *map = points->maps.items;
             map < points->maps.items + points->maps.count; map++) {
            if (!map->asked && !ipsm_map_is_band(map))
                continue;
            double value = mapped ? ipsm_points_value(points, map, site) : NAN;
            if (map->kind == IPSM_CLASSES && !isnan(value))
                tile_csv_text(csv, map->target->categories[(size_t)value].name);
            else
                tile_csv_number(csv, value, 9);
        }
        site += mapped;
        tile_csv_end_row(csv);
    }
}

static tile_status write_points(ipsm_job *job, ipsm_point_prediction *points, tile_draft *draft)
{
    ipsm_inputs *inputs = &points->inputs;
    ipsm_method_settings method;
    TILE_TRY(ipsm_job_choose_method(job, job->settings.method_name, &method));
    TILE_TRY(ipsm_points_open(points, job, &method, NULL));
    if (job->explain)
        return ipsm_inputs_measure(inputs, false);
    TILE_TRY(tile_draft_open(draft, tile_path_in(job->settings.output.out, "points.csv"),
                             job->settings.output.overwrite, &job->error));
    TILE_TRY(ipsm_points_predict(points));
    tile_csv csv;
    TILE_TRY(tile_csv_open(&csv, draft, NULL, &job->error));
    write_header(&csv, points);
    write_rows(&csv, points);
    TILE_TRY(tile_csv_close(&csv, &job->error));
    ipsm_run_facts facts = ipsm_job_facts(job, job);
    TILE_TRY(ipsm_job_set_report(
        job, ipsm_points_report(&facts, inputs, method.method, points->table.rows, points->count)));
    return tile_draft_publish(draft, &job->error);
}

tile_status ipsm_predict_points(ipsm_job *job)
{
    ipsm_point_prediction points = {0};
    tile_draft draft = {0};
    tile_status status = write_points(job, &points, &draft);
    tile_draft_close(&draft);
    ipsm_points_close(&points);
    return status;
}
