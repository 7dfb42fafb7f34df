// Jobs and their options. An option is one table entry, which serves the command line, its help,
// the library and the report.
#pragma once

#include "ipsm/ipsm.h"
#include "mapalg/engine.h"

#include <jansson.h>

typedef enum {
    IPSM_FLAG,
    IPSM_TEXT,
    IPSM_PATH,
    IPSM_LIST,     // separated by commas, and may be given again
    IPSM_REPEATED, // may be given again
    IPSM_NUMBER,
    IPSM_INTEGER,
    IPSM_SIZE,  // 512M, 4G
    IPSM_SHAPE, // 256x256
    IPSM_CHOICE,
} ipsm_option_kind;

typedef struct {
    const char *name;
    ipsm_option_kind kind;
    const char *value; // what stands for it in the help
    const char *help;
    double lowest, highest;     // of a number or a size
    const char *const *choices; // ends with NULL
} ipsm_option;

typedef struct {
    const char *title;
    const ipsm_option *options; // ends with one without a name
} ipsm_option_group;

extern const ipsm_option_group ipsm_covariate_options, ipsm_sample_options, ipsm_method_options,
    ipsm_map_options, ipsm_output_options, ipsm_resource_options;
// Ends with NULL.
extern const ipsm_option_group *const ipsm_predict_options[];

typedef struct {
    const ipsm_option *option;
    char **values; // ends with NULL
    double number; // of a flag, number or size; a choice's index
    tile_shape shape;
} ipsm_setting;

enum {
    IPSM_MAX_SETTINGS = 128
};

struct ipsm_job {
    char **inputs; // the arguments that are not options; ends with NULL, or is NULL
    ipsm_setting settings[IPSM_MAX_SETTINGS];
    int setting_count;
    FILE *explain;       // if set, commands describe their plan here and stop
    const char *command; // the command line, for reports; may be NULL
    tile_observer observer;
    tile_error error;
    json_t *notes;  // the warnings of the last run
    double started; // tile_clock() at the start of the run
    json_t *report; // of the last run, if it made one
    void *context;  // for the work that ipsm_job_run is given
};

tile_status ipsm_job_set_option(ipsm_job *job, const ipsm_option *option, const char *value);

// NULL if the option was not given.
const ipsm_setting *ipsm_job_find(const ipsm_job *job, const char *name);
const char *ipsm_job_text(const ipsm_job *job, const char *name);
char **ipsm_job_list(const ipsm_job *job, const char *name);
// Also a size in bytes, or the index of a choice.
double ipsm_job_number(const ipsm_job *job, const char *name, double otherwise);
bool ipsm_job_flag(const ipsm_job *job, const char *name);
// A usage error unless the option was given.
tile_status ipsm_job_require(ipsm_job *job, const char *name);

// The inputs and the options that were given.
json_t *ipsm_job_settings(const ipsm_job *job);

// The start of a report: settings, back end, and the time so far.
json_t *ipsm_job_report(const ipsm_job *job, const ma_engine *engine, const char *kind);

// From the resource options and job->explain.
ma_settings ipsm_job_engine_settings(const ipsm_job *job);

// Starts an engine as the options say, does the work, and stops it.
typedef tile_status ipsm_work(ipsm_job *job, ma_engine *engine);
tile_status ipsm_job_run(ipsm_job *job, ipsm_work *work);
