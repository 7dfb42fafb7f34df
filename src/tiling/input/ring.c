// Densifies and clips rings. Unlike GEOS, this takes the invalid polygons that real files hold.
#include "tiling/input/ring.h"

#include <math.h>

enum {
    MOST_PIECES = 1 << 16 // of one edge
};

static bool make_room(tile_ring *ring, int count)
{
    size_t size = (size_t)count * sizeof(double);
    ring->failed = ring->failed || count > 1 << 30 || !tile_buffer_reserve(&ring->x_memory, size) ||
                   !tile_buffer_reserve(&ring->y_memory, size);
    ring->x = ring->x_memory.data;
    ring->y = ring->y_memory.data;
    return !ring->failed;
}

void tile_ring_add(tile_ring *ring, double x, double y)
{
    if (!make_room(ring, ring->count + 1))
        return;
    ring->x[ring->count] = x;
    ring->y[ring->count++] = y;
}

void tile_ring_load(tile_ring *ring, OGRGeometryH from)
{
    ring->count =
        make_room(ring, OGR_G_GetPointCount(from))
            ? OGR_G_GetPoints(from, ring->x, sizeof(double), ring->y, sizeof(double), NULL, 0)
            : 0;
}

// Points are counted from an edge's lower end, so that two neighbours get the very same ones.
void tile_ring_densify(tile_ring *ring, const tile_ring *from, double step)
{
    const double *x = from->x, *y = from->y;
    ring->count = 0;
    for (int i = 0; i < from->count; i++) {
        int j = (i + 1) % from->count;
        bool rising = y[i] < y[j] || (y[i] == y[j] && x[i] < x[j]);
        int low = rising ? i : j, high = rising ? j : i;
        double dx = x[high] - x[low], dy = y[high] - y[low];
        int pieces = (int)fmin(ceil(sqrt(dx * dx + dy * dy) / step), MOST_PIECES);
        tile_ring_add(ring, x[i], y[i]);
        for (int k = 1; k < pieces; k++) {
            double share = (double)(rising ? k : pieces - k) / pieces;
            tile_ring_add(ring, x[low] + share * dx, y[low] + share * dy);
        }
    }
}

// Sutherland and Hodgman's step: keeps what has `sign` times its x or y below that of the limit.
static void clip_side(tile_ring *ring, const tile_ring *from, bool on_y, double sign, double limit)
{
    const double *own = on_y ? from->y : from->x, *other = on_y ? from->x : from->y;
    ring->count = 0;
    for (int i = 0; i < from->count; i++) {
        int j = (i + 1) % from->count;
        bool inside = sign * own[i] <= sign * limit;
        if (inside)
            tile_ring_add(ring, from->x[i], from->y[i]);
        if (inside == (sign * own[j] <= sign * limit))
            continue;
        int in = inside ? i : j, out = inside ? j : i;
        double cut =
            other[in] + (limit - own[in]) / (own[out] - own[in]) * (other[out] - other[in]);
        tile_ring_add(ring, on_y ? cut : limit, on_y ? limit : cut);
    }
}

void tile_ring_clip(tile_ring *ring, const tile_ring *from, double east, OGREnvelope box,
                    tile_ring *scratch)
{
    clip_side(scratch, from, true, -1, box.MinY);
    clip_side(ring, scratch, true, 1, box.MaxY);
    for (int i = 0; i < ring->count; i++)
        ring->x[i] += east;
    clip_side(scratch, ring, false, -1, box.MinX);
    clip_side(ring, scratch, false, 1, box.MaxX);
}

OGREnvelope tile_ring_bounds(const tile_ring *ring)
{
    OGREnvelope box = {INFINITY, -INFINITY, INFINITY, -INFINITY};
    for (int i = 0; i < ring->count; i++)
        box = (OGREnvelope){TILE_MIN(box.MinX, ring->x[i]), TILE_MAX(box.MaxX, ring->x[i]),
                            TILE_MIN(box.MinY, ring->y[i]), TILE_MAX(box.MaxY, ring->y[i])};
    return box;
}

void tile_ring_store(const tile_ring *ring, OGRGeometryH polygon)
{
    if (ring->count < 3)
        return;
    OGRGeometryH stored = OGR_G_CreateGeometry(wkbLinearRing);
    OGR_G_SetPoints(stored, ring->count, ring->x, sizeof(double), ring->y, sizeof(double), NULL, 0);
    OGR_G_CloseRings(stored);
    OGR_G_AddGeometryDirectly(polygon, stored);
}

void tile_ring_free(tile_ring *ring)
{
    tile_buffer_free(&ring->x_memory);
    tile_buffer_free(&ring->y_memory);
}
