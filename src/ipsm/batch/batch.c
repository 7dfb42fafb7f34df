// Runs a batch, one group of products over the same covariates at a time.
#include "ipsm/batch/batch.h"

typedef struct {
    ipsm_section **sections;
    ipsm_job **jobs;
    size_t count;
} group;

static void explain(FILE *out, const group *products, int number)
{
    fprintf(out, "%sGroup %d: %zu product%s in one pass over the covariates\n",
            number > 1 ? "\n" : "", number, products->count, products->count == 1 ? "" : "s");
    for (size_t i = 0; i < products->count; i++) {
        const ipsm_job *job = products->jobs[i];
        fprintf(out, "  [%s]", products->sections[i]->name);
        for (char **target = ipsm_job_list(job, "target"); *target; target++)
            fprintf(out, " %s%s", *target, target[1] ? "," : "");
        fprintf(out, " -> %s", ipsm_job_text(job, "out"));
        size_t first = 0;
        while (!ipsm_share_study(products->jobs[first], job))
            first++;
        if (first < i)
            fprintf(out, ", sharing the similarities of [%s]", products->sections[first]->name);
        fputc('\n', out);
    }
}

static tile_status run_group(ipsm_batch *batch, const group *products)
{
    ipsm_job *command = batch->command;
    for (size_t i = 0; i < products->count; i++) {
        ipsm_job_follow(products->jobs[i], &command->observer);
        products->jobs[i]->command = command->command;
        products->jobs[i]->explain = command->explain;
    }
    tile_status status = ipsm_predict_together(
        &(ipsm_request){products->jobs, products->count, batch->team, batch->merging});
    if (status != TILE_OK) {
        tile_error_set(&command->error, "%s: %s", batch->path, products->jobs[0]->error.message);
        return status;
    }
    for (size_t i = 0; i < products->count && batch->made; i++)
        if (products->jobs[i]->report)
            batch->made(products->sections[i]);
    return TILE_OK;
}

tile_status ipsm_batch_run(ipsm_batch *batch)
{
    group products = {TILE_NEW(&batch->arena, ipsm_section *, batch->count),
                      TILE_NEW(&batch->arena, ipsm_job *, batch->count)};
    bool *taken = TILE_NEW(&batch->arena, bool, batch->count);
    if (batch->arena.failed)
        return tile_no_memory(&batch->command->error);
    int number = 0;
    for (size_t first = 0; first < batch->count; first++) {
        if (taken[first])
            continue;
        products.count = 0;
        for (size_t i = first; i < batch->count; i++) {
            if (taken[i] || !ipsm_share_pass(batch->sections[first].job, batch->sections[i].job))
                continue;
            taken[i] = true;
            products.sections[products.count] = &batch->sections[i];
            products.jobs[products.count++] = batch->sections[i].job;
        }
        if (batch->command->explain)
            explain(batch->command->explain, &products, ++number);
        TILE_TRY(run_group(batch, &products));
    }
    return TILE_OK;
}

void ipsm_batch_close(ipsm_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        ipsm_job_free(batch->sections[i].job);
    tile_arena_clear(&batch->arena);
}
