// Runs a batch, one group of products over the same covariates at a time.
#include "ipsm/commands/commands.h"
#include "ipsm/data/json.h"

typedef struct {
    ipsm_section **sections;
    ipsm_job **jobs;
    size_t count;
} product_group;

static void explain(FILE *out, const product_group *products, int number)
{
    fprintf(out, "%sGroup %d: %zu product%s in one pass over the covariates\n",
            number > 1 ? "\n" : "", number, products->count, products->count == 1 ? "" : "s");
    for (size_t i = 0; i < products->count; i++) {
        const ipsm_job *job = products->jobs[i];
        fprintf(out, "  [%s]", products->sections[i]->name);
        for (char **target = job->settings.target; target && *target; target++)
            fprintf(out, " %s%s", *target, target[1] ? "," : "");
        fprintf(out, " -> %s", job->settings.out);
        size_t first = 0;
        while (!ipsm_share_fit(products->jobs[first], job))
            first++;
        if (first < i)
            fprintf(out, ", sharing the similarities of [%s]", products->sections[first]->name);
        fputc('\n', out);
    }
}

static tile_status run_group(ipsm_job_file *batch, const product_group *products, bool checking)
{
    ipsm_job *command = batch->command;
    for (size_t i = 0; i < products->count; i++) {
        ipsm_job *job = products->jobs[i];
        ipsm_job_follow(job, &command->observer);
        if (checking) {
            job->observer.note = NULL;
            job->observer.progress = NULL;
        }
        job->command = command->command;
        job->explain = command->explain;
    }
    tile_status status = ipsm_predict_together(
        &(ipsm_request){products->jobs, products->count, command->team, batch->merging, checking});
    if (status != TILE_OK) {
        tile_error_set(&command->error, "%s: %s", batch->path, products->jobs[0]->error.message);
        return status;
    }
    for (size_t i = 0; i < products->count; i++)
        if (products->jobs[i]->report)
            ipsm_batch_add_product(command, products->sections[i]->name, products->jobs[i]->report);
    return TILE_OK;
}

// Returns how many there are, or 0 if memory runs out.
static size_t form_groups(ipsm_job_file *batch, product_group *groups)
{
    ipsm_section **sections = TILE_NEW(&batch->arena, ipsm_section *, batch->count);
    ipsm_job **jobs = TILE_NEW(&batch->arena, ipsm_job *, batch->count);
    bool *taken = TILE_NEW(&batch->arena, bool, batch->count);
    size_t count = 0;
    for (size_t first = 0, placed = 0; first < batch->count && !batch->arena.failed; first++) {
        if (taken[first])
            continue;
        product_group *products = &groups[count++];
        *products = (product_group){sections + placed, jobs + placed};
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

static bool reads_a_product(const ipsm_job_file *batch, const ipsm_job *job)
{
    for (size_t i = 0; i < batch->count; i++) {
        const char *folder = batch->sections[i].job->settings.out;
        for (char **input = job->arguments; *input; input++)
            if (strncmp(*input, folder, strlen(folder)) == 0)
                return true;
    }
    return false;
}

tile_status ipsm_batch_run(ipsm_job_file *batch)
{
    product_group *groups = TILE_NEW(&batch->arena, product_group, batch->count);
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

void ipsm_batch_add_product(ipsm_job *command, const char *section, json_t *report)
{
    if (!command->report)
        command->report = json_pack("{s:s, s:[]}", "kind", "batch", "products");
    if (section)
        json_object_set_new(report, "section", ipsm_json_text(section));
    json_array_append(json_object_get(command->report, "products"), report);
    ipsm_job_announce(command, report);
}
