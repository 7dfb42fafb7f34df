// Gives cells their place in a palette, and has GDAL write the PNG.
#include "ipsm/report/drawing/png.h"

#include <cpl_vsi.h>
#include <math.h>

enum {
    FIRST_COLOUR = IPSM_BLACK_PIXEL + 1,
    SHADES = 64,
    CLASS_COLOURS = 256 - FIRST_COLOUR
};

GByte ipsm_png_colour(const ipsm_map_view *view, double value)
{
    if (view->classes)
        return (GByte)(FIRST_COLOUR + (size_t)value % CLASS_COLOURS);
    return (GByte)(FIRST_COLOUR + 0.5 + ipsm_map_share(view, value) * (SHADES - 1));
}

GByte ipsm_png_cell(const ipsm_map_view *view, int column, int row)
{
    const double *t = view->grid->transform;
    size_t cell =
        (size_t)(t[5] < 0 ? row : view->shape.height - 1 - row) * (size_t)view->shape.width +
        (size_t)(t[1] > 0 ? column : view->shape.width - 1 - column);
    if (view->cells && !isnan(view->cells[cell]))
        return ipsm_png_colour(view, view->cells[cell]);
    return view->area && !isnan(view->area[cell]) ? IPSM_BLANK_PIXEL : IPSM_CLEAR_PIXEL;
}

static void set_palette(GDALRasterBandH band, const ipsm_map_view *view)
{
    const unsigned first[FIRST_COLOUR] = {0, view->cells ? IPSM_GREY : IPSM_PALE_GREY, 0xFFFFFF,
                                          0x22201C};
    size_t count = view->classes ? TILE_MIN(view->class_count, CLASS_COLOURS) : SHADES;
    GDALColorTableH palette = GDALCreateColorTable(GPI_RGB);
    for (size_t i = 0; i < FIRST_COLOUR + count; i++) {
        unsigned colour =
            i < FIRST_COLOUR ? first[i]
            : view->classes
                ? view->classes[i - FIRST_COLOUR].colour
                : ipsm_ramp_colour(view->ramp, (double)(i - FIRST_COLOUR) / (SHADES - 1));
        GDALSetColorEntry(palette, (int)i,
                          &(GDALColorEntry){(short)(colour >> 16), (short)(colour >> 8 & 255),
                                            (short)(colour & 255),
                                            i == IPSM_CLEAR_PIXEL ? 0 : 255});
    }
    GDALSetRasterColorTable(band, palette);
    GDALDestroyColorTable(palette);
}

GByte *ipsm_png_encode(const ipsm_map_view *view, GByte *pixels, tile_shape shape, size_t *size)
{
    int width = shape.width, height = shape.height;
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
    vsi_l_offset length = 0;
    GByte *file = VSIGetMemFileBuffer(path, &length, TRUE);
    *size = (size_t)length;
    return file;
}
