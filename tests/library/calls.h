// Jobs through ipsm.h, from the words of a command line.
#pragma once

#include "ipsm/ipsm.h"
#include "tests/support/equations.h"

// Words are separated by spaces. An option that another follows, or that comes last, is a flag.
static inline ipsm_job *job_of(const char *command, const char *line)
{
    ipsm_job *job = ipsm_job_for(command);
    assert_non_null(job);
    char *rest, *word = strtok_r(test_format("%s", line), " ", &rest);
    while (word) {
        char *next = strtok_r(NULL, " ", &rest);
        bool option = strncmp(word, "--", 2) == 0,
             valued = option && next && strncmp(next, "--", 2) != 0;
        if ((option ? ipsm_job_set(job, word + 2, valued ? next : NULL)
                    : ipsm_job_add_covariate(job, word)) != IPSM_OK)
            fail_msg("%s", ipsm_job_error(job));
        word = valued ? strtok_r(NULL, " ", &rest) : next;
    }
    return job;
}

static inline void expect_done(const ipsm_job *job, ipsm_status status)
{
    if (status != IPSM_OK)
        fail_msg("%s", ipsm_job_error(job));
}

static inline json_t *kept_json(const char *text)
{
    test_write_text("result.json", text);
    return test_read_json("result.json");
}

// Runs a command, and gives its result.
static inline json_t *call(const char *command, const char *line)
{
    ipsm_job *job = job_of(command, line);
    expect_done(job, ipsm_job_run(job));
    json_t *result = kept_json(ipsm_job_result(job));
    ipsm_job_free(job);
    return result;
}
