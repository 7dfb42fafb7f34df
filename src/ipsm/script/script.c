// Turns a job's options into a run of a script.
#include "ipsm/script/script.h"

#include "ipsm/survey/survey.h"

#include <cpl_string.h>

const ipsm_option_group ipsm_script_options = {
    "Compiler", (const ipsm_option[]){
                    {"disable", IPSM_LIST, "NAME[,NAME...]",
                     "turn off optimisations, as named by --explain, or `all`"},
                    {0},
                }};

static tile_status disable(ipsm_job *job, ma_engine *engine)
{
    for (char **name = ipsm_job_list(job, "disable"); name && *name; name++) {
        int index = CSLFindString((char **)ma_optimisation_names, *name);
        if (index < 0 && !EQUAL(*name, "all")) {
            tile_error_set(&job->error, "--disable cannot be '%s'; it takes", *name);
            for (int i = 0; i < MA_OPTIMISATIONS; i++)
                tile_error_set(&job->error, "%s %s,", job->error.message, ma_optimisation_names[i]);
            return tile_misuse(&job->error, "%s or all", job->error.message);
        }
        engine->settings.disabled |= index < 0 ? (1u << MA_OPTIMISATIONS) - 1 : 1u << index;
    }
    engine->graph.disabled = engine->settings.disabled;
    return TILE_OK;
}

static void print(void *out, const char *line)
{
    fprintf(out, "%s\n", line);
    fflush(out);
}

tile_status ipsm_script(ipsm_job *job, ma_engine *engine, bool expression, FILE *out)
{
    if (!job->inputs)
        return tile_misuse(&job->error, "no %s was given", expression ? "expression" : "script");
    const char *type = ipsm_job_text(job, "type");
    ipsm_script_host host = {job, engine};
    ma_script_settings settings = {
        .name = expression ? "expression" : job->inputs[0],
        .text = expression ? job->inputs[0] : NULL,
        .size = strlen(job->inputs[0]),
        .expression = expression,
        .bindings = job->inputs + 1,
        .output = {.path = ipsm_job_text(job, "out"),
                   .type = type ? ma_type_named(type) : GDT_Unknown,
                   .scale = ipsm_job_number(job, "scale", 1),
                   .own_nodata = ipsm_job_text(job, "out-nodata") != NULL,
                   .nodata = ipsm_job_number(job, "out-nodata", 0),
                   .options = ipsm_job_list(job, "co"),
                   .overwrite = ipsm_job_flag(job, "overwrite")},
        .print = print,
        .context = out,
        .functions = ipsm_script_functions,
        .host = &host,
    };
    ipsm_stack_prepare(&engine->stack, job);
    TILE_TRY(disable(job, engine));
    tile_status status = ma_script_run(engine, &settings, &job->error);
    ma_graph_clear(&engine->graph); // it refers to what the host keeps
    ipsm_script_host_close(&host);
    return status;
}
