// The IR: an SSA graph, deduplicated and folded as it is built.
//
// A builder that runs out of memory, or is given NULL, returns NULL, and ma_run reports that.
#pragma once

#include "mapalg/ir/operation.h"
#include "mapalg/ir/ops.h"

typedef enum {
    MA_CONSTANT,
    MA_READ,
    MA_LOCAL,
    MA_OFFSET,
    MA_CALL,
    MA_RESULT,
    MA_KEPT // a stored raster whose arguments have been collected
} ma_kind;

// Each can be turned off, to measure what it is worth.
typedef enum {
    MA_SHARING = 1 << 0, // common subexpressions
    MA_FOLDING = 1 << 1,
    MA_FUSION = 1 << 2,
    MA_CACHING = 1 << 3, // of input blocks between stages
    MA_SPARSITY = 1 << 4,
    MA_PRUNING = 1 << 5, // of dead code
    MA_HOISTING = 1 << 6,
    MA_STEPPING = 1 << 7, // several Focal steps in one visit to a tile
    MA_ORDERING = 1 << 8, // of tiles along a Z curve
} ma_optimisation;

enum {
    MA_OPTIMISATIONS = 9
};

// Entry i names the flag 1 << i. Ends with NULL.
extern const char *const ma_optimisation_names[MA_OPTIMISATIONS + 1];

// Which rows of a stored raster each rank has; see mapalg/ranks.h.
typedef struct {
    int unit;                   // it has computed the rows that fell to it in multiples of this
    int sent_unit, sent_margin; // and has been sent what it needs for such rows and such a halo
} ma_spread;

struct ma_node {
    ma_kind kind;
    bool raster;
    ma_op op;          // of a Local node
    int rows, columns; // of an offset: south and east
    int result;        // which result of arguments[0]
    tile_layer *layer;
    ma_call *call;

    size_t index;  // in the graph; arguments come before their users
    size_t serial; // unlike the index, it never changes
    int stage;     // the latest to compute it, or 0
    size_t round;  // of the loop that made it
    ma_node *same_hash;
    bool asked;            // of a builder, since the latest collection
    bool invariant;        // asked for again in a later round
    bool needed, survives; // the collector's marks
    int holds;
    bool done;         // a scalar has its value, or a call has run
    double value;      // NaN for null
    tile_store *store; // a raster's cells, while the engine keeps them
    ma_spread spread;  // of the store, among the ranks of a team

    int count;
    ma_node *arguments[];
};

enum {
    MA_MEMOS = 8
};

typedef struct {
    struct ma_memo *memo;
    tile_arena arena;
} ma_memo_slot;

// Starts zeroed.
typedef struct {
    ma_node **nodes;
    size_t count;
    unsigned disabled; // ma_optimisation flags
    tile_buffer list, buckets;

    size_t round;          // loops' rounds so far
    size_t made;           // nodes so far
    size_t shared, folded; // nodes saved so far
    int collected_after;   // so many stages
    size_t collect_at;     // the value of `made` at which a loop collects even without a stage
    ma_memo_slot memos[MA_MEMOS]; // of the latest stages
    size_t memo_count;
    int64_t settled; // tiles that they spared a visit
} ma_graph;

void ma_graph_clear(ma_graph *graph);
// Frees the nodes that nobody holds. Pointers to those that are not held are then invalid.
// Returns how many of the nodes that the held ones need are still to be evaluated.
size_t ma_graph_collect(ma_graph *graph);

ma_node *ma_constant(ma_graph *graph, double value);
ma_node *ma_read(ma_graph *graph, tile_layer *layer);
// A scalar, computed in double, if every argument is. Arguments past the arity are ignored.
ma_node *ma_local(ma_graph *graph, ma_op op, ma_node *a, ma_node *b, ma_node *c);
// The cell `rows` to the south and `columns` to the east; null off the grid.
ma_node *ma_offset(ma_graph *graph, ma_node *raster, int rows, int columns);
// The value as a raster with cells of its own, which an offset or a scalar lacks.
ma_node *ma_solid(ma_graph *graph, ma_node *value);

// Arguments are rasters, scalars, or other calls that must run first. Calls with equal
// parameters and arguments are one.
ma_node *ma_apply(ma_graph *graph, const ma_operation *operation, ma_signature signature,
                  const void *parameters, ma_node *const *arguments, int count);
ma_node *ma_result(ma_graph *graph, ma_node *call, int result);

// A held raster is expected in a later run: the engine keeps it, or what it is made from.
static inline void ma_hold(ma_node *node)
{
    if (node)
        node->holds++;
}

static inline void ma_let_go(ma_node *node)
{
    if (node)
        node->holds--;
}

static inline ma_node *ma_unary(ma_graph *graph, ma_op op, ma_node *a)
{
    return ma_local(graph, op, a, NULL, NULL);
}

static inline ma_node *ma_binary(ma_graph *graph, ma_op op, ma_node *a, ma_node *b)
{
    return ma_local(graph, op, a, b, NULL);
}

// Whether a pass gets the raster's cells without computing them.
static inline bool ma_at_hand(const ma_node *node)
{
    return node->kind == MA_READ || node->store;
}

static inline bool ma_is_known(const ma_node *node)
{
    return node->raster ? ma_at_hand(node) : node->done;
}

static inline ma_node *ma_beneath_offset(ma_node *node)
{
    return node->kind == MA_OFFSET ? node->arguments[0] : node;
}

// Gives a scalar Local node its value if its arguments have theirs.
void ma_fold(ma_node *node);
// Frees what a run of the call left behind.
void ma_call_reset(ma_call *call);
