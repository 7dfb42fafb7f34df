// Lists the maps that a job asks for, and builds the graph from covariates to them.
#include "ipsm/predict/maps.h"

#include <cpl_port.h>
#include <math.h>
#include <string.h>

enum {
    LONGEST_LABEL = 64
};

static const double FAST_STEPS_PER_SECOND = 2.5e10; // each of a cell, a sample and a layer

const ipsm_option_group ipsm_method_options = {
    "Method", (const ipsm_option[]){
                  {"tune", IPSM_FLAG, NULL, "tune the method to the samples first"},
                  {"model", IPSM_PATH, "FILE.json", "use a model from `ipsm tune`"},
                  {"interval", IPSM_NUMBER, "LEVEL",
                   "add calibrated prediction intervals, as with 0.9", 0.01, 0.9999},
                  IPSM_TRANSFORM_OPTION,
                  {"min-similarity", IPSM_NUMBER, "T",
                   "leave out samples that are less similar (default: 0)", 0, 1},
                  {"max-uncertainty", IPSM_NUMBER, "U",
                   "blank the prediction where uncertainty is higher", 0, 1},
                  {0},
              }};

const ipsm_option_group ipsm_map_options = {
    "Maps",
    (const ipsm_option[]){
        {"probabilities", IPSM_FLAG, NULL, "map the probability of each class"},
        {"diagnostics", IPSM_FLAG, NULL,
         "map the most similar sample, the limiting covariate and the effective samples"},
        {"fill-gaps", IPSM_FLAG, NULL, "predict cells that lack some covariates from the rest"},
        {"kernel", IPSM_CHOICE, "NAME", "the fast kernel or one of the paper's baselines",
         .choices = (const char *const[]){"tuned", "paper", "naive", NULL}},
        {0},
    }};

static ipsm_map *add(ipsm_maps *maps, const ipsm_survey *survey, int source, size_t result,
                     const char *suffix, ipsm_map_kind kind)
{
    maps->items[maps->count] = (ipsm_map){.target = &survey->samples.targets[source],
                                          .suffix = suffix,
                                          .kind = kind,
                                          .source = source,
                                          .result = result};
    return &maps->items[maps->count++];
}

// On any file system, so they must differ in more than their case.
static bool labels_suit_files(const ipsm_target *target)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";
    for (size_t c = 0; c < target->category_count; c++) {
        const char *label = target->categories[c].name;
        if (label[strspn(label, plain)] || strlen(label) > LONGEST_LABEL)
            return false;
        for (size_t other = 0; other < c; other++)
            if (EQUAL(label, target->categories[other].name))
                return false;
    }
    return true;
}

static void add_probabilities(ipsm_maps *maps, ipsm_survey *survey, int source)
{
    const ipsm_target *target = &survey->samples.targets[source];
    bool labelled = labels_suit_files(target);
    for (size_t c = 0; c < target->category_count; c++) {
        const tile_category *category = &target->categories[c];
        add(maps, survey, source, IPSM_PROBABILITY + c,
            labelled ? tile_arena_format(&survey->arena, "_probability_%s", category->name)
                     : tile_arena_format(&survey->arena, "_probability_%.0f", category->code),
            IPSM_OTHER);
    }
}

static void add_diagnostics(ipsm_maps *maps, ipsm_survey *survey, int source)
{
    ipsm_target *namesake = TILE_NEW(&survey->arena, ipsm_target, 1);
    tile_category *layers = TILE_NEW(&survey->arena, tile_category, survey->count);
    if (!namesake || !layers)
        return;
    for (int k = 0; k < survey->count; k++)
        layers[k] = (tile_category){survey->covariates[k].name, k + 1};
    *namesake = survey->samples.targets[source];
    namesake->categories = layers;
    namesake->category_count = (size_t)survey->count;
    add(maps, survey, source, IPSM_NEAREST, "_nearest", IPSM_OTHER);
    add(maps, survey, source, IPSM_LIMITING, "_limiting", IPSM_CLASSES)->target = namesake;
    add(maps, survey, source, IPSM_EFFECTIVE, "_effective", IPSM_OTHER);
}

tile_status ipsm_maps_list(ipsm_maps *maps, ipsm_survey *survey)
{
    const ipsm_samples *samples = &survey->samples;
    ipsm_job *job = survey->job;
    TILE_TRY(ipsm_fit_check_options(job));
    size_t room = 0;
    for (int t = 0; t < samples->target_count; t++)
        room += IPSM_PROBABILITY + samples->targets[t].category_count;
    *maps = (ipsm_maps){.items = TILE_NEW(&survey->arena, ipsm_map, room)};
    for (int t = 0; maps->items && t < samples->target_count; t++) {
        add(maps, survey, t, IPSM_PREDICTION, "",
            samples->targets[t].categories ? IPSM_CLASSES : IPSM_IN_UNITS);
        add(maps, survey, t, IPSM_UNCERTAINTY, "_uncertainty", IPSM_OTHER);
        if (ipsm_job_find(job, "interval")) {
            add(maps, survey, t, IPSM_LOWER, "_lower", IPSM_IN_UNITS);
            add(maps, survey, t, IPSM_UPPER, "_upper", IPSM_IN_UNITS);
            add(maps, survey, t, IPSM_SD, "_sd", IPSM_IN_UNITS);
        }
        if (samples->targets[t].categories && ipsm_job_flag(job, "probabilities"))
            add_probabilities(maps, survey, t);
        if (ipsm_job_flag(job, "diagnostics"))
            add_diagnostics(maps, survey, t);
    }
    return survey->arena.failed ? tile_no_memory(&job->error) : TILE_OK;
}

// The guess is low, since starting a GPU in vain costs more than starting it late: half of the grid
// is mapped, a categorical layer leaves an eighth of the pairs, and the cores are fast.
void ipsm_maps_foresee(const ipsm_survey *survey)
{
    double grid = (double)tile_cells(tile_whole(tile_grid_shape(&survey->engine->stack.grid)));
    double pairs =
        (survey->measured ? (double)survey->cells : grid / 2) * (double)survey->samples.count;
    bool tuned = ipsm_job_flag(survey->job, "tune") || ipsm_job_find(survey->job, "model");
    for (int k = 0; k < survey->count && !tuned; k++)
        pairs /= survey->covariates[k].categorical ? 8 : 1;
    ma_engine_foresee(survey->engine, pairs * (survey->count + 5) / FAST_STEPS_PER_SECOND);
}

static void apply_plain(ipsm_maps *maps, ma_graph *graph)
{
    const ipsm_model *model = &maps->fit->plain;
    ma_node *call = ipsm_model_apply(model);
    for (ipsm_map *map = maps->items; map < maps->items + maps->count; map++)
        map->node = ma_result(graph, call,
                              map->result == IPSM_PREDICTION
                                  ? map->source
                                  : model->target_count + (int)model->targets[map->source].pattern);
}

// Makes the maps from `first` on that belong to its target, and those of the later targets that
// can share its weighing. The maps of a target follow each other.
static bool apply_panel(ipsm_maps *maps, ipsm_survey *survey, ipsm_map *first)
{
    const ipsm_evidence *evidence = maps->fit->evidence;
    const ipsm_map *end = maps->items + maps->count;
    size_t count = 1;
    while (first + count < end && first[count].source == first->source)
        count++;
    size_t *results = TILE_NEW(&survey->arena, size_t, count);
    if (!results)
        return false;
    for (size_t i = 0; i < count; i++)
        results[i] = first[i].result;
    ipsm_panel panel = {{&evidence[first->source]}, 1, results, count};
    ipsm_map *firsts[IPSM_MOST_SHARING] = {first};
    for (ipsm_map *map = first + count; map < end && panel.count < IPSM_MOST_SHARING; map++)
        if (map->result == IPSM_PREDICTION && !map->node &&
            ipsm_evidence_can_share(panel.members[0], &evidence[map->source])) {
            firsts[panel.count] = map;
            panel.members[panel.count++] = &evidence[map->source];
        }
    size_t members = panel.count;
    if (!ipsm_panel_lay_out(&panel, &survey->arena))
        return false;
    ma_node *call = ipsm_panel_apply(&panel);
    for (size_t m = 0; m < members; m++)
        for (size_t i = 0; i < count; i++)
            firsts[m][i].node = ma_result(&survey->engine->graph, call, (int)(m * count + i));
    return true;
}

static bool apply_evidence(ipsm_maps *maps, ipsm_survey *survey)
{
    for (ipsm_map *map = maps->items; map < maps->items + maps->count; map++)
        if (!map->node && !apply_panel(maps, survey, map))
            return false;
    return true;
}

// The uncertainty and the diagnostics stay, since they say why a cell is blank.
static void blank_doubtful(ipsm_maps *maps, ma_graph *graph, double ceiling)
{
    ma_node *doubtful = NULL;
    for (ipsm_map *map = maps->items; map < maps->items + maps->count; map++) {
        if (map->result == IPSM_PREDICTION)
            doubtful = ma_local(graph, MA_GREATER, map[1].node, ma_constant(graph, ceiling), NULL);
        if (map->result == IPSM_PREDICTION || map->kind == IPSM_IN_UNITS ||
            map->result >= IPSM_PROBABILITY)
            map->node = ma_local(graph, MA_WHERE, doubtful, ma_constant(graph, NAN), map->node);
    }
}

static tile_status describe(ipsm_maps *maps, ipsm_survey *survey)
{
    if (survey->job->explain || !(maps->model = ipsm_fit_describe(maps->fit)))
        return TILE_OK;
    size_t count = (size_t)survey->samples.target_count * survey->samples.count;
    ipsm_estimate *left_out = TILE_NEW(&survey->arena, ipsm_estimate, count);
    maps->left_out = left_out;
    return left_out ? ipsm_fit_leave_out(maps->fit, left_out) : tile_no_memory(&survey->job->error);
}

tile_status ipsm_maps_build(ipsm_maps *maps, ipsm_survey *survey)
{
    ma_graph *graph = &survey->engine->graph;
    TILE_TRY(ipsm_fit_train(&maps->fit, survey, &survey->samples));
    if (!maps->fit->evidence)
        apply_plain(maps, graph);
    else if (!apply_evidence(maps, survey))
        return tile_no_memory(&survey->job->error);
    double ceiling = ipsm_job_number(survey->job, "max-uncertainty", 1);
    if (ceiling < 1)
        blank_doubtful(maps, graph, ceiling);
    // Screening has replaced the targets.
    for (ipsm_map *map = maps->items; map < maps->items + maps->count; map++)
        if (map->result != IPSM_LIMITING)
            map->target = &survey->samples.targets[map->source];
    return describe(maps, survey);
}

void ipsm_maps_close(ipsm_maps *maps)
{
    json_decref(maps->model);
    ipsm_fit_free(maps->fit);
    maps->model = NULL;
    maps->fit = NULL;
}
