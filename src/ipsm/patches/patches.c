// Labels and measures the patches of one raster, and sums them up by class.
#include "ipsm/patches/patches.h"

#include "ipsm/job/json.h"
#include "mapalg/operations/write.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_CLASSES = 10000,
    TABLE_BUFFER = 1 << 18
};

const ipsm_option_group ipsm_patch_options = {
    "Patches",
    (const ipsm_option[]){
        {"neighbours", IPSM_CHOICE, "N", "whether corners connect cells (8) or not (default: 4)",
         .choices = (const char *const[]){"4", "8", NULL}},
        {"no-radius", IPSM_FLAG, NULL, "leave out radius_squared"},
        {0},
    }};

typedef struct {
    double value;
    int64_t patches, cells, largest;
    char text[IPSM_PATCH_FIELD];
} class_total;

typedef struct {
    ipsm_job *job;
    ma_engine *engine;
    tile_arena arena;
    tile_writer *labels;
    tile_draft table, summary;
    FILE *out;
    class_total *classes; // in order of value
    size_t class_count;
    bool too_many;
} product;

// Returns the class, or NULL if there is no room for it.
static const class_total *count_patch(product *files, const ma_patch *patch, double value)
{
    size_t at = 0;
    for (size_t end = files->class_count; at < end;) {
        size_t middle = (at + end) / 2;
        if (files->classes[middle].value < value)
            at = middle + 1;
        else
            end = middle;
    }
    class_total *total = &files->classes[at];
    if (at == files->class_count || total->value != value) {
        files->too_many = files->class_count == MOST_CLASSES;
        if (files->too_many)
            return NULL;
        memmove(total + 1, total, (files->class_count++ - at) * sizeof *total);
        *total = (class_total){.value = value};
        ipsm_patch_value_text(value, total->text);
    }
    total->patches++;
    total->cells += patch->cells;
    total->largest = TILE_MAX(total->largest, patch->cells);
    return total;
}

static tile_status list_patch(void *context, const ma_patch *patch, tile_error *error)
{
    (void)error;
    product *files = context;
    double value = tile_layer_value(files->engine->stack.layers[0], patch->value);
    const class_total *total = count_patch(files, patch, value);
    char text[IPSM_PATCH_FIELD];
    if (!total)
        ipsm_patch_value_text(value, text);
    ipsm_patch_table_add(files->out, patch, total ? total->text : text);
    return TILE_OK;
}

static tile_status cannot_write(const tile_draft *draft, tile_error *error)
{
    return tile_fail(error, "cannot write %s: %s", draft->path, strerror(errno));
}

static tile_status close_table(FILE *out, const tile_draft *draft, tile_error *error)
{
    bool failed = ferror(out);
    return fclose(out) != 0 || failed ? cannot_write(draft, error) : TILE_OK;
}

static tile_status write_table(product *files, const ma_node *patches)
{
    tile_error *error = &files->job->error;
    char *buffer = TILE_NEW(&files->arena, char, TABLE_BUFFER);
    if (!buffer)
        return tile_no_memory(error);
    if (!(files->out = fopen(files->table.temporary, "w")))
        return cannot_write(&files->table, error);
    setvbuf(files->out, buffer, _IOFBF, TABLE_BUFFER);
    ipsm_patch_table_start(files->out, !ipsm_job_flag(files->job, "no-radius"));
    tile_status status = ma_patches_visit(patches, list_patch, files, error);
    tile_status closed = close_table(files->out, &files->table, error);
    return status != TILE_OK ? status : closed;
}

static tile_status write_summary(product *files, double patches)
{
    ipsm_job *job = files->job;
    if (files->too_many) {
        tile_note(&job->observer,
                  "%s has more than %d values, so classes.csv is left empty; is it a class map?",
                  job->inputs[0], MOST_CLASSES);
        files->class_count = 0;
    }
    FILE *out = fopen(files->summary.temporary, "w");
    if (!out)
        return cannot_write(&files->summary, &job->error);
    fputs("value,patches,cells,largest,mean\n", out);
    json_t *classes = json_array();
    for (const class_total *total = files->classes; total < files->classes + files->class_count;
         total++) {
        double mean = (double)total->cells / (double)total->patches;
        fprintf(out, "%s,%lld,%lld,%lld,%.9g\n", total->text, (long long)total->patches,
                (long long)total->cells, (long long)total->largest, mean);
        json_array_append_new(classes, json_pack("{s:o, s:I, s:I, s:f}", "value",
                                                 ipsm_json_number(strtod(total->text, NULL)),
                                                 "patches", (json_int_t)total->patches, "largest",
                                                 (json_int_t)total->largest, "mean", mean));
    }
    job->report = json_pack("{s:f, s:o}", "patches", patches, "classes", classes);
    return close_table(out, &files->summary, &job->error);
}

static tile_status open_input(ipsm_job *job, tile_stack *stack)
{
    TILE_TRY(tile_stack_add(stack, job->inputs[0], &job->error));
    if (stack->count != 1)
        return tile_fail(&job->error, "%s has %d layers, and patches takes one", job->inputs[0],
                         stack->count);
    stack->layers[0]->kind = TILE_CLASSES;
    return tile_stack_align(stack, &job->error);
}

// Files are opened before any cell is read, so that a run cannot fail late for want of them.
static tile_status open_files(product *files, const char *labels)
{
    ipsm_job *job = files->job;
    const char *folder = ipsm_job_text(job, "out");
    const char *table = tile_arena_format(&files->arena, "%s/patches.csv", folder);
    const char *summary = tile_arena_format(&files->arena, "%s/classes.csv", folder);
    if (!table || !summary)
        return tile_no_memory(&job->error);
    tile_output output = {.path = labels,
                          .description = "patch",
                          .type = GDT_UInt32,
                          .labels = true,
                          .options = ipsm_job_list(job, "co"),
                          .memory = ma_engine_output_share(files->engine),
                          .overwrite = ipsm_job_flag(job, "overwrite")};
    TILE_TRY(tile_writer_open(&files->labels, &output, &files->engine->stack.grid, &job->error));
    TILE_TRY(tile_draft_open(&files->table, table, output.overwrite, &job->error));
    return tile_draft_open(&files->summary, summary, output.overwrite, &job->error);
}

static tile_status make(product *files)
{
    ipsm_job *job = files->job;
    ma_engine *engine = files->engine;
    ma_graph *graph = &engine->graph;
    const char *labels =
        tile_arena_format(&files->arena, "%s/labels.tif", ipsm_job_text(job, "out"));
    files->classes = TILE_NEW(&files->arena, class_total, MOST_CLASSES);
    if (!labels || !files->classes)
        return tile_no_memory(&job->error);
    TILE_TRY(open_input(job, &engine->stack));
    if (!job->explain)
        TILE_TRY(open_files(files, labels));

    int neighbours = ipsm_job_number(job, "neighbours", 0) == 0 ? 4 : 8;
    ma_node *patches = ma_patches(graph, ma_read(graph, engine->stack.layers[0]), neighbours,
                                  !ipsm_job_flag(job, "no-radius"));
    ma_node *written = ma_write(graph, ma_result(graph, patches, 0), files->labels, labels);
    engine->label = "writing";
    TILE_TRY(ma_run(engine, &written, 1, &job->error));
    if (job->explain)
        return TILE_OK;
    TILE_TRY(tile_writer_finish(files->labels, &job->error));
    TILE_TRY(write_table(files, patches));
    TILE_TRY(write_summary(files, patches->call->results[0]));
    TILE_TRY(tile_writer_publish(files->labels, &job->error));
    TILE_TRY(tile_draft_publish(&files->table, &job->error));
    return tile_draft_publish(&files->summary, &job->error);
}

static tile_status run(ipsm_job *job, ma_engine *engine)
{
    product files = {job, engine};
    tile_status status = make(&files);
    tile_writer_close(files.labels);
    tile_draft_close(&files.table);
    tile_draft_close(&files.summary);
    tile_arena_clear(&files.arena);
    return status;
}

tile_status ipsm_patches(ipsm_job *job)
{
    if (!job->inputs || !job->inputs[0] || job->inputs[1])
        return tile_misuse(&job->error, "name one raster");
    TILE_TRY(ipsm_job_require(job, "out"));
    return ipsm_job_run(job, run);
}
