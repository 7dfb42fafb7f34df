// Labels the parts of one tile: Hoshen-Kopelman over runs on the CPU, over cells on a device.
#include "mapalg/global/base/sets.h"
#include "mapalg/global/patches/labelling.h"

#include <math.h>
#include <string.h>

enum {
    GROUP = 256
};

typedef struct {
    uint32_t here, above;
} contact;

// Noise makes every comparison a coin toss, so these loops count instead of branching.
static uint32_t number_runs(const float *cells, int width, uint32_t *runs, uint32_t count)
{
    float before = NAN;
    for (int x = 0; x < width; x++) {
        uint32_t valid = (uint32_t)!isnan(cells[x]);
        count += valid & (cells[x] != before);
        runs[x] = count & -valid;
        before = cells[x];
    }
    return count;
}

// Lists each pair of touching runs of one value where the touch begins.
static int find_contacts(const float *cells, const uint32_t *runs, int width, bool diagonals,
                         contact *contacts)
{
    const float *above = cells - width;
    const uint32_t *upper = runs - width;
    int count = 0;
    for (uint32_t x = 0, before = 0; x < (uint32_t)width; x++) {
        uint32_t touching = runs[x] & -(uint32_t)(cells[x] == above[x]);
        contacts[count] = (contact){runs[x], upper[x]};
        count += (touching != 0) & (touching != before);
        before = touching;
    }
    for (int x = 1; diagonals && x < width; x++) {
        int corner = (runs[x] != runs[x - 1]) & (upper[x] != upper[x - 1]);
        contacts[count] = (contact){runs[x], upper[x - 1]};
        count += corner & (cells[x] == above[x - 1]);
        contacts[count] = (contact){runs[x - 1], upper[x]};
        count += corner & (cells[x - 1] == above[x]);
    }
    return count;
}

// Replaces parents, none of which comes after its child, by the ranks of their roots.
static uint32_t rank_roots(uint32_t *parents, uint32_t last)
{
    uint32_t count = 0;
    parents[0] = 0;
    for (uint32_t i = 1; i <= last; i++) {
        uint32_t parent = parents[i];
        parents[i] = count + 1;
        parents[i] = parents[parent];
        count += parent == i;
    }
    return count;
}

static tile_status on_cpu(bool diagonals, ma_visit *visit, const float *cells, uint32_t *labels,
                          uint32_t *count)
{
    int width = visit->window.width;
    size_t size = tile_cells(visit->window);
    uint32_t *parents = MA_TAKE(visit, uint32_t, size + 1), runs = 0;
    contact *contacts = MA_TAKE(visit, contact, 3 * width);
    if (!parents || !contacts)
        return tile_no_memory(visit->error);
    for (size_t at = 0; at < size; at += (size_t)width) {
        uint32_t fresh = runs + 1;
        runs = number_runs(cells + at, width, labels + at, runs);
        for (; fresh <= runs; fresh++)
            parents[fresh] = fresh;
        int found = at ? find_contacts(cells + at, labels + at, width, diagonals, contacts) : 0;
        for (int i = 0; i < found; i++)
            ma_set_join(parents, parents[contacts[i].here], parents[parents[contacts[i].above]]);
    }
    *count = rank_roots(parents, runs);
    for (size_t i = 0; i < size; i++)
        labels[i] = parents[labels[i]];
    return TILE_OK;
}

static tile_status on_device(const ma_labelling *labelling, ma_visit *visit, const float *cells,
                             uint32_t *labels, uint32_t *count)
{
    size_t size = tile_cells(visit->window);
    ma_buffer *values, *roots;
    TILE_TRY(
        ma_lane_buffer(visit->lane, MA_BUFFER_OUT, size * sizeof *labels, &roots, visit->error));
    TILE_TRY(ma_visit_send(visit, MA_BUFFER_IN, cells, size * sizeof *cells, &values));
    cl_int width = visit->window.width, total = (cl_int)size, diagonals = labelling->diagonals;
    const ma_argument arguments[] = {MA_ARGUMENT(values->memory), MA_ARGUMENT(roots->memory),
                                     MA_ARGUMENT(width), MA_ARGUMENT(total),
                                     MA_ARGUMENT(diagonals)};
    const ma_kernel *steps[] = {&labelling->start, &labelling->merge, &labelling->flatten};
    for (size_t i = 0; i < TILE_COUNT(steps); i++)
        TILE_TRY(ma_lane_launch(visit->lane, steps[i], arguments, TILE_COUNT(arguments), 0, size,
                                GROUP, visit->error));
    TILE_TRY(ma_visit_fetch(visit, roots, labels, size * sizeof *labels));
    *count = 0;
    for (uint32_t i = 0; i < size; i++)
        labels[i] = isnan(cells[i]) ? 0 : labels[i] == i ? ++*count : labels[labels[i]];
    return TILE_OK;
}

tile_status ma_label_tile(const ma_labelling *labelling, ma_visit *visit, const float *cells,
                          uint32_t *labels, uint32_t *count)
{
    return visit->lane ? on_device(labelling, visit, cells, labels, count)
                       : on_cpu(labelling->diagonals, visit, cells, labels, count);
}

uint32_t *ma_first_cells(ma_visit *visit, const uint32_t *labels, uint32_t count)
{
    uint32_t *firsts = MA_TAKE(visit, uint32_t, count + 2), seen = 0;
    for (uint32_t i = 0; firsts && seen < count; i++) {
        firsts[seen + 1] = i;
        seen = TILE_MAX(seen, labels[i]);
    }
    return firsts;
}

uint32_t *ma_part_sizes(ma_visit *visit, const uint32_t *labels, uint32_t count)
{
    uint32_t *sizes = MA_TAKE(visit, uint32_t, count + 1);
    if (!sizes)
        return NULL;
    memset(sizes, 0, (count + 1) * sizeof *sizes);
    for (size_t i = tile_cells(visit->window); i-- > 0;)
        sizes[labels[i]]++;
    return sizes;
}
