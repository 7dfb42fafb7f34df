// Makes whole maps of a product's parts, sums them up, and only then gives anything its name.
#include "ipsm/job/json.h"
#include "ipsm/predict/product.h"
#include "tiling/output/cog.h"

#include <cpl_conv.h>
#include <unistd.h>

// The report goes last: a folder that has it is finished.
static const char *const companions[] = {"regions.csv", "report.html", "report.json"};

static bool writes(const ipsm_product *product, size_t companion)
{
    return companion > 0 || ipsm_job_find(product->job, "regions");
}

tile_status ipsm_product_check_names(ipsm_run *run, const ipsm_product *product)
{
    bool overwrite = ipsm_job_flag(product->job, "overwrite");
    for (size_t i = 0; i < product->count; i++)
        TILE_TRY(tile_check_output(product->files[i].output.path, overwrite, run->error));
    for (size_t i = 0; i < TILE_COUNT(companions); i++)
        if (writes(product, i))
            TILE_TRY(tile_check_output(CPLFormFilename(product->folder.path, companions[i], NULL),
                                       overwrite, run->error));
    return TILE_OK;
}

static tile_status publish_file(ipsm_run *run, const ipsm_product *product, const char *from,
                                const char *to)
{
    if (access(from, F_OK) != 0)
        return TILE_OK;
    return tile_publish(from, to, ipsm_job_flag(product->job, "overwrite"), run->error);
}

tile_status ipsm_product_publish(ipsm_run *run, ipsm_product *product)
{
    ipsm_folder *folder = &product->folder;
    // An earlier report must not vouch for a mixture of its maps and these.
    if (ipsm_job_flag(product->job, "overwrite") &&
        access(ipsm_folder_work(folder, "report.json"), F_OK) == 0)
        unlink(ipsm_folder_output(folder, "report.json"));
    for (size_t i = 0; i < product->count; i++)
        TILE_TRY(
            publish_file(run, product, product->files[i].draft, product->files[i].output.path));
    for (size_t i = 0; i < TILE_COUNT(companions); i++)
        TILE_TRY(publish_file(run, product, ipsm_folder_work(folder, companions[i]),
                              ipsm_folder_output(folder, companions[i])));
    ipsm_folder_discard_work(folder);
    product->finished = true;
    return TILE_OK;
}

typedef struct {
    const ipsm_product *product;
    tile_pool *pool;
} finishing;

static tile_status finish_map(void *context, tile_worker *worker, int64_t index, tile_error *error)
{
    const finishing *work = context;
    const ipsm_product *product = work->product;
    const ipsm_product_file *file = &product->files[index];
    double since = tile_clock();
    TILE_TRY(ipsm_journal_gather(&product->journal, (size_t)index, worker, error));
    TILE_TRY(tile_writer_finish(product->journal.maps[index].writer, error));
    int threads = (work->pool->size - 1) / (int)product->count + 1;
    if (ipsm_job_number(product->job, "format", 0) != 0)
        TILE_TRY(tile_cog_copy(&file->output, file->output.part, file->draft,
                               ipsm_job_list(product->job, "co"), threads, work->pool->observer,
                               error));
    tile_charge(worker, TILE_WRITE, &since);
    return TILE_OK;
}

static tile_status open_map(ipsm_run *run, const ipsm_product_file *file, ma_node **node)
{
    tile_stack *stack = &run->engine->stack;
    TILE_TRY(tile_stack_add_file(stack, file->output.part, file->output.part, run->error));
    stack->layers[stack->count - 1]->kind = TILE_QUANTITY;
    TILE_TRY(tile_stack_align(stack, run->error));
    *node = ma_read(&run->engine->graph, stack->layers[stack->count - 1]);
    return TILE_OK;
}

// A pass that was not whole could not count the classes. A finished map gives the mapping area
// for that more cheaply than all the covariates do.
static tile_status count_classes(ipsm_run *run, const ipsm_product *product)
{
    ipsm_survey *survey = &product->study->survey;
    ma_node **roots = TILE_NEW(&run->arena, ma_node *, survey->count), *area = NULL;
    if (!roots)
        return tile_no_memory(run->error);
    size_t count = 0;
    for (ipsm_covariate *c = survey->covariates; c < survey->covariates + survey->count; c++) {
        // A process can name only those large codes that it has read itself.
        bool unnamed = run->request->team && ipsm_covariate_value(c, c->max) > 0x1p24;
        if (!c->categorical || (c->tally->done && !unnamed))
            continue;
        for (size_t i = 0; i < product->count && !area; i++)
            if (product->files[i].map->result == IPSM_UNCERTAINTY &&
                product->journal.maps[i].moments.count == survey->cells)
                TILE_TRY(open_map(run, &product->files[i], &area));
        if (area)
            c->tally = ma_tally(&run->engine->graph, c->node, area, c->name);
        roots[count++] = c->tally;
    }
    return ma_run(run->engine, roots, count, run->error);
}

// They are of the finished files, so that anybody can get the same figures from those.
static tile_status total_regions(ipsm_run *run, ipsm_product *product)
{
    ipsm_totalled *maps = TILE_NEW(&run->arena, ipsm_totalled, product->count);
    if (!maps)
        return tile_no_memory(run->error);
    size_t count = 0;
    for (const ipsm_product_file *file = product->files; file < product->files + product->count;
         file++) {
        if (file->map->kind == IPSM_CLASSES || file->map->result == IPSM_NEAREST)
            continue;
        maps[count] = (ipsm_totalled){file->output.description, file->output.units};
        TILE_TRY(open_map(run, file, &maps[count++].node));
    }
    return ipsm_regions_total(&product->regions, run->engine, maps, count,
                              ipsm_folder_work(&product->folder, "regions.csv"), true, run->error);
}

static tile_status sum_up(ipsm_run *run, ipsm_product *product)
{
    run->engine->label = "summing up";
    run->engine->surveying = true;
    tile_status status = count_classes(run, product);
    if (status == TILE_OK && product->regions.path)
        status = total_regions(run, product);
    run->engine->surveying = false;
    return status;
}

static tile_status write_page(ipsm_run *run, ipsm_product *product)
{
    const char **files = TILE_NEW(&run->arena, const char *, product->count);
    if (!files)
        return tile_no_memory(run->error);
    for (size_t i = 0; i < product->count; i++)
        files[i] = product->files[i].output.part;
    tile_draft page;
    tile_status status =
        tile_draft_open(&page, ipsm_folder_work(&product->folder, "report.html"), true, run->error);
    if (status == TILE_OK) {
        status = ipsm_report_prediction(&page, product->job, &product->study->survey,
                                        product->study->maps.left_out, &product->previews, files);
        if (status != TILE_OK)
            *run->error = product->job->error;
    }
    if (status == TILE_OK)
        status = tile_draft_publish(&page, run->error);
    tile_draft_close(&page);
    return status;
}

static tile_status check_complete(ipsm_run *run, const ipsm_product *product)
{
    const ipsm_journal *journal = &product->journal;
    int64_t count = tile_lattice_count(journal->bands);
    if (journal->finished == count)
        return TILE_OK;
    tile_error_set(run->error, "%s lacks %lld of its %lld bands of rows", product->folder.path,
                   (long long)(count - journal->finished), (long long)count);
    return ipsm_name_missing_shards(product, run->error);
}

tile_status ipsm_product_finish(ipsm_run *run, ipsm_product *product)
{
    tile_pool *pool = &run->engine->pool;
    // A broken run can have left records without their blocks.
    if (run->request->team)
        TILE_TRY(ipsm_journal_load_others(&product->journal, pool, !product->begun, run->error));
    TILE_TRY(check_complete(run, product));
    for (size_t i = 0; i < product->count; i++)
        TILE_TRY(ipsm_product_annotate(run, product, i));
    TILE_TRY(tile_pool_run(pool, "finishing", (int64_t)product->count, finish_map,
                           &(finishing){product, pool}, run->error));
    TILE_TRY(sum_up(run, product));
    TILE_TRY(ipsm_product_report(run, product));
    TILE_TRY(write_page(run, product));
    TILE_TRY(ipsm_write_json(ipsm_folder_work(&product->folder, "report.json"),
                             product->job->report, run->error));
    // With this mark, a run that is cut off has only the renaming left to do.
    TILE_TRY(tile_make_folder(ipsm_folder_work(&product->folder, "whole"), run->error));
    return ipsm_product_publish(run, product);
}
