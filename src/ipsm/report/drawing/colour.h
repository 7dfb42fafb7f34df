// Colours, as 0xRRGGBB, that colour-blind readers can tell apart. Write one with "#%06x".
#pragma once

#include <stddef.h>

typedef enum {
    IPSM_VALUE_RAMP,       // dark violet to yellow
    IPSM_UNCERTAINTY_RAMP, // pale yellow to dark brown
    IPSM_ERROR_RAMP,       // blue through white to red
    IPSM_CHANGE_RAMP,      // brown through white to green
} ipsm_ramp;

enum {
    IPSM_GREY = 0xBBBBBB,
    IPSM_PALE_GREY = 0xE8E4DB,
    IPSM_PALE_BLUE = 0xC6DBEF,
    IPSM_BLUE = 0x2166AC,
    IPSM_ORANGE = 0xE66101
};

// `share` runs from 0 to 1, and is cut off there.
unsigned ipsm_ramp_colour(ipsm_ramp ramp, double share);
// For classes and the series of a chart: the colours that class maps carry in their files.
unsigned ipsm_class_colour(size_t index);
