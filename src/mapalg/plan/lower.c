// Lowers a stage to steps of three-address code over reused registers and planes.
//
// Nodes are ranked by how many plane boundaries lie between them and the end of the stage, so
// each is computed as late as it can be. The Local nodes of one rank form one step.
#include "mapalg/plan/stage.h"

#include <stdlib.h>

typedef struct {
    int rank, margin;
    bool needs_plane;
    int uses;    // still to come
    int read_by; // the latest step to list its plane, counted from 1
    ma_operand operand;
} value;

typedef struct {
    int *free, free_count, *total;
} slots;

typedef struct {
    ma_stage *stage;
    value *values; // by node
    slots registers, planes;
    int *retired, retired_count; // planes that are free once the step ends
} lowering;

static int take_slot(slots *pool)
{
    return pool->free_count > 0 ? pool->free[--pool->free_count] : (*pool->total)++;
}

static value *value_of(const lowering *low, const ma_node *node)
{
    return &low->values[node->index];
}

static bool is_computed(const ma_node *node, ma_kind kind)
{
    return node->kind == kind && !ma_at_hand(node);
}

static void note_use(lowering *low, const ma_node *user, const ma_node *argument)
{
    const value *after = value_of(low, user);
    int reach = user->call ? user->call->signature.reach : 0;
    bool through_plane = user->kind == MA_CALL || argument->kind == MA_OFFSET;
    if (argument->kind == MA_OFFSET) {
        reach = TILE_MAX(abs(argument->rows), abs(argument->columns));
        argument = argument->arguments[0];
    }
    value *before = value_of(low, argument);
    before->rank = TILE_MAX(before->rank, after->rank + through_plane);
    before->margin = TILE_MAX(before->margin, after->margin + reach);
    before->uses += argument->raster;
    low->stage->halo = TILE_MAX(low->stage->halo, before->margin);
}

static int rank_nodes(lowering *low)
{
    const ma_stage *stage = low->stage;
    int top = 0;
    for (size_t i = stage->count; i-- > 0;) {
        const ma_node *node = stage->nodes[i];
        top = TILE_MAX(top, value_of(low, node)->rank);
        for (int a = 0; node->kind != MA_OFFSET && !ma_at_hand(node) && a < node->count; a++)
            if (node->arguments[a]->raster || node->kind == MA_RESULT)
                note_use(low, node, node->arguments[a]);
    }
    for (size_t i = 0; i < stage->count; i++) {
        const ma_node *node = stage->nodes[i];
        value *own = value_of(low, node);
        if (stage->marks[node->index].stored) {
            own->needs_plane = true;
            own->uses++;
        }
        for (int a = 0; !ma_at_hand(node) && a < node->count; a++) {
            value *before = value_of(low, node->arguments[a]);
            before->needs_plane |= node->kind != MA_LOCAL || before->rank != own->rank;
        }
    }
    return top;
}

static ma_step *begin_step(lowering *low, ma_step_kind kind, ma_node *node, size_t reads,
                           size_t writes)
{
    ma_stage *stage = low->stage;
    ma_step *step = &stage->steps[stage->step_count++];
    *step = (ma_step){.kind = kind,
                      .node = node,
                      .margin = node && kind != MA_STEP_STORE ? value_of(low, node)->margin : 0,
                      .reads = TILE_NEW(&stage->arena, int, reads),
                      .writes = TILE_NEW(&stage->arena, int, writes)};
    return stage->arena.failed ? NULL : step;
}

// Until here a plane may still be read at an offset by cells that come later in the step.
static void end_step(lowering *low)
{
    while (low->retired_count > 0)
        low->planes.free[low->planes.free_count++] = low->retired[--low->retired_count];
}

static ma_operand new_plane(lowering *low, ma_step *step)
{
    int plane = step->writes[step->write_count++] = take_slot(&low->planes);
    return (ma_operand){.place = MA_IN_PLANE, .index = plane};
}

static ma_operand use(lowering *low, const ma_node *node)
{
    ma_stage *stage = low->stage;
    value *own = value_of(low, node->kind == MA_OFFSET ? node->arguments[0] : node);
    if (!node->raster && own->operand.place == MA_NOWHERE) {
        own->operand = (ma_operand){.place = MA_IN_SCALAR, .index = stage->scalar_count};
        stage->from_data[stage->scalar_count] = node->kind != MA_CONSTANT && isnan(node->value);
        stage->scalars[stage->scalar_count++] = (float)node->value;
    } else if (node->raster && --own->uses == 0) {
        if (own->operand.place == MA_IN_PLANE)
            low->retired[low->retired_count++] = own->operand.index;
        else
            low->registers.free[low->registers.free_count++] = own->operand.index;
    }
    ma_operand operand = own->operand;
    operand.rows = node->rows;
    operand.columns = node->columns;
    return operand;
}

// Loads the arguments of a node that are at hand and not yet in a plane.
static bool load_arguments(lowering *low, const ma_node *node)
{
    for (int a = 0; a < node->count; a++) {
        ma_node *argument = node->arguments[a];
        if (argument->kind == MA_OFFSET)
            argument = argument->arguments[0];
        value *own = value_of(low, argument);
        if (!ma_at_hand(argument) || own->operand.place != MA_NOWHERE)
            continue;
        ma_step *step = begin_step(low, MA_STEP_LOAD, argument, 0, 1);
        if (!step)
            return false;
        own->operand = new_plane(low, step);
    }
    return true;
}

static bool lower_call(lowering *low, ma_node *node)
{
    const ma_stage *stage = low->stage;
    size_t rasters = (size_t)node->call->signature.rasters;
    ma_step *step = load_arguments(low, node)
                        ? begin_step(low, MA_STEP_CALL, node, (size_t)node->count, rasters)
                        : NULL;
    bool *taken = TILE_NEW(&low->stage->arena, bool, rasters);
    if (!step || !taken)
        return false;
    for (size_t i = 0; i < rasters; i++)
        new_plane(low, step);
    for (int a = 0; a < node->count; a++)
        step->reads[step->read_count++] =
            node->arguments[a]->raster ? use(low, node->arguments[a]).index : -1;
    for (size_t i = 0; rasters > 0 && i < stage->count; i++) {
        const ma_node *result = stage->nodes[i];
        value *own = value_of(low, result);
        if (is_computed(result, MA_RESULT) && result->arguments[0] == node && own->uses > 0) {
            own->operand =
                (ma_operand){.place = MA_IN_PLANE, .index = step->writes[result->result]};
            taken[result->result] = true;
        }
    }
    for (size_t i = 0; i < rasters; i++)
        if (!taken[i])
            low->retired[low->retired_count++] = step->writes[i];
    end_step(low);
    return true;
}

static void lower_instruction(lowering *low, ma_step *step, const ma_node *node)
{
    value *own = value_of(low, node);
    // The result is placed first, so that it never shares a register with an argument.
    if (own->needs_plane) {
        own->operand = new_plane(low, step);
        own->read_by = low->stage->step_count;
    } else {
        own->operand = (ma_operand){.place = MA_IN_REGISTER, .index = take_slot(&low->registers)};
    }
    ma_instruction *instruction = &step->code[step->length++];
    *instruction = (ma_instruction){.op = node->op, .result = own->operand};
    step->margin = TILE_MAX(step->margin, own->margin);
    for (int a = 0; a < node->count; a++) {
        const ma_node *argument = node->arguments[a];
        ma_operand operand = instruction->arguments[a] = use(low, argument);
        value *before =
            value_of(low, argument->kind == MA_OFFSET ? argument->arguments[0] : argument);
        if (operand.place == MA_IN_PLANE && before->read_by != low->stage->step_count) {
            before->read_by = low->stage->step_count;
            step->reads[step->read_count++] = operand.index;
        }
    }
    const ma_operand *first = instruction->arguments;
    instruction->continues =
        step->length > 1 && instruction[-1].op == node->op && first->place == MA_IN_REGISTER &&
        instruction[-1].result.place == MA_IN_REGISTER &&
        instruction[-1].result.index == first->index && node->count == 2 &&
        node->arguments[0] != node->arguments[1] && value_of(low, node->arguments[0])->uses == 0;
}

static bool lower_locals(lowering *low, int rank)
{
    ma_stage *stage = low->stage;
    size_t length = 0;
    for (size_t i = 0; i < stage->count; i++)
        if (is_computed(stage->nodes[i], MA_LOCAL) &&
            value_of(low, stage->nodes[i])->rank == rank) {
            length++;
            if (!load_arguments(low, stage->nodes[i]))
                return false;
        }
    if (length == 0)
        return true;
    ma_step *step = begin_step(low, MA_STEP_LOCAL, NULL, MA_MAX_ARITY * length, length);
    if (!step || !(step->code = TILE_NEW(&stage->arena, ma_instruction, length)))
        return false;
    for (size_t i = 0; i < stage->count; i++)
        if (is_computed(stage->nodes[i], MA_LOCAL) && value_of(low, stage->nodes[i])->rank == rank)
            lower_instruction(low, step, stage->nodes[i]);
    end_step(low);
    return true;
}

static bool lower_rank(lowering *low, int rank)
{
    const ma_stage *stage = low->stage;
    for (size_t i = 0; i < stage->call_count; i++)
        if (value_of(low, stage->calls[i]->node)->rank == rank &&
            !lower_call(low, stage->calls[i]->node))
            return false;
    if (!lower_locals(low, rank))
        return false;
    for (size_t i = 0; i < stage->count; i++) {
        ma_node *node = stage->nodes[i];
        if (!stage->marks[node->index].stored || value_of(low, node)->rank != rank)
            continue;
        ma_step *step = begin_step(low, MA_STEP_STORE, node, 1, 0);
        if (!step)
            return false;
        step->reads[step->read_count++] = use(low, node).index;
        end_step(low);
    }
    return true;
}

tile_status ma_stage_lower(ma_stage *stage, tile_error *error)
{
    size_t most = stage->count;
    for (size_t i = 0; i < stage->call_count; i++)
        most += (size_t)stage->calls[i]->signature.rasters;
    tile_arena *arena = &stage->arena;
    lowering low = {.stage = stage,
                    .values = TILE_NEW(arena, value, stage->graph->count),
                    .registers = {TILE_NEW(arena, int, most), 0, &stage->register_count},
                    .planes = {TILE_NEW(arena, int, most), 0, &stage->plane_count},
                    .retired = TILE_NEW(arena, int, most)};
    stage->steps = TILE_NEW(arena, ma_step, 2 * stage->count);
    stage->scalars = TILE_NEW(arena, float, MA_MAX_ARITY * stage->count);
    stage->from_data = TILE_NEW(arena, bool, MA_MAX_ARITY * stage->count);
    if (arena->failed)
        return tile_no_memory(error);
    for (int rank = rank_nodes(&low); rank >= 0; rank--)
        if (!lower_rank(&low, rank))
            return tile_no_memory(error);
    return TILE_OK;
}
