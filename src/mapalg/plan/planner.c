// Decides what the next pass computes and what it keeps for later passes.
#include "mapalg/plan/stage.h"

#include <stdlib.h>

enum {
    FUSED_HALO = 16, // chained Focal operations are cut here; a single one may reach further
    LOAD_COST = 2,   // in additions, like the costs of the op table
    STORE_COST = 5,  // whatever costs more to compute again is kept
};

static ma_mark *mark_of(const ma_stage *stage, const ma_node *node)
{
    return &stage->marks[node->index];
}

static bool is_barrier(const ma_node *node)
{
    return node->kind == MA_CALL && node->call->operation->whole;
}

static bool is_positional(const ma_call *call)
{
    return call->operation->class == MA_PER_CELL && call->operation->pure;
}

static void learn_scalars(const ma_graph *graph)
{
    for (size_t i = 0; i < graph->count; i++) {
        ma_node *node = graph->nodes[i];
        if (node->raster || node->done)
            continue;
        if (node->kind == MA_LOCAL) {
            ma_fold(node);
        } else if (node->kind == MA_RESULT && node->arguments[0]->done) {
            const ma_call *call = node->arguments[0]->call;
            node->value = call->results[node->result - call->signature.rasters];
            node->done = true;
        }
    }
}

// A raster result that was not kept needs its call again; anything else that is known stays so.
static bool needs_argument(const ma_node *node, const ma_node *argument)
{
    return !ma_is_known(argument) || (node->kind == MA_RESULT && node->raster);
}

static bool is_unused_work(const ma_node *node)
{
    if (node->stage > 0 || ma_is_known(node))
        return false;
    return node->call ? node->call->operation->pure : node->raster && node->kind == MA_LOCAL;
}

// Also marks as sinks the calls that are wanted for more than their rasters.
static void mark_live(ma_stage *stage, ma_node *const *roots, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!ma_is_known(roots[i]))
            mark_of(stage, roots[i])->live = mark_of(stage, roots[i])->sink = true;
    for (size_t i = stage->graph->count; i-- > 0;) {
        const ma_node *node = stage->graph->nodes[i];
        if (!stage->marks[i].live && is_unused_work(node)) {
            bool wasted = stage->graph->disabled & MA_PRUNING;
            stage->marks[i].live = stage->marks[i].wasted = wasted;
            stage->dead += !wasted;
        }
        for (int a = 0; stage->marks[i].live && a < node->count; a++) {
            const ma_node *argument = node->arguments[a];
            if (!needs_argument(node, argument))
                continue;
            mark_of(stage, argument)->live = true;
            if (argument->kind == MA_CALL && !(node->kind == MA_RESULT && node->raster))
                mark_of(stage, argument)->sink = true;
        }
    }
}

// Puts a node off to a later pass, and has this one store its arguments.
static void cut_before(ma_stage *stage, const ma_node *node)
{
    for (int a = 0; a < node->count; a++) {
        const ma_node *argument = ma_beneath_offset(node->arguments[a]);
        if (argument->raster && !ma_at_hand(argument)) {
            mark_of(stage, argument)->sink = true;
            mark_of(stage, node)->ready = false;
        }
    }
}

static void mark_ready(ma_stage *stage, const ma_node *node)
{
    ma_mark *mark = mark_of(stage, node);
    mark->ready = node->raster || node->kind == MA_CALL;
    mark->cost = node->kind == MA_LOCAL    ? ma_ops[node->op].cost
                 : node->kind == MA_OFFSET ? 0
                                           : STORE_COST;
    for (int a = 0; a < node->count; a++) {
        const ma_node *argument = node->arguments[a];
        const ma_mark *before = mark_of(stage, argument);
        if (!needs_argument(node, argument)) {
            mark->cost += argument->raster ? LOAD_COST : 0;
            continue;
        }
        bool streams = argument->raster || (node->kind == MA_RESULT && !is_barrier(argument));
        mark->ready = mark->ready && streams && before->ready;
        mark->depth = TILE_MAX(mark->depth, before->depth);
        mark->steps = TILE_MAX(mark->steps, before->steps);
        mark->cost = TILE_MIN(mark->cost + before->cost, 2 * STORE_COST);
    }
    // Coordinates and random numbers are made faster than they are read back.
    if (node->kind == MA_RESULT)
        mark->cost = is_positional(node->arguments[0]->call) ? LOAD_COST : 2 * STORE_COST;
    int reach = node->kind == MA_CALL ? node->call->signature.reach
                                      : TILE_MAX(abs(node->rows), abs(node->columns));
    bool too_deep = mark->ready && reach > 0 && mark->depth > 0 &&
                    (mark->depth + reach > FUSED_HALO || (stage->graph->disabled & MA_STEPPING));
    bool unfused = mark->ready && (stage->graph->disabled & MA_FUSION);
    if (is_barrier(node) || too_deep || unfused)
        cut_before(stage, node);
    mark->depth += reach;
    mark->steps += reach > 0;
}

static void mark_inside(ma_stage *stage)
{
    const ma_graph *graph = stage->graph;
    for (size_t i = 0; i < graph->count && !stage->barrier; i++)
        if (stage->marks[i].ready && is_barrier(graph->nodes[i]))
            stage->barrier = stage->marks[i].inside = true;
    for (size_t i = graph->count; i-- > 0;) {
        const ma_node *node = graph->nodes[i];
        ma_mark *mark = &stage->marks[i];
        mark->inside =
            mark->inside || ((mark->sink || mark->wasted) && mark->ready && !stage->barrier);
        for (int a = 0; mark->inside && mark->live && a < node->count; a++)
            if (node->arguments[a]->raster || node->kind == MA_RESULT)
                mark_of(stage, node->arguments[a])->inside = true;
    }
    // A call yields all of its rasters at once.
    for (size_t i = 0; i < graph->count; i++) {
        const ma_node *node = graph->nodes[i];
        if (node->kind == MA_RESULT && node->raster && !ma_at_hand(node) &&
            mark_of(stage, node->arguments[0])->inside)
            stage->marks[i].inside = true;
    }
}

// Whether a later run may want it. One that is merely kept could not be made again.
static bool is_expected(const ma_node *node, const ma_mark *mark)
{
    if (!node->raster)
        return node->holds > 0 && !node->done && !mark->inside;
    return node->holds > 0 || node->kind == MA_KEPT || mark->hoisted ||
           (node->invariant && node->store && node->kind != MA_READ);
}

// The largest parts of the work that a loop has asked for before.
static void mark_hoisted(ma_stage *stage)
{
    for (size_t i = 0; i < stage->graph->count; i++) {
        const ma_node *node = stage->graph->nodes[i];
        for (int a = 0; stage->marks[i].live && !node->invariant && a < node->count; a++) {
            const ma_node *argument = ma_beneath_offset(node->arguments[a]);
            mark_of(stage, argument)->hoisted = argument->invariant && argument->raster;
        }
    }
}

static void mark_later(ma_stage *stage, ma_node *const *roots, size_t count)
{
    for (size_t i = 0; i < count; i++)
        mark_of(stage, roots[i])->later = roots[i]->raster;
    for (size_t i = stage->graph->count; i-- > 0;) {
        const ma_node *node = stage->graph->nodes[i];
        ma_mark *mark = &stage->marks[i];
        mark->later = mark->later || is_expected(node, mark) || (mark->live && !mark->inside);
        if (!mark->later || (node->kind != MA_CALL && ma_is_known(node)))
            continue;
        bool dear = mark->sink || mark->depth > 0 || mark->cost > STORE_COST ||
                    (node->kind == MA_RESULT && !is_positional(node->arguments[0]->call));
        mark->stored = mark->inside && node->raster && node->kind != MA_OFFSET && dear;
        for (int a = 0; !mark->stored && a < node->count; a++) {
            const ma_node *argument = node->arguments[a];
            ma_mark *before = mark_of(stage, argument);
            if (argument->kind != MA_CALL || (!before->inside && needs_argument(node, argument)))
                before->later = true;
        }
    }
}

tile_status ma_stage_plan(ma_stage *stage, ma_node *const *roots, size_t count, tile_error *error)
{
    const ma_graph *graph = stage->graph;
    stage->marks = TILE_NEW(&stage->arena, ma_mark, graph->count);
    stage->nodes = TILE_NEW(&stage->arena, ma_node *, graph->count);
    stage->calls = TILE_NEW(&stage->arena, ma_call *, graph->count);
    if (stage->arena.failed)
        return tile_no_memory(error);
    learn_scalars(graph);
    mark_live(stage, roots, count);
    for (size_t i = 0; i < graph->count; i++)
        if (stage->marks[i].live)
            mark_ready(stage, graph->nodes[i]);
    mark_inside(stage);
    mark_hoisted(stage);
    mark_later(stage, roots, count);

    for (size_t i = 0; i < graph->count; i++) {
        if (!stage->marks[i].inside)
            continue;
        stage->nodes[stage->count++] = graph->nodes[i];
        stage->marks[i].computed = !ma_at_hand(graph->nodes[i]);
        if (graph->nodes[i]->call)
            stage->calls[stage->call_count++] = graph->nodes[i]->call;
    }
    return TILE_OK;
}

void ma_stage_conclude(const ma_stage *stage)
{
    for (size_t i = 0; i < stage->graph->count; i++) {
        ma_node *node = stage->graph->nodes[i];
        if (stage->marks[i].computed)
            node->stage = stage->number;
        if (stage->marks[i].stored)
            node->spread = (ma_spread){.unit = stage->row_unit};
        if (stage->barrier && stage->marks[i].stored) {
            node->store = stage->calls[0]->outputs[node->result];
            stage->calls[0]->outputs[node->result] = NULL;
        }
        if (!stage->marks[i].later ||
            (node->kind == MA_READ && (stage->graph->disabled & MA_CACHING))) {
            tile_store_free(node->store);
            node->store = NULL;
        }
    }
    for (int i = 0; stage->barrier && i < stage->calls[0]->signature.rasters; i++) {
        tile_store_free(stage->calls[0]->outputs[i]);
        stage->calls[0]->outputs[i] = NULL;
    }
}
