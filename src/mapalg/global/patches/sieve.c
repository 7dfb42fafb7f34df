// Merges small patches into their largest neighbours, in rounds until nothing changes.
//
// In a round each small patch follows its largest neighbour, if that outranks it, and takes the
// value at the end of the chain. A chain is followed within a tile until it meets a border.
#include "mapalg/global/patches/labelling.h"

#include <math.h>

typedef struct {
    int64_t cells, diagonals;
} sieve_options;

// The patch that another follows, which at first is itself.
typedef struct {
    int64_t cells, first;
    uint32_t next; // a label within a tile and a root across tiles; 0 where the chain ends
    float value;
} leader;

typedef struct {
    ma_labelling labelling;
    int64_t least;
    leader *leaders; // by border
    tile_store *result;
    atomic_bool changed;
} sieving;

typedef struct {
    uint32_t *labels;
    uint32_t *borders; // by label, or 0
    leader *selves, *leaders;
} parts;

static leader border_self(const ma_labelling *labelling, uint32_t border, uint32_t next)
{
    const ma_border *root = &labelling->borders[labelling->roots[border]];
    return (leader){root->cells, root->first, next, root->value};
}

// Of two of one size, the earlier ranks higher.
static void offer(leader *best, leader other)
{
    if (other.cells > best->cells || (other.cells == best->cells && other.first < best->first))
        *best = other;
}

static tile_status describe_parts(const sieving *sieve, ma_visit *visit, parts *tile)
{
    const ma_labelling *labelling = &sieve->labelling;
    ma_labelled_tile range = labelling->tiles[visit->index];
    float *values;
    TILE_TRY(ma_visit_read(visit, labelling->values, 0, &values));
    TILE_TRY(ma_labelling_read(labelling, visit, &tile->labels));
    const uint32_t *firsts = ma_first_cells(visit, tile->labels, range.parts);
    const uint32_t *sizes = ma_part_sizes(visit, tile->labels, range.parts);
    tile->borders = MA_TAKE(visit, uint32_t, range.parts + 1);
    tile->selves = MA_TAKE(visit, leader, range.parts + 1);
    tile->leaders = MA_TAKE(visit, leader, range.parts + 1);
    if (!firsts || !sizes || !tile->borders || !tile->selves || !tile->leaders)
        return tile_no_memory(visit->error);
    // Null outranks nothing, and is not small.
    tile->selves[0] = (leader){0};
    tile->leaders[0] = (leader){INT64_MAX, .value = NAN};
    tile->borders[0] = 0;
    for (uint32_t label = 1, border = range.first_border; label <= range.parts; label++) {
        bool outer = border < range.end_border && labelling->borders[border].label == label;
        tile->selves[label] = outer ? border_self(labelling, border, label)
                                    : (leader){sizes[label], ma_cell_number(visit, firsts[label]),
                                               label, values[firsts[label]]};
        tile->borders[label] = outer ? border++ : 0;
        tile->leaders[label] = tile->selves[label];
        tile->leaders[label].next = 0;
    }
    return TILE_OK;
}

static void meet(const sieving *sieve, const parts *tile, uint32_t a, uint32_t b)
{
    if (a == b)
        return;
    if (tile->selves[a].cells < sieve->least)
        offer(&tile->leaders[a], tile->selves[b]);
    if (tile->selves[b].cells < sieve->least)
        offer(&tile->leaders[b], tile->selves[a]);
}

static tile_status choose_leaders(const sieving *sieve, ma_visit *visit, parts *tile)
{
    TILE_TRY(describe_parts(sieve, visit, tile));
    int width = visit->window.width;
    for (int y = 0; y < visit->window.height; y++) {
        const uint32_t *labels = tile->labels + y * width;
        for (int x = 0; x < width; x++) {
            if (x > 0)
                meet(sieve, tile, labels[x], labels[x - 1]);
            if (y > 0)
                meet(sieve, tile, labels[x], labels[x - width]);
            if (x > 0 && y > 0 && sieve->labelling.diagonals) {
                meet(sieve, tile, labels[x], labels[x - width - 1]);
                meet(sieve, tile, labels[x - 1], labels[x - width]);
            }
        }
    }
    return TILE_OK;
}

// The first label from this one on that is a border or ends the chain. `borders` may be NULL.
static uint32_t follow(leader *leaders, const uint32_t *borders, uint32_t label)
{
    uint32_t end = label;
    while (leaders[end].next && !(borders && borders[end]))
        end = leaders[end].next;
    while (label != end) {
        uint32_t next = leaders[label].next;
        leaders[label].next = end;
        label = next;
    }
    return end;
}

static tile_status lead_borders(void *context, ma_visit *visit)
{
    sieving *sieve = context;
    const ma_labelling *labelling = &sieve->labelling;
    ma_labelled_tile range = labelling->tiles[visit->index];
    parts tile;
    TILE_TRY(choose_leaders(sieve, visit, &tile));
    for (uint32_t i = range.first_border; i < range.end_border; i++) {
        leader best = tile.leaders[labelling->borders[i].label];
        if (best.next) {
            uint32_t end = follow(tile.leaders, tile.borders, best.next);
            best.next = labelling->roots[tile.borders[end]];
            best.value = tile.selves[end].value;
        }
        sieve->leaders[i] = best;
    }
    return TILE_OK;
}

static void meet_across(void *context, ma_seam seam)
{
    sieving *sieve = context;
    const ma_labelling *labelling = &sieve->labelling;
    uint32_t a = labelling->roots[labelling->rims[seam.first]];
    uint32_t b = labelling->roots[labelling->rims[seam.second]];
    if (a && b && labelling->borders[a].cells < sieve->least)
        offer(&sieve->leaders[a], border_self(labelling, b, b));
    if (a && b && labelling->borders[b].cells < sieve->least)
        offer(&sieve->leaders[b], border_self(labelling, a, a));
}

static void settle_borders(sieving *sieve)
{
    const ma_labelling *labelling = &sieve->labelling;
    uint32_t end = labelling->border_end;
    for (uint32_t i = 1; i < end; i++)
        offer(&sieve->leaders[labelling->roots[i]], sieve->leaders[i]);
    ma_rim_seams(labelling->sweep->tiles, labelling->diagonals, meet_across, sieve);
    for (uint32_t i = 1; i < end; i++)
        sieve->leaders[i].value =
            sieve->leaders[follow(sieve->leaders, NULL, labelling->roots[i])].value;
}

static tile_status merge_tile(void *context, ma_visit *visit)
{
    sieving *sieve = context;
    parts tile;
    TILE_TRY(choose_leaders(sieve, visit, &tile));
    size_t size = tile_cells(visit->window);
    float *cells = MA_TAKE(visit, float, size);
    if (!cells)
        return tile_no_memory(visit->error);
    bool changed = false;
    for (uint32_t label = sieve->labelling.tiles[visit->index].parts; label > 0; label--) {
        uint32_t end = follow(tile.leaders, tile.borders, label), border = tile.borders[end];
        tile.leaders[label].value = border ? sieve->leaders[border].value : tile.selves[end].value;
        changed |= tile.leaders[label].value != tile.selves[label].value;
    }
    if (changed)
        sieve->changed = true;
    for (size_t i = 0; i < size; i++)
        cells[i] = tile.leaders[tile.labels[i]].value + 0.0f; // one zero
    return ma_visit_write(visit, sieve->result, 0, cells);
}

static tile_status sift(ma_sweep *sweep)
{
    const sieve_options *chosen = sweep->call->parameters;
    sieving sieve = {{.sweep = sweep, .diagonals = chosen->diagonals, .sizes = true},
                     chosen->cells};
    size_t rims;
    TILE_TRY(ma_rim_size(sweep, &rims));
    if (!(sieve.leaders = TILE_NEW(&sweep->arena, leader, rims + 1)))
        return tile_no_memory(sweep->error);
    TILE_TRY(ma_labelling_prepare(&sieve.labelling, &sweep->arena));
    TILE_TRY(ma_sweep_store(sweep, sweep->tiles, &sieve.result));
    tile_store *values = sweep->call->inputs[0];
    do {
        sieve.changed = false;
        TILE_TRY(ma_labelling_run(&sieve.labelling, values));
        TILE_TRY(ma_sweep_pass(sweep, "sieving", sweep->tiles, lead_borders, &sieve));
        settle_borders(&sieve);
        TILE_TRY(ma_sweep_pass(sweep, "merging", sweep->tiles, merge_tile, &sieve));
        values = sieve.result;
    } while (sieve.changed);
    sweep->call->outputs[0] = sieve.result;
    return TILE_OK;
}

static tile_status whole(ma_call *call, ma_device *device, tile_error *error)
{
    return ma_sweep_run(call, device, (ma_sweep_needs){512, 56, 32}, sift, error);
}

static const ma_operation operation = {
    .name = "sieve",
    .class = MA_GLOBAL,
    .parameter_size = sizeof(sieve_options),
    .whole = whole,
};

ma_node *ma_sieve(ma_graph *graph, ma_node *raster, int64_t cells, int neighbours)
{
    return ma_barrier(graph, &operation, &(sieve_options){cells, neighbours == 8}, raster);
}
