// `ipsm bench`: a command of the program that is not part of the library.
#pragma once

#include "ipsm/ipsm.h"

#include <jansson.h>
#include <stdbool.h>

// As an entry of ipsm_commands.
json_t *bench_command_json(void);
// It prints its results as they come, unless `quiet`.
ipsm_job *bench_job_new(bool quiet);
