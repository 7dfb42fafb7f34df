// Pictures of one byte a pixel, whose palette holds the colours of a map.
#pragma once

#include "ipsm/report/drawing/view.h"

#include <gdal.h>

// The palette's first entries.
enum {
    IPSM_CLEAR_PIXEL,
    IPSM_BLANK_PIXEL,
    IPSM_WHITE_PIXEL,
    IPSM_BLACK_PIXEL
};

// The pixel for a value that is not null.
GByte ipsm_png_colour(const ipsm_map_view *view, double value);
// The pixel for a place in the view's cells, counted from the north-west.
GByte ipsm_png_cell(const ipsm_map_view *view, int column, int row);
// The bytes of the file, for VSIFree; NULL without memory.
GByte *ipsm_png_encode(const ipsm_map_view *view, GByte *pixels, tile_shape shape, size_t *size);
