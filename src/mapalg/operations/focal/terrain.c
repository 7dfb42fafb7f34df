// Terrain attributes as offsets and Local operations. Neighbours are subtracted before anything
// is added, so that high ground loses no digits.
#include "mapalg/operations/focal/terrain.h"

#include "mapalg/operations/position/geodesy.h"
#include "mapalg/operations/position/position.h"

#include <math.h>

// Shorthands for formulas, in functions that have a `graph`.
#define NUMBER(value) ma_constant(graph, value)
#define OF(op, a) ma_unary(graph, MA_##op, a)
#define PLUS(a, b) ma_binary(graph, MA_ADD, a, b)
#define MINUS(a, b) ma_binary(graph, MA_SUBTRACT, a, b)
#define TIMES(a, b) ma_binary(graph, MA_MULTIPLY, a, b)
#define OVER(a, b) ma_binary(graph, MA_DIVIDE, a, b)
#define WHERE(test, a, b) ma_local(graph, MA_WHERE, test, a, b)

enum {
    NORTH_WEST,
    NORTH,
    NORTH_EAST,
    WEST,
    CENTRE,
    EAST,
    SOUTH_WEST,
    SOUTH,
    SOUTH_EAST,
    CELLS
};

// `grid` may be NULL where directions do not matter.
static void look_around(ma_graph *graph, const tile_grid *grid, ma_node *height, ma_node *z[CELLS])
{
    int south = grid && grid->transform[5] > 0 ? -1 : 1;
    height = ma_solid(graph, height);
    for (int i = 0; i < CELLS; i++)
        z[i] = ma_offset(graph, height, south * (i / 3 - 1), i % 3 - 1);
}

// The rise for each unit of length.
typedef struct {
    ma_node *east, *north;
} gradient;

static ma_node *sine_of_shear(ma_graph *graph)
{
    return OF(SQRT, MINUS(NUMBER(1), TIMES(ma_cell_shear(graph), ma_cell_shear(graph))));
}

ma_node *ma_square_to_north(ma_graph *graph, const tile_grid *grid, ma_node *east, ma_node *north)
{
    if (!ma_geodesy_of(grid).distorts_lengths)
        return east;
    return OVER(MINUS(east, TIMES(ma_cell_shear(graph), north)), sine_of_shear(graph));
}

static gradient horn(ma_graph *graph, const tile_grid *grid, ma_node *height)
{
    ma_node *z[CELLS];
    look_around(graph, grid, height, z);
    ma_node *rising = MINUS(z[NORTH_EAST], z[SOUTH_WEST]);
    ma_node *falling = MINUS(z[SOUTH_EAST], z[NORTH_WEST]);
    ma_node *east =
        ma_local(graph, MA_MULTIPLY_ADD, MINUS(z[EAST], z[WEST]), NUMBER(2), PLUS(rising, falling));
    ma_node *north = ma_local(graph, MA_MULTIPLY_ADD, MINUS(z[NORTH], z[SOUTH]), NUMBER(2),
                              MINUS(rising, falling));
    east = ma_binary(graph, MA_MASK, east, z[CENTRE]);
    east = OVER(east, TIMES(NUMBER(8), ma_cell_width(graph, grid)));
    north = OVER(north, TIMES(NUMBER(8), ma_cell_height(graph, grid)));
    return (gradient){ma_square_to_north(graph, grid, east, north), north};
}

static ma_node *squared(ma_graph *graph, gradient rise)
{
    return PLUS(TIMES(rise.east, rise.east), TIMES(rise.north, rise.north));
}

ma_node *ma_slope(ma_graph *graph, const tile_grid *grid, ma_node *height)
{
    return TIMES(OF(ATAN, OF(SQRT, squared(graph, horn(graph, grid, height)))), NUMBER(180 / M_PI));
}

ma_node *ma_aspect(ma_graph *graph, const tile_grid *grid, ma_node *height)
{
    gradient rise = horn(graph, grid, height);
    ma_node *uphill = TIMES(ma_binary(graph, MA_ATAN2, rise.east, rise.north), NUMBER(180 / M_PI));
    ma_node *downhill = PLUS(uphill, NUMBER(180));
    // Due north is 0, whichever side it is rounded from.
    downhill = WHERE(ma_binary(graph, MA_LESS, downhill, NUMBER(360)),
                     ma_binary(graph, MA_MAXIMUM, downhill, NUMBER(0)), NUMBER(0));
    return WHERE(ma_binary(graph, MA_OR, rise.east, rise.north), downhill, NUMBER(NAN));
}

ma_node *ma_hillshade(ma_graph *graph, const tile_grid *grid, ma_node *height, ma_node *altitude,
                      ma_node *azimuth)
{
    gradient rise = horn(graph, grid, height);
    altitude = TIMES(altitude, NUMBER(M_PI / 180));
    azimuth = TIMES(azimuth, NUMBER(M_PI / 180));
    ma_node *level = OF(COS, altitude);
    ma_node *sunward = PLUS(TIMES(rise.east, TIMES(level, OF(SIN, azimuth))),
                            TIMES(rise.north, TIMES(level, OF(COS, azimuth))));
    ma_node *light =
        OVER(MINUS(OF(SIN, altitude), sunward), OF(SQRT, PLUS(squared(graph, rise), NUMBER(1))));
    return ma_local(graph, MA_MULTIPLY_ADD, ma_binary(graph, MA_MAXIMUM, light, NUMBER(0)),
                    NUMBER(254), NUMBER(1));
}

// How fast the ground falls away from its tangent plane, along the contour or across it.
static ma_node *curvature(ma_graph *graph, const tile_grid *grid, ma_node *height, bool plan)
{
    ma_node *z[CELLS], *dx = ma_cell_width(graph, grid), *dy = ma_cell_height(graph, grid);
    look_around(graph, grid, height, z);
    gradient rise = {OVER(MINUS(z[EAST], z[WEST]), TIMES(dx, NUMBER(2))),
                     OVER(MINUS(z[NORTH], z[SOUTH]), TIMES(dy, NUMBER(2)))};
    ma_node *xx = OVER(PLUS(MINUS(z[CENTRE], z[EAST]), MINUS(z[CENTRE], z[WEST])), TIMES(dx, dx));
    ma_node *yy = OVER(PLUS(MINUS(z[CENTRE], z[NORTH]), MINUS(z[CENTRE], z[SOUTH])), TIMES(dy, dy));
    ma_node *twist = PLUS(MINUS(z[NORTH_WEST], z[NORTH_EAST]), MINUS(z[SOUTH_EAST], z[SOUTH_WEST]));
    twist = OVER(twist, TIMES(TIMES(dx, dy), NUMBER(2)));
    if (ma_geodesy_of(grid).distorts_lengths) {
        ma_node *shear = ma_cell_shear(graph), *sine = sine_of_shear(graph);
        rise.east = ma_square_to_north(graph, grid, rise.east, rise.north);
        xx = OVER(MINUS(xx, TIMES(shear, MINUS(twist, TIMES(shear, yy)))), TIMES(sine, sine));
        twist = ma_square_to_north(graph, grid, twist, PLUS(yy, yy));
    }

    ma_node *east = plan ? OF(NEGATE, rise.north) : rise.east;
    ma_node *north = plan ? rise.east : rise.north;
    ma_node *bend = PLUS(PLUS(TIMES(xx, TIMES(east, east)), TIMES(yy, TIMES(north, north))),
                         TIMES(twist, TIMES(east, north)));
    ma_node *steepness = squared(graph, rise), *scale;
    if (plan) {
        scale = OF(SQRT, steepness);
    } else {
        ma_node *stretch = PLUS(steepness, NUMBER(1));
        scale = TIMES(stretch, OF(SQRT, stretch));
    }
    return WHERE(steepness, OVER(OVER(bend, steepness), scale),
                 ma_binary(graph, MA_MASK, NUMBER(0), bend));
}

ma_node *ma_plan_curvature(ma_graph *graph, const tile_grid *grid, ma_node *height)
{
    return curvature(graph, grid, height, true);
}

ma_node *ma_profile_curvature(ma_graph *graph, const tile_grid *grid, ma_node *height)
{
    return curvature(graph, grid, height, false);
}

ma_node *ma_tpi(ma_graph *graph, ma_node *height)
{
    ma_node *z[CELLS];
    look_around(graph, NULL, height, z);
    ma_node *above = MINUS(z[CENTRE], z[0]);
    for (int i = 1; i < CELLS; i++)
        if (i != CENTRE)
            above = PLUS(above, MINUS(z[CENTRE], z[i]));
    return TIMES(above, NUMBER(1.0 / 8));
}

ma_node *ma_roughness(ma_graph *graph, ma_node *height)
{
    ma_node *z[CELLS];
    look_around(graph, NULL, height, z);
    ma_node *lowest = z[0], *highest = z[0];
    for (int i = 1; i < CELLS; i++) {
        lowest = ma_binary(graph, MA_MINIMUM, lowest, z[i]);
        highest = ma_binary(graph, MA_MAXIMUM, highest, z[i]);
    }
    return MINUS(highest, lowest);
}
