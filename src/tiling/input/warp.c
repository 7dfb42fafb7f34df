// Reads a layer on another grid than its own.
//
// Each cell's centre is transformed exactly. It takes the layer's cell there, or the mean by area
// over a box of one cell of the coarser grid, which on a finer grid is bilinear interpolation. A
// value thus depends on no tile, and null is decided by the same code as for any other layer.
// --resampling fixes the box at a cell of the layer (bilinear) or of the grid (average).
#include "tiling/crs.h"
#include "tiling/input/parts.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_CELLS = 1 << 20 // of either grid at a time
};

typedef struct {
    OGRCoordinateTransformationH way;
    bool ready;
} route;

struct tile_warp {
    const tile_grid *grid, *own;
    double inverse[6];
    double box_width, box_height; // in the file's cells
    double turn;                  // 360 degrees if its x is a longitude, or 0
    bool reproject, cubic;
    int workers;
    route routes[]; // by worker
};

static bool find_route(tile_warp *warp, int worker)
{
    route *own = &warp->routes[worker];
    if (!own->ready && warp->reproject)
        own->way = tile_transformation(warp->grid->crs, warp->own->crs);
    own->ready = true;
    return own->way || !warp->reproject;
}

// From places on the stack's grid to places on the file's, both counted in cells.
static void project(const tile_warp *warp, int worker, double *x, double *y, int count)
{
    const double *t = warp->grid->transform, *back = warp->inverse;
    for (int i = 0; i < count; i++) {
        x[i] = t[0] + x[i] * t[1];
        y[i] = t[3] + y[i] * t[5];
    }
    // A point that fails comes back infinite.
    if (warp->reproject)
        (void)OCTTransformEx(warp->routes[worker].way, count, x, y, NULL, NULL);
    double west = warp->own->transform[0];
    for (int i = 0; i < count; i++) {
        double east = x[i] - (warp->turn > 0 ? warp->turn * floor((x[i] - west) / warp->turn) : 0);
        x[i] = back[0] + east * back[1] + y[i] * back[2];
        y[i] = back[3] + east * back[4] + y[i] * back[5];
    }
}

tile_status tile_warp_start(tile_file *file, const tile_stack *stack, bool reproject,
                            tile_error *error)
{
    tile_warp *warp = calloc(1, sizeof *warp + (size_t)stack->pool->size * sizeof(route));
    if (!warp)
        return tile_no_memory(error);
    file->warp = warp;
    *warp = (tile_warp){&stack->grid, &file->grid, .reproject = reproject,
                        .workers = stack->pool->size};
    OGRSpatialReferenceH crs =
        tile_crs_new(file->grid.crs[0] ? file->grid.crs : tile_grid_crs(&stack->grid));
    if (file->grid.transform[1] > 0 && file->grid.transform[2] == 0)
        warp->turn = tile_crs_full_turn(crs);
    tile_crs_free(crs);
    if (!GDALInvGeoTransform(file->grid.transform, warp->inverse) || !find_route(warp, 0))
        return tile_fail(error, "cannot warp %s onto the grid of %s (%s)", file->path,
                         stack->grid_path, CPLGetLastErrorMsg());
    // Of a step to either side, one may cross the edge of the world.
    double across = stack->grid.width / 2.0, down = stack->grid.height / 2.0;
    double x[] = {across, across + 1, across, across - 1}, y[] = {down, down, down + 1, down};
    project(warp, 0, x, y, 4);
    double width = hypot(fmin(fabs(x[1] - x[0]), fabs(x[3] - x[0])), x[2] - x[0]);
    double height = hypot(y[1] - y[0], y[2] - y[0]);
    const char *method = stack->resampling ? stack->resampling : "auto";
    warp->cubic = EQUAL(method, "cubic");
    bool follows = !warp->cubic && !EQUAL(method, "bilinear") && isfinite(width + height);
    double least = EQUAL(method, "average") ? 1e-6 : 1;
    warp->box_width = follows ? fmin(fmax(width, least), file->grid.width) : 1;
    warp->box_height = follows ? fmin(fmax(height, least), file->grid.height) : 1;
    return TILE_OK;
}

void tile_warp_free(tile_warp *warp)
{
    for (int i = 0; warp && i < warp->workers; i++)
        if (warp->routes[i].way)
            OCTDestroyCoordinateTransformation(warp->routes[i].way);
    free(warp);
}

static tile_window box_around(const tile_warp *warp, double x, double y, double width,
                              double height)
{
    int left = (int)fmax(x - width / 2, 0), top = (int)fmax(y - height / 2, 0);
    int right = (int)fmin(ceil(x + width / 2), warp->own->width);
    int bottom = (int)fmin(ceil(y + height / 2), warp->own->height);
    return (tile_window){left, top, right - left, bottom - top};
}

// The file's cells that a place needs; none if it lies off the file.
static tile_window reach(const tile_layer *layer, double x, double y)
{
    const tile_warp *warp = layer->file->warp;
    if (!(x >= 0 && x < warp->own->width && y >= 0 && y < warp->own->height))
        return (tile_window){0};
    if (!layer->blends)
        return (tile_window){(int)x, (int)y, 1, 1};
    return warp->cubic ? box_around(warp, x, y, 3, 3)
                       : box_around(warp, x, y, warp->box_width, warp->box_height);
}

static tile_window join(tile_window a, tile_window b)
{
    if (a.width == 0 || b.width == 0)
        return a.width ? a : b;
    int left = TILE_MIN(a.column, b.column), top = TILE_MIN(a.row, b.row);
    return (tile_window){left, top, TILE_MAX(a.column + a.width, b.column + b.width) - left,
                         TILE_MAX(a.row + a.height, b.row + b.height) - top};
}

static double share_inside(int cell, double centre, double size)
{
    return fmin(cell + 1, centre + size / 2) - fmax(cell, centre - size / 2);
}

// Cubic convolution with a = -0.5.
static double cubic_weight(int cell, double centre)
{
    double d = fabs(cell + 0.5 - centre);
    return d < 1 ? 1 + d * d * (1.5 * d - 2.5) : 2 + d * (d * (2.5 - 0.5 * d) - 4);
}

// NaN if one of the 4 x 4 cells is null or off the file.
static double convolve(const tile_warp *warp, const tile_plane *cells, tile_window held, double x,
                       double y)
{
    if (x < 1.5 || y < 1.5 || x > warp->own->width - 1.5 || y > warp->own->height - 1.5)
        return NAN;
    tile_window box = box_around(warp, x, y, 3, 3);
    double sum = 0;
    for (int row = box.row; row < box.row + box.height; row++)
        for (int column = box.column; column < box.column + box.width; column++)
            sum += cubic_weight(row, y) * cubic_weight(column, x) *
                   tile_row(cells, row - held.row)[column - held.column];
    return sum;
}

static float resample(const tile_layer *layer, const tile_plane *cells, tile_window held, double x,
                      double y)
{
    tile_window box = reach(layer, x, y);
    float nearest = box.width ? tile_row(cells, (int)y - held.row)[(int)x - held.column] : NAN;
    if (!layer->blends || isnan(nearest))
        return nearest;
    const tile_warp *warp = layer->file->warp;
    double smooth = warp->cubic ? convolve(warp, cells, held, x, y) : NAN;
    if (!isnan(smooth))
        return (float)smooth;
    if (warp->cubic)
        box = box_around(warp, x, y, 1, 1);
    double sum = 0, total = 0;
    for (int row = box.row; row < box.row + box.height; row++) {
        const float *line = tile_row(cells, row - held.row);
        double down = share_inside(row, y, warp->box_height);
        for (int column = box.column; column < box.column + box.width; column++) {
            float value = line[column - held.column];
            if (isnan(value))
                continue;
            double weight = down * share_inside(column, x, warp->box_width);
            sum += weight * value;
            total += weight;
        }
    }
    return (float)(sum / total);
}

// A part of the window being read, with the places of its cells on the file's grid.
typedef struct {
    tile_plane plane;
    const double *x, *y;
    ptrdiff_t pitch;
} target;

static tile_status fill_part(tile_layer *layer, tile_worker *worker, const target *to,
                             tile_window part, tile_error *error)
{
    tile_window held = {0};
    for (int row = part.row; row < part.row + part.height; row++)
        for (ptrdiff_t i = row * to->pitch + part.column, end = i + part.width; i < end; i++)
            held = join(held, reach(layer, to->x[i], to->y[i]));
    if (tile_cells(held) > MOST_CELLS && tile_cells(part) > 1) {
        tile_window first = part, second = part;
        if (part.height > 1) {
            second.row += first.height /= 2;
            second.height -= first.height;
        } else {
            second.column += first.width /= 2;
            second.width -= first.width;
        }
        TILE_TRY(fill_part(layer, worker, to, first, error));
        return fill_part(layer, worker, to, second, error);
    }
    tile_plane cells = {calloc(tile_cells(held) + 1, sizeof(float)), held.width};
    if (!cells.cells)
        return tile_no_memory(error);
    tile_status status =
        held.width ? tile_layer_decode(layer, worker, held, cells, error) : TILE_OK;
    for (int row = part.row; row < part.row + part.height && status == TILE_OK; row++)
        for (int column = part.column; column < part.column + part.width; column++) {
            ptrdiff_t i = row * to->pitch + column;
            tile_row(&to->plane, row)[column] = resample(layer, &cells, held, to->x[i], to->y[i]);
        }
    free(cells.cells);
    return status;
}

tile_status tile_warp_read(tile_layer *layer, tile_worker *worker, tile_window window,
                           tile_plane plane, tile_error *error)
{
    tile_warp *warp = layer->file->warp;
    if (!find_route(warp, worker->index))
        return tile_fail(error, "cannot warp %s (%s)", layer->file->path, CPLGetLastErrorMsg());
    int rows = TILE_MAX(1, TILE_MIN(window.height, MOST_CELLS / 4 / window.width));
    size_t count = (size_t)rows * (size_t)window.width;
    double *x = calloc(2 * count, sizeof *x);
    if (!x)
        return tile_no_memory(error);
    double *y = x + count;
    tile_status status = TILE_OK;
    for (int top = 0; top < window.height && status == TILE_OK; top += rows) {
        tile_window part = {0, 0, window.width, TILE_MIN(rows, window.height - top)};
        size_t i = 0;
        for (int row = 0; row < part.height; row++)
            for (int column = 0; column < part.width; column++, i++) {
                x[i] = window.column + column + 0.5;
                y[i] = window.row + top + row + 0.5;
            }
        project(warp, worker->index, x, y, (int)i);
        target to = {{tile_row(&plane, top), plane.pitch}, x, y, window.width};
        status = fill_part(layer, worker, &to, part, error);
    }
    free(x);
    return status;
}
