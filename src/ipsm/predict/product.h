// A product: the maps of one job and their report, in one folder.
#pragma once

#include "ipsm/predict/maps.h"
#include "tiling/output/draft.h"

typedef struct {
    tile_output output;
    tile_writer *writer;
    ma_node *summary;
} ipsm_product_file;

typedef struct {
    ipsm_survey survey;
    ipsm_maps maps;
    ipsm_product_file *files; // by map
    tile_draft report;
} ipsm_product;

// Sets the job's report, once the maps are computed.
tile_status ipsm_product_report(ipsm_product *product);
