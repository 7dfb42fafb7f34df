// Brings polygons into a grid's CRS, so that they cover the same ground there.
#pragma once

#include "tiling/crs.h"

#include <ogr_api.h>

typedef struct tile_reprojection tile_reprojection;

// Polygons without a CRS, or with an undefined one, are taken to have the grid's. NULL if there is
// no way.
tile_reprojection *tile_reprojection_new(OGRSpatialReferenceH from, const tile_grid *grid);
void tile_reprojection_free(tile_reprojection *way);

// May replace the multipolygon with another. Either is the caller's, even if this fails.
bool tile_reproject(tile_reprojection *way, OGRGeometryH *shape);
