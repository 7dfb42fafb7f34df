// Lowers a graph of Local operations to one stage, and runs its steps on rows of the caller's.
#include "mapalg/cpu/routine.h"

#include "mapalg/cpu/loops.h"

#include <string.h>

// An input is read from a layer without a file.
typedef struct {
    tile_layer layer; // first, so that a node leads to the number
    size_t number;
} input_layer;

ma_node *ma_routine_input(ma_routine *routine)
{
    input_layer *input = TILE_NEW(&routine->arena, input_layer, 1);
    if (!input)
        return NULL;
    input->number = routine->input_count++;
    return ma_read(&routine->graph, &input->layer);
}

bool ma_routine_is_local(const ma_routine *routine)
{
    for (size_t i = 0; i < routine->graph.count; i++) {
        ma_kind kind = routine->graph.nodes[i]->kind;
        if (kind != MA_CONSTANT && kind != MA_READ && kind != MA_LOCAL)
            return false;
    }
    return true;
}

tile_status ma_routine_compile(ma_routine *routine, ma_node *const *results, size_t count,
                               tile_error *error)
{
    // This call only marks the planes that hold the results, and never runs.
    static const ma_operation delivery = {
        .name = "results", .class = MA_OUTPUT, .parameter_size = sizeof count};
    ma_node *root =
        ma_apply(&routine->graph, &delivery, (ma_signature){0}, &count, results, (int)count);
    if (!root)
        return tile_no_memory(error);
    routine->stage = (ma_stage){.graph = &routine->graph};
    TILE_TRY(ma_stage_plan(&routine->stage, &root, 1, error));
    return ma_stage_lower(&routine->stage, error);
}

void ma_routine_clear(ma_routine *routine)
{
    tile_arena_clear(&routine->stage.arena);
    ma_graph_clear(&routine->graph);
    tile_arena_clear(&routine->arena);
}

size_t ma_routine_scratch(const ma_routine *routine)
{
    return ma_cpu_register_cells(&routine->stage) +
           (size_t)routine->stage.plane_count * MA_REGISTER_CELLS;
}

void ma_routine_prepare(const ma_routine *routine, float *scratch)
{
    ma_cpu_prepare(&routine->stage, scratch);
}

void ma_routine_run(const ma_routine *routine, const float *const *inputs, float *const *results,
                    size_t cells, float *scratch)
{
    const ma_stage *stage = &routine->stage;
    const ma_frame frame = {.stride = (ptrdiff_t)cells};
    float *planes = scratch + ma_cpu_register_cells(stage);
    for (const ma_step *step = stage->steps; step < stage->steps + stage->step_count; step++) {
        if (step->kind == MA_STEP_LOAD)
            memcpy(planes + step->writes[0] * frame.stride,
                   inputs[((const input_layer *)step->node->layer)->number], cells * sizeof(float));
        if (step->kind == MA_STEP_LOCAL)
            ma_cpu_run(stage, step, &frame, planes, scratch, 0, cells);
        for (int i = 0; step->kind == MA_STEP_CALL && i < step->read_count; i++)
            memcpy(results[i], planes + step->reads[i] * frame.stride, cells * sizeof(float));
    }
}
