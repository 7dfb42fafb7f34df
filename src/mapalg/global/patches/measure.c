// Measures the parts of one tile, run by run.
#include "mapalg/global/patches/measurements.h"

#include <math.h>
#include <string.h>

typedef struct {
    uint16_t start;
    uint16_t covered; // cells before it in the row that have their own label above them
} cell_run;

typedef struct {
    int64_t area, tops, sides;
    uint32_t cells, columns, rows;
    uint32_t counts;                   // where its own begin
    uint16_t left, right, top, bottom; // the right and the bottom lie just outside
    float value;
} part;

typedef struct {
    ma_measurements *measurements;
    ma_visit *visit;
    const uint32_t *labels;
    const float *values;
    part *parts;
    uint32_t count;
    cell_run *runs; // each row's end with one that starts at the width
    uint16_t *counts;
} measured_tile;

static size_t list_runs(const uint32_t *labels, int width, bool first_row, cell_run *runs)
{
    const uint32_t *above = first_row ? labels : labels - width;
    size_t count = 0;
    uint32_t before = UINT32_MAX, covered = 0;
    for (int x = 0; x < width; x++) {
        runs[count] = (cell_run){(uint16_t)x, (uint16_t)covered};
        count += labels[x] != before;
        covered += (labels[x] == above[x]) & !first_row;
        before = labels[x];
    }
    runs[count] = (cell_run){(uint16_t)width, (uint16_t)covered};
    return count;
}

static void add_runs(measured_tile *tile)
{
    tile_window window = tile->visit->window;
    const ma_cell_sizes *sizes = &tile->measurements->sizes;
    for (uint32_t label = 0; label <= tile->count; label++)
        tile->parts[label] = (part){.left = UINT16_MAX, .top = UINT16_MAX};
    cell_run *at = tile->runs;
    for (uint16_t y = 0; y < window.height; y++, at++) {
        const uint32_t *labels = tile->labels + y * window.width;
        const float *values = tile->values + y * window.width;
        int row = window.row + y;
        int64_t top = sizes->tops[row], both = top + sizes->tops[row + 1];
        int64_t sides = 2 * (int64_t)sizes->sides[row];
        for (const cell_run *end = at + list_runs(labels, window.width, y == 0, at); at < end;
             at++) {
            part *own = &tile->parts[labels[at->start]];
            uint32_t length = (uint32_t)(at[1].start - at->start);
            own->value = values[at->start];
            own->cells += length;
            own->columns += length * (uint32_t)(at->start + at[1].start - 1) / 2;
            own->rows += length * y;
            own->area += ma_run_area(sizes, window.column + at->start, row, (int)length);
            own->tops += length * both - 2 * top * (at[1].covered - at->covered);
            own->sides += sides;
            own->left = TILE_MIN(own->left, at->start);
            own->right = TILE_MAX(own->right, at[1].start);
            own->top = TILE_MIN(own->top, y);
            own->bottom = (uint16_t)(y + 1);
        }
    }
}

// A run adds one at its first column and takes it off after its last, for a running sum to spread.
static tile_status count_cells(measured_tile *tile)
{
    uint32_t total = 0;
    for (part *own = tile->parts; own <= tile->parts + tile->count; own++) {
        own->counts = total;
        total += own->cells ? (uint32_t)(own->right - own->left + own->bottom - own->top) : 0;
    }
    uint16_t *counts = tile->counts = MA_TAKE(tile->visit, uint16_t, total);
    if (!counts)
        return tile_no_memory(tile->visit->error);
    memset(counts, 0, total * sizeof *counts);
    tile_window window = tile->visit->window;
    const cell_run *at = tile->runs;
    for (int y = 0; y < window.height; y++, at++)
        for (; at->start < window.width; at++) {
            const part *own = &tile->parts[tile->labels[y * window.width + at->start]];
            uint16_t *columns = counts + own->counts;
            columns[at->start - own->left]++;
            uint16_t *after = &columns[at[1].start - own->left];
            *after = (uint16_t)(*after - (at[1].start < own->right));
            columns[own->right - own->left + y - own->top] += (uint16_t)(at[1].start - at->start);
        }
    return TILE_OK;
}

static const uint16_t *spread_counts(const measured_tile *tile, const part *own)
{
    uint16_t *counts = tile->counts + own->counts;
    for (int x = 1; x < own->right - own->left; x++)
        counts[x] += counts[x - 1];
    return counts;
}

static ma_wide_word wide(int64_t value)
{
    return (ma_wide_word){(uint32_t)(value & ((1 << 30) - 1)), (uint32_t)(value >> 30)};
}

static ma_part_record record_of(const measured_tile *tile, const part *own)
{
    int64_t pairs = 0;
    if (tile->counts && own->cells > 1) {
        const uint16_t *counts = spread_counts(tile, own);
        int width = own->right - own->left;
        pairs = ma_part_pairs(counts, width, own->cells) +
                ma_part_pairs(counts + width, own->bottom - own->top, own->cells);
    }
    return (ma_part_record){own->value,      own->cells,      own->columns,     own->rows,
                            wide(own->area), wide(own->tops), wide(own->sides), wide(pairs)};
}

// Takes the cells of the parts that reach the rim away from the records.
static tile_status keep_borders(const measured_tile *tile)
{
    ma_measurements *measurements = tile->measurements;
    tile_window window = tile->visit->window;
    const ma_border *borders = measurements->labelling.borders;
    ma_labelled_tile range = measurements->labelling.tiles[tile->visit->index];
    size_t total = 0;
    for (uint32_t i = range.first_border; tile->counts && i < range.end_border; i++) {
        const part *own = &tile->parts[borders[i].label];
        total += (size_t)(own->right - own->left + own->bottom - own->top);
    }
    uint16_t *kept = TILE_NEW(&measurements->tiles[tile->visit->index].counts, uint16_t, total);
    if (!kept)
        return tile_no_memory(tile->visit->error);
    for (uint32_t i = range.first_border; i < range.end_border; i++) {
        part *own = &tile->parts[borders[i].label];
        int64_t cells = own->cells;
        tile_window box = {window.column + own->left, window.row + own->top, own->right - own->left,
                           own->bottom - own->top};
        measurements->borders[i] =
            (ma_border_sums){{cells, own->columns + cells * window.column,
                              own->rows + cells * window.row, own->area, own->tops, own->sides},
                             .box = box,
                             .counts = kept};
        if (tile->counts) {
            memcpy(kept, spread_counts(tile, own), (size_t)(box.width + box.height) * sizeof *kept);
            kept += box.width + box.height;
        }
        own->cells = 0;
    }
    return TILE_OK;
}

static tile_status store_records(const measured_tile *tile)
{
    ma_visit *visit = tile->visit;
    const uint32_t in_piece = MA_RECORDS_IN_ROW * MA_RECORD_ROWS;
    ma_part_record *records = MA_TAKE(visit, ma_part_record, in_piece);
    if (!records)
        return tile_no_memory(visit->error);
    tile_plane plane = {(float *)records, MA_RECORD_ROW_WORDS};
    tile_window window = {0, tile->measurements->tiles[visit->index].first_row, MA_RECORD_ROW_WORDS,
                          MA_RECORD_ROWS};
    for (uint32_t done = 0; done < tile->count; done += in_piece, window.row += MA_RECORD_ROWS) {
        uint32_t count = TILE_MIN(tile->count - done, in_piece);
        for (uint32_t i = 0; i < count; i++)
            records[i] = record_of(tile, &tile->parts[done + i + 1]);
        // All ones is a null, and a store keeps no nulls at the end of a row.
        memset(records + count, 0xFF, (in_piece - count) * sizeof *records);
        TILE_TRY(tile_store_write(tile->measurements->records, visit->worker, window, &plane,
                                  visit->error));
    }
    return TILE_OK;
}

tile_status ma_measurements_measure(ma_measurements *measurements, ma_visit *visit,
                                    const uint32_t *labels)
{
    float *values;
    TILE_TRY(ma_visit_read(visit, measurements->labelling.values, 0, &values));
    uint32_t count = measurements->labelling.tiles[visit->index].parts;
    measured_tile tile = {measurements, visit, labels, values, MA_TAKE(visit, part, count + 1),
                          count};
    tile.runs = MA_TAKE(visit, cell_run, tile_cells(visit->window) + (size_t)visit->window.height);
    if (!tile.parts || !tile.runs)
        return tile_no_memory(visit->error);
    add_runs(&tile);
    if (measurements->radii)
        TILE_TRY(count_cells(&tile));
    TILE_TRY(keep_borders(&tile));
    return store_records(&tile);
}
