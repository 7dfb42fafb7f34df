// Reads the units of a layer's values.
#include "tiling/input/units.h"

#include "tiling/input/parts.h"

#include <math.h>

const char *tile_layer_units(const tile_layer *layer, tile_arena *arena)
{
    GDALDatasetH dataset = tile_open_raster(layer->file->source);
    if (!dataset)
        return NULL;
    const char *units = tile_arena_format(
        arena, "%s", GDALGetRasterUnitType(GDALGetRasterBand(dataset, layer->band)));
    GDALClose(dataset);
    return units;
}

static double metres_in(const char *units)
{
    static const struct {
        double metres;
        const char *names[9];
    } lengths[] = {
        {1, {"m", "metre", "meter", "metres", "meters"}},
        {0.1, {"dm", "decimetre", "decimeter", "decimetres", "decimeters"}},
        {0.01, {"cm", "centimetre", "centimeter", "centimetres", "centimeters"}},
        {0.001, {"mm", "millimetre", "millimeter", "millimetres", "millimeters"}},
        {0.3048, {"ft", "foot", "feet", "international foot", "international feet"}},
        {1200.0 / 3937, {"US survey foot", "US survey feet", "us-ft", "ftUS", "Foot_US", "ft_us"}},
    };
    for (size_t i = 0; units && i < TILE_COUNT(lengths); i++)
        for (const char *const *name = lengths[i].names; *name; name++)
            if (EQUAL(units, *name))
                return lengths[i].metres;
    return NAN;
}

double tile_layer_metres(const tile_layer *layer)
{
    tile_arena arena = {0};
    double metres = metres_in(tile_layer_units(layer, &arena));
    tile_arena_clear(&arena);
    OGRSpatialReferenceH crs = isnan(metres) ? tile_crs_new(layer->file->grid.crs) : NULL;
    if (crs && OSRIsVertical(crs))
        metres = OSRGetTargetLinearUnits(crs, "VERT_CS", NULL);
    tile_crs_free(crs);
    return metres;
}
