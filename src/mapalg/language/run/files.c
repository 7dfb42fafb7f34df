// The files of a script. The check opens every input, and tries out every output that it can name.
#include "mapalg/global/global.h"
#include "mapalg/language/run/interpreter.h"
#include "mapalg/operations/write.h"
#include "mapalg/operations/zones/zones.h"

#include <cpl_conv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_OPEN = 32, // outputs that wait for a pass
    MOST_TRIED = 32 // of the outputs of a loop, the first stand for the rest
};

const char *const ma_type_names[] = {"float32", "float64", "byte",   "int16",
                                     "uint16",  "int32",   "uint32", NULL};

GDALDataType ma_type_named(const char *name)
{
    for (const char *const *known = ma_type_names; *known; known++)
        if (EQUAL(*known, name))
            return GDALGetDataTypeByName(name);
    return EQUAL(name, "uint8") ? GDT_Byte : GDT_Unknown;
}

const tile_grid *ma_script_grid(const ma_script *script)
{
    static const tile_grid none = {100, 100, {0, 1, 0, 100, 0, -1}, ""};
    const tile_stack *stack = &script->engine->stack;
    return stack->count == 0 ? &none : &stack->grid;
}

// The file need not exist, nor its folder.
const char *ma_file_identity(ma_script *script, const char *path)
{
    char *folder = script->settings->detached ? NULL : realpath(CPLGetDirname(path), NULL);
    const char *identity = tile_arena_format(&script->forest.arena, "%s/%s", folder ? folder : "",
                                             folder ? CPLGetFilename(path) : path);
    free(folder);
    return identity ? identity : path;
}

static const ma_output *find_output(const ma_script *script, const char *identity)
{
    const ma_output *outputs = script->outputs.data;
    for (size_t i = 0; i < script->output_count; i++)
        if (strcmp(outputs[i].identity, identity) == 0)
            return &outputs[i];
    return NULL;
}

// The NAME of NAME=path on the command line, or NULL.
static const char *binding_of(ma_script *script, const char *path)
{
    for (char *const *binding = script->settings->bindings; binding && *binding; binding++) {
        const char *equals = strchr(*binding, '=');
        if (equals && strcmp(equals + 1, path) == 0)
            return tile_arena_format(&script->engine->stack.arena, "%.*s", (int)(equals - *binding),
                                     *binding);
    }
    return NULL;
}

static tile_status add_input(ma_script *script, const char *path, ma_input *input)
{
    tile_stack *stack = &script->engine->stack;
    if (!script->checking)
        return tile_fail(script->error, "the path %s depends on the data, which it must not", path);
    *input = (ma_input){tile_arena_format(&script->forest.arena, "%s", path), stack->count};
    TILE_TRY(tile_stack_add(stack, path, script->error));
    input->count = stack->count - input->first;
    if (input->count == 1)
        stack->layers[input->first]->alias = binding_of(script, path);
    tile_grid before = stack->grid;
    TILE_TRY(tile_stack_align(stack, script->error));
    script->grid_changed =
        script->grid_changed || (input->first > 0 && (before.width != stack->grid.width ||
                                                      before.height != stack->grid.height));
    ma_input *inputs =
        tile_buffer_reserve(&script->inputs, (script->input_count + 1) * sizeof *input);
    if (!inputs || !input->path)
        return tile_no_memory(script->error);
    inputs[script->input_count++] = *input;
    return TILE_OK;
}

tile_status ma_open_input(ma_script *script, const char *path, ma_input *input)
{
    *input = (ma_input){path, 0, 1};
    if (script->checking && script->output_count > 0) {
        TILE_TRY(ma_spend(script, 100 + script->output_count));
        if (find_output(script, ma_file_identity(script, path)))
            return tile_fail(script->error,
                             "%s is written only when the script ends; use the value itself", path);
    }
    const ma_input *inputs = script->inputs.data;
    for (size_t i = 0; i < script->input_count; i++)
        if (strcmp(inputs[i].path, path) == 0) {
            *input = inputs[i];
            return TILE_OK;
        }
    return script->settings->detached ? TILE_OK : add_input(script, path, input);
}

tile_status ma_read_band(ma_script *script, const char *path, ma_value band, ma_value *raster)
{
    ma_input input;
    TILE_TRY(ma_open_input(script, path, &input));
    *raster = (ma_value){MA_IS_RASTER};
    if (script->settings->detached || band.type == MA_IS_UNKNOWN)
        return TILE_OK;
    tile_layer **layers = script->engine->stack.layers + input.first;
    for (int i = 0; i < input.count; i++)
        if (band.type == MA_IS_NOTHING ? input.count == 1
            : band.type == MA_IS_TEXT  ? EQUAL(band.text, layers[i]->name)
                                       : band.number == i + 1)
            return ma_value_of(script, ma_read(script->graph, layers[i]), raster);
    tile_error_set(script->error, "%s has %d layer%s; choose with read(path, band=...) from", path,
                   input.count, input.count == 1 ? "" : "s");
    for (int i = 0; i < TILE_MIN(input.count, 20); i++)
        tile_error_set(script->error, "%s%s %d or \"%s\"", script->error->message, i ? "," : "",
                       i + 1, layers[i]->name);
    return TILE_FAILED;
}

static tile_status open_output(ma_script *script, ma_output *file)
{
    if (script->engine->stack.count == 0)
        return tile_fail(script->error, "no raster is read, so there is no grid for %s",
                         file->output.path);
    if (script->engine->settings.explain)
        return TILE_OK;
    if (file->table)
        return tile_draft_open(&file->draft, file->output.path, file->output.overwrite,
                               script->error);
    file->output.memory = ma_engine_output_share(script->engine) /
                          TILE_MIN(TILE_MAX(script->outputs_expected, 1), MOST_OPEN);
    return tile_writer_open(&file->writer, &file->output, &script->engine->stack.grid,
                            script->error);
}

static void close_output(ma_output *file)
{
    tile_writer_close(file->writer);
    tile_draft_close(&file->draft);
    file->writer = NULL;
}

static tile_status add_output(ma_script *script, ma_node *node, tile_output output, bool table)
{
    if (!output.path[0])
        return tile_fail(script->error, "the path is empty");
    if (script->output_count == MA_MAX_OUTPUTS)
        return tile_fail(script->error, "a script may write at most %d files", MA_MAX_OUTPUTS);
    TILE_TRY(ma_spend(script, 100));
    output.path = tile_arena_format(&script->forest.arena, "%s", output.path);
    if (!table && node && ma_is_labels(node)) {
        output.labels = true;
        output.type = output.type == GDT_Unknown ? GDT_UInt32 : output.type;
    }
    output.overwrite = script->settings->output.overwrite;
    size_t size = (script->output_count + 1) * sizeof(ma_output);
    if (!node || script->forest.arena.failed || !tile_buffer_reserve(&script->outputs, size))
        return tile_no_memory(script->error);
    ma_output *file = (ma_output *)script->outputs.data + script->output_count;
    *file = (ma_output){output, ma_file_identity(script, output.path), script->place, table,
                        .doubtful = script->doubt > 0};
    const ma_output *twin = find_output(script, file->identity);
    if (twin && !twin->doubtful && !file->doubtful)
        return tile_fail(script->error, "%s is already written, on line %d", output.path,
                         ma_place_line(twin->place));
    script->output_count++;
    if (script->checking)
        return TILE_OK;
    TILE_TRY(open_output(script, file));
    file->node = table ? node : ma_write(script->graph, node, file->writer, output.path);
    if (!file->node)
        return tile_no_memory(script->error);
    return script->output_count - script->outputs_done < MOST_OPEN ? TILE_OK
                                                                   : ma_settle(script, NULL);
}

tile_status ma_write_raster(ma_script *script, ma_node *raster, tile_output output)
{
    return add_output(script, raster, output, false);
}

tile_status ma_write_table(ma_script *script, ma_node *table, const char *path)
{
    return add_output(script, table, (tile_output){.path = path}, true);
}

tile_status ma_prepare_files(ma_script *script)
{
    TILE_TRY(tile_stack_check_nodata(&script->engine->stack, script->error));
    script->outputs_expected = script->output_count;
    for (size_t i = 0; i < script->output_count; i++) {
        ma_output *file = (ma_output *)script->outputs.data + i;
        tile_status status =
            i < MOST_TRIED || script->engine->settings.explain
                ? open_output(script, file)
                : tile_check_output(file->output.path, file->output.overwrite, script->error);
        close_output(file);
        TILE_TRY(ma_locate(script, file->place, status));
    }
    script->output_count = 0;
    return TILE_OK;
}

static void put_figure(FILE *out, double figure)
{
    fputc(',', out);
    if (!isnan(figure))
        fprintf(out, "%.15g", figure);
}

static tile_status finish_table(ma_output *file, tile_error *error)
{
    char *text = NULL;
    size_t size, count;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return tile_no_memory(error);
    static const ma_statistic columns[] = {MA_SUM, MA_MEAN, MA_SD, MA_MIN, MA_MAX};
    const ma_zone *zones = ma_zone_entries(file->node, &count);
    fputs("zone,count,area,sum,mean,sd,min,max,total\n", out);
    for (const ma_zone *zone = zones; count-- > 0; zone++) {
        fprintf(out, "%.9g", (double)zone->zone);
        put_figure(out, zone->figures[MA_COUNT]);
        put_figure(out, zone->area);
        for (size_t i = 0; i < TILE_COUNT(columns); i++)
            put_figure(out, zone->figures[columns[i]]);
        put_figure(out, zone->total);
        fputc('\n', out);
    }
    tile_status status = fclose(out) == 0 ? tile_draft_write(&file->draft, text, size, error)
                                          : tile_no_memory(error);
    free(text);
    return status;
}

tile_status ma_finish_outputs(ma_script *script)
{
    for (; script->outputs_done < script->output_count; script->outputs_done++) {
        ma_output *file = (ma_output *)script->outputs.data + script->outputs_done;
        if (!file->node->done)
            break;
        if (!script->engine->settings.explain)
            TILE_TRY(file->table ? finish_table(file, script->error)
                                 : tile_writer_finish(file->writer, script->error));
    }
    return TILE_OK;
}

tile_status ma_publish_outputs(ma_script *script)
{
    for (size_t i = 0; i < script->output_count && !script->engine->settings.explain; i++) {
        ma_output *file = (ma_output *)script->outputs.data + i;
        TILE_TRY(file->table ? tile_draft_publish(&file->draft, script->error)
                             : tile_writer_publish(file->writer, script->error));
    }
    return TILE_OK;
}

void ma_close_files(ma_script *script)
{
    for (size_t i = 0; i < script->output_count; i++)
        close_output((ma_output *)script->outputs.data + i);
    tile_buffer_free(&script->outputs);
    tile_buffer_free(&script->inputs);
}
