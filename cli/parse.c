// Reads a command's arguments into a job.
#include "cli/cli.h"

#include <getopt.h>
#include <string.h>

enum {
    FIRST_CODE = 256,
    ARGUMENT = 1
};

const ipsm_option_group cli_general_options = {
    "General", (const ipsm_option[]){
                   {"quiet", IPSM_FLAG, NULL, "show no progress and no summary; warnings remain"},
                   {"help", IPSM_FLAG, NULL, "show this help"},
                   {0},
               }};

const ipsm_option_group cli_explain_options = {
    "Plan",
    (const ipsm_option[]){
        {"explain", IPSM_CHOICE, NULL, "print the plan and stop", .choices = ma_plan_form_names},
        {0},
    }};

size_t cli_groups(const cli_command *command, const ipsm_option_group *groups[CLI_MAX_GROUPS])
{
    size_t count = 0;
    for (; command->options && command->options[count] && count + 2 < CLI_MAX_GROUPS; count++)
        groups[count] = command->options[count];
    if (command->explains)
        groups[count++] = &cli_explain_options;
    groups[count++] = &cli_general_options;
    return count;
}

// An abbreviation would break as soon as a new option began the same way.
static bool is_spelt_out(const char *argument, const char *name)
{
    size_t length = strlen(name);
    return strncmp(argument + 2, name, length) == 0 &&
           (!argument[2 + length] || argument[2 + length] == '=');
}

tile_status cli_parse(const cli_command *command, int argc, char **argv, ipsm_job *job)
{
    const ipsm_option_group *groups[CLI_MAX_GROUPS];
    const ipsm_option *options[IPSM_MAX_SETTINGS];
    struct option table[IPSM_MAX_SETTINGS + 1] = {0};
    int count = 0;
    for (size_t g = 0, group_count = cli_groups(command, groups); g < group_count; g++)
        for (const ipsm_option *option = groups[g]->options;
             option->name && count < IPSM_MAX_SETTINGS; option++) {
            // One that shows no value in the help takes it only after an equals sign.
            table[count] =
                (struct option){option->name, option->value ? required_argument : optional_argument,
                                NULL, FIRST_CODE + count};
            options[count++] = option;
        }

    // getopt would take '-a + 1' for options.
    if (command->takes_expression && argc > 1 && argv[1][0] == '-' && argv[1][1] != '-' &&
        argv[1][1 + strspn(argv[1] + 1, "hq")]) {
        ipsm_job_add_covariate(job, argv[1]);
        argc--;
        argv++;
    }

    opterr = 0;
    for (int code, at = optind; (code = getopt_long(argc, argv, "-:hq", table, NULL)) != -1;
         at = optind) {
        if (code == ARGUMENT) {
            ipsm_job_add_covariate(job, optarg);
        } else if (code == 'h' || code == 'q') {
            TILE_TRY(ipsm_job_set_option(job, &cli_general_options.options[code == 'h'], NULL));
        } else if (code == ':') {
            return tile_misuse(&job->error, "%s needs a value", argv[at]);
        } else if (code < FIRST_CODE || code >= FIRST_CODE + count ||
                   !is_spelt_out(argv[at], options[code - FIRST_CODE]->name)) {
            return tile_misuse(&job->error, "unknown option %s", argv[at]);
        } else {
            const ipsm_option *option = options[code - FIRST_CODE];
            TILE_TRY(ipsm_job_set_option(job, option,
                                         !optarg && option->choices ? option->choices[0] : optarg));
        }
    }
    while (optind < argc)
        ipsm_job_add_covariate(job, argv[optind++]);
    return TILE_OK;
}
