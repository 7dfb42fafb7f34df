// Fields of errors as a predictor, on the CPU or on OpenCL. All cells of a patch blend the corners
// of their square alike, which makes the draws one matrix product.
#include "ipsm/methods/kriging/realisations/fields.h"

#include "base/random.h"
#include "ipsm/methods/kriging/learnt.h"

#include <cpl_string.h>
#include <math.h>

extern const char kernel_fields[];

enum {
    MOST_COLUMNS_AT_ONCE = 50, // in the registers of a GPU
    STEPS_BESIDE_PRODUCTS = 30
};

size_t ipsm_patch_square(const ipsm_mesh *mesh, size_t patch, float shares[IPSM_CORNERS])
{
    size_t across = (size_t)mesh->squares[0] * IPSM_PATCHES,
           index[2] = {across ? patch % across : 0, across ? patch / across : 0};
    float part[2] = {0};
    for (int axis = 0; axis < 2 && across; axis++)
        part[axis] = ((float)(index[axis] % IPSM_PATCHES) + 0.5f) / IPSM_PATCHES;
    for (int corner = 0; corner < IPSM_CORNERS; corner++)
        shares[corner] =
            (corner % 2 ? part[0] : 1 - part[0]) * (corner / 2 ? part[1] : 1 - part[1]);
    return index[1] / IPSM_PATCHES * (size_t)mesh->squares[0] + index[0] / IPSM_PATCHES;
}

// Without spans, the cells get their features and no shares of corners.
static void prepare(const ipsm_predictor *predictor, const ipsm_batch *batch)
{
    const ipsm_fields *fields = predictor->state;
    TILE_DISPATCH(ipsm_kriging_prepare)
    (fields->gp,
     &(ipsm_batch){.inputs = batch->inputs, .stride = batch->stride, .count = batch->count});
}

static bool compare(const ipsm_predictor *predictor, const ipsm_batch *batch, tile_buffer *scratch)
{
    return TILE_DISPATCH(ipsm_fields_compare)(predictor->state, batch, scratch);
}

static void locate(const ipsm_predictor *predictor, const float *places, size_t stride,
                   size_t count, float *groups)
{
    const ipsm_fields *fields = predictor->state;
    TILE_DISPATCH(ipsm_kriging_locate)(&fields->patches, places, stride, count, groups);
}

static void describe_program(const ipsm_predictor *predictor, bool gpu,
                             ipsm_device_program *program)
{
    const ipsm_fields *fields = predictor->state;
    const ipsm_gp *gp = fields->gp;
    const ipsm_covariance_model *model = &gp->covariance;
    size_t squares = TILE_MAX((size_t)gp->mesh.squares[0] * (size_t)gp->mesh.squares[1], 1),
           at_once = MOST_COLUMNS_AT_ONCE, column_bytes = fields->columns * sizeof(float);
    while (fields->columns % at_once)
        at_once -= IPSM_DRAWS_AT_ONCE;
    *program = (ipsm_device_program){
        .source = kernel_fields,
        .name = "draw_errors",

        .passes = (int)(fields->columns / at_once),
        .tables = {{gp->entries, gp->entry_starts[squares] * sizeof(ipsm_entry)},
                   {gp->entry_starts, (squares + 1) * sizeof(size_t)},
                   {gp->records, (gp->sites.count + 1) * ipsm_record_size(gp) * sizeof(float)},
                   {fields->dual_weights,
                    ipsm_node_row(&gp->mesh, gp->mesh.node_count) * column_bytes},
                   {fields->constants,
                    (size_t)(IPSM_CLASS_RATES + model->covariates - model->quantities) *
                        sizeof(float)},
                   {fields->waves, fields->wave_count * ipsm_wave_size(gp) * sizeof(float)},
                   {fields->amplitudes, fields->wave_count * column_bytes},
                   {fields->keys, (fields->columns + 2 * fields->wave_count) * sizeof(uint32_t)}},
        .table_count = 8,
        .scalars = {{&fields->noise, sizeof fields->noise}, {&gp->mesh.squares[0], sizeof(int)}},
        .scalar_count = 2};
    ipsm_gp_describe_program(
        gp, gpu,
        CPLSPrintf("-DCOLUMNS=%d -DAT_ONCE=%d -DWAVES=%d -DSTRAIGHT=%d -DPATCHES=%d",
                   (int)fields->columns, (int)at_once, (int)fields->wave_count,
                   (int)fields->straight_count, IPSM_PATCHES),
        program);
}

static bool cut_into_patches(ipsm_fields *fields, tile_arena *arena)
{
    const ipsm_mesh *mesh = &fields->gp->mesh;
    fields->patches = *mesh;
    for (int axis = 0; axis < 2 && mesh->squares[0]; axis++) {
        int count = fields->patches.squares[axis] = mesh->squares[axis] * IPSM_PATCHES;
        float *lines = fields->patches.lines[axis] = TILE_NEW(arena, float, count);
        for (int i = 0; lines && i < count; i++) {
            const float *sides = mesh->lines[axis] + i / IPSM_PATCHES;
            lines[i] = sides[0] + (sides[1] - sides[0]) * (float)(i % IPSM_PATCHES) / IPSM_PATCHES;
        }
    }
    return !arena->failed;
}

// It takes the inputs of the map's own predictor. NULL if there is no memory.
static ipsm_predictor *make_predictor(ipsm_fields *fields, const ipsm_predictor *of_map,
                                      tile_arena *arena)
{
    static const ipsm_steps everywhere = {.prepare = prepare,
                                          .compare = compare,
                                          .program = describe_program},
                            by_patch = {.prepare = prepare,
                                        .compare = compare,
                                        .program = describe_program,
                                        .locate = locate};
    const ipsm_gp *gp = fields->gp;
    ipsm_predictor *predictor = TILE_NEW(arena, ipsm_predictor, 1);
    ipsm_output *outputs = TILE_NEW(arena, ipsm_output, fields->columns);
    if (!cut_into_patches(fields, arena))
        return NULL;
    for (size_t c = 0; c < fields->columns; c++)
        outputs[c] = (ipsm_output){c, NAN};
    *predictor = *of_map;
    predictor->steps = gp->mesh.squares[0] ? &by_patch : &everywhere;
    predictor->state = fields;
    predictor->sum_rows = predictor->result_rows = fields->columns;
    predictor->outputs = outputs;
    predictor->output_count = (int)fields->columns;
    predictor->group_count =
        TILE_MAX((size_t)fields->patches.squares[0] * (size_t)fields->patches.squares[1], 1);
    // A patch finds the entries of its square by itself.
    predictor->group_starts = TILE_NEW(arena, size_t, predictor->group_count + 1);
    double entries = (double)gp->entry_starts[of_map->group_count] / (double)of_map->group_count;
    predictor->steps_per_cell =
        (entries + (double)fields->wave_count) *
        (double)(fields->columns + ipsm_wave_size(gp) + STEPS_BESIDE_PRODUCTS) / 2;
    return arena->failed ? NULL : predictor;
}

static tile_status draw_fields(const ipsm_gp *gp, ipsm_fit *fit, size_t count, uint64_t seed,
                               ipsm_source *firsts)
{
    const ipsm_predictor *of_map = fit->targets[gp->targets->index].sources->predictor;

    size_t columns = count * (size_t)gp->target_count;
    ipsm_fields *fields = TILE_NEW(&fit->arena, ipsm_fields, 1);
    if (!fields)
        return tile_no_memory(fit->error);
    *fields = (ipsm_fields){gp, ((const ipsm_kriging_state *)of_map->state)->constants,
                            .columns = columns};
    ipsm_predictor *predictor = ipsm_waves_draw(fields, &seed, &fit->arena)
                                    ? make_predictor(fields, of_map, &fit->arena)
                                    : NULL;
    if (!predictor)
        return tile_no_memory(fit->error);
    fit->predictors[fit->predictor_count++] = predictor;
    for (int t = 0; t < gp->target_count; t++)
        firsts[gp->targets[t].index] = (ipsm_source){predictor, t * (int)count};
    tile_arena arena = {0};
    tile_status status = ipsm_fields_condition(fields, predictor, fit, &seed, &arena);
    tile_arena_clear(&arena);
    return status;
}

tile_status ipsm_kriging_draw_errors(ipsm_fit *fit, size_t count, uint64_t seed,
                                     ipsm_source *firsts)
{
    tile_status status = TILE_OK;
    ipsm_algebra_enter();
    for (int t = 0; t < fit->training.target_count && status == TILE_OK; t++) {
        const ipsm_kriged_target *target;
        const ipsm_gp *gp = ipsm_gp_of(fit, t, &target);
        if (target == gp->targets)
            status =
                draw_fields(gp, fit, count,
                            tile_mix(seed + tile_text_seed(fit->training.targets[t].name)), firsts);
    }
    ipsm_algebra_leave();
    return status;
}
