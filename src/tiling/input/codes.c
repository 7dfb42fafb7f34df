// Stand-ins for class codes that a float cannot hold.
//
// A code's stand-in is one of the floats above 2^24, picked by its remainder, so that it does not
// depend on the order of reading. Should two codes pick the same, the later takes the next free.
#include "tiling/input/parts.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_BITS = 0x4B800001, // of the float after 2^24
    STAND_INS = 268435399,   // a prime; their squares are still floats
    MOST_CODES = 1 << 20,
};

typedef struct {
    uint32_t bits; // 0 in a free slot
    double code;
} entry;

struct tile_codes {
    pthread_mutex_t lock;
    entry *slots;
    size_t capacity, count;
    _Atomic(const char *) problem;
};

tile_codes *tile_codes_new(void)
{
    tile_codes *codes = calloc(1, sizeof *codes);
    if (codes)
        pthread_mutex_init(&codes->lock, NULL);
    return codes;
}

void tile_codes_free(tile_codes *codes)
{
    if (!codes)
        return;
    pthread_mutex_destroy(&codes->lock);
    free(codes->slots);
    free(codes);
}

static entry *find(entry *slots, size_t capacity, uint32_t bits)
{
    size_t slot = (size_t)(bits * 0x9E3779B97F4A7C15u >> 40);
    while (slots[slot % capacity].bits != 0 && slots[slot % capacity].bits != bits)
        slot++;
    return &slots[slot % capacity];
}

static bool make_room(tile_codes *codes)
{
    if (2 * codes->count < codes->capacity)
        return true;
    size_t capacity = TILE_MAX(64, 2 * codes->capacity);
    entry *slots = codes->count <= MOST_CODES ? calloc(capacity, sizeof *slots) : NULL;
    if (!slots)
        return false;
    for (size_t i = 0; i < codes->capacity; i++)
        if (codes->slots[i].bits != 0)
            *find(slots, capacity, codes->slots[i].bits) = codes->slots[i];
    free(codes->slots);
    codes->slots = slots;
    codes->capacity = capacity;
    return true;
}

static float stand_in(tile_codes *codes, double code)
{
    if (fabs(code) >= 0x1p53) {
        codes->problem =
            "class codes beyond the limit of 2^53; is one of them nodata? See --nodata";
        return NAN;
    }
    if (!make_room(codes)) {
        codes->problem = "too many classes";
        return NAN;
    }
    for (uint64_t pick = (uint64_t)(int64_t)code;; pick++) {
        uint32_t bits = FIRST_BITS + (uint32_t)(pick % STAND_INS);
        entry *slot = find(codes->slots, codes->capacity, bits);
        if (slot->bits != 0 && slot->code != code)
            continue;
        codes->count += slot->bits == 0;
        *slot = (entry){bits, code};
        float cell;
        memcpy(&cell, &bits, sizeof cell);
        return cell;
    }
}

void tile_codes_replace(tile_codes *codes, const double *values, float *cells, int count)
{
    bool locked = false;
    for (int i = 0; i < count; i++) {
        if (!(fabs(values[i]) > 0x1p24))
            continue;
        if (!locked)
            pthread_mutex_lock(&codes->lock);
        locked = true;
        cells[i] = i > 0 && values[i] == values[i - 1] ? cells[i - 1] : stand_in(codes, values[i]);
    }
    if (locked)
        pthread_mutex_unlock(&codes->lock);
}

tile_status tile_codes_check(const tile_layer *layer, tile_error *error)
{
    const char *problem = layer->codes ? layer->codes->problem : NULL;
    return problem ? tile_fail(error, "the layer %s has %s", layer->name, problem) : TILE_OK;
}

double tile_layer_value(const tile_layer *layer, double cell)
{
    tile_codes *codes = layer->codes;
    if (!codes || !(cell > 0x1p24))
        return cell + layer->origin;
    float narrow = (float)cell;
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    pthread_mutex_lock(&codes->lock);
    const entry *slot = codes->count ? find(codes->slots, codes->capacity, bits) : NULL;
    double code = slot && slot->bits != 0 ? slot->code : cell;
    pthread_mutex_unlock(&codes->lock);
    return code;
}

float tile_layer_cell(const tile_layer *layer, double value)
{
    float cell = (float)(value - layer->origin);
    if (layer->codes)
        tile_codes_replace(layer->codes, &value, &cell, 1);
    return cell;
}
