// libipsm: soil maps from covariate rasters and samples, by environmental similarity.
//
// A job takes the same inputs and options as the `ipsm` program. Use it from one thread at a
// time, but for ipsm_job_cancel. The library never prints and never exits.
#ifndef IPSM_H
#define IPSM_H

#define IPSM_VERSION "0.1.0"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum {
    IPSM_OK,
    IPSM_FAILED,  // bad data or failed I/O
    IPSM_MISUSED, // a bad or missing option
    IPSM_CANCELLED,
} ipsm_status;

typedef struct ipsm_job ipsm_job;

const char *ipsm_version(void);

// NULL if there is no memory.
ipsm_job *ipsm_job_new(void);
void ipsm_job_free(ipsm_job *job);

// A raster, of which every band is a layer, or a folder of rasters.
ipsm_status ipsm_job_add_covariate(ipsm_job *job, const char *path);
// A long option of `ipsm predict` without its dashes. A flag takes NULL, "yes" or "no".
ipsm_status ipsm_job_set(ipsm_job *job, const char *option, const char *value);

// Warnings, and progress from 0 to 1 for each pass. Either may be NULL. They may be called from
// other threads, but never two at once.
void ipsm_job_observe(ipsm_job *job, void (*note)(void *context, const char *text),
                      void (*progress)(void *context, const char *pass, double share),
                      void *context);
// Stops the job for good, leaving no partial output. Safe in a signal handler.
void ipsm_job_cancel(ipsm_job *job);

// Writes the maps and report.json into the folder `out`.
ipsm_status ipsm_predict(ipsm_job *job);
// Writes the covariates' statistics to the file `out`.
ipsm_status ipsm_stats(ipsm_job *job);

// The cause of the last failure, in one line.
const char *ipsm_job_error(const ipsm_job *job);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
