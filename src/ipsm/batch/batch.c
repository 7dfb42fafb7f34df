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

static tile_status run_group(ipsm_batch *batch, const group *products, bool checking)
{
    ipsm_job *command = batch->command;
    for (size_t i = 0; i < products->count; i++) {
        ipsm_job *job = products->jobs[i];
        ipsm_job_follow(job, &command->observer);
        if (checking)
            ipsm_job_observe(job, NULL, NULL, NULL);
        job->command = command->command;
        job->explain = command->explain;
    }
    tile_status status = ipsm_predict_together(
        &(ipsm_request){products->jobs, products->count, batch->team, batch->merging, checking});
    if (status != TILE_OK) {
        tile_error_set(&command->error, "%s: %s", batch->path, products->jobs[0]->error.message);
        return status;
    }
    for (size_t i = 0; i < products->count && batch->made; i++)
        if (products->jobs[i]->report)
            batch->made(products->sections[i]);
    return TILE_OK;
}

// Returns how many there are, or 0 if memory runs out.
static size_t form_groups(ipsm_batch *batch, group *groups)
{
    ipsm_section **sections = TILE_NEW(&batch->arena, ipsm_section *, batch->count);
    ipsm_job **jobs = TILE_NEW(&batch->arena, ipsm_job *, batch->count);
    bool *taken = TILE_NEW(&batch->arena, bool, batch->count);
    size_t count = 0;
    for (size_t first = 0, placed = 0; first < batch->count && !batch->arena.failed; first++) {
        if (taken[first])
            continue;
        group *products = &groups[count++];
        *products = (group){sections + placed, jobs + placed};
        for (size_t i = first; i < batch->count; i++) {
            if (taken[i] || !ipsm_share_pass(batch->sections[first].job, batch->sections[i].job))
                continue;
            taken[i] = true;
            sections[placed] = &batch->sections[i];
            jobs[placed++] = batch->sections[i].job;
            products->count++;
        }
    }
    return count;
}

static bool reads_a_product(const ipsm_batch *batch, const ipsm_job *job)
{
    for (size_t i = 0; i < batch->count; i++) {
        const char *folder = ipsm_job_text(batch->sections[i].job, "out");
        for (char **input = job->inputs; *input; input++)
            if (strncmp(*input, folder, strlen(folder)) == 0)
                return true;
    }
    return false;
}

tile_status ipsm_batch_run(ipsm_batch *batch)
{
    group *groups = TILE_NEW(&batch->arena, group, batch->count);
    size_t count = form_groups(batch, groups);
    if (count == 0)
        return tile_no_memory(&batch->command->error);
    FILE *plan = batch->command->explain;
    // A mistake in the last group must not wait for hours to be found.
    for (size_t i = 1; i < count && !plan; i++)
        if (!reads_a_product(batch, groups[i].jobs[0]))
            TILE_TRY(run_group(batch, &groups[i], true));
    for (size_t i = 0; i < count; i++) {
        if (plan)
            explain(plan, &groups[i], (int)i + 1);
        TILE_TRY(run_group(batch, &groups[i], false));
    }
    return TILE_OK;
}

void ipsm_batch_close(ipsm_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        ipsm_job_free(batch->sections[i].job);
    tile_arena_clear(&batch->arena);
}
