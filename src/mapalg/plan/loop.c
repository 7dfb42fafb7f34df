// Collects the graph between the rounds of a loop, and evaluates it before it grows too long.
#include "mapalg/plan/loop.h"

#include <stdlib.h>

enum {
    MOST_PENDING = 1024 // nodes; also bounds the length of a generated kernel
};

static tile_status evaluate_held(ma_engine *engine, tile_error *error)
{
    const ma_graph *graph = &engine->graph;
    ma_node **roots = malloc(graph->count * sizeof *roots);
    if (!roots)
        return tile_no_memory(error);
    size_t count = 0;
    for (size_t i = 0; i < graph->count; i++)
        if (graph->nodes[i]->holds > 0)
            roots[count++] = ma_beneath_offset(graph->nodes[i]);
    tile_status status = ma_run(engine, roots, count, error);
    free(roots);
    return status;
}

tile_status ma_end_round(ma_engine *engine, tile_error *error)
{
    ma_graph *graph = &engine->graph;
    graph->round++;
    if (graph->collect_at == 0)
        graph->collect_at = MOST_PENDING;
    if (graph->collected_after == engine->stages && graph->made < graph->collect_at)
        return TILE_OK;
    if (ma_graph_collect(graph) > MOST_PENDING / 2) {
        TILE_TRY(evaluate_held(engine, error));
        ma_graph_collect(graph);
    }
    graph->collected_after = engine->stages;
    graph->collect_at = graph->made + TILE_MAX(graph->count, (size_t)MOST_PENDING);
    return TILE_OK;
}
