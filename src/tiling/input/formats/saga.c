// Reads what GDAL leaves out of a SAGA grid's header.
#include "tiling/input/parts.h"

#include <cpl_conv.h>
#include <cpl_string.h>

static void take_entry(tile_layer *layer, const char *key, char **values)
{
    double number = CPLAtofM(values[0]);
    if (EQUAL(key, "Z_FACTOR") && number != 0)
        layer->scale = number;
    if (EQUAL(key, "Z_OFFSET"))
        layer->offset = number;
    if (EQUAL(key, "DATAFORMAT"))
        layer->signed_bytes = EQUAL(values[0], "BYTE");
    if (EQUAL(key, "NODATA_VALUE") && values[1] && CPLAtofM(values[1]) > number) {
        layer->nodata = number;
        layer->nodata_span = CPLAtofM(values[1]) - number;
    }
}

void tile_describe_saga(tile_layer *layer, GDALDatasetH dataset)
{
    char **files = GDALGetFileList(dataset), **lines = NULL;
    for (char **file = files; file && *file && !lines; file++)
        if (EQUAL(CPLGetExtension(*file), "sgrd"))
            lines = CSLLoad(*file);
    for (char **line = lines; line && *line; line++) {
        char **words = CSLTokenizeString2(*line, "=; \t", 0);
        if (CSLCount(words) > 1)
            take_entry(layer, words[0], words + 1);
        CSLDestroy(words);
    }
    CSLDestroy(lines);
    CSLDestroy(files);
}
