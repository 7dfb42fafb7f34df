// Lays out a picture, and draws it pixel by pixel: the headings, the map, and the legend below it.
#include "ipsm/report/drawing/picture.h"

#include "ipsm/report/drawing/chart.h"
#include "ipsm/report/drawing/font.h"

#include <cpl_string.h>
#include <math.h>
#include <wchar.h>

// Lengths other than the map's are in dots, of which letters are made.
enum {
    SMALLEST_MAP = 1000,   // pixels along its longer side
    PIXELS_PER_DOT = 1200, // of that side
    MARGIN = 24,
    LINE = 26,
    NARROWEST = 640,
    RAMP_LENGTH = 560,
    SWATCH = 18,
    LONGEST_LABEL = 48 // letters
};

typedef struct {
    GByte *pixels; // NULL while the height is being measured
    tile_shape shape;
    int dot; // in pixels
    tile_window map;
    double pen_x, pen_y;
} canvas;

static void fill(const canvas *own, int left, int top, int width, int height, GByte pixel)
{
    for (int y = TILE_MAX(top, 0); own->pixels && y < TILE_MIN(top + height, own->shape.height);
         y++)
        for (int x = TILE_MAX(left, 0); x < TILE_MIN(left + width, own->shape.width); x++)
            own->pixels[(size_t)y * (size_t)own->shape.width + (size_t)x] = pixel;
}

static void fill_dots(const canvas *own, int left, int top, int width, int height, GByte pixel)
{
    fill(own, left * own->dot, top * own->dot, width * own->dot, height * own->dot, pixel);
}

static int text_width(const char *text)
{
    wchar_t *letters = CPLRecodeToWChar(text, CPL_ENC_UTF8, CPL_ENC_UCS2);
    int width = letters ? (int)wcslen(letters) * IPSM_LETTER_WIDTH : 0;
    CPLFree(letters);
    return width;
}

// Breaks lines between words, so that they keep to `width`. Returns the top of the next line.
static int write_text(const canvas *own, int left, int top, int width, const char *text, bool bold)
{
    wchar_t *letters = CPLRecodeToWChar(text, CPL_ENC_UTF8, CPL_ENC_UCS2);
    for (int i = 0, x = 0; letters && letters[i]; i++, x += IPSM_LETTER_WIDTH) {
        int needed = i > 0 && letters[i - 1] == ' ' ? (int)wcscspn(letters + i, L" ") : 1;
        if (x > 0 && x + needed * IPSM_LETTER_WIDTH > width) {
            x = 0;
            top += LINE;
        }
        for (int row = 0; row < IPSM_LETTER_HEIGHT; row++)
            for (int column = 0; column < IPSM_LETTER_WIDTH; column++)
                if (ipsm_letter_inked((unsigned)letters[i], column, row))
                    fill_dots(own, left + x + column, top + row, 1 + bold, 1, IPSM_BLACK_PIXEL);
    }
    CPLFree(letters);
    return top + LINE;
}

// A boundary may run far outside the map, so only the part of a line that lies over it is walked.
static void draw_line(void *context, double x, double y, bool starts)
{
    canvas *own = context;
    const double from[] = {own->pen_x, own->pen_y}, way[] = {x - own->pen_x, y - own->pen_y};
    const int sides[] = {own->map.width, own->map.height};
    own->pen_x = x;
    own->pen_y = y;
    int along = fabs(way[1]) > fabs(way[0]);
    if (starts || way[along] == 0)
        return;
    int first = (int)fmin(fmax(fmin(from[along], from[along] + way[along]), 0), sides[along]);
    int last = (int)fmax(fmin(fmax(from[along], from[along] + way[along]), sides[along] - 1), -1);
    for (int step = first; step <= last; step++) {
        double share = fmin(fmax((step + 0.5 - from[along]) / way[along], 0), 1);
        double other = from[!along] + share * way[!along];
        if (other >= 0 && other < sides[!along])
            fill(own, own->map.column + (along ? (int)other : step),
                 own->map.row + (along ? step : (int)other), own->dot, own->dot, IPSM_BLACK_PIXEL);
    }
}

static void draw_map(canvas *own, const ipsm_map_view *view, const ipsm_frame *frame)
{
    tile_window map = own->map;
    fill(own, map.column - 1, map.row - 1, map.width + 2, map.height + 2, IPSM_BLANK_PIXEL);
    for (int y = 0; own->pixels && y < map.height; y++) {
        GByte *row = own->pixels + (size_t)(map.row + y) * (size_t)own->shape.width + map.column;
        for (int x = 0; x < map.width; x++) {
            GByte pixel = ipsm_png_cell(view, (2 * x + 1) * view->shape.width / (2 * map.width),
                                        (2 * y + 1) * view->shape.height / (2 * map.height));
            row[x] = pixel == IPSM_CLEAR_PIXEL ? IPSM_WHITE_PIXEL : pixel;
        }
    }
    if (own->pixels)
        ipsm_map_boundaries(view, frame, 1, draw_line, own);
}

static int draw_scale(const canvas *own, const ipsm_frame *frame, int top, int width)
{
    ipsm_scale_bar bar = ipsm_frame_scale(frame, 80 * own->dot);
    fill(own, MARGIN * own->dot, (top + 9) * own->dot, (int)lround(bar.length), 4 * own->dot,
         IPSM_BLACK_PIXEL);
    int right = MARGIN + width - IPSM_LETTER_WIDTH;
    for (int row = 0; row < 16; row++)
        fill_dots(own, right - 12 - row / 3, top + 1 + row, 1 + row / 3 * 2, 1, IPSM_BLACK_PIXEL);
    write_text(own, right, top, width, "N", false);
    return write_text(own, MARGIN + (int)bar.length / own->dot + 10, top, width,
                      CPLSPrintf("%.10g %s", bar.distance, bar.unit), false);
}

static int draw_ramp(const canvas *own, const ipsm_map_view *view, int top)
{
    bool under = false, over = false;
    for (size_t i = 0, count = tile_cells(tile_whole(view->shape)); own->pixels && i < count; i++) {
        under = under || view->cells[i] < view->low;
        over = over || view->cells[i] > view->high;
    }
    for (int x = 0; x < RAMP_LENGTH; x++)
        fill_dots(own, MARGIN + x, top, 1, SWATCH,
                  ipsm_png_colour(view, ipsm_map_value(view, x / (RAMP_LENGTH - 1.0))));
    double range = view->high - view->low;
    for (int i = 0; i <= 4; i++) {
        double value = ipsm_map_value(view, i / 4.0),
               step = (view->logarithmic ? fmin(range, value) : range) / 20;
        const char *label = range > 0 && step > 1e-8 && fabs(value) < 1e8
                                ? CPLSPrintf("%.*f", ipsm_tick_decimals(step), value)
                                : CPLSPrintf("%.3g", value);
        label = CPLSPrintf("%s%s", i == 0 && under ? "≤" : i == 4 && over ? "≥" : "", label);
        int x = MARGIN + i * (RAMP_LENGTH - 1) / 4;
        fill_dots(own, x, top + SWATCH, 1, 4, IPSM_BLACK_PIXEL);
        write_text(own, x - (i == 0 ? 0 : text_width(label) / (i == 4 ? 1 : 2)), top + LINE,
                   RAMP_LENGTH, label, false);
    }
    return top + 2 * LINE;
}

static int draw_keys(const canvas *own, const ipsm_map_view *view, const ipsm_map_key *keys,
                     size_t count, int top, int width)
{
    size_t common = ipsm_map_common_keys(keys, count);
    int longest = 0, bottom = top;
    for (size_t i = 0; i < common; i++)
        longest = TILE_MAX(longest, text_width(keys[i].of->label));
    int room = TILE_MIN(longest, LONGEST_LABEL * IPSM_LETTER_WIDTH) + text_width(" (99.9%) ");
    int column_width = SWATCH + 8 + room + 12, columns = TILE_MAX(width / column_width, 1);
    for (int i = 0; i < (int)common; i++) {
        int left = MARGIN + i % columns * column_width;
        top = i % columns == 0 ? bottom : top;
        fill_dots(own, left, top, SWATCH, SWATCH,
                  ipsm_png_colour(view, (double)(keys[i].of - view->classes)));
        const char *share =
            keys[i].share < 0.0005 ? "<0.1" : CPLSPrintf("%.1f", 100 * keys[i].share);
        int below = write_text(own, left + SWATCH + 8, top, room,
                               CPLSPrintf("%.400s (%s%%)", keys[i].of->label, share), false);
        bottom = TILE_MAX(bottom, below);
    }
    if (common < count)
        return write_text(own, MARGIN, bottom, width,
                          CPLSPrintf("and %d rare classes", (int)(count - common)), false);
    return bottom;
}

GByte *ipsm_picture(const ipsm_map_view *view, const char *title, const char *caption,
                    const char *author, size_t *size)
{
    // Small grids are enlarged by a whole factor, so that square cells stay alike.
    int longer = TILE_MAX(view->shape.width, view->shape.height);
    longer *= (SMALLEST_MAP + longer - 1) / longer;
    ipsm_frame frame = ipsm_map_frame(view, longer, longer);
    canvas own = {.dot = (longer + PIXELS_PER_DOT / 2) / PIXELS_PER_DOT};
    own.map.width = TILE_MAX((int)lround(frame.width), 1);
    own.map.height = TILE_MAX((int)lround(frame.height), 1);
    int width = TILE_MAX(own.map.width / own.dot + 1, NARROWEST);
    own.shape.width = (width + 2 * MARGIN) * own.dot;
    own.map.column = (own.shape.width - own.map.width) / 2;

    tile_arena arena = {0};
    size_t count;
    const ipsm_map_key *keys = ipsm_map_keys(view, &count, &arena);
    // The first round only finds the height.
    for (int round = 0; round < 2 && !arena.failed; round++) {
        fill(&own, 0, 0, own.shape.width, own.shape.height, IPSM_WHITE_PIXEL);
        int top = title ? write_text(&own, MARGIN, MARGIN, width, title, true) : MARGIN;
        own.map.row = (write_text(&own, MARGIN, top, width, caption, !title) + 8) * own.dot;
        draw_map(&own, view, &frame);
        top = draw_scale(&own, &frame, (own.map.row + own.map.height) / own.dot + 12, width) + 8;
        if (view->classes)
            top = draw_keys(&own, view, keys, count, top, width);
        else if (view->low <= view->high)
            top = draw_ramp(&own, view, top);
        top = author ? write_text(&own, MARGIN, top + 8, width, author, false) : top;
        own.shape.height = (top + MARGIN) * own.dot;
        own.pixels =
            own.pixels ? own.pixels : TILE_NEW(&arena, GByte, tile_cells(tile_whole(own.shape)));
    }
    GByte *file = arena.failed ? NULL : ipsm_png_encode(view, own.pixels, own.shape, size);
    tile_arena_clear(&arena);
    return file;
}
