// The Global and Radial operations as functions of scripts.
#include "mapalg/global/global.h"
#include "mapalg/language/functions/heights.h"

static tile_status need_neighbours(ma_invocation *call, int argument, int *neighbours)
{
    *neighbours = (int)call->arguments[argument].number;
    if (*neighbours != 4 && *neighbours != 8)
        return tile_fail(call->error, "neighbours must be 4 or 8, not %d", *neighbours);
    return TILE_OK;
}

static tile_status clump(ma_invocation *call)
{
    int neighbours;
    TILE_TRY(need_neighbours(call, 1, &neighbours));
    return ma_give(call, ma_clump(call->graph, call->arguments[0].node, neighbours));
}

static tile_status sieve(ma_invocation *call)
{
    int neighbours, cells = (int)call->arguments[1].number;
    TILE_TRY(need_neighbours(call, 2, &neighbours));
    if (cells < 1)
        return tile_fail(call->error, "cells must be at least 1, not %d", cells);
    TILE_TRY(ma_give(call, ma_sieve(call->graph, call->arguments[0].node, cells, neighbours)));
    call->result.categorical = call->arguments[0].categorical;
    return TILE_OK;
}

static tile_status best_rectangle(ma_invocation *call)
{
    ma_node *best = ma_best_rectangle_or_warn(call->graph, call->arguments[0].node);
    return ma_give(call, ma_rectangle_mask(call->graph, best));
}

static tile_status rectangle_bounds(ma_invocation *call)
{
    static const ma_rectangle_result wanted[] = {MA_RECTANGLE_WEST, MA_RECTANGLE_SOUTH,
                                                 MA_RECTANGLE_EAST, MA_RECTANGLE_NORTH,
                                                 MA_RECTANGLE_SUM};
    ma_node *best = ma_best_rectangle_or_warn(call->graph, call->arguments[0].node);
    ma_node *figures[TILE_COUNT(wanted)];
    for (size_t i = 0; i < TILE_COUNT(wanted); i++)
        figures[i] = ma_result(call->graph, best, (int)wanted[i]);
    return ma_give_several(call, figures, TILE_COUNT(figures));
}

static tile_status viewshed(ma_invocation *call)
{
    const ma_value *given = call->arguments;
    ma_observer observer = {given[1].number, given[2].number, given[3].number,
                            given[4].number, given[5].number, given[6].number != 0};
    if (observer.height < 0 || observer.target < 0)
        return tile_fail(call->error,
                         "height and target count up from the ground, so neither can be negative");
    observer.curvature /= ma_height_factor(call, given[0].node);
    return ma_give(call, ma_viewshed(call->graph, given[0].node, observer));
}

static tile_status twi(ma_invocation *call)
{
    return ma_give(call,
                   ma_twi(call->graph, call->grid, ma_heights(call, call->arguments[0].node)));
}

static tile_status distance(ma_invocation *call)
{
    ma_value metres = call->arguments[1];
    ma_distance_units units = metres.type == MA_IS_NOTHING ? MA_GROUND_UNITS
                              : metres.number != 0         ? MA_METRES
                                                           : MA_MAP_UNITS;
    return ma_give(call, ma_distance(call->graph, call->arguments[0].node, units));
}

enum {
    FILL,
    DIRECTION,
    ACCUMULATION
};

static tile_status of_one_raster(ma_invocation *call)
{
    static ma_node *(*const builders[])(ma_graph *, ma_node *) = {
        [FILL] = ma_fill,
        [DIRECTION] = ma_flow_direction,
        [ACCUMULATION] = ma_flow_accumulation,
    };
    return ma_give(call, builders[call->function->variant](call->graph, call->arguments[0].node));
}

const ma_function ma_global_functions[] = {
    {"clump",
     {{"x", MA_TAKES_RASTER}, {"neighbours", MA_TAKES_INTEGER, "4"}},
     "Patches of equal value, numbered from 1 in order of first cell.",
     clump},
    {"sieve",
     {{"x", MA_TAKES_RASTER}, {"cells", MA_TAKES_INTEGER}, {"neighbours", MA_TAKES_INTEGER, "4"}},
     "Merges each patch of fewer than `cells` cells into its largest neighbour.",
     sieve},
    {"best_rectangle",
     {{"x", MA_TAKES_RASTER}},
     "1 inside the rectangle of greatest sum and 0 outside.",
     best_rectangle},
    {"best_rectangle_bounds",
     {{"x", MA_TAKES_RASTER}},
     "That rectangle as west, south, east, north and its sum.",
     rectangle_bounds},
    {"distance",
     {{"mask", MA_TAKES_RASTER}, {"metres", MA_TAKES_NUMBER, "none"}},
     "The distance to the nearest cell that is neither 0 nor null, in map units or in metres.",
     distance},
    {"viewshed",
     {{"dem", MA_TAKES_RASTER},
      {"x", MA_TAKES_NUMBER},
      {"y", MA_TAKES_NUMBER},
      {"height", MA_TAKES_NUMBER, "2"},
      {"target", MA_TAKES_NUMBER, "0"},
      {"curvature", MA_TAKES_NUMBER, "0.85714"},
      {"like_gdal", MA_TAKES_NUMBER, "true"}},
     "1 where the ground can be seen from `height` above the point, and 0 elsewhere.",
     viewshed},
    {"fill",
     {{"dem", MA_TAKES_RASTER}},
     "Raises each pit to the level at which it overflows.",
     of_one_raster,
     FILL},
    {"flow_direction",
     {{"dem", MA_TAKES_RASTER}},
     "The D8 code on filled ground: 1 for east, 2 for south-east, up to 128; 0 off the map.",
     of_one_raster,
     DIRECTION},
    {"flow_accumulation",
     {{"dem", MA_TAKES_RASTER}},
     "The number of cells that drain through each cell of the filled ground, itself included.",
     of_one_raster,
     ACCUMULATION},
    {"twi",
     {{"dem", MA_TAKES_RASTER}},
     "The topographic wetness index, ln(specific catchment area / tan slope).",
     twi},
    {0},
};
