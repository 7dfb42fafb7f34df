// Polygons go through longitude and latitude. There they are cut down to the grid's surroundings,
// since a projection makes nonsense of the far side of the Earth, and tried a full turn to the east
// and west. Edges are straight in the polygons' own CRS, so long ones get points along them.
#include "tiling/input/reproject.h"

#include "tiling/input/ring.h"

#include <math.h>
#include <stdlib.h>

enum {
    PROBES = 33 // across and down the grid, to find its surroundings
};

static const double EQUATOR_METRES = 4e7;

struct tile_reprojection {
    OGRCoordinateTransformationH to_globe, to_grid; // NULL where there is nothing to do
    double turn;                 // 360 degrees; 0 if the polygons stay as they are
    double own_step, globe_step; // the longest edge before each transformation
    OGREnvelope box;             // the grid's surroundings on the globe
    // Where x grows evenly with longitude, a grid may run past the date line: x is then about
    // `origin` plus `period` for each turn. Otherwise the period is 0.
    double origin, period;
    tile_ring ring, part, scratch;
};

static bool transform(OGRCoordinateTransformationH way, double *x, double *y)
{
    return (!way || OCTTransform(way, 1, x, y, NULL)) && isfinite(*x + *y);
}

static void find_period(tile_reprojection *way, OGRSpatialReferenceH crs, double meridian)
{
    double x[] = {meridian, meridian + way->turn / 8, meridian + way->turn / 8};
    double y[] = {0, 0, way->turn / 8};
    way->period = tile_crs_full_turn(crs);
    bool known = way->period == 0;
    for (int i = 0; i < 3 && known; i++)
        known = transform(way->to_grid, &x[i], &y[i]);
    if (!known || x[1] <= x[0] || fabs(x[2] - x[1]) > 1e-3 * (x[1] - x[0]))
        return;
    way->period = 8 * (x[1] - x[0]);
    way->origin = x[0] - meridian / way->turn * way->period;
}

static bool holds_pole(const tile_reprojection *way, const tile_grid *grid, double latitude)
{
    const double *t = grid->transform;
    double x = 0, y = latitude;
    return way->period == 0 && transform(way->to_grid, &x, &y) &&
           fabs((x - t[0]) / t[1] / grid->width - 0.5) < 0.6 &&
           fabs((y - t[3]) / t[5] / grid->height - 0.5) < 0.6;
}

// A projection without a period is cut opposite its central meridian, and the box stays clear of
// that.
static void find_box(tile_reprojection *way, const tile_grid *grid, double meridian,
                     OGRCoordinateTransformationH back)
{
    const double *t = grid->transform;
    double turn = way->turn, pole = turn / 4;
    for (int down = 0; down < PROBES; down++)
        for (int across = 0; across < PROBES; across++) {
            double x = t[0] + t[1] * grid->width * across / (PROBES - 1);
            double y = t[3] + t[5] * grid->height * down / (PROBES - 1);
            double near = way->period > 0 ? (x - way->origin) / way->period * turn : meridian;
            if (transform(back, &x, &y))
                tile_ring_add(&way->ring, near + remainder(x - near, turn), y);
        }
    OGREnvelope box = tile_ring_bounds(&way->ring);
    double margin = way->ring.count == PROBES * PROBES ? 0.05 : 0.25;
    double wider = margin * (box.MaxX - box.MinX), higher = margin * (box.MaxY - box.MinY);
    box = (OGREnvelope){box.MinX - wider, box.MaxX + wider, box.MinY - higher, box.MaxY + higher};
    if (holds_pole(way, grid, pole))
        box = (OGREnvelope){-INFINITY, INFINITY, box.MinY, pole};
    if (holds_pole(way, grid, -pole))
        box = (OGREnvelope){-INFINITY, INFINITY, -pole, box.MaxY};
    if (way->period == 0) {
        box.MinX = fmax(box.MinX, meridian - turn / 2);
        box.MaxX = fmin(box.MaxX, meridian + turn / 2);
    }
    // Mercator's poles are infinitely far.
    pole *= way->period > 0 && way->to_grid ? 1 - 1e-9 : 1;
    way->box = (OGREnvelope){box.MinX, box.MaxX, fmax(box.MinY, -pole), fmin(box.MaxY, pole)};
}

// A GeoPackage has names for having no CRS.
static bool is_on_earth(OGRSpatialReferenceH crs)
{
    const char *name = crs ? OSRGetName(crs) : NULL;
    return crs && (OSRIsProjected(crs) || OSRIsGeographic(crs)) &&
           !(name && STARTS_WITH_CI(name, "Undefined"));
}

static double metres_in_unit(OGRSpatialReferenceH crs)
{
    return OSRIsGeographic(crs) ? EQUATOR_METRES / tile_crs_full_turn(crs)
                                : OSRGetLinearUnits(crs, NULL);
}

static bool plan(tile_reprojection *way, OGRSpatialReferenceH from, OGRSpatialReferenceH to,
                 OGRSpatialReferenceH globe, const tile_grid *grid)
{
    way->turn = tile_crs_full_turn(globe);
    // An edge that bends on a radius of 300 km then strays by 0.002 cells.
    double step = 70 * sqrt(fabs(grid->transform[1]) * metres_in_unit(to));
    way->own_step = step / metres_in_unit(from);
    way->globe_step = step / metres_in_unit(globe);
    if (!OSRIsGeographic(from) && !(way->to_globe = OCTNewCoordinateTransformation(from, globe)))
        return false;
    OGRCoordinateTransformationH back = NULL;
    if (!OSRIsSame(globe, to) && (!(way->to_grid = OCTNewCoordinateTransformation(globe, to)) ||
                                  !(back = OCTNewCoordinateTransformation(to, globe))))
        return false;
    double meridian = OSRGetNormProjParm(to, SRS_PP_CENTRAL_MERIDIAN, 0, NULL) * way->turn / 360;
    find_period(way, to, meridian);
    find_box(way, grid, meridian, back);
    if (back)
        OCTDestroyCoordinateTransformation(back);
    return true;
}

tile_reprojection *tile_reprojection_new(OGRSpatialReferenceH from, const tile_grid *grid)
{
    tile_reprojection *way = calloc(1, sizeof *way);
    OGRSpatialReferenceH to = tile_crs_new(tile_grid_crs(grid));
    from = is_on_earth(from) ? from : to;
    if (way && is_on_earth(to) && (OSRIsGeographic(to) || !OSRIsSame(from, to))) {
        OGRSpatialReferenceH globe = tile_crs_geographic(OSRIsGeographic(from) ? from : to);
        if (!globe || !plan(way, from, to, globe, grid)) {
            tile_reprojection_free(way);
            way = NULL;
        }
        tile_crs_free(globe);
    }
    tile_crs_free(to);
    return way;
}

void tile_reprojection_free(tile_reprojection *way)
{
    if (way->to_globe)
        OCTDestroyCoordinateTransformation(way->to_globe);
    if (way->to_grid)
        OCTDestroyCoordinateTransformation(way->to_grid);
    tile_ring_free(&way->ring);
    tile_ring_free(&way->part);
    tile_ring_free(&way->scratch);
    free(way);
}

// Makes longitudes run on across the date line. A ring round a pole is closed through it.
static void unwrap(tile_ring *ring, double turn)
{
    double latitudes = ring->y[0];
    for (int i = 1; i < ring->count; i++) {
        ring->x[i] -= turn * round((ring->x[i] - ring->x[i - 1]) / turn);
        latitudes += ring->y[i];
    }
    double first = ring->x[0],
           last = first + turn * round((ring->x[ring->count - 1] - first) / turn);
    if (last == first)
        return;
    tile_ring_add(ring, last, ring->y[0]);
    tile_ring_add(ring, last, copysign(turn / 4, latitudes));
    tile_ring_add(ring, first, copysign(turn / 4, latitudes));
}

// An outline in degrees that leaps from 179 to -179 and back has crossed the date line. A box with
// such corners, or an edge from 180 to -180, goes round the world.
static bool leaps_date_line(const tile_ring *ring, double turn)
{
    int eastward = 0, westward = 0;
    for (int i = 1; i < ring->count; i++) {
        double leap = (ring->x[i] - ring->x[i - 1]) / turn;
        eastward += leap < -0.9 && leap > -1 + 1e-6;
        westward += leap > 0.9 && leap < 1 - 1e-6;
    }
    return ring->count > 5 && eastward > 0 && eastward == westward;
}

// Sets way->ring. Returns whether it was unwrapped, and -1 on failure.
static int bring_to_globe(tile_reprojection *way, OGRGeometryH given)
{
    tile_ring *ring = &way->ring;
    tile_ring_load(way->to_globe ? &way->part : ring, given);
    if (way->to_globe) {
        tile_ring_densify(ring, &way->part, way->own_step);
        (void)OCTTransformEx(way->to_globe, ring->count, ring->x, ring->y, NULL, NULL);
    }
    for (int i = 0; i < ring->count; i++)
        if (!(fabs(ring->x[i]) <= 2 * way->turn && fabs(ring->y[i]) <= way->turn / 2))
            return -1;
    if (ring->count == 0 || !(way->to_globe || leaps_date_line(ring, way->turn)))
        return 0;
    unwrap(ring, way->turn);
    return 1;
}

// Replaces way->part. Points that the projection cannot show are off the grid, and are left out.
static void bring_to_grid(tile_reprojection *way)
{
    tile_ring *part = &way->part, *dense = &way->scratch;
    tile_ring_densify(dense, part, way->globe_step);
    part->count = 0;
    for (int i = 0; i < dense->count; i++)
        tile_ring_add(part, dense->x[i], dense->y[i]);
    (void)OCTTransformEx(way->to_grid, part->count, part->x, part->y, NULL, NULL);
    int kept = 0;
    for (int i = 0; i < part->count; i++) {
        double x = part->x[i], near = way->origin + dense->x[i] / way->turn * way->period;
        part->x[kept] = way->period > 0 ? x - way->period * round((x - near) / way->period) : x;
        part->y[kept] = part->y[i];
        kept += isfinite(x + part->y[i]);
    }
    part->count = kept;
}

enum {
    MOST_TURNS = 2,
    COPIES = 2 * MOST_TURNS + 1
};

// Adds each ring to a copy of the polygon for each turn. Unwrapped rings may have come out turns
// apart, and never overlap their own copies, so those share one.
static bool copy_rings(tile_reprojection *way, OGRGeometryH polygon, OGRGeometryH copies[COPIES])
{
    bool shared = false;
    for (int r = 0; r < OGR_G_GetGeometryCount(polygon); r++) {
        int unwrapped = bring_to_globe(way, OGR_G_GetGeometryRef(polygon, r));
        if (unwrapped < 0)
            return false;
        shared = shared || unwrapped;
        OGREnvelope own = tile_ring_bounds(&way->ring), box = way->box;
        for (int copy = 0; copy < COPIES && own.MinY < box.MaxY && own.MaxY > box.MinY; copy++) {
            double east = (copy - MOST_TURNS) * way->turn;
            if (own.MinX + east >= box.MaxX || own.MaxX + east <= box.MinX)
                continue;
            tile_ring_clip(&way->part, &way->ring, east, box, &way->scratch);
            if (way->to_grid && way->part.count > 0)
                bring_to_grid(way);
            OGRGeometryH *into = &copies[shared ? 0 : copy];
            *into = *into ? *into : OGR_G_CreateGeometry(wkbPolygon);
            tile_ring_store(&way->part, *into);
        }
    }
    return !way->ring.failed && !way->part.failed && !way->scratch.failed;
}

bool tile_reproject(tile_reprojection *way, OGRGeometryH *shape)
{
    if (way->turn == 0)
        return true;
    OGRGeometryH result = OGR_G_CreateGeometry(wkbMultiPolygon);
    bool good = true;
    for (int i = 0; i < OGR_G_GetGeometryCount(*shape) && good; i++) {
        OGRGeometryH copies[COPIES] = {0};
        good = copy_rings(way, OGR_G_GetGeometryRef(*shape, i), copies);
        for (int copy = 0; copy < COPIES; copy++)
            if (copies[copy] && !OGR_G_IsEmpty(copies[copy]))
                OGR_G_AddGeometryDirectly(result, copies[copy]);
            else
                OGR_G_DestroyGeometry(copies[copy]);
    }
    OGR_G_DestroyGeometry(*shape);
    *shape = result;
    return good;
}
