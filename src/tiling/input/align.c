// Checks that the layers of a stack share one grid.
#include "tiling/input/stack.h"

#include <math.h>
#include <ogr_srs_api.h>

static const double CELL_TOLERANCE = 1e-3;

static bool same_crs(const char *a, const char *b)
{
    if (!a[0] || !b[0] || EQUAL(a, b))
        return true;
    OGRSpatialReferenceH first = OSRNewSpatialReference(a), second = OSRNewSpatialReference(b);
    bool same = first && second && OSRIsSame(first, second);
    OSRDestroySpatialReference(first);
    OSRDestroySpatialReference(second);
    return same;
}

static tile_status compare(const tile_layer *layer, const tile_layer *first, tile_error *error)
{
    const tile_grid *own = &layer->file->grid, *grid = &first->file->grid;
    const double *a = own->transform, *b = grid->transform;
    if (a[2] != 0 || a[4] != 0)
        return tile_fail(error, "the grid of %s is rotated", layer->name);
    if (!same_crs(own->crs, grid->crs))
        return tile_fail(error, "the grids differ: %s has another CRS than %s", layer->name,
                         first->name);
    if (fabs(a[1] / b[1] - 1) * grid->width > CELL_TOLERANCE ||
        fabs(a[5] / b[5] - 1) * grid->height > CELL_TOLERANCE)
        return tile_fail(error, "the grids differ: %s has cells of %g x %g, %s of %g x %g",
                         layer->name, a[1], -a[5], first->name, b[1], -b[5]);
    double east = (a[0] - b[0]) / b[1], south = (a[3] - b[3]) / b[5];
    if (fabs(east) > CELL_TOLERANCE || fabs(south) > CELL_TOLERANCE)
        return tile_fail(error, "the grids differ: %s lies %g cells east and %g south of %s",
                         layer->name, east, south, first->name);
    if (own->width != grid->width || own->height != grid->height)
        return tile_fail(error, "the grids differ: %s has %d x %d cells, %s has %d x %d",
                         layer->name, own->width, own->height, first->name, grid->width,
                         grid->height);
    return TILE_OK;
}

tile_status tile_stack_align(tile_stack *stack, tile_error *error)
{
    if (stack->count == 0)
        return tile_misuse(error, "no raster was given");
    for (int i = 0; i < stack->count; i++)
        TILE_TRY(compare(stack->layers[i], stack->layers[0], error));
    stack->grid = stack->layers[0]->file->grid;
    for (int i = 1; i < stack->count && !stack->grid.crs[0]; i++)
        stack->grid.crs = stack->layers[i]->file->grid.crs;
    return TILE_OK;
}
