// Draws a map as SVG around a PNG with a palette.
#include "ipsm/report/drawing/map.h"
#include "tiling/crs.h"

#include <cpl_string.h>
#include <gdal.h>
#include <math.h>
#include <stdlib.h>

enum {
    WIDTH = 340,
    LEFT = 16,
    TALLEST = 400,
    BELOW = 42, // for coordinates and the scale bar
    BINS = 48,
    MOST_KEYS = 40,
    STRETCH_SAMPLE = 4000
};

// The palette.
enum {
    CLEAR,
    BLANK,
    FIRST_COLOUR,
    SHADES = 64,
    CLASS_COLOURS = 252
};

static const double METRES_PER_DEGREE = 111195;

typedef struct {
    double west, east, south, north;
    double metres; // in a unit of x; NaN if unknown
    double left, width, height;
} frame;

static int compare_floats(const void *a, const void *b)
{
    float first = *(const float *)a, second = *(const float *)b;
    return (first > second) - (first < second);
}

void ipsm_map_stretch(ipsm_map_view *view, const float *values, size_t count)
{
    float some[STRETCH_SAMPLE];
    size_t valid = 0, taken = 0;
    for (size_t i = 0; i < count; i++)
        valid += isfinite(values[i]) != 0;
    for (size_t i = 0, skip = 0; i < count; i++)
        if (isfinite(values[i]) && skip-- == 0) {
            some[taken++] = values[i];
            skip = valid / STRETCH_SAMPLE;
        }
    if (taken == 0)
        return;
    qsort(some, taken, sizeof *some, compare_floats);
    size_t cut = some[taken / 50] < some[taken - 1 - taken / 50] ? taken / 50 : 0;
    view->low = fmin(view->low, some[cut]);
    view->high = fmax(view->high, some[taken - 1 - cut]);
}

static double ramp_share(const ipsm_map_view *view, double value)
{
    if (!(view->high > view->low))
        return 0.5;
    if (value <= view->low || value >= view->high)
        return value >= view->high;
    return view->logarithmic ? log(value / view->low) / log(view->high / view->low)
                             : (value - view->low) / (view->high - view->low);
}

static frame points_extent(const ipsm_map_view *view)
{
    frame box = {INFINITY, -INFINITY, INFINITY, -INFINITY};
    for (const ipsm_point *at = view->points; at < view->points + view->point_count; at++)
        box = (frame){fmin(box.west, at->x), fmax(box.east, at->x), fmin(box.south, at->y),
                      fmax(box.north, at->y)};
    double longer = fmax(box.east - box.west, box.north - box.south);
    double margin = fmax(0.04 * longer, fabs(view->grid->transform[1]));
    // A transect still needs room beside it.
    double across = fmax(margin, (longer / 2 - (box.east - box.west)) / 2);
    double along = fmax(margin, (longer / 4 - (box.north - box.south)) / 2);
    return (frame){box.west - across, box.east + across, box.south - along, box.north + along};
}

static frame lay_out(const ipsm_map_view *view)
{
    const tile_grid *grid = view->grid;
    const double *t = grid->transform;
    double x = t[0] + t[1] * grid->width, y = t[3] + t[5] * grid->height;
    frame box = view->cells || view->point_count == 0
                    ? (frame){fmin(t[0], x), fmax(t[0], x), fmin(t[3], y), fmax(t[3], y)}
                    : points_extent(view);
    OGRSpatialReferenceH crs = tile_crs_new(grid->crs);
    bool degrees = crs && OSRIsGeographic(crs);
    double squeeze = degrees ? fmax(cos((box.south + box.north) * M_PI / 360), 0.01) : 1;
    box.metres = degrees ? squeeze * METRES_PER_DEGREE : crs ? OSRGetLinearUnits(crs, NULL) : NAN;
    tile_crs_free(crs);
    double aspect = (box.north - box.south) / ((box.east - box.west) * squeeze);
    box.width = fmin(WIDTH - LEFT - 1, TALLEST / aspect);
    box.height = box.width * aspect;
    box.left = LEFT + (WIDTH - LEFT - 1 - box.width) / 2;
    return box;
}

static double across(const frame *box, double x)
{
    return box->left + box->width * (x - box->west) / (box->east - box->west);
}

static double down(const frame *box, double y)
{
    return box->height * (box->north - y) / (box->north - box->south);
}

static GByte pixel(const ipsm_map_view *view, size_t cell)
{
    float value = view->cells[cell];
    if (isnan(value))
        return view->area && !isnan(view->area[cell]) ? BLANK : CLEAR;
    if (view->labels)
        return (GByte)(FIRST_COLOUR + (size_t)value % CLASS_COLOURS);
    return (GByte)(FIRST_COLOUR + 0.5 + ramp_share(view, value) * (SHADES - 1));
}

static void set_palette(GDALRasterBandH band, const ipsm_map_view *view)
{
    GDALColorTableH palette = GDALCreateColorTable(GPI_RGB);
    for (int i = 0; i < FIRST_COLOUR + (view->labels ? CLASS_COLOURS : SHADES); i++) {
        unsigned colour = i < FIRST_COLOUR ? IPSM_GREY
                          : view->labels
                              ? ipsm_class_colour((size_t)i - FIRST_COLOUR)
                              : ipsm_ramp_colour(view->ramp, (i - FIRST_COLOUR) / (SHADES - 1.0));
        GDALSetColorEntry(palette, i,
                          &(GDALColorEntry){(short)(colour >> 16), (short)(colour >> 8 & 255),
                                            (short)(colour & 255), i == CLEAR ? 0 : 255});
    }
    GDALSetRasterColorTable(band, palette);
    GDALDestroyColorTable(palette);
}

// The PNG in base 64, for CPLFree; NULL without memory.
static char *encode(const ipsm_map_view *view, GByte *pixels)
{
    int width = view->shape.width, height = view->shape.height;
    GDALDatasetH image = GDALCreate(GDALGetDriverByName("MEM"), "", width, height, 1, GDT_Byte, 0);
    if (!image)
        return NULL;
    GDALRasterBandH band = GDALGetRasterBand(image, 1);
    set_palette(band, view);
    char path[64];
    snprintf(path, sizeof path, "/vsimem/ipsm-%p.png", (void *)pixels);
    if (GDALRasterIO(band, GF_Write, 0, 0, width, height, pixels, width, height, GDT_Byte, 0, 0) ==
        CE_None)
        GDALClose(GDALCreateCopy(GDALGetDriverByName("PNG"), path, image, FALSE,
                                 (char *[]){"ZLEVEL=2", NULL}, NULL, NULL));
    GDALClose(image);
    vsi_l_offset size;
    GByte *file = VSIGetMemFileBuffer(path, &size, TRUE);
    char *text = file ? CPLBase64Encode((int)size, file) : NULL;
    VSIFree(file);
    return text;
}

// Returns whether any cell is grey.
static bool draw_cells(ipsm_page *page, const ipsm_map_view *view, const frame *box)
{
    size_t width = (size_t)view->shape.width, height = (size_t)view->shape.height;
    GByte *pixels = TILE_NEW(&page->arena, GByte, width * height);
    if (!pixels)
        return false;
    const double *t = view->grid->transform;
    for (size_t row = 0; row < height; row++)
        for (size_t column = 0; column < width; column++)
            pixels[row * width + column] =
                pixel(view, (t[5] < 0 ? row : height - 1 - row) * width +
                                (t[1] > 0 ? column : width - 1 - column));
    char *text = encode(view, pixels);
    if (text)
        ipsm_page_put(page,
                      "<image x=\"%.1f\" width=\"%.1f\" height=\"%.1f\" %s"
                      "preserveAspectRatio=\"none\" href=\"data:image/png;base64,%s\"/>\n",
                      box->left, box->width, box->height,
                      (double)width > box->width ? "style=\"image-rendering:auto\" " : "", text);
    else
        page->arena.failed = true;
    CPLFree(text);
    return memchr(pixels, BLANK, width * height) != NULL;
}

static void draw_points(ipsm_page *page, const ipsm_map_view *view, const frame *box)
{
    // However many they are, they leave most of the cells to be seen.
    double room = sqrt(box->width * box->height / (double)view->point_count);
    double radius = view->cells ? fmin(0.11 * room, 3) : fmin(0.3 * room, 4);
    ipsm_page_put(page, "<g stroke=\"%s\" stroke-width=\"%.2f\">\n",
                  view->cells && !isnan(view->points->value) ? "#fff" : "#555",
                  fmin(radius / 4, view->cells ? 0.8 : 0.5));
    for (const ipsm_point *at = view->points; at < view->points + view->point_count; at++) {
        bool plain = isnan(at->value);
        unsigned colour = plain ? (view->cells ? 0xFFFFFF : IPSM_GREY)
                          : view->labels
                              ? ipsm_class_colour((size_t)at->value)
                              : ipsm_ramp_colour(view->ramp, ramp_share(view, at->value));
        ipsm_page_put(page, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.2g\" fill=\"#%06x\"/>\n",
                      across(box, at->x), down(box, at->y),
                      plain && view->cells ? 0.6 * radius : radius, colour);
    }
    ipsm_page_put(page, "</g>\n");
}

static void draw_coordinates(ipsm_page *page, const frame *box)
{
    enum {
        LABEL = 70,
        MOST_LABELS = TALLEST / LABEL + 1
    };
    ipsm_page_put(page,
                  "<rect x=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"none\" "
                  "stroke=\"#b9b2a4\"/>\n<g font-size=\"9\" text-anchor=\"middle\">\n",
                  box->left, box->width, box->height);
    double x_step = ipsm_round_step((box->east - box->west) * LABEL / box->width);
    double y_step = ipsm_round_step((box->north - box->south) * LABEL / box->height);
    for (int i = 0; i < MOST_LABELS; i++) {
        double x = (ceil(box->west / x_step) + i) * x_step;
        double y = (ceil(box->south / y_step) + i) * y_step;
        if (x <= box->east && fabs(across(box, x) - WIDTH / 2.0) < WIDTH / 2.0 - 22)
            ipsm_page_put(page,
                          "<path d=\"M%.1f %.1fv3\" stroke=\"#8a8478\"/>"
                          "<text x=\"%.1f\" y=\"%.1f\">%s</text>\n",
                          across(box, x), box->height, across(box, x), box->height + 12,
                          ipsm_tick_label(page, x, x_step));
        if (down(box, y) > 22 && down(box, y) <= box->height)
            ipsm_page_put(page,
                          "<path d=\"M%.1f %.1fh-3\" stroke=\"#8a8478\"/>"
                          "<text transform=\"translate(%.1f %.1f) rotate(-90)\">%s</text>\n",
                          box->left, down(box, y), box->left - 6, down(box, y),
                          ipsm_tick_label(page, y, y_step));
    }
    ipsm_page_put(page, "</g>\n");
}

static void draw_scale(ipsm_page *page, const frame *box)
{
    double span = (box->east - box->west) * (isnan(box->metres) ? 1 : box->metres);
    double length = ipsm_round_step(span * 45 / box->width), bar = box->width * length / span;
    bool far = !isnan(box->metres) && length >= 1000;
    ipsm_page_put(page,
                  "<path d=\"M%d %.1fv4h%.1fv-4\" fill=\"none\" stroke=\"#22201c\"/>"
                  "<text x=\"%.1f\" y=\"%.1f\">%s %s</text>\n"
                  "<path d=\"M%d %.1fl4 12-4-3-4 3z\" fill=\"#4a463f\"/>"
                  "<text x=\"%d\" y=\"%.1f\">N</text>\n",
                  LEFT, box->height + 25, bar, LEFT + bar + 6, box->height + 30,
                  ipsm_page_number(page, far ? length / 1000 : length),
                  isnan(box->metres) ? "map units"
                  : far              ? "km"
                                     : "m",
                  WIDTH - 17, box->height + 19, WIDTH - 10, box->height + 30);
}

static size_t value_count(const ipsm_map_view *view)
{
    return view->cells ? tile_cells(tile_whole(view->shape)) : view->point_count;
}

static double value_at(const ipsm_map_view *view, size_t index)
{
    return view->cells ? view->cells[index] : view->points[index].value;
}

// The ramp, below a histogram of what the map shows.
static void draw_ramp(ipsm_page *page, const ipsm_map_view *view)
{
    double counts[BINS] = {0}, most = 1, step = (WIDTH - LEFT) / (double)BINS;
    bool under = false, over = false;
    for (size_t i = 0, count = value_count(view); i < count; i++) {
        double value = value_at(view, i);
        if (!isnan(value))
            counts[(int)(ramp_share(view, value) * (BINS - 1e-6))]++;
        under = under || value < view->low;
        over = over || value > view->high;
    }
    for (size_t i = 0; i < view->point_count; i++) {
        under = under || view->points[i].value < view->low;
        over = over || view->points[i].value > view->high;
    }
    for (int i = 0; i < BINS; i++)
        most = fmax(most, counts[i]);
    ipsm_page_put(page, "<svg viewBox=\"0 0 %d 46\"><g shape-rendering=\"crispEdges\">\n", WIDTH);
    for (int i = 0; i < BINS; i++)
        ipsm_page_put(page,
                      "<path d=\"M%.2f 19v-%.1fh%.2fV19\" fill=\"#d9d3c7\"/>"
                      "<path d=\"M%.2f 20h%.2fv11h-%.2f\" fill=\"#%06x\"/>\n",
                      LEFT + i * step, 18 * counts[i] / most, step, LEFT + i * step, step, step,
                      ipsm_ramp_colour(view->ramp, (i + 0.5) / BINS));
    double range = view->high - view->low;
    double middle = view->logarithmic ? sqrt(view->low * view->high) : view->low + range / 2;
    double values[] = {view->low, middle, view->high};
    const char *anchors[] = {"start", "middle", "end"};
    const char *signs[] = {under ? "≤ " : "", "", over ? "≥ " : ""};
    for (int i = 0; i < 3; i++)
        if (range > 0 || i == 1)
            ipsm_page_put(
                page, "<text x=\"%d\" y=\"44\" text-anchor=\"%s\">%s%s%s</text>\n",
                LEFT + i * (WIDTH - LEFT) / 2, anchors[i], signs[i],
                range > 0
                    ? ipsm_tick_label(page, values[i],
                                      view->logarithmic ? fmin(range, values[i]) / 20 : range / 20)
                    : ipsm_page_number(page, values[i]),
                i == 1 && view->logarithmic ? " (log scale)" : "");
    ipsm_page_put(page, "</g></svg>\n");
}

static void list_classes(ipsm_page *page, const ipsm_map_view *view)
{
    size_t count = json_array_size(view->labels);
    for (size_t i = 0; i < count && i < MOST_KEYS; i++)
        ipsm_chart_key(page, ipsm_class_colour(i),
                       json_string_value(json_array_get(view->labels, i)));
    if (count > MOST_KEYS)
        ipsm_page_put(page, "<span>and %zu more</span>\n", count - MOST_KEYS);
}

void ipsm_page_map(ipsm_page *page, const ipsm_map_view *view)
{
    frame box = lay_out(view);
    ipsm_page_put(page, "<svg viewBox=\"0 -1 %d %.0f\" role=\"img\" aria-label=\"Map\">\n", WIDTH,
                  box.height + BELOW - 4);
    bool blanks = view->cells && draw_cells(page, view, &box);
    for (size_t i = 0; !view->cells && i < view->point_count; i++)
        blanks = blanks || isnan(view->points[i].value);
    if (view->point_count > 0)
        draw_points(page, view, &box);
    draw_coordinates(page, &box);
    draw_scale(page, &box);
    ipsm_page_put(page, "</svg>\n");
    if (!view->labels && view->low <= view->high)
        draw_ramp(page, view);
    ipsm_page_put(page, "<div class=\"keys\">\n");
    list_classes(page, view);
    if (blanks)
        ipsm_chart_key(page, IPSM_GREY, "no prediction");
    ipsm_page_put(page, "</div>\n");
}
