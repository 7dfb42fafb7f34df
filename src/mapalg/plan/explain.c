// Describes a stage for --explain.
#include "mapalg/opencl/codegen.h"
#include "mapalg/plan/memo.h"
#include "mapalg/ranks.h"

const char *const ma_plan_form_names[MA_PLAN_FORMS + 1] = {"text", "dot", "opencl"};

static void show_operand(FILE *out, const ma_stage *stage, ma_operand operand)
{
    if (operand.place == MA_IN_SCALAR && stage->from_data[operand.index])
        fputc('?', out);
    else if (operand.place == MA_IN_SCALAR)
        fprintf(out, "%g", stage->scalars[operand.index]);
    else
        fprintf(out, "%c%d", operand.place == MA_IN_PLANE ? 'p' : 'r', operand.index);
    if (operand.rows || operand.columns)
        fprintf(out, "[%d, %d]", operand.rows, operand.columns);
}

static void show_code(FILE *out, const ma_stage *stage, const ma_step *step)
{
    for (int i = 0; i < step->length; i++) {
        const ma_instruction *instruction = &step->code[i];
        fputs(i == 0 ? "  Local   " : "          ", out);
        show_operand(out, stage, instruction->result);
        fprintf(out, " = %s(", ma_ops[instruction->op].name);
        for (int a = 0; a < ma_ops[instruction->op].arity; a++) {
            fputs(a ? ", " : "", out);
            show_operand(out, stage, instruction->arguments[a]);
        }
        fputs(")\n", out);
    }
}

static void show_planes(FILE *out, const int *planes, int count)
{
    for (int i = 0, shown = 0; i < count; i++)
        if (planes[i] >= 0)
            fprintf(out, "%sp%d", shown++ ? ", " : "", planes[i]);
}

static void show_call(FILE *out, const ma_step *step)
{
    static const char *const classes[] = {"Focal", "Zonal", "Radial", "Global", "output", "Local"};
    const ma_call *call = step->node->call;
    fprintf(out, "  %-8s", classes[call->operation->class]);
    show_planes(out, step->writes, step->write_count);
    fprintf(out, "%s%s(", step->write_count ? " = " : "", call->operation->name);
    show_planes(out, step->reads, step->read_count);
    fprintf(out, ")%s%s\n", call->signature.label[0] ? "  " : "", call->signature.label);
}

static void show_step(FILE *out, const ma_stage *stage, const ma_step *step)
{
    const ma_node *node = step->node;
    if (step->kind == MA_STEP_LOCAL)
        show_code(out, stage, step);
    else if (step->kind == MA_STEP_CALL)
        show_call(out, step);
    else if (step->kind == MA_STEP_STORE)
        fprintf(out, "  keep    #%zu = p%d\n", node->index, step->reads[0]);
    else if (node->kind != MA_READ)
        fprintf(out, "  load    p%d = #%zu\n", step->writes[0], node->index);
    else
        fprintf(out, "  read    p%d = %s (blocks of %d x %d%s)\n", step->writes[0],
                node->layer->name, node->layer->block.width, node->layer->block.height,
                stage->marks[node->index].later ? ", cached for a later pass" : "");
}

static void show_saving(FILE *out, const ma_stage *stage, ma_optimisation flag, const char *text,
                        size_t count)
{
    fprintf(out, "%s %s ", flag == MA_SHARING || flag == MA_FUSION ? "" : ";",
            ma_optimisation_names[__builtin_ctz(flag)]);
    if (stage->graph->disabled & flag)
        fputs("off", out);
    else if (!text || count != SIZE_MAX)
        fprintf(out, "%zu%s", count, text ? text : "");
    else
        fputs(text, out);
}

// The longest chain of Focal operations that one visit to a tile goes through.
static size_t focal_steps(const ma_stage *stage)
{
    int most = 0;
    for (size_t i = 0; i < stage->count; i++)
        most = TILE_MAX(most, stage->marks[stage->nodes[i]->index].steps);
    return (size_t)most;
}

static void show_optimisations(FILE *out, const ma_stage *stage)
{
    size_t fused = 0, hoisted = 0, cached = 0;
    for (size_t i = 0; i < stage->count; i++) {
        const ma_node *node = stage->nodes[i];
        const ma_mark *mark = &stage->marks[node->index];
        fused += mark->computed && (node->kind == MA_LOCAL || node->kind == MA_CALL);
        hoisted += node->invariant && node->raster && node->kind != MA_READ;
        cached += node->kind == MA_READ && mark->later;
    }
    fputs("  saved  ", out);
    show_saving(out, stage, MA_SHARING, " so far", stage->graph->shared);
    show_saving(out, stage, MA_FOLDING, " so far", stage->graph->folded);
    show_saving(out, stage, MA_PRUNING, NULL, stage->dead);
    show_saving(out, stage, MA_HOISTING, NULL, hoisted);
    fputs("\n  visit  ", out);
    show_saving(out, stage, MA_FUSION, NULL, fused);
    show_saving(out, stage, MA_STEPPING, NULL, focal_steps(stage));
    show_saving(out, stage, MA_CACHING, NULL, cached);
    show_saving(out, stage, MA_ORDERING, stage->z_order ? "used" : "not needed", SIZE_MAX);
    show_saving(out, stage, MA_SPARSITY,
                ma_stage_is_pure(stage) ? "skips constant and settled tiles"
                                        : "skips constant tiles",
                SIZE_MAX);
    fputc('\n', out);
}

static void show_devices(FILE *out, const ma_stage *stage, ma_hybrid *hybrid)
{
    ma_device *devices[MA_MAX_DEVICES];
    int count = stage->barrier || stage->sharers > 0 ? ma_hybrid_local_devices(hybrid, devices) : 0;
    if (count == 0)
        return;
    if (stage->barrier) {
        fputs("  devices cannot be shared, so it uses one at most\n", out);
        return;
    }
    fprintf(out, "  devices shared by tiles among %s%d OpenCL device%s\n",
            ma_hybrid_uses_cpu(hybrid) ? "the CPU and " : "", count, count == 1 ? "" : "s");
    for (int i = 0; i < count; i++)
        fprintf(out, "          %s\n", ma_device_describe(devices[i])->name);
}

static void show_stage(FILE *out, const ma_stage *stage, const ma_engine *engine)
{
    const char *backend =
        ma_backend_names[engine->statistics_only ? MA_OPENMP : engine->settings.backend];
    fprintf(out, "stage %d on %s: ", engine->stages, backend);
    if (stage->barrier) {
        fputs("a barrier with passes of its own\n", out);
        show_call(out, &(ma_step){.node = stage->calls[0]->node});
    } else {
        fprintf(out, "%s %lld tiles of %d x %d, halo %d\n",
                stage->selective ? "a look at some of" : "one pass over",
                (long long)tile_lattice_count(stage->tiles), stage->tiles.tile.width,
                stage->tiles.tile.height, stage->halo);
    }
    for (int i = 0; i < stage->step_count; i++)
        show_step(out, stage, &stage->steps[i]);
    if (!stage->barrier)
        show_optimisations(out, stage);
    show_devices(out, stage, engine->hybrid);
    ma_ranks_explain(stage, engine, out);
    char working[32], cache[32];
    fprintf(out, "  memory  %s for %d workers, up to %s of cache\n",
            tile_format_bytes((double)stage->working_bytes, working), engine->pool.size,
            tile_format_bytes((double)stage->cache_bytes, cache));
}

// Only the operations' names go into comments: a label may hold any text of the user's.
static void show_kernels(FILE *out, const ma_stage *stage)
{
    fprintf(out, "%s// stage %d\n", stage->number > 1 ? "\n" : "", stage->number);
    for (size_t i = 0; i < stage->call_count; i++) {
        const ma_operation *operation = stage->calls[i]->operation;
        fprintf(out, "// %s %s\n", operation->name,
                operation->attach || operation->whole ? "brings its own code" : "runs on the host");
    }
    if (ma_program_is_needed(stage))
        ma_program_write(out, stage);
}

void ma_stage_explain(const ma_stage *stage, const ma_engine *engine)
{
    FILE *out = engine->settings.explain;
    if (engine->settings.plan_form == MA_AS_DOT) {
        fputs(stage->number == 1 ? "digraph plan {\n" : "", out);
        ma_stage_draw(stage, out);
    } else if (engine->settings.plan_form == MA_AS_OPENCL) {
        show_kernels(out, stage);
    } else {
        show_stage(out, stage, engine);
    }
}

void ma_explain_end(const ma_engine *engine)
{
    if (engine->settings.plan_form == MA_AS_DOT && engine->stages > 0)
        fputs("}\n", engine->settings.explain);
}
