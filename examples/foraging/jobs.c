// Opens the library's jobs, and reports what goes wrong.
#include "foraging.h"

#include <stdarg.h>
#include <stdio.h>

bool fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("foraging: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return false;
}

bool check_job(const ipsm_job *job, ipsm_status status)
{
    return status == IPSM_OK || fail("%s", ipsm_job_error(job));
}

static void warn(void *context, const char *text)
{
    fprintf(context, "foraging: warning: %s\n", text);
}

// The job has a scratch folder. It stays on the CPU, since a device could round differently.
ipsm_job *open_job(const char *command, int threads)
{
    ipsm_job *job = ipsm_job_for(command);
    if (!job) {
        fail("out of memory");
        return NULL;
    }
    char count[16];
    snprintf(count, sizeof count, "%d", threads);
    ipsm_job_observe(job, warn, NULL, stderr);
    if (check_job(job, ipsm_job_set(job, "threads", count)) &&
        check_job(job, ipsm_job_set(job, "backend", "openmp")) &&
        check_job(job, ipsm_job_scratch(job) ? IPSM_OK : IPSM_FAILED))
        return job;
    ipsm_job_free(job);
    return NULL;
}
