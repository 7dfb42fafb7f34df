// A stage is one pass over the tiles, with all that lies between two barriers fused into it.
// It is planned, lowered to three-address code, placed on tiles and stores, and run.
#pragma once

#include "mapalg/engine.h"

// What the planner knows of a node.
typedef struct {
    bool live;  // the roots need it
    bool ready; // this pass could compute it
    bool sink;  // this pass must
    bool inside;
    bool computed; // inside, and not at hand
    bool wasted;   // dead code that is run all the same
    bool hoisted;  // out of a loop
    bool later;    // wanted after this pass
    bool stored;   // by this pass
    int depth;     // the halo that it needs
    int steps;     // the Focal operations in a row that lead to it
    int cost;      // of computing it again
} ma_mark;

// A register holds a few hundred cells. A plane holds the tile and its halo, all with one pitch,
// so an offset is only a shifted address.
typedef enum {
    MA_NOWHERE,
    MA_IN_SCALAR,
    MA_IN_REGISTER,
    MA_IN_PLANE
} ma_place;

typedef struct {
    ma_place place;
    int index;
    int rows, columns;
} ma_operand;

typedef struct {
    ma_op op;
    ma_operand result, arguments[MA_MAX_ARITY];
    // The instruction before has the same operation, and its result serves only as the first
    // argument here. An int, so that there is no padding for a memo to compare.
    int continues;
} ma_instruction;

typedef enum {
    MA_STEP_LOAD,
    MA_STEP_CALL,
    MA_STEP_LOCAL,
    MA_STEP_STORE
} ma_step_kind;

typedef struct {
    ma_step_kind kind;
    int margin;    // how far beyond the tile its results are needed
    ma_node *node; // of all but a Local step
    ma_instruction *code;
    int length;
    int *reads, *writes; // planes; a call reads -1 for an argument that is no raster
    int read_count, write_count;
} ma_step;

typedef struct {
    ma_graph *graph;
    tile_arena arena;

    int number; // counted from 1

    ma_mark *marks;  // by node
    ma_node **nodes; // those inside, arguments first
    size_t count;
    ma_call **calls;
    size_t call_count;
    size_t dead;  // nodes that nothing needs
    bool barrier; // then there is one call and no code

    ma_step *steps;
    int step_count;
    float *scalars;
    bool *from_data; // by scalar: a plan cannot know its value
    int scalar_count, register_count, plane_count;
    int halo;

    ma_device *device; // NULL on the CPU
    int sharers;       // without one: the devices among which `hybrid` shares the Local work
    tile_lattice tiles;
    int row_unit;     // ranks get rows in multiples of this
    tile_window rows; // that this rank computes; all of them for a process on its own
    bool selective;   // only the tiles that a call wants
    bool z_order;     // of the tiles, or else row by row
    size_t working_bytes, cache_bytes;
} ma_stage;

// Leaves the stage empty once the roots are known.
tile_status ma_stage_plan(ma_stage *stage, ma_node *const *roots, size_t count, tile_error *error);
tile_status ma_stage_lower(ma_stage *stage, tile_error *error);
tile_status ma_stage_place(ma_stage *stage, ma_engine *engine, tile_error *error);
tile_status ma_stage_run(const ma_stage *stage, ma_engine *engine, tile_error *error);
void ma_stage_explain(const ma_stage *stage, const ma_engine *engine);
// As one cluster of a Graphviz graph.
void ma_stage_draw(const ma_stage *stage, FILE *out);
// After the last stage.
void ma_explain_end(const ma_engine *engine);
// Hands out a barrier's results, and frees the stores that nothing needs any more.
void ma_stage_conclude(const ma_stage *stage);

// Where a tile's cells lie in a worker's planes.
typedef struct {
    tile_window window; // the tile and the stage's halo
    tile_shape raster;
    ptrdiff_t pitch;
    ptrdiff_t stride; // from one plane to the next
    ptrdiff_t guard;  // before the first plane and after the last, for offsets in the margins
} ma_frame;

enum {
    MA_REGISTER_CELLS = 512
};

ma_frame ma_stage_frame(const ma_stage *stage, tile_window tile);
// The cells of all planes and both guards.
size_t ma_stage_plane_cells(const ma_stage *stage);

// The run of cells, as positions in a plane, that covers a step's rows.
static inline ptrdiff_t ma_frame_first(const ma_frame *frame, int halo, int margin)
{
    return (halo - margin) * frame->pitch;
}

static inline size_t ma_frame_count(const ma_frame *frame, int halo, int margin)
{
    return (size_t)((frame->window.height - 2 * (halo - margin)) * frame->pitch);
}

typedef struct {
    size_t offset, size;
} ma_bytes;

// The same rows of one plane, counted from the start of the guard, as a device has them.
static inline ma_bytes ma_frame_bytes(const ma_frame *frame, int halo, int plane, int margin)
{
    ptrdiff_t first = frame->guard + plane * frame->stride + ma_frame_first(frame, halo, margin);
    return (ma_bytes){(size_t)first * sizeof(float),
                      ma_frame_count(frame, halo, margin) * sizeof(float)};
}
