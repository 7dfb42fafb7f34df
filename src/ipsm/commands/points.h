// Predictions at points in place of maps, for `predict --at` and `trace`.
#pragma once

#include "ipsm/commands/job.h"

// Starts zeroed.
typedef struct {
    ipsm_inputs inputs; // its `test` samples are the points
    ipsm_table table;
    ipsm_maps maps;     // without nodes: they name the results
    ipsm_sample *sites; // the points that can be predicted
    size_t count;
    double ***values;     // by target, then result, then site
    double **of_formulas; // by map, then site
} ipsm_point_prediction;

// Opens the inputs. The points are the file of --at, or `text` as a table if that is not NULL.
tile_status ipsm_points_open(ipsm_point_prediction *points, const ipsm_job *job,
                             const ipsm_method_settings *method, const char *text);
tile_status ipsm_points_predict(ipsm_point_prediction *points);
// What a map would hold at a site. A class is an index into the categories of the map's target.
double ipsm_points_value(const ipsm_point_prediction *points, const ipsm_map *map, size_t site);
void ipsm_points_close(ipsm_point_prediction *points);
