// A map as a picture of its own, for slides and documents.
#pragma once

#include "ipsm/report/drawing/png.h"

// A PNG file with the map, its legend and a scale bar, for VSIFree; NULL without memory.
// The title and the author may be NULL.
GByte *ipsm_picture(const ipsm_map_view *view, const char *title, const char *caption,
                    const char *author, size_t *size);
