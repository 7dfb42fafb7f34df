// Labels as cells. Floats hold every whole number up to 2^24; later labels count on through the
// floats that follow, which keeps their order and keeps them apart.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    TILE_PLAIN_LABELS = 1 << 24,
    TILE_LABEL_SHIFT = 0x4B800000 - TILE_PLAIN_LABELS, // from the bits of 2^24
    TILE_MAX_LABEL = 0x7F7FFFFF - TILE_LABEL_SHIFT,    // the last finite float
};

static inline float tile_label_cell(int32_t label)
{
    float cell = (float)label;
    int32_t bits = label + TILE_LABEL_SHIFT;
    if (label > TILE_PLAIN_LABELS)
        memcpy(&cell, &bits, sizeof cell);
    return cell;
}

// The inverse. A cell up to 2^24, or null, stands for itself.
static inline double tile_cell_label(float cell)
{
    int32_t bits;
    memcpy(&bits, &cell, sizeof bits);
    return cell > (float)TILE_PLAIN_LABELS ? (double)(bits - TILE_LABEL_SHIFT) : cell;
}

// Whole labels, with UINT32_MAX for null. False if a cell is no label.
static inline bool tile_labels_export(uint32_t *raw, const float *cells, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (cells[i] < 0)
            return false;
        raw[i] = isnan(cells[i]) ? UINT32_MAX : (uint32_t)tile_cell_label(cells[i]);
    }
    return true;
}
