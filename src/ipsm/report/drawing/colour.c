// Colour ramps: viridis, and ColorBrewer's YlOrBr, RdBu and BrBG.
#include "ipsm/report/drawing/colour.h"

#include "tiling/output/writer.h"

#include <math.h>

enum {
    STOPS = 9
};

unsigned ipsm_ramp_colour(ipsm_ramp ramp, double share)
{
    static const unsigned ramps[][STOPS] = {
        {0x440154, 0x472D7B, 0x3B528B, 0x2C728E, 0x21918C, 0x28AE80, 0x5EC962, 0xADDC30, 0xFDE725},
        {0xFFFFE5, 0xFFF7BC, 0xFEE391, 0xFEC44F, 0xFE9929, 0xEC7014, 0xCC4C02, 0x993404, 0x662506},
        {0x2166AC, 0x4393C3, 0x92C5DE, 0xD1E5F0, 0xF7F7F7, 0xFDDBC7, 0xF4A582, 0xD6604D, 0xB2182B},
        {0x8C510A, 0xBF812D, 0xDFC27D, 0xF6E8C3, 0xF5F5F5, 0xC7EAE5, 0x80CDC1, 0x35978F, 0x01665E},
    };
    // The palest yellow would be lost on white paper.
    double first = ramp == IPSM_UNCERTAINTY_RAMP ? 0.8 : 0;
    double place = first + fmin(fmax(share, 0), 1) * (STOPS - 1 - first);
    int stop = TILE_MIN((int)place, STOPS - 2);
    unsigned colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        double from = ramps[ramp][stop] >> shift & 255, to = ramps[ramp][stop + 1] >> shift & 255;
        colour |= (unsigned)lround(from + (to - from) * (place - stop)) << shift;
    }
    return colour;
}

unsigned ipsm_class_colour(size_t index)
{
    GDALColorEntry colour = tile_category_colour(index);
    return (unsigned)(colour.c1 << 16 | colour.c2 << 8 | colour.c3);
}
