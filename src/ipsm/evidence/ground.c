// Turns cells into places on a plane or an ellipsoid.
#include "ipsm/evidence/ground.h"

#include <math.h>

static double angle(const ipsm_ground *ground, int axis, int column, int row)
{
    const double *t = ground->grid->transform + (axis ? 3 : 0);
    return (t[0] + t[1] * (column + 0.5) + t[2] * (row + 0.5)) * ground->earth.unit;
}

// The distance of a parallel from the axis, and from the plane of the equator.
static void find_parallel(const ipsm_ground *ground, double latitude, double parallel[2])
{
    double sine = sin(latitude);
    double normal = ground->earth.radius / sqrt(1 - ground->earth.eccentricity2 * sine * sine);
    parallel[0] = normal * cos(latitude);
    parallel[1] = normal * (1 - ground->earth.eccentricity2) * sine;
}

static void find_point(const ipsm_ground *ground, int column, int row, double point[3])
{
    double parallel[2], longitude = angle(ground, 0, column, row);
    find_parallel(ground, angle(ground, 1, column, row), parallel);
    point[0] = parallel[0] * cos(longitude);
    point[1] = parallel[0] * sin(longitude);
    point[2] = parallel[1];
}

bool ipsm_ground_start(ipsm_ground *ground, const tile_grid *grid, tile_arena *arena)
{
    const double *t = grid->transform;
    *ground = (ipsm_ground){.grid = grid, .earth = ma_geodesy_of(grid)};
    ground->unit = hypot(t[1], t[4]) * ground->earth.unit;
    if (!ground->earth.angular)
        return true;
    ground->unit *= ground->earth.radius;
    find_point(ground, grid->width / 2, grid->height / 2, ground->middle);
    if (t[2] != 0 || t[4] != 0)
        return true;
    ground->meridians = tile_arena_take(arena, (size_t)grid->width, sizeof *ground->meridians);
    for (int column = 0; ground->meridians && column < grid->width; column++) {
        ground->meridians[column][0] = cos(angle(ground, 0, column, 0));
        ground->meridians[column][1] = sin(angle(ground, 0, column, 0));
    }
    return ground->meridians;
}

static void place_on_plane(const ipsm_ground *ground, int column, int row, int count, float *places,
                           size_t stride)
{
    const double *t = ground->grid->transform;
    double scale = ground->earth.unit / ground->unit;
    int across = column - ground->grid->width / 2, down = row - ground->grid->height / 2;
    for (int i = 0; i < count; i++, places++) {
        places[0] = (float)((t[1] * (across + i) + t[2] * down) * scale);
        places[stride] = (float)((t[4] * (across + i) + t[5] * down) * scale);
        places[2 * stride] = 0;
    }
}

void ipsm_ground_place(const ipsm_ground *ground, int64_t first_cell, int count, float *places,
                       size_t stride)
{
    int column = (int)(first_cell % ground->grid->width);
    int row = (int)(first_cell / ground->grid->width);
    if (!ground->earth.angular) {
        place_on_plane(ground, column, row, count, places, stride);
        return;
    }
    double parallel[2], scale = 1 / ground->unit;
    find_parallel(ground, angle(ground, 1, column, row), parallel);
    for (int i = 0; i < count; i++, places++) {
        double point[3] = {0, 0, parallel[1]};
        for (int axis = 0; axis < 2 && ground->meridians; axis++)
            point[axis] = parallel[0] * ground->meridians[column + i][axis];
        if (!ground->meridians)
            find_point(ground, column + i, row, point);
        for (size_t axis = 0; axis < 3; axis++)
            places[axis * stride] = (float)((point[axis] - ground->middle[axis]) * scale);
    }
}
