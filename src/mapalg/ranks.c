// Divides the rows of a stage among ranks, and moves stored rows between them.
#include "mapalg/ranks.h"

#include <math.h>
#include <string.h>

enum {
    MESSAGE_CELLS = 1 << 20
};

static bool communicates(const ma_engine *engine)
{
    return engine->team && !engine->settings.explain;
}

static void keep_least(void *into, const void *other, size_t size)
{
    (void)size;
    *(uint64_t *)into = TILE_MIN(*(uint64_t *)into, *(const uint64_t *)other);
}

// The budget decides the height of an output's blocks, which all ranks must cut alike.
void ma_ranks_join(ma_engine *engine, const tile_team *team)
{
    engine->team = team && team->size > 1 ? team : NULL;
    uint64_t memory = engine->settings.memory;
    if (communicates(engine))
        engine->team->reduce(&memory, sizeof memory, keep_least);
    engine->settings.memory = (size_t)memory;
}

// What a rank is about to do. Ranks that differ in `work` would wait for each other for ever.
typedef struct {
    tile_shape tile;
    int work[5];
    int differs;
} proposal;

// The smallest tile fits every rank's memory.
static void reconcile(void *into, const void *other, size_t size)
{
    (void)size;
    proposal *own = into;
    const proposal *theirs = other;
    own->differs |= theirs->differs || memcmp(own->work, theirs->work, sizeof own->work) != 0;
    size_t cells = tile_cells(tile_whole(own->tile)), fewer = tile_cells(tile_whole(theirs->tile));
    if (fewer < cells || (fewer == cells && theirs->tile.height < own->tile.height))
        own->tile = theirs->tile;
}

static tile_status agree(ma_stage *stage, const ma_engine *engine, tile_error *error)
{
    if (!communicates(engine))
        return TILE_OK;
    const tile_grid *grid = &engine->stack.grid;
    proposal own = {stage->tiles.tile,
                    {grid->width, grid->height, (int)stage->count, stage->step_count, stage->halo}};
    engine->team->reduce(&own, sizeof own, reconcile);
    TILE_TRY(tile_check_cancelled(engine->pool.observer, error));
    stage->tiles.tile = own.tile;
    return own.differs ? tile_fail(error, "the ranks have different work to do; all of them must "
                                          "see the same script, arguments and inputs")
                       : TILE_OK;
}

tile_status ma_ranks_finish(ma_engine *engine, tile_error *error)
{
    return agree(&(ma_stage){0}, engine, error);
}

// Rounding up gives rank 0 all of a raster that is one unit high.
static int first_row(const ma_engine *engine, int unit, int rank)
{
    int64_t height = engine->stack.grid.height, ranks = ma_engine_ranks(engine);
    int64_t units = (height + unit - 1) / unit;
    return (int)TILE_MIN((units * rank + ranks - 1) / ranks * unit, height);
}

tile_window ma_rank_rows(const ma_engine *engine, int unit, int rank)
{
    int top = first_row(engine, unit, rank);
    return (tile_window){0, top, engine->stack.grid.width, first_row(engine, unit, rank + 1) - top};
}

tile_status ma_ranks_divide(ma_stage *stage, ma_engine *engine, tile_error *error)
{
    TILE_TRY(agree(stage, engine, error));
    stage->row_unit = stage->barrier ? stage->tiles.raster.height : stage->tiles.tile.height;
    stage->rows = ma_rank_rows(engine, stage->row_unit, ma_engine_rank(engine));
    return TILE_OK;
}

typedef struct {
    const ma_stage *stage;
    ma_engine *engine;
    tile_buffer message, piece;
    tile_error *error;
} exchange;

// A store takes whole pieces, so the rows that were not sent are null. No tile reads them.
static tile_status store_rows(exchange *run, tile_store *store, tile_window window,
                              const tile_plane *plane)
{
    tile_lattice pieces = tile_store_pieces(store);
    tile_window span = tile_lattice_span(pieces, window);
    for (size_t n = 0; n < tile_cells(span); n++) {
        tile_window whole = tile_lattice_window(pieces, tile_lattice_nth(pieces, span, n));
        tile_window part = tile_overlap(whole, window);
        tile_plane piece = {tile_buffer_reserve(&run->piece, tile_cells(whole) * sizeof(float)),
                            whole.width};
        if (!piece.cells)
            return tile_no_memory(run->error);
        tile_plane_fill(&piece, whole, NAN);
        piece.uniform = false;
        tile_plane from = tile_plane_part(*plane, window, part),
                   to = tile_plane_part(piece, whole, part);
        for (int row = 0; row < part.height; row++)
            memcpy(tile_row(&to, row), tile_row(&from, row), (size_t)part.width * sizeof(float));
        TILE_TRY(tile_store_write(store, run->engine->pool.workers, whole, &piece, run->error));
    }
    return TILE_OK;
}

// Moves the rows that one rank has computed and another is about to read. This rank is one of them.
static tile_status move_rows(exchange *run, const ma_node *node, int margin, int from, int to)
{
    ma_engine *engine = run->engine;
    tile_window wanted = ma_rank_rows(engine, run->stage->row_unit, to);
    tile_window rows =
        tile_overlap(tile_grow(wanted, margin), ma_rank_rows(engine, node->spread.unit, from));
    if (wanted.height == 0 || rows.height == 0)
        return TILE_OK;
    // A message holds as many pieces of a row as it has room for.
    tile_lattice messages = tile_store_pieces(node->store);
    int pieces = MESSAGE_CELLS / TILE_MIN(messages.tile.height, rows.height) / messages.tile.width;
    messages.tile.width *= TILE_MAX(pieces, 1);
    tile_window span = tile_lattice_span(messages, rows);
    for (size_t n = 0; n < tile_cells(span); n++) {
        tile_window part =
            tile_overlap(tile_lattice_window(messages, tile_lattice_nth(messages, span, n)), rows);
        size_t size = tile_cells(part) * sizeof(float);
        tile_plane plane = {tile_buffer_reserve(&run->message, size), part.width};
        if (!plane.cells)
            return tile_no_memory(run->error);
        if (engine->team->rank == from) {
            TILE_TRY(tile_store_read(node->store, engine->pool.workers, part, &plane, run->error));
            TILE_TRY(tile_team_send(engine->team, to, plane.cells, size, run->error));
        } else {
            TILE_TRY(tile_team_receive(engine->team, from, plane.cells, size, run->error));
            TILE_TRY(store_rows(run, node->store, part, &plane));
        }
    }
    return TILE_OK;
}

// Ranks meet in pairs, so that no two wait to send to each other. All pairs at one distance meet in
// two turns, however many ranks there are.
static tile_status meet_others(exchange *run, const ma_node *node, int margin)
{
    const tile_team *team = run->engine->team;
    for (int distance = 1; distance < team->size; distance++)
        for (int turn = 0; turn < 2; turn++) {
            int lower = team->rank / distance % 2 == turn ? team->rank : team->rank - distance;
            if (lower < 0 || lower + distance >= team->size)
                continue;
            TILE_TRY(move_rows(run, node, margin, lower, lower + distance));
            TILE_TRY(move_rows(run, node, margin, lower + distance, lower));
        }
    return TILE_OK;
}

// How far beyond a tile the stage reads the node.
static int margin_of(const ma_stage *stage, const ma_node *node)
{
    for (int i = 0; i < stage->step_count; i++)
        if (stage->steps[i].kind == MA_STEP_LOAD && stage->steps[i].node == node)
            return stage->steps[i].margin;
    return 0;
}

// Every rank reads the input files for itself, and a loop's invariants are sent only once.
static bool is_lacking(const ma_stage *stage, const ma_node *node)
{
    if (node->kind == MA_READ || !node->store || stage->marks[node->index].computed)
        return false;
    int margin = margin_of(stage, node);
    return (margin > 0 || stage->row_unit != node->spread.unit) &&
           (margin > node->spread.sent_margin || stage->row_unit != node->spread.sent_unit);
}

tile_status ma_ranks_exchange(const ma_stage *stage, ma_engine *engine, tile_error *error)
{
    exchange run = {stage, engine, .error = error};
    tile_status status = TILE_OK;
    for (size_t i = 0; engine->team && i < stage->count && status == TILE_OK; i++) {
        ma_node *node = stage->nodes[i];
        if (!is_lacking(stage, node))
            continue;
        int margin = node->spread.sent_margin = margin_of(stage, node);
        node->spread.sent_unit = stage->row_unit;
        if (!communicates(engine))
            continue;
        // Sending must not count as one of the reads that the pass has announced.
        tile_store_keep(node->store);
        status = meet_others(&run, node, margin);
        tile_store_expect(node->store, stage->tiles, margin,
                          stage->barrier || stage->marks[node->index].later);
    }
    tile_buffer_free(&run.message);
    tile_buffer_free(&run.piece);
    return status;
}

tile_status ma_ranks_announce(ma_call *barrier, tile_error *error)
{
    const ma_engine *engine = barrier->engine;
    if (!communicates(engine))
        return TILE_OK;
    bool first = engine->team->rank == 0;
    for (int i = 0; i < barrier->signature.rasters; i++) {
        tile_lattice pieces = first ? tile_store_pieces(barrier->outputs[i]) : (tile_lattice){0};
        TILE_TRY(tile_team_broadcast(engine->team, &pieces, sizeof pieces, error));
        if (!first && !(barrier->outputs[i] = tile_store_new(engine->cache, pieces, NULL)))
            return tile_no_memory(error);
    }
    return tile_team_broadcast(engine->team, barrier->results,
                               (size_t)barrier->signature.scalars * sizeof(double), error);
}

void ma_ranks_explain(const ma_stage *stage, const ma_engine *engine, FILE *out)
{
    if (!engine->team)
        return;
    int ranks = engine->team->size, busy = 0;
    for (int rank = 0; rank < ranks; rank++)
        busy += ma_rank_rows(engine, stage->row_unit, rank).height > 0;
    if (stage->barrier)
        fputs("  ranks   cannot be shared, so it runs on rank 0 alone\n", out);
    else
        fprintf(out, "  ranks   shared by rows among %d of %d ranks, up to %d rows each\n", busy,
                ranks, stage->rows.height);
    for (size_t i = 0; i < stage->count; i++) {
        const ma_node *node = stage->nodes[i];
        if (!is_lacking(stage, node))
            continue;
        int margin = margin_of(stage, node);
        fprintf(out, "          #%zu: ", node->index);
        if (stage->barrier)
            fputs("all rows go to rank 0\n", out);
        else if (stage->row_unit != node->spread.unit)
            fputs("rows go to the ranks that now need them\n", out);
        else
            fprintf(out, "borders of %d row%s are exchanged\n", margin, margin == 1 ? "" : "s");
    }
}
