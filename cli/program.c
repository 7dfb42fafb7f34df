// The commands of the `ipsm` program: those of the library, and the benchmark.
#include "bench/program/command.h"
#include "cli/cli.h"

#include <string.h>

static ipsm_job *new_job(const char *command, const json_t *given)
{
    return strcmp(command, "bench") == 0 ? bench_job_new(json_object_get(given, "quiet"))
                                         : ipsm_job_for(command);
}

static ipsm_status run(ipsm_job *job, const json_t *given)
{
    (void)given;
    return ipsm_job_run(job);
}

cli_program cli_ipsm(void)
{
    json_t *commands = cli_commands(NULL);
    cli_add_command(commands, bench_command_json());
    return (cli_program){"ipsm", commands, new_job, run};
}
