// The commonest value in a window, from counts that follow the window as it slides east.
#include "mapalg/operations/focal/windows.h"

#include <string.h>

typedef struct {
    float value;
    int cells;
} class_count;

// In order of value.
typedef struct {
    class_count *classes;
    size_t count;
} histogram;

static void change(histogram *window, float value, int cells)
{
    if (isnan(value))
        return;
    class_count *at = window->classes, *end = at + window->count;
    for (size_t left = window->count; left > 1; left -= left / 2)
        at += at[left / 2 - 1].value < value ? left / 2 : 0;
    at += at < end && at->value < value;
    if (at == end || at->value != value) {
        memmove(at + 1, at, (size_t)(end - at) * sizeof *at);
        *at = (class_count){value + 0.0f, cells};
        window->count++;
    } else if ((at->cells += cells) == 0) {
        memmove(at, at + 1, (size_t)(end - at - 1) * sizeof *at);
        window->count--;
    }
}

static float commonest(const histogram *window)
{
    class_count best = {NAN, 0};
    for (size_t i = 0; i < window->count; i++)
        if (window->classes[i].cells > best.cells)
            best = window->classes[i];
    return best.value;
}

static void slide(histogram *window, const ma_tap_run *run, const float *centre, bool first)
{
    if (first) {
        for (int i = run->first; i <= run->last; i++)
            change(window, centre[i], 1);
    } else if (centre[run->first - 1] != centre[run->last]) {
        change(window, centre[run->first - 1], -1);
        change(window, centre[run->last], 1);
    }
}

tile_status ma_majority(const ma_tap_run *runs, int count, const ma_tile *tile, tile_error *error)
{
    size_t most = 1;
    for (int i = 0; i < count; i++)
        most += (size_t)(runs[i].last - runs[i].first) + 1;
    histogram window = {tile_buffer_reserve(&tile->worker->scratch[TILE_SCRATCH_OPERATION],
                                            most * sizeof(class_count))};
    if (!window.classes)
        return tile_no_memory(error);
    for (int row = 0; row < tile->window.height; row++) {
        window.count = 0;
        for (int column = 0; column < tile->window.width; column++) {
            for (const ma_tap_run *run = runs; run < runs + count; run++)
                slide(&window, run, tile_row(tile->inputs, row + run->row) + column, column == 0);
            tile_row(tile->outputs, row)[column] = commonest(&window);
        }
    }
    return TILE_OK;
}
