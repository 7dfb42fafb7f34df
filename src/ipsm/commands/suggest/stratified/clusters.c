// Makes strata by k-means, or by k-prototypes where some variables are classes. The cost of a cell
// x in the stratum with the centre c is
//
//     sum over quantities of ((x - c) / SD)^2  +  2 (number of classes in which x differs from c)
//
// since two random cells differ by 2 in each quantity, on average. A centre has the means and the
// commonest classes of its cells. The first centres are drawn as in k-means++.
//
// Huang (1998), Data Mining and Knowledge Discovery 2, 283-304. Arthur and Vassilvitskii (2007).
#include "base/random.h"
#include "base/sort.h"
#include "ipsm/commands/suggest/stratified/stratified.h"

#include <math.h>
#include <string.h>

enum {
    MOST_ROUNDS = 50
};

static const float OTHER_CLASS = 2;

typedef struct {
    size_t width;     // the variables
    float *scales;    // by variable: 1 / SD, or 0 for classes and constants
    float *penalties; // by variable: the cost of another class, or 0 for quantities
    float *centres;   // by cluster, then variable
    size_t count;
} cell_clusters;

// A row of the subset has one more value than there are variables.
typedef struct {
    cell_clusters *clusters;
    ipsm_subset subset;
    size_t *members; // by cell: its cluster
    float *scratch;  // by cell
} clustering;

static float cost_in(const cell_clusters *clusters, size_t cluster, const float *values)
{
    const float *centre = clusters->centres + cluster * clusters->width;
    float cost = 0;
    for (size_t k = 0; k < clusters->width; k++) {
        float step = (values[k] - centre[k]) * clusters->scales[k];
        cost += step * step + (values[k] != centre[k] ? clusters->penalties[k] : 0);
    }
    return cost;
}

static float nearest_cluster(const void *context, const float *values, int64_t cell)
{
    (void)cell;
    const cell_clusters *clusters = context;
    size_t best = 0;
    float least = INFINITY;
    for (size_t c = 0; c < clusters->count; c++) {
        float cost = cost_in(clusters, c, values);
        best = cost < least ? c : best;
        least = fminf(least, cost);
    }
    return (float)best;
}

static const float *row_of(const clustering *work, size_t cell)
{
    return work->subset.values + cell * (work->clusters->width + 1);
}

static float scale_of(const clustering *work, size_t variable)
{
    double mean = 0, squares = 0;
    for (size_t i = 0; i < work->subset.count; i++) {
        double value = row_of(work, i)[variable], step = value - mean;
        mean += step / (double)(i + 1);
        squares += step * (value - mean);
    }
    return squares > 0 ? (float)sqrt((double)work->subset.count / squares) : 0;
}

// It stops early once every cell is just like a centre.
static void seed_centres(const clustering *work, size_t most)
{
    cell_clusters *clusters = work->clusters;
    float *costs = work->scratch;
    uint64_t random = IPSM_SHAPING_SEED;
    for (size_t chosen = 0; clusters->count < most;) {
        size_t fresh = clusters->count++;
        memcpy(clusters->centres + fresh * clusters->width, row_of(work, chosen),
               clusters->width * sizeof(float));
        double total = 0;
        for (size_t i = 0; i < work->subset.count; i++)
            total += costs[i] =
                fminf(fresh ? costs[i] : INFINITY, cost_in(clusters, fresh, row_of(work, i)));
        if (!(total > 0))
            break;
        double left = total * (double)(tile_next_random(&random) >> 11) * 0x1p-53;
        for (chosen = 0; chosen + 1 < work->subset.count && (left -= costs[chosen]) >= 0;)
            chosen++;
    }
}

static float commonest(float *values, size_t count)
{
    tile_sort_floats(values, count);
    size_t best = 0, longest = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && values[end] == values[first])
            end++;
        best = end - first > longest ? first : best;
        longest = TILE_MAX(longest, end - first);
    }
    return values[best];
}

// `listed` is scratch for the cluster's cells.
static void move_centre(const clustering *work, size_t cluster, size_t *listed)
{
    const cell_clusters *clusters = work->clusters;
    size_t count = 0;
    for (size_t i = 0; i < work->subset.count; i++)
        if (work->members[i] == cluster)
            listed[count++] = i;
    for (size_t k = 0; count > 0 && k < clusters->width; k++) {
        double sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += work->scratch[i] = row_of(work, listed[i])[k];
        clusters->centres[cluster * clusters->width + k] = clusters->penalties[k] > 0
                                                               ? commonest(work->scratch, count)
                                                               : (float)(sum / (double)count);
    }
}

// Returns how many cells have changed their cluster.
static size_t assign_cells(const clustering *work)
{
    size_t moved = 0;
    for (size_t i = 0; i < work->subset.count; i++) {
        size_t cluster = (size_t)nearest_cluster(work->clusters, row_of(work, i), 0);
        moved += cluster != work->members[i];
        work->members[i] = cluster;
    }
    return moved;
}

static tile_status learn(cell_clusters *clusters, const ipsm_stratifying_variable *variables,
                         ipsm_subset subset, size_t most, ipsm_inputs *inputs)
{
    tile_arena *arena = &inputs->arena;
    clustering work = {clusters, subset, TILE_NEW(arena, size_t, subset.count),
                       TILE_NEW(arena, float, subset.count)};
    size_t *listed = TILE_NEW(arena, size_t, subset.count);
    clusters->scales = TILE_NEW(arena, float, clusters->width);
    clusters->penalties = TILE_NEW(arena, float, clusters->width);
    clusters->centres = TILE_NEW(arena, float, most * clusters->width);
    if (arena->failed)
        return tile_no_memory(inputs->context->error);
    for (size_t k = 0; k < clusters->width; k++)
        if (variables[k].categorical)
            clusters->penalties[k] = OTHER_CLASS;
        else
            clusters->scales[k] = scale_of(&work, k);
    seed_centres(&work, most);
    // The last few cells that change sides make no difference to a stratum.
    for (int round = 0; round < MOST_ROUNDS && assign_cells(&work) > subset.count / 1000; round++) {
        TILE_TRY(tile_check_cancelled(inputs->context->observer, inputs->context->error));
        for (size_t c = 0; c < clusters->count; c++)
            move_centre(&work, c, listed);
    }
    if (clusters->width > 0)
        tile_sort(clusters->centres, clusters->count, clusters->width * sizeof(float),
                  tile_compare_floats);
    return TILE_OK;
}

tile_status ipsm_strata_of_clusters(ipsm_strata *strata, const ipsm_stratifying_variable *variables,
                                    int count, ma_node *frame, size_t most, size_t cells,
                                    ipsm_inputs *inputs)
{
    ma_graph *graph = &inputs->engine->graph;
    tile_arena *arena = &inputs->arena;
    cell_clusters *clusters = TILE_NEW(arena, cell_clusters, 1);
    ma_node **rasters = TILE_NEW(arena, ma_node *, count + 1);
    *strata = (ipsm_strata){.names = TILE_NEW(arena, const char *, most)};
    if (arena->failed)
        return tile_no_memory(inputs->context->error);
    for (int k = 0; k < count; k++)
        rasters[k] = variables[k].node;
    rasters[count] = frame;
    ma_node *draw = ipsm_subset_draw(graph, rasters, count + 1, cells, IPSM_SHAPING_SEED);
    TILE_TRY(ma_run(inputs->engine, &draw, 1, inputs->context->error));
    clusters->width = (size_t)count;
    TILE_TRY(learn(clusters, variables, ipsm_subset_of(draw), most, inputs));
    for (; strata->count < clusters->count; strata->count++)
        strata->names[strata->count] = tile_arena_format(arena, "S%zu", strata->count + 1);
    strata->raster = ipsm_label_cells(graph, rasters, count + 1, nearest_cluster, clusters);
    return arena->failed ? tile_no_memory(inputs->context->error) : TILE_OK;
}
