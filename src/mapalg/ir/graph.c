// Builds nodes, finds the equal node where there is one, and frees those that nobody needs.
#include "mapalg/ir/graph.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const ma_optimisation_names[MA_OPTIMISATIONS + 1] = {
    "sharing",   "folding",  "fusion", "cache",  "sparsity",
    "dead-code", "hoisting", "steps",  "z-order"};

static ma_node *new_node(ma_kind kind, bool raster, ma_node *const *arguments, int count)
{
    for (int i = 0; i < count; i++)
        if (!arguments[i])
            return NULL;
    ma_node *node = calloc(1, sizeof *node + (size_t)count * sizeof(ma_node *));
    if (!node)
        return NULL;
    node->kind = kind;
    node->raster = raster;
    node->count = count;
    for (int i = 0; i < count; i++)
        node->arguments[i] = arguments[i];
    return node;
}

void ma_call_reset(ma_call *call)
{
    if (call->state && call->operation->release)
        call->operation->release(call);
    for (int i = 0; call->outputs && i < call->signature.rasters; i++)
        tile_store_free(call->outputs[i]);
    tile_arena_clear(&call->arena);
    call->state = NULL;
    call->outputs = NULL;
}

static void free_node(ma_node *node)
{
    if (node->call)
        ma_call_reset(node->call);
    tile_store_free(node->store);
    free(node->call);
    free(node);
}

void ma_graph_clear(ma_graph *graph)
{
    while (graph->count > 0)
        free_node(graph->nodes[--graph->count]);
    for (ma_memo_slot *slot = graph->memos; slot < graph->memos + MA_MEMOS; slot++) {
        tile_arena_clear(&slot->arena);
        slot->memo = NULL;
    }
    tile_buffer_free(&graph->list);
    tile_buffer_free(&graph->buckets);
    graph->nodes = NULL;
}

static uint64_t constant_bits(const ma_node *node)
{
    uint64_t bits = 0;
    if (node->kind == MA_CONSTANT)
        memcpy(&bits, &node->value, sizeof bits);
    return bits;
}

static ma_node **bucket_of(const ma_graph *graph, const ma_node *node)
{
    const uint64_t odd = 0x9E3779B97F4A7C15u;
    uint64_t hash = constant_bits(node) ^ (uintptr_t)node->layer;
    const int fields[] = {(int)node->kind, (int)node->op, node->rows, node->columns, node->result};
    for (size_t i = 0; i < TILE_COUNT(fields); i++)
        hash = (hash ^ hash >> 32 ^ (uint32_t)fields[i]) * odd;
    for (int i = 0; i < node->count; i++)
        hash = (hash ^ hash >> 32 ^ (uintptr_t)node->arguments[i]) * odd;
    return (ma_node **)graph->buckets.data + (hash >> 20) % (graph->buckets.size / sizeof node);
}

static bool same_call(const ma_call *a, const ma_call *b)
{
    return a->operation == b->operation && a->signature.rasters == b->signature.rasters &&
           a->signature.scalars == b->signature.scalars &&
           a->signature.reach == b->signature.reach && a->operation->class != MA_OUTPUT &&
           memcmp(a->parameters, b->parameters, a->operation->parameter_size) == 0;
}

static bool same_node(const ma_node *a, const ma_node *b)
{
    return a->kind == b->kind && a->raster == b->raster && a->op == b->op && a->rows == b->rows &&
           a->columns == b->columns && a->result == b->result && a->layer == b->layer &&
           constant_bits(a) == constant_bits(b) && a->count == b->count &&
           memcmp(a->arguments, b->arguments, (size_t)a->count * sizeof a) == 0 &&
           (!a->call || same_call(a->call, b->call));
}

static void enter(ma_graph *graph, ma_node *node)
{
    ma_node **bucket = bucket_of(graph, node);
    node->same_hash = *bucket;
    *bucket = node;
}

static void rehash(ma_graph *graph)
{
    memset(graph->buckets.data, 0, graph->buckets.size);
    for (size_t i = 0; i < graph->count; i++)
        enter(graph, graph->nodes[i]);
}

static bool make_room(ma_graph *graph)
{
    size_t size = (graph->count + 1) * sizeof(ma_node *);
    if (!tile_buffer_reserve(&graph->list, size))
        return false;
    graph->nodes = graph->list.data;
    if (size <= graph->buckets.size)
        return true;
    if (!tile_buffer_reserve(&graph->buckets, 4 * size))
        return false;
    rehash(graph);
    return true;
}

// Takes the node over, and returns it or its equal.
static ma_node *append(ma_graph *graph, ma_node *node)
{
    if (!make_room(graph)) {
        free_node(node);
        return NULL;
    }
    // A layer and a result each have one store, so they are always shared.
    bool always = node->kind == MA_READ || node->kind == MA_RESULT;
    bool share = always || !(graph->disabled & MA_SHARING);
    bool hoist = !(graph->disabled & MA_HOISTING);
    for (ma_node *other = *bucket_of(graph, node); share && other; other = other->same_hash)
        if ((always || hoist || other->round == graph->round) && same_node(node, other)) {
            free_node(node);
            other->asked = true;
            other->invariant = hoist && other->round < graph->round;
            graph->shared += !always && other->kind != MA_CONSTANT;
            return other;
        }
    node->asked = true;
    node->round = graph->round;
    node->serial = graph->made++;
    node->index = graph->count;
    graph->nodes[graph->count++] = node;
    enter(graph, node);
    return node;
}

ma_node *ma_constant(ma_graph *graph, double value)
{
    ma_node *node = new_node(MA_CONSTANT, false, NULL, 0);
    if (!node)
        return NULL;
    node->value = value;
    node->done = true;
    return append(graph, node);
}

ma_node *ma_read(ma_graph *graph, tile_layer *layer)
{
    ma_node *node = new_node(MA_READ, true, NULL, 0);
    if (!node)
        return NULL;
    node->layer = layer;
    return append(graph, node);
}

void ma_fold(ma_node *node)
{
    double values[MA_MAX_ARITY] = {0};
    for (int i = 0; i < node->count; i++) {
        if (!node->arguments[i]->done)
            return;
        values[i] = node->arguments[i]->value;
    }
    node->value = ma_ops[node->op].fold(values[0], values[1], values[2]);
    node->done = true;
}

static bool is_constant(const ma_node *node, double value)
{
    return node && node->kind == MA_CONSTANT && node->value == value;
}

// The argument that an operation would hand on bit for bit, if there is one.
static ma_node *unchanged(const ma_node *node)
{
    ma_node *const *given = node->arguments;
    ma_node *same = NULL;
    if ((node->op == MA_MULTIPLY || node->op == MA_DIVIDE) && is_constant(given[1], 1))
        same = given[0];
    else if (node->op == MA_MULTIPLY && is_constant(given[0], 1))
        same = given[1];
    else if (node->op == MA_WHERE && given[0]->kind == MA_CONSTANT && !isnan(given[0]->value))
        same = given[given[0]->value != 0 ? 1 : 2];
    return same && same->raster ? same : NULL;
}

ma_node *ma_local(ma_graph *graph, ma_op op, ma_node *a, ma_node *b, ma_node *c)
{
    // Not a folding that can be turned off: a device's pow may round differently.
    if (op == MA_POWER && is_constant(b, 2)) {
        op = MA_MULTIPLY;
        b = a;
    }
    ma_node *node =
        new_node(MA_LOCAL, false, (ma_node *[]){a, b, c}, TILE_MIN(ma_ops[op].arity, MA_MAX_ARITY));
    if (!node)
        return NULL;
    node->op = op;
    for (int i = 0; i < node->count; i++)
        node->raster = node->raster || node->arguments[i]->raster;
    bool folding = !(graph->disabled & MA_FOLDING);
    if (folding && !node->raster)
        ma_fold(node);
    ma_node *same = folding ? unchanged(node) : NULL;
    if (!node->done && !same)
        return append(graph, node);
    double value = node->value;
    free_node(node);
    graph->folded++;
    return same ? same : ma_constant(graph, value);
}

ma_node *ma_solid(ma_graph *graph, ma_node *value)
{
    if (!value || (value->raster && value->kind != MA_OFFSET))
        return value;
    ma_node *node = new_node(MA_LOCAL, true, &value, 1);
    if (!node)
        return NULL;
    node->op = MA_COPY;
    return append(graph, node);
}

ma_node *ma_offset(ma_graph *graph, ma_node *raster, int rows, int columns)
{
    if (rows == 0 && columns == 0)
        return raster;
    // Two offsets do not add up: a step off the grid and back is still null.
    raster = ma_solid(graph, raster);
    ma_node *node = new_node(MA_OFFSET, true, &raster, 1);
    if (!node)
        return NULL;
    node->rows = rows;
    node->columns = columns;
    return append(graph, node);
}

ma_node *ma_apply(ma_graph *graph, const ma_operation *operation, ma_signature signature,
                  const void *parameters, ma_node *const *arguments, int count)
{
    ma_node *node = new_node(MA_CALL, false, arguments, count);
    if (!node)
        return NULL;
    size_t size = operation->parameter_size, label = signature.label ? strlen(signature.label) : 0;
    ma_call *call = node->call = calloc(1, sizeof *call + size + label + 1);
    bool whole = call != NULL;
    for (int i = 0; i < count && whole; i++)
        if (arguments[i]->raster)
            whole = (node->arguments[i] = ma_solid(graph, arguments[i])) != NULL;
    if (!whole) {
        free(call);
        free(node);
        return NULL;
    }
    *call = (ma_call){
        .operation = operation, .signature = signature, .parameters = call + 1, .node = node};
    if (size > 0)
        memcpy(call->parameters, parameters, size);
    call->signature.label = (char *)call->parameters + size;
    if (label > 0)
        memcpy((char *)call->parameters + size, signature.label, label);
    return append(graph, node);
}

ma_node *ma_result(ma_graph *graph, ma_node *call, int result)
{
    ma_node *node = new_node(MA_RESULT, call && result < call->call->signature.rasters, &call, 1);
    if (!node)
        return NULL;
    node->result = result;
    return append(graph, node);
}

// What is known needs nothing; but a raster result that was not kept needs its call again.
static size_t mark_needed(const ma_graph *graph)
{
    size_t pending = 0;
    for (size_t i = 0; i < graph->count; i++)
        graph->nodes[i]->needed = graph->nodes[i]->holds > 0;
    for (size_t i = graph->count; i-- > 0;) {
        const ma_node *node = graph->nodes[i];
        if (!node->needed || (node->kind != MA_CALL && ma_is_known(node)))
            continue;
        pending += !node->done;
        for (int a = 0; a < node->count; a++)
            node->arguments[a]->needed = true;
    }
    return pending;
}

// What this round built from nodes that stay may be built again by the next: it is spared once,
// so that the loop's invariants are found.
static void decide(const ma_graph *graph, ma_node *node)
{
    bool whole = true;
    for (int a = 0; a < node->count; a++)
        whole = whole && node->arguments[a]->survives;
    bool spared = whole && node->asked && !(graph->disabled & (MA_HOISTING | MA_SHARING)) &&
                  !(node->call && node->call->operation->class == MA_OUTPUT);
    node->survives = node->needed || spared || node->kind == MA_READ;
    node->invariant = node->invariant && node->asked;
    node->asked = false;
    if (node->survives && !whole) {
        node->kind = node->raster ? MA_KEPT : MA_CONSTANT;
        node->op = MA_COPY;
        node->count = node->result = 0;
    }
}

size_t ma_graph_collect(ma_graph *graph)
{
    size_t pending = mark_needed(graph), kept = 0;
    for (size_t i = 0; i < graph->count; i++)
        decide(graph, graph->nodes[i]);
    // Users go before their arguments, which a call may look at as it is released.
    for (size_t i = graph->count; i-- > 0;)
        if (!graph->nodes[i]->survives) {
            free_node(graph->nodes[i]);
            graph->nodes[i] = NULL;
        }
    for (size_t i = 0; i < graph->count; i++)
        if (graph->nodes[i]) {
            graph->nodes[i]->index = kept;
            graph->nodes[kept++] = graph->nodes[i];
        }
    graph->count = kept;
    if (graph->buckets.data)
        rehash(graph);
    return pending;
}
