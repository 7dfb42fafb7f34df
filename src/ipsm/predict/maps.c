// Builds the graph from covariates to maps.
#include "ipsm/predict/maps.h"

#include "ipsm/similarity/model.h"

#include <math.h>

const ipsm_option_group ipsm_method_options = {
    "Method", (const ipsm_option[]){
                  {"min-similarity", IPSM_NUMBER, "T",
                   "leave out samples that are less similar (default: 0)", 0, 1},
                  {"max-uncertainty", IPSM_NUMBER, "U",
                   "blank the prediction where uncertainty is higher", 0, 1},
                  {0},
              }};

const ipsm_option_group ipsm_map_options = {
    "Maps", (const ipsm_option[]){
                {"kernel", IPSM_CHOICE, "NAME", "the fast kernel or one of the paper's baselines",
                 .choices = (const char *const[]){"tuned", "paper", "naive", NULL}},
                {0},
            }};

tile_status ipsm_maps_list(ipsm_maps *maps, ipsm_survey *survey)
{
    const ipsm_samples *samples = &survey->samples;
    *maps = (ipsm_maps){.items = TILE_NEW(&survey->arena, ipsm_map, 2 * samples->target_count)};
    if (!maps->items)
        return tile_no_memory(&survey->job->error);
    for (const ipsm_target *target = samples->targets;
         target < samples->targets + samples->target_count; target++) {
        maps->items[maps->count++] =
            (ipsm_map){target, "", target->categories ? IPSM_CLASSES : IPSM_IN_UNITS, NULL};
        maps->items[maps->count++] = (ipsm_map){target, "_uncertainty", IPSM_OTHER, NULL};
    }
    return TILE_OK;
}

tile_status ipsm_maps_build(ipsm_maps *maps, ipsm_survey *survey)
{
    ma_graph *graph = &survey->engine->graph;
    ipsm_model *model = TILE_NEW(&survey->arena, ipsm_model, 1);
    if (!model)
        return tile_no_memory(&survey->job->error);
    TILE_TRY(ipsm_model_build(model, survey, &survey->samples));
    ma_node *call = ipsm_model_apply(model);
    double ceiling = ipsm_job_number(survey->job, "max-uncertainty", 1);
    ipsm_map *map = maps->items;
    for (int t = 0; t < model->target_count; t++, map += 2) {
        ma_node *prediction = ma_result(graph, call, t);
        ma_node *uncertainty =
            ma_result(graph, call, model->target_count + (int)model->targets[t].pattern);
        if (ceiling < 1) {
            ma_node *doubtful =
                ma_local(graph, MA_GREATER, uncertainty, ma_constant(graph, ceiling), NULL);
            prediction = ma_local(graph, MA_WHERE, doubtful, ma_constant(graph, NAN), prediction);
        }
        map[0].target = map[1].target = &survey->samples.targets[t];
        map[0].node = prediction;
        map[1].node = uncertainty;
    }
    return TILE_OK;
}

void ipsm_maps_close(ipsm_maps *maps)
{
    json_decref(maps->model);
    maps->model = NULL;
}
